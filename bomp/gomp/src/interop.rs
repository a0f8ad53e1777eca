//! The `interop` construct. The host has no foreign runtime, so every object is `omp_interop_none`.

use core::ffi::{c_int, c_uint, c_void};

use bomp_omp::__private::{check_device, empty_task};

use crate::array;
use crate::tasks::Depend;

entries! {
    fn GOMP_interop(
        device: c_int, made: c_int, new: *const *mut usize, _: *const c_int, _: *const c_void,
        _: c_int, _: *const c_void, destroyed: c_int, old: *const *mut usize,
        flags: c_uint, depend: *const usize,
    ) {
        if made != 0 {
            check_device(device);
        }
        empty_task(Depend::new(depend), flags & 1 == 0);
        let objects = array(new, made as usize).iter().chain(array(old, destroyed as usize));
        objects.for_each(|object| object.write(0));
    }
}
