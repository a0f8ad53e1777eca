//! The one module that a whole program shares, for code that cannot be handed one.
//!
//! It is borrowed for `'static`, so it cannot be finalized while anyone may be using it. The critical section
//! covers a copy of the reference, never a query.
//!
//! ```
//! use core::time::Duration;
//! use pstat::kernel::{Config, Kernel};
//!
//! static STATS: Kernel = Kernel::new(Config::new(&[], &[], || Duration::ZERO).node_name("board"));
//!
//! assert!(pstat::active::get().is_none());
//! pstat::active::install(&STATS)?;
//! assert!(pstat::active::install(&STATS).is_err());
//!
//! let module = pstat::active::get().unwrap();
//! assert_eq!(module.node()?.name.as_bytes(), b"board");
//!
//! assert!(pstat::active::uninstall().is_some());
//! assert!(pstat::active::get().is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use core::cell::Cell;
use core::fmt;

use critical_section::Mutex;

use crate::Module;

static ACTIVE: Mutex<Cell<Option<&'static (dyn Module + Sync)>>> = Mutex::new(Cell::new(None));

/// Makes `module` the active one.
///
/// # Errors
///
/// If there is one already. It stays.
pub fn install(module: &'static (dyn Module + Sync)) -> Result<(), AlreadyInstalled> {
    critical_section::with(|section| {
        let active = ACTIVE.borrow(section);
        if active.get().is_some() {
            return Err(AlreadyInstalled);
        }
        active.set(Some(module));
        Ok(())
    })
}

/// The active module, if there is one.
pub fn get() -> Option<&'static (dyn Module + Sync)> {
    critical_section::with(|section| ACTIVE.borrow(section).get())
}

/// Takes the active module out, so that another can be installed. Queries under way finish undisturbed.
pub fn uninstall() -> Option<&'static (dyn Module + Sync)> {
    critical_section::with(|section| ACTIVE.borrow(section).take())
}

/// The error of [`install`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct AlreadyInstalled;

impl fmt::Display for AlreadyInstalled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a statistics module is already active")
    }
}

impl core::error::Error for AlreadyInstalled {}
