//! Tables of settings.

mod config;
mod declare;
mod field;
pub mod group;
mod load;
pub(crate) mod name;
pub(crate) mod node;
mod print;
pub(crate) mod schema;
mod setting;

pub use config::Config;
pub(crate) use config::Mca;
pub use declare::Table;
pub use field::Field;
pub use name::MAX_NAME;
pub use print::PrintFlags;
pub use setting::Setting;
