//! Reading the kernel's text files, with no heap.

use core::fmt::{self, Write};
use core::ops::RangeInclusive;

use super::caller::undisturbed;

/// A file's name.
pub(super) type Path = heapless::String<1024>;

/// Gives `each` the pieces of a file that end with `separator`, or nothing if it cannot be read.
/// A piece that is longer than `ROOM` or is not UTF-8 is left out.
pub(super) fn pieces<const ROOM: usize>(
    path: fmt::Arguments<'_>,
    separator: u8,
    each: &mut dyn FnMut(&str),
) {
    let mut name = Path::new();
    if write!(name, "{path}\0").is_err() {
        return;
    }
    let (mut piece, mut fits) = (heapless::Vec::<u8, ROOM>::new(), true);
    let mut take = |byte: u8| {
        if byte != separator {
            fits &= piece.push(byte).is_ok();
            return;
        }
        if let Some(text) = str::from_utf8(&piece).ok().filter(|text| fits && !text.is_empty()) {
            each(text);
        }
        piece.clear();
        fits = true;
    };
    let mut buffer = [0_u8; 512];
    // SAFETY: the name ends with a zero, and each read stays within the buffer.
    undisturbed(|| unsafe {
        let file = libc::open(name.as_ptr().cast(), libc::O_RDONLY | libc::O_CLOEXEC);
        if file >= 0 {
            while let length @ 1.. = libc::read(file, buffer.as_mut_ptr().cast(), buffer.len()) {
                buffer[..length as usize].iter().copied().for_each(&mut take);
            }
            libc::close(file);
        }
    });
    take(separator);
}

/// The first two of a file's words, where they are numbers from zero up.
#[inline(never)]
pub(super) fn numbers(path: fmt::Arguments<'_>) -> [Option<u64>; 2] {
    let (mut numbers, mut count) = ([None; 2], 0);
    pieces::<32>(path, b' ', &mut |word| {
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
    pieces::<32>(path, b',', &mut |range| {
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
