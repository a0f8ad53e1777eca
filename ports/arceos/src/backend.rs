//! The slots, on ArceOS's tasks.

use alloc::vec::Vec;
use core::alloc::{GlobalAlloc, Layout};
use core::cell::Cell;
use core::ffi::c_void;
use core::ptr;

use axstd::os::arceos::modules::{axconfig, axhal, axtask};
use axtask::{AxCpuMask, TaskInner};
use bomp::backend::{Backend, Entry, Refusal, Sleep, ThreadId};

use crate::parker::Parkers;

#[thread_local]
static POINTER: Cell<*mut c_void> = Cell::new(ptr::null_mut());
/// ArceOS tells only where a stack begins, so this is known only in a worker.
#[thread_local]
static STACK_SIZE: Cell<Option<usize>> = Cell::new(None);

pub(crate) fn processors() -> u32 {
    axhal::cpu_num() as u32
}

/// The backend. Its messages go to the console.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArceOs;

// SAFETY: each method is the call of ArceOS with the same contract.
unsafe impl Backend for ArceOs {
    #[inline]
    fn get_tls(&self) -> *mut c_void {
        POINTER.get()
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        POINTER.set(pointer);
    }

    unsafe fn thread_create(
        &self,
        entry: Entry,
        argument: *mut c_void,
        stack_size: usize,
        processor: u32,
    ) -> Result<ThreadId, Refusal> {
        let size = if stack_size == 0 { axconfig::TASK_STACK_SIZE } else { stack_size };
        // ArceOS panics if there is no memory for a stack.
        let mut probe = Vec::<u8>::new();
        probe.try_reserve_exact(size.saturating_add(8 << 10)).map_err(|_| Refusal::Memory)?;
        drop(core::hint::black_box(probe));
        let address = argument.expose_provenance();
        let run = move || {
            STACK_SIZE.set(Some(size));
            // SAFETY: the caller of `thread_create` vouches for the call.
            unsafe { entry(ptr::with_exposed_provenance_mut(address)) }
        };
        let task = TaskInner::new(run, "omp-worker".into(), size);
        // ArceOS balances no load, and the creator may be anywhere.
        let home = (axhal::percpu::this_cpu_id() + processor as usize) % axhal::cpu_num();
        task.set_cpumask(AxCpuMask::one_shot(home));
        Ok(ThreadId(axtask::spawn_task(task).id().as_u64() as usize))
    }

    fn sleep(&self) -> Sleep<'_> {
        Sleep::Park(&Parkers)
    }

    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        Some(&Heap)
    }

    fn yield_now(&self) -> bool {
        axtask::yield_now();
        true
    }

    // ArceOS frees a task that has ended, so there is nothing to join.
    unsafe fn thread_detach(&self, _: ThreadId) -> bool {
        true
    }

    fn set_numa(&self, processors: &[u32]) -> bool {
        let mut mask = AxCpuMask::new();
        for &id in processors.iter().filter(|&&id| id < self::processors()) {
            mask.set(id as usize, true);
        }
        axtask::set_current_affinity(mask)
    }

    fn nanos(&self) -> Option<u64> {
        Some(axhal::time::monotonic_time_nanos())
    }

    fn resolution(&self) -> core::time::Duration {
        core::time::Duration::from_nanos(axhal::time::ticks_to_nanos(1).max(1))
    }

    fn message(&self, text: &str) {
        axstd::print!("{text}");
    }

    fn abort(&self) -> ! {
        panic!("the OpenMP runtime cannot go on")
    }

    fn stack_limit(&self) -> Option<usize> {
        Some(axtask::current().kernel_stack_top()?.as_usize() - STACK_SIZE.get()?)
    }
}

struct Heap;

// SAFETY: it is the global allocator.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the conditions are the same.
        unsafe { alloc::alloc::alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the conditions are the same.
        unsafe { alloc::alloc::dealloc(memory, layout) };
    }
}
