//! The bytes of a recording, version 1. Numbers are little-endian.
//!
//! A recording is any number of *chunks* and *modules*, in any order. A chunk is a [`Header`] and the
//! [`Record`]s of one thread. A thread's records are numbered from zero: one whose number has been seen is a
//! repeat, and those that no chunk has were lost. A module is a [`Module`] and its path.

/// What a chunk begins with.
pub const CHUNK: [u8; 4] = *b"KTC1";
/// What a module begins with.
pub const MODULE: [u8; 4] = *b"KTM1";
/// The bytes in a header, a record or a module without its path.
pub const SIZE: usize = 24;

fn field<const N: usize>(bytes: &[u8; SIZE], at: usize) -> [u8; N] {
    core::array::from_fn(|index| bytes[at + index])
}

fn join(words: [u64; 3]) -> [u8; SIZE] {
    let mut bytes = [0; SIZE];
    bytes
        .chunks_exact_mut(8)
        .zip(words)
        .for_each(|(place, word)| place.copy_from_slice(&word.to_le_bytes()));
    bytes
}

fn halves(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// The start of a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The thread's number in its process.
    pub thread: u32,
    /// How many records it has.
    pub count: u32,
    /// How many unused records follow those.
    pub unused: u32,
    /// The number of its first record.
    pub first: u64,
}

impl Header {
    pub(super) const COUNT_OFFSET: usize = 8;
    /// That of the count together with the unused records.
    pub(super) const ROOM_OFFSET: usize = 12;
    pub(super) const FIRST_OFFSET: usize = 16;

    /// Its bytes.
    pub fn encode(self) -> [u8; SIZE] {
        let room = self.count + self.unused;
        join([halves(u32::from_le_bytes(CHUNK), self.thread), halves(self.count, room), self.first])
    }

    /// The header with these bytes, if they are one.
    pub fn decode(bytes: &[u8; SIZE]) -> Option<Self> {
        let [thread, count, room] = [4, 8, 12].map(|at| u32::from_le_bytes(field(bytes, at)));
        let (unused, first) = (room.saturating_sub(count), u64::from_le_bytes(field(bytes, 16)));
        (field(bytes, 0) == CHUNK).then_some(Self { thread, count, unused, first })
    }
}

/// A file that the process has loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Module {
    /// The bytes of its path.
    pub length: u32,
    /// What is added to the file's addresses.
    pub bias: u64,
    /// The address at which it ends.
    pub end: u64,
}

impl Module {
    /// Its bytes.
    pub fn encode(self) -> [u8; SIZE] {
        join([halves(u32::from_le_bytes(MODULE), self.length), self.bias, self.end])
    }

    /// The module with these bytes, if they are one.
    pub fn decode(bytes: &[u8; SIZE]) -> Option<Self> {
        let [bias, end] = [8, 16].map(|at| u64::from_le_bytes(field(bytes, at)));
        let length = u32::from_le_bytes(field(bytes, 4));
        (field(bytes, 0) == MODULE).then_some(Self { length, bias, end })
    }
}

macro_rules! kinds {
    ($($(#[$meta:meta])* $name:ident = $code:literal,)*) => {
        /// What a record says. All from `Region` on begin something that an `End` ends, and those nest.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Kind { $($(#[$meta])* $name = $code,)* }

        impl Kind {
            fn decode(code: u8) -> Option<Self> {
                match code { $($code => Some(Self::$name),)* _ => None }
            }
        }
    };
}

kinds! {
    /// The thread begins or ends. The value is one if the runtime did not start it.
    Thread = 1,
    /// The thread makes the task whose number is the value.
    Create = 2,
    /// That task depends on the address. The value is 0 to read, 1 to write and 2 for `inoutset`.
    Depend = 3,
    /// The task whose number is the value is cancelled before it has started.
    Discard = 4,
    /// The end of the innermost thing that the thread has begun.
    End = 5,
    /// A parallel region, whose number is the value.
    Region = 16,
    /// An implicit task in that. In place of an address, it has the team's size and above that its index.
    Implicit = 17,
    /// An explicit task, whose number is the value.
    Task = 18,
    /// A worksharing loop. The value is its iterations, as in the next three.
    Loop = 19,
    /// A `sections` construct.
    Sections = 20,
    /// The block of a `single` construct.
    Single = 21,
    /// The making of a `taskloop`'s tasks.
    Taskloop = 22,
    /// A barrier.
    Barrier = 32,
    /// A wait for the other threads' parts of a reduction.
    Reduction = 33,
    /// A wait for children or for dependences.
    Taskwait = 34,
    /// A wait at the end of a task group.
    Taskgroup = 35,
    /// A wait for a lock, whose address is the value.
    Lock = 36,
    /// The same for a `critical` or an `atomic` construct.
    Critical = 37,
    /// A wait for an `ordered` region's turn, or for an earlier iteration.
    Ordered = 38,
    /// A sleep in the kernel.
    Sleep = 48,
    /// The draining of the thread's buffer.
    Drain = 49,
}

/// One event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// What it says.
    pub kind: Kind,
    /// The backend's time, in nanoseconds.
    pub time: u64,
    /// For a region or a task, the address of its code. For other constructs, the one that their call returns to.
    pub address: u64,
    /// It has 56 bits.
    pub value: u64,
}

impl Record {
    /// Its bytes.
    #[inline]
    pub fn encode(self) -> [u8; SIZE] {
        join([self.time, self.address, self.value << 8 | self.kind as u64])
    }

    /// The record with these bytes, if they are one.
    pub fn decode(bytes: &[u8; SIZE]) -> Option<Self> {
        let [time, address, last] = [0, 8, 16].map(|at| u64::from_le_bytes(field(bytes, at)));
        Some(Self { kind: Kind::decode(last as u8)?, time, address, value: last >> 8 })
    }
}
