//! The port's mutexes for `critical` sections, by which those inherit priority.
//!
//! A compiler leaves room for a name's lock and no more, so its mutex is found by the lock's address. The
//! lock itself is never touched from here, and may be in a module that has since been unloaded.

use core::cell::Cell;
use core::ptr::NonNull;

use bomp_backend::__private::Mutex;
use bomp_backend::{Kind, Lock, State};

use crate::memory::or_abort;

struct Entry {
    address: usize,
    mutex: Mutex,
    next: Option<NonNull<Entry>>,
}

/// A list that only grows. Its head is used under [`State::exclusively`].
pub(crate) struct CriticalMutexes {
    is_wanted: bool,
    head: Cell<Option<NonNull<Entry>>>,
}

impl CriticalMutexes {
    pub(crate) fn new(state: &State) -> Self {
        // In a Linux process a mutex would make every `critical` section three times as dear.
        let is_wanted = state.backend().mutexes().is_some() && state.kind() != Kind::Linux;
        Self { is_wanted, head: Cell::new(None) }
    }

    /// The mutex that goes with a lock, if such sections have them.
    #[inline]
    pub(crate) fn get(&self, state: &State, lock: *const Lock) -> Option<&Mutex> {
        self.is_wanted.then(|| self.find(state, lock.addr()))
    }

    #[inline(never)]
    fn find(&self, state: &State, address: usize) -> &Mutex {
        // SAFETY: entries do not change once they are listed, and stay until `clear`.
        let entry = |link: Option<NonNull<Entry>>| link.map(|entry| unsafe { entry.as_ref() });
        let find_or_add = || {
            let mut all = core::iter::successors(entry(self.head.get()), |one| entry(one.next));
            all.find(|one| one.address == address).or_else(|| entry(self.add(state, address)))
        };
        &or_abort(state, || state.exclusively(find_or_add)).mutex
    }

    fn add(&self, state: &State, address: usize) -> Option<NonNull<Entry>> {
        let layout = core::alloc::Layout::new::<Entry>();
        let memory = state.alloc(layout)?;
        // SAFETY: the memory is fresh, and laid out for an entry.
        unsafe {
            let Some(mutex) = Mutex::new(state.backend()) else {
                state.free(memory, layout);
                return None;
            };
            memory.cast().write(Entry { address, mutex, next: self.head.get() });
        }
        self.head.set(Some(memory.cast()));
        self.head.get()
    }

    /// Frees them all.
    ///
    /// # Safety
    ///
    /// No thread is in a `critical` section or about to be, and `state` is the one that made them.
    pub(crate) unsafe fn clear(&self, state: &State) {
        while let Some(entry) = self.head.get() {
            // SAFETY: `add` allocated it with this layout, and it is unlinked as it is freed.
            unsafe {
                let Entry { mutex, next, .. } = entry.read();
                self.head.set(next);
                mutex.destroy(state.backend());
                state.free(entry.cast(), core::alloc::Layout::new::<Entry>());
            }
        }
    }

    /// Abandons them all, as their holders may be gone. The caller is the only thread.
    pub(crate) fn after_fork(&self) {
        self.head.set(None);
    }
}
