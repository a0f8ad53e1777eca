//! Processor use and memory over time, as a picture.

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::series::{Plot, Plots, Span};
use crate::text;

/// Okabe and Ito's colours, which stay apart for colour-blind readers, with grey for their yellow.
const COLOURS: [&str; 8] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888"];
const WIDTH: f64 = 900.0;
const LEFT: f64 = 70.0;
const RIGHT: f64 = 740.0;
/// Of one panel: all of it, and its plot.
const PITCH: f64 = 235.0;
const HEIGHT: f64 = 165.0;

/// A file that has been found fit for the picture, before the job that it will show has run.
pub struct SvgFile(PathBuf);

impl SvgFile {
    /// `log` is the one that is being written.
    pub fn open(path: Option<&Path>, log: Option<&Path>) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        let is_new = path.symlink_metadata().is_err();
        let file = File::options().read(true).append(true).create(true).open(path);
        let file = file.with_context(|| format!("cannot open {path:?}"))?;
        let mut start = [0; 256];
        let length = file.read_at(&mut start, 0).unwrap_or(0);
        let identity = |file: std::fs::Metadata| (file.dev(), file.ino());
        let is_log = String::from_utf8_lossy(&start[..length]).contains("\"time_unix_ms\"")
            || log.and_then(|log| log.metadata().ok()).map(identity)
                == Some(identity(file.metadata()?));
        ensure!(!is_log, "{path:?} is a log, and --svg would write over it");
        if is_new {
            std::fs::remove_file(path)?;
        }
        Ok(Some(Self(path.into())))
    }

    pub fn write(self, svg: &str) -> Result<()> {
        std::fs::write(&self.0, svg).with_context(|| format!("cannot write {:?}", self.0))
    }
}

/// `content` has no control characters.
fn label(x: f64, y: f64, attributes: &str, content: &str) -> String {
    let content = content
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{content}</text>\n")
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|digit| digit * power)
        .find(|&step| step >= least)
        .unwrap_or(10.0 * power)
}

/// A tick's number, without the noise of binary fractions.
fn number(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

struct Timeline {
    start: u64,
    length: f64,
}

impl Timeline {
    fn x(&self, time: u64) -> f64 {
        LEFT + (time.saturating_sub(self.start) as f64 / self.length).min(1.0) * (RIGHT - LEFT)
    }

    fn ticks(&self, bottom: f64) -> String {
        let units = [(86_400e3, "d"), (3600e3, "h"), (60e3, "min")];
        let (unit, name) =
            units.into_iter().find(|(unit, _)| self.length >= 4.0 * unit).unwrap_or((1e3, "s"));
        let step = round_step(self.length / unit / 10.0);
        let tick = |index: u32| {
            let (value, y) = (f64::from(index) * step, bottom + 4.0);
            let x = LEFT + value * unit / self.length * (RIGHT - LEFT);
            format!("<path d=\"M{x:.1} {bottom}V{y}\" stroke=\"#888\"/>\n")
                + &label(
                    x,
                    y + 13.0,
                    "text-anchor=\"middle\"",
                    &format!("{} {name}", number(value)),
                )
        };
        (0..=(self.length / unit / step) as u32).map(tick).collect()
    }
}

/// The spans in runs, apart where samples stopped for a while.
fn runs(spans: &[Span], step: u64) -> impl Iterator<Item = &[Span]> {
    let mut gaps: Vec<u64> = spans.windows(2).map(|pair| pair[1].time() - pair[0].time()).collect();
    gaps.sort_unstable();
    let longest = gaps.get(gaps.len() / 2).map_or(step, |&gap| gap.max(step)).saturating_mul(5);
    spans.chunk_by(move |a, b| b.time() - a.time() <= longest)
}

/// One panel. Memory is drawn by its peak in each span, and processor use by its mean.
fn panel<K: PartialEq>(
    plot: &Plot<K>,
    title: &str,
    is_memory: bool,
    top: f64,
    timeline: &Timeline,
) -> String {
    // Nodes sample at different moments, so a span of all must be long enough to have each of them.
    let (all, lines, bottom) = (plot.all.spans(plot.step()), plot.lines(), top + HEIGHT);
    let most =
        all.iter().map(|span| span.most).fold(if is_memory { 1024.0 } else { 100.0 }, f64::max);
    let power = if is_memory { (most.log2() / 10.0) as usize } else { 0 };
    let unit = 1024_f64.powi(power as i32);
    let name = ["%", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"][power];
    let step = round_step(most / unit / 6.0);
    let ticks = (most / unit / step).ceil();
    let y = |value: f64| bottom - value / (ticks * step * unit) * HEIGHT;

    let mut svg = label(LEFT, top - 12.0, "font-size=\"14\" font-weight=\"bold\"", title);
    for value in (0..=ticks as u32).map(|index| f64::from(index) * step) {
        let (y, colour) = (y(value * unit), if value == 0.0 { "#888" } else { "#e4e4e4" });
        svg += &format!("<path d=\"M{LEFT} {y:.1}H{RIGHT}\" stroke=\"{colour}\"/>\n");
        svg +=
            &label(LEFT - 6.0, y + 4.0, "text-anchor=\"end\"", &format!("{}{name}", number(value)));
    }
    svg += &timeline.ticks(bottom);

    let point =
        |span: &Span, value: f64| format!("{:.1},{:.1} ", timeline.x(span.time()), y(value));
    let line = |spans: &[Span], value: fn(&Span) -> f64, colour: &str| {
        // A run of one point shows as the line's round end.
        let run = |run: &[Span]| {
            format!("M{}h0", run.iter().map(|span| point(span, value(span))).collect::<String>())
        };
        let path: String = runs(spans, plot.step()).map(run).collect();
        format!(
            "<path d=\"{path}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\" stroke-linecap=\"round\" stroke-linejoin=\"round\"/>\n"
        )
    };
    let key = |index: usize, colour: &str, name: &str| {
        let (x, y, mut name) = (RIGHT + 14.0, top + 8.0 + 18.0 * index as f64, name.to_owned());
        text::shorten(&mut name, 16);
        format!("<path d=\"M{x} {y}h16\" stroke=\"{colour}\" stroke-width=\"5\"/>\n")
            + &label(x + 22.0, y + 4.0, "", &name)
    };
    if let Some(lines) = lines {
        for (index, (name, series)) in lines.into_iter().enumerate() {
            svg += &line(
                &series.spans(1),
                if is_memory { |span| span.most } else { Span::mean },
                COLOURS[index],
            );
            svg += &key(index, COLOURS[index], name);
        }
    } else {
        const BAND: &str = "#b9d8ec";
        for run in runs(&all, plot.step()) {
            let outline = run
                .iter()
                .map(|span| point(span, span.most))
                .chain(run.iter().rev().map(|span| point(span, span.least)));
            svg += &format!(
                "<path d=\"M{}Z\" fill=\"{BAND}\" stroke=\"{BAND}\"/>\n",
                outline.collect::<String>()
            );
        }
        svg += &(line(&all, Span::mean, COLOURS[0])
            + &key(0, COLOURS[0], "mean")
            + &key(1, BAND, "least to most"));
    }
    svg
}

/// `noun` is what a line is of.
pub fn draw(plots: &Plots, noun: &str) -> String {
    let spans = [plots.cpu.all.spans(1), plots.memory.all.spans(1)].concat();
    let (first, last) = (spans.iter().map(Span::time).min(), spans.iter().map(Span::time).max());
    let timeline = Timeline {
        start: first.unwrap_or(0),
        length: (last.unwrap_or(0) - first.unwrap_or(0)).max(1000) as f64,
    };
    let height = 3.0 * PITCH + 30.0;
    let caption = first.map_or("The job ended before the first sample".into(), |time| {
        format!("Time since {}", text::timestamp(time))
    });
    [
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" \
             font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n<title>Processor use and memory over time</title>\n\
             <rect width=\"{WIDTH}\" height=\"{height}\" fill=\"#fff\"/>\n"
        ),
        panel(&plots.cpu, &format!("Processor use of each {noun} (100% is one core)"), false, 40.0, &timeline),
        panel(&plots.memory, &format!("Resident memory of each {noun}"), true, 40.0 + PITCH, &timeline),
        panel(&plots.node_memory, "The job's memory on each node", true, 40.0 + 2.0 * PITCH, &timeline),
        label(LEFT.midpoint(RIGHT), height - 16.0, "text-anchor=\"middle\"", &caption),
        "</svg>\n".into(),
    ]
    .concat()
}
