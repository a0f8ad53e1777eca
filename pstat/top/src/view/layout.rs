//! What is shown, and in which order.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum View {
    Ranks,
    Threads,
    Cores,
    Nodes,
}

impl View {
    pub fn needs_threads(self) -> bool {
        matches!(self, Self::Threads | Self::Cores)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Sort {
    Cpu,
    Node,
    Memory,
    Time,
    Wait,
}

pub struct Layout {
    pub view: View,
    pub sort: Sort,
    pub is_reversed: bool,
    pub has_timestamp: bool,
}

impl Layout {
    /// Orders rows that are in the order of their nodes. `key` gives the figure to sort by, the greatest first.
    pub fn order<T>(&self, rows: &mut [T], key: impl Fn(&T, Sort) -> Option<f64>) {
        if self.sort != Sort::Node {
            let key = |row: &T| key(row, self.sort).unwrap_or(-1.0);
            rows.sort_by(|a, b| key(b).total_cmp(&key(a)));
        }
        if self.is_reversed {
            rows.reverse();
        }
    }
}
