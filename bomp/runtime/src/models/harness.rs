//! Running a region under loom.

use core::alloc::Layout;
use core::ffi::c_void;
use std::boxed::Box;

use bomp_backend::__private::Plain;
use bomp_backend::State;

use crate::constructs::{parallel, task};
use crate::dependences::{Access, Dependences};
use crate::install::thread_at;
use crate::region::{InitialThreads, Member, Region};
use crate::runtime::Runtime;
use crate::settings::Options;
use crate::tasking::{Clauses, Closure};

/// Numbers that loom checks for data races.
pub(super) type Numbers = [Plain; 4];
pub(super) type Code = fn(&'static Member, Context);

/// What the code of a region or a task is given.
#[derive(Clone, Copy)]
pub(super) struct Context {
    state: &'static State,
    pub(super) numbers: &'static Numbers,
    code: Code,
}

unsafe extern "C" fn run(context: *mut c_void) {
    // SAFETY: the data is a context, and the thread's pointer is the runtime's.
    let (context, thread) = unsafe {
        let context = context.cast::<Context>().read();
        (context, thread_at(context.state.backend().get_tls()).unwrap())
    };
    (context.code)(thread.active(), context);
}

/// Runs a region in which cancellation and priorities are enabled or not, and returns the numbers.
pub(super) fn region_with(
    state: &'static State,
    is_enabled: bool,
    threads: u32,
    code: Code,
) -> [u32; 4] {
    let mut options = Options::plain();
    (options.cancellation, options.max_priority) = (is_enabled, is_enabled.into());
    let owned = Box::into_raw(Box::new((Runtime::new(state, options), Numbers::default())));
    // SAFETY: the runtime and the numbers stay until all teams have been freed.
    unsafe {
        let (runtime, numbers) = &*owned;
        let (initial, mut context) =
            (InitialThreads::new(runtime, None), Context { state, numbers, code });
        parallel::run(
            initial.attach().active(),
            &Region::new(run, (&raw mut context).cast(), threads),
        );
        let result = numbers.each_ref().map(Plain::get);
        loom::stop_exploring();
        initial.clear();
        drop(Box::from_raw(owned));
        result
    }
}

pub(super) fn region(state: &'static State, threads: u32, code: Code) -> [u32; 4] {
    region_with(state, false, threads, code)
}

impl Dependences for Access {
    fn count(&self) -> usize {
        1
    }

    fn get(&self, _: usize) -> (usize, Access) {
        (8, *self)
    }
}

pub(super) fn depend(access: &Access) -> Clauses<'_> {
    Clauses { dependences: Some(access), ..Clauses::default() }
}

impl Context {
    pub(super) fn spawn(self, member: &Member, clauses: Clauses<'_>, code: Code) {
        let mut context = Self { code, ..self };
        // SAFETY: the context can be copied, and what it refers to outlives the region.
        let closure = unsafe {
            Closure::new(run, (&raw mut context).cast(), size_of::<Self>(), align_of::<Self>())
        };
        task::spawn(member, closure, &clauses);
    }

    /// Returns the task's event.
    pub(super) fn detach(self, member: &Member, clauses: Clauses<'_>, code: Code) -> *mut c_void {
        let clauses = Clauses { is_detached: true, ..clauses };
        let new = task::allocate(member, run, Layout::new::<Self>(), &clauses);
        let event = new.event();
        // SAFETY: the task has room for a context, and what that refers to outlives the region.
        unsafe {
            new.data().cast::<Self>().write(Self { code, ..self });
            task::submit(member, new, &clauses);
        }
        event
    }

    /// Adds one to a number, and returns what it was.
    pub(super) fn bump(self, index: u32) -> u32 {
        self.numbers[index as usize].add(1)
    }

    pub(super) fn get(self, index: u32) -> u32 {
        self.numbers[index as usize].get()
    }
}
