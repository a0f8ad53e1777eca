//! Linux on x86-64. A program is a module that `bomp.ko` serves, and is loaded only inside QEMU.

mod debian;
mod machine;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use debian::Packages;
use machine::{Image, Machine};
use xshell::cmd;

use crate::board::{Finished, Guest, Streams};
use crate::dist::{self, Build};
use crate::process::{Launch, read};
use crate::workspace::{lock, root, shell, target_dir, write_if_changed};

/// How Linux compiles its own code. The C library's headers are glibc's, with its inline code left out.
const FLAGS: &str = "-mcmodel=kernel -mno-red-zone -mgeneral-regs-only -mpreferred-stack-boundary=3 -fno-pie \
    -fno-stack-protector -fno-asynchronous-unwind-tables -fno-common -fstack-clash-protection \
    -U_FORTIFY_SOURCE -U__linux__ -U__linux -U__gnu_linux__ -D__NO_INLINE__ -no-pie";

/// The kernel, with the port built for it.
#[derive(Debug)]
pub struct Linux {
    packages: Packages,
    /// The copy of `ports/linux` in which Kbuild works.
    directory: PathBuf,
    cores: usize,
    build: Build,
    /// Booting is slow, so a machine that a program has left as it found it runs the next.
    idle: Mutex<Vec<Machine>>,
}

/// The names that an object needs from elsewhere.
fn imports(object: &Path) -> Result<BTreeSet<String>> {
    let names =
        read(Command::new("nm").args(["--undefined-only", "--format=just-symbols"]).arg(object))?;
    Ok(names.lines().map(String::from).collect())
}

impl Linux {
    /// Builds the port, for programs that get so many cores unless they ask for others.
    pub fn build(cores: usize, build: Build) -> Result<Self> {
        let (packages, library) =
            (Packages::fetch()?, build.libbomp(Some("x86_64-unknown-none"), Some("kernel"))?);
        let (sh, directory) =
            (shell()?, target_dir().join(format!("kernels/linux{}", build.suffix())));
        let _lock = lock(&directory)?;
        for folder in ["", "example", "qemu"] {
            for file in sh.read_dir(root().join("ports/linux").join(folder))? {
                if let Some(name) = file.file_name().filter(|_| file.is_file()) {
                    write_if_changed(
                        &directory.join(folder).join(name),
                        sh.read_binary_file(&file)?,
                    )?;
                }
            }
        }
        write_if_changed(&directory.join("libbomp.a"), sh.read_binary_file(library)?)?;
        let linux = Self { packages, directory, cores, build, idle: Mutex::default() };
        linux.make(&linux.directory)?;
        linux.make(&linux.directory.join("qemu"))?;

        let files = [
            ("init", root().join("ports/linux/qemu/init.sh")),
            ("bin/busybox", linux.packages.busybox()),
            ("bomp.ko", linux.directory.join("bomp.ko")),
        ];
        let tree = tempfile::tempdir()?;
        sh.change_dir(tree.path());
        for (name, file) in files {
            cmd!(sh, "install -D --mode=755 {file} {name}").quiet().run()?;
        }
        let busybox = linux.packages.busybox();
        let archive =
            cmd!(sh, "{busybox} cpio -o -H newc").stdin("init\nbin\nbin/busybox\nbomp.ko\n");
        write_if_changed(&linux.directory.join("initramfs"), archive.output()?.stdout)?;
        Ok(linux)
    }

    /// Runs Kbuild in a directory of modules that use the port, or in the port's own.
    pub fn make(&self, directory: &Path) -> Result<()> {
        let (sh, headers, port, dist) =
            (shell()?, self.packages.headers(), &self.directory, dist::directory());
        let tools = (self.build == Build::Tools).then_some("BOMP_TOOLS=y");
        let make = cmd!(
            sh,
            "make -j4 -C {headers} M={directory} BOMP={port} BOMP_DIST={dist} BOMP_LIBRARY={port}/libbomp.a
                KCFLAGS='-Werror -g0' {tools...} modules"
        );
        read(&mut make.into()).map(drop)
    }

    /// The copy of `ports/linux` that has been built.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Runs `job.sh` in the guest, in a copy of the directory that holds it. The guest has `/bomp.ko`, and
    /// no module is loaded. `options` are for the kernel's command line.
    pub fn run_script(
        &self,
        job: &Path,
        options: &str,
        launch: &Launch,
        streams: Streams,
    ) -> Result<Finished> {
        let image = Image {
            kernel: self.packages.kernel(),
            initramfs: self.directory.join("initramfs"),
            options: options.into(),
            cores: launch.cores.unwrap_or(self.cores),
        };
        let idle = || self.idle.lock().expect("no thread panics with it");
        let kept = idle().extract_if(.., |machine| machine.suits(&image, launch.timeout)).next();
        let mut machine = kept.map_or_else(|| Machine::boot(image, launch.timeout), Ok)?;
        let finished = machine.run(job, launch.timeout, streams)?;
        if machine.is_clean() {
            idle().push(machine);
        }
        Ok(finished)
    }
}

impl Guest for Linux {
    fn compiler(&self) -> Command {
        let mut command = Command::new("gcc-12");
        command.args(FLAGS.split(' '));
        command
    }

    /// Kbuild takes seconds, so it has made the module once, and the program is joined to that.
    fn link(&self, mut compiler: Command, program: &Path) -> Result<()> {
        let launcher = self.directory.join("qemu/launcher.ko");
        read(
            compiler
                .args(["-r", "-nostdlib", "-Wl,-d,-z,noexecstack"])
                .arg(&launcher)
                .arg("-o")
                .arg(program),
        )?;
        let sections = read(Command::new("readelf").args(["--sections", "--wide"]).arg(program))?;
        ensure!(
            !sections.contains(" .tbss") && !sections.contains(" .tdata"),
            "the program needs thread-local storage, which a Linux module lacks"
        );
        let provided = imports(&launcher)?;
        let mut needed = imports(program)?;
        needed.retain(|name| !provided.contains(name) || name == "main");
        let needed = Vec::from_iter(needed).join(", ");
        ensure!(needed.is_empty(), "the program needs {needed}, which a Linux module lacks");
        Ok(())
    }

    fn run(&self, program: &Path, launch: &Launch, streams: Streams) -> Result<Finished> {
        let (sh, job) = (shell()?, tempfile::tempdir()?);
        let mut parameters = String::new();
        for (name, value) in &launch.env {
            if name == "KERNEL_CHECK" {
                parameters += "check=1 ";
            } else if name == "BOMP_TRACE" {
                parameters += "trace=/dev/ttyS4 ";
            } else if ["OMP_", "GOMP_", "BOMP_", "KMP_"]
                .iter()
                .any(|prefix| name.starts_with(prefix))
            {
                ensure!(
                    !format!("{name}{value}").contains('"'),
                    "a module's parameter cannot hold the quote in {name}"
                );
                parameters += &format!("setting=\"{name}={value}\" ");
            }
        }
        sh.change_dir(job.path());
        sh.write_file("parameters", parameters)?;
        sh.write_file("launch", launch.records())?;
        sh.copy_file(std::path::absolute(program)?, "program.ko")?;
        sh.copy_file(root().join("ports/linux/qemu/job.sh"), "job.sh")?;
        self.run_script(job.path(), "", launch, streams)
    }
}
