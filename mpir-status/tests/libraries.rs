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

/// `read` and `write` convert from and to the library's layout, as Fortran's integers.
fn exchange(
    compiler: &mut Command,
    launcher: &[&str],
    ignore: usize,
    read: fn(&[i32]) -> Result<Status, Error>,
    write: fn(Status) -> Result<Vec<i32>, Error>,
) {
    let scratch = tempfile::tempdir().unwrap();
    let with_class = |&class| {
        let mut status = Status::default();
        status.set_error(class).ok()?;
        Some((class, write(status).ok()?))
    };
    // MPICH 4.0 is from before the last two classes.
    let older = |class: &&ErrorClass| !matches!(class, ErrorClass::Errhandler | ErrorClass::Abi);
    let classes: Vec<_> = ErrorClass::ALL.iter().filter(older).filter_map(with_class).collect();
    let lines =
        classes.iter().map(|(class, _)| format!("printf(\"class: %d\\n\", {});\n", class.name()));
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
    assert!(
        classes.len() >= 58
            && lines("class").map(|line| line.1[0]).eq(classes.iter().map(|c| c.1[error_field]))
    );
}

fn exchange_natively(compiler: &mut Command, launcher: &str) {
    let read = |words: &[i32]| Ok(Status::from_fortran(words.try_into().unwrap()));
    exchange(compiler, &[launcher], Status::IGNORE.addr(), read, |status| {
        Ok(status.to_fortran().into())
    });
}

/// A compiler for one of conda-forge's libraries, and its launcher.
fn mpich5(library: &str) -> (Command, String) {
    let cache =
        std::env::var_os("KEEL_CACHE").expect("run this through `cargo xtask test mpir-status`");
    let prefix: PathBuf = Path::new(&cache).join("conda/mpir-status");
    let mut compiler = Command::new(prefix.join("bin").join(library));
    compiler.env("MPICH_CC", "cc").arg(format!("-Wl,-rpath,{}", prefix.join("lib").display()));
    (compiler, prefix.join("bin/mpiexec").display().to_string())
}

#[test]
fn mpich_4() {
    exchange_natively(&mut Command::new("mpicc.mpich"), "mpiexec.mpich");
}

#[test]
fn mpich_5() {
    let (mut compiler, launcher) = mpich5("mpicc");
    exchange_natively(&mut compiler, &launcher);
}

#[test]
fn open_mpi() {
    exchange(
        &mut Command::new("mpicc.openmpi"),
        &[
            "mpiexec.openmpi",
            "--allow-run-as-root",
            "--oversubscribe",
            "--mca",
            "btl",
            "self,vader",
        ],
        OpenMpiStatus::IGNORE.addr(),
        |words| OpenMpiStatus::from_fortran(words.try_into().unwrap()).to_mpich(),
        |status| Ok(OpenMpiStatus::from_mpich(status)?.to_fortran().into()),
    );
}

#[test]
fn standard_abi() {
    let (mut compiler, launcher) = mpich5("mpicc_abi");
    exchange(
        &mut compiler,
        &[&launcher],
        AbiStatus::IGNORE.addr(),
        |words| AbiStatus::from_fortran(words.try_into().unwrap()).to_mpich(Library::Mpich),
        |status| Ok(AbiStatus::from_mpich(status, Library::Mpich)?.to_fortran().into()),
    );
}
