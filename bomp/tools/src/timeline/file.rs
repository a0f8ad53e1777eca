//! On Linux, each thread records into a file of its own in the directory `BOMP_TRACE`.
//!
//! The file starts with the thread's buffer, which is mapped. So it has every event, however the process ends.
//! Full chunks follow, and the modules that their addresses are in. No descriptor stays open, as the program
//! may close it and open another file under its number.

use core::cell::Cell;
use core::ffi::{CStr, c_int, c_void};
use core::fmt::Write;
use core::ptr::{self, NonNull};
use core::slice;

use bomp::backend::__private::Once;
use bomp::backend::State;
use bomp::backend::linux::Linux;

use super::format::{Module, SIZE};
use crate::setting;

pub(super) const SETTING: &CStr = c"BOMP_TRACE";
/// The bytes of a buffer: whole records, in 64 KiB.
const BUFFER: usize = (64 << 10) / SIZE * SIZE;
const LONGEST_PATH: usize = libc::PATH_MAX as usize;

/// Only its thread uses it.
pub(super) struct File {
    /// It ends with a zero.
    path: heapless::Vec<u8, LONGEST_PATH>,
    length: Cell<libc::off_t>,
    /// The start and the size of the modules that it has named most lately.
    modules: [Cell<(usize, usize)>; 8],
}

/// A loaded file that holds an address.
struct Search {
    address: usize,
    found: Option<(usize, usize, usize, *const libc::c_char)>,
}

unsafe extern "C" fn visit(
    module: *mut libc::dl_phdr_info,
    _: usize,
    search: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes a module with so many headers, and passes on the pointer that it was given.
    let (module, headers, search) = unsafe {
        let module = &*module;
        (
            module,
            slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into()),
            &mut *search.cast::<Search>(),
        )
    };
    let bias = module.dlpi_addr as usize;
    let mut segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
    search.found = segments.find_map(|header| {
        let (start, size) = (bias.wrapping_add(header.p_vaddr as usize), header.p_memsz as usize);
        (search.address.wrapping_sub(start) < size).then_some((bias, start, size, module.dlpi_name))
    });
    search.found.is_some().into()
}

impl File {
    /// Makes a thread's file, and maps its buffer. The error is the system's number.
    pub(super) fn create(state: &State, thread: u32) -> Result<(Self, NonNull<[u8]>), c_int> {
        let backend = state.backend();
        // The time tells apart the programs that one process runs in turn.
        static STARTED: Once<u64> = Once::new();
        let started = STARTED.get_or_init(backend, || backend.nanos().unwrap_or(0));
        let mut name = heapless::String::<64>::new();
        let _ = write!(name, "/{}-{started}-{thread}\0", backend.process_id());
        let mut file = Self {
            path: heapless::Vec::new(),
            length: Cell::new(BUFFER as _),
            modules: Default::default(),
        };
        let is_named = setting::with(backend, SETTING, |directory| {
            [directory, name.as_bytes()]
                .iter()
                .all(|part| file.path.extend_from_slice(part).is_ok())
        });
        if is_named != Some(true) {
            return Err(libc::ENAMETOOLONG);
        }
        let memory = file.with_descriptor(libc::O_CREAT | libc::O_EXCL, |descriptor| {
            // SAFETY: the calls take any descriptor. With its blocks allocated, a write to the mapping cannot
            // fault for lack of space.
            unsafe {
                let error = libc::posix_fallocate(descriptor, 0, BUFFER as _);
                let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED);
                match (error == 0)
                    .then(|| libc::mmap(ptr::null_mut(), BUFFER, access, sharing, descriptor, 0))
                {
                    None => Err(error),
                    Some(libc::MAP_FAILED) => Err(*libc::__errno_location()),
                    Some(start) => Ok(NonNull::slice_from_raw_parts(
                        NonNull::new_unchecked(start.cast()),
                        BUFFER,
                    )),
                }
            }
        })?;
        Ok((file, memory))
    }

    /// # Safety
    ///
    /// The memory came from `create`, and is not used again.
    pub(super) unsafe fn unmap(memory: NonNull<[u8]>) {
        // SAFETY: the condition is the same.
        unsafe { libc::munmap(memory.as_ptr().cast(), memory.len()) };
    }

    fn with_descriptor<R>(
        &self,
        flags: c_int,
        user: impl FnOnce(c_int) -> Result<R, c_int>,
    ) -> Result<R, c_int> {
        // SAFETY: the path ends with a zero, and the descriptor is this function's own.
        Linux::undisturbed(|| unsafe {
            let descriptor = libc::open(
                self.path.as_ptr().cast(),
                flags | libc::O_RDWR | libc::O_CLOEXEC,
                0o666,
            );
            if descriptor < 0 {
                return Err(*libc::__errno_location());
            }
            let result = user(descriptor);
            libc::close(descriptor);
            result
        })
    }

    /// Adds all the parts to its end, or none.
    pub(super) fn append(&self, parts: &[&[u8]]) -> bool {
        let write = |descriptor| {
            parts.iter().try_fold(self.length.get(), |at, part| {
                // SAFETY: the part has that length.
                let written =
                    unsafe { libc::pwrite(descriptor, part.as_ptr().cast(), part.len(), at) };
                if written as usize == part.len() {
                    Ok(at + written as libc::off_t)
                } else {
                    Err(0)
                }
            })
        };
        self.with_descriptor(0, write).map(|end| self.length.set(end)).is_ok()
    }

    /// Makes sure that the file names the module which an address is in.
    #[inline]
    pub(super) fn note(&self, address: usize) {
        if !self.modules.iter().any(|module| address.wrapping_sub(module.get().0) < module.get().1)
        {
            self.add_module(address);
        }
    }

    #[cold]
    fn add_module(&self, address: usize) {
        let mut search = Search { address, found: None };
        // SAFETY: `visit` takes a search, which outlasts the call.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        // Code that was made at run time has no file.
        let range =
            search.found.map_or((address & !0xffff, 0x10000), |(_, start, size, _)| (start, size));
        self.modules.iter().fold(range, |newer, module| module.replace(newer));
        let Some((bias, start, size, name)) = search.found else { return };
        let mut path = [0_u8; LONGEST_PATH];
        // SAFETY: the loader's name ends with a zero, and stays while the module's code is running. `realpath`
        // writes at most `PATH_MAX` bytes.
        let is_found = Linux::undisturbed(|| unsafe {
            let name = if name.read() == 0 { c"/proc/self/exe".as_ptr() } else { name };
            !libc::realpath(name, path.as_mut_ptr().cast()).is_null()
        });
        if let Some(path) =
            CStr::from_bytes_until_nul(&path).ok().filter(|_| is_found).map(CStr::to_bytes)
        {
            let module =
                Module { length: path.len() as u32, bias: bias as u64, end: (start + size) as u64 };
            self.append(&[&module.encode(), path]);
        }
    }
}
