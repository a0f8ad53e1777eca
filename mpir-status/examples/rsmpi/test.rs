//! The example of `mpir-status` with the `mpi` crate, on each of the libraries that it is for.

use std::time::Duration;

use anyhow::Result;
use xshell::cmd;
use xtask::process::{limited, read};
use xtask::workspace::{shell, target_dir};

#[test]
fn statuses_go_both_ways() -> Result<()> {
    let (sh, directory) = (shell()?, target_dir().join("rsmpi"));
    let manifest = "--manifest-path=mpir-status/examples/rsmpi/Cargo.toml";
    for library in ["mpich", "openmpi"] {
        // The bindings do not notice another compiler.
        cmd!(sh, "cargo clean --quiet --package mpi-sys {manifest} --target-dir {directory}")
            .run()?;
        cmd!(sh, "cargo build --quiet {manifest} --target-dir {directory}")
            .env("MPICC", format!("mpicc.{library}"))
            .run()?;
        let program = directory.join("debug/mpir-status-rsmpi");
        let mut command = limited(program, Duration::from_secs(120));
        command.envs([("OMPI_MCA_pml", "ob1"), ("OMPI_MCA_btl", "self")]);
        assert_eq!(
            read(command.env("OMPI_MCA_ess_singleton_isolated", "1"))?,
            "received 12 bytes: Some(Rank(0)), Some(Value(7))\n\
             in the standard ABI: [0, 7, -12345, 12, 0, 0, 0, 0]\n\
             made Status { source_rank: 5, tag: 9 }, of 1342177280 integers\n",
            "{library}"
        );
    }
    Ok(())
}
