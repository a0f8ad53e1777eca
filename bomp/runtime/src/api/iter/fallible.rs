//! What the `try_` methods take.

use core::convert::Infallible;
use core::ops::ControlFlow::{self, Break, Continue};

/// `Option`, `Result` or `ControlFlow`. The standard library's trait for those is not stable.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an `Option`, a `Result` or a `ControlFlow`"
)]
pub trait Try {
    /// What it holds after a success.
    type Output;
    /// What it holds after a failure.
    type Residual;

    fn branch(self) -> ControlFlow<Self::Residual, Self::Output>;

    fn from_branch(branch: ControlFlow<Self::Residual, Self::Output>) -> Self;
}

impl<T> Try for Option<T> {
    type Output = T;
    type Residual = Option<Infallible>;

    fn branch(self) -> ControlFlow<Self::Residual, T> {
        self.map_or(Break(None), Continue)
    }

    fn from_branch(branch: ControlFlow<Self::Residual, T>) -> Self {
        branch.continue_value()
    }
}

impl<T, E> Try for Result<T, E> {
    type Output = T;
    type Residual = E;

    fn branch(self) -> ControlFlow<E, T> {
        self.map_or_else(Break, Continue)
    }

    fn from_branch(branch: ControlFlow<E, T>) -> Self {
        match branch {
            Continue(output) => Ok(output),
            Break(error) => Err(error),
        }
    }
}

impl<B, C> Try for ControlFlow<B, C> {
    type Output = C;
    type Residual = B;

    fn branch(self) -> Self {
        self
    }

    fn from_branch(branch: Self) -> Self {
        branch
    }
}
