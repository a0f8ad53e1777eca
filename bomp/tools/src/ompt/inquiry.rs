//! The functions that a tool looks up. Those that only read may be called from a signal handler.
//!
//! A tool may pass null for any result that it does not want.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr;

use bomp::__private::events::{Needs, TaskView, ThreadView, Traits, need};
use bomp::__private::{Member, ThreadRecord, attached_thread, routines, runtime};
use bomp::backend::__private::sync::{AtomicBool, AtomicU32, Relaxed};

use super::callbacks::{self, Frame, Word};
use super::events::MUTEX_IMPLEMENTATION;
use super::task;

/// Whether a tool has been initialised, and not finalised. It guards no data.
pub(super) static IS_ACTIVE: AtomicBool = AtomicBool::new(false);

const UNDEFINED: c_int = 0x102;
const IDLE: c_int = 0x100;
const STATES: [(c_int, &CStr); 14] = [
    (0x0, c"ompt_state_work_serial"),
    (0x1, c"ompt_state_work_parallel"),
    (0x2, c"ompt_state_work_reduction"),
    (0x11, c"ompt_state_wait_barrier_implicit_parallel"),
    (0x12, c"ompt_state_wait_barrier_implicit_workshare"),
    (0x14, c"ompt_state_wait_barrier_explicit"),
    (0x15, c"ompt_state_wait_barrier_implementation"),
    (0x20, c"ompt_state_wait_taskwait"),
    (0x21, c"ompt_state_wait_taskgroup"),
    (0x41, c"ompt_state_wait_lock"),
    (0x42, c"ompt_state_wait_critical"),
    (0x43, c"ompt_state_wait_atomic"),
    (0x44, c"ompt_state_wait_ordered"),
    (IDLE, c"ompt_state_idle"),
];

fn give<T>(place: Option<&mut T>, value: T) {
    if let Some(place) = place {
        *place = value;
    }
}

/// Writes as many numbers as there is room for, and returns how many there are.
///
/// # Safety
///
/// The array has room for `room` of them.
unsafe fn give_all(
    numbers: impl ExactSizeIterator<Item = u32>,
    room: c_int,
    array: *mut c_int,
) -> c_int {
    let count = numbers.len() as c_int;
    // SAFETY: each index is below the room.
    (0..room.max(0) as usize)
        .zip(numbers)
        .for_each(|(index, number)| unsafe { array.add(index).write(number as c_int) });
    count
}

fn member() -> Option<&'static Member> {
    attached_thread().filter(|_| IS_ACTIVE.load(Relaxed)).map(|thread| thread.active())
}

fn thread() -> Option<&'static ThreadView> {
    member().map(|member| member.thread().view())
}

/// The running task, and then each that was suspended for the one before.
fn tasks() -> impl Iterator<Item = &'static TaskView> {
    let outer = |task: &&TaskView| match task.is(Traits::IMPLICIT | Traits::INITIAL) {
        true => task.region.get()?.outer.get(),
        false => task.below.get(),
    };
    core::iter::successors(thread().and_then(|thread| thread.task.get()), outer)
}

pub(super) extern "C" fn set_callback(event: c_int, callback: *mut c_void) -> c_int {
    (event == callbacks::DISPATCH && !callback.is_null()).then(|| need(Needs::CHUNKS));
    callbacks::set(event, callback)
}

pub(super) extern "C" fn get_callback(event: c_int, callback: Option<&mut *mut c_void>) -> c_int {
    let found = callbacks::get(event);
    (!found.is_null()).then(|| give(callback, found)).is_some().into()
}

pub(super) extern "C" fn enumerate_states(
    state: c_int,
    next: Option<&mut c_int>,
    name: Option<&mut *const c_char>,
) -> c_int {
    let mut rest = STATES.iter();
    (state != UNDEFINED).then(|| rest.find(|known| known.0 == state));
    rest.next().map(|known| (give(next, known.0), give(name, known.1.as_ptr()))).is_some().into()
}

pub(super) extern "C" fn enumerate_mutex_impls(
    kind: c_int,
    next: Option<&mut c_int>,
    name: Option<&mut *const c_char>,
) -> c_int {
    (kind == 0)
        .then(|| {
            (give(next, MUTEX_IMPLEMENTATION as c_int), give(name, c"spin_then_sleep".as_ptr()))
        })
        .is_some()
        .into()
}

pub(super) extern "C" fn get_thread_data() -> Word {
    thread().map_or(ptr::null_mut(), task::thread_data)
}

pub(super) extern "C" fn get_state(wait_id: Option<&mut u64>) -> c_int {
    let Some(running) = tasks().next() else { return thread().map_or(0, |_| IDLE) };
    give(wait_id, task::of(running).wait_id.get());
    match task::of(running).state.get() {
        0 => running.region.get().is_some_and(|region| region.outer.get().is_some()).into(),
        state => state.into(),
    }
}

/// Both of these answer 2 for what exists and is known, and 0 for what does not exist.
pub(super) extern "C" fn get_parallel_info(
    level: c_int,
    data: Option<&mut Word>,
    size: Option<&mut c_int>,
) -> c_int {
    let mut implicit = tasks().filter(|task| task.is(Traits::IMPLICIT | Traits::INITIAL));
    let Some(region) = implicit.nth(level as usize).and_then(|task| task.region.get()) else {
        return 0;
    };
    give(data, region.word.as_ptr());
    give(size, region.size.get() as c_int);
    2
}

pub(super) extern "C" fn get_task_info(
    level: c_int,
    flags: Option<&mut c_int>,
    data: Option<&mut Word>,
    frame: Option<&mut *const Frame>,
    region: Option<&mut Word>,
    index: Option<&mut c_int>,
) -> c_int {
    let Some(found) = tasks().nth(level as usize) else {
        give(frame, ptr::null());
        return 0;
    };
    give(flags, task::flags(found));
    give(data, task::data(found));
    give(frame, &task::of(found).frame);
    give(region, task::region_data(found));
    give(index, if found.is(Traits::INITIAL) { 0 } else { found.index.get() as c_int });
    2
}

/// A task has one block, so there is never another to come.
pub(super) extern "C" fn get_task_memory(
    address: Option<&mut *const TaskView>,
    size: Option<&mut usize>,
    block: c_int,
) -> c_int {
    let found = tasks().next().filter(|task| block == 0 && task.size.get() != 0);
    give(address, found.map_or(ptr::null(), |task| ptr::from_ref(task).wrapping_add(1)));
    give(size, found.map_or(0, |task| task.size.get()));
    0
}

pub(super) extern "C" fn get_unique_id() -> u64 {
    static OF_OTHER_THREADS: AtomicU32 = AtomicU32::new(1);
    let Some(thread) = attached_thread().map(ThreadRecord::view) else {
        return OF_OTHER_THREADS.fetch_add(1, Relaxed).into();
    };
    thread.words[2].set(thread.words[2].get() + 1);
    u64::from(thread.number()) << 40 | thread.words[2].get()
}

pub(super) extern "C" fn get_num_procs() -> c_int {
    member().map_or_else(|| runtime().state().processors(), routines::processors) as c_int
}

pub(super) extern "C" fn get_num_places() -> c_int {
    runtime().places() as c_int
}

pub(super) unsafe extern "C" fn get_place_proc_ids(
    place: c_int,
    room: c_int,
    ids: *mut c_int,
) -> c_int {
    // SAFETY: the specification requires an array of that size.
    unsafe { give_all(runtime().processors_of(place as u32).iter().copied(), room, ids) }
}

pub(super) extern "C" fn get_place_num() -> c_int {
    member().and_then(routines::place).map_or(-1, |place| place as c_int)
}

pub(super) unsafe extern "C" fn get_partition_place_nums(room: c_int, places: *mut c_int) -> c_int {
    // SAFETY: the specification requires an array of that size.
    unsafe { give_all(member().map_or(0..0, routines::partition), room, places) }
}

pub(super) extern "C" fn get_proc_id() -> c_int {
    member().and_then(|_| runtime().state().backend().processor()).map_or(-1, |id| id as c_int)
}

/// For the number of devices, and for whether the task is on one.
pub(super) extern "C" fn zero() -> c_int {
    0
}
