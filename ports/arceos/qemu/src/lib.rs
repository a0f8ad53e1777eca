//! Runs a C program as a task of ArceOS, and gives its C library what that needs.

#![no_std]

extern crate alloc;

use alloc::string::String;
use core::ffi::{CStr, c_char, c_int};
use core::fmt::Write;
use core::ptr;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use axstd::os::arceos::modules::{axalloc, axhal, axtask};
use bomp_arceos::bomp;
use kernel_guard::{BaseGuard, NoPreempt};

const MAIN_STACK: usize = 8 << 20;
const C_HEAP: usize = 256 << 20;

unsafe extern "C" {
    static environ: *const *const c_char;
    fn launch_read(arguments: &mut *mut *mut c_char) -> c_int;
    fn __real_main(count: c_int, arguments: *mut *mut c_char) -> c_int;
    fn getenv(name: *const c_char) -> *const c_char;
    safe fn exit(status: c_int) -> !;
}

/// The environment as a kernel's command line.
fn settings() -> &'static str {
    let mut line = String::new();
    // SAFETY: `launch_read` has made it an array of strings that ends with a null.
    let all =
        (0..).map_while(|at| unsafe { environ.add(at).read().as_ref().map(|s| CStr::from_ptr(s)) });
    for setting in all {
        if let Some((name, value)) = setting.to_string_lossy().split_once('=') {
            let quote = if value.contains('"') { '\'' } else { '"' };
            let _ = write!(line, "{name}={quote}{value}{quote} ");
        }
    }
    line.leak()
}

#[cfg(feature = "tools")]
fn enable_tools() {
    use bomp_arceos::{ArceOs, tools};
    unsafe extern "C" {
        safe fn launch_trace(flush: extern "C" fn()) -> bool;
        fn launch_drain(context: *mut (), bytes: *const u8, length: usize) -> c_int;
        safe fn atexit(function: extern "C" fn()) -> c_int;
    }
    extern "C" fn flush() {
        tools::flush();
    }
    extern "C" fn finish() {
        tools::finish();
    }
    // SAFETY: the bytes have that length.
    let drain = |bytes: &[u8]| unsafe { launch_drain(ptr::null_mut(), bytes.as_ptr(), bytes.len()) } == 0;
    tools::enable(&ArceOs, launch_trace(flush).then_some(drain));
    atexit(finish);
}

fn used_bytes() -> usize {
    axalloc::global_allocator().used_bytes()
}

/// Ends the runtime, and waits for ArceOS to free its workers.
fn shut_down(used_before: usize) {
    /// What the kernel's own queues may have grown by. A stack or a team is more.
    const SLACK: usize = 4 << 10;
    // SAFETY: the program has returned, and only this task has begun regions.
    unsafe { bomp::shutdown() };
    let is_freed = (0..10_000).any(|_| {
        axtask::sleep(Duration::from_millis(2));
        used_bytes() <= used_before + SLACK
    });
    assert!(is_freed, "{} bytes are left after shutdown", used_bytes() - used_before);
}

fn run_program() {
    let mut arguments = ptr::null_mut();
    // SAFETY: this is how a C program starts. The check comes before any runtime.
    unsafe {
        let count = launch_read(&mut arguments);
        let (settings, is_checked) = (settings(), !getenv(c"KERNEL_CHECK".as_ptr()).is_null());
        let used_before = used_bytes();
        if is_checked {
            bomp_arceos::check().expect("the port is refused");
        }
        #[cfg(feature = "tools")]
        enable_tools();
        bomp_arceos::install(settings).expect("the runtime is not installed");
        let status = __real_main(count, arguments);
        if is_checked {
            shut_down(used_before);
        }
        exit(status)
    }
}

/// ArceOS calls `main`, and the linker sends it here.
#[unsafe(no_mangle)]
extern "C" fn __wrap_main() {
    axtask::spawn_raw(run_program, "program".into(), MAIN_STACK).join();
}

/// ArceOS keeps no destructors.
#[unsafe(no_mangle)]
extern "C" fn __wrap___libc_fini_array() {}

/// The C library's heap is one block of the kernel's. It calls this under its own lock.
#[unsafe(no_mangle)]
extern "C" fn sbrk(more: isize) -> usize {
    static START: AtomicUsize = AtomicUsize::new(0);
    static USED: AtomicUsize = AtomicUsize::new(0);
    if START.load(Relaxed) == 0 {
        let page = 4096;
        let start = axalloc::global_allocator().alloc_pages(
            C_HEAP / page,
            page,
            axalloc::UsageKind::Global,
        );
        START.store(start.expect("there is no memory for the C library"), Relaxed);
    }
    let before = USED.load(Relaxed);
    let Some(after) = before.checked_add_signed(more).filter(|&after| after <= C_HEAP) else {
        return usize::MAX;
    };
    USED.store(after, Relaxed);
    START.load(Relaxed) + before
}

#[unsafe(no_mangle)]
extern "C" fn board_owner() -> usize {
    axhal::percpu::this_cpu_id()
}

#[unsafe(no_mangle)]
extern "C" fn board_hold(is_held: bool) {
    if is_held { NoPreempt::acquire() } else { NoPreempt::release(()) }
}

#[unsafe(no_mangle)]
extern "C" fn board_sleep(nanos: u64) {
    // A task that wakes on another processor leaves its timer behind, and so may wake early.
    let deadline = axhal::time::wall_time() + Duration::from_nanos(nanos);
    while axhal::time::wall_time() < deadline {
        axtask::sleep_until(deadline);
    }
}
