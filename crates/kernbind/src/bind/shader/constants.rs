//! Where each of a shader's constants gets its value.

use kernbind_plan::shading::{Bound, Constant};
use kernbind_types::{Resource, ResourceKind};

use crate::bind::matching::Matched;
use crate::error::Result;

/// The argument for a `cbuffer`, in work of `size`.
pub(super) fn constants(step: &Matched, resource: &Resource, size: [usize; 3]) -> Result<Bound> {
    let ResourceKind::Constants {
        size: bytes,
        members,
    } = &resource.kind
    else {
        return Err(kernbind_plan::Launch::lacks_data(step.name).into());
    };
    let mut values = Vec::new();
    for (member, number) in members
        .iter()
        .filter(|own| own.used)
        .filter_map(|own| Some((own, step.binding_for(&own.name)?)))
    {
        let binding = &step.kernel.bindings[number];
        let sides = |axes: std::ops::Range<usize>| {
            Constant::Fixed(size[axes].iter().map(|&side| side as f64).collect())
        };
        let value = match step.call.global_of(binding) {
            Some("Time") => Constant::Time,
            Some("TimeInc") => Constant::TimeStep,
            Some("Frame") => Constant::Frame,
            Some("Iteration") => Constant::Iteration(step.counter),
            Some("xres") => sides(0..1),
            Some("yres") => sides(1..2),
            Some("zres") => sides(2..3),
            Some(_) => sides(0..3),
            None => Constant::Parm(step.parm(number)?.0, binding.value_type.scalar),
        };
        values.push((member.numbers.clone(), value));
    }
    Ok(Bound::Constants(*bytes, values))
}
