//! Places and the affinity format.

use core::ffi::{c_char, c_int};

use bomp::__private::routines;

use crate::entry::{c_string, here, runtime};

pub(crate) fn processors_of(place: c_int) -> &'static [u32] {
    runtime().processors_of(place as u32)
}

/// Fills an array.
///
/// # Safety
///
/// It has room for the numbers.
pub(crate) unsafe fn store<T: From<c_int>>(array: *mut T, numbers: impl Iterator<Item = u32>) {
    // SAFETY: the array has an item for each number.
    numbers
        .enumerate()
        .for_each(|(index, n)| unsafe { array.add(index).write((n as c_int).into()) });
}

/// A text that comes in pieces.
pub(crate) type Pieces<'a> = &'a dyn Fn(&mut dyn FnMut(&[u8]));

/// Copies as much of a text as fits, and returns its whole length.
///
/// # Safety
///
/// The buffer has that much room.
pub(crate) unsafe fn copy_out(buffer: *mut c_char, room: usize, text: Pieces<'_>) -> usize {
    let mut length = 0;
    text(&mut |piece| {
        if let Some(left) = room.checked_sub(length).filter(|&left| left != 0) {
            // SAFETY: the piece is cut to what is `left` of the buffer.
            unsafe { piece.as_ptr().copy_to(buffer.add(length).cast(), piece.len().min(left)) };
        }
        length += piece.len();
    });
    length
}

/// As [`copy_out`], with a zero at the end.
///
/// # Safety
///
/// The buffer has that size.
unsafe fn copy_string(buffer: *mut c_char, size: usize, text: Pieces<'_>) -> usize {
    // SAFETY: the copy leaves the buffer's last byte for the zero.
    unsafe {
        let length = copy_out(buffer, size.saturating_sub(1), text);
        size.checked_sub(1).inspect(|&last| buffer.add(length.min(last)).write(0));
        length
    }
}

entries! {
    fn omp_get_proc_bind() -> c_int { here().controls().task.bind as c_int }
    fn omp_get_num_places() -> c_int { runtime().places() as c_int }
    fn omp_get_place_num_procs(place: c_int) -> c_int { processors_of(place).len() as c_int }
    fn omp_get_place_proc_ids(place: c_int, ids: *mut c_int) { store(ids, processors_of(place).iter().copied()) }
    fn omp_get_place_num() -> c_int { routines::place(here()).map_or(-1, |place| place as c_int) }
    fn omp_get_partition_num_places() -> c_int { routines::partition(here()).len() as c_int }
    fn omp_get_partition_place_nums(places: *mut c_int) { store(places, routines::partition(here())) }

    fn omp_set_affinity_format(format: *const c_char) { runtime().set_affinity_format(c_string(format)) }
    fn omp_display_affinity(format: *const c_char) { routines::display_affinity(here(), c_string(format)) }

    fn omp_get_affinity_format(buffer: *mut c_char, size: usize) -> usize {
        copy_string(buffer, size, &|sink| runtime().affinity_format(sink))
    }

    fn omp_capture_affinity(buffer: *mut c_char, size: usize, format: *const c_char) -> usize {
        copy_string(buffer, size, &|sink| routines::capture_affinity(here(), c_string(format), sink))
    }
}
