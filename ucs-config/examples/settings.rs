//! Reads a few of UCX's settings from the files given and the environment, and prints them.

use std::process::ExitCode;
use std::time::Duration;

use ucs_config::source::System;
use ucs_config::{AllowList, Bytes, Config, Field, Limit, LogLevel, PrintFlags, table};

table! {
    /// Example settings
    struct Settings("") {
        /// How much to log.
        log_level: LogLevel = Field::new("LOG_LEVEL", "warn"),
        /// Transports to use.
        transports: AllowList<8> = Field::new("TLS", "all"),
        /// The size from which messages use the rendezvous protocol.
        threshold: Limit<Bytes> = Field::new("RNDV_THRESH", "auto"),
        /// The time between keep-alive messages.
        keepalive: Duration = Field::new("KEEPALIVE_INTERVAL", "20s"),
    }
}

fn settings() -> Result<String, String> {
    let system = System::with_files(std::env::args_os().skip(1)).map_err(|e| e.to_string())?;
    let mut config = Config::<Settings>::new("UCX_").map_err(|e| e.to_string())?;
    config.load(system.entries()).map_err(|e| e.to_string())?;
    let mut text = String::new();
    config.print(&mut text, PrintFlags::CONFIG).map_err(|e| e.to_string())?;
    Ok(text)
}

fn main() -> ExitCode {
    let printed = settings().map(|text| print!("{text}")).map_err(|e| eprintln!("error: {e}"));
    if printed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
