//! Changes to a [`Program`](crate::ir::Program). Each rests only on what an analysis proved.

mod bind;
mod check;
mod define;
mod guard;
mod lift;
mod nvidia;
mod split;
mod wrap;

pub(crate) use bind::bind_parameters;
pub(crate) use check::Checks;
pub(crate) use define::define_values;
pub(crate) use guard::guard;
pub(crate) use lift::lift;
pub(crate) use nvidia::avoid_nvidias_faults;
pub(crate) use split::split_positions;
pub(crate) use wrap::wrap_overflows;
