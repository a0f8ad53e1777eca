//! Finding and reading programs.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use keel_objects::Escaped;
use memmap2::Mmap;

/// A path, as it is safe to print.
pub(crate) fn shown(path: &Path) -> Escaped<'_> {
    Escaped(path.as_os_str().as_bytes())
}

/// The bytes of a regular file.
pub(crate) fn map(path: &Path) -> io::Result<Mmap> {
    // To open a pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // SAFETY: the bytes are only parsed, with every offset checked. They are those of programs and
    // libraries, which the loader maps in the same way and which are replaced, not rewritten.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// The file that a shell would run for this name.
pub(crate) fn find_program(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Some(name.into());
    }
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|directory| directory.join(name))
        .find(is_program)
}

/// The program that a script's first line names, past any `env`.
pub(crate) fn interpreter_of_script(bytes: &[u8]) -> Option<PathBuf> {
    let line = bytes.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let first = words.next()?;
    let named = words.find(|word| !word.starts_with(b"-") && !word.contains(&b'='));
    find_program(OsStr::from_bytes(named.filter(|_| first.ends_with(b"/env")).unwrap_or(first)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_run_by_the_program_after_any_env() {
        let interpreter = |line: &str| interpreter_of_script(line.as_bytes());
        assert_eq!(interpreter("#! /bin/sh -e\r\nexit"), Some("/bin/sh".into()));
        assert_eq!(
            interpreter("#!/usr/bin/env -S A=1 /opt/python -u\n"),
            Some("/opt/python".into())
        );
        assert_eq!((interpreter("#!\n"), interpreter("echo")), (None, None));
    }
}
