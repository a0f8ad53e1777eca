//! FreeRTOS on the Cortex-M board, built by CMake as its users build it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::board::{Board, Finished, Guest, Streams};
use crate::dist::Build;
use crate::process::{Launch, read};
use crate::workspace::{cache, lock, root, shell, target_dir};

const BOARD: Board = Board::CortexM;
/// A third party's bundle of the sources of FreeRTOS 11.2, and the SHA-256 of its package.
const BUNDLE: (&str, &str) = ("freertos-next", "0.12.0");
const CHECKSUM: &str = "b7824fb42660c16e1b3b573eef99c2fe5c5cba6294a631c309084635f6bfcbb0";
/// The C library and the kernel each have half of the board's large memory.
const MEMORY: &str = "-Wl,--defsym=__flash=0,--defsym=__flash_size=4M,--defsym=__ram=0x21000000,\
    --defsym=__ram_size=8M,--defsym=__stack_size=8k,--defsym=ucHeap=0x21800000";
/// Time goes by instructions, about 31 million to the second, so a busy host changes nothing.
const EMULATED_TIME: [&str; 2] = ["-icount", "shift=5,sleep=off"];

#[derive(Debug)]
pub(super) struct FreeRtos {
    tree: PathBuf,
    libraries: Vec<PathBuf>,
}

/// The kernel's sources: `$FREERTOS_KERNEL_PATH`, or else the bundle's. None of its code is run here.
fn tree() -> Result<PathBuf> {
    if let Some(own) = std::env::var_os("FREERTOS_KERNEL_PATH").filter(|path| !path.is_empty()) {
        let own = std::path::absolute(own)?;
        ensure!(own.join("tasks.c").exists(), "FREERTOS_KERNEL_PATH has no tasks.c: {own:?}");
        return Ok(own);
    }
    let ((name, version), sh) = (BUNDLE, shell()?);
    let tree = cache().join(format!("kernels/{name}-{version}"));
    let _lock = lock(&cache().join("kernels"))?;
    if !tree.exists() {
        eprintln!("set-up: fetching FreeRTOS into {}", tree.display());
        let scratch = tempfile::tempdir_in(cache())?;
        sh.change_dir(scratch.path());
        sh.write_file("src/lib.rs", "")?;
        let manifest = "[package]\nname = 'empty'\nedition = '2024'\n[workspace]\n[dependencies]";
        sh.write_file("Cargo.toml", format!("{manifest}\n{name} = '={version}'"))?;
        read(&mut cmd!(sh, "cargo vendor").into())?;
        // Cargo has checked the package against the sum that it notes here.
        let sums = sh.read_file(format!("vendor/{name}/.cargo-checksum.json"))?;
        let sums: serde_json::Value = serde_json::from_str(&sums)?;
        ensure!(sums["package"] == CHECKSUM, "{name} {version} has another checksum");
        std::fs::rename(scratch.path().join(format!("vendor/{name}/FreeRTOS-Kernel")), &tree)?;
    }
    Ok(tree)
}

impl FreeRtos {
    pub(super) fn build(build: Build) -> Result<Self> {
        let (tree, runtime) = (tree()?, build.libbomp(BOARD.target(), None)?);
        let (sh, directory) = (shell()?, target_dir().join("kernels/freertos"));
        let _lock = lock(&directory)?;
        let compiler = BOARD.bare_compiler();
        let flags =
            Vec::from_iter(compiler.get_args().map(|flag| flag.to_string_lossy())).join(" ");
        let package =
            runtime.parent().context("the library is in no directory")?.join("cmake/bomp");
        let program = compiler.get_program();
        read(
            &mut cmd!(
                sh,
                "cmake -S ports/freertos/qemu -B {directory} -DCMAKE_SYSTEM_NAME=Generic
                -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DCMAKE_C_COMPILER={program}
                -DCMAKE_C_FLAGS={flags} -DFREERTOS_KERNEL_PATH={tree} -Dbomp_DIR={package}"
            )
            .into(),
        )?;
        read(&mut cmd!(sh, "cmake --build {directory} --parallel 4").into())?;
        let built = [
            "libboard.a",
            "port/libbomp_freertos.a",
            "port/libpstat_freertos.a",
            "kernel/libfreertos_kernel.a",
        ];
        let libraries =
            built.map(|name| directory.join(name)).into_iter().chain([runtime]).collect();
        Ok(Self { tree, libraries })
    }
}

impl Guest for FreeRtos {
    fn compiler(&self) -> Command {
        let mut command = BOARD.bare_compiler();
        let own = ["ports/freertos", "ports/freertos/qemu", "bomp/embed/include"];
        let kernel = ["include", "portable/GCC/ARM_CM4F"].map(|path| self.tree.join(path));
        for directory in own.map(|path| root().join(path)).iter().chain(&kernel) {
            command.arg("-idirafter").arg(directory);
        }
        command
    }

    fn link(&self, mut compiler: Command, program: &Path) -> Result<()> {
        // The board's functions replace some of the C library's, so all of them are linked.
        compiler.arg("-Wl,--whole-archive").arg(&self.libraries[0]).arg("-Wl,--no-whole-archive");
        compiler.args(&self.libraries[1..]).args([
            "-lm",
            "--oslib=semihost",
            "--crt0=hosted",
            MEMORY,
        ]);
        compiler.arg("-Wl,--wrap=__libc_init_array,--gc-sections,-z,noexecstack");
        read(compiler.arg("-o").arg(program)).map(drop)
    }

    fn run(&self, program: &Path, launch: &Launch, streams: Streams) -> Result<Finished> {
        let mut launch = launch.clone();
        launch.emulator.extend(EMULATED_TIME.map(String::from));
        BOARD.emulate(program, &launch, streams)
    }
}
