//! How far from its own element a kernel reads a grid.

use super::{Interval, Ranges};
use crate::ir::{Op, Program};
use crate::kernel::{Access, Binding, Kind};
use crate::source::Span;

/// One read by index or position.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    pub binding: usize,
    pub span: Span,
    /// Along each axis, the offsets from the element's own position, if it follows that.
    pub offsets: [Option<Interval>; 3],
}

impl Footprint {
    /// The farthest that it may be along `axis`.
    pub fn radius(&self, axis: usize) -> Option<usize> {
        self.offsets[axis].and_then(|offsets| offsets.magnitude().try_into().ok())
    }
}

/// The reads of grids. `runs_alike` says whether a binding's y runs the way that `@iy` does.
pub(crate) fn footprints(
    program: &Program,
    ranges: &Ranges,
    bindings: &[Binding],
    runs_alike: impl Fn(Kind) -> bool,
) -> Vec<Footprint> {
    let footprint = |id| {
        let (&Op::Access(binding, method), arguments) = program.parts(id) else {
            return None;
        };
        let kind = bindings[binding].kind;
        if method.access != Access::ReadIndexed || !kind.is_grid() || ranges.is_unreachable(id) {
            return None;
        }
        // Only whole positions are followed. A sample may be anywhere.
        let coordinates: Vec<_> = match method.takes {
            "iii" | "j" => arguments
                .iter()
                .flat_map(|&argument| ranges.numbers(argument))
                .collect(),
            _ => Vec::new(),
        };
        let offsets = [0, 1, 2].map(|axis| match coordinates.get(axis) {
            _ if axis == 2 && kind == Kind::Layer => Some(Interval::of(0)),
            Some(coordinate) if axis != 1 || runs_alike(kind) => coordinate.offset_along(axis),
            _ => None,
        });
        Some(Footprint {
            binding,
            span: program[id].span,
            offsets,
        })
    };
    program
        .reached_nodes()
        .into_iter()
        .filter_map(footprint)
        .collect()
}
