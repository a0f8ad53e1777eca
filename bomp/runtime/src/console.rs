//! Messages to the user.

use core::fmt::{self, Write};

use bomp_backend::__private::Text;
use bomp_backend::Backend;

/// Gathers text, so that a line of ordinary length reaches the backend whole.
pub(crate) struct Console {
    backend: &'static dyn Backend,
    pending: heapless::String<200>,
}

impl Console {
    pub(crate) fn new(backend: &'static dyn Backend) -> Self {
        Self { backend, pending: heapless::String::new() }
    }

    fn push(&mut self, text: &str) {
        if self.pending.push_str(text).is_err() {
            self.flush();
            if self.pending.push_str(text).is_err() {
                self.backend.message(text);
            }
        }
    }

    fn flush(&mut self) {
        if !self.pending.is_empty() {
            self.backend.message(&self.pending);
            self.pending.clear();
        }
    }
}

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text);
        Ok(())
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.flush();
    }
}

/// Shows one line as it is.
#[cold]
pub fn say(backend: &'static dyn Backend, line: fmt::Arguments<'_>) {
    let _ = writeln!(Console::new(backend), "{line}");
}

/// Shows one line, in the runtime's name.
#[cold]
pub fn warn(backend: &'static dyn Backend, line: fmt::Arguments<'_>) {
    say(backend, format_args!("bomp: {line}"));
}

/// As [`warn`], for a line that every program links.
#[cold]
pub(crate) fn warn_plainly(backend: &'static dyn Backend, parts: &[&dyn Text]) {
    let mut console = Console::new(backend);
    console.push("bomp: ");
    parts.iter().for_each(|part| part.write(&mut |piece| console.push(piece)));
    console.push("\n");
}

/// Shows one line and ends the program.
#[cold]
pub fn fatal(backend: &'static dyn Backend, line: fmt::Arguments<'_>) -> ! {
    warn(backend, line);
    backend.abort()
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
