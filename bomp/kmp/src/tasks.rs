//! Tasks.
//!
//! The compiler asks for a task, constructs its private variables in place, and hands it over. So the data
//! of the runtime's record is a [`Prefix`], the compiler's [`Task`] with those variables, and then the
//! addresses of the shared ones.
//!
//! Dependences come only as the task is handed over. A small record has no room for them, and making every
//! record large would slow the tasks that have none. So a second task takes the dependences, and runs the
//! first.

use core::alloc::Layout;
use core::ffi::c_void;
use core::ptr::NonNull;

use bomp::__private::events::{Endpoint, TaskView, Traits};
use bomp::__private::{Body, Clauses, Dependences, Member, NewTask, task};
use bomp_omp::__private::here;

use crate::abi::{Gtid, Location, count, gtid};
use crate::depend::{Depend, Item};
use crate::record::Record;

const TIED: u16 = 0x1;
const FINAL: u16 = 0x2;
const MERGEABLE: u16 = 0x4;
const DESTRUCTORS: u16 = 0x8;
/// The task is complete when another thread says so.
const PROXY: u16 = 0x10;
const PRIORITY: u16 = 0x20;
const DETACH: u16 = 0x40;

type Routine = unsafe extern "C" fn(Gtid, *mut Task) -> i32;

/// The start of `kmp_task_t`. The last two fields are there only if the flags say so.
#[repr(C)]
pub(crate) struct Task {
    shareds: *mut u8,
    /// `None` in one that only takes its place among the dependences.
    routine: Option<Routine>,
    /// Where an untied task is to go on.
    part: i32,
    destructors: Routine,
    priority: i32,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    New,
    Running,
    /// It is untied, and has handed itself over again as it returned from one of its parts.
    Unfinished,
    Finished,
}

/// It stands just before the task.
#[repr(C, align(16))]
struct Prefix {
    record: NewTask,
    /// Of the task and the shared addresses together.
    size: u32,
    flags: u16,
    stage: Stage,
    /// The task's alignment, which is also its offset in the record's data.
    offset: u8,
}

/// A task that has been allocated, and is not complete.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Handle(NonNull<Task>);

/// The body of a record that has its task at this offset.
unsafe extern "C" fn run<const OFFSET: usize>(data: *mut c_void) {
    // SAFETY: `Handle::allocate` chose this function for that offset.
    unsafe { Handle(NonNull::new_unchecked(data.byte_add(OFFSET).cast())).run(here()) };
}

/// The body of a task that stands in for another. To find what a producer makes in bulk, the runtime
/// compares bodies, so there is one for each of the latest routines.
unsafe extern "C" fn run_other<const NUMBER: usize>(data: *mut c_void) {
    // This keeps the copies from being merged.
    core::hint::black_box(NUMBER);
    // SAFETY: `submit_through_another` wrote the handle, and gave the task to nothing else.
    unsafe { data.cast::<Handle>().read().run_and_free() };
}

const STAND_INS: [Body; 8] = [
    run_other::<0>,
    run_other::<1>,
    run_other::<2>,
    run_other::<3>,
    run_other::<4>,
    run_other::<5>,
    run_other::<6>,
    run_other::<7>,
];

impl Handle {
    /// A task of `size` bytes, none of which is written.
    #[inline(never)]
    fn allocate(member: &Member, flags: u16, size: usize, offset: u8) -> Self {
        let body: Body = match offset {
            16 => run::<16>,
            32 => run::<32>,
            _ => run::<64>,
        };
        let layout = u32::try_from(size).ok().and_then(|_| {
            Layout::from_size_align(size.checked_add(offset.into())?, offset.into()).ok()
        });
        let layout = layout.unwrap_or_else(|| member.runtime().allocators().no_memory(size));
        let is_plain = flags & !(TIED | MERGEABLE) == 0;
        let plain = is_plain.then(|| task::try_allocate_plain(member, body, layout)).flatten();
        let record = plain.unwrap_or_else(|| task::allocate(member, body, layout, &clauses(flags)));
        // SAFETY: the data has room for the prefix before the offset, and is aligned for both.
        unsafe {
            let handle = Self(NonNull::new_unchecked(record.data().byte_add(offset.into()).cast()));
            handle.prefix().write(Prefix {
                record,
                size: size as u32,
                flags,
                stage: Stage::New,
                offset,
            });
            handle
        }
    }

    #[inline(always)]
    fn prefix(self) -> *mut Prefix {
        self.0.as_ptr().cast::<Prefix>().wrapping_sub(1)
    }

    pub(crate) fn as_ptr(self) -> *mut Task {
        self.0.as_ptr()
    }

    /// If the runtime is observed: tells the task's view what only the compiler's record has.
    ///
    /// # Safety
    ///
    /// It is filled in, and has not been handed over.
    #[inline(always)]
    pub(crate) unsafe fn describe<'a>(self) -> Option<&'a TaskView> {
        // SAFETY: the prefix and the record last until it has been handed over.
        unsafe { (*self.prefix()).record.view().inspect(|view| self.describe_in(view)) }
    }

    /// # Safety
    ///
    /// As for `describe`.
    #[inline(never)]
    unsafe fn describe_in(self, view: &TaskView) {
        // SAFETY: it is filled in.
        let (routine, flags) = unsafe { ((*self.as_ptr()).routine, (*self.prefix()).flags) };
        view.code.set(routine.map_or(0, |code| code as usize));
        (flags & TIED == 0).then(|| view.add(Traits::UNTIED));
        (flags & MERGEABLE != 0).then(|| view.add(Traits::MERGEABLE));
    }

    /// A new task with the same bytes.
    ///
    /// # Safety
    ///
    /// This one has not been handed over.
    #[inline]
    pub(crate) unsafe fn duplicate(self, member: &Member) -> Self {
        // SAFETY: both have `size` bytes, among which are the shared addresses if there are any.
        unsafe {
            let Prefix { size, flags, offset, .. } = *self.prefix();
            let copy = Self::allocate(member, flags, size as usize, offset);
            copy.0.cast::<u8>().copy_from_nonoverlapping(self.0.cast(), size as usize);
            let shareds = &raw mut (*copy.as_ptr()).shareds;
            if !shareds.read().is_null() {
                shareds.write(
                    copy.as_ptr().cast::<u8>().add(shareds.read().addr() - self.0.addr().get()),
                );
            }
            copy
        }
    }

    /// Runs what is left of its code, and destroys its private variables.
    ///
    /// # Safety
    ///
    /// It is the running task, or one that stands in for it is.
    #[inline(always)]
    unsafe fn run(self, member: &Member) {
        // SAFETY: the prefix and the task last until the record is freed, and only this thread uses them.
        unsafe {
            let (stage, flags) = (&raw mut (*self.prefix()).stage, (*self.prefix()).flags);
            if *stage == Stage::Finished {
                return;
            }
            // The runtime leaves it to a task with objects to see that it has been cancelled.
            if flags & (DESTRUCTORS | PROXY | DETACH) == DESTRUCTORS
                && *stage == Stage::New
                && task::is_discarded(member)
            {
                *stage = Stage::Running;
            }
            while *stage != Stage::Running {
                *stage = Stage::Running;
                (*self.as_ptr())
                    .routine
                    .inspect(|routine| _ = routine(gtid(member), self.as_ptr()));
            }
            self.destroy(member);
        }
    }

    /// # Safety
    ///
    /// Its private variables have been constructed, and are not used again.
    #[inline(always)]
    unsafe fn destroy(self, member: &Member) {
        // SAFETY: the flag says that the task has that function.
        unsafe {
            if (*self.prefix()).flags & DESTRUCTORS != 0 {
                ((*self.as_ptr()).destructors)(gtid(member), self.as_ptr());
            }
        }
    }

    /// Destroys and frees a task that is not to be run.
    ///
    /// # Safety
    ///
    /// It has not been handed over, has no event, and is not used again.
    pub(crate) unsafe fn discard(self, member: &Member) {
        // SAFETY: the record is still the caller's, and is of this team's region.
        unsafe {
            self.destroy(member);
            task::discard(member, self.prefix().read().record);
        }
    }

    /// # Safety
    ///
    /// The running task stands in for it.
    #[inline(never)]
    unsafe fn run_and_free(self) {
        let member = here();
        // SAFETY: its record was never submitted, and a stand-in is of the same team.
        unsafe {
            if task::is_discarded(member) {
                return self.discard(member);
            }
            self.run(member);
            task::discard(member, self.prefix().read().record);
        }
    }

    /// # Safety
    ///
    /// The running task allocated it and has filled it in. It is handed over only once.
    #[inline(always)]
    pub(crate) unsafe fn submit(
        self,
        member: &Member,
        dependences: Option<&dyn Dependences>,
        is_undeferred: bool,
    ) {
        // SAFETY: the clauses are those that it was allocated with, and the flag says that it has a priority.
        unsafe {
            let Prefix { record, flags, .. } = self.prefix().read();
            let is_deferred = dependences.is_none() && !is_undeferred;
            let tried =
                if is_deferred { task::try_submit_plain(member, record) } else { Err(record) };
            let Err(record) = tried else { return };
            let priority = if flags & PRIORITY != 0 { count((*self.as_ptr()).priority) } else { 0 };
            task::submit(
                member,
                record,
                &Clauses { priority, dependences, is_undeferred, ..clauses(flags) },
            );
        }
    }

    /// Submits a new task, or notes that an untied one has a further part.
    ///
    /// # Safety
    ///
    /// As for `submit`, or it is the running task.
    #[inline(always)]
    unsafe fn hand_over(self, is_undeferred: bool) -> i32 {
        // SAFETY: the prefix lasts until the record is freed, which is after both.
        unsafe {
            match (*self.prefix()).stage {
                Stage::New => self.submit(here(), None, is_undeferred),
                _ => (*self.prefix()).stage = Stage::Unfinished,
            }
        }
        0
    }

    /// # Safety
    ///
    /// It has not been handed over.
    #[inline(always)]
    unsafe fn begin_undeferred(self, member: &Member) {
        // SAFETY: the prefix is still the caller's.
        unsafe {
            (*self.prefix()).stage = Stage::Running;
            task::begin_undeferred(member, (*self.prefix()).flags & FINAL != 0);
        }
    }

    /// # Safety
    ///
    /// As for `submit`. It has no event and no priority.
    unsafe fn submit_through_another(self, member: &Member, dependences: &dyn Dependences) {
        // SAFETY: the task is filled in.
        let (routine, flags) = unsafe {
            ((*self.as_ptr()).routine.map_or(0, |code| code as usize), (*self.prefix()).flags)
        };
        let record = Record::of(member);
        let number = record
            .dependent_code
            .iter()
            .position(|code| code.get() == routine)
            .unwrap_or_else(|| {
                let oldest =
                    record.oldest_code.replace((record.oldest_code.get() + 1) % STAND_INS.len());
                record.dependent_code[oldest].set(routine);
                oldest
            });
        // It runs even if it is cancelled, as it has the other to free.
        let clauses =
            Clauses { dependences: Some(dependences), has_objects: true, ..clauses(flags) };
        let new = task::allocate(member, STAND_INS[number], Layout::new::<Self>(), &clauses);
        // SAFETY: it has room for the handle that its body takes.
        unsafe {
            new.view().inspect(|view| self.describe_in(view));
            new.data().cast::<Self>().write(self);
            task::submit(member, new, &clauses);
        }
    }
}

#[inline(always)]
fn clauses<'a>(flags: u16) -> Clauses<'a> {
    Clauses {
        is_final: flags & FINAL != 0,
        is_detached: flags & (DETACH | PROXY) != 0,
        has_objects: flags & DESTRUCTORS != 0,
        has_more_to_come: flags & PRIORITY != 0,
        ..Clauses::default()
    }
}

/// The most that a task of this size can need to be aligned, up to a cache line. Its variables come after
/// five words, and its size is a multiple of their alignment.
#[inline(always)]
fn alignment(size: usize) -> u8 {
    let may_need = |align: usize| {
        size.is_multiple_of(align)
            && size >= align + (5 * size_of::<usize>()).next_multiple_of(align)
    };
    if may_need(64) {
        64
    } else if may_need(32) {
        32
    } else {
        16
    }
}

entries! {
    fn __kmpc_omp_task_alloc(_: Location, _: Gtid, flags: i32, size: usize, shared: usize, routine: Option<Routine>) -> Handle {
        let own = size.max(3 * size_of::<usize>()).next_multiple_of(size_of::<u64>());
        let handle = Handle::allocate(here(), flags as u16, own.saturating_add(shared), alignment(size));
        let task = handle.as_ptr();
        (*task).shareds = if shared == 0 { core::ptr::null_mut() } else { task.cast::<u8>().add(own) };
        (*task).routine = routine;
        (*task).part = 0;
        handle
    }

    // The host is the only device.
    fn __kmpc_omp_target_task_alloc(
        location: Location, thread: Gtid, flags: i32, size: usize, shared: usize, routine: Option<Routine>, _: i64,
    ) -> Handle {
        __kmpc_omp_task_alloc(location, thread, flags, size, shared, routine)
    }

    fn __kmpc_omp_task_parts(location: Location, thread: Gtid, task: Handle) -> i32 { __kmpc_omp_task(location, thread, task) }

    fn __kmpc_task_allow_completion_event(_: Location, _: Gtid, task: Handle) -> *mut c_void { (*task.prefix()).record.event() }
    fn __kmpc_proxy_task_completed_ooo(task: Handle) { task::fulfil((*task.prefix()).record.event()) }
    fn __kmpc_proxy_task_completed(_: Gtid, task: Handle) { __kmpc_proxy_task_completed_ooo(task) }

    // `affinity` is a hint.
    fn __kmpc_omp_reg_task_with_affinity(_: Location, _: Gtid, _: Handle, _: i32, _: *const c_void) -> i32 { 0 }
}

located_entries! {
    fn __kmpc_omp_task(_location: Location, _thread: Gtid, task: Handle) -> i32 {
        task.hand_over(false)
    } else {
        let is_new = (*task.prefix()).stage == Stage::New;
        is_new.then(|| task.describe());
        task.hand_over((*task.prefix()).flags & (DETACH | PROXY) == 0 && task::is_eager(here()))
    }

    fn __kmpc_omp_task_with_deps(
        _: Location, _: Gtid, task: Handle, length: i32, items: *const Item, more: i32, others: *const Item,
    ) -> i32 {
        let list = Depend::new(length, items, more, others);
        if list.count() == 0 || (*task.prefix()).flags & (PRIORITY | DETACH | PROXY) != 0 {
            task.describe();
            task.submit(here(), (list.count() != 0).then_some(&list), false);
        } else {
            task.submit_through_another(here(), &list);
        }
        0
    }

    // Between these two the compiler calls the task's routine itself.
    fn __kmpc_omp_task_begin_if0(_location: Location, _thread: Gtid, task: Handle) {
        task.begin_undeferred(here())
    } else {
        task.describe();
        task::report_undeferred(here(), &(*task.prefix()).record, Endpoint::Begin);
        task.begin_undeferred(here())
    }

    fn __kmpc_omp_taskwait(_location: Location, _thread: Gtid) -> i32 {
        task::unobserved_taskwait(here());
        0
    } else {
        task::taskwait(here());
        0
    }

    fn __kmpc_omp_taskyield(_: Location, _: Gtid, _: i32) -> i32 {
        task::taskyield(here(), true);
        0
    }
}

entries! {
    fn __kmpc_omp_task_complete_if0(_: Location, _: Gtid, task: Handle) {
        let member = here();
        task.run(member);
        task::report_undeferred(member, &(*task.prefix()).record, Endpoint::End);
        task::end_undeferred(member);
        if (*task.prefix()).flags & (DETACH | PROXY) == 0 {
            return task::discard(member, task.prefix().read().record);
        }
        // The record is what waits for the event.
        (*task.prefix()).stage = Stage::Finished;
        task.submit(member, None, true);
    }
}
