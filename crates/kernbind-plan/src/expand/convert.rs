//! Brings a value into another storage, and keeps the halo of a bordered one up to date.

use std::sync::Arc;

use kernbind_lang::{Domain, Encoding, Kernel, Linear, Options, Storage, Write};

use super::{Expander, Operand, internal_kernel, internal_launch};
use crate::error::Result;
use crate::graph::BufferId;
use crate::operation::Operation;
use crate::value::Value;

/// The longest pattern that a device can fill with.
const LONGEST_PATTERN: usize = 128;

pub(super) fn copies(from: &[BufferId], to: &[BufferId]) -> impl Iterator<Item = Operation> {
    let pairs = from.iter().zip(to);
    pairs.map(|(&from, &to)| Operation::Copy { from, to })
}

/// The bytes whose repetition is `value` in `storage`, if it has only its default so far and there are such.
fn fill_pattern(value: &Value, storage: Storage) -> Option<Vec<u8>> {
    let (Storage::Default(_), Storage::Linear(linear)) = (value.storage, storage) else {
        return None;
    };
    let is_first = |number: &f64| number.to_bits() == value.fill[0].to_bits();
    let numbers = match value.fill.iter().all(is_first) {
        true => &value.fill[..1],
        false if linear.channels == value.fill.len() => &value.fill,
        false => return None,
    };
    let pattern = linear.scalar.encode(numbers);
    let fits = pattern.len().is_power_of_two() && pattern.len() <= LONGEST_PATTERN;
    (fits && linear.encoding == Encoding::Plain).then_some(pattern)
}

impl Expander {
    pub(super) fn convert(&mut self, [from, to]: [Value; 2]) -> Result<Vec<Operation>> {
        let size = from.extent();
        if size.contains(&0) {
            return Ok(Vec::new());
        } else if let Some(pattern) = fill_pattern(&from, to.storage) {
            let buffer = to.buffers[0];
            return Ok(vec![Operation::Fill { buffer, pattern }]);
        } else if from.storage == to.storage {
            return Ok(copies(&from.buffers, &to.buffers).collect());
        }
        let fill: Vec<String> = from.fill.iter().map(f64::to_string).collect();
        let default = matches!(from.storage, Storage::Default(_))
            .then(|| format!("volume &data float? val={{{}}}", fill.join(",")));
        let source = include_str!("../../kernels/convert.cl");
        let kernel = kernel("convert", source, default)?;
        let operand = Operand {
            identity: 0,
            to_world: None,
            window: None,
            value: Value {
                size,
                list: None,
                ..from
            },
            write: Write::Fresh(to.storage),
            written: to.buffers.clone(),
        };
        let label = format!("convert {}", to.label());
        let launch = internal_launch(
            &mut self.graph,
            label,
            kernel,
            [operand],
            Domain::Volume(size),
        )?;
        Ok([launch, self.refresh_halo(&to)?].concat())
    }

    /// Repeats the edge of `value` in its halo, if it has one.
    pub(super) fn refresh_halo(&mut self, value: &Value) -> Result<Vec<Operation>> {
        let Some(linear) = value.linear().filter(|linear| {
            *linear == Linear::bordered(linear.scalar, linear.channels, value.size)
                && linear.offset > 0
        }) else {
            return Ok(Vec::new());
        };
        let binding = format!("volume &data {}?", linear.scalar.opencl_name());
        let source = include_str!("../../kernels/border.cl");
        let kernel = kernel("border", source, Some(binding))?;
        let outer = (value.size).map(|extent| if extent > 1 { extent + 2 } else { 1 });
        let axes = (0..3).filter(|&axis| value.size[axis] > 1);
        let cells = axes.map(|axis| 2 * outer[(axis + 1) % 3] * outer[(axis + 2) % 3]);
        let (label, domain) = (
            format!("border of {}", value.label()),
            Domain::Elements(cells.sum()),
        );
        let operand = Operand::in_place(0, value.clone());
        internal_launch(&mut self.graph, label, kernel, [operand], domain)
    }
}

/// One of the planner's own kernels, with `binding` in place of its own.
fn kernel(name: &'static str, source: &str, binding: Option<String>) -> Result<Arc<Kernel>> {
    let options = Options {
        bindings: binding.into_iter().collect(),
        ..Options::default()
    };
    internal_kernel(name, source, options)
}
