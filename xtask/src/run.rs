//! `cargo xtask run`: any OpenMP program in C, on any board or inside any kernel.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::board::{Board, Streams, debugging};
use crate::clang::Cc;
use crate::dist::Build;
use crate::kernel::Kernel;
use crate::process::{Launch, Outcome};
use crate::{setup, trace};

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
    /// How long it may take [default: 600, or a day with --gdb]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// A directory of headers
    #[arg(short = 'I', value_name = "DIRECTORY")]
    includes: Vec<OsString>,
    /// A macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    macros: Vec<OsString>,
    /// More flags for the compiler, as a shell would split them
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cflags: Vec<String>,
    /// Leave the program, the emulator's command and for x86_64 a bootable image in this directory
    #[arg(long, value_name = "DIRECTORY", conflicts_with = "kernel")]
    keep: Option<PathBuf>,
    /// Write a timeline that Perfetto opens and `keel report` reads
    #[arg(long, value_name = "FILE", conflicts_with = "example")]
    trace: Option<PathBuf>,
    /// Wait for a debugger, and print the command that attaches one
    #[arg(long, requires = "board", conflicts_with = "kernel")]
    gdb: bool,
    /// The program's source, in C or C++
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
    let is_board = options.board != Board::Host;
    let is_cxx = |file: &PathBuf| {
        file.extension().is_some_and(|end| ["cc", "cpp", "cxx", "C"].iter().any(|cxx| end == *cxx))
    };
    if options.files.iter().any(is_cxx) {
        setup::ensure_listed([format!(
            "c++-{}",
            if is_board { options.board.name() } else { "x86_64" }
        )])?;
        let flags = if is_board { &["-fno-exceptions", "-fno-rtti"][..] } else { &["-lstdc++"] };
        inputs.extend(flags.iter().map(OsString::from));
    }
    inputs.extend(
        (options.gdb || options.keep.is_some() || options.trace.is_some()).then(|| "-g".into()),
    );
    for flags in &options.cflags {
        let words = shlex::split(flags)
            .with_context(|| format!("--cflags {flags:?} has a quote that is not closed"))?;
        inputs.extend(words.into_iter().map(OsString::from));
    }
    ensure!(
        !options.gdb || is_board,
        "--gdb needs a board; on the host, use --keep and run gdb on the program"
    );
    ensure!(!options.example || options.board != Board::Host, "the example kernel needs a board");
    let has_tool = |file: &PathBuf| {
        std::fs::read(file)
            .is_ok_and(|text| String::from_utf8_lossy(&text).contains("ompt_start_tool"))
    };
    let has_tools = options.trace.is_some() || options.files.iter().any(has_tool);
    let (build, package) =
        if has_tools { (Build::Tools, "tools") } else { (Build::Plain, "openmp") };
    let toolchain = match options.kernel {
        Some(kernel) => kernel.prepare_build(options.cores.map(usize::from), build)?,
        None => options.board.prepare_kernel(if options.example { "example" } else { package })?,
    };
    let scratch = tempfile::tempdir()?;
    let directory = std::path::absolute(options.keep.as_deref().unwrap_or(scratch.path()))?;
    std::fs::create_dir_all(&directory).with_context(|| format!("cannot make {directory:?}"))?;
    let program = directory.join("program");
    toolchain.build_with(options.cc, &inputs, &program)?;
    let launch = Launch {
        cores: options.cores.map(usize::from),
        env: options.env.clone(),
        args: options.args.clone(),
        timeout: Duration::from_secs(options.timeout.unwrap_or(if options.gdb {
            86_400
        } else {
            600
        })),
        directory: is_board.then(|| directory.clone()),
        emulator: debugging::WAIT_FOR_GDB
            .into_iter()
            .filter(|_| options.gdb)
            .map(String::from)
            .collect(),
    };
    if options.keep.is_some() && options.board == Board::X86_64 {
        debugging::write_boot_image(&program, &launch.records(), &directory)?;
    }
    if options.gdb {
        eprintln!(
            "waiting for:\n  {}",
            debugging::attach_command(options.board == Board::CortexM33, &program, &directory)?
        );
    }
    let outcome = match &options.trace {
        Some(file) => trace::run(&toolchain, &program, &launch, Streams::Shown, file)?.outcome,
        None => toolchain.run(&program, &launch)?,
    };
    match outcome {
        Outcome::Exited(status) => Ok(ExitCode::from(status as u8)),
        other => bail!("the program {other}"),
    }
}
