//! Places on a made-up machine: two sockets of four cores with two threads each, numbered as Linux
//! often does. Processor `n` is on socket `n % 2`, and shares its core with `n + 8`.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::Mutex;

use bomp::Parallel;
use bomp::backend::{Backend, Config, Entry, Processor, Refusal, Sleep, Std, ThreadId};

struct Machine;

thread_local!(static BOUND: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) });

// SAFETY: threads, their pointers and sleep are the standard backend's.
unsafe impl Backend for Machine {
    fn get_tls(&self) -> *mut c_void {
        Std.get_tls()
    }

    unsafe fn set_tls(&self, pointer: *mut c_void) {
        // SAFETY: no runtime is installed on `Std` itself.
        unsafe { Std.set_tls(pointer) };
    }

    unsafe fn thread_create(
        &self,
        entry: Entry,
        argument: *mut c_void,
        stack: usize,
        processor: u32,
    ) -> Result<ThreadId, Refusal> {
        // SAFETY: the two methods have one contract.
        unsafe { Std.thread_create(entry, argument, stack, processor) }
    }

    fn sleep(&self) -> Sleep<'_> {
        Std.sleep()
    }

    fn set_numa(&self, processors: &[u32]) -> bool {
        BOUND.set(processors.into());
        true
    }

    fn topology(&self, index: u32) -> Processor {
        let mut processor = Processor::new(index);
        processor.core = index % 8;
        (processor.socket, processor.cache, processor.node) = (index % 2, index % 2, index % 2 * 8);
        processor
    }
}

/// The processors of each thread of a team.
fn team(settings: &'static str, size: u32) -> Vec<Vec<u32>> {
    let arena = Box::leak(Box::new_uninit_slice(1 << 20));
    bomp::install(&Machine, Config::new(16).arena(arena).settings(settings)).unwrap();
    let places = Mutex::new(vec![vec![]; size as usize]);
    Parallel::new().threads(size).run(|thread| {
        places.lock().unwrap()[thread.index() as usize] = BOUND.with_borrow(Vec::clone);
    });
    // SAFETY: the region is over, and no other thread has used the runtime.
    unsafe { bomp::shutdown() };
    places.into_inner().unwrap()
}

#[test]
fn places_follow_the_topology_and_not_the_numbers() {
    assert_eq!(team("OMP_PROC_BIND=spread", 2), [[0], [1]]);
    assert_eq!(team("OMP_PROC_BIND=spread", 8), [[0], [2], [4], [6], [1], [3], [5], [7]]);
    assert_eq!(team("OMP_PROC_BIND=true", 8), [[0], [2], [4], [6], [1], [3], [5], [7]]);
    assert_eq!(team("OMP_PROC_BIND=close", 4), [[0], [8], [2], [10]]);
    assert_eq!(team("OMP_PLACES=cores", 3), [[0, 8], [2, 10], [4, 12]]);
    assert_eq!(team("OMP_PLACES=cores OMP_PROC_BIND=spread", 2), [[0, 8], [1, 9]]);
    assert_eq!(team("OMP_PLACES=numa_domains", 2)[1], [1, 3, 5, 7, 9, 11, 13, 15]);
    assert_eq!(team("GOMP_CPU_AFFINITY=3,1,2", 3), [[3], [1], [2]]);
}
