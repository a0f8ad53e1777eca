#![allow(clippy::borrowed_box, reason = "a box is the handle that is lent")]

use std::boxed::Box;
use std::vec::Vec;

use super::*;

type Numbers = Deque<Box<Number>, Number>;

/// Under loom, reading one that was not handed over properly fails the model.
struct Number(Cell<u32>);

fn push(deque: &Numbers, state: &State, number: u32) {
    assert!(deque.reserve(state));
    deque.push(Box::new(Number(Cell::new(number))));
}

fn drain(deque: &Numbers, state: &State) -> Vec<u32> {
    core::iter::from_fn(|| deque.pop(state, usize::MAX)).map(|number| number.0.get()).collect()
}

#[cfg(not(loom))]
#[test]
fn it_agrees_with_a_list_as_it_grows_and_goes_round_its_pages() {
    use bomp_backend::{Config, Serial};
    // SAFETY: only this test uses it.
    static BACKEND: Serial = unsafe { Serial::new() };
    let state =
        &State::new(&BACKEND, Config::new(1).arena(Box::leak(Box::new_uninit_slice(1 << 20))));
    let (deque, thief, mut list) = (Numbers::new(), Numbers::new(), Vec::new());
    let (mut seed, mut scan) = (1_u32, Scan::from(0));
    let is_rare = |number: &Box<Number>| number.0.get().is_multiple_of(7);
    for number in 0..60_000 {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let is_growing = number / 5000 % 2 == 0;
        let taken: Vec<u32> = match (seed >> 24, is_growing) {
            (0, _) | (1..8, false) => {
                let first =
                    deque.steal(state, &thief, &|_| true, |_, _| true).map(|first| first.0.get());
                let stolen: Vec<u32> =
                    first.into_iter().chain(drain(&thief, state).into_iter().rev()).collect();
                assert!(list.starts_with(&stolen));
                stolen
            }
            (8..12, _) => {
                let found =
                    deque.search(state, true, &is_rare).unwrap_or(None).map(|found| found.0.get());
                assert_eq!(found, list.iter().copied().find(|number| number % 7 == 0));
                Vec::from_iter(found)
            }
            (12..20, _) => {
                let found = deque.take(state, &mut scan, &is_rare).map(|found| found.0.get());
                assert_eq!(found.is_some(), list.iter().any(|number| number % 7 == 0));
                Vec::from_iter(found)
            }
            (20..60, _) => {
                let newest = deque.pop(state, usize::MAX).map(|newest| newest.0.get());
                assert_eq!(newest.as_ref(), list.last());
                scan.limit(deque.end());
                Vec::from_iter(newest)
            }
            _ => {
                push(&deque, state, number);
                list.push(number);
                continue;
            }
        };
        list.retain(|number| !taken.contains(number));
        if list.is_empty() && number % 16 == 0 {
            deque.trim(state);
            scan = Scan::from(deque.end());
            assert!(deque.pages.get() <= KEPT_PAGES);
        }
    }
    assert!(drain(&deque, state).iter().rev().eq(&list));
}

/// The owner pushes three numbers, which takes two pages, and pops until none is left, while a thief tries
/// once.
#[cfg(loom)]
fn race(
    state: &'static State,
    thief: fn(&Numbers, &State) -> Vec<u32>,
    owner: fn(&Numbers, &State) -> Vec<u32>,
) {
    let deque = std::rc::Rc::new(Numbers::new());
    let other = deque.clone();
    let thief = loom::thread::spawn(move || thief(&other, state));
    (0..3).for_each(|number| push(&deque, state, number));
    let mut taken = owner(&deque, state);
    taken.extend(thief.join().unwrap());
    taken.extend(drain(&deque, state));
    taken.sort_unstable();
    assert_eq!(taken, [0, 1, 2]);
    // SAFETY: the thief has ended.
    unsafe { deque.free(state) };
}

#[cfg(loom)]
fn steal(deque: &Numbers, state: &State) -> Vec<u32> {
    let own = Numbers::new();
    let first = deque.steal(state, &own, &|_| true, |_, _| true);
    let taken = first.map(|first| first.0.get()).into_iter().chain(drain(&own, state)).collect();
    // SAFETY: no other thread has seen it.
    unsafe { own.free(state) };
    taken
}

#[cfg(loom)]
#[test]
fn loom_owner_and_thief_never_take_the_same_task() {
    bomp_backend::__private::model([3, 4], |state| race(state, steal, drain));
}

#[cfg(loom)]
#[test]
fn loom_a_thief_can_take_a_task_out_of_turn() {
    bomp_backend::__private::model([3, 4], |state| {
        let search = |deque: &Numbers, state: &State| {
            Vec::from_iter(
                deque
                    .search(state, true, &|number| number.0.get() == 1)
                    .unwrap_or(None)
                    .map(|number| number.0.get()),
            )
        };
        race(state, search, drain);
    });
}

#[cfg(loom)]
#[test]
fn loom_the_owner_can_take_a_task_out_of_turn() {
    bomp_backend::__private::model([2, 3], |state| {
        race(state, steal, |deque, state| {
            let found = deque.take(state, &mut Scan::from(0), &|number| number.0.get() == 1);
            Vec::from_iter(found.map(|number| number.0.get()))
        });
    });
}

#[cfg(loom)]
#[test]
fn loom_a_thief_sees_a_task_that_has_taken_the_place_of_another() {
    bomp_backend::__private::model([3, 4], |state| {
        let deque = std::rc::Rc::new(Numbers::new());
        push(&deque, state, 0);
        let other = deque.clone();
        let thief = loom::thread::spawn(move || steal(&other, state));
        let mut taken = drain(&deque, state);
        push(&deque, state, 1);
        taken.extend(thief.join().unwrap());
        taken.extend(drain(&deque, state));
        taken.sort_unstable();
        assert_eq!(taken, [0, 1]);
        // SAFETY: the thief has ended.
        unsafe { deque.free(state) };
    });
}
