//! Task reductions. GCC describes those of a construct in an array of words, and merges the threads' private
//! copies itself.

use core::alloc::Layout;
use core::mem::transmute;
use core::ptr::NonNull;

use bomp::__private::events::Wait;
use bomp::__private::{
    Member, ReductionOps, Reductions, SharedMemory, fatal, loops, or_abort, parallel, task,
};

use crate::{here, state};

/// The number of variables.
const COUNT: usize = 0;
/// The bytes that one thread's copies take.
const STRIDE: usize = 1;
/// Their alignment, in place of which the runtime puts the address of all threads' copies.
const MEMORY: usize = 2;
/// Two words that are the runtime's own. The first is the alignment of the copies, or for a worksharing
/// construct, the thread's share in them.
const OWNER: usize = 5;
const SIZE: usize = 6;
/// Three words for each variable: its address, the offset of its copy, and one that is unused.
const VARIABLES: usize = 7;

static OPS: ReductionOps = ReductionOps {
    allocate: |words, threads| Description(words.cast()).allocate(threads),
    find: |words, address, thread| Description(words.cast()).find(address, thread),
};

/// GCC's array.
#[derive(Clone, Copy)]
pub(crate) struct Description(NonNull<usize>);

impl Description {
    /// # Safety
    ///
    /// `words` is null or such an array, which lasts as long as its construct.
    pub(crate) unsafe fn new(words: *mut usize) -> Option<Self> {
        NonNull::new(words).map(Self)
    }

    pub(crate) fn reductions(self) -> Reductions {
        // SAFETY: the array lasts as long as the construct, and once it has copies is only read.
        unsafe { Reductions::new(self.0.cast(), &OPS) }
    }

    fn get(self, index: usize) -> usize {
        // SAFETY: every index in this file is that of a word which the array has.
        unsafe { self.0.add(index).read() }
    }

    fn set(self, index: usize, value: usize) {
        // SAFETY: the array has that word, which is set before any task can read it.
        unsafe { self.0.add(index).write(value) };
    }

    fn layout(self, threads: u32) -> Option<Layout> {
        let size = self.get(STRIDE).checked_mul(threads as usize)?;
        let layout = Layout::from_size_align(size.max(1), self.get(MEMORY)).ok()?;
        self.set(SIZE, layout.size());
        Some(layout)
    }

    /// Gives a region or a task group zeroed copies for each thread.
    fn allocate(self, threads: u32) {
        let Some(layout) = self.layout(threads) else {
            fatal(state().backend(), format_args!("a reduction needs too much memory"));
        };
        let memory = or_abort(state(), || state().alloc(layout));
        // SAFETY: it is fresh, and of that size.
        unsafe { memory.write_bytes(0, layout.size()) };
        self.set(OWNER, layout.align());
        self.set(MEMORY, memory.as_ptr().expose_provenance());
    }

    /// Tells the program that there are no copies to merge.
    pub(crate) fn skip(self) {
        self.set(MEMORY, 0);
    }

    /// Begins the task group of a worksharing construct. All threads get the same copies.
    pub(crate) fn share(self, member: &Member) {
        let share = loops::acquire_memory(member, self.layout(member.size()));
        self.set(MEMORY, share.address().as_ptr().expose_provenance());
        // SAFETY: a share is a transparent wrapper of a pointer.
        self.set(OWNER, unsafe { transmute::<SharedMemory, *mut ()>(share) }.expose_provenance());
        task::begin_implicit_group(member, self.reductions());
    }

    /// Given a variable or any thread's copy of it: the copy of `thread`, and the variable.
    fn find(self, address: usize, thread: u32) -> Option<(usize, usize)> {
        let mut variables = (0..self.get(COUNT))
            .map(|index| (self.get(VARIABLES + 3 * index), self.get(VARIABLES + 3 * index + 1)));
        let within = address.wrapping_sub(self.get(MEMORY));
        let (original, offset) = if within < self.get(SIZE) {
            let offset = within.checked_rem(self.get(STRIDE))?;
            let variable = variables.find(|variable| variable.1 == offset);
            (variable.map_or(0, |variable| variable.0), offset)
        } else {
            variables.find(|variable| variable.0 == address)?
        };
        Some((self.get(MEMORY) + thread as usize * self.get(STRIDE) + offset, original))
    }
}

entries! {
    fn GOMP_taskgroup_reduction_register(words: *mut usize) {
        Description::new(words).inspect(|words| task::add_reductions(here(), words.reductions()));
    }

    fn GOMP_taskgroup_reduction_unregister(words: *mut usize) {
        if let Some(words) = Description::new(words)
            && let Some(memory) = NonNull::new(core::ptr::with_exposed_provenance_mut(words.get(MEMORY)))
        {
            state().free(memory, Layout::from_size_align_unchecked(words.get(SIZE), words.get(OWNER)));
        }
    }

    fn GOMP_workshare_task_reduction_unregister(is_cancelled: crate::Flag) {
        let member = here();
        if let Some(reductions) = task::end_group(member) {
            let share = Description(reductions.description().cast()).get(OWNER);
            let share = core::ptr::with_exposed_provenance_mut(share);
            loops::release_memory(member, transmute::<*mut (), SharedMemory>(share));
        }
        // Thread 0 has merged the copies since the construct's own barrier.
        if !is_cancelled.get() {
            parallel::barrier_as(member, Wait::OtherBarrier);
        }
    }

    // For the first `originals` of the addresses, the variable's own goes after them all.
    fn GOMP_task_reduction_remap(count: usize, originals: usize, addresses: *mut usize) {
        let member = here();
        for index in 0..count {
            let (copy, original) = task::reduction_copy(member, addresses.add(index).read());
            addresses.add(index).write(copy);
            if index < originals {
                addresses.add(count + index).write(original);
            }
        }
    }
}
