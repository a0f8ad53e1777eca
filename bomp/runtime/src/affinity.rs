//! Describing a thread in the form that `OMP_AFFINITY_FORMAT` gives.

use core::fmt::{self, Write};

use bomp_backend::Fact;

use crate::buffer::Buffer;
use crate::console::{Console, runs, write_lossy};
use crate::member::Member;
use crate::runtime::Runtime;
use crate::topology::{DEFAULT_FORMAT, Sink, expand};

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
        let mut write = |format: &[u8]| {
            expand(
                self.state.backend(),
                format,
                &|letter, out| self.write_field(letter, out),
                sink,
            );
        };
        if format.is_empty() { self.runtime().affinity_format(write) } else { write(format) }
    }

    /// Shows that description as a line.
    pub fn display_affinity(&self, format: &[u8]) {
        let mut console = Console::new(self.state.backend());
        self.capture_affinity(format, &mut |bytes| _ = write_lossy(&mut console, bytes));
        let _ = console.write_str("\n");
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
            _ => return self.write_affinity(out),
        };
        write!(out, "{number}")
    }

    /// Writes the processors that the thread may use, as in `0-3,8`.
    fn write_affinity(&self, out: &mut dyn Write) -> fmt::Result {
        let (backend, mut ids) = (self.state.backend(), Buffer::new(self.state));
        let place = self.place();
        backend.affinity(&mut |id| self.runtime().insist(|| ids.push(id).ok()));
        let known = match place {
            Some(place) if ids.is_empty() => self.runtime().processors_of(place),
            _ => &ids,
        };
        let count = if known.is_empty() { self.state.processors() } else { known.len() as u32 };
        let id = |index: u32| {
            known.get(index as usize).map_or_else(|| backend.topology(index).id, |&id| id)
        };
        runs((0..count).map(id)).enumerate().try_for_each(|(index, (first, length))| {
            write!(out, "{}{first}", if index == 0 { "" } else { "," })?;
            if length > 1 { write!(out, "-{}", first + length - 1) } else { Ok(()) }
        })
    }
}
