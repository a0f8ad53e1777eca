//! The backend for any platform that has `std::thread`.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::Cell;
use core::ffi::{CStr, c_void};
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;
use std::boxed::Box;
use std::io::Write;
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Instant;

#[cfg(all(target_os = "linux", not(miri)))]
use crate::backends::linux_migration::{self, Birth};
use crate::{Backend, Config, Entry, Futex, Hooks, Kind, Refusal, Sleep, ThreadId};

/// The backend for the standard library's threads. Its settings are the environment, and its
/// messages go to standard error.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Std;

impl Std {
    /// This machine, with a thread for each processor that the process may use.
    pub fn config() -> Config {
        Config::new(thread::available_parallelism().map_or(1, |count| count.get() as u32))
    }
}

static HOOKS: Mutex<Option<&'static Hooks>> = Mutex::new(None);

/// Tells the runtime when its thread ends.
struct ExitGuard;

impl Drop for ExitGuard {
    fn drop(&mut self) {
        end_thread(ptr::null_mut());
    }
}

extern "C" fn end_thread(_: *mut c_void) {
    // On Windows this runs under a lock that the workers would need in order to end.
    let hooks = *HOOKS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(hooks) = hooks.filter(|_| !POINTER.get().is_null() && !cfg!(windows)) {
        // SAFETY: the thread is ending, and this is its pointer.
        unsafe { (hooks.thread_ended)(POINTER.get()) };
    }
}

/// For a thread that uses the runtime from a destructor which comes after its guard's. The destructors
/// of the C library's keys come later still.
#[cfg(all(target_os = "linux", not(miri)))]
fn end_thread_again(pointer: *mut c_void) {
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: it writes only the key, and the destructor is called on a thread that is ending.
        (unsafe { libc::pthread_key_create(&mut key, Some(end_thread)) } == 0).then_some(key)
    });
    if let Some(key) = *KEY {
        // SAFETY: the key has been created, and is never deleted.
        unsafe { libc::pthread_setspecific(key, pointer) };
    }
}

std::thread_local! {
    static POINTER: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) };
    /// Known for the threads that this backend starts.
    static STACK_LIMIT: Cell<Option<usize>> = const { Cell::new(None) };
    static EXIT_GUARD: ExitGuard = const { ExitGuard };
}

/// # Safety
///
/// `thread` came from `thread_create`, and is not used again.
unsafe fn handle(thread: ThreadId) -> JoinHandle<()> {
    // SAFETY: `thread_create` boxed the handle, and exposed the box's address.
    *unsafe { Box::from_raw(ptr::with_exposed_provenance_mut(thread.0)) }
}

// SAFETY: each method is the standard library's function with the same contract.
unsafe impl Backend for Std {
    #[inline]
    fn get_tls(&self) -> *mut c_void {
        POINTER.get()
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        if EXIT_GUARD.try_with(|_| ()).is_err() && POINTER.get().is_null() {
            #[cfg(all(target_os = "linux", not(miri)))]
            end_thread_again(pointer);
        }
        POINTER.set(pointer);
    }

    unsafe fn thread_create(
        &self,
        entry: Entry,
        argument: *mut c_void,
        stack_size: usize,
        #[allow(unused_variables, reason = "only Linux has a use for it")] processor: u32,
    ) -> Result<ThreadId, Refusal> {
        /// As much as a main thread usually has, since it runs the same code.
        const DEFAULT_STACK: usize = 8 << 20;
        /// Allows for guard pages, and for the frames above the thread's entry.
        const MARGIN: usize = 64 << 10;
        let size = if stack_size == 0 { DEFAULT_STACK } else { stack_size };
        let address = argument.expose_provenance();
        #[cfg(all(target_os = "linux", not(miri)))]
        let [birth, own_birth] = {
            let birth = std::sync::Arc::new(Birth::new(processor));
            [birth.clone(), birth]
        };
        let main = move || {
            #[cfg(all(target_os = "linux", not(miri)))]
            own_birth.begin();
            let usable = size.checked_sub(MARGIN).filter(|_| !cfg!(miri));
            STACK_LIMIT
                .set(usable.and_then(|bytes| crate::port::stack_address().checked_sub(bytes)));
            // SAFETY: `thread_create` requires that this call be sound on another thread.
            unsafe { entry(ptr::with_exposed_provenance_mut(address)) }
        };
        match thread::Builder::new().name("omp-worker".into()).stack_size(size).spawn(main) {
            Ok(handle) => {
                #[cfg(all(target_os = "linux", not(miri)))]
                // SAFETY: it is the new thread, which begins as it must.
                unsafe {
                    birth.started(std::os::unix::thread::JoinHandleExt::as_pthread_t(&handle) as _);
                }
                Ok(ThreadId(Box::into_raw(Box::new(handle)).expose_provenance()))
            }
            Err(error) => Err(match error.kind() {
                std::io::ErrorKind::WouldBlock => Refusal::Limit,
                std::io::ErrorKind::OutOfMemory => Refusal::Memory,
                _ => Refusal::Other(error.raw_os_error().unwrap_or(0)),
            }),
        }
    }

    fn sleep(&self) -> Sleep<'_> {
        Sleep::Futex(&Services)
    }

    fn kind(&self) -> Kind {
        Kind::Std
    }

    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        Some(&Services)
    }

    fn yield_now(&self) -> bool {
        thread::yield_now();
        true
    }

    unsafe fn thread_join(&self, thread: ThreadId) {
        // SAFETY: a thread from `thread_create` is joined or detached once only.
        let _ = unsafe { handle(thread) }.join();
    }

    unsafe fn thread_detach(&self, thread: ThreadId) -> bool {
        // Miri takes a thread that outlives the main one for a leak.
        if !cfg!(miri) {
            // SAFETY: a thread from `thread_create` is joined or detached once only.
            drop(unsafe { handle(thread) });
        }
        !cfg!(miri)
    }

    #[cfg(all(target_os = "linux", not(miri)))]
    fn processor(&self) -> Option<u32> {
        linux_migration::processor()
    }

    #[cfg(all(target_os = "linux", not(miri)))]
    fn migrate(&self) -> bool {
        linux_migration::migrate()
    }

    fn process_id(&self) -> u32 {
        if cfg!(unix) { std::process::id() } else { 0 }
    }

    fn nanos(&self) -> Option<u64> {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        Some(START.elapsed().as_nanos() as u64)
    }

    fn setting(&self, name: &CStr, found: &mut dyn FnMut(&[u8])) {
        name.to_str()
            .ok()
            .and_then(std::env::var_os)
            .inspect(|value| found(value.as_encoded_bytes()));
    }

    fn message(&self, text: &str) {
        let _ = std::io::stderr().write_all(text.as_bytes());
    }

    fn watch(&self, hooks: &'static Hooks) {
        let before = HOOKS.lock().unwrap_or_else(PoisonError::into_inner).replace(hooks);
        #[cfg(all(target_os = "linux", not(miri)))]
        if before.is_none_or(|before| !ptr::eq(before, hooks)) {
            // SAFETY: the C library calls the hook in the child, before `fork` returns.
            unsafe { libc::pthread_atfork(None, None, Some(hooks.forked)) };
        }
        let _ = before;
    }

    fn abort(&self) -> ! {
        std::process::exit(1)
    }

    fn stack_limit(&self) -> Option<usize> {
        #[cfg(all(target_os = "linux", not(miri)))]
        return crate::backends::linux_stack::limit();
        #[cfg(not(all(target_os = "linux", not(miri))))]
        STACK_LIMIT.get()
    }
}

/// The futex and the heap.
struct Services;

fn queue(word: *const AtomicU32) -> &'static (Mutex<()>, Condvar) {
    static QUEUES: [(Mutex<()>, Condvar); 251] = [const { (Mutex::new(()), Condvar::new()) }; 251];
    &QUEUES[word.addr() % QUEUES.len()]
}

// SAFETY: the word is compared under the lock that a waker takes. Others in the queue wake early.
unsafe impl Futex for Services {
    fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        let (lock, sleepers) = queue(word);
        let guard = lock.lock().unwrap_or_else(PoisonError::into_inner);
        match timeout {
            _ if word.load(Relaxed) != expected => {}
            Some(timeout) => drop(sleepers.wait_timeout(guard, timeout)),
            None => drop(sleepers.wait(guard)),
        }
    }

    fn wake(&self, word: *const AtomicU32, _: u32) {
        let (lock, sleepers) = queue(word);
        drop(lock.lock());
        sleepers.notify_all();
    }
}

// SAFETY: it is the global allocator.
unsafe impl GlobalAlloc for Services {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `GlobalAlloc` is never asked for zero bytes.
        unsafe { std::alloc::alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: `alloc` took the block from the global allocator, with this layout.
        unsafe { std::alloc::dealloc(memory, layout) };
    }
}
