//! The packages as others get them: alone, from a git URL or from a `.crate` file.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};
use xtask::workspace::{Package, packages, root, shell, target_dir};
use xtask::{setup, sysroot};

/// Each package, and a function that uses it.
const MICROCRATES: [(&str, &str); 5] = [
    ("ucs-config", "<u32 as ucs_config::Value>::parse(\"inf\").is_ok()"),
    ("mpir-status", "mpir_status::Status::default().is_cancelled()"),
    ("cycle-timer", "timer::Frequency::from_hz(1).is_ok()"),
    ("pstat", "pstat::Pid(1) == pstat::Pid(2)"),
    ("bomp-backend", "bomp_backend::TaskControls::default().nested()"),
];

/// A shell in `top`, with a repository of the checkout's files in `top/keel`.
fn outside(top: &Path) -> Result<Shell> {
    let sh = shell()?;
    for file in cmd!(sh, "git ls-files --cached --others --exclude-standard").read()?.lines() {
        if root().join(file).exists() {
            let copy = top.join("keel").join(file);
            sh.create_dir(copy.with_file_name(""))?;
            sh.copy_file(file, copy)?;
        }
    }
    sh.change_dir(top.join("keel"));
    sh.set_var("CARGO_TARGET_DIR", target_dir().join("outside"));
    for verb in [
        "init --quiet",
        "add --all",
        "-c user.name=Keel -c user.email=keel@localhost commit --quiet --message=Copy",
    ] {
        cmd!(sh, "git").args(verb.split(' ')).run()?;
    }
    Ok(sh)
}

/// Packages what is published and unpacks each in `top/NAME`. Returns the lines of a manifest that
/// put them in the registry's place.
fn unpack(sh: &Shell, top: &Path, published: &[Package]) -> Result<String> {
    let chosen = published.iter().flat_map(|package| ["--package", &package.name]);
    cmd!(sh, "cargo package --quiet --no-verify {chosen...}").run()?;
    let mut patches = String::from("[patch.crates-io]\n");
    for package in published {
        let (name, unpacked) = (&package.name, sh.create_dir(top.join(&package.name))?);
        let file = target_dir().join(format!("outside/package/{name}-{}.crate", package.version));
        cmd!(sh, "tar -xf {file} -C {unpacked} --strip-components=1").run()?;
        assert!(
            ["README.md", "LICENSE-MIT", "LICENSE-APACHE"]
                .iter()
                .all(|file| unpacked.join(file).exists()),
            "{name}"
        );
        patches += &format!("{name}.path = '../{name}'\n");
    }
    Ok(patches)
}

fn published() -> Result<Vec<Package>> {
    Ok(packages()?.into_iter().filter(Package::is_published).collect())
}

/// Tests, examples and benchmarks too: a package holds all that they need.
fn build_all_targets(sh: &Shell, top: &Path, published: &[Package], patches: &str) -> Result<()> {
    for package in published {
        let _inside = sh.push_dir(top.join(&package.name));
        let own = format!("{}.", package.name);
        let others: Vec<_> = patches.lines().filter(|line| !line.starts_with(&own)).collect();
        sh.write_file(".cargo/config.toml", others.join("\n"))?;
        cmd!(sh, "cargo check --quiet --all-targets").run()?;
        cmd!(sh, "cargo check --quiet --all-targets --all-features").run()?;
    }
    Ok(())
}

#[test]
fn projects_elsewhere_take_each_crate_alone() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (top, target) = (scratch.path(), "thumbv7em-none-eabihf");
    let (sh, url, env) =
        (outside(top)?, format!("file://{}/keel", top.display()), sysroot::ensure(&[target])?);
    let published = published()?;
    let patches = unpack(&sh, top, &published)?;
    build_all_targets(&sh, top, &published, &patches)?;

    sh.change_dir(sh.create_dir(top.join("user"))?);
    let project = |dependency: &str, file: &str, code: &str| -> Result<()> {
        sh.remove_path("src").and(sh.remove_path("Cargo.lock"))?;
        sh.write_file(
            "Cargo.toml",
            format!("[package]\nname = 'user'\nedition = '2024'\n[dependencies]\n{dependency}"),
        )?;
        Ok(sh.write_file(file, code)?)
    };
    for (name, expression) in MICROCRATES {
        for place in [format!("git = '{url}'"), format!("path = '../{name}'")] {
            project(
                &format!("{name}.{place}"),
                "src/lib.rs",
                &format!("#![no_std]\npub fn f() -> bool {{ {expression} }}"),
            )?;
            cmd!(sh, "cargo build --quiet --target {target}").envs(env.clone()).run()?;
            let lock = sh.read_file("Cargo.lock")?;
            let taken = published
                .iter()
                .filter(|package| lock.contains(&format!("name = \"{}\"", package.name)));
            assert_eq!(taken.count(), 1, "{name}");
        }
    }
    for place in [format!("git = '{url}' }}"), format!("version = '0' }}\n{patches}")] {
        let main = "fn main() { print!(\"{:?}\", bomp::Parallel::new().threads(3).reduce(0..101, |i| i, |a, b| a + b)) }";
        project(&format!("bomp = {{ features = ['std'], {place}"), "src/main.rs", main)?;
        assert_eq!(cmd!(sh, "cargo run --quiet").read()?, "Some(5050)");
    }
    cmd!(sh, "cargo install --quiet --debug --git {url} --root {top} pstat-top").run()?;
    let (tool, pid) = (top.join("bin/pstat-top"), std::process::id().to_string());
    assert!(
        cmd!(sh, "{tool} --once --json --pid {pid}").read()?.contains(&format!("\"pid\":{pid}"))
    );
    Ok(())
}

#[test]
fn the_oldest_rust_that_is_claimed_builds_them() -> Result<()> {
    let (sh, tools) = (shell()?, setup::ensure("oldest-rust")?.join("bin"));
    sh.set_var("RUSTC", tools.join("rustc"));
    let (version, directory) =
        (cmd!(sh, "{tools}/rustc --version").read()?, target_dir().join("oldest"));
    for package in published()? {
        assert!(version.starts_with(&format!("rustc {}.", package.rust_version.unwrap())));
        let name = package.name;
        cmd!(
            sh,
            "{tools}/cargo check --quiet --package {name} --all-features --target-dir {directory}"
        )
        .run()?;
    }
    Ok(())
}
