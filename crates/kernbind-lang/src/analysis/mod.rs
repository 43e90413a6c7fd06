//! What can be proved of a [`Program`](crate::ir::Program). Each analysis errs towards "may".

mod channels;
mod dependence;
mod effects;
mod effort;
mod footprint;
mod pointers;
mod ranges;
mod searches;
mod updates;

pub(crate) use channels::additions;
pub use channels::{Additions, Channels};
pub(crate) use dependence::Dependence;
pub(crate) use effects::Effects;
pub use effects::Usage;
pub use effort::USUAL_TRIP_COUNT;
pub(crate) use effort::effort;
pub(crate) use footprint::{Footprint, footprints};
pub(crate) use pointers::{Object, Pointers};
pub(crate) use ranges::{Interval, Ranges};
pub(crate) use searches::searches;
pub use searches::{Radius, Searches};
pub(crate) use updates::{Update, updates};
