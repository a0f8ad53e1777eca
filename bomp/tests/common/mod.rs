//! Building the tests' programs.
#![allow(dead_code, reason = "each test file uses a part")]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use tempfile::TempDir;
use xtask::board::{Board, Finished, Toolchain};
use xtask::dist;
use xtask::process::{Launch, limited};
use xtask::workspace::{root, search_path};

/// The drop-in.
pub static KEEL: LazyLock<Toolchain> = LazyLock::new(|| Board::Host.prepare().unwrap());

/// The examples, each with a size that is quick.
pub const EXAMPLES: [(&str, &str); 6] = [
    ("solver", "24"),
    ("stencil", "16"),
    ("queens", "7"),
    ("sort", "20000"),
    ("search", "100"),
    ("cholesky", "128"),
];

/// A file of `bomp/tests/programs`, or else of `bomp/examples`.
pub fn source(name: &str) -> String {
    let paths = ["bomp/tests/programs", "bomp/examples"]
        .map(|place| root().join(place).join(name).with_extension("c"));
    paths.iter().find(|path| path.exists()).expect(name).display().to_string()
}

/// An executable, which is removed when this is dropped.
pub struct Program {
    pub path: PathBuf,
    _directory: TempDir,
}

impl Program {
    /// The file that `build` writes.
    pub fn new<T>(build: impl FnOnce(&Path) -> anyhow::Result<T>) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("program");
        build(&path).unwrap();
        Self { path, _directory: directory }
    }

    pub fn build(toolchain: &Toolchain, name: &str) -> Self {
        Self::new(|path| toolchain.build(&[source(name)], path))
    }

    pub fn run(&self, toolchain: &Toolchain, launch: &Launch) -> Finished {
        toolchain.capture(&self.path, launch).unwrap()
    }

    #[track_caller]
    pub fn pass(&self, toolchain: &Toolchain, launch: &Launch) -> Finished {
        self.run(toolchain, launch).success().unwrap_or_else(|error| panic!("{launch:?}: {error}"))
    }
}

/// What a program does on the system's libgomp.
pub fn on_libgomp(name: &str, launch: &Launch) -> Finished {
    let peer = Toolchain::peer(None);
    Program::build(&peer, name).run(&peer, launch)
}

/// Whether this is `cargo xtask test --full`.
pub fn is_full() -> bool {
    std::env::var_os("KEEL_FULL").is_some()
}

/// The command as it is built for tests, which is much quicker than for release.
static COMMAND: LazyLock<PathBuf> = LazyLock::new(|| {
    dist::auditor().unwrap();
    xtask::trace::keel().unwrap()
});

/// `which.c` prints the size of its team and how many OpenMP runtimes it has mapped, of Keel and of others.
const PRELUDE: &str = r#"
mkdir -p "moved here/bin" "moved here/lib"; KEEL="$PWD/moved here"; PATH="$KEEL/bin:$PATH"
cp -a "$DIST/include" "$KEEL"; cp "$COMMAND" "$KEEL/bin"
cp -a "$DIST"/lib/lib*omp* "$DIST/lib/keel" "$DIST/lib/cmake" "$DIST/lib/pkgconfig" "$KEEL/lib"
gomp=$(gcc -print-file-name=libgomp.so.1)
status() { "$@" 2>&1 && echo "status 0" || echo "status $?"; }
"#;

/// Runs a script in a fresh directory with a moved copy of `target/dist`, and returns what it printed.
pub fn script(text: &str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let mut bash = limited("bash", Duration::from_secs(300));
    bash.args(["-e", "-o", "pipefail", "-c", &format!("{PRELUDE}{text}")]).current_dir(&scratch);
    bash.env("COMMAND", &*COMMAND).env("DIST", dist::directory()).env("WHICH", source("which"));
    bash.env("PATH", search_path()).env("OMP_NUM_THREADS", "2").env_remove("LD_LIBRARY_PATH");
    let printed = xtask::process::read(&mut bash).unwrap();
    printed.replace(&format!("{}/", scratch.path().display()), "")
}
