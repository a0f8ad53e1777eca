//! Lists a component's parameters as Open MPI would set them, and where each came from:
//! `mca-params --mca btl_tcp_sndbuf 64k --tune my.conf`.

use std::process::ExitCode;

use ucs_config::mca::{Descriptor, Named, System};
use ucs_config::{Field, table};

table! {
    struct Tcp("") {
        /// The interfaces to use.
        interfaces: String = Field::new("if_include", ""),
        /// The size of a socket's send buffer, or 0 for the system's.
        send_buffer: i32 = Field::new("sndbuf", "0"),
        /// How many connections to make to each peer.
        links: u32 = Field::new("links", "1"),
        /// Whether to warn of interfaces that are listed but absent.
        warns: bool = Field::new("warn_all_unfound_interfaces", "false"),
    }
}

const TCP: Descriptor = Descriptor::new(
    Named::new("opal", 4, 1, 0),
    Named::new("btl", 3, 1, 0),
    Named::new("tcp", 4, 1, 0),
);

fn list() -> Result<(), String> {
    let system = System::read();
    let mut config = TCP.parameters::<Tcp>("OMPI_MCA_").map_err(|e| e.to_string())?;
    config.load(system.entries()).map_err(|e| e.to_string())?;
    let selection = TCP.selection("OMPI_MCA_", system.entries()).map_err(|e| e.to_string())?;
    println!("tcp is {}", if selection.allows("tcp") { "allowed" } else { "not allowed" });
    config.settings().for_each(|setting| println!("{setting}"));
    Ok(())
}

fn main() -> ExitCode {
    let listed = list().map_err(|e| eprintln!("error: {e}"));
    if listed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
