//! `libbomp.a`, for kernels written in C.

use std::path::PathBuf;

use anyhow::Result;
use xshell::cmd;

use super::tree::{directory, headers};
use crate::sysroot;
use crate::workspace::{lock, shell, target_dir};

/// The prefixes of the only symbols that the library leaves global.
const EXPORTS: [&str; 3] = ["GOMP_", "omp_", "bomp_"];

/// Builds the library for a Rust target or else the host, with its headers, and returns its path.
pub fn libbomp(target: Option<&str>, code_model: Option<&str>) -> Result<PathBuf> {
    let (sh, host) = (shell()?, sysroot::host()?);
    let (triple, ship) = (target.unwrap_or(&host), target_dir().join("ship"));
    let lib = directory().join("lib").join(target.unwrap_or_default());
    let _lock = lock(&ship.join(triple).join("lock"))?;
    let profile =
        if triple.starts_with("thumb") || triple.starts_with("riscv32") { "small" } else { "dist" };
    let build = cmd!(
        sh,
        "cargo build --package bomp-embed --profile {profile} --target {triple} --target-dir {ship}"
    );
    match code_model {
        // All code must have one model, that of `core` too.
        Some(model) => build
            .arg("-Zbuild-std=core")
            .envs(sysroot::source()?)
            .env("RUSTFLAGS", format!("-Ccode-model={model} -Crelocation-model=static")),
        None => build.envs(sysroot::ensure(&[triple])?),
    }
    .quiet()
    .run()?;

    // One object with all else made local cannot clash with the kernel, or with other Rust code.
    let built = ship.join(triple).join(profile);
    let (archive, object) = (built.join("libbomp_embed.a"), built.join("bomp.o"));
    let tools =
        PathBuf::from(cmd!(sh, "rustc --print target-libdir").read()?).with_file_name("bin");
    let (linker, objcopy) = (tools.join("rust-lld"), tools.join("rust-objcopy"));
    let symbols =
        cmd!(sh, "nm --defined-only --extern-only {archive}").quiet().ignore_stderr().read()?;
    let exports = symbols
        .split_whitespace()
        .filter(|word| EXPORTS.iter().any(|p| word.starts_with(p)) && !word.contains('.'));
    let roots = exports.map(|name| format!("--undefined={name}"));
    cmd!(sh, "{linker} -flavor gnu -r --gc-sections {roots...} {archive} -o {object}")
        .quiet()
        .run()?;
    let kept = EXPORTS.map(|prefix| format!("--keep-global-symbol={prefix}*"));
    cmd!(sh, "{objcopy} --wildcard {kept...} --strip-debug --remove-section=.llvm* {object}")
        .quiet()
        .run()?;
    let (partial, library) = (built.join("libbomp.a"), sh.create_dir(lib)?.join("libbomp.a"));
    cmd!(sh, "ar rcsD {partial} {object}").quiet().run()?;
    std::fs::rename(partial, &library)?;
    headers(&sh)?;
    Ok(library)
}
