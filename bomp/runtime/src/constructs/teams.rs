//! `target` and `teams` on the host. The teams of a league run one after another.

use core::ptr::NonNull;

use super::routines::control;
use crate::events::Endpoint::{Begin, End};
use crate::events::{Event, RegionView, TaskView, ThreadView, Traits, is_observed};
use crate::memory::or_abort;
use crate::region::{self, League, Member};

/// What a tool sees of a league. Each team's initial task is in a region of one thread, as on LLVM's runtime.
#[derive(Default)]
#[repr(C)]
struct Views {
    /// It comes first, so that the running task leads to the rest.
    implicit: TaskView,
    region: RegionView,
    initial: TaskView,
    implied: RegionView,
    league: RegionView,
}

impl Views {
    fn begin_team(&'static self, thread: &ThreadView, index: u32) {
        let caller = self.league.outer.get().map(|task| task.caller.get()).unwrap_or_default();
        self.implied.prepare(thread, 0, self.league.size.get());
        let initial = (&self.initial, &self.implied);
        region::begin_implicit(thread, initial, Traits::INITIAL, index, caller.frame);
        self.initial.caller.set(caller);
        self.region.prepare(thread, self.league.code.get(), 1);
        thread.raise(&Event::Region(Begin, &self.region));
        let implicit = (&self.implicit, &self.region);
        region::begin_implicit(thread, implicit, Traits::IMPLICIT, 0, caller.frame);
    }
}

#[cold]
fn report_league(member: &Member, code: usize, size: u32) {
    let (state, thread) = (member.state(), member.view());
    // SAFETY: `report_next` frees it, when the league has ended.
    let views = unsafe { or_abort(state, || state.boxed(|_| Views::default())).as_ref() };
    views.league.prepare(thread, code, size);
    views.league.is_league.set(true);
    thread.raise(&Event::Region(Begin, &views.league));
    views.begin_team(thread, 0);
}

#[cold]
fn report_next(member: &Member, index: Option<u32>) {
    let thread = member.view();
    let Some(views) = thread.task.get().map(|task| NonNull::from(task).cast::<Views>()) else {
        return;
    };
    // SAFETY: between the teams of a league, the running task is the one that `begin_team` began. Nothing
    // refers to the views once the league has ended.
    unsafe {
        region::end_implicit(thread);
        thread.raise(&Event::Region(End, &views.as_ref().region));
        region::end_implicit(thread);
        if let Some(index) = index {
            return views.as_ref().begin_team(thread, index);
        }
        thread.raise(&Event::Region(End, &views.as_ref().league));
        member.state().unbox(views);
    }
}

/// Runs `body` as the initial task of a new contention group, with a thread limit unless that is zero.
pub fn target(member: &'static Member, thread_limit: u32, body: &mut dyn FnMut()) {
    region::run_initial(member, &mut |initial| {
        limit_threads(initial, thread_limit);
        body();
    });
}

/// Sets the running task's thread limit, unless it is zero.
pub fn limit_threads(member: &Member, limit: u32) {
    if limit != 0 {
        control(member, |controls| controls.task.thread_limit = limit.min(i32::MAX as u32));
    }
}

/// Becomes the first team of a league. Zero takes the default for either clause. `code` is as for a
/// region.
pub fn begin(member: &Member, teams: u32, thread_limit: u32, code: usize) {
    let device = member.state().device();
    let size = if teams == 0 { device.teams.max(1) } else { teams };
    let outer_limit = member.controls().task.thread_limit;
    member.initial_team().region.league.set(League { index: 0, size, outer_limit });
    limit_threads(member, if thread_limit == 0 { device.teams_thread_limit } else { thread_limit });
    is_observed().then(|| report_league(member, code, size));
}

/// Becomes the next team, or leaves the league and returns false.
///
/// # Safety
///
/// The running task has [begun](begin) a league, and has not left it.
pub unsafe fn next(member: &Member) -> bool {
    let league = member.league();
    let next = Some(League { index: league.index + 1, ..league }).filter(|l| l.index < l.size);
    member.initial_team().region.league.set(next.unwrap_or(League::ALONE));
    if next.is_none() {
        limit_threads(member, league.outer_limit);
    }
    is_observed().then(|| report_next(member, next.map(|league| league.index)));
    next.is_some()
}
