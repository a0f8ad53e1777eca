//! Whole programs: the project's own, and installed ones.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Context, Result};

use super::runner::Runner;
use crate::board::Toolchain;
use crate::demo::reported;
use crate::process::{Launch, read};
use crate::setup;

/// What else the machine is doing.
#[derive(Clone, Copy, PartialEq)]
enum Load {
    Nothing,
    /// Another process keeps one core busy.
    Hog,
    /// Other processes keep every core busy, and the team has so many threads for each.
    Busy(usize),
    /// A second copy of the program runs at the same time, on the same runtime.
    Twin,
}

/// The source under `bomp`, and the argument.
const PROGRAMS: [(&str, &str, Load); 25] = [
    ("bench/programs/multigrid", "6", Load::Nothing),
    ("bench/programs/multigrid", "9", Load::Nothing),
    ("examples/solver", "200", Load::Nothing),
    ("bench/programs/hydro", "24", Load::Nothing),
    ("bench/programs/hydro", "150", Load::Nothing),
    ("examples/cholesky", "768", Load::Nothing),
    ("examples/search", "20000", Load::Nothing),
    ("bench/programs/histogram", "2000", Load::Nothing),
    ("bench/programs/histogram", "20000", Load::Nothing),
    ("examples/stencil", "128", Load::Nothing),
    ("examples/queens", "12", Load::Nothing),
    ("examples/sort", "1000000", Load::Nothing),
    ("bench/programs/transform", "64", Load::Nothing),
    ("bench/programs/transform", "512", Load::Nothing),
    ("bench/programs/picture", "16", Load::Nothing),
    ("bench/programs/picture", "128", Load::Nothing),
    ("bench/programs/boosting", "20000", Load::Nothing),
    ("examples/stencil", "96", Load::Hog),
    ("examples/solver", "120", Load::Hog),
    ("examples/queens", "11", Load::Hog),
    ("examples/solver", "60", Load::Busy(1)),
    ("examples/solver", "60", Load::Busy(4)),
    ("examples/stencil", "48", Load::Twin),
    ("examples/solver", "60", Load::Twin),
    ("examples/queens", "11", Load::Twin),
];

/// A process that spins on one core until this is dropped.
struct Hog(Child);

impl Drop for Hog {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The program, with the installed library that it is about, and the settings that load that.
fn build(runner: &Runner<'_>, source: &str) -> Result<(PathBuf, Launch)> {
    let mut launch = Launch::default();
    let flags = match source.rsplit('/').next() {
        Some("transform") => {
            setup::ensure("fftw").map(|_| vec!["-lfftw3_omp".into(), "-lfftw3".into()])?
        }
        Some("picture") => {
            setup::ensure("imagemagick")?;
            let flags =
                read(Command::new("pkg-config").args(["--cflags", "--libs", "MagickWand-6.Q16"]))?;
            flags.split_whitespace().filter(|&flag| flag != "-fopenmp").map(String::from).collect()
        }
        Some("boosting") => {
            let prefix = setup::ensure("lightgbm")?.display().to_string();
            let library = format!("{prefix}/lib/lib_lightgbm.so");
            // Its folder has a libgomp too, so it must not be searched. The program's own is found first.
            launch = launch.env("LD_PRELOAD", &library);
            let keep = "-Wl,--no-as-needed,--allow-shlib-undefined,-lgomp".into();
            vec![format!("-I{prefix}/include"), keep, library]
        }
        _ => Vec::new(),
    };
    Ok((runner.build(&format!("bomp/{source}.c"), &flags)?, launch))
}

fn seconds(runtime: &Toolchain, program: &Path, launch: &Launch) -> Result<[f64; 2]> {
    let finished = runtime.capture(program, launch)?.success()?;
    Ok([reported(&finished, "seconds")?, reported(&finished, "processor seconds")?])
}

/// The mean of two copies that start together.
fn twins(runtime: &Toolchain, program: &Path, launch: &Launch) -> Result<[f64; 2]> {
    std::thread::scope(|scope| {
        let other = scope.spawn(|| seconds(runtime, program, launch));
        let (one, other) =
            (seconds(runtime, program, launch)?, other.join().ok().context("a run panicked")??);
        Ok([0, 1].map(|index| (one[index] + other[index]) / 2.0))
    })
}

pub(super) fn run(runner: &Runner<'_>) -> Result<()> {
    runner.report.table("Program, in ms", &[]);
    for (source, size, load) in PROGRAMS {
        let name = match source.rsplit('/').next().unwrap_or(source) {
            "transform" => "FFTW",
            "picture" => "ImageMagick",
            "boosting" => "LightGBM",
            own => own,
        };
        let title = match load {
            Load::Nothing => format!("{name} {size}"),
            Load::Hog => format!("{name} {size}, beside a busy process"),
            Load::Busy(each) => {
                format!("{name} {size}, on busy cores, with threads for each: {each}")
            }
            Load::Twin => format!("{name} {size}, two at once"),
        };
        if runner.wants("programs", &title) {
            let (program, launch) = build(runner, source)?;
            let (launch, cores) = (launch.arg(size), std::thread::available_parallelism()?.get());
            let (launch, hogs) = match load {
                Load::Busy(each) => {
                    (launch.env("OMP_NUM_THREADS", (each * cores).to_string()), cores)
                }
                _ => (launch, usize::from(load == Load::Hog)),
            };
            let start_hog = |core: usize| {
                Command::new(&runner.constructs).arg(format!("hog_{core}")).spawn().map(Hog)
            };
            let _hogs = (0..hogs).map(start_hog).collect::<Result<Vec<_>, _>>()?;
            let measure = if load == Load::Twin { twins } else { seconds };
            let times = runner.time(1e3, |runtime| measure(runtime, &program, &launch))?;
            runner.report.row(&title, &times, &[]);
        }
    }
    Ok(())
}
