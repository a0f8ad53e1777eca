//! The thread-local storage of the program and its libraries, where `threadprivate` data lives.

use core::ffi::{c_int, c_void};
use core::slice;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use super::hooks::between_forks;

/// One module's thread-local storage.
struct Block<'a> {
    is_program: bool,
    /// What it starts with. The rest is zeroes.
    image: &'a [u8],
    size: usize,
    align: usize,
    /// The calling thread's copy, or null if the loader does not say.
    data: *const u8,
}

type Visitor<'a> = &'a mut dyn FnMut(Block<'_>);

fn for_each_block(each: Visitor<'_>) {
    unsafe extern "C" fn visit(
        module: *mut libc::dl_phdr_info,
        _: usize,
        state: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a module that it keeps mapped during this call, with the
        // image inside it, and passes on the pointer below.
        unsafe {
            let (module, (is_first, each)) = (&*module, &mut *state.cast::<(bool, Visitor<'_>)>());
            let is_program = core::mem::take(is_first);
            let headers = slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into());
            if let Some(header) = headers.iter().find(|header| header.p_type == libc::PT_TLS) {
                let start = module.dlpi_addr.wrapping_add(header.p_vaddr) as *const u8;
                each(Block {
                    is_program,
                    image: slice::from_raw_parts(start, header.p_filesz as usize),
                    size: header.p_memsz as usize,
                    align: header.p_align as usize,
                    data: module.dlpi_tls_data.cast(),
                });
            }
        }
        0
    }
    let mut state = (true, each);
    // SAFETY: `state` has the type that `visit` takes, and outlasts the call.
    between_forks(|| unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut state).cast()) });
}

/// At least what the C library takes out of each thread's stack for thread-local storage.
pub(super) fn static_size() -> usize {
    /// Only modules that are loaded at the start count, so it is found once. Relaxed: it guards no data.
    static SIZE: AtomicUsize = AtomicUsize::new(usize::MAX);
    let mut size = SIZE.load(Relaxed);
    if size == usize::MAX {
        size = 0;
        for_each_block(&mut |block| size += block.size + 2 * block.align);
        SIZE.store(size, Relaxed);
    }
    size
}

/// Whether the calling thread may have thread-local data that a new thread would not. The modules
/// that hold the `ignored` addresses do not count, unless one is the program.
pub(super) fn may_have_data(ignored: [*const u8; 2]) -> bool {
    let mut may_have = false;
    for_each_block(&mut |block| {
        let range = block.data..block.data.wrapping_add(block.size);
        // The program may keep the address of a variable that it has not yet written. A library
        // that was loaded late can use its block without the loader's knowledge.
        may_have |= block.is_program
            || block.data.is_null()
            || !ignored.iter().any(|address| range.contains(address)) && {
                // SAFETY: the loader says that the calling thread's block is there.
                let data = unsafe { slice::from_raw_parts(block.data, block.size) };
                let rest = data.strip_prefix(block.image);
                rest.is_none_or(|rest| rest.iter().any(|&byte| byte != 0))
            };
    });
    may_have
}
