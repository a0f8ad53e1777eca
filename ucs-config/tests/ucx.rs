//! A group of UCX's own tables, against `ucx_info`.

mod oracle;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use oracle::{Random, for_each_seed, installed, newest, slow_sets};
use ucs_config::source::{file, pairs};
use ucs_config::*;

// UCX's defaults differ by version, so they are taken from it and these are not compared.
table! {
    struct Context("") {
        segment: Limit<Bytes> = Field::new("SEG_SIZE", "1"),
        transports: AllowList<8> = Field::new("TLS", "all"),
        devices: AllowList<16> = Field::new("NET_DEVICES", "all"),
    }
    struct Interface("") {
        alloc: Names<4> = Field::new("ALLOC", ""),
        failure: LogLevel = Field::new("FAILURE", "diag"),
        peers: Limit<u64> = Field::new("MAX_NUM_EPS", "inf"),
    }
    struct Sm("SM_") {
        interface: Interface = Field::inherit(&[]),
        bandwidth: OrAuto<Bandwidth> = Field::new("BW", "auto"),
    }
    struct Mm("MM_") {
        sm: Sm = Field::inherit(&[]),
        segment: Limit<Bytes> = Field::new("SEG_SIZE", "1"),
        fifo: u32 = Field::new("FIFO_SIZE", "1"),
        release: f64 = Field::new("FIFO_RELEASE_FACTOR", "1"),
        buffers: i32 = Field::new("RX_MAX_BUFS", "1"),
    }
    struct SysV("SYSV_") { mm: Mm = Field::inherit(&[]) }
    struct Posix("POSIX_") { mm: Mm = Field::inherit(&[]) }
    struct Scopy("SCOPY_") {
        sm: Sm = Field::inherit(&[]),
        segment: Limit<Bytes> = Field::new("SEG_SIZE", "1"),
    }
    struct Cma("CMA_") { scopy: Scopy = Field::inherit(&[]) }
    struct Tcp("TCP_") {
        interface: Interface = Field::inherit(&[]),
        no_delay: bool = Field::new("NODELAY", "y"),
        ports: RangeInclusive<u32> = Field::new("PORT_RANGE", "0"),
        buffers: i32 = Field::new("RX_MAX_BUFS", "1"),
    }
    struct Ib("IB_") {
        interface: Interface = Field::inherit(&[]),
        segment: Limit<Bytes> = Field::new("SEG_SIZE", "1"),
    }
    struct Rc("RC_") {
        ib: Ib = Field::inherit(&[]),
        timeout: Duration = Field::new("TIMEOUT", "1"),
    }
    struct RcVerbs("RC_VERBS_") { rc: Rc = Field::inherit(&[]) }
    struct Ud("UD_") {
        ib: Ib = Field::inherit(&[]),
        timeout: Duration = Field::new("TIMEOUT", "1"),
    }
    struct UdVerbs("UD_VERBS_") { ud: Ud = Field::inherit(&[]) }
}

const PREFIXES: [&str; 13] = [
    "",
    "SM_",
    "MM_",
    "SYSV_",
    "POSIX_",
    "SCOPY_",
    "CMA_",
    "TCP_",
    "IB_",
    "RC_",
    "RC_VERBS_",
    "UD_",
    "UD_VERBS_",
];

const VALUES: [(&str, &[&str]); 13] = [
    ("SEG_SIZE", &["1k", "3K", "2mb", "4097", "inf", "auto", "1g", "512b"]),
    ("ALLOC", &["heap", "mmap,heap", "huge,thp,", "md"]),
    ("FAILURE", &["error", "WARN", "debug", "Info"]),
    ("MAX_NUM_EPS", &["7", "4096", "auto", "inf", "100000"]),
    ("BW", &["100MBs", "8000Mbps", "auto", "300GB/s"]),
    ("FIFO_SIZE", &["2", "1024", "inf"]),
    ("FIFO_RELEASE_FACTOR", &["0.25", "1e-1", "2"]),
    ("RX_MAX_BUFS", &["-7", "0x40", "010", "99"]),
    ("NODELAY", &["y", "n", "no", "1", "0"]),
    ("PORT_RANGE", &["5", "1000-2000"]),
    ("TIMEOUT", &["2s", "1.5ms", "30us", "2m", "7"]),
    ("TLS", &["all", "all,", "rc,sm", "^ud,tcp", "self,"]),
    ("NET_DEVICES", &["eth0", "mlx5_0:1,lo", "mlx5_[0-3]:1", "^ib[9-11],eth[01-02]", "a[3-1]"]),
];

/// Names under any prefix, whether or not a table has them.
fn settings(random: &mut Random, has_ranges: bool) -> Vec<(String, &'static str)> {
    let mut settings = Vec::new();
    for _ in 0..random.below(40) {
        let (name, texts) = random.pick(&VALUES);
        let prefix = if random.below(5) == 0 { "" } else { random.pick(&PREFIXES) };
        let text = random.pick(texts);
        if has_ranges || !text.contains('[') {
            settings.push((format!("UCX_{prefix}{name}"), text));
        }
    }
    settings
}

fn ask(program: &Path, folder: &Path, variables: &[(&str, &str)]) -> HashMap<String, String> {
    let mut command = Command::new(program);
    command.arg("-c").current_dir(folder).env_clear().envs(variables.iter().copied());
    let output = command.output().unwrap_or_else(|error| panic!("{program:?}: {error}"));
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines()
        .filter_map(|line| line.split_once('='))
        .map(|(n, v)| (n.into(), v.into()))
        .collect()
}

/// Each name with its value, if a source has set it, and the file that the group prints.
type Loaded = (Vec<(String, Option<String>)>, String);

fn load<'a>(source: impl Iterator<Item = source::Entry<'a>>, unknown: &mut Vec<String>) -> Loaded {
    macro_rules! load {
        ($($name:ident: $table:ty),*) => {{
            $(let mut $name = Config::<$table>::new("UCX_").unwrap();)*
            group::load_lenient(&mut [$(&mut $name),*], source, |error| {
                assert_eq!(error.kind(), ErrorKind::Unknown, "{error}");
                unknown.push(error.name().escape_ascii().to_string());
            });
            let mut printed = String::new();
            let flags = PrintFlags::CONFIG | PrintFlags::COMMENT_DEFAULT;
            group::print(&[$(&$name),*], &mut printed, flags).unwrap();
            let settings = std::iter::empty()$(.chain($name.settings()))*;
            let value = |s: Setting<'_>| (s.origin() != Origin::Default).then(|| s.value().to_string());
            (settings.map(|setting| (setting.name().to_string(), value(setting))).collect(), printed)
        }};
    }
    load!(context: Context, sysv: SysV, posix: Posix, cma: Cma, tcp: Tcp, rc: RcVerbs, ud: UdVerbs)
}

fn compare(program: &Path, sets: u64, has_ranges: bool) {
    let defaults = ask(program, tempfile::tempdir().unwrap().path(), &[]);
    for_each_seed(sets, |random, folder| {
        let (lines, variables) = (settings(random, has_ranges), settings(random, has_ranges));
        let text: String = lines.iter().map(|(name, text)| format!("{name}={text}\n")).collect();
        let variables: Vec<_> = variables.iter().map(|(name, text)| (&**name, *text)).collect();
        std::fs::write(folder.join("ucx.conf"), &text).unwrap();

        let (theirs, mut unknown) = (ask(program, folder, &variables), Vec::new());
        let source = file("ucx.conf", &text, Default::default()).chain(pairs(&variables));
        let (ours, printed) = load(source, &mut unknown);
        assert_eq!(ours.len(), 40);
        for (name, value) in &ours {
            let value = value.as_ref().unwrap_or(&defaults[name]);
            assert_eq!(*value, theirs[name], "{name} for {variables:?} and\n{text}");
        }

        let mut again = Vec::new();
        assert_eq!(load(file("", &printed, Default::default()), &mut again).0, ours);
        assert_eq!(again, [""; 0]);
    });
}

#[test]
fn the_systems_ucx_gives_the_same_values() {
    compare(&installed("ucx_info"), 1000, false);
}

#[test]
fn ucx_1_22_gives_the_same_values() {
    compare(&newest("ucx_info"), slow_sets(), true);
}

#[test]
#[cfg(feature = "std")]
fn this_processor_has_the_name_that_ucx_1_22_gives_it() {
    let output = Command::new(newest("ucx_info")).arg("-s").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let facts: Vec<_> = text
        .lines()
        .filter(|line| line.starts_with("# CPU vendor") || line.starts_with("# CPU model"))
        .map(|line| &line[2..])
        .collect();
    assert_eq!(facts.len(), 2);
    let path = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&path, format!("[Here]\n{}\nIS_HERE=y", facts.join("\n"))).unwrap();
    let system = source::System::with_files([&path]).unwrap();
    assert!(system.entries().any(|entry| entry.name() == b"IS_HERE"), "{facts:?}");
}
