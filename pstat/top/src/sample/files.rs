//! Keeping files open while the limit allows. Opening one costs more than reading it.

use std::cell::Cell;
use std::rc::Rc;

use pstat::Error;

/// For the log, the terminal, and the files that are open for a moment.
const RESERVE: u64 = 48;

/// How many more files may be kept open.
pub struct Allowance(Rc<Cell<u64>>);

impl Allowance {
    pub fn new(limit: u64) -> Self {
        Self(Rc::new(Cell::new(limit.saturating_sub(RESERVE))))
    }
}

/// A value that holds up to `FILES` files, if there was room to keep it.
pub struct Kept<T, const FILES: u64>(Option<(T, Rc<Cell<u64>>)>);

impl<T, const FILES: u64> Kept<T, FILES> {
    pub fn new() -> Self {
        Self(None)
    }

    /// Gives `user` the value, which `open` makes if none is kept.
    pub fn with<R>(
        &mut self,
        allowance: &Allowance,
        open: impl FnOnce() -> Result<T, Error>,
        user: impl FnOnce(&mut T) -> Result<R, Error>,
    ) -> Result<R, Error> {
        if let Some((value, _)) = &mut self.0 {
            return user(value);
        }
        let mut value = open()?;
        let result = user(&mut value);
        if let Some(left) = allowance.0.get().checked_sub(FILES) {
            allowance.0.set(left);
            self.0 = Some((value, allowance.0.clone()));
        }
        result
    }
}

impl<T, const FILES: u64> Drop for Kept<T, FILES> {
    fn drop(&mut self) {
        if let Some((_, left)) = &self.0 {
            left.set(left.get() + FILES);
        }
    }
}
