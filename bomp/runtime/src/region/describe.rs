//! Describing a thread in the form that `OMP_AFFINITY_FORMAT` gives.

use core::fmt::{self, Write};

use bomp_backend::Fact;

use super::places::place;
use super::team::Member;
use crate::console::{Console, runs, write_lossy};
use crate::memory::{Buffer, or_abort};
use crate::topology::{Sink, expand};

/// Describes the thread. An empty format stands for the one that has been set.
pub fn capture_affinity(member: &Member, format: &[u8], sink: Sink<'_>) {
    let mut write = |format: &[u8]| {
        expand(
            member.state().backend(),
            format,
            &|letter, out| write_field(member, letter, out),
            sink,
        );
    };
    if format.is_empty() { member.runtime().affinity_format(write) } else { write(format) }
}

/// Shows that description as a line.
pub fn display_affinity(member: &Member, format: &[u8]) {
    let mut console = Console::new(member.state().backend());
    capture_affinity(member, format, &mut |bytes| _ = write_lossy(&mut console, bytes));
    let _ = console.write_str("\n");
}

fn write_field(member: &Member, letter: u8, out: &mut dyn Write) -> fmt::Result {
    let (position, backend) = (member.position(), member.state().backend());
    let number = match letter {
        b't' => member.league().index,
        b'T' => member.league().size,
        b'L' => position.level,
        b'n' => position.index,
        b'N' => position.size,
        b'a' => match position.level.checked_sub(1).and_then(|level| member.ancestor(level)) {
            Some(ancestor) => ancestor.index,
            None => return out.write_str("-1"),
        },
        b'H' => return backend.describe(Fact::Host, out),
        b'P' => return backend.describe(Fact::Process, out),
        b'i' => return backend.describe(Fact::Thread, out),
        _ => return write_affinity(member, out),
    };
    write!(out, "{number}")
}

/// Writes the processors that the thread may use, as in `0-3,8`.
fn write_affinity(member: &Member, out: &mut dyn Write) -> fmt::Result {
    let (backend, mut ids) = (member.state().backend(), Buffer::new(member.state()));
    let place = place(member);
    backend.affinity(&mut |id| or_abort(member.state(), || ids.push(id).ok()));
    let known = match place {
        Some(place) if ids.is_empty() => member.runtime().processors_of(place),
        _ => &ids,
    };
    let count = if known.is_empty() { member.state().processors() } else { known.len() as u32 };
    let id =
        |index: u32| known.get(index as usize).map_or_else(|| backend.topology(index).id, |&id| id);
    runs((0..count).map(id)).enumerate().try_for_each(|(index, (first, length))| {
        write!(out, "{}{first}", if index == 0 { "" } else { "," })?;
        if length > 1 { write!(out, "-{}", first + length - 1) } else { Ok(()) }
    })
}
