//! The `smp` backend's view of the kernel.

use core::alloc::GlobalAlloc;
use core::ffi::CStr;
use core::ptr::{self, NonNull};
use core::time::Duration;

use bomp_backend::smp::Cores;
use pstat::kernel::{Config, CoreSlot, Kernel, TaskSlot};
use spin::Mutex;

use crate::cpu::{self, MOST_CORES};
use crate::linker::symbol;
use crate::machine::{clock, machine};
use crate::{console, launch, libc, stacks};

/// Thread-local data may ask for this much alignment.
const TLS_ALIGN: usize = 4096;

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
        semihosting::eprintln!("core {core}: busy {busy:>5}% of the time");
    }
}

/// The start of a stack that is not in use.
struct Spare {
    next: Option<NonNull<Spare>>,
    stack: NonNull<[u8]>,
}

struct Spares(Option<NonNull<Spare>>);

// SAFETY: a spare stack belongs to no core.
unsafe impl Send for Spares {}

static SPARES: Mutex<Spares> = Mutex::new(Spares(None));

/// A thread's local data stands just above its stack.
fn tls_size() -> usize {
    (symbol!(__tls_end) - symbol!(__tls_start)).next_multiple_of(TLS_ALIGN)
}

fn reuse(size: usize) -> Option<NonNull<[u8]>> {
    let mut spares = SPARES.lock();
    let mut link = &mut spares.0;
    loop {
        // SAFETY: the lock makes the list this core's.
        let spare = unsafe { (*link)?.as_mut() };
        if spare.stack.len() >= size {
            *link = spare.next;
            return Some(spare.stack);
        }
        link = &mut spare.next;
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
        cpu::halt(timeout.and_then(|timeout| clock().to_ticks(timeout)));
        report(true);
    }

    fn unpark(&self, core: u32) {
        cpu::wake(core);
    }

    fn alloc_stack(&self, size: usize) -> Option<NonNull<[u8]>> {
        let size = if size == 0 { stacks::WORKER_STACK } else { size };
        let stack = reuse(size).or_else(|| {
            let memory = stacks::guarded_memory(
                size.checked_next_multiple_of(TLS_ALIGN)?.checked_add(tls_size())?,
            )?;
            let bottom = NonNull::new(ptr::with_exposed_provenance_mut(memory.start))?;
            Some(NonNull::slice_from_raw_parts(bottom, memory.len() - tls_size()))
        })?;
        let image = ptr::with_exposed_provenance::<u8>(symbol!(__tls_start));
        // SAFETY: the memory above the stack is the thread's, and the image is the linker's.
        unsafe {
            let tls = stack.cast::<u8>().add(stack.len()).as_ptr();
            tls.write_bytes(0, tls_size());
            image.copy_to(tls, symbol!(__tdata_end) - symbol!(__tls_start));
        }
        Some(stack)
    }

    unsafe fn free_stack(&self, stack: NonNull<[u8]>) {
        let mut spares = SPARES.lock();
        // SAFETY: no thread runs on the stack any more, and it is aligned and far larger than a `Spare`.
        unsafe { stack.cast().write(Spare { next: spares.0.replace(stack.cast()), stack }) };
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
        console::write(true, text.as_bytes());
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
