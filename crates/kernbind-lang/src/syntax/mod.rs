//! OpenCL C as tokens. We parse no expressions or types: that is the device compiler's work.

mod condition;
mod include;
mod lexer;
mod outline;
mod preprocess;
mod tokens;

pub(crate) use condition::{Macro, Macros};
pub(crate) use lexer::{Token, TokenKind, lex, spell};
pub(crate) use outline::{Function, Item, ItemKind, outline};
pub(crate) use preprocess::{Findings, preprocess};
pub(crate) use tokens::Tokens;
