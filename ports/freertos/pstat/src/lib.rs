//! A [`pstat::Module`] over the task list of FreeRTOS. Link `pstat_freertos.c` with it.
//!
//! Each task is a process with one thread, and its pid is its task number, which is never reused. A query
//! suspends the scheduler while the kernel walks all its tasks and their stacks. Call it from a task.

#![no_std]

use core::ffi::c_int;
use core::num::NonZeroU64;
use core::time::Duration;

use pstat::{Detail, Error, Memory, Module, Name, Node, Pid, Process, State, Thread};

/// `ENOBUFS`, for more tasks than `pstatconfigMAX_TASKS`.
const TOO_MANY_TASKS: Error = Error::Os(105);
/// Tasks that one walk of the kernel's list yields.
const BATCH: usize = 8;

/// `struct pstat_freertos_task`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Task {
    run_time: u64,
    now: u64,
    number: u32,
    priority: u32,
    state: u8,
    name: [u8; 31],
}

unsafe extern "C" {
    fn pstat_freertos_tasks(first: u32, tasks: *mut Task, capacity: c_int) -> c_int;
}

/// The tasks from number `first` on, as many as fit.
fn read(first: u32, buffer: &mut [Task]) -> Result<&[Task], Error> {
    // SAFETY: it writes at most that many tasks.
    let count = unsafe { pstat_freertos_tasks(first, buffer.as_mut_ptr(), buffer.len() as c_int) };
    usize::try_from(count).ok().and_then(|count| buffer.get(..count)).ok_or(TOO_MANY_TASKS)
}

fn each_task(mut visit: impl FnMut(&Task)) -> Result<(), Error> {
    let (mut buffer, mut next) = ([Task::default(); BATCH], Some(0));
    while let Some(first) = next {
        let tasks = read(first, &mut buffer)?;
        tasks.iter().for_each(&mut visit);
        next = tasks.get(BATCH - 1).and_then(|last| last.number.checked_add(1));
    }
    Ok(())
}

/// What the kernel cannot say itself.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    counter_hz: NonZeroU64,
    node: Name,
    memory: fn() -> Memory,
}

impl Config {
    /// For a kernel whose run-time counter advances so many times a second.
    pub fn new(counter_hz: NonZeroU64) -> Self {
        Self { counter_hz, node: Name::default(), memory: Memory::default }
    }

    /// The node's name.
    pub fn node_name(self, name: &str) -> Self {
        Self { node: Name::new(name), ..self }
    }

    /// Where the node's memory figures come from, such as `xPortGetFreeHeapSize`. Not every heap has them.
    pub fn memory(self, memory: fn() -> Memory) -> Self {
        Self { memory, ..self }
    }
}

/// The module.
#[derive(Clone, Debug)]
pub struct FreeRtos(Config);

impl FreeRtos {
    fn duration(&self, counts: u64) -> Duration {
        let hz = self.0.counter_hz;
        let nanos = u128::from(counts % hz) * 1_000_000_000 / u128::from(hz.get());
        Duration::new(counts / hz, nanos as u32)
    }

    fn describe(&self, task: &Task) -> Process {
        let mut process = Process::new(Pid(task.number));
        process.node = self.0.node.clone();
        process.command = Name::new(task.name.split(|&byte| byte == 0).next().unwrap_or_default());
        process.state = State::from_letter(task.state.into());
        process.cpu_time = self.duration(task.run_time);
        process.priority = task.priority.try_into().ok();
        process.threads = Some(1);
        process.sample_time = self.duration(task.now);
        process
    }
}

impl Module for FreeRtos {
    type Config = Config;

    fn init(config: Config) -> Result<Self, Error> {
        read(0, &mut []).map(|_| Self(config))
    }

    fn process(&self, pid: Pid, _: Detail) -> Result<Process, Error> {
        match read(pid.0, &mut [Task::default()])? {
            [task] if task.number == pid.0 => Ok(self.describe(task)),
            _ => Err(Error::Gone),
        }
    }

    fn pids(&self, visit: &mut dyn FnMut(Pid)) -> Result<(), Error> {
        each_task(|task| visit(Pid(task.number)))
    }

    fn processes(&self, _: Detail, visit: &mut dyn FnMut(&Process)) -> Result<(), Error> {
        each_task(|task| visit(&self.describe(task)))
    }

    fn threads(
        &self,
        pid: Pid,
        detail: Detail,
        visit: &mut dyn FnMut(&Thread),
    ) -> Result<(), Error> {
        let (process, mut thread) = (self.process(pid, detail)?, Thread::new(pid, pid.0));
        (thread.name, thread.state) = (process.command, process.state);
        (thread.cpu_time, thread.sample_time) = (process.cpu_time, process.sample_time);
        thread.priority = process.priority;
        visit(&thread);
        Ok(())
    }

    fn node(&self) -> Result<Node, Error> {
        let now = read(0, &mut [Task::default()])?.first().map_or(0, |task| task.now);
        let mut node = Node::default();
        (node.name, node.memory) = (self.0.node.clone(), (self.0.memory)());
        node.sample_time = self.duration(now);
        Ok(node)
    }
}
