//! Works out the bindings of a plain kernel function from its arguments' order, types and names.

use kernbind_types::Scalar;

use super::argument::{Argument, LIST_OFFSETS, RAMP_SIZE};
use super::binding::{Binding, Kind, Tuple, ValueType};
use super::translation::Translated;
use crate::diagnostic::Diagnostic;
use crate::ir::{Space, Type};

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

/// Reads the arguments of one kernel function after another, gathering their bindings.
pub(super) struct Reader<'a> {
    pub on_images: bool,
    /// What `#bind` lines say.
    pub declared: &'a [Binding],
    pub bindings: Vec<Binding>,
    pub warnings: &'a mut Vec<Diagnostic>,
}

impl Reader<'_> {
    /// The name and the role of each argument.
    pub fn roles(&mut self, function: &Translated) -> Result<Vec<(String, Role)>, Diagnostic> {
        let arguments = Argument::list(function, self.declared)?;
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
            .any(|argument| argument.describes() == Some("stride_x"));
        let mut counts = [0; 2];
        for (position, argument) in arguments.iter().enumerate() {
            let next = arguments.get(position + 1);
            if argument.stem == "theXNoise" {
                roles[position] = Some(Role::Null);
            } else if matches!(
                argument.ty,
                Type::Image {
                    is_array: false,
                    ..
                }
            ) {
                roles[position] = Some(self.image(argument, &mut counts)?);
            } else if argument.is_pointer()
                && !(argument.describes().is_some() && next.is_some_and(|next| next.is_pointer()))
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
            parameters.push((argument.name.to_owned(), role));
        }
        Ok(parameters)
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
        let constant = argument.space == Some(Space::Constant);
        let mut group: Vec<(usize, &'static str)> = Vec::new();
        for earlier in (0..position).rev().take_while(|&earlier| {
            roles[earlier].is_none() && self.declared_kind(&arguments[earlier]) != Some(Kind::Parm)
        }) {
            let for_attribute = |method: &str| ["len", "tuplesize", LIST_OFFSETS].contains(&method);
            let belongs = |method: &&str| match *method {
                RAMP_SIZE => group.is_empty() && (constant || argument.stem.ends_with("_vals")),
                // `int offset` is a parm unless it ends a row of strides.
                "stride_offset"
                    if earlier == 0 || arguments[earlier - 1].describes() != Some("stride_z") =>
                {
                    false
                }
                _ => group.iter().all(|&(_, other)| {
                    other != *method
                        && other != RAMP_SIZE
                        && for_attribute(other) == for_attribute(method)
                }),
            };
            match arguments[earlier].describes().filter(belongs) {
                Some(method) => group.push((earlier, method)),
                None => break,
            }
        }
        if let [(only, method)] = group[..]
            && self.may_be_parm(&arguments[only], argument)
        {
            // Beside volumes, a pointer needs no length.
            if has_volumes && method == "len" {
                group.clear();
            } else {
                self.warn_of_guess(&arguments[only], argument);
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

    fn declared_kind(&self, argument: &Argument) -> Option<Kind> {
        let mut declared = self.declared.iter();
        Some(declared.find(|binding| binding.name == argument.stem)?.kind)
    }

    /// Whether `value`, the only description of `pointer`, could as well be a parm like `trail_length`.
    fn may_be_parm(&self, value: &Argument, pointer: &Argument) -> bool {
        !value.is_pointer()
            && !value.is_named_for(pointer)
            && self.declared_kind(pointer).is_none_or(Kind::is_grid)
            && value.is_computed_with
    }

    fn warn_of_guess(&mut self, value: &Argument, pointer: &Argument) {
        let (name, data) = (value.stem, pointer.stem);
        let warning = Diagnostic::at(
            value.span,
            format!("`{name}` is taken to describe `{data}`, and not for a parm"),
        );
        self.warnings.push(warning.help(format!(
            "if that is right, start its name with `{data}_`; if not, add `#bind parm {name}`"
        )));
    }

    fn pointee(&self, argument: &Argument) -> Result<ValueType, Diagnostic> {
        let refuse =
            |message: &str, help: &str| Err(Diagnostic::at(argument.span, message).help(help));
        match argument.value_type {
            _ if argument.space == Some(Space::Local) => refuse(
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
    /// `counts` are those of this function's inputs and outputs so far.
    fn image(&mut self, argument: &Argument, counts: &mut [usize; 2]) -> Result<Role, Diagnostic> {
        let written = matches!(
            argument.ty,
            Type::Image {
                is_written: true,
                ..
            }
        );
        let position = counts[usize::from(written)];
        counts[usize::from(written)] += 1;
        if written && position > 0 {
            return Err(
                Diagnostic::at(argument.span, "a kernel on planes writes one image")
                    .help("use `#bind layer` lines, or `kernbind dispatch`, to write several"),
            );
        }
        let alike = |binding: &Binding| binding.kind == Kind::Layer && binding.written == written;
        let known = (0..self.bindings.len())
            .filter(|&number| alike(&self.bindings[number]))
            .nth(position);
        if let Some(number) = known {
            return Ok(Role::Image(number));
        }
        let value_type = ValueType {
            scalar: Scalar::F32,
            tuple: Tuple::Any,
        };
        let mut binding = Binding::new(argument.stem, Kind::Layer, value_type, argument.span);
        (binding.written, binding.read) = (written, !written);
        self.bindings.push(binding);
        Ok(Role::Image(self.bindings.len() - 1))
    }

    /// A value that describes no pointer: something that we fill in, or a parm.
    fn value(&mut self, argument: &Argument, follows_output: bool) -> Result<Role, Diagnostic> {
        let Some(value_type) = argument.value_type else {
            return Err(Diagnostic::at(argument.span, "this type cannot be a parm")
                .help("a parm is a number or a vector, such as `float` or `int2`"));
        };
        let is_frame =
            argument.stem == "index" || (follows_output && value_type.scalar == Scalar::U32);
        let first_volume = self
            .bindings
            .iter()
            .position(|binding| binding.kind == Kind::Volume);
        let bare = argument.bare_volume_method();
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
                let mut binding = Binding::new(name, kind, value_type, argument.span);
                binding.optional = argument.guard.is_some();
                binding.guard = argument.guard.map(str::to_owned);
                self.bindings.push(binding);
                self.bindings.len() - 1
            })
    }
}
