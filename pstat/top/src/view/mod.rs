//! Samples as tables, and the interactive view of them.

mod layout;
mod page;
mod ranks;
mod screen;
mod table;
mod threads;

pub use layout::{Layout, Sort, View};
pub use page::{page, warning_text, warnings};
pub use screen::Screen;
pub use table::{Column, lines};
