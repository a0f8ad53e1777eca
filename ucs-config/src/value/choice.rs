//! Enumerations, and the types that are built from one.

use core::fmt::{self, Write};
use core::marker::PhantomData;

use super::data::data;
use super::error::ValueError;
use super::scan::{is_any, items, join};
use super::traits::Value;

/// An enumeration whose values have names. [`choice!`](crate::choice) declares one.
pub trait Choice: Value + Copy + PartialEq + 'static {
    /// Each value with its names. The first name is the one that is printed.
    const ALL: &'static [(Self, &'static [&'static str])];

    /// The value's place in [`ALL`](Self::ALL).
    fn index(self) -> usize {
        Self::ALL.iter().take_while(|(value, _)| *value != self).count()
    }

    /// The value's first name.
    fn name(self) -> &'static str {
        Self::ALL.get(self.index()).and_then(|(_, names)| names.first()).unwrap_or(&"")
    }
}

/// Declares an enumeration that is a [`Value`] and a [`Choice`]. Letter case does not matter.
///
/// ```
/// use ucs_config::Value;
///
/// ucs_config::choice! {
///     /// Where buffers come from.
///     pub enum Allocator {
///         Heap = "heap" | "malloc",
///         Huge = "huge",
///     }
/// }
///
/// assert_eq!(Allocator::parse("Malloc"), Ok(Allocator::Heap));
/// assert_eq!(Allocator::Heap.to_string(), "heap");
/// ```
#[macro_export]
macro_rules! choice {
    ($(
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident = $($word:literal)|+),+ $(,)?
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $visibility enum $name {
            $($(#[$variant_meta])* $variant),+
        }

        impl $crate::Choice for $name {
            const ALL: &'static [(Self, &'static [&'static str])] =
                &[$((Self::$variant, &[$($word),+])),+];
        }

        impl $crate::Value for $name {
            fn parse(text: &str) -> ::core::result::Result<Self, $crate::ValueError> {
                $crate::__private::parse_choice(text)
            }

            fn print(&self, out: &mut dyn ::core::fmt::Write) -> ::core::fmt::Result {
                out.write_str($crate::Choice::name(*self))
            }

            fn syntax(out: &mut dyn ::core::fmt::Write) -> ::core::fmt::Result {
                $crate::__private::write_choices::<Self>(out)
            }
        }

        impl ::core::fmt::Display for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.pad($crate::Choice::name(*self))
            }
        }
    )*};
}

/// Finds the choice with this name.
pub fn parse_choice<T: Choice>(text: &str) -> Result<T, ValueError> {
    let text = text.trim_ascii();
    T::ALL.iter().find(|(_, names)| is_any(text, names)).map(|x| x.0).ok_or(ValueError::Syntax)
}

/// Writes the first name of each choice.
pub fn write_choices<T: Choice>(out: &mut dyn Write) -> fmt::Result {
    for (index, (value, _)) in T::ALL.iter().enumerate() {
        write!(out, "{}{}", if index == 0 { '[' } else { '|' }, value.name())?;
    }
    out.write_char(']')
}

data! {
    /// A set of up to 64 choices, written with commas: UCX's `bitmap`.
    #[derive(Copy, Eq, Hash)]
    pub struct FlagSet<T>(u64, PhantomData<T>);

    /// A number or a word: UCX's `uint_enum`.
    #[derive(Copy, Eq, Hash)]
    pub enum NumberOr<T> {
        /// A number.
        Number(u32),
        /// A word.
        Word(T),
    }

    /// A value for each of the `N` choices of `K`: UCX's `key_value`.
    ///
    /// In `inter:2k,8k` the item with no key is for all keys that are not named.
    #[derive(Eq, Hash)]
    pub struct PerKey<K, V, const N: usize>(heapless::Vec<V, N>, PhantomData<K>);
}

impl<T: Choice> FlagSet<T> {
    fn bit(choice: T) -> u64 {
        const { assert!(T::ALL.len() <= 64, "a set holds at most 64 choices") };
        1_u64.unbounded_shl(choice.index() as u32)
    }

    /// Whether the set has this choice.
    pub fn contains(self, choice: T) -> bool {
        self.0 & Self::bit(choice) != 0
    }

    /// A bit for each choice, by its [`index`](Choice::index).
    pub const fn bits(self) -> u64 {
        self.0
    }

    /// The choices in the set.
    pub fn iter(self) -> impl Iterator<Item = T> {
        T::ALL.iter().map(|choice| choice.0).filter(move |&choice| self.contains(choice))
    }
}

impl<T: Choice> FromIterator<T> for FlagSet<T> {
    fn from_iter<I: IntoIterator<Item = T>>(choices: I) -> Self {
        Self(choices.into_iter().fold(0, |bits, choice| bits | Self::bit(choice)), PhantomData)
    }
}

impl<T: Choice> Value for FlagSet<T> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        items(text).map(T::parse).collect()
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        join(out, self.iter(), |choice, out| choice.print(out))
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("comma-separated list of: ")?;
        T::syntax(out)
    }
}

impl<T: Choice> Value for NumberOr<T> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        T::parse(text).map(Self::Word).or_else(|_| u32::parse(text).map(Self::Number))
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Word(word) => word.print(out),
        }
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("a numerical value, or: ")?;
        T::syntax(out)
    }
}

impl<K: Choice, V, const N: usize> core::ops::Index<K> for PerKey<K, V, N> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

impl<K: Choice, V: Value, const N: usize> Value for PerKey<K, V, N> {
    fn parse(text: &str) -> Result<Self, ValueError> {
        const { assert!(K::ALL.len() == N, "N must be the number of keys") };
        let (mut named, mut general) = ([None; N], None);
        for item in items(text) {
            let (place, value) = match item.split_once(':') {
                Some((key, value)) => (&mut named[K::parse(key)?.index()], value),
                None => (&mut general, item),
            };
            if place.replace(value).is_some() {
                return Err(ValueError::Other("a key is given two values"));
            }
        }
        general.map(V::parse).transpose()?;
        let value = |own: Option<&str>| {
            V::parse(own.or(general).ok_or(ValueError::Other("a key is given no value"))?)
        };
        Ok(Self(named.into_iter().map(value).collect::<Result<_, _>>()?, PhantomData))
    }

    fn print(&self, out: &mut dyn Write) -> fmt::Result {
        join(out, K::ALL.iter().zip(&self.0), |((key, _), value), out| {
            write!(out, "{}:{}", key.name(), value.display())
        })
    }

    fn syntax(out: &mut dyn Write) -> fmt::Result {
        out.write_str("comma-separated list of value or key:value pairs, where key is one of ")?;
        K::syntax(out)?;
        out.write_str(" and value is: ")?;
        V::syntax(out)
    }
}
