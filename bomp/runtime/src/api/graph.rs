//! Tasks with dependences on borrowed data.
//!
//! # Why no two tasks have conflicting references
//!
//! 1. A [`Data`] has the only borrow of its value, until the graph has waited for all its tasks.
//! 2. A task gets references only to the data that it names, and cannot keep them.
//! 3. It names a `Data` by `&` to read it and by `&mut` to write it, so never both ways.
//! 4. The runtime orders tasks that name one address, unless both read it, if they are siblings. They
//!    are: a `Data` is branded with its graph, and the graph checks which task calls it.

use core::fmt;
use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use super::region::in_team;
use super::tasks::{group, spawn_caught};
use super::unwind::Panics;
use crate::constructs::task;
use crate::dependences::{Access, Dependences};
use crate::install::current;

/// The compiler can neither shorten nor lengthen it.
type Invariant<'a> = PhantomData<fn(&'a ()) -> &'a ()>;

/// Makes the tasks of a [`graph`]. They may borrow what lasts for `'env`.
pub struct Graph<'graph, 'env> {
    panics: *const Panics,
    /// The task that runs the graph's body.
    parent: *const (),
    lifetimes: PhantomData<(Invariant<'graph>, Invariant<'env>)>,
}

/// A value that a [`Graph`] has borrowed, and lends to the tasks that name it.
pub struct Data<'graph, T: ?Sized> {
    value: NonNull<T>,
    /// What its dependences are on.
    address: usize,
    borrow: PhantomData<(Invariant<'graph>, *mut T)>,
}

impl fmt::Debug for Graph<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").finish_non_exhaustive()
    }
}

impl<T: ?Sized> fmt::Debug for Data<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Data").finish_non_exhaustive()
    }
}

/// Runs `body`, and waits for the tasks that it makes. Each task names what it reads and what it writes,
/// and the result is as if they had run one by one, in the order in which they were made.
///
/// The tasks are shared as those of a [`scope`](crate::scope) are.
///
/// ```
/// # #[cfg(feature = "std")] {
/// let (mut a, mut b, mut sum) = (1, 2, 0);
/// bomp::graph(|graph| {
///     let [mut a, mut b, mut sum] = [&mut a, &mut b, &mut sum].map(|value| graph.data(value));
///     graph.spawn(&mut a, |a| *a *= 10); // These two may run at once,
///     graph.spawn(&mut b, |b| *b *= 100);
///     graph.spawn((&a, &b, &mut sum), |(a, b, sum)| *sum = a + b); // and this follows both.
/// });
/// assert_eq!(sum, 210);
/// # }
/// ```
///
/// A task cannot write what it says that it reads, or name one value twice if it writes it:
///
/// ```compile_fail,E0594
/// let mut a = 1;
/// bomp::graph(|graph| graph.spawn(&graph.data(&mut a), |a| *a = 2));
/// ```
///
/// ```compile_fail,E0502
/// let mut a = 1;
/// bomp::graph(|graph| {
///     let mut a = graph.data(&mut a);
///     graph.spawn((&a, &mut a), |(old, new)| *new = *old);
/// });
/// ```
///
/// It cannot keep a reference, and nothing reaches the value but through a task:
///
/// ```compile_fail,E0521
/// let (mut a, mut kept) = (1, None);
/// let slot = &mut kept;
/// bomp::graph(|graph| graph.spawn(&mut graph.data(&mut a), move |a| *slot = Some(a)));
/// ```
///
/// ```compile_fail,E0506
/// let mut a = 1;
/// bomp::graph(|graph| {
///     graph.spawn(&graph.data(&mut a), |_| {});
///     a = 2;
/// });
/// ```
///
/// The value outlasts the graph, belongs to no other, and can be shared if tasks read it:
///
/// ```compile_fail,E0597
/// bomp::graph(|graph| {
///     let mut local = 1;
///     graph.spawn(&graph.data(&mut local), |_| {});
/// });
/// ```
///
/// ```compile_fail,E0521
/// let mut a = 1;
/// bomp::graph(|outer| {
///     let mut a = outer.data(&mut a);
///     bomp::graph(|inner| inner.spawn(&mut a, |a| *a = 2));
/// });
/// ```
///
/// ```compile_fail,E0277
/// let mut a = std::cell::Cell::new(1);
/// bomp::graph(|graph| graph.spawn(&graph.data(&mut a), |a| a.set(2)));
/// ```
///
/// # Panics
///
/// With feature `std`, the first panic of `body` or a task goes on here. Tasks that had not begun are
/// dropped, so none sees what another left half done.
pub fn graph<'env, R>(body: impl for<'graph> FnOnce(&Graph<'graph, 'env>) -> R) -> R {
    in_team(current(), |member| {
        group(member, |panics| {
            body(&Graph { panics, parent: task::identity(member), lifetimes: PhantomData })
        })
    })
}

impl<'graph, 'env> Graph<'graph, 'env> {
    /// Borrows a value until the graph ends.
    pub fn data<T: ?Sized>(&self, value: &'env mut T) -> Data<'graph, T> {
        // A value of no size may have any other's address, so all those count as the graph itself.
        let address = if size_of_val(value) == 0 {
            ptr::from_ref(self).addr()
        } else {
            ptr::from_mut(value).addr()
        };
        Data { value: value.into(), address, borrow: PhantomData }
    }

    /// Makes a task that runs after the earlier ones which write what it names, or read what it writes.
    ///
    /// `uses` is a `&Data` to read, a `&mut Data` to write, or a tuple of up to eight such. The task gets
    /// references to the values, in the same shape.
    ///
    /// # Panics
    ///
    /// If the caller is not the task that runs the graph's body.
    pub fn spawn<U: Uses<'graph>>(
        &self,
        uses: U,
        task: impl for<'task> FnOnce(<U as Lends<'task>>::References) + Send + 'env,
    ) {
        let (member, panics, uses) = (current(), self.panics, Named(uses));
        assert!(
            task::identity(member) == self.parent,
            "a graph was used inside a task or an inner region"
        );
        let pointers = uses.0.pointers();
        // SAFETY: the task can be sent, `Uses` holds only for values that can, and all last for `'env`. The
        // graph's group waits for the task, and keeps the panics until then. The top of this file says why
        // the references do not conflict.
        unsafe {
            let body = move || _ = (!(*panics).is_any()).then(|| task(U::lend(pointers)));
            spawn_caught(member, panics, body, Some(&uses));
        }
    }
}

/// What a task gets for the data that it names. `Outlives` tells the compiler that the values outlast `'task`.
pub trait Lends<'task, Outlives = &'task Self> {
    type References;
}

/// The data that a task names. Other crates cannot name this trait, so cannot implement it.
#[diagnostic::on_unimplemented(
    message = "a task names a `&Data`, a `&mut Data` or a tuple of them"
)]
pub trait Uses<'graph>: for<'task> Lends<'task> {
    /// How many values.
    const COUNT: usize;
    type Pointers;

    fn dependence(&self, index: usize) -> (usize, Access);

    fn pointers(&self) -> Self::Pointers;

    /// # Safety
    ///
    /// For `'task`, the values last, nothing else writes any, and nothing else reads those that are written.
    unsafe fn lend<'task>(pointers: Self::Pointers) -> <Self as Lends<'task>>::References;
}

struct Named<U>(U);

impl<'graph, U: Uses<'graph>> Dependences for Named<U> {
    fn count(&self) -> usize {
        U::COUNT
    }

    fn get(&self, index: usize) -> (usize, Access) {
        self.0.dependence(index)
    }
}

macro_rules! single {
    ($access:ident, $bound:ident $(, $mutable:tt)?) => {
        impl<'task, T: ?Sized> Lends<'task> for &$($mutable)? Data<'_, T> {
            type References = &'task $($mutable)? T;
        }

        impl<'graph, T: ?Sized + $bound> Uses<'graph> for &$($mutable)? Data<'graph, T> {
            const COUNT: usize = 1;
            type Pointers = NonNull<T>;

            fn dependence(&self, _: usize) -> (usize, Access) {
                (self.address, Access::$access)
            }

            fn pointers(&self) -> NonNull<T> {
                self.value
            }

            unsafe fn lend<'task>(value: NonNull<T>) -> <Self as Lends<'task>>::References {
                // SAFETY: the pointer came from a `&mut T`, and the caller excludes a conflict.
                unsafe { &$($mutable)? *value.as_ptr() }
            }
        }
    };
}

single!(Read, Sync);
single!(Write, Send, mut);

macro_rules! tuples {
    ($(($($name:ident $field:tt),+))+) => {$(
        impl<'task, $($name: Lends<'task>),+> Lends<'task> for ($($name,)+) {
            type References = ($($name::References,)+);
        }

        impl<'graph, $($name: Uses<'graph>),+> Uses<'graph> for ($($name,)+) {
            const COUNT: usize = 0 $(+ $name::COUNT)+;
            type Pointers = ($($name::Pointers,)+);

            fn dependence(&self, index: usize) -> (usize, Access) {
                $(let Some(index) = index.checked_sub($name::COUNT) else {
                    return self.$field.dependence(index);
                };)+
                unreachable!("{index} past the last dependence")
            }

            fn pointers(&self) -> Self::Pointers {
                ($(self.$field.pointers(),)+)
            }

            unsafe fn lend<'task>(pointers: Self::Pointers) -> <Self as Lends<'task>>::References {
                // SAFETY: the conditions are the same.
                unsafe { ($($name::lend(pointers.$field),)+) }
            }
        }
    )+};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
