//! A test that any port can run against itself.

use core::alloc::Layout;
use core::ffi::c_void;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};
use core::time::Duration;
use core::{fmt, ptr};

use super::Text;
use crate::{Backend, Sleep, ThreadId};

/// How long another thread gets to do its part: by the clock, or else in short sleeps.
const TIMEOUT: Duration = Duration::from_secs(3);
const POLLS: u32 = 1 << 20;
const POLL_INTERVAL: Duration = Duration::from_micros(10);
const TEAM: u32 = 3;

/// A slot that does not keep its contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Violation {
    /// Its name.
    pub slot: &'static str,
    /// What it did.
    pub problem: &'static str,
}

impl Text for Violation {
    fn write(&self, out: &mut dyn FnMut(&str)) {
        [self.slot, ": ", self.problem].into_iter().for_each(out);
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display(f)
    }
}

impl core::error::Error for Violation {}

type Outcome = Result<(), Violation>;

fn require(holds: bool, slot: &'static str, problem: &'static str) -> Outcome {
    if holds { Ok(()) } else { Err(Violation { slot, problem }) }
}

/// A number that hands what its setter has written to whoever gets it.
struct Signal(AtomicU32);

impl Signal {
    fn set(&self, value: u32) {
        self.0.store(value, Release);
    }

    fn get(&self) -> u32 {
        self.0.load(Acquire)
    }
}

/// What the two threads tell each other. It is static, as a faulty port may run the thread late.
struct Shared {
    /// Relaxed: `thread_create` carries it to the new thread.
    backend: AtomicPtr<&'static dyn Backend>,
    has_started: Signal,
    had_pointer: AtomicBool,
    has_stack_limit_below: AtomicBool,
    stack_limit: AtomicUsize,
    token: AtomicUsize,
    /// One when the thread may wake, and two when it may end.
    stage: Signal,
    is_awake: Signal,
    has_ended: Signal,
    runs: [AtomicU32; TEAM as usize + 1],
}

static SHARED: Shared = Shared {
    backend: AtomicPtr::new(ptr::null_mut()),
    has_started: Signal(AtomicU32::new(0)),
    had_pointer: AtomicBool::new(false),
    has_stack_limit_below: AtomicBool::new(false),
    stack_limit: AtomicUsize::new(0),
    token: AtomicUsize::new(0),
    stage: Signal(AtomicU32::new(0)),
    is_awake: Signal(AtomicU32::new(0)),
    has_ended: Signal(AtomicU32::new(0)),
    runs: [const { AtomicU32::new(0) }; TEAM as usize + 1],
};

fn sleep(backend: &dyn Backend, stage: u32, timeout: Option<Duration>) {
    match backend.sleep() {
        Sleep::Park(park) => park.park(timeout),
        Sleep::Futex(futex) => futex.wait(&SHARED.stage.0, stage, timeout),
    }
}

fn token(backend: &dyn Backend) -> Option<ThreadId> {
    if let Sleep::Park(park) = backend.sleep() { Some(park.get_thread()) } else { None }
}

fn comes_true(backend: &dyn Backend, flag: &Signal) -> bool {
    let start = backend.nanos();
    let has_time = |&poll: &u32| match start.zip(backend.nanos()) {
        Some((start, now)) if now != start => now.wrapping_sub(start) < TIMEOUT.as_nanos() as u64,
        _ => poll < POLLS,
    };
    (0..u32::MAX).take_while(has_time).any(|_| {
        sleep(backend, SHARED.stage.get(), Some(POLL_INTERVAL));
        flag.get() != 0
    })
}

unsafe extern "C" fn other_thread(argument: *mut c_void) {
    // SAFETY: `check` keeps the reference until this thread has started, or never returns.
    let Some(&backend) = (unsafe { SHARED.backend.load(Relaxed).as_ref() }) else { return };
    SHARED.had_pointer.store(!backend.get_tls().is_null(), Relaxed);
    SHARED.has_stack_limit_below.store(check_stack(backend).is_ok(), Relaxed);
    SHARED.stack_limit.store(backend.stack_limit().unwrap_or(0), Relaxed);
    SHARED.token.store(token(backend).map_or(0, |token| token.0), Relaxed);
    SHARED.runs[0].store((argument == (&raw const SHARED).cast_mut().cast()).into(), Relaxed);
    // SAFETY: no runtime is installed to use the pointer.
    unsafe { backend.set_tls(ptr::dangling_mut::<u16>().cast()) };
    SHARED.has_started.set(1);
    while SHARED.stage.get() == 0 {
        sleep(backend, 0, None);
    }
    SHARED.is_awake.set(1);
    while SHARED.stage.get() == 1 {
        sleep(backend, 1, Some(POLL_INTERVAL));
    }
    // SAFETY: as above; `thread_create` started this thread.
    unsafe {
        backend.set_tls(ptr::null_mut());
        SHARED.has_ended.set(1);
        backend.thread_exit();
    }
}

unsafe extern "C" fn team_member(_: *mut c_void, index: u32) {
    let runs = &SHARED.runs[index.min(TEAM) as usize];
    runs.store(runs.load(Relaxed) + 1, Relaxed);
}

/// Tries each slot of a port, and names the first that does not keep its contract.
///
/// Some faults can only show as a hang, so it tells `progress` which slot it is about to try.
///
/// # Errors
///
/// The first fault. A thread of the check may then be left asleep.
///
/// # Safety
///
/// No runtime is installed on the backend, and no other check is under way or has failed.
pub unsafe fn check(
    backend: &'static dyn Backend,
    processors: u32,
    progress: &mut dyn FnMut(&'static str),
) -> Outcome {
    progress("get_tls");
    require(backend.get_tls().is_null(), "get_tls", "a thread's pointer was not null at first")?;
    progress("alloc");
    check_heap(backend)?;
    progress("topology");
    let is_new =
        |index| (0..index).all(|other| backend.topology(other).id != backend.topology(index).id);
    require((0..processors.min(16)).all(is_new), "topology", "two processors have one id")?;
    progress("stack_limit");
    check_stack(backend)?;
    progress("resolution");
    require(backend.resolution() <= Duration::from_secs(1), "resolution", "it is over a second")?;
    progress("yield_now");
    backend.yield_now();
    // SAFETY: no runtime uses the thread's pointer, and no other check uses `SHARED`.
    unsafe {
        check_sleep(backend, progress)?;
        let own = ptr::dangling_mut::<u32>().cast();
        backend.set_tls(own);
        let outcome = require(backend.get_tls() == own, "set_tls", "get_tls gave another pointer")
            .and_then(|()| check_thread(backend, processors, progress));
        SHARED.backend.store(ptr::null_mut(), Relaxed);
        backend.set_tls(ptr::null_mut());
        outcome?;
        check_mutexes(backend, progress)?;
        check_teams(backend, progress)
    }
}

fn check_stack(backend: &dyn Backend) -> Outcome {
    let is_below = backend.stack_limit().is_none_or(|limit| limit < crate::port::stack_address());
    require(is_below, "stack_limit", "it was not below the thread's frames")
}

fn check_heap(backend: &dyn Backend) -> Outcome {
    let Some(heap) = backend.heap() else { return Ok(()) };
    let layouts = [(24, 8), (64, 64), (1024, 128), (4096, 128)];
    layouts.into_iter().flat_map(|(size, align)| Layout::from_size_align(size, align)).try_for_each(
        |layout| {
            // SAFETY: the size is not zero, and each block is freed as it was allocated.
            let blocks = [(); 4].map(|()| unsafe { heap.alloc(layout) });
            require(!blocks[0].is_null(), "alloc", "it gave no memory")?;
            let is_apart = |pair: &[*mut u8]| {
                pair[1].is_null() || pair[0].addr().abs_diff(pair[1].addr()) >= layout.size()
            };
            require(blocks.windows(2).all(is_apart), "alloc", "two blocks overlap")?;
            // SAFETY: as above.
            blocks
                .iter()
                .filter(|block| !block.is_null())
                .for_each(|&block| unsafe { heap.dealloc(block, layout) });
            require(
                blocks.iter().all(|block| block.addr() % layout.align() == 0),
                "alloc",
                "a block was not aligned",
            )
        },
    )
}

/// # Safety
///
/// As for `check`.
unsafe fn check_sleep(backend: &dyn Backend, progress: &mut dyn FnMut(&'static str)) -> Outcome {
    SHARED.stage.set(0);
    progress(if token(backend).is_some() { "park" } else { "wait" });
    let start = backend.nanos();
    sleep(backend, 0, Some(POLL_INTERVAL));
    require(backend.nanos() >= start, "nanos", "the time went backwards")?;
    let timeout = start.map(|_| TIMEOUT);
    let (slot, problem) = if let Sleep::Park(park) = backend.sleep() {
        require(park.get_thread() == park.get_thread(), "get_thread", "a thread's token changed")?;
        progress("unpark");
        // SAFETY: the token is this thread's.
        unsafe { park.unpark(park.get_thread()) };
        ("unpark", "one that came before the park was forgotten")
    } else {
        ("wait", "it slept though the word had another value")
    };
    sleep(backend, 1, timeout);
    let taken = start.zip(backend.nanos()).map_or(0, |(start, end)| end.saturating_sub(start));
    require(taken < TIMEOUT.as_nanos() as u64 / 2, slot, problem)
}

/// # Safety
///
/// As for `check`.
unsafe fn check_thread(
    backend: &'static dyn Backend,
    processors: u32,
    progress: &mut dyn FnMut(&'static str),
) -> Outcome {
    progress("thread_create");
    [&SHARED.has_started, &SHARED.is_awake, &SHARED.has_ended].iter().for_each(|f| f.set(0));
    SHARED.backend.store((&raw const backend).cast_mut(), Relaxed);
    let (own, argument) = (backend.get_tls(), (&raw const SHARED).cast_mut().cast());
    // SAFETY: the thread uses only `SHARED` and the backend.
    let created =
        unsafe { backend.thread_create(other_thread, argument, 0, 1 % processors.max(1)) };
    let Ok(thread) = created else {
        let needs_none = backend.kind() == crate::Kind::Serial || backend.teams().is_some();
        return require(needs_none, "thread_create", "it started no thread");
    };
    require(
        comes_true(backend, &SHARED.has_started),
        "thread_create",
        "the thread did not run while its creator slept",
    )?;
    require(SHARED.runs[0].load(Relaxed) == 1, "thread_create", "the thread got another argument")?;
    require(backend.get_tls() == own, "set_tls", "it set another thread's pointer")?;
    require(!SHARED.had_pointer.load(Relaxed), "get_tls", "a new thread's pointer was not null")?;
    require(
        SHARED.has_stack_limit_below.load(Relaxed),
        "stack_limit",
        "it was not below a new thread's frames",
    )?;
    let is_own = backend.stack_limit().is_none_or(|own| own != SHARED.stack_limit.load(Relaxed));
    require(is_own, "stack_limit", "two threads have one limit")?;
    let other = ThreadId(SHARED.token.load(Relaxed));
    require(token(backend) != Some(other), "get_thread", "two threads have one token")?;

    let slot = if token(backend).is_some() { "unpark" } else { "wake" };
    progress(slot);
    (0..200).for_each(|_| sleep(backend, 0, Some(POLL_INTERVAL)));
    SHARED.stage.set(1);
    match backend.sleep() {
        // SAFETY: the thread lives until the next stage.
        Sleep::Park(park) => unsafe { park.unpark(other) },
        Sleep::Futex(futex) => futex.wake(&SHARED.stage.0, 1),
    }
    require(comes_true(backend, &SHARED.is_awake), slot, "the sleeping thread did not wake")?;
    SHARED.stage.set(2);
    require(comes_true(backend, &SHARED.has_ended), "park", "a sleep outlasted its time-out")?;
    progress("thread_join");
    // SAFETY: it was created above.
    unsafe { backend.thread_join(thread) };
    Ok(())
}

/// The mutex that two threads take in turn.
static MUTEX: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" fn take_mutex(_: *mut c_void) {
    // SAFETY: `check_mutexes` keeps the reference until this thread has started, and the mutex until it has
    // ended; or else fails, and keeps the mutex for good.
    unsafe {
        let Some(&backend) = SHARED.backend.load(Relaxed).as_ref() else { return };
        SHARED.has_started.set(1);
        backend.mutexes().inspect(|mutexes| {
            mutexes.lock(&MUTEX);
            SHARED.is_awake.set(1);
            mutexes.unlock(&MUTEX);
        });
        SHARED.has_ended.set(1);
        backend.thread_exit();
    }
}

/// # Safety
///
/// As for `check`.
unsafe fn check_mutexes(
    backend: &'static dyn Backend,
    progress: &mut dyn FnMut(&'static str),
) -> Outcome {
    let Some(mutexes) = backend.mutexes() else { return Ok(()) };
    progress("mutex_create");
    let (Some(first), Some(second)) = (mutexes.create(), mutexes.create()) else {
        return require(false, "mutex_create", "it made no mutex");
    };
    let second = AtomicUsize::new(second);
    MUTEX.store(first, Relaxed);
    [&SHARED.has_started, &SHARED.is_awake, &SHARED.has_ended].iter().for_each(|f| f.set(0));
    progress("mutex_lock");
    // SAFETY: both are new. Each is locked and unlocked in turn, and the thread uses only statics.
    unsafe {
        mutexes.lock(&MUTEX);
        mutexes.lock(&second);
        mutexes.unlock(&second);
        SHARED.backend.store((&raw const backend).cast_mut(), Relaxed);
        let thread = backend.thread_create(take_mutex, ptr::null_mut(), 0, 0).ok();
        let has_started = thread.is_some() && comes_true(backend, &SHARED.has_started);
        SHARED.backend.store(ptr::null_mut(), Relaxed);
        (0..20).for_each(|_| sleep(backend, SHARED.stage.get(), Some(POLL_INTERVAL)));
        require(SHARED.is_awake.get() == 0, "mutex_lock", "two threads held one mutex")?;
        progress("mutex_unlock");
        mutexes.unlock(&MUTEX);
        if let Some(thread) = thread {
            let has_ended = has_started && comes_true(backend, &SHARED.has_ended);
            require(has_ended, "mutex_unlock", "the waiting thread did not get the mutex")?;
            backend.thread_join(thread);
        }
        progress("mutex_destroy");
        mutexes.destroy(MUTEX.load(Relaxed));
        mutexes.destroy(second.into_inner());
    }
    Ok(())
}

/// # Safety
///
/// As for `check`.
unsafe fn check_teams(backend: &dyn Backend, progress: &mut dyn FnMut(&'static str)) -> Outcome {
    let Some(teams) = backend.teams() else { return Ok(()) };
    SHARED.runs.iter().for_each(|runs| runs.store(0, Relaxed));
    progress("start_processing");
    // SAFETY: the entry uses only `SHARED`.
    let (team, size) = unsafe { teams.start_processing(team_member, ptr::null_mut(), TEAM) };
    progress("end_processing");
    // SAFETY: it was started above.
    unsafe { teams.end_processing(team) };
    require(
        (1..=TEAM).contains(&size),
        "start_processing",
        "the team's size was not from 1 to what was asked",
    )?;
    (0..).zip(&SHARED.runs).try_for_each(|(index, runs)| {
        match (runs.load(Relaxed), (1..size).contains(&index)) {
            (0, true) => require(false, "end_processing", "it returned before a thread had run"),
            (runs, is_worker) => require(
                runs == is_worker.into(),
                "start_processing",
                "a thread had the wrong index",
            ),
        }
    })
}
