//! The addresses that Fortran's `allocators` construct has handed out, so that `deallocate` can tell
//! them from those of `malloc`.

use core::cell::UnsafeCell;
use core::ptr::NonNull;

use bomp_backend::{Lock, State};

use super::map::{Map, NodeAllocator};
use super::retry::or_abort;

impl NodeAllocator for State {
    fn boxed<T>(&self, value: T) -> NonNull<T> {
        let memory = or_abort(self, || self.alloc(core::alloc::Layout::new::<T>())).cast();
        // SAFETY: the memory is fresh, and laid out for a `T`.
        unsafe { memory.write(value) };
        memory
    }

    unsafe fn free<T>(&self, value: NonNull<T>) {
        // SAFETY: `boxed` allocated it from this state, with the layout of a `T`.
        unsafe { self.unbox(value) };
    }
}

/// A set of addresses, for any thread.
pub struct Registry {
    state: &'static State,
    pub(crate) lock: Lock,
    addresses: UnsafeCell<Map<()>>,
}

impl Registry {
    pub(crate) fn new(state: &'static State) -> Self {
        Self { state, lock: Lock::new(), addresses: UnsafeCell::new(Map::new()) }
    }

    fn with<R>(&self, user: impl FnOnce(&mut Map<()>) -> R) -> R {
        let _guard = self.lock.lock(self.state);
        // SAFETY: the lock makes this the only reference.
        user(unsafe { &mut *self.addresses.get() })
    }

    /// Records an address.
    pub fn insert(&self, address: usize) {
        self.with(|map| map.update(self.state, address, |_| ()));
    }

    /// Forgets an address, and says whether it was recorded.
    pub fn remove(&self, address: usize) -> bool {
        self.with(|map| map.remove(self.state, address))
    }

    pub(crate) fn clear(&self) {
        self.with(|map| map.retain(self.state, &mut |()| None));
    }
}
