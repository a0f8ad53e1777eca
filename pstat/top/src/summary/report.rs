//! The summary of one job, as text or JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use super::jobs::{Job, Kind, Row};
use crate::record::FORMAT;
use crate::text::{self, bytes, counted, known, name, percent};
use crate::view::{self, Column};

/// Warnings that the text has. A large job has the same on every node.
const MOST_WARNINGS: usize = 6;

/// The README has the fields.
#[derive(Serialize)]
pub struct Report {
    format: u32,
    job: Option<String>,
    start_unix_ms: u64,
    elapsed_ms: u64,
    cpu_time_ms: u64,
    cores: u64,
    efficiency_percent: Option<f64>,
    imbalance: Option<f64>,
    peak_bytes: Option<u64>,
    ranks: Vec<RankReport>,
    nodes: Vec<NodeReport>,
    warnings: Vec<WarningReport>,
}

#[derive(Serialize)]
struct RankReport {
    rank: Option<u32>,
    node: String,
    command: String,
    cpu_time_ms: u64,
    cpu_percent: Option<f64>,
    wait_percent: Option<f64>,
    peak_rss_bytes: Option<u64>,
}

#[derive(Default, Serialize)]
struct NodeReport {
    node: String,
    ranks: usize,
    cores: u64,
    cpu_time_ms: u64,
    peak_bytes: Option<u64>,
}

#[derive(Serialize)]
struct WarningReport {
    node: String,
    kind: String,
    text: String,
    samples_percent: f64,
}

fn share(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| (1000.0 * part / whole).round() / 10.0)
}

impl Report {
    pub(super) fn new(job: &Job, rows: &[Row]) -> Self {
        let mut rows: Vec<&Row> = job.rows.iter().map(|&index| &rows[index]).collect();
        // A batch script is a rank while the job has no other of that number.
        let has_first = rows.iter().any(|row| row.kind == Kind::Rank && row.rank == Some(0));
        rows.retain(|row| match row.kind {
            Kind::Process => job.ranks.is_empty(),
            Kind::Batch => !has_first,
            Kind::Rank => true,
        });
        rows.sort_by_key(|row| (row.rank, &row.node, row.first_time));
        let elapsed_ms = job.last_time - job.first_time;
        let largest = job.exact.as_ref().and_then(|exact| exact.largest_bytes);

        let mut nodes = BTreeMap::<&str, NodeReport>::new();
        for row in &rows {
            let (node, placement) = (nodes.entry(&row.node).or_default(), &job.nodes[&row.node]);
            node.ranks += 1;
            node.cores =
                placement.peak_threads.min(placement.cores.unwrap_or(u32::MAX)).max(1).into();
            node.cpu_time_ms = node.cpu_time_ms.saturating_add(row.cpu_ms);
            node.peak_bytes =
                node.peak_bytes.max(placement.peak_bytes).max(row.peak_bytes).max(largest);
        }
        let nodes: Vec<NodeReport> = nodes
            .into_iter()
            .map(|(name, node)| NodeReport { node: name.into(), ..node })
            .collect();
        let sampled_ms = nodes.iter().map(|node| node.cpu_time_ms).fold(0, u64::saturating_add);
        // The system has not counted processes that outlive the command, or that nobody waited for.
        let cpu_time_ms = sampled_ms.max(job.exact.as_ref().map_or(0, |exact| exact.cpu_ms));
        let used_cores = (cpu_time_ms as f64 / elapsed_ms.max(1) as f64 - 0.05).ceil() as u64;
        let cores = nodes.iter().map(|node| node.cores).sum::<u64>().max(used_cores).max(1);
        let most_ms = rows.iter().map(|row| row.cpu_ms).max().unwrap_or(0);
        let has_balance = rows.len() > 1 && sampled_ms > 0;

        let mut warnings = Vec::new();
        for (node, placement) in &job.nodes {
            warnings.extend(placement.warnings.iter().map(|(kind, (count, text))| WarningReport {
                node: node.to_string(),
                kind: kind.clone(),
                text: text.clone(),
                samples_percent: share(*count as f64, placement.samples as f64).unwrap_or(0.0),
            }));
        }
        warnings.sort_by(|a, b| {
            b.samples_percent
                .total_cmp(&a.samples_percent)
                .then((&a.node, &a.kind).cmp(&(&b.node, &b.kind)))
        });

        let rank = |row: &&Row| {
            let span = (row.last_time - row.first_time) as f64;
            RankReport {
                rank: row.rank,
                node: row.node.to_string(),
                command: row.command.to_string(),
                cpu_time_ms: row.cpu_ms,
                cpu_percent: share(row.cpu_ms as f64, span),
                wait_percent: row.wait_ms.and_then(|wait| share(wait, span)),
                peak_rss_bytes: row.peak_bytes.max(largest.filter(|_| job.rows.len() == 1)),
            }
        };
        Self {
            format: FORMAT,
            job: job.name.clone(),
            start_unix_ms: job.first_time,
            elapsed_ms,
            cpu_time_ms,
            cores,
            efficiency_percent: share(cpu_time_ms as f64, elapsed_ms as f64 * cores as f64),
            imbalance: has_balance.then(|| {
                (100.0 * most_ms as f64 * rows.len() as f64 / sampled_ms as f64).round() / 100.0
            }),
            peak_bytes: nodes.iter().map(|node| node.peak_bytes).fold(largest, Option::max),
            ranks: rows.iter().map(rank).collect(),
            nodes,
            warnings,
        }
    }

    fn has_ranks(&self) -> bool {
        self.ranks.iter().any(|row| row.rank.is_some())
    }

    fn headline(&self) -> Vec<String> {
        let who = |row: &RankReport| {
            row.rank.map_or_else(|| name(&row.command), |rank| format!("rank {rank}"))
        };
        let mut title = self.job.as_ref().map_or("Job".into(), |job| format!("Job {}", name(job)));
        if self.has_ranks() {
            title += &format!(
                " of {} on {}",
                counted(self.ranks.len(), "rank"),
                counted(self.nodes.len(), "node")
            );
        }
        let mut lines = vec![format!("{title}, from {}", text::timestamp(self.start_unix_ms))];
        let mut add = |label: &str, value: String| lines.push(format!("{label:<22}{value}"));
        add("Elapsed time", text::duration(self.elapsed_ms));
        add("Processor time", text::duration(self.cpu_time_ms));
        let efficiency = self
            .efficiency_percent
            .map(|share| format!("{share:.1}% of {}", counted(self.cores as usize, "core")));
        add("Processor efficiency", known(efficiency));
        let mut peak = bytes(self.peak_bytes);
        if let Some(node) = self
            .nodes
            .iter()
            .rev()
            .max_by_key(|node| node.peak_bytes)
            .filter(|_| self.peak_bytes.is_some())
        {
            peak += &format!(" on {}", name(&node.node));
        }
        if let Some(row) = self
            .ranks
            .iter()
            .rev()
            .max_by_key(|row| row.peak_rss_bytes)
            .filter(|_| self.ranks.len() > 1)
        {
            peak += &format!(", {} in {}", bytes(row.peak_rss_bytes), who(row));
        }
        add("Peak memory", peak);
        let (most, least) = (
            self.ranks.iter().rev().max_by_key(|row| row.cpu_time_ms),
            self.ranks.iter().min_by_key(|row| row.cpu_time_ms),
        );
        if let (Some(ratio), Some(most), Some(least)) = (self.imbalance, most, least) {
            let low = ratio * least.cpu_time_ms as f64 / most.cpu_time_ms as f64;
            add(
                "Imbalance",
                format!(
                    "{} used {ratio:.2} times the mean; {} used {low:.2} times",
                    who(most),
                    who(least)
                ),
            );
        }
        for warning in self.warnings.iter().take(MOST_WARNINGS) {
            let text = view::warning_text(&warning.node, &warning.text);
            lines.push(format!(
                "Warning, in {:.0}% of the samples: {text}",
                warning.samples_percent.max(1.0)
            ));
        }
        if self.warnings.len() > MOST_WARNINGS {
            lines.push(format!(
                "And {}.",
                counted(self.warnings.len() - MOST_WARNINGS, "more warning")
            ));
        }
        lines
    }

    /// `room` is the terminal's width, if it goes to one.
    pub fn to_text(&self, room: Option<usize>) -> String {
        let mut lines: Vec<String> = self
            .headline()
            .iter()
            .flat_map(|line| text::wrap(line, room.unwrap_or(usize::MAX)))
            .collect();
        let (ranks, nodes) = (&self.ranks, &self.nodes);
        let mut table =
            |columns| lines.extend([String::new()].into_iter().chain(view::lines(columns, room)));
        if !ranks.is_empty() {
            table(vec![
                Column::new("Rank", 9, ranks, |row| known(row.rank)),
                Column::new("Nodename", 7, ranks, |row| name(&row.node)).text(),
                Column::new("Command", 6, ranks, |row| name(&row.command)).text(),
                Column::new("Time", 5, ranks, |row| text::duration(row.cpu_time_ms)),
                Column::new("CPU%", 9, ranks, |row| percent(row.cpu_percent)),
                Column::bars(4, ranks, |row| row.cpu_percent),
                Column::new("Wait%", 6, ranks, |row| percent(row.wait_percent)),
                Column::new("Peak RSS", 9, ranks, |row| bytes(row.peak_rss_bytes)),
            ]);
        }
        if nodes.len() > 1 {
            let efficiency = |node: &NodeReport| {
                share(node.cpu_time_ms as f64, self.elapsed_ms as f64 * node.cores as f64)
            };
            table(vec![
                Column::new("Nodename", 9, nodes, |node| name(&node.node)).text(),
                Column::new(
                    if self.has_ranks() { "Ranks" } else { "Processes" },
                    6,
                    nodes,
                    |node| node.ranks.to_string(),
                ),
                Column::new("Cores", 6, nodes, |node| node.cores.to_string()),
                Column::new("Time", 5, nodes, |node| text::duration(node.cpu_time_ms)),
                Column::new("Efficiency%", 8, nodes, |node| percent(efficiency(node))),
                Column::new("Peak memory", 9, nodes, |node| bytes(node.peak_bytes)),
            ]);
        }
        lines.join("\n") + "\n"
    }
}
