use core::fmt;

const WORDS: usize = 32;

/// A set of cores, such as an affinity mask. It displays as `taskset --cpu-list` takes it.
///
/// ```
/// let set: pstat::CpuSet = [0, 1, 2, 3, 8].into_iter().collect();
/// assert_eq!((set.to_string().as_str(), set.len()), ("0-3,8", 5));
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CpuSet {
    words: [u32; WORDS],
    cut: bool,
}

impl CpuSet {
    /// A set holds the cores below this number, as C's `cpu_set_t` does.
    pub const CAPACITY: u32 = WORDS as u32 * u32::BITS;

    /// The empty set.
    pub const fn new() -> Self {
        Self { words: [0; WORDS], cut: false }
    }

    /// Adds a core. One that does not fit marks the set as cut.
    pub fn insert(&mut self, core: u32) {
        match self.words.get_mut((core / u32::BITS) as usize) {
            Some(word) => *word |= 1 << (core % u32::BITS),
            None => self.cut = true,
        }
    }

    /// Whether it has this core.
    pub fn contains(&self, core: u32) -> bool {
        let word = self.words.get((core / u32::BITS) as usize);
        word.is_some_and(|word| word >> (core % u32::BITS) & 1 != 0)
    }

    /// How many cores it has.
    pub fn len(&self) -> u32 {
        self.words.iter().map(|word| word.count_ones()).sum()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.words == [0; WORDS]
    }

    /// Whether cores were left out for being past the capacity. It then displays with `…` at its end.
    pub fn is_cut(&self) -> bool {
        self.cut
    }

    /// Its cores, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.words).flat_map(|(index, &word): (u32, _)| {
            let without_lowest = |rest: &u32| Some(rest & rest.wrapping_sub(1));
            let rests = core::iter::successors(Some(word), without_lowest);
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| index * u32::BITS + rest.trailing_zeros())
        })
    }

    /// The cores that are in either set.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        let words = core::array::from_fn(|at| self.words[at] | other.words[at]);
        Self { words, cut: self.cut | other.cut }
    }

    /// The cores that are in this set and not in `other`.
    #[must_use]
    pub fn difference(&self, other: &Self) -> Self {
        let words = core::array::from_fn(|at| self.words[at] & !other.words[at]);
        Self { words, cut: self.cut }
    }

    /// Whether `other` has every core that this set has.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.words.iter().zip(&other.words).all(|(own, other)| own & !other == 0)
    }
}

impl Extend<u32> for CpuSet {
    fn extend<I: IntoIterator<Item = u32>>(&mut self, cores: I) {
        cores.into_iter().for_each(|core| self.insert(core));
    }
}

impl FromIterator<u32> for CpuSet {
    fn from_iter<I: IntoIterator<Item = u32>>(cores: I) -> Self {
        let mut set = Self::new();
        set.extend(cores);
        set
    }
}

impl fmt::Display for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut cores, mut separator) = (self.iter().peekable(), "");
        while let Some(first) = cores.next() {
            let mut last = first;
            while let Some(next) = cores.next_if_eq(&(last + 1)) {
                last = next;
            }
            write!(f, "{separator}{first}")?;
            if last > first {
                write!(f, "-{last}")?;
            }
            separator = ",";
        }
        if self.cut { write!(f, "{separator}…") } else { Ok(()) }
    }
}

impl fmt::Debug for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{self}}}")
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for CpuSet {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "CpuSet(");
        self.iter().for_each(|core| defmt::write!(f, "{=u32},", core));
        defmt::write!(f, "{=str})", if self.cut { "…" } else { "" });
    }
}
