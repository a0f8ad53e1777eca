//! Each core's local APIC: its timer, and interrupts between cores.

use core::arch::asm;
use core::cell::UnsafeCell;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed};

use spin::Once;
use timer::Counter as _;
use timer::counter::Tsc;
use x2apic::lapic::{IpiDestMode, LocalApic, LocalApicBuilder, TimerDivide, TimerMode};
use x86_64::instructions::{interrupts, tlb};

pub(crate) const MOST_CORES: usize = 8;

/// The vector of the timer and of a wake, and the one for what is to be ignored.
pub(crate) const INTERRUPT: u8 = 0x40;
pub(crate) const SPURIOUS: u8 = 0xff;

struct Own(UnsafeCell<Option<LocalApic>>);

// SAFETY: only its own core uses each, with interrupts held.
unsafe impl Sync for Own {}

static APICS: [Own; MOST_CORES] = [const { Own(UnsafeCell::new(None)) }; MOST_CORES];
/// How the APICs name each core that has been started.
static TARGETS: [Once<u32>; MOST_CORES] = [const { Once::new() }; MOST_CORES];
/// Ticks of the timer in 65,536 of the time-stamp counter.
static RATE: Once<u64> = Once::new();
/// Cores that have yet to forget their translations. The handler of the NMI counts itself off.
pub(crate) static UNFLUSHED: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub(crate) fn core() -> u32 {
    let core: u32;
    // SAFETY: each core points `gs` to its number as it starts.
    unsafe {
        asm!("mov {:e}, gs:[0]", out(reg) core, options(readonly, nostack, pure, preserves_flags))
    };
    core
}

fn with_own<R>(user: impl FnOnce(&mut LocalApic) -> R) -> Option<R> {
    interrupts::without_interrupts(|| {
        // SAFETY: it is this core's, and no other thread runs here meanwhile.
        unsafe { &mut *APICS[core() as usize].0.get() }.as_mut().map(user)
    })
}

fn is_extended() -> bool {
    core::arch::x86_64::__cpuid(1).ecx & 1 << 21 != 0
}

/// How to name the core with this number in the firmware's tables.
pub(crate) fn target(id: u32) -> u32 {
    if is_extended() { id } else { id << 24 }
}

/// For each core. The APIC's registers are mapped at `base`.
pub(crate) fn attach(base: usize) {
    let mut builder = LocalApicBuilder::new();
    builder
        .timer_vector(INTERRUPT.into())
        .error_vector(SPURIOUS.into())
        .spurious_vector(SPURIOUS.into());
    builder.timer_mode(TimerMode::OneShot).timer_divide(TimerDivide::Div16).timer_initial(0);
    builder.ipi_destination_mode(IpiDestMode::Physical).set_xapic_base(base as u64);
    let mut apic = builder.build().expect("the APIC is described");
    // SAFETY: it is this core's, which has its vectors set and interrupts held.
    unsafe {
        // The timer's interrupt can be let through only once the APIC is on.
        apic.enable();
        apic.enable_timer();
        RATE.call_once(|| measure(&mut apic));
        let id = apic.id();
        *APICS[core() as usize].0.get() = Some(apic);
        TARGETS[core() as usize].call_once(|| id);
    }
}

/// # Safety
///
/// The APIC is the caller's, and is on.
unsafe fn measure(apic: &mut LocalApic) -> u64 {
    let counter = Tsc::synchronized();
    // SAFETY: the timer is stopped again long before it would end.
    unsafe {
        apic.set_timer_initial(u32::MAX);
        // A delay between two readings can only make the rate too low, and so an alarm early.
        let (start, first) = (counter.read(), apic.timer_current());
        while counter.read() - start < 1 << 22 {}
        let (ticks, cycles) = (first - apic.timer_current(), counter.read() - start);
        apic.set_timer_initial(0);
        (u64::from(ticks) << 16) / cycles
    }
}

/// Has the timer interrupt after so many ticks of the time-stamp counter, or not at all.
pub(crate) fn set_alarm(ticks: Option<u64>) {
    let own =
        |ticks: u64| (ticks.saturating_mul(*RATE.wait()) >> 16).clamp(1, u32::MAX.into()) as u32;
    // SAFETY: the timer is the kernel's own.
    with_own(|apic| unsafe { apic.set_timer_initial(ticks.map_or(0, own)) });
}

/// Ends the interrupt that has been taken.
pub(crate) fn acknowledge() {
    // SAFETY: with none under way, it does nothing.
    with_own(|apic| unsafe { apic.end_of_interrupt() });
}

/// Has the calling core's APIC send something to another.
pub(crate) fn send(what: impl FnOnce(&mut LocalApic)) {
    // SAFETY: the fences order earlier stores before the write of a register, and the status is only read.
    with_own(|apic| unsafe {
        asm!("mfence", "lfence");
        while apic.get_ipi_delivery_status() {}
        what(apic);
    });
}

pub(crate) fn wake(core: u32) {
    let target = *TARGETS[core as usize].wait();
    // SAFETY: that core has a handler for it.
    send(|apic| unsafe { apic.send_ipi(INTERRUPT, target) });
}

/// Has every core read the page tables afresh. Callers keep each other out.
pub(crate) fn publish_mappings() {
    tlb::flush_all();
    for (_, target) in (0..).zip(&TARGETS).filter(|&(other, _)| other != core()) {
        if let Some(&target) = target.get() {
            UNFLUSHED.store(1, Relaxed);
            // SAFETY: a core has a handler for it before it has a name.
            send(|apic| unsafe { apic.send_nmi(target) });
            while UNFLUSHED.load(Acquire) != 0 {
                core::hint::spin_loop();
            }
        }
    }
}
