//! `cargo xtask dist`: what C programs and their owners need, in `target/dist`.

mod command;
mod embed;
mod link;
mod shared;
mod tree;

use anyhow::Result;
use clap::ValueEnum;
pub use command::{auditor, keel};
pub use embed::{Build, libbomp};
pub use link::code_size;
pub use shared::{OTHER_NAMES, SONAME, for_musl, libgomp};
use tree::build;
pub use tree::directory;

use crate::workspace::shell;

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
    /// Build libbomp-tools.a in place of libbomp.a; it has timelines and OMPT too
    #[arg(long)]
    tools: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    /// The library for Linux under all its names, omp.h, and the pkg-config and CMake files
    Libgomp,
    /// That library for musl, in lib/musl; it is built only if it is named
    Musl,
    /// libbomp.a, bomp.h and omp.h
    Libbomp,
    /// The keel command, and the library that it runs programs on
    Keel,
    /// The pstat-top program
    PstatTop,
}

/// Builds the chosen parts.
pub fn run(options: &Options) -> Result<()> {
    let only = options.target.as_ref().map(|_| Part::Libbomp).or(options.only);
    let wanted = |part| only.is_none_or(|only| only == part);
    if wanted(Part::Libbomp) {
        let build = if options.tools { Build::Tools } else { Build::Plain };
        build.libbomp(options.target.as_deref(), options.code_model.as_deref())?;
    }
    if wanted(Part::Libgomp) {
        libgomp()?;
    }
    if wanted(Part::Keel) {
        keel()?;
    }
    if only == Some(Part::Musl) {
        for_musl()?;
    }
    if wanted(Part::PstatTop) {
        let sh = shell()?;
        let program = build(&sh, "pstat-top", "release")?.join("pstat-top");
        sh.copy_file(program, sh.create_dir(directory().join("bin"))?)?;
    }
    eprintln!("built {}", directory().display());
    Ok(())
}
