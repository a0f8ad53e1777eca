//! One process's open files.

use super::file::{File, Form, optional};
use super::root::Root;
use super::system;
use super::thread::ThreadWatch;
use crate::parse::launch::Variables;
use crate::parse::process::{Environment, fill_from_stat};
use crate::{Detail, Error, Launch, Name, Pid, Process, Switches, parse};

/// A process that is sampled again and again, from [`Linux::watch`](super::Linux::watch).
///
/// It holds one file open, and three once it has been asked for details. They stay with the process,
/// even if its pid is given to another. The environment is read anew only after an `exec`.
///
/// ```
/// use pstat::{Detail, Pid, linux::Linux};
///
/// let mut watch = Linux::new().watch(Pid(std::process::id()))?;
/// let mut process = watch.sample(Detail::empty())?; // one read
/// if process.rss > Some(pstat::Bytes(1 << 20)) {
///     watch.add(Detail::PEAKS | Detail::IO, &mut process)?;
/// }
/// # Ok::<(), pstat::Error>(())
/// ```
#[derive(Debug)]
pub struct Watch {
    root: Root,
    pid: Pid,
    stat: File,
    directory: Option<File>,
    status: Option<File>,
    /// As of the last sample.
    environment: Option<Environment>,
    /// What the environment said, when it was in this place and the program had this name.
    launch: Option<(Environment, Name, Option<Launch>)>,
}

impl Watch {
    /// `detail` is what it will probably be asked for.
    pub(super) fn open(root: &Root, pid: Pid, detail: Detail) -> Result<Self, Error> {
        let needs_more = !detail.difference(Detail::FAULTS).is_empty();
        let directory = needs_more.then(|| root.process_file(pid, "")).transpose()?;
        let stat = match &directory {
            Some(directory) => directory.inner(format_args!("stat"))?,
            None => root.process_file(pid, "stat")?,
        };
        Ok(Self {
            root: root.clone(),
            pid,
            stat,
            directory,
            status: None,
            environment: None,
            launch: None,
        })
    }

    /// Its pid.
    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Samples it. Without details this is one read, and the peak sizes are `None`.
    ///
    /// # Errors
    ///
    /// Here and below: as for [`Module::process`](crate::Module::process).
    pub fn sample(&mut self, detail: Detail) -> Result<Process, Error> {
        let mut process = Process::new(self.pid);
        self.environment =
            self.stat.parse(|text| fill_from_stat(text, self.root.units, &mut process))?;
        (process.node, process.sample_time) = (self.root.node.clone(), system::uptime());
        self.add(detail, &mut process)?;
        Ok(process)
    }

    /// Adds details to the last sample. If some are not permitted, the others are still added.
    pub fn add(&mut self, detail: Detail, process: &mut Process) -> Result<(), Error> {
        let mut outcome = Ok(());
        for part in detail.iter() {
            match self.add_part(part, process) {
                Ok(()) => {}
                // The files of its memory go, or become root's, a moment before the process does.
                Err(error @ (Error::Gone | Error::NotPermitted)) => {
                    let now = self.stat.parse(|text| parse::stat(text, self.root.units))?;
                    if error == Error::NotPermitted && now.virtual_size.is_some() {
                        outcome = Err(error);
                    }
                }
                Err(error) => return Err(error),
            }
        }
        outcome
    }

    fn add_part(&mut self, part: Detail, process: &mut Process) -> Result<(), Error> {
        let has_memory = process.virtual_size.is_some();
        match part {
            Detail::PEAKS if has_memory => {
                let status = match self.status.take() {
                    Some(status) => status,
                    None => self.file("status")?,
                };
                self.status
                    .insert(status)
                    .read(Form::Whole, |text| parse::status(text, process))?;
            }
            // This file and `environ` belong to the memory that the process had when they were
            // opened, so they cannot be kept: they would fail after an `exec`.
            Detail::PSS if has_memory => {
                self.file("smaps_rollup")?
                    .read(Form::Whole, |text| parse::smaps_rollup(text, process))?;
            }
            Detail::RANK if has_memory => {
                process.launch = self.launch(&process.command)?;
                process.rank = process.launch.as_ref().map(|launch| launch.rank);
            }
            Detail::IO => process.io = Some(self.file("io")?.parse(parse::io)?),
            Detail::AFFINITY => {
                let (root, pid) = (self.root.clone(), self.pid);
                process.affinity = root.affinity(pid.0, || self.file("status"))?;
            }
            Detail::SWITCHES => process.switches = self.switches()?,
            _ => {}
        }
        Ok(())
    }

    fn launch(&mut self, command: &Name) -> Result<Option<Launch>, Error> {
        if let Some((place, name, launch)) = &self.launch
            && Some(*place) == self.environment
            && name == command
        {
            return Ok(launch.clone());
        }
        let mut variables = Variables::default();
        self.file("environ")?.read(Form::Records, |text| {
            variables.add(text);
            Ok(())
        })?;
        let launch = variables.finish();
        self.launch = self.environment.map(|place| (place, command.clone(), launch.clone()));
        Ok(launch)
    }

    fn switches(&mut self) -> Result<Option<Switches>, Error> {
        let tasks = self.file("task")?;
        let mut sum = Ok(None);
        tasks.numbered_entries(|id| {
            let mut own = None;
            let status = tasks.inner(format_args!("{id}/status"));
            let read = status
                .and_then(|file| file.read(Form::Whole, |text| parse::switches(text, &mut own)));
            sum = optional(read)
                .and(sum)
                .map(|sum: Option<Switches>| sum.into_iter().chain(own).reduce(Switches::plus));
        })?;
        sum
    }

    /// Calls `visit` with the identifier of each of its threads.
    pub fn thread_ids(&mut self, visit: &mut dyn FnMut(u32)) -> Result<(), Error> {
        self.file("task")?.numbered_entries(visit)
    }

    /// Starts to watch one of its threads.
    pub fn thread(&mut self, id: u32) -> Result<ThreadWatch, Error> {
        let (root, pid) = (self.root.clone(), self.pid);
        ThreadWatch::open(&root, self.directory()?, pid, id)
    }

    pub(super) fn file(&mut self, name: &str) -> Result<File, Error> {
        self.directory()?.inner(format_args!("{name}"))
    }

    /// Fails if the process has been reaped.
    pub(super) fn check(&self) -> Result<(), Error> {
        self.stat.parse(|_| Ok(()))
    }

    fn directory(&mut self) -> Result<&File, Error> {
        let directory = match self.directory.take() {
            Some(directory) => directory,
            None => {
                let directory = self.root.process_file(self.pid, "")?;
                // If the process is still there, the pid was not another's a moment ago.
                self.check()?;
                directory
            }
        };
        Ok(self.directory.insert(directory))
    }
}
