//! The trace: JSON in the Trace Event Format, with its events in the order of their times.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

pub(super) const VERSION: u32 = 1;

/// The file's `otherData`.
#[derive(Serialize, Deserialize)]
pub(super) struct Summary {
    /// The version of this format.
    pub(super) keel_trace: u32,
    /// The length of the run, in microseconds.
    pub(super) duration: f64,
    pub(super) lost_events: u64,
}

/// What a slice is. It is an event's `cat`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Category {
    Parallel,
    Implicit,
    Task,
    Work,
    Barrier,
    Reduction,
    Taskwait,
    Lock,
    Sleep,
    Drain,
    /// An arrow from where a task was made, or from a task that it depends on.
    Creation,
    Dependence,
    #[serde(other)]
    Other,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Arguments<'a> {
    /// For a region and its implicit tasks: a number that no other region of the process has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) region: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) threads: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) thread_num: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) iterations: Option<u64>,
    /// For an end: the slice was cut short by the end of the recording, or by lost events.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unfinished: Option<bool>,
    /// For metadata.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<Cow<'a, str>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Event<'a> {
    /// `B` and `E` for a slice, `s` and `f` for an arrow, `i` for an instant and `M` for metadata.
    pub(super) ph: char,
    pub(super) pid: u32,
    pub(super) tid: u32,
    /// Microseconds from the start of the run.
    pub(super) ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cat: Option<Category>,
    #[serde(borrow, skip_serializing_if = "str::is_empty")]
    pub(super) name: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub(super) bp: Option<char>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(super) args: Option<Arguments<'a>>,
}

/// What the names of the program's own threads begin with.
pub(super) const INITIAL_THREAD: &str = "initial";

/// Writes a trace, with an event on each line.
pub(super) struct Writer<W> {
    out: W,
    separator: &'static str,
}

impl<W: Write> Writer<W> {
    pub(super) fn new(mut out: W, summary: &Summary) -> io::Result<Self> {
        let summary = serde_json::to_string(summary)?;
        write!(out, "{{\"displayTimeUnit\":\"ns\",\"otherData\":{summary},\"traceEvents\":[")?;
        Ok(Self { out, separator: "\n" })
    }

    pub(super) fn write(&mut self, event: &Event<'_>) -> io::Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.out.write_all(b"\n]}\n")?;
        self.out.flush()
    }
}

/// A trace that has been checked to be one of Keel's.
pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    pub(super) summary: Summary,
}

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Top {
            #[serde(rename = "otherData")]
            summary: Summary,
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        ensure!(
            !bytes.starts_with(&bomp_tools::format::CHUNK),
            "it is a recording: `keel convert` makes a trace of that"
        );
        let Top { summary } =
            serde_json::from_slice(bytes).context("it is not a trace from Keel")?;
        ensure!(
            summary.keel_trace <= VERSION,
            "it has format {}, which is a later Keel's",
            summary.keel_trace
        );
        Ok(Self { bytes, summary })
    }

    /// Gives `each` the events, without keeping them.
    pub(super) fn for_each(&self, each: &mut dyn FnMut(Event<'_>)) -> Result<()> {
        Ok(serde_json::Deserializer::from_slice(self.bytes).deserialize_map(Events(each))?)
    }
}

/// Visits the file's object, and the array of events in that.
struct Events<'a>(&'a mut dyn FnMut(Event<'_>));

impl<'de> DeserializeSeed<'de> for Events<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Events<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of events")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "traceEvents" {
                map.next_value_seed(Events(self.0))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<(), A::Error> {
        while let Some(event) = events.next_element()? {
            self.0(event);
        }
        Ok(())
    }
}
