//! Where the threads' time in each region went. Times are in microseconds.
//!
//! At each moment a thread of a region is in one of these states:
//!
//! - *work*: it runs the program's code, an inner region included;
//! - *waiting*: for a lock, an `ordered` turn or tasks, with no task to run meanwhile;
//! - *imbalance*: it is idle in a barrier, while another thread works or waits;
//! - *overhead*: the rest. It has not yet begun or has ended, or the barrier has nobody to wait for.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::file::{Category, Event};

/// All the runs of one region.
#[derive(Clone, Default)]
pub(super) struct Totals {
    pub(super) calls: u64,
    pub(super) threads: u32,
    pub(super) elapsed: f64,
    /// The elapsed time of each run, times its threads.
    pub(super) all: f64,
    pub(super) work: f64,
    pub(super) imbalance: f64,
    pub(super) waiting: f64,
    /// The waiting, by the name of its slice.
    pub(super) waits: BTreeMap<Rc<str>, f64>,
}

impl Totals {
    pub(super) fn overhead(&self) -> f64 {
        (self.all - self.work - self.imbalance - self.waiting).max(0.0)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Work,
    Waiting,
    Barrier,
    Overhead,
}

/// One run of a region.
struct Instance {
    name: Rc<str>,
    began: f64,
    changed: f64,
    size: u32,
    /// How many threads are in each state.
    counts: [u32; 4],
    /// Those in a barrier that another has already left.
    released: u32,
}

struct Slice {
    category: Category,
    /// The region whose thread it is, and the thread's state there.
    member: Option<(u64, State)>,
    /// For a region: its number.
    region: Option<u64>,
    /// For a wait: its name, and since when the thread has been idle in it.
    wait: Option<(Rc<str>, f64)>,
}

#[derive(Default)]
pub(super) struct Analysis {
    pub(super) regions: HashMap<Rc<str>, Totals>,
    /// The time in which any region had more than one thread.
    pub(super) parallel: f64,
    /// How many such regions are under way, and until when that time has been counted.
    active: (u32, f64),
    instances: HashMap<(u32, u64), Instance>,
    stacks: HashMap<(u32, u32), Vec<Slice>>,
}

impl Analysis {
    pub(super) fn add(&mut self, event: &Event<'_>) {
        let mut stack = self.stacks.remove(&(event.pid, event.tid)).unwrap_or_default();
        match (event.ph, event.cat) {
            ('B', Some(category)) => {
                let slice = self.begin(event, category, stack.last());
                self.switch(event, stack.last_mut(), &slice, true);
                stack.push(slice);
            }
            ('E', _) => {
                if let Some(slice) = stack.pop() {
                    self.switch(event, stack.last_mut(), &slice, false);
                    slice.region.inspect(|&region| self.end_region(event, region));
                }
            }
            _ => {}
        }
        self.stacks.insert((event.pid, event.tid), stack);
    }

    fn begin(&mut self, event: &Event<'_>, category: Category, outer: Option<&Slice>) -> Slice {
        let (number, outer_member) = (
            event.args.as_ref().and_then(|args| args.region),
            outer.and_then(|outer| outer.member),
        );
        let mut slice = Slice { category, member: outer_member, region: None, wait: None };
        let state = match category {
            Category::Parallel => {
                let (name, began) =
                    (event.name.strip_prefix("parallel ").unwrap_or(&event.name).into(), event.ts);
                let instance =
                    Instance { name, began, changed: began, size: 0, counts: [0; 4], released: 0 };
                slice.region = number
                    .inspect(|&number| drop(self.instances.insert((event.pid, number), instance)));
                State::Work
            }
            Category::Implicit => {
                slice.member = number.map(|number| (number, State::Work));
                let instance =
                    number.and_then(|number| self.instances.get_mut(&(event.pid, number)));
                if let Some(instance) = instance.filter(|instance| instance.size == 0) {
                    instance.size = event.args.as_ref().and_then(|args| args.threads).unwrap_or(1);
                    if instance.size > 1 {
                        let (count, counted) = self.active;
                        self.active = (
                            count + 1,
                            if count == 0 { counted.max(instance.began) } else { counted },
                        );
                    }
                }
                State::Work
            }
            Category::Barrier | Category::Reduction => State::Barrier,
            Category::Taskwait | Category::Lock => {
                slice.wait = Some((event.name.as_ref().into(), event.ts));
                State::Waiting
            }
            Category::Drain => State::Overhead,
            Category::Sleep | Category::Other => {
                slice.wait =
                    outer.and_then(|outer| Some((outer.wait.as_ref()?.0.clone(), event.ts)));
                return slice;
            }
            _ => State::Work,
        };
        Slice { member: slice.member.map(|(region, _)| (region, state)), ..slice }
    }

    /// Moves a thread from a slice to one inside it, or back.
    fn switch(
        &mut self,
        event: &Event<'_>,
        outer: Option<&mut Slice>,
        inner: &Slice,
        is_entering: bool,
    ) {
        let Some((region, state)) = inner.member else { return };
        let Some(instance) = self.instances.get_mut(&(event.pid, region)) else { return };
        let totals = self.regions.entry(instance.name.clone()).or_default();
        let ([working, waiting, in_barrier, _], time) =
            (instance.counts, (event.ts - instance.changed).max(0.0));
        instance.changed += time;
        totals.work += time * f64::from(working);
        totals.waiting += time * f64::from(waiting);
        if working + waiting != 0 {
            totals.imbalance += time * f64::from(in_barrier.saturating_sub(instance.released));
        }

        // In the region around an implicit task, the thread goes on working.
        let outer = outer.filter(|_| inner.category != Category::Implicit);
        let outer_state = outer.as_ref().and_then(|outer| outer.member).map(|member| member.1);
        let (from, to) =
            if is_entering { (outer_state, Some(state)) } else { (Some(state), outer_state) };
        from.inspect(|&from| {
            instance.counts[from as usize] = instance.counts[from as usize].saturating_sub(1)
        });
        to.inspect(|&to| instance.counts[to as usize] += 1);
        if !is_entering && inner.category == Category::Barrier {
            instance.released = instance
                .released
                .checked_sub(1)
                .unwrap_or(instance.counts[State::Barrier as usize]);
        }

        let outer_wait = outer.and_then(|outer| outer.wait.as_mut());
        if let Some((name, since)) =
            if is_entering { outer_wait.as_deref() } else { inner.wait.as_ref() }
        {
            *totals.waits.entry(name.clone()).or_default() += event.ts - since;
        }
        if let Some(wait) = outer_wait {
            wait.1 = event.ts;
        }
    }

    fn end_region(&mut self, event: &Event<'_>, region: u64) {
        let Some(Instance { name, began, size, .. }) = self.instances.remove(&(event.pid, region))
        else {
            return;
        };
        let (totals, elapsed) = (self.regions.entry(name).or_default(), event.ts - began);
        totals.calls += 1;
        totals.threads = totals.threads.max(size);
        totals.elapsed += elapsed;
        totals.all += elapsed * f64::from(size);
        if size > 1 {
            self.parallel += (event.ts - self.active.1).max(0.0);
            self.active = (self.active.0.saturating_sub(1), self.active.1.max(event.ts));
        }
    }
}
