//! The routines for devices and their memory, on a host that has none but itself.

use core::ffi::{c_char, c_int, c_void};
use core::ptr;

use bomp::__private::{DEFAULT_ALLOCATOR, fatal, routines};

use crate::entry::{array, c_string, here, runtime, state};
use crate::memory::{omp_alloc, omp_free};
use crate::tasks::{DependObject, DependObjects, empty_task};

const EINVAL: c_int = 22;
/// `omp_initial_device`.
pub const INITIAL_DEVICE: c_int = -1;
const INVALID_DEVICE: c_int = -4;
/// `omp_default_device`.
pub const DEFAULT_DEVICE: c_int = -5;
const HOST_UID: &core::ffi::CStr = c"OMP_INITIAL_DEVICE";

fn number_of(device: c_int) -> c_int {
    if device == DEFAULT_DEVICE { here().controls().task.default_device } else { device }
}

fn is_host(device: c_int) -> bool {
    matches!(number_of(device), 0 | INITIAL_DEVICE)
}

/// Whether a device that is about to be used is the host. Any other does not exist, which ends the
/// program if it is `omp_invalid_device` or if offloading is mandatory.
pub fn check_device(device: c_int) -> bool {
    let stop = |cause| fatal(state().backend(), cause);
    match (number_of(device), runtime().must_offload()) {
        (0 | INITIAL_DEVICE, _) => true,
        (_, true) => stop(format_args!(
            "OMP_TARGET_OFFLOAD is MANDATORY, but there is no device other than the host"
        )),
        (INVALID_DEVICE, false) => stop(format_args!("cannot use the device omp_invalid_device")),
        _ => false,
    }
}

pub(crate) fn device_of(uid: &[u8]) -> c_int {
    if uid == HOST_UID.to_bytes() { INITIAL_DEVICE } else { INVALID_DEVICE }
}

/// Waits for the dependences of an asynchronous routine, which may then run at once.
///
/// # Safety
///
/// There are so many objects.
unsafe fn await_objects(count: c_int, objects: *const DependObject) {
    // SAFETY: the pointer is to `count` objects, and a negative count reads none.
    empty_task(Some(DependObjects(unsafe { array(objects, count.max(0) as usize) })), true);
}

/// One side of a rectangular copy.
#[derive(Clone, Copy)]
struct Block<'a> {
    start: *mut u8,
    offsets: &'a [usize],
    dimensions: &'a [usize],
}

impl Block<'_> {
    /// The block of one dimension fewer that is at `index` within the rectangle.
    fn slice(self, index: usize, element: usize) -> Option<Self> {
        let ((offset, offsets), dimensions) =
            (self.offsets.split_first()?, self.dimensions.get(1..)?);
        let stride =
            dimensions.iter().try_fold(element, |size, &length| size.checked_mul(length))?;
        let start = self.start.wrapping_add(offset.checked_add(index)?.checked_mul(stride)?);
        Some(Self { start, offsets, dimensions })
    }
}

/// # Safety
///
/// The rectangle is within both blocks.
unsafe fn copy_rectangle(
    to: Block<'_>,
    from: Block<'_>,
    volume: &[usize],
    element: usize,
) -> Option<()> {
    let (&length, inner) = volume.split_first()?;
    // SAFETY: each row that is copied is within both blocks, by their dimensions.
    unsafe {
        if inner.is_empty() {
            let size = length.checked_mul(element)?;
            from.slice(0, element)?.start.copy_to(to.slice(0, element)?.start, size);
            return Some(());
        }
        (0..length).try_for_each(|index| {
            copy_rectangle(to.slice(index, element)?, from.slice(index, element)?, inner, element)
        })
    }
}

entries! {
    fn omp_get_num_devices() -> c_int { 0 }
    fn omp_get_initial_device() -> c_int { 0 }
    fn omp_get_device_num() -> c_int { 0 }
    fn omp_is_initial_device() -> c_int { 1 }
    fn omp_get_default_device() -> c_int { here().controls().task.default_device }

    fn omp_set_default_device(device: c_int) {
        if device != DEFAULT_DEVICE {
            routines::control(here(), |controls| controls.task.default_device = device);
        }
    }

    fn omp_get_uid_from_device(device: c_int) -> *const c_char {
        if is_host(device) { HOST_UID.as_ptr() } else { ptr::null() }
    }

    fn omp_get_device_from_uid(uid: *const c_char) -> c_int { device_of(c_string(uid)) }

    fn omp_target_alloc(size: usize, device: c_int) -> *mut c_void {
        if check_device(device) { omp_alloc(size.max(1), DEFAULT_ALLOCATOR) } else { ptr::null_mut() }
    }

    fn omp_target_free(memory: *mut c_void, device: c_int) {
        if check_device(device) {
            omp_free(memory, DEFAULT_ALLOCATOR);
        }
    }

    fn omp_target_is_present(memory: *const c_void, device: c_int) -> c_int {
        (!memory.is_null() && check_device(device)).into()
    }

    fn omp_target_is_accessible(memory: *const c_void, size: usize, device: c_int) -> c_int {
        (size != 0 && !memory.is_null() && check_device(device)).into()
    }

    // The host's memory cannot stand for other memory of its own.
    fn omp_target_associate_ptr(_: *const c_void, _: *const c_void, _: usize, _: usize, device: c_int) -> c_int {
        check_device(device);
        EINVAL
    }

    fn omp_target_disassociate_ptr(_: *const c_void, device: c_int) -> c_int {
        check_device(device);
        EINVAL
    }

    fn omp_get_mapped_ptr(pointer: *mut c_void, device: c_int) -> *mut c_void {
        if check_device(device) { pointer } else { ptr::null_mut() }
    }

    fn omp_target_memcpy(
        to: *mut u8, from: *const u8, length: usize, to_offset: usize, from_offset: usize,
        to_device: c_int, from_device: c_int,
    ) -> c_int {
        if !check_device(to_device) || !check_device(from_device) {
            return EINVAL;
        }
        from.add(from_offset).copy_to(to.add(to_offset), length);
        0
    }

    fn omp_target_memcpy_rect(
        to: *mut u8, from: *mut u8, element: usize, rank: c_int, volume: *const usize,
        to_offsets: *const usize, from_offsets: *const usize,
        to_dimensions: *const usize, from_dimensions: *const usize, to_device: c_int, from_device: c_int,
    ) -> c_int {
        // This asks how many dimensions there can be.
        if to.is_null() && from.is_null() {
            return c_int::MAX;
        }
        let list = |items| array(items, rank.max(0) as usize);
        let to = Block { start: to, offsets: list(to_offsets), dimensions: list(to_dimensions) };
        let from = Block { start: from, offsets: list(from_offsets), dimensions: list(from_dimensions) };
        let is_local = check_device(to_device) && check_device(from_device);
        if is_local && copy_rectangle(to, from, list(volume), element).is_some() { 0 } else { EINVAL }
    }

    fn omp_target_memset(memory: *mut u8, value: c_int, length: usize, device: c_int) -> *mut u8 {
        if check_device(device) {
            memory.write_bytes(value as u8, length);
        }
        memory
    }

    fn omp_target_memcpy_async(
        to: *mut u8, from: *const u8, length: usize, to_offset: usize, from_offset: usize,
        to_device: c_int, from_device: c_int, count: c_int, objects: *const DependObject,
    ) -> c_int {
        await_objects(count, objects);
        omp_target_memcpy(to, from, length, to_offset, from_offset, to_device, from_device)
    }

    fn omp_target_memcpy_rect_async(
        to: *mut u8, from: *mut u8, element: usize, rank: c_int, volume: *const usize,
        to_offsets: *const usize, from_offsets: *const usize,
        to_dimensions: *const usize, from_dimensions: *const usize, to_device: c_int, from_device: c_int,
        count: c_int, objects: *const DependObject,
    ) -> c_int {
        await_objects(count, objects);
        omp_target_memcpy_rect(
            to, from, element, rank, volume, to_offsets, from_offsets, to_dimensions, from_dimensions,
            to_device, from_device,
        )
    }

    fn omp_target_memset_async(
        memory: *mut u8, value: c_int, length: usize, device: c_int,
        count: c_int, objects: *const DependObject,
    ) -> *mut u8 {
        await_objects(count, objects);
        omp_target_memset(memory, value, length, device)
    }
}
