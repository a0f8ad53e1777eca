//! Starting and ending POSIX threads.

use core::ffi::c_void;
use core::fmt::Write;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::caller::{keeping_errno, undisturbed};
use super::elf_tls;
use crate::backends::linux_migration::Birth;
use crate::{Entry, Refusal, ThreadId};

/// The default stack where `ulimit -s` is unlimited, for which glibc would give only 2 MiB.
const LARGE_STACK: usize = 64 << 20;
/// The same where address space is short.
const USUAL_STACK: usize = 8 << 20;
/// Room for the C library's own record of the thread, and for the frames below a region's body.
const OVERHEAD: usize = 32 << 10;

/// What a [`ThreadId`] points to. The thread itself neither allocates nor frees it, as the first call
/// of `malloc` or `free` on a thread can reserve 64 MiB of address space.
struct Record {
    entry: Entry,
    argument: *mut c_void,
    birth: Birth,
    /// Written and read by others.
    handle: MaybeUninit<libc::pthread_t>,
}

#[inline(never)]
fn limit(resource: impl Into<i64>) -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: it writes only `limit`.
    unsafe { libc::getrlimit(resource.into() as _, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
}

/// The stack of a worker for which none was asked, given the C library's default. It runs the same
/// code as the main thread, so it gets as much.
fn default_stack(of_library: usize) -> usize {
    let is_roomy =
        || usize::BITS == 64 && limit(libc::RLIMIT_AS).or(limit(libc::RLIMIT_DATA)).is_none();
    match limit(libc::RLIMIT_STACK) {
        // glibc has taken it from the limit already.
        Some(_) if cfg!(target_env = "gnu") => of_library,
        Some(limit) => limit.max(of_library),
        None => of_library.max(if is_roomy() { LARGE_STACK } else { USUAL_STACK }),
    }
}

/// # Safety
///
/// It must be sound to call `entry(argument)` on another thread.
pub(super) unsafe fn create(
    entry: Entry,
    argument: *mut c_void,
    stack: usize,
    hint: u32,
) -> Result<ThreadId, Refusal> {
    let extra = elf_tls::static_size() + OVERHEAD;
    let mut attributes = MaybeUninit::uninit();
    let attributes = attributes.as_mut_ptr();
    // SAFETY: the attributes are initialised before use and destroyed after. The record is freed
    // here only if no thread was started with it.
    keeping_errno(|| unsafe {
        let record = libc::malloc(size_of::<Record>()).cast::<Record>();
        if record.is_null() {
            return Err(Refusal::Memory);
        }
        record.write(Record {
            entry,
            argument,
            birth: undisturbed(|| Birth::new(hint)),
            handle: MaybeUninit::uninit(),
        });
        libc::pthread_attr_init(attributes);
        let mut default = 0;
        libc::pthread_attr_getstacksize(attributes, &mut default);
        let stack = if stack == 0 { default_stack(default) } else { stack };
        let stack = stack.max(libc::PTHREAD_STACK_MIN).saturating_add(extra);
        let mut error = libc::pthread_attr_setstacksize(attributes, stack);
        if error == 0 {
            let handle = (&raw mut (*record).handle).cast();
            error = libc::pthread_create(handle, attributes, main, record.cast());
        }
        libc::pthread_attr_destroy(attributes);
        if error == 0 {
            (*record).birth.started((*record).handle.assume_init());
            return Ok(ThreadId(record.expose_provenance()));
        }
        libc::free(record.cast());
        Err(match error {
            libc::EAGAIN => Refusal::Limit,
            libc::ENOMEM => Refusal::Memory,
            libc::EINVAL => Refusal::StackSize,
            other => Refusal::Other(other),
        })
    })
}

extern "C" fn main(record: *mut c_void) -> *mut c_void {
    /// Relaxed: it guards no data.
    static STARTED: AtomicU32 = AtomicU32::new(0);
    // The kernel keeps 15 bytes.
    let mut name = heapless::String::<16>::new();
    let _ = write!(name, "omp-worker-{}\0", STARTED.fetch_add(1, Relaxed) % 9999 + 1);
    let block = tls_vector_block();
    // SAFETY: the name ends with a zero. The record is freed only after the entry has begun, and
    // `create` requires that the call be sound.
    unsafe {
        let record = record.cast::<Record>();
        (*record).birth.begin();
        libc::prctl(libc::PR_SET_NAME, name.as_ptr());
        ((*record).entry)((*record).argument);
    }
    core::hint::black_box(block);
    ptr::null_mut()
}

/// The start of the block that glibc allocates for the calling thread's vector of TLS modules.
///
/// Workers are alive when the process exits, as ending them then would run the destructors of their
/// thread-local objects after those of the statics that they use. glibc keeps only a pointer to the
/// second entry of this block, so Valgrind would report it as possibly lost. The address is never
/// used; holding it shows the block to be reachable, as it is.
fn tls_vector_block() -> usize {
    #[allow(unused_mut, unused_assignments, reason = "only some targets set it")]
    let mut vector = 0_usize;
    #[cfg(all(
        target_env = "gnu",
        not(miri),
        any(target_arch = "x86_64", target_arch = "aarch64")
    ))]
    // SAFETY: it reads the word of the thread's control block that the TLS ABI gives to the vector.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        core::arch::asm!("mov {}, qword ptr fs:[8]", out(reg) vector, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        core::arch::asm!("mrs {0}, tpidr_el0", "ldr {0}, [{0}]", out(reg) vector, options(nostack, readonly, preserves_flags));
    }
    core::hint::black_box(vector.saturating_sub(2 * size_of::<usize>()))
}

/// Joins or detaches a thread, and frees its record.
///
/// # Safety
///
/// `thread` came from `create`, and is not used again. Unless it is joined, its entry has begun.
pub(super) unsafe fn finish(thread: ThreadId, join: bool) {
    let record = ptr::with_exposed_provenance_mut::<Record>(thread.0);
    // SAFETY: `pthread_create` wrote the handle. The thread reads the record only before its entry.
    undisturbed(|| unsafe {
        let handle = (*record).handle.assume_init();
        if join {
            libc::pthread_join(handle, ptr::null_mut());
        } else {
            libc::pthread_detach(handle);
        }
        libc::free(record.cast());
    });
}
