//! Sources, tags and errors, and how each library writes them.

use crate::class::NONE;
use crate::{Error, ErrorClass};

/// `MPI_UNDEFINED`, which is the same in every library. It is what C gives for `None` elements.
pub const UNDEFINED: i32 = -32766;

/// Where a message came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Source {
    /// The process with this rank.
    Rank(u32),
    /// `MPI_ANY_SOURCE`, as in an empty status.
    Any,
    /// `MPI_PROC_NULL`.
    ProcNull,
}

/// A message's tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Tag {
    /// This one.
    Value(u32),
    /// `MPI_ANY_TAG`.
    Any,
}

/// The three public fields of every status, in the order that all have them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub(crate) struct Envelope {
    pub(crate) source: i32,
    pub(crate) tag: i32,
    pub(crate) error: i32,
}

/// What a conversion does with a field that has no translation.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    /// It takes it for one that the call did not write.
    Lenient,
    /// It reports it.
    Strict,
}

/// One library's constants.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub(crate) any_source: i32,
    pub(crate) any_tag: i32,
    pub(crate) proc_null: i32,
    /// Which of a class's numbers is this library's.
    pub(crate) column: usize,
    /// Whether a code has details above its class, as MPICH's have.
    pub(crate) has_packed_codes: bool,
}

const fn narrow(number: u32) -> Result<i32, Error> {
    if number <= i32::MAX as u32 { Ok(number as i32) } else { Err(Error::NumberTooLarge(number)) }
}

impl Dialect {
    pub(crate) const fn source(self, raw: i32) -> Option<Source> {
        match raw {
            0.. => Some(Source::Rank(raw as u32)),
            _ if raw == self.any_source => Some(Source::Any),
            _ if raw == self.proc_null => Some(Source::ProcNull),
            _ => None,
        }
    }

    pub(crate) const fn raw_source(self, source: Source) -> Result<i32, Error> {
        match source {
            Source::Rank(rank) => narrow(rank),
            Source::Any => Ok(self.any_source),
            Source::ProcNull => Ok(self.proc_null),
        }
    }

    pub(crate) const fn tag(self, raw: i32) -> Option<Tag> {
        match raw {
            0.. => Some(Tag::Value(raw as u32)),
            _ if raw == self.any_tag => Some(Tag::Any),
            _ => None,
        }
    }

    pub(crate) const fn raw_tag(self, tag: Tag) -> Result<i32, Error> {
        match tag {
            Tag::Value(value) => narrow(value),
            Tag::Any => Ok(self.any_tag),
        }
    }

    pub(crate) const fn class(self, code: i32) -> Option<ErrorClass> {
        /// From this bit up, MPICH's codes are those that the program has added.
        const ADDED: i32 = 1 << 30;
        let is_packed = self.has_packed_codes && code > 0 && code < ADDED && code & 0x7f != 0;
        ErrorClass::numbered(self.column, if is_packed { code & 0x7f } else { code })
    }

    pub(crate) const fn code(self, class: ErrorClass) -> Result<i32, Error> {
        match class.numbers()[self.column] {
            NONE => Err(Error::NoSuchClass(class)),
            code => Ok(code),
        }
    }

    /// The same envelope in another library's constants. Garbage stays as it is, or becomes
    /// [`UNDEFINED`] where it would mean something.
    pub(crate) const fn translate(
        self,
        envelope: Envelope,
        to: Self,
        mode: Mode,
    ) -> Result<Envelope, Error> {
        let (Envelope { source, tag, error }, is_strict) = (envelope, matches!(mode, Mode::Strict));
        Ok(Envelope {
            source: match (self.source(source), to.source(source)) {
                (Some(meant), _) => attempt!(to.raw_source(meant)),
                (None, None) => source,
                (None, Some(_)) if is_strict => return Err(Error::FalseSentinel(source)),
                (None, Some(_)) => UNDEFINED,
            },
            tag: match (self.tag(tag), to.tag(tag)) {
                (Some(meant), _) => attempt!(to.raw_tag(meant)),
                (None, None) => tag,
                (None, Some(_)) if is_strict => return Err(Error::FalseSentinel(tag)),
                (None, Some(_)) => UNDEFINED,
            },
            error: match (self.class(error), to.class(error)) {
                (Some(class), _) => match to.code(class) {
                    Err(_) if !is_strict => attempt!(to.code(ErrorClass::Other)),
                    code => attempt!(code),
                },
                (None, _) if is_strict => return Err(Error::UnknownCode(error)),
                (None, None) => error,
                (None, Some(_)) => UNDEFINED,
            },
        })
    }
}
