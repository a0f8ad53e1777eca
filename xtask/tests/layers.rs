//! Imports point one way, in every crate of every workspace.

use anyhow::Result;
use xshell::cmd;
use xtask::source::circles;
use xtask::workspace::{root, shell};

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
