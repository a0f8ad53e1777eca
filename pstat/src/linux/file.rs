//! Every call of the system that the module makes.

#![allow(unsafe_code)]

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_int};
use core::fmt::{self, Write};
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::time::Duration;

use crate::parse::Units;
use crate::{Error, Name};

/// The longest line that is read. Longer ones, such as a long list of groups, are passed over.
const BUFFER: usize = 8192;

fn last_error() -> Error {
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
        let mut name = heapless::String::<1024>::new();
        write!(name, "{path}\0").map_err(|_| Error::Os(libc::ENAMETOOLONG))?;
        Self::open_at(
            libc::AT_FDCWD,
            CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default(),
        )
    }

    /// Opens a file of this directory.
    pub(super) fn inner(&self, name: &CStr) -> Result<Self, Error> {
        Self::open_at(self.0, name)
    }

    fn open_at(directory: c_int, name: &CStr) -> Result<Self, Error> {
        // SAFETY: the name ends with a zero.
        let file =
            unsafe { libc::openat(directory, name.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC) };
        if file < 0 { Err(last_error()) } else { Ok(Self(file)) }
    }

    /// Gives `take` the file from its start, in pieces of whole lines.
    #[inline]
    pub(super) fn read(
        &self,
        form: Form,
        mut take: impl FnMut(&[u8]) -> Result<(), Error>,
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

/// The time since boot, on the clock that start times are from.
pub(super) fn uptime() -> Duration {
    // SAFETY: the struct is integers only, and the call only fills it.
    let now = unsafe {
        let mut now: libc::timespec = core::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut now);
        now
    };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

pub(super) fn units() -> Units {
    // SAFETY: it has no preconditions.
    unsafe {
        Units::new(
            libc::sysconf(libc::_SC_CLK_TCK) as u32,
            libc::sysconf(libc::_SC_PAGESIZE) as u32,
        )
    }
}

pub(super) fn host_name() -> Name {
    let mut name = [0_u8; 66];
    // SAFETY: the buffer is longer than is said, so it ends with a zero.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    Name::new(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes())
}

/// A value that is kept between queries. A thread that finds it in use does without, so none waits.
#[derive(Debug)]
pub(super) struct Kept<T> {
    is_in_use: AtomicBool,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: the flag lets one thread at a time at the value.
unsafe impl<T: Send> Sync for Kept<T> {}

impl<T> Kept<T> {
    pub(super) const fn new() -> Self {
        Self { is_in_use: AtomicBool::new(false), value: UnsafeCell::new(None) }
    }

    pub(super) fn with<R>(&self, user: impl FnOnce(&mut Option<T>) -> R) -> R {
        // Acquire pairs with the Release below.
        let is_ours = !self.is_in_use.swap(true, Acquire);
        let mut passing = None;
        // SAFETY: this thread set the flag.
        let result = user(if is_ours { unsafe { &mut *self.value.get() } } else { &mut passing });
        if is_ours {
            self.is_in_use.store(false, Release);
        }
        result
    }
}
