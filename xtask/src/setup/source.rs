//! Upstream sources from Debian's archive, fetched without touching the system's lists.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::cmd;

use crate::workspace::shell;

/// Downloads into `scratch` the upstream archive of a source package in a suite such as `sid`, and
/// returns its path.
pub(crate) fn download_source(package: &str, suite: &str, scratch: &Path) -> Result<PathBuf> {
    let sh = shell()?;
    sh.change_dir(scratch);
    let keyring = "/usr/share/keyrings/debian-archive-keyring.gpg";
    let source = format!("deb-src [signed-by={keyring}] http://deb.debian.org/debian {suite} main");
    sh.write_file("sources.list", source)?;
    sh.create_dir("lists/partial")?;
    let top = scratch.display();
    let private = &[
        format!("--option=Dir::Etc::SourceList={top}/sources.list"),
        format!("--option=Dir::State::Lists={top}/lists"),
        format!("--option=Dir::Cache={top}"),
        "--option=Dir::Etc::SourceParts=/dev/null".into(),
        // Its own user cannot write in a private directory.
        "--option=APT::Sandbox::User=root".into(),
    ];
    cmd!(sh, "apt-get -qq {private...} update --error-on=any").read()?;
    // Not the whole package: Debian's own files leave the mirrors with each new revision.
    let files = cmd!(sh, "apt-get -qq {private...} source --print-uris {package}").read()?;
    let (uri, name, checksum) = files
        .lines()
        .find_map(|line| match *Vec::from_iter(line.split(' ')) {
            [uri, name, _, checksum] if name.contains(".orig.tar.") && !name.ends_with(".asc") => {
                Some((uri.trim_matches('\''), name, checksum))
            }
            _ => None,
        })
        .with_context(|| format!("{package} has no upstream archive in {suite}"))?;
    cmd!(sh, "/usr/lib/apt/apt-helper -qq {private...} download-file {uri} {name} {checksum}")
        .read()?;
    Ok(scratch.join(name))
}
