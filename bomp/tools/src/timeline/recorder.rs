//! A thread's buffer, and where that is drained to.

use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::{self, NonNull};

use bomp::__private::warn;
use bomp::backend::__private::sync::{AtomicPtr, AtomicUsize, Relaxed};
use bomp::backend::{Lock, State};

use super::buffer::Buffer;
#[cfg(all(feature = "linux", target_os = "linux"))]
use super::file::File;
use super::format::{Kind, Record, SIZE};

/// Takes a piece of a recording, and says whether it has. The events in one that it refuses are lost.
///
/// It is called by many threads at once, with at most 4 KiB, and must keep each piece whole. It may block, and
/// must not call the runtime.
pub type Drain = fn(&[u8]) -> bool;

/// A buffer in the runtime's own memory. Some kernels cannot give more at once.
const LAYOUT: Layout = Layout::new::<[[u64; SIZE / 8]; 4096 / SIZE]>();
/// Nanoseconds after which a thread that pauses drains a buffer that is not full, in case it never goes on.
const PATIENCE: u64 = 100_000_000;

// Neither guards any data.
static DRAIN: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());
static LOST: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn set_drain(drain: Option<Drain>) {
    DRAIN.store(drain.map_or(ptr::null_mut(), |drain| drain as *mut ()), Relaxed);
}

pub(super) fn drain() -> Option<Drain> {
    // SAFETY: only `set_drain` stores there, null or such a function.
    unsafe { core::mem::transmute(DRAIN.load(Relaxed)) }
}

#[allow(clippy::large_enum_variant, reason = "a recorder is allocated whole")]
enum Output {
    Drain(Drain),
    #[cfg(all(feature = "linux", target_os = "linux"))]
    File(File),
}

/// Other threads use only its buffer and its link.
pub(super) struct Recorder {
    buffer: Buffer,
    state: &'static State,
    /// Whether the thread has begun a wait for a mutex.
    pub(super) is_blocked: Cell<bool>,
    drained_at: Cell<u64>,
    next: Link,
    output: Output,
}

type Link = Cell<Option<NonNull<Recorder>>>;

/// The recorders that have a drain. Its lock is taken as a thread begins and ends, and guards the links.
struct List(Lock, Link);

// SAFETY: the links are used only under the lock.
unsafe impl Sync for List {}

static LIST: List = List(Lock::new(), Cell::new(None));

impl Recorder {
    /// One for a new thread, or else a message that says why not.
    #[cold]
    pub(super) fn create(state: &'static State, thread: u32) -> Option<NonNull<Self>> {
        let backend = state.backend();
        let (output, memory) = match drain() {
            Some(drain) => {
                let memory = state
                    .alloc(LAYOUT)
                    .map(|start| NonNull::slice_from_raw_parts(start, LAYOUT.size()));
                (Output::Drain(drain), memory)
            }
            #[cfg(all(feature = "linux", target_os = "linux"))]
            None => match File::create(state, thread) {
                Ok((file, memory)) => (Output::File(file), Some(memory)),
                Err(error) => {
                    // SAFETY: it gives a string for any number.
                    let cause = unsafe { core::ffi::CStr::from_ptr(libc::strerror(error)) }
                        .to_str()
                        .unwrap_or("");
                    warn(
                        backend,
                        format_args!(
                            "a thread is not traced: cannot make its file in BOMP_TRACE: {cause}"
                        ),
                    );
                    return None;
                }
            },
            #[cfg(not(all(feature = "linux", target_os = "linux")))]
            None => return None,
        };
        let this = memory.and_then(|memory| {
            // SAFETY: either kind of memory is aligned and large, and is freed only with the recorder.
            let buffer = unsafe { Buffer::new(memory, thread) };
            let (is_blocked, drained_at, next) = Default::default();
            let recorder = Self { buffer, state, is_blocked, drained_at, next, output };
            state.boxed(|_| recorder)
        });
        let Some(this) = this else {
            warn(
                backend,
                format_args!("a thread is not traced: there is no memory for its buffer"),
            );
            return None;
        };
        // SAFETY: it has just been made.
        let recorder = unsafe { this.as_ref() };
        recorder.drained_at.set(recorder.now());
        if recorder.slot().is_some() {
            let _guard = LIST.0.lock(state);
            recorder.next.set(LIST.1.replace(Some(this)));
        }
        Some(this)
    }

    /// Drains what is left, and frees it.
    ///
    /// # Safety
    ///
    /// It came from `create`, and its thread records no more.
    #[cold]
    pub(super) unsafe fn destroy(this: NonNull<Self>) {
        // SAFETY: it lasts until it is unboxed below, and each listed one while the lock is held.
        unsafe {
            let (recorder, state) = (this.as_ref(), this.as_ref().state);
            if recorder.slot().is_some() {
                let guard = LIST.0.lock(state);
                let mut link = &LIST.1;
                while let Some(other) = link.get().filter(|&other| other != this) {
                    link = &other.as_ref().next;
                }
                link.set(recorder.next.get());
                drop(guard);
                recorder.empty();
            }
            state.unbox(this);
        }
    }

    /// Frees those of the threads that have not ended.
    ///
    /// # Safety
    ///
    /// No other thread uses the runtime, and this one records no more.
    pub(super) unsafe fn destroy_all() {
        while let Some(recorder) = LIST.1.get() {
            // SAFETY: it is listed, so `create` made it.
            unsafe { Self::destroy(recorder) };
        }
    }

    /// Forgets the recorders of the process that this one is a copy of.
    ///
    /// # Safety
    ///
    /// There is no other thread.
    pub(super) unsafe fn after_fork() {
        // SAFETY: the condition is the same.
        unsafe { LIST.0.reset() };
        LIST.1.set(None);
    }

    fn slot(&self) -> Option<Drain> {
        match self.output {
            Output::Drain(drain) => Some(drain),
            #[cfg(all(feature = "linux", target_os = "linux"))]
            Output::File(_) => None,
        }
    }

    #[inline(always)]
    fn now(&self) -> u64 {
        self.state.backend().nanos().unwrap_or(0)
    }

    /// Records an event whose address is in the program's code.
    #[inline(never)]
    pub(super) fn record_at(&self, kind: Kind, address: usize, value: u64) {
        #[cfg(all(feature = "linux", target_os = "linux"))]
        if let Output::File(file) = &self.output
            && address != 0
        {
            file.note(address);
        }
        self.record(kind, address as u64, value);
    }

    #[inline(never)]
    pub(super) fn record(&self, kind: Kind, address: u64, value: u64) {
        let time = self.now();
        if !self.buffer.push(Record { kind, time, address, value }) {
            self.make_room(time);
        }
    }

    /// To be called where the thread may pause for long.
    pub(super) fn drain_if_stale(&self) {
        if self.slot().is_some() && self.now().wrapping_sub(self.drained_at.get()) > PATIENCE {
            self.make_room(self.now());
        }
    }

    #[cold]
    fn make_room(&self, since: u64) {
        if self.empty() {
            self.drained_at.set(self.now());
            for (kind, time) in [(Kind::Drain, since), (Kind::End, self.drained_at.get())] {
                self.buffer.push(Record { kind, time, address: 0, value: 0 });
            }
        }
    }

    fn empty(&self) -> bool {
        let lost = self.buffer.drain(self.state, |bytes| match &self.output {
            Output::Drain(drain) => drain(bytes),
            #[cfg(all(feature = "linux", target_os = "linux"))]
            Output::File(file) => file.append(&[bytes]),
        });
        lost.filter(|&lost| lost != 0).map(|lost| LOST.fetch_add(lost as usize, Relaxed));
        lost.is_some()
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        // SAFETY: `create` got the memory in that way, and the buffer is not used again.
        unsafe {
            match self.output {
                Output::Drain(_) => self.state.free(self.buffer.memory().cast(), LAYOUT),
                #[cfg(all(feature = "linux", target_os = "linux"))]
                Output::File(_) => File::unmap(self.buffer.memory()),
            }
        }
    }
}

/// Gives the drain a copy of every thread's buffer, and says how many events have been lost if any have.
pub(super) fn flush_all(state: &State) {
    if let Some(_guard) = (0..10_000).find_map(|_| LIST.0.try_lock(state)) {
        // SAFETY: each listed recorder lasts while the lock is held.
        let listed = |link: &Link| link.get().map(|recorder| unsafe { recorder.as_ref() });
        for recorder in core::iter::successors(listed(&LIST.1), |recorder| listed(&recorder.next)) {
            let refused = recorder.slot().map_or(0, |drain| recorder.buffer.copy(state, drain));
            LOST.fetch_add(refused as usize, Relaxed);
        }
    }
    if let lost @ 1.. = LOST.swap(0, Relaxed) {
        warn(
            state.backend(),
            format_args!("the trace has lost {lost} events, which its drain did not take"),
        );
    }
}
