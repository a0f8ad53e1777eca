//! Building the tests' programs.
#![allow(dead_code, reason = "each test file uses a part")]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::TempDir;
use xtask::board::{Board, Finished, Toolchain};
use xtask::process::Launch;
use xtask::workspace::root;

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
