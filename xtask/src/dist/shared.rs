//! The library for Linux under all its names, shared and static, with its pkg-config and CMake files.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use super::link::{self, Libc};
use super::tree::{build_with, directory, headers};
use crate::workspace::{lock, shell, target_dir};
use crate::{setup, sysroot};

/// The library's file name and soname.
pub const SONAME: &str = "libgomp.so.1";
/// Its other names. The loader knows a file by its inode, so a process has one instance of them all.
pub const OTHER_NAMES: [&str; 5] =
    ["libgomp.so", "libgomp.so.1.0.0", "libomp.so", "libomp.so.5", "libiomp5.so"];

const EXPORTS: [&str; 11] = [
    "GOMP_",
    "GOACC_",
    "acc_",
    "omp_",
    "ompc_",
    "kmp_",
    "kmpc_",
    "__kmpc_",
    ".gomp_critical_user_",
    "old_",
    FOR_LLVM,
];
/// Before the name of a routine: what programs that were built for LLVM's runtime get in its place.
const FOR_LLVM: &str = "bomp_llvm_";
/// A new program may have been built with any `omp.h`, so it gets the nest lock that fits in all of them.
const SAFER_FOR_LLVM: &str = "omp_init_nest_lock";

/// The runtime has no long loops, and what must be inlined says so. These save a tenth of its code.
const COMPACT: [&str; 4] = [
    "-Cno-vectorize-loops",
    "-Cllvm-args=-unroll-runtime=false",
    "-Cllvm-args=-unroll-threshold=20",
    "-Cllvm-args=-inline-threshold=85",
];

const VERSIONS: &str = "bomp/shared/versions.map";
const WIDE_ATOMICS: &str = "bomp/shared/src/wide_atomics.c";

/// Builds the library with its header, and returns the directory that holds it.
pub fn libgomp() -> Result<PathBuf> {
    let (sh, lib) = (shell()?, directory().join("lib"));
    let _lock = lock(&lib)?;
    let archive = build_with(&sh, "bomp-shared", "dist", &COMPACT)?.join("libbomp_shared.a");
    libraries(&sh, Libc::Glibc, &archive, &lib)?;
    for (template, name) in [
        ("keel.pc", "pkgconfig/keel.pc"),
        ("keel.pc", "pkgconfig/keel-gomp.pc"),
        ("KeelConfig.cmake", "cmake/Keel/KeelConfig.cmake"),
        ("KeelConfigVersion.cmake", "cmake/Keel/KeelConfigVersion.cmake"),
    ] {
        let text = sh.read_file(Path::new("bomp/shared/package").join(template))?;
        let text = text.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        if sh.read_file(lib.join(name)).ok().as_ref() != Some(&text) {
            sh.write_file(lib.join(name), text)?;
        }
    }
    headers(&sh)?;
    Ok(lib)
}

/// The same for musl on this processor, in `lib/musl`.
pub fn for_musl() -> Result<PathBuf> {
    setup::ensure("musl")?;
    let (sh, lib, ship) = (shell()?, directory().join("lib/musl"), target_dir().join("ship"));
    let (_lock, target) = (lock(&lib)?, sysroot::host()?.replace("-gnu", "-musl"));
    cmd!(sh, "cargo build -Zbuild-std=core --package bomp-shared --profile dist --target {target} --target-dir {ship}")
        .envs(sysroot::source()?)
        .env("RUSTFLAGS", "-Ctarget-feature=-crt-static")
        .quiet()
        .run()?;
    libraries(&sh, Libc::Musl, &ship.join(target).join("dist/libbomp_shared.a"), &lib)?;
    headers(&sh)?;
    Ok(lib)
}

fn libraries(sh: &Shell, libc: Libc, archive: &Path, lib: &Path) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    let recipe = [include_str!("shared.rs"), include_str!("link.rs")];
    let sources = [sh.read_file(VERSIONS)?, sh.read_file(WIDE_ATOMICS)?];
    (archive.metadata()?.modified()?, sources, recipe).hash(&mut hasher);
    let (stamp, inputs) = (archive.with_extension("linked"), hasher.finish().to_string());
    if lib.join(SONAME).exists() && sh.read_file(&stamp).is_ok_and(|linked| linked == inputs) {
        return Ok(());
    }

    let (compiler, atomics) = (libc.compiler(), archive.with_file_name("wide_atomics.o"));
    cmd!(sh, "{compiler} -Os -Wall -Werror -fPIC -fno-asynchronous-unwind-tables -fcx-fortran-rules -c {WIDE_ATOMICS} -o {atomics}")
        .quiet()
        .run()?;
    let object = archive.with_file_name("keel.o");
    let is_exported = |name: &str| EXPORTS.iter().any(|prefix| name.starts_with(prefix));
    let exports = link::combine(sh, libc, &[&atomics, archive], is_exported, &object)?;
    shared(sh, libc, &object, &exports, lib)?;
    for name in ["libgomp.a", "libomp.a", "libiomp5.a"] {
        archive_of(sh, &object, &exports, &lib.join(name))?;
    }
    Ok(sh.write_file(stamp, inputs)?)
}

fn shared(sh: &Shell, libc: Libc, object: &Path, exports: &[String], lib: &Path) -> Result<()> {
    // A version script gives a symbol one version. Assignments in a linker script give it others.
    let (mut script, mut renames) = (String::new(), Vec::new());
    let is_standard = |name: &&String| name.starts_with("GOMP_") || name.starts_with("omp_");
    for name in exports.iter().filter(is_standard).filter(|name| !name.contains('@')) {
        let special = format!("{FOR_LLVM}{name}");
        let function = if exports.contains(&special) { &special } else { name };
        script += &format!("EXTERN({function})\n");
        if function == &special && name.starts_with(SAFER_FOR_LLVM) {
            let version = if name == SAFER_FOR_LLVM { "OMP_3.0" } else { "OMP_4.5" };
            renames.push(format!("--redefine-sym={name}=gcc_{name}"));
            script += &format!("EXTERN(gcc_{name})\n");
            script +=
                &format!("\"{name}@{version}\" = gcc_{name};\n\"{name}@@VERSION\" = {function};\n");
        } else if name != "omp_control_tool" {
            script += &format!("\"{name}@VERSION\" = {function};\n");
        }
        if name.contains("_uid") {
            script += &format!("\"{name}@OMP_6.0\" = {name};\n");
        }
    }
    let (renamed, aliases) = (object.with_file_name("shared.o"), object.with_extension("ld"));
    cmd!(sh, "objcopy {renames...} {object} {renamed}").quiet().run()?;
    sh.write_file(&aliases, script)?;
    let flags = format!("-Wl,-soname,{SONAME},--version-script={VERSIONS}");
    link::shared(sh, libc, &renamed, &[aliases.into(), OsString::from(flags)], &lib.join(SONAME))?;
    for name in OTHER_NAMES.map(|name| lib.join(name)).iter().filter(|name| !name.is_symlink()) {
        symlink(SONAME, name)?;
    }
    Ok(())
}

/// An archive has no versions, so each symbol is the one that the library of that name would give.
fn archive_of(sh: &Shell, object: &Path, exports: &[String], archive: &Path) -> Result<()> {
    let mut changes = Vec::new();
    for name in exports {
        match name.strip_prefix(FOR_LLVM) {
            Some(routine)
                if routine.starts_with(SAFER_FOR_LLVM) || !archive.ends_with("libgomp.a") =>
            {
                changes.push(format!("--redefine-sym={routine}=gcc_{routine}"));
                changes.push(format!("--localize-symbol=gcc_{routine}"));
                changes.push(format!("--redefine-sym={name}={routine}"));
            }
            _ if name.contains('@') => changes.push(format!("--strip-symbol={name}")),
            _ if name.starts_with("old_") => changes.push(format!("--localize-symbol={name}")),
            _ => {}
        }
    }
    let (member, partial) = (object.with_file_name("static.o"), object.with_extension("a"));
    cmd!(sh, "objcopy {changes...} {object} {member}").quiet().run()?;
    cmd!(sh, "ar rcsD {partial} {member}").quiet().run()?;
    Ok(std::fs::rename(partial, archive)?)
}
