//! `critical`.
//!
//! The compilers give each name a zeroed variable, `.gomp_critical_user_NAME.var`. GCC's for the same name
//! is another, and for no name it has none. So a name's first use finds the lock that GCC's code would take.

use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use bomp::backend::Lock;
use bomp_omp::__private::{
    enter_critical, enter_observed_critical, leave_critical, leave_observed_critical,
};

use crate::abi::{Gtid, Location, state};

/// `kmp_critical_name`, which has 32 bytes.
#[repr(C)]
pub(crate) struct Name {
    /// Null until its first use. It leads to a lock that needs no initialising, so accesses are relaxed.
    lock: AtomicPtr<Lock>,
    pub(crate) own: Lock,
    _unused: [u32; 7 - size_of::<usize>() / 4],
}

/// The compilers' definitions are common symbols, which the linker merges with this one.
#[unsafe(export_name = ".gomp_critical_user_.var")]
static UNNAMED: Name = Name {
    lock: AtomicPtr::new(ptr::null_mut()),
    own: Lock::new(),
    _unused: [0; 7 - size_of::<usize>() / 4],
};

impl Name {
    #[inline(always)]
    fn lock(&self) -> &Lock {
        // SAFETY: only `find_lock` stores here, the address of a lock that lasts as long as the name.
        unsafe { self.lock.load(Relaxed).as_ref() }.unwrap_or_else(|| self.find_lock())
    }

    #[cold]
    fn find_lock(&self) -> &Lock {
        let found = if ptr::eq(self, &UNNAMED) {
            Some(state().critical_lock())
        } else {
            self.lock_of_gcc()
        };
        // Threads that come together may find different locks, if only one of them can read a file.
        state().exclusively(|| {
            if self.lock.load(Relaxed).is_null() {
                self.lock.store(ptr::from_ref(found.unwrap_or(&self.own)).cast_mut(), Relaxed);
            }
        });
        // SAFETY: this thread or another has now stored the address of a lock.
        unsafe { &*self.lock.load(Relaxed) }
    }

    fn lock_of_gcc(&self) -> Option<&Lock> {
        #[cfg(all(feature = "linux", target_os = "linux"))]
        return crate::symbols::lock_of_gcc(ptr::from_ref(self).addr());
        #[cfg(not(all(feature = "linux", target_os = "linux")))]
        None
    }
}

located_entries! {
    fn __kmpc_critical(_location: Location, _thread: Gtid, name: &Name) {
        enter_critical(name.lock())
    } else {
        enter_observed_critical(name.lock())
    }

    fn __kmpc_end_critical(_location: Location, _thread: Gtid, name: &Name) {
        leave_critical(name.lock())
    } else {
        leave_observed_critical(name.lock())
    }
}

entries! {
    fn __kmpc_critical_with_hint(location: Location, thread: Gtid, name: &Name, _: u32) { __kmpc_critical(location, thread, name) }
}
