//! Building with Clang. It compiles, and the board's own toolchain links.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::board::Toolchain;
use crate::process::read;
use crate::workspace::{root, search_path};
use crate::{dist, setup};

/// A family of compilers, with its own ABI for OpenMP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Cc {
    /// GCC
    #[default]
    Gcc,
    /// Clang, and Flang for Fortran
    Clang,
}

/// Provides one of LLVM 22's drivers: `clang`, `clang++` or `flang`.
pub fn llvm_driver(name: &str) -> Result<Command> {
    setup::ensure(name.trim_end_matches('+'))?;
    let mut command = Command::new(format!("{name}-22"));
    command.env("PATH", search_path());
    Ok(command)
}

impl Toolchain {
    /// Clang, with the flags for OpenMP and the board.
    pub fn clang(&self) -> Result<Command> {
        let mut clang = llvm_driver("clang")?;
        clang.arg("-fopenmp").arg("-I").arg(root().join("bomp/omp/include"));
        let Some(target) = self.board().target() else { return Ok(clang) };
        // The processor and the C library are those of the board's GCC.
        let mut gcc = self.compiler("gcc");
        clang.arg(format!("--target={}", target.replace("riscv64gc", "riscv64")));
        clang.args(gcc.get_args().filter(|flag| flag.as_encoded_bytes().starts_with(b"-m")));
        let searched = gcc.args(["-E", "-v", "-xc", "-"]).stdin(Stdio::null()).output()?.stderr;
        let searched = String::from_utf8_lossy(&searched);
        let headers = searched.lines().find(|line| {
            line.starts_with(" /") && line.ends_with("/include") && line.contains("picolibc")
        });
        clang
            .arg("-isystem")
            .arg(headers.context("the board's GCC does not find picolibc")?.trim());
        clang.args(["-nostdlibinc", "-fno-pic", "-ftls-model=local-exec"]);
        // Relaxed code has relocations in its debugging information on which binutils 2.40 crashes.
        clang.args(target.starts_with("riscv").then_some("-mno-relax"));
        clang.args(target.starts_with("thumb").then_some("-fshort-enums"));
        Ok(clang)
    }

    /// As [`build`](Self::build), with either compiler.
    pub fn build_with(&self, cc: Cc, inputs: &[impl AsRef<OsStr>], program: &Path) -> Result<()> {
        if cc == Cc::Gcc {
            return self.build(inputs, program);
        }
        let is_source = |input: &&OsStr| Path::new(input).extension().is_some_and(|end| end == "c");
        let (sources, mut rest): (Vec<_>, Vec<_>) =
            inputs.iter().map(AsRef::as_ref).partition(is_source);
        let flags =
            Vec::from_iter(rest.extract_if(.., |input| input.as_encoded_bytes().starts_with(b"-")));
        let (scratch, mut objects) = (tempfile::tempdir()?, Vec::<OsString>::new());
        for (index, source) in sources.iter().enumerate() {
            let object = scratch.path().join(format!("{index}.o"));
            read(
                self.clang()?.args(["-O2", "-c"]).args(&flags).arg(source).arg("-o").arg(&object),
            )?;
            objects.push(object.into());
        }
        objects.extend(rest.iter().chain(&flags).map(OsString::from));
        objects.extend(self.library_directory().map(|lib| lib.join(dist::SONAME).into()));
        self.build(&objects, program)
    }
}
