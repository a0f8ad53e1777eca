//! The `kmp_*` routines for settings and memory.

use core::ffi::{c_char, c_int, c_void};
use core::ptr;

use bomp::__private::cancel::{self, Construct};
use bomp::__private::{DEFAULT_ALLOCATOR, block_time_of_policy, policy_of_block_time, routines};
use bomp::backend::WaitPolicy;
use bomp_omp::__private::{array, c_string, free, here};

use crate::abi::{count, state};

/// The modes of `kmp_set_library`.
const SERIAL: c_int = 1;
const TURNAROUND: c_int = 2;
const THROUGHPUT: c_int = 3;
/// What a worker's stack usually is, if nothing has set it.
const USUAL_STACK: usize = 8 << 20;

unsafe extern "C" {
    fn omp_aligned_alloc(align: usize, size: usize, allocator: usize) -> *mut c_void;
    fn omp_calloc(count: usize, size: usize, allocator: usize) -> *mut c_void;
    fn omp_realloc(memory: *mut c_void, size: usize, allocator: usize, old: usize) -> *mut c_void;
}

#[inline(never)]
fn set_policy(policy: WaitPolicy) {
    state().control(|device, _| device.wait_policy = policy);
}

/// Takes settings as `NAME=value`, with bars between them.
fn set_defaults(text: &[u8]) {
    let settings = text.split(|&byte| byte == b'|').filter_map(|bytes| str::from_utf8(bytes).ok());
    settings.for_each(|setting| routines::apply_setting(here(), setting.trim_ascii()));
}

entries! {
    fn kmp_get_blocktime() -> c_int { block_time_of_policy(state().device().wait_policy) as c_int }
    fn kmp_set_blocktime(milliseconds: c_int) { set_policy(policy_of_block_time(count(milliseconds))) }
    fn kmp_get_stacksize() -> c_int { kmp_get_stacksize_s().try_into().unwrap_or(c_int::MAX) }
    fn kmp_set_stacksize(size: c_int) { kmp_set_stacksize_s(count(size) as usize) }
    fn kmp_get_stacksize_s() -> usize { Some(state().device().stack_size).filter(|&size| size != 0).unwrap_or(USUAL_STACK) }
    fn kmp_set_stacksize_s(size: usize) { state().control(|device, _| device.stack_size = size) }

    fn kmp_get_library() -> c_int {
        match state().device().wait_policy {
            _ if here().controls().task.thread_limit == 1 => SERIAL,
            WaitPolicy::Active => TURNAROUND,
            _ => THROUGHPUT,
        }
    }

    #[inline(never)]
    fn kmp_set_library(mode: c_int) {
        match mode {
            SERIAL => routines::control(here(), |controls| controls.task.threads = 1),
            TURNAROUND => set_policy(WaitPolicy::Active),
            THROUGHPUT if state().device().wait_policy == WaitPolicy::Active => set_policy(WaitPolicy::Balanced),
            _ => {}
        }
    }

    fn kmp_set_library_serial() { kmp_set_library(SERIAL) }
    fn kmp_set_library_turnaround() { kmp_set_library(TURNAROUND) }
    fn kmp_set_library_throughput() { kmp_set_library(THROUGHPUT) }
    fn kmp_set_defaults(text: *const c_char) { set_defaults(c_string(text)) }
    fn kmp_set_defaults_(text: *const u8, length: usize) { set_defaults(array(text, length)) }

    // Any number of loops may be under way, and the runtime warns only of what it ignores.
    fn kmp_set_disp_num_buffers(_: c_int) {}
    fn kmp_set_warnings_on() {}
    fn kmp_set_warnings_off() {}

    fn kmp_get_cancellation_status(kind: c_int) -> c_int {
        let construct = [Construct::Region, Construct::Loop, Construct::Loop, Construct::Group];
        construct.get((kind as usize).wrapping_sub(1)).is_some_and(|&which| cancel::is_active(here(), which)).into()
    }

    fn kmp_malloc(size: usize) -> *mut c_void { kmp_aligned_malloc(size, 1) }
    fn kmp_calloc(count: usize, size: usize) -> *mut c_void { omp_calloc(count, size, DEFAULT_ALLOCATOR) }
    fn kmp_realloc(memory: *mut c_void, size: usize) -> *mut c_void { omp_realloc(memory, size, DEFAULT_ALLOCATOR, DEFAULT_ALLOCATOR) }
    fn kmp_free(memory: *mut c_void) { free(memory) }

    fn kmp_aligned_malloc(size: usize, align: usize) -> *mut c_void {
        if align.is_power_of_two() { omp_aligned_alloc(align, size.max(1), DEFAULT_ALLOCATOR) } else { ptr::null_mut() }
    }

    // What Intel's header makes of those names in C.
    fn kmpc_set_blocktime(milliseconds: c_int) { kmp_set_blocktime(milliseconds) }
    fn kmpc_set_stacksize(size: c_int) { kmp_set_stacksize(size) }
    fn kmpc_set_stacksize_s(size: usize) { kmp_set_stacksize_s(size) }
    fn kmpc_set_library(mode: c_int) { kmp_set_library(mode) }
    fn kmpc_set_defaults(text: *const c_char) { kmp_set_defaults(text) }
    fn kmpc_set_disp_num_buffers(_: c_int) {}
    fn kmpc_malloc(size: usize) -> *mut c_void { kmp_malloc(size) }
    fn kmpc_aligned_malloc(size: usize, align: usize) -> *mut c_void { kmp_aligned_malloc(size, align) }
    fn kmpc_calloc(count: usize, size: usize) -> *mut c_void { kmp_calloc(count, size) }
    fn kmpc_realloc(memory: *mut c_void, size: usize) -> *mut c_void { kmp_realloc(memory, size) }
    fn kmpc_free(memory: *mut c_void) { kmp_free(memory) }
}
