//! Turns records into a trace's slices and arrows.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io::{self, Write};
use std::rc::Rc;

use bomp_tools::format::{Kind, Record};

use super::dependences::{Ending, Point, Siblings};
use super::file::{Arguments, Category, Event, INITIAL_THREAD, Writer};
use super::names::Names;
use super::recording::{self, Recording, ThreadKey};

/// Writes all of a recording, whose run is between these times.
pub(super) fn write(
    out: Writer<impl Write>,
    recording: &Recording<'_>,
    names: Names<'_>,
    (start, end): (u64, u64),
) -> io::Result<()> {
    let mut converter =
        Converter { out, start, names, regions: HashMap::new(), tasks: HashMap::new(), arrows: 0 };
    converter.merge(recording, end)?;
    converter.out.finish()
}

/// Something that a thread has begun.
struct Slice {
    /// If it is a task: the dependences among its children, and for an explicit one where its end is to be noted.
    siblings: Option<Siblings>,
    ending: Option<Ending>,
    region: Option<u64>,
}

struct Thread {
    key: ThreadKey,
    slices: Vec<Slice>,
    /// Among the children of its initial task.
    siblings: Siblings,
    /// The task that it has made last.
    child: u64,
    time: u64,
    is_named: bool,
}

/// A task that has been made, and has not started.
struct Waiting {
    made: Point,
    ending: Ending,
    predecessors: Vec<Ending>,
}

struct Converter<'a, W> {
    out: Writer<W>,
    start: u64,
    names: Names<'a>,
    /// By process and number: the names of the regions that are under way, and the tasks that wait.
    regions: HashMap<(u32, u64), Rc<str>>,
    tasks: HashMap<(u32, u64), Waiting>,
    arrows: u64,
}

impl<W: Write> Converter<'_, W> {
    /// Converts all threads' records, in the order of their times.
    fn merge(&mut self, recording: &Recording<'_>, end: u64) -> io::Result<()> {
        let new = |key| Thread {
            key,
            slices: Vec::new(),
            siblings: Siblings::default(),
            child: 0,
            time: self.start,
            is_named: false,
        };
        let mut threads = Vec::from_iter(
            recording
                .threads
                .iter()
                .map(|(&key, runs)| (new(key), recording::records(runs).peekable())),
        );
        let mut queue = BinaryHeap::from_iter((0..threads.len()).map(|index| Reverse((0, index))));
        while let Some(Reverse((time, index))) = queue.pop() {
            let (thread, records) = &mut threads[index];
            while let Some(next) =
                records.next_if(|next| next.is_none_or(|record| record.time <= time))
            {
                match next {
                    Some(record) => self.convert(thread, record)?,
                    None => self.cut(thread, true)?,
                }
            }
            queue.extend(records.peek().copied().flatten().map(|next| Reverse((next.time, index))));
        }
        threads.iter_mut().try_for_each(|(thread, _)| {
            thread.time = end;
            self.cut(thread, false)
        })
    }

    fn event(&self, ph: char, pid: u32, (tid, time): Point) -> Event<'static> {
        Event { ph, pid, tid, ts: time.saturating_sub(self.start) as f64 / 1e3, ..Event::default() }
    }

    /// Ends all of a thread's slices, as its events have been lost or have ended.
    fn cut(&mut self, thread: &mut Thread, is_gap: bool) -> io::Result<()> {
        let (pid, here) = (thread.key.0, (thread.key.1, thread.time));
        for _ in thread.slices.drain(..) {
            let args = Some(Arguments { unfinished: Some(true), ..Arguments::default() });
            self.out.write(&Event { args, ..self.event('E', pid, here) })?;
        }
        if is_gap {
            self.out.write(&Event { name: "events were lost".into(), ..self.event('i', pid, here) })
        } else {
            Ok(())
        }
    }

    fn arrow(&mut self, cat: Category, pid: u32, from: Point, to: Point) -> io::Result<()> {
        self.arrows += 1;
        let (cat, id, name) = (
            Some(cat),
            Some(self.arrows),
            if cat == Category::Creation { "makes" } else { "precedes" },
        );
        self.out.write(&Event { cat, id, name: name.into(), ..self.event('s', pid, from) })?;
        self.out.write(&Event {
            cat,
            id,
            name: name.into(),
            bp: Some('e'),
            ..self.event('f', pid, to)
        })
    }

    fn convert(&mut self, thread: &mut Thread, record: Record) -> io::Result<()> {
        thread.time = thread.time.max(record.time);
        let ((pid, tid), value) = (thread.key, record.value);
        let here = (tid, thread.time);
        match record.kind {
            Kind::Thread if std::mem::replace(&mut thread.is_named, true) => Ok(()),
            Kind::Thread => {
                let name = format!("{} {tid}", if value == 1 { INITIAL_THREAD } else { "worker" });
                let args = Some(Arguments { name: Some(name.into()), ..Arguments::default() });
                self.out.write(&Event {
                    name: "thread_name".into(),
                    args,
                    ..self.event('M', pid, here)
                })
            }
            Kind::Create => {
                thread.child = value;
                self.tasks.insert(
                    (pid, value),
                    Waiting { made: here, ending: Ending::default(), predecessors: Vec::new() },
                );
                Ok(())
            }
            Kind::Depend => {
                let of_task =
                    thread.slices.iter_mut().rev().find_map(|slice| slice.siblings.as_mut());
                if let Some(Waiting { ending, predecessors, .. }) =
                    self.tasks.get_mut(&(pid, thread.child))
                {
                    let siblings = of_task.unwrap_or(&mut thread.siblings);
                    siblings.add(ending, record.address, value, |other| {
                        predecessors.push(other.clone())
                    });
                }
                Ok(())
            }
            Kind::Discard => {
                self.tasks.remove(&(pid, value));
                Ok(())
            }
            Kind::End => {
                // After a gap, the start of a slice may be missing.
                let Some(slice) = thread.slices.pop() else { return Ok(()) };
                // An arrow belongs to the slice that is open at its time.
                slice
                    .ending
                    .inspect(|ending| ending.set(Some((tid, thread.time.saturating_sub(1)))));
                slice.region.map(|region| self.regions.remove(&(pid, region)));
                self.out.write(&self.event('E', pid, here))
            }
            _ => self.begin(thread, record),
        }
    }

    fn begin(&mut self, thread: &mut Thread, record: Record) -> io::Result<()> {
        let ((pid, tid), Record { kind, value, .. }) = (thread.key, record);
        let (cat, word) = match kind {
            Kind::Region => (Category::Parallel, "parallel"),
            Kind::Implicit => (Category::Implicit, ""),
            Kind::Task => (Category::Task, "task"),
            Kind::Loop => (Category::Work, "loop"),
            Kind::Sections => (Category::Work, "sections"),
            Kind::Single => (Category::Work, "single"),
            Kind::Taskloop => (Category::Work, "taskloop"),
            Kind::Barrier => (Category::Barrier, "barrier"),
            Kind::Reduction => (Category::Reduction, "reduction"),
            Kind::Taskwait => (Category::Taskwait, "taskwait"),
            Kind::Taskgroup => (Category::Taskwait, "end of taskgroup"),
            Kind::Lock => (Category::Lock, "wait for lock"),
            Kind::Critical => (Category::Lock, "wait for critical"),
            Kind::Ordered => (Category::Lock, "wait for ordered"),
            Kind::Sleep => (Category::Sleep, "sleep"),
            _ => (Category::Drain, "draining the trace"),
        };
        let (name, args) = if kind == Kind::Implicit {
            let region =
                self.regions.get(&(pid, value)).and_then(|name| name.strip_prefix("parallel "));
            let (threads, thread_num) =
                (Some(record.address as u32), Some((record.address >> 32) as u32));
            (
                region.unwrap_or("implicit task").into(),
                Some(Arguments {
                    region: Some(value),
                    threads,
                    thread_num,
                    ..Arguments::default()
                }),
            )
        } else {
            let (region, iterations) =
                ((kind == Kind::Region).then_some(value), (cat == Category::Work).then_some(value));
            (
                self.names.of(pid, record, word),
                region.or(iterations).map(|_| Arguments {
                    region,
                    iterations,
                    ..Arguments::default()
                }),
            )
        };
        let here = (tid, thread.time);
        self.out.write(&Event {
            cat: Some(cat),
            name: (*name).into(),
            args,
            ..self.event('B', pid, here)
        })?;

        let is_task = matches!(kind, Kind::Implicit | Kind::Task);
        let mut slice =
            Slice { siblings: is_task.then(Siblings::default), ending: None, region: None };
        if kind == Kind::Region {
            self.regions.insert((pid, value), name);
            slice.region = Some(value);
        }
        if let Some(task) = (kind == Kind::Task).then(|| self.tasks.remove(&(pid, value))).flatten()
        {
            self.arrow(Category::Creation, pid, task.made, here)?;
            let mut sources =
                Vec::from_iter(task.predecessors.iter().filter_map(|ending| ending.get()));
            sources.sort_unstable();
            sources.dedup();
            sources
                .into_iter()
                .try_for_each(|source| self.arrow(Category::Dependence, pid, source, here))?;
            slice.ending = Some(task.ending);
        }
        thread.slices.push(slice);
        Ok(())
    }
}
