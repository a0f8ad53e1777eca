//! A parent's table of the latest phase of each address that its children have named.

use core::cell::{Cell, RefCell};
use core::ptr::NonNull;

use super::phase::{Dependent, Joining, Latest};
use crate::dependences::{ALL_MEMORY, Access, Dependences};
use crate::memory::{Map, NodeAllocator};
use crate::tasking::free_list::Allocator;

/// Entries below which a sweep is not worth while.
const SLACK: usize = if cfg!(loom) { 1 } else { 16 * size_of::<usize>() };

/// Only the parent's thread uses it.
pub(in crate::tasking) struct Table {
    latest: RefCell<Map<Latest>>,
    sweep_at: Cell<usize>,
    /// Tasks that have been added.
    added: Cell<u64>,
    /// Whether a child has depended on all memory.
    has_all_memory: Cell<bool>,
}

impl Table {
    #[cold]
    pub(in crate::tasking) fn create(allocator: &Allocator<'_>) -> NonNull<Self> {
        let table = Self {
            latest: RefCell::new(Map::new()),
            sweep_at: Cell::new(SLACK),
            added: Cell::new(0),
            has_all_memory: Cell::new(false),
        };
        allocator.boxed(table)
    }

    /// # Safety
    ///
    /// It came from `create` with the same allocator, and is not used again.
    #[cold]
    pub(in crate::tasking) unsafe fn destroy(table: NonNull<Self>, allocator: &Allocator<'_>) {
        // SAFETY: the caller gives up the only pointer to it.
        unsafe {
            table.as_ref().remove(allocator, |_| true);
            allocator.free(table);
        }
    }

    /// About how many addresses incomplete tasks have named.
    pub(in crate::tasking) fn len(&self) -> usize {
        self.latest.borrow().len()
    }

    /// The most edges that a task with these dependences can need, in a table or with none.
    pub(in crate::tasking) fn edges_needed(table: Option<&Self>, list: &dyn Dependences) -> usize {
        list.count()
            + table.map_or(0, |table| match table.has_all_memory.get() {
                true => 1,
                false if list.covers_all_memory() => table.latest.borrow().len(),
                false => 0,
            })
    }

    /// Adds a new child, and says whether it is ready. If it is neither ready nor awaited, it belongs
    /// to its predecessors from now on.
    ///
    /// # Safety
    ///
    /// The task has room for `room` edges, and has none yet. It stays until it has been
    /// [completed](Dependent::complete).
    pub(in crate::tasking) unsafe fn add(
        &self,
        task: NonNull<Dependent>,
        room: usize,
        list: &dyn Dependences,
        is_awaited: bool,
        allocator: &Allocator<'_>,
    ) -> bool {
        let serial = self.added.replace(self.added.get() + 1);
        // SAFETY: the serial number is new, and the rest is required of the caller above.
        let mut task = unsafe { Joining::new(task, room, serial, is_awaited) };
        let mut map = self.latest.borrow_mut();
        let covers_all = list.covers_all_memory();
        // After the first task on all memory, every task reads that address. Earlier ones did not.
        if covers_all && !self.has_all_memory.replace(true) {
            let mut write = |latest| Some(task.join(Some(latest), Access::Write, allocator));
            map.retain(allocator, &mut write);
        }
        let of_all = if covers_all { Access::Write } else { Access::Read };
        let implied = self.has_all_memory.get().then_some((ALL_MEMORY, of_all));
        let named = (0..if covers_all { 0 } else { list.count() }).map(|index| list.get(index));
        for (address, access) in implied.into_iter().chain(named) {
            map.update(allocator, address, |latest| task.join(latest, access, allocator));
        }
        let is_due = map.len() > self.sweep_at.get();
        drop(map);
        // Sweeping each time that the table has doubled costs a constant time for each task.
        if is_due {
            self.remove(allocator, Latest::is_over);
        }
        task.finish()
    }

    #[cold]
    fn remove(&self, allocator: &Allocator<'_>, unwanted: fn(&Latest) -> bool) {
        let mut map = self.latest.borrow_mut();
        map.retain(allocator, &mut |latest| {
            if !unwanted(&latest) {
                return Some(latest);
            }
            latest.abandon(allocator);
            None
        });
        self.sweep_at.set(2 * map.len() + SLACK);
    }
}
