//! `OMP_ALLOCATOR`: a predefined allocator, or a memory space with traits.

use core::cell::UnsafeCell;
use core::fmt::{self, Write};
use core::mem::MaybeUninit;

use ucs_config::{Value, ValueError};

use super::values::{cut, leading_number, value};
use crate::memory::{Allocator, AllocatorTrait};

/// How many traits the setting can give. Every kernel that reads settings would pay for their
/// parser, so only a build for an operating system has it.
const TRAITS: usize = if cfg!(any(feature = "libc", feature = "std", test)) { 8 } else { 0 };

/// Names, each with its number in `omp.h`.
type Names = &'static [(u8, &'static str)];

/// Each has `_mem_alloc` after it, or as a memory space `_mem_space`.
const ALLOCATORS: Names = &[
    (1, "omp_default"),
    (2, "omp_large_cap"),
    (3, "omp_const"),
    (4, "omp_high_bw"),
    (5, "omp_low_lat"),
    (201, "ompx_gnu_managed"),
    (6, "omp_cgroup"),
    (7, "omp_pteam"),
    (8, "omp_thread"),
    (200, "ompx_gnu_pinned"),
];
/// How many of those, from the first, are also memory spaces.
const SPACES: usize = 6;
const KEYS: Names = &[
    (1, "sync_hint"),
    (2, "alignment"),
    (3, "access"),
    (4, "pool_size"),
    (5, "fallback"),
    (6, "fb_data"),
    (7, "pinned"),
    (8, "partition"),
];
const VALUES: Names = &[
    (0, "false"),
    (1, "true"),
    (3, "contended"),
    (4, "uncontended"),
    (5, "serialized"),
    (6, "private"),
    (7, "all"),
    (8, "thread"),
    (9, "pteam"),
    (10, "cgroup"),
    (11, "default_mem_fb"),
    (12, "null_fb"),
    (13, "abort_fb"),
    (14, "allocator_fb"),
    (15, "environment"),
    (16, "nearest"),
    (17, "blocked"),
    (18, "interleaved"),
];
const ALIGNMENT: usize = 2;
const POOL_SIZE: usize = 4;
const FB_DATA: usize = 6;

/// The number of the name that, with `suffix` after it, is the text.
#[inline(never)]
fn number_of(names: Names, suffix: &str, text: &str) -> Result<usize, ValueError> {
    let text = text.trim_ascii().as_bytes();
    let (stem, end) = text.split_at(text.len().saturating_sub(suffix.len()));
    let found = names.iter().find(|(_, name)| stem.eq_ignore_ascii_case(name.as_bytes()));
    let found = found.filter(|_| end.eq_ignore_ascii_case(suffix.as_bytes()));
    found.map(|&(number, _)| number.into()).ok_or(ValueError::Syntax)
}

#[inline(never)]
fn name_of(names: Names, number: usize) -> &'static str {
    names.iter().find(|entry| usize::from(entry.0) == number).map_or("", |entry| entry.1)
}

#[derive(Clone, Copy)]
pub(super) struct DefaultAllocator {
    /// The predefined allocator that is named, or that of the memory space.
    predefined: usize,
    /// By key, the value of each trait that is given.
    traits: [Option<usize>; TRAITS],
}

value!(
    DefaultAllocator,
    "an allocator such as omp_default_mem_alloc, or SPACE[:TRAIT=VALUE,...]",
    |text| {
        let (name, mut rest) = cut(text, b':');
        let predefined = match (number_of(ALLOCATORS, "_mem_alloc", name), rest) {
            (Ok(handle), None) => handle,
            _ => number_of(&ALLOCATORS[..SPACES], "_mem_space", name)?,
        };
        let mut setting = Self { predefined, traits: [None; TRAITS] };
        if setting.traits.is_empty() {
            return rest
                .map_or(Ok(setting), |_| Err(ValueError::Other("a kernel takes no traits")));
        }
        while let Some(list) = rest {
            let item;
            (item, rest) = cut(list, b',');
            let (key, value) = cut(item, b'=');
            let (key, value) = (number_of(KEYS, "", key)?, value.ok_or(ValueError::Syntax)?);
            setting.traits[key - 1] = Some(match key {
                ALIGNMENT | POOL_SIZE => match leading_number(value)? {
                    (number, "") => number.try_into().map_err(|_| ValueError::Range)?,
                    _ => return Err(ValueError::Syntax),
                },
                FB_DATA => number_of(ALLOCATORS, "_mem_alloc", value)?,
                _ => number_of(VALUES, "", value)?,
            });
        }
        let refusal = ValueError::Other("a trait cannot have that value");
        setting.allocator().map(|_| setting).ok_or(refusal)
    },
    |this, out| {
        out.write_str(name_of(ALLOCATORS, this.predefined))?;
        if !this.has_traits() {
            return out.write_str("_mem_alloc");
        }
        out.write_str("_mem_space")?;
        let mut mark = ':';
        for (key, value) in this.given() {
            write!(out, "{mark}{}=", name_of(KEYS, key))?;
            match key {
                ALIGNMENT | POOL_SIZE => write!(out, "{value}"),
                FB_DATA => write!(out, "{}_mem_alloc", name_of(ALLOCATORS, value)),
                _ => out.write_str(name_of(VALUES, value)),
            }?;
            mark = ',';
        }
        Ok(())
    }
);

/// The allocator that the setting describes. It is a static so that a program which reads no
/// settings has no room for it.
struct Configured(UnsafeCell<MaybeUninit<(Allocator, DefaultAllocator)>>);

// SAFETY: it is written only while a runtime is being installed, when no thread has its handle.
unsafe impl Sync for Configured {}

static CONFIGURED: Configured = Configured(UnsafeCell::new(MaybeUninit::uninit()));

impl DefaultAllocator {
    #[inline(always)]
    fn has_traits(&self) -> bool {
        !self.traits.is_empty() && self.given().next().is_some()
    }

    fn given(&self) -> impl Iterator<Item = (usize, usize)> {
        (1..).zip(&self.traits).filter_map(|(key, value)| Some((key, (*value)?)))
    }

    fn allocator(&self) -> Option<Allocator> {
        let mut traits = self.given().map(|(key, value)| AllocatorTrait { key: key as i32, value });
        Allocator::new(&mut traits).map(Allocator::permanent)
    }

    /// Makes the allocator, and returns its handle.
    ///
    /// # Safety
    ///
    /// The caller is installing the runtime.
    pub(super) unsafe fn install(self) -> usize {
        let allocator = if self.has_traits() { self.allocator() } else { None };
        let Some(allocator) = allocator else { return self.predefined };
        // SAFETY: one thread installs at a time, and no handle outlives an earlier runtime.
        let (allocator, _) = unsafe { &mut *CONFIGURED.0.get() }.write((allocator, self));
        core::ptr::from_ref(allocator).expose_provenance()
    }

    /// Prints the setting, given the handle that `install` returned or else a predefined one.
    pub(super) fn print_installed(handle: usize, out: &mut dyn Write) -> fmt::Result {
        if TRAITS == 0 || !name_of(ALLOCATORS, handle).is_empty() {
            return Self { predefined: handle, traits: [None; TRAITS] }.print(out);
        }
        // SAFETY: `install` wrote it before it returned a handle that has no name.
        unsafe { (*CONFIGURED.0.get()).assume_init_ref() }.1.print(out)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::string::String;

    use super::*;

    fn reprint(text: &str) -> Result<String, ValueError> {
        let mut printed = String::new();
        DefaultAllocator::parse(text)?.print(&mut printed).unwrap();
        Ok(printed)
    }

    #[test]
    fn it_is_read_as_people_type_it() {
        for (text, meaning) in [
            (" OMP_Large_Cap_Mem_Space\r\n", "omp_large_cap_mem_alloc"),
            ("ompx_gnu_pinned_mem_alloc", "ompx_gnu_pinned_mem_alloc"),
            (
                "omp_const_mem_space : Pinned = TRUE , fb_data=omp_thread_mem_alloc,alignment= 64",
                "omp_const_mem_space:alignment=64,fb_data=omp_thread_mem_alloc,pinned=true",
            ),
        ] {
            assert_eq!(reprint(text).unwrap(), meaning);
        }
    }

    #[test]
    fn what_describes_no_allocator_is_refused() {
        for text in ["omp_thread_mem_space", "omp_default_mem_alloc:alignment=8", "_mem_alloc"] {
            assert!(reprint(text).is_err(), "{text}");
        }
        for traits in ["", "alignment=3", "pinned", "pinned=", "pinned=all", "pool_size=1k", "x=1"]
        {
            assert!(reprint(&std::format!("omp_default_mem_space:{traits}")).is_err(), "{traits}");
        }
    }

    #[test]
    fn whatever_is_accepted_prints_as_itself() {
        let pieces = "pinned=true|,|,|alignment=|16|pool_size=|fallback=|null_fb| |é|=|:|\
                      99999999999999999999|access=all";
        let pieces = std::vec::Vec::from_iter(pieces.split('|'));
        let (mut seed, mut accepted) = (1_u32, 0);
        for round in 0..20_000 {
            let mut text = String::from("omp_low_lat_mem_space:");
            for _ in 0..=round % 5 {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                text += pieces[(seed >> 16) as usize % pieces.len()];
            }
            if let Ok(printed) = reprint(&text) {
                assert_eq!(reprint(&printed).unwrap(), printed, "{text}");
                accepted += 1;
            }
        }
        assert!(accepted > 100);
    }
}
