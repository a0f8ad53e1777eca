//! The queries, and the files that are kept between them.

use core::time::Duration;

use super::file::{File, Form, optional};
use super::kept::Kept;
use super::listing::{self, Slot};
use super::root::{Root, is_out_of_files};
use super::watch::Watch;
use super::{cgroup, system};
use crate::{
    Cgroup, CgroupUsage, CommandLine, Core, Detail, Device, Error, Module, Name, Node, Pid,
    Process, Thread, parse,
};

/// Processes whose files are kept open, three for each.
const KEPT: usize = 64;
/// How long a cgroup's limits are taken to stay the same. Reading them takes many files.
const LIMITS_LAST: Duration = Duration::from_secs(1);

#[derive(Debug)]
struct NodeFiles {
    name: Name,
    loadavg: File,
    meminfo: File,
    limits: Option<(Duration, Cgroup)>,
}

/// Statistics from `/proc`. Any number of threads may query it at once.
///
/// It keeps the files of the node and of up to 64 processes open, which is at most 194, and closes
/// them if the system runs out. For more processes, the caller keeps them: see [`watch`](Self::watch)
/// and [`processes_in`](Self::processes_in). The limits in [`Node::cgroup`] may be up to a second old.
#[derive(Debug)]
pub struct Linux {
    path: &'static str,
    root: Kept<Root>,
    node: Kept<NodeFiles>,
    processes: [Kept<Watch>; KEPT],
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
    ///
    /// The network is that of process 1. The name comes from `etc/hostname` in that directory, or else
    /// in process 1's root. If neither can be read it comes from `proc/sys/kernel/hostname`, where a
    /// live kernel has the name of the reader's own namespace.
    pub const fn under(root: &'static str) -> Self {
        Self {
            path: root,
            root: Kept::new(),
            node: Kept::new(),
            processes: [const { Kept::new() }; KEPT],
        }
    }

    /// Opens a process's files for the caller to keep.
    ///
    /// # Errors
    ///
    /// As for [`Module::process`].
    pub fn watch(&self, pid: Pid) -> Result<Watch, Error> {
        self.sparing_files(|| Watch::open(&self.root()?, pid, Detail::empty()))
    }

    /// As [`Module::processes`], but keeps files open in `slots`, which makes the next listing about
    /// twice as fast.
    ///
    /// A slot holds one file, or three with details. Processes that find no free slot are still
    /// listed, and all slots are emptied if the system runs out of files.
    ///
    /// ```
    /// use pstat::{Detail, linux::{Linux, Slot}};
    ///
    /// let (linux, mut slots) = (Linux::new(), [const { Slot::new() }; 256]);
    /// for _ in 0..3 {
    ///     linux.processes_in(&mut slots, Detail::empty(), &mut |p| println!("{} {}", p.pid, p.command))?;
    /// }
    /// # Ok::<(), pstat::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Module::processes`].
    pub fn processes_in(
        &self,
        slots: &mut [Slot],
        detail: Detail,
        visit: &mut dyn FnMut(&Process),
    ) -> Result<(), Error> {
        listing::list(&self.sparing_files(|| self.root())?, slots, detail, visit)
    }

    fn root(&self) -> Result<Root, Error> {
        self.root.with(|kept| match kept {
            Some(root) => Ok(root.clone()),
            None => Ok(kept.insert(Root::read(self.path)?).clone()),
        })
    }

    fn open(&self, file: impl Fn(&Root) -> Result<File, Error>) -> Result<File, Error> {
        self.sparing_files(|| file(&self.root()?))
    }

    /// A process's directory, and a file that tells whether it is still there.
    fn open_process(&self, pid: Pid) -> Result<Watch, Error> {
        self.sparing_files(|| Watch::open(&self.root()?, pid, Detail::all()))
    }

    /// Runs a query, and again with no files kept if there were too few.
    fn sparing_files<T>(&self, mut query: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
        match query() {
            Err(error) if is_out_of_files(error) => {
                self.processes.iter().for_each(|kept| kept.with(|watch| *watch = None));
                query()
            }
            other => other,
        }
    }

    fn query_process(
        &self,
        kept: &mut Option<Watch>,
        pid: Pid,
        detail: Detail,
    ) -> Result<Process, Error> {
        match kept.as_mut().filter(|watch| watch.pid() == pid).map(|watch| watch.sample(detail)) {
            // The pid may be another's by now.
            None | Some(Err(Error::Gone)) => *kept = None,
            Some(answer) => return answer,
        }
        kept.insert(Watch::open(&self.root()?, pid, detail)?).sample(detail)
    }

    fn query_node(&self, kept: &mut Option<NodeFiles>) -> Result<Node, Error> {
        let files = match kept {
            Some(files) => files,
            None => {
                let root = self.root()?;
                let (loadavg, meminfo) = (root.node_file("loadavg")?, root.node_file("meminfo")?);
                kept.insert(NodeFiles { name: root.node, loadavg, meminfo, limits: None })
            }
        };
        let mut node =
            Node { name: files.name.clone(), sample_time: system::uptime(), ..Node::default() };
        node.load = Some(files.loadavg.parse(parse::loadavg)?);
        files.meminfo.read(Form::Whole, |text| parse::meminfo(text, &mut node.memory))?;
        node.cgroup = match files.limits {
            Some((time, limits)) if node.sample_time <= time + LIMITS_LAST => limits,
            _ => files.limits.insert((node.sample_time, cgroup::own_limits(self.path)?)).1,
        };
        Ok(node)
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
        self.sparing_files(|| {
            kept.with(|kept| self.query_process(kept, pid, detail | Detail::PEAKS))
        })
    }

    fn pids(&self, visit: &mut dyn FnMut(Pid)) -> Result<(), Error> {
        self.open(|root| root.node_file(""))?.numbered_entries(|pid| visit(Pid(pid)))
    }

    fn processes(&self, detail: Detail, visit: &mut dyn FnMut(&Process)) -> Result<(), Error> {
        self.processes_in(&mut [], detail, visit)
    }

    fn threads(
        &self,
        pid: Pid,
        detail: Detail,
        visit: &mut dyn FnMut(&Thread),
    ) -> Result<(), Error> {
        let (mut watch, mut outcome) = (self.open_process(pid)?, Ok(()));
        self.sparing_files(|| watch.file("task"))?.numbered_entries(|id| {
            let thread = optional(self.sparing_files(|| watch.thread(id)?.sample(detail)));
            outcome = outcome.and(thread.map(|thread| thread.iter().for_each(&mut *visit)));
        })?;
        outcome
    }

    fn command_line<'b>(&self, pid: Pid, buffer: &'b mut [u8]) -> Result<CommandLine<'b>, Error> {
        let file = self.open(|root| root.process_file(pid, "cmdline"))?;
        let length = file.fill(buffer, 0)?;
        let is_cut = length == buffer.len() && file.fill(&mut [0], length)? > 0;
        Ok(CommandLine::new(&buffer[..length], is_cut))
    }

    /// The hierarchies are taken to be where systemd and container engines put them, in `/sys/fs/cgroup`.
    fn cgroup(&self, pid: Pid) -> Result<CgroupUsage, Error> {
        let mut watch = self.open_process(pid)?;
        let Some(membership) = optional(self.sparing_files(|| watch.file("cgroup")))? else {
            return watch.check().and(Err(Error::Unsupported));
        };
        let usage = self.sparing_files(|| cgroup::usage(self.path, &membership))?;
        Ok(CgroupUsage { sample_time: system::uptime(), ..usage })
    }

    fn cores(&self, visit: &mut dyn FnMut(&Core)) -> Result<(), Error> {
        let (units, sample_time) = (system::units(), system::uptime());
        self.open(|root| root.node_file("stat"))?.read(Form::Whole, |text| {
            parse::cores(text, units)
                .try_for_each(|core| core.map(|core| visit(&Core { sample_time, ..core })))
        })
    }

    fn node(&self) -> Result<Node, Error> {
        self.sparing_files(|| self.node.with(|kept| self.query_node(kept)))
    }

    /// A kernel that was built without disks or networks has none.
    fn devices(&self, visit: &mut dyn FnMut(Device<'_>)) -> Result<(), Error> {
        match self.open(|root| root.node_file("diskstats")) {
            Err(Error::Unsupported) => {}
            file => file?.read(Form::Lines, |text| {
                parse::diskstats(text)
                    .try_for_each(|disk| disk.map(|disk| visit(Device::Disk(&disk))))
            })?,
        }
        match self.open(Root::network) {
            Err(Error::Unsupported) => Ok(()),
            file => file?.read(Form::Lines, |text| {
                parse::net_dev(text)
                    .try_for_each(|link| link.map(|link| visit(Device::Interface(&link))))
            }),
        }
    }
}
