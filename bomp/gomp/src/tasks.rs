//! Tasks.

use core::alloc::Layout;
use core::ffi::{c_int, c_long, c_uint, c_ulong, c_ulonglong, c_void};

use bomp::__private::{Access, Body, Clauses, Dependences, Grain, Member, Reductions, Ref, Space};
use bomp_omp::__private::{DependObject, empty_task};

use crate::loops::{Variable, signed};
use crate::{Flag, here};

const FINAL: c_uint = 1 << 1;
const DEPEND: c_uint = 1 << 3;
const PRIORITY: c_uint = 1 << 4;
const UP: c_uint = 1 << 8;
const GRAINSIZE: c_uint = 1 << 9;
const DEFERRABLE: c_uint = 1 << 10;
const NOGROUP: c_uint = 1 << 11;
const REDUCTION: c_uint = 1 << 12;
const DETACH: c_uint = 1 << 13;
const STRICT: c_uint = 1 << 14;

/// Constructs a task's data from its maker's.
type Construct = unsafe extern "C" fn(*mut c_void, *mut c_void);

/// GCC's list: the addresses that are written, those that are read, and then pointers to objects.
pub(crate) struct Depend<'a> {
    items: &'a [usize],
    writes: usize,
    addresses: usize,
}

impl Depend<'_> {
    /// The list starts with its length and the number of `out` addresses; or else with zero, its
    /// length, and the numbers of `out`, `mutexinoutset` and `in` addresses.
    ///
    /// # Safety
    ///
    /// `list` is null, or such a list.
    #[inline]
    pub(crate) unsafe fn new(list: *const usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let word = |index| list.add(index).read();
            let (header, count, writes, addresses) = match *list.as_ref()? {
                0 if word(1) == 0 => return None,
                0 => (5, word(1), word(2) + word(3), word(2) + word(3) + word(4)),
                count => (2, count, word(1), count),
            };
            Some(Self { items: crate::array(list.add(header), count), writes, addresses })
        }
    }
}

impl Dependences for Depend<'_> {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn get(&self, index: usize) -> (usize, Access) {
        let item = self.items[index];
        if index < self.addresses {
            return (item, if index < self.writes { Access::Write } else { Access::Read });
        }
        // SAFETY: promised to `new`.
        unsafe { &*core::ptr::with_exposed_provenance::<DependObject>(item) }.get()
    }
}

/// A task's code and data, as GCC gives them.
#[derive(Clone, Copy)]
struct Closure {
    body: Body,
    data: *mut c_void,
    construct: Option<Construct>,
    size: c_long,
    align: c_long,
}

impl Closure {
    #[inline(always)]
    fn clauses<'a>(&self, flags: c_uint, is_deferrable: bool, priority: c_int) -> Clauses<'a> {
        Clauses {
            is_undeferred: !is_deferrable,
            is_final: flags & FINAL != 0,
            is_detached: flags & DETACH != 0,
            has_objects: self.construct.is_some(),
            priority: priority.max(0) as u32,
            dependences: None,
        }
    }

    /// Makes a task with a copy of the data, which `amend` is given along with the task's event.
    ///
    /// # Safety
    ///
    /// The closure is from GCC.
    #[inline(always)]
    unsafe fn spawn(&self, clauses: &Clauses<'_>, mut amend: impl FnMut(*mut c_void, *mut c_void)) {
        // SAFETY: the caller's promise.
        unsafe {
            let layout =
                Layout::from_size_align_unchecked(self.size as usize, self.align.max(1) as usize);
            here().spawn_with(self.body, layout, clauses, &mut |copy, event| {
                match self.construct {
                    Some(construct) => construct(copy, self.data),
                    None if layout.size() == 0 => {}
                    None => self.data.copy_to_nonoverlapping(copy, layout.size()),
                }
                amend(copy, event);
            });
        }
    }
}

/// # Safety
///
/// The member is the caller's, and the other arguments are those of `GOMP_task`.
#[inline(never)]
unsafe extern "C" fn plain_task(
    body: Body,
    data: *mut c_void,
    member: Ref<Member>,
    size: c_long,
    align: c_long,
) {
    // SAFETY: the caller's promise.
    unsafe { member.spawn(body, data, size as usize, align.max(1) as usize) };
}

/// # Safety
///
/// The arguments are those of `GOMP_task`.
#[inline(never)]
unsafe extern "C" fn task_with_clauses(
    body: Body,
    data: *mut c_void,
    construct: Option<Construct>,
    size: c_long,
    align: c_long,
    is_deferrable: Flag,
    flags: c_uint,
    depend: *const usize,
    priority: c_int,
    event: *mut *mut c_void,
) {
    let closure = Closure { body, data, construct, size, align };
    // Older compilers do not pass the last three arguments, so only the flags say what they mean.
    let mut clauses = closure.clauses(
        flags,
        is_deferrable.get(),
        if flags & PRIORITY != 0 { priority } else { 0 },
    );
    // SAFETY: the caller's promise. A detached task's data starts with its event.
    unsafe {
        let depend = if flags & DEPEND != 0 { Depend::new(depend) } else { None };
        clauses.dependences = depend.as_ref().map(|list| list as _);
        if construct.is_none() && !clauses.is_detached {
            return here().spawn_copy(body, data, size as usize, align.max(1) as usize, &clauses);
        }
        closure.spawn(&clauses, |copy, handle| {
            if flags & DETACH != 0 {
                event.write(handle);
                if size as usize >= size_of_val(&handle) {
                    copy.cast::<*mut c_void>().write(handle);
                }
            }
        });
    }
}

/// # Safety
///
/// The arguments are GCC's: the data starts with a task's two bounds, and then its reductions.
unsafe fn taskloop<V: Variable>(
    closure: Closure,
    flags: c_uint,
    amount: u64,
    priority: c_int,
    space: Space,
) {
    let member = here();
    // SAFETY: the caller's promise.
    let reductions = (flags & REDUCTION != 0).then(|| unsafe {
        Reductions::new(closure.data.cast::<V>().add(2).cast::<*mut usize>().read())
    });
    if space.count() == 0 {
        return reductions.flatten().map_or((), Reductions::skip);
    }
    if flags & NOGROUP == 0 {
        member.start_group();
        reductions.flatten().inspect(|&reductions| member.register_reductions(reductions));
    }
    let grain = match (flags & GRAINSIZE != 0, flags & STRICT != 0) {
        (true, true) => Grain::Exactly(amount),
        (true, false) => Grain::AtLeast(amount),
        (false, _) if amount == 0 => Grain::Default,
        (false, _) => Grain::Tasks(amount),
    };
    let clauses = closure.clauses(flags, flags & DEFERRABLE != 0, priority);
    let is_plain =
        closure.construct.is_none() && flags & (DEFERRABLE | FINAL) == DEFERRABLE && priority <= 0;
    for iterations in member.cut(space.count(), grain) {
        let (first, end) = space.values(iterations);
        let bounds = [V::narrow(first), V::narrow(end)];
        // SAFETY: the caller's promise.
        unsafe {
            let amend = |copy: *mut c_void| copy.cast::<[V; 2]>().write(bounds);
            let Closure { body, data, size, align, .. } = closure;
            if !(is_plain && member.try_spawn(body, data, size as usize, align as usize, amend)) {
                closure.spawn(&clauses, |copy, _| amend(copy));
            }
        }
    }
    if flags & NOGROUP == 0 {
        member.end_group();
    }
}

entries! {
    fn GOMP_task(
        body: Body, data: *mut c_void, construct: Option<Construct>, size: c_long, align: c_long,
        is_deferrable: Flag, flags: c_uint, depend: *const usize, priority: c_int, event: *mut *mut c_void,
    ) {
        // Both ways out are jumps, so that running a task at once saves few registers.
        let clauses = construct.map_or(0, |_| FINAL) | flags & (FINAL | DEPEND | PRIORITY | DETACH);
        let Some(member) = crate::known_here().filter(|_| clauses == 0 && is_deferrable.get()) else {
            return task_with_clauses(body, data, construct, size, align, is_deferrable, flags, depend, priority, event);
        };
        if !member.try_run(body, data) {
            plain_task(body, data, member, size, align);
        }
    }

    fn GOMP_taskloop(
        body: Body, data: *mut c_void, construct: Option<Construct>, size: c_long, align: c_long,
        flags: c_uint, amount: c_ulong, priority: c_int, from: c_long, to: c_long, step: c_long,
    ) {
        let closure = Closure { body, data, construct, size, align };
        taskloop::<c_long>(closure, flags, amount as _, priority, signed(from, to, step));
    }

    fn GOMP_taskloop_ull(
        body: Body, data: *mut c_void, construct: Option<Construct>, size: c_long, align: c_long,
        flags: c_uint, amount: c_ulong, priority: c_int, from: c_ulonglong, to: c_ulonglong, step: c_ulonglong,
    ) {
        let space = Space::unsigned(flags & UP != 0, from, to, step);
        taskloop::<c_ulonglong>(Closure { body, data, construct, size, align }, flags, amount as _, priority, space);
    }

    fn GOMP_taskwait() { here().taskwait() }
    fn GOMP_taskyield() { here().taskyield() }
    fn GOMP_taskwait_depend(depend: *const usize) { empty_task(Depend::new(depend), true) }
    fn GOMP_taskwait_depend_nowait(depend: *const usize) { empty_task(Depend::new(depend), false) }
    fn GOMP_taskgroup_start() { here().start_group() }
    fn GOMP_taskgroup_end() { here().end_group() }

    fn GOMP_taskgroup_reduction_register(reductions: *mut usize) {
        Reductions::new(reductions).inspect(|&reductions| here().register_reductions(reductions));
    }

    fn GOMP_taskgroup_reduction_unregister(reductions: *mut usize) {
        Reductions::new(reductions).inspect(|reductions| reductions.free(bomp::__private::runtime()));
    }

    // For the first `originals` of the addresses, the variable's own goes after them all.
    fn GOMP_task_reduction_remap(count: usize, originals: usize, addresses: *mut usize) {
        let member = here();
        for index in 0..count {
            let (copy, original) = member.reduction_copy(addresses.add(index).read());
            addresses.add(index).write(copy);
            if index < originals {
                addresses.add(count + index).write(original);
            }
        }
    }
}
