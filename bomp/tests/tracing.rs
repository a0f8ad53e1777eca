//! Timelines: recorded on the host, on boards and in kernels, read by Python's parser, and reported on.

mod common;

use std::path::Path;
use std::process::Command;

use common::{KEEL, Program, is_full, script, source};
use xtask::board::{Board, Finished, Streams, Toolchain};
use xtask::clang::Cc;
use xtask::dist::Build;
use xtask::kernel::Kernel;
use xtask::process::{Launch, Outcome, read};
use xtask::trace;

/// Checks that slices nest and that each arrow joins two, and prints the counts and the names.
const PARSER: &str = "
import collections, json, sys
trace = json.load(open(sys.argv[1], encoding='utf-8'))
stacks, times, spans = collections.defaultdict(list), {}, collections.defaultdict(list)
counts, names, ends = collections.Counter(), set(), collections.defaultdict(list)
for event in trace['traceEvents']:
    thread, phase, time = (event['pid'], event['tid']), event['ph'], event['ts']
    assert 0 <= time <= trace['otherData']['duration']
    if phase in 'BE':
        assert time >= times.get(thread, 0)
        times[thread] = time
    if phase == 'B':
        stacks[thread].append(event)
        counts[event['cat']] += 1
        names.add(event['name'])
    elif phase == 'E':
        begun = stacks[thread].pop()
        spans[thread].append((begun['ts'], time))
        counts['unfinished'] += 'args' in event and begun['cat'] != 'sleep'
    elif phase in 'sf':
        ends[event['id']].append((thread, time))
        counts[event['cat']] += phase == 's'
assert not any(stacks.values())
for pair in list(ends.values())[:100]:
    assert len(pair) == 2 and pair[0][1] <= pair[1][1]
    assert any(start <= pair[1][1] <= end for start, end in spans[pair[1][0]])
print('', *(f'{kind}={count}' for kind, count in counts.items()), f'threads={len(times)}', '')
print(*sorted(map(ascii, names)), sep='\\n')
";

struct Traced {
    finished: Finished,
    parsed: String,
    report: String,
}

fn parse(file: &Path) -> String {
    read(Command::new("python3").args(["-c", PARSER]).arg(file)).unwrap()
}

fn traced(toolchain: &Toolchain, cc: Cc, name: &str, launch: &Launch) -> Traced {
    let program = Program::new(|path| toolchain.build_with(cc, &[source(name), "-g".into()], path));
    let file = program.path.with_extension("json");
    let finished = trace::run(toolchain, &program.path, launch, Streams::Captured, &file).unwrap();
    let report = read(Command::new(trace::keel().unwrap()).arg("report").arg(&file)).unwrap();
    Traced { finished, parsed: parse(&file), report }
}

impl Traced {
    #[track_caller]
    fn has(&self, parts: &[&str]) {
        for part in parts {
            assert!(
                self.parsed.contains(part),
                "no {part:?} in\n{}{}",
                self.parsed,
                self.finished.stderr
            );
        }
    }

    /// The times in the line of the report that has some text, in microseconds.
    fn times(&self, text: &str) -> Vec<f64> {
        let line = self.report.lines().find(|line| line.contains(text)).expect(&self.report);
        let pattern = regex_lite::Regex::new(r"([\d.]+) (µs|ms|s)\b| 0 ").unwrap();
        let micros = |found: regex_lite::Captures<'_>| {
            let scale = found
                .get(2)
                .and_then(|unit| ["µs", "ms", "s"].iter().position(|&own| own == unit.as_str()));
            scale.map_or(0.0, |scale| found[1].parse::<f64>().unwrap() * 1e3_f64.powi(scale as i32))
        };
        pattern.captures_iter(line).map(micros).collect()
    }

    /// `planted.c` prints what it has measured itself, so a busy machine changes both figures alike.
    fn check_planted(&self) {
        assert_eq!(self.finished.outcome, Outcome::Exited(0), "{}", self.finished.stderr);
        let own = Vec::from_iter(
            self.finished.stdout.split_whitespace().map(|word| word.parse::<f64>().unwrap()),
        );
        for (found, planted) in
            [(self.times("  uneven")[2], own[0]), (self.times("  contended")[3], own[1])]
        {
            assert!((found / planted - 1.0).abs() < 0.1, "{found} for {planted}\n{}", self.report);
        }
        let run = self.times("was serial");
        assert!(own[2] * 0.99 < run[1] && run[1] < run[0] - own[0] - own[1], "{}", self.report);
        assert!(
            self.report.contains("most of all at: wait for lock contended (planted.c:"),
            "{}",
            self.report
        );
        self.has(&[
            " parallel=3 ",
            " implicit=6 ",
            " task=5 ",
            " creation=5 ",
            " dependence=6 ",
            " unfinished=0 ",
        ]);
        self.has(&[
            " threads=2 ",
            " sleep=",
            "'parallel uneven (planted.c:1",
            "'loop graph (planted.c:",
            "'task ",
        ]);
    }
}

fn check_board(board: Board) {
    let toolchain = board.prepare_kernel("tools").unwrap();
    let launch = Launch::on(if board == Board::CortexM { 1 } else { 2 });
    traced(&toolchain, Cc::Gcc, "planted", &launch).check_planted();
    let crashed = traced(&toolchain, Cc::Gcc, "planted", &launch.arg("crash"));
    assert_eq!(crashed.finished.outcome, Outcome::Exited(134));
    crashed.has(&[" parallel=4 ", " implicit=8 "]);
}

#[test]
fn the_report_finds_what_was_planted_on_the_host() {
    for cc in [Cc::Gcc, Cc::Clang] {
        traced(&KEEL, cc, "planted", &Launch::default()).check_planted();
    }
}

#[test]
fn the_report_finds_what_was_planted_on_a_board_and_a_crash_keeps_it() {
    let boards = if is_full() { &Board::EMULATED[..] } else { &[Board::Riscv64] };
    boards.iter().copied().for_each(check_board);
}

#[test]
fn a_program_inside_a_kernel_is_traced() {
    let kernels = [Kernel::Freertos, Kernel::Linux, Kernel::Arceos];
    for kernel in &kernels[..if is_full() { 3 } else { 1 }] {
        let toolchain = kernel.prepare_build(None, Build::Tools).unwrap();
        let run =
            traced(&toolchain, Cc::Gcc, "integers", &Launch::default().env("OMP_NUM_THREADS", "3"));
        assert_eq!(run.finished.outcome, Outcome::Exited(0), "{}", run.finished.stderr);
        run.has(&[" task=", " dependence=", " unfinished=", "'parallel "]);
        assert!(
            !run.parsed.contains("'parallel 0x") && !run.report.contains("lost"),
            "{}",
            run.parsed
        );
    }
}

#[test]
fn keel_run_keeps_the_trace_and_the_ending_of_a_program_that_is_killed() {
    let printed = script(&format!(
        r#"gcc -g -O1 -fopenmp '{}' -o planted; regions() {{ keel report "$1" | grep -c '  [a-z]* (.*:[0-9]*)$'; }}
        ulimit -c 0; keel run --trace crash.json -- ./planted crash >/dev/null || echo $?; regions crash.json
        for signal in TERM KILL; do
            mkfifo $signal; keel run --trace $signal.json ./planted hang >$signal & grep -q hanging $signal
            status keel run --trace $signal.json true | tail -n 1
            kill -$signal $!; wait $! || echo $?
            while [ -e $signal.json.recording ]; do sleep 0.05; done; regions $signal.json
        done
        keel report --svg 'a b.svg' KILL.json | grep -o 'ending (.*)' | head -n 1
        python3 -c 'import sys, xml.dom.minidom as xml; print(*(t.firstChild.data for t in xml.parse(sys.argv[1]).getElementsByTagName("text")[7:9]))' 'a b.svg'
        keel run --trace two-%p.json sh -c './planted; ./planted; exit 3' >/dev/null || echo $?
        keel report two-*.json | awk '/  uneven/ {{ print $3 }}'
        status keel run --trace none/t.json true; status keel run --trace t.json ./none; ls -d *.recording 2>/dev/null || true
        status keel report planted | cut -d: -f1-3"#,
        source("planted")
    ));
    let expected = "132\n4\nstatus 125\n143\n4\nstatus 125\n137\n4\n\
        ending (a\"b\\c\\u{1b}<.c:3)\ninitial 1 worker 2\n3\n2\n\
        keel: cannot write none/t.json: No such file or directory (os error 2)\nstatus 125\n\
        keel: cannot run ./none: No such file or directory (os error 2)\nstatus 127\n\
        keel: cannot read planted: it is not a trace from Keel\nstatus 125\n";
    assert_eq!(printed, expected);
}

#[test]
fn memory_does_not_grow_with_the_run_and_a_full_disk_loses_only_events() {
    let printed = script(&format!(
        r#"gcc -O1 -fopenmp '{}' -o planted; mkdir short long full; export LD_LIBRARY_PATH="$KEEL/lib"
        peak() {{ BOMP_TRACE=$1 /usr/bin/time -f %M ./planted $2 2>&1 >/dev/null; }}
        echo $(( $(peak long 1000000) - $(peak short 1000) < 2048 )) $(( $(cat long/* | wc -c) > 90000000 ))
        (trap '' XFSZ; ulimit -f 200; BOMP_TRACE=full ./planted 20000 | wc -w)
        keel convert full full.json 2>&1 | grep -c 'events were lost'; keel report full.json | grep -c 'events were lost'
        BOMP_TRACE=absent ./planted 2>&1 | grep -c 'not traced.*No such file'"#,
        source("planted")
    ));
    assert_eq!(printed, "1 1\n4\n1\n1\n2\n");
}

/// Traces and recordings that users keep must open in every later release.
#[test]
fn the_first_formats_still_open() {
    let printed = script(&format!(
        r#"cd '{}/bomp/tests/traces'; keel convert 1.recording "$OLDPWD/new.json" --program 1.symbols
        keel report "$OLDPWD/new.json" | diff - 1.txt; keel report 1.json | diff - 1.txt
        (printf '\357\273\277'; python3 -m json.tool --sort-keys 1.json | sed 's/$/\r/') >"$OLDPWD/saved.json"
        keel report "$OLDPWD/saved.json" | diff - 1.txt; grep -c '  uneven' 1.txt"#,
        xtask::workspace::root().display()
    ));
    assert_eq!(printed, "1\n");
}
