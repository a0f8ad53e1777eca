//! Building and running OpenMP programs, on the host and on emulated boards.

pub(crate) mod debugging;
mod machine;
mod output;
mod picolibc;

use std::ffi::OsStr;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::Result;
use clap::ValueEnum;
use machine::Machine;
pub use output::{Finished, Streams};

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
    /// QEMU's two Cortex-M33s, `mps2-an521`, with no operating system
    CortexM33,
    /// QEMU's PC, `q35`, with no operating system
    #[value(name = "x86_64")]
    X86_64,
    /// Inside the kernel of this name, whose module prepares it
    #[value(skip)]
    Kernel(&'static str),
}

impl Board {
    /// Those that are emulated.
    pub const EMULATED: [Self; 5] =
        [Self::Riscv64, Self::Aarch64, Self::CortexM, Self::CortexM33, Self::X86_64];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel(name) => name,
            _ => self.machine().map_or("host", |machine| machine.name),
        }
    }

    /// The Rust target of its kernel.
    pub fn target(self) -> Option<&'static str> {
        self.machine().map(|machine| machine.target)
    }

    fn machine(self) -> Option<&'static Machine> {
        machine::ALL.get(Self::EMULATED.iter().position(|&board| board == self)?)
    }

    fn emulated(self) -> &'static Machine {
        self.machine().expect("the board is emulated")
    }

    /// An emulated board's compiler, with picolibc.
    pub(crate) fn bare_compiler(self) -> Command {
        self.emulated().compiler()
    }

    /// Whether an emulated board can have so many cores.
    pub(crate) fn check_cores(self, cores: usize) -> Result<()> {
        self.emulated().check_cores(cores)
    }

    /// Boots an image on an emulated board.
    pub(crate) fn emulate(
        self,
        image: &Path,
        launch: &Launch,
        streams: Streams,
    ) -> Result<Finished> {
        let scratch = tempfile::tempdir()?;
        let directory = launch.directory.as_deref().unwrap_or(scratch.path());
        let mut command = self.emulated().emulator(image, launch, directory)?;
        command.args(&launch.emulator);
        if launch.directory.is_some() {
            debugging::write_script(&command, directory)?;
        }
        let noise = matches!(self, Self::CortexM | Self::CortexM33).then_some(machine::NOISE);
        let mut finished = streams.run(&mut command, noise)?;
        if let Some(place) = debugging::place_of_trap(image, directory)? {
            streams.error(&mut finished, format!("board: in {place}\n").as_bytes())?;
        }
        Ok(Finished {
            outcome: machine::outcome(finished.outcome, directory),
            defmt: std::fs::read(directory.join("defmt")).unwrap_or_default(),
            recording: std::fs::read(directory.join("trace")).unwrap_or_default(),
            ..finished
        })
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
        Ok(Toolchain { board: self, runtime, guest: None })
    }
}

/// All that is needed to build and run programs for one board.
#[derive(Clone, Debug)]
pub struct Toolchain {
    board: Board,
    /// The files to link with; on the host, the directory to load the runtime from, if any.
    runtime: Vec<PathBuf>,
    guest: Option<Arc<dyn Guest>>,
}

/// A kernel that programs are linked with and run inside.
pub trait Guest: Debug + Send + Sync {
    /// A compiler with the flags for its machine.
    fn compiler(&self) -> Command;
    /// Makes `program` with a compiler that has been given its files.
    fn link(&self, compiler: Command, program: &Path) -> Result<()>;
    /// Runs a program.
    fn run(&self, program: &Path, launch: &Launch, streams: Streams) -> Result<Finished>;
}

impl Toolchain {
    /// The host, with the `libgomp.so.1` that is in `directory`, or else with the system's.
    pub fn peer(directory: Option<PathBuf>) -> Self {
        Self { board: Board::Host, runtime: directory.into_iter().collect(), guest: None }
    }

    /// For programs inside a kernel.
    pub(crate) fn inside(name: &'static str, guest: Arc<dyn Guest>) -> Self {
        Self { board: Board::Kernel(name), runtime: Vec::new(), guest: Some(guest) }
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
        let mut command = match &self.guest {
            Some(guest) => guest.compiler(),
            None => self.board.machine().map_or(Command::new(driver), Machine::compiler),
        };
        // Some bare-metal drivers refuse the -pthread that a plain -fopenmp brings with it.
        command.args((self.board != Board::Host).then_some("-Xpreprocessor")).arg("-fopenmp");
        command.arg("-I").arg(root().join("bomp/omp/include"));
        command
    }

    /// Compiles and links C files or objects. Flags may stand among them.
    pub fn build(&self, inputs: &[impl AsRef<OsStr>], program: &Path) -> Result<()> {
        let mut command = self.compiler("gcc");
        command.arg("-O2").args(inputs);
        if let Some(guest) = &self.guest {
            return guest.link(command, program);
        }
        command.arg("-o").arg(program);
        if let Some(machine) = self.board.machine() {
            command.args(&self.runtime).args(machine.link_flags());
        }
        read(command.arg("-lm")).map(drop)
    }

    /// Runs a program and collects its output.
    pub fn capture(&self, program: &Path, launch: &Launch) -> Result<Finished> {
        self.launch(program, launch, Streams::Captured)
    }

    /// Runs a program with this process's output as its own.
    pub fn run(&self, program: &Path, launch: &Launch) -> Result<Outcome> {
        Ok(self.launch(program, launch, Streams::Shown)?.outcome)
    }

    /// Runs a program with its output going either way.
    pub(crate) fn launch(
        &self,
        program: &Path,
        launch: &Launch,
        streams: Streams,
    ) -> Result<Finished> {
        match &self.guest {
            Some(guest) => guest.run(program, launch, streams),
            None if self.board == Board::Host => {
                streams.run(&mut self.host_command(program, launch), None)
            }
            None => self.board.emulate(program, launch, streams),
        }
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
