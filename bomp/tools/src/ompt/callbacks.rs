//! The callbacks that a tool has registered, and the types that they share with it.

use core::cell::Cell;
use core::ffi::{c_char, c_int, c_uint, c_void};
use core::ptr;

use bomp::backend::__private::sync::{AtomicPtr, Relaxed};

/// `ompt_data_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) union Data {
    pub(super) value: u64,
    address: usize,
}

impl Data {
    pub(super) fn of_address(address: usize) -> Self {
        let mut data = Self { value: 0 };
        data.address = address;
        data
    }
}

/// `ompt_frame_t`.
#[repr(C)]
pub(super) struct Frame {
    pub(super) exit: Cell<Data>,
    pub(super) enter: Cell<Data>,
    pub(super) flags: Cell<[c_int; 2]>,
}

/// `ompt_dependence_t`.
#[repr(C)]
pub(super) struct Dependence {
    pub(super) variable: Data,
    pub(super) kind: c_int,
}

/// A pointer to one of the tool's words.
pub(super) type Word = *mut u64;

/// The values of `ompt_set_result_t`.
const ERROR: c_int = 0;
const NEVER: c_int = 1;
const SOMETIMES: c_int = 3;
const SOMETIMES_PAIRED: c_int = 4;
const ALWAYS: c_int = 5;

/// By the values of `ompt_callbacks_t`. They guard no data.
static TABLE: [AtomicPtr<c_void>; 38] = [const { AtomicPtr::new(ptr::null_mut()) }; 38];

macro_rules! callbacks {
    ($($number:literal $when:ident $name:ident($($type:ty),*) $(-> $result:ty)?;)*) => {
        $(
            #[inline(always)]
            pub(super) fn $name() -> Option<extern "C" fn($($type),*) $(-> $result)?> {
                // SAFETY: the specification gives the function that is registered for this event this type.
                unsafe { core::mem::transmute(TABLE[$number].load(Relaxed)) }
            }
        )*

        /// When the event with this number is reported.
        fn coverage(number: usize) -> c_int {
            match number { $($number => $when,)* _ => NEVER }
        }
    };
}

// GCC makes no call for a static loop, `masked` or `flush`. The rest are of devices.
callbacks! {
    1 ALWAYS thread_begin(c_int, Word);
    2 ALWAYS thread_end(Word);
    3 ALWAYS parallel_begin(Word, *const Frame, Word, c_uint, c_int, usize);
    4 ALWAYS parallel_end(Word, Word, c_int, usize);
    5 ALWAYS task_create(Word, *const Frame, Word, c_int, c_int, usize);
    6 ALWAYS task_schedule(Word, c_int, Word);
    7 ALWAYS implicit_task(c_int, Word, Word, c_uint, c_uint, c_int);
    11 ALWAYS control_tool(u64, u64, *mut c_void, usize) -> c_int;
    16 ALWAYS sync_region_wait(c_int, c_int, Word, Word, usize);
    17 ALWAYS mutex_released(c_int, u64, usize);
    18 ALWAYS dependences(Word, *const Dependence, c_int);
    19 ALWAYS task_dependence(Word, Word);
    20 SOMETIMES_PAIRED work(c_int, c_int, Word, Word, u64, usize);
    21 SOMETIMES_PAIRED masked(c_int, Word, Word, usize);
    23 ALWAYS sync_region(c_int, c_int, Word, Word, usize);
    24 ALWAYS lock_init(c_int, c_uint, c_uint, u64, usize);
    25 ALWAYS lock_destroy(c_int, u64, usize);
    26 ALWAYS mutex_acquire(c_int, c_uint, c_uint, u64, usize);
    27 ALWAYS mutex_acquired(c_int, u64, usize);
    28 ALWAYS nest_lock(c_int, u64, usize);
    29 SOMETIMES flush(Word, usize);
    30 ALWAYS cancel(Word, c_int, usize);
    31 ALWAYS reduction(c_int, c_int, Word, Word, usize);
    32 SOMETIMES dispatch(Word, Word, c_int, Data);
    37 ALWAYS error(c_int, *const c_char, usize, usize);
}

/// Calls a callback, if the tool has registered it.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        if let Some(callback) = $crate::ompt::callbacks::$name() {
            callback($($argument),*);
        }
    };
}
pub(super) use call;

/// The event of `ompt_callback_dispatch`.
pub(super) const DISPATCH: c_int = 32;

/// Registers a callback, or with null takes it away. Returns an `ompt_set_result_t`.
pub(super) fn set(number: c_int, callback: *mut c_void) -> c_int {
    let Some(place) = TABLE.get(number as usize).filter(|_| number != 0) else { return ERROR };
    let coverage = coverage(number as usize);
    if coverage != NEVER {
        place.store(callback, Relaxed);
    }
    coverage
}

pub(super) fn get(number: c_int) -> *mut c_void {
    TABLE.get(number as usize).map_or(ptr::null_mut(), |place| place.load(Relaxed))
}

pub(super) fn clear() {
    TABLE.iter().for_each(|place| place.store(ptr::null_mut(), Relaxed));
}
