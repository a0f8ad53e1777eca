//! A port that has threads of its own: `struct bomp_table`.

use core::cell::UnsafeCell;
use core::ffi::c_char;

use bomp::__private::install_bare;
use bomp::backend::Table;

use crate::failure::{Failure, Global, answer, report_to};
use crate::install::{Machine, bare_config, check, config, require_no_runtime};

static TABLE: Global<Option<Table>> = Global(UnsafeCell::new(None));

/// # Safety
///
/// The table is null, or as `bomp.h` says.
unsafe fn adopt(table: *const Table) -> Result<&'static Table, Failure> {
    require_no_runtime()?;
    if table.is_null() {
        return Err(Failure::from("the table is null"));
    }
    // SAFETY: the table is not null and starts with its size; no runtime refers to the last copy.
    unsafe {
        let copy = &*(*TABLE.0.get()).insert(Table::copy_from(table)?);
        report_to(copy);
        #[cfg(feature = "tools")]
        crate::tools::enable(copy);
        Ok(copy)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_install(table: *const Table, machine: *const Machine) -> *const c_char {
    // SAFETY: the contract in `bomp.h`.
    answer(|| unsafe {
        let config = config(machine)?;
        Ok(bomp::install(adopt(table)?, config)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_install_without_settings(
    table: *const Table,
    machine: *const Machine,
) -> *const c_char {
    // SAFETY: the contract in `bomp.h`.
    answer(|| unsafe {
        let config = bare_config(machine)?;
        Ok(install_bare(adopt(table)?, config)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bomp_check(table: *const Table, processors: u32) -> *const c_char {
    // SAFETY: the contract in `bomp.h`; `adopt` makes sure that no runtime is installed.
    answer(|| unsafe { check(adopt(table)?, processors) })
}
