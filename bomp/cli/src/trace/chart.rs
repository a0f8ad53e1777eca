//! A picture of a timeline, in SVG. Each column of a thread's lane shows what took most of its time.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::file::{Category, Event, INITIAL_THREAD};
use super::time::Time;

const COLUMNS: usize = 760;
const LEFT: usize = 120;
const TOP: usize = 34;
const LANE: usize = 22;
const MOST_LANES: usize = 512;

/// What a thread may be doing. These colours stay apart for the colour-blind.
const STATES: [(&str, &str); 7] = [
    ("serial", "#56b4e9"),
    ("work", "#0072b2"),
    ("task", "#009e73"),
    ("barrier", "#e69f00"),
    ("waiting", "#d55e00"),
    ("runtime", "#777777"),
    ("idle", "#e8e8e8"),
];
const SERIAL: usize = 0;
const IDLE: usize = 6;

struct Lane {
    name: String,
    /// The state outside all slices, and then that of each.
    states: Vec<usize>,
    /// In columns.
    since: f64,
    /// The part of each column that each state has taken.
    columns: Vec<[f32; STATES.len()]>,
}

impl Lane {
    fn advance(&mut self, to: f64) {
        let (state, to) =
            (self.states[self.states.len() - 1], to.clamp(self.since, COLUMNS as f64));
        for (index, column) in
            self.columns.iter_mut().enumerate().take(to.ceil() as usize).skip(self.since as usize)
        {
            column[state] += (to.min(index as f64 + 1.0) - self.since.max(index as f64)) as f32;
        }
        self.since = to;
    }
}

pub(super) struct Chart {
    duration: f64,
    lanes: BTreeMap<(u32, u32), Lane>,
    has_more: bool,
}

impl Chart {
    pub(super) fn new(duration: f64) -> Self {
        Self { duration: duration.max(1e-3), lanes: BTreeMap::new(), has_more: false }
    }

    pub(super) fn add(&mut self, event: &Event<'_>) {
        let key = (event.pid, event.tid);
        if self.lanes.len() == MOST_LANES && !self.lanes.contains_key(&key) {
            self.has_more = true;
            return;
        }
        let new = || Lane {
            name: format!("thread {}", event.tid),
            states: vec![IDLE],
            since: 0.0,
            columns: vec![Default::default(); COLUMNS],
        };
        let lane = self.lanes.entry(key).or_insert_with(new);
        if let Some(name) = event
            .args
            .as_ref()
            .and_then(|args| args.name.as_ref())
            .filter(|_| event.name == "thread_name")
        {
            lane.name =
                name.chars().filter(|letter| letter.is_alphanumeric() || *letter == ' ').collect();
            lane.states[0] = if name.starts_with(INITIAL_THREAD) { SERIAL } else { IDLE };
        }
        if matches!(event.ph, 'B' | 'E') {
            lane.advance(event.ts / self.duration * COLUMNS as f64);
        }
        let outer = lane.states[lane.states.len() - 1];
        match (event.ph, event.cat) {
            ('B', Some(Category::Implicit)) => lane.states.push(1),
            ('B', Some(Category::Task)) => lane.states.push(2),
            ('B', Some(Category::Barrier | Category::Reduction)) => lane.states.push(3),
            ('B', Some(Category::Taskwait | Category::Lock)) => lane.states.push(4),
            ('B', Some(Category::Parallel | Category::Drain)) => lane.states.push(5),
            ('B', _) => lane.states.push(outer),
            ('E', _) => lane.states.truncate((lane.states.len() - 1).max(1)),
            _ => {}
        }
    }

    pub(super) fn draw(mut self, out: &mut String) -> fmt::Result {
        let bottom = TOP + LANE * self.lanes.len();
        let (width, height) = (LEFT + COLUMNS + 40, bottom + 46);
        writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" font-family="sans-serif" font-size="12">"#
        )?;
        writeln!(out, r#"<rect width="{width}" height="{height}" fill="white"/>"#)?;
        for (index, (name, colour)) in STATES.iter().enumerate() {
            let x = LEFT + 90 * index;
            writeln!(
                out,
                r#"<rect x="{x}" y="10" width="12" height="12" fill="{colour}"/><text x="{}" y="20">{name}</text>"#,
                x + 17
            )?;
        }
        let has_one_process =
            self.lanes.keys().next().map(|key| key.0) == self.lanes.keys().last().map(|key| key.0);
        for (y, ((pid, _), lane)) in (TOP..).step_by(LANE).zip(&mut self.lanes) {
            lane.advance(COLUMNS as f64);
            let process = if has_one_process { String::new() } else { format!("{pid}: ") };
            writeln!(
                out,
                r#"<text x="{}" y="{}" text-anchor="end">{process}{}</text>"#,
                LEFT - 8,
                y + 13,
                lane.name
            )?;
            let largest = |column: &[f32; STATES.len()]| {
                (0..column.len()).max_by(|&a, &b| column[a].total_cmp(&column[b]))
            };
            let (states, mut x) = (Vec::from_iter(lane.columns.iter().filter_map(largest)), LEFT);
            for run in states.chunk_by(|a, b| a == b) {
                writeln!(
                    out,
                    r#"<rect x="{x}" y="{y}" width="{}" height="{}" fill="{}"/>"#,
                    run.len(),
                    LANE - 4,
                    STATES[run[0]].1
                )?;
                x += run.len();
            }
        }
        for quarter in 0..=4 {
            let (x, time) =
                (LEFT + COLUMNS * quarter / 4, Time(self.duration * quarter as f64 / 4.0));
            writeln!(
                out,
                r#"<path d="M{x} {bottom}v5" stroke="black"/><text x="{x}" y="{}" text-anchor="middle">{time}</text>"#,
                bottom + 18
            )?;
        }
        if self.has_more {
            writeln!(
                out,
                r#"<text x="{LEFT}" y="{}">Only the first {MOST_LANES} threads are shown.</text>"#,
                bottom + 38
            )?;
        }
        writeln!(out, "</svg>")
    }
}
