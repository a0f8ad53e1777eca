//! The module for Linux.
//!
//! ```
//! use pstat::{Detail, Module, Pid, linux::Linux};
//!
//! let linux = Linux::new();
//! let process = linux.process(Pid(std::process::id()), Detail::PSS)?;
//! println!("{} has {:?} of the node's {:?}", process.command, process.pss, linux.node()?.memory.total);
//! # Ok::<(), pstat::Error>(())
//! ```

mod cgroup;
mod file;

use core::time::Duration;

use file::{File, Form, Kept};

use crate::parse::{self, Units};
use crate::{Cgroup, Detail, Device, Error, Malformed, Module, Name, Node, Pid, Process};

/// Processes whose files are kept open, three for each.
const KEPT: usize = 64;
/// How long a cgroup's limits are taken to stay the same. Reading them takes many files.
const LIMITS_LAST: Duration = Duration::from_secs(1);

/// A process's open files. They stay with that process, even if its pid is given to another.
#[derive(Debug)]
struct Watched {
    pid: Pid,
    node: Name,
    units: Units,
    directory: File,
    stat: File,
    status: File,
}

#[derive(Debug)]
struct System {
    name: Name,
    loadavg: File,
    meminfo: File,
    limits: Option<(Duration, Cgroup)>,
}

/// Statistics from `/proc`. Any number of threads may query it at once.
///
/// It keeps the files of the node and of up to 64 processes open, which is at most 194, and closes
/// them if the system runs out. A cgroup's limits may be up to a second old.
#[derive(Debug)]
pub struct Linux {
    root: &'static str,
    system: Kept<System>,
    processes: [Kept<Watched>; KEPT],
}

impl Default for Linux {
    fn default() -> Self {
        Self::new()
    }
}

impl Linux {
    /// The module. It opens nothing until it is asked, so it can be a `static`.
    pub const fn new() -> Self {
        Self::under("")
    }

    /// The module for a `proc` and a `sys` that are in another directory, such as a host's in a
    /// container.
    pub const fn under(root: &'static str) -> Self {
        Self { root, system: Kept::new(), processes: [const { Kept::new() }; KEPT] }
    }

    /// Opens a file of the node.
    fn open(&self, name: &str) -> Result<File, Error> {
        let unsupported = |error| if error == Error::Gone { Error::Unsupported } else { error };
        File::open(format_args!("{}/proc/{name}", self.root)).map_err(unsupported)
    }

    fn watch(&self, pid: Pid) -> Result<Watched, Error> {
        let directory = File::open(format_args!("{}/proc/{pid}", self.root))?;
        let (stat, status) = (directory.inner(c"stat")?, directory.inner(c"status")?);
        Ok(Watched { pid, node: file::host_name(), units: file::units(), directory, stat, status })
    }

    /// Runs a query, and again with no files kept if there were too few.
    fn sparing_files<T>(&self, mut query: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
        match query() {
            Err(Error::Os(libc::EMFILE | libc::ENFILE)) => {
                self.processes.iter().for_each(|kept| kept.with(|watched| *watched = None));
                query()
            }
            other => other,
        }
    }

    fn query_process(
        &self,
        kept: &mut Option<Watched>,
        pid: Pid,
        detail: Detail,
    ) -> Result<Process, Error> {
        match kept
            .as_ref()
            .filter(|watched| watched.pid == pid)
            .map(|watched| watched.sample(detail))
        {
            // The pid may be another's by now.
            None | Some(Err(Error::Gone)) => *kept = None,
            Some(answer) => return answer,
        }
        kept.insert(self.watch(pid)?).sample(detail)
    }

    fn query_node(&self, kept: &mut Option<System>) -> Result<Node, Error> {
        let system = match kept {
            Some(system) => system,
            None => {
                let (loadavg, meminfo) = (self.open("loadavg")?, self.open("meminfo")?);
                kept.insert(System { name: file::host_name(), loadavg, meminfo, limits: None })
            }
        };
        let mut node =
            Node { name: system.name.clone(), sample_time: file::uptime(), ..Node::default() };
        system.loadavg.read(Form::Whole, |text| {
            Ok(parse::loadavg(text).map(|load| node.load = Some(load))?)
        })?;
        system.meminfo.read(Form::Whole, |text| Ok(parse::meminfo(text, &mut node.memory)?))?;
        system.limits.take_if(|(time, _)| *time + LIMITS_LAST < node.sample_time);
        node.cgroup =
            system.limits.get_or_insert_with(|| (node.sample_time, cgroup::limits(self.root))).1;
        Ok(node)
    }
}

impl Watched {
    fn sample(&self, detail: Detail) -> Result<Process, Error> {
        let mut parsed = Err(Malformed::new("stat", "pid"));
        self.stat.read(Form::Whole, |text| {
            parsed = parse::stat(text, self.units);
            Ok(())
        })?;
        let mut process = parsed?;
        (process.node, process.sample_time) = (self.node.clone(), file::uptime());
        if process.virtual_size.is_none() {
            return Ok(process);
        }
        self.status.read(Form::Whole, |text| Ok(parse::status(text, &mut process)?))?;
        // These two belong to the memory that the process had when they were opened, so they cannot
        // be kept: they would fail after an `exec`. They are also gone a moment before it is.
        let mut rank = None;
        let read = |name, form, take: &mut dyn FnMut(&[u8]) -> Result<(), Malformed>| match self
            .directory
            .inner(name)
            .and_then(|file| file.read(form, |text| Ok(take(text)?)))
        {
            Err(Error::Gone) => self.stat.read(Form::Whole, |_| Ok(())),
            other => other,
        };
        if detail.contains(Detail::PSS) {
            read(c"smaps_rollup", Form::Whole, &mut |text| {
                parse::smaps_rollup(text, &mut process)
            })?;
        }
        if detail.contains(Detail::RANK) {
            read(c"environ", Form::Records, &mut |text| {
                rank = rank.into_iter().chain(parse::best_rank(text)).min();
                Ok(())
            })?;
        }
        process.rank = rank.map(|(_, rank)| rank);
        Ok(process)
    }
}

impl Module for Linux {
    type Config = ();

    fn init((): ()) -> Result<Self, Error> {
        let module = Self::new();
        module.node().map(|_| module)
    }

    fn process(&self, pid: Pid, detail: Detail) -> Result<Process, Error> {
        let kept = &self.processes[pid.0 as usize % KEPT];
        self.sparing_files(|| kept.with(|kept| self.query_process(kept, pid, detail)))
    }

    fn node(&self) -> Result<Node, Error> {
        self.sparing_files(|| self.system.with(|kept| self.query_node(kept)))
    }

    /// A kernel that was built without disks or networks has none.
    fn devices(&self, visit: &mut dyn FnMut(Device<'_>)) -> Result<(), Error> {
        let read = |name, take: &mut dyn FnMut(&[u8]) -> Result<(), Malformed>| match self
            .sparing_files(|| self.open(name))
        {
            Err(Error::Unsupported) => Ok(()),
            file => file?.read(Form::Lines, |text| Ok(take(text)?)),
        };
        read("diskstats", &mut |text| {
            parse::diskstats(text).try_for_each(|disk| disk.map(|disk| visit(Device::Disk(&disk))))
        })?;
        read("net/dev", &mut |text| {
            parse::net_dev(text)
                .try_for_each(|link| link.map(|link| visit(Device::Interface(&link))))
        })
    }
}
