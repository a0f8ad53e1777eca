//! A small kernel for QEMU, which runs one program's `main` on the `smp` backend.
//!
//! It talks to `cargo xtask run` by semihosting: arguments and settings come from the file `launch`,
//! and the exit status goes to the file `status`.

#![no_std]

#[cfg_attr(target_arch = "riscv64", path = "board/riscv64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "board/aarch64.rs")]
#[cfg_attr(target_arch = "arm", path = "board/cortex_m.rs")]
mod board;
mod host;
mod libc;
#[cfg(not(target_arch = "arm"))]
mod paging;
mod port;

use core::ffi::{c_char, c_int, c_void};
use core::ops::Range;

use bomp_backend::Config;
use bomp_backend::smp::Smp;
pub use host::command_line;
use port::Port;
pub use port::STATISTICS;
pub use semihosting::println;
use spin::Once;
use timer::Clock;

/// What a board finds out as it starts.
struct Machine {
    cores: u32,
    clock: Clock<board::Counter>,
    /// The memory that the image does not take.
    memory: Range<usize>,
}

static MACHINE: Once<Machine> = Once::new();
static BACKEND: Smp<Port, { board::MOST_CORES }> = Smp::new(Port);

fn machine() -> &'static Machine {
    MACHINE.wait()
}

/// How many cores there are.
pub fn cores() -> u32 {
    machine().cores
}

/// The hardware's clock.
pub fn clock() -> &'static Clock<impl timer::Counter> {
    &machine().clock
}

/// The address of a symbol of the linker script.
macro_rules! symbol {
    ($name:ident) => {{
        unsafe extern "C" {
            static $name: u8;
        }
        (&raw const $name).expose_provenance()
    }};
}
pub(crate) use symbol;

/// The life of the first core. The others are started by `start_others`, and [`serve`].
fn boot(found: Machine, start_others: impl FnOnce()) -> ! {
    libc::give_memory(MACHINE.call_once(|| found).memory.clone());
    port::begin();
    start_others();
    let refusal = BACKEND.run(run_program, board::MAIN_STACK);
    host::fail(format_args!("cannot start the program: {refusal}"))
}

#[cfg(not(target_arch = "arm"))]
fn serve() -> ! {
    port::begin();
    BACKEND.serve()
}

extern "C" fn run_program(_: *mut c_void) {
    unsafe extern "C" {
        fn __libc_init_array();
        fn main(count: c_int, arguments: *const *const c_char) -> c_int;
        fn exit(status: c_int) -> !;
    }
    let arguments = host::receive_launch();
    if let Err(error) = bomp::install(&BACKEND, Config::new(machine().cores)) {
        host::fail(format_args!("{error}"));
    }
    // SAFETY: this is how a C program starts and ends.
    unsafe {
        __libc_init_array();
        exit(main(arguments.len() as c_int, arguments.as_ptr()))
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    host::fail(format_args!("{info}"))
}
