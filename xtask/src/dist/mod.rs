//! `cargo xtask dist`: what C programs and their owners need, in `target/dist`.

mod embed;
mod tree;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
pub use embed::libbomp;
pub use tree::directory;
use tree::headers;
use xshell::{Shell, cmd};

use crate::workspace::{lock, shell, target_dir};

/// The drop-in's file name and soname.
pub const SONAME: &str = "libgomp.so.1";

/// The options of `cargo xtask dist`.
#[derive(clap::Args, Debug)]
pub struct Options {
    /// Build just this part
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
    /// Build just libbomp.a, in lib/TARGET, for a Rust target such as riscv64gc-unknown-none-elf
    #[arg(long, conflicts_with = "only")]
    target: Option<String>,
    /// The kernel's code model, if it is not the target's
    #[arg(long, value_name = "MODEL", requires = "target", value_parser = ["tiny", "small", "kernel", "medium", "large"])]
    code_model: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    /// libgomp.so.1, omp.h and the pkg-config file
    Libgomp,
    /// libbomp.a, bomp.h and omp.h
    Libbomp,
    /// The pstat-top program
    PstatTop,
}

/// Builds the chosen parts.
pub fn run(options: &Options) -> Result<()> {
    let only = options.target.as_ref().map(|_| Part::Libbomp).or(options.only);
    let wanted = |part| only.is_none_or(|only| only == part);
    if wanted(Part::Libbomp) {
        libbomp(options.target.as_deref(), options.code_model.as_deref())?;
    }
    if wanted(Part::Libgomp) {
        libgomp()?;
    }
    if wanted(Part::PstatTop) {
        let sh = shell()?;
        let program = build(&sh, "pstat-top", "release")?.join("pstat-top");
        sh.copy_file(program, sh.create_dir(directory().join("bin"))?)?;
    }
    eprintln!("built {}", directory().display());
    Ok(())
}

/// Builds a package and returns the directory of its files. Cargo has a build directory of its
/// own for this, as it would put those of the profile `dist` in `target/dist`.
fn build(sh: &Shell, package: &str, profile: &str) -> Result<PathBuf> {
    let ship = target_dir().join("ship");
    cmd!(sh, "cargo build --package {package} --profile {profile} --target-dir {ship}")
        .quiet()
        .run()?;
    Ok(ship.join(profile))
}

/// Builds the drop-in with its header, and returns the directory that holds the library.
pub fn libgomp() -> Result<PathBuf> {
    let sh = shell()?;
    let lib = directory().join("lib");
    let _lock = lock(&lib)?;
    let archive = build(&sh, "bomp-libgomp", "dist")?.join("libbomp_libgomp.a");
    link(&sh, &archive, &lib)?;
    let for_linkers = lib.join("libgomp.so");
    if !for_linkers.is_symlink() {
        symlink(SONAME, for_linkers)?;
    }
    sh.write_file(lib.join("pkgconfig/keel-gomp.pc"), pkg_config())?;
    headers(&sh)?;
    Ok(lib)
}

/// Turns the static library into a shared one. Rust cannot version the symbols of a `cdylib`.
fn link(sh: &Shell, archive: &Path, lib: &Path) -> Result<()> {
    // Renamed into place, so that programs that are running keep their copy.
    let partial = archive.with_file_name(SONAME);
    cmd!(
        sh,
        "cc -shared -o {partial} -Wl,--whole-archive {archive} -Wl,--no-whole-archive
            -Wl,-soname,{SONAME} -Wl,--version-script=bomp/libgomp/libgomp.map
            -Wl,--gc-sections,--as-needed,--strip-debug,-Bsymbolic
            -Wl,-z,nodelete,-z,defs,-z,now,-z,relro,-z,noexecstack -pthread"
    )
    .quiet()
    .run()?;
    Ok(std::fs::rename(partial, lib.join(SONAME))?)
}

/// Paths are relative to the file, so that the directory can be moved.
fn pkg_config() -> String {
    let version = env!("CARGO_PKG_VERSION");
    format!(
        "prefix=${{pcfiledir}}/../..
libdir=${{prefix}}/lib
includedir=${{prefix}}/include

Name: keel-gomp
Description: Keel's OpenMP runtime, with the ABI of libgomp
Version: {version}
Cflags: -fopenmp -I${{includedir}}
Libs: -L${{libdir}} -Wl,-rpath,${{libdir}} -lgomp
"
    )
}
