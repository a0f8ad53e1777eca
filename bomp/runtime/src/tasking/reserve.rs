//! Setting memory aside, so that later tasks allocate nothing.

use core::alloc::Layout;

use super::frame::Frame;
use super::free_list::{Blocks, Class, GRAIN};
use super::group::Group;
use super::state::Tasking;
use super::task::plain_class;

impl Tasking<'_> {
    /// Makes room for a region in which this member makes and runs up to `tasks` plain tasks and task
    /// groups, each task with up to `data` bytes. From now on the member gives no memory back. Returns false
    /// if there is too little memory, or if such a task is too large for the free lists.
    #[cold]
    pub(crate) fn reserve(&self, tasks: usize, data: usize) -> bool {
        let layout = Layout::from_size_align(data, 1).ok();
        let Some(largest) = layout.and_then(plain_class) else { return false };
        self.keeps_memory.set(true);
        // All are held at once, or each would be the block that was just given back.
        let mut held = [const { None::<Blocks> }; 4];
        let is_enough = held.iter_mut().enumerate().all(|(index, held)| {
            let class = Class::holding(GRAIN << index);
            let records = class <= largest || class == Class::of::<Group>();
            let each = usize::from(records) + usize::from(class == Class::of::<Frame>());
            (0..tasks.saturating_mul(each)).all(|_| {
                let Some(block) = self.free.allocate(self.state, class) else { return false };
                // SAFETY: it has just come from the lists with that class.
                let block = unsafe { Blocks::new(block, class) };
                match held {
                    Some(held) => held.append(block),
                    None => *held = Some(block),
                }
                true
            })
        });
        held.into_iter().flatten().for_each(|blocks| self.free.push(blocks));
        if !is_enough {
            self.free.clear(self.state);
        }
        is_enough && (tasks == 0 || self.deque.reserve_pages(self.state, tasks))
    }
}
