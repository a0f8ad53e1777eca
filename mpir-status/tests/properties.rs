//! What holds for every status, on any byte order.

use mpir_status::*;
use proptest::prelude::*;

/// What an unwritten field may hold. Small numbers are the ones that mean something.
fn garbage() -> impl Strategy<Value = i32> {
    prop_oneof![-4..0, 0..128, any::<i32>()]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_count_and_the_flag_are_independent(words: [i32; 5], count: u64, flag: bool) {
        let (before, mut status) = (Status::from_fortran(words), Status::from_fortran(words));
        let fits = status.set_count(count).is_ok();
        prop_assert_eq!(fits, count >> 63 == 0);
        prop_assert_eq!(status.is_cancelled(), before.is_cancelled());
        status.set_cancelled(flag);
        prop_assert_eq!((status.count(), status.is_cancelled()), (if fits { count } else { before.count() }, flag));
        prop_assert_eq!(&status.to_fortran()[2..], &words[2..]);
    }

    #[test]
    fn conversions_go_there_and_back(low: i32, high: i32, source in -2..9, tag in -1..9, class in 0..61_usize) {
        let mut status = Status::from_fortran([low, high, source, tag, 0]);
        status.set_error(ErrorClass::ALL[class])?;
        let (open, abi) = (OpenMpiStatus::from_mpich(status)?, AbiStatus::from_mpich(status, Library::Mpich)?);
        prop_assert_eq!((open.source(), open.tag(), open.error(), open.count()), (abi.source(), abi.tag(), abi.error(), status.count()));
        prop_assert_eq!(OpenMpiStatus::from_fortran(open.to_fortran()).to_mpich()?, status);
        prop_assert_eq!(abi.to_mpich(Library::Mpich)?, status);
    }

    #[test]
    fn garbage_neither_fails_nor_gains_a_meaning(low: i32, source in garbage(), tag in garbage(), error in garbage()) {
        macro_rules! same {
            ($from:expr, $to:expr) => {
                let (from, to) = ($from, $to);
                prop_assert_eq!((from.source(), from.tag()), (to.source(), to.tag()));
                prop_assert_eq!(from.error().is_some(), to.error().is_some());
                prop_assert_eq!(from.raw_error() == 0, to.raw_error() == 0);
                prop_assert!(from.error().is_some() || [error, UNDEFINED].contains(&to.raw_error()));
            };
        }
        let status = Status::from_fortran([low, 0, source, tag, error]);
        same!(status, OpenMpiStatus::from_mpich(status)?);
        same!(status, AbiStatus::from_mpich(status, Library::Mpich)?);
        let mut words = OpenMpiStatus::from_mpich(status)?.to_fortran();
        words[..3].copy_from_slice(&[source, tag, error]);
        let open = OpenMpiStatus::from_fortran(words);
        same!(open, open.to_mpich()?);
        prop_assert_eq!(open.to_mpich()?.count(), status.count());
        // The getter knows only the codes that every library of the standard ABI has.
        let abi = AbiStatus::from_fortran([source, tag, error.min(62), low, 0, 0, 0, 0]);
        let converted = abi.to_mpich(Library::Mpich)?;
        prop_assert_eq!((abi.source(), abi.tag(), abi.error()), (converted.source(), converted.tag(), converted.error()));
    }

    #[test]
    fn a_callers_error_field_can_be_left_alone(old: [i32; 8], new: [i32; 8]) {
        let mut abi = AbiStatus::from_fortran(old);
        let mut status = Status::from_fortran(*old.first_chunk().unwrap());
        // SAFETY: the targets are local variables.
        unsafe {
            AbiStatus::from_fortran(new).write_except_error((&mut abi).into());
            Status::from_fortran(*new.first_chunk().unwrap()).write_except_error((&mut status).into());
        }
        prop_assert_eq!(abi.to_fortran(), std::array::from_fn(|i| if i == 2 { old[i] } else { new[i] }));
        prop_assert_eq!(status.to_fortran(), [new[0], new[1], new[2], new[3], old[4]]);
    }

    #[test]
    fn elements_are_whole_or_undefined(elements: u32, size in 2..1000_u64) {
        let mut status = Status::default();
        status.set_elements(elements.into(), size)?;
        prop_assert_eq!((status.elements(size), status.elements_large(size)), (elements.try_into().ok(), Some(elements.into())));
        status.set_count(status.count() + 1)?;
        prop_assert_eq!((status.elements_large(size), status.elements(0)), (None, None));
    }

    #[test]
    fn emptying_keeps_the_error(words: [i32; 5]) {
        let mut status = Status::from_fortran(words);
        status.set_empty();
        prop_assert_eq!(status.to_fortran(), [0, 0, -2, -1, words[4]]);
        status.set_proc_null();
        prop_assert_eq!(status.to_fortran(), [0, 0, -1, -1, words[4]]);
    }
}

#[test]
fn a_strict_conversion_reports_what_has_no_translation() {
    let convert = |source, error| {
        AbiStatus::from_mpich_strict(Status::from_fortran([0, 0, source, 0, error]), Library::Mpich)
    };
    assert_eq!(
        convert(-77, 0).map(|status| (status.source(), status.raw_source())),
        Ok((None, -77))
    );
    assert_eq!(convert(-3, 0), Err(Error::FalseSentinel(-3)));
    for code in [-1, 54, 0x100, 0x4000_000e] {
        assert_eq!(convert(0, code), Err(Error::UnknownCode(code)));
    }
    let (class, mut status) = (ErrorClass::Errhandler, Status::default());
    status.set_error(class).unwrap();
    assert_eq!(OpenMpiStatus::from_mpich_strict(status), Err(Error::NoSuchClass(class)));
    assert_eq!(OpenMpiStatus::from_mpich(status).unwrap().error(), Some(ErrorClass::Other));
    status.set_raw_error(-9);
    let open = OpenMpiStatus::from_mpich(status).unwrap();
    let abi = AbiStatus::from_mpich(status, Library::Mpich).unwrap();
    assert_eq!(open.to_mpich_strict(), Err(Error::UnknownCode(-9)));
    assert_eq!(abi.to_mpich_strict(Library::Mpich), Err(Error::UnknownCode(-9)));
    assert_eq!(OpenMpiStatus::default().set_error(class), Err(Error::NoSuchClass(class)));
    assert_eq!(Status::default().set_tag(Tag::Value(1 << 31)), Err(Error::NumberTooLarge(1 << 31)));
    assert_eq!(Status::default().set_elements(1 << 62, 4), Err(Error::CountTooLarge));
    assert_eq!(Status::default().elements(0), Some(0));
}

#[test]
fn the_sentinel_is_no_status() {
    let mut statuses = [Status::default(); 3];
    assert_eq!(
        Status::array_unless_ignored(statuses.as_mut_ptr(), 3).map(|all| all.len()),
        Some(3)
    );
    assert_eq!(Status::unless_ignored(Status::IGNORE), None);
    assert_eq!(OpenMpiStatus::array_unless_ignored(OpenMpiStatus::IGNORE, 3), None);
}
