//! Loops as LLVM's ABI gives them: with an inclusive upper bound, in one of four types.

/// The type of a loop's variable.
pub(crate) trait Variable: Copy + PartialOrd {
    /// That of its step.
    type Step: Copy + Into<i64>;

    fn widen(self) -> u64;
    fn narrow(value: u64) -> Self;
    fn narrow_step(value: u64) -> Self::Step;
}

macro_rules! variables {
    ($($type:ty: $step:ty),*) => {$(
        impl Variable for $type {
            type Step = $step;

            #[inline(always)]
            fn widen(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn narrow(value: u64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn narrow_step(value: u64) -> $step {
                value as $step
            }
        }
    )*};
}

variables!(i32: i32, u32: i32, i64: i64, u64: i64);

/// The values of a loop's variable, in wrapping 64-bit arithmetic.
#[derive(Clone, Copy)]
pub(crate) struct Iterations {
    pub(crate) start: u64,
    pub(crate) step: u64,
    pub(crate) count: u64,
}

impl Iterations {
    #[inline]
    pub(crate) fn new<V: Variable>(lower: V, upper: V, step: V::Step) -> Self {
        let (start, step): (u64, i64) = (lower.widen(), step.into());
        let (from, to) = if step < 0 { (upper, lower) } else { (lower, upper) };
        let distance = to.widen().wrapping_sub(from.widen());
        let count = match step.unsigned_abs() {
            _ if from > to => 0,
            0 | 1 => distance.saturating_add(1),
            stride => distance / stride + 1,
        };
        Self { start, step: step as u64, count }
    }

    /// The value in an iteration, or what it would be.
    #[inline]
    pub(crate) fn value(self, iteration: u64) -> u64 {
        self.start.wrapping_add(iteration.wrapping_mul(self.step))
    }

    /// The inclusive bounds. With no iterations, the lower is one step past the upper.
    #[inline]
    pub(crate) fn bounds<V: Variable>(self) -> (V, V) {
        (V::narrow(self.start), V::narrow(self.value(self.count.wrapping_sub(1))))
    }

    /// At most `length` iterations, from number `first`.
    #[inline]
    pub(crate) fn part(self, first: u64, length: u64) -> Self {
        let first = first.min(self.count);
        Self { start: self.value(first), count: length.min(self.count - first), ..self }
    }

    /// One of `size` blocks that are as even as can be, and whether it has the last iteration. The split is
    /// that of the runtime's own static schedule.
    #[inline]
    pub(crate) fn block(self, index: u32, size: u32) -> (Self, bool) {
        let (index, size) = (u64::from(index), u64::from(size.max(1)));
        let (length, longer) = (self.count / size, self.count % size);
        let block =
            self.part(index * length + index.min(longer), length + u64::from(index < longer));
        (block, index + 1 == size.min(self.count))
    }
}

/// `enum sched_type`, as far as it makes a difference.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Static,
    StaticChunked,
    /// One chunk for each thread, which is a multiple of the size that is given.
    StaticSimd,
    Dynamic,
    Guided,
    GuidedSimd,
    Runtime,
    RuntimeSimd,
    Distribute,
    DistributeChunked,
}

impl Kind {
    /// The kind, and whether the loop is `ordered`. Bits 29 and 30 are for `monotonic`, which every loop
    /// is, and `nonmonotonic`. Bit 7 forbids a merging of chunks, which is never done.
    #[inline]
    pub(crate) fn decode(code: i32) -> (Self, bool) {
        let code = code & 0x7f;
        let is_ordered = (64..80).contains(&code);
        let kind = match if is_ordered { code - 32 } else { code } {
            33 => Self::StaticChunked,
            35 | 44 => Self::Dynamic,
            36 | 38 | 39 | 42 | 43 => Self::Guided,
            37 => Self::Runtime,
            45 => Self::StaticSimd,
            46 => Self::GuidedSimd,
            47 => Self::RuntimeSimd,
            91 => Self::DistributeChunked,
            92 => Self::Distribute,
            _ => Self::Static,
        };
        (kind, is_ordered)
    }
}
