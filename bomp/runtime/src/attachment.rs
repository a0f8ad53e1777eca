//! A record that a front end keeps with a member. It is allocated at first use, so other front ends pay
//! nothing for it.

use core::cell::Cell;
use core::ptr::NonNull;

use bomp_backend::State;

use crate::memory::or_abort;

/// Drops a record, and frees it.
type Free = unsafe fn(NonNull<()>, &State);

#[derive(Default)]
pub(crate) struct Attachment(Cell<Option<(NonNull<()>, Free)>>);

impl Attachment {
    /// # Safety
    ///
    /// Every call names the same type.
    #[inline(always)]
    pub(crate) unsafe fn get<T: Default>(&self, state: impl FnOnce() -> &'static State) -> &T {
        let record = self.0.get().map_or_else(|| self.create::<T>(state()), |(record, _)| record);
        // SAFETY: `create` made it with this type, and only `free` frees it.
        unsafe { record.cast().as_ref() }
    }

    #[cold]
    fn create<T: Default>(&self, state: &State) -> NonNull<()> {
        let record = or_abort(state, || state.boxed(|_| T::default())).cast();
        // SAFETY: `free` calls it once, with this record and the runtime's one state.
        self.0.set(Some((record, |record, state| unsafe { state.unbox(record.cast::<T>()) })));
        record
    }

    /// # Safety
    ///
    /// The record is not in use.
    pub(crate) unsafe fn free(&self, state: &State) {
        // SAFETY: the function is the one for this record, which has now left the cell.
        self.0.take().inspect(|&(record, free)| unsafe { free(record, state) });
    }
}
