//! The arguments of a kernel function as they are written, and what their names suggest.

use kernbind_types::text::limits;

use super::PROVISIONAL_ELEMENTS;
use super::binding::{Binding, MAX_BINDINGS, Tuple, ValueType};
use super::translation::Translated;
use crate::analysis::{Pointers, Ranges};
use crate::diagnostic::Diagnostic;
use crate::front::Facts;
use crate::ir::{Binary, Id, Op, Program, Space, Type, VariableId};
use crate::source::Span;

/// Suffixes of the arguments that describe the pointer after them, their types, and their methods.
const DESCRIPTIONS: [(&str, &str, &str); 16] = [
    ("length", "int", "len"),
    ("tuplesize", "int", "tuplesize"),
    ("stride_x", "int", "stride_x"),
    ("stride_y", "int", "stride_y"),
    ("stride_z", "int", "stride_z"),
    ("stride_offset", "int", "stride_offset"),
    ("offset", "int", "stride_offset"),
    ("res_x", "int", "xres"),
    ("res_y", "int", "yres"),
    ("res_z", "int", "zres"),
    ("voxelsize_x", "float", "voxelsize_x"),
    ("voxelsize_y", "float", "voxelsize_y"),
    ("voxelsize_z", "float", "voxelsize_z"),
    ("xformtoworld", "float", "xformtoworld"),
    ("xformtovoxel", "float", "xformtovoxel"),
    ("size", "int", RAMP_SIZE),
];
pub(super) const RAMP_SIZE: &str = "size";
pub(super) const LIST_OFFSETS: &str = "index";

pub(super) struct Argument<'a> {
    pub name: &'a str,
    /// The name, less the `_bound_` or `_array` that Houdini adds.
    pub stem: &'a str,
    pub ty: &'a Type,
    /// The number type that it has, or points to.
    pub value_type: Option<ValueType>,
    /// For a pointer, its address space.
    pub space: Option<Space>,
    /// The name in the `#ifdef HAS_name` around it.
    pub guard: Option<&'a str>,
    /// Whether the kernel uses it for more than a bound on the work-item's number.
    pub is_computed_with: bool,
    pub span: Span,
}

/// For each variable, whether it is used other than as a bound on something that follows the work-item's number.
fn computed_with(program: &Program, declared: &[Binding]) -> Vec<bool> {
    let facts = Facts::provisional(declared, PROVISIONAL_ELEMENTS);
    let ranges = Ranges::of(program, &Pointers::of(program), declared, &facts, false);
    let is_item = |id: Id| {
        let number = ranges.number(id);
        number.is_some_and(|number| (0..3).any(|axis| number.offset_along(axis).is_some()))
    };
    let nodes = program.reached_nodes();
    // Callees come first, so each parameter's uses are known before those of its arguments.
    let mut uses: Vec<usize> = vec![0; program.variables.len()];
    let variable = |id: Id| match program[id].op {
        Op::Variable(variable) => Some(variable.0),
        _ => None,
    };
    for id in nodes {
        let mut excused = Vec::new();
        match program.parts(id) {
            (Op::Binary(Binary::GreaterOrEqual | Binary::Less), &[item, bound])
            | (Op::Binary(Binary::LessOrEqual | Binary::Greater), &[bound, item])
                if is_item(item) =>
            {
                excused.push(bound)
            }
            (&Op::Call(callee), arguments) => {
                let pairs = arguments.iter().zip(&program[callee].parameters);
                excused.extend(
                    pairs
                        .filter(|(_, to)| uses[to.0] == 0)
                        .map(|(&from, _)| from),
                );
            }
            _ => variable(id).into_iter().for_each(|own| uses[own] += 1),
        }
        for own in excused
            .into_iter()
            .filter_map(|id| variable(program.unconverted(id)))
        {
            uses[own] -= 1;
        }
    }
    uses.into_iter().map(|count| count > 0).collect()
}

impl<'a> Argument<'a> {
    pub fn list(function: &'a Translated, declared: &[Binding]) -> Result<Vec<Self>, Diagnostic> {
        let program = &function.program;
        let (parameters, is_used) = (
            &program[program.entry].parameters,
            computed_with(program, declared),
        );
        if let Some(&extra) = parameters.get(MAX_BINDINGS) {
            return Err(limits::exceeded(
                program[extra].span,
                MAX_BINDINGS,
                "arguments",
            ));
        }
        let argument = |(&parameter, guard): (&VariableId, &'a Option<crate::ir::Name>)| {
            let own = &program[parameter];
            let (stem, pointee) = (
                own.name.strip_prefix("_bound_").unwrap_or(&own.name),
                own.ty.ty.pointee(),
            );
            Self {
                name: &own.name,
                stem: stem.strip_suffix("_array").unwrap_or(stem),
                ty: &own.ty.ty,
                value_type: match *pointee.map_or(&own.ty.ty, |pointee| &pointee.ty) {
                    Type::Number(scalar, lanes) => Some(ValueType {
                        scalar,
                        tuple: Tuple::Of(lanes),
                    }),
                    _ => None,
                },
                space: pointee.and_then(|pointee| pointee.space),
                guard: guard.as_deref(),
                is_computed_with: is_used[parameter.0],
                span: own.span,
            }
        };
        Ok(parameters
            .iter()
            .zip(&function.guards)
            .map(argument)
            .collect())
    }

    pub fn is_pointer(&self) -> bool {
        self.space.is_some()
    }

    /// The method that it looks like it stands for.
    pub fn describes(&self) -> Option<&'static str> {
        self.description().map(|(_, method)| method)
    }

    /// Whether it describes something, and is called after `pointer` or after nothing at all.
    pub fn is_named_for(&self, pointer: &Self) -> bool {
        self.description().is_some_and(|(prefix, _)| {
            let [prefix, name] =
                [prefix, pointer.stem].map(|word| word.trim_matches('_').to_lowercase());
            let name = name.trim_end_matches("_vals");
            prefix.is_empty() || prefix == name
        })
    }

    /// The method of a volume that it stands for with no prefix, as `stride_x` does.
    pub fn bare_volume_method(&self) -> Option<&'static str> {
        let others = ["length", "tuplesize", "offset", RAMP_SIZE, LIST_OFFSETS];
        let (prefix, method) = self.description()?;
        (prefix.is_empty() && !others.contains(&self.stem)).then_some(method)
    }

    /// The start of its name, and the method that the rest stands for.
    fn description(&self) -> Option<(&'a str, &'static str)> {
        let is_float = self.value_type?.scalar.is_float();
        let prefix = |suffix: &str| {
            let prefix = self.stem.strip_suffix(suffix);
            prefix.filter(|prefix| prefix.is_empty() || prefix.ends_with('_'))
        };
        if self.is_pointer() {
            return Some((prefix(LIST_OFFSETS).filter(|_| !is_float)?, LIST_OFFSETS));
        }
        DESCRIPTIONS
            .iter()
            .filter(|&&(_, family, _)| is_float == (family == "float"))
            .find_map(|&(suffix, _, method)| Some((prefix(suffix)?, method)))
    }
}
