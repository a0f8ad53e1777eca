//! The one runtime of a program: installing it, finding it, and shutting it down.

use core::ffi::c_void;
use core::fmt;

use bomp_backend::__private::sync::{Relaxed, StaticU32};
use bomp_backend::__private::{Activity, Once, Text, default_backend, observe as observe_backend};
use bomp_backend::{Backend, Config, Hooks, State};

use crate::console::fatal;
use crate::events::{self, Endpoint, Event, is_observed, tell};
use crate::region::{
    InitialThreads, Member, PLACEMENT, ThreadRecord, end_initial_task, end_threads, place,
};
use crate::runtime::Runtime;
use crate::settings::Options;

// Each refers to those before it. They are made together, and the last says whether they are there.
static STATE: Once<State> = Once::new();
static RUNTIME: Once<Runtime> = Once::new();
static THREADS: Once<InitialThreads> = Once::new();
/// Installations of the default runtime, and attachments of threads, that are under way. It guards no data.
static STARTING: StaticU32 = StaticU32::new(0);
// SAFETY: each takes a pointer only from the installed backend, which alone is given them.
static HOOKS: Hooks = unsafe { Hooks::new(on_thread_end, on_fork).with_exiting(on_exit) };

/// Why [`install`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum InstallError {
    /// There is a runtime already. It stays.
    AlreadyInstalled,
    /// The backend has no heap and the configuration no arena, or there is no room in them.
    NoMemory,
}

impl Text for InstallError {
    fn write(&self, out: &mut dyn FnMut(&str)) {
        out(match self {
            Self::AlreadyInstalled => "an OpenMP runtime is already installed",
            Self::NoMemory => "the runtime has no memory: give it a heap or an arena",
        });
    }
}

impl fmt::Display for InstallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display(f)
    }
}

impl core::error::Error for InstallError {}

/// Makes `backend` the one that all regions run on, and reads the `OMP_*` settings.
///
/// No thread is started until a region needs it.
///
/// # Errors
///
/// If there is a runtime already, or no memory for one.
pub fn install(backend: &'static dyn Backend, config: Config) -> Result<(), InstallError> {
    install_with(backend, || config)
}

fn install_with(
    backend: &'static dyn Backend,
    config: impl FnOnce() -> Config,
) -> Result<(), InstallError> {
    let runtime = start(backend, config, Options::read, |runtime| {
        backend.watch(&HOOKS);
        InitialThreads::new(runtime, runtime.options.affect_regions.then_some(&PLACEMENT))
    })?;
    if let Some(verbose) = runtime.options.display_environment {
        runtime.display_environment(verbose);
    }
    if runtime.options.places.is_some() {
        place(current());
    }
    Ok(())
}

/// As [`install`], but with no setting read. That leaves out half the code of a small program.
///
/// # Errors
///
/// As for [`install`].
pub fn install_without_settings(
    backend: &'static dyn Backend,
    config: Config,
) -> Result<(), InstallError> {
    install_bare(backend, config).map(|()| backend.watch(&HOOKS))
}

/// As [`install_without_settings`], for a backend that calls no hooks, so that they are not linked.
///
/// # Errors
///
/// As for [`install`].
pub fn install_bare(backend: &'static dyn Backend, config: Config) -> Result<(), InstallError> {
    start(backend, || config, |_| Options::plain(), |runtime| InitialThreads::new(runtime, None))
        .map(drop)
}

fn start(
    backend: &'static dyn Backend,
    config: impl FnOnce() -> Config,
    options: impl FnOnce(&'static State) -> Options,
    threads: impl FnOnce(&'static Runtime) -> InitialThreads,
) -> Result<&'static Runtime, InstallError> {
    let mut is_new = false;
    let installed = THREADS.get_or_try_init(backend, || {
        is_new = true;
        // SAFETY: until the last is made, nothing refers to the others. They may be left by an attempt
        // that a `fork` cut short.
        #[cfg(not(target_os = "none"))]
        unsafe {
            RUNTIME.clear();
            STATE.clear();
        }
        let state = STATE.get_or_init(backend, || State::new(backend, config()));
        if !state.has_memory() {
            // SAFETY: as above, and `state` is not used again.
            unsafe { STATE.clear() };
            return Err(InstallError::NoMemory);
        }
        events::attach(state);
        if is_observed() {
            observe_backend(backend, on_activity);
        }
        Ok(threads(RUNTIME.get_or_init(backend, || Runtime::new(state, options(state)))))
    })?;
    is_new.then_some(installed.runtime).ok_or(InstallError::AlreadyInstalled)
}

/// Ends the workers and frees all the runtime's memory. Another backend can then be installed.
///
/// # Safety
///
/// No region or task is under way, and no reference from [`state`] is used again. Every other
/// thread that has used the runtime has ended, or will not use it again before its pointer is cleared.
pub unsafe fn shutdown() {
    let Some(threads) = THREADS.get() else { return };
    // SAFETY: no other thread uses the runtime, and this one has forgotten it by the time it is dropped.
    unsafe {
        attached_thread().filter(|_| is_observed()).map(end_threads);
        threads.clear();
        threads.runtime.registry().clear();
        threads.runtime.critical_mutexes.clear(threads.runtime.state);
        threads.runtime.state.backend().set_tls(core::ptr::null_mut());
        events::detach();
        THREADS.clear();
        RUNTIME.clear();
        STATE.clear();
    }
}

/// Ends the calling thread's workers and frees what the runtime holds for it.
///
/// The `linux` and `std` backends do this as a thread ends. The thread may use the runtime again.
/// Tasks that it made outside any region are completed first. Inside a region or a task it does nothing.
///
/// # Safety
///
/// The caller is not inside a worksharing construct, a `taskgroup` or a call of the runtime.
pub unsafe fn thread_ended() {
    if let Some((threads, thread)) = THREADS.get().zip(attached_thread()) {
        // SAFETY: the record is the calling thread's, which is in no call that refers to it.
        unsafe { threads.detach(thread) };
    }
}

/// Ends the workers of another thread, which was deleted, and frees what the runtime held for it. `pointer`
/// is what [`Backend::get_tls`] last gave on that thread, and may be null.
///
/// Returns false if the thread was inside a region or had incomplete tasks. Nothing can then be freed, and
/// its workers may wait for it for ever.
///
/// # Safety
///
/// The runtime did not start the thread. It will never run again, and was not stopped in the runtime's own
/// code. Its pointer is given once only.
pub unsafe fn thread_deleted(pointer: *mut c_void) -> bool {
    // SAFETY: the pointer is null or to the thread's record, which only this frees.
    unsafe { THREADS.get().zip(thread_at(pointer)).is_none_or(|(all, one)| all.detach_other(one)) }
}

/// Tells the runtime that this is the child of a `fork`, in which its workers do not exist.
///
/// On Linux, the `linux` and `std` backends do this themselves.
///
/// # Safety
///
/// The caller is the only thread.
pub unsafe fn forked() {
    // SAFETY: there is no other thread, which is all that the hook needs.
    unsafe { on_fork() };
}

unsafe extern "C" fn on_thread_end(pointer: *mut c_void) {
    // SAFETY: the pointer was the thread's, so is to its record, and the thread is ending.
    unsafe {
        if let Some((threads, thread)) = THREADS.get().zip(thread_at(pointer)) {
            let backend = threads.runtime.state.backend();
            // The system may have cleared it already.
            backend.set_tls(pointer);
            threads.detach_ending(thread);
            backend.set_tls(core::ptr::null_mut());
        }
    }
}

/// Workers are left as they are. Code that runs later in `exit` may still use them and their
/// `threadprivate` data, and their own destructors could find what they need already destroyed.
extern "C" fn on_exit() {
    if let Some(thread) = attached_thread() {
        end_initial_task(thread, true);
    }
}

unsafe extern "C" fn on_fork() {
    if let Some(threads) = THREADS.get() {
        // SAFETY: the hook is called in the child of a `fork`, where there is no other thread.
        unsafe {
            threads.runtime.after_fork();
            threads.after_fork(attached_thread());
        }
        is_observed().then(|| tell(attached_thread().map(ThreadRecord::view), &Event::Forked));
    }
}

fn on_activity(activity: Activity, is_begun: bool) {
    let endpoint = if is_begun { Endpoint::Begin } else { Endpoint::End };
    match activity {
        Activity::Heap => tell(None, &Event::Internal(endpoint)),
        Activity::Sleep => tell(attached_thread().map(ThreadRecord::view), &Event::Sleep(endpoint)),
    }
}

/// The state of the installed backend, if there is one.
pub fn state() -> Option<&'static State> {
    THREADS.get().map(|threads| threads.runtime.state)
}

/// The installed runtime, if there is one.
#[inline]
pub fn installed() -> Option<&'static Runtime> {
    THREADS.get().map(|threads| threads.runtime)
}

/// The installed runtime. With feature `std` or `libc`, one is installed if there is none.
#[inline]
pub fn runtime() -> &'static Runtime {
    threads().runtime
}

#[inline]
fn threads() -> &'static InitialThreads {
    THREADS.get().unwrap_or_else(install_default)
}

#[cold]
fn install_default() -> &'static InitialThreads {
    let Some((backend, config)) = default_backend() else {
        panic!("OpenMP was used before a backend was installed")
    };
    // It fails if another thread was first.
    let _ = starting(|| install_with(backend, config));
    THREADS.get().unwrap_or_else(|| fatal(backend, format_args!("{}", InstallError::NoMemory)))
}

/// The calling thread's place in its innermost team. It is valid until the caller leaves that team.
#[inline]
pub fn current() -> &'static Member {
    let threads = threads();
    // SAFETY: it is the calling thread's pointer on the installed backend.
    let thread = unsafe { thread_at(threads.runtime.state.backend().get_tls()) };
    thread.unwrap_or_else(|| starting(|| threads.attach())).active()
}

#[cold]
fn starting<R>(start: impl FnOnce() -> R) -> R {
    STARTING.fetch_add(1, Relaxed);
    let result = start();
    STARTING.fetch_sub(1, Relaxed);
    result
}

/// The calling thread's record, for a lock routine. Making one allocates, and the program's allocator may
/// use an OpenMP lock. So none is made while the runtime or any thread is starting.
#[cold]
pub fn attach_unless_starting() -> Option<&'static ThreadRecord> {
    (STARTING.load(Relaxed) == 0).then(|| current().thread())
}

/// The calling thread's record, if it has used the runtime.
#[inline]
pub fn attached_thread() -> Option<&'static ThreadRecord> {
    // SAFETY: it is the calling thread's pointer on the installed backend.
    unsafe { thread_at(state()?.backend().get_tls()) }
}

/// As [`attached_thread`], for a caller that can read the thread's pointer faster than the backend does.
///
/// # Safety
///
/// `pointer` is null, or is the calling thread's pointer on the installed backend.
#[inline(always)]
pub unsafe fn thread_at(pointer: *mut c_void) -> Option<&'static ThreadRecord> {
    // SAFETY: the runtime sets a thread's pointer to its record, and clears it before freeing that.
    unsafe { pointer.cast::<ThreadRecord>().as_ref() }
}
