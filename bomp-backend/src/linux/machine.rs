//! The processors that the process may use.

use core::ffi::c_ulong;

use crate::{Config, Processor};

/// Room for as many processors as the kernel can be built for.
type Mask = [c_ulong; 8192 / BITS as usize];
const BITS: u32 = c_ulong::BITS;

fn allowed() -> impl Iterator<Item = u32> {
    let mut mask: Mask = [0; 8192 / BITS as usize];
    // SAFETY: the call writes at most the given size.
    unsafe { libc::sched_getaffinity(0, size_of::<Mask>(), mask.as_mut_ptr().cast()) };
    (0..8192).filter(move |id| mask[(id / BITS) as usize] >> (id % BITS) & 1 == 1)
}

pub(super) fn config() -> Config {
    Config::new(allowed().count() as u32)
}

pub(super) fn processor(index: u32) -> Processor {
    Processor::new(allowed().nth(index as usize).unwrap_or(index))
}

pub(super) fn bind(processors: &[u32]) -> bool {
    let mut mask: Mask = [0; 8192 / BITS as usize];
    for id in processors {
        if let Some(word) = mask.get_mut((id / BITS) as usize) {
            *word |= 1 << (id % BITS);
        }
    }
    // SAFETY: the call reads at most the given size.
    unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) == 0 }
}
