//! `target` and `teams` on the host. The teams of a league run one after another.

use crate::member::Member;

/// Where a team stands in a `teams` construct.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct League {
    /// The team's number.
    pub index: u32,
    /// How many teams there are.
    pub size: u32,
    /// The thread limit to go back to afterwards.
    outer_limit: u32,
}

impl League {
    pub(crate) const ALONE: Self = Self { index: 0, size: 1, outer_limit: 0 };
}

impl Member {
    /// Runs `body` as the initial task of a new contention group, as a `target` region is.
    ///
    /// # Safety
    ///
    /// This is the caller's active member.
    pub unsafe fn run_initial(&self, thread_limit: u32, body: &mut dyn FnMut()) {
        let team = self.serial_team();
        let primary = team.primary();
        team.become_initial(self.runtime().initial_controls());
        self.hand_over(primary);
        primary.placement.inherit(&self.placement);
        primary.implicit.set_controls(None);
        primary.limit_threads(thread_limit);
        body();
        primary.finish_tasks();
        team.recover();
        self.base.get().active.set(self.this());
    }

    /// Sets the running task's thread limit, unless it is zero.
    pub fn limit_threads(&self, limit: u32) {
        if limit != 0 {
            self.control(|controls| controls.task.thread_limit = limit.min(i32::MAX as u32));
        }
    }

    /// The thread's place in a `teams` construct.
    pub fn league(&self) -> League {
        self.team.initial.get().league.get()
    }

    /// Becomes the first team of a league. Zero takes the default for either clause.
    pub fn start_league(&self, teams: u32, thread_limit: u32) {
        let device = self.state.device();
        let size = if teams == 0 { device.teams.max(1) } else { teams };
        let outer_limit = self.controls().task.thread_limit;
        self.team.initial.get().league.set(League { index: 0, size, outer_limit });
        self.limit_threads(if thread_limit == 0 {
            device.teams_thread_limit
        } else {
            thread_limit
        });
    }

    /// Becomes the next team, or leaves the league and returns false.
    pub fn next_team(&self) -> bool {
        let league = self.league();
        let next = Some(League { index: league.index + 1, ..league }).filter(|l| l.index < l.size);
        self.team.initial.get().league.set(next.unwrap_or(League::ALONE));
        if next.is_none() {
            self.limit_threads(league.outer_limit);
        }
        next.is_some()
    }
}
