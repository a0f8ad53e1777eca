//! Running a program with a timeline, wherever it runs.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::board::{Board, Finished, Streams, Toolchain};
use crate::process::Launch;
use crate::workspace::{shell, target_dir};

/// What each piece of a recording begins with.
const CHUNK: &[u8] = b"KTC1";

/// Builds the `keel` command alone and in the quickest way, and returns its path.
pub fn keel() -> Result<PathBuf> {
    let sh = shell()?;
    cmd!(sh, "cargo build --quiet --package keel-cli").quiet().run()?;
    Ok(target_dir().join("debug/keel"))
}

/// Runs a program, and writes its trace however it ends. On a board or in a kernel, the toolchain has the tools.
pub fn run(
    toolchain: &Toolchain,
    program: &Path,
    launch: &Launch,
    streams: Streams,
    trace: &Path,
) -> Result<Finished> {
    let (mut convert, scratch) = (Command::new(keel()?), tempfile::tempdir()?);
    std::fs::File::options()
        .append(true)
        .create(true)
        .open(trace)
        .with_context(|| format!("cannot write {trace:?}"))?;
    let recording = scratch.path().join("recording");
    let launch = launch.clone().env("BOMP_TRACE", recording.to_string_lossy());
    convert.arg("convert").arg(&recording).arg(std::path::absolute(trace)?);
    let (finished, status) = if toolchain.board() == Board::Host {
        std::fs::create_dir(&recording)?;
        let mut convert =
            convert.arg("--wait").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        convert.stdout.take().map(|mut ready| io::copy(&mut ready, &mut io::sink())).transpose()?;
        (toolchain.launch(program, &launch, streams), convert.wait()?)
    } else {
        let finished = toolchain.launch(program, &launch, streams)?;
        // Linux sends the symbols of the program's module first, as only it knows where they are.
        let start = finished.recording.windows(CHUNK.len()).position(|bytes| bytes == CHUNK);
        let (list, bytes) = finished.recording.split_at(start.unwrap_or(finished.recording.len()));
        let mut symbols = Some(program.with_extension("elf"))
            .filter(|file| file.exists())
            .unwrap_or(program.into());
        if !list.is_empty() {
            symbols = scratch.path().join("symbols");
            std::fs::write(&symbols, list)?;
        }
        std::fs::write(&recording, bytes)?;
        (Ok(finished), convert.arg("--program").arg(symbols).status()?)
    };
    ensure!(status.success(), "the trace could not be written");
    finished
}
