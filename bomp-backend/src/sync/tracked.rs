//! Loom's atomics, made to know their callers, for `cargo xtask mutate`.
//!
//! A site is `FILE:LINE:COLUMN:N`: a call, and which of its orderings. Each that is reached and is
//! stronger than `Relaxed` is written to the file `$KEEL_REACHED`. The one that `$KEEL_WEAKEN` names
//! becomes `Relaxed`; a `SeqCst` fence becomes `AcqRel`, and any other fence nothing. Loom takes a
//! `SeqCst` access for `AcqRel`, so that step cannot be tried.
#![allow(missing_docs, clippy::missing_errors_doc, reason = "each method is that of `core`")]

use core::panic::Location;
use core::sync::atomic::Ordering::{self, AcqRel, Relaxed, SeqCst};
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;
use std::{env, format, fs};

/// Whether the caller's ordering of that number is the one to weaken.
#[track_caller]
fn is_weakened(index: u8) -> bool {
    static KNOWN: Mutex<BTreeMap<(usize, u8), bool>> = Mutex::new(BTreeMap::new());
    let caller = Location::caller();
    *KNOWN.lock().unwrap().entry((core::ptr::from_ref(caller).addr(), index)).or_insert_with(|| {
        let site = format!("{caller}:{index}");
        if let Some(path) = env::var_os("KEEL_REACHED") {
            writeln!(fs::File::options().append(true).open(path).unwrap(), "{site}").unwrap();
        }
        env::var("KEEL_WEAKEN").is_ok_and(|chosen| chosen == site)
    })
}

#[track_caller]
fn tracked(ordering: Ordering, index: u8) -> Ordering {
    if ordering == Relaxed || is_weakened(index) { Relaxed } else { ordering }
}

#[track_caller]
pub fn fence(ordering: Ordering) {
    if !is_weakened(0) {
        loom::sync::atomic::fence(ordering);
    } else if ordering == SeqCst {
        loom::sync::atomic::fence(AcqRel);
    }
}

macro_rules! atomic {
    ($name:ident $(<$generic:ident>)?, $value:ty, $($update:ident)*) => {
        #[derive(Debug)]
        pub struct $name$(<$generic>)?(loom::sync::atomic::$name$(<$generic>)?);

        impl$(<$generic>)? Default for $name$(<$generic>)? {
            #[track_caller]
            fn default() -> Self {
                Self::new(Default::default())
            }
        }

        impl$(<$generic>)? $name$(<$generic>)? {
            #[track_caller]
            pub fn new(value: $value) -> Self {
                Self(loom::sync::atomic::$name::new(value))
            }

            #[track_caller]
            pub fn load(&self, ordering: Ordering) -> $value {
                self.0.load(tracked(ordering, 0))
            }

            #[track_caller]
            pub fn store(&self, value: $value, ordering: Ordering) {
                self.0.store(value, tracked(ordering, 0));
            }

            #[track_caller]
            pub fn compare_exchange(&self, old: $value, new: $value, success: Ordering, failure: Ordering) -> Result<$value, $value> {
                self.0.compare_exchange(old, new, tracked(success, 0), tracked(failure, 1))
            }

            #[track_caller]
            pub fn compare_exchange_weak(&self, old: $value, new: $value, success: Ordering, failure: Ordering) -> Result<$value, $value> {
                self.compare_exchange(old, new, success, failure)
            }

            #[track_caller]
            pub fn fetch_update(&self, set: Ordering, fetch: Ordering, change: impl FnMut($value) -> Option<$value>) -> Result<$value, $value> {
                self.0.fetch_update(tracked(set, 0), tracked(fetch, 1), change)
            }

            $(
                #[track_caller]
                pub fn $update(&self, value: $value, ordering: Ordering) -> $value {
                    self.0.$update(value, tracked(ordering, 0))
                }
            )*
        }
    };
}

atomic!(AtomicBool, bool, swap fetch_and fetch_or fetch_xor);
atomic!(AtomicPtr<T>, *mut T, swap);
atomic!(AtomicU32, u32, swap fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_max fetch_min);
atomic!(AtomicUsize, usize, swap fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_max fetch_min);
