//! Finds the incomplete siblings that a new task depends on, for `ompt_callback_task_dependence`.
//!
//! Each dependence of each incomplete task is in a hash table, by its parent, address and access. One that a
//! writer follows leaves the table, as later tasks wait for the writer. One lock guards it all.

use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::{self, NonNull};

use bomp::__private::events::TaskView;
use bomp::__private::{Access, Dependences, or_abort, runtime};
use bomp::backend::Lock;

use super::callbacks::call;
use super::task;

const BUCKET_BITS: u32 = if cfg!(target_os = "none") { 6 } else { 12 };

type Link = Cell<Option<&'static Entry>>;
type Key = (u64, usize, Access);

/// A task's entries are one allocation, which lasts until the task is complete.
struct Entry {
    key: Key,
    task: NonNull<TaskView>,
    next: Link,
    /// The link that leads to it, while it is in the table.
    previous: Cell<Option<&'static Link>>,
    /// In a task's first entry: how many it has, and the last task that was told of it.
    count: usize,
    last_sink: Cell<u64>,
}

struct Table(Lock, [Link; 1 << BUCKET_BITS]);

// SAFETY: the links and the entries are used only under the lock.
unsafe impl Sync for Table {}

static TABLE: Table = Table(Lock::new(), [const { Cell::new(None) }; 1 << BUCKET_BITS]);

fn bucket((parent, address, access): Key) -> &'static Link {
    let hash = (parent ^ (address as u64).rotate_left(20) ^ (access as u64) << 17)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    &TABLE.1[(hash >> (64 - BUCKET_BITS)) as usize]
}

fn entries(view: &TaskView) -> &'static [Entry] {
    let first = ptr::with_exposed_provenance::<Entry>(task::of(view).node.get() as usize);
    // SAFETY: only `add` sets the word, and `remove` clears it as it frees the entries.
    unsafe { first.as_ref().map_or(&[], |entry| core::slice::from_raw_parts(first, entry.count)) }
}

impl Entry {
    fn unlink(&self) {
        if let Some(previous) = self.previous.take() {
            previous.set(self.next.get());
            self.next.get().inspect(|next| next.previous.set(Some(previous)));
        }
    }
}

/// Reports the predecessors of a new task.
pub(super) fn add(view: &TaskView, list: &dyn Dependences) {
    let (state, count) = (runtime().state(), list.count() + 1);
    let first =
        or_abort(state, || state.alloc(Layout::array::<Entry>(count).ok()?)).cast::<Entry>();
    // Address zero is all memory, of which any task with dependences counts as a reader.
    let items = (0..list.count()).map(|index| list.get(index)).chain([(0, Access::Read)]);
    for (index, (address, access)) in items.enumerate() {
        let (key, (next, previous, last_sink)) =
            ((view.parent.get(), address, access), Default::default());
        // SAFETY: the block is fresh, and has room for so many.
        unsafe {
            first.add(index).write(Entry {
                key,
                task: view.into(),
                next,
                previous,
                count,
                last_sink,
            })
        };
    }
    task::of(view).node.set(first.as_ptr().expose_provenance() as u64);

    let _guard = TABLE.0.lock(state);
    for &Entry { key: (parent, address, own), .. } in entries(view) {
        let conflicts = |other: &Access| *other != own || own == Access::Write;
        for other in [Access::Write, Access::Set, Access::Read].into_iter().filter(conflicts) {
            let key = (parent, address, other);
            let chain = core::iter::successors(bucket(key).get(), |entry| entry.next.get());
            for entry in chain.filter(|entry| entry.key == key) {
                // SAFETY: a task leaves the table before it is complete.
                let source = unsafe { entry.task.as_ref() };
                if entries(source)[0].last_sink.replace(view.id.get()) != view.id.get() {
                    call!(task_dependence(task::data(source), task::data(view)));
                }
                (own == Access::Write).then(|| entry.unlink());
            }
        }
    }
    for entry in entries(view) {
        let head = bucket(entry.key);
        entry.next.set(head.replace(Some(entry)));
        entry.previous.set(Some(head));
        entry.next.get().inspect(|next| next.previous.set(Some(&entry.next)));
    }
}

/// Forgets a task that is about to be complete.
pub(super) fn remove(view: &TaskView) {
    let (state, own) = (runtime().state(), entries(view));
    if !own.is_empty() {
        let _guard = TABLE.0.lock(state);
        own.iter().for_each(Entry::unlink);
        task::of(view).node.set(0);
        // SAFETY: `add` allocated them so, and nothing leads to them now.
        unsafe { state.free(NonNull::from(own).cast(), Layout::for_value(own)) };
    }
}

/// # Safety
///
/// There is no other thread.
pub(super) unsafe fn after_fork() {
    // SAFETY: the condition is the same.
    unsafe { TABLE.0.reset() };
}
