//! Task groups, and their reductions.
//!
//! A thread's copy of a variable is made when one of its tasks first asks for it: the initialiser of an
//! array reads a length that such a task has just set. The group's own task combines the copies at its end.
//!
//! With `reduction(task, …)` each thread has a group of its own, which reduces into that thread's private
//! variable. The construct's ordinary reduction then combines those.

use core::alloc::Layout;
use core::ffi::c_void;
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use bomp::__private::{ReductionOps, Reductions, or_abort, task};
use bomp_omp::__private::{array, here};

use crate::abi::{Gtid, Location, count, state};

type Unary = unsafe extern "C" fn(*mut u8);
type Binary = unsafe extern "C" fn(*mut u8, *mut u8);

/// `kmp_taskred_input_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Variable {
    /// Where the result goes.
    shared: *mut u8,
    /// What the initialiser is given, if not that.
    original: *mut u8,
    size: usize,
    initialise: Option<Binary>,
    destroy: Option<Unary>,
    combine: Binary,
    _flags: u32,
}

/// The same before OpenMP 5.0. Its initialiser takes only the copy, and ignores a second argument.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct OldVariable {
    shared: *mut u8,
    size: usize,
    initialise: Option<Binary>,
    destroy: Option<Unary>,
    combine: Binary,
    _flags: u32,
}

impl From<OldVariable> for Variable {
    fn from(
        OldVariable { shared, size, initialise, destroy, combine, _flags }: OldVariable,
    ) -> Self {
        Self { shared, original: shared, size, initialise, destroy, combine, _flags }
    }
}

impl Variable {
    /// That of a copy, which shares no cache line with another.
    fn layout(&self) -> Option<Layout> {
        Some(Layout::from_size_align(self.size.max(1), 64).ok()?.pad_to_align())
    }

    /// How far into the variable that begins at `start` an address is, if it is in it.
    fn offset(&self, start: *mut u8, address: usize) -> Option<usize> {
        Some(address.wrapping_sub(start.addr()))
            .filter(|&offset| !start.is_null() && offset < self.size.max(1))
    }

    #[cold]
    fn make_copy(&self) -> *mut u8 {
        let copy = or_abort(state(), || state().alloc(self.layout()?)).as_ptr();
        // SAFETY: the memory is fresh and has the variable's size, and the function is the compiler's for it.
        unsafe {
            copy.write_bytes(0, self.size);
            if let Some(initialise) = self.initialise {
                initialise(copy, if self.original.is_null() { self.shared } else { self.original });
            }
        }
        copy
    }
}

/// The variables follow it, and then for each of them the address of each thread's copy.
///
/// Only a copy's own thread stores its address. A task that names another thread's copy was made after
/// that, and the group's end comes after all its tasks. So accesses are relaxed.
#[repr(C)]
struct Description {
    variables: usize,
    threads: usize,
}

static OPS: ReductionOps = ReductionOps { allocate: |_, _| {}, find: Description::find };

impl Description {
    fn layout(variables: usize, threads: usize) -> Option<Layout> {
        let each = threads.checked_mul(size_of::<usize>())?.checked_add(size_of::<Variable>())?;
        Layout::from_size_align(
            each.checked_mul(variables)?.checked_add(size_of::<Self>())?,
            align_of::<Self>(),
        )
        .ok()
    }

    /// For the caller's team.
    fn create<V: Copy + Into<Variable>>(given: &[V]) -> Reductions {
        let (variables, threads) = (given.len(), here().size() as usize);
        let this =
            or_abort(state(), || state().alloc(Self::layout(variables, threads)?)).cast::<Self>();
        // SAFETY: the layout has room for each part, all of which are aligned as words. It lasts until
        // the group ends.
        unsafe {
            this.write(Self { variables, threads });
            let first = this.add(1).cast::<Variable>();
            given
                .iter()
                .enumerate()
                .for_each(|(index, &variable)| first.add(index).write(variable.into()));
            first.add(variables).cast::<usize>().write_bytes(0, variables * threads);
            Reductions::new(this.cast(), &OPS)
        }
    }

    /// Each variable, with its copies.
    ///
    /// # Safety
    ///
    /// `create` made it, and it lasts for `'a`.
    unsafe fn entries<'a>(
        this: NonNull<Self>,
    ) -> impl Iterator<Item = (&'a Variable, &'a [AtomicPtr<u8>])> {
        // SAFETY: `create` wrote those parts.
        unsafe {
            let (Self { variables, threads }, first) =
                (this.read(), this.add(1).cast::<Variable>().as_ptr());
            let copies = array(first.add(variables).cast::<AtomicPtr<u8>>(), variables * threads);
            array(first, variables).iter().zip(copies.chunks(threads))
        }
    }

    /// # Safety
    ///
    /// `create` made it, its group has not ended, and the caller is that thread of the team.
    unsafe fn find(this: NonNull<()>, address: usize, thread: u32) -> Option<(usize, usize)> {
        // SAFETY: it lasts until its group ends.
        let entries = || unsafe { Self::entries(this.cast()) };
        let in_variable = entries().find_map(|(variable, copies)| {
            let offset = variable
                .offset(variable.shared, address)
                .or(variable.offset(variable.original, address))?;
            Some((variable, copies, offset))
        });
        let (variable, copies, offset) = in_variable.or_else(|| {
            entries().find_map(|(variable, copies)| {
                Some((
                    variable,
                    copies,
                    copies.iter().find_map(|copy| variable.offset(copy.load(Relaxed), address))?,
                ))
            })
        })?;
        let own = copies.get(thread as usize)?;
        if own.load(Relaxed).is_null() {
            own.store(variable.make_copy(), Relaxed);
        }
        Some((own.load(Relaxed).expose_provenance() + offset, variable.shared.addr() + offset))
    }

    /// Combines the copies into the variables, and frees all.
    ///
    /// # Safety
    ///
    /// `create` made it, and its group has ended.
    unsafe fn finish(this: NonNull<Self>) {
        // SAFETY: no task uses the copies now. Each block is freed with the layout that it was made with,
        // which could therefore be worked out.
        unsafe {
            for (variable, copies) in Self::entries(this) {
                for copy in copies.iter().filter_map(|copy| NonNull::new(copy.load(Relaxed))) {
                    (variable.combine)(variable.shared, copy.as_ptr());
                    variable.destroy.inspect(|destroy| destroy(copy.as_ptr()));
                    state().free(copy, variable.layout().unwrap_unchecked());
                }
            }
            let Self { variables, threads } = this.read();
            state().free(this.cast(), Self::layout(variables, threads).unwrap_unchecked());
        }
    }
}

macro_rules! starts {
    ($($type:ty: $group:ident $modifier:ident;)*) => {entries! {$(
        fn $group(_: Gtid, length: i32, variables: *const $type) -> *mut c_void {
            let reductions = Description::create(array(variables, count(length) as usize));
            task::add_reductions(here(), reductions);
            reductions.description().as_ptr().cast()
        }

        fn $modifier(_: Location, _: Gtid, _: i32, length: i32, variables: *const $type) -> *mut c_void {
            let reductions = Description::create(array(variables, count(length) as usize));
            task::begin_implicit_group(here(), reductions);
            reductions.description().as_ptr().cast()
        }
    )*}};
}

starts! {
    Variable: __kmpc_taskred_init __kmpc_taskred_modifier_init;
    OldVariable: __kmpc_task_reduction_init __kmpc_task_reduction_modifier_init;
}

/// # Safety
///
/// The running task has begun a group that it has not ended.
#[inline(never)]
pub(crate) unsafe fn end_group() {
    // SAFETY: the condition is the same, and only `Description::create` gives a group reductions here.
    unsafe {
        if let Some(reductions) = task::end_group(here()) {
            Description::finish(reductions.description().cast());
        }
    }
}

located_entries! {
    fn __kmpc_taskgroup(_: Location, _: Gtid) { task::begin_group(here()) }
    fn __kmpc_end_taskgroup(_: Location, _: Gtid) { end_group() }
}

entries! {
    fn __kmpc_task_reduction_modifier_fini(location: Location, thread: Gtid, _: i32) { __kmpc_end_taskgroup(location, thread) }

    // The innermost group that has the variable is the one that the compiler names.
    fn __kmpc_task_reduction_get_th_data(_: Gtid, _: *const c_void, variable: *const c_void) -> *mut c_void {
        ptr::with_exposed_provenance_mut(task::reduction_copy(here(), variable.addr()).0)
    }
}
