//! Building and running OpenMP programs, on the host and on emulated boards.

mod machine;

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use machine::Machine;

use crate::process::{Launch, Outcome, limited, read};
use crate::workspace::{lock, root};
use crate::{dist, setup};

/// Where a program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Board {
    /// This machine, on the drop-in libgomp.so.1
    Host,
    /// QEMU's RISC-V `virt`, with no operating system
    Riscv64,
    /// QEMU's AArch64 `virt`, with no operating system
    Aarch64,
    /// QEMU's Cortex-M4 `mps2-an386`, with no operating system
    CortexM,
}

impl Board {
    /// Those that are emulated.
    pub const EMULATED: [Self; 3] = [Self::Riscv64, Self::Aarch64, Self::CortexM];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        self.machine().map_or("host", |machine| machine.name)
    }

    /// The Rust target of its kernel.
    pub fn target(self) -> Option<&'static str> {
        self.machine().map(|machine| machine.target)
    }

    fn machine(self) -> Option<&'static Machine> {
        machine::ALL.get((self as usize).checked_sub(1)?)
    }

    /// Installs the board's tools, and builds the runtime for it.
    pub fn prepare(self) -> Result<Toolchain> {
        self.prepare_kernel("openmp")
    }

    /// As [`prepare`](Self::prepare), with another package of `boards` as the kernel.
    pub fn prepare_kernel(self, package: &str) -> Result<Toolchain> {
        let runtime = match self.machine() {
            Some(machine) => machine.build_kernel(package)?,
            None => vec![setup::ensure("libgomp").and_then(|_| dist::libgomp())?],
        };
        Ok(Toolchain { board: self, runtime })
    }
}

/// All that is needed to build and run programs for one board.
#[derive(Clone, Debug)]
pub struct Toolchain {
    board: Board,
    /// The files to link with; on the host, the directory to load the runtime from, if any.
    runtime: Vec<PathBuf>,
}

/// What a program did.
#[derive(Debug)]
pub struct Finished {
    /// How it ended.
    pub outcome: Outcome,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    /// The frames that it logged through `defmt`.
    pub defmt: Vec<u8>,
}

impl Finished {
    /// The same, if the program succeeded.
    pub fn success(self) -> Result<Self> {
        let Self { outcome, stdout, stderr, .. } = &self;
        ensure!(*outcome == Outcome::Exited(0), "the program {outcome}\n{stdout}{stderr}");
        Ok(self)
    }
}

impl Toolchain {
    /// The host, with the `libgomp.so.1` that is in `directory`, or else with the system's.
    pub fn peer(directory: Option<PathBuf>) -> Self {
        Self { board: Board::Host, runtime: directory.into_iter().collect() }
    }

    /// The host, with a library from one of the needs in place of libgomp.
    pub fn installed(need: &str, library: &str) -> Result<Self> {
        let prefix = setup::ensure(need)?;
        // With a link that led nowhere, the system's libgomp would be loaded without a word.
        let (file, directory) =
            (prefix.join("lib").join(library).canonicalize()?, prefix.join("as-libgomp"));
        let (_lock, link) = (lock(&directory)?, directory.join(dist::SONAME));
        if !link.exists() {
            std::os::unix::fs::symlink(file, link)?;
        }
        Ok(Self::peer(Some(directory)))
    }

    /// The board.
    pub fn board(&self) -> Board {
        self.board
    }

    /// On the host, the directory that `libgomp.so.1` is to be loaded from, unless the system's.
    pub fn library_directory(&self) -> Option<&Path> {
        self.runtime.first().filter(|_| self.board == Board::Host).map(PathBuf::as_path)
    }

    /// A compiler with the flags for OpenMP and the board. On the host it is `driver`.
    pub fn compiler(&self, driver: &str) -> Command {
        let mut command = self.board.machine().map_or(Command::new(driver), Machine::compiler);
        // Some bare-metal drivers refuse the -pthread that a plain -fopenmp brings with it.
        command.args((self.board != Board::Host).then_some("-Xpreprocessor")).arg("-fopenmp");
        command.arg("-I").arg(root().join("bomp/omp/include"));
        command
    }

    /// Compiles and links C files or objects. Flags may stand among them.
    pub fn build(&self, inputs: &[impl AsRef<OsStr>], program: &Path) -> Result<()> {
        let mut command = self.compiler("gcc");
        command.arg("-O2").args(inputs).arg("-o").arg(program);
        if let Some(machine) = self.board.machine() {
            command.args(&self.runtime).args(machine.link_flags());
        }
        read(command.arg("-lm")).map(drop)
    }

    /// Runs a program and collects its output.
    pub fn capture(&self, program: &Path, launch: &Launch) -> Result<Finished> {
        self.launch(program, launch, Command::output)
    }

    /// Runs a program with this process's output as its own.
    pub fn run(&self, program: &Path, launch: &Launch) -> Result<Outcome> {
        let finished = self.launch(program, launch, |command| {
            if self.board == Board::CortexM {
                command.stderr(Stdio::piped());
            }
            let mut child = command.spawn()?;
            if let Some(mut pipe) = child.stderr.take().map(BufReader::new) {
                let mut first = Vec::new();
                pipe.read_until(b'\n', &mut first)?;
                let own = first.strip_prefix(machine::NOISE.as_bytes()).unwrap_or(&first);
                io::copy(&mut own.chain(pipe), &mut io::stderr())?;
            }
            child.wait_with_output()
        });
        Ok(finished?.outcome)
    }

    fn launch(
        &self,
        program: &Path,
        launch: &Launch,
        run: impl FnOnce(&mut Command) -> io::Result<Output>,
    ) -> Result<Finished> {
        let scratch = tempfile::tempdir()?;
        let mut command = match self.board.machine() {
            Some(machine) => machine.emulator(program, launch, scratch.path())?,
            None => self.host_command(program, launch),
        };
        let output = run(&mut command).with_context(|| format!("cannot start {command:?}"))?;
        let mut outcome = Outcome::of(output.status);
        if self.board != Board::Host {
            outcome = machine::outcome(outcome, scratch.path());
        }
        Ok(Finished {
            outcome,
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).replacen(machine::NOISE, "", 1),
            defmt: std::fs::read(scratch.path().join("defmt")).unwrap_or_default(),
        })
    }

    /// A command that runs a program of the host on this runtime.
    pub fn host_command(&self, program: &Path, launch: &Launch) -> Command {
        let mut command = limited("env", launch.timeout);
        // The settings are for the program, and not for `timeout`.
        let variables =
            (self.runtime.iter().map(|path| ("LD_LIBRARY_PATH", path.display().to_string())))
                .chain(launch.cores.map(|cores| ("OMP_NUM_THREADS", cores.to_string())))
                .chain(launch.env.iter().map(|(name, value)| (name.as_str(), value.clone())));
        command.arg("--").args(variables.map(|(name, value)| format!("{name}={value}")));
        command.arg(program).args(&launch.args).stdin(Stdio::inherit());
        command.current_dir(launch.directory.as_deref().unwrap_or(Path::new(".")));
        command
    }
}
