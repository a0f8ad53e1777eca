//! Turns the runtime's events into callbacks. The numbers are those of the specification's enumerations.

use core::alloc::Layout;
use core::ffi::c_int;
use core::ptr;

use bomp::__private::events::Endpoint::{self, Begin, End};
use bomp::__private::events::{
    Construct, Event, Mutex, Outcome, RegionKind, RegionView, Step, TaskView, ThreadView, Traits,
    Wait, Work,
};
use bomp::__private::{Access, Declared, Dependences, or_abort, runtime};

use super::callbacks::{self, Data, Dependence, call};
use super::graph;
use super::task::{self, data, region_data, thread_data};

/// The one kind of mutex that there is.
pub(super) const MUTEX_IMPLEMENTATION: u32 = 1;

fn scope(endpoint: Endpoint) -> c_int {
    if endpoint == Begin { 1 } else { 2 }
}

pub(super) fn handle(thread: Option<&ThreadView>, event: &Event<'_>) {
    match (thread, *event) {
        (_, Event::Fulfil(view, is_late)) => {
            is_late.then(|| graph::remove(view));
            call!(task_schedule(data(view), if is_late { 6 } else { 5 }, ptr::null_mut()));
        }
        // SAFETY: the event is raised on the only thread.
        (_, Event::Forked) => unsafe { graph::after_fork() },
        (Some(thread), Event::Thread(Begin)) => {
            call!(thread_begin(if thread.is_initial.get() { 1 } else { 2 }, thread_data(thread)));
        }
        (Some(thread), Event::Thread(End)) => call!(thread_end(thread_data(thread))),
        (Some(thread), _) => _ = thread.task.get().inspect(|view| in_task(thread, view, event)),
        (None, _) => {}
    }
}

fn in_task(thread: &ThreadView, view: &TaskView, event: &Event<'_>) {
    let (region, own, caller) = (region_data(view), data(view), view.caller.get().address);
    let is_internal = |region: &RegionView| region.kind.get() == RegionKind::Internal;
    match *event {
        // The specification has nothing between a league and its initial tasks.
        _ if view.region.get().is_some_and(is_internal) => {}
        Event::Region(_, inner) if is_internal(inner) => {}
        Event::Region(endpoint, inner) => parallel(view, endpoint, inner),
        Event::Implicit(endpoint) => implicit(view, endpoint),
        Event::Create(child, list) => create(view, child, list),
        Event::Start => start(view),
        Event::Stop(outcome) => stop(view, outcome),
        Event::Discard(other) => {
            graph::remove(other);
            call!(cancel(data(other), 0x48, 0));
            call!(task_schedule(data(other), 3, own));
        }
        Event::Wait(endpoint, what) => wait(view, endpoint, what),
        Event::Group(endpoint, _) => call!(sync_region(6, scope(endpoint), region, own, caller)),
        Event::Work(endpoint, work, count, address) => {
            let kind = match work {
                Work::Sections => 2,
                Work::SingleExecutor => 3,
                Work::SingleOther => 4,
                Work::Distribute => 6,
                Work::Taskloop => 7,
                Work::StaticLoop => 10,
                Work::DynamicLoop => 11,
                Work::GuidedLoop => 12,
            };
            call!(work(kind, scope(endpoint), region, own, count, address));
        }
        Event::Chunk(Work::Sections, ..) => {
            call!(dispatch(region, own, 2, Data::of_address(caller)))
        }
        Event::Chunk(work, first, iterations) => {
            chunk(view, if work == Work::Distribute { 5 } else { 3 }, (first, iterations));
        }
        Event::Masked(endpoint) => call!(masked(scope(endpoint), region, own, caller)),
        Event::Reduction(endpoint) => call!(reduction(7, scope(endpoint), region, own, caller)),
        Event::Mutex(kind, step, address) => mutex(view, kind, step, address as u64),
        Event::Iteration { is_source, depth, indices } => {
            dependences(view, depth, &|level| Dependence {
                variable: Data { value: indices(level) },
                kind: if is_source { 5 } else { 6 },
            })
        }
        Event::Cancel { construct, is_activated } => {
            let kind = match construct {
                Construct::Region => 1,
                Construct::Loop if thread.work() == Some(Work::Sections) => 2,
                Construct::Loop => 4,
                Construct::Group => 8,
            };
            call!(cancel(own, kind | if is_activated { 0x10 } else { 0x20 }, caller));
        }
        Event::Flush => call!(flush(thread_data(thread), caller)),
        Event::Error(is_fatal, text) => {
            call!(error(1 + c_int::from(is_fatal), text.as_ptr().cast(), text.len(), caller));
        }
        _ => {}
    }
}

fn parallel(view: &TaskView, endpoint: Endpoint, region: &RegionView) {
    let invoker = if region.code.get() == 0 { 1 } else { 2 };
    let flags =
        invoker | if region.kind.get() == RegionKind::League { 1 << 30 } else { c_int::MIN };
    let (word, address) = (region.word.as_ptr(), region.address.get());
    if endpoint == Begin {
        task::enter(view);
        call!(parallel_begin(
            data(view),
            &task::of(view).frame,
            word,
            region.size.get(),
            flags,
            address
        ));
    } else {
        call!(parallel_end(word, data(view), flags, address));
        task::leave(view);
    }
}

fn implicit(view: &TaskView, endpoint: Endpoint) {
    let Some(region) = view.region.get() else { return };
    // The specification numbers an initial task that is in no league as one.
    let index = if region.outer.get().is_none() { 1 } else { view.index.get() };
    let (size, kind) = (region.size.get(), task::flags(view) & 3);
    if endpoint == Begin {
        task::begin(view);
        call!(implicit_task(1, region_data(view), data(view), size, index, kind));
    } else {
        task::end(view);
        let size = if view.is(Traits::INITIAL) { 0 } else { size };
        call!(implicit_task(2, ptr::null_mut(), data(view), size, index, kind));
    }
}

fn create(parent: &TaskView, child: &TaskView, list: Option<&dyn Dependences>) {
    let (frame, caller) = (&task::of(parent).frame, parent.caller.get().address);
    task::enter(parent);
    call!(task_create(
        data(parent),
        frame,
        data(child),
        task::flags(child),
        list.is_some().into(),
        caller
    ));
    if let Some(list) = list {
        dependences(child, list.count(), &|index| {
            let kind = match (list.get(index), list.declared(index)) {
                ((0, Access::Write), _) => 34,
                (_, Declared::In) => 1,
                (_, Declared::Out) => 2,
                (_, Declared::InOut) => 3,
                (_, Declared::MutexInOutSet) => 4,
                (_, Declared::InOutSet) => 7,
            };
            Dependence { variable: Data::of_address(list.get(index).0), kind }
        });
        callbacks::task_dependence().inspect(|_| graph::add(child, list));
    }
    task::leave(parent);
}

fn dependences(view: &TaskView, count: usize, item: &dyn Fn(usize) -> Dependence) {
    let layout = Layout::array::<Dependence>(count).ok().filter(|_| count != 0);
    let (Some(callback), Some(layout)) = (callbacks::dependences(), layout) else { return };
    let state = runtime().state();
    let list = or_abort(state, || state.alloc(layout));
    // SAFETY: the block is fresh and has room for so many. A tool may not keep it.
    unsafe {
        (0..count).for_each(|index| list.cast().add(index).write(item(index)));
        callback(data(view), list.as_ptr().cast(), count as c_int);
        state.free(list, layout);
    }
}

fn start(view: &TaskView) {
    let Some(below) = view.below.get() else { return };
    task::enter(below);
    task::begin(view);
    if !task::is_taskwait(view) {
        call!(task_schedule(
            data(below),
            if below.is(Traits::YIELDING) { 2 } else { 7 },
            data(view)
        ));
    }
    view.is(Traits::CHUNK).then(|| chunk(view, 4, view.chunk.get()));
}

fn stop(view: &TaskView, outcome: Outcome) {
    let Some(below) = view.below.get() else { return };
    let (status, next) = match outcome {
        _ if task::is_taskwait(view) => (8, ptr::null_mut()),
        Outcome::Complete => (1, data(below)),
        Outcome::Cancelled => (3, data(below)),
        Outcome::Detached => (4, data(below)),
    };
    (outcome != Outcome::Detached).then(|| graph::remove(view));
    task::end(view);
    call!(task_schedule(data(view), status, next));
    task::leave(below);
}

fn chunk(view: &TaskView, kind: c_int, (first, iterations): (u64, u64)) {
    let chunk = [first, iterations];
    call!(dispatch(
        region_data(view),
        data(view),
        kind,
        Data::of_address(chunk.as_ptr().expose_provenance())
    ));
}

fn wait(view: &TaskView, endpoint: Endpoint, what: Wait) {
    let (kind, state) = match what {
        Wait::ExplicitBarrier => (Some(3), 0x14),
        Wait::OtherBarrier => (Some(4), 0x15),
        Wait::WorkshareBarrier => (Some(8), 0x12),
        Wait::ClosingBarrier => (Some(9), 0x11),
        Wait::Taskwait => (Some(5), 0x20),
        Wait::Taskgroup => (Some(6), 0x21),
        Wait::Reduction => (None, 0x2),
        Wait::Dependences => (None, 0x20),
        Wait::Iteration => (None, 0x44),
    };
    let (mut region, mut caller) = (region_data(view), view.caller.get().address);
    if what == Wait::ClosingBarrier {
        // The specification gives a tool neither on a thread that may have left the region.
        caller = view
            .region
            .get()
            .filter(|_| view.index.get() == 0)
            .map_or(0, |region| region.address.get());
        region = if endpoint == End { ptr::null_mut() } else { region };
        (endpoint == Begin).then(|| task::end(view));
    }
    if endpoint == Begin {
        task::enter(view);
        task::of(view).state.set(state);
    }
    if let Some(kind) = kind {
        // A group's region has begun long before its wait.
        let outer = callbacks::sync_region().filter(|_| what != Wait::Taskgroup);
        let mut order = [outer, callbacks::sync_region_wait()];
        (endpoint == End).then(|| order.reverse());
        order
            .into_iter()
            .flatten()
            .for_each(|callback| callback(kind, scope(endpoint), region, data(view), caller));
    }
    if endpoint == End {
        task::of(view).state.set(0);
        task::leave(view);
    }
}

fn mutex(view: &TaskView, mutex: Mutex, step: Step, id: u64) {
    let (kind, state) = match mutex {
        Mutex::Lock => (1, 0x41),
        Mutex::TestLock => (2, 0x41),
        Mutex::NestLock => (3, 0x41),
        Mutex::TestNestLock => (4, 0x41),
        Mutex::Critical => (5, 0x42),
        Mutex::Atomic => (6, 0x43),
        Mutex::Ordered => (7, 0x44),
    };
    let (own, caller) = (task::of(view), view.caller.get().address);
    match step {
        Step::Init(hint) => call!(lock_init(kind, hint, MUTEX_IMPLEMENTATION, id, caller)),
        Step::Destroy => call!(lock_destroy(kind, id, caller)),
        Step::Request => call!(mutex_acquire(kind, 0, MUTEX_IMPLEMENTATION, id, caller)),
        Step::Blocked => {
            task::enter(view);
            own.wait_id.set(id);
            own.state.set(state);
        }
        Step::Acquired => {
            if own.wait_id.take() != 0 {
                own.state.set(0);
                task::leave(view);
            }
            call!(mutex_acquired(kind, id, caller));
        }
        Step::Nested(endpoint) => call!(nest_lock(scope(endpoint), id, caller)),
        Step::Release => call!(mutex_released(kind, id, caller)),
    }
}
