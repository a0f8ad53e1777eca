//! What it costs to watch 256 ranks once a second, and to summarise long logs.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use pstat::linux::Linux;
use pstat::{Detail, Module, Pid, Process};

const TOP: &str = env!("CARGO_BIN_EXE_pstat-top");
const RANKS: usize = 256;
const WINDOW: Duration = Duration::from_secs(5);

fn main() {
    if let Ok(threads) = std::env::var("RANK_THREADS") {
        return rank(threads.parse().unwrap());
    }
    println!("Watching {RANKS} ranks once a second, in percent of a core, over three times 5 s");
    [1, 4].into_iter().for_each(watch);
    println!("Summarising a day of 1,000 ranks on 250 nodes");
    [1000, 100, 10].into_iter().for_each(summarise);
}

/// Every thread runs in every second, and the memory changes, so that no figure stays the same.
fn rank(threads: usize) {
    for _ in 0..threads - 1 {
        std::thread::spawn(|| {
            loop {
                std::thread::sleep(Duration::from_millis(300));
            }
        });
    }
    // SAFETY: it takes no pointer. The signal ends this rank if the benchmark is killed.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    println!();
    loop {
        std::hint::black_box(vec![1_u8; 4096]).leak();
        std::thread::sleep(Duration::from_millis(300));
    }
}

fn end(mut child: Child) {
    child.kill().and_then(|()| child.wait()).unwrap();
}

/// To the nanosecond, and when it was read.
fn cpu_time(child: &Child) -> (Duration, Duration) {
    let (mut total, mut now) = (Duration::ZERO, Duration::ZERO);
    let mut add =
        |thread: &pstat::Thread| (total, now) = (total + thread.cpu_time, thread.sample_time);
    Linux::new().threads(Pid(child.id()), Detail::empty(), &mut add).unwrap();
    (total, now)
}

/// The watchers run side by side, with their output discarded.
fn watch(threads: usize) {
    let start_rank = |rank: usize| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env("RANK_THREADS", threads.to_string()).env("PMI_RANK", rank.to_string());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).lines().next();
        child
    };
    let ranks: Vec<Child> = (0..RANKS).map(start_rank).collect();
    let table = Command::new(TOP).arg("--once").output().unwrap().stdout;
    assert!(table.lines().count() > RANKS, "it must find them all");
    let rivals: [(&str, &[&str]); 4] = [
        ("pstat-top", &[TOP]),
        ("pstat-top --json", &[TOP, "--json"]),
        ("pstat-top --view threads", &[TOP, "--view", "threads"]),
        ("top -H", &["top", "-H", "-b", "-d", "1"]),
    ];
    let watchers = rivals.map(|(_, words)| {
        Command::new(words[0]).args(&words[1..]).stdout(Stdio::null()).spawn().unwrap()
    });
    std::thread::sleep(Duration::from_secs(2));
    let mut times = vec![watchers.each_ref().map(cpu_time)];
    for _ in 0..3 {
        std::thread::sleep(WINDOW);
        times.push(watchers.each_ref().map(cpu_time));
    }
    for (index, (name, _)) in rivals.iter().enumerate() {
        let share = |pair: &[[(Duration, Duration); 4]]| {
            let (then, now) = (pair[0][index], pair[1][index]);
            format!("{:>7.2}", 100.0 * (now.0 - then.0).div_duration_f64(now.1 - then.1))
        };
        println!(
            "  {threads} threads each  {name:<26}{}",
            times.windows(2).map(share).collect::<String>()
        );
    }
    watchers.into_iter().chain(ranks).for_each(end);
}

/// `step` is the time between samples, in seconds.
fn summarise(step: usize) {
    let picture = concat!(env!("CARGO_TARGET_TMPDIR"), "/day.svg");
    let mut command = Command::new(TOP);
    let mut child = command
        .args(["--summary", "--svg", picture])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let (mut input, mut lines) =
        (BufWriter::with_capacity(1 << 16, child.stdin.take().unwrap()), 0_u32);
    for (second, rank) in
        (0..86_400_u64).step_by(step).flat_map(|second| (0..1000).map(move |rank| (second, rank)))
    {
        let (time, node, pid, share) =
            (1_800_000_000_000 + 1000 * second, rank / 4, 100 + rank, 60 + rank % 40);
        let (cpu, rss) = (10 * second * share, (1 << 30) + second * rank * 16);
        writeln!(
            input,
            r#"{{"format":1,"time_unix_ms":{time},"sample_size":4,"node":"node{node}","pid":{pid},"rank":{rank},"command":"solver","state":"R","cpu_time_ms":{cpu},"cpu_percent":{share}.0,"priority":20,"threads":1,"processor":0,"virtual_bytes":{rss},"peak_virtual_bytes":{rss},"rss_bytes":{rss},"pss_bytes":null}}"#
        )
        .unwrap();
        lines += 1;
    }
    input.flush().unwrap();
    let Process { peak_rss, .. } = Linux::new().process(Pid(child.id()), Detail::empty()).unwrap();
    let (time, _) = cpu_time(&child);
    drop(input);
    assert!(child.wait().unwrap().success());
    println!(
        "  {lines:>9} lines {:>8.2} s {:>8} ns a line, with at most {}",
        time.as_secs_f64(),
        (time / lines).as_nanos(),
        peak_rss.unwrap()
    );
}
