#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod error;
pub mod mca;
mod origin;
mod socket;
pub mod source;
mod table;
mod text;
mod value;

pub use error::{Error, ErrorKind};
pub use origin::Origin;
pub use socket::{SockAddr, SockAddrStorage};
pub use table::{Config, Field, MAX_NAME, PrintFlags, Setting, Table, group};
pub use value::{
    AllowList, AsyncMode, Bandwidth, Bitmask, Bytes, Choice, DeviceBandwidth, FlagSet, HandleError,
    Hex, Limit, List, LogComponent, LogLevel, Name, Names, NumberOr, OnOff, OnOffAuto, OrAuto,
    PerKey, Positive, Signal, Ternary, TernaryAuto, Value, ValueError,
};

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::table::node::{Node, Reader};
    pub use crate::table::schema::{Declaration, Note, Schema};
    pub use crate::value::{parse_choice, write_choices};
}
