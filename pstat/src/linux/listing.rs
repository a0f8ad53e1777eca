//! Sampling every process, with files that stay open from one listing to the next.

use super::root::{Root, is_out_of_files};
use super::watch::Watch;
use crate::{Detail, Error, Pid, Process};

/// Room to keep one process's files open between listings: `[const { Slot::new() }; 1024]`.
///
/// See [`Linux::processes_in`](super::Linux::processes_in).
#[derive(Debug, Default)]
pub struct Slot {
    watch: Option<Watch>,
    /// The slot with the next higher pid.
    next: Option<usize>,
    /// In the first slot only: the slot with the lowest pid.
    first: Option<usize>,
}

impl Slot {
    /// An empty slot.
    pub const fn new() -> Self {
        Self { watch: None, next: None, first: None }
    }
}

/// One pass over the slots. `/proc` lists pids in ascending order, and the slots are linked in that
/// order, so each process's slot is the next one, whatever the pids are and however full the table is.
struct Pass<'a> {
    slots: &'a mut [Slot],
    /// The next slot of the last listing.
    old: Option<usize>,
    /// The last slot of this listing so far.
    last: Option<usize>,
    /// No slot before this was free when it was looked at.
    free: usize,
}

impl<'a> Pass<'a> {
    fn new(slots: &'a mut [Slot]) -> Self {
        let old = slots.first_mut().and_then(|slot| slot.first.take());
        Self { slots, old, last: None, free: 0 }
    }

    /// Takes the old watch of `pid` with its slot, and closes those of the pids before it.
    fn take(&mut self, pid: Pid) -> Option<(usize, Watch)> {
        while let Some(index) = self.old {
            let slot = self.slots.get_mut(index)?;
            let watch = slot.watch.take_if(|watch| watch.pid() <= pid);
            if slot.watch.is_some() {
                break;
            }
            self.old = slot.next.take();
            if let Some(watch) = watch.filter(|watch| watch.pid() == pid) {
                return Some((index, watch));
            }
        }
        None
    }

    fn keep(&mut self, place: Option<usize>, watch: Watch) {
        let Some(index) = place.or_else(|| {
            self.free +=
                self.slots[self.free..].iter().take_while(|slot| slot.watch.is_some()).count();
            (self.free < self.slots.len()).then_some(self.free)
        }) else {
            return;
        };
        (self.slots[index].watch, self.slots[index].next) = (Some(watch), None);
        match self.last.replace(index) {
            Some(last) => self.slots[last].next = Some(index),
            None => self.slots[0].first = Some(index),
        }
    }

    /// Closes every file, and keeps none for the rest of this pass.
    fn give_up(&mut self) {
        core::mem::take(&mut self.slots).fill_with(Slot::new);
        (self.old, self.last, self.free) = (None, None, 0);
    }

    fn sample(&mut self, root: &Root, pid: Pid, detail: Detail) -> Result<Process, Error> {
        let (place, old) = self.take(pid).unzip();
        let sample = |mut watch: Watch| {
            let mut process = watch.sample(Detail::empty())?;
            match watch.add(detail, &mut process) {
                Ok(()) | Err(Error::NotPermitted) => Ok((process, watch)),
                Err(error) => Err(error),
            }
        };
        let (process, watch) = match old.map(sample) {
            // The pid may be another's by now.
            None | Some(Err(Error::Gone)) => sample(Watch::open(root, pid, detail)?)?,
            Some(answer) => answer?,
        };
        self.keep(place, watch);
        Ok(process)
    }
}

pub(super) fn list(
    root: &Root,
    slots: &mut [Slot],
    detail: Detail,
    visit: &mut dyn FnMut(&Process),
) -> Result<(), Error> {
    let directory = root.node_file("").inspect_err(|_| slots.fill_with(Slot::new))?;
    let (mut pass, mut outcome) = (Pass::new(slots), Ok(()));
    let listed = directory.numbered_entries(|pid| {
        let mut sample = pass.sample(root, Pid(pid), detail);
        if sample.as_ref().is_err_and(|error| is_out_of_files(*error)) {
            pass.give_up();
            sample = pass.sample(root, Pid(pid), detail);
        }
        let visited = sample.as_ref().map(&mut *visit).or_else(|error| error.unless_unseen());
        outcome = outcome.and(visited);
    });
    pass.take(Pid(u32::MAX));
    listed.and(outcome)
}
