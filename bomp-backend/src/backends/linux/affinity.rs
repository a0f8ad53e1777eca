//! The processors that the process and its threads may use.

use core::ffi::c_ulong;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use super::caller::keeping_errno;
use crate::backends::linux_migration::{Mask, WORDS};

const BITS: u32 = c_ulong::BITS;

/// The mask at the last `survey`, as binding threads changes their own. Relaxed: it guards no data.
static ALLOWED: [AtomicUsize; WORDS] = [const { AtomicUsize::new(0) }; WORDS];

fn ids(words: impl Iterator<Item = c_ulong>) -> impl Iterator<Item = u32> {
    (0..).zip(words).filter(|&(_, word)| word != 0).flat_map(|(index, word)| {
        (0..BITS).filter(move |bit| word >> bit & 1 == 1).map(move |bit| index * BITS + bit)
    })
}

/// A thread's mask, which is empty if the system will not say. Zero names the calling thread.
#[inline(never)]
fn mask_of(thread: libc::pid_t) -> Mask {
    let mut mask: Mask = [0; WORDS];
    // SAFETY: the call writes at most the given size.
    keeping_errno(|| unsafe {
        libc::sched_getaffinity(thread, size_of::<Mask>(), mask.as_mut_ptr().cast())
    });
    mask
}

/// The processors that the calling thread may use now.
pub(super) fn of_caller() -> impl Iterator<Item = u32> {
    ids(mask_of(0).into_iter())
}

/// The processors that `survey` found.
pub(super) fn allowed() -> impl Iterator<Item = u32> {
    ids(ALLOWED.iter().map(|word| word.load(Relaxed) as c_ulong))
}

/// Finds and counts the processors of the caller and of the main thread, so that a thread which has
/// pinned itself, and happens to use OpenMP first, does not confine the whole process.
#[inline(never)]
pub(super) fn survey() -> u32 {
    // SAFETY: it takes no arguments and cannot fail.
    let masks = mask_of(0).into_iter().zip(mask_of(unsafe { libc::getpid() }));
    ALLOWED
        .iter()
        .zip(masks)
        .for_each(|(word, (own, main))| word.store((own | main) as _, Relaxed));
    match allowed().count() {
        // A sandbox may refuse the call.
        // SAFETY: it takes no pointer.
        0 => unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u32,
        count => count as u32,
    }
}

/// Confines the calling thread to these processors, and says whether it did.
pub(super) fn bind(processors: &[u32]) -> bool {
    let mut mask: Mask = [0; WORDS];
    for id in processors {
        if let Some(word) = mask.get_mut((id / BITS) as usize) {
            *word |= 1 << (id % BITS);
        }
    }
    // SAFETY: the call reads at most the given size.
    keeping_errno(|| unsafe {
        libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) == 0
    })
}
