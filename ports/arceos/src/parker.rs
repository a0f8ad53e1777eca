//! A binary semaphore for each task.

use core::future::poll_fn;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::task::Poll;
use core::time::Duration;

use axstd::os::arceos::modules::{axhal, axtask};
use axtask::AxCpuMask;
use axtask::future::{block_on, timeout};
use bomp::backend::{Park, ThreadId};
use futures_util::task::AtomicWaker;

struct Parker {
    is_signalled: AtomicBool,
    waker: AtomicWaker,
}

#[thread_local]
static OWN: Parker = Parker { is_signalled: AtomicBool::new(false), waker: AtomicWaker::new() };

pub(crate) struct Parkers;

// SAFETY: the flag remembers an `unpark`, and the sleeper looks at it after it has left its waker.
unsafe impl Park for Parkers {
    fn get_thread(&self) -> ThreadId {
        ThreadId((&raw const OWN).expose_provenance())
    }

    fn park(&self, limit: Option<Duration>) {
        let signal = poll_fn(|context| {
            OWN.waker.register(context.waker());
            // Pairs with the store in `unpark`.
            if OWN.is_signalled.swap(false, Acquire) { Poll::Ready(()) } else { Poll::Pending }
        });
        // ArceOS wakes a task on each processor of its mask in turn, busy or not, and never moves it after.
        // Its timers are one processor's, too. So a sleeper is held where it is.
        let task = axtask::current();
        let mask = task.cpumask();
        task.set_cpumask(AxCpuMask::one_shot(axhal::percpu::this_cpu_id()));
        let _ = block_on(timeout(limit, signal));
        task.set_cpumask(mask);
        // ArceOS drops no thread-local data.
        drop(OWN.waker.take());
    }

    unsafe fn unpark(&self, thread: ThreadId) {
        // SAFETY: `get_thread` exposed the address of a parker, which stays while its task lives.
        let parker = unsafe { &*core::ptr::with_exposed_provenance::<Parker>(thread.0) };
        parker.is_signalled.store(true, Release);
        parker.waker.wake();
    }
}
