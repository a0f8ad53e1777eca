//! What today's compilers and specification ask of the drop-in and of `omp.h`.

mod common;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{KEEL, Program, source};
use regex_lite::Regex;
use xtask::board::Toolchain;
use xtask::process::{Launch, Outcome, read};
use xtask::setup;
use xtask::workspace::root;

/// Builds a program that is linked with the drop-in, and so may call what libgomp 12 lacks.
fn link(compiler: &mut Command) -> Program {
    let library = KEEL.library_directory().unwrap().join("libgomp.so.1");
    Program::new(|path| read(compiler.arg(library).arg("-o").arg(path)))
}

/// Builds a program from a text, in the language that the file's name implies.
fn link_text(compiler: &mut Command, name: &str, text: &str) -> Program {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join(name), text).unwrap();
    link(compiler.current_dir(&scratch).arg(name))
}

/// One of GCC 16's compilers, whose programs load the library that `LD_LIBRARY_PATH` names.
fn gcc_16(driver: &str) -> Command {
    let prefix = setup::ensure("gcc16").unwrap();
    let mut command = Command::new(prefix.join(format!("bin/x86_64-conda-linux-gnu-{driver}")));
    command.arg("-fopenmp").arg(format!("-Wl,--enable-new-dtags,-rpath={}/lib", prefix.display()));
    command
}

#[test]
fn pinned_memory_is_locked_or_falls_back() {
    let program = Program::build(&KEEL, "allocators");
    for case in ["large", "small", "limit"] {
        program.pass(&KEEL, &Launch::default().arg(case));
    }
}

#[test]
fn the_default_allocator_takes_traits_from_its_setting() {
    let traits = "alignment=1024,pool_size=10000,fallback=null_fb,pinned=true";
    let launch = Launch::default().arg("setting").env("OMP_DISPLAY_ENV", "true");
    let launch = launch.env("OMP_ALLOCATOR", format!(" omp_high_bw_mem_space: {traits} "));
    let shown = Program::build(&KEEL, "allocators").pass(&KEEL, &launch).stderr;
    assert!(
        shown.contains(&format!("OMP_ALLOCATOR = 'omp_high_bw_mem_space:{traits}'")),
        "{shown}"
    );
}

#[test]
fn the_header_serves_cxx_containers_and_hinted_locks_link() {
    let source = root().join("bomp/tests/programs/containers.cc");
    let mut compiler = KEEL.compiler("g++");
    compiler.args(["-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror"]).arg(source);
    link(&mut compiler).pass(&KEEL, &Launch::default());
}

/// `OMP_TARGET_OFFLOAD`, a device number, what `devices.c` prints, and a word of the messages.
const DEVICES: [(&str, &str, &str, &str); 9] = [
    ("default", "0", "1111110101101131", ""),
    ("default", "-1", "1111110101101131", ""),
    ("default", "7", "1111000000000031", ""),
    ("default", "-4", "XX1XXX0X0XXX0X3X", "omp_invalid_device"),
    ("disabled", "-4", "XX1XXX0X0XXX0X3X", "omp_invalid_device"),
    ("mandatory", "0", "1111110101101131", ""),
    ("mandatory", "7", "XX1XXX0X0XXX0X3X", "MANDATORY"),
    // `omp_default_device`, which is then invalid.
    ("mandatory", "-5", "XX1XXX0X0XXX0X3X", "MANDATORY"),
    ("disabled", "-5", "1111110101101131", ""),
];

fn check_devices(program: &Program, runtime: &Toolchain) {
    for (policy, device, results, word) in DEVICES {
        let launch = Launch::default().env("OMP_TARGET_OFFLOAD", policy).arg(device);
        let finished = program.pass(runtime, &launch);
        assert_eq!(finished.stdout, results, "{policy}, device {device}");
        let messages = finished.stderr.lines().filter(|line| !line.is_empty());
        let told = messages.filter(|line| line.contains(word)).count();
        assert_eq!(told, results.matches('X').count(), "{}", finished.stderr);
    }
}

#[test]
fn a_device_that_does_not_exist_stops_the_program_only_when_it_must() {
    check_devices(&link(KEEL.compiler("gcc").arg(source("devices"))), &KEEL);
}

#[test]
fn devices_are_the_same_on_libgomp_16() {
    let program = link(gcc_16("gcc").arg(source("devices")));
    check_devices(&program, &Toolchain::installed("libgomp16", "libgomp.so").unwrap());
    check_devices(&program, &KEEL);
}

#[test]
fn a_program_that_imports_openacc_runs_until_it_calls_it() {
    let text = r#"
        #include <openacc.h>
        #include <stdio.h>
        int main(int argc, char **argv) {
            int threads = 0;
            #pragma omp parallel num_threads(3) reduction(+ : threads)
            threads++;
            printf("%d", threads);
            if (argc == 2) acc_init(acc_device_host);
            if (argc == 3) {
                #pragma acc parallel
                threads++;
            }
        }"#;
    let scratch = tempfile::tempdir().unwrap();
    let file = scratch.path().join("both.c");
    fs::write(&file, text).unwrap();
    // Linked with libgomp, so that it asks for libgomp's versions.
    let inputs = [file, PathBuf::from("-fopenacc"), PathBuf::from("-Wl,-z,now")];
    let program = Program::new(|path| KEEL.build(&inputs, path));
    let mut launch = Launch::default();
    assert_eq!(program.pass(&KEEL, &launch).stdout, "3");
    for name in ["acc_init", "GOACC_parallel_keyed"] {
        launch = launch.arg("call");
        let finished = program.run(&KEEL, &launch);
        assert_ne!(finished.outcome, Outcome::Exited(0));
        let message = format!("{name} was called, but Keel does not support OpenACC");
        assert!(finished.stderr.contains(&message), "{}", finished.stderr);
    }
}

#[test]
fn gcc_16s_fortran_gets_private_arrays_in_target_regions_and_hinted_locks() {
    let text = "
        use omp_lib
        integer, allocatable :: line(:), absent(:), empty(:)
        real(8), allocatable :: grid(:, :)
        integer :: seen
        integer(omp_lock_kind) :: lock
        integer(omp_nest_lock_kind) :: nest
        line = [1, 2, 3]
        allocate (grid(-2:2, 40), source=0.5d0)
        allocate (empty(0))
        !$omp parallel num_threads(2)
        !$omp single
        !$omp target firstprivate(line, absent, empty, grid) map(from: seen) nowait
        seen = sum(line) + int(sum(grid)) + lbound(grid, 1)
        if (allocated(absent) .or. .not. allocated(empty)) stop 1
        line(:) = 0
        grid(:, :) = 0
        !$omp end target
        line(1) = 10
        !$omp end single
        !$omp end parallel
        call omp_init_lock_with_hint(lock, omp_sync_hint_contended)
        call omp_init_nest_lock_with_hint(nest, omp_sync_hint_none)
        print '(*(g0,1x))', seen, line, int(sum(grid)), omp_test_lock(lock), omp_test_nest_lock(nest)
        end";
    let program = link_text(&mut gcc_16("gfortran"), "private.f90", text);
    assert_eq!(program.pass(&KEEL, &Launch::default()).stdout.trim(), "104 10 2 3 100 T 1");
}

#[test]
fn the_header_has_every_name_of_gcc_16s_with_its_value_or_size() {
    let theirs = read(gcc_16("gcc").arg("-print-file-name=include/omp.h")).unwrap();
    let theirs = read(gcc_16("gcc").args(["-E", "-P"]).arg(Path::new(theirs.trim()))).unwrap();
    let pattern = Regex::new(r"\bompx?_\w+").unwrap();
    let names = BTreeSet::from_iter(pattern.find_iter(&theirs).map(|name| name.as_str()));
    assert!(names.len() > 180, "{}", names.len());
    let mut text = String::from(
        "#include <omp.h>\n#include <cstdio>\n\
         template <class T> long value(T constant) { return constant; }\n\
         template <class T> long value(T *) { return 0; }\nint main() {\n",
    );
    for name in names {
        text += &if name.ends_with("_t") {
            format!("std::printf(\"{name} %zu %zu\\n\", sizeof({name}), alignof({name}));\n")
        } else {
            format!("std::printf(\"{name} %ld %zu\\n\", value({name}), sizeof(+{name}));\n")
        };
    }
    text += "}";
    let [theirs, ours] = [None, Some(root().join("bomp/omp/include"))].map(|include| {
        let mut compiler = gcc_16("g++");
        compiler.args(include.map(|directory| format!("-I{}", directory.display())));
        link_text(&mut compiler, "names.cc", &text).pass(&KEEL, &Launch::default()).stdout
    });
    let differences = Vec::from_iter(theirs.lines().zip(ours.lines()).filter(|(a, b)| a != b));
    assert_eq!(differences, []);
}
