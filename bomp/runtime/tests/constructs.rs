//! What the constructs offer a front end beyond what GCC's entry points use.

use std::alloc::Layout;
use std::ffi::c_void;
use std::sync::Mutex;

use bomp::__private::locks::{self, Owner};
use bomp::__private::{
    Access, BoxedNestLock, Clauses, Dependences, Loop, Order, Space, current, loops, routines, task,
};
use bomp::{Parallel, ScheduleKind};

struct Writes(usize);

impl Dependences for Writes {
    fn count(&self) -> usize {
        self.0
    }

    fn get(&self, index: usize) -> (usize, Access) {
        (8 + index, Access::Write)
    }
}

type Log = Mutex<Vec<usize>>;

unsafe extern "C" fn record(data: *mut c_void) {
    // SAFETY: `spawn_in_two_steps` wrote it, and the log outlives the region.
    let (log, number) = unsafe { data.cast::<(&Log, usize)>().read() };
    log.lock().unwrap().push(number);
}

fn spawn_in_two_steps(log: &Log, number: usize, clauses: &Clauses<'_>) {
    let early = Clauses { has_more_to_come: true, ..Clauses::default() };
    let new = task::allocate(current(), record, Layout::new::<(&Log, usize)>(), &early);
    // SAFETY: the task has room for the data that its body takes.
    unsafe {
        new.data().cast::<(&Log, usize)>().write((log, number));
        task::submit(current(), new, clauses);
    }
}

#[test]
fn a_task_can_be_given_its_dependences_and_its_if_clause_after_it_is_allocated() {
    let log = Log::default();
    Parallel::new().threads(3).single(|| {
        for number in 0..200 {
            let (dependences, is_undeferred) = (Writes(1 + number % 40), number % 50 == 49);
            let clauses =
                Clauses { dependences: Some(&dependences), is_undeferred, ..Clauses::default() };
            spawn_in_two_steps(&log, number, &clauses);
            assert!(!is_undeferred || log.lock().unwrap().len() == number + 1);
        }
    });
    assert!(log.into_inner().unwrap().into_iter().eq(0..200));
}

#[test]
fn an_undeferred_task_is_a_task_of_its_own_between_its_two_calls() {
    let log = Log::default();
    Parallel::new().threads(1).single(|| {
        let (member, state) = (current(), bomp::state().unwrap());
        let lock = BoxedNestLock::new(state);
        assert!(size_of_val(&lock) <= 8 && locks::test_nest(member, lock.get(), Owner::Task) == 1);
        spawn_in_two_steps(&log, 1, &Clauses::default());

        task::begin_undeferred(member, false);
        assert!(routines::in_explicit_task(member) && !routines::in_final(member));
        assert_eq!(locks::test_nest(member, lock.get(), Owner::Task), 0);
        task::taskwait(member);
        assert_eq!(*log.lock().unwrap(), []);
        spawn_in_two_steps(&log, 2, &Clauses::default());
        task::begin_undeferred(member, true);
        assert!(routines::in_final(member));
        // SAFETY: each ends one of those.
        unsafe { (task::end_undeferred(member), task::end_undeferred(member)) };

        task::taskwait(member);
        assert!(!routines::in_explicit_task(member) && *log.lock().unwrap() == [1]);
        // SAFETY: this task holds it, and it was made with that state.
        unsafe { (locks::unset_nest(member, lock.get()), lock.destroy(state)) };
    });
    assert_eq!(log.into_inner().unwrap(), [1, 2]);
}

#[test]
fn one_chunk_of_a_loop_is_the_last() {
    for kind in [ScheduleKind::Static, ScheduleKind::Dynamic, ScheduleKind::Guided] {
        let (space, ends) = (Space::signed(0, 1000, 3), Log::default());
        Parallel::new().threads(3).run(|_| {
            loops::begin(
                current(),
                &Loop { space, kind: Some(kind), chunk: 2, order: Order::Monotonic },
            );
            let last = std::iter::from_fn(|| loops::next(current())).filter(|chunk| chunk.is_last);
            last.for_each(|chunk| ends.lock().unwrap().push(chunk.end as usize));
            loops::end(current());
        });
        assert_eq!(ends.into_inner().unwrap(), [1000]);
    }
}

#[test]
fn a_thread_has_one_global_number_in_all_its_teams() {
    let (number, numbers) = (|| routines::global_thread_number(current()) as usize, Log::default());
    let outside = number();
    Parallel::new().threads(4).run(|thread| {
        assert_eq!(number() == outside, thread.index() == 0);
        assert_eq!(Parallel::new().threads(1).single(number), number());
        numbers.lock().unwrap().push(number());
    });
    assert_eq!(std::collections::BTreeSet::from_iter(numbers.into_inner().unwrap()).len(), 4);
}
