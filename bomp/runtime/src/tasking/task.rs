//! The record of a task, from its creation until it is complete.
//!
//! A *plain* record is a header and the task's data, which for most tasks is one cache line. An
//! *extended* one has an [`Extension`] after the header; then its place in the priority queue and its
//! control variables, if it has those; then its edges; then a tool's view of it, if the runtime is
//! observed; and then its data.

use core::alloc::Layout;
use core::ffi::c_void;
use core::mem::{MaybeUninit, offset_of};
use core::ptr::NonNull;

use bomp_backend::__private::sync::{AcqRel, AtomicU32, Cell};
use bomp_backend::State;

use super::depend::{Dependent, Edge};
use super::frame::{Flags, Frame, Parent};
use super::free_list::{Blocks, Class, GRAIN};
use super::group::Group;
use super::handle::Handle;
use super::overflow::Listed;
use super::priority::{Key, Ranked};
use crate::controls::Controls;
use crate::events::{Needs, TaskView, is_observed, needs};
use crate::memory::or_abort;

/// The code of a region or a task.
pub type Body = unsafe extern "C" fn(*mut c_void);

/// The code of a task, and data for it that can be copied byte for byte.
pub struct Closure {
    body: Body,
    data: *mut c_void,
    size: usize,
    align: usize,
}

impl Closure {
    /// # Safety
    ///
    /// Until it is spawned, `data` has `size` bytes. Any thread of the team may call the body once, with
    /// `data` or with a copy that is aligned to `align`, a power of two.
    #[inline(always)]
    pub unsafe fn new(body: Body, data: *mut c_void, size: usize, align: usize) -> Self {
        Self { body, data, size, align }
    }

    #[inline(always)]
    pub(super) fn call(self) {
        // SAFETY: `new` allows one call, and this consumes it.
        unsafe { (self.body)(self.data) };
    }

    #[inline(always)]
    pub(super) fn body(&self) -> Body {
        self.body
    }

    #[inline(always)]
    pub(super) fn layout(&self) -> Layout {
        // SAFETY: `new` requires a power of two, and the size is that of data which exists.
        unsafe { Layout::from_size_align_unchecked(self.size, self.align) }
    }

    /// Most data is a few words, for which a call of `memcpy` costs more than the copy.
    ///
    /// # Safety
    ///
    /// `to` has room for the data.
    #[inline(always)]
    pub(super) unsafe fn copy_to(self, to: *mut c_void) {
        const WORD: usize = size_of::<usize>();
        let (from, to, size) = (self.data.cast::<u8>(), to.cast::<u8>(), self.size);
        // SAFETY: each copy is within the first `size` bytes of both.
        unsafe {
            let word = |at: usize| {
                let value = from.add(at).cast::<MaybeUninit<usize>>().read_unaligned();
                to.add(at).cast::<MaybeUninit<usize>>().write_unaligned(value);
            };
            if (WORD..=4 * WORD).contains(&size) {
                word(0);
                word(size - WORD);
                if size > 2 * WORD {
                    word(WORD);
                    word(size - 2 * WORD);
                }
            } else if size != 0 {
                from.copy_to_nonoverlapping(to, size);
            }
        }
    }
}

/// It does not change once the task has been submitted.
pub(super) struct Header {
    pub(super) body: Body,
    pub(super) parent: NonNull<Frame>,
    pub(super) group: Option<NonNull<Group>>,
    /// How many barriers of the region came before it.
    pub(super) epoch: u32,
    /// The member that made it, and that runs its parent.
    pub(super) home: u16,
    pub(super) flags: Flags,
    /// `None` if it is too large for the free lists.
    pub(super) class: Option<Class>,
}

/// Where a plain record's data starts, and the most that it can be aligned.
const HEADER: usize = size_of::<Header>().next_power_of_two();
const RANKED: usize = (HEADER + size_of::<Extension>()).next_multiple_of(align_of::<Ranked>());

struct Extension {
    dependent: Dependent,
    listed: Listed,
    /// The tasks of its team, for a thread that fulfils its event.
    team: NonNull<()>,
    size: usize,
    data_offset: u32,
    /// How many edges it has room for.
    room: Cell<u32>,
    /// If it is detached: how many of its body and its event are to come.
    unfinished: AtomicU32,
    align_log: u8,
    /// Whether its edges are in an allocation of their own.
    has_late_edges: Cell<bool>,
    has_priority: Cell<bool>,
}

fn controls_offset(flags: Flags) -> usize {
    RANKED + if flags.contains(Flags::RANKED) { size_of::<Ranked>() } else { 0 }
}

fn edges_offset(flags: Flags) -> usize {
    let has_controls = flags.contains(Flags::OWN_CONTROLS);
    controls_offset(flags) + if has_controls { size_of::<Controls>() } else { 0 }
}

/// The class of a plain record with this data, if it can be one.
#[inline(always)]
pub(super) fn plain_class(data: Layout) -> Option<Class> {
    let fits = data.size() <= Class::LARGEST - HEADER && data.align() <= HEADER;
    fits.then(|| Class::holding(HEADER + data.size()))
}

/// The shape of an extended record.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) layout: Layout,
    data_offset: u32,
    edges: u32,
}

/// The layout to allocate for an observed task's data. No free list has blocks that are aligned beyond
/// their grain.
fn observed_layout(data: Layout) -> Layout {
    let align = if needs(Needs::FRESH_TASKS) { 2 * GRAIN } else { align_of::<TaskView>() };
    data.align_to(align).unwrap_or(data)
}

impl Shape {
    pub(super) fn new(flags: Flags, edges: usize, data: Layout) -> Option<Self> {
        let front = edges.checked_mul(size_of::<Edge>())?.checked_add(edges_offset(flags))?;
        let (front, data) = match is_observed() {
            true => (front.checked_add(size_of::<TaskView>())?, observed_layout(data)),
            false => (front, data),
        };
        let (layout, offset) = Layout::from_size_align(front, GRAIN).ok()?.extend(data).ok()?;
        Some(Self { layout, data_offset: offset.try_into().ok()?, edges: edges as u32 })
    }

    pub(super) fn class(&self) -> Option<Class> {
        let fits = self.layout.size() <= Class::LARGEST && self.layout.align() == GRAIN;
        fits.then(|| Class::holding(self.layout.size()))
    }
}

/// Owns the record of an incomplete task, which keeps its parent's frame and its group alive.
///
/// While the task is blocked, its predecessors own it. A detached task is shared with its event.
pub(super) struct Task(NonNull<Header>);

impl core::ops::Deref for Task {
    type Target = Header;

    #[inline(always)]
    fn deref(&self) -> &Header {
        // SAFETY: the record is freed only by `free`, which takes `self`.
        unsafe { self.0.as_ref() }
    }
}

impl Task {
    /// Makes a plain record, whose data is still to be written.
    ///
    /// # Safety
    ///
    /// The block is unused, and is of the header's class from its home. The task is counted by its
    /// parent before that ends.
    #[inline(always)]
    pub(super) unsafe fn plain(block: NonNull<u8>, header: Header) -> Self {
        // SAFETY: every class has room for a header.
        unsafe { block.cast().write(header) };
        Self(block.cast())
    }

    /// Makes an extended record, whose data is still to be written.
    ///
    /// # Safety
    ///
    /// As for `plain`, but a block with no class is from the state, with the shape's layout. The shape
    /// is for the header's flags, and there are controls if those say so.
    pub(super) unsafe fn extended(
        block: NonNull<u8>,
        header: Header,
        shape: Shape,
        controls: Option<Controls>,
        team: NonNull<()>,
    ) -> Self {
        let flags = header.flags | Flags::EXTENDED;
        debug_assert!(flags.contains(Flags::OWN_CONTROLS) == controls.is_some());
        // SAFETY: the shape has room for each part at its offset.
        unsafe {
            let task = Self::plain(block, Header { flags, ..header });
            task.at(HEADER).write(Extension {
                dependent: Dependent::new(task.at(edges_offset(flags))),
                listed: Listed::new(),
                team,
                size: shape.layout.size(),
                data_offset: shape.data_offset,
                room: Cell::new(shape.edges),
                unfinished: AtomicU32::new(2),
                align_log: shape.layout.align().ilog2() as u8,
                has_late_edges: Cell::new(false),
                has_priority: Cell::new(false),
            });
            controls.inspect(|&controls| task.at(controls_offset(flags)).write(controls));
            if is_observed() {
                let view = task.data().cast::<TaskView>().sub(1);
                view.write(TaskView::default());
                (*view).code.set(task.body as usize);
                (*view).size.set(shape.layout.size() - shape.data_offset as usize);
            }
            task
        }
    }

    #[inline(always)]
    fn at<T>(&self, offset: usize) -> NonNull<T> {
        // SAFETY: every offset in this file is that of a part which the record has.
        unsafe { self.0.byte_add(offset).cast() }
    }

    #[inline(always)]
    fn extension(&self) -> Option<&Extension> {
        // SAFETY: only `extended` sets the flag, and it writes the extension.
        self.flags.contains(Flags::EXTENDED).then(|| unsafe { self.at(HEADER).as_ref() })
    }

    #[inline(always)]
    pub(super) fn data(&self) -> *mut c_void {
        self.at(self.extension().map_or(HEADER, |more| more.data_offset as usize)).as_ptr()
    }

    /// What a tool sees of it, until it is complete.
    #[inline(always)]
    pub(super) fn view(&self) -> Option<&'static TaskView> {
        let has_view = self.flags.contains(Flags::EXTENDED) && is_observed();
        // SAFETY: `extended` wrote it there, and a runtime that has tasks stays observed or not.
        has_view.then(|| unsafe { &*self.data().cast::<TaskView>().sub(1) })
    }

    /// What an extended record was given as its team.
    pub(super) fn team(&self) -> Option<NonNull<()>> {
        self.extension().map(|more| more.team)
    }

    #[inline(always)]
    pub(super) fn controls(&self) -> Option<Controls> {
        let has_own = self.flags.contains(Flags::OWN_CONTROLS);
        // SAFETY: a record with that flag is extended, and `extended` wrote them.
        has_own.then(|| unsafe { self.at(controls_offset(self.flags)).read() })
    }

    #[inline(always)]
    pub(super) fn parent(&self) -> Parent {
        let group = self.group.filter(|_| self.flags.contains(Flags::IN_GROUP));
        Parent { frame: self.parent, group, home: self.home }
    }

    #[inline(always)]
    pub(super) fn group(&self) -> Option<&Group> {
        // SAFETY: a group outlasts every task in it.
        self.group.map(|group| unsafe { group.as_ref() })
    }

    /// Has its parent count it, and twice as a subtree if it is detached: once for its descendants,
    /// and once until its event. The caller is its parent.
    #[inline(always)]
    pub(super) fn count(&self) {
        // SAFETY: the parent is running.
        let (frame, subtrees) = unsafe { self.parent().get() };
        frame.children.add();
        subtrees.add();
        if self.flags.contains(Flags::DETACHED) {
            subtrees.add();
        }
    }

    /// Gives it a priority above zero, if it has room for one.
    pub(super) fn set_priority(&mut self, priority: u32) {
        if let Some(more) = self.extension().filter(|_| self.flags.contains(Flags::RANKED)) {
            more.has_priority.set(true);
            // SAFETY: the flag says that there is room, and the task is in no queue.
            unsafe { self.at(RANKED).write(Ranked::new(key(self.group, self.parent), priority)) };
        }
    }

    #[inline(always)]
    pub(super) fn has_priority(&self) -> bool {
        self.extension().is_some_and(|more| more.has_priority.get())
    }

    #[inline(always)]
    pub(super) fn dependent(&self) -> Option<&Dependent> {
        self.extension().map(|more| &more.dependent)
    }

    /// Makes room for so many edges, and returns the part that has them. It has none yet.
    ///
    /// # Panics
    ///
    /// If the record is plain.
    pub(super) fn reserve_edges(&mut self, state: &State, edges: usize) -> NonNull<Dependent> {
        let more = self.extension().expect("a task with dependences is extended");
        if edges > more.room.get() as usize {
            let allocate =
                || state.alloc(Layout::array::<Edge>(u32::try_from(edges).ok()? as _).ok()?);
            more.dependent.storage().set(or_abort(state, allocate).cast());
            more.room.set(edges as u32);
            more.has_late_edges.set(true);
        }
        self.at(HEADER + offset_of!(Extension, dependent))
    }

    /// # Safety
    ///
    /// The part came from `reserve_edges`, and its task has just become the caller's.
    #[inline(always)]
    pub(super) unsafe fn from_dependent(part: NonNull<Dependent>) -> Self {
        // SAFETY: that is where the part is in its record.
        Self(unsafe { part.byte_sub(HEADER + offset_of!(Extension, dependent)) }.cast())
    }

    /// The handle of its event.
    pub(super) fn event(&self) -> *mut c_void {
        self.0.as_ptr().cast()
    }

    /// # Safety
    ///
    /// The event came from `event`, and has not been fulfilled.
    pub(super) unsafe fn from_event(event: *mut c_void) -> Option<Self> {
        NonNull::new(event.cast()).map(Self)
    }

    /// For a detached task whose body has ended or whose event has come. If the other has too, returns
    /// the task, which is now complete, and what it was given as its team.
    pub(super) fn finish_half(self) -> Option<(Self, NonNull<()>)> {
        // Pairs both ways with the same update for the other half.
        let more = self.extension().filter(|more| more.unfinished.fetch_sub(1, AcqRel) == 1)?;
        let team = more.team;
        Some((self, team))
    }

    /// Frees the record, or returns it if it is for its home's free lists.
    #[inline(always)]
    pub(super) fn free(self, state: &State) -> Option<Blocks> {
        if let Some(more) = self.extension()
            && (more.has_late_edges.get() || self.class.is_none())
        {
            return self.free_allocations(state);
        }
        // SAFETY: the block came from its home with that class, and `self` owned it.
        self.class.map(|class| unsafe { Blocks::new(self.0.cast(), class) })
    }

    #[cold]
    fn free_allocations(self, state: &State) -> Option<Blocks> {
        let (more, class) = (self.extension()?, self.class);
        // SAFETY: each is given back as `reserve_edges` or the caller of `extended` allocated it.
        unsafe {
            if more.has_late_edges.get() {
                let layout = Layout::array::<Edge>(more.room.get() as usize).unwrap_unchecked();
                state.free(more.dependent.storage().get().cast(), layout);
            }
            if class.is_none() {
                let layout = Layout::from_size_align_unchecked(more.size, 1 << more.align_log);
                state.free(self.0.cast(), layout);
            }
            class.map(|class| Blocks::new(self.0.cast(), class))
        }
    }
}

/// Where the children of a parent that are in a group stand in the priority queue.
pub(super) fn key(group: Option<NonNull<Group>>, parent: NonNull<Frame>) -> Key {
    (group.map_or(0, |group| group.addr().get()), parent.addr().get())
}

/// Lets a queue hold a task by the part at an offset, which it has if the condition holds.
macro_rules! handle {
    ($($part:ty: $offset:expr, $has:expr;)*) => {$(
        // SAFETY: the part is in the record, which the task owns and gives up.
        unsafe impl Handle<$part> for Task {
            #[inline(always)]
            fn into_part(self) -> NonNull<$part> {
                let has: fn(&Task) -> bool = $has;
                assert!(has(&self));
                self.at($offset)
            }

            #[inline(always)]
            unsafe fn from_part(part: NonNull<$part>) -> Self {
                // SAFETY: `into_part` added the same offset.
                Self(unsafe { part.byte_sub($offset) }.cast())
            }
        }
    )*};
}

handle! {
    Header: 0, |_| true;
    Listed: HEADER + offset_of!(Extension, listed), |task| task.extension().is_some();
    Ranked: RANKED, Task::has_priority;
}
