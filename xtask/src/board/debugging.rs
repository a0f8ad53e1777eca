//! What is left for looking into a run on a board.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use xshell::cmd;

use crate::process::read;
use crate::setup;
use crate::workspace::shell;

/// The emulator's options for waiting for a debugger, on a socket in its directory.
pub(crate) const WAIT_FOR_GDB: [&str; 5] =
    ["-S", "-chardev", "socket,id=gdb,path=gdb.socket,server=on,wait=off", "-gdb", "chardev:gdb"];

fn quoted(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
    let words = Vec::from_iter(words);
    Ok(shlex::bytes::try_join(words.iter().map(|word| word.as_ref().as_bytes()))?)
}

/// Leaves the emulator's command, less the time limit that it is wrapped in, as `run.sh`.
pub(super) fn write_script(limited: &Command, directory: &Path) -> Result<()> {
    let words = limited.get_args().skip_while(|word| !word.as_bytes().starts_with(b"qemu-"));
    let (start, path) = (
        b"#!/bin/sh\ncd \"$(dirname \"$0\")\" || exit\nPATH=\"$PATH\":",
        quoted([crate::workspace::unpacked_programs()])?,
    );
    Ok(fs::write(
        directory.join("run.sh"),
        [&start[..], &path, b" exec ", &quoted(words)?, b" \"$@\"\n"].concat(),
    )?)
}

/// The command that attaches to an emulator which waits in `directory`. It `is_split` if it shows each of
/// two cores as a process.
pub(crate) fn attach_command(is_split: bool, program: &Path, directory: &Path) -> Result<String> {
    setup::ensure("gdb")?;
    let target = format!("target extended-remote {}", directory.join("gdb.socket").display());
    let second = [
        "add-inferior",
        "inferior 2",
        &format!("file {}", program.display()),
        "attach 2",
        "set schedule-multiple on",
        "inferior 1",
    ]
    .map(String::from);
    let steps = [target].into_iter().chain(second.into_iter().filter(|_| is_split));
    let words = ["gdb-multiarch".into(), program.display().to_string()]
        .into_iter()
        .chain(steps.flat_map(|step| ["-ex".into(), step]));
    Ok(String::from_utf8_lossy(&quoted(words)?).into_owned())
}

/// The function of the instruction that a kernel has reported in the file `trap`, and its line if that is known.
pub(super) fn place_of_trap(image: &Path, directory: &Path) -> Result<Option<String>> {
    let bytes = fs::read(directory.join("trap")).ok().and_then(|bytes| bytes.try_into().ok());
    let Some(address @ 1..) = bytes.map(u64::from_le_bytes) else { return Ok(None) };
    setup::ensure("c")?;
    // A flat image has no names.
    let found = read(
        Command::new("addr2line").args(["-fCps", "-e"]).arg(image).arg(format!("{address:#x}")),
    );
    let line = found.unwrap_or_default();
    let known =
        line.trim_end().split(" at ").take_while(|part| !part.is_empty() && !part.contains('?'));
    Ok(Some(Vec::from_iter(known).join(" at ")).filter(|place| !place.is_empty()))
}

/// Makes `boot.iso`, from which a PC with a BIOS starts the program through GRUB. It can be written to a USB stick.
pub(crate) fn write_boot_image(program: &Path, launch: &str, directory: &Path) -> Result<()> {
    setup::ensure("grub")?;
    let (sh, files) = (shell()?, tempfile::tempdir()?);
    sh.change_dir(files.path());
    sh.copy_file(program, "program")?;
    sh.write_file("launch", launch)?;
    sh.write_file("boot/grub/grub.cfg", "multiboot /program\nmodule /launch\nboot\n")?;
    let image = directory.join("boot.iso");
    let make = cmd!(
        sh,
        "grub-mkrescue --directory=/usr/lib/grub/i386-pc --locales= --fonts= --themes= --output={image} ."
    );
    read(&mut make.into()).map(drop)
}
