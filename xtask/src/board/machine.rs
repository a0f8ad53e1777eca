//! The emulated boards, as data for one compiler driver and one launcher.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use super::picolibc;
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
pub(super) const ALL: [Machine; 5] = [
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
    Machine {
        name: "cortex-m33",
        target: "thumbv8m.main-none-eabi",
        compiler: "arm-none-eabi-gcc -mcpu=cortex-m33+nodsp+nofp -mthumb -mfloat-abi=soft",
        emulator: "qemu-system-arm -machine mps2-an521",
        most_cores: 2,
    },
    Machine {
        name: PC,
        target: "x86_64-unknown-none",
        compiler: "gcc -U__linux__ -U__linux -U__gnu_linux__ -U__unix__ -fno-stack-protector -fno-pie -no-pie -static -Wl,--build-id=none",
        emulator: "qemu-system-x86_64 -machine q35 -cpu max -m 1G",
        most_cores: 8,
    },
];

/// The board that has no semihosting.
const PC: &str = "x86_64";
/// How it talks to the launcher instead.
const PC_DEVICES: &str = "-initrd launch -device isa-debug-exit,iobase=0xf4,iosize=1 \
    -chardev file,id=out,path=/dev/stdout,append=on -serial chardev:out \
    -chardev file,id=err,path=/dev/stderr,append=on -serial chardev:err \
    -chardev file,id=status,path=status -device isa-debugcon,iobase=0xe9,chardev=status \
    -chardev file,id=trap,path=trap -device isa-debugcon,iobase=0xea,chardev=trap \
    -chardev file,id=trace,path=trace -device isa-debugcon,iobase=0xeb,chardev=trace";
const SEMIHOSTING: &str = "-semihosting-config enable=on,target=native";

/// What QEMU always says first of the boards that cannot be without a network card.
pub(super) const NOISE: &str = "qemu-system-arm: warning: nic lan9118.0 has no peer\n";

/// The cores that a program gets unless it asks for others.
const DEFAULT_CORES: usize = 4;

impl Machine {
    pub(super) fn compiler(&self) -> Command {
        let mut words = self.compiler.split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        let mut specs = std::ffi::OsString::from("--specs=");
        specs.push(if self.name == PC {
            picolibc::prefix().join("lib/picolibc.specs")
        } else {
            "picolibc.specs".into()
        });
        // Otherwise a large frame could jump the guard below its stack.
        command.args(words).arg(specs).arg("-fstack-clash-protection").env("PATH", search_path());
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
        flags.extend((self.name != PC).then(|| "--oslib=semihost".into()));
        let fixed = "-nostartfiles -Wl,--gc-sections,-z,noexecstack,--no-warn-rwx-segments";
        flags.extend(fixed.split(' ').map(String::from));
        flags
    }

    /// Builds a package of `boards` and the C library's support, and returns the files to link.
    pub(super) fn build_kernel(&self, package: &str) -> Result<Vec<PathBuf>> {
        setup::ensure(&format!("board-{}", self.name))?;
        if self.name == PC {
            picolibc::ensure()?;
        }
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
        let mut files = Vec::new();
        for name in ["support", "cxx", "time"] {
            // Renamed into place, as another thread may be linking with the last one.
            let (partial, object) =
                (self.output().join("partial.o"), self.output().join(format!("{name}.o")));
            let mut compiler = self.compiler();
            compiler.args("-O2 -Wall -Wextra -Werror -ffunction-sections -c".split(' '));
            read(
                compiler
                    .arg(root().join(format!("boards/kernel/src/{name}.c")))
                    .arg("-o")
                    .arg(&partial),
            )?;
            fs::rename(partial, &object)?;
            files.push(object);
        }
        // Rust's library has helpers with the names of GCC's, which may pass floats in other registers. On the
        // PC so do its `sin` and `pow`, and the C library must come between them and the kernel's own object.
        let library = self.output().join(format!("lib{package}.a"));
        if self.name == PC && package != "example" {
            let members = cmd!(sh, "ar t {library}").read()?;
            let own = members
                .lines()
                .find(|name| name.starts_with(package))
                .context("the kernel has no object")?;
            let (partial, object) =
                (self.output().join("partial.o"), self.output().join(format!("{package}.o")));
            fs::write(&partial, cmd!(sh, "ar p {library} {own}").quiet().output()?.stdout)?;
            fs::rename(partial, &object)?;
            files.extend([object, "-lc".into()]);
        }
        files.extend(["-lgcc".into(), library]);
        Ok(files)
    }

    pub(super) fn check_cores(&self, cores: usize) -> Result<()> {
        ensure!(
            (1..=self.most_cores).contains(&cores),
            "the {} board cannot have {cores} cores: its limit is {}",
            self.name,
            self.most_cores
        );
        ensure!(
            self.name != "cortex-m33" || cores == 2,
            "the cortex-m33 board always has two cores"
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
        for left in ["status", "trap", "defmt", "trace"] {
            shell()?.remove_path(std::path::absolute(scratch.join(left))?)?;
        }

        let mut words = self.emulator.split(' ');
        let mut command = limited(words.next().unwrap_or_default(), launch.timeout);
        let isolated = "-nodefaults -nic none -display none -no-reboot";
        command.args(words).args(isolated.split(' ')).args(["-smp", &cores.to_string()]);
        command.args(if self.name == PC { PC_DEVICES } else { SEMIHOSTING }.split(' '));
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
