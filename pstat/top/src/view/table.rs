//! Tables that fit a terminal.

use std::iter::repeat_n;

use crate::text;

const GAP: usize = 2;
const BAR: usize = 10;
/// Names are cut to this before any column that matters is left out, and to half of it at last.
const NAME: usize = 16;
/// Columns of this priority and above matter more than the ends of long names.
const IMPORTANT: u8 = 5;

pub struct Column {
    title: String,
    /// On a narrow terminal the columns of the lowest priority are left out.
    priority: u8,
    is_text: bool,
    cells: Vec<String>,
    width: usize,
}

impl Column {
    /// A column of figures.
    pub fn new<T>(title: &str, priority: u8, rows: &[T], cell: impl FnMut(&T) -> String) -> Self {
        let cells: Vec<String> = rows.iter().map(cell).collect();
        let width = cells.iter().map(|cell| text::width(cell)).fold(text::width(title), usize::max);
        Self { title: title.into(), priority, is_text: false, cells, width }
    }

    /// Aligns it to the left, and lets its cells be cut.
    pub fn text(self) -> Self {
        Self { is_text: true, ..self }
    }

    /// Bars for shares in percent, which only a terminal gets.
    pub fn bars<T>(priority: u8, rows: &[T], share: impl Fn(&T) -> Option<f64>) -> Self {
        let full = rows.iter().filter_map(&share).fold(100.0, f64::max);
        let bar =
            |row: &T| "█".repeat((share(row).unwrap_or(0.0) / full * BAR as f64).round() as usize);
        Self { width: BAR, ..Self::new("", priority, rows, bar).text() }
    }

    fn is_unknown(&self) -> bool {
        !self.cells.is_empty() && self.cells.iter().all(|cell| cell == "-")
    }

    fn narrow(&mut self, width: usize) {
        let width = width.max(text::width(&self.title));
        if self.is_text && !self.title.is_empty() && self.width > width {
            self.cells.iter_mut().for_each(|cell| text::shorten(cell, width));
            self.width = width;
        }
    }
}

fn total(columns: &[Column]) -> usize {
    columns.iter().map(|column| column.width + GAP).sum::<usize>().saturating_sub(GAP)
}

/// Leaves out columns below the priority `limit` until the rest fit, those with no figures first.
fn leave_out(columns: &mut Vec<Column>, room: usize, limit: u8) {
    let worth = |column: &Column| {
        if column.is_unknown() && column.priority < 9 { 0 } else { column.priority }
    };
    while total(columns) > room && columns.len() > 1 {
        let least = columns.iter().map(worth).enumerate().rev().min_by_key(|(_, worth)| *worth);
        match least.filter(|(_, worth)| *worth < limit) {
            Some((index, _)) => columns.remove(index),
            None => return,
        };
    }
}

/// A heading, and a line for each row. `room` is the terminal's width, if they go to one.
pub fn lines(mut columns: Vec<Column>, room: Option<usize>) -> Vec<String> {
    columns.retain(|column| room.is_some() || !column.title.is_empty());
    let room = room.unwrap_or(usize::MAX);
    for (limit, name) in [(IMPORTANT, NAME), (9, NAME / 2), (u8::MAX, 0)] {
        leave_out(&mut columns, room, limit);
        for index in (0..columns.len()).rev() {
            let excess = total(&columns).saturating_sub(room);
            let width = columns[index].width.saturating_sub(excess).max(name);
            columns[index].narrow(width);
        }
    }
    let line = |cell: &dyn Fn(&Column) -> &str| {
        let mut line = String::with_capacity(total(&columns));
        for column in &columns {
            let padding = column.width - text::width(cell(column));
            line.extend(repeat_n(' ', if column.is_text { 0 } else { padding }));
            line += cell(column);
            line.extend(repeat_n(' ', GAP + if column.is_text { padding } else { 0 }));
        }
        line.truncate(line.trim_end_matches(' ').len());
        text::shorten(&mut line, room);
        line
    };
    let rows = (0..columns.first().map_or(0, |column| column.cells.len()))
        .map(|row| line(&|column| &column.cells[row]));
    std::iter::once(line(&|column| &column.title)).chain(rows).collect()
}
