//! The conditions of a section of `ucx.conf`.

use crate::text::{split_once, split_word};

const CONDITIONS: [[&str; 2]; 3] = [["CPU", "vendor"], ["CPU", "model"], ["Product", "name"]];

/// What the sections of a file can ask about a machine. What is not known is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Machine<'a> {
    /// For `CPU vendor`: `Intel`, `AMD`, `Generic ARM`, and so on.
    pub cpu_vendor: &'a str,
    /// For `CPU model`: `Skylake`, `Milan`, `Grace`, and so on.
    pub cpu_model: &'a str,
    /// For `Product name`: what the firmware calls the computer.
    pub product_name: &'a str,
}

impl<'a> Machine<'a> {
    /// A machine of which all three are known.
    pub const fn new(cpu_vendor: &'a str, cpu_model: &'a str, product_name: &'a str) -> Self {
        Self { cpu_vendor, cpu_model, product_name }
    }

    /// Whether the machine meets a condition, or `None` if `name` is not that of one.
    pub(super) fn meets(&self, name: &[u8], pattern: &[u8]) -> Option<bool> {
        let index = matching_words(name).position(|count| count == 2)?;
        let fact = [self.cpu_vendor, self.cpu_model, self.product_name][index];
        Some(fits(pattern, fact.as_bytes()))
    }
}

/// For each condition, how many of its two words `name` has in their places.
fn matching_words(name: &[u8]) -> impl Iterator<Item = usize> {
    let (first, rest) = split_word(name);
    CONDITIONS.iter().map(move |words| {
        let pairs = words.iter().zip([first, rest]);
        pairs.filter(|(own, given)| given.eq_ignore_ascii_case(own.as_bytes())).count()
    })
}

/// Whether a name of several words may be a misspelt condition: `CPU vender`, but not `export X`.
pub(super) fn resembles_condition(name: &[u8]) -> bool {
    let (first, rest) = split_word(name);
    !rest.is_empty() && first != b"export" && matching_words(name).any(|count| count > 0)
}

/// How long the first part of `pattern` is, if `byte` fits it: a letter, `?`, or a set as `[0-9]`.
fn step(pattern: &[u8], byte: u8) -> Option<usize> {
    let (&first, rest) = pattern.split_first()?;
    if first == b'?' || first.eq_ignore_ascii_case(&byte) {
        return Some(1);
    }
    let (set, _) = split_once(rest.get(..64).unwrap_or(rest), |byte| byte == b']')
        .filter(|_| first == b'[')?;
    let is_negated = matches!(set, [b'!' | b'^', ..]);
    let (mut members, mut is_member) = (&set[is_negated.into()..], false);
    while let [low, b'-', high, rest @ ..] | [low @ high, rest @ ..] = members {
        let range = low.to_ascii_lowercase()..=high.to_ascii_lowercase();
        is_member |= range.contains(&byte.to_ascii_lowercase());
        members = rest;
    }
    (is_member != is_negated).then_some(set.len() + 2)
}

/// Whether `text` fits a shell's pattern, in any letter case.
fn fits(pattern: &[u8], text: &[u8]) -> bool {
    let (mut p, mut t, mut retry) = (0, 0, None);
    while t < text.len() {
        if pattern.get(p) == Some(&b'*') {
            (p, retry) = (p + 1, Some((p + 1, t + 1)));
        } else if let Some(length) = step(&pattern[p..], text[t]) {
            (p, t) = (p + length, t + 1);
        } else {
            let Some(resume) = retry else { return false };
            (p, t) = resume;
            retry = Some((p, t + 1));
        }
    }
    pattern[p..].iter().all(|&byte| byte == b'*')
}
