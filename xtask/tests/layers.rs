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
