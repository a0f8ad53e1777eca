//! The control variables of a task.

use bomp_backend::TaskControls;

/// The control variables of a task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Controls {
    /// Those that the backend knows.
    pub task: TaskControls,
    /// *def-allocator-var*.
    pub allocator: usize,
}
