//! What holds for every status, on any byte order.

use mpir_status::*;
use proptest::prelude::*;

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
    fn conversions_go_there_and_back(low: i32, high: i32, source in -2..9, tag in -1..9, class in 0..58_usize) {
        let mut status = Status::from_fortran([low, high, source, tag, 0]);
        status.set_error(ErrorClass::ALL[class])?;
        let (open, abi) = (OpenMpiStatus::from_mpich(status)?, AbiStatus::from_mpich(status, Library::Mpich)?);
        prop_assert_eq!((open.source(), open.tag(), open.error(), open.count()), (abi.source(), abi.tag(), abi.error(), status.count()));
        prop_assert_eq!(OpenMpiStatus::from_fortran(open.to_fortran()).to_mpich()?, status);
        prop_assert_eq!(abi.to_mpich(Library::Mpich)?, status);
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
fn what_has_no_translation_is_reported() {
    let convert = |source, error| {
        AbiStatus::from_mpich(Status::from_fortran([0, 0, source, 0, error]), Library::Mpich)
    };
    assert_eq!(
        convert(-77, 0).map(|status| (status.source(), status.raw_source())),
        Ok((None, -77))
    );
    assert_eq!(convert(-3, 0), Err(Error::FalseSentinel(-3)));
    for code in [-1, 54, 0x100, 0x4000_000e] {
        assert_eq!(convert(0, code), Err(Error::UnknownCode(code)));
    }
    let class = ErrorClass::Session;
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
