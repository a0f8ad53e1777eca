//! Atomics and cells that tell a simulated machine of each access, for the package `bomp-simulation`.
//! They are laid out as the real ones are.
#![allow(missing_docs, clippy::missing_errors_doc, reason = "each method is that of `core`")]

use core::panic::Location;
use core::sync::atomic::{self, Ordering};

unsafe extern "Rust" {
    safe fn bomp_simulated_access(address: usize, is_write: bool, site: &'static Location<'static>);
    safe fn bomp_simulated_pause();
}

#[track_caller]
fn read<T>(place: &T) -> &T {
    bomp_simulated_access(core::ptr::from_ref(place).addr(), false, Location::caller());
    place
}

#[track_caller]
fn write<T>(place: &T) -> &T {
    bomp_simulated_access(core::ptr::from_ref(place).addr(), true, Location::caller());
    place
}

pub fn spin_loop() {
    bomp_simulated_pause();
}

#[derive(Default)]
#[repr(transparent)]
pub struct Cell<T>(core::cell::Cell<T>);

impl<T: Copy + core::fmt::Debug> core::fmt::Debug for Cell<T> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        self.0.fmt(f)
    }
}

impl<T> Cell<T> {
    pub const fn new(value: T) -> Self {
        Self(core::cell::Cell::new(value))
    }

    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Copy,
    {
        read(&self.0).get()
    }

    #[track_caller]
    pub fn set(&self, value: T) {
        write(&self.0).set(value);
    }

    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        write(&self.0).replace(value)
    }

    #[track_caller]
    pub fn take(&self) -> T
    where
        T: Default,
    {
        write(&self.0).take()
    }
}

macro_rules! atomic {
    ($name:ident $(<$generic:ident>)?, $value:ty, $($update:ident)*) => {
        #[derive(Debug)]
        #[repr(transparent)]
        pub struct $name$(<$generic>)?(atomic::$name$(<$generic>)?);

        impl$(<$generic>)? Default for $name$(<$generic>)? {
            fn default() -> Self {
                Self(Default::default())
            }
        }

        impl$(<$generic>)? $name$(<$generic>)? {
            pub const fn new(value: $value) -> Self {
                Self(atomic::$name::new(value))
            }

            pub fn as_ptr(&self) -> *mut $value {
                self.0.as_ptr()
            }

            #[track_caller]
            pub fn load(&self, ordering: Ordering) -> $value {
                read(&self.0).load(ordering)
            }

            #[track_caller]
            pub fn store(&self, value: $value, ordering: Ordering) {
                write(&self.0).store(value, ordering);
            }

            #[track_caller]
            pub fn compare_exchange(&self, old: $value, new: $value, success: Ordering, failure: Ordering) -> Result<$value, $value> {
                write(&self.0).compare_exchange(old, new, success, failure)
            }

            #[track_caller]
            pub fn compare_exchange_weak(&self, old: $value, new: $value, success: Ordering, failure: Ordering) -> Result<$value, $value> {
                self.compare_exchange(old, new, success, failure)
            }

            #[track_caller]
            pub fn fetch_update(&self, set: Ordering, fetch: Ordering, change: impl FnMut($value) -> Option<$value>) -> Result<$value, $value> {
                write(&self.0).fetch_update(set, fetch, change)
            }

            $(
                #[track_caller]
                pub fn $update(&self, value: $value, ordering: Ordering) -> $value {
                    write(&self.0).$update(value, ordering)
                }
            )*
        }
    };
}

atomic!(AtomicBool, bool, swap fetch_and fetch_or fetch_xor);
atomic!(AtomicPtr<T>, *mut T, swap);
atomic!(AtomicU32, u32, swap fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_max fetch_min);
atomic!(AtomicUsize, usize, swap fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_max fetch_min);
