//! One table from the JSON of many nodes, or from a log.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::output::{Output, warn};
use crate::record::{FORMAT, Record};
use crate::{Options, POLL, Stop};

const LONGEST_LINE: u64 = 64 << 10;
/// Samples of one node that can be arriving at once.
const OVERLAP: usize = 8;
/// Bad lines that are each reported.
const COMPLAINTS: u64 = 10;

type Sample = BTreeMap<u32, Record>;

#[derive(Default)]
struct Node {
    whole: Option<Sample>,
    partial: VecDeque<(u64, Sample)>,
}

#[derive(Default)]
struct Merged {
    nodes: BTreeMap<String, Node>,
    has_changed: bool,
}

impl Merged {
    fn add(&mut self, record: Record) {
        let node = self.nodes.entry(record.node.clone()).or_default();
        let (time, size) = (record.time_unix_ms, record.sample_size);
        let index = node.partial.iter().position(|sample| sample.0 == time).unwrap_or_else(|| {
            node.partial.truncate(OVERLAP);
            node.partial.push_front((time, Sample::new()));
            0
        });
        node.partial[index].1.insert(record.pid, record);
        if node.partial[index].1.len() >= size {
            node.whole = node.partial.remove(index).map(|sample| sample.1);
        }
        self.has_changed = true;
    }

    fn take_records(&mut self) -> Option<Vec<Record>> {
        let samples = self
            .nodes
            .values()
            .filter_map(|node| node.whole.as_ref().or(node.partial.front().map(|x| &x.1)));
        std::mem::take(&mut self.has_changed)
            .then(|| samples.flat_map(Sample::values).cloned().collect())
    }
}

fn parse(line: &[u8]) -> Result<Record> {
    #[derive(serde::Deserialize)]
    struct Version {
        format: u32,
    }
    let Version { format } = serde_json::from_slice(line)?;
    ensure!(format == FORMAT, "its format is {format}, and this pstat-top reads only {FORMAT}");
    Ok(serde_json::from_slice(line)?)
}

/// Reads to the end, and returns the number of bad lines.
fn read(input: File, merged: &Mutex<Merged>) -> Result<u64> {
    let (mut input, mut line, mut bad) = (BufReader::new(input), Vec::new(), 0);
    for number in 1_u64.. {
        line.clear();
        if (&mut input).take(LONGEST_LINE + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        ensure!(line.len() as u64 <= LONGEST_LINE, "line {number} is longer than 64 KiB");
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match (!text.is_empty()).then(|| parse(text)) {
            Some(Ok(record)) => merged.lock().expect("no thread panics").add(record),
            Some(Err(error)) => {
                bad += 1;
                if bad <= COMPLAINTS {
                    let cause = error.to_string().replace(" at line 1 column", " at column");
                    warn(format_args!(
                        "line {number} is not a sample: {}",
                        cause.replace(char::is_control, "?")
                    ));
                }
            }
            None => {}
        }
    }
    Ok(bad)
}

pub fn run(
    path: &Path,
    options: &Options,
    stop: &Stop,
    output: &mut Output<'_>,
) -> Result<ExitCode> {
    static MERGED: Mutex<Merged> =
        Mutex::new(Merged { nodes: BTreeMap::new(), has_changed: false });
    let input = if path == Path::new("-") {
        std::io::stdin().as_fd().try_clone_to_owned().map(File::from)
    } else {
        File::open(path)
    };
    let input = input.with_context(|| format!("cannot open {path:?}"))?;
    let is_live = !options.once && !input.metadata()?.is_file();
    let reader = std::thread::spawn(move || read(input, &MERGED));
    let (mut shown_at, mut has_shown) = (Instant::now(), false);
    loop {
        let is_over = reader.is_finished() || !stop.sleep(POLL, None);
        if is_over || is_live && shown_at.elapsed() >= options.update_rate {
            shown_at = Instant::now();
            let records = MERGED.lock().expect("no thread panics").take_records();
            has_shown |= records.is_some();
            if !records.map_or(Ok(true), |records| output.show(records))? || stop.signal().is_some()
            {
                return Ok(ExitCode::SUCCESS);
            }
        }
        if is_over {
            let bad = reader
                .join()
                .expect("no thread panics")
                .with_context(|| format!("cannot read {path:?}"))?;
            ensure!(bad == 0, "{bad} of the lines could not be read");
            ensure!(has_shown, "the input has no samples");
            return Ok(ExitCode::SUCCESS);
        }
    }
}
