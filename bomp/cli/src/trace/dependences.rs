//! Which earlier siblings a task depends on, from the addresses that each names.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

/// The most predecessors that are kept for an address. They are the latest.
const MOST: usize = 32;
const WRITE: u64 = 1;
const ALL_MEMORY: u64 = 0;

/// A thread's number, and a time on it.
pub(super) type Point = (u32, u64);
/// Where a task has ended, once it has.
pub(super) type Ending = Rc<Cell<Option<Point>>>;

/// The tasks that may use an address together, and those before them.
#[derive(Default)]
struct Phases {
    access: Option<u64>,
    latest: VecDeque<Ending>,
    before: VecDeque<Ending>,
}

/// The dependences among the children of one task.
#[derive(Default)]
pub(super) struct Siblings(HashMap<u64, Phases>);

impl Siblings {
    /// Adds one of a task's dependences, and gives `each` the tasks that it makes the task wait for.
    pub(super) fn add(
        &mut self,
        task: &Ending,
        address: u64,
        access: u64,
        mut each: impl FnMut(&Ending),
    ) {
        let mut join = |phases: &mut Phases, access: u64| {
            if phases.latest.back().is_some_and(|last| Rc::ptr_eq(last, task))
                && phases.access == Some(access)
            {
                return;
            }
            if phases.access.replace(access) != Some(access) || access == WRITE {
                phases.before = std::mem::take(&mut phases.latest);
            }
            phases.before.iter().filter(|other| !Rc::ptr_eq(other, task)).for_each(&mut each);
            phases.latest.drain(..phases.latest.len().saturating_sub(MOST - 1));
            phases.latest.push_back(task.clone());
        };
        join(self.0.entry(address).or_default(), access);
        if address != ALL_MEMORY {
            join(self.0.entry(ALL_MEMORY).or_default(), 0);
        }
    }
}
