//! The one runtime of a program: installing it, finding it, and shutting it down.

use core::ffi::c_void;
use core::fmt;

use bomp_backend::__private::{Once, default_backend};
use bomp_backend::{Backend, Config, Hooks, State};

use crate::console::fatal;
use crate::member::Member;
use crate::placement::RegionSettings;
use crate::reference::Ref;
use crate::runtime::Runtime;
use crate::settings::Options;

/// Made and cleared only together with the runtime, which refers to it.
static STATE: Once<State> = Once::new();
static RUNTIME: Once<Runtime> = Once::new();
// SAFETY: each takes a pointer only from the installed backend, which alone is given them.
static HOOKS: Hooks = unsafe { Hooks::new(on_thread_end, on_fork, Some(on_exit)) };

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
    install_with(backend, || config)
}

fn install_with(
    backend: &'static dyn Backend,
    config: impl FnOnce() -> Config,
) -> Result<(), InstallError> {
    let runtime = start(backend, config, |state| {
        backend.watch(&HOOKS);
        let mut runtime = Runtime::new(state, Options::read(state));
        runtime.region_settings = runtime.options.affect_regions.then_some(RegionSettings::ALL);
        runtime
    })?;
    if let Some(verbose) = runtime.options.display_environment {
        runtime.display_environment(verbose);
    }
    if runtime.options.places.is_some() {
        current().place();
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
    start(backend, || config, |state| Runtime::new(state, Options::plain())).map(drop)
}

fn start(
    backend: &'static dyn Backend,
    config: impl FnOnce() -> Config,
    make: impl FnOnce(&'static State) -> Runtime,
) -> Result<&'static Runtime, InstallError> {
    let mut is_new = false;
    let runtime = RUNTIME.get_or_try_init(backend, || {
        is_new = true;
        // SAFETY: with no runtime, nothing refers to a state. One is left by an attempt that failed,
        // or that a `fork` cut short.
        unsafe { STATE.clear() };
        let state = STATE.get_or_init(backend, || State::new(backend, config()));
        if !state.has_memory() {
            return Err(InstallError::NoMemory);
        }
        Ok(make(state))
    })?;
    is_new.then_some(runtime).ok_or(InstallError::AlreadyInstalled)
}

/// Ends the workers and frees all the runtime's memory. Another backend can then be installed.
///
/// # Safety
///
/// No region or task is under way, and no reference from [`state`] is used again. Every other
/// thread that has used the runtime has ended, or has called [`thread_ended`].
pub unsafe fn shutdown() {
    let Some(runtime) = RUNTIME.get() else { return };
    // SAFETY: no other thread uses the runtime, and this one has forgotten it by the time it is dropped.
    unsafe {
        runtime.clear();
        runtime.state.backend().set_tls(core::ptr::null_mut());
        RUNTIME.clear();
    }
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
    if let Some((runtime, Some(base))) = RUNTIME.get().map(|runtime| (runtime, base(runtime))) {
        // SAFETY: it is the calling thread's pointer.
        unsafe { runtime.detach(base) };
    }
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

/// The calling thread's base member, if it has used the runtime.
fn base(runtime: &Runtime) -> Option<Ref<Member>> {
    // SAFETY: the runtime sets a thread's pointer to its base member, and clears it before freeing that.
    unsafe { Ref::from_raw(runtime.state.backend().get_tls().cast()) }
}

unsafe extern "C" fn on_thread_end(pointer: *mut c_void) {
    // SAFETY: the pointer was the thread's, so is its base member, and the thread is ending.
    unsafe {
        if let Some((runtime, base)) = RUNTIME.get().zip(Ref::<Member>::from_raw(pointer.cast())) {
            // The system may have cleared it already.
            runtime.state.backend().set_tls(pointer);
            base.abandon_regions();
            runtime.detach(base);
            runtime.state.backend().set_tls(core::ptr::null_mut());
        }
    }
}

/// Workers are left as they are. Code that runs later in `exit` may still use them and their
/// `threadprivate` data, and their own destructors could find what they need already destroyed.
extern "C" fn on_exit() {
    if let Some((runtime, Some(base))) = RUNTIME.get().map(|runtime| (runtime, base(runtime))) {
        runtime.end_initial_task(base);
    }
}

unsafe extern "C" fn on_fork() {
    if let Some(runtime) = RUNTIME.get() {
        // SAFETY: the hook is called in the child of a `fork`, where there is no other thread.
        unsafe { runtime.after_fork(base(runtime)) };
    }
}

/// The state of the installed backend, if there is one.
pub fn state() -> Option<&'static State> {
    RUNTIME.get().map(Runtime::state)
}

/// The installed runtime. With feature `std` or `libc`, one is installed if there is none.
#[inline]
pub fn runtime() -> &'static Runtime {
    RUNTIME.get().unwrap_or_else(install_default)
}

#[cold]
fn install_default() -> &'static Runtime {
    let Some((backend, config)) = default_backend() else {
        panic!("OpenMP was used before a backend was installed")
    };
    // It fails if another thread was first.
    let _ = install_with(backend, config);
    RUNTIME.get().unwrap_or_else(|| fatal(backend, format_args!("{}", InstallError::NoMemory)))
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
