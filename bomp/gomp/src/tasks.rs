//! Tasks.

use core::alloc::Layout;
use core::ffi::{c_int, c_uint, c_ulonglong, c_void};

use bomp::__private::events::{Endpoint, TaskView, Traits, is_observed};
use bomp::__private::{
    Access, Body, Clauses, Closure, Declared, Dependences, Grain, Member, NewTask, Space, observe,
    split, task,
};
use bomp_omp::__private::{DependObject, empty_task};

use crate::long::{c_long, c_ulong};
use crate::loops::{Variable, signed};
use crate::reductions::Description;
use crate::{Flag, here, known_thread};

const UNTIED: c_uint = 1;
const FINAL: c_uint = 1 << 1;
const MERGEABLE: c_uint = 1 << 2;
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
    /// How many are `out` or `inout`, and how many are those or `mutexinoutset`.
    outs: usize,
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
        // SAFETY: no word is read that the words before it do not say is there.
        unsafe {
            let word = |index| list.add(index).read();
            let (header, count, writes, addresses) = match *list.as_ref()? {
                0 if word(1) == 0 => return None,
                0 => (5, word(1), word(2) + word(3), word(2) + word(3) + word(4)),
                count => (2, count, word(1), count),
            };
            let outs = if header == 5 { word(2) } else { writes };
            Some(Self { items: crate::array(list.add(header), count), outs, writes, addresses })
        }
    }

    /// One of the items after the addresses.
    fn object(&self, index: usize) -> &DependObject {
        // SAFETY: those point to depend objects.
        unsafe { &*core::ptr::with_exposed_provenance(self.items[index.max(self.addresses)]) }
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
        self.object(index).get()
    }

    fn declared(&self, index: usize) -> Declared {
        match index {
            _ if index < self.outs => Declared::InOut,
            _ if index < self.writes => Declared::MutexInOutSet,
            _ if index < self.addresses => Declared::In,
            _ => self.object(index).declared(),
        }
    }
}

/// A task's code and data, as GCC gives them.
#[derive(Clone, Copy)]
struct Template {
    body: Body,
    data: *mut c_void,
    construct: Option<Construct>,
    size: c_long,
    align: c_long,
}

impl Template {
    #[inline(always)]
    fn clauses<'a>(&self, flags: c_uint, is_deferrable: bool, priority: c_int) -> Clauses<'a> {
        Clauses {
            is_undeferred: !is_deferrable,
            is_final: flags & FINAL != 0,
            is_detached: flags & DETACH != 0,
            has_objects: self.construct.is_some(),
            priority: priority.max(0) as u32,
            ..Clauses::default()
        }
    }

    /// # Safety
    ///
    /// The template is from GCC, and has no constructor.
    #[inline(always)]
    unsafe fn closure(self) -> Closure {
        // SAFETY: GCC's data is then plain bytes, of that size and alignment.
        unsafe {
            Closure::new(self.body, self.data, self.size as usize, self.align.max(1) as usize)
        }
    }

    /// Makes a task with a copy of the data, which `amend` may change.
    ///
    /// # Safety
    ///
    /// The template is from GCC.
    #[inline(always)]
    unsafe fn spawn(&self, clauses: &Clauses<'_>, flags: c_uint, amend: impl FnOnce(&NewTask)) {
        let member = here();
        if task::is_discarded(member) && !clauses.is_detached {
            return;
        }
        // SAFETY: the task has room for GCC's data, which is what its body takes once it is filled in.
        unsafe {
            let layout =
                Layout::from_size_align_unchecked(self.size as usize, self.align.max(1) as usize);
            let new = task::allocate(member, self.body, layout, clauses);
            match self.construct {
                Some(construct) => construct(new.data(), self.data),
                None if layout.size() == 0 => {}
                None => self.data.copy_to_nonoverlapping(new.data(), layout.size()),
            }
            new.view().inspect(|view| describe(view, flags));
            amend(&new);
            task::submit(member, new, clauses);
        }
    }
}

#[inline(never)]
fn describe(view: &TaskView, flags: c_uint) {
    (flags & UNTIED != 0).then(|| view.add(Traits::UNTIED));
    (flags & MERGEABLE != 0).then(|| view.add(Traits::MERGEABLE));
}

/// # Safety
///
/// The member is the caller's, and the other arguments are those of a `GOMP_task` with no clauses.
#[inline(never)]
unsafe extern "C" fn plain_task(
    body: Body,
    data: *mut c_void,
    member: &Member,
    size: c_long,
    align: c_long,
) {
    // SAFETY: they are GCC's, and there is no constructor.
    unsafe {
        let closure = Template { body, data, construct: None, size, align }.closure();
        if task::try_defer(member, closure, |_| {}).is_err() {
            refused_task(body, data, member, size, align);
        }
    }
}

/// # Safety
///
/// As for `plain_task`.
#[inline(never)]
unsafe extern "C" fn refused_task(
    body: Body,
    data: *mut c_void,
    member: &Member,
    size: c_long,
    align: c_long,
) {
    // SAFETY: they are GCC's, and there is no constructor.
    task::spawn_refused(member, unsafe {
        Template { body, data, construct: None, size, align }.closure()
    });
}

/// # Safety
///
/// As for `plain_task`, but the task has `if(false)`.
#[inline(never)]
unsafe extern "C" fn undeferred_task(
    body: Body,
    data: *mut c_void,
    member: &Member,
    size: c_long,
    align: c_long,
) {
    // SAFETY: they are GCC's, and there is no constructor.
    task::run_undeferred(member, unsafe {
        Template { body, data, construct: None, size, align }.closure()
    });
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
    let template = Template { body, data, construct, size, align };
    // Older compilers do not pass the last three arguments, so only the flags say what they mean.
    let priority = if flags & PRIORITY != 0 { priority } else { 0 };
    let mut clauses = template.clauses(flags, is_deferrable.get(), priority);
    // SAFETY: each pointer is used only if its flag is set. A detached task's data starts with its event.
    unsafe {
        let depend = if flags & DEPEND != 0 { Depend::new(depend) } else { None };
        clauses.dependences = depend.as_ref().map(|list| list as _);
        if construct.is_none() && !clauses.is_detached && !is_observed() {
            return task::spawn(here(), template.closure(), &clauses);
        }
        template.spawn(&clauses, flags, |new| {
            if flags & DETACH != 0 {
                let (copy, handle) = (new.data(), new.event());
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
#[inline(never)]
unsafe fn taskloop<V: Variable>(
    template: Template,
    flags: c_uint,
    amount: u64,
    priority: c_int,
    space: Space,
) {
    let member = here();
    // SAFETY: the flag says that the data has them there.
    let describe = || unsafe {
        Description::new(template.data.cast::<V>().add(2).cast::<*mut usize>().read())
    };
    let reductions = (flags & REDUCTION != 0).then(describe).flatten();
    if space.count() == 0 {
        return reductions.map_or((), Description::skip);
    }
    if flags & NOGROUP == 0 {
        task::begin_group(member);
        reductions.inspect(|words| task::add_reductions(member, words.reductions()));
    }
    let grain = match (flags & GRAINSIZE != 0, flags & STRICT != 0) {
        (true, true) => Grain::Exactly(amount),
        (true, false) => Grain::AtLeast(amount),
        (false, _) if amount == 0 => Grain::Tasks(member.size().into()),
        (false, _) => Grain::Tasks(amount),
    };
    let clauses = template.clauses(flags, flags & DEFERRABLE != 0, priority);
    let is_plain =
        template.construct.is_none() && flags & (DEFERRABLE | FINAL) == DEFERRABLE && priority <= 0;
    observe::taskloop(member, Endpoint::Begin, space.count());
    for iterations in split(space.count(), grain) {
        let (count, chunk) = (iterations.end - iterations.start, space.chunk(iterations));
        let bounds = [V::narrow(chunk.start), V::narrow(chunk.end)];
        // SAFETY: the template is GCC's, and each copy of its data starts with the bounds.
        unsafe {
            let amend = |copy: *mut c_void| copy.cast::<[V; 2]>().write(bounds);
            if !(is_plain && task::try_defer(member, template.closure(), amend).is_ok()) {
                template.spawn(&clauses, flags, |new| {
                    new.view().inspect(|view| view.set_chunk(chunk.start, count));
                    amend(new.data());
                });
            }
        }
    }
    observe::taskloop(member, Endpoint::End, space.count());
    if flags & NOGROUP == 0 {
        // SAFETY: it was begun above.
        unsafe { task::end_group(member) };
    }
}

located_entries! {
    fn GOMP_task(
        body: Body, data: *mut c_void, construct: Option<Construct>, size: c_long, align: c_long,
        is_deferrable: Flag, flags: c_uint, depend: *const usize, priority: c_int, event: *mut *mut c_void,
    ) {
        // The ways out are jumps, so that the usual case saves few registers.
        let clauses = construct.map_or(0, |_| FINAL) | flags & (FINAL | DEPEND | PRIORITY | DETACH);
        let Some(member) = known_thread().filter(|_| clauses == 0).map(|thread| thread.active()) else {
            return task_with_clauses(body, data, construct, size, align, is_deferrable, flags, depend, priority, event);
        };
        if !is_deferrable.get() {
            undeferred_task(body, data, member, size, align);
        } else if task::try_inline(member, Template { body, data, construct, size, align }.closure()).is_err() {
            plain_task(body, data, member, size, align);
        }
    } else {
        task_with_clauses(body, data, construct, size, align, is_deferrable, flags, depend, priority, event)
    }

    fn GOMP_taskloop(
        body: Body, data: *mut c_void, construct: Option<Construct>, size: c_long, align: c_long,
        flags: c_uint, amount: c_ulong, priority: c_int, from: c_long, to: c_long, step: c_long,
    ) {
        let template = Template { body, data, construct, size, align };
        taskloop::<c_long>(template, flags, amount as _, priority, signed(from, to, step));
    }

    fn GOMP_taskloop_ull(
        body: Body, data: *mut c_void, construct: Option<Construct>, size: c_long, align: c_long,
        flags: c_uint, amount: c_ulong, priority: c_int, from: c_ulonglong, to: c_ulonglong, step: c_ulonglong,
    ) {
        let space = Space::unsigned(flags & UP != 0, from, to, step);
        taskloop::<c_ulonglong>(Template { body, data, construct, size, align }, flags, amount as _, priority, space);
    }

    fn GOMP_taskwait() { task::unobserved_taskwait(here()) } else { task::taskwait(here()) }
    fn GOMP_taskyield() { task::taskyield(here(), false) }
    fn GOMP_taskwait_depend(depend: *const usize) { empty_task(Depend::new(depend), true) }
    fn GOMP_taskwait_depend_nowait(depend: *const usize) { empty_task(Depend::new(depend), false) }
    fn GOMP_taskgroup_start() { task::begin_group(here()) }
    fn GOMP_taskgroup_end() { task::end_group(here()); }
}
