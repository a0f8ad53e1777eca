//! The `KMP_*` settings of LLVM's and Intel's runtimes, each as the standard settings that it amounts to.

use core::ffi::CStr;
use core::fmt;

use bomp_backend::{Bind, State, TaskControls, WaitPolicy};
use ucs_config::{Choice, Value, ValueError, choice};

use super::places::Places;
use super::values::{
    Levels, Number, RunSchedule, StackSize, cut, leading_number, set_state, state, value,
};
use crate::console::warn;

/// About how often a waiting thread looks in a millisecond.
const LOOKS: u32 = 25_000;

/// The policy under which threads spin for about so many milliseconds. C's largest `int` is for ever.
pub fn policy_of_block_time(milliseconds: u32) -> WaitPolicy {
    match milliseconds.checked_mul(LOOKS) {
        Some(0) => WaitPolicy::Passive,
        Some(LOOKS) => WaitPolicy::Balanced,
        Some(looks) => WaitPolicy::Spins(looks),
        None => WaitPolicy::Active,
    }
}

/// The reverse.
pub fn block_time_of_policy(policy: WaitPolicy) -> u32 {
    match policy {
        WaitPolicy::Passive => 0,
        WaitPolicy::Active | WaitPolicy::Spins(u32::MAX) => i32::MAX as u32,
        WaitPolicy::Spins(looks) => looks.div_ceil(LOOKS),
        _ => 1,
    }
}

/// Gives its second argument the value of a setting, if that is set.
type Source<'a> = &'a dyn Fn(&CStr, &mut dyn FnMut(&[u8]));

/// Parses one setting, and warns if it is bad. A second table would link all of a table's code again.
#[inline(never)]
fn parse_setting(
    source: Source<'_>,
    name: &CStr,
    syntax: Syntax,
    parse: &mut dyn FnMut(&str) -> Result<(), ValueError>,
) {
    source(name, &mut |bytes| {
        let text = str::from_utf8(bytes).unwrap_or("?").trim_ascii();
        if let (false, Err(error)) = (text.is_empty(), parse(text)) {
            let name = name.to_str().unwrap_or_default();
            warn(
                state().backend(),
                format_args!(
                    "ignoring {name}='{}': {error}; expected {syntax}",
                    text.as_bytes().escape_ascii()
                ),
            );
        }
    });
}

#[derive(Clone, Copy)]
struct Syntax(fn(&mut dyn fmt::Write) -> fmt::Result);

impl fmt::Display for Syntax {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}

fn get<T: Value>(source: Source<'_>, name: &CStr) -> Option<T> {
    let mut value = None;
    parse_setting(source, name, Syntax(T::syntax), &mut |text| {
        T::parse(text).map(|parsed| value = Some(parsed))
    });
    value
}

/// What those settings ask for.
#[derive(Default)]
pub(super) struct Wishes {
    pub(super) wait_policy: Option<WaitPolicy>,
    pub(super) stack: Option<usize>,
    pub(super) thread_limit: Option<u32>,
    pub(super) placement: Option<(Places, Bind)>,
    pub(super) ordered_reductions: bool,
    /// Whether to show the settings, and if so whether verbosely.
    pub(super) display: Option<bool>,
    pub(super) display_affinity: bool,
}

impl Wishes {
    #[cold]
    #[inline(never)]
    pub(super) fn read(source: Source<'_>) -> Self {
        let (library, affinity) =
            (get(source, c"KMP_LIBRARY"), get::<Affinity>(source, c"KMP_AFFINITY"));
        let limit = get::<Number<1>>(source, c"KMP_DEVICE_THREAD_LIMIT")
            .or(get(source, c"KMP_ALL_THREADS"));
        let block_time =
            get::<BlockTime>(source, c"KMP_BLOCKTIME").map(|time| policy_of_block_time(time.0));
        let is_on = |name| get(source, name) == Some(true);
        let is_verbose = is_on(c"KMP_SETTINGS");
        get::<Subset>(source, c"KMP_HW_SUBSET");
        Self {
            wait_policy: block_time
                .or((library == Some(Library::Turnaround)).then_some(WaitPolicy::Active)),
            stack: get::<StackSize>(source, c"KMP_STACKSIZE").map(|size| size.0),
            thread_limit: (library == Some(Library::Serial))
                .then_some(1)
                .or(limit.map(|limit| limit.0)),
            ordered_reductions: is_on(c"KMP_DETERMINISTIC_REDUCTION"),
            display: (is_verbose || is_on(c"KMP_VERSION")).then_some(is_verbose),
            display_affinity: affinity.as_ref().is_some_and(|wish| wish.is_verbose),
            placement: affinity.and_then(|wish| wish.placement),
        }
    }
}

/// Takes a setting that the program gives as `NAME=value` once the runtime has started, if it is one that
/// can still change.
#[cold]
pub(crate) fn apply_late(state: &'static State, setting: &str, task: &mut TaskControls) {
    set_state(state);
    let (key, value) = cut(setting, b'=');
    let source: Source<'_> = &|name, found| {
        if name.to_bytes() == key.trim_ascii().as_bytes() {
            found(value.unwrap_or_default().as_bytes());
        }
    };
    let wishes = Wishes::read(source);
    task.threads = get::<Levels<Number<1>>>(source, c"OMP_NUM_THREADS")
        .map_or(task.threads, |list| list.0[0].0);
    task.schedule =
        get::<RunSchedule>(source, c"OMP_SCHEDULE").map_or(task.schedule, |schedule| schedule.0);
    task.dynamic = get(source, c"OMP_DYNAMIC").unwrap_or(task.dynamic);
    task.thread_limit = wishes.thread_limit.unwrap_or(task.thread_limit);
    let stack = get::<StackSize>(source, c"OMP_STACKSIZE").map(|size| size.0).or(wishes.stack);
    state.control(|device, _| {
        device.stack_size = stack.unwrap_or(device.stack_size);
        device.wait_policy = wishes.wait_policy.unwrap_or(device.wait_policy);
    });
    if wishes.placement.is_some() || ["OMP_PLACES", "OMP_PROC_BIND"].contains(&key.trim_ascii()) {
        warn(
            state.backend(),
            format_args!("ignoring {}: only the environment can set it", key.trim_ascii()),
        );
    }
}

choice! {
    enum Library { Serial = "serial", Turnaround = "turnaround", Throughput = "throughput" }

    enum Word {
        None = "none" | "disabled",
        Compact = "compact",
        Scatter = "scatter" | "balanced",
        Explicit = "explicit",
        Verbose = "verbose",
        Ignored = "noverbose" | "respect" | "norespect" | "warnings" | "nowarnings" | "reset" | "noreset",
    }

    enum Granularity {
        Threads = "threads" | "thread" | "fine",
        Cores = "cores" | "core",
        Caches = "ll_caches" | "tile" | "ll_cache",
        Nodes = "numa_domains" | "numa_domain" | "die",
        Sockets = "sockets" | "socket" | "package",
    }
}

/// In milliseconds.
#[derive(Clone, Copy)]
struct BlockTime(u32);

value!(
    BlockTime,
    "milliseconds, a number with ms or us after it, or infinite",
    |text| {
        if ["infinite", "infinity"].iter().any(|word| word.eq_ignore_ascii_case(text.trim_ascii()))
        {
            return Ok(Self(u32::MAX));
        }
        let milliseconds = match leading_number(text)? {
            (number, unit) if unit.is_empty() || unit.eq_ignore_ascii_case("ms") => number,
            (number, unit) if unit.eq_ignore_ascii_case("us") => number.div_ceil(1000),
            _ => return Err(ValueError::Syntax),
        };
        Ok(Self(milliseconds.try_into().unwrap_or(u32::MAX)))
    },
    |this, out| write!(out, "{}", this.0)
);

/// It has no values, so that one who sets it is told.
enum Subset {}

value!(
    Subset,
    "nothing: use OMP_PLACES and OMP_NUM_THREADS",
    |_text| Err(ValueError::Other("it is not supported")),
    |this, _out| match *this {}
);

struct Affinity {
    placement: Option<(Places, Bind)>,
    is_verbose: bool,
}

/// Splits a list at its first comma that is not in brackets.
fn first_item(text: &str) -> (&str, Option<&str>) {
    let (item, rest) = cut(text, b',');
    match (item.contains('['), cut(text, b']')) {
        (true, (bracketed, Some(after))) => (bracketed, cut(after, b',').1),
        _ => (item, rest),
    }
}

/// The places of a `proclist`, which has a range such as `0-6:2` where `OMP_PLACES` has `0:4:2`.
fn listed_places(list: &str) -> Result<Places, ValueError> {
    let list = list.trim_ascii().strip_prefix('[').ok_or(ValueError::Syntax)?;
    match (list.contains('{'), list.contains('-')) {
        (false, _) => super::places::Affinity::parse(list).map(|list| list.0),
        (true, false) => Places::parse(list),
        (true, true) => Err(ValueError::Other("a list with both sets and ranges is not supported")),
    }
}

value!(
    Affinity,
    "[verbose,][granularity=LEVEL,][proclist=[LIST],]none|compact|scatter|balanced|explicit[,permute]",
    |text| {
        let (mut kind, mut level, mut listed) = (Word::None, Granularity::Cores, None);
        let (mut numbers, mut permutes, mut is_verbose, mut rest) = (0, false, false, Some(text));
        while let Some((item, after)) = rest.map(first_item) {
            let is = |name: &str, key: &str| key.trim_ascii().eq_ignore_ascii_case(name);
            match (cut(item, b'='), leading_number(item)) {
                ((key, Some(value)), _) if is("granularity", key) => level = Value::parse(value)?,
                ((key, Some(list)), _) if is("proclist", key) => {
                    listed = Some(listed_places(list)?)
                }
                (_, Ok((number, ""))) if numbers == 0 => (numbers, permutes) = (1, number != 0),
                (_, Ok((0, ""))) => {}
                // Offsets keep processes apart, so to bind without one would put them all together.
                (_, Ok((_, ""))) => return Err(ValueError::Other("an offset is not supported")),
                _ if item.trim_ascii().is_empty() => {}
                _ => match Word::parse(item)? {
                    Word::Verbose => is_verbose = true,
                    Word::Ignored => {}
                    word => kind = word,
                },
            }
            rest = after;
        }
        // `compact,1` fills the cores before their other hardware threads.
        let level =
            if permutes && level == Granularity::Threads { Granularity::Cores } else { level };
        let placement = match kind {
            Word::Compact => Some((Places::parse(level.name())?, Bind::Close)),
            Word::Scatter => Some((Places::parse(level.name())?, Bind::Spread)),
            Word::Explicit => {
                Some((listed.ok_or(ValueError::Other("it has no proclist"))?, Bind::Close))
            }
            _ => None,
        };
        Ok(Self { placement, is_verbose })
    },
    |this, out| this.placement.as_ref().map_or(Ok(()), |(places, _)| places.print(out))
);
