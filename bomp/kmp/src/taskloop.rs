//! `taskloop`. The compiler gives one task as a pattern, with the places in it of the bounds.

use bomp::__private::events::Endpoint;
use bomp::__private::{Grain, observe, split, task};
use bomp_omp::__private::here;

use crate::abi::{Gtid, Location};
use crate::iterations::Iterations;
use crate::task_reductions::end_group;
use crate::tasks::{Handle, Task};

/// With no clause there are so many tasks for each thread, as loops that were tuned on LLVM's runtime may
/// count on that for their balance.
const TASKS_A_THREAD: u64 = 10;
const GRAINSIZE: i32 = 1;
const NUM_TASKS: i32 = 2;

/// Constructs a copy's private variables from the pattern's, and tells it whether it is the last.
type Duplicate = Option<unsafe extern "C" fn(*mut Task, *mut Task, i32)>;

/// # Safety
///
/// The arguments are those of `__kmpc_taskloop_5`.
#[inline(never)]
unsafe fn taskloop(
    pattern: Handle,
    condition: i32,
    lower: *mut u64,
    upper: *mut u64,
    step: i64,
    nogroup: i32,
    clause: i32,
    amount: u64,
    strict: i32,
    duplicate: Duplicate,
) {
    // SAFETY: the bounds are in the pattern, and so at the same places in each copy of it.
    unsafe {
        let member = here();
        // The bounds may be signed or not, so only their difference says that the loop is empty.
        let all = Iterations {
            start: *lower,
            ..Iterations::new(0, (*upper).wrapping_sub(*lower) as i64, step)
        };
        let grain = match clause {
            GRAINSIZE if strict != 0 => Grain::Exactly(amount),
            GRAINSIZE => Grain::AtLeast(amount),
            NUM_TASKS => Grain::Tasks(amount),
            _ => Grain::Tasks(TASKS_A_THREAD * u64::from(member.size())),
        };
        if nogroup == 0 {
            task::begin_group(member);
        }
        observe::taskloop(member, Endpoint::Begin, all.count);
        for range in split(all.count, grain) {
            let copy = pattern.duplicate(member);
            let place = |bound: *mut u64| {
                copy.as_ptr().byte_add(bound.addr() - pattern.as_ptr().addr()).cast::<u64>()
            };
            (*place(lower), *place(upper)) = (all.value(range.start), all.value(range.end - 1));
            if let Some(duplicate) = duplicate {
                duplicate(copy.as_ptr(), pattern.as_ptr(), (range.end == all.count).into());
            }
            copy.describe()
                .inspect(|view| view.set_chunk(all.value(range.start), range.end - range.start));
            copy.submit(member, None, condition == 0);
        }
        observe::taskloop(member, Endpoint::End, all.count);
        pattern.discard(member);
        if nogroup == 0 {
            end_group();
        }
    }
}

located_entries! {
    fn __kmpc_taskloop_5(
        _: Location, _: Gtid, pattern: Handle, condition: i32, lower: *mut u64, upper: *mut u64, step: i64,
        nogroup: i32, clause: i32, amount: u64, strict: i32, duplicate: Duplicate,
    ) {
        taskloop(pattern, condition, lower, upper, step, nogroup, clause, amount, strict, duplicate);
    }

    fn __kmpc_taskloop(
        _: Location, _: Gtid, pattern: Handle, condition: i32, lower: *mut u64, upper: *mut u64, step: i64,
        nogroup: i32, clause: i32, amount: u64, duplicate: Duplicate,
    ) {
        taskloop(pattern, condition, lower, upper, step, nogroup, clause, amount, 0, duplicate);
    }
}
