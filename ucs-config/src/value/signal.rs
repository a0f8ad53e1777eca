//! Signals.

use core::fmt::{self, Write};

use super::data::data;
use super::error::ValueError;
use super::integer::{fit, natural};
use super::scan::{Keys, after};
use super::traits::Value;

const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
    "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",
    "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

data! {
    /// A signal, by its number or its name: `1`, `HUP`, `SIGHUP`. Zero is none.
    ///
    /// Names have the numbers that Linux gives them on x86, Arm, POWER and RISC-V.
    #[derive(Copy, Eq, Hash)]
    pub struct Signal(u8);
}

impl Signal {
    /// The signal with this number, if that is at most 64.
    pub fn new(number: u8) -> Option<Self> {
        (number <= 64).then_some(Self(number))
    }

    /// Its number.
    pub const fn number(self) -> u8 {
        self.0
    }
}

impl Value for Signal {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let text = text.trim_ascii();
        let name = after(text, "SIG").unwrap_or(text);
        let number = match const { Keys::new(NAMES) }.position(name) {
            Some(index) => index as u8 + 1,
            None => fit(natural::<u64>(after(text, "SIGNAL").unwrap_or(name))?)?,
        };
        Self::new(number).ok_or(ValueError::Range)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        match NAMES.get(usize::from(self.0).wrapping_sub(1)) {
            Some(name) => out.write_str(name),
            None => write!(out, "{}", self.0),
        }
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("system signal (number or SIGxxx)")
    }
}
