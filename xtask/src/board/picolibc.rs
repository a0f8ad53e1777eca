//! The C library for x86-64, of which Debian has no build.

use std::path::PathBuf;

use anyhow::Result;
use xshell::cmd;

use crate::process::read;
use crate::setup;
use crate::workspace::{cache, lock, shell};

/// Meson takes the host's compiler for that of another machine, with no operating system.
const MACHINE: &str = "[binaries]
c = ['gcc', '-nostdlib', '-fno-pie', '-fno-stack-protector', '-fcf-protection=none', '-U__linux__', '-U__linux', '-U__unix__']
ar = 'ar'
strip = 'strip'
[host_machine]
system = 'none'
cpu_family = 'x86_64'
cpu = 'x86_64'
endian = 'little'
[properties]
skip_sanity_check = true
";

/// Where it is, once it has been built.
pub(super) fn prefix() -> PathBuf {
    cache().join("picolibc/x86_64")
}

/// Builds it from Debian's source, unless that has been done.
pub(super) fn ensure() -> Result<()> {
    let (sh, prefix) = (shell()?, prefix());
    let (_lock, done) = (lock(&cache().join("picolibc"))?, prefix.join("built"));
    if !done.exists() {
        eprintln!("set-up: building picolibc in {}", prefix.display());
        let scratch = tempfile::tempdir()?;
        let archive = setup::download_source("picolibc", "trixie", scratch.path())?;
        sh.change_dir(scratch.path());
        sh.write_file("machine.ini", MACHINE)?;
        cmd!(sh, "tar -xf {archive} --strip-components=1").quiet().run()?;
        let configure = cmd!(
            sh,
            "meson setup build --cross-file machine.ini --prefix {prefix} --libdir lib -Dspecsdir=lib -Ddebug=false
                -Dmultilib=false -Dpicocrt=false -Dsemihost=false -Dthread-local-storage=true"
        );
        read(&mut configure.into())?;
        read(&mut cmd!(sh, "ninja -C build install").into())?;
        sh.write_file(done, "")?;
    }
    Ok(())
}
