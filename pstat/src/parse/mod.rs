//! Parsers of the text in Linux's `/proc`. They take bytes, and need no operating system.
//!
//! Those that fill a record may be given a long file in pieces, as long as each is of whole lines.
//!
//! ```
//! let stat = b"7 (a) R 1 (b) S 1 7 7 0 -1 0 0 0 0 0 150 50 0 0 20 0 3 0 900 8192 2";
//! let process = pstat::parse::stat(stat, pstat::parse::Units::new(100, 65536))?;
//! assert_eq!(process.command.as_bytes(), b"a) R 1 (b");
//! assert_eq!(process.cpu_time.as_secs(), 2);
//! assert_eq!(process.rss, Some(pstat::Bytes(131_072)));
//! # Ok::<(), pstat::Malformed>(())
//! ```

pub(crate) mod fields;
pub(crate) mod launch;
mod node;
pub(crate) mod process;

pub use fields::Units;
pub use launch::{environ, launch};
pub use node::{cores, diskstats, loadavg, meminfo, net_dev};
pub use process::{cpu_list, io, schedstat, smaps_rollup, stat, status, switches};
