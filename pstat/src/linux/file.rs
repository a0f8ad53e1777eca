//! Files and directories, read with no heap.

#![allow(unsafe_code)]

use core::ffi::{CStr, c_int};
use core::fmt::{self, Write};
use core::mem::MaybeUninit;

use crate::parse::fields::number;
use crate::{Error, Malformed};

/// The longest line that is read. Longer ones, such as a long list of groups, are passed over.
const BUFFER: usize = 8192;

pub(super) fn last_error() -> Error {
    // SAFETY: the location is the calling thread's own.
    match unsafe { *libc::__errno_location() } {
        libc::ENOENT | libc::ESRCH => Error::Gone,
        libc::EACCES | libc::EPERM => Error::NotPermitted,
        other => Error::Os(other),
    }
}

/// How the kernel hands a file out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// As much as is asked for, so a short read is the last.
    Whole,
    /// A few lines at a time.
    Lines,
    /// As records that end with zeroes.
    Records,
}

#[derive(Debug)]
pub(super) struct File(c_int);

impl File {
    pub(super) fn open(path: fmt::Arguments<'_>) -> Result<Self, Error> {
        Self::open_at(libc::AT_FDCWD, path, 0)
    }

    /// Opens a file unless the last part of its path is a link.
    pub(super) fn open_unless_link(path: fmt::Arguments<'_>) -> Result<Self, Error> {
        Self::open_at(libc::AT_FDCWD, path, libc::O_NOFOLLOW)
    }

    /// Opens a file of this directory.
    pub(super) fn inner(&self, path: fmt::Arguments<'_>) -> Result<Self, Error> {
        Self::open_at(self.0, path, 0)
    }

    fn open_at(directory: c_int, path: fmt::Arguments<'_>, flags: c_int) -> Result<Self, Error> {
        let mut name = heapless::String::<1024>::new();
        write!(name, "{path}\0").map_err(|_| Error::Os(libc::ENAMETOOLONG))?;
        let flags = flags | libc::O_RDONLY | libc::O_CLOEXEC;
        // SAFETY: the name ends with a zero.
        let file = unsafe { libc::openat(directory, name.as_ptr().cast(), flags) };
        if file < 0 { Err(last_error()) } else { Ok(Self(file)) }
    }

    /// Reads from `offset` until `buffer` is full or the file ends, and returns how much there was.
    pub(super) fn fill(&self, buffer: &mut [u8], offset: usize) -> Result<usize, Error> {
        let mut filled = 0;
        while let Some(rest @ [_, ..]) = buffer.get_mut(filled..) {
            let at = (offset + filled) as libc::off_t;
            // SAFETY: the read stays within the slice.
            let count = unsafe { libc::pread(self.0, rest.as_mut_ptr().cast(), rest.len(), at) };
            match usize::try_from(count).map_err(|_| last_error())? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }

    /// Calls `visit` for each entry of this directory, not yet read, whose name is a number.
    pub(super) fn numbered_entries(&self, mut visit: impl FnMut(u32)) -> Result<(), Error> {
        /// In a `linux_dirent64`, the length follows an inode and an offset, and the name a type.
        const LENGTH: usize = 16;
        const NAME: usize = 19;
        let mut buffer = [0_u8; BUFFER];
        loop {
            // SAFETY: the call writes no more than the buffer's length.
            let count =
                unsafe { libc::syscall(libc::SYS_getdents64, self.0, buffer.as_mut_ptr(), BUFFER) };
            let mut entries = &buffer[..usize::try_from(count).map_err(|_| last_error())?];
            if entries.is_empty() {
                return Ok(());
            }
            while let Some(&[a, b]) = entries.get(LENGTH..LENGTH + 2) {
                let entry = entries.split_off(..usize::from(u16::from_ne_bytes([a, b])));
                let name =
                    entry.and_then(|entry| CStr::from_bytes_until_nul(entry.get(NAME..)?).ok());
                let name = name.ok_or(Malformed::new("directory", "name"))?;
                if let Some(id) = number(name.to_bytes()).and_then(|id| id.try_into().ok()) {
                    visit(id);
                }
            }
        }
    }

    /// Gives `parse` all of a short file.
    #[inline]
    pub(super) fn parse<T>(
        &self,
        parse: impl FnOnce(&[u8]) -> Result<T, Malformed>,
    ) -> Result<T, Error> {
        let mut buffer = MaybeUninit::<[u8; BUFFER]>::uninit();
        let start = buffer.as_mut_ptr().cast::<u8>();
        // SAFETY: the read stays within the buffer, and the slice within what has been written.
        let text = unsafe {
            let count = libc::pread(self.0, start.cast(), BUFFER, 0);
            core::slice::from_raw_parts(start, usize::try_from(count).map_err(|_| last_error())?)
        };
        Ok(parse(text)?)
    }

    /// Gives `take` the file from its start, in pieces of whole lines.
    #[inline]
    pub(super) fn read(
        &self,
        form: Form,
        mut take: impl FnMut(&[u8]) -> Result<(), Malformed>,
    ) -> Result<(), Error> {
        let mut buffer = MaybeUninit::<[u8; BUFFER]>::uninit();
        let (start, end) =
            (buffer.as_mut_ptr().cast::<u8>(), if form == Form::Records { 0 } else { b'\n' });
        let (mut offset, mut kept, mut is_skipping) = (0, 0, false);
        loop {
            // SAFETY: the read stays within the buffer, and the slice within what has been written.
            let (count, text) = unsafe {
                let count = libc::pread(self.0, start.add(kept).cast(), BUFFER - kept, offset);
                let count = usize::try_from(count).map_err(|_| last_error())?;
                (count, core::slice::from_raw_parts_mut(start, kept + count))
            };
            offset += count as libc::off_t;
            let is_last = count == 0 || form == Form::Whole && text.len() < BUFFER;
            let whole = if is_last {
                text.len()
            } else {
                memchr::memrchr(end, text).map_or(0, |at| at + 1)
            };
            let skipped =
                if is_skipping { memchr::memchr(end, text).map_or(whole, |at| at + 1) } else { 0 };
            if skipped < whole {
                take(&text[skipped..whole])?;
            }
            if is_last {
                return Ok(());
            }
            is_skipping = whole == 0 && (is_skipping || text.len() == BUFFER);
            kept = if is_skipping { 0 } else { text.len() - whole };
            text.copy_within(whole..whole + kept, 0);
        }
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this value's alone.
        unsafe { libc::close(self.0) };
    }
}

/// `None` for a file that this kernel or this process does not have.
pub(super) fn optional<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Gone) => Ok(None),
        other => other.map(Some),
    }
}
