//! The emulated boards, as data for one compiler driver and one launcher.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::process::{Launch, Outcome, limited, read};
use crate::workspace::{lock, root, search_path, shell, target_dir};
use crate::{setup, sysroot};

pub(super) struct Machine {
    pub(super) name: &'static str,
    pub(super) target: &'static str,
    /// The compiler and its flags.
    compiler: &'static str,
    /// The emulator and its flags.
    emulator: &'static str,
    most_cores: usize,
}

/// In the order of [`Board`](super::Board).
pub(super) const ALL: [Machine; 3] = [
    Machine {
        name: "riscv64",
        target: "riscv64gc-unknown-none-elf",
        compiler: "riscv64-unknown-elf-gcc -march=rv64imafdc -mabi=lp64d -mcmodel=medany",
        emulator: "qemu-system-riscv64 -machine virt -m 1G",
        most_cores: 8,
    },
    Machine {
        name: "aarch64",
        target: "aarch64-unknown-none",
        compiler: "aarch64-linux-gnu-gcc -U__linux__ -U__linux -U__gnu_linux__ -U__unix__ -mno-outline-atomics -fno-pie -no-pie -static -Wl,--build-id=none",
        emulator: "qemu-system-aarch64 -machine virt,gic-version=2 -cpu cortex-a53 -m 1G",
        most_cores: 8,
    },
    Machine {
        name: "cortex-m",
        target: "thumbv7em-none-eabihf",
        compiler: "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16",
        emulator: "qemu-system-arm -machine mps2-an386",
        most_cores: 1,
    },
];

/// What QEMU always says first of the one board that cannot be without a network card.
pub(super) const NOISE: &str = "qemu-system-arm: warning: nic lan9118.0 has no peer\n";

/// The cores that a program gets unless it asks for others.
const DEFAULT_CORES: usize = 4;

impl Machine {
    pub(super) fn compiler(&self) -> Command {
        let mut words = self.compiler.split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).arg("--specs=picolibc.specs").env("PATH", search_path());
        command
    }

    fn output(&self) -> PathBuf {
        target_dir().join("boards").join(self.target).join("release")
    }

    pub(super) fn link_flags(&self) -> Vec<String> {
        let scripts = root().join("boards/kernel/link");
        let mut flags = vec![
            format!("-L{}", scripts.display()),
            format!("-L{}", self.output().display()),
            format!("-T{}.ld", self.name),
        ];
        let fixed = "-nostartfiles --oslib=semihost -Wl,--gc-sections,-z,noexecstack,--no-warn-rwx-segments";
        flags.extend(fixed.split(' ').map(String::from));
        flags
    }

    /// Builds a package of `boards` and the C library's support, and returns the files to link.
    pub(super) fn build_kernel(&self, package: &str) -> Result<Vec<PathBuf>> {
        setup::ensure(&format!("board-{}", self.name))?;
        let (sh, target, directory) = (shell()?, self.target, target_dir().join("boards"));
        let env = sysroot::ensure(&[target])?;
        let _lock = lock(&self.output().with_file_name("lock"))?;
        let build = cmd!(
            sh,
            "cargo build --release --manifest-path boards/Cargo.toml --package {package}
                --target {target} --target-dir {directory}"
        )
        .envs(env);
        if target.starts_with("thumb") {
            // LLVM warns that a switch of stacks clobbers D16 to D31, which a Cortex-M does not
            // have, and no flag silences it. So the output is shown only if the build fails.
            // `cargo xtask lint` reports all other warnings.
            read(&mut build.into())?;
        } else {
            build.quiet().run()?;
        }
        // The linker script includes the one that defmt's build script writes.
        for build in sh.read_dir(self.output().join("build"))? {
            if build.join("out/defmt.x").exists() {
                sh.copy_file(build.join("out/defmt.x"), self.output())?;
            }
        }
        // Renamed into place, as another thread may be linking with the last one.
        let (partial, support) = (self.output().join("partial.o"), self.output().join("support.o"));
        read(
            (self.compiler().args([
                "-O2",
                "-Wall",
                "-Wextra",
                "-Werror",
                "-ffunction-sections",
                "-c",
            ]))
            .arg(root().join("boards/kernel/src/support.c"))
            .arg("-o")
            .arg(&partial),
        )?;
        fs::rename(partial, &support)?;
        Ok(vec![support, self.output().join(format!("lib{package}.a"))])
    }

    pub(super) fn check_cores(&self, cores: usize) -> Result<()> {
        ensure!(
            (1..=self.most_cores).contains(&cores),
            "the {} board cannot have {cores} cores: its limit is {}",
            self.name,
            self.most_cores
        );
        Ok(())
    }

    /// The emulator's command. The kernel reads its arguments and settings from a file in
    /// `scratch`, and leaves the program's status in another.
    pub(super) fn emulator(
        &self,
        program: &Path,
        launch: &Launch,
        scratch: &Path,
    ) -> Result<Command> {
        let cores = launch.cores.unwrap_or(DEFAULT_CORES.min(self.most_cores));
        self.check_cores(cores)?;
        fs::write(scratch.join("launch"), launch.records())?;

        let mut words = self.emulator.split(' ');
        let mut command = limited(words.next().unwrap_or_default(), launch.timeout);
        let isolated = "-nodefaults -nic none -display none -no-reboot -semihosting-config enable=on,target=native";
        command.args(words).args(isolated.split(' ')).args(["-smp", &cores.to_string()]);
        command.arg("-kernel").arg(std::path::absolute(program)?);
        command.current_dir(scratch).stdin(Stdio::null());
        Ok(command)
    }
}

/// How the program ended. An emulator that is told to stop exits with status zero all the same.
pub(super) fn outcome(emulator: Outcome, scratch: &Path) -> Outcome {
    match (fs::read(scratch.join("status")).as_deref(), emulator) {
        (Ok(&[status]), _) => Outcome::Exited(status.into()),
        (_, Outcome::Exited(_)) => Outcome::Stopped,
        (_, other) => other,
    }
}
