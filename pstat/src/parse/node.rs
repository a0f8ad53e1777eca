//! The files of the node.

use core::time::Duration;

use memchr::memrchr;

use super::fields::{Fields, Parsed, Units, lines, number, sizes, words};
use crate::{
    Core, CoreTimes, Disk, Interface, Load, LoadAverage, Malformed, Memory, Name, Traffic,
    Transfers,
};

impl<'a, I: Iterator<Item = &'a [u8]>> Fields<I> {
    fn transfers(&mut self) -> Parsed<Transfers> {
        /// Whatever the device's own.
        const SECTOR: u32 = 512;
        Ok(Transfers {
            completed: self.number(0, "completed")?,
            merged: self.number(0, "merged")?,
            bytes: self.bytes(0, "sectors", SECTOR)?,
            time: self.millis("time")?,
        })
    }

    fn traffic(&mut self, skipped: usize) -> Parsed<Traffic> {
        Ok(Traffic {
            bytes: self.bytes(skipped, "bytes", 1)?,
            packets: self.number(0, "packets")?,
            errors: self.number(0, "errs")?,
            dropped: self.number(0, "drop")?,
        })
    }
}

/// Reads `/proc/meminfo`.
pub fn meminfo(text: &[u8], memory: &mut Memory) -> Parsed<()> {
    sizes(
        "meminfo",
        text,
        &mut [
            ("MemTotal", &mut memory.total),
            ("MemFree", &mut memory.free),
            ("MemAvailable", &mut memory.available),
            ("Buffers", &mut memory.buffers),
            ("Cached", &mut memory.cached),
            ("SwapCached", &mut memory.swap_cached),
            ("SwapTotal", &mut memory.swap_total),
            ("SwapFree", &mut memory.swap_free),
            ("Mapped", &mut memory.mapped),
        ],
    )
}

/// Reads `/proc/loadavg`.
pub fn loadavg(text: &[u8]) -> Parsed<LoadAverage> {
    let mut fields = Fields { file: "loadavg", words: words(text) };
    let mut load = || {
        fields.take(0, "load", |word| {
            let (whole, [b'.', hundredths @ ..]) = word.split_last_chunk::<3>()? else {
                return None;
            };
            let hundredths = number(whole)?.checked_mul(100)?.checked_add(number(hundredths)?)?;
            hundredths.try_into().ok().map(Load::from_hundredths)
        })
    };
    Ok(LoadAverage { one: load()?, five: load()?, fifteen: load()? })
}

/// Reads `/proc/diskstats`, with 14, 18 or 20 columns or more.
pub fn diskstats(text: &[u8]) -> impl Iterator<Item = Parsed<Disk>> {
    lines(text).filter(|line| !line.trim_ascii().is_empty()).map(|line| {
        let columns = words(line).count();
        let mut fields = Fields { file: "diskstats", words: words(line) };
        Ok(Disk {
            name: fields.take(2, "name", |word| Some(Name::new(word)))?,
            read: fields.transfers()?,
            written: fields.transfers()?,
            in_progress: fields.number(0, "in progress")?,
            busy_time: fields.millis("busy time")?,
            weighted_time: fields.millis("weighted time")?,
            discarded: (columns > 14).then(|| fields.transfers()).transpose()?,
            flushes: (columns > 18).then(|| fields.number(0, "flushes")).transpose()?,
            flush_time: (columns > 18).then(|| fields.millis("flush time")).transpose()?,
        })
    })
}

/// Reads `/proc/net/dev`.
pub fn net_dev(text: &[u8]) -> impl Iterator<Item = Parsed<Interface>> {
    lines(text).filter_map(|line| {
        // The headings have no colon. A name can have one, and a number can touch the last.
        let (name, counters) = line.split_at(memrchr(b':', line)?);
        let mut fields = Fields { file: "net/dev", words: words(&counters[1..]) };
        Some(fields.traffic(0).and_then(|received| {
            Ok(Interface { name: Name::new(name.trim_ascii()), received, sent: fields.traffic(4)? })
        }))
    })
}

/// Reads the line of each online core in `/proc/stat`.
pub fn cores(text: &[u8], units: Units) -> impl Iterator<Item = Parsed<Core>> {
    let numbered = lines(text).filter_map(|line| line.strip_prefix(b"cpu"));
    numbered.filter(|line| line.first().is_some_and(u8::is_ascii_digit)).map(move |line| {
        let mut fields = Fields { file: "stat", words: words(line) };
        let id = fields.number(0, "cpu")?;
        let mut time = |name| fields.take(0, name, |word| units.time(number(word)?));
        let [user, nice, system, idle, io_wait, irq, softirq, stolen] =
            ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"].map(&mut time);
        let sum = |parts: &[Duration]| {
            let total = parts.iter().try_fold(Duration::ZERO, |sum, part| sum.checked_add(*part));
            total.ok_or(Malformed::new("stat", "cpu"))
        };
        let times = CoreTimes {
            user: sum(&[user?, nice?])?,
            system: system?,
            idle: idle?,
            io_wait: io_wait?,
            interrupts: sum(&[irq?, softirq?])?,
            stolen: stolen?,
        };
        let busy_time = sum(&[times.user, times.system, times.interrupts])?;
        Ok(Core { id, busy_time, times: Some(times), ..Core::default() })
    })
}
