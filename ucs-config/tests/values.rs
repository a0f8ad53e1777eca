//! Values, against what UCX does with them.

#[path = "../examples/ucx-value/types.rs"]
mod types;

use std::fmt::Debug;
use std::net::SocketAddr;
use std::process::Command;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use types::{Canonical, NAMES, Visitor, with_type};
use ucs_config::*;

/// The number that UCX would hold for a text, for the types that it holds as one number.
fn number(kind: &str, text: &str) -> Option<f64> {
    fn read<T: Value>(text: &str) -> T {
        T::parse(text).unwrap()
    }
    fn limit<T>(limit: Limit<T>, value: impl Fn(T) -> u64) -> f64 {
        if let Limit::Value(inner) = limit { value(inner) as f64 } else { u64::MAX as f64 }
    }
    fn or_auto<T>(given: OrAuto<T>, auto: f64, value: impl Fn(T) -> f64) -> f64 {
        if let OrAuto::Value(inner) = given { value(inner) } else { auto }
    }
    Some(match kind {
        "bool" => read::<bool>(text).into(),
        "ternary" => (read::<Ternary>(text) as u8).into(),
        "ternary_auto" => (read::<TernaryAuto>(text) as u8).into(),
        "on_off" => (read::<OnOff>(text) as u8).into(),
        "on_off_auto" => (read::<OnOffAuto>(text) as u8).into(),
        "log_level" => (read::<LogLevel>(text) as u8).into(),
        "async_mode" => (read::<AsyncMode>(text) as u8).into(),
        "int" => read::<i32>(text).into(),
        "uint" => read::<u32>(text).into(),
        "ulong" => read::<u64>(text) as f64,
        "double" => read(text),
        "ulunits" => limit(read(text), |number| number),
        "memunits" => limit(read(text), |Bytes(bytes)| bytes),
        "pos_double" => or_auto(read(text), -2.0, Positive::get),
        "hex" => or_auto(read(text), 65534.0, |Hex(number)| number.into()),
        "bw" => or_auto(read(text), -2.0, Bandwidth::bytes_per_second),
        "time" if text != "inf" => read::<Duration>(text).as_secs_f64(),
        "bitmap" => read::<FlagSet<HandleError>>(text).bits() as f64,
        "bitmask" => read::<Bitmask>(text).get().into(),
        _ => return None,
    })
}

#[test]
fn each_recorded_input_gives_the_value_of_ucx_or_the_listed_difference() {
    let rows = include_str!("ucx-values.tsv").lines().filter(|line| !line.starts_with('#'));
    let mut count = 0;
    for row in rows.skip(1) {
        let [kind, input, value, printed, ours] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row:?} does not have five columns");
        };
        let result = with_type(kind, Canonical(input)).unwrap();
        assert_eq!(
            result.as_deref().unwrap_or("error"),
            if ours == "=" { printed } else { ours },
            "{row}"
        );
        if let Some(own) = (ours == "=" && result.is_ok()).then(|| number(kind, input)).flatten() {
            let theirs: f64 = value.parse().unwrap();
            assert!(own == theirs || (own / theirs - 1.0).abs() < 1e-15, "{row}: {own}");
        }
        with_type(kind, RoundTrip(input));
        count += 1;
    }
    assert_eq!(count, 279);
}

/// Our type for one of the syntaxes that `ucx_info -f` states.
fn type_for(syntax: &str) -> &'static str {
    let starts = [
        ("<on|off|auto>", "on_off_auto"),
        ("<yes|no|try>", "ternary"),
        ("<yes|no|try|auto>", "ternary_auto"),
        ("<y|n>", "bool"),
        ("bandwidth", "bw"),
        ("device_name", "bw_spec"),
        ("comma-separated list (", "allow_list"),
        ("floating point", "double"),
        ("hex", "hex"),
        ("integer", "int"),
        ("memory units", "memunits"),
        ("numbers range", "range"),
        ("string", "string"),
        ("system signal", "signo"),
        ("time value: <number>[s|us|ms|ns], ", "time_units"),
        ("time value", "time"),
        ("unsigned integer", "uint"),
        ("unsigned long:", "ulunits"),
        ("unsigned long", "ulong"),
        ("[FATAL|", "log_level"),
        ("[signal|", "async_mode"),
        ("[", "word"),
    ];
    starts.iter().find(|start| syntax.starts_with(start.0)).unwrap_or_else(|| panic!("{syntax}")).1
}

#[test]
fn every_value_of_the_installed_ucx_prints_back_the_same() {
    let output = Command::new("ucx_info").arg("-f").output().expect("ucx_info must be installed");
    let text = String::from_utf8(output.stdout).unwrap();
    let syntaxes = text.lines().filter_map(|line| line.strip_prefix("# syntax:")).map(str::trim);
    let entries: Vec<_> = source::file("ucx_info", &text, Default::default()).collect();
    assert!(entries.len() > 100 && entries.len() == syntaxes.clone().count());
    for (entry, syntax) in entries.iter().zip(syntaxes) {
        let value = str::from_utf8(entry.text().unwrap()).unwrap();
        let (kind, items) = match syntax.strip_prefix("comma-separated list of: ") {
            Some(item) => (
                type_for(item),
                Names::<128>::parse(value).unwrap().iter().map(|name| name.to_string()).collect(),
            ),
            None => (type_for(syntax), vec![value.to_owned()]),
        };
        let print = |item: &String| match kind {
            // The words are those of one of UCX's own enumerations, which `choice!` would declare.
            "word" | "string" => Name::parse(item).unwrap().display().to_string(),
            _ => with_type(kind, Canonical(item)).unwrap().unwrap(),
        };
        let printed = items.iter().map(print).collect::<Vec<_>>().join(",");
        assert_eq!(printed, value, "{}", entry.name().escape_ascii());
    }
}

fn assert_round_trip<T: Value + PartialEq + Debug>(value: T) {
    let printed = value.display().to_string();
    assert_eq!(T::parse(&printed), Ok(value), "{printed:?}");
}

/// If a text is a value, that prints as a text which gives the same value.
struct RoundTrip<'a>(&'a str);

impl Visitor for RoundTrip<'_> {
    type Output = ();

    fn visit<T: Value + PartialEq + Debug>(self) {
        T::parse(self.0).into_iter().for_each(assert_round_trip);
    }
}

const LIKELY: &str = "( ?([-+^,:.]|[0-9]{1,21}|0x|e-?[0-9]{1,3}|[kKMGtp]|i?[Bb]|[mun]?s|ps|inf|auto|all|bt|int(ra|er)|SIG|hup)){0,6}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_refused_or_reads_back(text in prop_oneof![4 => LIKELY, 1 => ".{0,12}"]) {
        NAMES.iter().for_each(|kind| with_type(kind, RoundTrip(&text)).unwrap());
    }

    #[test]
    fn any_number_reads_back(bits: u64, shift in 0..64, nanos in 0..1_000_000_000_u32) {
        let (small, float) = (bits >> shift, f64::from_bits(bits));
        assert_round_trip(small);
        assert_round_trip(small as i32);
        assert_round_trip(Limit::Value(Bytes(small)));
        assert_round_trip(Limit::Value(Bytes(bits << shift)));
        assert_round_trip(OrAuto::Value(Hex(small as u32)));
        assert_round_trip(Duration::new(small, nanos));
        for float in [float, small as f64 / 1000.0].into_iter().filter(|float| !float.is_nan()) {
            assert_round_trip(float);
            Bandwidth::new(float).into_iter().for_each(assert_round_trip);
        }
    }

    #[test]
    fn socket_addresses_read_back_and_no_bytes_panic(ip: std::net::IpAddr, port: u16, bytes: Vec<u8>) {
        let address = SocketAddr::new(ip, port);
        let storage = SockAddrStorage::from(address);
        prop_assert_eq!(storage.as_sock_addr().to_socket_addr(), Some(address));
        let cut = &storage.as_sock_addr().as_bytes()[..15];
        prop_assert_eq!(SockAddr::new(cut).to_socket_addr(), None);
        prop_assert!(SockAddr::new(&bytes).to_socket_addr().is_none() || bytes.len() >= 16);
    }
}

#[test]
fn a_log_component_keeps_its_name_whole_and_orders_levels() {
    let component = LogComponent::new("fifteen_letters", LogLevel::Info).unwrap();
    assert!(component.is_enabled(LogLevel::Warn) && !component.is_enabled(LogLevel::Debug));
    assert_eq!(LogComponent::new("sixteen__letters", LogLevel::Info), Err(ValueError::TooLong(15)));
}

#[test]
fn each_integer_takes_its_whole_range_and_no_more() {
    macro_rules! check {
        ($($type:ty),*) => {$(
            for edge in [<$type>::MIN, <$type>::MAX] {
                assert_eq!(<$type>::parse(&format!(" {edge} ")), Ok(edge));
                assert_eq!(<$type>::parse_mca(&edge.to_string(), None), Ok(edge));
                assert_round_trip(edge);
            }
            // No power of two ends in 0, so no largest value ends in 9.
            let mut past = <$type>::MAX.to_string().into_bytes();
            *past.last_mut().unwrap() += 1;
            assert_eq!(<$type>::parse(str::from_utf8(&past).unwrap()), Err(ValueError::Range));
            assert_eq!(<$type>::parse(&format!("-{}0", <$type>::MAX)), Err(ValueError::Range));
            assert_eq!(std::num::NonZero::<$type>::parse("0x7f").map(|n| n.get()), Ok(127));
            assert_eq!(std::num::NonZero::<$type>::parse("0"), Err(ValueError::Range));
        )*};
    }
    check!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
}

#[test]
fn ordinary_types_are_values() {
    let address: SocketAddr = "[fe80::1%2]:80".parse().unwrap();
    assert_eq!(SocketAddr::parse(" [fe80::1%2]:80 "), Ok(address));
    assert_round_trip(SockAddrStorage::from(address));
    assert_eq!(std::net::IpAddr::parse("10.0.0.1"), Ok([10, 0, 0, 1].into()));
    assert_eq!(std::net::Ipv4Addr::parse("localhost"), Err(ValueError::Syntax));
    assert_eq!([f32::parse("0.1"), f32::parse("1e39")], [Ok(0.1), Err(ValueError::Range)]);
    [None, Some(7_u8)].into_iter().for_each(assert_round_trip);
    assert_eq!(Option::<Name>::parse("none"), Name::parse("none").map(Some));
    #[cfg(feature = "std")]
    assert_eq!(Vec::<std::path::PathBuf>::parse("/a b, c,"), Ok(vec!["/a b".into(), "c".into()]));
}

#[test]
fn a_range_allows_the_same_devices_whether_or_not_the_list_has_room() {
    fn allowed<const N: usize>(text: &str) -> Vec<String> {
        let list = AllowList::<N>::parse(text).unwrap();
        let names =
            ["m_8:1", "M_9:1", "m_10:1", "m_010:1", "m_+9:1", "m_11:2", "m_12:1", "m_:1", "lo"];
        let allowed = names.into_iter().filter(|name| list.allows(name));
        allowed.map(String::from).chain(list.names().map(|name| format!("={name}"))).collect()
    }
    let expected = ["M_9:1", "m_10:1", "lo", "=m_9:1", "=m_10:1", "=m_11:1", "=lo"];
    assert_eq!(allowed::<2>("m_[9-11]:1,lo"), expected);
    assert_eq!(allowed::<4>("m_[9-11]:1,lo"), expected);
    assert_eq!(allowed::<2>("^m_[9-11]:1,lo"), allowed::<4>("^m_[9-11]:1,lo"));

    let huge = AllowList::<2>::parse("^m_[1-18446744073709551615]").unwrap();
    assert!(huge.allows("m_7:1") && !huge.allows_device("m_7:1") && huge.allows_device("m_0:1"));
}

#[test]
fn all_may_have_commas_round_it() {
    for text in ["all,", ",ALL", " all , ,"] {
        assert_eq!(AllowList::<1>::parse(text), Ok(AllowList::All));
    }
}
