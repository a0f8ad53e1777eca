//! Watching processes on this node.

use std::process::Command;

use serde_json::Value;

use crate::shell::*;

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
fn two_thousand_processes_need_few_files() {
    let _alone = alone();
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
fn one_missing_process_does_not_hide_the_rest() {
    let output = shell("$0 --once --pid 1,4194305", &[]);
    assert_eq!(
        String::from_utf8(output.stderr).unwrap(),
        "pstat-top: process 4194305: no such process\n"
    );
    assert_eq!(column(&String::from_utf8(output.stdout).unwrap(), 3), ["1"]);
    assert_eq!(shell("$0 --pid 4194305", &[]).status.code(), Some(1));
}

#[test]
fn a_batch_script_does_not_hide_rank_0() {
    let _alone = alone();
    let script = "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done; sleep 2 & PMI_RANK=0 sleep 2 & PMI_RANK=1 sleep 2; wait";
    let json = both(
        "SLURM_JOB_ID=41 SLURM_PROCID=0 $0 --json --update-rate 0.3 -- sh -c \"$1\"",
        &[script],
    );
    let rows: Vec<String> = records(&json.0)
        .iter()
        .map(|row| format!("{} {} {}", row["job"], row["rank"], row["command"]))
        .collect();
    // A sample may fall between the ranks' starts, or between their ends.
    let twice = [r#""41" 0 "sleep""#, r#""41" 1 "sleep""#].repeat(2);
    assert!(rows.windows(4).any(|samples| samples == twice), "{rows:?}");
    assert!(json.1.contains("Job 41 of 2 ranks on 1 node"), "{}", json.1);
}

#[test]
fn a_log_has_one_job_though_its_script_also_ran_alone() {
    let (_alone, (_scratch, path)) = (alone(), scratch());
    let job = "sleep 0.5; PMIX_NAMESPACE=n PMIX_RANK=0 sleep 0.7; sleep 0.5";
    for script in ["A=b", "SLURM_PROCID=0"] {
        let run = r#"rm -f $1/log; env $2 $0 --quiet --update-rate 0.1 --log-file $1/log -- sh -c "$3"; $0 --json --summary $1/log"#;
        let jobs = records(&both(run, &[&path, script, job]).0);
        assert!(jobs.len() == 1 && jobs[0]["job"] == "n", "{jobs:?}");
    }
}

/// Children that live for several samples, children that live for none, and an orphan.
#[test]
fn a_rank_has_its_childrens_time_once_and_agrees_with_time() {
    let (_alone, (_scratch, path)) = (alone(), scratch());
    let rank = "spin() { timeout $1 sh -c 'while :; do :; done'; }; spin 0.6; spin 0.6; \
        for i in 1 2 3 4 5 6 7 8; do spin 0.05; done; (sleep 1 &); sleep 1.2";
    let script = r#"$0 --quiet --update-rate 0.1 --log-file $1/log -- time -o $1/time -f '%U %S' env PMI_RANK=0 sh -c "$2""#;
    let (printed, said) = both(script, &[&path, rank]);
    let seconds: f64 = stdout("cat $1/time", &[&path])
        .split_whitespace()
        .map(|word| word.parse::<f64>().unwrap())
        .sum();
    let seen = records(&stdout("cat $1/log", &[&path]));
    let last = seen.iter().rfind(|record| record["rank"] == 0).unwrap();
    let summary = &records(&stdout("$0 --json --summary $1/log", &[&path]))[0];
    for millis in [&last["cpu_time_ms"], &summary["cpu_time_ms"]] {
        assert!(
            (millis.as_f64().unwrap() / 1000.0 - seconds).abs() < 0.1,
            "{millis} ms and {seconds} s"
        );
    }
    assert!(seen.iter().all(|record| record["sample_size"] == 1 || record["rank"].is_null()));
    let shown = said.lines().find_map(|line| line.strip_prefix("Processor time")).unwrap();
    assert!(
        (shown.trim().trim_end_matches('s').parse::<f64>().unwrap() - seconds).abs() < 0.11
            && printed.is_empty(),
        "{said}"
    );
}

#[test]
fn a_peak_between_samples_is_in_the_summary() {
    let job = "time -f %M dd if=/dev/zero of=/dev/null bs=64M count=1 status=none";
    let (_, said) = both(&format!("$0 --update-rate 9 -- {job}"), &[]);
    let kibibytes: u64 = said.lines().next().unwrap().parse().unwrap();
    assert!(
        said.contains(&format!("Peak memory           {}", pstat::Bytes(kibibytes << 10))),
        "{said}"
    );
}

#[test]
fn a_quota_that_throttles_is_warned_of() {
    let _alone = alone();
    let run = |quota| {
        let job =
            "sh ../tests/in-cgroup.sh $1 env PMI_RANK=0 timeout 2 sh -c 'while :; do :; done'";
        // The group is root's, and so is what runs in it.
        let script = format!(
            "$([ $(id -u) = 0 ] || echo sudo -n) $0 --json --update-rate 0.4 -- {job}; true"
        );
        let hosts =
            records(&both(&script, &[quota]).0).into_iter().map(|record| record["host"].clone());
        let is_throttled = |warning: &Value| warning["kind"] == "throttled";
        hosts
            .filter_map(|host| {
                host["warnings"].as_array()?.iter().find(|warning| is_throttled(warning)).cloned()
            })
            .next_back()
    };
    let warning = run("3000").unwrap();
    assert!(
        warning["text"].as_str().unwrap().starts_with("a quota of 3% of a core throttled the job"),
        "{warning}"
    );
    assert_eq!(run("400000"), None);
}

/// The private `/proc` is in a mount namespace of the test's own.
#[test]
fn a_hidden_process_is_not_called_gone() {
    let (_scratch, path) = scratch();
    let ask = "mount -t proc -o hidepid=2 proc /proc && \
        setpriv --reuid 65534 --regid 65534 --clear-groups $1/pstat-top --once --pid $$,4194305; true";
    let script = r#"cp $0 $1; chmod 755 $1; $([ $(id -u) = 0 ] || echo sudo -n) unshare --mount sh -c "$2" sh $1"#;
    let (_, said) = both(script, &[&path, ask]);
    let causes: Vec<&str> = said.lines().map(|line| line.rsplit(": ").next().unwrap()).collect();
    assert_eq!(causes[..2], ["not permitted", "no such process"], "{said}");
}
