//! From files to records, in the order of their times.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::assembly::Assembly;
use crate::record::{FORMAT, LONGEST_LINE, Record, Sample};
use crate::text;
use crate::warnings::warn;

/// Bad lines of one input that are each reported.
const COMPLAINTS: u64 = 10;

pub struct Input {
    name: String,
    reader: BufReader<File>,
    is_live: bool,
    line: Vec<u8>,
    number: u64,
    bad_lines: u64,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let (name, file) = if path == Path::new("-") {
            ("standard input".into(), std::io::stdin().as_fd().try_clone_to_owned().map(File::from))
        } else {
            (format!("{path:?}"), File::open(path))
        };
        let file = file.with_context(|| format!("cannot open {name}"))?;
        let kind = file.metadata()?.file_type();
        ensure!(!kind.is_dir(), "{name} is a directory: name the logs in it");
        Ok(Self {
            name,
            reader: BufReader::new(file),
            is_live: !kind.is_file(),
            line: Vec::new(),
            number: 0,
            bad_lines: 0,
        })
    }

    /// Whether it is a pipe, whose lines come as they are written.
    pub fn is_live(&self) -> bool {
        self.is_live
    }

    /// The next record. What cannot be read is reported and counted.
    fn next(&mut self) -> Option<Record> {
        loop {
            match self.read_line() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => {
                    self.bad_lines += 1;
                    warn(format_args!("cannot read {}: {error}", self.name));
                    return None;
                }
            }
            // Logs that were joined have a byte-order mark wherever one began.
            let line =
                self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii();
            match (!line.is_empty()).then(|| parse(line)) {
                Some(Ok(record)) => return Some(record),
                Some(Err(error)) => {
                    self.bad_lines += 1;
                    if self.bad_lines <= COMPLAINTS {
                        let cause = text::sentence(
                            &error.to_string().replace(" at line 1 column", " at column"),
                        );
                        warn(format_args!(
                            "{}: line {} is not a sample: {cause}",
                            self.name, self.number
                        ));
                    }
                }
                None => {}
            }
        }
    }

    /// Returns false at the end. After an error the rest of the input is of no use.
    fn read_line(&mut self) -> Result<bool> {
        self.line.clear();
        self.number += 1;
        let length =
            (&mut self.reader).take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut self.line)?;
        match self.line[..] {
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0xfd, b'7', b'z', ..]
                if self.number == 1 =>
            {
                bail!("it is compressed: unpack it into a pipe, as with zcat")
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] if self.number == 1 => {
                bail!("it is in UTF-16: save it as UTF-8")
            }
            _ => ensure!(length <= LONGEST_LINE, "line {} is longer than 64 KiB", self.number),
        }
        Ok(length > 0)
    }
}

fn parse(line: &[u8]) -> Result<Record> {
    #[derive(serde::Deserialize)]
    struct Version {
        format: u32,
    }
    let record = serde_json::from_str::<Record>(str::from_utf8(line).context("it is not UTF-8")?);
    let format = match &record {
        Ok(record) => record.format,
        Err(_) if line.windows(3).any(|join| join == b"}\r{") => {
            bail!("its lines end with CR alone: convert them to LF")
        }
        Err(_) => serde_json::from_slice::<Version>(line)?.format,
    };
    ensure!(format == FORMAT, "its format is {format}, and this pstat-top reads only {FORMAT}");
    Ok(record?)
}

/// Gives `take` every sample of the inputs, the earliest first, and returns the number of bad lines.
pub fn read(mut inputs: Vec<Input>, mut take: impl FnMut(Sample)) -> u64 {
    let mut assembly = Assembly::default();
    let mut next: Vec<Option<Record>> = inputs.iter_mut().map(Input::next).collect();
    let entry = |index: usize, record: &Option<Record>| {
        Some(Reverse((record.as_ref()?.time_unix_ms, index)))
    };
    let mut queue: BinaryHeap<_> =
        next.iter().enumerate().filter_map(|(index, record)| entry(index, record)).collect();
    while let Some(Reverse((_, index))) = queue.pop() {
        assembly.add(next[index].take().expect("what is queued has been read"), &mut take);
        next[index] = inputs[index].next();
        queue.extend(entry(index, &next[index]));
    }
    assembly.finish(&mut take);
    inputs.iter().map(|input| input.bad_lines).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::log::Latest;
    use crate::summary::Summary;
    use crate::view::{self, Layout, Sort, View};

    fn extreme() -> impl Strategy<Value = u64> {
        prop_oneof![0..3_u64, 999..1002_u64, 60_000..60_002_u64, Just(u64::MAX)]
    }

    prop_compose! {
        fn line()(
            numbers in prop::array::uniform6(extreme()),
            small in prop::array::uniform4(prop_oneof![0..3_u32, Just(u32::MAX)]),
            share in prop::sample::select(&[0.0, 50.0, -1.0, 1e308, -1e308][..]),
            name in "[a<\u{1b}\u{9b}\u{ffff}界]{0,3}",
            is_new: bool,
        ) -> String {
            let ([time, size, cpu, rss, interval, elapsed], [pid, rank, threads, watcher]) = (numbers, small);
            let mut line = serde_json::json!({
                "format": 1, "time_unix_ms": time, "sample_size": size, "node": name, "pid": pid, "rank": rank.checked_sub(1),
                "command": name, "state": "\u{1b}", "cpu_time_ms": cpu, "cpu_percent": share, "threads": threads, "rss_bytes": rss,
            });
            let added = serde_json::json!({
                "job": name, "watcher": watcher, "interval_ms": interval, "elapsed_ms": elapsed, "start_ms": rss, "wait_percent": share,
                "active_threads": threads, "affinity": name, "batch": pid == 0,
                "thread_list": [{"tid": pid, "name": name, "core": threads, "affinity": "0-4000000000", "cpu_percent": share}],
                "host": {"cores": threads, "core_list": [[threads, share]], "warnings": [{"kind": name, "text": name}]},
            });
            line.as_object_mut().unwrap().extend(added.as_object().unwrap().clone().into_iter().filter(|_| is_new));
            line.to_string()
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 96, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_log_causes_a_panic_or_reaches_the_terminal(lines in prop::collection::vec(line(), 0..12), width in 1..100_usize) {
            let (mut assembly, mut latest, mut summary) = (Assembly::default(), Latest::default(), Summary::new(true, false));
            let mut take = |sample: Sample| {
                summary.add(&sample);
                latest.add(sample);
            };
            lines.iter().for_each(|line| assembly.add(parse(line.as_bytes()).unwrap(), &mut take));
            assembly.finish(&mut take);
            let (samples, _) = latest.take(None);
            for view in [View::Ranks, View::Threads, View::Cores, View::Nodes] {
                let page = view::page(&samples, &Layout { view, sort: Sort::Cpu, is_reversed: false, has_timestamp: true }, Some(width));
                for line in page.notes.iter().chain(&page.warnings).chain(&page.table) {
                    prop_assert!(text::width(line) <= width && !line.contains(char::is_control), "{:?}", line);
                }
            }
            let (report, svg) = (summary.reports().map(|report| report.to_text(None)).collect::<String>(), summary.to_svg());
            prop_assert!(!(report + &svg).contains(|c: char| c.is_control() && c != '\n'));
            prop_assert!(roxmltree::Document::parse(&svg).is_ok() && !svg.contains("NaN"), "{}", svg);
        }
    }
}
