//! The syntax of `OMP_AFFINITY_FORMAT`.

use core::fmt::{self, Write};

use bomp_backend::Backend;

use crate::console::warn;

pub(crate) const DEFAULT_FORMAT: &[u8] = b"level %L thread %i affinity %A";

const FIELDS: [(u8, &str); 10] = [
    (b't', "team_num"),
    (b'T', "num_teams"),
    (b'L', "nesting_level"),
    (b'n', "thread_num"),
    (b'N', "num_threads"),
    (b'a', "ancestor_tnum"),
    (b'H', "host"),
    (b'P', "process_id"),
    (b'i', "native_thread_id"),
    (b'A', "thread_affinity"),
];

/// Takes the bytes of a description, in pieces.
pub type Sink<'a> = &'a mut dyn FnMut(&[u8]);

struct Text<'a>(Sink<'a>);

impl Write for Text<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0(text.as_bytes());
        Ok(())
    }
}

/// Writes the value of the field with a letter.
type FieldWriter<'a> = &'a dyn Fn(u8, &mut dyn Write) -> fmt::Result;

/// `%[0][.][width]letter`, or the same with a name in braces.
struct Field {
    letter: u8,
    width: usize,
    to_right: bool,
    with_zeros: bool,
}

impl Field {
    /// Reads what follows a `%`, and returns the rest of the format too.
    fn read(format: &[u8]) -> Option<(Self, &[u8])> {
        let with_zeros = format.starts_with(b"0.");
        let format = &format[usize::from(with_zeros)..];
        let to_right = format.starts_with(b".");
        let format = &format[usize::from(to_right)..];
        let (digits, format) =
            format.split_at(format.iter().take_while(|b| b.is_ascii_digit()).count());
        let width = digits
            .iter()
            .try_fold(0_u16, |n, d| n.checked_mul(10)?.checked_add((d - b'0').into()))?;
        let (letter, rest) = FIELDS.iter().find_map(|&(letter, name)| {
            let long =
                || format.strip_prefix(b"{")?.strip_prefix(name.as_bytes())?.strip_prefix(b"}");
            Some((letter, format.strip_prefix(&[letter]).or_else(long)?))
        })?;
        Some((Self { letter, width: width.into(), to_right, with_zeros }, rest))
    }
}

/// Writes `format` with its fields filled in.
pub(crate) fn expand(
    backend: &'static dyn Backend,
    mut format: &[u8],
    value: FieldWriter<'_>,
    sink: Sink<'_>,
) {
    while let Some(at) = format.iter().position(|&byte| byte == b'%') {
        sink(&format[..at]);
        format = &format[at + 1..];
        if let Some((field, rest)) = Field::read(format) {
            write_padded(&field, value, sink);
            format = rest;
        } else {
            sink(b"%");
            format = format.strip_prefix(b"%").unwrap_or_else(|| {
                warn(backend, format_args!("the affinity format has an unknown field"));
                format
            });
        }
    }
    sink(format);
}

fn write_padded(field: &Field, value: FieldWriter<'_>, sink: Sink<'_>) {
    let mut length = 0;
    let _ = value(field.letter, &mut Text(&mut |bytes| length += bytes.len()));
    let mut padding = field.width.saturating_sub(length);
    let is_number = !matches!(field.letter, b'H' | b'A');
    let filler = if field.with_zeros && is_number { b"0" } else { b" " };
    let mut pad = |sink: Sink<'_>| (0..core::mem::take(&mut padding)).for_each(|_| sink(filler));
    let mut write = |mut bytes: &[u8]| {
        if field.to_right {
            // Zeros go after a sign or a base.
            let marks = [&b"-"[..], b"0x"];
            if let Some(mark) = marks.iter().find(|m| filler == b"0" && bytes.starts_with(m)) {
                sink(mark);
                bytes = &bytes[mark.len()..];
            }
            pad(sink);
        }
        sink(bytes);
    };
    let _ = value(field.letter, &mut Text(&mut write));
    pad(sink);
}
