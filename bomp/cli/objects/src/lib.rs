//! What an ELF file has to do with OpenMP. The `keel` command asks before a program starts, and its
//! auditor as each file is loaded, so this needs no allocator.

#![no_std]
#![forbid(unsafe_code)]

use core::fmt;

use elf::ElfBytes;
use elf::abi::{ET_DYN, ET_EXEC, PF_R, PF_W, PT_INTERP, PT_LOAD, PT_TLS, STB_WEAK};
use elf::endian::AnyEndian;
use elf::gnu_symver::SymbolVersionTable;
use elf::symbol::Symbol;

/// The variable that tells the auditor where Keel's library is.
pub const LIBRARY_VARIABLE: &core::ffi::CStr = c"KEEL_LIBRARY";
/// If this is set, the auditor says which processes load Keel.
pub const VERBOSE_VARIABLE: &core::ffi::CStr = c"KEEL_VERBOSE";
/// If this is set, the auditor creates the file that it names when a process loads Keel.
pub const MARK_VARIABLE: &core::ffi::CStr = c"KEEL_MARK";
/// The status of a program that is refused. It is the one with which `env` says that it failed itself.
pub const REFUSED: u8 = 125;

/// Only a runtime defines such names.
const RESERVED: [&str; 6] = ["GOMP_", "GOACC_", "__kmp", "kmp_", "kmpc_", "ompc_"];
/// A runtime has one of these, to begin a region.
const FORKS: [&str; 3] = ["GOMP_parallel", "GOMP_parallel_start", "__kmpc_fork_call"];

/// Whether a path is that of libgomp, libomp or libiomp5, with any version and with the hashes that
/// Python's packaging adds.
pub fn is_runtime_name(path: &[u8]) -> bool {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let mut parts = name.split(|&byte| byte == b'.');
    let mut words = parts.next().unwrap_or_default().split(|&byte| byte == b'-');
    matches!(words.next(), Some(b"libgomp" | b"libomp" | b"libomp5" | b"libiomp5"))
        && words.all(|hash| hash.iter().all(u8::is_ascii_hexdigit))
        && parts.next() == Some(b"so")
        && parts.all(|number| number.iter().all(u8::is_ascii_digit))
}

/// Shows bytes so that they cannot control a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a [u8]);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| {
            for letter in chunk.valid().chars() {
                if letter.is_control() {
                    write!(f, "{}", letter.escape_default())
                } else {
                    write!(f, "{letter}")
                }?;
            }
            write!(f, "{}", chunk.invalid().escape_ascii())
        })
    }
}

/// A symbol that a file asks of an OpenMP runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Import<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its version, if the file was linked with a runtime.
    pub version: Option<&'a str>,
}

impl Import<'_> {
    /// Whether nothing but a runtime could give it. Other libraries have names that begin with `omp_` too.
    pub fn is_certain(&self) -> bool {
        self.version.is_some() || RESERVED.iter().any(|prefix| self.name.starts_with(prefix))
    }
}

impl fmt::Display for Import<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(self.name.as_bytes()).fmt(f)?;
        self.version.map_or(Ok(()), |version| write!(f, "@{}", Escaped(version.as_bytes())))
    }
}

/// A program or a shared library.
#[derive(Debug)]
pub struct Object<'a> {
    file: ElfBytes<'a, AnyEndian>,
    versions: Option<SymbolVersionTable<'a, AnyEndian>>,
}

impl<'a> Object<'a> {
    /// `None` for any other file. Parts that are damaged count as absent.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let file = ElfBytes::<AnyEndian>::minimal_parse(bytes).ok()?;
        [ET_EXEC, ET_DYN]
            .contains(&file.ehdr.e_type)
            .then(|| Self { versions: file.symbol_version_table().ok().flatten(), file })
    }

    /// Whether one process could load both.
    pub fn is_for_same_machine(&self, other: &Object<'_>) -> bool {
        let (own, other) = (&self.file.ehdr, &other.file.ehdr);
        (own.class, own.endianness, own.e_machine)
            == (other.class, other.endianness, other.e_machine)
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = elf::segment::ProgramHeader> {
        self.file.segments().into_iter().flatten().filter(move |segment| segment.p_type == kind)
    }

    /// The path of the loader that a program asks for.
    pub fn interpreter(&self) -> Option<&'a [u8]> {
        self.file
            .segment_data(&self.segments(PT_INTERP).next()?)
            .ok()?
            .split(|&byte| byte == 0)
            .next()
    }

    /// The bytes of its thread-local data, with what aligning that may take.
    pub fn thread_local_size(&self) -> u64 {
        self.segments(PT_TLS).next().map_or(0, |data| data.p_memsz.saturating_add(data.p_align))
    }

    /// The parts that hold its strings: those that are only read, or if there are none, its code.
    pub fn constants(&self) -> impl Iterator<Item = &'a [u8]> {
        let are_apart = self.segments(PT_LOAD).filter(|part| part.p_flags == PF_R).count() > 1;
        let wanted = move |flags: u32| if are_apart { flags == PF_R } else { flags & PF_W == 0 };
        self.segments(PT_LOAD)
            .filter(move |part| wanted(part.p_flags))
            .filter_map(|part| self.file.segment_data(&part).ok())
    }

    /// Those of its dynamic symbols that are `wanted`, with their numbers and names.
    fn symbols(&self, wanted: fn(&Symbol) -> bool) -> impl Iterator<Item = (usize, &'a str)> {
        self.file.dynamic_symbol_table().ok().flatten().into_iter().flat_map(
            move |(symbols, names)| {
                let chosen =
                    symbols.into_iter().enumerate().filter(move |(_, symbol)| wanted(symbol));
                chosen.filter_map(move |(index, symbol)| {
                    Some((index, names.get(symbol.st_name as usize).ok()?))
                })
            },
        )
    }

    /// The numbers of its definitions of a name. Only the start of each other name is read.
    fn definitions(&self, name: &str) -> impl Iterator<Item = usize> {
        let table = self.file.dynamic_symbol_table().ok().flatten();
        let headers = self.file.section_headers();
        let strings = headers.and_then(|all| {
            let symbols = all.iter().find(|section| section.sh_type == elf::abi::SHT_DYNSYM)?;
            Some(self.file.section_data(&all.get(symbols.sh_link as usize).ok()?).ok()?.0)
        });
        let is_named = move |symbol: &Symbol| {
            let rest = strings
                .and_then(|all| all.get(symbol.st_name as usize..)?.strip_prefix(name.as_bytes()));
            rest.is_some_and(|rest| rest.first() == Some(&0))
        };
        let symbols = table.into_iter().flat_map(|(symbols, _)| symbols.into_iter().enumerate());
        symbols
            .filter(move |(_, symbol)| !symbol.is_undefined() && is_named(symbol))
            .map(|(index, _)| index)
    }

    /// Whether it defines a name, under any version. That is quick, where it has a hash table.
    pub fn defines(&self, name: &str) -> bool {
        let hashed = self.file.find_common_data().ok().and_then(|data| {
            Some(
                data.gnu_hash?
                    .find(name.as_bytes(), &data.dynsyms?, &data.dynsyms_strs?)
                    .ok()?
                    .is_some_and(|found| !found.1.is_undefined()),
            )
        });
        hashed.unwrap_or_else(|| self.definitions(name).next().is_some())
    }

    /// Whether the loader would find an import here.
    pub fn provides(&self, import: Import<'_>) -> bool {
        let Some(wanted) = import.version else { return self.defines(import.name) };
        let Some(versions) = &self.versions else { return false };
        let version = |index| versions.get_definition(index).ok()??.names.next()?.ok();
        self.definitions(import.name).any(|index| version(index) == Some(wanted))
    }

    /// Whether it offers others an OpenMP runtime. A tool that wraps one has only the entry points.
    pub fn exports_runtime(&self) -> bool {
        self.defines("omp_get_num_threads") && FORKS.iter().any(|name| self.defines(name))
    }

    /// Whether it is a runtime and nothing else, whatever it is called. Each has GCC's symbol versions,
    /// which a library that has been linked with a static one has not.
    pub fn is_runtime(&self) -> bool {
        self.exports_runtime()
            && self.provides(Import { name: "GOMP_barrier", version: Some("GOMP_1.0") })
    }

    /// What it cannot run without, and may want from an OpenMP runtime.
    pub fn imports(&self) -> impl Iterator<Item = Import<'_>> {
        let needed = self.symbols(|symbol| symbol.is_undefined() && symbol.st_bind() != STB_WEAK);
        needed.filter_map(move |(index, name)| {
            let is_like_openmp =
                RESERVED.iter().chain(&["omp", "acc_"]).any(|prefix| name.starts_with(prefix));
            if !is_like_openmp && !name.starts_with("___kmp") {
                return None;
            }
            match self
                .versions
                .as_ref()
                .and_then(|versions| versions.get_requirement(index).ok()?)
            {
                // A runtime that is known only by its contents has these versions too.
                Some(needed) => (is_runtime_name(needed.file.as_bytes())
                    || is_runtime_version(needed.name))
                .then_some(Import { name, version: Some(needed.name) }),
                None => Some(Import { name, version: None })
                    .filter(|import| import.is_certain() || name.starts_with("omp_")),
            }
        })
    }
}

fn is_runtime_version(version: &str) -> bool {
    version == "VERSION"
        || ["GOMP_", "OMP_", "GOACC_", "OACC_"].iter().any(|prefix| version.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::string::ToString;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn runtimes_are_known_by_their_names_and_their_neighbours_are_not() {
        let runtimes = "libgomp.so.1 /a/libgomp.so.1.0.0 libgomp-e985bcbb.so.1.0.0 libgomp-a3-24e2ab19.so.1 libomp.so libomp.so.5 libomp5.so libiomp5.so";
        let others = "libomptarget.so libompd.so libgomp-plugin-nvptx.so.1 libiomp5_db.so libgomp.a libomp.so.bak libgomp.so.1/x libompl.so";
        assert!(runtimes.split(' ').all(|name| is_runtime_name(name.as_bytes())));
        assert!(!others.split(' ').any(|name| is_runtime_name(name.as_bytes())));
    }

    #[test]
    fn a_name_cannot_control_a_terminal() {
        assert_eq!(Escaped(b"caf\xc3\xa9\x1b[2J\n\xff").to_string(), "caf\u{e9}\\u{1b}[2J\\n\\xff");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 200, failure_persistence: None, ..Config::default() })]

        /// The headers and the tables of symbols are at the two ends of a file.
        #[test]
        fn no_damage_makes_it_panic(damage in prop::collection::vec((-3000_isize..6000, any::<u8>()), 0..60)) {
            let mut bytes = std::fs::read("/bin/sh").unwrap();
            let length = bytes.len() as isize;
            damage.iter().for_each(|&(place, byte)| bytes[place.rem_euclid(length) as usize] = byte);
            if let Some(object) = Object::parse(&bytes) {
                prop_assert!(!object.is_runtime() && object.imports().count() == 0);
                let _ = (object.interpreter(), object.thread_local_size(), object.constants().count());
            }
        }
    }
}
