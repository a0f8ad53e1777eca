//! `OMP_PLACES` and `GOMP_CPU_AFFINITY`.

use bomp_backend::Processor;
use ucs_config::{ValueError, choice};

use super::values::{Number, cut, leading_number, state, value};
use crate::console::runs;
use crate::memory::Buffer;

/// The most processors in all places together, and one more than the highest number of one.
const MOST: usize = 1 << 16;

type Parsed<T = ()> = Result<T, ValueError>;

/// Sets of processors. There is at least one, and none is empty.
pub(crate) struct Places {
    processors: Buffer<u32>,
    /// Where each place ends among the processors.
    ends: Buffer<u32>,
    /// How many more were listed, which had no processor that the process may use.
    pub(super) left_out: u32,
}

choice! {
    enum Unit {
        Threads = "threads",
        Cores = "cores",
        Caches = "ll_caches",
        Nodes = "numa_domains",
        Sockets = "sockets",
    }
}

impl Unit {
    fn of(self, processor: Processor) -> u32 {
        let Processor { id, core, cache, node, socket, .. } = processor;
        [id, core, cache, node, socket][self as usize]
    }
}

/// The processors that the process may use, in the backend's order.
#[inline(never)]
pub(super) fn machine() -> Parsed<Buffer<Processor>> {
    let mut all = Buffer::new(state());
    (0..state().processors()).try_for_each(|index| all.push(state().backend().topology(index)))?;
    Ok(all)
}

/// The processors socket by socket, and within that by node, cache and core, so that places with
/// neighbouring numbers share the most. Systems often number the threads of a core far apart.
fn by_nearness(machine: &[Processor]) -> Parsed<Buffer<Processor>> {
    let key = |p: &&Processor| Some([p.socket, p.node, p.cache, p.core, p.id]);
    // A selection sort is a small part of the code of `sort_unstable`, and this runs once.
    let (mut sorted, mut last) = (Buffer::new(state()), None);
    while let Some(next) = machine.iter().filter(|other| key(other) > last).min_by_key(key) {
        sorted.push(*next)?;
        last = key(&next);
    }
    Ok(sorted)
}

/// The part of a text that is still to be read.
struct Reader<'a>(&'a str);

impl Reader<'_> {
    #[inline(never)]
    fn accept(&mut self, mark: char) -> bool {
        self.0.trim_ascii_start().strip_prefix(mark).inspect(|rest| self.0 = rest).is_some()
    }

    #[inline(never)]
    fn number(&mut self) -> Parsed<i32> {
        let (number, rest) = leading_number(self.0)?;
        self.0 = rest;
        if number < MOST as u64 { Ok(number as i32) } else { Err(ValueError::Range) }
    }

    /// The multiples of a stride that `:count:stride` stands for.
    fn steps(&mut self) -> Parsed<impl Iterator<Item = i32> + use<>> {
        let has_count = self.accept(':');
        let count = if has_count { self.number()? } else { 1 };
        let stride = match has_count && self.accept(':') {
            true if self.accept('-') => -self.number()?,
            true => self.number()?,
            false => 1,
        };
        if count == 0 {
            return Err(ValueError::Range);
        }
        Ok((0..count).map(move |step| step.saturating_mul(stride)))
    }

    /// `3`, or `{0,2:4,!3}`.
    fn place(&mut self, place: &mut Set) -> Parsed {
        place.0.clear();
        if !self.accept('{') {
            return place.add(self.number()?);
        }
        let mut excluded = Set::new();
        loop {
            let set = if self.accept('!') { &mut excluded } else { &mut *place };
            let first = self.number()?;
            self.steps()?.try_for_each(|step| set.add(first.saturating_add(step)))?;
            if self.accept('}') {
                place.0.retain(|id| !excluded.0.contains(&id));
                return Ok(());
            }
            self.accept(',').then_some(()).ok_or(ValueError::Syntax)?;
        }
    }
}

/// Numbers of processors, each once.
struct Set(Buffer<u32>);

impl Set {
    /// Few enough that looking through them all for each is quick.
    const LARGEST: usize = 8192;

    fn new() -> Self {
        Self(Buffer::new(state()))
    }

    #[inline(never)]
    fn add(&mut self, id: i32) -> Parsed {
        let id = u16::try_from(id).map_err(|_| ValueError::Range)?.into();
        if self.0.len() == Self::LARGEST {
            return Err(ValueError::TooMany(Self::LARGEST));
        }
        if !self.0.contains(&id) {
            self.0.push(id)?;
        }
        Ok(())
    }
}

impl Places {
    fn new() -> Self {
        Self { processors: Buffer::new(state()), ends: Buffer::new(state()), left_out: 0 }
    }

    pub(crate) fn count(&self) -> u32 {
        self.ends.len() as u32
    }

    pub(crate) fn get(&self, place: u32) -> Option<&[u32]> {
        let start =
            place.checked_sub(1).map_or(Some(&0), |before| self.ends.get(before as usize))?;
        self.processors.get(*start as usize..*self.ends.get(place as usize)? as usize)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u32]> + Clone {
        (0..self.count()).filter_map(|place| self.get(place))
    }

    /// Adds a place, unless it is empty.
    #[inline(never)]
    fn push(&mut self, processors: &mut dyn Iterator<Item = u32>) -> Parsed {
        let start = self.processors.len();
        for id in processors {
            if self.processors.len() == MOST {
                return Err(ValueError::TooMany(MOST));
            }
            self.processors.push(id)?;
        }
        if self.processors.len() > start {
            self.ends.push(self.processors.len() as u32)?;
        }
        Ok(())
    }

    /// A place for each processor.
    pub(super) fn of_processors() -> Option<Self> {
        Self::of_units(Unit::Threads, u32::MAX).ok()
    }

    fn of_units(unit: Unit, most: u32) -> Parsed<Self> {
        let (machine, mut places) = (machine()?, Self::new());
        let nearby = by_nearness(&machine)?;
        for (index, &processor) in nearby.iter().enumerate() {
            let is_alike = |other: &&Processor| unit.of(**other) == unit.of(processor);
            if places.count() < most && !nearby[..index].iter().any(|other| is_alike(&other)) {
                places.push(&mut machine.iter().filter(is_alike).map(|other| other.id))?;
            }
        }
        Ok(places)
    }

    fn of_list(text: &str) -> Parsed<Self> {
        let (mut reader, mut place) = (Reader(text), Set::new());
        let (mut listed, mut excluded) = (Self::new(), Self::new());
        loop {
            let places = if reader.accept('!') { &mut excluded } else { &mut listed };
            reader.place(&mut place)?;
            for step in reader.steps()? {
                let moved = place.0.iter().map(|id| id.saturating_add_signed(step));
                if place.0.iter().any(|id| id.checked_add_signed(step).is_none()) {
                    return Err(ValueError::Range);
                }
                places.push(&mut moved.into_iter())?;
            }
            if !reader.accept(',') {
                let is_whole = reader.0.trim_ascii().is_empty();
                return if is_whole { listed.usable(&excluded) } else { Err(ValueError::Syntax) };
            }
        }
    }

    /// The places without the excluded ones, and without processors that the process may not use.
    fn usable(&self, excluded: &Self) -> Parsed<Self> {
        let (machine, mut usable) = (machine()?, Self::new());
        for place in self.iter() {
            let is_same = |other: &[u32]| {
                other.len() == place.len() && other.iter().all(|id| place.contains(id))
            };
            if !excluded.iter().any(is_same) {
                let before = usable.count();
                usable
                    .push(&mut machine.iter().map(|own| own.id).filter(|id| place.contains(id)))?;
                usable.left_out += u32::from(usable.count() == before);
            }
        }
        let none = ValueError::Other("none of these processors can be used");
        if usable.count() == 0 { Err(none) } else { Ok(usable) }
    }
}

value!(
    Places,
    "threads, cores, ll_caches, numa_domains or sockets, with an optional (count), or a list such as {0,1},{2:2}:3:2",
    |text| {
        let (name, count) = cut(text, b'(');
        let Ok(unit) = Unit::parse(name) else { return Self::of_list(text) };
        let count = count.map(|count| count.trim_ascii_end().strip_suffix(')').unwrap_or_default());
        Self::of_units(unit, count.map_or(Ok(Number(u32::MAX)), Number::<1>::parse)?.0)
    },
    |this, out| this.iter().enumerate().try_for_each(|(index, place)| {
        out.write_str(if index == 0 { "{" } else { ",{" })?;
        for (index, (first, length)) in runs(place.iter().copied()).enumerate() {
            write!(out, "{}{first}", if index == 0 { "" } else { "," })?;
            if length > 1 {
                write!(out, ":{length}")?;
            }
        }
        out.write_str("}")
    })
);

/// A place for each processor in a list.
pub(super) struct Affinity(pub(super) Places);

value!(
    Affinity,
    "a list of processors such as 0 3 4-7 8-15:2",
    |text| {
        let (mut reader, mut places) = (Reader(text), Places::new());
        while places.count() == 0 || !reader.0.trim_ascii().is_empty() {
            let first = reader.number()? as u32;
            let last = if reader.accept('-') { reader.number()? as u32 } else { first };
            let stride = if reader.accept(':') { reader.number()? as usize } else { 1 };
            if last < first || stride == 0 {
                return Err(ValueError::Range);
            }
            (first..=last).step_by(stride).try_for_each(|id| places.push(&mut [id].into_iter()))?;
            reader.accept(',');
        }
        places.usable(&Places::new()).map(Self)
    },
    |this, out| this.0.print(out)
);
