//! Running programs under a time limit.

use std::borrow::BorrowMut;
use std::ffi::OsStr;
use std::fmt;
use std::io::stderr;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::workspace::search_path;

/// The status with which timeout(1) reports that time ran out.
const TIMED_OUT: i32 = 124;

/// How to start an OpenMP program, on the host or on a board.
#[derive(Clone, Debug)]
pub struct Launch {
    /// How many cores it gets, if not the machine's default.
    pub cores: Option<usize>,
    /// Its settings.
    pub env: Vec<(String, String)>,
    /// Its arguments.
    pub args: Vec<String>,
    /// How long it may take.
    pub timeout: Duration,
    /// Where it runs on the host, if not in the working directory. On a board: where the emulator runs, and
    /// where its command is left as `run.sh`.
    pub directory: Option<PathBuf>,
    /// On a board: more options for the emulator.
    pub emulator: Vec<String>,
}

impl Launch {
    /// On so many cores.
    pub fn on(cores: usize) -> Self {
        Self { cores: Some(cores), ..Self::default() }
    }

    /// With one more setting.
    #[must_use]
    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// With one more argument.
    #[must_use]
    pub fn arg(mut self, argument: impl Into<String>) -> Self {
        self.args.push(argument.into());
        self
    }

    /// As an emulated kernel reads it: each record is `E` and a setting, or `A` and an argument, and
    /// ends with a zero.
    pub(crate) fn records(&self) -> String {
        let settings = self.env.iter().map(|(name, value)| format!("E{name}={value}\0"));
        settings.chain(self.args.iter().map(|argument| format!("A{argument}\0"))).collect()
    }
}

impl Default for Launch {
    fn default() -> Self {
        Self {
            cores: None,
            env: Vec::new(),
            args: Vec::new(),
            timeout: Duration::from_secs(120),
            directory: None,
            emulator: Vec::new(),
        }
    }
}

/// How a program ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    /// By itself, with this status.
    Exited(i32),
    /// By this signal.
    Killed(i32),
    /// It was stopped at its time limit.
    TimedOut,
    /// Its emulator ended before it did.
    #[default]
    Stopped,
}

impl Outcome {
    /// What the status of a command from [`limited`] means.
    pub fn of(status: ExitStatus) -> Self {
        match status.code() {
            Some(TIMED_OUT) => Self::TimedOut,
            Some(code) => Self::Exited(code),
            None => Self::Killed(status.signal().unwrap_or_default()),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with status {code}"),
            Self::Killed(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => f.write_str("ran out of time"),
            Self::Stopped => f.write_str("did not finish, as its emulator stopped"),
        }
    }
}

/// A command that runs `program` for at most `limit`. It stays in the terminal's foreground, so
/// that it can be interrupted.
pub fn limited(program: impl AsRef<OsStr>, limit: Duration) -> Command {
    let mut command = Command::new("timeout");
    command
        .env("PATH", search_path())
        .args(["--foreground", "--kill-after=5"])
        .arg(limit.as_secs_f64().to_string())
        .arg(program);
    command
}

/// Runs a command that must succeed and returns its standard output. The error holds all that it
/// printed.
pub fn read(command: &mut Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    ensure!(
        output.status.success(),
        "{command:?} {}\n{stdout}{}",
        Outcome::of(output.status),
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    Ok(stdout.into_owned())
}

/// Runs a command with its output on standard error: standard output belongs to users' programs.
pub(crate) fn show(mut command: impl BorrowMut<Command>) -> Result<()> {
    let command = command.borrow_mut();
    let status = command.stdout(stderr()).status()?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

/// Whether a program of this name is on the `PATH`, or was unpacked by set-up.
pub fn exists(program: &str) -> bool {
    std::env::split_paths(&search_path()).any(|directory| directory.join(program).is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(script: &str, limit: Duration) -> Outcome {
        Outcome::of(limited("sh", limit).args(["-c", script]).status().unwrap())
    }

    #[test]
    fn tells_the_three_endings_apart() {
        let long = Duration::from_secs(60);
        assert_eq!(outcome("exit 3", long), Outcome::Exited(3));
        assert_eq!(outcome("kill -TERM $$", long), Outcome::Killed(15));
        let short = Duration::from_millis(20);
        assert_eq!(outcome("exec sleep 60", short), Outcome::TimedOut);
    }
}
