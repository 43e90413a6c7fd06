//! The optimising way to a launch: the code of one element is flattened, and a loop nest is built around it.
//!
//! That code is the same text that a plain launch calls, accessors and guards included. So the two ways cannot
//! differ in what a kernel means.

use super::ENTRY;
use super::general::Sizes;
use super::parameter::{Form, Parameter, Pointer, Slot};
use super::support::Preamble;
use super::template::Values;
use crate::emit::Mapped;
use crate::front::read_kernel;
use crate::nest::{Nest, PARTIALS, PHASE};
use crate::ssa::{Function, Obstacle, Origin, Signature, Size, flatten, print};

/// A kernel that does the element whose position its last three parameters give.
pub(super) struct ElementCode<'a> {
    pub code: Mapped,
    pub parameters: &'a [Parameter],
    pub extent: [usize; 3],
    pub sizes: Sizes<'a>,
    pub preamble: Preamble<'a>,
}

impl ElementCode<'_> {
    /// An obstacle's place is in the user's text.
    pub fn flatten(&self) -> Result<Function, Obstacle> {
        let target = self.preamble.target;
        let before = self.preamble.before_element(&self.code.text);
        let program =
            read_kernel(&format!("{before}{}", self.code.text), target.fp64).map_err(|problem| {
                debug_assert!(problem.is_limit(), "we cannot read our own code: {problem:?}");

                Obstacle {
                    span: None,
                    text: if problem.is_limit() { "the kernel is too large" } else { "kernbind has a bug, and cannot read the code that it made; please report it" },
                }
            })?;
        let buffer = |own: &Parameter| {
            let Form::Pointer(pointer) = &own.form else {
                return None;
            };
            let origin = match pointer.is_filled {
                true => Origin::Filled,
                false => Origin::Parameter,
            };
            Some((
                own.identifier(),
                (pointer.bytes, pointer.count.clone(), origin),
            ))
        };
        let size = |side: usize| {
            Some(Size {
                name: self.sizes.variable(side)?.into(),
                most: side,
            })
        };
        let signature = Signature {
            extent: self.extent,
            sides: self.extent.map(size),
            sizes: self
                .sizes
                .stand_ins
                .iter()
                .copied()
                .filter_map(size)
                .collect(),
            buffers: self.parameters.iter().filter_map(buffer).collect(),
            target,
        };
        flatten(&program, &signature).map_err(|obstacle| Obstacle {
            span: obstacle
                .span
                .and_then(|span| self.code.origin(span.start.checked_sub(before.len())?)),
            ..obstacle
        })
    }
}

/// What a launch with sums of floats takes besides.
pub(super) fn reduction_parameters() -> [Parameter; 2] {
    let partials = Pointer::to(kernbind_types::Scalar::F32)
        .writable()
        .restrict(true);
    [
        (Slot::Partials, PARTIALS, partials.into()),
        (Slot::Phase, PHASE, "int".into()),
    ]
    .map(|(slot, name, form)| Parameter::called(slot, name, form))
}

/// Sets what `head.cl` needs for `parameters`.
pub(super) fn describe_head(values: &mut Values, parameters: &[Parameter]) {
    let declared = Vec::from_iter(parameters.iter().map(Parameter::declaration));
    let all = Some(declared.join(",\n")).filter(|all| !all.is_empty());
    values
        .set("ENTRY", ENTRY)
        .set("ATTRIBUTES", "")
        .set("PARAMETERS", all.as_deref().unwrap_or("void"))
        .lines(
            "LEADINGPARAMETERS",
            declared.into_iter().map(|line| line + ","),
        );
}

/// The whole program for `nest`. `values` has what its head needs, and `after` follows its function.
pub(super) fn write(nest: &Nest, mut values: Values, after: &str, preamble: Preamble) -> Mapped {
    let (printed, lanes) = (print(&nest.function, nest.dialect), nest.dialect.lanes);
    values
        .set("LANES", lanes.min(16))
        .set("BITS", 32 * lanes.min(16))
        .flag("VECTORS", lanes > 1)
        .flag("HINT", lanes > 1 && after.is_empty())
        .flag("ITEM", preamble.target.cpu && after.is_empty());
    let head = values.fill(include_str!("templates/head.cl"));
    let code = format!(
        "{}\n{head}{}}}\n{}",
        printed.declarations,
        printed.body,
        values.fill(after)
    );
    (preamble.before_nest(&code, lanes) + "\n" + &code).into()
}
