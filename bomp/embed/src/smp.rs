//! A port that has only cores: `struct bomp_cores`, on the `smp` backend.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::{CStr, c_char, c_void};
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use bomp::backend::smp::{Cores, Smp};

use crate::failure::{Failure, answer, report_to};
use crate::install::{Machine, check, config, require_no_runtime};

/// `BOMP_MAX_CORES`.
const MAX_CORES: usize = size_of::<usize>().pow(2);

type Context = *mut c_void;

/// `struct bomp_cores`.
#[repr(C)]
struct Slots {
    size: usize,
    count: u32,
    context: Context,
    current: Option<unsafe extern "C" fn(Context) -> u32>,
    park: Option<unsafe extern "C" fn(Context, u64)>,
    unpark: Option<unsafe extern "C" fn(Context, u32)>,
    alloc_stack: Option<unsafe extern "C" fn(Context, *mut usize) -> *mut u8>,
    free_stack: Option<unsafe extern "C" fn(Context, *mut u8, usize)>,
    switching_to: Option<unsafe extern "C" fn(Context, *mut u8, usize)>,
    alloc: Option<unsafe extern "C" fn(Context, usize, usize) -> *mut u8>,
    free: Option<unsafe extern "C" fn(Context, *mut u8, usize, usize)>,
    nanos: Option<unsafe extern "C" fn(Context) -> u64>,
    resolution: Option<unsafe extern "C" fn(Context) -> u64>,
    setting: Option<unsafe extern "C" fn(Context, *const c_char) -> *const c_char>,
    message: Option<unsafe extern "C" fn(Context, *const u8, usize)>,
    abort: Option<unsafe extern "C" fn(Context)>,
    stack_limit: Option<unsafe extern "C" fn(Context) -> usize>,
}

/// Relaxed: each core stores the one address itself, before it uses the backend.
struct Port(AtomicPtr<Slots>);

static BACKEND: Smp<Port, MAX_CORES> = Smp::new(Port(AtomicPtr::new(ptr::null_mut())));

impl Port {
    fn slots(&self) -> &Slots {
        // SAFETY: `adopt` has stored it, and `bomp.h` has the slots last for good.
        unsafe { &*self.0.load(Relaxed) }
    }
}

/// Calls a slot, if it is filled.
macro_rules! call {
    ($port:ident.$slot:ident($($argument:expr),*)) => {
        // SAFETY: `adopt` was promised slots that keep their contracts, which are the methods'.
        $port.slots().$slot.map(|slot| unsafe { slot($port.slots().context, $($argument),*) })
    };
}

// SAFETY: `bomp.h` gives each slot the contract of its method.
unsafe impl Cores for Port {
    fn count(&self) -> u32 {
        self.slots().count
    }

    fn current(&self) -> u32 {
        call!(self.current()).unwrap_or(0)
    }

    fn park(&self, timeout: Option<Duration>) {
        let nanos = timeout.and_then(|timeout| timeout.as_nanos().try_into().ok());
        call!(self.park(nanos.unwrap_or(u64::MAX)));
    }

    fn unpark(&self, core: u32) {
        call!(self.unpark(core));
    }

    fn alloc_stack(&self, mut size: usize) -> Option<NonNull<[u8]>> {
        let lowest = NonNull::new(call!(self.alloc_stack(&mut size))?)?;
        Some(NonNull::slice_from_raw_parts(lowest, size))
    }

    unsafe fn free_stack(&self, stack: NonNull<[u8]>) {
        call!(self.free_stack(stack.as_ptr().cast(), stack.len()));
    }

    fn switching_to(&self, stack: Option<NonNull<[u8]>>) {
        let (lowest, size) = stack.map_or((ptr::null_mut(), 0), |s| (s.as_ptr().cast(), s.len()));
        call!(self.switching_to(lowest, size));
    }

    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        self.slots().alloc.and(Some(self))
    }

    fn nanos(&self) -> Option<u64> {
        call!(self.nanos())
    }

    fn resolution(&self) -> Duration {
        Duration::from_nanos(call!(self.resolution()).unwrap_or(1).max(1))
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
        bomp::backend::__private::trap()
    }

    fn stack_limit(&self) -> Option<usize> {
        call!(self.stack_limit()).filter(|&limit| limit != 0)
    }
}

// SAFETY: see `Cores`.
unsafe impl GlobalAlloc for Port {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        call!(self.alloc(layout.size(), layout.align())).unwrap_or_default()
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        call!(self.free(memory, layout.size(), layout.align()));
    }
}

/// # Safety
///
/// The slots are null, or as `bomp.h` says.
unsafe fn adopt(slots: *const Slots) -> Result<(), Failure> {
    // SAFETY: the size is read before any other field.
    let whole = unsafe {
        if slots.is_null() || slots.cast::<usize>().read() < size_of::<Slots>() {
            return Err(Failure::constant(
                c"the cores are null, or their size is not their sizeof",
            ));
        }
        &*slots
    };
    let Slots { count, current, park, unpark, alloc_stack, alloc, free, .. } = *whole;
    let faults = [
        (
            !(1..=MAX_CORES).contains(&(count as usize)),
            c"the count is not from 1 to BOMP_MAX_CORES",
        ),
        (current.is_none(), c"the cores lack the slot current"),
        (park.is_none(), c"the cores lack the slot park"),
        (unpark.is_none(), c"the cores lack the slot unpark"),
        (alloc_stack.is_none(), c"the cores lack the slot alloc_stack"),
        (alloc.is_some() != free.is_some(), c"the cores have only one of alloc and free"),
    ];
    if let Some((_, fault)) = faults.into_iter().find(|&(is_there, _)| is_there) {
        return Err(Failure::constant(fault));
    }
    BACKEND.port().0.store(slots.cast_mut(), Relaxed);
    Ok(())
}

/// # Safety
///
/// As for `adopt`, on the core that installs the runtime.
unsafe fn prepare(slots: *const Slots) -> Result<(), Failure> {
    require_no_runtime()?;
    // SAFETY: no runtime is installed, and the rest is the same condition.
    unsafe { adopt(slots).map(|()| report_to(&BACKEND)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_smp_install(
    slots: *const Slots,
    machine: *const Machine,
) -> *const c_char {
    // SAFETY: the contract in `bomp.h`.
    answer(|| unsafe {
        let config = config(machine)?;
        prepare(slots)?;
        #[cfg(feature = "tools")]
        crate::tools::enable(&BACKEND);
        Ok(bomp::install(&BACKEND, config)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_smp_check(slots: *const Slots) -> *const c_char {
    // SAFETY: the contract in `bomp.h`; `prepare` makes sure that no runtime is installed.
    answer(|| unsafe { prepare(slots).and_then(|()| check(&BACKEND, BACKEND.port().count())) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_smp_serve(slots: *const Slots) -> *const c_char {
    // SAFETY: the contract in `bomp.h`. These failures are constants, so many cores may be here at once.
    answer(|| unsafe { adopt(slots) }.map(|()| BACKEND.serve()))
}
