//! Text that has broken other readers of `/proc`.

use std::time::Duration;

use proptest::prelude::*;
use pstat::parse::{self, Units};
use pstat::{Bytes, CpuSet, Launcher, Malformed, Memory, Pid, Process};

const UNITS: Units = Units::new(100, 4096);
const AFTER_NAME: &str = "S 1 7 7 0 -1 4194560 0 0 0 0 5000000000 1 0 0 -51 0 3 0 900 9000000000 5000000000 \
    18446744073709551615 1 1 0 0 0 0 0 0 0 0 0 0 17 63 0 0\n";

fn stat(name: &[u8]) -> Vec<u8> {
    [b"7 (", name, b") ", AFTER_NAME.as_bytes()].concat()
}

#[test]
fn counters_go_past_32_bits_and_pages_can_be_large() {
    let process = parse::stat(&stat(b"x"), Units::new(100, 65536)).unwrap();
    assert_eq!(process.cpu_time, Duration::from_millis(50_000_000_010));
    assert_eq!(
        (process.virtual_size, process.rss),
        (Some(Bytes(9_000_000_000)), Some(Bytes(5_000_000_000 << 16)))
    );
    assert_eq!(
        (process.priority, process.threads, process.processor),
        (Some(-51), Some(3), Some(63))
    );
}

#[test]
fn an_error_names_the_field() {
    assert_eq!(
        parse::stat(b"7 (x) S 1 7 7 0 -1 0 0 0 0 0 x", UNITS),
        Err(Malformed::new("stat", "utime"))
    );
    let huge = parse::meminfo(b"MemFree: 18446744073709551615 kB\n", &mut Memory::default());
    assert_eq!(huge, Err(Malformed::new("meminfo", "MemFree")));
}

#[test]
fn names_that_only_start_alike_are_apart() {
    let (mut process, mut memory) = (Process::new(Pid(1)), Memory::default());
    parse::smaps_rollup(
        b"Pss_Dirty: 7 kB\nSwapPss: 9 kB\nPss:  100 kB\nPss_Anon: 8 kB\n",
        &mut process,
    )
    .unwrap();
    parse::meminfo(b"SwapCached: 1 kB\r\nCached: 2 kB", &mut memory).unwrap();
    assert_eq!(
        [process.pss, memory.cached, memory.total],
        [Some(Bytes(102_400)), Some(Bytes(2048)), None]
    );
}

#[test]
fn disks_have_14_18_or_20_columns() {
    let text = b"   8 0 sda 1 2 5000000000 4 5 6 7 8 9 10 11\n 259 1 nvme0n1p2 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15\n\
        253 0 dm-0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17\n";
    let disks: Vec<_> = parse::diskstats(text).map(Result::unwrap).collect();
    assert_eq!((disks[0].read.bytes, disks[0].discarded), (Bytes(2_560_000_000_000), None));
    assert_eq!(
        (disks[1].name.as_bytes(), disks[1].discarded.unwrap().completed, disks[1].flushes),
        (&b"nvme0n1p2"[..], 12, None)
    );
    assert_eq!(
        (disks[2].flushes, disks[2].flush_time),
        (Some(16), Some(Duration::from_millis(17)))
    );
    assert!(parse::diskstats(b"8 0 sda 1 2 3 4").next().unwrap().is_err());
}

#[test]
fn an_interface_can_touch_its_counter_or_have_a_colon() {
    let text = b"Inter-|   Receive\n face |bytes\n  eth0:4046496815 2 3 4 0 0 0 0 5000000000 6 7 8 0 0 0 0\n\
        bond0:1: 1 2 3 4 0 0 0 0 5 6 7 8 0 0 0 0\n";
    let links: Vec<_> = parse::net_dev(text)
        .map(Result::unwrap)
        .map(|l| (l.name.to_string(), l.received.bytes.0, l.sent.bytes.0))
        .collect();
    assert_eq!(links, [("eth0".into(), 4_046_496_815, 5_000_000_000), ("bond0:1".into(), 1, 5)]);
}

#[test]
fn the_launcher_of_mpi_outranks_slurm() {
    assert_eq!(parse::environ(b"SLURM_PROCID=0\0MY_PMI_RANK=9\0PMI_RANK=3\0"), Some(3));
    assert_eq!(parse::environ(b"PMIX_RANK=\0X=PMI_RANK=1\0"), None);
    assert_eq!(parse::loadavg(b"0.07 12.50 300.00 1/80 9\n").unwrap().five.hundredths(), 1250);
}

#[test]
fn a_batch_script_is_told_from_a_task() {
    let launch = |text: &str| {
        let launch = parse::launch(text.replace(' ', "\0").as_bytes()).unwrap();
        (launch.launcher, launch.rank, launch.job.map(|job| job.to_string()), launch.step)
    };
    assert_eq!(
        launch("SLURM_PROCID=0 SLURM_JOB_ID=41"),
        (Launcher::SlurmBatch, 0, Some("41".into()), None)
    );
    assert_eq!(launch("SLURM_PROCID=0 SLURM_STEP_ID=4294967290").0, Launcher::SlurmBatch);
    assert_eq!(launch("SLURM_STEP_ID=2 SLURM_PROCID=0"), (Launcher::Slurm, 0, None, Some(2)));
    assert_eq!(
        launch(
            "PMIX_NAMESPACE=n PMIX_RANK=3 PBS_JOBID=9.head SLURM_JOB_ID= OMPI_COMM_WORLD_RANK=3"
        ),
        (Launcher::OpenMpi, 3, Some("9.head".into()), None)
    );
}

#[test]
fn a_core_is_busy_for_all_but_idle_waiting_and_stolen_time() {
    let text = b"cpu  9 9 9 9 9 9 9 9 0 0\ncpu12 10 20 30 50 25 7 8 50 10 0\nctxt 5\n";
    let [core] = parse::cores(text, UNITS).collect::<Result<Vec<_>, _>>().unwrap()[..] else {
        panic!()
    };
    assert_eq!((core.id, core.busy_time), (12, Duration::from_millis(750)));
    assert_eq!(core.busy_percent_since(&Default::default()).unwrap().to_string(), "37.5");
}

#[test]
fn a_list_of_cores_can_pass_the_capacity() {
    let set = parse::cpu_list(b"1022-4000000000\n").unwrap();
    assert_eq!((set.to_string().as_str(), set.len(), set.is_cut()), ("1022-1023,…", 2, true));
    assert!(parse::cpu_list(b"3-1").is_err() && parse::cpu_list(b"\n").unwrap().is_empty());
}

#[test]
fn a_command_line_keeps_empty_arguments_and_shows_safely() {
    let line = pstat::CommandLine::new(b"a b\0\0\x1b[2J\0", false);
    assert!(line.arguments().eq([&b"a b"[..], b"", b"\x1b[2J"]));
    assert_eq!(line.to_string(), r"a b  \x1b[2J");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_name_is_read_back_and_shown_safely(name in prop::collection::vec(prop::sample::select(&b"() R1\n:\x1b\xc3\x9b\xe2"[..]), 0..16)) {
        let process = parse::stat(&stat(&name), UNITS)?;
        prop_assert_eq!((process.command.as_bytes(), process.threads), (&name[..], Some(3)));
        prop_assert!(!process.command.to_string().contains(char::is_control));
    }

    #[test]
    fn a_share_is_the_exact_quotient(parts: [(u64, u32); 2], shifts in [0..64_u32, 0..64_u32]) {
        let [part, whole] = [0, 1].map(|at| Duration::new(parts[at].0 >> shifts[at], parts[at].1 % 1_000_000_000));
        let exact = (part.as_nanos() * 10_000).checked_div(whole.as_nanos()).and_then(|share| share.try_into().ok());
        prop_assert_eq!(pstat::Percent::of(part, whole).map(pstat::Percent::hundredths), exact);
        prop_assert_eq!(pstat::Percent::of(part, Duration::ZERO), None);
    }

    #[test]
    fn a_set_of_cores_is_read_back(cores in prop::collection::btree_set(prop_oneof![0..70_u32, 1000..1024_u32], 0..60)) {
        let set: CpuSet = cores.iter().copied().collect();
        prop_assert!(set.iter().eq(cores));
        prop_assert_eq!(parse::cpu_list(set.to_string().as_bytes()), Ok(set));
    }

    #[test]
    fn no_bytes_cause_a_panic(damage in prop::collection::vec((0..150_usize, any::<u8>()), 0..9), noise in "(VmRSS|Pss|Cached|cpu|rchar|voluntary_ctxt_switches|PMI_RANK=|[0-9]{1,22}|[ :.,()\n-]|é){0,40}", rate in 0..3_u32) {
        let mut text = stat(b"name");
        damage.iter().for_each(|&(at, byte)| text.insert(at.min(text.len()), byte));
        for text in [&text[..], noise.as_bytes()] {
            let mut process = parse::stat(text, Units::new(rate, u32::MAX)).unwrap_or(Process::new(Pid(0)));
            let _ = (parse::status(text, &mut process), parse::smaps_rollup(text, &mut process), parse::environ(text));
            let _ = (parse::meminfo(text, &mut Memory::default()), parse::loadavg(text));
            let _ = (parse::io(text), parse::schedstat(text), parse::cpu_list(text), parse::switches(text, &mut None));
            let _ = parse::cores(text, Units::new(rate, 1)).count();
            prop_assert!(parse::diskstats(text).count().max(parse::net_dev(text).count()) <= text.split(|&b| b == b'\n').count());
        }
    }
}
