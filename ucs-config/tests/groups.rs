//! Several tables under one prefix: in a group, within another table, or each alone.

use ucs_config::source::{command_line, file};
use ucs_config::*;

table! {
    #[derive(Debug, PartialEq)]
    struct Tcp("TCP_") { segment: u32 = Field::new("SEG_SIZE", "1") }

    #[derive(Debug, PartialEq)]
    struct Rc("RC_") {
        segment: u32 = Field::new("SEG_SIZE", "2"),
        mtu: Option<u32> = Field::optional("MTU"),
    }

    #[derive(Debug, PartialEq)]
    struct All("") {
        tcp: Tcp = Field::inherit(&[]),
        rc: Rc = Field::inherit(&[]),
        segment: u32 = Field::new("SEG_SIZE", "3"),
        mtu: u32 = Field::new("MTU", "4"),
    }

    #[derive(Debug, PartialEq)]
    struct Net("NET_") {
        tcp: Tcp = Field::inherit(&[]),
        rc: Rc = Field::inherit(&[]),
        segment: u32 = Field::new("SEG_SIZE", "3"),
    }
}

fn loaded<T: Table>(line: &str) -> Config<'_, T> {
    let mut config = Config::<T>::new("UCX_").unwrap();
    config.load(command_line(line)).unwrap();
    config
}

#[test]
fn a_name_with_no_table_prefix_is_the_least_specific() {
    for line in ["UCX_SEG_SIZE=10 UCX_TCP_SEG_SIZE=20", "UCX_TCP_SEG_SIZE=20 UCX_SEG_SIZE=10"] {
        let all = loaded::<All>(line);
        assert_eq!((all.tcp.segment, all.rc.segment, all.segment), (20, 10, 10));
        let get = |name| all.get(name).unwrap().to_string();
        assert_eq!([get("SEG_SIZE"), get("TCP_SEG_SIZE")], ["10", "20"]);
    }
}

fn assert_reads_back<T: Table + PartialEq + std::fmt::Debug>(names: [&str; 4]) {
    for chosen in 0..16 {
        let given = names.iter().enumerate().filter(|(at, _)| chosen >> at & 1 == 1);
        let line: String = given.map(|(at, name)| format!("UCX_{name}=1{at} ")).collect();
        for flags in [PrintFlags::CONFIG, PrintFlags::all()] {
            let (config, mut text) = (loaded::<T>(&line), String::new());
            config.print(&mut text, flags).unwrap();
            let mut again = Config::<T>::new("UCX_").unwrap();
            again.load(file("printed", &text, Default::default())).unwrap();
            assert_eq!(*again, *config, "{line}\n{text}");
        }
    }
}

#[test]
fn tables_within_a_table_print_and_read_back() {
    assert_reads_back::<All>(["SEG_SIZE", "TCP_SEG_SIZE", "RC_MTU", "MTU"]);
    assert_reads_back::<Net>(["NET_SEG_SIZE", "TCP_SEG_SIZE", "RC_SEG_SIZE", "NET_MTU"]);
}

#[test]
fn a_table_alone_reports_only_names_under_its_own_prefix() {
    let (mut tcp, mut reports) = (loaded::<Tcp>(""), Vec::new());
    let line = "UCX_RC_SEG_SIZE=8 UCX_TLS=a UCX_RC_MTU UCX_TCP_SEG_SIZE=4 UCX_TCP_SEG_SZIE=2";
    tcp.load_lenient(command_line(line), |error| reports.push(error.name()));
    assert_eq!((tcp.segment, &reports[..]), (4, &[&b"UCX_TCP_SEG_SZIE"[..]][..]));
}

#[test]
fn a_group_reports_once_what_no_table_has() {
    let (mut tcp, mut rc, mut reports) = (loaded::<Tcp>(""), loaded::<Rc>(""), Vec::new());
    let text =
        "UCX_RC_MTU=9\nUCX_RC_SEG_SIZ=1\nUCX_UNHEARD_OF=1\nOTHER=1\nnonsense\nUCX_TCP_SEG_SIZE=x";
    let source = file("f", text, Default::default());
    assert!(group::load(&mut [&mut tcp, &mut rc], source.clone()).is_err());
    assert_eq!(rc.mtu, None);
    group::load_lenient(&mut [&mut tcp, &mut rc], source, |error| reports.push(error.to_string()));
    assert_eq!(rc.mtu, Some(9));
    let expected = [
        "f:2: UCX_RC_SEG_SIZ is not a known setting; did you mean UCX_RC_SEG_SIZE?",
        "f:3: UCX_UNHEARD_OF is not a known setting",
        "f:5: \"nonsense\": expected NAME=value",
        "f:6: UCX_TCP_SEG_SIZE=\"x\": not understood; expected unsigned integer",
    ];
    assert_eq!(reports, expected);
}

#[test]
fn a_group_prints_no_default_that_would_change_another_table() {
    table! {
        struct General("") { mtu: u32 = Field::new("MTU", "4") }
        struct Open("") { mtu: u32 = Field::new("MTU", "5") }
    }
    let (general, open, mut text) = (loaded::<General>(""), loaded::<Open>(""), String::new());
    group::print(&[&general, &open, &loaded::<Tcp>("")], &mut text, PrintFlags::CONFIG).unwrap();
    assert_eq!(text, "# UCX_MTU=4\n# UCX_MTU=5\nUCX_TCP_SEG_SIZE=1\n");
}
