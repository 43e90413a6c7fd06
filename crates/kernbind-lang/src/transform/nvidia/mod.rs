//! Other spellings of what NVIDIA's compiler gets wrong.

mod divide;
mod pad;

use crate::ir::Program;

pub(crate) fn avoid_nvidias_faults(program: &mut Program) {
    divide::divide_by_lanes(program);
    pad::pad_tables(program);
}
