//! The messages that every program links.
//!
//! They do without `core::fmt`. Its code is a tenth of a microcontroller's runtime, and the compiler puts all
//! format strings in one section, so a program that keeps one keeps them all.

use core::fmt;

/// Something that can be shown, a piece at a time.
pub trait Text {
    /// Gives `out` each piece in turn.
    fn write(&self, out: &mut dyn FnMut(&str));

    /// For an implementation of [`fmt::Display`].
    ///
    /// # Errors
    ///
    /// The first of the formatter's.
    fn display(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result
    where
        Self: Sized,
    {
        let mut result = Ok(());
        self.write(&mut |piece| result = result.and_then(|()| f.write_str(piece)));
        result
    }
}

impl Text for &str {
    fn write(&self, out: &mut dyn FnMut(&str)) {
        out(self);
    }
}

impl Text for usize {
    fn write(&self, out: &mut dyn FnMut(&str)) {
        if *self >= 10 {
            (self / 10).write(out);
        }
        let digit = [b'0' + (self % 10) as u8];
        // SAFETY: a digit is ASCII.
        out(unsafe { str::from_utf8_unchecked(&digit) });
    }
}
