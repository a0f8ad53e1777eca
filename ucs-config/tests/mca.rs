//! Open MPI's parameters: what `ompi_info` cannot show, and where this crate differs from it.

use ucs_config::mca::{self, Descriptor, Named, SelectError};
use ucs_config::source::{self, Entry, pairs};
use ucs_config::*;

table! {
    #[derive(Debug, PartialEq)]
    struct Tcp("") {
        buffer: i32 = Field::new("sndbuf", "2k"),
        links: u32 = Field::new("links", "1"),
        warns: bool = Field::new("warn", "disabled"),
        path: Name = Field::new("path", "~/default"),
    }
}

const fn descriptor(project: &'static str, component: &'static str) -> Descriptor {
    Descriptor::new(
        Named::new(project, 1, 0, 0),
        Named::new("btl", 1, 0, 0),
        Named::new(component, 1, 0, 0),
    )
}

const TCP: Descriptor = descriptor("opal", "tcp");

fn load<'a>(source: impl Iterator<Item = Entry<'a>> + Clone) -> Result<Tcp, String> {
    let mut config = TCP.parameters_with_home::<Tcp>("OMPI_MCA_", "/home/a").unwrap();
    config.load(source).map_err(|error| error.to_string())?;
    Ok(config.into_inner())
}

fn read(text: &str) -> Result<Tcp, String> {
    load(mca::file("f", text))
}

#[test]
fn defaults_are_read_as_parameters_are() {
    let tcp = read("").unwrap();
    assert_eq!((tcp.buffer, tcp.warns, &*tcp.path), (2048, false, "/home/a/default"));
}

#[test]
#[cfg(feature = "std")]
fn the_home_is_the_processs_unless_one_is_given() {
    let config = TCP.parameters::<Tcp>("OMPI_MCA_").unwrap();
    assert_eq!(*config.path, format!("{}/default", std::env::var("HOME").unwrap()));
}

#[test]
fn a_file_as_people_type_it_is_the_same_as_a_clean_one() {
    let clean = read("btl_tcp_sndbuf = 65536\nbtl_tcp_warn = 1\nbtl_tcp_path = a b\n").unwrap();
    assert_eq!((clean.buffer, clean.warns, &*clean.path), (65536, true, "a b"));
    for typed in [
        "\u{feff}BTL_TCP_SNDBUF=64 KiB\r\nbtl_tcp_warn=Enabled\r\nbtl_tcp_path=a b\r\n",
        "btl_tcp_sndbuf = 64k ; why\rbtl_tcp_warn = on#why\rbtl_tcp_path = a b # why",
        "btl_tcp_sndbuf = '64k'\nbtl_tcp_warn = t // why\nbtl_tcp_path = \"a b\" # why",
        "btl_tcp_sndbuf\u{a0}=\u{a0}64k\nbtl_tcp_warn: 2\nbtl_tcp_path =\u{a0} a b\u{a0}",
        "OMPI_MCA_btl_tcp_sndbuf=64k\nbtl_tcp_warn=y\nbtl_tcp_path = a b /* why */",
        "--mca btl_tcp_sndbuf 64k -x A=\"b c\" -mca btl_tcp_warn t --mca btl_tcp_path 'a b'",
        "/*btl_tcp_links=2\nbtl_tcp_links=3*/btl_tcp_sndbuf=64k\nbtl_tcp_warn=1\nbtl_tcp_path=a b",
    ] {
        assert_eq!(read(typed).as_ref(), Ok(&clean), "{typed:?}");
    }
    for text in ["#1", ";", "a ;b", "\"a\",\"b\"", "'a", "/a /*", "a //b"] {
        assert_eq!(read(&format!("btl_tcp_path = {text}")).unwrap().path, text);
    }
}

/// If any of these were read once for each of its parts, it would take hours.
#[test]
fn a_long_line_is_read_in_one_pass() {
    let many = |part: &str| part.repeat(300_000);
    for text in [
        many("/**/") + " a=1",
        many("/* */") + "\na=1",
        many("-x A ") + "--mca a 1",
        format!("a={}b{}", many(" "), many("#")),
    ] {
        assert_eq!(mca::file("f", &text).count(), 1);
        assert_eq!(source::file("f", &text, Default::default()).count(), 1);
    }
    assert_eq!(source::file("f", &many("/**/"), Default::default()).count(), 0);
}

#[test]
fn the_reader_of_ucx_files_takes_open_mpis_lines() {
    let text = "// a\nbtl = self\n-x A=b\n--mca btl_tcp_links 010\n/*\nbtl_tcp_links = 1\n*/\nbtl_tcp_path = ~/b";
    let tcp = load(source::file("f", text, Default::default())).unwrap();
    assert_eq!((tcp.links, &*tcp.path), (8, "/home/a/b"));
}

#[test]
fn what_open_mpi_misreads_is_right_or_refused() {
    assert_eq!(read("btl_tcp_links = 1e3").unwrap().links, 1000);
    assert_eq!(read("btl_tcp_links = -1").unwrap().links, u32::MAX);
    assert_eq!(u64::parse_mca("1t", None), Ok(1 << 40));
    for (line, cause) in [
        ("btl_tcp_sndbuf = 2g", "out of range"),
        ("btl_tcp_links = -2", "out of range"),
        ("btl_tcp_sndbuf = abc", "not understood"),
        ("btl_tcp_sndbuf = 1.5k", "not understood"),
        ("btl_tcp_lnks = 1", "did you mean btl_tcp_links?"),
        ("--mca btl_tcp_links", "needs a name and a value"),
        ("--mca btl_tcp_path a b", "expected NAME=value"),
    ] {
        assert!(read(line).unwrap_err().contains(cause), "{line}");
    }
}

#[test]
fn types_that_hold_others_pass_open_mpis_syntax_on() {
    fn shown<T: Value>(text: &str) -> String {
        T::parse_mca(text, Some("/h")).unwrap().display().to_string()
    }
    assert_eq!(shown::<List<Limit<u64>, 3>>("1k,auto,inf"), "1024,auto,inf");
    assert_eq!(shown::<Names<2>>("~/a, ~/b"), "/h/a,/h/b");
    assert_eq!(shown::<OrAuto<Bytes>>("010"), "8");
    assert_eq!([shown::<Option<i16>>("1k"), shown::<Option<i16>>("")], ["1024", ""]);
    assert_eq!([shown::<OnOffAuto>("enabled"), shown::<Ternary>("f")], ["on", "n"]);
}

#[test]
fn the_source_counts_before_the_name_and_the_order_of_loading() {
    let variable = |name: &'static str| Entry::new(name.as_bytes(), b"2", Origin::Environment);
    let file = || mca::file("f", "opal_btl_tcp_links = 1");
    let environment = || [variable("OMPI_MCA_btl_tcp_links")].into_iter();
    let arguments = || {
        mca::arguments(&["a", "--mca", "btl_tcp_links", "3", "--", "-mca", "btl_tcp_links", "9"])
    };
    assert_eq!(load(environment().chain(file())).unwrap().links, 2);
    assert_eq!(load(arguments().chain(environment()).chain(file())).unwrap().links, 3);
    assert_eq!(load(arguments().chain(pairs(&[("btl_tcp_links", "4")]))).unwrap().links, 4);
    assert_eq!(load([variable("btl_tcp_links")].into_iter()).unwrap().links, 1);
    assert!(load(mca::arguments(&["--mca", "btl_tcp_links"])).is_err());
}

#[test]
fn two_projects_can_use_one_framework_name() {
    for (project, expected) in [("opal", 5), ("keel", 6)] {
        let mut config = descriptor(project, "tcp").parameters::<Tcp>("MCA_").unwrap();
        config.load(pairs(&[("MCA_opal_btl_tcp_links", "5"), ("MCA_btl_tcp_links", "6")])).unwrap();
        assert_eq!(config.links, expected);
    }
}

#[test]
fn a_framework_has_parameters_and_a_selection() {
    table! {
        struct Base("") { verbose: i32 = Field::new("base_verbose", "0") }
    }
    let mut base = descriptor("opal", "").parameters::<Base>("OMPI_MCA_").unwrap();
    let mut tcp = TCP.parameters::<Tcp>("OMPI_MCA_").unwrap();
    let file = mca::file("f", "btl = ^tcp\nbtl_base_verbose = 30\nbtl_tcp_links = 2\npml = ob1");
    group::load(&mut [&mut base, &mut tcp], file.clone()).unwrap();
    assert_eq!((base.verbose, tcp.links), (30, 2));

    let allows = |source| TCP.selection("OMPI_MCA_", source).map(|list| list.allows("tcp"));
    assert_eq!(allows(mca::arguments(&[""; 0]).chain(file.clone())), Ok(false));
    assert_eq!(allows(mca::arguments(&["--mca", "btl", "tcp"]).chain(file.clone())), Ok(true));
    assert_eq!(
        allows(mca::arguments(&["--mca", "btl", "a,^b"]).chain(file)),
        Err(SelectError::Mixed)
    );
}
