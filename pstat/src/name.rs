use core::fmt::{self, Write};

/// The name of a command, node, disk or interface: up to [`CAPACITY`](Self::CAPACITY) bytes of any value.
///
/// A process chooses its own name, so the bytes may be anything. [`Display`](fmt::Display) is safe to send
/// to a terminal: it writes control characters, invisible formatting characters and invalid UTF-8 as
/// escapes, doubles a backslash, and ends a cut name with `…`.
///
/// ```
/// let name = pstat::Name::new(b"\x1b[2J caf\xc3\xa9 \xe2\x82");
/// assert_eq!(name.to_string(), r"\x1b[2J café \xe2\x82");
/// ```
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    bytes: heapless::Vec<u8, { Self::CAPACITY }, u8>,
    cut: bool,
}

impl Name {
    /// The most bytes a name holds. No Linux host, command, disk or interface has a longer one.
    pub const CAPACITY: usize = 64;

    /// Copies `bytes`. What does not fit is dropped, and the name is marked as cut.
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        let kept = bytes.get(..Self::CAPACITY).unwrap_or(bytes);
        Self {
            bytes: heapless::Vec::from_slice(kept).unwrap_or_default(),
            cut: kept.len() < bytes.len(),
        }
    }

    pub(crate) fn marked_cut(mut self, cut: bool) -> Self {
        self.cut |= cut;
        self
    }

    /// The bytes as they were given.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether this crate had to drop the end of the name.
    pub fn is_cut(&self) -> bool {
        self.cut
    }
}

/// Writes `bytes` so that a terminal shows them and obeys none.
pub(crate) fn escape(bytes: &[u8], out: &mut impl Write) -> fmt::Result {
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\\' => out.write_str(r"\\")?,
                c if c.is_ascii_control() => write!(out, "\\x{:02x}", u32::from(c))?,
                c if c.is_control() || rearranges_text(c) => {
                    write!(out, "{}", c.escape_unicode())?;
                }
                c => out.write_char(c)?,
            }
        }
        for byte in chunk.invalid() {
            write!(out, "\\x{byte:02x}")?;
        }
    }
    Ok(())
}

/// Line separators, and the zero-width and bidirectional marks that hide text or reorder its neighbours.
fn rearranges_text(c: char) -> bool {
    matches!(
        c,
        '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
    )
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // No byte takes more than four to write.
        let mut text = heapless::String::<{ 4 * Self::CAPACITY + '…'.len_utf8() }>::new();
        escape(&self.bytes, &mut text)?;
        if self.cut {
            text.write_char('…')?;
        }
        f.pad(&text)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

impl AsRef<[u8]> for Name {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Name {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{=[u8]:a}", self.as_bytes());
        if self.cut {
            defmt::write!(f, "…");
        }
    }
}
