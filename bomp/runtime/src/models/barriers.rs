//! The barrier, and cancellation.

use bomp_backend::__private::model;

use super::harness::{Context, region, region_with};
use crate::constructs::cancel::{self, Construct};
use crate::constructs::parallel::barrier;
use crate::constructs::reduction;
use crate::region::Member;

fn trade(member: &'static Member, context: Context) {
    context.bump(member.index());
    barrier(member);
    assert_eq!(context.bump((member.index() + 1) % member.size()), 1);
}

#[test]
fn loom_barrier_orders_writes_and_can_be_used_again() {
    model([2, 2], |state| {
        let twice = region(state, 2, |member, context| {
            trade(member, context);
            barrier(member);
            context.bump(member.index());
        });
        assert_eq!(twice, [3, 3, 0, 0]);
    });
}

#[test]
fn loom_barrier_passes_through_an_inner_node() {
    model([0, 0], |state| assert_eq!(region(state, 4, trade), [2; 4]));
}

#[test]
fn loom_cancellation_lets_a_thread_out_of_its_barrier_and_shows_what_came_before() {
    model([2, 3], |state| {
        let numbers = region_with(state, true, 2, |member, context| {
            if member.index() == 0 {
                context.bump(0);
                cancel::activate(member, Construct::Region);
            } else {
                assert!(!barrier(member));
                context.bump(0);
            }
        });
        assert_eq!(numbers, [2, 0, 0, 0]);
    });
}

#[test]
fn loom_cancellation_of_a_loop_shows_what_came_before_and_ends_with_the_loop() {
    model([2, 2], |state| {
        region_with(state, true, 2, |member, context| {
            if member.index() == 0 {
                context.bump(0);
                cancel::activate(member, Construct::Loop);
            } else if cancel::is_active(member, Construct::Loop) {
                assert_eq!(context.get(0), 1);
            }
            assert!(barrier(member) && !cancel::is_active(member, Construct::Loop));
        });
    });
}

/// Each member adds its children's numbers to its own, and then changes that.
fn reduce(member: &'static Member, context: Context) {
    let own = member.index();
    context.bump(own);
    let add = |other: *mut core::ffi::c_void| {
        (0..context.get(other.addr() as u32 - 1)).for_each(|_| _ = context.bump(own));
    };
    reduction::combine(member, core::ptr::without_provenance_mut(own as usize + 1), false, &add);
    context.bump(own);
}

#[test]
fn loom_a_reduction_uses_each_copy_after_it_is_written_and_before_it_is_reused() {
    model([2, 2], |state| assert_eq!(region(state, 2, reduce), [3, 2, 0, 0]));
}

#[test]
fn loom_a_reduction_passes_through_an_inner_node() {
    model([0, 0], |state| assert_eq!(region(state, 4, reduce), [5, 3, 2, 2]));
}
