//! Where the calling thread's stack ends, on Linux.

use core::mem::MaybeUninit;
use core::ops::Range;

/// The most that is counted on where the initial thread's stack has no limit, or a vast one.
const MOST: usize = 1 << 30;
/// The kernel's default `stack_guard_gap`, which it keeps between a growing stack and a mapping.
const GUARD_GAP: usize = 1 << 20;

/// The lowest usable address, unless the caller is on a stack that the program made for itself.
pub(crate) fn limit() -> Option<usize> {
    let here = crate::port::stack_address();
    // SAFETY: neither call takes an argument or can fail.
    let leads = unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() };
    let reported = reported();
    // After a `fork`, the thread that leads the process may be on any thread's stack.
    let initial = leads.then(|| initial(reported.as_ref())).flatten();
    initial.into_iter().chain(reported).find(|stack| stack.contains(&here)).map(|stack| stack.start)
}

/// What the C library knows. For the initial thread, glibc needs `/proc`, and musl gives only the
/// pages that are mapped so far.
fn reported() -> Option<Range<usize>> {
    let mut attributes = MaybeUninit::uninit();
    let (mut low, mut size, mut guard) = (core::ptr::null_mut(), 0, 0);
    // SAFETY: the attributes are read and destroyed only after the first call has filled them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_getguardsize(attributes.as_ptr(), &mut guard);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    // Before 2.27, glibc counted the guard as part of the stack.
    Some(low.addr() + guard..low.addr() + size)
}

/// The range to which the initial stack may grow.
fn initial(reported: Option<&Range<usize>>) -> Option<Range<usize>> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `getrlimit` writes only `limit`, and the others take no pointer.
    let (name, page) = unsafe {
        libc::getrlimit(libc::RLIMIT_STACK, &mut limit);
        (libc::getauxval(libc::AT_EXECFN) as usize, libc::getauxval(libc::AT_PAGESZ) as usize)
    };
    // The kernel puts the program's name, of at most `PATH_MAX` bytes, at the very top.
    let top = name.checked_add(libc::PATH_MAX as usize)?.checked_next_multiple_of(page)?;
    let size = usize::try_from(limit.rlim_cur).unwrap_or(MOST).min(MOST);
    let low = top.checked_sub(size)? + page;
    // A limit that was raised after the program began may reach into a mapping, which glibc sees.
    let mapped =
        reported.map(|stack| stack.start).filter(|&end| cfg!(target_env = "gnu") && end > low);
    Some(mapped.map_or(low, |end| end.saturating_add(GUARD_GAP))..top)
}
