//! What a node does. Each variant names its operands in brackets.

use super::{FunctionId, Name, VariableId};
use crate::kernel::Method;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    // Constants.
    Integer(i128),
    Float(f64),
    /// A string literal's bytes, less the closing zero.
    Text(Vec<u8>),
    /// A constant whose value differs between compilers, such as `CLK_ADDRESS_CLAMP`.
    Named(Name),

    // Places. One is loaded unless it is assigned to, has its address taken, or is part of a larger place.
    Variable(VariableId),
    /// `[pointer]`
    Deref,
    /// `[pointer, array or vector; index]`
    Index,
    /// `[struct]`
    Member(usize),
    /// `[vector]`
    Swizzle(Vec<usize>),

    // Values. The operands of arithmetic have been converted to one type.
    /// `[place]`. The address of an array's first element has the element's type.
    Address,
    /// `[value]`, to the node's type. An implicit one is what C would do by itself.
    Convert {
        is_implicit: bool,
    },
    /// `[parts…]`, each a scalar or a vector.
    Vector,
    /// `[values…]` for these elements or members. The others are 0.
    Aggregate(Vec<usize>),
    /// `[value]`
    Unary(Unary),
    /// `[left, right]`. A pointer comes first.
    Binary(Binary),
    /// `[condition, then, otherwise]`
    Select,
    /// `[effects…, value]`
    Comma,
    /// `[place, value]`, with the operator of a compound assignment.
    Assign(Option<Binary>),
    /// `[place]`: `++` for `Add`, and `--` for `Subtract`.
    Step {
        by: Binary,
        is_postfix: bool,
    },
    /// `[arguments…]`
    Call(FunctionId),
    /// `[arguments…]`, to one of OpenCL's own functions.
    Builtin(Name, Effect),
    /// `[arguments…]`, to code that we do not know, which may touch all that it is handed.
    /// It is spelled as these pieces with the arguments between them.
    Opaque(Vec<String>),
    /// `[arguments…]`, to a method of the binding with this number. It stays whole until code is written.
    Access(usize, Method),
    /// An `@` global. A position's name ends in its space, as in `P_texture`.
    Global(&'static str),
    /// `[arguments…]`, to a function in the templates that takes the context.
    Support(&'static str),
    /// `[statements…]`, of which the last gives the value: GNU C's `({ … })`.
    Statements,

    // Statements. A value may stand as one.
    /// `[statements…]`. An empty one stands for any part that is left out.
    Block,
    /// `[]` or `[initial value]`
    Declare(VariableId),
    /// `[condition, then, otherwise]`
    If,
    /// `[start, condition, step, body]`, with the `#pragma` lines before it.
    For(Vec<String>),
    /// `[body, condition]`
    DoWhile(Vec<String>),
    /// `[value, body]`
    Switch,
    /// `[value]`, or `[]` for `default`.
    Case,
    Label(Name),
    Goto(Name),
    Break,
    Continue,
    /// `[]` or `[value]`
    Return,
    Pragma(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

/// Each operator with its spelling, and how tightly it binds.
const BINARY: [(Binary, &str, u8); 18] = [
    (Binary::Multiply, "*", 10),
    (Binary::Divide, "/", 10),
    (Binary::Remainder, "%", 10),
    (Binary::Add, "+", 9),
    (Binary::Subtract, "-", 9),
    (Binary::ShiftLeft, "<<", 8),
    (Binary::ShiftRight, ">>", 8),
    (Binary::Less, "<", 7),
    (Binary::Greater, ">", 7),
    (Binary::LessOrEqual, "<=", 7),
    (Binary::GreaterOrEqual, ">=", 7),
    (Binary::Equal, "==", 6),
    (Binary::NotEqual, "!=", 6),
    (Binary::BitAnd, "&", 5),
    (Binary::BitXor, "^", 4),
    (Binary::BitOr, "|", 3),
    (Binary::And, "&&", 2),
    (Binary::Or, "||", 1),
];

impl Binary {
    pub fn spelled(text: &str) -> Option<Self> {
        Some(BINARY.iter().find(|row| row.1 == text)?.0)
    }

    pub fn spelling(self) -> &'static str {
        BINARY[self as usize].1
    }

    pub fn precedence(self) -> u8 {
        BINARY[self as usize].2
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.precedence(), 6 | 7)
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::And | Self::Or)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }
}

/// What one of OpenCL's own functions does, besides giving a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Nothing, and each lane of the result comes from the same lane of the arguments.
    Lanewise,
    /// Nothing.
    Pure,
    /// It asks about the element being worked on, as `get_global_id` does.
    WorkItem,
    /// Its meaning depends on real work-groups.
    Group,
    /// It stores a second result through its last argument, which is a variable's address.
    Output,
    /// `vloadN(offset, pointer)`
    Load(Run),
    /// `vstoreN(value, offset, pointer)`
    Store(Run),
    /// `atomic_add(pointer, …)`
    Atomic,
    /// `async_work_group_copy(to, from, count, event)`, or the same with a stride before the event.
    Copy,
    ReadImage,
    WriteImage,
    Print,
}

/// The numbers that a vector load or store moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub width: usize,
    /// How many the offset counts in.
    pub step: usize,
}

impl Op {
    pub fn is_statement(&self) -> bool {
        matches!(
            self,
            Self::Block
                | Self::Declare(_)
                | Self::If
                | Self::For(_)
                | Self::DoWhile(_)
                | Self::Switch
                | Self::Case
                | Self::Label(_)
                | Self::Goto(_)
                | Self::Break
                | Self::Continue
                | Self::Return
                | Self::Pragma(_)
        )
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::For(_) | Self::DoWhile(_))
    }

    /// Whether it may change anything by itself, whatever its operands do.
    pub fn has_effect(&self) -> bool {
        match self {
            Self::Builtin(_, effect) => !matches!(
                effect,
                Effect::Lanewise
                    | Effect::Pure
                    | Effect::WorkItem
                    | Effect::Load(_)
                    | Effect::ReadImage
            ),
            Self::Access(_, method) => method.access.writes(),
            Self::Assign(_)
            | Self::Step { .. }
            | Self::Call(_)
            | Self::Opaque(_)
            | Self::Support(_)
            | Self::Statements => true,
            _ => self.is_statement(),
        }
    }
}
