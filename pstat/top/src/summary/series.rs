//! Figures over time, in a fixed amount of memory.

use std::collections::BTreeMap;
use std::rc::Rc;

/// A series that grows past this many spans of time has them joined in pairs.
const MOST_SPANS: usize = 600;
/// More lines than this cannot be told apart.
const MOST_LINES: usize = 8;

/// The values in a span of time.
#[derive(Clone, Copy)]
pub struct Span {
    pub least: f64,
    pub most: f64,
    sum: f64,
    count: f64,
    first_time: u64,
    last_time: u64,
}

impl Span {
    pub fn mean(&self) -> f64 {
        self.sum / self.count
    }

    pub fn time(&self) -> u64 {
        self.first_time.midpoint(self.last_time)
    }

    fn join(&mut self, other: &Self) {
        (self.least, self.most) = (self.least.min(other.least), self.most.max(other.most));
        (self.sum, self.count) = (self.sum + other.sum, self.count + other.count);
        (self.first_time, self.last_time) =
            (self.first_time.min(other.first_time), self.last_time.max(other.last_time));
    }
}

#[derive(Default)]
pub struct Series {
    /// A span is two to this power of milliseconds long.
    shift: u32,
    spans: BTreeMap<u64, Span>,
}

impl Series {
    fn add(&mut self, span: Span) {
        self.spans
            .entry(span.first_time >> self.shift)
            .and_modify(|own| own.join(&span))
            .or_insert(span);
        while self.spans.len() > MOST_SPANS {
            *self = self.coarsened(self.shift + 1);
        }
    }

    fn coarsened(&self, shift: u32) -> Self {
        let mut spans = BTreeMap::<u64, Span>::new();
        for span in self.spans.values() {
            spans.entry(span.first_time >> shift).and_modify(|own| own.join(span)).or_insert(*span);
        }
        Self { shift, spans }
    }

    /// The spans, at least `length` milliseconds long.
    pub fn spans(&self, length: u64) -> Vec<Span> {
        let shift = length.checked_next_power_of_two().map_or(u64::BITS - 1, u64::ilog2);
        self.coarsened(self.shift.max(shift)).spans.into_values().collect()
    }
}

/// One figure of each of several ranks or nodes.
pub struct Plot<K> {
    /// Of all together.
    pub all: Series,
    /// Each with its label and the time of its last value, while there are few.
    lines: Vec<(K, String, u64, Series)>,
    has_many: bool,
    /// The first times between two values of a line.
    steps: Vec<u64>,
}

impl<K> Default for Plot<K> {
    fn default() -> Self {
        Self { all: Series::default(), lines: Vec::new(), has_many: false, steps: Vec::new() }
    }
}

impl<K: PartialEq> Plot<K> {
    pub fn add(&mut self, key: K, label: impl FnOnce() -> String, time: u64, value: f64) {
        let value = value.clamp(0.0, u64::MAX as f64);
        let span = Span {
            least: value,
            most: value,
            sum: value,
            count: 1.0,
            first_time: time,
            last_time: time,
        };
        self.all.add(span);
        match self.lines.iter().position(|line| line.0 == key) {
            Some(index) => {
                let (_, _, last_time, series) = &mut self.lines[index];
                if self.steps.len() < MOST_SPANS && time > *last_time {
                    self.steps.push(time - *last_time);
                }
                *last_time = time;
                series.add(span);
            }
            None if self.lines.len() < MOST_LINES => {
                let mut series = Series::default();
                series.add(span);
                self.lines.push((key, label(), time, series));
            }
            None => self.has_many = true,
        }
    }

    /// Each line with its label, unless there are too many.
    pub fn lines(&self) -> Option<Vec<(&str, &Series)>> {
        let mut lines: Vec<_> =
            self.lines.iter().map(|(_, label, _, series)| (label.as_str(), series)).collect();
        lines.sort_by_key(|(label, _)| (label.len(), *label));
        (!self.has_many).then_some(lines)
    }

    /// The usual time between two values of one line.
    pub fn step(&self) -> u64 {
        let mut steps = self.steps.clone();
        steps.sort_unstable();
        steps.get(steps.len() / 2).copied().unwrap_or(1000)
    }
}

#[derive(Default)]
pub struct Plots {
    pub cpu: Plot<usize>,
    pub memory: Plot<usize>,
    pub node_memory: Plot<Rc<str>>,
}
