//! Dependence objects and events.

use core::ffi::c_void;

use bomp::__private::{Access, Declared, Dependences, task};

use crate::entry::here;

/// `omp_depend_t`.
#[derive(Debug)]
#[repr(C)]
pub struct DependObject {
    address: usize,
    kind: usize,
}

impl DependObject {
    /// The address, and how it is used.
    #[inline]
    pub fn get(&self) -> (usize, Access) {
        let access = match self.kind {
            1 => Access::Read,
            5 => Access::Set,
            _ => Access::Write,
        };
        (self.address, access)
    }

    /// Its type, for a tool.
    pub fn declared(&self) -> Declared {
        let all = [
            Declared::In,
            Declared::Out,
            Declared::InOut,
            Declared::MutexInOutSet,
            Declared::InOutSet,
        ];
        all.get(self.kind.wrapping_sub(1)).copied().unwrap_or(Declared::InOut)
    }
}

/// Objects that are given to a routine.
pub(crate) struct DependObjects<'a>(pub(crate) &'a [DependObject]);

impl Dependences for DependObjects<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn get(&self, index: usize) -> (usize, Access) {
        self.0[index].get()
    }
}

/// Makes a task with no body, which only takes its place among the dependences.
pub fn empty_task(dependences: Option<impl Dependences>, is_undeferred: bool) {
    if let Some(list) = dependences.filter(|list| list.count() != 0) {
        task::spawn_empty(here(), &list, is_undeferred);
    }
}

entries! {
    fn omp_fulfill_event(event: *mut c_void) { task::fulfil(event) }
}
