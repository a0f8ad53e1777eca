//! Switching a program to Keel: the `keel` command, and the other ways that `target/dist` offers.

mod common;

use common::script;
use xtask::{dist, setup};

const ON_KEEL: &str = "2 threads, 1 Keel, 0 others\n";

#[test]
fn run_replaces_bundled_renamed_and_opened_copies_and_changes_no_file() {
    let printed = script(
        r#"mkdir wheel; cp "$gomp" wheel/libgomp.so.1
        bundle() { cp "$gomp" "wheel/$2"; patchelf --set-soname "$2" "wheel/$2"
            gcc -fopenmp -fPIC -shared -Dmain=unused "$WHICH" -o "wheel/$1" -Wl,--disable-new-dtags,-rpath,'$ORIGIN'
            patchelf --replace-needed libgomp.so.1 "$2" "wheel/$1"; }
        bundle one.so libgomp-0a1b2c3d.so.1.0.0; bundle two.so libgomp-ffee0011.so.1; bundle three.so libthreads.so
        gcc -fopenmp "$WHICH" -o plain; gcc -fopenmp "$WHICH" -o pinned -Wl,--disable-new-dtags,-rpath,"$PWD/wheel"
        before=$(sha256sum wheel/*)
        ./pinned; keel run -- ./pinned
        keel run -- sh -c 'LD_LIBRARY_PATH=wheel ./plain'
        open='import ctypes, sys; last = [ctypes.CDLL(name) for name in sys.argv[1:]][-1]; last.report()'
        keel run /usr/bin/python3 -c "$open" wheel/one.so libgomp.so.1.0.0 wheel/libgomp.so.1 libiomp5.so wheel/two.so
        keel run /usr/bin/python3 -c "$open" wheel/three.so wheel/one.so
        keel run /usr/bin/python3 -c "$open" wheel/one.so wheel/three.so
        test "$before" = "$(sha256sum wheel/*)"
        keel check wheel | grep -v /usr/lib"#,
    );
    let check = "wheel
  runtime: libgomp-0a1b2c3d.so.1.0.0, loaded by 1 file
  runtime: libgomp-ffee0011.so.1, loaded by 1 file
  runtime: libgomp.so.1, which a program may open by name
  runtime: libthreads.so, loaded by 1 file
  Keel has all that is imported: 2 OpenMP symbols, by 3 files\n";
    assert_eq!(printed, format!("2 threads, 0 Keel, 1 others\n{}{check}", ON_KEEL.repeat(5)));
}

#[test]
fn threadpoolctl_limits_the_runtime_that_is_in_use() {
    let printed = script(
        r#"gcc -fopenmp -fPIC -shared -Dmain=unused "$WHICH" -o work.so
        keel run /usr/bin/python3 -c 'import ctypes, threadpoolctl
work = ctypes.CDLL("./work.so")
with threadpoolctl.threadpool_limits(1): work.report()
work.report()'"#,
    );
    assert_eq!(printed, format!("1 threads, 1 Keel, 0 others\n{ON_KEEL}"));
}

#[test]
fn run_passes_on_status_signals_and_arguments() {
    let printed = script(
        r#"status keel run -- sh -c 'exit 7'; status keel run echo --verbose 'a  b'; status keel run -- ./absent
        keel run -- sh -c 'trap "echo caught; exit 3" TERM; echo > ready; while :; do sleep 0.1; done' &
        until test -e ready; do sleep 0.05; done; kill $!; status wait $!
        /usr/bin/python3 -c 'import subprocess; print(subprocess.run(["keel", "run", "sh", "-c", "kill -USR1 $$"]).returncode)'
        gcc -fopenmp "$WHICH" -o plain; keel run -v -- keel run -- ./plain 2>&1 | sed 's/process [0-9]*/process N/'"#,
    );
    let absent = "keel: cannot run ./absent: No such file or directory (os error 2)\nstatus 127";
    let told = "keel: process N (./plain) runs on moved here/lib/libgomp.so.1";
    assert_eq!(
        printed,
        format!(
            "status 7\n--verbose a  b\nstatus 0\n{absent}\ncaught\nstatus 3\n-10\n{told}\n{ON_KEEL}"
        )
    );
}

#[test]
fn libraries_with_static_thread_local_data_still_load() {
    let printed = script(
        r#"echo '__thread char big[200000] __attribute__((tls_model("initial-exec"))); char *get(void) { return big; }' > big.c
        gcc -fPIC -shared big.c -o big.so; gcc -fopenmp "$WHICH" -Wl,--no-as-needed ./big.so -o plain; keel run ./plain
        sed -i s/200000/3000/ big.c; gcc -fPIC -shared big.c -o big.so; keel run sh -c ./plain"#,
    );
    assert_eq!(printed, ON_KEEL.repeat(2));
}

#[test]
fn what_would_be_half_on_keel_is_refused_by_name() {
    let printed = script(
        r#"echo 'void __kmpc_future(void); void call(void) { __kmpc_future(); }' > future.c; gcc -fPIC -shared future.c -o future.so
        gcc -fopenmp "$WHICH" -Wl,--no-as-needed,--allow-shlib-undefined ./future.so -o needy
        status keel run ./needy; status keel run sh -c ./needy; status keel check needy | grep -v runtime:
        gcc -fopenmp -static -s "$WHICH" -o whole 2> log; status keel run ./whole
        echo 'void GOMP_parallel(void) {} void omp_get_num_threads(void) {}' > own.c; gcc -fPIC -shared own.c -o own.so
        status keel run /usr/bin/python3 -c 'import ctypes; ctypes.CDLL("libgomp.so.1"); ctypes.CDLL("./own.so"); print(1)'
        echo text > notes; status keel check notes absent"#,
    );
    let lacks = "./future.so needs __kmpc_future, which Keel does not have";
    let expected = format!(
        "keel: {lacks}\nstatus 125\nkeel: {lacks}\nstatus 125
needy\n  error: {lacks}\n  1 file cannot run on Keel\nstatus 1
keel: ./whole has an OpenMP runtime built in: link it again, with Keel's or with a shared one\nstatus 125
keel: ./own.so has an OpenMP runtime built in, which Keel cannot replace
keel: ./own.so has an OpenMP runtime built in, so /usr/bin/python3 would run on two\nstatus 125
keel: notes is not a program, a library or a script
keel: cannot read absent: No such file or directory (os error 2)\nstatus 125\n"
    );
    assert_eq!(printed, expected);
}

#[test]
fn compare_gives_a_ratio_and_says_whether_the_output_was_the_same() {
    let printed = script(
        r#"gcc -fopenmp "$WHICH" -o plain; echo given > input
        compare() { status keel compare --runs 2 "$@" | sed -E 's/[0-9]+\.[0-9]+/N/g; s/, which may be chance//'; }
        compare --input input -- sh -c './plain > /dev/null; grep given'
        compare ./plain | tail -4; compare sh -c './plain; echo $$' | sed -n '4p; $p'
        compare true; compare sh -c 'echo why >&2; exit 2'"#,
    );
    let expected = "its own runtime: N s (from N to N)
Keel:            N s (from N to N)
Keel is N times as fast (from N to N in 2 pairs of runs)
The output was the same.\nstatus 0
The output was DIFFERENT on Keel.
  line 1 on its own runtime: 2 threads, 0 Keel, 1 others
  line 1 on Keel:            2 threads, 1 Keel, 0 others\nstatus 1
The output varies between runs on its own runtime too.\nstatus 0
keel: the command loaded no OpenMP runtime, so there is nothing to compare\nstatus 125
keel: the command failed on its own runtime (exit status: 2)\n  why\nstatus 125\n";
    assert_eq!(printed, expected);
}

#[test]
fn pkg_config_cmake_and_static_links_take_keel() {
    let printed = script(
        r#"ln -s "$KEEL" keel; export PKG_CONFIG_PATH=$PWD/keel/lib/pkgconfig
        for cc in gcc clang-22; do $cc "$WHICH" $(pkg-config --cflags --libs keel) -o plain; ./plain; done
        gcc -static -fopenmp "$WHICH" -L"$KEEL/lib" -o whole; keel check whole
        printf '%s\n' 'cmake_minimum_required(VERSION 3.15)' 'project(p C)' 'find_package(OpenMP REQUIRED)' \
            "add_executable(a $WHICH)" 'target_link_libraries(a OpenMP::OpenMP_C)' 'find_package(Keel 0.1 REQUIRED)' \
            "add_executable(b $WHICH)" 'target_link_libraries(b Keel::OpenMP)' > CMakeLists.txt
        cmake -B build -DCMAKE_PREFIX_PATH="$KEEL" -DCMAKE_PROJECT_INCLUDE="$KEEL/lib/cmake/Keel/KeelConfig.cmake" > log
        cmake --build build > log; build/a; build/b"#,
    );
    assert_eq!(printed, format!("{0}whole\n  whole has Keel built in\n{0}", ON_KEEL.repeat(2)));
}

#[test]
fn a_process_has_one_instance_under_all_the_names() {
    let printed = script(&format!(
        r#"LD_LIBRARY_PATH="$KEEL/lib" /usr/bin/python3 -c 'import ctypes, sys
print(len({{ctypes.CDLL(name)._handle for name in sys.argv[1:]}}))' {} {}"#,
        dist::SONAME,
        dist::OTHER_NAMES.join(" ")
    ));
    assert_eq!(printed, "1\n");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_library_and_the_auditor_run_on_glibc_2_17() {
    let old = setup::ensure("glibc-2-17").unwrap().join("x86_64-conda-linux-gnu/sysroot");
    let printed = script(&format!(
        r#"old='{}'; gcc -fopenmp -c -nostdinc -isystem "$old/usr/include" -isystem "$(gcc -print-file-name=include)" "$WHICH" -o which.o
        gcc -no-pie -nostdlib "$old"/usr/lib64/crt[1in].o which.o "$KEEL/lib/libgomp.so" "$old/lib64/libc.so.6" "$old/usr/lib64/libc_nonshared.a" \
            -Wl,-rpath-link,"$old/lib64",--dynamic-linker="$old/lib64/ld-linux-x86-64.so.2" -o plain
        keel run sh -c 'LD_LIBRARY_PATH=$0/lib64 exec ./plain' "$old""#,
        old.display()
    ));
    assert_eq!(printed, ON_KEEL);
}

#[test]
fn it_builds_for_musl() {
    if !common::is_full() {
        return eprintln!("skipped without --full, as it builds the library again");
    }
    let printed = script(&format!(
        r#"cp -a '{}' "$KEEL/lib"; musl-gcc -fopenmp "$WHICH" -I"$KEEL/include" -L"$KEEL/lib/musl" -Wl,-rpath,"$KEEL/lib/musl" -o plain
        ./plain; musl-gcc -static -fopenmp "$WHICH" -I"$KEEL/include" -L"$KEEL/lib/musl" -o whole; ./whole"#,
        dist::for_musl().unwrap().display()
    ));
    assert_eq!(printed, format!("{ON_KEEL}2 threads, 0 Keel, 0 others\n"));
}
