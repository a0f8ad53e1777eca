//! Running the program: its start, its end, and what its C library asks of the scheduler.

use core::ffi::{c_char, c_int, c_void};

use bomp_backend::smp::Smp;
use bomp_backend::{Config, Park};

use crate::machine::{MACHINE, Machine, clock, machine};
use crate::port::{self, Port};
use crate::{console, cpu, launch, libc, stacks};

static BACKEND: Smp<Port, { cpu::MOST_CORES }> = Smp::new(Port);

/// The life of the first core. The others are started by `start_others`, and [`serve`].
pub(crate) fn boot(found: Machine, start_others: impl FnOnce()) -> ! {
    libc::give_memory(MACHINE.call_once(|| found).memory.clone());
    port::begin();
    start_others();
    let refusal = BACKEND.run(run_program, stacks::MAIN_STACK);
    console::fail(format_args!("cannot start the program: {refusal}"))
}

#[cfg(not(target_arch = "arm"))]
pub(crate) fn serve() -> ! {
    port::begin();
    BACKEND.serve()
}

extern "C" fn run_program(_: *mut c_void) {
    unsafe extern "C" {
        fn __libc_init_array();
        fn main(count: c_int, arguments: *const *const c_char) -> c_int;
        fn exit(status: c_int) -> !;
    }
    let arguments = launch::receive_launch();
    if let Err(error) = bomp::install(&BACKEND, Config::new(machine().cores)) {
        console::fail(format_args!("{error}"));
    }
    // SAFETY: this is how a C program starts and ends.
    unsafe {
        __libc_init_array();
        exit(main(arguments.len() as c_int, arguments.as_ptr()))
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    console::fail(format_args!("{info}"))
}

#[unsafe(no_mangle)]
extern "C" fn board_core() -> u32 {
    cpu::core()
}

#[unsafe(no_mangle)]
extern "C" fn board_sleep(nanos: u64) {
    let deadline = clock().deadline(core::time::Duration::from_nanos(nanos));
    while !clock().has_passed(deadline) {
        BACKEND.park(Some(clock().remaining(deadline)));
    }
}

#[unsafe(no_mangle)]
extern "C" fn board_exit(status: c_int) -> ! {
    console::claim_the_end();
    if launch::setting(c"BOARD_STATS").is_some() {
        port::print_statistics();
    }
    console::end(status as u8)
}
