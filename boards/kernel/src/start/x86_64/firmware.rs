//! What a PC's boot loader and its ACPI tables say. The first 4 GiB are mapped to themselves meanwhile.

use core::ops::Range;
use core::ptr::{self, NonNull};
use core::time::Duration;

use acpi::fadt::Fadt;
use acpi::madt::{Madt, MadtEntry};
use acpi::{AcpiHandler, AcpiTables, PhysicalMapping};
use multiboot::information::{MemoryManagement, Multiboot, PAddr};
use timer::counter::Extended;
use timer::{Clock, Frequency};
use x86_64::instructions::port::Port;

use crate::cpu::{Counter, MOST_CORES};

#[derive(Clone)]
struct Identity;

impl AcpiHandler for Identity {
    unsafe fn map_physical_region<T>(
        &self,
        address: usize,
        size: usize,
    ) -> PhysicalMapping<Self, T> {
        let start =
            NonNull::new(ptr::with_exposed_provenance_mut(address)).expect("no table is at zero");
        // SAFETY: a BIOS keeps its tables in the first 4 GiB.
        unsafe { PhysicalMapping::new(address, start, size, size, Self) }
    }

    fn unmap_physical_region<T>(_: &PhysicalMapping<Self, T>) {}
}

impl MemoryManagement for Identity {
    unsafe fn paddr_to_slice(&self, address: PAddr, length: usize) -> Option<&'static [u8]> {
        // SAFETY: the boot loader's records are in the first 4 GiB.
        unsafe {
            ptr::slice_from_raw_parts(ptr::with_exposed_provenance(address as usize), length)
                .as_ref()
        }
    }

    unsafe fn allocate(&mut self, _: usize) -> Option<(PAddr, &mut [u8])> {
        None
    }

    unsafe fn deallocate(&mut self, _: PAddr) {}
}

/// The end of the memory that begins at 1 MiB, and where the first module is.
///
/// # Safety
///
/// That is the address of the boot loader's information.
pub(super) unsafe fn from_loader(information: u32) -> (usize, Option<Range<usize>>) {
    let mut memory = Identity;
    // SAFETY: the caller has said so.
    let loader =
        unsafe { Multiboot::from_ptr(information.into(), &mut memory) }.expect("it is not at zero");
    let kibibytes = loader.upper_memory_bound().expect("the boot loader gave no size of memory");
    let module = loader.modules().and_then(|mut modules| modules.next());
    (
        (1024 + kibibytes as usize) << 10,
        module.map(|module| module.start as usize..module.end as usize),
    )
}

/// ACPI's timer for power management, whose rate is fixed.
struct PowerTimer(u16);

impl timer::Counter for PowerTimer {
    fn read(&self) -> u64 {
        // SAFETY: the tables say that the port is this timer.
        u64::from(unsafe { Port::<u32>::new(self.0).read() } & 0xff_ffff)
    }

    fn bits(&self) -> u32 {
        24
    }
}

/// The clock, and the APIC numbers of the cores other than the caller.
pub(super) fn from_tables() -> (Clock<Counter>, [Option<u32>; MOST_CORES - 1]) {
    // SAFETY: the machine was started through a BIOS, and nothing has written over its tables.
    let tables =
        unsafe { AcpiTables::search_for_rsdp_bios(Identity) }.expect("there are no ACPI tables");
    let port = tables.find_table::<Fadt>().ok().and_then(|fixed| fixed.pm_timer_block().ok()?);
    let reference = Extended::new(PowerTimer(port.expect("there is no ACPI timer").address as u16));
    let reference =
        Frequency::from_hz(3_579_545).and_then(|rate| Clock::with_frequency(reference, rate));
    let reference = reference.expect("the rate is not zero");
    // Under an emulator the core may be held up for long enough to spoil a try.
    let calibrate =
        |_| Clock::calibrate(Counter::synchronized(), &reference, Duration::from_millis(10)).ok();
    let clock = (0..100).find_map(calibrate).expect("the time-stamp counter has no steady rate");

    const ENABLED: u32 = 1;
    let own = core::arch::x86_64::__cpuid(1).ebx >> 24;
    let interrupts = tables.find_table::<Madt>().expect("there is no table of cores");
    let mut others = interrupts.get().entries().filter_map(|entry| match entry {
        MadtEntry::LocalApic(core) if core.flags & ENABLED != 0 => {
            Some(core.apic_id.into()).filter(|&id| id != own)
        }
        _ => None,
    });
    (clock, core::array::from_fn(|_| others.next()))
}
