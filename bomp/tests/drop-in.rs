//! `libgomp.so.1` as a file, and under programs that were built for libgomp.

mod common;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use common::{KEEL, Program, source};
use xtask::board::Toolchain;
use xtask::dist::{self, SONAME};
use xtask::process::{Launch, read};
use xtask::setup;

fn library() -> PathBuf {
    LazyLock::force(&KEEL);
    dist::directory().join("lib").join(SONAME)
}

fn inspect(tool: &str, library: &Path) -> String {
    let mut words = tool.split(' ');
    read(Command::new(words.next().unwrap()).args(words).arg(library)).unwrap()
}

/// Each as `name@version`, whether or not that is its default.
fn symbols(library: &Path) -> BTreeSet<String> {
    let text = inspect("nm --dynamic --defined-only --format=just-symbols", library);
    text.lines().filter(|name| name.contains('@')).map(|name| name.replace("@@", "@")).collect()
}

#[test]
fn it_has_every_host_symbol_of_libgomp_16_under_its_version_and_no_other() {
    let (mut ours, mut theirs) =
        (symbols(&library()), symbols(&setup::ensure("libgomp16").unwrap().join("lib/libgomp.so")));
    ours.retain(|name| !name.ends_with("@VERSION") && !name.ends_with("@OMP_6.0"));
    theirs.retain(|name| !name.starts_with("GOMP_PLUGIN"));
    assert!(theirs.len() >= 350);
    assert_eq!(Vec::from_iter(theirs.difference(&ours)), [""; 0]);
    // The specification has these, and libgomp only declares them.
    assert!(
        ours.difference(&theirs).all(|name| name.contains("lock_with_hint")),
        "{:?}",
        ours.difference(&theirs)
    );
}

#[test]
fn it_has_each_of_its_names_under_all_libomps_versions_in_under_half_the_code() {
    let libomp = setup::ensure("libomp").unwrap().join("lib/libomp.so");
    let (ours, theirs) = (symbols(&library()), symbols(&libomp));
    let name = |symbol: &'_ String| symbol.split('@').next().unwrap().to_owned();
    let names = BTreeSet::from_iter(ours.iter().map(name));
    let is_needed = |symbol: &&String| names.contains(&name(symbol)) || symbol.starts_with("GOMP_");
    assert_eq!(Vec::from_iter(theirs.difference(&ours).filter(is_needed)), [""; 0]);
    assert!(theirs.intersection(&ours).count() > 1000);
    let (own, limit) =
        (dist::code_size(&library()).unwrap(), dist::code_size(&libomp).unwrap() / 2);
    assert!(own < limit, "it has {own} bytes of code, and may have {limit}");
}

#[test]
fn it_needs_only_the_c_library_and_none_newer_than_2_17() {
    let headers = inspect("readelf --wide --dynamic --segments --version-info", &library());
    let needed = headers.lines().filter(|line| line.contains("(NEEDED)"));
    let needed = Vec::from_iter(needed.filter_map(|line| line.rsplit(' ').next()));
    // Before 2.34, glibc keeps threads and `dlopen` in files of their own.
    assert_eq!(needed, ["[libpthread.so.0]", "[libdl.so.2]", "[libc.so.6]"]);
    assert!(headers.contains("soname: [libgomp.so.1]"));
    let tls = headers.lines().find(|line| line.trim_start().starts_with("TLS")).unwrap();
    assert!(u64::from_str_radix(&tls.split_whitespace().nth(5).unwrap()[2..], 16).unwrap() <= 16);
    let minor = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
    assert!(
        headers
            .split("GLIBC_2.")
            .skip(1)
            .filter_map(minor)
            .max()
            .is_some_and(|newest| newest <= 17)
    );
}

/// Runs a script in a fresh directory, makes sure which runtime started its regions, and returns
/// what it printed.
fn script_on(toolchain: &Toolchain, is_keel: bool, threads: usize, script: &str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let launch = Launch { directory: Some(scratch.path().into()), ..Launch::on(threads) };
    let launch =
        launch.env("LD_DEBUG", "bindings").env("LD_DEBUG_OUTPUT", "bound").arg("-ec").arg(script);
    let finished = toolchain.capture(Path::new("sh"), &launch).unwrap().success().unwrap();
    assert_eq!(finished.stderr, "");
    let files = fs::read_dir(scratch.path()).unwrap().map(|entry| entry.unwrap().path());
    let log: String = files
        .filter(|path| path.with_extension("").ends_with("bound"))
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    let bindings: Vec<_> =
        log.lines().filter(|line| line.contains("symbol `GOMP_parallel")).collect();
    let ours = format!("to {}", library().display());
    assert!(
        !bindings.is_empty() && bindings.iter().all(|line| line.contains(&ours) == is_keel),
        "{bindings:?}"
    );
    finished.stdout
}

fn same_as_on_libgomp(script: &str) {
    let expected = script_on(&Toolchain::peer(None), false, 2, script);
    assert!(expected.len() > 32);
    for threads in [1, 2, 5] {
        assert_eq!(script_on(&KEEL, true, threads, script), expected);
    }
}

#[test]
fn par2_makes_the_same_files_and_repairs_with_them() {
    same_as_on_libgomp(
        "seq 300000 > one; seq 7 7 900000 > two; par2 create -qq -t$OMP_NUM_THREADS -r30 -b200 set one two > log
         printf damage | dd of=one bs=1 seek=5000 conv=notrunc status=none
         par2 repair -qq -t$OMP_NUM_THREADS set.par2 > log; sha256sum one two *.par2",
    );
}

#[test]
fn msgmerge_finds_the_same_fuzzy_matches() {
    same_as_on_libgomp(
        r#"seq 400 | sed 's/.*/msgid "open file & of many"\nmsgstr "ouvrir &"\n/' > old.po
           seq 200 600 | sed 's/.*/msgid "open the file & of many"\nmsgstr ""\n/' > new.pot
           msgmerge --quiet old.po new.pot"#,
    );
}

#[test]
fn imagemagick_draws_the_same_picture() {
    same_as_on_libgomp(
        "convert-im6.q16 logo: -blur 0x3 -resize 150% -rotate 20 -edge 2 out.ppm; sha256sum out.ppm",
    );
}

#[test]
fn python_can_load_it() {
    let program = "import ctypes as c; g = c.CDLL('libgomp.so.1'); seen = []
body = c.CFUNCTYPE(None, c.c_void_p)(lambda _: seen.append(g.omp_get_thread_num()))
g.GOMP_parallel(body, None, 0, 0); print(sorted(seen))";
    assert_eq!(
        script_on(&KEEL, true, 3, &format!("/usr/bin/python3 -c \"{program}\"")),
        "[0, 1, 2]\n"
    );
}

#[test]
fn a_hybrid_program_runs_under_mpiexec() {
    let program = Program::new(|path| {
        read(
            Command::new("mpicc.mpich")
                .args(["-O2", "-fopenmp", &source("hybrid"), "-o"])
                .arg(path),
        )
    });
    let script = format!("mpiexec.mpich -n 3 {}", program.path.display());
    assert_eq!(script_on(&KEEL, true, 1, &script), "333328333350000 by 9 threads\n");
}

#[test]
fn entry_points_that_gcc_12s_tests_do_not_reach_do_what_libgomp_16s_do() {
    let (gcc, peer) =
        (setup::ensure("gcc16").unwrap(), Toolchain::installed("libgomp16", "libgomp.so").unwrap());
    let gcc = gcc.join("bin/x86_64-conda-linux-gnu-gcc");
    let ours = format!("-I{}", dist::directory().join("include").display());
    for (name, header) in [("older", "-O2"), ("newer", "-O2"), ("newer", &ours)] {
        let program = Program::new(|path| {
            let object = path.with_extension("o");
            read(
                Command::new(&gcc)
                    .args(["-fopenmp", "-c", header, &source(name), "-o"])
                    .arg(&object),
            )?;
            read(Command::new("cc").arg(object).arg(library()).arg("-o").arg(path))
        });
        let launch = Launch::default().env("OMP_MAX_TASK_PRIORITY", "4");
        let (theirs, ours) =
            (program.pass(&peer, &launch), program.pass(&KEEL, &launch.env("IS_KEEL", "1")));
        assert_eq!(ours.stdout, theirs.stdout, "{name}");
        assert_eq!(ours.stderr.matches("BEGIN").count(), theirs.stderr.matches("BEGIN").count());
    }
}

#[test]
fn a_warm_region_allocates_nothing_and_makes_no_system_call() {
    let program = Program::new(|path| KEEL.build(&[&source("warm"), "-fno-builtin"], path));
    assert_eq!(program.pass(&KEEL, &Launch::default()).stdout, "0 allocations, 0 system calls\n");
}

#[test]
fn a_moved_copy_of_the_directory_builds_and_runs_a_program() {
    let (scratch, dist) =
        (tempfile::tempdir().unwrap(), library().parent().unwrap().with_file_name(""));
    let script = format!(
        "cp -a {} moved; export PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig
         cc {} $(pkg-config --cflags --libs keel-gomp) -lm; ./a.out 20 2> log; ldd a.out",
        dist.display(),
        source("solver")
    );
    let printed = read(Command::new("sh").args(["-ec", &script]).current_dir(&scratch)).unwrap();
    assert!(printed.contains("/moved/lib/pkgconfig/../../lib/libgomp.so.1"), "{printed}");
}
