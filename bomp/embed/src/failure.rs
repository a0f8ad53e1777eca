//! How failures reach a kernel in C: as text that a call returns, or through the port at a panic.

use core::cell::UnsafeCell;
use core::ffi::c_char;
use core::ptr;

use bomp::__private::warn;
use bomp::backend::__private::Text;
use bomp::backend::Backend;

/// What only the calls that install or check a port write.
pub(crate) struct Global<T>(pub(crate) UnsafeCell<T>);

// SAFETY: those calls never run beside each other, and write what describes the port only while no
// runtime is installed.
unsafe impl<T> Sync for Global<T> {}

/// Its last byte is always zero.
static ANSWER: Global<[u8; 100]> = Global(UnsafeCell::new([0; 100]));
/// The last port that was installed or checked.
static PORT: Global<Option<&'static dyn Backend>> = Global(UnsafeCell::new(None));

/// A failure, as text that lasts until the next.
pub(crate) struct Failure(*const c_char);

impl Failure {
    /// For a call that several cores may be in at once.
    #[allow(dead_code, reason = "not every target has the `smp` backend")]
    pub(crate) fn constant(text: &'static core::ffi::CStr) -> Self {
        Self(text.as_ptr())
    }

    #[inline(never)]
    fn describe(error: &dyn Text) -> Self {
        // SAFETY: see `Global`.
        let text = unsafe { &mut *ANSWER.0.get() };
        *text = [0; 100];
        let mut room = text[..99].iter_mut();
        error.write(&mut |piece| piece.bytes().zip(&mut room).for_each(|(byte, at)| *at = byte));
        Self(text.as_ptr().cast())
    }
}

impl<E: Text> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::describe(&error)
    }
}

/// Null, or the text of the failure.
pub(crate) fn answer(attempt: impl FnOnce() -> Result<(), Failure>) -> *const c_char {
    attempt().err().map_or(ptr::null(), |failure| failure.0)
}

/// Sends later panics to this port.
///
/// # Safety
///
/// No runtime is installed, and the caller is installing or checking a port.
pub(crate) unsafe fn report_to(backend: &'static dyn Backend) {
    // SAFETY: see `Global`.
    unsafe { *PORT.0.get() = Some(backend) };
}

/// Where a program ends that uses OpenMP with no port. On bare metal there is nowhere to write, so the
/// message is this function's name, which a debugger or the faulting address gives.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn bomp_no_port_is_installed() -> ! {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Signal, getpid, kill_process};
        const MESSAGE: &[u8] = b"bomp: OpenMP was used before a port was installed: \
            link one, and have it call bomp_install first\n";
        // SAFETY: standard error is open, or the write fails.
        let _ = rustix::io::write(unsafe { rustix::stdio::stderr() }, MESSAGE);
        let _ = kill_process(getpid(), Signal::ABORT);
    }
    // So that the linker does not merge it with another function that only traps.
    core::hint::black_box(0_u8);
    bomp::backend::__private::trap()
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: see `Global`.
    let Some(backend) = (unsafe { *PORT.0.get() }) else { bomp_no_port_is_installed() };
    // The texts, and the code that formats them, would be an eighth of a microcontroller's runtime.
    if cfg!(all(target_os = "none", target_pointer_width = "32")) {
        backend.message("bomp: internal error\n");
    } else {
        warn(backend, format_args!("internal error: {}", info.message()));
    }
    backend.abort()
}
