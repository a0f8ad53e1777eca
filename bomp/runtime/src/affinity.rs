//! Describing a thread in the form that `OMP_AFFINITY_FORMAT` gives.

use core::fmt::{self, Write};

use bomp_backend::Fact;

use crate::buffer::Buffer;
use crate::console::{Console, warn};
use crate::member::Member;
use crate::runtime::Runtime;

const DEFAULT_FORMAT: &[u8] = b"level %L thread %i affinity %A";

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

/// Writes bytes that need not be UTF-8.
pub(crate) fn write_lossy(out: &mut dyn Write, bytes: &[u8]) -> fmt::Result {
    bytes.utf8_chunks().try_for_each(|chunk| {
        out.write_str(chunk.valid())?;
        out.write_str(if chunk.invalid().is_empty() { "" } else { "\u{fffd}" })
    })
}

/// The runs of consecutive numbers in a list, as their first and their length.
pub(crate) fn runs(numbers: impl Iterator<Item = u32>) -> impl Iterator<Item = (u32, u32)> {
    let mut numbers = numbers.peekable();
    core::iter::from_fn(move || {
        let (first, mut length) = (numbers.next()?, 1);
        while numbers.next_if_eq(&first.wrapping_add(length)).is_some() {
            length += 1;
        }
        Some((first, length))
    })
}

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

impl Runtime {
    /// Sets the format that is used when none is given.
    pub fn set_affinity_format(&self, format: &[u8]) {
        let mut copy = Buffer::new(self.state);
        self.insist(|| copy.extend(format).ok());
        self.with_format(|format| *format = Some(copy));
    }

    /// Lends out that format.
    pub fn affinity_format<R>(&self, user: impl FnOnce(&[u8]) -> R) -> R {
        self.with_format(|format| user(format.as_deref().unwrap_or(DEFAULT_FORMAT)))
    }
}

impl Member {
    /// Describes the thread. An empty format stands for the one that has been set.
    pub fn capture_affinity(&self, format: &[u8], sink: Sink<'_>) {
        if format.is_empty() {
            self.runtime().affinity_format(|format| self.expand(format, sink));
        } else {
            self.expand(format, sink);
        }
    }

    /// Shows that description as a line.
    pub fn display_affinity(&self, format: &[u8]) {
        let mut console = Console::new(self.state.backend());
        self.capture_affinity(format, &mut |bytes| _ = write_lossy(&mut console, bytes));
        let _ = console.write_str("\n");
    }

    fn expand(&self, mut format: &[u8], sink: Sink<'_>) {
        while let Some(at) = format.iter().position(|&byte| byte == b'%') {
            sink(&format[..at]);
            format = &format[at + 1..];
            if let Some((field, rest)) = Field::read(format) {
                self.write_padded(&field, sink);
                format = rest;
            } else {
                sink(b"%");
                format = format.strip_prefix(b"%").unwrap_or_else(|| {
                    warn(
                        self.state.backend(),
                        format_args!("the affinity format has an unknown field"),
                    );
                    format
                });
            }
        }
        sink(format);
    }

    fn write_padded(&self, field: &Field, sink: Sink<'_>) {
        let mut length = 0;
        let _ = self.write_field(field.letter, &mut Text(&mut |bytes| length += bytes.len()));
        let mut padding = field.width.saturating_sub(length);
        let is_number = !matches!(field.letter, b'H' | b'A');
        let filler = if field.with_zeros && is_number { b"0" } else { b" " };
        let mut pad =
            |sink: Sink<'_>| (0..core::mem::take(&mut padding)).for_each(|_| sink(filler));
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
        let _ = self.write_field(field.letter, &mut Text(&mut write));
        pad(sink);
    }

    fn write_field(&self, letter: u8, out: &mut dyn Write) -> fmt::Result {
        let (position, backend) = (self.position(), self.state.backend());
        let number = match letter {
            b't' => self.league().index,
            b'T' => self.league().size,
            b'L' => position.level,
            b'n' => position.index,
            b'N' => position.size,
            b'a' => match position.level.checked_sub(1).and_then(|level| self.ancestor(level)) {
                Some(ancestor) => ancestor.index,
                None => return out.write_str("-1"),
            },
            b'H' => return backend.describe(Fact::Host, out),
            b'P' => return backend.describe(Fact::Process, out),
            b'i' => return backend.describe(Fact::Thread, out),
            _ => {
                let own = self.place().map(|place| self.runtime().processors_of(place));
                let count = own.map_or(self.state.processors(), |own| own.len() as u32);
                let id = |index: u32| {
                    own.map_or_else(|| backend.topology(index).id, |own| own[index as usize])
                };
                return runs((0..count).map(id)).enumerate().try_for_each(
                    |(index, (first, length))| {
                        write!(out, "{}{first}", if index == 0 { "" } else { "," })?;
                        if length > 1 { write!(out, "-{}", first + length - 1) } else { Ok(()) }
                    },
                );
            }
        };
        write!(out, "{number}")
    }
}
