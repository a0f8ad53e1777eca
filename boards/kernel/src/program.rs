//! Running the program: its start, its end, and what its C library asks of the scheduler.

use core::ffi::{c_char, c_int, c_void};

use bomp_backend::smp::Smp;
use bomp_backend::{Backend, Config, Park};

use crate::machine::{MACHINE, Machine, clock, machine};
use crate::port::{self, Port};
use crate::{console, cpu, host, launch, libc, stacks};

static BACKEND: Smp<Port, { cpu::MOST_CORES }> = Smp::new(Port);

/// The life of the first core. The others are started by `start_others`, and [`serve`].
pub(crate) fn boot(found: Machine, start_others: impl FnOnce()) -> ! {
    libc::give_memory(MACHINE.call_once(|| found).memory.clone());
    port::begin();
    start_others();
    let refusal = BACKEND.run(run_program, stacks::MAIN_STACK);
    console::fail(format_args!("cannot start the program: {refusal}"))
}

/// The life of each other core.
pub(crate) fn serve() -> ! {
    port::begin();
    BACKEND.serve()
}

/// Handles the timer's interrupt or another core's, on the stack of the thread whose registers have been saved.
pub(crate) extern "C" fn interrupted() {
    port::set_alarm(None);
    cpu::acknowledge();
    // SAFETY: each board calls this with the registers saved and interrupts held.
    unsafe { BACKEND.preempt() };
}

/// Ends the program after a trap. The launcher finds the function.
pub(crate) fn trapped(what: core::fmt::Arguments<'_>, instruction: usize) -> ! {
    console::claim_the_end();
    host::report_trap(instruction);
    let (core, thread) = (cpu::core(), bomp::__private::attached_thread());
    let thread = thread.map_or(0, |thread| thread.active().index());
    console::fail(format_args!(
        "{what} on core {core}, in thread {thread}, at instruction {instruction:#x}"
    ))
}

/// The same on a board with an MMU. `address` is the one that an access failed at, if one did.
#[cfg(not(target_arch = "arm"))]
pub(crate) fn faulted(cause: usize, instruction: usize, address: Option<usize>) -> ! {
    match address {
        Some(address) if stacks::is_guard(address) => {
            trapped(format_args!("stack overflow"), instruction)
        }
        Some(address) => trapped(format_args!("trap: bad access to {address:#x}"), instruction),
        None => trapped(format_args!("trap: cause {cause:#x}"), instruction),
    }
}

extern "C" fn run_program(_: *mut c_void) {
    unsafe extern "C" {
        fn __libc_init_array();
        fn main(count: c_int, arguments: *const *const c_char) -> c_int;
        fn exit(status: c_int) -> !;
    }
    let arguments = launch::receive_launch();
    #[cfg(feature = "tools")]
    enable_tools();
    if let Err(error) = bomp::install(&BACKEND, Config::new(machine().cores)) {
        console::fail(format_args!("{error}"));
    }
    // SAFETY: this is how a C program starts and ends.
    unsafe {
        __libc_init_array();
        exit(main(arguments.len() as c_int, arguments.as_ptr()))
    }
}

#[cfg(feature = "tools")]
fn enable_tools() {
    unsafe extern "C" {
        safe fn atexit(function: extern "C" fn()) -> c_int;
    }
    extern "C" fn finish() {
        bomp_tools::finish();
    }
    bomp_tools::enable(&BACKEND, launch::setting(c"BOMP_TRACE").map(|_| host::start_trace()));
    atexit(finish);
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    console::fail(format_args!("{info}"))
}

#[unsafe(no_mangle)]
extern "C" fn board_yield() {
    BACKEND.yield_now();
}

#[unsafe(no_mangle)]
extern "C" fn board_sleep(nanos: u64) {
    let deadline = clock().deadline(core::time::Duration::from_nanos(nanos));
    while !clock().has_passed(deadline) {
        BACKEND.park(Some(clock().remaining(deadline)));
    }
}

#[unsafe(no_mangle)]
extern "C" fn board_micros() -> u64 {
    clock().micros()
}

#[unsafe(no_mangle)]
extern "C" fn board_exit(status: c_int) -> ! {
    console::claim_the_end();
    if launch::setting(c"BOARD_STATS").is_some() {
        port::print_statistics();
    }
    console::exit(status as u8)
}
