//! The interrupt controller, of version 2 or 3: the virtual timer's interrupt, and one between cores.

use core::arch::asm;
use core::ptr;

use spin::Once;

pub(crate) const MOST_CORES: usize = 8;

const WAKE: u32 = 0;
/// The number that Arm's base system architecture gives it.
const VIRTUAL_TIMER: u32 = 27;
const FIRST_SPECIAL: u32 = 1020;

// Offsets in the distributor, and in a redistributor's second page.
const GROUP: usize = 0x80;
const SET_ENABLE: usize = 0x100;
const TARGETS: usize = 0x800;
const SEND: usize = 0xf00;
// Offsets in a version 2 interface.
const PRIORITY_MASK: usize = 0x4;
const ACKNOWLEDGE: usize = 0xc;
const END: usize = 0x10;
// Offsets in a redistributor.
const TYPE: usize = 0x8;
const WAKER: usize = 0x14;
const PAGE: usize = 0x1_0000;

/// Where its registers are mapped.
#[derive(Clone, Copy)]
pub(crate) enum Gic {
    Two { distributor: usize, interface: usize },
    Three { distributor: usize, redistributors: usize },
}

static GIC: Once<Gic> = Once::new();
/// How the controller names each core.
static TARGET: [Once<u64>; MOST_CORES] = [const { Once::new() }; MOST_CORES];

fn get(register: usize) -> u32 {
    // SAFETY: callers give registers of the controller.
    unsafe { ptr::with_exposed_provenance::<u32>(register).read_volatile() }
}

fn put(register: usize, value: u32) {
    // SAFETY: callers give registers of the controller.
    unsafe { ptr::with_exposed_provenance_mut::<u32>(register).write_volatile(value) };
}

#[inline]
pub(crate) fn core() -> u32 {
    let core: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, tpidr_el1", out(reg) core, options(nomem, nostack, pure)) };
    core as u32
}

/// The calling core's hardware number.
pub(crate) fn affinity() -> u64 {
    let id: u64;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, mpidr_el1", out(reg) id, options(nomem, nostack, pure)) };
    id & 0xff_00ff_ffff
}

/// For the first core.
pub(crate) fn start(gic: Gic) {
    match *GIC.call_once(|| gic) {
        Gic::Two { distributor, .. } => put(distributor, 1),
        Gic::Three { distributor, .. } => {
            const BY_AFFINITY: u32 = 1 << 4;
            const GROUP_ONE: u32 = 1 << 1;
            const WRITE_PENDING: u32 = 1 << 31;
            for control in [BY_AFFINITY, BY_AFFINITY | GROUP_ONE] {
                put(distributor, control);
                while get(distributor) & WRITE_PENDING != 0 {}
            }
        }
    }
}

/// For each core.
pub(crate) fn attach() {
    const BOTH: u32 = 1 << WAKE | 1 << VIRTUAL_TIMER;
    let target = match *GIC.wait() {
        Gic::Two { distributor, interface } => {
            put(distributor + SET_ENABLE, BOTH);
            put(interface + PRIORITY_MASK, 0xff);
            put(interface, 1);
            (u64::from(get(distributor + TARGETS) & 0xff) << 16) | u64::from(WAKE)
        }
        Gic::Three { redistributors, .. } => {
            const HAS_VIRTUAL_PAGES: u32 = 1 << 1;
            const IS_LAST: u32 = 1 << 4;
            const ASLEEP: u32 = 1 << 1;
            const CHILDREN_ASLEEP: u32 = 1 << 2;
            let [first, second, third, _, fourth, ..] = affinity().to_le_bytes();
            let mut own = redistributors;
            while get(own + TYPE + 4) != u32::from_le_bytes([first, second, third, fourth]) {
                assert!(get(own + TYPE) & IS_LAST == 0, "a core has no redistributor");
                own += if get(own + TYPE) & HAS_VIRTUAL_PAGES == 0 { 2 * PAGE } else { 4 * PAGE };
            }
            put(own + WAKER, get(own + WAKER) & !ASLEEP);
            while get(own + WAKER) & CHILDREN_ASLEEP != 0 {}
            put(own + PAGE + GROUP, u32::MAX);
            put(own + PAGE + SET_ENABLE, BOTH);
            // SAFETY: these turn on the core's interface, which has interrupts held.
            unsafe {
                asm!("msr icc_sre_el1, {0}", "isb", "msr icc_pmr_el1, {1}", "msr icc_igrpen1_el1, {0}", "isb", in(reg) 1_u64, in(reg) 0xff_u64);
            }
            let [first, second, third, fourth] = [first, second, third, fourth].map(u64::from);
            fourth << 48
                | (first / 16) << 44
                | third << 32
                | u64::from(WAKE) << 24
                | second << 16
                | 1 << (first % 16)
        }
    };
    TARGET[core() as usize].call_once(|| target);
}

/// Takes what is pending off the controller, before the caller looks for its cause.
pub(crate) fn acknowledge() {
    match GIC.get() {
        Some(&Gic::Two { interface, .. }) => {
            let pending = get(interface + ACKNOWLEDGE);
            if pending & 0x3ff < FIRST_SPECIAL {
                put(interface + END, pending);
            }
        }
        // SAFETY: it takes one interrupt, and ends it.
        Some(Gic::Three { .. }) => unsafe {
            let pending: u64;
            asm!("mrs {}, icc_iar1_el1", out(reg) pending);
            if pending < FIRST_SPECIAL.into() {
                asm!("msr icc_eoir1_el1, {}", in(reg) pending);
            }
        },
        None => {}
    }
    // SAFETY: barriers have no effect but to order.
    unsafe { asm!("dsb sy", "isb") };
}

pub(crate) fn wake(core: u32) {
    let target = *TARGET[core as usize].wait();
    // SAFETY: the barriers only order, and the register sends an interrupt.
    unsafe {
        asm!("dsb ish");
        match *GIC.wait() {
            Gic::Two { distributor, .. } => put(distributor + SEND, target as u32),
            Gic::Three { .. } => asm!("msr icc_sgi1r_el1, {}", "isb", in(reg) target),
        }
    }
}
