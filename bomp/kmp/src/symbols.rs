//! Finding GCC's lock for a `critical` name, in the symbol tables of the program's files.
//!
//! `dladdr` and `dlsym` see only what a file exports. They would also wait for a `dlopen` whose
//! constructors had begun this very region.

use core::ffi::{c_int, c_void};
use core::{ptr, slice};

use bomp::backend::Lock;
use bomp::backend::linux::Linux;
use bomp_omp::__private::{array, c_string};
use elf::ElfBytes;
use elf::abi::STT_OBJECT;
use elf::endian::NativeEndian;

use crate::abi::state;

const PREFIX: &[u8] = b".gomp_critical_user_";

/// A loaded file.
type Module = libc::dl_phdr_info;

/// The first answer that `ask` gives, from the program and then its libraries in their order.
fn search<T>(mut ask: impl FnMut(&Module) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(&Module) -> bool;
    unsafe extern "C" fn each(module: *mut Module, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader describes a module, and passes on the pointer below.
        unsafe { (*visit.cast::<Visit<'_>>())(&*module) }.into()
    }
    let mut answer = None;
    let mut visit: Visit<'_> = &mut |module| {
        answer = ask(module);
        answer.is_some()
    };
    // SAFETY: `visit` has the type that `each` takes, and outlasts the call.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
    answer
}

fn holds(module: &Module, address: usize) -> bool {
    let address = address.wrapping_sub(module.dlpi_addr as usize);
    // SAFETY: the loader gives so many headers.
    let headers = unsafe { array(module.dlpi_phdr, module.dlpi_phnum.into()) };
    headers.iter().any(|header| {
        header.p_type == libc::PT_LOAD
            && address.wrapping_sub(header.p_vaddr as usize) < header.p_memsz as usize
    })
}

/// A module's file, mapped.
struct File {
    bytes: *const [u8],
    /// What is added to its addresses.
    base: usize,
}

impl File {
    /// Unless it cannot be read, or has been replaced since it was loaded.
    fn of(module: &Module) -> Option<Self> {
        // SAFETY: the loader's name ends with a zero, and it gives so many headers. The mapping has
        // `length` bytes until `drop`.
        unsafe {
            let path = if c_string(module.dlpi_name).is_empty() {
                c"/proc/self/exe".as_ptr()
            } else {
                module.dlpi_name
            };
            let descriptor = Some(libc::open(path, libc::O_RDONLY | libc::O_CLOEXEC))
                .filter(|&open| open >= 0)?;
            let length = libc::lseek(descriptor, 0, libc::SEEK_END).max(0) as usize;
            let start = libc::mmap(
                ptr::null_mut(),
                length,
                libc::PROT_READ,
                libc::MAP_PRIVATE,
                descriptor,
                0,
            );
            libc::close(descriptor);
            let bytes = (start != libc::MAP_FAILED)
                .then(|| ptr::slice_from_raw_parts(start.cast::<u8>().cast_const(), length))?;
            let file = Self { bytes, base: module.dlpi_addr as usize };
            let headers = array(module.dlpi_phdr, module.dlpi_phnum.into());
            let loaded = slice::from_raw_parts(headers.as_ptr().cast::<u8>(), size_of_val(headers));
            (&*bytes)
                .get(file.parse()?.ehdr.e_phoff as usize..)?
                .starts_with(loaded)
                .then_some(file)
        }
    }

    fn parse(&self) -> Option<ElfBytes<'_, NativeEndian>> {
        // SAFETY: the mapping lasts as long as `self`.
        ElfBytes::minimal_parse(unsafe { &*self.bytes }).ok()
    }

    /// The addresses and the `critical` names of its variables of this size.
    fn names(&self, size: usize) -> impl Iterator<Item = (usize, &[u8])> {
        let tables = self.parse().map(|file| [file.dynamic_symbol_table(), file.symbol_table()]);
        tables.into_iter().flatten().filter_map(|table| table.ok()?).flat_map(
            move |(symbols, names)| {
                let variables = symbols.into_iter().filter(move |symbol| {
                    symbol.st_size == size as u64
                        && symbol.st_symtype() == STT_OBJECT
                        && !symbol.is_undefined()
                });
                variables.filter_map(move |symbol| {
                    let name = names.get_raw(symbol.st_name as usize).ok()?.strip_prefix(PREFIX)?;
                    // The linker adds a version to the name of a variable that a library defines too.
                    Some((
                        self.base.wrapping_add(symbol.st_value as usize),
                        name.split(|&byte| byte == b'@').next()?,
                    ))
                })
            },
        )
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: `of` mapped it, and all that borrowed from it has gone.
        unsafe { libc::munmap(self.bytes.cast_mut().cast(), self.bytes.len()) };
    }
}

/// The lock that GCC's code takes for the name whose variable in LLVM's ABI is at `address`.
///
/// It may be in the same file, or in one that is never unloaded: those come before the loader's own.
pub(crate) fn lock_of_gcc(address: usize) -> Option<&'static Lock> {
    Linux::undisturbed(|| {
        let own = search(|module| holds(module, address).then(|| File::of(module)))??;
        let name = own.names(32).find(|found| found.0 == address)?.1.strip_suffix(b".var")?;
        if name.is_empty() {
            return Some(state().critical_lock());
        }
        let find = |file: &File| {
            file.names(size_of::<usize>()).find(|found| found.1 == name).map(|found| found.0)
        };
        // SAFETY: it has no preconditions.
        let loader = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
        let lasting = search(|module| {
            if loader == 0 || module.dlpi_addr as usize == loader {
                return Some(None);
            }
            find(&File::of(module)?).map(Some)
        });
        // SAFETY: GCC's variable is zeroed and holds its lock. It lasts as long as the caller's code.
        unsafe {
            ptr::with_exposed_provenance::<Lock>(lasting.flatten().or_else(|| find(&own))?).as_ref()
        }
    })
}
