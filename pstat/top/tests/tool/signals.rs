//! Signals, and outputs that fail.

use crate::shell::*;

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

/// Starts `pstat-top` in a session of its own, as `$top`, on a job that prints each `$1` that it gets.
fn signalled(signal: &str, send: &str) -> (String, Option<i32>) {
    let (_scratch, path) = scratch();
    let job = r#"trap "echo got" $1; echo $$ $PPID >$0/pids; while [ ! -e $0/end ]; do sleep 0.02 & wait; done; exit 7"#;
    let script = format!(
        "env --default-signal setsid $0 --quiet -- bash -c \"$3\" $1 $2 &
        until [ -s $1/pids ]; do sleep 0.05; done; read job top <$1/pids; sleep 0.2
        {send}; sleep 0.5; touch $1/end; wait $!"
    );
    let output = shell(&script, &[&path, signal, job]);
    (String::from_utf8(output.stdout).unwrap(), output.status.code())
}

#[test]
fn a_signal_reaches_the_job_which_is_then_still_watched() {
    std::thread::scope(|scope| {
        for signal in ["USR1", "USR2", "TERM", "INT", "HUP", "QUIT", "ALRM", "XCPU", "URG", "40"] {
            let twice = "kill -$2 $top; sleep 0.5; kill -$2 $top";
            scope.spawn(move || {
                assert_eq!(signalled(signal, twice), ("got\ngot\n".into(), Some(7)), "{signal}")
            });
        }
    });
}

#[test]
fn a_signal_for_the_whole_group_reaches_the_job_once() {
    assert_eq!(signalled("USR1", "kill -$2 -$top"), ("got\n".into(), Some(7)));
    assert_eq!(signalled("USR1", "kill -$2 -$top; sleep 0.5; kill -$2 $top").0, "got\ngot\n");
}

#[test]
fn the_job_has_the_signals_and_limits_that_it_would_have_alone() {
    let show = "grep -E 'Sig(Ign|Blk)|open files' /proc/self/status /proc/self/limits";
    let script = format!("trap '' HUP; ulimit -S -n 200; $1 {show}");
    assert_eq!(both(&script, &[&format!("{TOP} --quiet --")]).0, stdout(&script, &["env"]));
}

#[test]
fn a_job_outlives_a_closed_pipe_and_a_full_log() {
    let script = "($0 --update-rate 0.05 --log-file /dev/full -- sh -c 'sleep 1; exit 7'; echo status $? >&2) | head -n 1";
    let (_, said) = both(script, &[]);
    assert!(
        said.contains("cannot write the log")
            && said.contains("Elapsed time")
            && said.ends_with("status 7\n"),
        "{said}"
    );
}
