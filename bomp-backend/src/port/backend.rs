//! What a port supplies, and what it promises.

use core::alloc::GlobalAlloc;
use core::ffi::{CStr, c_void};
use core::fmt;
use core::sync::atomic::{AtomicU32, AtomicUsize};
use core::time::Duration;

use super::Text;

/// The function that a new thread runs.
pub type Entry = unsafe extern "C" fn(argument: *mut c_void);

/// The function that each thread of a team from [`Teams`] runs, with its number in the team.
pub type TeamEntry = unsafe extern "C" fn(argument: *mut c_void, index: u32);

/// The services of a kernel, as a parallel runtime needs them.
///
/// Four methods are required; each of the rest says what happens without it.
///
/// The port may assume that nothing is called from an interrupt, that every wait sleeps after a
/// bounded spin (so threads may share a core with no time slicing), and that no ELF thread-local
/// storage is used. The port owns stacks, floating-point state and priorities.
///
/// # Safety
///
/// Every method must do what its documentation says. Memory must be coherent among all threads.
/// Methods are called from many threads at once, and must not unwind or call the runtime.
pub unsafe trait Backend: Sync {
    /// The calling thread's pointer: what it last gave to [`set_tls`](Self::set_tls), or null.
    fn get_tls(&self) -> *mut c_void;

    /// Sets the calling thread's pointer, and no other thread's.
    ///
    /// # Safety
    ///
    /// A runtime that is installed on this backend owns the pointer, and will dereference it.
    unsafe fn set_tls(&self, pointer: *mut c_void);

    /// Starts a thread that calls `entry(argument)` once, and sees all that the caller has written.
    ///
    /// It needs at least `stack_size` bytes of stack; zero asks for the port's default.
    /// `processor` is a hint, below the configured count, for kernels that place a thread only at
    /// birth.
    ///
    /// # Errors
    ///
    /// No thread was started. The runtime goes on with a smaller team.
    ///
    /// # Safety
    ///
    /// It must be sound to call `entry(argument)` on another thread.
    unsafe fn thread_create(
        &self,
        entry: Entry,
        argument: *mut c_void,
        stack_size: usize,
        processor: u32,
    ) -> Result<ThreadId, Refusal>;

    /// How threads sleep and are woken. The answer must never change.
    fn sleep(&self) -> Sleep<'_>;

    /// Which stock backend this is, if any.
    fn kind(&self) -> Kind {
        Kind::Custom
    }

    /// The allocator. Without one, memory comes from [`Config::arena`](crate::Config::arena).
    ///
    /// It may fail. The runtime's own requests are at most 4 KiB; only the program's own data, and a
    /// doacross loop on more than 15 threads, need more. The answer must never change.
    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        None
    }

    /// The port's own way to run a team. Without one, threads are kept in a persistent pool. The
    /// answer must never change.
    fn teams(&self) -> Option<&dyn Teams> {
        None
    }

    /// A gang scheduler to tell of each region. The answer must never change.
    fn gang(&self) -> Option<&dyn Gang> {
        None
    }

    /// Lets another ready thread use this processor, and returns true, even if none was ready.
    /// Returning false says that the port cannot yield, so the caller sleeps instead.
    fn yield_now(&self) -> bool {
        false
    }

    /// Waits for a thread to end, and frees what the port holds for it. Without it, threads are
    /// taken to clean up after themselves.
    ///
    /// # Safety
    ///
    /// `thread` came from [`thread_create`](Self::thread_create), and is joined once only.
    unsafe fn thread_join(&self, thread: ThreadId) {
        let _ = thread;
    }

    /// Ends the calling thread, for kernels whose threads may not return from their entry. If this
    /// returns, so does the entry.
    ///
    /// # Safety
    ///
    /// The caller was started by [`thread_create`](Self::thread_create), and has nothing to drop.
    unsafe fn thread_exit(&self) {}

    /// Binds the calling thread to the processors with these [`Processor::id`]s, and says whether
    /// it did. Without it, threads are unbound.
    fn set_numa(&self, processors: &[u32]) -> bool {
        let _ = processors;
        false
    }

    /// Describes one of the configured processors, counting from zero. Without it, each is a core
    /// of its own on one socket.
    fn topology(&self, index: u32) -> Processor {
        Processor::new(index)
    }

    /// Nanoseconds since any fixed moment, never decreasing. Without it, spins are counted.
    fn nanos(&self) -> Option<u64> {
        None
    }

    /// The step by which [`nanos`](Self::nanos) advances.
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    /// Gives `found` the value of a setting such as `OMP_NUM_THREADS`, if it has one. Settings may
    /// also come from [`Config::settings`](crate::Config::settings).
    fn setting(&self, name: &CStr, found: &mut dyn FnMut(&[u8])) {
        let _ = (name, found);
    }

    /// Shows text to the user. Lines end with `\n`, and a long one may come in several calls.
    /// Without it, messages are dropped.
    fn message(&self, text: &str) {
        let _ = text;
    }

    /// Writes a fact about the calling thread, for `OMP_AFFINITY_FORMAT`; or nothing, if unknown.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    fn describe(&self, fact: Fact, out: &mut dyn fmt::Write) -> fmt::Result {
        let _ = (fact, out);
        Ok(())
    }

    /// Receives, as a runtime is installed, the functions that the port may call when a thread
    /// ends, or the process exits or forks.
    fn watch(&self, hooks: &'static Hooks) {
        let _ = hooks;
    }

    /// Ends the program as a failure, after a message that said why. Without it, the processor traps.
    fn abort(&self) -> ! {
        trap()
    }

    /// The lowest usable address of the calling thread's stack, which grows down. It is seldom asked
    /// on a thread, and not until needed, so it may be slow. Without it, the runtime takes only a
    /// small amount of stack for running tasks inline.
    fn stack_limit(&self) -> Option<usize> {
        None
    }

    /// Lets a thread clean up after itself, in place of [`thread_join`](Self::thread_join), and
    /// returns true. The caller may be that thread. Returning false says that it must be joined.
    ///
    /// # Safety
    ///
    /// `thread` came from [`thread_create`](Self::thread_create), has begun to run its entry, and has
    /// been neither joined nor detached.
    unsafe fn thread_detach(&self, thread: ThreadId) -> bool {
        let _ = thread;
        false
    }

    /// Whether the calling thread may hold data of the program's, such as `threadprivate` variables,
    /// that a new thread would not. While it may, an idle worker of an outermost team is never ended.
    fn may_have_thread_data(&self) -> bool {
        true
    }

    /// Gives `each` the [`Processor::id`]s that the calling thread may use now, in increasing order.
    /// Without it, the runtime takes a thread to be wherever it last bound it.
    fn affinity(&self, each: &mut dyn FnMut(u32)) {
        let _ = each;
    }

    /// The [`Processor::id`] of the processor that the caller is on. Only
    /// [`migrate`](Self::migrate) needs it.
    fn processor(&self) -> Option<u32> {
        None
    }

    /// Called on a worker that seems to share its processor. If another that it may use is idle, this
    /// moves it, leaves its affinity as it was, and returns true. It needs [`nanos`](Self::nanos) too, and is
    /// not called on a target with no operating system. Without it, only the kernel moves threads.
    fn migrate(&self) -> bool {
        false
    }

    /// A number that differs in the child of a `fork`.
    fn process_id(&self) -> u32 {
        0
    }

    /// Mutexes that inherit priority. With them, a thread that waits for one of the locks which unrelated
    /// threads share lends its priority to the holder. The answer must never change.
    fn mutexes(&self) -> Option<&dyn Mutexes> {
        None
    }
}

/// An address in the caller's stack frame.
#[inline(always)]
pub(crate) fn stack_address() -> usize {
    let local = 0_u8;
    core::ptr::from_ref(core::hint::black_box(&local)).addr()
}

/// The two ways in which a port can put threads to sleep.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Sleep<'a> {
    /// By thread.
    Park(&'a dyn Park),
    /// By address.
    Futex(&'a dyn Futex),
}

impl fmt::Debug for Sleep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Park(_) => "Park",
            Self::Futex(_) => "Futex",
        })
    }
}

/// Sleeping by thread, as with a binary semaphore for each.
///
/// # Safety
///
/// As for [`Backend`].
pub unsafe trait Park {
    /// A token for the calling thread, good for as long as the thread lives.
    fn get_thread(&self) -> ThreadId;

    /// Sleeps until [`unpark`](Self::unpark) or the time-out. An `unpark` that came first is
    /// remembered, and ends this sleep at once.
    ///
    /// It may end early. A port with no timer lets other threads run and then returns whenever
    /// there is a time-out; it must not ignore one.
    fn park(&self, timeout: Option<Duration>);

    /// Ends the thread's present or next sleep.
    ///
    /// # Safety
    ///
    /// `thread` came from [`get_thread`](Self::get_thread), on a thread that still lives.
    unsafe fn unpark(&self, thread: ThreadId);
}

/// Sleeping by address.
///
/// # Safety
///
/// As for [`Backend`].
pub unsafe trait Futex {
    /// Sleeps if `word` holds `expected`, until a [`wake`](Self::wake) or the time-out. No `wake`
    /// can fall between the comparison and the sleep. It may end early, as [`Park::park`] may.
    fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>);

    /// Wakes at least `count` of the threads that wait on `word`, or all if there are fewer. The
    /// word may have been freed, and must not be read.
    fn wake(&self, word: *const AtomicU32, count: u32);
}

/// A port's own way to run a function on several threads, used in place of the pool.
///
/// # Safety
///
/// As for [`Backend`].
pub unsafe trait Teams {
    /// Starts a team of up to `threads`, and returns it and its size without waiting for it.
    ///
    /// The caller is thread 0, and does not run `entry`. Each other index below the size is given
    /// to `entry` once, on a thread of its own that sees all that the caller has written. Those
    /// threads wait for each other, and may start teams themselves.
    ///
    /// # Safety
    ///
    /// It must be sound to call `entry` in that way until the team is ended.
    unsafe fn start_processing(
        &self,
        entry: TeamEntry,
        argument: *mut c_void,
        threads: u32,
    ) -> (TeamId, u32);

    /// Waits until every thread of the team has returned from its entry, and sees what they wrote.
    ///
    /// # Safety
    ///
    /// The calling thread started `team`, and ends it once only.
    unsafe fn end_processing(&self, team: TeamId);
}

/// Mutexes that inherit priority. Each is one word, which the runtime keeps and only the port interprets.
///
/// # Safety
///
/// As for [`Backend`].
pub unsafe trait Mutexes {
    /// The word of a new, unlocked mutex, unless there is no memory.
    fn create(&self) -> Option<usize>;

    /// Waits for the mutex. Meanwhile its holder runs at no lower a priority than the caller.
    ///
    /// # Safety
    ///
    /// The word came from [`create`](Self::create), and the caller does not hold the mutex.
    unsafe fn lock(&self, mutex: &AtomicUsize);

    /// Releases the mutex.
    ///
    /// # Safety
    ///
    /// The calling thread holds it.
    unsafe fn unlock(&self, mutex: &AtomicUsize);

    /// Frees the mutex.
    ///
    /// # Safety
    ///
    /// The word came from [`create`](Self::create), is not locked, and is not used again.
    unsafe fn destroy(&self, mutex: usize);
}

/// A scheduler that runs the threads of a team together.
pub trait Gang {
    /// Called by each thread of a team of two or more as it enters a region. The workers of a pool were
    /// all started by its thread 0, so that call is the place to give them its priority.
    fn synchronize(&self, index: u32, size: u32);
}

/// What a port may tell the runtime. See [`Backend::watch`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hooks {
    /// To be called by a thread as it ends, with its pointer if that is not null.
    pub thread_ended: Entry,
    /// To be called in the child of a `fork`, before anything else uses the runtime.
    pub forked: unsafe extern "C" fn(),
    /// To be called by the thread that ends the process in an orderly way, while the others still run.
    pub exiting: Option<unsafe extern "C" fn()>,
}

impl Hooks {
    /// Gathers a runtime's hooks.
    ///
    /// # Safety
    ///
    /// It must be sound to call each function when its field says, on any backend that is given them.
    ///
    /// ```compile_fail,E0133
    /// extern "C" fn ended(_: *mut core::ffi::c_void) {}
    /// extern "C" fn forked() {}
    /// bomp_backend::Hooks::new(ended, forked);
    /// ```
    pub const unsafe fn new(thread_ended: Entry, forked: unsafe extern "C" fn()) -> Self {
        Self { thread_ended, forked, exiting: None }
    }

    /// The same with an [`exiting`](Self::exiting) hook.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new).
    #[must_use]
    pub const unsafe fn with_exiting(self, exiting: unsafe extern "C" fn()) -> Self {
        Self { exiting: Some(exiting), ..self }
    }
}

/// A port's name for a thread: any number or address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct ThreadId(pub usize);

/// A port's name for a team: any number or address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct TeamId(pub usize);

/// The stock backends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Kind {
    /// One thread.
    Serial,
    /// Bare-metal cores.
    Smp,
    /// POSIX threads and futexes.
    Linux,
    /// The standard library's threads.
    Std,
    /// Any other port.
    Custom,
}

/// Why a thread could not be started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Refusal {
    /// There was no memory for the thread or its stack.
    Memory,
    /// The system allows no more threads, or no more address space for their stacks.
    Limit,
    /// The stack size is one that the system does not accept.
    StackSize,
    /// Another cause, as the port's own error number.
    Other(i32),
}

impl Text for Refusal {
    fn write(&self, out: &mut dyn FnMut(&str)) {
        match *self {
            Self::Memory => out("out of memory"),
            Self::Limit => out("a limit on threads or on their memory was reached"),
            Self::StackSize => out("the stack size was refused"),
            Self::Other(code) => {
                out(if code < 0 { "error -" } else { "error " });
                (code.unsigned_abs() as usize).write(out);
            }
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display(f)
    }
}

impl core::error::Error for Refusal {}

/// Where a processor is. Processors with equal numbers in a field share that part of the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Processor {
    /// The system's number for it, as users write it in `OMP_PLACES`.
    pub id: u32,
    /// Its core, numbered across the whole machine.
    pub core: u32,
    /// Its last-level cache.
    pub cache: u32,
    /// Its NUMA node.
    pub node: u32,
    /// Its socket.
    pub socket: u32,
}

impl Processor {
    /// A processor that is a core of its own, on the first cache, node and socket.
    pub const fn new(id: u32) -> Self {
        Self { id, core: id, cache: 0, node: 0, socket: 0 }
    }
}

/// What [`Backend::describe`] can be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Fact {
    /// The machine's name.
    Host,
    /// The system's number for the process.
    Process,
    /// The system's name or number for the thread.
    Thread,
}

/// Runs an undefined instruction, or panics on an architecture for which none is known here.
pub fn trap() -> ! {
    cfg_if::cfg_if! {
        if #[cfg(any(target_arch = "x86", target_arch = "x86_64"))] {
            // SAFETY: the instruction touches nothing and does not continue.
            unsafe { core::arch::asm!("ud2", options(noreturn, nomem, nostack)) }
        } else if #[cfg(any(target_arch = "arm", target_arch = "aarch64"))] {
            // SAFETY: the instruction touches nothing and does not continue.
            unsafe { core::arch::asm!("udf #0", options(noreturn, nomem, nostack)) }
        } else if #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))] {
            // SAFETY: the instruction touches nothing and does not continue.
            unsafe { core::arch::asm!("unimp", options(noreturn, nomem, nostack)) }
        } else {
            panic!("the parallel runtime cannot go on")
        }
    }
}
