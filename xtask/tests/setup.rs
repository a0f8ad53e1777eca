//! Set-up under the real apt and dpkg, on a system of made-up packages in a temporary directory.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use xtask::process::read;

/// Programs of `ci/packages.toml`, each in a package and a need of its own name.
const PROGRAMS: [&str; 3] = ["cppcheck", "shellcheck", "clang-format"];

struct System(TempDir);

fn write_script(path: &Path, body: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

impl System {
    /// One where the user has version 2 of `precious`, and apt is allowed to do anything.
    fn new() -> Self {
        let system = Self(tempfile::tempdir().unwrap());
        let top = system.0.path().display();
        let directories = "repository tools root/etc/apt/apt.conf.d root/etc/apt/preferences.d \
            root/var/lib/dpkg root/var/log/apt root/var/cache/apt root/var/lib/apt";
        for directory in directories.split(' ') {
            fs::create_dir_all(system.path(directory)).unwrap();
        }
        let configuration = format!(
            r#"Dir "{top}/root"; Dir::State::status "{top}/root/var/lib/dpkg/status";
            APT::Sandbox::User "root"; APT::Get::allow-downgrades "true";
            DPkg::Options {{ "--root={top}/root"; "--force-not-root"; "--log=/dev/null"; }};"#
        );
        fs::write(system.path("apt.conf"), configuration).unwrap();
        let source = format!("deb [trusted=yes] copy:{top}/repository ./\n");
        fs::write(system.path("root/etc/apt/sources.list"), source).unwrap();
        fs::write(system.path("root/var/lib/dpkg/status"), "").unwrap();
        // The real sudo would drop the variables that keep apt away from the real system.
        write_script(&system.path("tools/sudo"), r#"shift; exec "$@""#);
        for tool in fs::read_dir("/usr/bin").unwrap().map(Result::unwrap) {
            let name = tool.file_name();
            if name != "sudo" && PROGRAMS.iter().all(|program| name != *program) {
                symlink(tool.path(), system.path("tools").join(name)).unwrap();
            }
        }
        system.publish("precious", 2, "");
        read(system.command("apt-get").arg("update")).unwrap();
        read(system.command("apt-get").args(["install", "--yes", "precious"])).unwrap();
        system
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = std::env::join_paths([self.path("tools"), self.path("root/usr/bin")]).unwrap();
        command
            .env("PATH", path)
            .env("APT_CONFIG", self.path("apt.conf"))
            .env("DPKG_ADMINDIR", self.path("root/var/lib/dpkg"))
            .env("KEEL_CACHE", self.path("cache"))
            .stdin(Stdio::null());
        command
    }

    /// Offers a package with one program, which prints its name and arguments.
    fn publish(&self, name: &str, version: u32, fields: &str) {
        let (tree, file) = (tempfile::tempdir().unwrap(), format!("{name}_{version}_all.deb"));
        write_script(&tree.path().join("usr/bin").join(name), &format!(r#"echo {name} "$@""#));
        let control = format!(
            "Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: none\n\
             Description: none\n{fields}"
        );
        fs::create_dir_all(tree.path().join("DEBIAN")).unwrap();
        fs::write(tree.path().join("DEBIAN/control"), &control).unwrap();
        let archive = self.path("repository").join(&file);
        read(Command::new("dpkg-deb").arg("--build").arg(tree.path()).arg(&archive)).unwrap();
        let sum = read(Command::new("sha256sum").arg(&archive)).unwrap();
        let (size, index) = (archive.metadata().unwrap().len(), self.path("repository/Packages"));
        let entry =
            format!("{control}Filename: ./{file}\nSize: {size}\nSHA256: {}\n\n", &sum[..64]);
        fs::write(&index, fs::read_to_string(&index).unwrap_or_default() + &entry).unwrap();
    }

    fn set_up(&self, needs: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_xtask"));
        command.arg("setup").args(needs);
        command
    }

    fn installed(&self) -> String {
        let format = "--showformat=${Package}=${Version}:${db:Status-Status} ";
        read(self.command("dpkg-query").args(["--show", format])).unwrap()
    }
}

#[test]
fn what_would_remove_or_downgrade_a_package_is_unpacked_and_the_rest_is_installed() {
    let system = System::new();
    system.publish("precious", 1, "");
    system.publish("cppcheck", 1, "Conflicts: precious\n");
    system.publish("shellcheck", 1, "Depends: precious (= 1)\n");
    system.publish("clang-format", 1, "");
    let pin = "Package: precious\nPin: version 1\nPin-Priority: 1001\n";
    fs::write(system.path("root/etc/apt/preferences"), pin).unwrap();

    // Several at once, as from several checkouts with one cache.
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| read(&mut system.set_up(&PROGRAMS)).unwrap());
        }
    });
    assert_eq!(system.installed(), "clang-format=1:installed precious=2:installed ");
    for program in ["cppcheck", "shellcheck"] {
        let printed = read(Command::new(system.path("cache/bin").join(program)).arg("a  b"));
        assert_eq!(printed.unwrap(), format!("{program} a  b\n"));
    }
    assert_eq!(system.set_up(&PROGRAMS).output().unwrap().stderr, b"");
}

#[test]
fn a_program_that_came_from_elsewhere_is_taken_as_it_is() {
    let system = System::new();
    system.publish("cppcheck", 1, "");
    write_script(&system.path("tools/cppcheck"), "");
    read(&mut system.set_up(&["cppcheck"])).unwrap();
    assert_eq!(system.installed(), "precious=2:installed ");
}

#[test]
fn a_library_that_conflicts_is_refused_with_the_package_that_it_would_remove() {
    let system = System::new();
    system.publish("libucx0", 1, "Conflicts: precious\n");
    let error = read(&mut system.set_up(&["bench-config"])).unwrap_err().to_string();
    assert!(error.contains("installing it would remove precious"), "{error}");
    assert_eq!(system.installed(), "precious=2:installed ");
}
