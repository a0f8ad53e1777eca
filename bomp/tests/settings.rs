//! The settings, as `OMP_DISPLAY_ENV` shows them on the drop-in and on libgomp.

mod common;

use std::sync::LazyLock;

use common::{KEEL, Program};
use xtask::board::Toolchain;
use xtask::process::Launch;

fn shown(toolchain: &Toolchain, program: &Program, settings: &[(&str, &str)]) -> String {
    let launch = Launch::default().env("OMP_DISPLAY_ENV", "true").arg("default_team");
    let launch = settings.iter().fold(launch, |launch, (name, value)| launch.env(name, *value));
    program.pass(toolchain, &launch).stderr
}

/// A processor that this process may use.
static CPU: LazyLock<String> = LazyLock::new(|| {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed =
        status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:\t")).unwrap();
    allowed.split([',', '-']).next().unwrap().into()
});

/// Keel adds its name before the last line of the display.
const NAME: &str = concat!("  BOMP_VERSION = 'Keel ", env!("CARGO_PKG_VERSION"), "'\n");
const END: &str = "OPENMP DISPLAY ENVIRONMENT END";

#[test]
fn each_setting_is_read_as_libgomp_reads_it() {
    let (program, twice) = (Program::build(&KEEL, "survive"), format!("{{{0}}},{{{0}:1}}", *CPU));
    for setting in [
        ("OMP_NUM_THREADS", " 3 , 2 "),
        ("OMP_SCHEDULE", "Guided , 7"),
        ("OMP_SCHEDULE", "monotonic:dynamic"),
        ("OMP_SCHEDULE", "static"),
        ("OMP_SCHEDULE", "nonmonotonic:static,4"),
        ("OMP_SCHEDULE", "auto"),
        ("OMP_DYNAMIC", "TRUE "),
        ("OMP_NESTED", "true"),
        ("OMP_MAX_ACTIVE_LEVELS", "5"),
        ("OMP_THREAD_LIMIT", "9"),
        ("OMP_STACKSIZE", "512"),
        ("OMP_STACKSIZE", " 3 m"),
        ("GOMP_STACKSIZE", "2048"),
        ("OMP_WAIT_POLICY", "active"),
        ("OMP_PROC_BIND", "spread,close"),
        ("OMP_PROC_BIND", "true"),
        ("OMP_PLACES", "threads"),
        ("OMP_PLACES", "cores(1)"),
        ("OMP_PLACES", "sockets"),
        ("OMP_PLACES", &twice),
        ("GOMP_CPU_AFFINITY", &CPU),
        ("OMP_CANCELLATION", "true"),
        ("OMP_DEFAULT_DEVICE", "2"),
        ("OMP_MAX_TASK_PRIORITY", "20"),
        ("OMP_NUM_TEAMS", "6"),
        ("OMP_TEAMS_THREAD_LIMIT", "3"),
        ("OMP_AFFINITY_FORMAT", "%n of %N"),
        ("OMP_ALLOCATOR", "omp_low_lat_mem_alloc"),
        ("OMP_TARGET_OFFLOAD", "disabled"),
    ] {
        // Under a quota the default teams differ.
        let settings = [("OMP_NUM_THREADS", "2"), setting];
        assert_eq!(
            shown(&KEEL, &program, &settings),
            shown(&Toolchain::peer(None), &program, &settings)
                .replace(END, &format!("{NAME}{END}")),
            "{setting:?}"
        );
    }
}

#[test]
fn a_bad_value_gives_one_warning_and_the_default() {
    let program = Program::build(&KEEL, "survive");
    let defaults = shown(&KEEL, &program, &[]);
    let names = "OMP_NUM_THREADS OMP_SCHEDULE OMP_DYNAMIC OMP_NESTED OMP_MAX_ACTIVE_LEVELS OMP_THREAD_LIMIT \
        OMP_STACKSIZE GOMP_STACKSIZE OMP_WAIT_POLICY GOMP_SPINCOUNT OMP_PROC_BIND OMP_PLACES GOMP_CPU_AFFINITY \
        OMP_CANCELLATION OMP_DEFAULT_DEVICE OMP_MAX_TASK_PRIORITY OMP_NUM_TEAMS OMP_TEAMS_THREAD_LIMIT \
        OMP_DISPLAY_AFFINITY OMP_ALLOCATOR OMP_TARGET_OFFLOAD BOMP_REQUIRE_THREADS";
    let values = ["", "ture", "99999999999999999999999999", "\x1b[2J"];
    for (name, value) in names.split(' ').flat_map(|name| values.map(|value| (name, value))) {
        let text = shown(&KEEL, &program, &[(name, value)]);
        let (warning, rest) = text.split_once('\n').unwrap();
        let start = format!("bomp: ignoring {name}=\"{}\"", value.as_bytes().escape_ascii());
        assert!(
            warning.starts_with(&start) && warning.contains("; expected "),
            "{name}={value}: {warning}"
        );
        assert_eq!(rest, defaults);
    }
}
