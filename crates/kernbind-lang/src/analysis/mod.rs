//! What can be proved of a [`Program`](crate::ir::Program). Each analysis errs towards "may".

mod channels;
mod dependence;
mod effects;
mod effort;
mod footprint;
mod pointers;
mod ranges;
mod updates;

pub use channels::Additions;
pub(crate) use channels::additions;
pub(crate) use dependence::Dependence;
pub(crate) use effects::Effects;
pub use effects::Usage;
pub(crate) use effort::effort;
pub(crate) use footprint::{Footprint, footprints};
pub(crate) use pointers::{Object, Pointers};
pub(crate) use ranges::{Interval, Ranges};
pub(crate) use updates::{Update, updates};
