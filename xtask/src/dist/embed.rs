//! `libbomp.a`, for kernels written in C.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::tree::{directory, headers};
use crate::process::read;
use crate::sysroot;
use crate::workspace::{lock, shell, target_dir, write_if_changed};

/// The prefixes of the only symbols that the library leaves global.
const EXPORTS: [&str; 5] = ["GOMP_", "__kmpc_", ".gomp_critical_user_", "omp_", "bomp_"];

/// Which of the two libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    /// `libbomp.a`.
    Plain,
    /// `libbomp-tools.a`, which has timelines and OMPT too.
    Tools,
}

impl Build {
    /// What its files have after their names.
    pub(crate) fn suffix(self) -> &'static str {
        if self == Self::Tools { "-tools" } else { "" }
    }

    /// As [`libbomp`], for either.
    pub fn libbomp(self, target: Option<&str>, code_model: Option<&str>) -> Result<PathBuf> {
        library(self, target, code_model)
    }
}

/// Builds the library for a Rust target or else the host, with its headers and the files by which
/// CMake and pkg-config find it, and returns its path.
pub fn libbomp(target: Option<&str>, code_model: Option<&str>) -> Result<PathBuf> {
    library(Build::Plain, target, code_model)
}

fn library(kind: Build, target: Option<&str>, code_model: Option<&str>) -> Result<PathBuf> {
    let (sh, host) = (shell()?, sysroot::host()?);
    let (triple, ship) = (target.unwrap_or(&host), target_dir().join("ship"));
    let facts = sysroot::facts(triple)?;
    let has = |fact: &str| facts.lines().any(|line| line == fact);
    ensure!(
        has("target_has_atomic_load_store=\"32\""),
        "the runtime needs atomic loads and stores of 32 bits, which Rust lacks on {triple}"
    );
    let lib = directory().join("lib").join(target.unwrap_or_default());
    let _lock = lock(&ship.join(triple).join("lock"))?;
    let is_small = !has("target_pointer_width=\"64\"");
    let profile = if is_small { "small" } else { "dist" };
    let build = cmd!(
        sh,
        "cargo build --package bomp-embed --profile {profile} --target {triple} --target-dir {ship}"
    )
    .args((kind == Build::Tools).then_some("--features=tools"));
    // All code must have one model, that of `core` too; and a microcontroller needs a small `core`.
    let build = if code_model.is_some() || is_small {
        let mut flags = model_flags(code_model, has("target_arch=\"x86_64\""));
        if has("target_arch=\"arm\"") {
            // The build script of `corosensei` compiles probes, which do not see the `core` built here.
            flags.extend(sysroot::ensure(&[triple])?.iter().map(|(_, flag)| format!(" {flag}")));
            // LLVM refuses a switch of stacks that clobbers registers which the target has and may not use.
            if has("target_feature=\"soft-float\"") {
                flags += " -Ctarget-feature=-fpregs,-vfp2,-vfp3,-d32";
            }
        }
        let small = is_small.then_some("-Zbuild-std-features=optimize_for_size");
        build.arg("-Zbuild-std=core").args(small).envs(sysroot::source()?).env("RUSTFLAGS", flags)
    } else {
        build.envs(sysroot::ensure(&[triple])?)
    };
    if has("target_arch=\"arm\"") {
        // LLVM warns that a switch of stacks clobbers D16 to D31, which most have not, and no flag
        // silences it. So the output is shown only if the build fails.
        read(&mut build.into())?;
    } else {
        build.quiet().run()?;
    }

    let built = ship.join(triple).join(profile);
    let partial = built.join("libbomp.a");
    sh.remove_path(&partial)?;
    if has("target_os=\"uefi\"") || has("target_family=\"wasm\"") {
        // Their linkers cannot join objects. Optimisation has made all but one symbol of Rust's local.
        sh.copy_file(built.join("libbomp_embed.a"), &partial)?;
    } else {
        let object = one_object(&sh, &built)?;
        cmd!(sh, "ar rcsD {partial} {object}").quiet().run()?;
    }
    let library = sh.create_dir(&lib)?.join(format!("libbomp{}.a", kind.suffix()));
    std::fs::rename(partial, &library)?;
    describe(&sh, &lib, if target.is_some() { "../.." } else { ".." })?;
    headers(&sh)?;
    Ok(library)
}

/// The compiler's flags for a code model, and then any that the user has in `RUSTFLAGS`.
fn model_flags(model: Option<&str>, is_x86_64: bool) -> String {
    // No message names a place in the source.
    let mut flags = String::from("-Zlocation-detail=none");
    if let Some(model) = model {
        // Without a PLT, calls of `memcpy` and the like go through a GOT, which a kernel's loader lacks.
        flags += &format!(" -Ccode-model={model} -Crelocation-model=static -Zplt=yes");
    }
    if is_x86_64 && model == Some("kernel") {
        // A kernel may have indirect branch tracking on, and allows no jump that it does not track.
        flags += " -Zcf-protection=branch -Cjump-tables=no";
    }
    format!("{flags} {}", std::env::var("RUSTFLAGS").unwrap_or_default())
}

/// Makes one object with all else local, which cannot clash with the kernel or with other Rust code.
fn one_object(sh: &Shell, built: &Path) -> Result<PathBuf> {
    let (archive, object) = (built.join("libbomp_embed.a"), built.join("bomp.o"));
    let tools = sysroot::tools()?;
    let (linker, objcopy) = (tools.join("rust-lld"), tools.join("rust-objcopy"));
    let symbols =
        cmd!(sh, "nm --defined-only --extern-only {archive}").quiet().ignore_stderr().read()?;
    let exports = symbols
        .split_whitespace()
        .filter(|word| EXPORTS.iter().any(|p| word.starts_with(p)) && !word.contains('.'));
    let roots = exports.map(|name| format!("--undefined={name}"));
    // Outlined functions have the same names in each input. In one section, either would keep all that the other calls.
    cmd!(sh, "{linker} -flavor gnu -r --unique --gc-sections {roots...} {archive} -o {object}")
        .quiet()
        .run()?;
    let kept = EXPORTS.map(|prefix| format!("--keep-global-symbol={prefix}*"));
    cmd!(sh, "{objcopy} --wildcard {kept...} --strip-debug --remove-section=.llvm* {object}")
        .quiet()
        .run()?;
    Ok(object)
}

/// Writes the files for CMake and pkg-config. `top` leads from `lib` to the directory that has
/// `include`, so that all can be moved.
fn describe(sh: &Shell, lib: &Path, top: &str) -> Result<()> {
    for (template, file) in [
        ("bomp.pc.in", "pkgconfig/bomp.pc"),
        ("bomp-config.cmake.in", "cmake/bomp/bomp-config.cmake"),
        ("bomp-config-version.cmake.in", "cmake/bomp/bomp-config-version.cmake"),
    ] {
        let text = sh.read_file(Path::new("bomp/embed/package").join(template))?;
        let text = text.replace("@TOP@", top).replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        write_if_changed(&lib.join(file), text)?;
    }
    Ok(())
}
