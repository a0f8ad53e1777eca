//! Doacross loops.

use core::ffi::{c_uint, c_ulonglong, c_void};

use bomp::__private::{Order, Space, loops};

use crate::long::c_long;
use crate::loops::{Variable, coded, next, prepare};
use crate::{array, here};

fn start<V: Variable>(
    counts: &[V],
    schedule: c_long,
    chunk: u64,
    first: &mut V,
    end: &mut V,
) -> bool {
    let member = here();
    let space = Space::up_to(counts.first().map_or(0, |count| count.size()));
    let construct = coded(space, schedule, chunk, Order::Doacross);
    loops::begin_doacross(member, &construct, counts.len(), &|level| counts[level].size());
    next(first, end)
}

macro_rules! starts {
    ($($type:ty: $general:ident $post:ident $runtime:ident $($start:ident = $code:literal)*;)*) => {located_entries! {$(
        fn $general(
            depth: c_uint, counts: *const $type, schedule: c_long, chunk: $type,
            first: &mut $type, end: &mut $type, reductions: *mut usize, memory: Option<&mut *mut c_void>,
        ) -> bool {
            prepare(reductions, memory);
            start(array(counts, depth as usize), schedule, chunk.size(), first, end)
        }

        fn $runtime(depth: c_uint, counts: *const $type, first: &mut $type, end: &mut $type) -> bool {
            start(array(counts, depth as usize), 0, 0, first, end)
        }

        $(fn $start(depth: c_uint, counts: *const $type, chunk: $type, first: &mut $type, end: &mut $type) -> bool {
            start(array(counts, depth as usize), $code, chunk.size(), first, end)
        })*

        fn $post(indices: *const $type) {
            loops::post_iteration(here(), &|level| indices.add(level).read().widen());
        }
    )*}};
}

starts! {
    c_long: GOMP_loop_doacross_start GOMP_doacross_post GOMP_loop_doacross_runtime_start
        GOMP_loop_doacross_static_start = 1
        GOMP_loop_doacross_dynamic_start = 2
        GOMP_loop_doacross_guided_start = 3;
    c_ulonglong: GOMP_loop_ull_doacross_start GOMP_doacross_ull_post GOMP_loop_ull_doacross_runtime_start
        GOMP_loop_ull_doacross_static_start = 1
        GOMP_loop_ull_doacross_dynamic_start = 2
        GOMP_loop_ull_doacross_guided_start = 3;
}

// GCC passes an index for each loop of the nest, and no more are read.
variadic_entries! {
    fn GOMP_doacross_wait(indices: c_long) {
        loops::wait_for_iteration(here(), &|level| indices.get(level).widen());
    }

    fn GOMP_doacross_ull_wait(indices: c_ulonglong) {
        loops::wait_for_iteration(here(), &|level| indices.get(level).widen());
    }
}
