//! Running closures on a team, and choosing which.

use core::ffi::c_void;

use super::unwind::{Finally, Panics};
use crate::constructs::{cancel, parallel, task};
use crate::install::current;
use crate::region::{Member, Region};

/// How work gets its threads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    /// A new region, of so many threads or with zero of the default.
    Region(u32),
    /// Tasks in the caller's team.
    Tasks,
}

impl Start {
    /// For work that asks for no team: the caller's, unless it is outside all regions.
    #[inline]
    pub(super) fn of_work(member: &Member) -> Self {
        if member.size() == 1 && member.position().level == 0 {
            Self::Region(0)
        } else {
            Self::Tasks
        }
    }

    /// For work that asks for a region. If it leaves the size open, and an inner team would have one
    /// thread, it does better in the caller's.
    #[inline]
    pub(super) fn of_region(member: &Member, threads: u32) -> Self {
        let is_better_here =
            threads == 0 && member.size() > 1 && Self::Region(0).threads(member) == 1;
        if is_better_here { Self::Tasks } else { Self::Region(threads) }
    }

    /// The most threads that take part.
    pub(super) fn threads(self, member: &Member) -> u32 {
        match self {
            Self::Region(threads) => member.controls().task.team_size(
                threads,
                member.position(),
                member.state().processors(),
            ),
            Self::Tasks => member.size(),
        }
    }
}

/// How many threads a parallel iterator, a [`join`](crate::join) or a [`scope`](crate::scope) may use
/// here: those of the caller's team, or outside any region the default number.
pub fn current_num_threads() -> usize {
    let member = current();
    Start::of_work(member).threads(member) as usize
}

/// Calls `body` with the caller's member in a team that can help it, which is a new one if it is
/// outside all regions.
#[inline]
pub(super) fn in_team<R>(member: &'static Member, body: impl FnOnce(&Member) -> R) -> R {
    match Start::of_work(member) {
        Start::Tasks => body(member),
        Start::Region(_) => in_new_team(member, body),
    }
}

#[inline(never)]
fn in_new_team<R>(member: &'static Member, body: impl FnOnce(&Member) -> R) -> R {
    region(
        member,
        0,
        |_, _| {},
        |_, primary, _| {
            task::renew_offers(primary);
            body(primary)
        },
    )
}

/// What the workers of a region are given. They fetch as few lines as its size allows.
#[repr(C)]
#[cfg_attr(target_pointer_width = "64", repr(align(64)))]
struct Shares<'a, F> {
    panics: &'a Panics,
    body: F,
}

/// Runs one thread's share. If that panics, it lets the others out of their barrier.
#[inline]
fn take_part<R>(member: &Member, panics: &Panics, share: impl FnOnce() -> R) -> Option<R> {
    let abandon = Finally(|| cancel::abandon_region(member));
    panics.catch(share).inspect(|_| core::mem::forget(abandon))
}

unsafe extern "C" fn work<F: Fn(&Member, &Panics)>(shares: *mut c_void) {
    // SAFETY: `region` keeps them until its workers are done.
    let Shares { panics, body } = unsafe { &*shares.cast::<Shares<'_, F>>() };
    let member = current();
    take_part(member, panics, || body(member, panics));
}

/// Runs `body` on every thread of a new team. `outer` is the caller's member.
#[inline]
pub(super) fn everywhere(
    outer: &'static Member,
    threads: u32,
    body: impl Fn(&Member, &Panics) + Sync,
) {
    region(outer, threads, body, |body, member, panics| body(member, panics));
}

/// Runs `workers` on the other threads of a new team, and `own` on the caller, whose member is `outer`.
#[inline]
pub(super) fn region<F: Fn(&Member, &Panics) + Sync, R>(
    outer: &'static Member,
    threads: u32,
    workers: F,
    own: impl FnOnce(&F, &Member, &Panics) -> R,
) -> R {
    let panics = Panics::default();
    let shares = Shares { panics: &panics, body: workers };
    let result = {
        let region = Region::new(work::<F>, (&raw const shares).cast_mut().cast(), threads);
        // SAFETY: the body can be shared, and outlives the join, which comes even after a panic.
        let primary = unsafe { parallel::begin(outer, &region) };
        // SAFETY: every construct that this thread has begun since is over.
        let _join = Finally(|| unsafe { parallel::end(primary) });
        take_part(primary, &panics, || own(&shares.body, primary, &panics))
    };
    drop(shares);
    panics.resume();
    result.expect("a panic has been resumed")
}
