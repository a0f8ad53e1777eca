//! The storage that the kernel lends, and how records are packed into it.
//!
//! Everything starts as zeros, so the tables cost nothing in the kernel's image.

use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

use super::latch::Latch;
use super::sync::AtomicU32;
use crate::{Bytes, Name, Pid, State};

impl<const N: usize> Latch<N> {
    pub(super) const fn zeroed() -> Self {
        Self {
            version: AtomicU32::new(0),
            copies: [const { [const { [AtomicU32::new(0), AtomicU32::new(0)] }; N] }; 2],
        }
    }
}

/// Room for one core's statistics: `[const { CoreSlot::new() }; CORES]`.
#[derive(Debug)]
#[repr(align(64))] // Each core writes its own at every switch.
pub struct CoreSlot {
    pub(super) meter: Latch<3>,
}

impl CoreSlot {
    /// A core that has been idle since boot.
    pub const fn new() -> Self {
        Self { meter: Latch::zeroed() }
    }
}

impl Default for CoreSlot {
    fn default() -> Self {
        Self::new()
    }
}

/// Room for one task's statistics: `[const { TaskSlot::new() }; TASKS]`.
#[derive(Debug)]
pub struct TaskSlot {
    pub(super) identity: Latch<IDENTITY_WORDS>,
    pub(super) meter: Latch<3>,
    /// Virtual, peak virtual and resident size.
    pub(super) memory: Latch<3>,
    /// The state's letter.
    pub(super) state: AtomicU32,
    pub(super) priority: AtomicI32,
}

impl TaskSlot {
    /// A slot with no task in it.
    pub const fn new() -> Self {
        Self {
            identity: Latch::zeroed(),
            meter: Latch::zeroed(),
            memory: Latch::zeroed(),
            state: AtomicU32::new(0),
            priority: AtomicI32::new(0),
        }
    }

    /// Whether its task runs, or would if it had a core.
    pub(super) fn is_ready(&self) -> bool {
        self.state.load(Relaxed) == State::Running.letter().into()
    }
}

impl Default for TaskSlot {
    fn default() -> Self {
        Self::new()
    }
}

/// Stands for a priority that was never reported.
pub(super) const NO_PRIORITY: i32 = i32::MIN;

/// Packs a size so that zero means "never reported".
pub(super) fn pack_size(size: Bytes) -> u64 {
    size.0.saturating_add(1)
}

pub(super) fn unpack_size(word: u64) -> Option<Bytes> {
    word.checked_sub(1).map(Bytes)
}

/// The time that a core or a task has run, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Meter {
    /// Up to the last switch.
    total: u64,
    /// When the current run began, if there is one.
    since: Option<u64>,
    /// For a core, the task it runs or last ran. For a task, the core.
    pub(super) partner: Option<usize>,
}

impl Meter {
    pub(super) fn load(latch: &Latch<3>) -> Self {
        let [total, since, partner] = latch.read();
        Self { total, since: since.checked_sub(1), partner: (partner as usize).checked_sub(1) }
    }

    pub(super) fn store(self, latch: &Latch<3>) {
        latch.write([
            self.total,
            self.since.map_or(0, |since| since.saturating_add(1)),
            self.partner.map_or(0, |index| index as u64 + 1),
        ]);
    }

    pub(super) fn is_running(self) -> bool {
        self.since.is_some()
    }

    pub(super) fn total_at(self, now: u64) -> u64 {
        let current = self.since.map_or(0, |since| now.saturating_sub(since));
        self.total.saturating_add(current)
    }

    /// Ends the current run, if any, and begins one with `partner`, if any.
    #[inline(never)] // A switch has three of these.
    pub(super) fn switch(latch: &Latch<3>, now: u64, partner: Option<usize>) {
        let old = Self::load(latch);
        let (total, since) = (old.total_at(now), partner.map(|_| now));
        Self { total, since, partner: partner.or(old.partner) }.store(latch);
    }
}

const NAME_BYTES: usize = 24;
const IDENTITY_WORDS: usize = 2 + NAME_BYTES / 8;

/// Who is in a task slot: the pid with the name's length above it, the start time, then the name.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Identity(pub(super) [u64; IDENTITY_WORDS]);

impl Identity {
    const OCCUPIED: u64 = 1 << 63;

    pub(super) fn new(pid: Pid, name: &[u8], started: u64) -> Self {
        let length = name.len().min(NAME_BYTES + 1) as u64;
        let mut words = [0; IDENTITY_WORDS];
        words[0] = Self::OCCUPIED | length << 32 | u64::from(pid.0);
        words[1] = started;
        for (at, byte) in name.iter().take(NAME_BYTES).enumerate() {
            words[2 + at / 8] |= u64::from(*byte) << (at % 8 * 8);
        }
        Self(words)
    }

    pub(super) fn pid(&self) -> Option<Pid> {
        (self.0[0] & Self::OCCUPIED != 0).then_some(Pid(self.0[0] as u32))
    }

    pub(super) fn started(&self) -> u64 {
        self.0[1]
    }

    pub(super) fn name(&self) -> Name {
        let length = usize::from((self.0[0] >> 32) as u8);
        let bytes: [u8; NAME_BYTES] =
            core::array::from_fn(|at| (self.0[2 + at / 8] >> (at % 8 * 8)) as u8);
        Name::new(&bytes[..length.min(NAME_BYTES)]).marked_cut(length > NAME_BYTES)
    }
}
