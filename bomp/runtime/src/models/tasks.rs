//! Tasks: queues, counts, dependences, events and priorities.

use core::ffi::c_void;

use bomp_backend::__private::model;

use super::harness::{Context, depend, region, region_with};
use crate::constructs::{parallel, task};
use crate::dependences::Access::{Read, Write};
use crate::tasking::{Clauses, fulfil};

fn plain() -> Clauses<'static> {
    Clauses::default()
}

#[test]
fn loom_queue_gives_each_task_to_one_thread() {
    model([1, 1], |state| {
        let numbers = region(state, 2, |member, context| {
            if member.index() == 0 {
                context.spawn(member, plain(), |_, context| _ = context.bump(0));
                context.spawn(member, plain(), |_, context| _ = context.bump(1));
                task::taskwait(member);
                context.numbers[2].add(context.get(0) + context.get(1));
            }
        });
        assert_eq!(numbers, [1, 1, 2, 0]);
    });
}

#[test]
fn loom_a_thread_asleep_in_a_barrier_is_woken_for_the_first_task() {
    model([1, 1], |state| {
        let numbers = region(state, 2, |member, context| {
            if member.index() == 0 {
                // Only the other thread is free to run it.
                context.spawn(member, plain(), |_, context| _ = context.bump(0));
                while member.tasking.has_descendants() {
                    loom::thread::yield_now();
                }
                context.bump(0);
            }
            parallel::barrier(member);
        });
        assert_eq!(numbers, [2, 0, 0, 0]);
    });
}

#[test]
fn loom_region_outlasts_a_task_whose_ancestors_have_ended() {
    model([1, 1], |state| {
        let numbers = region(state, 2, |member, context| {
            if member.index() == 1 {
                context.spawn(member, plain(), |member, context| {
                    context.spawn(member, plain(), |member, context| {
                        context.spawn(member, plain(), |_, context| _ = context.bump(0));
                    });
                });
            }
        });
        assert_eq!(numbers, [1, 0, 0, 0]);
    });
}

#[test]
fn loom_dependences_put_readers_between_writers() {
    model([1, 1], |state| {
        let numbers = region(state, 2, |member, context| {
            if member.index() == 0 {
                context.spawn(member, depend(&Write), |_, context| _ = context.bump(0));
                context.spawn(member, depend(&Read), |_, c| _ = c.numbers[1].add(c.get(0)));
                context.spawn(member, depend(&Read), |_, c| _ = c.numbers[2].add(c.get(0)));
                context.spawn(member, depend(&Write), |_, context| _ = context.bump(0));
            }
        });
        assert_eq!(numbers, [2, 1, 1, 0]);
    });
}

#[test]
fn loom_a_task_with_a_priority_goes_to_one_thread() {
    model([1, 2], |state| {
        let numbers = region_with(state, true, 2, |member, context| {
            if member.index() == 0 {
                context.bump(0);
                context.spawn(member, Clauses { priority: 1, ..plain() }, |_, c| _ = c.bump(0));
                task::taskwait(member);
                context.bump(0);
            }
        });
        assert_eq!(numbers, [3, 0, 0, 0]);
    });
}

/// Has a thread that is in no team write a number and fulfil an event.
fn fulfil_elsewhere(event: *mut c_void, context: Context, number: u32) {
    loom::thread::spawn(move || {
        context.bump(number);
        // SAFETY: each caller gives an event once.
        unsafe { fulfil(event, None) };
    });
}

#[test]
fn loom_a_detached_task_is_complete_after_both_its_body_and_its_event() {
    model([3, 4], |state| {
        let numbers = region(state, 1, |member, context| {
            fulfil_elsewhere(
                context.detach(member, plain(), |_, context| _ = context.bump(0)),
                context,
                1,
            );
            task::taskwait(member);
            assert_eq!([context.bump(0), context.bump(1)], [1, 1]);
        });
        assert_eq!(numbers, [2, 2, 0, 0]);
    });
}

/// Makes a task whose body has run, so that it is completed by the thread that fulfils its event.
fn pending(member: &crate::region::Member, context: Context, access: &crate::dependences::Access) {
    let event =
        context.detach(member, Clauses { is_undeferred: true, ..depend(access) }, |_, _| {});
    fulfil_elsewhere(event, context, 0);
}

#[test]
fn loom_tasks_that_an_event_releases_come_through_the_overflow_list() {
    model([2, 3], |state| {
        let numbers = region(state, 1, |member, context| {
            pending(member, context, &Write);
            context.spawn(member, depend(&Read), |_, c| _ = c.numbers[1].add(c.get(0)));
            context.spawn(member, depend(&Read), |_, c| _ = c.numbers[2].add(c.get(0)));
        });
        assert_eq!(numbers, [1, 1, 1, 0]);
    });
}

#[test]
fn loom_an_undeferred_task_waits_for_its_predecessor() {
    model([2, 3], |state| {
        let numbers = region(state, 1, |member, context| {
            pending(member, context, &Write);
            let clauses = Clauses { is_undeferred: true, ..depend(&Write) };
            context.spawn(member, clauses, |_, context| assert_eq!(context.bump(0), 1));
        });
        assert_eq!(numbers, [2, 0, 0, 0]);
    });
}

#[test]
fn loom_a_frame_is_freed_by_the_last_of_its_task_and_its_children() {
    model([3, 4], |state| {
        let numbers = region(state, 1, |member, context| {
            context.spawn(member, plain(), |member, context| pending(member, context, &Write));
        });
        assert_eq!(numbers, [1, 0, 0, 0]);
    });
}

#[test]
fn loom_a_reader_that_finds_the_gate_open_sees_what_the_writer_did() {
    model([2, 2], |state| {
        region(state, 1, |member, context| {
            pending(member, context, &Write);
            context.spawn(member, depend(&Read), |_, _| {});
            let clauses = Clauses { is_undeferred: true, ..depend(&Read) };
            context.spawn(member, clauses, |_, context| assert_eq!(context.get(0), 1));
        });
    });
}
