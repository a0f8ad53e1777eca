//! The rows that `bomp/bench/constructs.c` measures.

use anyhow::{Context, Result, ensure};

use super::chart;
use super::runner::{Runner, times};
use super::samples::Figure;
use crate::board::Toolchain;
use crate::process::Launch;

/// The most that one construct counts for in the mean.
const CAP: f64 = 4.0;

/// The program's argument, the title, and the argument for its floor if it has one.
const CONSTRUCTS: [(&str, &str, Option<&str>); 17] = [
    ("region", "region", Some("floor_round_trip")),
    ("reduction", "parallel for with a reduction", None),
    ("barrier", "barrier", Some("floor_barrier")),
    ("single", "single", Some("floor_barrier")),
    ("critical", "contended critical", None),
    ("lock", "free lock, set and unset", Some("floor_lock")),
    ("hand_over", "ordered hand-over", Some("floor_hand_over")),
    ("ordered", "ordered, with libomp handing nothing over", Some("floor_hand_over")),
    ("dynamic", "dynamic,1 chunk", None),
    ("guided", "short guided loop", Some("floor_short_loop")),
    ("producer", "task, one producer", None),
    ("undeferred", "task with if(0)", Some("floor_body")),
    ("tree", "task, even tree", None),
    ("uneven_tree", "task, deep and uneven tree", None),
    ("depend", "task with dependences", None),
    ("taskloop", "taskloop of 16", None),
    ("crowded", "region and barrier, 4 threads a core", None),
];

fn figures<const N: usize>(
    runner: &Runner<'_>,
    runtime: &Toolchain,
    name: &str,
) -> Result<[f64; N]> {
    figures_of(runner, runtime, &Launch::default().arg(name))
}

fn figures_of<const N: usize>(
    runner: &Runner<'_>,
    runtime: &Toolchain,
    launch: &Launch,
) -> Result<[f64; N]> {
    let printed = runtime.capture(&runner.constructs, launch)?.success()?.stdout;
    let figures: Vec<f64> = printed.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    figures.try_into().ok().with_context(|| format!("{launch:?} printed {printed:?}"))
}

/// What each construct costs, and then what the first of a process do.
pub(super) fn overheads(runner: &Runner<'_>) -> Result<()> {
    let (report, count) = (&runner.report, runner.runtimes.len());
    let (mut leads, mut cold) = (Vec::new(), Vec::new());
    report.table("Construct, in ns", &["Floor"]);
    for (name, title, floor) in
        CONSTRUCTS.into_iter().filter(|row| runner.wants("constructs", row.1))
    {
        let all = runner.sample::<4>(count + usize::from(floor.is_some()), |index| {
            let name = floor.filter(|_| index == count).unwrap_or(name);
            figures(runner, &runner.runtimes[index % count], name)
        })?;
        let column = |first: usize, factor| {
            Vec::from_iter(all[..count].iter().map(|of| times(&of[first], &of[first + 1], factor)))
        };
        let floor = all.get(count).map_or(String::new(), |of| Figure(of[0].median()).to_string());
        leads.push((title, report.row(title, &column(0, 1.0), &[floor])));
        cold.push((title, column(2, 1e-3)));
    }
    if leads.is_empty() {
        ensure!(runner.options.chart.is_none(), "no construct was chosen, so none can be drawn");
        return Ok(());
    }
    let logs = leads.iter().map(|(_, lead)| lead.min(CAP).ln());
    let mean = (logs.sum::<f64>() / leads.len() as f64).exp();
    report.line(format_args!(
        "\nGeometric mean of the leads, none counted as more than {CAP}: {mean:.2}"
    ));
    report.table("The first 16 of a process, in µs", &[]);
    for (title, times) in cold {
        report.row(&format!("cold {title}"), &times, &[]);
    }
    let draw = |path| Ok(std::fs::write(path, chart::draw(&leads))?);
    runner.options.chart.as_ref().map_or(Ok(()), draw)
}

/// What waking the team costs, and what not sleeping does.
pub(super) fn after_serial_work(runner: &Runner<'_>) -> Result<()> {
    let report = &runner.report;
    report.table("A region of 200 µs, in µs", &[]);
    for (name, title) in [
        ("after_1_ms", "after 1 ms of serial work"),
        ("after_5_ms", "after 5 ms of serial work"),
        ("after_50_ms", "after 50 ms of serial work"),
        ("after_uneven", "after 10 to 50 ms of it, at random"),
    ] {
        if runner.wants("serial", title) {
            report.row(title, &runner.time(1e-3, |runtime| figures(runner, runtime, name))?, &[]);
        }
    }
    let title = "a sleep of 100 ms after a region";
    if runner.wants("serial", title) {
        let used =
            |runtime: &Toolchain| figures::<1>(runner, runtime, "idle").map(|[used]| [used; 2]);
        report.table("Processor time, in ms", &[]);
        report.row(title, &runner.time(1e-6, used)?, &[]);
    }
    Ok(())
}

/// How evenly Keel spreads long tasks.
pub(super) fn balance(runner: &Runner<'_>) -> Result<()> {
    let mut heading =
        "\n| 64 tasks of 1 ms from one producer | Speed-up on two threads |\n|---|--:|\n";
    for name in ["spread_plain", "spread_depend", "spread_taskloop", "spread_after_flood"] {
        if runner.wants("balance", name) {
            let [speed_up] =
                &runner.sample(1, |_| figures::<1>(runner, &runner.runtimes[0], name))?[0];
            runner
                .report
                .line(format_args!("{}| {name} | {speed_up} |", std::mem::take(&mut heading)));
            runner.report.keep(name, speed_up);
        }
    }
    Ok(())
}

/// What an event of a timeline costs, with the writing of its file.
pub(super) fn tracing(runner: &Runner<'_>) -> Result<()> {
    let mut heading = "\n| Tracing, in ns | Without | With | A clock read | An event, over that read |\n|---|--:|--:|--:|--:|\n";
    // Each has two events.
    for (name, title) in [("taskwait", "taskwait"), ("undeferred", "task with if(0)")] {
        if !runner.wants("tracing", title) {
            continue;
        }
        let all = runner.sample::<4>(3, |index| {
            let directory = tempfile::tempdir()?;
            let launch = Launch::default().arg(if index == 2 { "read_clock" } else { name });
            let traced = launch.clone().env("BOMP_TRACE", directory.path().to_string_lossy());
            figures_of(runner, &runner.runtimes[0], if index == 1 { &traced } else { &launch })
        })?;
        let [without, with, read] = [0, 1, 2].map(|index| &all[index][0]);
        let event = with.paired(without, |with, without| (with - without) / 2.0);
        let over = event.paired(read, |event, read| event - read);
        let heading = std::mem::take(&mut heading);
        runner
            .report
            .line(format_args!("{heading}| {title} | {without} | {with} | {read} | {over} |"));
        for (what, samples) in [("untraced", without), ("traced", with), ("a clock read", read)] {
            runner.report.keep(format_args!("{title}; {what}"), samples);
        }
    }
    Ok(())
}
