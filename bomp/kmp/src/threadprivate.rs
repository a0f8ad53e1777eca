//! `threadprivate` variables that are not in thread-local storage: Flang's, and Clang's with
//! `-fnoopenmp-use-tls`.
//!
//! Each variable is given a number, which the compiler's cache for it then holds. A thread's record has the
//! address of its copy under that number. The first of the program's own threads to ask uses the variables
//! themselves.

use core::alloc::Layout;
use core::cell::Cell;
use core::ffi::c_void;
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use bomp::__private::{Member, or_abort};
use bomp::backend::Lock;
use bomp_omp::__private::here;

use crate::abi::{Gtid, Location, gtid, state};
use crate::record::{PrivateCopy, Record};

type Construct = Option<unsafe extern "C" fn(*mut c_void) -> *mut c_void>;
type Destroy = Option<unsafe extern "C" fn(*mut c_void)>;

/// It is never freed, as the variable is static.
#[derive(Clone, Copy)]
struct Variable {
    older: Option<&'static Cell<Variable>>,
    address: *mut c_void,
    /// From one.
    number: usize,
    construct: Construct,
    destroy: Destroy,
    /// What it held when it was first asked for, which was before the program could change it.
    image: Option<NonNull<[u8]>>,
}

/// The lock guards the cells, here and in the list.
struct Variables {
    lock: Lock,
    newest: Cell<Option<&'static Cell<Variable>>>,
    /// The thread that uses the variables themselves.
    owner: Cell<Option<Gtid>>,
}

// SAFETY: the cells are used only under the lock.
unsafe impl Sync for Variables {}

static VARIABLES: Variables =
    Variables { lock: Lock::new(), newest: Cell::new(None), owner: Cell::new(None) };

/// Lets `change` at the entry of a variable, which it adds if there is none, and returns the result.
fn update(address: *mut c_void, change: impl FnOnce(&mut Variable)) -> Variable {
    let _guard = VARIABLES.lock.lock(state());
    let older = VARIABLES.newest.get();
    let mut all = core::iter::successors(older, |entry| entry.get().older);
    let entry = all.find(|entry| entry.get().address == address).unwrap_or_else(|| {
        let number = older.map_or(1, |entry| entry.get().number + 1);
        let new = Variable { older, address, number, construct: None, destroy: None, image: None };
        // SAFETY: it has just been written, and is never freed.
        let entry = unsafe { or_abort(state(), || state().boxed(|_| Cell::new(new))).as_ref() };
        VARIABLES.newest.set(Some(entry));
        entry
    });
    let mut variable = entry.get();
    change(&mut variable);
    entry.set(variable);
    variable
}

/// The start of a copy's allocation.
#[repr(C)]
struct Header {
    link: PrivateCopy,
    destroy: Destroy,
    layout: Layout,
}

/// # Safety
///
/// `make_copy` made it, and it is not used again.
unsafe fn free_copy(copy: NonNull<PrivateCopy>) {
    // SAFETY: the link is the start of a header, which has the layout of its allocation.
    unsafe {
        let Header { link, destroy, layout } = copy.cast().read();
        destroy.inspect(|destroy| destroy(link.data));
        state().free(copy.cast(), layout);
    }
}

/// # Safety
///
/// The variable has that size.
unsafe fn make_copy(record: &Record, variable: Variable, size: usize) -> *mut c_void {
    // It is aligned as the variable is, up to a page, and shares no cache line with another.
    let align = 1 << variable.address.addr().trailing_zeros().clamp(6, 12);
    let (block, layout, offset) = or_abort(state(), || {
        let (layout, offset) =
            Layout::new::<Header>().extend(Layout::from_size_align(size, align).ok()?).ok()?;
        Some((state().alloc(layout.pad_to_align())?, layout.pad_to_align(), offset))
    });
    // SAFETY: the block has room for the header and then the data. The constructor is the variable's.
    unsafe {
        let data = block.add(offset);
        data.write_bytes(0, size);
        variable
            .image
            .inspect(|image| data.copy_from_nonoverlapping(image.cast(), image.len().min(size)));
        let data = data.as_ptr().cast();
        variable.construct.inspect(|construct| _ = construct(data));
        let link = PrivateCopy {
            older: record.newest_copy.replace(Some(block.cast())),
            data,
            free: free_copy,
        };
        block.cast().write(Header { link, destroy: variable.destroy, layout });
        data
    }
}

/// The variable's number, and the address of the caller's copy.
///
/// # Safety
///
/// There is a variable of that size at the address.
#[cold]
unsafe fn find(member: &Member, address: *mut c_void, size: usize) -> (usize, *mut c_void) {
    let mut is_owner = false;
    let variable = update(address, |variable| {
        if member.is_initial_thread() && VARIABLES.owner.get().is_none() {
            VARIABLES.owner.set(Some(gtid(member)));
        }
        is_owner = VARIABLES.owner.get() == Some(gtid(member));
        if variable.image.is_none() {
            // SAFETY: the variable has that size, and no thread has been given its address yet.
            let bytes = unsafe { core::slice::from_raw_parts(address.cast::<u8>(), size) };
            let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            let image = or_abort(state(), || state().alloc(Layout::array::<u8>(used.max(1)).ok()?));
            // SAFETY: the image is fresh, and has room for so many bytes.
            unsafe { image.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), used) };
            variable.image = Some(NonNull::slice_from_raw_parts(image, used));
        }
    });
    let record = Record::of_thread(member);
    // SAFETY: no reference is kept across the constructor, which may use other such variables.
    let slot = || unsafe { &record.addresses.reserve(variable.number + 1)[variable.number] };
    if slot().get() == 0 {
        // SAFETY: the size is the variable's.
        let copy = if is_owner { address } else { unsafe { make_copy(record, variable, size) } };
        slot().set(copy.expose_provenance());
    }
    (variable.number, ptr::with_exposed_provenance_mut(slot().get()))
}

entries! {
    // All who store in the cache store the same number, and it guards no data. No copy has number zero.
    fn __kmpc_threadprivate_cached(_: Location, _: Gtid, address: *mut c_void, size: usize, cache: &AtomicUsize) -> *mut c_void {
        let (member, number) = (here(), cache.load(Relaxed));
        match Record::of_thread(member).addresses.reserve(number + 1)[number].get() {
            0 => {
                let (number, copy) = find(member, address, size);
                cache.store(number, Relaxed);
                copy
            }
            copy => ptr::with_exposed_provenance_mut(copy),
        }
    }

    fn __kmpc_threadprivate(_: Location, _: Gtid, address: *mut c_void, size: usize) -> *mut c_void { find(here(), address, size).1 }

    // No compiler passes a copy constructor.
    fn __kmpc_threadprivate_register(_: Location, address: *mut c_void, construct: Construct, _: usize, destroy: Destroy) {
        update(address, |variable| (variable.construct, variable.destroy) = (construct, destroy));
    }
}
