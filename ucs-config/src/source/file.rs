//! The text of `ucx.conf`.

use super::{Entry, split_once};
use crate::Origin;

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

    fn fact(&self, name: &[u8]) -> Option<&'a str> {
        let facts = [
            ("CPU vendor", self.cpu_vendor),
            ("CPU model", self.cpu_model),
            ("Product name", self.product_name),
        ];
        facts.iter().find(|fact| name.eq_ignore_ascii_case(fact.0.as_bytes())).map(|fact| fact.1)
    }
}

/// Whether `text` fits a pattern with `*` and `?`, in any letter case.
fn fits(pattern: &[u8], text: &[u8]) -> bool {
    let (mut p, mut t, mut retry) = (0, 0, None);
    while t < text.len() {
        match pattern.get(p) {
            Some(b'*') => (p, retry) = (p + 1, Some((p + 1, t + 1))),
            Some(&byte) if byte == b'?' || byte.eq_ignore_ascii_case(&text[t]) => {
                (p, t) = (p + 1, t + 1);
            }
            _ => {
                let Some(resume) = retry else { return false };
                (p, t) = resume;
                retry = Some((p, t + 1));
            }
        }
    }
    pattern[p..].iter().all(|&byte| byte == b'*')
}

/// The settings in a file's text that apply to `machine`. `name` is for messages.
///
/// ```text
/// # A comment. So is what follows " ;" or " #" on a line.
/// UCX_TLS = rc,sm
/// UCX_LOG_FILE: "my log"
///
/// [Any title]
/// CPU vendor = AMD
/// CPU model = Mil*
/// UCX_RNDV_THRESH = 64k
/// ```
///
/// When `CPU vendor`, `CPU model` or `Product name` does not fit the machine, the rest of the
/// section is passed over. Quotes hold text as it is, with no escapes.
pub fn file<'a, T>(
    name: &'a str,
    text: &'a T,
    machine: Machine<'a>,
) -> impl Iterator<Item = Entry<'a>> + Clone
where
    T: AsRef<[u8]> + ?Sized,
{
    let text = text.as_ref();
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let lines = text
        .split(|&byte| byte == b'\n')
        .flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r'));
    let (mut number, mut applies) = (0_u32, true);
    lines.filter_map(move |line| {
        number = number.saturating_add(1);
        let (line, origin) = (line.trim_ascii(), Origin::File { name, line: number });
        match read_line(line) {
            Ok(Line::Blank) => {}
            Ok(Line::Section) => applies = true,
            Ok(Line::Setting(key, value)) => match machine.fact(key) {
                Some(fact) => applies &= fits(value, fact.as_bytes()),
                None if key.iter().all(u8::is_ascii_graphic) => {
                    return applies.then(|| Entry::new(key, value, origin));
                }
                None => {
                    // It may be a misspelt condition, without which the section is not safe.
                    applies &= !key.iter().any(u8::is_ascii_lowercase);
                    let cause = "a name is one word, or CPU vendor, CPU model or Product name";
                    return Some(Entry::malformed(key, line, origin, cause));
                }
            },
            Err(cause) => return Some(Entry::malformed(&[], line, origin, cause)),
        }
        None
    })
}

enum Line<'a> {
    Blank,
    Section,
    Setting(&'a [u8], &'a [u8]),
}

fn is_blank(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [] | [b'#' | b';', ..])
}

fn read_line(line: &[u8]) -> Result<Line<'_>, &'static str> {
    if line.contains(&0) {
        return Err("the file is not UTF-8 text");
    }
    if is_blank(line) {
        return Ok(Line::Blank);
    }
    if line.starts_with(b"[") {
        let closed = split_once(line, |byte| byte == b']').filter(|(_, rest)| is_blank(rest));
        return closed.map(|_| Line::Section).ok_or("a section's title must end with ]");
    }
    let (name, rest) = split_once(line, |byte| matches!(byte, b'=' | b':'))
        .filter(|(name, _)| !name.is_empty())
        .ok_or("expected NAME=value")?;
    let value = if let [quote @ (b'"' | b'\''), inner @ ..] = rest.trim_ascii_start() {
        let closed = split_once(inner, |byte| byte == *quote).filter(|(_, rest)| is_blank(rest));
        closed.ok_or("the quotes do not end with the value")?.0
    } else {
        let is_comment = |pair: &[u8]| matches!(pair, [b' ' | b'\t', b'#' | b';']);
        rest[..rest.windows(2).position(is_comment).unwrap_or(rest.len())].trim_ascii()
    };
    Ok(Line::Setting(name.trim_ascii_end(), value))
}
