//! Checking and installing a port of either kind.

use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;
use core::slice;

use bomp::__private::say;
use bomp::InstallError;
use bomp::backend::{Backend, Config};

use crate::failure::Failure;

/// `struct bomp_config`.
#[repr(C)]
pub(crate) struct Machine {
    size: usize,
    processors: u32,
    stack_size: usize,
    arena: *mut MaybeUninit<u8>,
    arena_size: usize,
    settings: *const c_char,
}

pub(crate) fn require_no_runtime() -> Result<(), Failure> {
    bomp::state().map_or(Ok(()), |_| Err(InstallError::AlreadyInstalled.into()))
}

/// All of a configuration but its settings.
///
/// # Safety
///
/// It is null, or as `bomp.h` says.
pub(crate) unsafe fn bare_config(machine: *const Machine) -> Result<Config, Failure> {
    // SAFETY: the size is read before any other field, and `bomp.h` has the arena last until shutdown.
    unsafe {
        if machine.is_null() || machine.cast::<usize>().read() < size_of::<Machine>() {
            return Err(Failure::from("the configuration is null, or its size is not its sizeof"));
        }
        let Machine { processors, stack_size, arena, arena_size, .. } = *machine;
        let config = Config::new(processors).stack_size(stack_size);
        Ok(if arena.is_null() {
            config
        } else {
            config.arena(slice::from_raw_parts_mut(arena, arena_size))
        })
    }
}

/// # Safety
///
/// As for [`bare_config`].
pub(crate) unsafe fn config(machine: *const Machine) -> Result<Config, Failure> {
    // SAFETY: `bare_config` has found it whole, and `bomp.h` has the settings last until shutdown.
    unsafe {
        let (config, settings) = (bare_config(machine)?, (*machine).settings);
        if settings.is_null() {
            return Ok(config);
        }
        let settings = CStr::from_ptr(settings).to_str();
        Ok(config.settings(settings.map_err(|_| Failure::from("the settings are not UTF-8"))?))
    }
}

/// # Safety
///
/// No runtime is installed, and no other check is under way or has failed.
pub(crate) unsafe fn check(backend: &'static dyn Backend, processors: u32) -> Result<(), Failure> {
    let mut progress = |slot| say(backend, format_args!("bomp: checking {slot}"));
    // SAFETY: the conditions are the same.
    Ok(unsafe { bomp::backend::check(backend, processors, &mut progress) }?)
}
