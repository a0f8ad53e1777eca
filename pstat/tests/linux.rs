//! The Linux module on real processes, beside `ps` and `free`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use pstat::linux::{Linux, Slot};
use pstat::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn output(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

struct Subject(Child);

impl Subject {
    fn start(name: &[u8]) -> Self {
        static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
            let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/subject");
            output("cc", &["tests/subject.c", "-o", path]);
            path.into()
        });
        let mut command = Command::new(&*PROGRAM);
        command
            .arg(OsStr::from_bytes(name))
            .env("A_LONG_ONE", "x".repeat(30_000))
            .env("PMI_RANK", "5");
        let mut subject =
            Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        subject.await_start();
        subject
    }

    fn await_start(&mut self) {
        self.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        self.await_state(State::Sleeping);
    }

    fn await_state(&self, state: State) -> Process {
        let samples = (0..5000).map(|_| {
            std::thread::sleep(Duration::from_millis(2));
            Linux::new().process(self.pid(), Detail::empty()).unwrap()
        });
        samples
            .into_iter()
            .find(|process| process.state == state)
            .expect("it never came to that state")
    }

    fn pid(&self) -> Pid {
        Pid(self.0.id())
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        drop(self.0.wait());
    }
}

fn fixture(files: &[(&str, &str)]) -> (tempfile::TempDir, Linux) {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(root.path().join(name), text).unwrap();
    }
    let module = Linux::under(root.path().to_str().unwrap().to_owned().leak());
    (root, module)
}

#[test]
fn odd_names_are_read_as_they_are() {
    for name in [&b"with spaces"[..], b") R 1 (", b"a\nVmRSS: 1 kB", b"\x1b[2J:", b"cut \xe2\x82"] {
        let subject = Subject::start(name);
        let process = Linux::new().process(subject.pid(), Detail::all()).unwrap();
        assert_eq!(
            (process.command.as_bytes(), process.parent, process.rank),
            (name, Some(Pid(std::process::id())), Some(5))
        );
        assert!(
            process.rss > Some(Bytes(65536))
                && process.pss <= process.rss
                && process.peak_virtual_size >= process.virtual_size
        );
    }
}

#[test]
fn figures_agree_with_ps_and_free() {
    let (subject, module) = (Subject::start(b"subject"), Linux::init(()).unwrap());
    let process = module.process(subject.pid(), Detail::empty()).unwrap();
    let kib = |size: Option<Bytes>| (size.unwrap().0 / 1024).to_string();
    let ours = [
        kib(process.virtual_size),
        kib(process.rss),
        process.threads.unwrap().to_string(),
        process.priority.unwrap().to_string(),
        process.processor.unwrap().to_string(),
        process.state.to_string(),
    ];
    assert!(
        output(
            "ps",
            &["-o", "vsz=,rss=,nlwp=,priority=,psr=,s=", "-p", &subject.pid().to_string()]
        )
        .split_whitespace()
        .eq(&ours),
        "{ours:?}"
    );

    let (free, memory) = (output("free", &["--bytes"]), module.node().unwrap().memory);
    let column = |row: usize, column: usize| {
        free.lines()
            .nth(row)
            .unwrap()
            .split_whitespace()
            .nth(column)
            .unwrap()
            .parse()
            .ok()
            .map(Bytes)
    };
    assert_eq!((memory.total, memory.swap_total), (column(1, 1), column(2, 1)));
    assert!(
        memory.available.unwrap().0.abs_diff(column(1, 6).unwrap().0)
            < memory.total.unwrap().0 / 10
    );
}

#[test]
fn a_process_is_followed_through_exec_and_death() {
    let (mut subject, module) = (Subject::start(b"subject"), Linux::new());
    let first = module.process(subject.pid(), Detail::all()).unwrap();
    subject.0.stdin.as_mut().unwrap().write_all(b"x").unwrap();
    subject.await_start();
    let second = module.process(subject.pid(), Detail::all()).unwrap();
    assert!(second.pss.is_some() && second.is_same_process(&first));

    subject.0.kill().unwrap();
    subject.await_state(State::Zombie);
    let zombie = module.process(subject.pid(), Detail::all()).unwrap();
    assert_eq!([zombie.rss, zombie.pss, zombie.virtual_size, zombie.peak_virtual_size], [None; 4]);
    subject.0.wait().unwrap();
    assert_eq!(module.process(subject.pid(), Detail::all()), Err(Error::Gone));
}

#[test]
fn a_process_that_ends_between_reads_is_gone_or_whole() {
    let module = Linux::new();
    for _ in 0..100 {
        let mut child = Command::new("true").spawn().unwrap();
        let pid = Pid(child.id());
        std::thread::scope(|scope| {
            scope.spawn(|| child.wait());
            let mut answers = std::iter::repeat_with(|| module.process(pid, Detail::empty()));
            assert_eq!(answers.find_map(Result::err), Some(Error::Gone));
        });
    }
}

/// A link stands for the pid, as only a namespace of its own would let a test choose one.
#[test]
fn a_reused_pid_is_another_process() {
    let (root, module) = fixture(&[("proc/other", "")]);
    let sample = |name: &[u8]| {
        let (subject, link) = (Subject::start(name), root.path().join("proc/7"));
        drop(std::fs::remove_file(&link));
        std::os::unix::fs::symlink(format!("/proc/{}", subject.pid()), link).unwrap();
        module.process(Pid(7), Detail::empty()).unwrap()
    };
    let (first, mut second) = (sample(b"first"), sample(b"second"));
    assert_eq!(second.command.as_bytes(), b"second");
    (second.pid, second.start_time) = (first.pid, first.start_time + Duration::from_millis(10));
    assert_eq!(second.cpu_percent_since(&first), None);
}

#[test]
fn kernel_threads_long_lines_and_malformed_files() {
    let stat = |size| format!("2 (k) I 0 0 0 0 -1 2129984 0 0 0 0 0 3 0 0 20 0 1 0 4 {size} 0");
    let status =
        format!("Name:\tk\nGroups:\t{}\nVmPeak:\t 9 kB\nVmRSS:\t 5 kB\n", "100000 ".repeat(9000));
    let (_root, module) = fixture(&[
        ("proc/2/stat", &stat(0)),
        ("proc/2/status", "Name:\tk\n"),
        ("proc/3/stat", &stat(4096)),
        ("proc/3/status", &status),
        ("proc/4/stat", "4 (k) S one"),
        ("proc/4/status", ""),
    ]);
    let query = |pid| {
        module
            .process(Pid(pid), Detail::PSS)
            .map(|process| (process.rss, process.peak_virtual_size))
    };
    assert_eq!(
        (query(2), query(3)),
        (Ok((None, None)), Ok((Some(Bytes(5120)), Some(Bytes(9216)))))
    );
    assert_eq!(
        (query(4), query(5)),
        (Err(Malformed::new("stat", "ppid").into()), Err(Error::Gone))
    );
    assert_eq!(module.node(), Err(Error::Unsupported));
}

#[test]
fn a_hidden_process_is_not_permitted() {
    let module = Linux::new();
    let asks = || {
        // SAFETY: it changes only this thread's identity for files, and does nothing unless root.
        unsafe { libc::syscall(libc::SYS_setfsuid, 65534) };
        (
            module.process(Pid(1), Detail::RANK).err(),
            module.process(Pid(1), Detail::empty()).is_ok(),
        )
    };
    assert_eq!(
        std::thread::scope(|scope| scope.spawn(asks).join().unwrap()),
        (Some(Error::NotPermitted), true)
    );
}

#[test]
fn limits_and_any_number_of_devices() {
    let disks: String =
        (0..3000).map(|n| format!("259 {n} nvme{n}n1 1 2 3 4 5 6 7 8 9 10 11\n")).collect();
    let (_root, module) = fixture(&[
        ("proc/loadavg", "1.00 2.00 3.00 1/1 1\n"),
        ("proc/meminfo", ""),
        ("proc/diskstats", &disks),
        ("proc/self/cgroup", "0::/a/b\n"),
        ("sys/fs/cgroup/a/b/memory.max", "max\n"),
        ("sys/fs/cgroup/a/b/cpu.max", "max 100000\n"),
        ("sys/fs/cgroup/a/cpu.max", "150000 100000\n"),
    ]);
    let group = module.node().unwrap().cgroup;
    assert_eq!(
        (group.memory_limit, group.cpu_limit),
        (Some(Limit::Unlimited), Some(Limit::At(Percent::from_hundredths(15_000))))
    );
    let mut count = 0;
    module.devices(&mut |_| count += 1).unwrap();
    assert_eq!(count, 3000);
}

#[test]
fn threads_share_a_module_and_allocate_nothing() {
    let (_, module) = mca::select(&[mca::LINUX], mca::Selection::ALL).unwrap();
    let pid = Pid(std::process::id());
    let query = || {
        let (before, mut has_loopback) = (ALLOCATIONS.get(), false);
        for _ in 0..100 {
            let mut visit = |device: Device<'_>| {
                has_loopback |= matches!(device, Device::Interface(i) if i.name.as_bytes() == b"lo")
            };
            let sample = module
                .query(Query::new().process(pid, Detail::all()).node().devices(&mut visit))
                .unwrap();
            assert!(sample.process.unwrap().pid == pid && sample.node.unwrap().load.is_some());
        }
        let (mut is_listed, mut threads, mut cores) = (false, 0, 0);
        module.processes(Detail::RANK, &mut |process| is_listed |= process.pid == pid).unwrap();
        module.threads(pid, Detail::all(), &mut |_| threads += 1).unwrap();
        module.cores(&mut |_| cores += 1).unwrap();
        assert!(is_listed && threads > 1 && cores > 0 && module.cgroup(pid).is_ok());
        assert!(module.command_line(pid, &mut [0; 3]).unwrap().is_cut());
        assert!(has_loopback && ALLOCATIONS.get() == before);
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(query))));
}

#[test]
fn a_group_of_version_2_has_its_ancestors_limits_and_throttling() {
    let (_root, module) = fixture(&[
        ("proc/7/stat", ""),
        ("proc/7/cgroup", "0::/job/step: 0\n"),
        ("proc/8/stat", ""),
        ("proc/8/cgroup", "0::/../other\n"),
        ("sys/fs/cgroup/cpu.stat", "usage_usec 999999\n"),
        ("sys/fs/cgroup/job/cpu.max", "50000 100000\n"),
        (
            "sys/fs/cgroup/job/cpu.stat",
            "usage_usec 90\nnr_periods 8\nnr_throttled 6\nthrottled_usec 70\n",
        ),
        ("sys/fs/cgroup/job/cpuset.cpus.effective", "0-3,64\n"),
        ("sys/fs/cgroup/job/memory.max", "4096\n"),
        ("sys/fs/cgroup/job/memory.current", "300\n"),
        ("sys/fs/cgroup/job/step: 0/cpu.max", "max 100000\n"),
        (
            "sys/fs/cgroup/job/step: 0/cpu.stat",
            "usage_usec 40\nnr_periods 0\nnr_throttled 0\nthrottled_usec 0\n",
        ),
        ("sys/fs/cgroup/job/step: 0/memory.current", "100\n"),
        ("sys/fs/cgroup/job/step: 0/memory.peak", "200\n"),
        ("sys/fs/cgroup/job/step: 0/memory.events", "oom 5\noom_kill 2\noom_group_kill 1\n"),
    ]);
    let usage = module.cgroup(Pid(7)).unwrap();
    assert_eq!(usage.limits.memory_limit, Some(Limit::At(Bytes(4096))));
    assert_eq!(
        (usage.memory, usage.peak_memory, usage.oom_kills),
        (Some(Bytes(100)), Some(Bytes(200)), Some(2))
    );
    assert_eq!(
        (usage.cpu_time, usage.cpus.unwrap().to_string()),
        (Some(Duration::from_micros(40)), "0-3,64".into())
    );
    let throttling = usage.throttling.unwrap();
    assert_eq!(throttling.percent_since(&Throttling::default()).unwrap().to_string(), "75.0");
    assert_eq!(throttling.throttled_time, Duration::from_micros(70));
    assert_eq!(module.cgroup(Pid(8)).unwrap().cpu_time, None);
    assert_eq!(module.cgroup(Pid(9)), Err(Error::Gone));
}

#[test]
fn another_root_has_its_own_name_and_network() {
    let network = |name| format!("{name}:{}\n", " 0".repeat(16));
    let (root, module) = fixture(&[
        ("proc/loadavg", "1.00 2.00 3.00 1/1 1\n"),
        ("proc/meminfo", ""),
        ("proc/sys/kernel/hostname", "container\n"),
        ("etc/hostname", "\u{feff}# The host.\r\n\r\n host \r\n"),
        ("proc/1/net/dev", &network("outer")),
        ("proc/1/stat", "1 (init) S 0 0 0 0 -1 0 0 0 0 0 0 3 0 0 20 0 1 0 4 0 0"),
        ("proc/1/status", "Cpus_allowed:\tf00\nCpus_allowed_list:\t8-11\n"),
        ("proc/self/net/dev", &network("inner")),
    ]);
    std::os::unix::fs::symlink("self/net", root.path().join("proc/net")).unwrap();
    let links = || {
        let mut names = Vec::new();
        let mut note = |device: Device<'_>| {
            if let Device::Interface(link) = device {
                names.push(link.name.to_string());
            }
        };
        module.devices(&mut note).map(|()| names)
    };
    let init = module.process(Pid(1), Detail::AFFINITY).unwrap();
    assert_eq!([init.node, module.node().unwrap().name], [Name::new("host"), Name::new("host")]);
    assert_eq!(init.affinity.unwrap().to_string(), "8-11");
    assert_eq!(links(), Ok(vec!["outer".into()]));
    std::fs::remove_dir_all(root.path().join("proc/1")).unwrap();
    assert_eq!(links(), Err(Error::NotPermitted));
    assert_eq!(module.process(Pid(std::process::id()), Detail::empty()), Err(Error::Gone));
}

#[test]
fn a_listing_follows_starts_and_ends_with_any_number_of_slots() {
    let module = Linux::new();
    for room in [0, 3, 4096] {
        let mut slots: Vec<Slot> = std::iter::repeat_with(Slot::new).take(room).collect();
        let (mut live, mut ended) = (Vec::new(), Vec::new());
        for round in 0..4 {
            live.extend([Subject::start(b"listed"), Subject::start(b"listed")]);
            ended.push(live.remove(round).pid());
            let mut seen = Vec::new();
            module
                .processes_in(&mut slots, Detail::RANK, &mut |p| seen.push((p.pid, p.rank)))
                .unwrap();
            assert!(seen.is_sorted_by(|a, b| a.0 < b.0));
            assert!(live.iter().all(|subject| seen.contains(&(subject.pid(), Some(5)))));
            assert!(!seen.iter().any(|(pid, _)| ended.contains(pid)));
        }
    }
}

#[test]
fn a_rank_is_read_again_after_an_exec() {
    let script = "echo; read line; PMI_RANK=12 exec sh -c 'echo; read line'";
    let mut command = Command::new("sh");
    command.args(["-c", script]).env("PMI_RANK", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
    let (mut subject, module) = (Subject(command.spawn().unwrap()), Linux::new());
    subject.await_start();
    assert_eq!(module.process(subject.pid(), Detail::RANK).unwrap().rank, Some(1));
    subject.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    subject.await_start();
    assert_eq!(module.process(subject.pid(), Detail::RANK).unwrap().rank, Some(12));
}
