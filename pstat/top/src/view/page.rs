//! A table, with what is said above it.

use super::layout::{Layout, View};
use super::{ranks, table, threads};
use crate::record::{Record, Sample, Warning};
use crate::text;

pub struct Page {
    pub notes: Vec<String>,
    /// Only on a terminal.
    pub warnings: Vec<String>,
    /// The heading first.
    pub table: Vec<String>,
}

/// Each warning with its node. A silent node's own are out of date.
pub fn warnings(samples: &[Sample]) -> Vec<(&str, Warning)> {
    let mut all = Vec::new();
    for sample in samples {
        let node = sample.source.node.as_str();
        if sample.is_stale() {
            let age = text::duration(sample.records[0].age_ms.unwrap_or(0));
            let text =
                format!("no sample for {age}: its ranks have ended, or it has stopped reporting");
            all.push((node, Warning { kind: "silent".into(), text }));
        } else {
            all.extend(sample.warnings().iter().map(|warning| (node, warning.clone())));
        }
    }
    all
}

pub fn warning_text(node: &str, warning: &str) -> String {
    format!("{}: {}", text::name(node), text::sentence(warning))
}

/// How far the busiest row is above the mean, if there are several and any is busy.
fn imbalance(samples: &[Sample]) -> Option<String> {
    let records = samples.iter().flat_map(|sample| &sample.records);
    let shares: Vec<(&Record, f64)> = records
        .filter_map(|record| Some((record, ranks::current(record, record.cpu_percent)?)))
        .collect();
    let (most, least) = (
        shares.iter().max_by(|a, b| a.1.total_cmp(&b.1))?,
        shares.iter().min_by(|a, b| a.1.total_cmp(&b.1))?,
    );
    let mean = shares.iter().map(|(_, share)| share).sum::<f64>() / shares.len() as f64;
    let who = |record: &Record| {
        record.rank.map_or(format!("process {}", record.pid), |rank| format!("rank {rank}"))
    };
    (shares.len() > 1 && mean > 0.0).then(|| {
        format!(
            "Imbalance: {} uses {:.2} times the mean of {mean:.1}%; {} uses {:.2} times",
            who(most.0),
            most.1 / mean,
            who(least.0),
            least.1 / mean
        )
    })
}

/// `room` is the terminal's width, if the page goes to one.
pub fn page(samples: &[Sample], layout: &Layout, room: Option<usize>) -> Page {
    let wrap = |text: &String| text::wrap(text, room.unwrap_or(usize::MAX));
    let (mut notes, mut warnings) = (Vec::new(), Vec::new());
    if layout.has_timestamp {
        notes.push(text::timestamp(
            samples
                .iter()
                .map(|sample| sample.time_unix_ms)
                .max()
                .unwrap_or_else(text::now_unix_ms),
        ));
    }
    if room.is_some() {
        notes.extend(if layout.view == View::Threads {
            Some(threads::LEGEND.into())
        } else {
            imbalance(samples)
        });
        warnings.extend(
            self::warnings(samples)
                .iter()
                .map(|(node, warning)| format!("Warning: {}", warning_text(node, &warning.text))),
        );
    }
    let columns = match layout.view {
        View::Ranks => ranks::ranks(samples, layout),
        View::Threads => threads::threads(samples, layout, room),
        View::Cores => threads::cores(samples, layout),
        View::Nodes => ranks::nodes(samples, layout),
    };
    let mut table = table::lines(columns, room);
    if table.len() == 1 && !samples.is_empty() {
        let reason = if samples.iter().all(|sample| sample.records.is_empty()) {
            "No ranks were found. For other processes, use --pid."
        } else {
            "These samples have no threads. Take them with --view threads."
        };
        table.extend(wrap(&reason.into()));
    }
    Page {
        notes: notes.iter().flat_map(wrap).collect(),
        warnings: warnings.iter().flat_map(wrap).collect(),
        table,
    }
}
