//! One running Linux, which takes jobs on a serial port. `ports/linux/qemu/init.sh` is the other end.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use xshell::cmd;

use crate::board::{Finished, Streams};
use crate::process::{Outcome, limited};
use crate::workspace::shell;

/// How long a machine may live beyond its first job's limit, for its boot and for further jobs.
const SPARE_TIME: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_millis(5);
const MOST_CORES: usize = 64;

/// Any oops or warning ends the machine. A host that is busy must not look like a fault.
const OPTIONS: &str = "console=ttyS0 loglevel=1 printk.time=0 oops=panic panic_on_warn=1 panic=-1 \
    preempt=full nowatchdog rcupdate.rcu_cpu_stall_suppress=1 sysctl.kernel.hung_task_timeout_secs=0 \
    no_timer_check tsc=reliable mitigations=off cryptomgr.notests nokaslr 8250.nr_uarts=5";

/// What a machine is booted with.
#[derive(Debug, PartialEq)]
pub(super) struct Image {
    pub(super) kernel: PathBuf,
    pub(super) initramfs: PathBuf,
    pub(super) options: String,
    pub(super) cores: usize,
}

#[derive(Debug)]
pub(super) struct Machine {
    image: Image,
    emulator: Child,
    end_of_life: Instant,
    /// What the serial ports have sent. Each is read as it grows.
    console: File,
    answers: File,
    stdout: File,
    stderr: File,
    recording: File,
    is_clean: bool,
    _directory: TempDir,
}

fn news(file: &mut File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Machine {
    /// Starts a machine that lasts for a job with this time limit, and waits until it is ready.
    pub(super) fn boot(image: Image, timeout: Duration) -> Result<Self> {
        ensure!(
            image.cores <= MOST_CORES,
            "Linux cannot have {} cores: its limit is {MOST_CORES}",
            image.cores
        );
        let (directory, life) = (tempfile::tempdir()?, timeout + SPARE_TIME);
        let path = |name: &str| directory.path().join(name);
        let [console, answers, stdout, stderr, recording] =
            ["console", "answers", "stdout", "stderr", "trace"]
                .map(|name| File::create(path(name)).and_then(|_| File::open(path(name))));
        let mut command = limited("qemu-system-x86_64", life);
        command.args(
            "-nodefaults -nic none -display none -no-reboot -m 512 -serial file:console".split(' '),
        );
        command.args("-chardev stdio,id=jobs,signal=off -serial chardev:jobs".split(' '));
        // By default the third and fourth would share the interrupts of the first two.
        for (name, irq) in [("stdout", 6), ("stderr", 7)] {
            command.args(["-chardev", &format!("file,id={name},path={name}")]);
            command.args([
                "-device",
                &format!("isa-serial,chardev={name},index={},irq={irq}", irq - 4),
            ]);
        }
        command
            .args("-chardev file,id=trace,path=trace -device pci-serial,chardev=trace".split(' '));
        command.args([
            "-smp",
            &image.cores.to_string(),
            "-append",
            &format!("{OPTIONS} {}", image.options),
        ]);
        command.arg("-kernel").arg(&image.kernel).arg("-initrd").arg(&image.initramfs);
        let errors = File::options().append(true).open(path("console"))?;
        command
            .current_dir(&directory)
            .stdin(Stdio::piped())
            .stdout(File::create(path("answers"))?)
            .stderr(errors);
        let mut machine = Self {
            image,
            end_of_life: Instant::now() + life,
            console: console?,
            answers: answers?,
            stdout: stdout?,
            stderr: stderr?,
            recording: recording?,
            is_clean: false,
            emulator: command.spawn().context("cannot start QEMU")?,
            _directory: directory,
        };
        let mut boot = Finished::default();
        let answer = machine.await_answer(SPARE_TIME, Streams::Captured, &mut boot)?;
        ensure!(answer.as_deref() == Ok("ready"), "Linux did not boot\n{}", boot.stderr);
        Ok(machine)
    }

    /// Whether it is such a machine, and has the time for a job.
    pub(super) fn suits(&self, image: &Image, timeout: Duration) -> bool {
        self.image == *image && Instant::now() + timeout < self.end_of_life
    }

    /// Whether its last job ended, and left no module loaded.
    pub(super) fn is_clean(&self) -> bool {
        self.is_clean
    }

    /// Copies a directory to the guest, and runs its `job.sh` there.
    pub(super) fn run(
        &mut self,
        job: &Path,
        timeout: Duration,
        streams: Streams,
    ) -> Result<Finished> {
        let sh = shell()?;
        let archive = cmd!(sh, "tar --create --gzip --directory {job} .").output()?.stdout;
        let text = cmd!(sh, "base64").stdin(archive).read()?;
        let input = self.emulator.stdin.as_mut().context("QEMU has no input")?;
        writeln!(input, "{text}\n.").context("Linux has stopped")?;
        let mut finished = Finished::default();
        let answer = self.await_answer(timeout, streams, &mut finished)?;
        finished.recording = news(&mut self.recording)?;
        self.is_clean = answer.as_ref().is_ok_and(|answer| answer.ends_with(" 0"));
        finished.outcome = match answer {
            Ok(answer) => Outcome::Exited(answer.split(' ').next().unwrap_or_default().parse()?),
            Err(outcome) => outcome,
        };
        Ok(finished)
    }

    /// Passes output on until the guest answers with a line, or stops, or runs out of time.
    fn await_answer(
        &mut self,
        timeout: Duration,
        streams: Streams,
        finished: &mut Finished,
    ) -> Result<Result<String, Outcome>> {
        let (start, mut answer) = (Instant::now(), Vec::new());
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let result = loop {
            // The output is read last, so that none that came before the end is missed.
            let has_stopped = self.emulator.try_wait()?.is_some();
            answer.extend(news(&mut self.answers)?);
            stdout.extend(news(&mut self.stdout)?);
            stderr.extend(news(&mut self.stderr)?);
            stderr.extend(news(&mut self.console)?.into_iter().filter(|&byte| byte != b'\r'));
            if streams == Streams::Shown {
                streams.output(finished, &std::mem::take(&mut stdout))?;
                streams.error(finished, &std::mem::take(&mut stderr))?;
            }
            match answer.strip_suffix(b"\n") {
                Some(line) => break Ok(String::from_utf8_lossy(line).into_owned()),
                None if has_stopped => break Err(Outcome::Stopped),
                None if start.elapsed() > timeout => break Err(Outcome::TimedOut),
                None => std::thread::sleep(POLL_INTERVAL),
            }
        };
        streams.output(finished, &stdout)?;
        streams.error(finished, &stderr)?;
        Ok(result)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // The child is timeout(1), which passes this signal on to the emulator.
        if let Ok(None) = self.emulator.try_wait() {
            let _ = kill_process(Pid::from_child(&self.emulator), Signal::TERM);
            let _ = self.emulator.wait();
        }
    }
}
