//! What is counted for both processes and threads.

use core::time::Duration;

use crate::Bytes;
use crate::records::records;

records! {
    /// Page faults.
    #[derive(Copy)]
    pub struct Faults {
        /// Those that were served from memory.
        pub minor: u64,
        /// Those that had to read from storage.
        pub major: u64,
    }

    /// Context switches: the times that a thread left a core.
    #[derive(Copy)]
    pub struct Switches {
        /// To wait for something.
        pub voluntary: u64,
        /// Though it could have gone on.
        pub involuntary: u64,
    }

    /// Input and output.
    #[derive(Copy)]
    pub struct Io {
        /// Data read from files, pipes and terminals, cached or not.
        pub read: Bytes,
        /// Data written to them.
        pub written: Bytes,
        /// Data fetched from storage.
        pub storage_read: Bytes,
        /// Data sent to storage, or left in the cache to be.
        pub storage_written: Bytes,
    }

    /// How long a thread has wanted a core.
    #[derive(Copy)]
    pub struct RunTimes {
        /// On a core.
        pub running: Duration,
        /// Ready to run, but waiting for a core.
        pub waiting: Duration,
    }
}

impl Faults {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            minor: self.minor.saturating_add(other.minor),
            major: self.major.saturating_add(other.major),
        }
    }
}

impl Switches {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            voluntary: self.voluntary.saturating_add(other.voluntary),
            involuntary: self.involuntary.saturating_add(other.involuntary),
        }
    }
}

impl Io {
    pub(crate) fn plus(self, other: Self) -> Self {
        let sum = |a: Bytes, b: Bytes| Bytes(a.0.saturating_add(b.0));
        Self {
            read: sum(self.read, other.read),
            written: sum(self.written, other.written),
            storage_read: sum(self.storage_read, other.storage_read),
            storage_written: sum(self.storage_written, other.storage_written),
        }
    }
}
