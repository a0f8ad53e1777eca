//! A component's parameters, against `ompi_info`.

mod oracle;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use oracle::{Random, for_each_seed, installed, newest, slow_sets};
use ucs_config::mca::{Descriptor, Named, System};
use ucs_config::{Field, Origin, table};

// Open MPI says which parameters are at their defaults, so these are not compared.
table! {
    struct Tcp("") {
        send_buffer: i32 = Field::new("sndbuf", "0"),
        free_list: i32 = Field::new("free_list_max", "0"),
        links: u32 = Field::new("links", "0"),
        latency: u32 = Field::new("latency", "0"),
        put_limit: usize = Field::new("put_limit", "0"),
        warns: bool = Field::new("warn_all_unfound_interfaces", "0"),
        interfaces: String = Field::new("if_include", ""),
    }
}

const SIGNED: &[&str] =
    &["64k", "-1", "0x1f", "010", "3M", "1g", "-2k", "+5", "2147483647", "8kb", ""];
const UNSIGNED: &[&str] = &["1", "64K", "0X10", "017", "3g", "4294967295", "0x2m", "0"];
const VALUES: [(&str, &[&str]); 7] = [
    ("sndbuf", SIGNED),
    ("free_list_max", SIGNED),
    ("links", UNSIGNED),
    ("latency", UNSIGNED),
    ("put_limit", &["-1", "16g", "4096", "0100", "12m"]),
    (
        "warn_all_unfound_interfaces",
        &[
            "1", "0", "2", "-1", "t", "f", "true", "false", "enabled", "disabled", "yes", "no",
            "y", "n",
        ],
    ),
    (
        "if_include",
        &[
            "eth0",
            "lo,ib0",
            "a b",
            "~/a:~/b,~/c",
            "a~/b",
            "~",
            "A=1;B=2",
            ";",
            "a ;b",
            "a#b",
            "//host/a",
            "10.0.0.0/8",
            "a\"b",
            "",
        ],
    ),
];

/// A file. Where two files spell one name in two ways, Open MPI takes the spelling that it read
/// first, even from the file that counts less. So each parameter has one for all of them.
fn file(random: &mut Random, projects: &[&str]) -> String {
    let mut text = String::new();
    for _ in 0..random.below(7) {
        let index = random.below(VALUES.len());
        let name = format!("{}btl_tcp_{}", projects[index], VALUES[index].0);
        let value = random.pick(VALUES[index].1);
        let is_word = !value.is_empty() && !value.contains([' ', '"']);
        text += &match random.below(12) {
            0 => format!("# {name} = {value}"),
            1 => format!("  // {name} = {value}"),
            2 => format!("/*\n{name} = {value}\n*/"),
            3 => format!("/* a note */ {name}={value}"),
            4 => "-x A=b\n\ncoll_tuned_priority = 5".into(),
            5 if is_word => format!("--mca {name} {value}"),
            6 if is_word => format!("-x A -mca {name} {value}\t--mca pml_ob1_priority 3 # a note"),
            // Open MPI needs a space after the quotes.
            7 if !value.contains('"') => format!("--mca {name} \"{value}\" "),
            8 if is_word && index < 5 => format!("{name} = {value} # a note"),
            9 => format!("\t{name}\t=\t{value}  "),
            _ => format!("{name} = {value}"),
        };
        text += "\n";
    }
    text
}

/// Writes a set of files, and returns the environment that goes with them.
fn set_up(random: &mut Random, top: &Path) -> Vec<(String, String)> {
    let path = |name: &str| top.join(name).display().to_string();
    let projects = VALUES.map(|_| random.pick(&["", "", "opal_"]));
    let mut files = vec![".openmpi/mca-params.conf", "openmpi-mca-params.conf", "a", "b", "c", "d"];
    files.extend((random.below(4) == 0).then_some("openmpi-mca-params-override.conf"));
    fs::create_dir(top.join(".openmpi")).unwrap();
    files.iter().for_each(|name| fs::write(top.join(name), file(random, &projects)).unwrap());

    let mut variables = vec![("HOME".into(), path("")), ("OPAL_SYSCONFDIR".into(), path(""))];
    let mut set =
        |name: &str, value: &str| variables.push((format!("OMPI_MCA_{name}"), value.into()));
    match random.below(12) {
        0 => set("mca_base_param_files", "none"),
        1 => set("mca_param_files", &path("b")),
        2..5 => set("mca_base_param_files", &["a", "absent", "b"].map(path).join(",")),
        _ => {}
    }
    if random.below(3) == 0 {
        set("mca_base_envar_file_prefix", &["c", "d"].map(path).join(","));
    }
    for _ in 0..random.below(5) {
        let (name, values) = random.pick(&VALUES);
        set(&format!("{}btl_tcp_{name}", random.pick(&["", "opal_"])), random.pick(values));
    }
    variables
}

/// Runs a command that ends in `ompi_info`, and compares each value and where it came from.
fn compare(mut command: Command, top: &Path, variables: &[(String, String)], arguments: &[String]) {
    command.args(["--param", "btl", "tcp", "--level", "9", "--parsable"]).current_dir(top);
    let output =
        command.envs(variables.iter().cloned()).output().expect("Open MPI must be installed");
    let text = String::from_utf8(output.stdout).unwrap();

    let (system, home) = (System::new(variables.iter().cloned(), arguments), &variables[0].1);
    let named = |name| Named::new(name, 1, 0, 0);
    let tcp = Descriptor::new(named("opal"), named("btl"), named("tcp"));
    let mut config = tcp.parameters_with_home::<Tcp>("OMPI_MCA_", home).unwrap();
    config.load(system.entries()).unwrap();

    let entries = || {
        system.entries().map(|entry| {
            format!(
                "{}: {} {:?}\n",
                entry.origin(),
                entry.name().escape_ascii(),
                entry.text().map(str::from_utf8)
            )
        })
    };
    assert_eq!(config.settings().count(), VALUES.len());
    for (setting, (name, _)) in config.settings().zip(VALUES) {
        let fact = |fact| {
            let start = format!("mca:btl:tcp:param:btl_tcp_{name}:{fact}:");
            let line = text.lines().find_map(|line| line.strip_prefix(&start));
            line.unwrap_or_else(|| panic!("{}", output.stderr.escape_ascii()))
        };
        let source = match setting.origin() {
            Origin::File { name, .. } => name,
            Origin::Default => "default",
            _ => "environment",
        };
        let value = match (name, setting.value().to_string()) {
            ("warn_all_unfound_interfaces", _) => config.warns.to_string(),
            (_, value) if value == "inf" => u32::MAX.to_string(),
            (_, value) if value.contains(':') => format!("\"{value}\""),
            (_, value) => value,
        };
        let is_same = fact("source").replace("//", "/").contains(source)
            && (source == "default" || value == fact("value"));
        assert!(
            is_same,
            "{setting}, but {} from {}\n{}",
            fact("value"),
            fact("source"),
            entries().collect::<String>()
        );
    }
}

fn alone(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command
}

/// A folder with the one component that is asked about. Some others take long to load.
fn only_tcp(program: &Path) -> tempfile::TempDir {
    let output = alone(program).args(["--path", "pkglibdir", "--parsable"]).output();
    let text = String::from_utf8(output.expect("Open MPI must be installed").stdout).unwrap();
    let plugin = PathBuf::from(text.trim().rsplit(':').next().unwrap()).join("mca_btl_tcp.so");
    let folder = tempfile::tempdir().unwrap();
    // Open MPI 5 has it built in.
    if plugin.exists() {
        fs::copy(plugin, folder.path().join("mca_btl_tcp.so")).unwrap();
    }
    folder
}

fn compare_sets(program: &Path, sets: u64) {
    let components = only_tcp(program);
    for_each_seed(sets, |random, top| {
        let mut command = alone(program);
        command.env("OMPI_MCA_mca_base_component_path", components.path());
        compare(command, top, &set_up(random, top), &[]);
    });
}

#[test]
fn the_systems_open_mpi_gives_the_same_values() {
    compare_sets(&installed("ompi_info"), 1000);
}

#[test]
fn open_mpi_5_gives_the_same_values() {
    compare_sets(&newest("ompi_info"), slow_sets());
}

/// `ompi_info` ignores its own `--mca`, so `mpirun` starts it.
#[test]
fn arguments_are_taken_as_mpirun_takes_them() {
    for_each_seed(12, |random, top| {
        let variables = set_up(random, top);
        let mut arguments = Vec::new();
        for (name, values) in VALUES {
            let (option, value) =
                (random.pick(&["--mca", "-mca", "--gmca", ""]), random.pick(values));
            if !option.is_empty() && !value.is_empty() {
                let quote = random.pick(&["", "\""]);
                arguments.extend([
                    option.into(),
                    format!("btl_tcp_{name}"),
                    format!("{quote}{value}{quote}"),
                ]);
            }
        }
        // `mpirun` passes its arguments on as variables, where the longer name would beat them.
        let variables: Vec<_> =
            variables.into_iter().filter(|v| !v.0.contains("opal_btl")).collect();
        let mut command = alone(&installed("timeout"));
        command
            .args(["120", "mpirun.openmpi", "--allow-run-as-root", "-n", "1"])
            .env("TMPDIR", top);
        command.args(&arguments).arg(installed("ompi_info"));
        compare(command, top, &variables, &arguments);
    });
}
