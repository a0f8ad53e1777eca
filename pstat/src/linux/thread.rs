//! One thread's open files.

use super::file::{File, Form, optional};
use super::root::Root;
use super::system;
use crate::{CpuSet, Detail, Error, Pid, RunTimes, Thread, parse};

/// A thread that is sampled again and again, from [`Watch::thread`](super::Watch::thread).
///
/// It holds up to two files open. They stay with the thread, even if its number is given to another.
#[derive(Debug)]
pub struct ThreadWatch {
    root: Root,
    pid: Pid,
    id: u32,
    directory: File,
    schedstat: Option<File>,
}

impl ThreadWatch {
    pub(super) fn open(root: &Root, process: &File, pid: Pid, id: u32) -> Result<Self, Error> {
        let directory = process.inner(format_args!("task/{id}"))?;
        let schedstat = optional(directory.inner(format_args!("schedstat")))?;
        Ok(Self { root: root.clone(), pid, id, directory, schedstat })
    }

    fn file(&self, name: &str) -> Result<File, Error> {
        self.directory.inner(format_args!("{name}"))
    }

    /// How long it has run and waited, in nanoseconds. This is the cheapest read that there is.
    ///
    /// # Errors
    ///
    /// Here and below: [`Error::Gone`] once the thread has ended.
    pub fn run_times(&self) -> Result<Option<RunTimes>, Error> {
        self.schedstat.as_ref().map_or(Ok(None), |file| file.parse(parse::schedstat))
    }

    /// The cores it may run on.
    pub fn affinity(&self) -> Result<Option<CpuSet>, Error> {
        self.root.affinity(self.id, || self.file("status"))
    }

    /// Samples it.
    pub fn sample(&self, detail: Detail) -> Result<Thread, Error> {
        let mut thread = Thread::new(self.pid, self.id);
        if detail.contains(Detail::AFFINITY) {
            thread.affinity = self.affinity()?;
        }
        if detail.contains(Detail::SWITCHES) {
            self.file("status")?
                .read(Form::Whole, |text| parse::switches(text, &mut thread.switches))?;
        }
        let times = self.run_times()?;
        let io = detail.contains(Detail::IO).then(|| self.file("io")?.parse(parse::io));
        // Last, as it also shows that the number was this thread's all along.
        let stat = self.file("stat")?.parse(|text| parse::stat(text, self.root.units))?;
        thread.io = match io {
            // A thread that is ending has given up its memory, and with it the right to its files.
            Some(Err(Error::NotPermitted)) if stat.virtual_size.is_none() => None,
            Some(Err(Error::Gone)) | None => None,
            Some(other) => Some(other?),
        };
        Ok(Thread {
            name: stat.command,
            state: stat.state,
            cpu_time: times.map_or(stat.cpu_time, |times| times.running),
            wait_time: times.map(|times| times.waiting),
            priority: stat.priority,
            processor: stat.processor,
            faults: stat.faults,
            start_time: stat.start_time,
            sample_time: system::uptime(),
            ..thread
        })
    }
}
