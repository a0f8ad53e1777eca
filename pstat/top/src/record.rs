//! One process in one sample: a row of the table, and a line of JSON.

use pstat::{Name, Process};
use serde::{Deserialize, Serialize};

pub const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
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
}

impl Record {
    pub fn new(process: &Process, earlier: Option<&Process>, time_unix_ms: u64) -> Self {
        let text = |name: &Name| String::from_utf8_lossy(name.as_bytes()).into_owned();
        let share = earlier.and_then(|earlier| process.cpu_percent_since(earlier));
        Self {
            format: FORMAT,
            time_unix_ms,
            sample_size: 1,
            node: text(&process.node),
            pid: process.pid.0,
            rank: process.rank,
            command: text(&process.command),
            state: process.state.letter(),
            cpu_time_ms: process.cpu_time.as_millis() as u64,
            cpu_percent: share.map(|share| f64::from(share.hundredths()) / 100.0),
            priority: process.priority,
            threads: process.threads,
            processor: process.processor,
            virtual_bytes: process.virtual_size.map(|size| size.0),
            peak_virtual_bytes: process.peak_virtual_size.map(|size| size.0),
            rss_bytes: process.rss.map(|size| size.0),
            pss_bytes: process.pss.map(|size| size.0),
        }
    }

    /// The line, in ASCII: JSON would let other control characters through to a terminal.
    pub fn to_json(&self) -> String {
        let json = serde_json::to_string(self).expect("a record has no maps");
        let escape = |unit| {
            if unit < 0x7f { char::from(unit as u8).into() } else { format!("\\u{unit:04x}") }
        };
        json.encode_utf16().map(escape).collect::<String>() + "\n"
    }
}
