use core::fmt;

use crate::{CgroupUsage, CommandLine, Core, Device, Error, Node, Pid, Process, Thread};

/// A source of statistics.
///
/// [`init`](Self::init) makes the value and [`finalize`](Self::finalize) consumes it, so there is no way to
/// query too early or too late, or to finalize twice:
///
/// ```compile_fail,E0382
/// fn too_late(module: impl pstat::Module) {
///     let _ = module.finalize();
///     let _ = module.node();
/// }
/// ```
///
/// Queries also work through `&dyn Module`. They never panic and never allocate.
pub trait Module {
    /// What the module needs to start.
    type Config
    where
        Self: Sized;

    /// Starts the module.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if it cannot work on this system.
    fn init(config: Self::Config) -> Result<Self, Error>
    where
        Self: Sized;

    /// Samples the process that has `pid` now. Every field must come from that one process.
    ///
    /// # Errors
    ///
    /// [`Error::Gone`] if there is none, and [`Error::NotPermitted`] if it, or a `detail`, is hidden from the
    /// caller. A field that the process or the system does not have is `None`, and no error.
    fn process(&self, pid: Pid, detail: Detail) -> Result<Process, Error>;

    /// Calls `visit` with the pid of every process that the caller can see. It may query the module.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] by default, here and for threads, command lines, cores and control groups.
    fn pids(&self, visit: &mut dyn FnMut(Pid)) -> Result<(), Error> {
        let _ = visit;
        Err(Error::Unsupported)
    }

    /// Calls `visit` with a sample of every process that the caller can see. It may query the module.
    ///
    /// A process that ends meanwhile is left out, and a `detail` that is hidden is `None`. The peak
    /// sizes are only promised with [`Detail::PEAKS`].
    ///
    /// # Errors
    ///
    /// The first failure of any other kind. The other processes have been visited by then.
    fn processes(&self, detail: Detail, visit: &mut dyn FnMut(&Process)) -> Result<(), Error> {
        let mut outcome = Ok(());
        self.pids(&mut |pid| {
            let sample = self.process(pid, detail).or_else(|error| match error {
                Error::NotPermitted => self.process(pid, Detail::empty()),
                other => Err(other),
            });
            outcome =
                outcome.and(sample.map(|process| visit(&process)).or_else(Error::unless_unseen));
        })?;
        outcome
    }

    /// Calls `visit` with a sample of each thread of a process. It may query the module.
    ///
    /// # Errors
    ///
    /// As for [`process`](Self::process). A thread that ends meanwhile is left out.
    fn threads(
        &self,
        pid: Pid,
        detail: Detail,
        visit: &mut dyn FnMut(&Thread),
    ) -> Result<(), Error> {
        let _ = (pid, detail, visit);
        Err(Error::Unsupported)
    }

    /// Reads as much of a process's command line as fits in `buffer`.
    ///
    /// # Errors
    ///
    /// As for [`process`](Self::process).
    fn command_line<'b>(&self, pid: Pid, buffer: &'b mut [u8]) -> Result<CommandLine<'b>, Error> {
        let _ = (pid, buffer);
        Err(Error::Unsupported)
    }

    /// Samples the control group that a process is in.
    ///
    /// # Errors
    ///
    /// As for [`process`](Self::process).
    fn cgroup(&self, pid: Pid) -> Result<CgroupUsage, Error> {
        let _ = pid;
        Err(Error::Unsupported)
    }

    /// Calls `visit` with a sample of each core that is online. It may query the module.
    ///
    /// # Errors
    ///
    /// If the system's figures cannot be read.
    fn cores(&self, visit: &mut dyn FnMut(&Core)) -> Result<(), Error> {
        let _ = visit;
        Err(Error::Unsupported)
    }

    /// Samples the node.
    ///
    /// # Errors
    ///
    /// If the system's figures cannot be read.
    fn node(&self) -> Result<Node, Error>;

    /// Calls `visit` for every disk and network interface. It may query the module. By default there are none.
    ///
    /// # Errors
    ///
    /// If the system's figures cannot be read. Some devices may have been visited by then.
    fn devices(&self, visit: &mut dyn FnMut(Device<'_>)) -> Result<(), Error> {
        let _ = visit;
        Ok(())
    }

    /// Samples a process, the node, or both.
    ///
    /// # Errors
    ///
    /// The first error of any part.
    fn query(&self, query: Query<'_>) -> Result<Sample, Error> {
        let process = query.process.map(|(pid, detail)| self.process(pid, detail));
        let sample = Sample {
            process: process.transpose()?,
            node: query.node.then(|| self.node()).transpose()?,
        };
        if let Some(visit) = query.devices {
            self.devices(visit)?;
        }
        Ok(sample)
    }

    /// Stops the module. Dropping it must release as much; this also tells of a failure.
    ///
    /// # Errors
    ///
    /// If something could not be released. The modules of this crate always succeed.
    fn finalize(self) -> Result<(), Error>
    where
        Self: Sized,
    {
        Ok(())
    }
}

bitflags::bitflags! {
    /// The fields of a [`Process`] or a [`Thread`] that are slow to get, and so are only promised on request.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Detail: u32 {
        /// [`Process::pss`]. Linux walks all the process's page tables for it.
        const PSS = 1;
        /// [`Process::rank`] and [`Process::launch`]. On Linux they come from the process's environment.
        const RANK = 1 << 1;
        /// [`Process::peak_rss`], [`Process::peak_virtual_size`], and on Linux an `rss` that is exact to
        /// the page. [`Module::process`] gives these unasked.
        const PEAKS = 1 << 2;
        /// [`Process::affinity`] and [`Thread::affinity`].
        const AFFINITY = 1 << 3;
        /// [`Process::switches`] and [`Thread::switches`]. Linux has a file for each thread's.
        const SWITCHES = 1 << 4;
        /// [`Process::io`] and [`Thread::io`].
        const IO = 1 << 5;
        /// [`Process::faults`] and [`Thread::faults`]. Linux gives these unasked.
        const FAULTS = 1 << 6;
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Detail {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Detail({=u32:#b})", self.bits());
    }
}

/// What [`Module::query`] is to sample.
#[derive(Default)]
#[must_use]
pub struct Query<'a> {
    process: Option<(Pid, Detail)>,
    node: bool,
    devices: Option<&'a mut dyn FnMut(Device<'_>)>,
}

impl<'a> Query<'a> {
    /// Asks for nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks for a process.
    pub fn process(mut self, pid: Pid, detail: Detail) -> Self {
        self.process = Some((pid, detail));
        self
    }

    /// Asks for the node.
    pub fn node(mut self) -> Self {
        self.node = true;
        self
    }

    /// Asks for `visit` to be called with each disk and network interface.
    pub fn devices(mut self, visit: &'a mut dyn FnMut(Device<'_>)) -> Self {
        self.devices = Some(visit);
        self
    }
}

impl fmt::Debug for Query<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query")
            .field("process", &self.process)
            .field("node", &self.node)
            .field("devices", &self.devices.is_some())
            .finish()
    }
}

/// The answer to a [`Query`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Sample {
    /// The process, if it was asked for.
    pub process: Option<Process>,
    /// The node, if it was asked for.
    pub node: Option<Node>,
}
