//! A backend as a table of C functions. `bomp.h` documents each slot.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::{CStr, c_char, c_int, c_void};
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicUsize};
use core::time::Duration;

use super::Text;
use crate::{
    Backend, Entry, Futex, Gang, Mutexes, Park, Processor, Refusal, Sleep, TeamEntry, TeamId,
    Teams, ThreadId,
};

/// The time-out of a sleep that has none.
const FOREVER: u64 = u64::MAX;

macro_rules! slots {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The operations of a [`Backend`] as C function pointers: `struct bomp_table`.
        ///
        /// It starts with its size, its version and a pointer that every slot receives. It only
        /// ever grows at the end, and a slot that is null or past its size takes its default.
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        pub struct Table {
            size: usize,
            version: u32,
            context: *mut c_void,
            $($name: Option<unsafe extern "C" fn(*mut c_void, $($argument),*) $(-> $result)?>,)*
        }

        /// The slots' names in their order, each with a space after it.
        const NAMES: &str = concat!($(stringify!($name), " "),*);
    };
}

slots! {
    get_tls() -> *mut c_void;
    set_tls(*mut c_void);
    thread_create(Entry, *mut c_void, usize, u32, *mut usize) -> c_int;
    get_thread() -> usize;
    park(u64);
    unpark(usize);
    wait(*const AtomicU32, u32, u64);
    wake(*const AtomicU32, u32);
    start_processing(TeamEntry, *mut c_void, u32, *mut usize) -> u32;
    end_processing(usize);
    synchronize(u32, u32);
    set_numa(*const u32, usize) -> c_int;
    topology(u32, *mut [u32; 5]);
    yield_now();
    thread_join(usize);
    thread_exit();
    alloc(usize, usize) -> *mut u8;
    free(*mut u8, usize, usize);
    nanos() -> u64;
    setting(*const c_char) -> *const c_char;
    message(*const u8, usize);
    abort();
    stack_limit() -> usize;
    resolution() -> u64;
    mutex_create() -> usize;
    mutex_lock(usize);
    mutex_unlock(usize);
    mutex_destroy(usize);
}

const FIRST_SLOT: usize = core::mem::offset_of!(Table, get_tls);

/// A set of slots, with a bit for each in their order.
macro_rules! bits {
    ($($slot:ident)+) => {
        const { 0_u32 $(| 1 << ((core::mem::offset_of!(Table, $slot) - FIRST_SLOT) / size_of::<usize>()))+ }
    };
}

/// Calls a slot, if it is filled.
macro_rules! call {
    ($table:ident.$slot:ident($($argument:expr),*)) => {
        // SAFETY: `copy_from` was promised slots that keep their contracts, which are the methods'.
        $table.$slot.map(|slot| unsafe { slot($table.context, $($argument),*) })
    };
}

/// Why a table is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum TableError {
    /// Its size is not that of any table.
    Size(usize),
    /// Its version is not [`Table::VERSION`].
    Version(u32),
    /// This slot is required, by itself or by another that is filled.
    Missing(&'static str),
}

impl Text for TableError {
    fn write(&self, out: &mut dyn FnMut(&str)) {
        const _: () = assert!(Table::VERSION == 1);
        let (before, number, after) = match *self {
            Self::Size(size) => ("the table's size is ", Some(size), ", and not its sizeof"),
            Self::Version(version) => {
                ("the table's version is ", Some(version as usize), ", and not 1")
            }
            Self::Missing(slot) => ("the table lacks the slot ", None, slot),
        };
        out(before);
        number.inspect(|number| number.write(out));
        out(after);
    }
}

impl fmt::Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display(f)
    }
}

impl core::error::Error for TableError {}

impl Table {
    /// The version of the slots' contracts. New slots do not change it.
    pub const VERSION: u32 = 1;

    /// Copies a table that C code has filled, which may be an older or a newer one.
    ///
    /// # Errors
    ///
    /// If its size or version is wrong, or it lacks a slot that it needs.
    ///
    /// # Safety
    ///
    /// `table` is as long as its first word says, and its slots keep their contracts.
    pub unsafe fn copy_from(table: *const Self) -> Result<Self, TableError> {
        // SAFETY: the first word is read before `size` bytes are trusted to follow; a table of zeroes is one with no slots.
        let copy = unsafe {
            let size = table.cast::<usize>().read();
            if size < FIRST_SLOT || !size.is_multiple_of(size_of::<usize>()) {
                return Err(TableError::Size(size));
            }
            let mut copy: Self = core::mem::zeroed();
            table.cast::<u8>().copy_to((&raw mut copy).cast(), size.min(size_of::<Self>()));
            copy
        };
        if copy.version != Self::VERSION {
            return Err(TableError::Version(copy.version));
        }
        let filled = copy.filled();
        let has_any = |slots: u32| filled & slots != 0;
        let groups = [
            bits!(wait wake),
            bits!(start_processing end_processing),
            bits!(alloc free),
            bits!(mutex_create mutex_lock mutex_unlock mutex_destroy),
        ];
        let mut required = bits!(get_tls set_tls thread_create);
        required |=
            groups.into_iter().filter(|&slots| has_any(slots)).fold(0, |all, slots| all | slots);
        if !has_any(bits!(wait wake)) {
            required |= bits!(get_thread park unpark);
        }
        let mut names = NAMES.as_bytes().split(|&byte| byte == b' ');
        if let missing @ 1.. = required & !filled
            && let Some(name) = names.nth(missing.trailing_zeros() as usize)
        {
            // SAFETY: the names are ASCII.
            return Err(TableError::Missing(unsafe { str::from_utf8_unchecked(name) }));
        }
        Ok(copy)
    }

    /// The set of slots that are not null.
    fn filled(&self) -> u32 {
        const COUNT: usize = (size_of::<Table>() - FIRST_SLOT) / size_of::<usize>();
        // SAFETY: from the first slot on, the table is that many pointers, with no padding.
        let slots = unsafe {
            &*core::ptr::from_ref(self).byte_add(FIRST_SLOT).cast::<[*const (); COUNT]>()
        };
        slots.iter().rfold(0, |set, slot| set << 1 | u32::from(!slot.is_null()))
    }
}

fn nanos(timeout: Option<Duration>) -> u64 {
    timeout.and_then(|timeout| timeout.as_nanos().try_into().ok()).unwrap_or(FOREVER)
}

// SAFETY: the slots may be called from many threads at once.
unsafe impl Sync for Table {}
// SAFETY: as above.
unsafe impl Send for Table {}

// SAFETY: only `copy_from` makes a table, from slots that keep the contract of each trait here.
unsafe impl Backend for Table {
    #[inline]
    fn get_tls(&self) -> *mut c_void {
        call!(self.get_tls()).unwrap_or_default()
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        call!(self.set_tls(pointer));
    }

    unsafe fn thread_create(
        &self,
        entry: Entry,
        argument: *mut c_void,
        stack_size: usize,
        processor: u32,
    ) -> Result<ThreadId, Refusal> {
        let mut thread = 0;
        match call!(self.thread_create(entry, argument, stack_size, processor, &mut thread)) {
            Some(0) => Ok(ThreadId(thread)),
            error => Err(error.map_or(Refusal::Limit, Refusal::Other)),
        }
    }

    fn sleep(&self) -> Sleep<'_> {
        if self.wait.is_some() { Sleep::Futex(self) } else { Sleep::Park(self) }
    }

    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        self.alloc.and(Some(self))
    }

    fn teams(&self) -> Option<&dyn Teams> {
        self.start_processing.and(Some(self))
    }

    fn gang(&self) -> Option<&dyn Gang> {
        self.synchronize.and(Some(self))
    }

    fn yield_now(&self) -> bool {
        call!(self.yield_now()).is_some()
    }

    unsafe fn thread_join(&self, thread: ThreadId) {
        call!(self.thread_join(thread.0));
    }

    unsafe fn thread_exit(&self) {
        call!(self.thread_exit());
    }

    fn set_numa(&self, processors: &[u32]) -> bool {
        call!(self.set_numa(processors.as_ptr(), processors.len())) == Some(0)
    }

    fn topology(&self, index: u32) -> Processor {
        let mut fields = [index, index, 0, 0, 0];
        call!(self.topology(index, &mut fields));
        let [id, core, cache, node, socket] = fields;
        Processor { id, core, cache, node, socket }
    }

    fn nanos(&self) -> Option<u64> {
        call!(self.nanos())
    }

    fn resolution(&self) -> Duration {
        // With no whole seconds, it takes no 64-bit division.
        Duration::new(0, call!(self.resolution()).unwrap_or(1).clamp(1, u32::MAX.into()) as u32)
    }

    fn setting(&self, name: &CStr, found: &mut dyn FnMut(&[u8])) {
        if let Some(value) = call!(self.setting(name.as_ptr())).filter(|value| !value.is_null()) {
            // SAFETY: the slot gives a string that lasts until it is called again.
            found(unsafe { CStr::from_ptr(value) }.to_bytes());
        }
    }

    fn message(&self, text: &str) {
        call!(self.message(text.as_ptr(), text.len()));
    }

    fn abort(&self) -> ! {
        call!(self.abort());
        crate::port::trap()
    }

    fn stack_limit(&self) -> Option<usize> {
        call!(self.stack_limit()).filter(|&limit| limit != 0)
    }

    fn mutexes(&self) -> Option<&dyn Mutexes> {
        self.mutex_create.and(Some(self))
    }
}

// SAFETY: see `Backend`. A word is the port's handle, and never changes.
unsafe impl Mutexes for Table {
    fn create(&self) -> Option<usize> {
        call!(self.mutex_create()).filter(|&mutex| mutex != 0)
    }

    unsafe fn lock(&self, mutex: &AtomicUsize) {
        call!(self.mutex_lock(mutex.load(Relaxed)));
    }

    unsafe fn unlock(&self, mutex: &AtomicUsize) {
        call!(self.mutex_unlock(mutex.load(Relaxed)));
    }

    unsafe fn destroy(&self, mutex: usize) {
        call!(self.mutex_destroy(mutex));
    }
}

// SAFETY: see `Backend`.
unsafe impl Park for Table {
    fn get_thread(&self) -> ThreadId {
        ThreadId(call!(self.get_thread()).unwrap_or(0))
    }

    fn park(&self, timeout: Option<Duration>) {
        call!(self.park(nanos(timeout)));
    }

    unsafe fn unpark(&self, thread: ThreadId) {
        call!(self.unpark(thread.0));
    }
}

// SAFETY: see `Backend`.
unsafe impl Futex for Table {
    fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        call!(self.wait(word, expected, nanos(timeout)));
    }

    #[allow(clippy::not_unsafe_ptr_arg_deref, reason = "the slot must not read the word")]
    fn wake(&self, word: *const AtomicU32, count: u32) {
        call!(self.wake(word, count));
    }
}

// SAFETY: see `Backend`.
unsafe impl Teams for Table {
    unsafe fn start_processing(
        &self,
        entry: TeamEntry,
        argument: *mut c_void,
        threads: u32,
    ) -> (TeamId, u32) {
        let mut team = 0;
        let size = call!(self.start_processing(entry, argument, threads, &mut team));
        (TeamId(team), size.unwrap_or(1))
    }

    unsafe fn end_processing(&self, team: TeamId) {
        call!(self.end_processing(team.0));
    }
}

impl Gang for Table {
    fn synchronize(&self, index: u32, size: u32) {
        call!(self.synchronize(index, size));
    }
}

// SAFETY: see `Backend`.
unsafe impl GlobalAlloc for Table {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        call!(self.alloc(layout.size(), layout.align())).unwrap_or_default()
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        call!(self.free(memory, layout.size(), layout.align()));
    }
}
