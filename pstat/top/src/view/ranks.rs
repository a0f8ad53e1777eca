//! The views with a row for each rank, and for each node.

use super::layout::{Layout, Sort};
use super::table::Column;
use crate::record::{Host, Record, Sample};
use crate::text::{self, bytes, known, name, percent};

/// A share of now, which a stale sample does not have.
pub fn current(record: &Record, share: Option<f64>) -> Option<f64> {
    share.filter(|_| !record.stale)
}

/// The records in the order of node and rank.
pub fn records(samples: &[Sample]) -> Vec<&Record> {
    let mut records: Vec<&Record> = samples.iter().flat_map(|sample| &sample.records).collect();
    records.sort_by_key(|record| (&record.node, record.rank, record.pid));
    records
}

pub fn sort_key(record: &Record, sort: Sort) -> Option<f64> {
    match sort {
        Sort::Cpu | Sort::Node => current(record, record.cpu_percent),
        Sort::Wait => current(record, record.wait_percent),
        Sort::Memory => record.rss_bytes.map(|size| size as f64),
        Sort::Time => Some(record.cpu_time_ms as f64),
    }
}

/// The age of each row's sample, if they are merged.
pub fn ages<T>(rows: &[T], record: impl Fn(&T) -> &Record) -> Option<Column> {
    let age = |row: &T| {
        format!(
            "{}{}",
            known(record(row).age_ms.map(text::duration)),
            if record(row).stale { "!" } else { "" }
        )
    };
    rows.iter().any(|row| record(row).age_ms.is_some()).then(|| Column::new("Age", 8, rows, age))
}

pub fn ranks(samples: &[Sample], layout: &Layout) -> Vec<Column> {
    let mut rows = records(samples);
    layout.order(&mut rows, |record, sort| sort_key(record, sort));
    let rows = &rows;
    let state = |r: &&Record| {
        if r.stale { '?' } else { pstat::State::from_letter(r.state).letter() }.to_string()
    };
    let has_nodes = rows.iter().any(|r| r.node != rows[0].node);
    let has_children = rows.iter().any(|r| r.processes > Some(1));
    let sorted = |sort, priority| if layout.sort == sort { 8 } else { priority };
    let mut columns = vec![
        Column::new("Nodename", if has_nodes { 8 } else { 2 }, rows, |r| name(&r.node)).text(),
        Column::new("Command", 8, rows, |r| name(&r.command)).text(),
        Column::new("Rank", 9, rows, |r| known(r.rank)),
        Column::new("Pid", if rows.iter().any(|r| r.rank.is_none()) { 8 } else { 4 }, rows, |r| {
            r.pid.to_string()
        }),
        Column::new("CPU%", 9, rows, |r| percent(current(r, r.cpu_percent))),
        Column::bars(4, rows, |r| current(r, r.cpu_percent)),
        Column::new("State", 3, rows, state),
        Column::new("Time", sorted(Sort::Time, 3), rows, |r| text::cpu_time(r.cpu_time_ms)),
        Column::new("Pri", 1, rows, |r| known(r.priority)),
        Column::new("#threads", 4, rows, |r| known(r.threads)),
        Column::new("Vsize", 1, rows, |r| bytes(r.virtual_bytes)),
        Column::new("RSS", 9, rows, |r| bytes(r.rss_bytes)),
        Column::new("Peak Vsize", 1, rows, |r| bytes(r.peak_virtual_bytes)),
        Column::new("Shr Size", 7, rows, |r| bytes(r.pss_bytes)),
        Column::new("Processor", 1, rows, |r| known(r.processor)),
        Column::new("Wait%", sorted(Sort::Wait, 6), rows, |r| percent(current(r, r.wait_percent))),
        Column::new("#procs", if has_children { 3 } else { 1 }, rows, |r| known(r.processes)),
        Column::new("Allowed", 2, rows, |r| known(r.affinity.as_deref().map(name))).text(),
        Column::new("Job", 5, rows, |r| known(r.job.as_deref().map(name))).text(),
    ];
    columns.extend(ages(rows, |record| record));
    columns
}

pub fn nodes(samples: &[Sample], layout: &Layout) -> Vec<Column> {
    let mut rows: Vec<&Sample> =
        samples.iter().filter(|sample| !sample.records.is_empty()).collect();
    let sum = |sample: &Sample, sort| {
        sample.records.iter().filter_map(|record| sort_key(record, sort)).reduce(|a, b| a + b)
    };
    layout.order(&mut rows, |sample, sort| sum(sample, sort));
    let rows = &rows;
    let host = |title, priority, cell: fn(&Host) -> String| {
        Column::new(title, priority, rows, |sample| {
            sample.host.as_deref().filter(|_| !sample.is_stale()).map_or("-".into(), cell)
        })
    };
    let mut columns = vec![
        Column::new("Nodename", 9, rows, |sample| name(&sample.source.node)).text(),
        Column::new("Ranks", 8, rows, |sample| sample.records.len().to_string()),
        Column::new("CPU%", 9, rows, |sample| percent(sum(sample, Sort::Cpu))),
        Column::new("Wait%", 6, rows, |sample| percent(sum(sample, Sort::Wait))),
        Column::new("RSS", 9, rows, |sample| {
            bytes(sum(sample, Sort::Memory).map(|size| size as u64))
        }),
        host("Cores", 7, |host| known(host.cores)),
        host("Busy%", 6, |host| percent(host.busy_percent)),
        host("Load", 3, |host| known(host.load.map(|load| format!("{load:.2}")))),
        host("Memory", 3, |host| bytes(host.memory_bytes)),
        host("Available", 5, |host| bytes(host.available_bytes)),
        host("Mem Limit", 4, |host| bytes(host.memory_limit_bytes)),
        host("Quota%", 7, |host| percent(host.cpu_limit_percent)),
        host("Throttled%", 7, |host| percent(host.throttled_percent)),
    ];
    columns.extend(ages(rows, |sample| &sample.records[0]));
    columns
}
