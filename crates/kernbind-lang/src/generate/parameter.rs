//! One parameter of generated code: what to pass for it, and how it is declared.

use kernbind_types::Scalar;

use crate::ssa::Count;

/// What to pass for one parameter of generated code. Bindings are given by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A buffer of a binding's data, which is only read.
    Read {
        /// Whose data.
        binding: usize,
        /// Which of its buffers.
        plane: usize,
    },
    /// A buffer that takes a binding's writes.
    Write {
        /// Whose data.
        binding: usize,
        /// Which of its buffers.
        plane: usize,
    },
    /// A list's offsets.
    Offsets(usize),
    /// A parm's value, with a 3-vector padded to four numbers and a `half` as a `float`.
    Parm(usize),
    /// The number of samples in a ramp, as an `int`.
    RampLength(usize),
    /// `@Time`, as a number of this type.
    Time(Scalar),
    /// `@TimeInc`, as a number of this type.
    TimeStep(Scalar),
    /// `@Frame`, as an `int`.
    Frame,
    /// A buffer of one `int`. It lets recorded launches, whose arguments are frozen, count on.
    IterationBase,
    /// `@Iteration` less that base, as an `int`.
    Iteration,
    /// The first element of the workset, as an `int`.
    WorksetBegin,
    /// Its length, as an `int`.
    WorksetLength,
    /// In general code, one of [`General::sizes`](super::General::sizes), as an `int`.
    Size(usize),
    /// A place of a tile along this axis, as an `int`.
    Corner(super::Corner, usize),
    /// The zeroed buffer that takes `--check`'s findings.
    Report,
    /// The line buffers of a pipeline.
    Rings,
    /// The zeroed counters of a persistent kernel.
    Claims,
    /// What each part of a launch has summed.
    Partials,
    /// 0 for the launch that sums the parts, and 1 for the one that adds them up, as an `int`.
    Phase,
    /// How many iterations a launch of several is to do, as an `int`.
    Iterations,
}

#[derive(Clone)]
pub(super) struct Parameter {
    pub slot: Slot,
    /// Its name, less the `kb_` in front.
    pub name: String,
    pub form: Form,
}

#[derive(Clone)]
pub(super) enum Form {
    /// A value of the type so named.
    Value(String),
    Pointer(Pointer),
}

#[derive(Clone)]
pub(super) struct Pointer {
    pub space: Space,
    pub scalar: Scalar,
    pub writable: bool,
    pub restrict: bool,
    /// The size of its buffer, or of one of the parts that `count` counts.
    pub bytes: usize,
    pub count: Option<Count>,
    /// Whether the launch stores every element of it.
    pub is_filled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Global,
    Constant,
    Private,
}

impl Pointer {
    /// A pointer for reading global memory.
    pub fn to(scalar: Scalar) -> Self {
        Self {
            space: Space::Global,
            scalar,
            writable: false,
            restrict: false,
            bytes: scalar.size(),
            count: None,
            is_filled: false,
        }
    }

    pub fn writable(self) -> Self {
        Self {
            writable: true,
            ..self
        }
    }

    pub fn restrict(self, restrict: bool) -> Self {
        Self { restrict, ..self }
    }
}

impl From<Pointer> for Form {
    fn from(pointer: Pointer) -> Self {
        Self::Pointer(pointer)
    }
}

impl From<&str> for Form {
    fn from(type_name: &str) -> Self {
        Self::Value(type_name.to_owned())
    }
}

impl Form {
    /// The same, with `change` made if it is a pointer.
    pub fn with(&self, change: impl FnOnce(Pointer) -> Pointer) -> Self {
        match self {
            Self::Pointer(pointer) => Self::Pointer(change(pointer.clone())),
            Self::Value(_) => self.clone(),
        }
    }

    /// The same, with no promise that others leave its memory alone.
    pub fn unrestricted(&self) -> Self {
        self.with(|pointer| pointer.restrict(false))
    }

    /// The bytes that it may take among a kernel's arguments, padding included.
    pub fn most_bytes(&self) -> usize {
        match self {
            Self::Value(name) => {
                16 * crate::ir::Type::number_called(name)
                    .map_or(1, |ty| ty.lanes().next_power_of_two())
            }
            Self::Pointer(_) => 16,
        }
    }

    pub fn declare(&self, name: &str) -> String {
        let pointer = match self {
            Self::Value(type_name) => return format!("{type_name} {name}"),
            Self::Pointer(pointer) => pointer,
        };
        let qualifiers = match (pointer.space, pointer.writable) {
            (Space::Constant, _) => "constant ",
            (Space::Global, false) => "global const ",
            (Space::Global, true) => "global ",
            (Space::Private, false) => "const ",
            (Space::Private, true) => "",
        };
        let restrict = if pointer.restrict { "restrict " } else { "" };
        let scalar = pointer.scalar.opencl_name();
        format!("{qualifiers}{scalar} *{restrict}{name}")
    }
}

impl Parameter {
    /// One whose name in code is `identifier`.
    pub fn called(slot: Slot, identifier: &str, form: Form) -> Self {
        Self {
            slot,
            name: identifier.trim_start_matches("kb_").to_owned(),
            form,
        }
    }

    /// Its name in code.
    pub fn identifier(&self) -> String {
        identifier(&self.name)
    }

    pub fn declaration(&self) -> String {
        self.form.declare(&self.identifier())
    }
}

/// What the parameter `name` is called in code. NVIDIA's assembler sees that, and takes only ASCII.
pub(super) fn identifier(name: &str) -> String {
    let spelled = name.chars().map(|letter| match letter.is_ascii() {
        true => letter.to_string(),
        false => format!("_u{:x}_", u32::from(letter)),
    });
    format!("kb_{}", spelled.collect::<String>())
}

/// Whether every device takes so many: OpenCL promises 1,024 bytes of arguments, and 8 `constant` pointers.
pub(super) fn fit_one_launch(parameters: &[Parameter]) -> bool {
    let forms = || parameters.iter().map(|own| &own.form);
    let is_constant =
        |form: &&Form| matches!(form, Form::Pointer(pointer) if pointer.space == Space::Constant);
    forms().map(Form::most_bytes).sum::<usize>() <= 1024 && forms().filter(is_constant).count() <= 8
}
