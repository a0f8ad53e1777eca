//! The `allocate` clause and directives.

use core::ffi::c_void;

use bomp_omp::__private::{allocate_variable, free, runtime};

entries! {
    fn GOMP_alloc(align: usize, size: usize, allocator: usize) -> *mut c_void { allocate_variable(align, size, allocator) }
    fn GOMP_free(memory: *mut c_void, _: usize) { free(memory) }
    fn GOMP_add_alloc(memory: *mut c_void) { runtime().registry().insert(memory.addr()) }
    fn GOMP_is_alloc(memory: *mut c_void) -> bool { runtime().registry().remove(memory.addr()) }
}
