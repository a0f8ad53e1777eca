//! The program as its users run it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

const TOP: &str = env!("CARGO_BIN_EXE_pstat-top");

/// Runs a script in which `$0` is the program.
fn shell(script: &str, arguments: &[&str]) -> Output {
    Command::new("timeout").args(["120", "sh", "-c", script, TOP]).args(arguments).output().unwrap()
}

fn stdout(script: &str, arguments: &[&str]) -> String {
    let output = shell(script, arguments);
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn column(table: &str, index: usize) -> Vec<&str> {
    table.lines().skip(1).map(|line| line.split_whitespace().nth(index).unwrap()).collect()
}

fn records(json: &str) -> Vec<Value> {
    json.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Ends its process when it is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

#[test]
fn each_rank_of_a_real_job_is_shown_once() {
    for (library, flags) in
        [("mpich", ""), ("openmpi", "--allow-run-as-root --oversubscribe --mca btl self,vader")]
    {
        let scratch = tempfile::tempdir().unwrap();
        let [job, end] =
            ["keel-job", "end"].map(|name| scratch.path().join(name).display().to_string());
        stdout("mpicc.$1 tests/job.c -o $2", &[library, &job]);
        // Each rank is a script's child.
        let launch =
            format!("exec timeout 100 mpiexec.{library} {flags} -n 4 sh -c '{job} {end}; true'");
        let mut launcher =
            Command::new("sh").args(["-c", &launch]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(launcher.stdout.take().unwrap()).lines();
        assert_eq!(lines.by_ref().take(4).count(), 4);
        let tables = [
            "$0 --once",
            "mpiexec.mpich -ppn 1 -n 1 $0 --json --once | $0 --merge --once",
            "$0 --once --bynode --rank '3, 1'",
        ];
        let tables = tables.map(|script| shell(script, &[]));
        std::fs::write(end, "").unwrap();
        assert!(launcher.wait().unwrap().success());

        let [direct, merged, chosen] =
            tables.map(|output| String::from_utf8(output.stdout).unwrap());
        for table in [&direct, &merged] {
            let mut ranks = column(table, 2);
            assert_eq!((ranks[0], column(table, 1)), ("2", vec!["keel-job"; 4]), "{table}");
            ranks.sort_unstable();
            assert_eq!(ranks, ["0", "1", "2", "3"]);
        }
        assert_eq!(column(&chosen, 2), ["1", "3"]);
    }
}

#[test]
fn a_command_is_followed_and_gives_its_status() {
    let output = shell("$0 --json --pss --update-rate 0.1 -- sh -c 'sleep 1; exit 7'", &[]);
    let seen = records(&String::from_utf8(output.stdout).unwrap());
    let sleeper = seen.iter().find(|record| record["command"] == "sleep").unwrap();
    assert!(
        sleeper["format"] == 1
            && sleeper["threads"] == 1
            && sleeper["rank"].is_null()
            && sleeper["pss_bytes"].is_u64()
    );
    assert_eq!(output.status.code(), Some(7));
    assert_eq!(
        shell("timeout --foreground --preserve-status 1 $0 -- sleep 100", &[]).status.code(),
        Some(143)
    );
}

#[test]
fn a_name_stays_text() {
    let script =
        r#"printf '\033[2J"\n\302\233\342\202' >/proc/self/comm; $0 --once --pid $$ $1; true"#;
    let (table, json) = (stdout(script, &[]), stdout(script, &["--json"]));
    assert_eq!(column(&table, 1), [r#"\x1b[2J"\x0a\u{9b}�"#]);
    assert!(json.is_ascii() && records(&json)[0]["command"] == "\x1b[2J\"\n\u{9b}\u{fffd}");
}

#[test]
fn a_closed_pipe_or_an_interrupt_ends_it_cleanly() {
    let scratch = tempfile::tempdir().unwrap();
    let log = scratch.path().join("log").display().to_string();
    let watch = "$0 --pid $$ --update-rate 0.01 --log-file $1";
    stdout(&format!("({watch} || echo failed >&2) | head -n 1"), &[&log]);
    stdout(&format!("timeout --preserve-status --signal INT 1 {watch}"), &[&log]);
    assert!(records(&std::fs::read_to_string(&log).unwrap()).len() > 3);
    assert_eq!(stdout("$0 --merge $1", &[&log]).lines().count(), 2);
}

#[test]
fn a_terminal_gets_bars_and_no_lasting_mode() {
    let screen = stdout(
        "script -qec \"stty rows 24 cols 150; $0 --merge tests/format-1.log\" /dev/null </dev/null",
        &[],
    );
    assert!(
        screen.starts_with("\x1b[HImbalance: rank 2 uses 1.98 times")
            && screen.contains("99.5 ██████████"),
        "{screen:?}"
    );
    assert!(!screen.contains("\x1b[?") && !screen.contains("\x1b[2J"));
}

#[test]
fn two_thousand_processes_need_few_files() {
    let sleepers: Vec<Running> =
        (0..2000).map(|_| Running(Command::new("sleep").arg("100").spawn().unwrap())).collect();
    let pids: Vec<String> = sleepers.iter().map(|sleeper| sleeper.0.id().to_string()).collect();
    for limit in ["1024", "32"] {
        assert_eq!(
            stdout("ulimit -n $1; $0 --once --json --pss --pid $2", &[limit, &pids.join(",")])
                .lines()
                .count(),
            2000
        );
    }
}

#[test]
fn a_log_of_format_1_is_read_however_it_was_saved() {
    let expected = "\
2026-12-23T04:26:41Z
Nodename  Command   Rank  Pid  CPU%  State     Time  Pri  #threads  Vsize   RSS  Peak Vsize  Shr Size  Processor
b         x\\x1b[2J     2   10  99.5      R  1:01.23   20         4   2.0M  1.5K        3.0M      1.0K          3
a         solver       0   10   1.0      S  0:00.02   20         1   4.0K  4.0K        4.0K         -          0
";
    assert_eq!(stdout("$0 --timestamp --merge tests/format-1.log", &[]), expected);
    assert_eq!(
        stdout(
            r"(printf '\357\273\277'; sed 's/$/\r\n/' tests/format-1.log) | $0 --timestamp --merge",
            &[]
        ),
        expected
    );
    let torn = shell(
        r#"(cat tests/format-1.log; echo '{"format":2}'; echo '{"for') | $0 --timestamp --merge"#,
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

#[test]
fn one_missing_process_does_not_hide_the_rest() {
    let output = shell("$0 --once --pid 1,4194305", &[]);
    assert_eq!(
        String::from_utf8(output.stderr).unwrap(),
        "pstat-top: process 4194305: no such process\n"
    );
    assert_eq!(column(&String::from_utf8(output.stdout).unwrap(), 3), ["1"]);
    assert_eq!(shell("$0 --pid 4194305", &[]).status.code(), Some(1));
}
