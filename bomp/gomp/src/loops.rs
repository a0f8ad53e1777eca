//! Loops and `sections`: one table of entry points over one implementation.

use core::ffi::{c_uint, c_ulonglong, c_void};

use bomp::__private::events::Wait;
use bomp::__private::{Body, FirstLoop, Loop, Order, Region, Space, loops, parallel};
use bomp::backend::ScheduleKind::{self, Dynamic, Guided, Static};

use crate::long::c_long;
use crate::parallel::region;
use crate::reductions::Description;
use crate::{Flag, here, known_thread};

/// The type of a loop's variable.
pub(crate) trait Variable: Copy {
    fn narrow(value: u64) -> Self;
    /// As a count or an index, of which a negative one is out of every range.
    fn widen(self) -> u64;
    /// As the size of a chunk.
    fn size(self) -> u64;
}

impl Variable for c_long {
    fn narrow(value: u64) -> Self {
        value as Self
    }

    fn widen(self) -> u64 {
        self as u64
    }

    fn size(self) -> u64 {
        self.max(0) as u64
    }
}

impl Variable for c_ulonglong {
    fn narrow(value: u64) -> Self {
        value
    }

    fn widen(self) -> u64 {
        self
    }

    fn size(self) -> u64 {
        self
    }
}

#[inline]
#[allow(clippy::useless_conversion, reason = "a long is narrower on some targets")]
pub(crate) fn signed(start: c_long, end: c_long, step: c_long) -> Space {
    Space::signed(start.into(), end.into(), step.into())
}

/// A loop whose schedule is given as a number. Its top bit is for `monotonic`, which every loop is.
pub(crate) fn coded(space: Space, schedule: c_long, chunk: u64, order: Order) -> Loop {
    let code = (schedule & 0x7fff_ffff) as usize;
    Loop { space, kind: [Static, Dynamic, Guided].get(code.wrapping_sub(1)).copied(), chunk, order }
}

/// Gives the thread its next chunk, if there is one.
#[inline(always)]
pub(crate) fn next<V: Variable>(first: &mut V, end: &mut V) -> bool {
    #[inline(never)]
    extern "C" fn claim<V: Variable>(first: &mut V, end: &mut V) -> bool {
        let chunk = loops::claim(here());
        chunk.map(|chunk| (*first, *end) = (V::narrow(chunk.start), V::narrow(chunk.end))).is_some()
    }
    let Some(chunk) = known_thread().and_then(|thread| loops::take(thread.active())) else {
        return claim(first, end);
    };
    (*first, *end) = (V::narrow(chunk.start), V::narrow(chunk.end));
    true
}

#[inline(never)]
fn start<V: Variable>(construct: &Loop, first: &mut V, end: &mut V) -> bool {
    loops::begin(here(), construct);
    next(first, end)
}

/// Sets up what a construct may need besides its iterations. `memory` holds a size at first.
///
/// # Safety
///
/// `reductions` is null, or GCC's description of them.
pub(crate) unsafe fn prepare(reductions: *mut usize, memory: Option<&mut *mut c_void>) {
    let member = here();
    // SAFETY: the condition is the same.
    unsafe { Description::new(reductions) }.inspect(|words| words.share(member));
    if let Some(memory) = memory {
        *memory = loops::memory(member, memory.addr()).as_ptr().cast();
    }
}

/// Where GCC shares the iterations out itself, it asks for no chunk.
fn start_if_asked<V: Variable>(
    construct: &Loop,
    first: Option<&mut V>,
    end: Option<&mut V>,
) -> bool {
    first.zip(end).is_none_or(|(first, end)| start(construct, first, end))
}

macro_rules! schedules {
    ($(
        $kind:expr, $order:ident, ($($chunk:ident)?):
        $start:ident $next:ident $start_ull:ident $next_ull:ident $($parallel:ident $($old:ident)?)?;
    )*) => {$(
        located_entries! {
            fn $start(
                from: c_long, to: c_long, step: c_long, $($chunk: c_long,)?
                first: &mut c_long, end: &mut c_long,
            ) -> bool {
                let (space, chunk) = (signed(from, to, step), schedules!(@size $($chunk)?));
                start(&Loop { space, kind: $kind, chunk, order: Order::$order }, first, end)
            }

            fn $start_ull(
                up: Flag, from: c_ulonglong, to: c_ulonglong, step: c_ulonglong, $($chunk: c_ulonglong,)?
                first: &mut c_ulonglong, end: &mut c_ulonglong,
            ) -> bool {
                let (space, chunk) = (Space::unsigned(up.get(), from, to, step), schedules!(@size $($chunk)?));
                start(&Loop { space, kind: $kind, chunk, order: Order::$order }, first, end)
            }
        }
        entries! {
            fn $next(first: &mut c_long, end: &mut c_long) -> bool { next(first, end) }

            fn $next_ull(first: &mut c_ulonglong, end: &mut c_ulonglong) -> bool {
                next(first, end)
            }
        }
        schedules!(@combined $kind, $order, ($($chunk)?): $($parallel $($old)?)?);
    )*};

    (@size) => { 0 };
    (@size $chunk:ident) => { $chunk.size() };

    (@combined $kind:expr, $order:ident, $chunk:tt:) => {};
    (@combined $kind:expr, $order:ident, ($($chunk:ident)?): $parallel:ident) => {
        located_entries! {
            fn $parallel(
                body: Body, data: *mut c_void, threads: c_uint,
                from: c_long, to: c_long, step: c_long, $($chunk: c_long,)? flags: c_uint,
            ) {
                let (space, chunk) = (signed(from, to, step), schedules!(@size $($chunk)?));
                let first_loop = Some(Loop { space, kind: $kind, chunk, order: Order::$order }.into());
                parallel::run(here(), &Region { first_loop, ..region(body, data, threads, flags) });
            }
        }
    };
    (@combined $kind:expr, $order:ident, ($($chunk:ident)?): $parallel:ident $old:ident) => {
        schedules!(@combined $kind, $order, ($($chunk)?): $parallel);
        located_entries! {
            fn $old(
                body: Body, data: *mut c_void, threads: c_uint,
                from: c_long, to: c_long, step: c_long, $($chunk: c_long,)?
            ) {
                let (space, chunk) = (signed(from, to, step), schedules!(@size $($chunk)?));
                let first_loop = Some(Loop { space, kind: $kind, chunk, order: Order::$order }.into());
                parallel::begin(here(), &Region { first_loop, ..Region::new(body, data, threads) });
            }
        }
    };
}

const RUNTIME: Option<ScheduleKind> = None;

schedules! {
    Some(Static), Monotonic, (chunk):
        GOMP_loop_static_start GOMP_loop_static_next
        GOMP_loop_ull_static_start GOMP_loop_ull_static_next
        GOMP_parallel_loop_static GOMP_parallel_loop_static_start;
    Some(Dynamic), Monotonic, (chunk):
        GOMP_loop_dynamic_start GOMP_loop_dynamic_next
        GOMP_loop_ull_dynamic_start GOMP_loop_ull_dynamic_next
        GOMP_parallel_loop_dynamic GOMP_parallel_loop_dynamic_start;
    Some(Guided), Monotonic, (chunk):
        GOMP_loop_guided_start GOMP_loop_guided_next
        GOMP_loop_ull_guided_start GOMP_loop_ull_guided_next
        GOMP_parallel_loop_guided GOMP_parallel_loop_guided_start;
    RUNTIME, Monotonic, ():
        GOMP_loop_runtime_start GOMP_loop_runtime_next
        GOMP_loop_ull_runtime_start GOMP_loop_ull_runtime_next
        GOMP_parallel_loop_runtime GOMP_parallel_loop_runtime_start;
    Some(Dynamic), Monotonic, (chunk):
        GOMP_loop_nonmonotonic_dynamic_start GOMP_loop_nonmonotonic_dynamic_next
        GOMP_loop_ull_nonmonotonic_dynamic_start GOMP_loop_ull_nonmonotonic_dynamic_next
        GOMP_parallel_loop_nonmonotonic_dynamic;
    Some(Guided), Monotonic, (chunk):
        GOMP_loop_nonmonotonic_guided_start GOMP_loop_nonmonotonic_guided_next
        GOMP_loop_ull_nonmonotonic_guided_start GOMP_loop_ull_nonmonotonic_guided_next
        GOMP_parallel_loop_nonmonotonic_guided;
    RUNTIME, Monotonic, ():
        GOMP_loop_nonmonotonic_runtime_start GOMP_loop_nonmonotonic_runtime_next
        GOMP_loop_ull_nonmonotonic_runtime_start GOMP_loop_ull_nonmonotonic_runtime_next
        GOMP_parallel_loop_nonmonotonic_runtime;
    RUNTIME, Monotonic, ():
        GOMP_loop_maybe_nonmonotonic_runtime_start GOMP_loop_maybe_nonmonotonic_runtime_next
        GOMP_loop_ull_maybe_nonmonotonic_runtime_start GOMP_loop_ull_maybe_nonmonotonic_runtime_next
        GOMP_parallel_loop_maybe_nonmonotonic_runtime;
    Some(Static), Ordered, (chunk):
        GOMP_loop_ordered_static_start GOMP_loop_ordered_static_next
        GOMP_loop_ull_ordered_static_start GOMP_loop_ull_ordered_static_next;
    Some(Dynamic), Ordered, (chunk):
        GOMP_loop_ordered_dynamic_start GOMP_loop_ordered_dynamic_next
        GOMP_loop_ull_ordered_dynamic_start GOMP_loop_ull_ordered_dynamic_next;
    Some(Guided), Ordered, (chunk):
        GOMP_loop_ordered_guided_start GOMP_loop_ordered_guided_next
        GOMP_loop_ull_ordered_guided_start GOMP_loop_ull_ordered_guided_next;
    RUNTIME, Ordered, ():
        GOMP_loop_ordered_runtime_start GOMP_loop_ordered_runtime_next
        GOMP_loop_ull_ordered_runtime_start GOMP_loop_ull_ordered_runtime_next;
}

macro_rules! general_starts {
    ($($order:ident: $start:ident $start_ull:ident;)*) => {located_entries! {$(
        fn $start(
            from: c_long, to: c_long, step: c_long, schedule: c_long, chunk: c_long,
            first: Option<&mut c_long>, end: Option<&mut c_long>,
            reductions: *mut usize, memory: Option<&mut *mut c_void>,
        ) -> bool {
            prepare(reductions, memory);
            start_if_asked(&coded(signed(from, to, step), schedule, chunk.size(), Order::$order), first, end)
        }

        fn $start_ull(
            up: Flag, from: c_ulonglong, to: c_ulonglong, step: c_ulonglong,
            schedule: c_long, chunk: c_ulonglong,
            first: Option<&mut c_ulonglong>, end: Option<&mut c_ulonglong>,
            reductions: *mut usize, memory: Option<&mut *mut c_void>,
        ) -> bool {
            prepare(reductions, memory);
            let space = Space::unsigned(up.get(), from, to, step);
            start_if_asked(&coded(space, schedule, chunk, Order::$order), first, end)
        }
    )*}};
}

general_starts! {
    Monotonic: GOMP_loop_start GOMP_loop_ull_start;
    Ordered: GOMP_loop_ordered_start GOMP_loop_ull_ordered_start;
}

/// Sections are the iterations of a loop, numbered from one.
fn sections(count: c_uint) -> Loop {
    let space = Space::unsigned(true, 1, u64::from(count) + 1, 1);
    Loop { space, kind: Some(Dynamic), chunk: 1, order: Order::Monotonic }
}

#[inline(never)]
fn end_and_wait() -> bool {
    let member = here();
    loops::end(member);
    !parallel::barrier_as(member, Wait::WorkshareBarrier)
}

fn next_section() -> c_uint {
    loops::next(here()).map_or(0, |chunk| chunk.start as c_uint)
}

entries! {
    fn GOMP_loop_end_nowait() { loops::end(here()) }
    fn GOMP_sections_end() { GOMP_loop_end() }
    fn GOMP_sections_end_cancel() -> bool { GOMP_loop_end_cancel() }
    fn GOMP_sections_end_nowait() { GOMP_loop_end_nowait() }
}

located_entries! {
    fn GOMP_loop_end_cancel() -> bool { end_and_wait() }
    fn GOMP_loop_end() { end_and_wait(); }
    fn GOMP_ordered_start() { loops::begin_ordered(here()) }
    fn GOMP_ordered_end() { loops::end_ordered(here()) }

    fn GOMP_sections_start(count: c_uint) -> c_uint {
        loops::begin_sections(here(), &sections(count));
        next_section()
    }

    fn GOMP_sections2_start(count: c_uint, reductions: *mut usize, memory: Option<&mut *mut c_void>) -> c_uint {
        prepare(reductions, memory);
        loops::begin_sections(here(), &sections(count));
        next_section()
    }

    fn GOMP_sections_next() -> c_uint { next_section() }

    fn GOMP_parallel_sections(body: Body, data: *mut c_void, threads: c_uint, count: c_uint, flags: c_uint) {
        parallel::run(here(), &Region { first_loop: Some(FirstLoop::of_sections(sections(count))), ..region(body, data, threads, flags) });
    }

    fn GOMP_parallel_sections_start(body: Body, data: *mut c_void, threads: c_uint, count: c_uint) {
        parallel::begin(here(), &Region { first_loop: Some(FirstLoop::of_sections(sections(count))), ..Region::new(body, data, threads) });
    }

    fn GOMP_scope_start(reductions: *mut usize) { prepare(reductions, None) }
}
