//! Finding a team for a region, and keeping it for the next.

use bomp_backend::__private::Ending;
use bomp_backend::__private::sync::Relaxed;
use bomp_backend::{Kind, Position, Refusal, TaskControls};

use super::team::{Member, Team};
use crate::memory::or_abort;

/// The team for the member's regions of one thread.
#[inline]
pub(super) fn serial_team(member: &Member) -> &'static Team {
    member.serial.get().unwrap_or_else(|| {
        let team =
            or_abort(member.state(), || Team::create(member.runtime(), member.team.placement));
        member.serial.set(Some(team));
        team
    })
}

#[inline]
pub(super) fn keeps_team_hot(member: &Member) -> bool {
    member.position().active_level == 0 && member.thread().is_outermost.get()
}

/// Finds a team of two or more, and of `wanted` threads if it can, and locks its pool.
#[inline]
pub(super) fn acquire(
    member: &Member,
    wanted: u32,
    controls: &TaskControls,
) -> Option<(&'static Team, u32)> {
    let is_limited = controls.thread_limit != TaskControls::NO_LIMIT;
    let hot = if keeps_team_hot(member) { member.thread().hot.take() } else { None };
    hot.inspect(|team| team.pool.lock());
    match hot {
        // SAFETY: the pool has just been locked.
        Some(team) if !is_limited && unsafe { team.pool.threads() } >= wanted => {
            Some((team, wanted))
        }
        _ => prepare(member, hot, wanted, is_limited.then_some(controls.thread_limit)),
    }
}

#[inline(never)]
fn prepare(
    member: &Member,
    hot: Option<&'static Team>,
    wanted: u32,
    limit: Option<u32>,
) -> Option<(&'static Team, u32)> {
    let runtime = member.runtime();
    if runtime.state.kind() == Kind::Serial {
        return None;
    }
    // An outermost team is new, so that its threads' `threadprivate` data starts afresh.
    let spare = || if keeps_team_hot(member) { None } else { member.thread().take_spare() };
    let Some(team) = hot.or_else(spare).or_else(|| Team::create(runtime, member.team.placement))
    else {
        runtime.short_of_threads(wanted, 1, Refusal::Memory);
        return None;
    };
    if hot.is_none() {
        team.pool.lock();
    }
    let wanted = limit.map_or(wanted, |limit| {
        team.region.charged.set(charge(member.initial_team(), wanted - 1, limit));
        team.region.charged.get() + 1
    });
    while team.capacity() < wanted && team.add_member() {}
    let members = team.capacity().min(wanted);
    let mut outcome = if members < wanted { Err(Refusal::Memory) } else { Ok(()) };
    // SAFETY: the pool is locked and idle, and the caller starts a round if there are workers.
    let size = unsafe {
        if team.pool.threads() < members {
            outcome = team.pool.grow(members, first_processor(member)).and(outcome);
        }
        team.pool.threads().min(wanted)
    };
    if let Err(cause) = outcome {
        runtime.short_of_threads(wanted, size, cause);
    }
    if size == 1 {
        // SAFETY: its pool is locked, and no round was started.
        unsafe { release(member, team) };
        return None;
    }
    Some((team, size))
}

/// Takes up to `workers` from what the limit of an initial team's contention group leaves.
fn charge(initial: &Team, workers: u32, limit: u32) -> u32 {
    let granted = |busy: u32| workers.min(limit.saturating_sub(busy + 1));
    // The count guards no data.
    let before =
        initial.region.busy.fetch_update(Relaxed, Relaxed, |busy| Some(busy + granted(busy)));
    before.map_or(0, granted)
}

/// Where this thread is likely to run, so that nested teams are born on different processors.
fn first_processor(member: &Member) -> u32 {
    let Position { index, size, .. } = member.position();
    index * (member.state().processors() / size).max(1)
}

/// Puts away a team, and unlocks its pool.
///
/// # Safety
///
/// This member acquired it, and no round is under way.
#[inline]
pub(super) unsafe fn release(member: &Member, team: &'static Team) {
    if team.region.charged.get() != 0 {
        member.initial_team().region.busy.fetch_sub(team.region.charged.replace(0), Relaxed);
    }
    let (thread, hot) = (member.thread(), keeps_team_hot(member));
    // SAFETY: `acquire` locked the pool on this thread.
    unsafe { team.pool.unlock(hot) };
    let spare = if hot { thread.hot.replace(Some(team)) } else { Some(team) };
    if let Some(spare) = spare {
        spare.next.set(thread.spares.replace(Some(spare)));
    }
}

/// Ends the idle workers that the member's thread would use.
pub(crate) fn end_idle_teams(member: &Member) {
    while let Some(team) = member.thread().take_idle_team() {
        // SAFETY: it is idle, and this thread held the only reference to it.
        unsafe { team.destroy(Ending::Join) };
    }
}
