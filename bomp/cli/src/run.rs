//! `keel run`. This process becomes the program, so signals and the exit status need no passing on,
//! unless it is traced.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};
use keel_objects::VERBOSE_VARIABLE;

use crate::files::{find_program, shown};
use crate::installation::{Installation, variable};
use crate::survey::Survey;
use crate::trace::record;

#[derive(clap::Args)]
#[command(after_help = "The exit status is the program's own, or 125 if it is refused.")]
pub(crate) struct Options {
    /// Say on standard error which processes load Keel
    #[arg(long, short)]
    verbose: bool,
    /// Write a timeline that Perfetto opens and `keel report` reads; %p in the name is the process number
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// A command as it is.
pub(crate) fn plain(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// A command that runs on Keel, unless what it loads as it starts cannot.
pub(crate) fn on_keel(keel: &Installation, words: &[OsString]) -> Result<Command> {
    // What cannot be read may yet be run, and the auditor sees each file as it is loaded.
    let program = find_program(&words[0]).filter(|program| program.is_file());
    let survey = program.and_then(|program| Survey::of(keel, &program).ok()).unwrap_or_default();
    if let Some((file, why)) = survey.obstacles.first() {
        bail!("{} {why}", shown(file));
    }
    let mut command = plain(words);
    keel.switch_on(&mut command, survey.thread_local)?;
    Ok(command)
}

pub(crate) fn run(keel: &Installation, options: &Options) -> Result<ExitCode> {
    let mut command = on_keel(keel, &options.command)?;
    if options.verbose {
        command.env(variable(VERBOSE_VARIABLE), "1");
    }
    let error = match &options.trace {
        Some(trace) => match record::run(command, trace)? {
            Ok(status) => return Ok(status),
            Err(error) => error,
        },
        None => command.exec(),
    };
    eprintln!("keel: cannot run {}: {error}", shown(Path::new(&options.command[0])));
    // These are a shell's.
    Ok(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }.into())
}
