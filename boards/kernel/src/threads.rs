//! A thread's memory: a guarded stack, and just above it the thread's local data.
//!
//! Stacks are cut from the top of free memory, and `malloc` takes from the bottom. One that is freed goes
//! back if it is the lowest, and otherwise waits for another thread or for those below it to go.

use core::ops::Range;
use core::ptr::{self, NonNull};

use spin::Mutex;

use crate::linker::symbol;
use crate::stacks;

/// Thread-local data may ask for this much alignment.
const TLS_ALIGN: usize = 4096;

/// The start of a stack that is not in use.
struct Spare {
    next: Option<NonNull<Spare>>,
    memory: Range<usize>,
}

struct Spares(Option<NonNull<Spare>>);

// SAFETY: a spare stack belongs to no core.
unsafe impl Send for Spares {}

/// Its lock also keeps the calls of `stacks` apart.
static SPARES: Mutex<Spares> = Mutex::new(Spares(None));

impl Spares {
    fn take(&mut self, is_wanted: impl Fn(&Range<usize>) -> bool) -> Option<Range<usize>> {
        let mut link = &mut self.0;
        loop {
            // SAFETY: `free` wrote each listed record, and the list is borrowed.
            let spare = unsafe { (*link)?.as_mut() };
            if is_wanted(&spare.memory) {
                *link = spare.next;
                return Some(spare.memory.clone());
            }
            link = &mut spare.next;
        }
    }
}

fn tls_size() -> usize {
    // On x86-64 the thread pointer is after the data, and points to a word of its own.
    let extra = if cfg!(target_arch = "x86_64") { TLS_ALIGN } else { 0 };
    (symbol!(__tls_end) - symbol!(__tls_start)).next_multiple_of(TLS_ALIGN) + extra
}

/// A stack of at least `size` bytes, or for zero the default.
pub(crate) fn allocate(size: usize) -> Option<NonNull<[u8]>> {
    let size = if size == 0 { stacks::WORKER_STACK } else { size };
    let size = size.checked_next_multiple_of(TLS_ALIGN)?.checked_add(tls_size())?;
    let mut spares = SPARES.lock();
    let memory = spares.take(|memory| memory.len() >= size).or_else(|| stacks::take(size))?;
    drop(spares);
    let bottom = NonNull::new(ptr::with_exposed_provenance_mut::<u8>(memory.start))?;
    let image = ptr::with_exposed_provenance::<u8>(symbol!(__tls_start));
    // SAFETY: the top of the memory is the thread's, and the image is the linker's.
    unsafe {
        let tls = bottom.add(memory.len() - tls_size()).as_ptr();
        tls.write_bytes(0, tls_size());
        image.copy_to(tls, symbol!(__tdata_end) - symbol!(__tls_start));
    }
    Some(NonNull::slice_from_raw_parts(bottom, memory.len() - tls_size()))
}

/// # Safety
///
/// The stack came from [`allocate`], and is not used again.
pub(crate) unsafe fn free(stack: NonNull<[u8]>) {
    let mut spares = SPARES.lock();
    let memory = stack.addr().get()..stack.addr().get() + stack.len() + tls_size();
    // SAFETY: no thread runs on the stack any more, and it is aligned and far larger than a `Spare`.
    unsafe { stack.cast().write(Spare { next: spares.0.replace(stack.cast()), memory }) };
    while let Some(lowest) = spares.take(stacks::is_latest) {
        stacks::give_back(lowest);
    }
}
