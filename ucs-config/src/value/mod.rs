//! The types that a field can have.

mod address;
mod allow_list;
mod choice;
mod data;
mod decimal;
mod error;
mod integer;
mod list;
mod mca;
mod number;
mod scan;
mod signal;
mod string;
mod traits;
mod units;
mod words;

pub use allow_list::AllowList;
pub use choice::{Choice, FlagSet, NumberOr, PerKey, parse_choice, write_choices};
pub use error::ValueError;
pub use list::{List, Names};
pub use number::{Bitmask, Hex, Limit, OrAuto, Positive};
pub use signal::Signal;
pub use string::Name;
pub use traits::Value;
pub use units::{Bandwidth, Bytes, DeviceBandwidth};
pub use words::{
    AsyncMode, HandleError, LogComponent, LogLevel, OnOff, OnOffAuto, Ternary, TernaryAuto,
};
