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

use pstat::linux::Linux;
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
        assert!(has_loopback && ALLOCATIONS.get() == before);
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(query))));
}
