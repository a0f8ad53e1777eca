//! Loops, `ordered`, doacross and `copyprivate`.

use bomp_backend::__private::{Plain, model};
use bomp_backend::ScheduleKind;

use super::harness::{Context, region, region_with};
use crate::constructs::cancel::{self, Construct};
use crate::constructs::{loops, parallel};
use crate::region::Member;
use crate::worksharing::{Loop, Order, Space};

fn chunks_of_one(count: u64, kind: ScheduleKind, order: Order) -> Loop {
    Loop { space: Space::up_to(count), kind: Some(kind), chunk: 1, order }
}

fn for_each(member: &Member, mut body: impl FnMut(u32)) {
    while let Some(chunk) = loops::next(member) {
        body(chunk.start as u32);
    }
    loops::end(member);
}

#[test]
fn loom_dynamic_loops_give_each_chunk_to_one_thread_and_reuse_their_slots() {
    model([1, 2], |state| {
        let numbers = region(state, 2, |member, context| {
            for first in [0, 2] {
                loops::begin(member, &chunks_of_one(2, ScheduleKind::Dynamic, Order::Monotonic));
                for_each(member, |index| _ = context.bump(first + index));
            }
            for _ in 0..2 {
                loops::begin(member, &chunks_of_one(0, ScheduleKind::Dynamic, Order::Monotonic));
                loops::end(member);
            }
        });
        assert_eq!(numbers, [1; 4]);
    });
}

/// Each iteration's region adds one to the first number.
fn ordered(member: &Member, context: Context, count: u64, check: fn(u32, u32)) {
    loops::begin(member, &chunks_of_one(count, ScheduleKind::Static, Order::Ordered));
    for_each(member, |index| {
        loops::begin_ordered(member);
        check(index, context.bump(0));
        loops::end_ordered(member);
    });
}

#[test]
fn loom_ordered_regions_come_one_at_a_time_and_in_order() {
    model([2, 3], |state| {
        let numbers = region(state, 2, |member, context| {
            ordered(member, context, 3, |index, earlier| assert_eq!(index, earlier));
        });
        assert_eq!(numbers[0], 3);
    });
}

#[test]
fn loom_ordered_regions_pass_over_a_thread_that_has_cancelled() {
    model([1, 1], |state| {
        let numbers = region_with(state, true, 3, |member, context| {
            if member.index() == 1 {
                cancel::activate(member, Construct::Region);
            } else {
                ordered(member, context, 3, |index, earlier| assert_eq!(index / 2, earlier));
            }
        });
        assert_eq!(numbers[0], 2);
    });
}

#[test]
fn loom_ordered_regions_see_those_of_a_thread_that_has_since_cancelled() {
    model([2, 3], |state| {
        let numbers = region_with(state, true, 2, |member, context| {
            ordered(member, context, 2, |index, earlier| assert_eq!(index, earlier));
            if member.index() == 0 {
                cancel::activate(member, Construct::Region);
            }
        });
        assert_eq!(numbers[0], 2);
    });
}

#[test]
fn loom_doacross_iterations_see_those_that_they_wait_for() {
    model([2, 2], |state| {
        let numbers = region(state, 2, |member, context| {
            let construct = chunks_of_one(3, ScheduleKind::Static, Order::Doacross);
            loops::begin_doacross(member, &construct, 1, &|_| 3);
            for_each(member, |index| {
                loops::wait_for_iteration(member, &|_| u64::from(index).wrapping_sub(1));
                assert_eq!(context.bump(0), index);
                loops::post_iteration(member, &|_| index.into());
            });
        });
        assert_eq!(numbers[0], 3);
    });
}

#[test]
fn loom_copyprivate_shows_all_threads_what_one_wrote() {
    model([2, 3], |state| {
        let numbers =
            region(state, 2, |member, context| match parallel::single_or_receive(member) {
                // SAFETY: it is the pointer to a number, which outlives the region.
                Some(given) => assert_eq!(unsafe { &*given.cast::<Plain>() }.add(1), 1),
                None => {
                    context.bump(1);
                    parallel::broadcast(member, (&raw const context.numbers[1]).cast_mut().cast());
                }
            });
        assert_eq!(numbers, [0, 2, 0, 0]);
    });
}

#[test]
fn loom_a_post_shows_what_its_iteration_did() {
    model([2, 2], |state| {
        let numbers = region(state, 2, |member, context| {
            let posts = loops::begin_posts(member, Some(2));
            if member.index() == 0 {
                loops::wait_for_post(member, &posts, 1);
            }
            context.bump(0);
            if member.index() == 1 {
                loops::post(member, &posts, 1);
            }
            // SAFETY: this member has just begun them.
            unsafe { loops::end_posts(member, posts) };
        });
        assert_eq!(numbers, [2, 0, 0, 0]);
    });
}
