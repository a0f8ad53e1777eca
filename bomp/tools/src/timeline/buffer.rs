//! One thread's chunk, as it is being filled.
//!
//! Only the owner appends, and it releases each record with the count. So another thread may copy the records
//! below the count, as long as it holds the claim, without which the owner does not start again from the first.
//! Neither waits for the claim: an owner that cannot have it loses its event.

use core::cell::Cell;
use core::ptr::NonNull;
use core::slice;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Release};

use bomp::backend::{Lock, WaitContext};

use super::format::{Header, Record, SIZE};

/// The records that another thread copies at once. They are on its stack.
const BATCH: usize = 7;

pub(super) struct Buffer {
    memory: NonNull<[u8; SIZE]>,
    room: u32,
    thread: u32,
    claim: Lock,
    /// The number of the first record. It changes only under the claim.
    first: Cell<u64>,
    /// The owner's events that have found no room.
    missed: Cell<u64>,
}

impl Buffer {
    /// # Safety
    ///
    /// The memory is aligned to eight, has room for a header and at least three records, and outlasts it.
    pub(super) unsafe fn new(memory: NonNull<[u8]>, thread: u32) -> Self {
        let (room, claim) = ((memory.len() / SIZE - 1) as u32, Lock::new());
        let buffer = Self {
            memory: memory.cast(),
            room,
            thread,
            claim,
            first: Cell::new(0),
            missed: Cell::new(0),
        };
        // SAFETY: there is room for it.
        unsafe {
            buffer.memory.write(Header { thread, count: 0, unused: room, first: 0 }.encode())
        };
        buffer
    }

    /// The memory that it uses.
    pub(super) fn memory(&self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(self.memory.cast(), (1 + self.room as usize) * SIZE)
    }

    #[inline(always)]
    fn counter(&self) -> &AtomicU32 {
        // SAFETY: the header has an aligned word there.
        unsafe { self.memory.byte_add(Header::COUNT_OFFSET).cast().as_ref() }
    }

    #[inline(always)]
    fn count(&self) -> u32 {
        // Pairs with the store in `push`.
        u32::from_le(self.counter().load(Acquire))
    }

    /// For the owner. Returns whether there is room for more.
    #[inline(always)]
    pub(super) fn push(&self, record: Record) -> bool {
        let count = self.count();
        if count == self.room {
            self.missed.set(self.missed.get() + 1);
            return false;
        }
        // SAFETY: the place is within the room, and above the count, where no other thread reads.
        unsafe { self.memory.add(1 + count as usize).write(record.encode()) };
        self.counter().store((count + 1).to_le(), Release);
        count + 1 < self.room
    }

    /// For the owner: gives `drain` the chunk, and empties it. Returns how many events have been lost since the
    /// last time, or `None` if another thread is copying it.
    pub(super) fn drain(
        &self,
        context: &WaitContext,
        drain: impl FnOnce(&[u8]) -> bool,
    ) -> Option<u64> {
        let _claim = self.claim.try_lock(context)?;
        let (count, missed) = (self.count(), self.missed.take());
        self.first.set(self.first.get() + u64::from(count) + missed);
        // SAFETY: with the claim, the owner has the memory to itself. A process that is killed between these
        // writes leaves a chunk that is empty or has its old number, so they must stay in their order.
        unsafe {
            let room = self.memory.byte_add(Header::ROOM_OFFSET).cast::<u32>();
            // A mapped buffer is drained only when it is full, so its file always says how long it is.
            room.write_volatile(count.to_le());
            let is_taken = drain(slice::from_raw_parts(
                self.memory.as_ptr().cast(),
                (1 + count as usize) * SIZE,
            ));
            room.write_volatile(self.room.to_le());
            self.counter().as_ptr().write_volatile(0);
            self.memory
                .byte_add(Header::FIRST_OFFSET)
                .cast::<u64>()
                .write_volatile(self.first.get().to_le());
            Some(missed + if is_taken { 0 } else { count.into() })
        }
    }

    /// For any thread: gives `drain` a copy of what has been recorded. Returns how many events it refused.
    pub(super) fn copy(&self, context: &WaitContext, drain: impl Fn(&[u8]) -> bool) -> u64 {
        let Some(_claim) = self.claim.try_lock(context) else { return 0 };
        let (all, mut chunk, mut refused) = (self.count(), [[0; SIZE]; 1 + BATCH], 0);
        for start in (0..all).step_by(BATCH) {
            let (count, first) =
                ((all - start).min(BATCH as u32), self.first.get() + u64::from(start));
            chunk[0] = Header { thread: self.thread, count, unused: 0, first }.encode();
            // SAFETY: those records are below the count, and the claim keeps them as they are.
            unsafe {
                self.memory
                    .add(1 + start as usize)
                    .as_ptr()
                    .copy_to(chunk[1..].as_mut_ptr(), count as usize)
            };
            refused +=
                if drain(chunk[..=count as usize].as_flattened()) { 0 } else { count.into() };
        }
        refused
    }
}
