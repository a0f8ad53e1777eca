//! Messages on standard error.

use std::io::Write;
use std::sync::{Mutex, PoisonError};

/// Messages that wait for the interactive view to end, as it would draw over them.
static HELD: Mutex<Option<String>> = Mutex::new(None);

/// Unlike `eprintln!`, it does not mind if nobody is listening.
pub fn print(text: &str) {
    match &mut *HELD.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(held) => *held += text,
        None => drop(std::io::stderr().write_all(text.as_bytes())),
    }
}

pub fn warn(message: std::fmt::Arguments<'_>) {
    print(&format!("pstat-top: {message}\n"));
}

pub fn hold() {
    HELD.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default();
}

pub fn release() {
    let held = HELD.lock().unwrap_or_else(PoisonError::into_inner).take();
    print(&held.unwrap_or_default());
}
