//! The files of a process. A thread's, in `/proc/PID/task/TID`, have the same formats.

use core::time::Duration;

use memchr::{memchr, memrchr};

use super::fields::{Fields, Parsed, Units, counter, number, sizes, words};
use crate::{Bytes, CpuSet, Faults, Io, Malformed, Name, Pid, Process, RunTimes, State, Switches};

/// Where a process's environment starts and ends. An `exec` moves it.
pub(crate) type Environment = [u64; 2];

/// Reads `/proc/PID/stat`. A zombie or a kernel thread has no sizes.
///
/// # Errors
///
/// Here and in every parser: the field that is missing, is not a number, or does not fit.
pub fn stat(text: &[u8], units: Units) -> Parsed<Process> {
    let mut process = Process::new(Pid(0));
    fill_from_stat(text, units, &mut process).map(|_| process)
}

/// As [`stat`], in place. The environment's place is known only to those who may read it.
pub(crate) fn fill_from_stat(
    text: &[u8],
    units: Units,
    process: &mut Process,
) -> Parsed<Option<Environment>> {
    // The name can have anything in it, but nothing after it has a parenthesis.
    let name = memchr(b'(', text).zip(memrchr(b')', text)).filter(|(open, close)| open < close);
    let (open, close) = name.ok_or(Malformed::new("stat", "comm"))?;
    process.pid = Pid(Fields { file: "stat", words: words(&text[..open]) }.number(0, "pid")?);
    process.command = Name::new(&text[open + 1..close]);

    let mut fields = Fields { file: "stat", words: words(&text[close + 1..]) };
    process.state =
        fields.take(0, "state", |word| Some(State::from_letter((*word.first()?).into())))?;
    process.parent = Some(Pid(fields.number(0, "ppid")?)).filter(|parent| parent.0 != 0);
    process.faults =
        Some(Faults { minor: fields.number(5, "minflt")?, major: fields.number(1, "majflt")? });
    let (user, system): (u64, u64) = (fields.number(1, "utime")?, fields.number(0, "stime")?);
    let total = user.checked_add(system).and_then(|ticks| units.time(ticks));
    process.cpu_time = total.ok_or(Malformed::new("stat", "stime"))?;
    process.system_time = units.time(system);
    let user: u64 = fields.number(0, "cutime")?;
    process.children_time =
        Some(fields.take(0, "cstime", |word| units.time(user.checked_add(number(word)?)?))?);
    process.priority =
        Some(fields.take(0, "priority", |word| str::from_utf8(word).ok()?.parse().ok())?);
    process.threads = Some(fields.number(1, "num_threads")?);
    process.start_time = fields.take(1, "starttime", |word| units.time(number(word)?))?;
    process.virtual_size = Some(fields.bytes(0, "vsize", 1)?).filter(|size| size.0 != 0);
    process.rss = process.virtual_size.and(Some(fields.bytes(0, "rss", units.page_size)?));
    process.processor = fields.number(14, "processor").ok();
    let place = fields.number(10, "env_start").ok().zip(fields.number(0, "env_end").ok());
    Ok(place.map(Environment::from).filter(|[start, end]| start < end))
}

/// Adds the sizes in `/proc/PID/status`: the peaks, and a resident size that is more exact.
pub fn status(text: &[u8], process: &mut Process) -> Parsed<()> {
    let Process { peak_virtual_size, peak_rss, rss, .. } = process;
    sizes("status", text, &mut [("VmPeak", peak_virtual_size), ("VmHWM", peak_rss), ("VmRSS", rss)])
}

/// Sets the context switches that `/proc/PID/status` has, which are those of one thread.
pub fn switches(text: &[u8], switches: &mut Option<Switches>) -> Parsed<()> {
    if let Some(count) = counter("status", text, "voluntary_ctxt_switches")? {
        switches.get_or_insert_default().voluntary = count;
    }
    if let Some(count) = counter("status", text, "nonvoluntary_ctxt_switches")? {
        switches.get_or_insert_default().involuntary = count;
    }
    Ok(())
}

/// Adds the proportional size from `/proc/PID/smaps_rollup`.
pub fn smaps_rollup(text: &[u8], process: &mut Process) -> Parsed<()> {
    sizes("smaps_rollup", text, &mut [("Pss", &mut process.pss)])
}

/// Reads `/proc/PID/io`.
pub fn io(text: &[u8]) -> Parsed<Io> {
    let count = |name| counter("io", text, name)?.ok_or(Malformed::new("io", name));
    Ok(Io {
        read: Bytes(count("rchar")?),
        written: Bytes(count("wchar")?),
        storage_read: Bytes(count("read_bytes")?),
        storage_written: Bytes(count("write_bytes")?),
    })
}

/// Reads `/proc/PID/schedstat`. `None` if it has only zeros, as when the kernel does not count.
pub fn schedstat(text: &[u8]) -> Parsed<Option<RunTimes>> {
    let mut fields = Fields { file: "schedstat", words: words(text) };
    let running = Duration::from_nanos(fields.number(0, "run time")?);
    let waiting = Duration::from_nanos(fields.number(0, "wait time")?);
    let slices: u64 = fields.number(0, "time slices")?;
    Ok((slices != 0).then_some(RunTimes { running, waiting }))
}

/// Reads a list of cores such as `0-3,8`, as `status` and `cpuset.cpus` have.
pub fn cpu_list(text: &[u8]) -> Parsed<CpuSet> {
    let mut set = CpuSet::new();
    for range in text.trim_ascii().split(|&byte| byte == b',').filter(|range| !range.is_empty()) {
        let (first, last) =
            memchr(b'-', range).map_or((range, range), |at| (&range[..at], &range[at + 1..]));
        let core = |digits: &[u8]| u32::try_from(number(digits.trim_ascii())?).ok();
        let ends = core(first).zip(core(last)).filter(|(first, last)| first <= last);
        let (first, last) = ends.ok_or(Malformed::new("list of cores", "range"))?;
        // One core past the capacity is enough to mark the set as cut.
        set.extend(first.min(CpuSet::CAPACITY)..=last.min(CpuSet::CAPACITY));
    }
    Ok(set)
}
