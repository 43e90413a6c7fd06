//! From text to a typed [`Program`](crate::ir::Program): OpenCL C 1.2 with our notation.

mod brackets;
mod builtins;
mod facts;
mod lexer;
mod library;
mod literal;
mod outline;
mod parse;
mod preprocess;
mod unit;

pub(crate) use brackets::Code;
pub(crate) use builtins::is_builtin;
pub(crate) use facts::{Answers, Facts, Inquiry, Question, Shape};
pub(crate) use lexer::{Token, TokenKind, lex, spell};
pub(crate) use library::{read_functions, read_kernel};
pub(crate) use outline::outline;
pub(crate) use parse::{Entry, Faults, Parser};
pub(crate) use preprocess::{Output, expand, is_predefined, scan};
pub(crate) use unit::Unit;
