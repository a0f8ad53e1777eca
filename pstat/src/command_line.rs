use core::fmt::{self, Write};

use crate::name::escape;

/// A process's arguments, in a buffer of the caller's.
///
/// It displays with spaces between them, and as safely as a [`Name`](crate::Name).
///
/// ```
/// let mut buffer = [0; 16];
/// let line = pstat::CommandLine::copy(["solver", "--steps", "1000"], &mut buffer);
/// assert_eq!(line.to_string(), "solver --steps 1…");
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CommandLine<'a> {
    bytes: &'a [u8],
    cut: bool,
}

impl<'a> CommandLine<'a> {
    /// `bytes` has a zero after each argument, as `/proc/PID/cmdline` has. `cut` says that there was more.
    pub const fn new(bytes: &'a [u8], cut: bool) -> Self {
        Self { bytes, cut }
    }

    /// Copies as much of `arguments` as fits.
    pub fn copy(arguments: impl IntoIterator<Item: AsRef<[u8]>>, buffer: &'a mut [u8]) -> Self {
        let mut length = 0;
        for argument in arguments {
            for &byte in argument.as_ref().iter().chain(&[0]) {
                let Some(place) = buffer.get_mut(length) else { return Self::new(buffer, true) };
                *place = byte;
                length += 1;
            }
        }
        Self::new(&buffer[..length], false)
    }

    /// The arguments, the program first. A zombie or a kernel thread has none.
    pub fn arguments(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let arguments = self.bytes.split_inclusive(|&byte| byte == 0);
        arguments.map(|argument| argument.strip_suffix(&[0]).unwrap_or(argument))
    }

    /// Whether the buffer was too short for all of it.
    pub fn is_cut(&self) -> bool {
        self.cut
    }
}

impl fmt::Display for CommandLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, argument) in self.arguments().enumerate() {
            if index > 0 {
                f.write_char(' ')?;
            }
            escape(argument, f)?;
        }
        if self.cut { f.write_char('…') } else { Ok(()) }
    }
}

impl fmt::Debug for CommandLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for CommandLine<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{=[u8]:a}{=str}", self.bytes, if self.cut { "…" } else { "" });
    }
}
