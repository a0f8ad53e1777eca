//! The optional table of each task's counters.

use core::time::Duration;

use super::latch::Latch;
use crate::{Bytes, Faults, Io, Switches};

/// What the scheduler did with a task.
#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    Spawned,
    /// It was waiting for something else, and now waits for a core.
    Woken,
    SwitchedIn,
    /// It left its core though it could have gone on.
    Preempted,
    /// It left its core to wait.
    Blocked,
}

/// Room for one task's counters: `[const { CounterSlot::new() }; TASKS]`.
#[derive(Debug)]
pub struct CounterSlot {
    /// Voluntary and involuntary switches, nanoseconds of waiting, and when it last left a core.
    switches: Latch<4>,
    /// When it was last woken. Another core may report that during a switch, so it has its own latch.
    woken: Latch<1>,
    /// Whether any were reported, then the fields in their order.
    faults: Latch<3>,
    /// Likewise.
    io: Latch<5>,
}

impl CounterSlot {
    /// Nothing has been counted.
    pub const fn new() -> Self {
        Self {
            switches: Latch::zeroed(),
            woken: Latch::zeroed(),
            faults: Latch::zeroed(),
            io: Latch::zeroed(),
        }
    }

    pub(super) fn count(&self, event: Event, now: u64) {
        let [voluntary, involuntary, waited, left] = self.switches.read();
        match event {
            Event::Spawned => {
                self.switches.write([0; 4]);
                self.woken.write([now]);
                self.faults.write([0; 3]);
                self.io.write([0; 5]);
            }
            Event::Woken => self.woken.write([now]),
            Event::SwitchedIn => {
                self.switches.write([
                    voluntary,
                    involuntary,
                    self.with_current_wait(waited, left, now),
                    left,
                ]);
            }
            Event::Preempted => {
                self.switches.write([voluntary, involuntary.saturating_add(1), waited, now])
            }
            Event::Blocked => {
                self.switches.write([voluntary.saturating_add(1), involuntary, waited, now])
            }
        }
    }

    fn with_current_wait(&self, waited: u64, left: u64, now: u64) -> u64 {
        let [woken] = self.woken.read();
        waited.saturating_add(now.saturating_sub(left.max(woken)))
    }

    /// `waiting_at` is the time now, if the task is waiting for a core.
    pub(super) fn wait_time(&self, waiting_at: Option<u64>) -> Duration {
        let [_, _, waited, left] = self.switches.read();
        Duration::from_nanos(
            waiting_at.map_or(waited, |now| self.with_current_wait(waited, left, now)),
        )
    }

    pub(super) fn switches(&self) -> Switches {
        let [voluntary, involuntary, ..] = self.switches.read();
        Switches { voluntary, involuntary }
    }

    pub(super) fn faults(&self) -> Option<Faults> {
        let [reported, minor, major] = self.faults.read();
        (reported != 0).then_some(Faults { minor, major })
    }

    pub(super) fn add_faults(&self, more: Faults) {
        let sum = self.faults().unwrap_or_default().plus(more);
        self.faults.write([1, sum.minor, sum.major]);
    }

    pub(super) fn io(&self) -> Option<Io> {
        let [reported, read, written, storage_read, storage_written] = self.io.read().map(Bytes);
        (reported.0 != 0).then_some(Io { read, written, storage_read, storage_written })
    }

    pub(super) fn add_io(&self, more: Io) {
        let sum = self.io().unwrap_or_default().plus(more);
        self.io.write([1, sum.read.0, sum.written.0, sum.storage_read.0, sum.storage_written.0]);
    }
}

impl Default for CounterSlot {
    fn default() -> Self {
        Self::new()
    }
}
