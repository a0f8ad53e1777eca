//! Reads what the runtime has recorded. `bomp_tools::format` describes the bytes.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bomp_tools::format::{Header, Module, Record, SIZE};
use memmap2::Mmap;

use crate::files::{map, shown};

/// Above the largest number that Linux gives a process.
const PID_LIMIT: u32 = 1 << 22;

/// The files of a recording, each with the number of its process.
pub(super) fn open(path: &Path) -> Result<Vec<(u32, Mmap)>> {
    let read = |path: &Path| map(path).with_context(|| format!("cannot read {}", shown(path)));
    if !path.is_dir() {
        return Ok(vec![(1, read(path)?)]);
    }
    let mut named = Vec::new();
    for entry in path.read_dir()? {
        let path = entry?.path();
        let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let numbers: Result<Vec<u64>, _> = name.split('-').map(str::parse).collect();
        let Ok(&[pid, started, _]) = numbers.as_deref() else {
            anyhow::bail!("{} is no part of a recording", shown(&path))
        };
        named.push((pid as u32, started, path));
    }
    named.sort();
    // One process may run several programs in turn, and each needs a number of its own.
    let (mut files, mut last, mut turn) = (Vec::new(), None, 0);
    for (pid, started, path) in named {
        match last.replace((pid, started)) {
            Some(earlier) if earlier == (pid, started) => {}
            Some((earlier, _)) if earlier == pid => turn += 1,
            _ => turn = 0,
        }
        files.push((pid.wrapping_add(PID_LIMIT.wrapping_mul(turn)), read(&path)?));
    }
    Ok(files)
}

/// A process's number, and a thread's within that.
pub(super) type ThreadKey = (u32, u32);

/// Records of one thread that follow each other, and whether some were lost just before them.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub(super) follows_gap: bool,
    pub(super) records: &'a [[u8; SIZE]],
}

/// Where everything is in the bytes.
#[derive(Default)]
pub(super) struct Recording<'a> {
    pub(super) threads: BTreeMap<ThreadKey, Vec<Run<'a>>>,
    /// By process, and then by the address at which each ends: its bias and its path.
    pub(super) modules: BTreeMap<u32, BTreeMap<u64, (u64, PathBuf)>>,
    /// Events that are missing.
    pub(super) lost: u64,
    /// Bytes at the ends of files that are not whole chunks, as a process that is killed may leave.
    pub(super) unread: usize,
}

impl<'a> Recording<'a> {
    pub(super) fn index(files: impl IntoIterator<Item = (u32, &'a [u8])>) -> Result<Self> {
        let (mut recording, mut chunks) = (Self::default(), BTreeMap::<ThreadKey, Vec<_>>::new());
        for (pid, all) in files {
            let mut bytes = all;
            while let Some((head, rest)) = bytes.split_first_chunk() {
                let length = if let Some(header) = Header::decode(head) {
                    let records = rest.as_chunks().0;
                    let whole = &records[..records.len().min(header.count as usize)];
                    chunks.entry((pid, header.thread)).or_default().push((header.first, whole));
                    (header.count as usize + header.unused as usize).saturating_mul(SIZE)
                } else if let Some(Module { length, bias, end }) = Module::decode(head) {
                    let Some(path) = rest.get(..length as usize) else { break };
                    recording
                        .modules
                        .entry(pid)
                        .or_default()
                        .insert(end, (bias, OsStr::from_bytes(path).into()));
                    path.len()
                } else {
                    // A file is zeroes until its thread has written the first header.
                    let is_first = bytes.len() == all.len() && *head != [0; SIZE];
                    ensure!(!is_first, "it is not a recording of this version of Keel");
                    break;
                };
                bytes = rest.get(length..).unwrap_or(&rest[rest.len() / SIZE * SIZE..]);
            }
            recording.unread += bytes.len();
        }
        for (key, mut chunks) in chunks {
            chunks.sort_by_key(|chunk| chunk.0);
            let (mut runs, mut next) = (Vec::new(), 0_u64);
            for (first, records) in chunks {
                let new = records.get(next.saturating_sub(first) as usize..).unwrap_or_default();
                recording.lost = recording.lost.saturating_add(first.saturating_sub(next));
                runs.push(Run { follows_gap: first > next, records: new });
                next = next.max(first.saturating_add(records.len() as u64));
            }
            recording.threads.insert(key, runs);
        }
        Ok(recording)
    }

    /// The times of the first and the last event.
    pub(super) fn span(&self) -> Option<(u64, u64)> {
        let ends = self
            .threads
            .values()
            .flatten()
            .flat_map(|run| [run.records.first(), run.records.last()]);
        let times = ends.filter_map(|record| Some(Record::decode(record?)?.time));
        times.clone().min().zip(times.max())
    }
}

/// A thread's records in order, with `None` for a gap or for one that cannot be read.
pub(super) fn records<'a>(runs: &'a [Run<'a>]) -> impl Iterator<Item = Option<Record>> {
    runs.iter().flat_map(|run| {
        run.follows_gap.then_some(None).into_iter().chain(run.records.iter().map(Record::decode))
    })
}

#[cfg(test)]
mod tests {
    use bomp_tools::format::Kind;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn chunk(first: u64, count: u32) -> Vec<u8> {
        let record = |time| Record { kind: Kind::Sleep, time, address: 0, value: 0 }.encode();
        let header = Header { thread: 7, count, unused: 0, first }.encode();
        [header]
            .into_iter()
            .chain((first..first + u64::from(count)).map(record))
            .flatten()
            .collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_event_is_read_once_or_counted_as_lost(chunks in prop::collection::vec((0_u64..40, 1_u32..9), 1..12)) {
            let bytes: Vec<u8> = chunks.iter().flat_map(|&(first, count)| chunk(first, count)).collect();
            let recording = Recording::index([(1, &bytes[..])]).unwrap();
            let given: std::collections::BTreeSet<u64> = chunks.iter().flat_map(|&(first, count)| first..first + u64::from(count)).collect();
            prop_assert!(records(&recording.threads[&(1, 7)]).flatten().map(|record| record.time).eq(given.iter().copied()));
            prop_assert_eq!(recording.lost + given.len() as u64, given.last().unwrap() + 1);
        }

        #[test]
        fn a_cut_recording_keeps_its_whole_events(length in 0_usize..9 * SIZE) {
            let bytes = chunk(0, 8);
            let recording = Recording::index([(1, &bytes[..length])]).unwrap();
            let count: usize = recording.threads.values().map(|runs| records(runs).count()).sum();
            prop_assert_eq!((count, recording.unread), ((length / SIZE).saturating_sub(1), length % SIZE));
        }

        #[test]
        fn damage_gives_no_more_events_than_there_are_bytes_for(at in 0_usize..10 * SIZE, byte: u8) {
            let mut bytes = [chunk(0, 4), chunk(4, 4)].concat();
            bytes[at] = byte;
            if let Ok(recording) = Recording::index([(1, &bytes[..])]) {
                prop_assert!(recording.threads.values().map(|runs| records(runs).flatten().count()).sum::<usize>() <= 9);
            }
        }
    }
}
