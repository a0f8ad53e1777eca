//! The crate's types under the names that UCX gives them.

use std::ops::RangeInclusive;
use std::time::Duration;

use ucs_config::*;

choice! {
    pub enum Special { Auto = "auto", Off = "off" }
    pub enum Scope { Intra = "intra", Inter = "inter" }
}

/// Something to do with a type that is chosen at run time.
pub trait Visitor {
    type Output;

    fn visit<T: Value + PartialEq + std::fmt::Debug>(self) -> Self::Output;
}

macro_rules! types {
    ($($name:literal => $type:ty,)*) => {
        pub const NAMES: &[&str] = &[$($name),*];

        pub fn with_type<V: Visitor>(name: &str, visitor: V) -> Option<V::Output> {
            match name {
                $($name => Some(visitor.visit::<$type>()),)*
                _ => None,
            }
        }
    };
}

types! {
    "bool" => bool,
    "ternary" => Ternary,
    "ternary_auto" => TernaryAuto,
    "on_off" => OnOff,
    "on_off_auto" => OnOffAuto,
    "int" => i32,
    "uint" => u32,
    "ulong" => u64,
    "ulunits" => Limit<u64>,
    "double" => f64,
    "pos_double" => OrAuto<Positive>,
    "hex" => OrAuto<Hex>,
    "memunits" => Limit<Bytes>,
    "bw" => OrAuto<Bandwidth>,
    "bw_spec" => DeviceBandwidth,
    "time" => Duration,
    "time_units" => Limit<Duration>,
    "signo" => Signal,
    "log_level" => LogLevel,
    "async_mode" => AsyncMode,
    "uint_enum" => NumberOr<Special>,
    "bitmap" => FlagSet<HandleError>,
    "bitmask" => Bitmask,
    "range" => RangeInclusive<u32>,
    "string_array" => Names<128>,
    "memunits_array" => List<Limit<Bytes>, 128>,
    "allow_list" => AllowList<128>,
    "key_value" => PerKey<Scope, Limit<Bytes>, 2>,
}

/// Reads a text and prints it back, or says what is wrong with it.
pub struct Canonical<'a>(pub &'a str);

impl Visitor for Canonical<'_> {
    type Output = Result<String, String>;

    fn visit<T: Value>(self) -> Self::Output {
        T::parse(self.0).map(|value| value.display().to_string()).map_err(|cause| {
            let mut message = format!("{:?}: {cause}; expected ", self.0);
            T::syntax(&mut message).expect("a string takes any text");
            message
        })
    }
}
