//! Records as a table.

use pstat::{Bytes, Name};

use crate::record::Record;

const BAR: usize = 10;

type Column = (&'static str, fn(&Record) -> String);

fn known(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

const COLUMNS: [Column; 14] = [
    ("Nodename", |r| Name::new(&r.node).to_string()),
    ("Command", |r| Name::new(&r.command).to_string()),
    ("Rank", |r| known(r.rank)),
    ("Pid", |r| r.pid.to_string()),
    ("CPU%", |r| known(r.cpu_percent.map(|share| format!("{share:.1}")))),
    ("State", |r| pstat::State::from_letter(r.state).to_string()),
    ("Time", |r| {
        format!(
            "{}:{:02}.{:02}",
            r.cpu_time_ms / 60_000,
            r.cpu_time_ms / 1000 % 60,
            r.cpu_time_ms / 10 % 100
        )
    }),
    ("Pri", |r| known(r.priority)),
    ("#threads", |r| known(r.threads)),
    ("Vsize", |r| known(r.virtual_bytes.map(Bytes))),
    ("RSS", |r| known(r.rss_bytes.map(Bytes))),
    ("Peak Vsize", |r| known(r.peak_virtual_bytes.map(Bytes))),
    ("Shr Size", |r| known(r.pss_bytes.map(Bytes))),
    ("Processor", |r| known(r.processor)),
];

pub fn share(record: &Record) -> f64 {
    record.cpu_percent.unwrap_or(0.0)
}

/// A heading, and a line for each record.
pub fn lines(records: &[Record], has_bars: bool) -> Vec<String> {
    let mut rows = vec![COLUMNS.map(|(title, _)| title.to_owned())];
    rows.extend(records.iter().map(|record| COLUMNS.map(|(_, cell)| cell(record))));
    let widths: [usize; COLUMNS.len()] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let full = records.iter().map(share).fold(100.0, f64::max);
    let line = |(index, row): (usize, &[String; COLUMNS.len()])| {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| match COLUMNS
            [column]
            .0
        {
            "Nodename" | "Command" => format!("{cell:width$}"),
            "CPU%" if has_bars => {
                let filled = index
                    .checked_sub(1)
                    .map_or(0.0, |index| share(&records[index]) / full * BAR as f64);
                format!("{cell:>width$} {:BAR$}", "█".repeat(filled.round() as usize))
            }
            _ => format!("{cell:>width$}"),
        });
        cells.collect::<Vec<_>>().join("  ")
    };
    rows.iter().enumerate().map(line).collect()
}

/// How far the busiest process is above the mean, if there are several and any is busy.
pub fn imbalance(records: &[Record]) -> Option<String> {
    let busiest = records.iter().max_by(|a, b| share(a).total_cmp(&share(b)))?;
    let mean = records.iter().map(share).sum::<f64>() / records.len() as f64;
    let who =
        busiest.rank.map_or(format!("process {}", busiest.pid), |rank| format!("rank {rank}"));
    (records.len() > 1 && mean > 0.0).then(|| {
        format!("Imbalance: {who} uses {:.2} times the mean of {mean:.1}%", share(busiest) / mean)
    })
}
