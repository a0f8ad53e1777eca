//! What OMPT keeps for a task, in the words of its view.

use core::cell::Cell;
use core::ffi::c_int;
use core::ptr;

use bomp::__private::events::{TaskView, ThreadView, Traits};

use super::callbacks::{Data, Frame, Word};

/// `ompt_frame_runtime | ompt_frame_cfa`.
const FRAME_FLAGS: c_int = 0x10;

/// All zeroes are a valid one.
#[repr(C)]
pub(super) struct Task {
    data: Cell<u64>,
    pub(super) frame: Frame,
    /// What it waits for, if its state is a wait for a mutex.
    pub(super) wait_id: Cell<u64>,
    /// The address of its part in the graph of dependences, or zero.
    pub(super) node: Cell<u64>,
    /// An `ompt_state_t`, or zero while it works.
    pub(super) state: Cell<u16>,
    /// The constructs in which it has entered the runtime.
    entries: Cell<u16>,
}

pub(super) fn of(view: &TaskView) -> &Task {
    // SAFETY: the words are cells that are large and aligned enough, as is checked, and only OMPT uses them.
    unsafe {
        const { assert!(size_of::<Task>() <= 7 * 8 && align_of::<Task>() <= align_of::<u64>()) };
        let words: &[Cell<u64>; 7] = &view.words;
        &*ptr::from_ref(words).cast()
    }
}

pub(super) fn data(view: &TaskView) -> Word {
    of(view).data.as_ptr()
}

pub(super) fn region_data(view: &TaskView) -> Word {
    view.region.get().map_or(ptr::null_mut(), |region| region.word.as_ptr())
}

pub(super) fn thread_data(thread: &ThreadView) -> Word {
    thread.words[1].as_ptr()
}

/// Its `ompt_task_flag_t`.
pub(super) fn flags(view: &TaskView) -> c_int {
    let kind = match view.traits.get() {
        traits if traits.contains(Traits::INITIAL) => 1,
        traits if traits.contains(Traits::IMPLICIT) => 2,
        _ if is_taskwait(view) => 0x10 | 1 << 30,
        _ => 4,
    };
    let more = [Traits::UNDEFERRED, Traits::UNTIED, Traits::FINAL, Traits::MERGEABLE];
    (27..).zip(more).fold(kind, |flags, (bit, traits)| flags | c_int::from(view.is(traits)) << bit)
}

/// Whether it stands for a `taskwait` whose task waits. It is never switched to.
pub(super) fn is_taskwait(view: &TaskView) -> bool {
    view.traits.get().contains(Traits::TASKWAIT | Traits::UNDEFERRED)
}

/// Notes that a task's body is about to be called.
pub(super) fn begin(view: &TaskView) {
    of(view).frame.flags.set([FRAME_FLAGS; 2]);
    of(view).frame.exit.set(Data::of_address(view.exit_frame.get()));
}

/// Notes that the program's frames of a task are no longer on the stack.
pub(super) fn end(view: &TaskView) {
    of(view).frame.exit.set(Data::of_address(0));
    of(view).frame.enter.set(Data::of_address(0));
    of(view).entries.set(1);
}

/// Notes that a task is in its latest call of the runtime, until the match of this in [`leave`].
pub(super) fn enter(view: &TaskView) {
    let task = of(view);
    if task.entries.replace(task.entries.get().wrapping_add(1)) == 0 {
        task.frame.enter.set(Data::of_address(view.caller.get().frame));
    }
}

pub(super) fn leave(view: &TaskView) {
    let task = of(view);
    task.entries.set(task.entries.get().wrapping_sub(1));
    if task.entries.get() == 0 {
        task.frame.enter.set(Data::of_address(0));
    }
}
