//! The `smp` backend's view of the kernel.

use core::alloc::GlobalAlloc;
use core::ffi::CStr;
use core::ptr::NonNull;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use bomp_backend::smp::Cores;
use pstat::kernel::{Config, CoreSlot, Kernel, TaskSlot};

use crate::cpu::{self, MOST_CORES};
use crate::machine::{clock, machine};
use crate::{console, host, launch, libc, threads};

/// How long a thread runs while others want its core.
const SLICE: Duration = Duration::from_millis(2);

/// Whether each core's timer is set. Only that core uses it, with interrupts held.
static HAS_ALARM: [AtomicBool; MOST_CORES] = [const { AtomicBool::new(false) }; MOST_CORES];

static CORES: [CoreSlot; MOST_CORES] = [const { CoreSlot::new() }; MOST_CORES];
static TASKS: [TaskSlot; MOST_CORES] = [const { TaskSlot::new() }; MOST_CORES];

/// What the cores have done. Each is one task, whose pid is the core's number.
pub static STATISTICS: Kernel =
    Kernel::new(Config::new(&CORES, &TASKS, || clock().now().since_start()).node_name("board"));

fn report(is_busy: bool) {
    let core = cpu::core() as usize;
    let _ = STATISTICS.switch(core, is_busy.then_some(core));
}

/// Starts to count the calling core's time.
pub(crate) fn begin() {
    let _ = STATISTICS.spawn(cpu::core() as usize, pstat::Pid(cpu::core()), "core");
    report(true);
}

pub(crate) fn print_statistics() {
    use pstat::Module;
    for core in 0..machine().cores {
        let Ok(task) = STATISTICS.process(pstat::Pid(core), pstat::Detail::empty()) else {
            continue;
        };
        let busy = pstat::Percent::of(task.cpu_time, task.sample_time).unwrap_or_default();
        console::write_line(true, format_args!("core {core}: busy {busy:>5}% of the time"));
    }
}

/// Sets the calling core's timer, or stops it and takes its interrupt back.
pub(crate) fn set_alarm(after: Option<Duration>) {
    let ticks = after.and_then(|after| clock().to_ticks(after));
    if HAS_ALARM[cpu::core() as usize].swap(ticks.is_some(), Relaxed) || ticks.is_some() {
        cpu::set_alarm(ticks);
    }
}

pub(crate) struct Port;

// SAFETY: each board keeps the contracts of the functions that this calls.
unsafe impl Cores for Port {
    fn count(&self) -> u32 {
        machine().cores
    }

    #[inline]
    fn current(&self) -> u32 {
        cpu::core()
    }

    fn park(&self, timeout: Option<Duration>) {
        report(false);
        set_alarm(timeout);
        cpu::halt();
        set_alarm(None);
        cpu::acknowledge();
        report(true);
    }

    fn unpark(&self, core: u32) {
        cpu::wake(core);
    }

    fn set_preemptible(&self, is_preemptible: bool) {
        cpu::allow_interrupts(is_preemptible);
    }

    fn start_slice(&self) {
        if !HAS_ALARM[cpu::core() as usize].load(Relaxed) {
            set_alarm(Some(SLICE));
        }
    }

    fn alloc_stack(&self, size: usize) -> Option<NonNull<[u8]>> {
        threads::allocate(size)
    }

    unsafe fn free_stack(&self, stack: NonNull<[u8]>) {
        // SAFETY: it came from `alloc_stack`, and is not used again.
        unsafe { threads::free(stack) };
    }

    fn switching_to(&self, stack: Option<NonNull<[u8]>>) {
        if let Some(stack) = stack {
            cpu::enter_thread(stack.addr().get()..stack.addr().get() + stack.len());
        }
    }

    fn heap(&self) -> Option<&dyn GlobalAlloc> {
        Some(&libc::Heap)
    }

    fn nanos(&self) -> Option<u64> {
        Some(clock().nanos())
    }

    fn resolution(&self) -> Duration {
        clock().resolution()
    }

    fn setting(&self, name: &CStr, found: &mut dyn FnMut(&[u8])) {
        launch::setting(name).map(found);
    }

    fn message(&self, text: &str) {
        host::write(true, text.as_bytes());
        #[cfg(target_arch = "arm")]
        defmt::println!("{=str}", text.trim_ascii_end());
    }

    fn abort(&self) -> ! {
        unsafe extern "C" {
            safe fn _exit(status: i32) -> !;
        }
        _exit(1)
    }
}
