//! Tables that release 0.1.0 can load too.

use std::time::Duration;

use ucs_config::mca::{Descriptor, Named};
use ucs_config::source::{Machine, file};
use ucs_config::*;

table! {
    struct Interface("") { names: Names<4> = Field::new("NAMES", "") }
    struct Shared("MM_") {
        interface: Interface = Field::inherit(&[]),
        size: Limit<Bytes> = Field::new("SIZE", "8k").aliases(&["BCOPY"]),
    }
    struct SysV("SYSV_") {
        shared: Shared = Field::inherit(&[]),
        label: Name = Field::new("LABEL", ""),
        devices: AllowList<4> = Field::new("DEVICES", "all"),
        wait: Duration = Field::new("WAIT", "1s"),
        count: Option<u32> = Field::optional("COUNT"),
    }
    struct Tcp("") {
        count: u32 = Field::new("count", "1"),
        level: i32 = Field::new("level", "1"),
        warns: bool = Field::new("warn", "n"),
        label: Name = Field::new("label", ""),
    }
}

/// What a strict load makes of a file, for a table of UCX's and for a component's parameters.
pub fn values(text: &[u8]) -> Option<String> {
    let source = file("f", text, Machine::new("AMD", "Milan", "Box [9]"));
    let mut sysv = Config::<SysV>::new("UCX_").unwrap().application("APP_");
    let named = |name| Named::new(name, 1, 0, 0);
    let tcp = Descriptor::new(named("opal"), named("btl"), named("tcp"));
    let mut tcp = tcp.parameters::<Tcp>("OMPI_MCA_").unwrap();
    sysv.load(source.clone()).and(tcp.load(source)).ok()?;
    let mut printed = String::new();
    let flags = PrintFlags::CONFIG | PrintFlags::COMMENT_DEFAULT;
    sysv.print(&mut printed, flags).and(tcp.print(&mut printed, flags)).unwrap();
    let set: Vec<_> = printed.lines().filter(|line| !line.starts_with('#')).collect();
    Some(set.join(" | "))
}
