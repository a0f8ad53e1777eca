//! Reading the kernel's small text files, with no heap.

use core::fmt::{self, Write};

/// The start of a file, or nothing if it cannot be read.
pub(super) fn read<'a>(path: fmt::Arguments<'_>, buffer: &'a mut [u8]) -> &'a [u8] {
    let mut name = heapless::String::<1024>::new();
    let mut length = 0;
    if write!(name, "{path}\0").is_ok() {
        // SAFETY: the name ends with a zero, and the read stays within the buffer.
        super::errno::keeping_errno(|| unsafe {
            let file = libc::open(name.as_ptr().cast(), libc::O_RDONLY | libc::O_CLOEXEC);
            if file >= 0 {
                length = libc::read(file, buffer.as_mut_ptr().cast(), buffer.len()).max(0) as usize;
                libc::close(file);
            }
        });
    }
    &buffer[..length]
}

/// The first two of a file's words, where they are numbers. A leading `-` makes an empty word.
pub(super) fn numbers(path: fmt::Arguments<'_>) -> [Option<u64>; 2] {
    let mut buffer = [0; 64];
    let mut words = read(path, &mut buffer).split(|byte| !byte.is_ascii_alphanumeric());
    core::array::from_fn(|_| str::from_utf8(words.next()?).ok()?.parse().ok())
}
