//! Tells ThreadSanitizer of the orderings that the runtime makes, which it cannot see.
//!
//! A release and a later acquire of one address order two threads. The addresses are only names, so they are
//! bytes of a view or of [`NAMES`]. Where two things share a name, a race may be missed, but none is invented.
//!
//! | Released | Acquired | Name |
//! |---|---|---|
//! | as a region begins | as each implicit task begins | the region's `FORK` |
//! | at a barrier, and as a task ends | after that barrier | the region's `BARRIER`, by the parity of the epoch |
//! | as an implicit or explicit task ends | as the region ends | the region's `JOIN` |
//! | as a task is made | as it starts | its view |
//! | as a task ends | after `taskwait` | its parent's number |
//! | as a task ends | after its group | the group |
//! | as a task ends | as a sibling that conflicts with it starts | the parent's number, the address and the access |

use core::alloc::Layout;
use core::ffi::{c_char, c_int};
use core::ptr::{self, NonNull};

use bomp::__private::events::Endpoint::{Begin, End};
use bomp::__private::events::{
    Event, Needs, Outcome, RegionView, Step, TaskView, ThreadView, Traits, Wait, need,
};
use bomp::__private::{Access, Dependences, or_abort, runtime};

type Annotation = unsafe extern "C" fn(*const c_char, c_int);

weak! {
    fn tsan_acquire() -> extern "C" fn(usize) = "__tsan_acquire";
    fn tsan_release() -> extern "C" fn(usize) = "__tsan_release";
    fn begin_ignoring() -> Annotation = "AnnotateIgnoreWritesBegin";
    fn end_ignoring() -> Annotation = "AnnotateIgnoreWritesEnd";
}

/// Offsets in a region's view.
const FORK: usize = 0;
const JOIN: usize = 1;
const BARRIER: usize = 2;
const ITERATIONS: usize = 4;

const NAME_BITS: u32 = 14;
/// It is never read or written.
static mut NAMES: [u8; 1 << NAME_BITS] = [0; 1 << NAME_BITS];

/// Whether the program was built with `-fsanitize=thread`.
#[inline]
pub(crate) fn is_linked() -> bool {
    tsan_acquire().is_some()
}

#[inline(never)]
fn acquire(name: usize) {
    tsan_acquire().inspect(|call| call(name));
}

#[inline(never)]
fn release(name: usize) {
    tsan_release().inspect(|call| call(name));
}

fn of_region(region: Option<&RegionView>, offset: usize) -> usize {
    region.map_or((&raw const NAMES).addr(), |region| ptr::from_ref(region).addr()) + offset
}

fn of_barrier(task: &TaskView) -> usize {
    of_region(task.region.get(), BARRIER + task.epoch.get() as usize % 2)
}

fn hashed(task: u64, other: u64) -> usize {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let hash = (task.wrapping_mul(ODD).rotate_left(32) ^ other).wrapping_mul(ODD);
    (&raw const NAMES).addr() + (hash >> (64 - NAME_BITS)) as usize
}

fn of_children(parent: u64) -> usize {
    hashed(parent, u64::MAX)
}

fn of_access(task: &TaskView, address: usize, access: Access) -> usize {
    hashed(task.parent.get(), (address as u64) << 2 | access as u64)
}

/// The copy of a task's dependences, whose address and length are in its words.
fn dependences(task: &TaskView) -> &[(usize, Access)] {
    let start = NonNull::new(ptr::with_exposed_provenance_mut(task.words[0].get() as usize));
    // SAFETY: only `keep_dependences` sets those words, and the copy stays until the task is complete.
    start.map_or(&[], |start| unsafe {
        NonNull::slice_from_raw_parts(start, task.words[1].get() as usize).as_ref()
    })
}

fn keep_dependences(task: &TaskView, list: &dyn Dependences) {
    let (state, count) = (runtime().state(), list.count() + 1);
    let start = or_abort(state, || state.alloc(Layout::array::<(usize, Access)>(count).ok()?));
    // Address zero is all memory, of which any task with dependences counts as a reader.
    let items = (0..list.count()).map(|index| list.get(index)).chain([(0, Access::Read)]);
    // SAFETY: the block is fresh, and has room for so many.
    items.enumerate().for_each(|(index, item)| unsafe { start.cast().add(index).write(item) });
    task.words[0].set(start.as_ptr().expose_provenance() as u64);
    task.words[1].set(count as u64);
}

fn start(task: &TaskView) {
    acquire(ptr::from_ref(task).addr());
    for &(address, own) in dependences(task) {
        let conflicts = |other: &Access| *other != own || own == Access::Write;
        for other in [Access::Read, Access::Write, Access::Set].into_iter().filter(conflicts) {
            acquire(of_access(task, address, other));
        }
    }
}

/// For the end of a task's body, and for its event. After the last of those it is complete.
fn finish(task: &TaskView, is_complete: bool) {
    let list = dependences(task);
    list.iter().for_each(|&(address, access)| release(of_access(task, address, access)));
    let names =
        [of_children(task.parent.get()), of_barrier(task), of_region(task.region.get(), JOIN)];
    names.into_iter().chain(Some(task.group.get()).filter(|&group| group != 0)).for_each(release);
    if is_complete && !list.is_empty() {
        // SAFETY: `keep_dependences` allocated it so, and the task has no more events.
        unsafe { runtime().state().free(NonNull::from(list).cast(), Layout::for_value(list)) };
    }
}

/// Unless it `annotates`, it only hides the runtime's own memory.
#[inline(never)]
pub(crate) fn handle(thread: Option<&ThreadView>, event: &Event<'_>, annotates: bool) {
    match *event {
        Event::Internal(endpoint) => {
            let call = if endpoint == Begin { begin_ignoring() } else { end_ignoring() };
            // SAFETY: it takes a file's name and a line, and its two calls are paired.
            call.inspect(|call| unsafe { call(c"".as_ptr(), 0) });
        }
        // The sanitizer forgets what has been done to a block only as the heap hands that out again.
        Event::Thread(Begin) => need(Needs::FRESH_TASKS),
        _ if !annotates => {}
        Event::Fulfil(task, is_late) => finish(task, is_late),
        _ => _ = thread.and_then(|thread| thread.task.get()).inspect(|task| annotate(task, event)),
    }
}

fn annotate(task: &TaskView, event: &Event<'_>) {
    let region = task.region.get();
    match *event {
        Event::Region(Begin, new) => release(of_region(Some(new), FORK)),
        Event::Region(End, old) => acquire(of_region(Some(old), JOIN)),
        Event::Implicit(Begin) if !task.is(Traits::INITIAL) => acquire(of_region(region, FORK)),
        Event::Implicit(End) => release(of_region(region, JOIN)),
        Event::Create(child, list) => {
            list.inspect(|&list| keep_dependences(child, list));
            release(ptr::from_ref(child).addr());
        }
        Event::Start => start(task),
        Event::Stop(outcome) => finish(task, outcome != Outcome::Detached),
        Event::Discard(other) => {
            start(other);
            finish(other, true);
        }
        Event::Wait(
            endpoint,
            Wait::ExplicitBarrier | Wait::WorkshareBarrier | Wait::OtherBarrier,
        ) => {
            if endpoint == Begin {
                release(of_barrier(task))
            } else {
                acquire(of_barrier(task))
            }
        }
        Event::Wait(End, Wait::Taskwait) => acquire(of_children(task.id.get())),
        Event::Iteration { is_source: true, .. } => release(of_region(region, ITERATIONS)),
        Event::Iteration { .. } => acquire(of_region(region, ITERATIONS)),
        Event::Group(End, name) | Event::Mutex(_, Step::Acquired, name) | Event::Acquire(name) => {
            acquire(name)
        }
        Event::Mutex(_, Step::Release, name) | Event::Release(name) => release(name),
        _ => {}
    }
}
