//! What a kernel's text may ask about its data and its device, as in `#ifdef HAS_mask` or `#if @src.channels > 1`.
//!
//! The questions are recorded. A translation then holds wherever they get the same answers.

use std::cell::RefCell;

use crate::Compiler;
use crate::analysis::Interval;
use crate::generate::{MOST_BYTES, Target};
use crate::ir::{Name, Op};
use crate::kernel::Form;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Question {
    /// Whether this macro is defined, and as what.
    Macro(Name),
    /// A method of a binding that is a whole number.
    Method(usize, &'static str),
    /// The size of the work along an axis.
    Extent(usize),
    /// The most work-items in a group.
    LargestGroup,
}

/// The answers.
#[derive(Clone, Debug)]
pub(crate) struct Facts {
    /// For each binding.
    pub shapes: Vec<Shape>,
    /// The names that get a `HAS_` macro. With no list, all do.
    pub present: Option<Vec<String>>,
    pub extent: [usize; 3],
    /// Those of the sizes here that are only upper bounds.
    pub stand_ins: Vec<usize>,
    pub target: Target,
}

/// One binding's data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub is_bound: bool,
    pub len: usize,
    pub size: [usize; 3],
    pub tuple_size: usize,
    pub channels: usize,
    pub border: usize,
    pub strides: [i64; 3],
    pub offset: i64,
    /// The size of the buffer that its pointers lead into.
    pub bytes: usize,
    /// Whether that, and all else that follows from its size, is known only at the launch.
    pub varies: bool,
    /// An integer parm's value. Only an estimate may know it.
    pub value: Option<i128>,
}

impl Question {
    /// The question that a node asks, if it is a whole number that is known when compiling.
    pub fn of(op: &Op) -> Option<Self> {
        match *op {
            Op::Access(binding, method) if method.form == Form::Constant => {
                Some(Self::Method(binding, method.name))
            }
            Op::Global(name) => Self::of_global(name),
            _ => None,
        }
    }

    pub fn of_global(name: &str) -> Option<Self> {
        ["xres", "yres", "zres"]
            .iter()
            .position(|known| *known == name)
            .map(Self::Extent)
    }

    /// Whether its answer changes with the size of the data.
    pub fn is_of_size(&self) -> bool {
        match self {
            Self::Method(_, name) => {
                *name == "len" || name.ends_with("res") || name.starts_with("stride")
            }
            Self::Extent(_) => true,
            Self::Macro(_) | Self::LargestGroup => false,
        }
    }

    /// Whether the data or the device may define a macro called `name`.
    pub fn may_define(name: &str) -> bool {
        let names = [
            "KB_CPU",
            "__H_CPU__",
            "__H_GPU__",
            "__NV_CL_C_VERSION",
            "__opencl_c_fp64",
        ];
        name.starts_with("HAS_") || name.starts_with("cl_khr_") || names.contains(&name)
    }
}

impl Facts {
    pub fn answer(&self, question: &Question) -> Option<i64> {
        match *question {
            Question::Macro(ref name) => self.macro_value(name),
            Question::Method(binding, name) => self.shapes.get(binding)?.method(name),
            Question::Extent(axis) => Some(self.extent[axis].max(1) as i64),
            Question::LargestGroup => Some(self.target.max_group as i64),
        }
    }

    /// All that the answer to `question` may be at the launch.
    pub fn range(&self, question: &Question) -> Option<Interval> {
        let answer = i128::from(self.answer(question)?);
        Some(match *question {
            Question::Extent(_) if self.stand_ins.contains(&(answer as usize)) => {
                Interval::new(1, answer)
            }
            Question::Method(binding, name)
                if self.shapes[binding].varies && question.is_of_size() =>
            {
                let most = MOST_BYTES as i128;
                match name.starts_with("stride") {
                    true => Interval::new(-most, most),
                    false => Interval::new(0, answer.min(most)),
                }
            }
            _ => Interval::of(answer),
        })
    }

    fn macro_value(&self, name: &str) -> Option<i64> {
        let Target {
            cpu,
            fp64,
            compiler,
            extensions,
            ..
        } = self.target;
        let is_defined = match name {
            "KB_CPU" => return Some(cpu.into()),
            "__NV_CL_C_VERSION" => return (compiler == Compiler::Nvidia).then_some(120),
            "__H_CPU__" => cpu,
            "__H_GPU__" => !cpu,
            "cl_khr_fp64" | "__opencl_c_fp64" => fp64,
            _ => match (name.strip_prefix("HAS_"), &self.present) {
                (Some(name), Some(present)) => present.iter().any(|other| other == name),
                (Some(_), None) => true,
                (None, _) => extensions.has(name),
            },
        };
        is_defined.then_some(1)
    }
}

impl Shape {
    fn method(&self, name: &str) -> Option<i64> {
        let count = match name {
            "bound" => self.is_bound.into(),
            "len" => self.len,
            "tuplesize" => self.tuple_size,
            "channels" => self.channels,
            "border" => self.border,
            "xres" => self.size[0],
            "yres" => self.size[1],
            "zres" => self.size[2],
            "stride_x" => return Some(self.strides[0]),
            "stride_y" => return Some(self.strides[1]),
            "stride_z" => return Some(self.strides[2]),
            "stride_offset" => return Some(self.offset),
            _ => return None,
        };
        Some(count as i64)
    }
}

/// Facts, and the questions that have been put to them.
pub(crate) struct Inquiry<'a> {
    facts: &'a Facts,
    asked: RefCell<Answers>,
}

/// The answers that a translation rests on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Answers(Vec<(Question, Option<i64>)>);

impl<'a> Inquiry<'a> {
    pub fn new(facts: &'a Facts) -> Self {
        Self {
            facts,
            asked: RefCell::default(),
        }
    }

    pub fn ask(&self, question: Question) -> Option<i64> {
        let (answer, asked) = (self.facts.answer(&question), &mut self.asked.borrow_mut().0);
        if asked.iter().all(|(earlier, _)| *earlier != question) {
            asked.push((question, answer));
        }
        answer
    }

    pub fn answers(self) -> Answers {
        self.asked.into_inner()
    }
}

impl Answers {
    pub fn hold_for(&self, facts: &Facts) -> bool {
        self.0
            .iter()
            .all(|(question, answer)| facts.answer(question) == *answer)
    }

    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        self.0.iter().map(|(question, _)| question)
    }
}
