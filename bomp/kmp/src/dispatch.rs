//! Loops whose chunks the runtime hands out. One ends when the thread is told that there are no more.

use bomp::__private::{Chunk, Loop, Member, Order, Space, loops, routines};
use bomp::backend::ScheduleKind::{Dynamic, Guided, Static};
use bomp::backend::{Schedule, TaskControls};
use bomp_omp::__private::{has_set_schedule, here};

use crate::abi::{Gtid, Location};
use crate::iterations::{Iterations, Kind, Variable};
use crate::record::Record;
use crate::static_loops::team_block;

/// What `schedule(runtime)` means. Until the program or its user chooses, that is `static` on LLVM's
/// runtime, and the control variable has GCC's default.
pub(crate) fn runtime_schedule(member: &Member) -> Schedule {
    let mut schedule = member.controls().task.schedule;
    let setting = routines::schedule_setting(member);
    // GCC's runtime reports a plain `static` as monotonic, and LLVM's only what was written.
    if let Some((_, is_written)) = setting.filter(|setting| setting.0 == schedule) {
        schedule.monotonic &= is_written;
    }
    let is_chosen =
        schedule != TaskControls::default().schedule || has_set_schedule() || setting.is_some();
    if is_chosen { schedule } else { Schedule::new(Static, 0) }
}

fn begin(all: Iterations, schedule: i32, chunk: i64) {
    let (member, chunk) = (here(), chunk.max(1) as u64);
    let (kind, is_ordered) = Kind::decode(schedule);
    // With `simd`, iterations are shared out in groups of the vector's width.
    let (kind, chunk, width) = match kind {
        Kind::Static | Kind::Distribute => (Static, 0, 1),
        Kind::StaticChunked | Kind::DistributeChunked => (Static, chunk, 1),
        Kind::StaticSimd => (Static, 0, chunk),
        Kind::Dynamic => (Dynamic, chunk, 1),
        Kind::Guided => (Guided, chunk, 1),
        Kind::GuidedSimd => (Guided, 1, chunk),
        Kind::Runtime | Kind::RuntimeSimd => {
            let schedule = runtime_schedule(member);
            let own = u64::from(schedule.chunk);
            if kind == Kind::Runtime {
                (schedule.kind, own, 1)
            } else {
                (schedule.kind, own.min(1), own.max(1) * chunk)
            }
        }
    };
    let end = all.value(all.count);
    let space = if width == 1 || is_ordered {
        Space::counted(all.start, all.step, end, all.count)
    } else {
        Space::counted(all.start, all.step.wrapping_mul(width), end, all.count.div_ceil(width))
    };
    let order = if is_ordered { Order::Ordered } else { Order::Monotonic };
    Record::of(member).step.set(all.step);
    loops::begin(member, &Loop { space, kind: Some(kind), chunk, order });
}

#[inline(always)]
fn report<V: Variable>(
    step: u64,
    chunk: Chunk,
    is_last: Option<&mut i32>,
    lower: &mut V,
    upper: &mut V,
    stride: Option<&mut V::Step>,
) -> i32 {
    (*lower, *upper) = (V::narrow(chunk.start), V::narrow(chunk.end.wrapping_sub(step)));
    if let Some(is_last) = is_last {
        *is_last = chunk.is_last.into();
    }
    if let Some(stride) = stride {
        *stride = V::narrow_step(step);
    }
    1
}

#[inline(never)]
fn claim<V: Variable>(
    is_last: Option<&mut i32>,
    lower: &mut V,
    upper: &mut V,
    stride: Option<&mut V::Step>,
) -> i32 {
    let member = here();
    let Some(chunk) = loops::claim(member) else {
        loops::end(member);
        return 0;
    };
    report(Record::of(member).step.get(), chunk, is_last, lower, upper, stride)
}

macro_rules! dispatched_loops {
    ($($type:ty, $step:ty: $init:ident $composite:ident $next:ident $fini:ident;)*) => {located_entries! {$(
        fn $init(_: Location, _: Gtid, schedule: i32, lower: $type, upper: $type, step: $step, chunk: $step) {
            begin(Iterations::new(lower, upper, step), schedule, chunk.into());
        }

        // `distribute parallel for`.
        fn $composite(
            _: Location, _: Gtid, schedule: i32, is_last: Option<&mut i32>,
            lower: $type, upper: $type, step: $step, chunk: $step,
        ) {
            let (block, has_last) = team_block(Iterations::new(lower, upper, step));
            if let Some(is_last) = is_last {
                *is_last = has_last.into();
            }
            begin(block, schedule, chunk.into());
        }
    )*} entries! {$(
        fn $next(
            _: Location, _: Gtid, is_last: Option<&mut i32>, lower: &mut $type, upper: &mut $type, stride: Option<&mut $step>,
        ) -> i32 {
            let member = here();
            match loops::take(member) {
                Some(chunk) => report(Record::of(member).step.get(), chunk, is_last, lower, upper, stride),
                None => claim(is_last, lower, upper, stride),
            }
        }

        // The end of an iteration of an ordered loop. The turn passes on as the chunk ends.
        fn $fini(_: Location, _: Gtid) {}
    )*}};
}

dispatched_loops! {
    i32, i32: __kmpc_dispatch_init_4 __kmpc_dist_dispatch_init_4 __kmpc_dispatch_next_4 __kmpc_dispatch_fini_4;
    u32, i32: __kmpc_dispatch_init_4u __kmpc_dist_dispatch_init_4u __kmpc_dispatch_next_4u __kmpc_dispatch_fini_4u;
    i64, i64: __kmpc_dispatch_init_8 __kmpc_dist_dispatch_init_8 __kmpc_dispatch_next_8 __kmpc_dispatch_fini_8;
    u64, i64: __kmpc_dispatch_init_8u __kmpc_dist_dispatch_init_8u __kmpc_dispatch_next_8u __kmpc_dispatch_fini_8u;
}

entries! {
    fn __kmpc_dispatch_deinit(_: Location, _: Gtid) {}
}

located_entries! {
    fn __kmpc_ordered(_: Location, _: Gtid) { loops::begin_ordered(here()) }
    fn __kmpc_end_ordered(_: Location, _: Gtid) { loops::end_ordered(here()) }
}
