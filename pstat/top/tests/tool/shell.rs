//! Running the program from scripts.

use std::process::{Child, Command, Output};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

pub const TOP: &str = env!("CARGO_BIN_EXE_pstat-top");

/// Runs a script in which `$0` is the program.
pub fn shell(script: &str, arguments: &[&str]) -> Output {
    Command::new("timeout").args(["120", "sh", "-c", script, TOP]).args(arguments).output().unwrap()
}

pub fn stdout(script: &str, arguments: &[&str]) -> String {
    let output = shell(script, arguments);
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn column(table: &str, index: usize) -> Vec<&str> {
    table.lines().skip(1).map(|line| line.split_whitespace().nth(index).unwrap()).collect()
}

pub fn records(json: &str) -> Vec<Value> {
    json.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Ends its process when it is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

/// Standard output and standard error of a script that succeeds.
pub fn both(script: &str, arguments: &[&str]) -> (String, String) {
    let output = shell(script, arguments);
    assert!(output.status.success(), "{output:?}");
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// An empty directory, and its path.
pub fn scratch() -> (tempfile::TempDir, String) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().display().to_string();
    (directory, path)
}

/// Held by tests that start ranks, load the cores or measure their use, which would disturb each other.
pub fn alone() -> MutexGuard<'static, ()> {
    static NODE: Mutex<()> = Mutex::new(());
    NODE.lock().unwrap_or_else(PoisonError::into_inner)
}
