//! What a whole job used. Samples are added as they come, and none is kept.

mod jobs;
mod report;
mod series;
mod svg;
mod totals;

pub use svg::SvgFile;
pub use totals::Summary;
