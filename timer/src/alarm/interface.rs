use core::time::Duration;

/// A timer that raises an interrupt, whose handler calls a driver's `on_interrupt`.
///
/// The drivers call both methods in a critical section. Each replaces the last setting, and
/// acknowledges an interrupt that it has raised.
pub trait Alarm: Sync {
    /// Asks for an interrupt after so long, which may be no time at all.
    ///
    /// The interrupt must come, even if the time has passed before this returns. If it is late, so
    /// are the tasks. It may be early, as when the hardware cannot count so far: the driver then
    /// sets the alarm again.
    fn set(&self, after: Duration);

    /// Says that no interrupt is needed. One that comes all the same does no harm.
    fn clear(&self);
}

/// Stands for an interrupt that comes at a steady rate by itself, such as `SysTick`'s. Tasks wake up
/// to one period late.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Periodic;

impl Alarm for Periodic {
    fn set(&self, _: Duration) {}

    fn clear(&self) {}
}
