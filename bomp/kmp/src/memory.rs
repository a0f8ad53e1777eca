//! The `allocate` clause and directive, and `uses_allocators`.

use core::ffi::{c_int, c_void};

use bomp_omp::__private::{allocate_variable, free};

use crate::abi::Gtid;

unsafe extern "C" {
    fn omp_init_allocator(space: usize, count: c_int, traits: *const c_void) -> usize;
    fn omp_destroy_allocator(allocator: usize);
}

entries! {
    fn __kmpc_alloc(_: Gtid, size: usize, allocator: usize) -> *mut c_void { allocate_variable(1, size, allocator) }

    fn __kmpc_aligned_alloc(_: Gtid, align: usize, size: usize, allocator: usize) -> *mut c_void {
        allocate_variable(align, size, allocator)
    }

    fn __kmpc_free(_: Gtid, memory: *mut c_void, _: usize) { free(memory) }

    fn __kmpc_init_allocator(_: Gtid, space: usize, count: c_int, traits: *const c_void) -> usize {
        omp_init_allocator(space, count, traits)
    }

    fn __kmpc_destroy_allocator(_: Gtid, allocator: usize) { omp_destroy_allocator(allocator) }
}
