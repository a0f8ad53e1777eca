//! `cargo xtask run`: any OpenMP program in C, on any board or inside any kernel.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use crate::board::Board;
use crate::clang::Cc;
use crate::kernel::Kernel;
use crate::process::{Launch, Outcome};

/// The options of `cargo xtask run`.
#[derive(clap::Args, Debug)]
pub struct Options {
    /// Where to run it
    #[arg(long, default_value = "host", ignore_case = true)]
    board: Board,
    /// Run it inside this kernel instead
    #[arg(long, ignore_case = true, conflicts_with_all = ["board", "example", "cc"])]
    kernel: Option<Kernel>,
    /// How many cores it gets [default: all of the host's, or four]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    cores: Option<u16>,
    /// The compiler
    #[arg(long, default_value = "gcc", ignore_case = true)]
    cc: Cc,
    /// A setting, such as OMP_SCHEDULE=guided
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    env: Vec<(String, String)>,
    /// How long it may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// A directory of headers
    #[arg(short = 'I', value_name = "DIRECTORY")]
    includes: Vec<OsString>,
    /// A macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    macros: Vec<OsString>,
    /// The program's source
    #[arg(value_name = "FILE.c", required_unless_present = "example")]
    files: Vec<PathBuf>,
    /// Run the example kernel in Rust instead; its boot line is the first argument
    #[arg(long, conflicts_with = "files", requires = "board")]
    example: bool,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<String>,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

/// Builds and runs the program, and returns its status.
pub fn run(options: &Options) -> Result<ExitCode> {
    let mut inputs = Vec::new();
    for (flag, values) in [("-I", &options.includes), ("-D", &options.macros)] {
        inputs.extend(values.iter().map(|value| OsString::from_iter([flag.as_ref(), &**value])));
    }
    for file in &options.files {
        ensure!(file.is_file(), "there is no file {file:?}");
        inputs.push(std::path::absolute(file)?.into());
    }
    ensure!(!options.example || options.board != Board::Host, "the example kernel needs a board");
    let toolchain = match options.kernel {
        Some(kernel) => kernel.prepare(options.cores.map(usize::from))?,
        None => options.board.prepare_kernel(if options.example { "example" } else { "openmp" })?,
    };
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("program");
    toolchain.build_with(options.cc, &inputs, &program)?;
    let launch = Launch {
        cores: options.cores.map(usize::from),
        env: options.env.clone(),
        args: options.args.clone(),
        timeout: Duration::from_secs(options.timeout),
        directory: None,
    };
    match toolchain.run(&program, &launch)? {
        Outcome::Exited(status) => Ok(ExitCode::from(status as u8)),
        other => bail!("the program {other}"),
    }
}
