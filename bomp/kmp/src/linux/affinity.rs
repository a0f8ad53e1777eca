//! The `kmp_*` routines for affinity masks. A program holds a pointer to one that the runtime allocates.

use core::ffi::{c_int, c_ulong};
use core::ptr::NonNull;

use bomp::__private::or_abort;

use crate::abi::state;

const BITS: usize = c_ulong::BITS as usize;
const FAILED: c_int = -1;

/// A bit for each of the processors that a place can have, as the kernel takes them.
pub(crate) struct Mask([c_ulong; 8192 / BITS]);

type Handle = Option<NonNull<Mask>>;

/// Calls `act` with a processor's word and its bit there, if both the processor and the mask exist.
///
/// # Safety
///
/// The mask is the program's, which no other thread is using.
unsafe fn with_bit(
    processor: c_int,
    mask: &Handle,
    act: fn(&mut c_ulong, c_ulong) -> c_int,
) -> c_int {
    // SAFETY: it has no preconditions.
    let exists = (0..unsafe { kmp_get_affinity_max_proc() }).contains(&processor);
    // SAFETY: a handle that is not null came from `kmp_create_affinity_mask`.
    let mask = mask.filter(|_| exists).map(|mut mask| unsafe { mask.as_mut() });
    let word = mask.and_then(|mask| mask.0.get_mut(processor as usize / BITS));
    word.map_or(FAILED, |word| act(word, 1 << (processor as usize % BITS)))
}

entries! {
    fn kmp_get_affinity_max_proc() -> c_int { libc::sysconf(libc::_SC_NPROCESSORS_CONF) as c_int }

    fn kmp_create_affinity_mask(mask: *mut Handle) {
        mask.write(Some(or_abort(state(), || state().boxed(|_| Mask([0; 8192 / BITS])))));
    }

    fn kmp_destroy_affinity_mask(mask: &mut Handle) { mask.take().inspect(|&mask| state().unbox(mask)); }

    fn kmp_get_affinity(mask: &Handle) -> c_int {
        mask.map_or(FAILED, |mask| libc::sched_getaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()))
    }

    fn kmp_set_affinity(mask: &Handle) -> c_int {
        mask.map_or(FAILED, |mask| libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()))
    }

    fn kmp_get_affinity_mask_proc(processor: c_int, mask: &Handle) -> c_int {
        with_bit(processor, mask, |word, bit| (*word & bit != 0).into())
    }

    fn kmp_set_affinity_mask_proc(processor: c_int, mask: &Handle) -> c_int {
        with_bit(processor, mask, |word, bit| {
            *word |= bit;
            0
        })
    }

    fn kmp_unset_affinity_mask_proc(processor: c_int, mask: &Handle) -> c_int {
        with_bit(processor, mask, |word, bit| {
            *word &= !bit;
            0
        })
    }

    fn kmpc_get_affinity_mask_proc(processor: c_int, mask: &Handle) -> c_int { kmp_get_affinity_mask_proc(processor, mask) }
    fn kmpc_set_affinity_mask_proc(processor: c_int, mask: &Handle) -> c_int { kmp_set_affinity_mask_proc(processor, mask) }
    fn kmpc_unset_affinity_mask_proc(processor: c_int, mask: &Handle) -> c_int { kmp_unset_affinity_mask_proc(processor, mask) }
}
