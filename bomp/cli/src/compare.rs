//! `keel compare`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader, IsTerminal, Read, Seek, SeekFrom, stdin};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use keel_objects::{Escaped, MARK_VARIABLE};

use crate::files::shown;
use crate::installation::{Installation, variable};
use crate::run::{on_keel, plain};

/// The bytes at the end of a failed run's standard error that are shown, and of a line that differs.
const ERRORS_SHOWN: u64 = 2000;
const LINE_SHOWN: u64 = 200;

#[derive(clap::Args)]
#[command(
    after_help = "The exit status is 0, or 1 if the output is steady on the program's own runtime and differs on Keel, or 125 if a run fails."
)]
pub(crate) struct Options {
    /// Timed runs on each runtime. One more on each comes first, to fill the caches
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// A file that each run gets as its standard input [default: none]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// The program and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// The runs on one runtime.
struct Side {
    name: &'static str,
    command: Command,
    seconds: Vec<f64>,
    /// The hashes of their standard outputs, and the whole of the last.
    outputs: BTreeSet<u64>,
    last: PathBuf,
}

impl Side {
    fn new(name: &'static str, command: Command, last: PathBuf) -> Self {
        Self { name, command, seconds: Vec::new(), outputs: BTreeSet::new(), last }
    }

    /// Runs it, and returns how long that took.
    fn run(&mut self, input: Option<&Path>) -> Result<f64> {
        let open = |path| File::open(path).with_context(|| format!("cannot read {}", shown(path)));
        let mut errors = tempfile::tempfile()?;
        self.command.stdin(input.map(open).transpose()?.map_or(Stdio::null(), Stdio::from));
        self.command.stdout(File::create(&self.last)?).stderr(errors.try_clone()?);
        let (program, start) = (PathBuf::from(self.command.get_program()), Instant::now());
        let status =
            self.command.status().with_context(|| format!("cannot run {}", shown(&program)))?;
        let seconds = start.elapsed().as_secs_f64();
        if !status.success() {
            let mut end = Vec::new();
            errors.seek(SeekFrom::Start(errors.metadata()?.len().saturating_sub(ERRORS_SHOWN)))?;
            errors.read_to_end(&mut end)?;
            let lines =
                end.trim_ascii_end().split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
            let lines: String = lines.map(|line| format!("\n  {}", Escaped(line))).collect();
            bail!("the command failed on {} ({status}){lines}", self.name);
        }
        let (mut output, mut hasher) =
            (BufReader::new(File::open(&self.last)?), DefaultHasher::new());
        while let length @ 1.. = output.fill_buf()?.len() {
            hasher.write(output.buffer());
            output.consume(length);
        }
        self.outputs.insert(hasher.finish());
        Ok(seconds)
    }
}

/// The least, the median and the greatest of some numbers, of which there is at least one.
fn spread(numbers: &[f64]) -> [f64; 3] {
    let mut sorted = numbers.to_vec();
    sorted.sort_by(f64::total_cmp);
    let count = sorted.len();
    [sorted[0], (sorted[(count - 1) / 2] + sorted[count / 2]) / 2.0, sorted[count - 1]]
}

/// The first line in which the two sides' last outputs differ. A long line is compared in pieces.
fn first_difference(sides: &[Side; 2]) -> Result<String> {
    let mut files =
        [BufReader::new(File::open(&sides[0].last)?), BufReader::new(File::open(&sides[1].last)?)];
    let mut number = 1;
    loop {
        let mut pieces = [Vec::new(), Vec::new()];
        for (file, piece) in files.iter_mut().zip(&mut pieces) {
            file.take(LINE_SHOWN).read_until(b'\n', piece)?;
        }
        if pieces[0] != pieces[1] {
            let [own, keel] =
                pieces.each_ref().map(|piece| Escaped(piece.strip_suffix(b"\n").unwrap_or(piece)));
            return Ok(format!(
                "\n  line {number} on its own runtime: {own}\n  line {number} on Keel:            {keel}"
            ));
        }
        if pieces[0].is_empty() {
            return Ok(String::new());
        }
        number += usize::from(pieces[0].ends_with(b"\n"));
    }
}

pub(crate) fn run(keel: &Installation, options: &Options) -> Result<ExitCode> {
    let scratch = tempfile::tempdir()?;
    let (mut own, mut switched) = (plain(&options.command), on_keel(keel, &options.command)?);
    let mark = scratch.path().join("loaded");
    Installation::switch_off(&mut own);
    switched.env(variable(MARK_VARIABLE), &mark);
    let mut sides = [
        Side::new("its own runtime", own, scratch.path().join("own")),
        Side::new("Keel", switched, scratch.path().join("keel")),
    ];
    if let Some(input) = &options.input {
        ensure!(input.is_file(), "{} is not a file, which each run could read anew", shown(input));
    } else if !stdin().is_terminal()
        && Path::new("/dev/stdin")
            .metadata()
            .is_ok_and(|input| input.is_file() || input.file_type().is_fifo())
    {
        eprintln!("keel: standard input is not passed on; to give each run a file, use --input");
    }

    let style = ProgressStyle::with_template("{bar:30} run {pos} of {len}, {eta} left: {msg}")?;
    let bar = ProgressBar::new(2 * (u64::from(options.runs) + 1))
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    for round in 0..=usize::from(options.runs) {
        // Each goes first as often as the other.
        for index in [round % 2, 1 - round % 2] {
            bar.set_message(sides[index].name);
            let seconds = sides[index].run(options.input.as_deref())?;
            sides[index].seconds.extend((round > 0).then_some(seconds));
            bar.inc(1);
        }
        ensure!(
            mark.exists(),
            "the command loaded no OpenMP runtime, so there is nothing to compare"
        );
    }
    drop(bar);

    for side in &sides {
        let [least, median, most] = spread(&side.seconds);
        println!("{:<16} {median:.3} s (from {least:.3} to {most:.3})", format!("{}:", side.name));
    }
    let ratios = Vec::from_iter(
        sides[0].seconds.iter().zip(&sides[1].seconds).map(|(own, keel)| own / keel),
    );
    let [least, median, most] = spread(&ratios);
    let doubt =
        if least < 1.0 && most > 1.0 || options.runs == 1 { ", which may be chance" } else { "" };
    println!(
        "Keel is {median:.2} times as fast (from {least:.2} to {most:.2} in {} pairs of runs){doubt}",
        options.runs
    );

    let (is_steady, is_same) = (sides[0].outputs.len() == 1, sides[0].outputs == sides[1].outputs);
    match (is_steady, is_same) {
        (true, true) => println!("The output was the same."),
        (true, false) => println!("The output was DIFFERENT on Keel.{}", first_difference(&sides)?),
        (false, _) => println!(
            "The output varies between runs on its own runtime too.{}",
            first_difference(&sides)?
        ),
    }
    Ok(u8::from(is_steady && !is_same).into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_median_of_an_even_count_is_between_two() {
        assert_eq!(super::spread(&[4.0, 1.0, 2.0, 9.0]), [1.0, 3.0, 9.0]);
        assert_eq!(super::spread(&[2.0]), [2.0; 3]);
    }
}
