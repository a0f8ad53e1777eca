//! What every entry point needs: its C form, the calling thread, and C's strings and arrays.

use bomp::__private::events::Mutex;
use bomp::__private::{Member, Runtime, ThreadRecord, locks};
use bomp::backend::{Lock, State};

/// Defines C functions. Their common contract is that the caller is a compiler's code, or follows the
/// OpenMP specification; that makes pointers valid, and calls come in the order the runtime needs.
///
/// A panic cannot leave them: it aborts at the boundary.
#[doc(hidden)]
#[macro_export]
macro_rules! entries {
    ($($(#[$meta:meta])* fn $name:ident($($arg:tt: $type:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$meta])*
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        pub(crate) unsafe extern "C" fn $name($($arg: $type),*) $(-> $result)? {
            // SAFETY: the contract above.
            unsafe { $body }
        }
    )*};
}

/// Whether the thread's pointer can be read with no call.
const IS_DIRECT: bool = cfg!(all(feature = "linux", target_os = "linux"));

/// Whether the runtime installs itself, and looks for tools as it does.
const FINDS_TOOLS: bool = IS_DIRECT && cfg!(feature = "tools");

/// To be called before anything that may install the runtime.
#[inline(always)]
fn offer_tools() {
    #[cfg(all(feature = "tools", feature = "linux", target_os = "linux"))]
    bomp_tools::__private::offer(&bomp::backend::linux::Linux);
}

/// The runtime, which on Linux is installed if there is none.
#[inline]
pub fn runtime() -> &'static Runtime {
    #[cold]
    extern "C" fn install() -> &'static Runtime {
        offer_tools();
        bomp::__private::runtime()
    }
    if FINDS_TOOLS {
        bomp::__private::installed().unwrap_or_else(|| install())
    } else {
        bomp::__private::runtime()
    }
}

/// Programs call `omp_get_num_threads` to have their OMPT tool started.
#[inline(always)]
pub(crate) fn start_ompt_tool() {
    #[cfg(all(feature = "tools", feature = "linux", target_os = "linux"))]
    if bomp::__private::events::is_observed() && bomp::state().is_none() {
        #[cold]
        extern "C" fn slowly() {
            let backend = &bomp::backend::linux::Linux;
            if bomp_tools::__private::has_ompt_tool(backend)
                || !bomp_tools::__private::is_wanted(backend)
            {
                observed_thread();
            }
        }
        slowly();
    }
}

/// Gives the calling thread a record, if a tool will then see it.
#[cold]
pub(crate) fn observed_thread() -> Option<&'static ThreadRecord> {
    #[cfg(all(feature = "tools", feature = "linux", target_os = "linux"))]
    if bomp::state().is_none() {
        if bomp_tools::__private::is_wanted(&bomp::backend::linux::Linux) {
            return locking_thread();
        }
        // A program may initialise a million locks before it does anything that installs the runtime.
        bomp::__private::events::expect_no_tool();
    }
    bomp::state().filter(|_| bomp::__private::events::is_observed())?;
    bomp::__private::attach_unless_starting()
}

/// The calling thread's record, unless it has not used the runtime.
#[inline(always)]
pub fn known_thread() -> Option<&'static ThreadRecord> {
    cfg_if::cfg_if! {
        if #[cfg(all(feature = "linux", target_os = "linux"))] {
            use bomp::backend::{Backend, linux::Linux};
            // SAFETY: the pointer is null unless `Linux` is the installed backend.
            unsafe { bomp::__private::thread_at(Linux.get_tls()) }
        } else {
            bomp::__private::attached_thread()
        }
    }
}

/// The calling thread's record, for counting its locks. On a port that may not say when a thread ends, one
/// that uses only locks gets none.
#[inline(always)]
pub fn locking_thread() -> Option<&'static ThreadRecord> {
    #[cold]
    extern "C" fn slowly() -> Option<&'static ThreadRecord> {
        offer_tools();
        bomp::__private::attach_unless_starting()
    }
    known_thread().or_else(|| if IS_DIRECT { slowly() } else { None })
}

#[cold]
extern "C" fn attach() -> &'static Member {
    offer_tools();
    bomp::__private::current()
}

/// The calling thread's place in its innermost team.
#[inline(always)]
pub fn here() -> &'static Member {
    if IS_DIRECT {
        known_thread().map_or_else(|| attach(), ThreadRecord::active)
    } else {
        bomp::__private::current()
    }
}

/// The installed backend's state.
#[inline]
pub fn state() -> &'static State {
    runtime().state()
}

/// Enters a `critical` section.
#[inline(always)]
pub fn enter_critical(lock: &Lock) {
    if IS_DIRECT {
        locks::set(known_thread(), lock, state, locking_thread);
    } else {
        locks::enter_critical(known_thread(), lock, runtime());
    }
}

/// # Safety
///
/// The calling thread has entered the section, and is done with what it guards.
#[inline(always)]
pub unsafe fn leave_critical(lock: *const Lock) {
    // SAFETY: each is the match of what `enter_critical` called.
    unsafe {
        if IS_DIRECT {
            locks::unset(known_thread(), lock, state);
        } else {
            locks::leave_critical(known_thread(), lock, runtime());
        }
    }
}

/// As [`enter_critical`], in a runtime that may be observed.
pub fn enter_observed_critical(lock: &Lock) {
    if IS_DIRECT {
        locks::set_observed(locking_thread(), lock, Mutex::Critical, state);
    } else {
        enter_critical(lock);
    }
}

/// # Safety
///
/// As for [`leave_critical`].
pub unsafe fn leave_observed_critical(lock: *const Lock) {
    // SAFETY: each is the match of what `enter_observed_critical` called.
    unsafe {
        if IS_DIRECT {
            locks::unset_observed(known_thread(), lock, Mutex::Critical, state);
        } else {
            leave_critical(lock);
        }
    }
}

/// The bytes of a string that ends with a zero, or none for a null pointer.
///
/// # Safety
///
/// The pointer is null, or to such a string.
#[inline]
pub unsafe fn c_string<'a>(text: *const core::ffi::c_char) -> &'a [u8] {
    // SAFETY: a pointer that is not null leads to bytes that end with a zero.
    if text.is_null() { &[] } else { unsafe { core::ffi::CStr::from_ptr(text) }.to_bytes() }
}

/// An array that may be null if it is empty.
///
/// # Safety
///
/// The pointer is null, or to so many items.
#[inline]
pub unsafe fn array<'a, T>(items: *const T, count: usize) -> &'a [T] {
    // SAFETY: a pointer that is not null leads to `count` items.
    if items.is_null() { &[] } else { unsafe { core::slice::from_raw_parts(items, count) } }
}
