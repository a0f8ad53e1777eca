//! [`Parallel`] as a thread pool for `orx-parallel`.

use core::num::NonZero;

use super::parallel::Parallel;
use super::tasks::{Scope, scope};

impl<'s, 'env, 'scope> orx_parallel::Scope<'s, 'env, 'scope> for &'s Scope<'scope> {
    fn run<W>(self, work: W)
    where
        'scope: 's,
        'env: 'scope + 's,
        W: FnOnce() + Send + 'scope + 'env,
    {
        self.spawn(|_| work());
    }
}

/// Runs the iterators of `orx-parallel` on this runtime's threads.
///
/// ```
/// # #[cfg(feature = "std")] {
/// use orx_parallel::{IterIntoParIter, Par, Runner};
///
/// let runner = Runner::fixed_with_pool(bomp::Parallel::new());
/// let numbers = std::iter::successors(Some(1_u32), |n| n.checked_mul(3));
/// assert_eq!(numbers.iter_into_par().runner(runner).filter(|n| n % 10 == 1).count(), 6);
/// # }
/// ```
impl orx_parallel::ThreadPool for Parallel {
    type ScopeRef<'s, 'env, 'scope>
        = &'s Scope<'scope>
    where
        'scope: 's,
        'env: 'scope + 's;

    fn scope<'env, 'scope, F>(&'env self, body: F)
    where
        'env: 'scope,
        for<'s> F: FnOnce(&'s Scope<'scope>) + Send,
    {
        self.single(|| scope(body));
    }

    fn max_num_threads(&self) -> NonZero<usize> {
        NonZero::new(self.size() as usize).unwrap_or(NonZero::<usize>::MIN)
    }
}
