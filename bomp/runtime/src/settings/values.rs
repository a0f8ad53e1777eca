//! OpenMP's syntax for values.

use core::fmt::{self, Write};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use bomp_backend::{Bind, Schedule, ScheduleKind, State};
use ucs_config::{Choice, Value, ValueError, choice};

use crate::console::write_lossy;
use crate::memory::{Buffer, Full};

/// Values are parsed with no context, and some need memory or the machine's processors.
static READER: AtomicPtr<State> = AtomicPtr::new(core::ptr::null_mut());

/// Names the state whose settings the calling thread is about to read. It is the same for all who do so at one time.
pub(super) fn set_state(state: &'static State) {
    READER.store(core::ptr::from_ref(state).cast_mut(), Relaxed);
}

/// The state whose settings are being read.
#[inline(never)]
pub(super) fn state() -> &'static State {
    // SAFETY: only `set_state` stores here, a `&'static State`, and this thread has called it.
    unsafe { READER.load(Relaxed).as_ref() }.expect("settings are parsed only after `set_state`")
}

impl From<Full> for ValueError {
    fn from(_: Full) -> Self {
        Self::Other("there is no memory for it")
    }
}

/// The decimal number at the start of `text`, and the rest without its spaces.
#[inline(never)]
pub(super) fn leading_number(text: &str) -> Result<(u64, &str), ValueError> {
    let text = text.trim_ascii();
    let text = text.strip_prefix('+').unwrap_or(text);
    let digits = text.bytes().take_while(u8::is_ascii_digit);
    let rest = text.get(digits.clone().count()..).filter(|rest| rest.len() < text.len());
    let rest = rest.ok_or(ValueError::Syntax)?;
    let mut values = digits.map(|digit| u64::from(digit - b'0'));
    let number = values.try_fold(0_u64, |sum, digit| sum.checked_mul(10)?.checked_add(digit));
    Ok((number.ok_or(ValueError::Range)?, rest.trim_ascii_start()))
}

/// A number, times the factor of the one letter that may follow it.
#[inline(never)]
fn scaled(text: &str, plain: u64, factor: fn(u8) -> Option<u64>) -> Result<u64, ValueError> {
    let (number, unit) = leading_number(text)?;
    let factor = match *unit.as_bytes() {
        [] => Some(plain),
        [letter] | [letter, b'b' | b'B'] | [letter, b'i' | b'I', b'b' | b'B'] => {
            factor(letter.to_ascii_uppercase())
        }
        _ => None,
    };
    number.checked_mul(factor.ok_or(ValueError::Syntax)?).ok_or(ValueError::Range)
}

/// Implements [`Value`] from the bodies of its three methods.
macro_rules! value {
    ($type:ty, $syntax:literal, |$text:ident| $parse:expr, |$this:ident, $out:ident| $print:expr) => {
        impl ucs_config::Value for $type {
            #[cold]
            fn parse($text: &str) -> Result<Self, ucs_config::ValueError> {
                $parse
            }

            #[cold]
            fn print(&self, $out: &mut dyn core::fmt::Write) -> core::fmt::Result {
                let $this = self;
                $print
            }

            fn syntax(out: &mut dyn core::fmt::Write) -> core::fmt::Result {
                out.write_str($syntax)
            }
        }
    };
}
pub(super) use value;

/// A whole number from `LEAST` that fits C's `int`.
#[derive(Clone, Copy)]
pub(super) struct Number<const LEAST: u32>(pub(super) u32);

impl<const LEAST: u32> Value for Number<LEAST> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let number = scaled(text, 1, |_| None)?;
        let fits = (LEAST.into()..=i32::MAX as u64).contains(&number);
        fits.then_some(Self(number as u32)).ok_or(ValueError::Range)
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        write!(out, "{}", self.0)
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        write!(out, "a number from {LEAST} to 2147483647")
    }
}

/// A value for each level of nesting, from the outermost. There is at least one.
pub(super) struct Levels<T: Copy>(pub(super) Buffer<T>);

impl<T: Value + Copy> Value for Levels<T> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        let (mut list, mut rest) =
            (Buffer::new(state()), Some(text.trim_ascii_end().trim_end_matches(',')));
        while let Some((item, after)) = rest.map(|text| cut(text, b',')) {
            list.push(T::parse(item)?)?;
            rest = after;
        }
        Ok(Self(list))
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(index, item)| {
            out.write_str(if index == 0 { "" } else { "," })?;
            item.print(out)
        })
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        T::syntax(out)?;
        out.write_str(", or a list with one for each level")
    }
}

choice! {
    pub(super) enum Binding {
        False = "FALSE" | "0" | "no" | "off",
        True = "TRUE" | "1" | "yes" | "on",
        Primary = "MASTER" | "primary",
        Close = "CLOSE",
        Spread = "SPREAD",
    }

    pub(super) enum Waiting { Active = "ACTIVE", Passive = "PASSIVE" }

    pub(super) enum Display {
        No = "FALSE" | "0" | "no" | "off",
        Yes = "TRUE" | "1" | "yes" | "on",
        Verbose = "VERBOSE",
    }

    pub(super) enum Offload { Default = "DEFAULT", Mandatory = "MANDATORY", Disabled = "DISABLED" }

    enum Modifier { Monotonic = "MONOTONIC", Nonmonotonic = "NONMONOTONIC" }

    enum Method { Static = "STATIC", Dynamic = "DYNAMIC", Guided = "GUIDED", Auto = "AUTO" }
}

impl Binding {
    pub(super) fn policy(self) -> Bind {
        [Bind::False, Bind::True, Bind::Primary, Bind::Close, Bind::Spread][self as usize]
    }
}

/// Splits a text at its first `mark`, if it has one.
#[inline(never)]
pub(super) fn cut(text: &str, mark: u8) -> (&str, Option<&str>) {
    let halves = text.bytes().position(|b| b == mark).and_then(|at| text.split_at_checked(at));
    halves.map_or((text, None), |(before, after)| (before, after.get(1..)))
}

/// A schedule, and whether it was written with a modifier.
#[derive(Clone, Copy)]
pub(super) struct RunSchedule(pub(super) Schedule, pub(super) bool);

value!(
    RunSchedule,
    "[monotonic:|nonmonotonic:]static|dynamic|guided|auto[,chunk]",
    |text| {
        use ScheduleKind::*;
        let (modifier, text) = match cut(text, b':') {
            (modifier, Some(rest)) => (Some(Modifier::parse(modifier)?), rest),
            (all, None) => (None, all),
        };
        let (method, chunk) = cut(text, b',');
        let kind = [Static, Dynamic, Guided, Auto][Method::parse(method)? as usize];
        let chunk = chunk.map_or(Ok(Number(0)), Number::<0>::parse)?.0;
        let mut schedule = Schedule::new(kind, chunk.max((kind != Static).into()));
        schedule.monotonic = modifier.map_or(kind == Static, |m| m == Modifier::Monotonic);
        Ok(Self(schedule, modifier.is_some()))
    },
    |this, out| {
        let Schedule { kind, monotonic, chunk, .. } = this.0;
        let is_static = kind == ScheduleKind::Static;
        if monotonic != is_static {
            write!(
                out,
                "{}:",
                if monotonic { Modifier::Monotonic } else { Modifier::Nonmonotonic }.name()
            )?;
        }
        out.write_str(Method::ALL[kind as usize - 1].0.name())?;
        if chunk > (!is_static).into() { write!(out, ",{chunk}") } else { Ok(()) }
    }
);

/// In bytes.
#[derive(Clone, Copy)]
pub(super) struct StackSize(pub(super) usize);

value!(
    StackSize,
    "a size up to 1024G, in KiB or with B, K, M or G after it",
    |text| {
        let factor = |letter| Some(1 << (10 * b"BKMG".iter().position(|&unit| unit == letter)?));
        let size = Some(scaled(text, 1024, factor)?).filter(|size| (1..=1 << 40).contains(size));
        size.and_then(|size| size.try_into().ok()).map(Self).ok_or(ValueError::Range)
    },
    |this, out| write!(out, "{}B", this.0)
);

#[derive(Clone, Copy)]
pub(super) struct SpinCount(pub(super) u32);

value!(
    SpinCount,
    "a number, which may have k, M, G or T after it, or INFINITE",
    |text| {
        if ["infinite", "infinity"].iter().any(|word| word.eq_ignore_ascii_case(text.trim_ascii()))
        {
            return Ok(Self(u32::MAX));
        }
        let factor =
            |letter| Some(1000_u64.pow(1 + b"KMGT".iter().position(|&u| u == letter)? as u32));
        // More than this is for ever already.
        Ok(Self(scaled(text, 1, factor)?.try_into().unwrap_or(u32::MAX)))
    },
    |this, out| write!(out, "{}", this.0)
);

pub(super) struct Format(pub(super) Buffer<u8>);

value!(
    Format,
    "a text with fields such as %n",
    |text| {
        let mut copy = Buffer::new(state());
        copy.extend(text.as_bytes())?;
        if text.is_empty() { Err(ValueError::Syntax) } else { Ok(Self(copy)) }
    },
    |this, out| write_lossy(out, &this.0)
);
