//! Where a program's output goes, and what it did.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::process::Outcome;

/// What a program did.
#[derive(Debug, Default)]
pub struct Finished {
    /// How it ended.
    pub outcome: Outcome,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    /// The frames that it logged through `defmt`.
    pub defmt: Vec<u8>,
    /// On a board or in a kernel: what its timeline's drain was given.
    pub recording: Vec<u8>,
}

impl Finished {
    /// The same, if the program succeeded.
    pub fn success(self) -> Result<Self> {
        let Self { outcome, stdout, stderr, .. } = &self;
        ensure!(*outcome == Outcome::Exited(0), "the program {outcome}\n{stdout}{stderr}");
        Ok(self)
    }
}

/// Where a program's output goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streams {
    /// Into its [`Finished`].
    Captured,
    /// To this process's own.
    Shown,
}

impl Streams {
    /// Passes on some of a program's standard output.
    pub(crate) fn output(self, finished: &mut Finished, bytes: &[u8]) -> io::Result<()> {
        self.pass(&mut finished.stdout, io::stdout(), bytes)
    }

    /// Passes on some of its standard error.
    pub(crate) fn error(self, finished: &mut Finished, bytes: &[u8]) -> io::Result<()> {
        self.pass(&mut finished.stderr, io::stderr(), bytes)
    }

    fn pass(self, kept: &mut String, mut own: impl Write, bytes: &[u8]) -> io::Result<()> {
        if self == Self::Shown {
            return own.write_all(bytes).and_then(|()| own.flush());
        }
        kept.push_str(&String::from_utf8_lossy(bytes));
        Ok(())
    }

    /// Runs a command, less a first line of `noise` on its standard error.
    pub(super) fn run(self, command: &mut Command, noise: Option<&str>) -> Result<Finished> {
        let output = match self {
            Self::Captured => command.output(),
            Self::Shown => show(command, noise),
        };
        let output = output.with_context(|| format!("cannot start {command:?}"))?;
        Ok(Finished {
            outcome: Outcome::of(output.status),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).replacen(noise.unwrap_or(""), "", 1),
            ..Finished::default()
        })
    }
}

fn show(command: &mut Command, noise: Option<&str>) -> io::Result<std::process::Output> {
    let Some(noise) = noise else { return command.spawn()?.wait_with_output() };
    let mut child = command.stderr(Stdio::piped()).spawn()?;
    if let Some(mut pipe) = child.stderr.take().map(BufReader::new) {
        let mut first = Vec::new();
        pipe.read_until(b'\n', &mut first)?;
        let own = first.strip_prefix(noise.as_bytes()).unwrap_or(&first);
        io::copy(&mut own.chain(pipe), &mut io::stderr())?;
    }
    child.wait_with_output()
}
