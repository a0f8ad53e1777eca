//! Turning Rust's static libraries into libraries for Linux. Rust cannot version the symbols of a `cdylib`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

/// The oldest glibc that the libraries load on. It is that of `manylinux2014`.
const OLDEST_GLIBC: [u32; 2] = [2, 17];

/// The C library that they are built for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Libc {
    Glibc,
    Musl,
}

impl Libc {
    pub(super) fn compiler(self) -> &'static str {
        if self == Self::Musl { "musl-gcc" } else { "cc" }
    }
}

/// The names that `nm` lists with these flags.
pub(super) fn symbols(sh: &Shell, flags: &str, file: &Path) -> Result<Vec<String>> {
    let flags = flags.split(' ');
    let listing = cmd!(sh, "nm --portability {flags...} {file}").quiet().ignore_stderr().read()?;
    Ok(listing.lines().filter_map(|line| Some(line.split_once(' ')?.0.to_owned())).collect())
}

/// Makes one object of all that the exported symbols and the constructors need. All else is made local, so
/// that it cannot clash with other Rust code.
pub(super) fn combine(
    sh: &Shell,
    libc: Libc,
    inputs: &[&Path],
    is_exported: impl Fn(&str) -> bool,
    object: &Path,
) -> Result<Vec<String>> {
    let mut exports = Vec::new();
    for input in inputs {
        exports.extend(symbols(sh, "--defined-only --extern-only", input)?);
    }
    exports.retain(|name| is_exported(name));
    let (compiler, list) = (libc.compiler(), object.with_extension("exports"));
    let roots =
        exports.iter().filter(|name| !name.contains('@')).map(|name| format!("-Wl,-u,{name}"));
    // Arithmetic for C comes from libgcc: Rust's own would bring a reference to its unwinder.
    let inputs = inputs.iter().flat_map(|input| [input.as_os_str(), "-lgcc".as_ref()]);
    cmd!(sh, "{compiler} -r -nostdlib -Wl,--gc-sections {roots...} {inputs...} -o {object}")
        .quiet()
        .run()?;
    sh.write_file(&list, exports.join("\n") + "\n")?;
    cmd!(sh, "objcopy --keep-global-symbols={list} --strip-debug --remove-section=.llvm* {object}")
        .quiet()
        .run()?;
    Ok(exports)
}

/// For each of glibc's symbols, the version to ask for: the newest that the oldest glibc has, or else the
/// first.
fn glibc_versions(sh: &Shell) -> Result<BTreeMap<String, String>> {
    let mut versions = BTreeMap::<String, Vec<(Vec<u32>, String)>>::new();
    for library in ["libc.so.6", "libpthread.so.0"] {
        let path = PathBuf::from(cmd!(sh, "cc -print-file-name={library}").read()?);
        for symbol in symbols(sh, "--dynamic --defined-only", &path)? {
            let Some((name, version)) = symbol.split_once('@') else { continue };
            let version = version.trim_start_matches('@');
            let number = version.trim_start_matches("GLIBC_").split('.').map(str::parse);
            if let Ok(number) = number.collect() {
                versions.entry(name.into()).or_default().push((number, version.into()));
            }
        }
    }
    let choose = |(name, mut all): (String, Vec<(Vec<u32>, String)>)| {
        all.sort();
        let old = all.iter().rposition(|(number, _)| number[..] <= OLDEST_GLIBC[..]);
        (name, all.swap_remove(old.unwrap_or(0)).1)
    };
    Ok(versions.into_iter().map(choose).collect())
}

/// Before glibc 2.34 these libraries had the functions with these prefixes.
const OLD_LIBRARIES: [(&str, &[&str]); 2] =
    [("libpthread.so.0", &["pthread_"]), ("libdl.so.2", &["dlopen", "dlsym", "dlerror"])];

/// An old loader takes an import only from the library that it names. This makes a stand-in for one of those
/// to link with, if any of its functions is imported.
fn old_library(
    sh: &Shell,
    (soname, prefixes): (&str, &[&str]),
    imports: &[(&String, &String)],
    stub: &Path,
) -> Result<Option<PathBuf>> {
    let (mut code, mut nodes) = (String::new(), BTreeMap::<&str, String>::new());
    for (name, version) in
        imports.iter().filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix)))
    {
        code += &format!("void {name}(void) {{}}\n");
        *nodes.entry(version).or_default() += &format!("{name}; ");
    }
    if nodes.is_empty() {
        return Ok(None);
    }
    let map = stub.with_extension("map");
    sh.write_file(
        &map,
        String::from_iter(
            nodes.iter().map(|(version, names)| format!("{version} {{ {names} }};\n")),
        ),
    )?;
    cmd!(sh, "cc -shared -nostdlib -w -xc - -Wl,-soname,{soname},--version-script={map} -o {stub}")
        .stdin(code)
        .quiet()
        .run()?;
    Ok(Some(stub.into()))
}

/// Links a shared library from an object that `combine` made.
pub(super) fn shared(
    sh: &Shell,
    libc: Libc,
    object: &Path,
    arguments: &[OsString],
    library: &Path,
) -> Result<()> {
    let (versioned, partial) = (object.with_extension("versioned.o"), object.with_extension("so"));
    let versions = if libc == Libc::Glibc { glibc_versions(sh)? } else { BTreeMap::new() };
    let imports = symbols(sh, "--undefined-only", object)?;
    let imports = Vec::from_iter(imports.iter().filter_map(|name| versions.get_key_value(name)));
    let renames =
        imports.iter().map(|(name, version)| format!("--redefine-sym={name}={name}@{version}"));
    cmd!(sh, "objcopy {renames...} {object} {versioned}").quiet().run()?;
    let mut old = Vec::new();
    for library in OLD_LIBRARIES {
        old.extend(old_library(sh, library, &imports, &object.with_extension(library.0))?);
    }
    let compiler = libc.compiler();
    cmd!(
        sh,
        "{compiler} -shared -o {partial} {versioned} {arguments...} {old...}
            -Wl,--gc-sections,--as-needed,--strip-debug,-Bsymbolic
            -Wl,-z,nodelete,-z,defs,-z,now,-z,relro,-z,noexecstack"
    )
    .quiet()
    .run()?;
    // Renamed into place, so that programs that are running keep their copy.
    Ok(std::fs::rename(partial, library)?)
}

/// The bytes in a library's `.text` section.
pub fn code_size(library: &Path) -> Result<u64> {
    let sh = crate::workspace::shell()?;
    let sections = cmd!(sh, "size -A {library}").read()?;
    let text =
        sections.lines().find_map(|line| line.strip_prefix(".text ")?.split_whitespace().next());
    Ok(text.unwrap_or_default().parse()?)
}
