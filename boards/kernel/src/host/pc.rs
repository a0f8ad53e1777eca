//! The launcher, or a terminal, through a PC's serial ports.
//!
//! Standard output is the first port, and standard error the second if there is one. The arguments and
//! settings are the boot loader's first module. The other ports are devices that the launcher adds to QEMU.

use spin::Once;
use uart_16550::SerialPort;
use x86_64::instructions::port::Port;

const SERIAL: [u16; 2] = [0x3f8, 0x2f8];
const STATUS: u16 = 0xe9;
const TRAP: u16 = 0xea;
const EXIT: u16 = 0xf4;

pub(crate) static LAUNCH: Once<&'static [u8]> = Once::new();

fn put(port: u16, bytes: &[u8]) {
    // SAFETY: callers give ports that only take bytes, or that nothing answers.
    bytes.iter().for_each(|&byte| unsafe { Port::new(port).write(byte) });
}

/// For the first core, before it writes.
pub(crate) fn start() {
    // SAFETY: a PC has these ports, or nothing there.
    SERIAL.into_iter().for_each(|port| unsafe { SerialPort::new(port) }.init());
}

pub(crate) fn write(is_error: bool, bytes: &[u8]) {
    const LINE_STATUS: u16 = 5;
    // SAFETY: as in `start`. Where nothing answers, a read gives all ones.
    let mut port = unsafe {
        let has_second = || Port::<u8>::new(SERIAL[1] + LINE_STATUS).read() != 0xff;
        SerialPort::new(SERIAL[usize::from(is_error && has_second())])
    };
    bytes.iter().for_each(|&byte| port.send_raw(byte));
}

pub(crate) fn launch(_: fn(usize) -> &'static mut [u8]) -> Option<&'static [u8]> {
    LAUNCH.get().copied()
}

/// Returns what writes to the launcher's file `trace`.
#[cfg(feature = "tools")]
pub(crate) fn start_trace() -> bomp_tools::Drain {
    const TRACE: u16 = 0xeb;
    static IN_USE: spin::Mutex<()> = spin::Mutex::new(());
    |bytes| {
        x86_64::instructions::interrupts::without_interrupts(|| {
            let _guard = IN_USE.lock();
            put(TRACE, bytes);
        });
        true
    }
}

pub(crate) fn report_trap(instruction: usize) {
    put(TRAP, &instruction.to_le_bytes());
}

pub(crate) fn exit(status: u8) -> ! {
    put(STATUS, &[status]);
    put(EXIT, &[0]);
    loop {
        x86_64::instructions::hlt();
    }
}
