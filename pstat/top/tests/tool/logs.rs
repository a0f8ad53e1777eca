//! Merging and summarising logs. Release 0.1.0 wrote `logs/node-a.log` and `logs/node-b.log`.

use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::shell::*;

#[test]
fn a_log_of_format_1_is_read_however_it_was_saved() {
    let expected = "\
2026-12-23T04:26:41Z
Nodename  Command   Rank  Pid  CPU%  State     Time  Pri  #threads  Vsize   RSS  Peak Vsize  Shr Size  Processor  Wait%  #procs  Allowed  Job   Age
b         x\\x1b[2J     2   10  99.5      R  1:01.23   20         4   2.0M  1.5K        3.0M      1.0K          3      -       -  -        -    0.5s
a         solver       0   10   1.0      S  0:00.02   20         1   4.0K  4.0K        4.0K         -          0      -       -  -        -    0.0s
";
    assert_eq!(stdout("$0 --timestamp --merge tests/logs/format-1.log", &[]), expected);
    assert_eq!(
        stdout(
            r"(printf '\357\273\277'; sed 's/$/\r\n/' tests/logs/format-1.log) | $0 --timestamp --merge",
            &[]
        ),
        expected
    );
    let torn = shell(
        r#"(cat tests/logs/format-1.log; echo '{"format":2}'; echo '{"for') | $0 --timestamp --merge"#,
        &[],
    );
    let complaints = String::from_utf8(torn.stderr).unwrap();
    assert!(
        complaints.contains("line 5 is not a sample: its format is 2")
            && complaints.contains("line 6"),
        "{complaints}"
    );
    assert_eq!((torn.status.code(), &*torn.stdout), (Some(1), expected.as_bytes()));
}

/// A line as the first release wrote it, of a rank that uses `share` percent of a core.
fn line(node: &str, second: u64, size: u64, rank: u64, pid: u64, share: u64) -> String {
    let (time, cpu, rss) =
        (1_800_000_000_000 + second * 1000, second * share * 10, (rank + 1) << 20);
    format!(
        r#"{{"format":1,"time_unix_ms":{time},"sample_size":{size},"node":"{node}","pid":{pid},"rank":{rank},"command":"solver","state":"R","cpu_time_ms":{cpu},"cpu_percent":{share}.0,"priority":20,"threads":3,"processor":0,"virtual_bytes":{rss},"peak_virtual_bytes":{rss},"rss_bytes":{rss},"pss_bytes":null}}"#
    ) + "\n"
}

fn on_log(lines: impl IntoIterator<Item = String>, script: &str) -> (String, String) {
    let (_scratch, path) = scratch();
    std::fs::write(format!("{path}/log"), lines.into_iter().collect::<String>()).unwrap();
    both(&format!("cd $1; {script}"), &[&path])
}

fn field(json: &str, name: &str) -> Value {
    records(json).iter().map(|record| record[name].clone()).collect()
}

#[test]
fn the_releases_logs_open_whole() {
    let logs = "tests/logs/node-a.log tests/logs/node-b.log";
    let written = records(&stdout(&format!("cat {logs}"), &[]));
    let of_rank = |rank: u64| written.iter().filter(move |record| record["rank"] == rank);
    let shown = records(&stdout(&format!("$0 --json --merge {logs}"), &[]));
    assert_eq!(shown.len(), 4);
    for (rank, record) in (0..).zip(&shown) {
        let last = of_rank(rank).next_back().unwrap().as_object().unwrap();
        assert!(last.iter().all(|(name, value)| record[name] == *value), "{record}");
    }
    let summary = stdout(&format!("$0 --json --summary {logs}"), &[]);
    assert_eq!(stdout(&format!("cat {logs} | $0 --json --summary"), &[]), summary);
    let [summary] = &records(&summary)[..] else { panic!("{summary}") };
    for (rank, row) in (0..4).map(|rank| (rank, &summary["ranks"][rank as usize])) {
        let values = |name| of_rank(rank).map(move |record| record[name].as_u64().unwrap());
        assert_eq!(
            row["cpu_time_ms"],
            values("cpu_time_ms").max().unwrap() - values("cpu_time_ms").min().unwrap()
        );
        assert_eq!(row["peak_rss_bytes"], values("rss_bytes").max().unwrap());
    }
}

#[test]
fn a_silent_node_is_marked_and_one_with_a_slow_clock_is_not() {
    let log = || {
        (100..160).flat_map(|second| {
            let silent = (second < 103).then(|| line("silent", second, 1, 0, 7, 99));
            silent
                .into_iter()
                .chain([line("live", second, 1, 1, 7, 50), line("slow", second - 90, 1, 2, 7, 50)])
        })
    };
    for script in ["$0 --bynode --merge log", "cat log | $0 --bynode --merge --update-rate 60"] {
        let (table, said) = on_log(log(), script);
        assert_eq!(
            (column(&table, 4), column(&table, 18)),
            (vec!["50.0", "-", "50.0"], vec!["0.0s", "57.0s!", "0.0s"])
        );
        assert!(
            said.starts_with("pstat-top: warning: silent: no sample for 57.0s")
                && said.lines().count() == 1,
            "{said}"
        );
    }
    assert_eq!(
        field(&on_log(log(), "$0 --json --merge log").0, "stale"),
        json!([null, true, null])
    );
}

#[test]
fn a_pipe_that_goes_silent_is_marked_while_it_is_open() {
    let (tables, said) = both(
        "(timeout 1 $0 --json --update-rate 0.1 --pid $$; sleep 2.5) | $0 --merge --update-rate 0.1",
        &[],
    );
    assert!(
        tables.trim_end().ends_with("s!") && said.contains("no sample for 1."),
        "{tables}{said}"
    );
}

#[test]
fn two_nodes_with_one_name_are_both_shown() {
    let old = (0..5).flat_map(|second| {
        [line("same", 2 * second, 1, 0, 7, 10), line("same", 2 * second + 1, 1, 1, 7, 10)]
    });
    assert_eq!(column(&on_log(old, "$0 --bynode --merge log").0, 2), ["0", "1"]);

    let _alone = alone();
    let script = "watch() { $0 --json --update-rate 0.2 -- env PMI_RANK=$1 sleep 1.5 2>/dev/null; }
        (watch 0 & watch 0 & watch 1; wait) | $0 --merge --once --bynode";
    assert_eq!(column(&stdout(script, &[]), 2), ["0", "0", "1"]);
    let twice = "(for i in 1 2; do $0 --once --json --pid $$; done) | $0 --merge --once";
    assert_eq!(column(&stdout(twice, &[]), 3).len(), 1, "a process that two have seen is one");
}

#[test]
fn jobs_that_follow_each_other_in_a_log_are_apart() {
    let job = |start: u64, pid: u64| {
        (start..=start + 10).flat_map(move |second| {
            [0, 1].map(|rank| line("a", second, 2, rank, pid + rank, 50 + 50 * rank))
        })
    };
    let log = || job(0, 10).chain(job(600, 20));
    assert_eq!(column(&on_log(log(), "$0 --merge log").0, 3), ["21", "20"]);
    let summaries = on_log(log(), "$0 --json --summary log").0;
    let expected = [
        ("elapsed_ms", json!(10_000)),
        ("efficiency_percent", json!(75.0)),
        ("imbalance", json!(1.33)),
        ("peak_bytes", json!(3 << 20)),
    ];
    for (name, value) in expected {
        assert_eq!(field(&summaries, name), json!([value, value]), "{name}");
    }
}

#[test]
fn a_log_that_was_filtered_repeated_or_joined_backward_still_adds_up() {
    let log =
        || (0..=40).flat_map(|second| [0, 1].map(|rank| line("a", second, 2, rank, 10 + rank, 50)));
    for (script, millis) in [
        ("grep '\"rank\":1' log", 20_000),
        ("sed p log", 40_000),
        ("cat log log", 40_000),
        ("tail -n 42 log; head -n 40 log", 40_000),
    ] {
        let summary = on_log(log(), &format!("({script}) | $0 --json --summary")).0;
        assert_eq!(
            (field(&summary, "cpu_time_ms"), field(&summary, "elapsed_ms")),
            (json!([millis]), json!([40_000])),
            "{script}"
        );
    }
}

#[test]
fn what_is_no_log_is_named() {
    for (input, cause) in [
        ("gzip <log", "compressed"),
        ("iconv -t utf-16 log", "UTF-16"),
        ("cat /dev/zero", "longer than 64 KiB"),
        ("cat log log | tr '\\n' '\\r'", "CR alone"),
        ("true", "no samples"),
    ] {
        let said =
            on_log([line("a", 0, 1, 0, 1, 1)], &format!("{input} | $0 --summary; [ $? = 1 ]")).1;
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn the_picture_has_a_line_for_each_rank_and_spares_logs() {
    let log = || {
        (0..9).flat_map(|second| [0, 1].map(|rank| line("<a&b>", second, 2, rank, 10 + rank, 50)))
    };
    let svg = on_log(log(), "$0 --summary log --svg out.svg >/dev/null; cat out.svg").0;
    let picture = roxmltree::Document::parse(&svg).unwrap();
    let count = |text| {
        picture.descendants().filter(|node| node.is_text() && node.text() == Some(text)).count()
    };
    assert_eq!([count("rank 0"), count("rank 1"), count("<a&b>")], [2, 2, 1]);
    let lines = picture.descendants().filter(|node| node.attribute("fill") == Some("none"));
    assert_eq!(
        lines.map(|node| node.attribute("d").unwrap().matches(',').count()).collect::<Vec<_>>(),
        [9; 5]
    );

    let (kept, said) =
        on_log(log(), "$0 --summary log --svg log; $0 --log-file new --svg new -- true; cat log");
    assert!(
        kept == log().collect::<String>() && said.matches("would write over it").count() == 2,
        "{said}"
    );
}

/// A sample each ten minutes, or in a full run each ten seconds. Nothing grows with their number.
#[test]
fn a_day_of_a_thousand_ranks_takes_little_memory() {
    let (_alone, (_scratch, path)) = (alone(), scratch());
    let step = if std::env::var_os("KEEL_FULL").is_some() { 10 } else { 600 };
    let mut command = Command::new("time");
    command.args(["-f", "%M", TOP, "--summary", "--json", "--svg", &format!("{path}/svg")]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = BufWriter::new(child.stdin.take().unwrap());
    for (second, rank) in
        (0..=86_400).step_by(step).flat_map(|second| (0..1000).map(move |rank| (second, rank)))
    {
        input
            .write_all(
                line(&format!("node{}", rank / 4), second, 4, rank, 100 + rank % 4, 80).as_bytes(),
            )
            .unwrap();
    }
    drop(input);
    let output = child.wait_with_output().unwrap();
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (&summary["elapsed_ms"], &summary["efficiency_percent"], &summary["cores"]),
        (&json!(86_400_000), &json!(80.0), &json!(1000))
    );
    assert!(String::from_utf8(output.stderr).unwrap().trim().parse::<u64>().unwrap() < 32 << 10);
}
