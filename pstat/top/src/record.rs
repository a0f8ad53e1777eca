//! Samples, and the JSON that they are kept in.

use serde::{Deserialize, Serialize};

/// A field that has been added since the first release is optional, so that its logs still parse.
pub const FORMAT: u32 = 1;
pub const LONGEST_LINE: usize = 64 << 10;
/// The start of a job's name that is made of its launcher's pid, and so holds on one node only.
pub const LOCAL_JOB: &str = "pid:";

/// One rank or process in one sample: a row of the table, and a line of JSON. The README has the fields.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub time_unix_ms: u64,
    pub sample_size: usize,
    pub node: String,
    pub pid: u32,
    pub rank: Option<u32>,
    pub command: String,
    pub state: char,
    pub cpu_time_ms: u64,
    pub cpu_percent: Option<f64>,
    pub priority: Option<i32>,
    pub threads: Option<u32>,
    pub processor: Option<u32>,
    pub virtual_bytes: Option<u64>,
    pub peak_virtual_bytes: Option<u64>,
    pub rss_bytes: Option<u64>,
    pub pss_bytes: Option<u64>,
    pub peak_rss_bytes: Option<u64>,
    pub job: Option<String>,
    pub processes: Option<u32>,
    pub active_threads: Option<u32>,
    pub wait_percent: Option<f64>,
    pub affinity: Option<String>,
    pub start_ms: Option<u64>,
    pub elapsed_ms: Option<u64>,
    pub watcher: Option<u32>,
    pub interval_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub batch: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub thread_list: Vec<ThreadRecord>,
    /// Only while the record is a line, and the first of its sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Box<Host>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ThreadRecord {
    pub tid: u32,
    pub name: String,
    pub cpu_percent: Option<f64>,
    pub wait_percent: Option<f64>,
    pub core: Option<u32>,
    pub affinity: Option<String>,
}

/// What a sample says of its node.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub cores: Option<u32>,
    pub busy_percent: Option<f64>,
    pub load: Option<f64>,
    pub memory_bytes: Option<u64>,
    pub available_bytes: Option<u64>,
    pub cpu_limit_percent: Option<f64>,
    pub throttled_percent: Option<f64>,
    pub memory_limit_bytes: Option<u64>,
    pub warnings: Vec<Warning>,
    /// Each core's number, and how busy it was.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub core_list: Vec<(u32, Option<f64>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    pub kind: String,
    pub text: String,
}

/// The `pstat-top` that a series of samples comes from. Several can have one host name.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source {
    pub node: String,
    pub id: u64,
}

/// What one `pstat-top` saw at one time.
#[derive(Clone, Default)]
pub struct Sample {
    pub source: Source,
    pub time_unix_ms: u64,
    /// The time between its source's samples, if known.
    pub interval_ms: Option<u64>,
    /// Whether some of its lines are missing.
    pub is_partial: bool,
    pub host: Option<Box<Host>>,
    /// In the order of rank and pid.
    pub records: Vec<Record>,
}

/// How long after a sample its source counts as silent.
pub fn silence_ms(interval_ms: Option<u64>) -> u64 {
    interval_ms.map_or(10_000, |interval| interval.saturating_mul(3).saturating_add(1000))
}

impl Sample {
    pub fn is_stale(&self) -> bool {
        self.records.first().is_some_and(|record| record.stale)
    }

    pub fn warnings(&self) -> &[Warning] {
        self.host.as_ref().map_or(&[], |host| &host.warnings)
    }

    /// Adds its lines to `json`.
    pub fn write_json(&mut self, json: &mut Vec<u8>) {
        let size = self.records.len();
        for (index, record) in self.records.iter_mut().enumerate() {
            record.sample_size = size;
            record.host = self.host.as_ref().filter(|_| index == 0).cloned();
            let start = json.len();
            write_line(record, json);
            // The busiest threads come first.
            while json.len() - start > LONGEST_LINE && !record.thread_list.is_empty() {
                json.truncate(start);
                record.thread_list.truncate(record.thread_list.len() * 3 / 4);
                write_line(record, json);
            }
            record.host = None;
        }
    }
}

/// Adds a line, in ASCII: JSON would let other control characters through to a terminal.
pub fn write_line(value: &impl Serialize, json: &mut Vec<u8>) {
    let start = json.len();
    serde_json::to_writer(&mut *json, value).expect("no record has a map");
    if !json[start..].is_ascii() || json[start..].contains(&0x7f) {
        for unit in String::from_utf8_lossy(&json.split_off(start)).encode_utf16() {
            match unit {
                ..0x7f => json.push(unit as u8),
                _ => json.extend(format!("\\u{unit:04x}").bytes()),
            }
        }
    }
    json.push(b'\n');
}
