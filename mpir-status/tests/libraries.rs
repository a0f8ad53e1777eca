//! Statuses go both ways between this crate and the real libraries, under `mpiexec`.

use std::path::{Path, PathBuf};
use std::process::Command;

use mpir_status::*;

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The line that the oracle prints for a status, before its words.
fn reading(status: Status) -> String {
    let (source, tag) = (status.source().unwrap(), status.tag().unwrap());
    let (error, ints) = (status.error().unwrap(), status.elements(4).unwrap_or(UNDEFINED));
    format!(
        "{source:?} {tag:?} {error:?} {} {ints} {}",
        status.count(),
        u8::from(status.is_cancelled())
    )
}

fn made_here() -> Vec<Status> {
    let mut all = vec![Status::default(); 2];
    all[1].set_proc_null();
    let classes = [ErrorClass::Truncate, ErrorClass::Pending, ErrorClass::InStatus];
    for (index, count) in (0..)
        .zip([31, 32, 33, 62].iter().flat_map(|power| [-4, -1, 0, 4].map(|d| (1_i64 << power) + d)))
    {
        let mut status = Status::default();
        status.set_source(Source::Rank(index)).unwrap();
        status.set_tag(Tag::Value(index * 100)).unwrap();
        status.set_error(classes[index as usize % 3]).unwrap();
        status.set_cancelled(index % 2 == 1);
        status.set_count(count as u64).unwrap();
        all.push(status);
    }
    all
}

/// `read` and `write` convert from and to the library's layout, as Fortran's integers. It
/// has the first `known` of the classes.
fn exchange(
    compiler: &mut Command,
    launcher: &[&str],
    known: usize,
    ignore: usize,
    read: fn(&[i32]) -> Result<Status, Error>,
    write: fn(Status) -> Result<Vec<i32>, Error>,
) {
    let scratch = tempfile::tempdir().unwrap();
    let classes = &ErrorClass::ALL[..known];
    let lines = classes.iter().map(|class| format!("show_class({});\n", class.name()));
    std::fs::write(scratch.path().join("classes.h"), lines.collect::<String>()).unwrap();
    let program = scratch.path().join("oracle");
    run(compiler.args(["tests/oracle.c", "-o"]).arg(&program).arg("-I").arg(scratch.path()));

    let given = made_here();
    let words =
        given.iter().flat_map(|&status| write(status).unwrap()).map(|word| word.to_string());
    let output = run(Command::new("timeout")
        .arg("120")
        .args(launcher)
        .args(["-n", "2"])
        .arg(program)
        .args(words));
    let lines = |label: &'static str| {
        output.lines().filter_map(move |line| line.strip_prefix(label)?.split_once(':')).map(
            |(reading, words)| {
                (
                    reading.trim(),
                    words
                        .split_whitespace()
                        .map(|word| word.parse().unwrap())
                        .collect::<Vec<i32>>(),
                )
            },
        )
    };

    for (label, count) in
        [("receive", 1), ("proc-null", 1), ("null-request", 1), ("truncate", 1), ("count", 27)]
    {
        assert_eq!(lines(label).count(), count, "{output}");
        lines(label).for_each(|(theirs, words)| {
            assert_eq!(reading(read(&words).unwrap()), theirs, "{label}")
        });
    }
    let first = |label| read(&lines(label).next().unwrap().1).unwrap();
    assert_eq!(reading(first("receive")), "Rank(1) Value(42) Success 28 7 0");
    assert_eq!((first("proc-null"), first("null-request")), (given[1], given[0]));
    assert_eq!(first("truncate").error(), Some(ErrorClass::Truncate));
    assert!(first("cancel").is_cancelled());
    assert!(lines("given").map(|line| line.0).eq(given.into_iter().map(reading)), "{output}");
    assert_eq!(lines("ignore").next().unwrap().0, format!("{ignore} {ignore}"));

    let error_field = if ignore == 1 { 4 } else { 2 };
    assert_eq!(lines("class").count(), known);
    for ((_, theirs), &class) in lines("class").zip(classes) {
        let mut status = Status::default();
        status.set_error(class).unwrap();
        let words = write(status).unwrap();
        assert_eq!(theirs, [words[error_field]; 2], "{class:?}");
        assert_eq!(read(&words), Ok(status));
    }

    assert_eq!(lines("garbage").count(), 256);
    assert!(lines("garbage").any(|line| line.1[error_field] == -1), "the field was written");
    for (_, words) in lines("garbage") {
        let status = read(&words).unwrap();
        let open = OpenMpiStatus::from_mpich(status).unwrap();
        let abi = AbiStatus::from_mpich(status, Library::Mpich).unwrap();
        let envelope = (Some(Source::Rank(1)), Some(Tag::Value(9)));
        assert_eq!([(open.source(), open.tag()), (abi.source(), abi.tag())], [envelope; 2]);
        assert_eq!((open.elements(4), open.is_cancelled()), (Some(3), false));
    }
}

/// How many classes there are up to and with this one.
fn through(class: ErrorClass) -> usize {
    class as usize + 1
}

fn exchange_natively(compiler: &mut Command, launcher: &str, known: usize) {
    let read = |words: &[i32]| Ok(Status::from_fortran(words.try_into().unwrap()));
    exchange(compiler, &[launcher], known, Status::IGNORE.addr(), read, |status| {
        Ok(status.to_fortran().into())
    });
}

fn exchange_with_open_mpi(compiler: &mut Command, launcher: &str, known: usize) {
    let options = "--allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader";
    exchange(
        compiler,
        &Vec::from_iter([launcher].into_iter().chain(options.split(' '))),
        known,
        OpenMpiStatus::IGNORE.addr(),
        |words| OpenMpiStatus::from_fortran(words.try_into().unwrap()).to_mpich(),
        |status| Ok(OpenMpiStatus::from_mpich(status)?.to_fortran().into()),
    );
}

/// A compiler of the conda-forge package that was installed for a need, and its launcher.
fn conda(need: &str, compiler: &str) -> (Command, String) {
    let cache =
        std::env::var_os("KEEL_CACHE").expect("run this through `cargo xtask test mpir-status`");
    let prefix: PathBuf = Path::new(&cache).join("conda").join(need);
    let mut compiler = Command::new(prefix.join("bin").join(compiler));
    compiler.envs([("MPICH_CC", "cc"), ("OMPI_CC", "cc")]);
    compiler.arg(format!("-Wl,-rpath,{}", prefix.join("lib").display()));
    (compiler, prefix.join("bin/mpiexec").display().to_string())
}

#[test]
fn mpich_4() {
    let known = through(ErrorClass::Session);
    exchange_natively(&mut Command::new("mpicc.mpich"), "mpiexec.mpich", known);
}

#[test]
fn mpich_5() {
    let (mut compiler, launcher) = conda("mpir-status", "mpicc");
    exchange_natively(&mut compiler, &launcher, ErrorClass::ALL.len());
}

#[test]
fn open_mpi_4() {
    let known = through(ErrorClass::RmaFlavor);
    exchange_with_open_mpi(&mut Command::new("mpicc.openmpi"), "mpiexec.openmpi", known);
}

#[test]
fn open_mpi_5() {
    let (mut compiler, launcher) = conda("openmpi5", "mpicc");
    exchange_with_open_mpi(&mut compiler, &launcher, through(ErrorClass::Session));
}

#[test]
fn standard_abi() {
    let (mut compiler, launcher) = conda("mpir-status", "mpicc_abi");
    exchange(
        &mut compiler,
        &[&launcher],
        ErrorClass::ALL.len(),
        AbiStatus::IGNORE.addr(),
        |words| AbiStatus::from_fortran(words.try_into().unwrap()).to_mpich(Library::Mpich),
        |status| Ok(AbiStatus::from_mpich(status, Library::Mpich)?.to_fortran().into()),
    );
}
