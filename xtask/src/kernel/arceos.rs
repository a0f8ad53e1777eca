//! ArceOS on the RISC-V board, as a library that each program is linked with.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::board::{Board, Finished, Guest, Streams};
use crate::dist::Build;
use crate::process::{Launch, read};
use crate::sysroot::{self, Env};
use crate::workspace::{lock, root, shell, target_dir, write_if_changed};

const BOARD: Board = Board::Riscv64;
const TARGET: &str = "riscv64gc-unknown-none-elf";

#[derive(Debug)]
pub(super) struct ArceOs {
    cores: usize,
    /// It has the library, the linker script and the C library's support.
    directory: PathBuf,
}

/// What cargo needs to build `ports/arceos` for a machine with so many cores.
pub fn environment(cores: usize) -> Result<Env> {
    let config = target_dir().join("arceos/axconfig.toml");
    let text = std::fs::read_to_string(root().join("ports/arceos/qemu/axconfig.toml"))?;
    write_if_changed(&config, text.replace("max-cpu-num = 4", &format!("max-cpu-num = {cores}")))?;
    let own = [
        ("RUSTC_BOOTSTRAP", "1"),
        ("AX_LOG", "warn"),
        ("AX_CONFIG_PATH", &*config.to_string_lossy()),
    ];
    let mut env = sysroot::ensure(&[TARGET])?;
    env.extend(own.map(|(name, value)| (name.into(), value.into())));
    Ok(env)
}

impl ArceOs {
    pub(super) fn build(cores: usize, runtime: Build) -> Result<Self> {
        BOARD.check_cores(cores)?;
        let (sh, build) = (shell()?, target_dir().join("arceos"));
        let features = (runtime == Build::Tools).then_some("--features=arceos-qemu/tools");
        let _lock = lock(&build.join("lock"))?;
        cmd!(
            sh,
            "cargo build --release --locked --manifest-path ports/arceos/Cargo.toml --target {TARGET}
                --target-dir {build} {features...}"
        )
        .envs(environment(cores)?)
        .quiet()
        .run()?;
        let (built, directory) = (
            build.join(TARGET).join("release"),
            target_dir().join(format!("kernels/arceos-{cores}{}", runtime.suffix())),
        );
        let support = built.join("support.o");
        let mut compiler = BOARD.bare_compiler();
        compiler.args(
            "-O2 -Wall -Wextra -Werror -ffunction-sections -r -nostdlib -T/dev/null".split(' '),
        );
        compiler.args([
            "ports/arceos/qemu/entry.S",
            "ports/qemu/launch.c",
            "boards/kernel/src/support.c",
            "-Wl,--no-gc-sections",
        ]);
        read(compiler.arg("-o").arg(&support).current_dir(root()))?;
        for (from, to) in [
            ("support.o", "support.o"),
            ("libarceos_qemu.a", "libarceos.a"),
            ("linker_riscv64-qemu-virt.lds", "linker.lds"),
        ] {
            write_if_changed(&directory.join(to), sh.read_binary_file(built.join(from))?)?;
        }
        Ok(Self { cores, directory })
    }
}

impl Guest for ArceOs {
    fn compiler(&self) -> Command {
        BOARD.bare_compiler()
    }

    fn link(&self, mut compiler: Command, program: &Path) -> Result<()> {
        let file = |name: &str| self.directory.join(name);
        // The entry is in the first of these, and so comes first in the image.
        compiler.args([file("support.o"), file("libarceos.a")]).arg("-T").arg(file("linker.lds"));
        compiler.args(["-lm", "-nostartfiles", "--oslib=semihost", "-Wl,--entry=image_entry"]);
        compiler.arg("-Wl,--wrap=main,--gc-sections,-z,nostart-stop-gc,-z,norelro");
        // The C library has weak references, and from the kernel's addresses null is out of reach.
        compiler.arg("-Wl,--undefined=__call_exitprocs,--wrap=__libc_fini_array");
        // Its linker script is written for LLVM's linker.
        compiler.arg("-fuse-ld=lld").arg("-B").arg(sysroot::tools()?.join("gcc-ld/"));
        let linked = program.with_extension("elf");
        read(compiler.arg("-o").arg(&linked))?;
        // It is linked for virtual addresses, so the emulator is given the bare image.
        let (sh, objcopy) = (shell()?, "riscv64-unknown-elf-objcopy");
        read(&mut cmd!(sh, "{objcopy} --output-target=binary {linked} {program}").into()).map(drop)
    }

    fn run(&self, program: &Path, launch: &Launch, streams: Streams) -> Result<Finished> {
        let cores = launch.cores.unwrap_or(self.cores);
        ensure!(cores == self.cores, "ArceOS was built for {} cores, and not {cores}", self.cores);
        let (mut launch, console) =
            (Launch { cores: Some(cores), ..launch.clone() }, tempfile::NamedTempFile::new()?);
        let serial = ["-serial", &format!("file:{}", console.path().display())];
        launch.emulator.extend(serial.map(String::from));
        let mut finished = BOARD.emulate(program, &launch, streams)?;
        // The runtime's messages and the kernel's panics follow the greetings of the firmware and the kernel.
        let console = String::from_utf8_lossy(&std::fs::read(&console)?).replace('\r', "");
        let greeting_end = format!("smp = {cores}\n\n");
        let messages = console.split_once(&greeting_end).map_or(&*console, |(_, rest)| rest);
        streams.error(&mut finished, messages.as_bytes())?;
        Ok(finished)
    }
}
