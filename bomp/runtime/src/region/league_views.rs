//! What a tool sees of a league. Each team's initial task is in a region of one thread, as on LLVM's runtime.

use core::cell::Cell;
use core::ptr::NonNull;

use super::observe::{begin_implicit, end_implicit};
use super::team::Member;
use crate::events::Endpoint::{Begin, End};
use crate::events::{Event, RegionKind, RegionView, TaskView, Traits};
use crate::memory::or_abort;

#[derive(Default)]
#[repr(C)]
struct TeamViews {
    /// It comes first, so that the running task leads to the rest.
    implicit: TaskView,
    region: RegionView,
    initial: TaskView,
    implied: RegionView,
    league: Cell<Option<&'static RegionView>>,
}

/// The result lasts until [`end_league`].
#[cold]
pub(crate) fn begin_league(member: &Member, code: usize, size: u32) -> &'static RegionView {
    let (state, thread) = (member.state(), member.view());
    // SAFETY: only `end_league` frees it.
    let league = unsafe { or_abort(state, || state.boxed(|_| RegionView::default())).as_ref() };
    league.prepare(thread, code, size);
    league.kind.set(RegionKind::League);
    thread.raise(&Event::Region(Begin, league));
    league
}

/// # Safety
///
/// The member began the league. All its teams have ended, and its view is not used again.
#[cold]
pub(crate) unsafe fn end_league(member: &Member, league: NonNull<RegionView>) {
    // SAFETY: `begin_league` boxed it, and only its teams referred to it.
    unsafe {
        member.view().raise(&Event::Region(End, league.as_ref()));
        member.state().unbox(league);
    }
}

/// Makes the initial task of one of a league's teams the running one.
#[cold]
pub(crate) fn begin_team(member: &Member, league: &'static RegionView, index: u32) {
    let (state, thread) = (member.state(), member.view());
    // SAFETY: only `end_team` frees it, when its tasks have left the thread's stack.
    let views = unsafe { or_abort(state, || state.boxed(|_| TeamViews::default())).as_ref() };
    views.league.set(Some(league));
    let caller = league.outer.get().map(|task| task.caller.get()).unwrap_or_default();
    views.implied.prepare(thread, 0, league.size.get());
    views.implied.outer.set(league.outer.get());
    begin_implicit(thread, (&views.initial, &views.implied), Traits::INITIAL, index, caller.frame);
    views.initial.caller.set(caller);
    views.region.prepare(thread, league.code.get(), 1);
    thread.raise(&Event::Region(Begin, &views.region));
    begin_implicit(thread, (&views.implicit, &views.region), Traits::IMPLICIT, 0, caller.frame);
}

/// Returns the team's league.
///
/// # Safety
///
/// The running task is the one that [`begin_team`] began.
#[cold]
pub(crate) unsafe fn end_team(member: &Member) -> Option<&'static RegionView> {
    let thread = member.view();
    let views = NonNull::from(thread.task.get()?).cast::<TeamViews>();
    // SAFETY: that task is the first field of views that `begin_team` boxed, and nothing refers to them once
    // both of their tasks have ended.
    unsafe {
        let league = views.as_ref().league.get();
        end_implicit(thread);
        thread.raise(&Event::Region(End, &views.as_ref().region));
        end_implicit(thread);
        member.state().unbox(views);
        league
    }
}
