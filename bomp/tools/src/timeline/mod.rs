//! The timeline: which events are recorded, and as what. Recording takes no lock and allocates nothing.

mod buffer;
#[cfg(all(feature = "linux", target_os = "linux"))]
mod file;
pub mod format;
mod recorder;

use core::ptr::{self, NonNull};

use bomp::__private::events::Endpoint::{Begin, End};
use bomp::__private::events::{Event, Mutex, RegionKind, Step, ThreadView, Traits, Wait, Work};
use bomp::__private::{ThreadRecord, attached_thread};
use bomp::backend::__private::sync::{AtomicBool, Relaxed};
use bomp::backend::{Backend, State};
use format::Kind;
pub use recorder::Drain;
use recorder::Recorder;
pub(crate) use recorder::set_drain;

/// Which of a thread's words has its recorder.
const WORD: usize = 0;

/// It is set as the runtime is installed.
static IS_ON: AtomicBool = AtomicBool::new(false);

pub(crate) fn is_wanted(backend: &dyn Backend) -> bool {
    #[cfg(all(feature = "linux", target_os = "linux"))]
    if crate::setting::with(backend, file::SETTING, |_| ()).is_some() {
        return true;
    }
    let _ = backend;
    recorder::drain().is_some()
}

pub(crate) fn prepare(state: &State) {
    IS_ON.store(is_wanted(state.backend()), Relaxed);
}

/// Gives the drain what each thread has recorded and not yet drained.
///
/// It never waits, so a kernel may call it as it handles a crash. Threads go on recording.
pub fn flush() {
    let Some(state) = bomp::state().filter(|_| IS_ON.load(Relaxed)) else { return };
    if let Some((thread, recorder)) = attached_thread()
        .map(ThreadRecord::view)
        .and_then(|thread| Some((thread, recorder_of(thread)?)))
    {
        recorder.record(Kind::Thread, 0, thread.is_initial.get().into());
    }
    recorder::flush_all(state);
}

#[inline(always)]
fn pointer_of(thread: &ThreadView) -> Option<NonNull<Recorder>> {
    NonNull::new(ptr::with_exposed_provenance_mut(thread.words[WORD].get() as usize))
}

#[inline(always)]
fn recorder_of(thread: &ThreadView) -> Option<&Recorder> {
    // SAFETY: `begin` stored it, and the word is cleared as it is freed.
    pointer_of(thread).map(|recorder| unsafe { recorder.as_ref() })
}

#[cold]
fn begin(thread: &ThreadView) {
    let state = bomp::state().filter(|_| IS_ON.load(Relaxed));
    let recorder = state.and_then(|state| Recorder::create(state, thread.number()));
    thread.words[WORD]
        .set(recorder.map_or(0, |recorder| recorder.as_ptr().expose_provenance() as u64));
    recorder_of(thread)
        .inspect(|recorder| recorder.record(Kind::Thread, 0, thread.is_initial.get().into()));
}

#[cold]
fn end(thread: &ThreadView) {
    recorder_of(thread)
        .inspect(|recorder| recorder.record(Kind::Thread, 0, thread.is_initial.get().into()));
    if let Some(recorder) = pointer_of(thread) {
        thread.words[WORD].set(0);
        // SAFETY: `begin` made it, and the thread has forgotten it.
        unsafe { Recorder::destroy(recorder) };
    }
}

#[inline]
pub(crate) fn handle(thread: Option<&ThreadView>, event: &Event<'_>) {
    match (thread, event) {
        (Some(thread), Event::Thread(Begin)) => begin(thread),
        (Some(thread), Event::Thread(End)) => end(thread),
        (_, Event::Forked) => {
            // SAFETY: the event is raised on the only thread. Its old buffer is its parent's.
            unsafe { Recorder::after_fork() };
            thread.map(begin);
        }
        (_, Event::Shutdown) => {
            // SAFETY: the event is raised when no thread has a view.
            unsafe { Recorder::destroy_all() };
            bomp::state().map(recorder::flush_all);
        }
        (Some(thread), _) => {
            _ = recorder_of(thread).inspect(|recorder| record(recorder, thread, event))
        }
        (None, _) => {}
    }
}

fn record(recorder: &Recorder, thread: &ThreadView, event: &Event<'_>) {
    let end = || recorder.record(Kind::End, 0, 0);
    let Some(task) = thread.task.get() else {
        // An idle worker only sleeps.
        matches!(event, Event::Sleep(_)).then(|| sleep(recorder, event));
        return;
    };
    match *event {
        Event::Region(_, region) if region.kind.get() == RegionKind::League => {}
        Event::Region(Begin, region) => {
            let code =
                if region.code.get() == 0 { region.address.get() } else { region.code.get() };
            recorder.record_at(Kind::Region, code, region.id.get());
        }
        Event::Region(End, _) => {
            end();
            recorder.drain_if_stale();
        }
        Event::Implicit(_) if task.is(Traits::INITIAL) => {}
        Event::Implicit(Begin) => {
            let (size, id) =
                task.region.get().map_or((0, 0), |region| (region.size.get(), region.id.get()));
            recorder.record(
                Kind::Implicit,
                u64::from(task.index.get()) << 32 | u64::from(size),
                id,
            );
        }
        // It starts at once, and needs no arrow.
        Event::Create(child, None) if child.is(Traits::UNDEFERRED) => {}
        Event::Create(child, list) => {
            recorder.record(Kind::Create, 0, child.id.get());
            for (address, access) in
                list.iter().flat_map(|list| (0..list.count()).map(|index| list.get(index)))
            {
                recorder.record(Kind::Depend, address as u64, access as u64);
            }
        }
        Event::Start => {
            let code = if task.is(Traits::TASKWAIT) { 0 } else { task.code.get() };
            recorder.record_at(Kind::Task, code, task.id.get());
        }
        Event::Discard(other) => recorder.record(Kind::Discard, 0, other.id.get()),
        Event::Work(_, Work::SingleOther, ..) => {}
        Event::Work(Begin, work, count, address) => {
            let kind = match work {
                Work::Sections => Kind::Sections,
                Work::SingleExecutor => Kind::Single,
                Work::Taskloop => Kind::Taskloop,
                _ => Kind::Loop,
            };
            recorder.record_at(kind, address, count);
        }
        Event::Wait(Begin, wait) => {
            let kind = match wait {
                Wait::Reduction => Kind::Reduction,
                Wait::Taskwait | Wait::Dependences => Kind::Taskwait,
                Wait::Taskgroup => Kind::Taskgroup,
                Wait::Iteration => Kind::Ordered,
                _ => Kind::Barrier,
            };
            recorder.record_at(
                kind,
                if wait == Wait::ClosingBarrier { 0 } else { task.caller.get().address },
                0,
            );
        }
        Event::Mutex(mutex, Step::Blocked, address) => {
            let kind = match mutex {
                Mutex::Critical | Mutex::Atomic => Kind::Critical,
                Mutex::Ordered => Kind::Ordered,
                _ => Kind::Lock,
            };
            recorder.is_blocked.set(true);
            recorder.record_at(kind, task.caller.get().address, address as u64);
        }
        Event::Mutex(_, Step::Acquired, _) if recorder.is_blocked.take() => end(),
        Event::Implicit(End) | Event::Stop(_) | Event::Work(End, ..) | Event::Wait(End, _) => end(),
        Event::Sleep(_) => sleep(recorder, event),
        _ => {}
    }
}

fn sleep(recorder: &Recorder, event: &Event<'_>) {
    let is_begun = matches!(event, Event::Sleep(Begin));
    recorder.record(if is_begun { Kind::Sleep } else { Kind::End }, 0, 0);
    if is_begun {
        recorder.drain_if_stale();
    }
}
