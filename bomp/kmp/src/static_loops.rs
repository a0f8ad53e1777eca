//! Static loops and `distribute`. The runtime gives the first chunk and the distance to the next, and the
//! compiler's code does the rest.

use bomp::__private::events::{Event, Work, is_observed};
use bomp::__private::observe;
use bomp_omp::__private::here;

use crate::abi::{Gtid, Location, end_work, has};
use crate::iterations::{Iterations, Kind, Variable};

/// One thread's or one team's part of a loop.
struct Share {
    first_chunk: Iterations,
    /// In iterations.
    distance: u64,
    has_last: bool,
}

#[inline(never)]
fn share(all: Iterations, schedule: i32, chunk: i64) -> Share {
    let kind = Kind::decode(schedule).0;
    let member = here();
    let (index, size) = match kind {
        Kind::Distribute | Kind::DistributeChunked => (member.league().index, member.league().size),
        _ => (member.index(), member.size()),
    };
    if !matches!(kind, Kind::StaticChunked | Kind::StaticSimd | Kind::DistributeChunked) {
        let (first_chunk, has_last) = all.block(index, size);
        return Share { first_chunk, distance: all.count.max(1), has_last };
    }
    let (index, size, mut chunk) = (u64::from(index), u64::from(size), chunk.max(1) as u64);
    if kind == Kind::StaticSimd {
        chunk = all.count.div_ceil(size).max(1).div_ceil(chunk).saturating_mul(chunk);
    }
    let first = index.saturating_mul(chunk).min(all.count);
    // With only one chunk, the next would begin just after the loop: further on, the variable may overflow.
    let distance = chunk.saturating_mul(size).min(all.count - first).max(1);
    let has_last = all.count != 0 && (all.count - 1) / chunk % size == index;
    Share { first_chunk: all.part(first, chunk), distance, has_last }
}

impl Share {
    #[inline]
    fn report<V: Variable>(
        &self,
        is_last: Option<&mut i32>,
        lower: &mut V,
        upper: &mut V,
        stride: &mut V::Step,
    ) {
        (*lower, *upper) = self.first_chunk.bounds();
        *stride = V::narrow_step(self.distance.wrapping_mul(self.first_chunk.step));
        if let Some(is_last) = is_last {
            *is_last = self.has_last.into();
        }
    }
}

/// Tells a tool of a construct with so many iterations, and of the caller's first chunk.
#[inline(never)]
fn report(location: Location, schedule: i32, count: u64, chunk: Iterations) {
    /// In a location's flags.
    const SECTIONS: i32 = 0x400;
    let work = match Kind::decode(schedule).0 {
        Kind::Distribute | Kind::DistributeChunked => Work::Distribute,
        _ if has(location, SECTIONS) => Work::Sections,
        _ => Work::StaticLoop,
    };
    observe::with(here(), |thread| {
        thread.begin_work(work, count);
        (chunk.count != 0).then(|| thread.raise(&Event::Chunk(work, chunk.start, chunk.count)));
    });
}

/// The caller's team's block of a loop, and whether that has the last iteration.
#[inline(never)]
pub(crate) fn team_block(all: Iterations) -> (Iterations, bool) {
    let league = here().league();
    all.block(league.index, league.size)
}

macro_rules! static_loops {
    ($($type:ty, $step:ty: $plain:ident $composite:ident $team:ident;)*) => {located_entries! {$(
        fn $plain(
            location: Location, _: Gtid, schedule: i32, is_last: Option<&mut i32>,
            lower: &mut $type, upper: &mut $type, stride: &mut $step, step: $step, chunk: $step,
        ) {
            let all = Iterations::new(*lower, *upper, step);
            if all.count == 0 {
                // Bounds that are worked out from these might overflow.
                *stride = step;
                is_observed().then(|| report(location, schedule, 0, all));
                return is_last.map_or((), |is_last| *is_last = 0);
            }
            let own = share(all, schedule, chunk.into());
            is_observed().then(|| report(location, schedule, all.count, own.first_chunk));
            own.report(is_last, lower, upper, stride);
        }

        // `distribute parallel for`.
        fn $composite(
            location: Location, _: Gtid, schedule: i32, is_last: Option<&mut i32>, lower: &mut $type, upper: &mut $type,
            team_upper: &mut $type, stride: &mut $step, step: $step, chunk: $step,
        ) {
            let all = Iterations::new(*lower, *upper, step);
            if all.count == 0 {
                (*team_upper, *stride) = (*upper, step);
                return is_last.map_or((), |is_last| *is_last = 0);
            }
            let (block, is_last_team) = team_block(all);
            *team_upper = block.bounds().1;
            let own = share(block, schedule, chunk.into());
            is_observed().then(|| report(location, schedule, block.count, own.first_chunk));
            Share { has_last: own.has_last && is_last_team, ..own }.report(is_last, lower, upper, stride);
        }
    )*} entries! {$(
        fn $team(
            location: Location, thread: Gtid, is_last: Option<&mut i32>,
            lower: &mut $type, upper: &mut $type, stride: &mut $step, step: $step, chunk: $step,
        ) {
            $plain(location, thread, DISTRIBUTE_CHUNKED, is_last, lower, upper, stride, step, chunk);
        }
    )*}};
}

const DISTRIBUTE_CHUNKED: i32 = 91;

static_loops! {
    i32, i32: __kmpc_for_static_init_4 __kmpc_dist_for_static_init_4 __kmpc_team_static_init_4;
    u32, i32: __kmpc_for_static_init_4u __kmpc_dist_for_static_init_4u __kmpc_team_static_init_4u;
    i64, i64: __kmpc_for_static_init_8 __kmpc_dist_for_static_init_8 __kmpc_team_static_init_8;
    u64, i64: __kmpc_for_static_init_8u __kmpc_dist_for_static_init_8u __kmpc_team_static_init_8u;
}

entries! {
    fn __kmpc_for_static_fini(_: Location, _: Gtid) { end_work() }
}
