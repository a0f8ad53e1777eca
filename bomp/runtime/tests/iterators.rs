//! Parallel iterators and sorts, against the serial result.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bomp::prelude::*;
use bomp::{Parallel, Schedule, ScheduleKind};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn config() -> Config {
    let cases = if std::env::var_os("KEEL_FULL").is_some() { 400 } else { 40 };
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Runs a check outside any region, where loops use lanes, and in teams, where they use tasks.
fn in_each_team(check: impl Fn() + Sync) {
    check();
    [1, 3, 6].into_iter().for_each(|threads| Parallel::new().threads(threads).single(&check));
}

fn numbers() -> impl Strategy<Value = Vec<i32>> {
    let up_to = |length| prop::collection::vec(-50..50, 0..length);
    prop_oneof![up_to(4), up_to(40), up_to(3000)]
}

fn panics(body: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(body)).is_err()
}

/// Checks that a parallel iterator has the items of a serial one, by both ways of gathering them.
macro_rules! assert_items {
    ($parallel:expr, $serial:expr) => {{
        let expected: Vec<_> = $serial.collect();
        assert_eq!($parallel.collect::<Vec<_>>(), expected);
        assert_eq!($parallel.filter(|_| true).collect::<Vec<_>>(), expected);
    }};
}

/// Makes the same change to copies of some vectors, in parallel and serially.
macro_rules! assert_changes {
    ($($name:ident),+: $parallel:expr, $serial:expr) => {{
        let ours = { $(let mut $name = $name.clone();)+ $parallel; ($($name,)+) };
        let theirs = { $(let mut $name = $name.clone();)+ $serial; ($($name,)+) };
        assert_eq!(ours, theirs);
    }};
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn each_mutable_item_is_changed_once(a in numbers(), b in numbers(), c in numbers(), n in 1..9_usize) {
        let add = |(index, item): (usize, &mut i32)| *item += index as i32 + 1;
        let mix = |(x, y): (&mut i32, &mut i32)| (*x, *y) = (*x + *y + 1, *x);
        in_each_team(|| {
            assert_changes!(a: a.par_iter_mut().enumerate().for_each(add), a.iter_mut().enumerate().for_each(add));
            assert_changes!(a, b: a.par_iter_mut().zip(&mut b).for_each(mix), a.iter_mut().zip(&mut b).for_each(mix));
            assert_changes!(a, b:
                (&mut a, &c, &mut b).into_par_iter().for_each(|(x, z, y)| (*x, *y) = (*y + z, *x + 1)),
                a.iter_mut().zip(&c).zip(&mut b).for_each(|((x, z), y)| (*x, *y) = (*y + z, *x + 1)));
            assert_changes!(a, b:
                a.par_iter_mut().chain(&mut b).skip(n).rev().step_by(n).take(500).with_max_len(n).enumerate().for_each(add),
                Vec::from_iter(a.iter_mut().chain(&mut b).skip(n)).into_iter().rev().step_by(n).take(500).enumerate().for_each(add));
            assert_changes!(a:
                a.par_iter_mut().with_min_len(n).filter(|x| **x > 0).collect::<Vec<_>>().into_par_iter().enumerate().for_each(add),
                a.iter_mut().filter(|x| **x > 0).enumerate().for_each(add));
            let (queue, map) = (VecDeque::from(a.clone()), BTreeMap::from_iter((0..).zip(a.clone())));
            assert_changes!(queue: queue.par_iter_mut().enumerate().for_each(add), queue.iter_mut().enumerate().for_each(add));
            assert_changes!(map: map.par_iter_mut().for_each(|(k, v)| *v += k), map.iter_mut().for_each(|(k, v)| *v += k));
        });
    }

    #[test]
    fn chunks_and_windows_are_the_standard_ones(a in numbers(), size in prop_oneof![1..9_usize, 1..4000_usize, Just(usize::MAX)]) {
        let turn = |(index, chunk): (usize, &mut [i32])| {
            chunk.rotate_left(1);
            chunk[0] += index as i32 + 1;
        };
        in_each_team(|| {
            assert_changes!(a: a.par_chunks_mut(size).enumerate().for_each(turn), a.chunks_mut(size).enumerate().for_each(turn));
            assert_changes!(a:
                a.par_chunks_exact_mut(size).rev().enumerate().for_each(turn),
                a.chunks_exact_mut(size).rev().enumerate().for_each(turn));
            assert_items!(a.par_chunks(size), a.chunks(size));
            assert_items!(a.par_chunks_exact(size), a.chunks_exact(size));
            assert_items!(a.par_windows(size).map(|w| w.as_ptr_range().end.addr()), a.windows(size).map(|w| w.as_ptr_range().end.addr()));
        });
    }

    #[test]
    fn adapters_give_the_standard_items(a in numbers()) {
        let (third, some) = (|x: i32| (x % 3 == 0).then_some(x / 3), |x: &i32| 0..x % 4);
        let with_buffer = |buffer: &mut String, x: &i32| {
            buffer.replace_range(.., &x.to_string());
            buffer.len()
        };
        in_each_team(|| {
            assert_items!(a.par_iter().copied().filter_map(third), a.iter().copied().filter_map(third));
            assert_items!(a.par_iter().flat_map(some).chain(0..3), a.iter().flat_map(some).chain(0..3));
            assert_items!(a.par_iter().map(some).flatten(), a.iter().flat_map(some));
            assert_items!(a.clone().into_par_iter().map(|x| x.to_string()), a.iter().map(i32::to_string));
            assert_items!(a.par_iter().map_init(String::new, with_buffer), a.iter().map(|x| x.to_string().len()));
            let pairs = || a.par_iter().cloned().enumerate().map(|(index, x)| (x, index));
            assert_eq!(pairs().collect::<HashMap<_, _>>(), a.iter().copied().zip(0..).collect());
            assert_eq!(pairs().unzip(), (a.clone(), Vec::from_iter(0..a.len())));
            assert_eq!(a.par_iter().partition(|x| **x > 0), a.iter().partition::<Vec<&i32>, _>(|x| **x > 0));
            let mut longer = vec![7];
            longer.par_extend(a.par_iter().copied());
            assert_eq!(longer, [&[7], &*a].concat());
            a.par_iter().copied().collect_into_vec(&mut longer);
            assert_eq!(longer, a);
            let total = AtomicUsize::new(0);
            a.par_iter().inspect(|_| _ = total.fetch_add(1, Relaxed)).for_each_with(2, |n, _| _ = total.fetch_add(*n, Relaxed));
            assert_eq!(total.into_inner(), 3 * a.len());
        });
    }

    #[test]
    fn reductions_keep_the_order(a in numbers(), length in 1..20_usize) {
        // Composing linear functions is associative, does not commute, and needs no drop.
        let compose = |f: [i32; 2], g: [i32; 2]| [f[0].wrapping_mul(g[0]), f[1].wrapping_mul(g[0]).wrapping_add(g[1])];
        let (linear, text) = (|x: &i32| [x | 1, *x], String::from_iter(a.iter().map(i32::to_string)));
        in_each_team(|| {
            assert_eq!(a.par_iter().map(linear).reduce_with(compose), a.iter().map(linear).reduce(compose));
            assert_eq!(a.par_iter().with_max_len(length).map(linear).reduce_with(compose), a.iter().map(linear).reduce(compose));
            let folded = a.par_iter().fold(String::new, |text, x| text + &x.to_string());
            assert_eq!(folded.reduce_with(|left, right| left + &right).as_ref(), Some(&text));
            assert_eq!(a.par_iter().map(i32::to_string).collect::<String>(), text);
            assert_eq!(a.par_iter().sum::<i32>(), a.iter().sum());
            assert_eq!(a.par_iter().map(|x| (x | 1).signum()).product::<i32>(), a.iter().map(|x| (x | 1).signum()).product());
            assert_eq!(a.par_iter().filter(|x| **x > 9).count(), a.iter().filter(|x| **x > 9).count());
            let address = |x: Option<&i32>| x.map(std::ptr::from_ref);
            assert_eq!(address(a.par_iter().min()), address(a.iter().min()));
            assert_eq!(address(a.par_iter().max()), address(a.iter().max()));
            assert_eq!(address(a.par_iter().min_by_key(|x| *x % 7)), address(a.iter().min_by_key(|x| *x % 7)));
            assert_eq!(address(a.par_iter().max_by_key(|x| *x % 7)), address(a.iter().max_by_key(|x| *x % 7)));
        });
    }

    #[test]
    fn searches_and_failures_are_the_standard_ones(a in numbers(), wanted in -60..60) {
        let (is_wanted, check) = (|x: &i32| *x == wanted, |x: &i32| if *x == wanted { Err(*x) } else { Ok(*x) });
        in_each_team(|| {
            assert_eq!(a.par_iter().position_first(is_wanted), a.iter().position(is_wanted));
            assert_eq!(a.par_iter().with_max_len(1).position_first(is_wanted), a.iter().position(is_wanted));
            assert_eq!(a.par_iter().position_any(is_wanted).map(|index| a[index]), a.iter().copied().find(is_wanted));
            assert_eq!(a.par_iter().find_first(|x| **x > wanted), a.iter().find(|x| **x > wanted));
            assert_eq!(a.par_iter().all(|x| *x != wanted), !a.contains(&wanted));
            assert_eq!(a.par_iter().map(check).collect::<Result<Vec<_>, _>>(), a.iter().map(check).collect());
            assert_eq!(a.par_iter().map(|x| check(x).ok()).collect::<Option<Vec<_>>>(), a.iter().map(|x| check(x).ok()).collect());
            let sum: Result<i32, i32> = a.iter().map(check).sum();
            assert_eq!(a.par_iter().try_for_each(|x| check(x).map(drop)), sum.map(drop));
            assert_eq!(a.par_iter().try_fold(|| 0, |sum, x| Ok(sum + check(x)?)).try_reduce(|| 0, |x, y| Ok(x + y)), sum);
        });
    }

    #[test]
    fn strings_have_the_standard_pieces(text in "[ab,é語\u{2003} \r\n]{0,60}|[a語]{0,3000}[,\n]?") {
        in_each_team(|| {
            assert_items!(text.par_bytes(), text.bytes());
            assert_items!(text.par_chars(), text.chars());
            assert_items!(text.par_lines(), text.lines());
            assert_items!(text.par_split_whitespace(), text.split_whitespace());
            assert_items!(text.par_split(','), text.split(','));
            assert_items!(text.par_split(char::is_alphabetic), text.split(char::is_alphabetic));
        });
    }

    #[test]
    fn sorts_give_the_standard_order(length in 0..12_000_usize, keys in prop_oneof![1..4_u64, 1..1_u64 << 40], shape in 0..5, seed: u64) {
        let mut items = Vec::from_iter((0..length).map(|i| ((i as u64 ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23) % keys, i)));
        match shape {
            0 => items.sort(),
            1 => items.sort_by(|a, b| b.cmp(a)),
            2 => items[..length * 2 / 3].sort(),
            _ => {}
        }
        in_each_team(|| {
            assert_changes!(items: items.par_sort_by_key(|item| item.0), items.sort_by_key(|item| item.0));
            assert_changes!(items: items.par_sort_unstable(), items.sort_unstable());
            let mut keys = Vec::from_iter(items.iter().map(|item| item.0));
            assert_changes!(keys: keys.par_sort_unstable_by(|a, b| b.cmp(a)), keys.sort_by(|a, b| b.cmp(a)));
            keys.par_sort();
            assert!(keys.is_sorted());
        });
    }
}

#[test]
fn ranges_of_every_type_reach_their_ends() {
    macro_rules! check {
        ($($name:ty)+) => {$(
            let (min, max) = (<$name>::MIN, <$name>::MAX);
            for (start, end) in [(min, min + 100), (max - 100, max), (min, min), (max, max), (9, 2)] {
                assert_items!((start..end).into_par_iter(), start..end);
                assert_items!((start..=end).into_par_iter().rev(), (start..=end).rev());
                assert_items!((start..=end).into_par_iter().step_by(7), (start..=end).step_by(7));
            }
            let step = usize::try_from(max / 5).unwrap_or(usize::MAX);
            let end = if size_of::<$name>() > 8 { min + 100 * step as $name } else { max };
            assert_items!((min..=end).into_par_iter().step_by(step), (min..=end).step_by(step));
        )+};
    }
    check!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
    assert_eq!((i8::MIN..=i8::MAX).into_par_iter().count(), 256);
    assert!(panics(|| (0..=usize::MAX).into_par_iter().for_each(|_| {})));
    assert!(panics(|| _ = (0..9).into_par_iter().step_by(0)) && panics(|| _ = [1].par_chunks(0)));
    assert!(panics(|| _ = (0..9).into_par_iter().zip_eq(0..8)));
}

/// None of these would end if it ran to the end of its range.
#[test]
fn a_search_stops_early() {
    let endless = || (0..usize::MAX).into_par_iter();
    in_each_team(|| {
        assert_eq!(endless().find_first(|n| n % 5000 == 4999), Some(4999));
        assert_eq!(endless().with_max_len(1).find_first(|&n| n == 3), Some(3));
        assert!(endless().filter(|&n| n == 5000).any(|_| true));
        let check = |n| if n == 77 { ControlFlow::Break(n) } else { ControlFlow::Continue(()) };
        assert_eq!(endless().try_for_each(check), ControlFlow::Break(77));
        assert_eq!(endless().map(|n| (n != 77).then_some(())).collect::<Option<()>>(), None);
        assert_eq!(endless().map(|_| Some(1_u8)).try_reduce(|| 0, u8::checked_add), None);
    });
}

#[test]
fn a_floating_point_sum_is_the_same_on_every_run() {
    let term = |n: usize| (n as f64).sin() * 10_f64.powi(n as i32 % 9);
    let sum = || (0..20_000).into_par_iter().map(term).sum::<f64>().to_bits();
    assert!((0..30).all(|_| sum() == Parallel::new().single(sum)));
    let kinds =
        [ScheduleKind::Static, ScheduleKind::Dynamic, ScheduleKind::Guided, ScheduleKind::Auto];
    for (kind, chunk) in kinds.into_iter().flat_map(|kind| [(kind, 0), (kind, 50)]) {
        let parallel = Parallel::new().threads(3).schedule(Schedule::new(kind, chunk));
        let sum = || parallel.reduce(0..3000, term, |a, b| a + b).map(f64::to_bits);
        assert!((0..10).all(|_| sum() == sum()), "{parallel:?}");
    }
}

#[test]
fn loops_nest() {
    let mut rows = vec![vec![1_usize; 300]; 40];
    rows.par_iter_mut().enumerate().for_each(|(y, row)| {
        row.par_iter_mut().for_each(|item| *item += (0..y).into_par_iter().sum::<usize>());
        Parallel::new().for_each_mut(row, |x, item| *item += x);
    });
    assert!(
        rows.iter()
            .zip(0..)
            .all(|(row, y)| row.iter().zip(0..).all(|(&n, x)| n == 1 + x + (0..y).sum::<usize>()))
    );
}

#[test]
fn values_may_be_large_strictly_aligned_or_of_no_size() {
    #[derive(Clone, Copy)]
    #[repr(align(256))]
    struct Aligned(usize);
    let add = |a: Aligned, b: Aligned| Aligned(a.0 + b.0 + (&raw const a).addr() % 256);
    assert_eq!((0..100).into_par_iter().map(Aligned).reduce(|| Aligned(0), add).0, 4950);
    let count = |mut bins: [u32; 500], n: usize| {
        bins[n % 500] += 1;
        bins
    };
    let bins = (0..5000).into_par_iter().fold_with([0; 500], count);
    assert_eq!(bins.reduce_with(|a, b| std::array::from_fn(|i| a[i] + b[i])), Some([10; 500]));
    assert_eq!([(); 1000].par_chunks_mut(7).map(|chunk| chunk.len()).sum::<usize>(), 1000);
    assert_eq!([(); 99].into_par_iter().collect::<Vec<()>>().len(), 99);
}

#[test]
fn a_sort_keeps_every_item_if_its_comparison_panics_or_is_no_order() {
    let all = Vec::from_iter((0..5000).map(|n| (n * 7919 % 5000).to_string()));
    for (is_stable, limit) in
        [true, false].into_iter().flat_map(|s| [10, 7000, 55_000, usize::MAX].map(|l| (s, l)))
    {
        let (mut items, calls) = (all.clone(), AtomicUsize::new(0));
        let compare = |a: &String, b: &String| match calls.fetch_add(1, Relaxed) {
            call if call == limit => panic!("enough"),
            call if limit == usize::MAX => (call % 7).cmp(&3),
            _ => a.cmp(b),
        };
        let sort = || {
            if is_stable { items.par_sort_by(compare) } else { items.par_sort_unstable_by(compare) }
        };
        assert!(panics(|| Parallel::new().threads(3).single(sort)) || limit == usize::MAX);
        items.sort_by_key(|item| item.parse::<u32>().unwrap());
        assert!(items.iter().zip(0..).all(|(item, n)| *item == n.to_string()));
    }
}
