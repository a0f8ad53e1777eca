//! Prints the canonical form of a value: `ucx-value memunits "1.5 GiB"`.

mod types;

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let outcome = match &arguments[..] {
        [name, text] => {
            types::with_type(&name.to_string_lossy(), types::Canonical(&text.to_string_lossy()))
        }
        _ => None,
    };
    match outcome {
        Some(Ok(canonical)) => {
            let escape =
                |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
            println!("{}", canonical.chars().map(escape).collect::<String>());
            ExitCode::SUCCESS
        }
        Some(Err(message)) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
        None => {
            eprintln!("usage: ucx-value TYPE TEXT\ntypes: {}", types::NAMES.join(" "));
            ExitCode::from(2)
        }
    }
}
