//! Open MPI's Modular Component Architecture: a component's parameters, how components are named,
//! and how one is chosen.
//!
//! # Parameters
//!
//! ```
//! use ucs_config::mca::{self, Descriptor, Named};
//! use ucs_config::{Field, table};
//!
//! table! {
//!     struct Tcp("") {
//!         buffer: i32 = Field::new("sndbuf", "0"),
//!         warns: bool = Field::new("warn", "false"),
//!     }
//! }
//!
//! let named = |name| Named::new(name, 1, 0, 0);
//! let tcp = Descriptor::new(named("opal"), named("btl"), named("tcp"));
//! let file = mca::file("mca-params.conf", "btl = self,tcp\nbtl_tcp_warn = enabled\nbtl_tcp_sndbuf = 1");
//! let source = mca::arguments(&["-n", "4", "--mca", "btl_tcp_sndbuf", "64k"]).chain(file);
//!
//! let mut config = tcp.parameters::<Tcp>("OMPI_MCA_")?;
//! config.load(source.clone())?;
//! assert_eq!((config.buffer, config.warns), (65536, true));
//! assert!(!tcp.selection("OMPI_MCA_", source).unwrap().allows("sm"));
//! # Ok::<(), ucs_config::Error<'static>>(())
//! ```
//!
//! With `std`, `System` finds the files and the environment as Open MPI does. In whatever order they
//! are loaded, each of these sources beats those before it: files, tune files, the environment,
//! arguments, the override file, [`Config::set`](crate::Config::set). Pairs stand with the source of
//! the value that they replace, short of the override file.
//!
//! # Choosing a component
//!
//! ```
//! use ucs_config::mca::{Component, Descriptor, Named, Selection, select};
//!
//! const TIMER: Descriptor = Descriptor::new(
//!     Named::new("opal", 4, 1, 0),
//!     Named::new("timer", 2, 0, 0),
//!     Named::new("", 0, 0, 0),
//! );
//! let components = [
//!     Component::new(TIMER.component(Named::new("tsc", 1, 0, 0)).priority(90), || None),
//!     Component::new(TIMER.component(Named::new("hpet", 1, 0, 0)).priority(50), || Some(14)),
//!     Component::new(TIMER.component(Named::new("pit", 1, 0, 0)).priority(10), || Some(1)),
//! ];
//!
//! // The best one declines, so the next is taken.
//! let (chosen, megahertz) = select(&components, Selection::ALL)?;
//! assert_eq!((chosen.component.name, megahertz), ("hpet", 14));
//! assert_eq!(select(&components, Selection::parse("^hpet")?)?.1, 1);
//! assert!(select(&components, Selection::parse("rtc")?).is_err());
//! # Ok::<(), ucs_config::mca::SelectError<'static>>(())
//! ```

mod component;
mod descriptor;
mod parameters;
mod selection;
mod source;
#[cfg(feature = "std")]
mod system;

pub use component::{Component, select};
pub use descriptor::{Descriptor, Named, Version};
pub use selection::{SelectError, Selection};
pub use source::{arguments, file};
#[cfg(feature = "std")]
pub use system::System;
