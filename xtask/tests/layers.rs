//! Imports point one way, between packages and in every crate of every workspace.

use anyhow::Result;
use xshell::cmd;
use xtask::source::circles;
use xtask::workspace::{packages, root, shell};

#[test]
fn no_modules_import_each_other_in_a_circle() -> Result<()> {
    let sh = shell()?;
    let roots =
        cmd!(sh, "git ls-files --cached --others --exclude-standard */lib.rs */main.rs").read()?;
    let roots = Vec::from_iter(roots.lines().filter(|file| sh.path_exists(file)));
    assert!(
        roots.contains(&"bomp/runtime/src/lib.rs") && roots.contains(&"boards/kernel/src/lib.rs")
    );
    let mut report = String::new();
    for file in roots {
        for circle in circles(&root().join(file))? {
            report += &format!("\n{file}: {circle}");
        }
    }
    assert!(report.is_empty(), "{report}");
    Ok(())
}

/// The layers are those that `lib.rs` lists, from the top.
#[test]
fn each_layer_of_the_runtime_uses_only_those_below_it() -> Result<()> {
    let sh = shell()?;
    let listing = sh.read_file("bomp/runtime/src/lib.rs")?;
    let layers = Vec::from_iter(listing.split("// Layer ").skip(1).map(|layer| {
        let lines = layer.split("\n\n").next().unwrap().lines();
        Vec::from_iter(lines.filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')))
    }));
    assert!(layers.len() == 5 && layers[3] == ["barrier", "tasking", "worksharing"]);
    for (depth, layer) in layers.iter().enumerate() {
        for module in layer {
            let peers = layer.iter().filter(|&peer| depth == 3 && peer != module);
            let files =
                cmd!(sh, "git ls-files bomp/runtime/src/{module}.rs bomp/runtime/src/{module}/")
                    .read()?;
            assert!(!files.is_empty(), "{module}");
            for other in layers[..depth].concat().iter().chain(peers) {
                for file in files.lines() {
                    assert!(
                        !sh.read_file(file)?.contains(&format!("crate::{other}")),
                        "{file} uses {other}"
                    );
                }
            }
        }
    }
    Ok(())
}

#[test]
fn dependencies_point_one_way() -> Result<()> {
    let packages = packages()?;
    for package in packages.iter().filter(|package| package.name != "xtask") {
        let own = package
            .dependencies
            .iter()
            .filter(|d| d.kind.is_none() && packages.iter().any(|p| p.name == d.name));
        let mut names: Vec<String> =
            own.map(|d| format!("{}{}", d.name, if d.optional { "?" } else { "" })).collect();
        // A package may be named again for some targets, with more features.
        let mut seen = std::collections::BTreeSet::new();
        names.retain(|name| seen.insert(name.clone()));
        let expected = match &*package.name {
            "cycle-timer" | "pstat" => "ucs-config?",
            "pstat-top" => "pstat",
            "bomp" => "bomp-backend ucs-config",
            "bomp-simulation" | "bomp-tools" => "bomp",
            "bomp-omp" => "bomp bomp-tools? cycle-timer?",
            "bomp-gomp" | "bomp-kmp" => "bomp bomp-omp",
            "keel-audit" => "keel-objects",
            "keel-cli" => "bomp-tools keel-objects",
            "bomp-shared" => "bomp bomp-gomp bomp-kmp",
            "bomp-embed" => "bomp bomp-gomp bomp-kmp bomp-tools?",
            _ => "",
        };
        assert_eq!(names.join(" "), expected, "{}", package.name);
        assert!(package.features.get("default").is_none_or(Vec::is_empty), "{}", package.name);
    }
    Ok(())
}

/// Cargo does not find them by itself there, and one that it does not know would never run.
#[test]
fn every_file_of_the_runtimes_tests_is_in_its_manifest() -> Result<()> {
    let package = packages()?.into_iter().find(|package| package.name == "bomp-tests").unwrap();
    for file in shell()?.read_dir("bomp/tests")? {
        if let Some(name) = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".rs")) {
            assert!(package.targets("test").any(|target| target == name), "{name}");
        }
    }
    Ok(())
}
