//! `libbomp.a`: the runtime on a table of C functions. `bomp.h` has the contracts.

#![no_std]

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char};
use core::fmt::{Display, Write};
use core::mem::MaybeUninit;
use core::{ptr, slice};

use bomp::__private::{install_bare, say, warn};
use bomp::InstallError;
use bomp::backend::{Backend, Config, Table};
use bomp_gomp as _;

/// `struct bomp_config`.
#[repr(C)]
struct Machine {
    size: usize,
    processors: u32,
    stack_size: usize,
    arena: *mut MaybeUninit<u8>,
    arena_size: usize,
    settings: *const c_char,
}

struct Global<T>(UnsafeCell<T>);

// SAFETY: they are written only by `bomp_install` and `bomp_check`, which never run beside each
// other, and the table only while no runtime is installed.
unsafe impl<T> Sync for Global<T> {}

static TABLE: Global<Option<Table>> = Global(UnsafeCell::new(None));
static ANSWER: Global<heapless::String<100>> = Global(UnsafeCell::new(heapless::String::new()));

/// A failure, as text that lasts until the next.
struct Failure(*const c_char);

impl<E: Display> From<E> for Failure {
    fn from(error: E) -> Self {
        // SAFETY: see `Global`.
        let text = unsafe { &mut *ANSWER.0.get() };
        text.clear();
        Self(if write!(text, "{error}\0").is_ok() {
            text.as_ptr().cast()
        } else {
            c"failed".as_ptr()
        })
    }
}

fn answer(attempt: impl FnOnce() -> Result<(), Failure>) -> *const c_char {
    attempt().err().map_or(ptr::null(), |failure| failure.0)
}

/// # Safety
///
/// The table is null, or as `bomp.h` says.
unsafe fn adopt(table: *const Table) -> Result<&'static Table, Failure> {
    if bomp::state().is_some() {
        return Err(InstallError::AlreadyInstalled.into());
    }
    if table.is_null() {
        return Err("the table is null".into());
    }
    // SAFETY: the table is not null and starts with its size; no runtime refers to the last copy.
    unsafe { Ok((*TABLE.0.get()).insert(Table::copy_from(table)?)) }
}

/// # Safety
///
/// As `bomp.h` says of `bomp_install`.
unsafe fn install_by(
    install: fn(&'static dyn Backend, Config) -> Result<(), InstallError>,
    table: *const Table,
    machine: *const Machine,
) -> *const c_char {
    // SAFETY: the size is read before any other field, and `bomp.h` has the arena and the settings
    // last until shutdown.
    answer(|| unsafe {
        if machine.is_null() || machine.cast::<usize>().read() < size_of::<Machine>() {
            return Err("the configuration is null, or its size is not its sizeof".into());
        }
        let Machine { processors, stack_size, arena, arena_size, settings, .. } = *machine;
        let backend = adopt(table)?;
        let mut config = Config::new(processors).stack_size(stack_size);
        if !arena.is_null() {
            config = config.arena(slice::from_raw_parts_mut(arena, arena_size));
        }
        if !settings.is_null() {
            config = config.settings(
                CStr::from_ptr(settings).to_str().map_err(|_| "the settings are not UTF-8")?,
            );
        }
        Ok(install(backend, config)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_install(table: *const Table, machine: *const Machine) -> *const c_char {
    // SAFETY: the contract in `bomp.h`.
    unsafe { install_by(bomp::install, table, machine) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_install_without_settings(
    table: *const Table,
    machine: *const Machine,
) -> *const c_char {
    // SAFETY: the contract in `bomp.h`.
    unsafe { install_by(install_bare, table, machine) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_check(table: *const Table, processors: u32) -> *const c_char {
    // SAFETY: the contract in `bomp.h`; `adopt` makes sure that no runtime is installed.
    answer(|| unsafe {
        let backend = adopt(table)?;
        let mut progress = |slot| say(backend, format_args!("bomp: checking {slot}"));
        Ok(bomp::backend::check(backend, processors, &mut progress)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_shutdown() {
    // SAFETY: the contract in `bomp.h`.
    unsafe { bomp::shutdown() };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_thread_ended() {
    // SAFETY: the contract in `bomp.h`.
    unsafe { bomp::thread_ended() };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_forked() {
    // SAFETY: the contract in `bomp.h`.
    unsafe { bomp::forked() };
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: see `Global`.
    let Some(table) = (unsafe { &*TABLE.0.get() }) else { bomp::backend::__private::trap() };
    warn(table, format_args!("internal error: {}", info.message()));
    table.abort()
}
