//! The processors that the process may use.

use core::ffi::c_ulong;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use super::sysfs::numbers;
use crate::{Config, Processor};

/// Room for as many processors as the kernel can be built for.
type Mask = [c_ulong; 8192 / BITS as usize];
const BITS: u32 = c_ulong::BITS;

/// The mask at the last `config`, as binding threads changes their own. Relaxed: it guards no data.
static ALLOWED: [AtomicUsize; 8192 / BITS as usize] =
    [const { AtomicUsize::new(0) }; 8192 / BITS as usize];

fn allowed() -> impl Iterator<Item = u32> {
    let words = (0..).zip(&ALLOWED).map(|(index, word)| (index * BITS, word.load(Relaxed)));
    words.filter(|&(_, word)| word != 0).flat_map(|(base, word)| {
        (0..BITS).filter(move |bit| word >> bit & 1 == 1).map(move |bit| base + bit)
    })
}

pub(super) fn config() -> Config {
    let mut mask: Mask = [0; 8192 / BITS as usize];
    // SAFETY: the call writes at most the given size.
    unsafe { libc::sched_getaffinity(0, size_of::<Mask>(), mask.as_mut_ptr().cast()) };
    ALLOWED.iter().zip(mask).for_each(|(word, bits)| word.store(bits as usize, Relaxed));
    let processors = allowed().count() as u32;
    Config::new(processors)
        .threads(super::quota::processors("").unwrap_or(processors).min(processors))
}

pub(super) fn processor(index: u32) -> Processor {
    let id = allowed().nth(index as usize).unwrap_or(index);
    // A set of processors is named after the first of them.
    let first = |file: &str| numbers(format_args!("/sys/devices/system/cpu/cpu{id}/{file}"))[0];
    let last_node = numbers(format_args!("/sys/devices/system/node/possible"))[1].unwrap_or(0);
    let is_in = |node: &u64| {
        numbers(format_args!("/sys/devices/system/node/node{node}/cpu{id}/topology/core_id"))[0]
            .is_some()
    };
    let cache =
        first("cache/index3/shared_cpu_list").or_else(|| first("cache/index2/shared_cpu_list"));
    Processor {
        id,
        core: first("topology/thread_siblings_list").map_or(id, |first| first as u32),
        cache: cache.unwrap_or(0) as u32,
        node: (0..=last_node).find(is_in).unwrap_or(0) as u32,
        socket: first("topology/core_siblings_list").unwrap_or(0) as u32,
    }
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
