//! `depend` clauses.

use bomp::__private::{Access, Declared, Dependences};
use bomp_omp::__private::{array, empty_task};

use crate::abi::{Gtid, Location, count};

const IN: u8 = 1;
const OUT: u8 = 2;
const MUTEXINOUTSET: u8 = 4;
const INOUTSET: u8 = 8;
const ALL_MEMORY: u8 = 0x80;

/// `kmp_depend_info`.
#[repr(C)]
pub(crate) struct Item {
    address: usize,
    _length: usize,
    kind: u8,
}

/// The compiler's two lists. It may put in the second those that it knows to be apart from all others.
pub(crate) struct Depend<'a>(&'a [Item], &'a [Item]);

impl Depend<'_> {
    /// # Safety
    ///
    /// Each list is null, or has its length.
    #[inline]
    pub(crate) unsafe fn new(
        length: i32,
        items: *const Item,
        more: i32,
        others: *const Item,
    ) -> Self {
        // SAFETY: the condition is the same.
        unsafe { Self(array(items, count(length) as usize), array(others, count(more) as usize)) }
    }

    #[inline(always)]
    fn item(&self, index: usize) -> &Item {
        self.0.get(index).unwrap_or_else(|| &self.1[index - self.0.len()])
    }
}

impl Dependences for Depend<'_> {
    fn count(&self) -> usize {
        self.0.len() + self.1.len()
    }

    fn get(&self, index: usize) -> (usize, Access) {
        let item = self.item(index);
        match (item.address, item.kind) {
            (usize::MAX, _) | (_, ALL_MEMORY..) => (0, Access::Write),
            // A null address orders nothing, and to the runtime would be all memory.
            (0, _) => (usize::MAX, Access::Read),
            (address, IN) => (address, Access::Read),
            (address, INOUTSET) => (address, Access::Set),
            (address, _) => (address, Access::Write),
        }
    }

    fn declared(&self, index: usize) -> Declared {
        match self.item(index).kind {
            IN => Declared::In,
            OUT => Declared::Out,
            MUTEXINOUTSET => Declared::MutexInOutSet,
            INOUTSET => Declared::InOutSet,
            _ => Declared::InOut,
        }
    }
}

located_entries! {
    fn __kmpc_omp_wait_deps(_: Location, _: Gtid, length: i32, items: *const Item, more: i32, others: *const Item) {
        empty_task(Some(Depend::new(length, items, more, others)), true);
    }

    fn __kmpc_omp_taskwait_deps_51(
        _: Location, _: Gtid, length: i32, items: *const Item, more: i32, others: *const Item, nowait: i32,
    ) {
        empty_task(Some(Depend::new(length, items, more, others)), nowait == 0);
    }
}
