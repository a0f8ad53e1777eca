//! The views of threads against cores.

use std::collections::BTreeMap;

use pstat::CpuSet;

use super::layout::{Layout, Sort};
use super::ranks::{ages, current, records, sort_key};
use super::table::Column;
use crate::record::{Record, Sample, ThreadRecord};
use crate::text::{self, known, name, percent};

pub const LEGEND: &str = "Cores: # it runs there, - it may, . it may not";
/// The view of cores leaves out threads that want one for less of the time than this, in percent.
const ACTIVE: f64 = 5.0;

/// A character for each core, or for each run of `step` cores.
fn map(thread: &ThreadRecord, cores: u32, step: u32) -> String {
    let list = thread.affinity.as_deref().unwrap_or_default().trim_end_matches('…');
    let allowed = pstat::parse::cpu_list(list.as_bytes()).unwrap_or_default();
    let cell = |first: u32| match first..first + step {
        run if thread.core.is_some_and(|core| run.contains(&core)) => '#',
        run if run.clone().any(|core| allowed.contains(core)) => '-',
        _ => '.',
    };
    (0..cores).step_by(step as usize).map(cell).collect()
}

pub fn threads(samples: &[Sample], layout: &Layout, room: Option<usize>) -> Vec<Column> {
    let mut rows: Vec<(&Record, &ThreadRecord)> = Vec::new();
    for record in records(samples) {
        let start = rows.len();
        rows.extend(record.thread_list.iter().map(|thread| (record, thread)));
        rows[start..].sort_by_key(|(_, thread)| thread.tid);
    }
    layout.order(&mut rows, |(record, thread), sort| match sort {
        Sort::Cpu => current(record, thread.cpu_percent),
        Sort::Wait => current(record, thread.wait_percent),
        _ => sort_key(record, sort),
    });
    let rows = &rows;
    let listed = samples
        .iter()
        .flat_map(|sample| &sample.host)
        .flat_map(|host| &host.core_list)
        .map(|core| core.0);
    let last = listed
        .chain(rows.iter().filter_map(|(_, thread)| thread.core))
        .max()
        .unwrap_or(0)
        .min(CpuSet::CAPACITY - 1);
    let cells = room.unwrap_or(usize::MAX).saturating_sub(48).clamp(8, 256) as u32;
    let step = (last + 1).div_ceil(cells).next_power_of_two();
    let title =
        if step == 1 { format!("Cores 0-{last}") } else { format!("Cores 0-{last}, {step} each") };
    let has_nodes = rows.iter().any(|(record, _)| record.node != rows[0].0.node);
    let mut columns = vec![
        Column::new("Nodename", if has_nodes { 8 } else { 1 }, rows, |(record, _)| {
            name(&record.node)
        })
        .text(),
        Column::new("Rank", 9, rows, |(record, _)| known(record.rank)),
        Column::new("Tid", 5, rows, |(_, thread)| thread.tid.to_string()),
        Column::new("Thread", 4, rows, |(_, thread)| name(&thread.name)).text(),
        Column::new("CPU%", 9, rows, |(record, thread)| {
            percent(current(record, thread.cpu_percent))
        }),
        Column::new("Wait%", 7, rows, |(record, thread)| {
            percent(current(record, thread.wait_percent))
        }),
        Column::new("Core", 9, rows, |(_, thread)| known(thread.core)),
        Column::new("Allowed", 3, rows, |(_, thread)| known(thread.affinity.as_deref().map(name)))
            .text(),
        Column::new(&title, 9, rows, |(_, thread)| map(thread, last + 1, step)).text(),
    ];
    columns.extend(ages(rows, |(record, _)| record));
    columns
}

/// A core, and the threads on it that want it.
struct Core<'a> {
    first: &'a Record,
    id: u32,
    busy: Option<f64>,
    threads: Vec<(&'a Record, &'a ThreadRecord)>,
}

impl Core<'_> {
    fn sum(&self, share: fn(&ThreadRecord) -> Option<f64>) -> Option<f64> {
        current(
            self.first,
            Some(
                self.threads
                    .iter()
                    .filter_map(|(_, thread)| share(thread))
                    .fold(0.0, |sum, share| sum + share),
            ),
        )
    }

    fn owners(&self) -> String {
        let owner = |same: &[(&Record, &ThreadRecord)]| {
            let record = same[0].0;
            let owner =
                record.rank.map_or_else(|| name(&record.command), |rank| format!("rank {rank}"));
            if same.len() > 1 {
                format!("{owner} ({})", text::counted(same.len(), "thread"))
            } else {
                owner
            }
        };
        self.threads
            .chunk_by(|a, b| std::ptr::eq(a.0, b.0))
            .map(owner)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

pub fn cores(samples: &[Sample], layout: &Layout) -> Vec<Column> {
    let mut rows = Vec::new();
    for sample in samples {
        let (Some(host), Some(first)) = (&sample.host, sample.records.first()) else { continue };
        let mut active = BTreeMap::<Option<u32>, Vec<_>>::new();
        for record in &sample.records {
            let is_active = |thread: &&ThreadRecord| {
                thread.cpu_percent.unwrap_or(0.0) + thread.wait_percent.unwrap_or(0.0) >= ACTIVE
            };
            record
                .thread_list
                .iter()
                .filter(is_active)
                .for_each(|thread| active.entry(thread.core).or_default().push((record, thread)));
        }
        rows.extend(host.core_list.iter().map(|&(id, busy)| Core {
            first,
            id,
            busy: current(first, busy),
            threads: active.remove(&Some(id)).unwrap_or_default(),
        }));
    }
    layout.order(&mut rows, |core, sort| {
        if sort == Sort::Wait { core.sum(|thread| thread.wait_percent) } else { core.busy }
    });
    let rows = &rows;
    let has_nodes = rows.iter().any(|core| core.first.node != rows[0].first.node);
    let mut columns = vec![
        Column::new("Nodename", if has_nodes { 8 } else { 1 }, rows, |core| name(&core.first.node))
            .text(),
        Column::new("Core", 9, rows, |core| core.id.to_string()),
        Column::new("Busy%", 9, rows, |core| percent(core.busy)),
        Column::bars(5, rows, |core| core.busy),
        Column::new("CPU%", 6, rows, |core| percent(core.sum(|thread| thread.cpu_percent))),
        Column::new("Wait%", 7, rows, |core| percent(core.sum(|thread| thread.wait_percent))),
    ];
    columns.extend(ages(rows, |core| core.first));
    columns.push(Column::new("Active threads", 9, rows, Core::owners).text());
    columns
}
