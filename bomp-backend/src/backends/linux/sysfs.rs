//! Reading the kernel's text files. This happens at first use, which may be on a small stack.

use core::ffi::c_int;
use core::fmt::{self, Write};
use core::ops::RangeInclusive;
use core::{ptr, slice};

use super::caller::undisturbed;

/// Null if the file cannot be read. It is not inlined, so that the name leaves the stack.
#[inline(never)]
fn open(path: fmt::Arguments<'_>) -> *mut libc::FILE {
    let mut name = heapless::String::<1024>::new();
    match write!(name, "{path}\0") {
        // SAFETY: both strings end with a zero.
        Ok(()) => unsafe { libc::fopen(name.as_ptr().cast(), c"re".as_ptr()) },
        Err(_) => ptr::null_mut(),
    }
}

pub(super) fn exists(path: fmt::Arguments<'_>) -> bool {
    // SAFETY: a file that `open` gives is closed once.
    undisturbed(|| ptr::NonNull::new(open(path)).map(|file| unsafe { libc::fclose(file.as_ptr()) }))
        .is_some()
}

/// Gives `each` the pieces of a file between `separator`s, or nothing if it cannot be read. A piece
/// that is not UTF-8 is left out.
#[inline(never)]
pub(super) fn pieces(path: fmt::Arguments<'_>, separator: u8, each: &mut dyn FnMut(&str)) {
    unsafe extern "C" {
        fn getdelim(
            text: &mut *mut u8,
            room: &mut usize,
            end: c_int,
            file: *mut libc::FILE,
        ) -> isize;
    }
    undisturbed(|| {
        let (file, mut text, mut room) = (open(path), ptr::null_mut(), 0);
        if file.is_null() {
            return;
        }
        // SAFETY: the file is open until the end. `getdelim` keeps `text` a block of `malloc`'s with
        // `room` bytes, or null, and returns how many it has filled.
        unsafe {
            while let length @ 1.. = getdelim(&mut text, &mut room, separator.into(), file) {
                let piece = slice::from_raw_parts(text, length as usize);
                let _ = str::from_utf8(piece.strip_suffix(&[separator]).unwrap_or(piece))
                    .map(&mut *each);
            }
            libc::free(text.cast());
            libc::fclose(file);
        }
    });
}

/// The first two of a file's words, where they are numbers from zero up.
#[inline(never)]
pub(super) fn numbers(path: fmt::Arguments<'_>) -> [Option<u64>; 2] {
    let (mut numbers, mut count) = ([None; 2], 0);
    pieces(path, b' ', &mut |word| {
        if let Some(number) = numbers.get_mut(count) {
            *number = word.trim_ascii().parse().ok();
        }
        count += 1;
    });
    numbers
}

/// Gives `each` the ranges of a list such as `0-3,8,252-255`.
#[inline(never)]
pub(super) fn list(path: fmt::Arguments<'_>, each: &mut dyn FnMut(RangeInclusive<u32>)) {
    pieces(path, b',', &mut |range| {
        let mut ends = range.trim_ascii().split('-').map(|end| end.parse().ok());
        if let Some(first) = ends.next().flatten() {
            each(first..=ends.next().flatten().unwrap_or(first));
        }
    });
}

/// A directory that stands for the root, with these files in it.
#[cfg(test)]
pub(super) fn fixture<'a>(
    files: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    root
}
