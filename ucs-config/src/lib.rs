#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "std")]
extern crate std;

mod error;
pub mod mca;
mod socket;
pub mod source;
mod table;
mod value;

pub use error::{Error, ErrorKind, ValueError};
pub use socket::{SockAddr, SockAddrStorage};
pub use table::{Config, Field, MAX_NAME, Origin, PrintFlags, Table};
pub use value::{
    AllowList, AsyncMode, Bandwidth, Bitmask, Bytes, Choice, DeviceBandwidth, FlagSet, HandleError,
    Hex, Limit, List, LogComponent, LogLevel, Name, Names, NumberOr, OnOff, OnOffAuto, OrAuto,
    PerKey, Positive, Signal, Ternary, TernaryAuto, Value,
};

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::table::schema::{Declaration, Node, Note, Schema};
    pub use crate::value::choice::{parse_choice, write_choices};
}
