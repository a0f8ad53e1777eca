//! Parsers of the text in Linux's `/proc`. They take bytes, and need no operating system.
//!
//! Those that fill a record may be given a long file in pieces, as long as each is of whole lines.
//!
//! ```
//! let stat = b"7 (a) R 1 (b) S 1 7 7 0 -1 0 0 0 0 0 150 50 0 0 20 0 3 0 900 8192 2";
//! let process = pstat::parse::stat(stat, pstat::parse::Units::new(100, 65536))?;
//! assert_eq!(process.command.as_bytes(), b"a) R 1 (b");
//! assert_eq!(process.cpu_time.as_secs(), 2);
//! assert_eq!(process.rss, Some(pstat::Bytes(131_072)));
//! # Ok::<(), pstat::Malformed>(())
//! ```

use core::time::Duration;

use memchr::{memchr, memrchr};

use crate::{
    Bytes, Disk, Interface, Load, LoadAverage, Malformed, Memory, Name, Pid, Process, State,
    Traffic, Transfers,
};

type Parsed<T> = Result<T, Malformed>;

/// The units of `stat`, which depend on the machine that it is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Units {
    ticks_per_second: u32,
    page_size: u32,
}

impl Units {
    /// The values of `_SC_CLK_TCK` and `_SC_PAGESIZE`.
    pub const fn new(ticks_per_second: u32, page_size: u32) -> Self {
        Self { ticks_per_second, page_size }
    }

    fn time(self, ticks: u64) -> Option<Duration> {
        let rate = u64::from(self.ticks_per_second);
        Some(Duration::new(ticks.checked_div(rate)?, (ticks % rate * 1_000_000_000 / rate) as u32))
    }
}

pub(crate) fn number(digits: &[u8]) -> Option<u64> {
    let step = |sum: u64, &digit: &u8| {
        sum.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
    };
    digits.iter().try_fold(0, step).filter(|_| !digits.is_empty())
}

pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub(crate) fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    core::iter::from_fn(move || {
        let line = text.split_off(..memchr(b'\n', text).map_or(text.len(), |end| end + 1))?;
        (!line.is_empty()).then_some(line)
    })
}

/// Reads the words of one line, and blames the field that is wrong.
struct Fields<I> {
    file: &'static str,
    words: I,
}

impl<'a, I: Iterator<Item = &'a [u8]>> Fields<I> {
    /// Passes over `skipped` words, and converts the next.
    fn take<T>(
        &mut self,
        skipped: usize,
        field: &'static str,
        convert: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Parsed<T> {
        self.words.nth(skipped).and_then(convert).ok_or(Malformed::new(self.file, field))
    }

    fn number<T: TryFrom<u64>>(&mut self, skipped: usize, field: &'static str) -> Parsed<T> {
        self.take(skipped, field, |word| number(word)?.try_into().ok())
    }

    fn bytes(&mut self, skipped: usize, field: &'static str, unit: u32) -> Parsed<Bytes> {
        self.take(skipped, field, |word| number(word)?.checked_mul(unit.into()).map(Bytes))
    }

    fn millis(&mut self, field: &'static str) -> Parsed<Duration> {
        self.number(0, field).map(Duration::from_millis)
    }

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

/// Reads `/proc/PID/stat`. A zombie or a kernel thread has no sizes.
///
/// # Errors
///
/// Here and in every parser: the field that is missing, is not a number, or does not fit.
pub fn stat(text: &[u8], units: Units) -> Parsed<Process> {
    // The name can have anything in it, but nothing after it has a parenthesis.
    let name = memchr(b'(', text).zip(memrchr(b')', text)).filter(|(open, close)| open < close);
    let (open, close) = name.ok_or(Malformed::new("stat", "comm"))?;
    let mut process =
        Process::new(Pid(Fields { file: "stat", words: words(&text[..open]) }.number(0, "pid")?));
    process.command = Name::new(&text[open + 1..close]);

    let mut fields = Fields { file: "stat", words: words(&text[close + 1..]) };
    process.state =
        fields.take(0, "state", |word| Some(State::from_letter((*word.first()?).into())))?;
    process.parent = Some(Pid(fields.number(0, "ppid")?)).filter(|parent| parent.0 != 0);
    let user: u64 = fields.number(9, "utime")?;
    process.cpu_time =
        fields.take(0, "stime", |word| units.time(user.checked_add(number(word)?)?))?;
    process.priority =
        Some(fields.take(2, "priority", |word| str::from_utf8(word).ok()?.parse().ok())?);
    process.threads = Some(fields.number(1, "num_threads")?);
    process.start_time = fields.take(1, "starttime", |word| units.time(number(word)?))?;
    process.virtual_size = Some(fields.bytes(0, "vsize", 1)?).filter(|size| size.0 != 0);
    process.rss = process.virtual_size.and(Some(fields.bytes(0, "rss", units.page_size)?));
    process.processor = fields.number(14, "processor").ok();
    Ok(process)
}

/// Sets each field whose name starts a line such as `VmRSS:  1024 kB`.
#[inline]
fn sizes(
    file: &'static str,
    text: &[u8],
    fields: &mut [(&'static str, &mut Option<Bytes>)],
) -> Parsed<()> {
    let mut missing = fields.len();
    for line in lines(text) {
        let is_named =
            |name: &str| line.get(name.len()) == Some(&b':') && line.starts_with(name.as_bytes());
        if let Some((name, field)) = fields.iter_mut().find(|(name, _)| is_named(name)) {
            **field =
                Some(Fields { file, words: words(&line[name.len() + 1..]) }.bytes(0, name, 1024)?);
            missing = missing.saturating_sub(1);
        }
        if missing == 0 {
            break;
        }
    }
    Ok(())
}

/// Adds what `/proc/PID/status` has: the peak size, and a resident size that is more exact.
pub fn status(text: &[u8], process: &mut Process) -> Parsed<()> {
    sizes(
        "status",
        text,
        &mut [("VmPeak", &mut process.peak_virtual_size), ("VmRSS", &mut process.rss)],
    )
}

/// Adds the proportional size from `/proc/PID/smaps_rollup`.
pub fn smaps_rollup(text: &[u8], process: &mut Process) -> Parsed<()> {
    sizes("smaps_rollup", text, &mut [("Pss", &mut process.pss)])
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

/// The variables in which launchers give a process its rank. An MPI launcher's come first, as it
/// may itself have been started by Slurm.
const RANK_VARIABLES: [&[u8]; 4] =
    [b"OMPI_COMM_WORLD_RANK=", b"PMI_RANK=", b"PMIX_RANK=", b"SLURM_PROCID="];

/// The rank in some whole variables, after how far down the list its variable is.
pub(crate) fn best_rank(text: &[u8]) -> Option<(usize, u32)> {
    let ranks = text.split(|&byte| byte == 0).filter_map(|variable| {
        let mut values = RANK_VARIABLES.iter().map(|name| variable.strip_prefix(*name)).enumerate();
        values.find_map(|(index, value)| Some((index, number(value?)?.try_into().ok()?)))
    });
    ranks.min()
}

/// The rank that Open MPI, Hydra, PMIx or Slurm has put in `/proc/PID/environ`, if any has.
pub fn environ(text: &[u8]) -> Option<u32> {
    best_rank(text).map(|(_, rank)| rank)
}
