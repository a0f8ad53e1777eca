//! The directory that holds `proc` and `sys`, and what depends on whose they are.

use super::file::{File, Form, optional};
use super::system;
use crate::parse::fields::{lines, number, value};
use crate::parse::{self, Units};
use crate::{CpuSet, Error, Name, Pid};

/// What every sample needs to know of the system.
#[derive(Clone, Debug)]
pub(super) struct Root {
    /// It goes before every path, and is empty for the caller's own system.
    pub(super) path: &'static str,
    pub(super) node: Name,
    pub(super) units: Units,
    /// Whether the numbers in its `proc` mean the same to the caller's system calls.
    has_own_pids: bool,
}

impl Root {
    pub(super) fn read(path: &'static str) -> Result<Self, Error> {
        let path = path.trim_end_matches('/');
        let node = if path.is_empty() { system::host_name() } else { host_name_under(path)? };
        let mut has_own_pids = false;
        if let Some(status) = optional(File::open(format_args!("{path}/proc/self/status")))? {
            // The line has a number for each namespace from this `proc`'s down to the caller's.
            status.read(Form::Whole, |text| {
                has_own_pids |=
                    value(text, "NSpid").and_then(number) == Some(system::own_pid().0.into());
                Ok(())
            })?;
        }
        Ok(Self { path, node, units: system::units(), has_own_pids })
    }

    /// Opens a file of the node.
    pub(super) fn node_file(&self, name: &str) -> Result<File, Error> {
        optional(File::open(format_args!("{}/proc/{name}", self.path)))?.ok_or(Error::Unsupported)
    }

    /// Opens a process's file, or with an empty name its directory.
    pub(super) fn process_file(&self, pid: Pid, name: &str) -> Result<File, Error> {
        let open = || File::open(format_args!("{}/proc/{pid}/{name}", self.path));
        match open() {
            // With `hidepid=2` others' processes have no directories. One that has only just got
            // this pid is there on a second try.
            Err(Error::Gone) if self.has_own_pids && system::exists(pid) => match open() {
                Err(Error::Gone) if system::exists(pid) => Err(Error::NotPermitted),
                other => other,
            },
            other => other,
        }
    }

    /// The counters of the network. `proc/net` leads to the reader's own, and process 1 has the host's.
    pub(super) fn network(&self) -> Result<File, Error> {
        if self.path.is_empty() {
            return self.node_file("net/dev");
        }
        self.node_file("1/net/dev").or_else(|error| {
            match File::open_unless_link(format_args!("{}/proc/net", self.path)) {
                Ok(copy) => optional(copy.inner(format_args!("dev")))?.ok_or(Error::Unsupported),
                Err(Error::Os(libc::ELOOP)) => Err(Error::NotPermitted),
                Err(_) => Err(error),
            }
        })
    }

    /// A thread's mask, from the cheap system call where that means the same thread.
    pub(super) fn affinity(
        &self,
        thread: u32,
        status: impl FnOnce() -> Result<File, Error>,
    ) -> Result<Option<CpuSet>, Error> {
        let mut set = self.has_own_pids.then(|| system::affinity(thread)).flatten();
        if set.is_none() {
            status()?.read(Form::Whole, |text| {
                set = value(text, "Cpus_allowed_list").map(parse::cpu_list).transpose()?.or(set);
                Ok(())
            })?;
        }
        Ok(set)
    }
}

/// The kernel's own file is the last choice: through any mount it has the reader's host name.
fn host_name_under(path: &str) -> Result<Name, Error> {
    for place in ["etc/hostname", "proc/1/root/etc/hostname", "proc/sys/kernel/hostname"] {
        let name = File::open(format_args!("{path}/{place}")).and_then(|file| {
            file.parse(|text| {
                let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
                let mut lines = lines(text).map(<[u8]>::trim_ascii);
                Ok(lines.find(|line| !matches!(line, [] | [b'#', ..])).map(Name::new))
            })
        });
        match name {
            Ok(Some(name)) => return Ok(name),
            Err(error) if is_out_of_files(error) => return Err(error),
            _ => {}
        }
    }
    Ok(Name::default())
}

pub(super) fn is_out_of_files(error: Error) -> bool {
    matches!(error, Error::Os(libc::EMFILE | libc::ENFILE))
}
