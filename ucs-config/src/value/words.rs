//! UCX's enumerations. Cast to an integer, each has the value that it has in C.

use core::fmt::{self, Write};

use super::choice::{Choice, parse_choice, write_choices};
use super::data::data;
use super::error::ValueError;
use super::mca;
use super::scan::Keys;
use super::traits::Value;

/// Declares enumerations in which `Yes` and `No`, under any name, have all the usual spellings.
macro_rules! switches {
    ($(
        $(#[$meta:meta])*
        enum $name:ident {
            $no:ident = $($no_word:literal)|+,
            $yes:ident = $($yes_word:literal)|+,
            $($(#[$doc:meta])* $variant:ident = $($word:literal)|+,)*
        }
    )*) => {
        crate::choice! {$(
            $(#[$meta])*
            #[cfg_attr(feature = "defmt", derive(defmt::Format))]
            pub enum $name {
                /// Also written `n`, `no`, `off`, `false` or `0`.
                $no = $($no_word)|+ | "no" | "0" | "false",
                /// Also written `y`, `yes`, `on`, `true` or `1`.
                $yes = $($yes_word)|+ | "yes" | "1" | "true",
                $($(#[$doc])* $variant = $($word)|+,)*
            }
        )*}
    };
}

switches! {
    /// A switch that prints as `on` or `off`, where a `bool` prints as `y` or `n`.
    enum OnOff {
        Off = "off" | "n",
        On = "on" | "y",
    }

    /// A switch that may be left to the program.
    enum OnOffAuto {
        Off = "off" | "n",
        On = "on" | "y",
        /// Also written `try` or `maybe`.
        Auto = "auto" | "try" | "maybe",
    }

    /// A switch that may be a wish.
    enum Ternary {
        No = "n" | "off",
        Yes = "y" | "on",
        /// Yes if it can be had. Also written `maybe`.
        Try = "try" | "maybe",
    }

    /// A [`Ternary`] that may be left to the program.
    enum TernaryAuto {
        No = "n" | "off",
        Yes = "y" | "on",
        /// Yes if it can be had. Also written `maybe`.
        Try = "try" | "maybe",
        /// The program chooses.
        Auto = "auto",
    }
}

impl Value for bool {
    #[inline]
    fn parse(text: &str) -> Result<Self, ValueError> {
        let words =
            const { Keys::new(["n", "y", "no", "yes", "0", "1", "off", "on", "false", "true"]) };
        words.position(text.trim_ascii()).map(|index| index % 2 == 1).ok_or(ValueError::Syntax)
    }

    fn parse_mca(text: &str, _: Option<&str>) -> Result<Self, ValueError> {
        mca::boolean(text, Self::parse)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        out.write_char(if *self { 'y' } else { 'n' })
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("<y|n>")
    }
}

crate::choice! {
    /// How asynchronous progress is made.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    #[non_exhaustive]
    pub enum AsyncMode {
        /// In a signal handler.
        Signal = "signal",
        /// On a thread, under a spin lock. Also written `thread`.
        ThreadSpinlock = "thread_spinlock" | "thread",
        /// On a thread, under a mutex.
        ThreadMutex = "thread_mutex",
        /// Only when the program polls.
        Poll = "poll",
    }

    /// What to do on a fatal error. A setting is a [`FlagSet`](crate::FlagSet) of these.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    #[non_exhaustive]
    pub enum HandleError {
        /// Print the stack.
        Backtrace = "bt" | "backtrace",
        /// Stop, so that a debugger can be attached.
        Freeze = "freeze",
        /// Start a debugger.
        Debug = "debug",
        /// Leave the signal alone.
        None = "none",
    }
}

impl AsyncMode {
    /// The name that [`ThreadSpinlock`](Self::ThreadSpinlock) had before there was a choice of lock.
    #[deprecated = "use `AsyncMode::ThreadSpinlock`"]
    pub const THREAD: Self = Self::ThreadSpinlock;
}

data! {
    /// How much is logged. Each level up to [`TracePoll`](Self::TracePoll) includes those before it.
    #[derive(Copy, Eq, PartialOrd, Ord, Hash)]
    #[non_exhaustive]
    pub enum LogLevel {
        /// The program cannot go on.
        Fatal,
        /// An operation has failed.
        Error,
        /// A fault that was survived.
        Warn,
        /// An adjustment that was made silently.
        Diag,
        /// The course of events.
        Info,
        /// Details, in small amounts.
        Debug,
        /// Details, in large amounts.
        Trace,
        /// `req`: each request.
        TraceReq,
        /// `data`: each packet.
        TraceData,
        /// `async`: asynchronous progress.
        TraceAsync,
        /// `func`: each call.
        TraceFunc,
        /// `poll`: each poll.
        TracePoll,
        /// For a developer's passing output. It is not a threshold, so no setting can name it.
        Print = 13,
    }

    /// A part of a program, with its own log level. It has the layout of the C struct.
    #[derive(Copy, Eq, Hash)]
    #[repr(C)]
    pub struct LogComponent {
        level: u32,
        name: [u8; 16],
    }
}

impl LogLevel {
    const NAMED: [(Self, &'static [&'static str]); 12] = [
        (Self::Fatal, &["FATAL"]),
        (Self::Error, &["ERROR"]),
        (Self::Warn, &["WARN", "warning"]),
        (Self::Diag, &["DIAG"]),
        (Self::Info, &["INFO"]),
        (Self::Debug, &["DEBUG"]),
        (Self::Trace, &["TRACE"]),
        (Self::TraceReq, &["REQ", "trace_req"]),
        (Self::TraceData, &["DATA", "trace_data"]),
        (Self::TraceAsync, &["ASYNC", "trace_async"]),
        (Self::TraceFunc, &["FUNC", "trace_func"]),
        (Self::TracePoll, &["POLL", "trace_poll"]),
    ];
}

impl Choice for LogLevel {
    const ALL: &'static [(Self, &'static [&'static str])] = &Self::NAMED;

    fn name(self) -> &'static str {
        Self::NAMED.get(self as usize).map_or("PRINT", |(_, names)| names[0])
    }
}

impl Value for LogLevel {
    fn parse(text: &str) -> Result<Self, ValueError> {
        parse_choice(text)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        write!(out, "{self}")
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        write_choices::<Self>(out)
    }
}

impl fmt::Display for LogLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl LogComponent {
    /// A component that logs up to `level`.
    ///
    /// # Errors
    ///
    /// If the name is longer than 15 bytes, or has a zero in it.
    pub fn new(name: &str, level: LogLevel) -> Result<Self, ValueError> {
        let mut bytes = [0; 16];
        if name.contains('\0') {
            return Err(ValueError::Syntax);
        }
        let place = bytes[..15].get_mut(..name.len()).ok_or(ValueError::TooLong(15))?;
        place.copy_from_slice(name.as_bytes());
        Ok(Self { level: level as u32, name: bytes })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        str::from_utf8(&self.name).unwrap_or_default().trim_end_matches('\0')
    }

    /// The most detailed level that it logs.
    pub fn level(&self) -> LogLevel {
        LogLevel::NAMED.get(self.level as usize).map_or(LogLevel::Print, |named| named.0)
    }

    /// Changes that level.
    pub fn set_level(&mut self, level: LogLevel) {
        self.level = level as u32;
    }

    /// Whether it logs a message of this level.
    pub fn is_enabled(&self, level: LogLevel) -> bool {
        level <= self.level()
    }
}
