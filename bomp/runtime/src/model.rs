//! Loom models of whole regions, on the real barrier, queues and dependences.

use core::ffi::c_void;

use bomp_backend::__private::{Plain, model};
use bomp_backend::{ScheduleKind, State};

use crate::install::active;
use crate::member::Member;
use crate::region::Region;
use crate::runtime::Runtime;
use crate::settings::Options;
use crate::share::{Loop, Order, Space};
use crate::task::{Access, Clauses, Dependences};

/// Some code of a region or a task, and numbers for it to race on.
#[derive(Clone, Copy)]
struct Code<'a>(&'static State, &'a [Plain; 4], fn(&Member, Code<'_>));

unsafe extern "C" fn run(code: *mut c_void) {
    // SAFETY: the data is a `Code`, and the thread is in a region.
    unsafe {
        let code = code.cast::<Code<'_>>().read();
        code.2(&active(code.0.backend().get_tls()).unwrap(), code);
    }
}

/// Runs a region, and returns the numbers.
fn region(state: &'static State, threads: u32, body: fn(&Member, Code<'_>)) -> [u32; 4] {
    let (runtime, numbers) = (Runtime::new(state, Options::plain()), Default::default());
    let mut code = Code(state, &numbers, body);
    // SAFETY: the runtime stays until it has been cleared.
    unsafe {
        runtime.attach().parallel(&Region::new(run, (&raw mut code).cast(), threads));
        let result = numbers.each_ref().map(Plain::get);
        loom::stop_exploring();
        runtime.clear();
        result
    }
}

impl Dependences for Access {
    fn count(&self) -> usize {
        1
    }

    fn get(&self, _: usize) -> (usize, Access) {
        (8, *self)
    }
}

impl Code<'_> {
    fn spawn(self, member: &Member, access: Option<Access>, body: fn(&Member, Code<'_>)) {
        let dependences = access.as_ref().map(|access| access as &dyn Dependences);
        let (mut code, clauses) =
            (Code(self.0, self.1, body), Clauses { dependences, ..Clauses::default() });
        // SAFETY: the numbers outlive the region.
        unsafe {
            member.spawn_copy(
                run,
                (&raw mut code).cast(),
                size_of::<Self>(),
                align_of::<Self>(),
                &clauses,
            )
        };
    }
}

fn trade(member: &Member, Code(_, numbers, _): Code<'_>) {
    numbers[member.index as usize].add(1);
    member.barrier();
    assert_eq!(numbers[((member.index + 1) % member.size()) as usize].add(1), 1);
}

#[test]
fn loom_barrier_orders_writes_and_can_be_used_again() {
    model([2, 2], |state| {
        let twice = region(state, 2, |member, code| {
            trade(member, code);
            member.barrier();
            code.1[member.index as usize].add(1);
        });
        assert_eq!(twice, [3, 3, 0, 0]);
    });
}

#[test]
fn loom_barrier_passes_through_an_inner_node() {
    model([0, 1], |state| assert_eq!(region(state, 4, trade), [2; 4]));
}

#[test]
fn loom_queue_gives_each_task_to_one_thread() {
    model([1, 2], |state| {
        let numbers = region(state, 2, |member, code| {
            if member.index == 0 {
                code.spawn(member, None, |_, code| _ = code.1[0].add(1));
                code.spawn(member, None, |_, code| _ = code.1[1].add(1));
                member.taskwait();
                code.1[2].add(code.1[0].get() + code.1[1].get());
            }
        });
        assert_eq!(numbers, [1, 1, 2, 0]);
    });
}

#[test]
fn loom_region_outlasts_a_task_whose_parent_has_ended() {
    model([2, 2], |state| {
        let numbers = region(state, 2, |member, code| {
            if member.index == 1 {
                code.spawn(member, None, |member, code| {
                    code.spawn(member, None, |_, code| _ = code.1[0].add(1))
                });
            }
        });
        assert_eq!(numbers, [1, 0, 0, 0]);
    });
}

#[test]
fn loom_dependences_put_readers_between_writers() {
    model([1, 1], |state| {
        let numbers = region(state, 2, |member, code| {
            if member.index == 0 {
                code.spawn(member, Some(Access::Write), |_, code| _ = code.1[0].add(1));
                code.spawn(member, Some(Access::Read), |_, code| {
                    _ = code.1[1].add(code.1[0].get())
                });
                code.spawn(member, Some(Access::Read), |_, code| {
                    _ = code.1[2].add(code.1[0].get())
                });
                code.spawn(member, Some(Access::Write), |_, code| _ = code.1[0].add(1));
            }
        });
        assert_eq!(numbers, [2, 1, 1, 0]);
    });
}

#[test]
fn loom_dynamic_loop_gives_each_chunk_to_one_thread() {
    model([1, 2], |state| {
        let numbers = region(state, 2, |member, code| {
            let kind = Some(ScheduleKind::Dynamic);
            member.start_loop(&Loop { space: Space::up_to(4), kind, chunk: 1, order: Order::Any });
            while let Some((first, _)) = member.stashed_chunk().or_else(|| member.claim_chunk()) {
                code.1[first as usize].add(1);
            }
            member.end_loop();
        });
        assert_eq!(numbers, [1; 4]);
    });
}
