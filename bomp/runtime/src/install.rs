//! The one runtime of a program: installing it, finding it, and shutting it down.

use core::cell::UnsafeCell;
use core::ffi::c_void;
use core::fmt;
use core::mem::MaybeUninit;

use bomp_backend::{Backend, Config, Hooks, State};

use crate::member::Member;
use crate::reference::Ref;
use crate::runtime::Runtime;
use crate::settings::{self, Options};
use crate::sync::{Acquire, Relaxed, Release, StaticU32};

const ABSENT: u32 = 0;
const CHANGING: u32 = 1;
const READY: u32 = 2;

struct Global<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: only the thread that made the phase `CHANGING` writes it, and others wait for `READY`.
unsafe impl<T: Sync> Sync for Global<T> {}

impl<T> Global<T> {
    const fn new() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    fn get(&self) -> *mut T {
        self.0.get().cast()
    }
}

static PHASE: StaticU32 = StaticU32::new(ABSENT);
static STATE: Global<State> = Global::new();
static RUNTIME: Global<Runtime> = Global::new();
static HOOKS: Hooks = Hooks::new(on_thread_end, on_fork);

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

impl fmt::Display for InstallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::AlreadyInstalled => "an OpenMP runtime is already installed",
            Self::NoMemory => "the runtime has no memory: give it a heap or an arena",
        })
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
    let runtime = start(backend, config, settings::read)?;
    if let Some(verbose) = runtime.options.display_environment {
        runtime.display_environment(verbose);
    }
    if runtime.options.places.is_some() {
        current().bind_initial_thread();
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
    start(backend, config, |_| Options::plain()).map(drop)
}

fn start(
    backend: &'static dyn Backend,
    config: Config,
    read: fn(&'static State) -> Options,
) -> Result<&'static Runtime, InstallError> {
    // Acquire pairs with the Release in `shutdown`.
    if PHASE.compare_exchange(ABSENT, CHANGING, Acquire, Relaxed).is_err() {
        return Err(InstallError::AlreadyInstalled);
    }
    // SAFETY: the phase makes this the only thread that uses the globals.
    let runtime = unsafe {
        STATE.get().write(State::new(backend, config));
        let state = state_unchecked();
        if !state.has_memory() {
            PHASE.store(ABSENT, Release);
            return Err(InstallError::NoMemory);
        }
        RUNTIME.get().write(Runtime::new(state, read(state)));
        &*RUNTIME.get()
    };
    backend.watch(&HOOKS);
    // Pairs with the Acquire in `installed`.
    PHASE.store(READY, Release);
    Ok(runtime)
}

/// Ends the workers and frees all the runtime's memory. Another backend can then be installed.
///
/// # Safety
///
/// No region or task is under way, and no reference from [`state`] is used again. Every other
/// thread that has used the runtime has ended, or has called [`thread_ended`].
pub unsafe fn shutdown() {
    if PHASE.compare_exchange(READY, CHANGING, Acquire, Relaxed).is_err() {
        return;
    }
    // SAFETY: the caller's promise.
    unsafe {
        (*RUNTIME.get()).clear();
        state_unchecked().backend().set_tls(core::ptr::null_mut());
        RUNTIME.get().drop_in_place();
        STATE.get().drop_in_place();
    }
    PHASE.store(ABSENT, Release);
}

/// Ends the calling thread's workers and frees what the runtime holds for it.
///
/// The `linux` and `std` backends do this as a thread ends. The thread may use the runtime again.
/// Inside a region or a task it does nothing.
///
/// # Safety
///
/// The caller is not inside a worksharing construct, a `taskgroup` or a call of the runtime, and
/// all its tasks are complete.
pub unsafe fn thread_ended() {
    if let Some(runtime) = installed() {
        // SAFETY: the pointer is the calling thread's.
        unsafe { on_thread_end(runtime.state.backend().get_tls()) };
    }
}

/// Tells the runtime that this is the child of a `fork`, in which its workers do not exist.
///
/// The `linux` backend does this itself.
///
/// # Safety
///
/// The caller is the only thread.
pub unsafe fn forked() {
    // SAFETY: the caller's promise.
    unsafe { on_fork() };
}

unsafe extern "C" fn on_thread_end(pointer: *mut c_void) {
    // SAFETY: a thread's pointer is null or its base member.
    unsafe {
        if let Some((runtime, base)) = installed().zip(Ref::from_raw(pointer.cast())) {
            runtime.detach(base);
        }
    }
}

unsafe extern "C" fn on_fork() {
    if let Some(state) = state() {
        // SAFETY: there is no other thread, and a thread's pointer is null or its base member.
        unsafe { (*RUNTIME.get()).after_fork(Ref::from_raw(state.backend().get_tls().cast())) };
    }
}

/// The state of the installed backend, if there is one.
pub fn state() -> Option<&'static State> {
    installed().map(Runtime::state)
}

/// # Safety
///
/// A runtime is installed, or the caller is installing one.
#[inline]
pub unsafe fn state_unchecked() -> &'static State {
    // SAFETY: the caller's promise.
    unsafe { &*STATE.get() }
}

#[inline]
fn installed() -> Option<&'static Runtime> {
    // SAFETY: it is written before the phase is `READY`, and stays until `shutdown`.
    (PHASE.load(Acquire) == READY).then(|| unsafe { &*RUNTIME.get() })
}

/// The installed runtime. With feature `std`, the default one is installed if there is none.
#[inline]
pub fn runtime() -> &'static Runtime {
    installed().unwrap_or_else(install_default)
}

#[cold]
fn install_default() -> &'static Runtime {
    #[cfg(feature = "std")]
    loop {
        use bomp_backend::Std;
        if let Err(error @ InstallError::NoMemory) = install(&Std, Std::config()) {
            panic!("{error}");
        }
        match installed() {
            Some(runtime) => return runtime,
            None => std::thread::yield_now(),
        }
    }
    #[cfg(not(feature = "std"))]
    panic!("OpenMP was used before a backend was installed")
}

/// The calling thread's place in its innermost team.
#[inline]
pub fn current() -> Ref<Member> {
    let runtime = runtime();
    // SAFETY: the pointer is the calling thread's, and the installed runtime does not move.
    unsafe { active(runtime.state.backend().get_tls()).unwrap_or_else(|| runtime.attach()) }
}

/// As [`current`], for a caller that can read the thread's pointer faster than the backend does.
///
/// # Safety
///
/// `pointer` is null, or is the calling thread's pointer on the installed backend.
#[inline(always)]
pub unsafe fn active(pointer: *mut c_void) -> Option<Ref<Member>> {
    // SAFETY: the runtime sets the pointer to a member, which lasts as long as the thread uses it.
    unsafe { Ref::<Member>::from_raw(pointer.cast()) }.map(|base| base.active.get())
}
