//! Task reductions: each thread's private copies, and finding them from a variable's address.
//!
//! GCC describes a construct's reductions in an array of words, and merges the copies itself.

use core::alloc::Layout;
use core::ptr::NonNull;

use super::group::enclosing;
use crate::console::fatal;
use crate::member::Member;
use crate::runtime::Runtime;

/// The number of variables.
const COUNT: usize = 0;
/// The bytes that one thread's copies take.
const STRIDE: usize = 1;
/// Their alignment, in place of which the runtime puts the address of all threads' copies.
const MEMORY: usize = 2;
/// Two words that are the runtime's own.
const ALIGN: usize = 5;
const SIZE: usize = 6;
/// Three words for each variable: its address, the offset of its copy, and one that is unused.
const VARIABLES: usize = 7;

/// GCC's description of one construct's reductions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reductions(NonNull<usize>);

impl Reductions {
    /// # Safety
    ///
    /// `words` is null or such a description, which lasts as long as the construct.
    pub unsafe fn new(words: *mut usize) -> Option<Self> {
        NonNull::new(words).map(Self)
    }

    fn get(self, index: usize) -> usize {
        // SAFETY: promised to `new`.
        unsafe { self.0.add(index).read() }
    }

    fn set(self, index: usize, value: usize) {
        // SAFETY: promised to `new`; words are set before any task can read them.
        unsafe { self.0.add(index).write(value) };
    }

    fn layout(self, threads: u32) -> Option<Layout> {
        let size = self.get(STRIDE).checked_mul(threads as usize)?;
        let layout = Layout::from_size_align(size.max(1), self.get(MEMORY)).ok()?;
        self.set(ALIGN, layout.align());
        self.set(SIZE, layout.size());
        Some(layout)
    }

    /// Gives the construct zeroed copies for each thread.
    pub(crate) fn allocate(self, runtime: &Runtime, threads: u32) {
        let Some(layout) = self.layout(threads) else {
            fatal(runtime.state.backend(), format_args!("a reduction needs too much memory"));
        };
        let memory = runtime.insist(|| runtime.state.alloc(layout));
        // SAFETY: it is fresh, and of that size.
        unsafe { memory.write_bytes(0, layout.size()) };
        self.set(MEMORY, memory.as_ptr().expose_provenance());
    }

    /// Tells the program that there are no copies to merge.
    pub fn skip(self) {
        self.set(MEMORY, 0);
    }

    /// Frees the copies of a region or a task group.
    ///
    /// # Safety
    ///
    /// They are not used again.
    pub unsafe fn free(self, runtime: &Runtime) {
        if let Some(memory) = NonNull::new(core::ptr::with_exposed_provenance_mut(self.get(MEMORY)))
        {
            // SAFETY: `allocate` made it with this layout.
            unsafe {
                let layout = Layout::from_size_align_unchecked(self.get(SIZE), self.get(ALIGN));
                runtime.state.free(memory, layout);
            }
        }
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

impl Member {
    /// Gives the task group that was just begun its reductions.
    pub fn register_reductions(&self, reductions: Reductions) {
        reductions.allocate(self.runtime(), self.size());
        self.link_here().group.inspect(|group| group.reductions.set(Some(reductions)));
    }

    /// Begins the task group of a worksharing construct. All threads get the same copies, which
    /// last until each has ended the group.
    pub fn start_shared_reductions(&self, reductions: Reductions) {
        let attachment = self.attach(reductions.layout(self.size()), |_| {});
        reductions.set(MEMORY, attachment.memory.as_ptr().expose_provenance());
        self.start_group();
        if let Some(group) = self.link_here().group {
            group.reductions.set(Some(reductions));
            group.attachment.set(Some(attachment));
        }
    }

    /// The addresses of this thread's copy of a reduction variable, and of the variable.
    pub fn reduction_copy(&self, address: usize) -> (usize, usize) {
        let of_groups = enclosing(self.frame.get().group.get()).map(|group| group.reductions.get());
        let mut all = of_groups.chain([self.team.reductions.get()]).flatten();
        all.find_map(|reductions| reductions.find(address, self.index)).unwrap_or_else(|| {
            fatal(
                self.state.backend(),
                format_args!("no enclosing construct reduces the variable at {address:#x}"),
            )
        })
    }
}
