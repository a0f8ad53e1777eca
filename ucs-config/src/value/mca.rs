//! Open MPI's ways of writing a value.

use super::error::ValueError;
use super::scan::{after, is_any};

/// Open MPI reads a number up to the first thing that it does not know, so a comment may follow.
fn before_comment(text: &str) -> &str {
    let end = ["#", ";", "//", "/*"].iter().filter_map(|mark| text.find(mark)).min();
    text[..end.unwrap_or(text.len())].trim_ascii()
}

/// An integer as C writes it, with a power of 1024 after it if it likes: `-1`, `0x10`, `010`,
/// `64k`. Nothing at all is zero. Returns `None` for any other text.
pub(super) fn integer(text: &str) -> Option<i128> {
    let text = before_comment(text);
    if text.is_empty() {
        return Some(0);
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, digits) = match after(unsigned, "0x") {
        Some(digits) => (16, digits),
        None => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    let (digits, unit) = digits.split_at(digits.chars().take_while(|c| c.is_digit(radix)).count());
    let unit = unit.trim_ascii_start();
    let is_unit = |prefix| after(unit, prefix).is_some_and(|rest| is_any(rest, &["", "b", "ib"]));
    let power = ["", "k", "m", "g", "t"].into_iter().position(is_unit)?;
    let magnitude = i128::from_str_radix(digits, radix).ok()?.checked_mul(1 << (10 * power))?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// A word that only Open MPI has for true or false.
pub(super) fn switch(text: &str) -> Option<bool> {
    let text = text.trim_ascii();
    let is_on = is_any(text, &["enabled", "t"]);
    (is_on || is_any(text, &["disabled", "f"])).then_some(is_on)
}

/// Any integer but zero is true. `word` reads the words that are not Open MPI's alone.
pub(super) fn boolean(
    text: &str,
    word: fn(&str) -> Result<bool, ValueError>,
) -> Result<bool, ValueError> {
    let text = before_comment(text);
    integer(text).map(|number| number != 0).or(switch(text)).map_or_else(|| word(text), Ok)
}

/// The pieces of `text`, with `home` for each `~` that starts a path in a list with colons.
pub(super) fn with_home<'a>(text: &'a str, home: Option<&'a str>) -> impl Iterator<Item = &'a str> {
    text.split_inclusive(':').flat_map(move |path| match home {
        Some(home) if path.starts_with("~/") => [home, &path[1..]],
        _ => ["", path],
    })
}
