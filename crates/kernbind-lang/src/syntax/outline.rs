//! Finds the top-level items of a file: functions, macros, other declarations, and `@` blocks.

use std::ops::Range;

use super::{TokenKind, Tokens};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug)]
pub(crate) struct Item {
    /// The names that the item declares.
    pub names: Vec<String>,
    pub tokens: Range<usize>,
    pub kind: ItemKind,
}

#[derive(Clone, Debug)]
pub(crate) enum ItemKind {
    Function(Function),
    /// `@KERNEL { }` or `@WRITEBACK { }`, named by that word, with the index of its `{`.
    Block(usize),
    /// A `#define`, which may stand inside another item.
    Macro,
    /// A type or a constant.
    Declaration,
}

/// Where the parts of a function are, as token indices.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Function {
    pub name: usize,
    /// The `{` of the body. A prototype has none.
    pub body: Option<usize>,
    /// The `kernel` keyword.
    pub kernel: Option<usize>,
}

impl Item {
    pub fn function(&self) -> Option<Function> {
        match self.kind {
            ItemKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn is_prototype(&self) -> bool {
        self.function()
            .is_some_and(|function| function.body.is_none())
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }
}

/// The items of `tokens`, in order.
pub(crate) fn outline(tokens: &Tokens) -> Result<Vec<Item>, Diagnostic> {
    let mut items = Vec::new();
    let mut start = 0;
    while tokens.at(start).kind != TokenKind::End {
        if tokens[start].in_directive {
            start = tokens.line_end(start);
        } else {
            let item = item(tokens, start)?;
            start = item.tokens.end;
            items.push(item);
        }
    }
    let defines = (0..tokens.len()).filter(|&index| {
        tokens[index].starts_line && tokens[index].is("#") && tokens.followed_by(index, "define")
    });
    items.extend(defines.map(|hash| Item {
        names: vec![tokens.at(hash + 2).text.clone()],
        tokens: hash..tokens.line_end(hash),
        kind: ItemKind::Macro,
    }));
    items.sort_by_key(|item| item.tokens.start);
    Ok(items)
}

fn item(tokens: &Tokens, start: usize) -> Result<Item, Diagnostic> {
    let mut names = Vec::new();
    let (mut name, mut kernel, mut block) = (None, None, None);
    // After `typedef` or `=`, brackets no longer mean a function.
    let mut declaration = false;
    let mut index = start;
    let (body, end) = loop {
        let token = &tokens[index];
        match token.text.as_str() {
            _ if token.kind == TokenKind::End => break (None, index),
            _ if token.in_directive => {}
            ";" => break (None, index + 1),
            "(" | "[" | "{" => {
                let close = tokens
                    .closing(index)
                    .ok_or_else(|| unbalanced(tokens, index))?;
                if token.is("{") && !declaration && name.or(block).is_some() {
                    break (Some(index), close + 1);
                }
                index = close;
            }
            ")" | "]" | "}" => {
                return Err(Diagnostic::at(
                    token.span,
                    format!("this `{}` closes nothing", token.text),
                ));
            }
            "typedef" | "=" => declaration = true,
            "kernel" | "__kernel" => kernel = Some(index),
            "@KERNEL" | "@WRITEBACK" => block = Some(index),
            "__attribute__" | "__attribute" | "_Pragma" => {}
            _ if tokens.is_call(index) => name = Some(index),
            _ if token.is_identifier()
                && tokens.at(index + 1).is_any(&[";", "=", "[", ","])
                && !tokens.before(index).is("=") =>
            {
                names.push(token.text.clone());
            }
            _ => {}
        }
        index += 1;
    };
    let (kind, named) = match (block, name.filter(|_| !declaration), body) {
        (Some(block), _, Some(body)) => (ItemKind::Block(body), Some(block)),
        (Some(block), _, None) => {
            return Err(Diagnostic::at(
                tokens[block].span,
                "expected a `{ }` block after this",
            ));
        }
        (None, Some(name), _) => (
            ItemKind::Function(Function { name, body, kernel }),
            Some(name),
        ),
        (None, None, _) => (ItemKind::Declaration, None),
    };
    if let Some(named) = named {
        names = vec![tokens[named].text.clone()];
    }
    Ok(Item {
        names,
        tokens: start..end,
        kind,
    })
}

/// Blames the innermost bracket that is left open or closed by the wrong kind.
fn unbalanced(tokens: &Tokens, start: usize) -> Diagnostic {
    let mut open = vec![start];
    for index in (start + 1..tokens.len()).filter(|&index| !tokens[index].in_directive) {
        let innermost = open.last().map_or("", |&opener| &tokens[opener].text);
        match (innermost, tokens[index].text.as_str()) {
            (_, "(" | "[" | "{") => open.push(index),
            ("(", ")") | ("[", "]") | ("{", "}") => drop(open.pop()),
            ("{", closer @ (")" | "]")) => {
                return Diagnostic::at(
                    tokens[index].span,
                    format!("this `{closer}` closes nothing"),
                );
            }
            (_, ")" | "]" | "}") => break,
            _ => {}
        }
    }
    let opener = &tokens[open.last().copied().unwrap_or(start)];
    Diagnostic::at(
        opener.span,
        format!("this `{}` is never closed", opener.text),
    )
}
