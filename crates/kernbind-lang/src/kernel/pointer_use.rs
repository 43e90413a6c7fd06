//! Finds out whether a kernel function stores through one of its pointers.
//!
//! Hardly anyone writes `const`, so the uses have to tell. A use that is not understood counts as a store.

use std::collections::HashMap;
use std::ops::Range;

use super::Code;
use super::offset::Offset;
use super::reference::ASSIGNMENTS;
use crate::library;
use crate::source::Span;
use crate::syntax::{Item, ItemKind, Tokens};

/// How deep to follow a pointer into helper functions.
const MAX_CALL_DEPTH: usize = 8;

#[derive(Debug, Default)]
pub(super) struct PointerUse {
    pub written: Option<Span>,
    /// The tuple sizes that the accesses imply.
    pub widths: Vec<(usize, Span)>,
    /// Where the work-item's own number is the subscript.
    pub by_item: Option<Span>,
    /// For each parameter that was followed, by its name's token: where it is stored through.
    followed: HashMap<usize, Option<Span>>,
}

/// For `vload3`, `vstore4` and their like: the width, and whether it stores.
pub(crate) fn vector_access(function: &str) -> Option<(usize, bool)> {
    let (rest, stores) = match function.strip_prefix("vload") {
        Some(rest) => (rest, false),
        None => (function.strip_prefix("vstore")?, true),
    };
    let digits: String = rest.chars().filter(char::is_ascii_digit).collect();
    Some((digits.parse().unwrap_or(1), stores))
}

impl PointerUse {
    /// The uses of the parameter that function `item` declares in `declaration`, named at `name`.
    pub fn of(code: &Code, item: usize, declaration: Range<usize>, name: usize) -> Self {
        let mut found = Self::default();
        found.follow(code, item, declaration, name, 0);
        found
    }

    fn follow(
        &mut self,
        code: &Code,
        item: usize,
        declaration: Range<usize>,
        name: usize,
        depth: usize,
    ) {
        let tokens = &code.tokens;
        if let Some(&known) = self.followed.get(&name) {
            self.written = self.written.or(known);
            return;
        }
        self.followed.insert(name, None);
        let earlier = self.written.take();
        let reached = code.reach(item);
        let macros = code
            .items
            .iter()
            .zip(reached)
            .filter(|(other, reached)| *reached && matches!(other.kind, ItemKind::Macro));
        let function = &code.items[item];
        let body = function
            .function()
            .and_then(|function| function.body)
            .unwrap_or(0)..function.tokens.end;
        let is_use = |&index: &usize| {
            tokens[index].text == tokens[name].text && !tokens.before(index).is_any(&[".", "->"])
        };
        for index in body.clone().filter(is_use) {
            self.classify(code, index, depth);
        }
        for (definition, _) in macros {
            for index in definition.tokens.clone().filter(is_use) {
                self.classify(code, index, depth);
                // The macro may stand for an element: `HEIGHT(x, y) = 0`.
                for call in body
                    .clone()
                    .filter(|&call| definition.is_named(&tokens[call].text))
                {
                    let last = tokens
                        .is_call(call)
                        .then(|| tokens.closing(call + 1))
                        .flatten();
                    if is_stored_to(tokens, call, last.unwrap_or(call)) {
                        self.written.get_or_insert(tokens[call].span);
                    }
                }
            }
        }
        let own = self.written.filter(|_| !is_read_only(tokens, declaration));
        self.followed.insert(name, own);
        self.written = earlier.or(own);
    }

    fn classify(&mut self, code: &Code, index: usize, depth: usize) {
        let tokens = &code.tokens;
        let span = tokens[index].span;
        let subscript = tokens
            .followed_by(index, "[")
            .then(|| tokens.closing(index + 1))
            .flatten();
        // The first and last tokens of `p[i]` or `*(p + i)`.
        let element = match Offset::of(tokens, index, index) {
            Some(Offset {
                end,
                is_dereferenced: true,
            }) => Some((index - 2, end)),
            _ => subscript.map(|close| (index, close)),
        };
        let call = enclosing_call(tokens, element.map_or(index, |(first, _)| first));
        let stores = match (element, call) {
            (Some((first, close)), call) if !takes_address(tokens, first) => {
                if subscript == Some(index + 3) && tokens[index + 2].is_identifier() && depth == 0 {
                    self.widths.push((1, span));
                    if self.by_item.is_none() && is_item_number(code, index + 2) {
                        self.by_item = Some(span);
                    }
                }
                let assigns = |item: &Item| {
                    tokens[item.tokens.clone()]
                        .iter()
                        .any(|t| t.is_any(&ASSIGNMENTS))
                };
                let in_assigning_macro = call.is_some_and(|(callee, _)| {
                    let is_callee = |item: &&Item| item.is_named(&tokens[callee].text);
                    code.items
                        .iter()
                        .filter(is_callee)
                        .any(|item| item.function().is_none() && assigns(item))
                });
                in_assigning_macro || is_stored_to(tokens, first, close)
            }
            (_, Some((callee, position))) => self.passed(code, callee, position, index, depth),
            _ => true,
        };
        if stores {
            self.written.get_or_insert(span);
        }
    }

    /// Whether the function named at `callee` stores through its argument number `position`.
    fn passed(
        &mut self,
        code: &Code,
        callee: usize,
        position: usize,
        index: usize,
        depth: usize,
    ) -> bool {
        let tokens = &code.tokens;
        let name = &tokens[callee].text;
        let defined = |item: &Item| item.is_named(name) && !item.is_prototype();
        let Some(item) = code.items.iter().position(defined) else {
            let Some((width, stores)) = vector_access(name) else {
                return !(name == "sizeof" || library::only_reads(name, position));
            };
            if tokens.before(index).is(",") && tokens.followed_by(index, ")") {
                self.widths.push((width, tokens[callee].span));
            }
            return stores;
        };
        let parameters = code.items[item]
            .function()
            .and_then(|function| tokens.arguments(function.name + 1));
        match parameters.and_then(|parameters| parameters.get(position).cloned()) {
            Some(declaration) if depth < MAX_CALL_DEPTH && !declaration.is_empty() => {
                self.follow(
                    code,
                    item,
                    declaration.clone(),
                    declaration.end - 1,
                    depth + 1,
                );
                !tokens[declaration.end - 1].is_identifier()
            }
            _ => true,
        }
    }
}

/// Whether a pointer's declaration forbids stores through it.
fn is_read_only(tokens: &Tokens, declaration: Range<usize>) -> bool {
    let mut pointee = tokens[declaration]
        .iter()
        .take_while(|token| !token.is("*"));
    pointee.any(|token| token.is_any(&["const", "constant", "__constant"]))
}

/// Whether the expression from `first` to `last`, or a component of it, is assigned to.
fn is_stored_to(tokens: &Tokens, mut first: usize, mut last: usize) -> bool {
    loop {
        if tokens.followed_by(last, ".") {
            last += 2;
        } else if tokens.before(first).is("(")
            && tokens.followed_by(last, ")")
            && !tokens.is_call(first.wrapping_sub(2))
        {
            (first, last) = (first - 1, last + 1);
        } else {
            let steps = ["++", "--"];
            return tokens.before(first).is_any(&steps)
                || ASSIGNMENTS
                    .iter()
                    .chain(&steps)
                    .any(|operator| tokens.followed_by(last, operator));
        }
    }
}

/// Whether the variable at `index` is set to `get_global_id(0)`, and to nothing else, in its function.
fn is_item_number(code: &Code, index: usize) -> bool {
    let tokens = &code.tokens;
    let function = code
        .items
        .iter()
        .filter(|item| item.tokens.contains(&index));
    let mut stores = function
        .flat_map(|item| item.tokens.clone())
        .filter(|&other| {
            tokens[other].is(&tokens[index].text) && is_stored_to(tokens, other, other)
        });
    let (Some(store), None) = (stores.next(), stores.next()) else {
        return false;
    };
    let mut expected = ["=", "get_global_id", "(", "0", ")", ";"]
        .iter()
        .zip(store + 1..);
    expected.all(|(text, index)| tokens.at(index).is(text))
}

/// Whether an `&` that is no bitwise and stands before `index`.
fn takes_address(tokens: &Tokens, index: usize) -> bool {
    let index = index - usize::from(tokens.before(index).is("("));
    let left = tokens.before(index.wrapping_sub(1));
    tokens.before(index).is("&")
        && !left.is_identifier()
        && !left.is("]")
        && left.integer().is_none()
}

/// The call that has the token at `index` directly in an argument: the function's token, and which argument.
fn enclosing_call(tokens: &Tokens, index: usize) -> Option<(usize, usize)> {
    let (mut depth, mut position) = (0, 0);
    for earlier in (1..index).rev() {
        match tokens[earlier].text.as_str() {
            ")" | "]" => depth += 1,
            "(" | "[" if depth > 0 => depth -= 1,
            "(" => {
                return tokens
                    .is_call(earlier - 1)
                    .then_some((earlier - 1, position));
            }
            "," if depth == 0 => position += 1,
            "[" | ";" | "{" | "}" | "#" => break,
            _ => {}
        }
    }
    None
}
