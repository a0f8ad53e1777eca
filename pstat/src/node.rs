use core::time::Duration;

use crate::records::records;
use crate::{Bytes, Cgroup, Load, Name};

records! {
    /// One sample of a node. `None` means "not available", which is never written as zero.
    ///
    /// A node has any number of disks and interfaces, so those come from
    /// [`Module::devices`](crate::Module::devices).
    pub struct Node {
        /// Its host name.
        pub name: Name,
        /// The load averages.
        pub load: Option<LoadAverage>,
        /// Memory and swap.
        pub memory: Memory,
        /// What the caller's control group may use of the node.
        pub cgroup: Cgroup,
        /// When this sample was taken, since the node booted.
        pub sample_time: Duration,
    }

    /// A node's memory and swap.
    #[derive(Copy)]
    pub struct Memory {
        /// All usable memory.
        pub total: Option<Bytes>,
        /// Memory that holds nothing.
        pub free: Option<Bytes>,
        /// What new programs could get without swapping.
        pub available: Option<Bytes>,
        /// The cache of raw disk blocks.
        pub buffers: Option<Bytes>,
        /// The cache of files.
        pub cached: Option<Bytes>,
        /// Files that are mapped into some process.
        pub mapped: Option<Bytes>,
        /// All swap space.
        pub swap_total: Option<Bytes>,
        /// Unused swap space.
        pub swap_free: Option<Bytes>,
        /// Pages that are both in memory and in swap.
        pub swap_cached: Option<Bytes>,
    }

    /// The counters of a disk or partition, since boot.
    pub struct Disk {
        /// Its name, such as `nvme0n1p2`.
        pub name: Name,
        /// Reads.
        pub read: Transfers,
        /// Writes.
        pub written: Transfers,
        /// Discards.
        pub discarded: Option<Transfers>,
        /// Cache flushes completed.
        pub flushes: Option<u64>,
        /// The time those flushes took.
        pub flush_time: Option<Duration>,
        /// Requests under way now.
        pub in_progress: u64,
        /// Time with at least one request under way.
        pub busy_time: Duration,
        /// That time, weighted by the number of requests.
        pub weighted_time: Duration,
    }

    /// A disk's requests of one kind.
    #[derive(Copy)]
    pub struct Transfers {
        /// Requests completed.
        pub completed: u64,
        /// Requests joined to a neighbour.
        pub merged: u64,
        /// Data moved.
        pub bytes: Bytes,
        /// The time the requests took, summed.
        pub time: Duration,
    }

    /// The counters of a network interface, since it appeared.
    pub struct Interface {
        /// Its name, such as `eth0`.
        pub name: Name,
        /// Incoming traffic.
        pub received: Traffic,
        /// Outgoing traffic.
        pub sent: Traffic,
    }

    /// An interface's traffic in one direction.
    #[derive(Copy)]
    pub struct Traffic {
        /// Data moved.
        pub bytes: Bytes,
        /// Packets moved.
        pub packets: u64,
        /// Faulty packets.
        pub errors: u64,
        /// Packets dropped.
        pub dropped: u64,
    }
}

/// The three load averages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct LoadAverage {
    /// Over one minute.
    pub one: Load,
    /// Over five minutes.
    pub five: Load,
    /// Over fifteen minutes.
    pub fifteen: Load,
}

/// One of a node's devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Device<'a> {
    /// A disk or partition.
    Disk(&'a Disk),
    /// A network interface.
    Interface(&'a Interface),
}
