//! The `depend` clauses of a task, as a front end gives them.

/// The address that stands for `omp_all_memory`.
pub(crate) const ALL_MEMORY: usize = 0;

/// How a task uses an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `in`.
    Read,
    /// `out`, `inout`, and `mutexinoutset`, for which the order of creation is one that is allowed.
    Write,
    /// `inoutset`.
    Set,
}

/// A dependence's type as the program wrote it, for a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are the specification's")]
pub enum Declared {
    In,
    Out,
    InOut,
    MutexInOutSet,
    InOutSet,
}

/// A task's `depend` clauses.
pub trait Dependences {
    /// How many there are.
    fn count(&self) -> usize;

    /// One of them. Address zero, when written, is all memory.
    fn get(&self, index: usize) -> (usize, Access);

    /// The type of one of them, as far as the front end knows it.
    fn declared(&self, index: usize) -> Declared {
        [Declared::In, Declared::InOut, Declared::InOutSet][self.get(index).1 as usize]
    }

    /// Whether one is on all memory.
    fn covers_all_memory(&self) -> bool {
        (0..self.count()).any(|index| self.get(index) == (ALL_MEMORY, Access::Write))
    }
}
