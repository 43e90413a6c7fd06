//! Works out the bindings of a plain kernel function from its arguments' order, types and names.

use std::ops::Range;

use kernbind_types::Scalar;

use super::binding::{Binding, Kind, Tuple, ValueType};
use crate::diagnostic::Diagnostic;
use crate::syntax::{Function, Tokens};

/// One argument of a kernel function. The generator turns it into a local variable.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub declaration: Range<usize>,
    pub name: usize,
    pub role: Role,
    /// The name in the `#ifdef HAS_name` around it.
    pub guard: Option<String>,
}

/// What an argument receives. Numbers are those of bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A method of a binding that takes no arguments.
    Method(usize, &'static str),
    Data(usize),
    Offsets(usize),
    Image(usize),
    /// An `@` global.
    Global(&'static str),
    WorksetBegin,
    WorksetLength,
    /// Houdini's noise table, which our noise does without.
    Null,
}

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
const RAMP_SIZE: &str = "size";
const LIST_OFFSETS: &str = "index";

/// An argument as it is written.
struct Argument<'a> {
    declaration: Range<usize>,
    name: usize,
    /// The name, less the `_bound_` or `_array` that Houdini adds.
    stem: &'a str,
    value_type: Option<ValueType>,
    pointer: bool,
    guard: Option<String>,
}

/// Reads the arguments of one kernel function after another, gathering their bindings.
pub(super) struct Reader<'a> {
    pub tokens: &'a Tokens,
    pub wide: bool,
    pub on_images: bool,
    pub bindings: Vec<Binding>,
}

impl<'a> Reader<'a> {
    pub fn parameters(&mut self, function: Function) -> Result<Vec<Parameter>, Diagnostic> {
        let arguments = self.arguments(function)?;
        let mut roles: Vec<Option<Role>> = vec![None; arguments.len()];
        if let [begin, length, ..] = arguments.as_slice()
            && let Some(prefix) = length.stem.strip_suffix("length")
            // Constraint solvers run a graph's colours as worksets, and name the start an offset.
            && (begin.stem.strip_suffix("begin") == Some(prefix)
                || (begin.stem, prefix) == ("color_offset", "color_"))
        {
            roles[..2].copy_from_slice(&[Some(Role::WorksetBegin), Some(Role::WorksetLength)]);
        }
        let has_volumes = arguments
            .iter()
            .any(|argument| self.describes(argument) == Some("stride_x"));
        let mut inputs = 0;
        for (position, argument) in arguments.iter().enumerate() {
            let next = arguments.get(position + 1);
            if argument.stem == "theXNoise" {
                roles[position] = Some(Role::Null);
            } else if self.has_word(argument, &["image2d_t"]) {
                roles[position] = Some(self.image(argument, &mut inputs)?);
            } else if argument.pointer
                && !(self.describes(argument).is_some() && next.is_some_and(|next| next.pointer))
            {
                self.pointer(&arguments[..=position], &mut roles, has_volumes)?;
            }
        }
        let mut parameters = Vec::new();
        for (position, (argument, role)) in arguments.into_iter().zip(roles.clone()).enumerate() {
            let after_output = matches!(roles.first(), Some(&Some(Role::Image(first))) if self.bindings[first].written);
            let role = match role {
                Some(role) => role,
                None => self.value(&argument, position == 1 && after_output)?,
            };
            let Argument {
                declaration,
                name,
                guard,
                ..
            } = argument;
            parameters.push(Parameter {
                declaration,
                name,
                role,
                guard,
            });
        }
        Ok(parameters)
    }

    /// Splits the list at its commas, noting the `#ifdef HAS_name` that each argument is in.
    fn arguments(&self, function: Function) -> Result<Vec<Argument<'a>>, Diagnostic> {
        let tokens = self.tokens;
        let close = tokens
            .closing(function.name + 1)
            .unwrap_or(function.name + 1);
        let (mut arguments, mut guards) = (Vec::new(), Vec::<Option<String>>::new());
        let mut current: Option<(Range<usize>, Option<String>)> = None;
        for index in tokens.top_level(function.name + 2..close).chain([close]) {
            if !tokens[index].in_directive && index != close && !tokens[index].is(",") {
                let guard = || guards.iter().flatten().last().cloned();
                current.get_or_insert_with(|| (index..index, guard())).0.end = index + 1;
            } else if !tokens[index].in_directive {
                let written = current
                    .take()
                    .filter(|(declaration, _)| declaration.len() > 1);
                arguments.extend(
                    written
                        .map(|(declaration, guard)| self.argument(declaration, guard))
                        .transpose()?,
                );
            } else if tokens[index].starts_line {
                let line = &tokens[index + 1..tokens.line_end(index)];
                let guard = line
                    .iter()
                    .find_map(|token| token.text.strip_prefix("HAS_"));
                match line.first().map_or("", |word| &word.text) {
                    "ifdef" | "if" => guards.push(guard.map(str::to_owned)),
                    "ifndef" => guards.push(None),
                    "else" | "elif" => drop(guards.last_mut().map(Option::take)),
                    "endif" => drop(guards.pop()),
                    _ => {}
                }
            }
        }
        Ok(arguments)
    }

    fn argument(
        &self,
        declaration: Range<usize>,
        guard: Option<String>,
    ) -> Result<Argument<'a>, Diagnostic> {
        let name = declaration.end - 1;
        let words = &self.tokens[declaration.start..name];
        let last = &self.tokens[name];
        if !last.is_identifier() || words.iter().any(|token| token.in_directive) {
            return Err(Diagnostic::at(
                self.tokens.span(declaration),
                "this argument is not understood",
            )
            .help("write it as `float gain` or `global float *height`, with a comma after it"));
        }
        let unsigned = words.iter().any(|token| token.is("unsigned"));
        let value_type = words.iter().find_map(|token| match unsigned {
            true => ValueType::parse(&format!("u{}", token.text), self.wide),
            false => ValueType::parse(&token.text, self.wide),
        });
        let stem = last.text.strip_prefix("_bound_").unwrap_or(&last.text);
        Ok(Argument {
            declaration,
            name,
            stem: stem.strip_suffix("_array").unwrap_or(stem),
            value_type: value_type.or(ValueType::parse("uint", false).filter(|_| unsigned)),
            pointer: words.iter().any(|token| token.is("*")),
            guard,
        })
    }

    fn has_word(&self, argument: &Argument, words: &[&str]) -> bool {
        self.tokens[argument.declaration.clone()]
            .iter()
            .any(|token| token.is_any(words))
    }

    /// The method that `argument` looks like it stands for.
    fn describes(&self, argument: &Argument) -> Option<&'static str> {
        let is_float = argument.value_type?.scalar.is_float();
        let ends_with = |suffix: &str| {
            argument
                .stem
                .strip_suffix(suffix)
                .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('_'))
        };
        if argument.pointer {
            return (ends_with(LIST_OFFSETS) && !is_float).then_some(LIST_OFFSETS);
        }
        let fits = |&&(suffix, family, _): &&(&str, &str, &str)| {
            ends_with(suffix) && is_float == (family == "float")
        };
        DESCRIPTIONS.iter().find(fits).map(|&(_, _, method)| method)
    }

    /// Makes a binding of the last of `arguments` and the run of descriptions just before it.
    fn pointer(
        &mut self,
        arguments: &[Argument],
        roles: &mut [Option<Role>],
        has_volumes: bool,
    ) -> Result<(), Diagnostic> {
        let position = arguments.len() - 1;
        let argument = &arguments[position];
        let constant = self.has_word(argument, &["constant", "__constant"]);
        let mut group: Vec<(usize, &'static str)> = Vec::new();
        for earlier in (0..position)
            .rev()
            .take_while(|&earlier| roles[earlier].is_none())
        {
            let for_attribute = |method: &str| ["len", "tuplesize", LIST_OFFSETS].contains(&method);
            let belongs = |method: &&str| match *method {
                RAMP_SIZE => group.is_empty() && (constant || argument.stem.ends_with("_vals")),
                // `int offset` is a parm unless it ends a row of strides.
                "stride_offset"
                    if earlier == 0
                        || self.describes(&arguments[earlier - 1]) != Some("stride_z") =>
                {
                    false
                }
                _ => group.iter().all(|&(_, other)| {
                    other != *method
                        && other != RAMP_SIZE
                        && for_attribute(other) == for_attribute(method)
                }),
            };
            match self.describes(&arguments[earlier]).filter(belongs) {
                Some(method) => group.push((earlier, method)),
                None => break,
            }
        }
        let has = |method: &str| group.iter().any(|&(_, other)| other == method);
        let (kind, name) = if has(RAMP_SIZE) {
            (
                Kind::Ramp,
                argument.stem.strip_suffix("_vals").unwrap_or(argument.stem),
            )
        } else if has("len")
            || has("tuplesize")
            || has(LIST_OFFSETS)
            || (group.is_empty() && !has_volumes)
        {
            (Kind::Attribute(None), argument.stem)
        } else {
            (Kind::Volume, argument.stem)
        };
        let mut value_type = self.pointee(argument)?;
        if has(LIST_OFFSETS) {
            value_type.tuple = Tuple::List;
        } else if value_type.tuple == Tuple::Of(1) && kind != Kind::Volume {
            value_type.tuple = Tuple::Any;
        }
        let number = self.bind(name, kind, value_type, argument);
        self.bindings[number].constant |= constant;
        if kind == Kind::Volume {
            // A kernel that is told neither a volume's size nor its place can only index it like the first.
            self.bindings[number]
                .aligned
                .get_or_insert(!has("xres") && !has("xformtovoxel"));
        }
        roles[position] = Some(Role::Data(number));
        for (earlier, method) in group {
            roles[earlier] = Some(match method {
                LIST_OFFSETS => Role::Offsets(number),
                RAMP_SIZE => Role::Method(number, "len"),
                _ => Role::Method(number, method),
            });
        }
        Ok(())
    }

    fn pointee(&self, argument: &Argument) -> Result<ValueType, Diagnostic> {
        let refuse = |message: &str, help: &str| {
            Err(Diagnostic::at(self.tokens.span(argument.declaration.clone()), message).help(help))
        };
        match argument.value_type {
            _ if self.has_word(argument, &["local", "__local"]) => refuse(
                "nothing says how large this local memory is",
                "declare a `local` array inside the kernel",
            ),
            Some(ValueType {
                tuple: Tuple::Of(3),
                ..
            }) => refuse(
                "a pointer to 3-vectors steps by four numbers, and the data has three",
                "point to single numbers, and use `vload3` and `vstore3`",
            ),
            Some(value_type) => Ok(value_type),
            None => refuse(
                "this points to no number type",
                "use `kernbind dispatch` for buffers of structs",
            ),
        }
    }

    /// Images are matched by position, since the two kernels of a pair may name them differently.
    fn image(&mut self, argument: &Argument, inputs: &mut usize) -> Result<Role, Diagnostic> {
        let written = self.has_word(
            argument,
            &["write_only", "__write_only", "read_write", "__read_write"],
        );
        let position = if written {
            0
        } else {
            std::mem::replace(inputs, *inputs + 1)
        };
        let alike = |binding: &Binding| binding.kind == Kind::Layer && binding.written == written;
        let known = (0..self.bindings.len())
            .filter(|&number| alike(&self.bindings[number]))
            .nth(position);
        if let Some(number) = known {
            let first = self.bindings[number].span;
            let between = self.tokens[..argument.name]
                .iter()
                .rev()
                .take_while(|token| token.span != first);
            if written && !between.into_iter().any(|token| token.is("{")) {
                return Err(Diagnostic::at(
                    self.tokens[argument.name].span,
                    "a kernel on planes writes one image",
                )
                .help("use `#bind layer` lines, or `kernbind dispatch`, to write several"));
            }
            return Ok(Role::Image(number));
        }
        let value_type = ValueType {
            scalar: Scalar::F32,
            tuple: Tuple::Any,
        };
        let mut binding = Binding::new(
            argument.stem,
            Kind::Layer,
            value_type,
            self.tokens[argument.name].span,
        );
        (binding.written, binding.read) = (written, !written);
        self.bindings.push(binding);
        Ok(Role::Image(self.bindings.len() - 1))
    }

    /// A value that describes no pointer: something that we fill in, or a parm.
    fn value(&mut self, argument: &Argument, follows_output: bool) -> Result<Role, Diagnostic> {
        let Some(value_type) = argument.value_type else {
            return Err(Diagnostic::at(
                self.tokens.span(argument.declaration.clone()),
                "this type cannot be a parm",
            )
            .help("a parm is a number or a vector, such as `float` or `int2`"));
        };
        let is_frame =
            argument.stem == "index" || (follows_output && value_type.scalar == Scalar::U32);
        let first_volume = self
            .bindings
            .iter()
            .position(|binding| binding.kind == Kind::Volume);
        let bare = self.describes(argument).filter(|_| {
            DESCRIPTIONS[2..15]
                .iter()
                .any(|&(suffix, _, _)| suffix == argument.stem && suffix != "offset")
        });
        Ok(
            match (
                argument.stem.to_lowercase().as_str(),
                first_volume.zip(bare),
            ) {
                _ if self.on_images && is_frame => Role::Global("Frame"),
                ("time", _) => Role::Global("Time"),
                ("timeinc", _) => Role::Global("TimeInc"),
                ("iteration", _) => Role::Global("Iteration"),
                (_, Some((volume, method))) => Role::Method(volume, method),
                _ => Role::Method(
                    self.bind(argument.stem, Kind::Parm, value_type, argument),
                    "get",
                ),
            },
        )
    }

    /// The number of the binding called `name`, which the other kernel may have made already.
    fn bind(
        &mut self,
        name: &str,
        kind: Kind,
        value_type: ValueType,
        argument: &Argument,
    ) -> usize {
        self.bindings
            .iter()
            .position(|binding| binding.name == name)
            .unwrap_or_else(|| {
                let mut binding =
                    Binding::new(name, kind, value_type, self.tokens[argument.name].span);
                binding.optional = argument.guard.is_some();
                binding.guard = argument.guard.clone();
                self.bindings.push(binding);
                self.bindings.len() - 1
            })
    }
}
