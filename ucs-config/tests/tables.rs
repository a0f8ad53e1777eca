//! Tables, and the sources that need no system.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ucs_config::source::{Machine, command_line, file, pairs};
use ucs_config::*;

table! {
    #[derive(Clone, Debug, PartialEq)]
    struct Interface("") {
        /// How to allocate.
        alloc: Names<2> = Field::new("ALLOC", "heap"),
    }

    #[derive(Clone, Debug, PartialEq)]
    struct Shared("MM_") {
        interface: Interface = Field::inherit(&[("ALLOC", "md")]),
        /// Size of a segment.
        segment: Limit<Bytes> = Field::new("SEG_SIZE", "8k").aliases(&["MAX_BCOPY"]),
    }

    /// System V settings
    #[derive(Clone, Debug, PartialEq)]
    struct SysV("SYSV_") {
        shared: Shared = Field::inherit(&[]),
        /// A label.
        label: Name = Field::new("LABEL", ""),
        wait: Duration = Field::new("WAIT", "1s").hidden(),
        old: bool = Field::new("OLD", "n").deprecated(),
    }
}

fn config<'a>() -> Config<'a, SysV> {
    Config::new("UCX_").unwrap()
}

fn from_file(text: &(impl AsRef<[u8]> + ?Sized)) -> Result<SysV, String> {
    let mut config = config();
    config
        .load(file("ucx.conf", text, Machine::new("AMD", "Milan", "Box 9")))
        .map_err(|e| e.to_string())?;
    Ok(config.into_inner())
}

fn printed(config: &Config<'_, SysV>, flags: PrintFlags) -> String {
    let mut text = String::new();
    config.print(&mut text, flags).unwrap();
    text
}

#[test]
fn the_most_specific_name_wins_whatever_its_source() {
    let names = ["UCX_ALLOC", "UCX_MM_ALLOC", "UCX_SYSV_ALLOC", "APP_UCX_ALLOC"];
    assert_eq!(config().get("ALLOC").unwrap().to_string(), "md");
    for (rank, specific) in names.into_iter().enumerate() {
        for general in &names[..rank] {
            let (text, line) = (format!("\n{specific}=first"), format!("{general}=later"));
            let mut config = config().application("APP_");
            config.load(file("a", &text, Machine::default()).chain(command_line(&line))).unwrap();
            assert_eq!(config.shared.interface.alloc[0], "first", "{specific} {general}");
            assert_eq!(config.origin("ALLOC"), Some(Origin::File { name: "a", line: 2 }));
        }
    }
}

#[test]
fn a_strict_load_changes_nothing_and_a_lenient_one_keeps_the_rest() {
    let text = "UCX_SYSV_LABEL=ok\nUCX_MM_SEG_SIZE=4x\nUCX_ALLOC=a,b,c\nUCX_SYSV_LABLE=1\nUCX_SYSV_OLD=y\n";
    let (mut config, mut reports) = (config(), Vec::new());
    let source = file("ucx.conf", text, Machine::default());
    assert!(config.load(source.clone()).is_err());
    assert_eq!(*config, *self::config());
    config.load_lenient(source, |error| reports.push(error.to_string()));
    assert_eq!(
        (&*config.label, config.old, config.shared.segment),
        ("ok", true, Limit::Value(Bytes(8192)))
    );
    let expected = [
        "ucx.conf:2: UCX_MM_SEG_SIZE=\"4x\": not understood; expected memory units",
        "ucx.conf:3: UCX_ALLOC=\"a,b,c\": more than 2 items; expected comma-separated list",
        "ucx.conf:4: UCX_SYSV_LABLE is not a known setting; did you mean UCX_SYSV_LABEL?",
        "ucx.conf:5: UCX_SYSV_OLD is deprecated",
    ];
    assert_eq!(reports.len(), expected.len());
    reports.iter().zip(expected).for_each(|(own, start)| assert!(own.starts_with(start), "{own}"));
}

#[test]
fn what_the_program_sets_stays() {
    let mut config = config();
    config.set("MAX_BCOPY", "1m").unwrap();
    config.load(pairs(&[("UCX_SYSV_SEG_SIZE", "2m")])).unwrap();
    assert_eq!(config.get("UCX_MM_SEG_SIZE").unwrap().to_string(), "1M");
    let too_long = "x".repeat(65);
    assert_eq!(
        config.set("LABEL", &too_long).unwrap_err().kind(),
        ErrorKind::Value(ValueError::TooLong(64))
    );
    assert_eq!(config.set("NOTHING", "1").unwrap_err().kind(), ErrorKind::Unknown);
}

#[test]
fn printing_has_the_form_of_ucx_info() {
    let mut config = config();
    config.set("LABEL", " #1").unwrap();
    assert_eq!(
        printed(&config, PrintFlags::CONFIG | PrintFlags::COMMENT_DEFAULT),
        "# UCX_SYSV_ALLOC=md\n# UCX_SYSV_SEG_SIZE=8K\nUCX_SYSV_LABEL=\" #1\"\n"
    );
    let full = printed(&config, PrintFlags::all() - PrintFlags::COMMENT_DEFAULT);
    let start = "#\n# System V settings\n#\n\n#\n# How to allocate.\n#\n# syntax:    comma-separated list of: string\n\
                 # inherits:  UCX_MM_ALLOC, UCX_ALLOC\n#\nUCX_SYSV_ALLOC=md\n\n";
    assert!(full.starts_with(start) && full.contains("UCX_SYSV_WAIT=1000000.00us\n"), "{full}");
    assert_eq!(from_file(&full).unwrap(), *config);
}

#[test]
fn a_file_as_people_type_it_is_the_same_as_a_clean_one() {
    let clean = from_file("UCX_MM_SEG_SIZE=1m\nUCX_SYSV_LABEL=a b\n").unwrap();
    assert_eq!(clean.label, "a b");
    for typed in [
        "\u{feff}UCX_MM_SEG_SIZE=1m\r\nUCX_SYSV_LABEL=a b\r\n",
        "\n\n  ucx_mm_seg_size : 1 MiB ; why\n\t# note\nUcx_Sysv_Label = \"a b\" # why",
        "UCX_MM_SEG_SIZE=1m\rOTHER=1\rUCX_SYSV_LABEL='a b'\r",
    ] {
        assert_eq!(from_file(typed).as_ref(), Ok(&clean), "{typed:?}");
    }
    assert!(from_file(b"\xff\xfeU\0C\0").unwrap_err().ends_with("the file is not UTF-8 text"));
    assert!(from_file("UCX_SYSV_LABEL=\"a").unwrap_err().starts_with("ucx.conf:1: "));
    assert!(from_file("UCX_MM_SEG_SIZE=\x1b[2J").unwrap_err().contains("\"\\x1b[2J\""));
}

#[test]
fn sections_apply_only_to_their_machines() {
    let label = |conditions: &str| {
        from_file(&format!(
            "UCX_SYSV_LABEL=no\n[A]\n{conditions}\nUCX_SYSV_LABEL=yes\n[B]\nUCX_SYSV_OLD=y"
        ))
        .map(|table| (table.label.to_string(), table.old))
    };
    assert_eq!(
        label("CPU vendor=amd\nCPU model=Mil*\nProduct name=Box ?"),
        Ok(("yes".into(), true))
    );
    assert_eq!(label("CPU vendor=AMD\nCPU model=Rome"), Ok(("no".into(), true)));
    assert!(label("CPU vender=Intel").is_err());
}

#[test]
fn a_condition_is_a_pattern_as_in_a_shell() {
    let applies = |condition: &str| from_file(&format!("{condition}\nUCX_SYSV_OLD=y")).unwrap().old;
    assert!(applies("Product name=Box [5-9]") && applies("CPU \u{a0}model=[!a-l]il[AB]n"));
    assert!(!applies("Product name=Box [0-8]") && !applies("CPU model=[^m]ilan"));
}

fn leniently(text: &str) -> (SysV, Vec<String>) {
    let (mut config, mut reports) = (config(), Vec::new());
    let source = file("f", text, Machine::new("AMD", "Milan", ""));
    config.load_lenient(source, |error| reports.push(error.to_string()));
    (config.into_inner(), reports)
}

#[test]
fn a_bad_line_costs_only_itself() {
    let lines = [
        "export X=1",
        "export name=1",
        "set UCX_ALLOC=a",
        "my note: none",
        "é=1",
        "A=\"",
        "unset X",
        "--mca a",
        "-x A='",
        "[Title",
        "*/",
    ];
    for (line, before) in
        lines.iter().flat_map(|line| [(line, ""), (line, "[A]\nCPU model=Milan\n")])
    {
        let (table, reports) = leniently(&format!("{before}{line}\nUCX_SYSV_LABEL=kept"));
        assert_eq!((&*table.label, reports.len()), ("kept", 1), "{line}: {reports:?}");
    }
    assert_eq!(leniently("[A]\nCPU model=Rome\n[B\nUCX_SYSV_LABEL=kept").0.label, "kept");
}

#[test]
fn a_line_that_costs_more_says_so() {
    for (line, cause) in [
        ("CPU vender=Intel", "the rest of the section is passed over"),
        ("Prodcut name=Box", "the rest of the section is passed over"),
        ("CPU model=\"Rome", "the rest of the section is passed over"),
        ("/* a note", "the comment does not end, and hides the rest"),
    ] {
        let (table, reports) = leniently(&format!("{line}\nUCX_SYSV_LABEL=lost"));
        assert!(table.label.is_empty() && reports[0].starts_with("f:1: "), "{reports:?}");
        assert!(reports.len() == 1 && reports[0].ends_with(cause), "{reports:?}");
    }
}

#[test]
fn spaces_from_a_web_page_are_spaces_outside_quotes() {
    let table =
        from_file("\u{a0}UCX_SYSV_LABEL\u{a0}=\u{a0}a\u{202f}# b\nUCX_ALLOC=a,\u{a0}b,\u{200b}")
            .unwrap();
    assert_eq!(table, from_file("UCX_SYSV_LABEL=a\nUCX_ALLOC=a,b").unwrap());
    assert_eq!(from_file("UCX_SYSV_LABEL='a\u{a0}'").unwrap().label, "a\u{a0}");
}

#[test]
fn each_setting_is_listed_with_its_value_and_origin() {
    let mut config = config();
    let source = file("a.conf", "\nUCX_MM_MAX_BCOPY=2k", Machine::default());
    config.load(source.chain(command_line("UCX_SYSV_WAIT=2us"))).unwrap();
    config.set("LABEL", "a\nb").unwrap();
    let listed: Vec<_> = config.settings().map(|setting| setting.to_string()).collect();
    let expected = [
        "UCX_SYSV_ALLOC=md (default)",
        "UCX_SYSV_SEG_SIZE=2K (a.conf:2)",
        "UCX_SYSV_LABEL=a\\x0ab (program)",
        "UCX_SYSV_WAIT=2.00us (command line)",
        "UCX_SYSV_OLD=n (default)",
    ];
    assert_eq!(listed, expected);
    let segment = config.settings().nth(1).unwrap();
    assert_eq!((segment.default(), segment.doc().next()), (Some("8k"), Some("Size of a segment.")));
    assert_eq!(config.settings().filter(Setting::is_hidden).count(), 2);
}

#[test]
fn an_option_with_a_default_can_be_emptied_and_one_without_needs_a_value() {
    table! {
        struct Ports("") {
            own: Option<u16> = Field::new("OWN", "80"),
            peer: Option<u16> = Field::optional("PEER"),
        }
    }
    let mut config = Config::<Ports>::new("").unwrap();
    config.load(pairs(&[("OWN", ""), ("PEER", "81")])).unwrap();
    assert_eq!((config.own, config.peer), (None, Some(81)));
    assert!(config.load(pairs(&[("PEER", "")])).is_err());
}

#[test]
fn a_command_line_is_shared_with_the_kernel() {
    let mut config = config();
    let line = "quiet root=/dev/sda \"UCX_SYSV_LABEL=a b\" UCX_ALLOC='x, y' -- UCX_SYSV_OLD=y";
    config.load(command_line(line)).unwrap();
    assert_eq!(
        (&*config.label, config.shared.interface.alloc.len(), config.old),
        ("a b", 2, false)
    );
    assert!(config.load(command_line("UCX_SYSV_OLD")).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_bytes_panic_or_reach_the_terminal(
        bytes in proptest::string::bytes_regex("(UCX_|SYSV_|LABEL|CPU model|--mca |-x |/\\*|\\*/|\u{a0}|[=:\"' \n\\[\\]#*]|(?s-u:.)){0,20}").unwrap(),
    ) {
        let mut config = config();
        let source = file("f", &bytes, Machine::new("a", "b", "c")).chain(command_line(&bytes)).chain(mca::file("f", &bytes));
        config.load_lenient(source, |error| assert!(!error.to_string().contains(char::is_control)));
        prop_assert!(!printed(&config, PrintFlags::all()).replace('\n', "").contains(char::is_control));
    }

    #[test]
    fn a_printed_table_reads_back(label in "[a #;=\"/\u{a0}]{0,8}|[a #;']{0,8}") {
        let mut config = config();
        config.set("LABEL", &label).unwrap();
        prop_assert_eq!(from_file(&printed(&config, PrintFlags::CONFIG)), Ok(config.into_inner()));
    }
}
