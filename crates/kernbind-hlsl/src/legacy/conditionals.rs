//! FXC evaluates both sides of `?:`, and Slang one. Where that can be seen, the operator becomes a call.

use std::collections::HashSet;
use std::ops::Range;

use super::Translation;
use crate::lexer::Tokens;

const CHOOSE: &str = "T kb_choose<T>(bool c, T a, T b) { return c ? a : b; }
vector<T, N> kb_choose<T, let N : int>(vector<bool, N> c, vector<T, N> a, vector<T, N> b) { return select(c, a, b); }
";

/// The starts of the names of HLSL's own functions and methods that change something.
const CHANGERS: [&str; 9] = [
    "Interlocked",
    "Store",
    "Append",
    "Consume",
    "IncrementCounter",
    "DecrementCounter",
    "sincos",
    "modf",
    "frexp",
];

impl Translation<'_> {
    pub(super) fn evaluate_both_sides(&mut self, all: &Tokens, code: &Tokens) {
        let changers = changers(code);
        let macros = all
            .directives()
            .filter(|line| line.get(1).is_some_and(|word| word.text == "define"));
        let bodies = Vec::from_iter(macros.map(|line| {
            let line = Tokens(line.to_vec());
            let has_parameters = line.text(3) == "(" && line.at(3).start == line.at(2).span().end;
            Tokens(
                line.iter()
                    .skip(if has_parameters {
                        line.closing(3) + 1
                    } else {
                        3
                    })
                    .copied()
                    .collect(),
            )
        }));
        for (code, is_macro) in bodies
            .iter()
            .map(|body| (body, true))
            .chain([(code, false)])
        {
            for mark in (0..code.len()).filter(|&index| code.text(index) == "?") {
                let (start, colon) = (condition_start(code, mark), end_of_side(code, mark + 1));
                let end = end_of_side(code, colon + 1);
                let changes =
                    |index| is_assignment(code, index) || calls_any(code, index, &changers);
                // Beyond a macro's ends, the operands go on in the text around it.
                let is_whole = !is_macro || start > 0 && end < code.len();
                if is_whole && start < mark && code.text(colon) == ":" && (mark..end).any(changes) {
                    self.first_conditional.get_or_insert(code[mark].span());
                    self.add(CHOOSE);
                    self.edits.insert(code[start].start, " kb_choose(");
                    self.edits.replace(code[mark].span(), ",");
                    self.edits.replace(code[colon].span(), ",");
                    self.edits.insert(code[end - 1].span().end, ")");
                }
            }
        }
    }
}

/// Whether token `index` ends `=`, `+=` or the like, or `++` or `--`.
fn is_assignment(code: &Tokens, index: usize) -> bool {
    let joined = |second: usize| {
        (1..code.len()).contains(&second) && code[second - 1].span().end == code[second].start
    };
    let before = |steps: usize| {
        if joined(index + 1 - steps) {
            code.before(index, steps)
        } else {
            ""
        }
    };
    match code.text(index) {
        "=" if joined(index + 1) && code.text(index + 1) == "=" => false,
        "=" if ["<", ">"].contains(&before(1)) => before(2) == before(1),
        "=" => !["=", "!"].contains(&before(1)),
        sign @ ("+" | "-") => before(1) == sign,
        _ => false,
    }
}

/// Whether the variable at `index`, or a part of it, is assigned to.
fn is_assigned(code: &Tokens, index: usize) -> bool {
    let mut after = index + 1;
    while ["[", "."].contains(&code.text(after)) {
        after = code.closing(after) + 1 + usize::from(code.text(after) == ".");
    }
    let operator = (after..code.len()).take_while(|&own| "+-*/%&|^<>=".contains(code.text(own)));
    code.before(index, 1) != "=" && is_assignment(code, index - 1)
        || operator.into_iter().any(|own| is_assignment(code, own))
}

fn calls_any(code: &Tokens, index: usize, changers: &HashSet<&str>) -> bool {
    let name = code.text(index);
    code.text(index + 1) == "("
        && (changers.contains(name) || CHANGERS.iter().any(|start| name.starts_with(start)))
}

/// The functions that may change something outside them.
fn changers<'a>(code: &Tokens<'a>) -> HashSet<&'a str> {
    let (mut functions, mut variables) = (Vec::<(&str, Range<usize>)>::new(), HashSet::new());
    let (mut index, mut is_variable) = (0, false);
    while index < code.len() {
        let (word, last) = (code.text(index), code.closing(index));
        match word {
            "(" if code.text(last + 1) == "{" && code.before(index, 1) != "register" => {
                functions.push((code.before(index, 1), index..code.closing(last + 1)));
                is_variable = false;
            }
            "static" | "groupshared" => is_variable = true,
            "const" | ";" => is_variable = false,
            _ if word.starts_with("RW") => is_variable = true,
            _ if is_variable
                && code[index].is_word()
                && ["=", ";", ",", "[", ":"].contains(&code.text(index + 1)) =>
            {
                _ = variables.insert(word)
            }
            _ => {}
        }
        index = last + 1;
    }
    // A function is declared before it is called.
    let mut changers = HashSet::new();
    for (name, mut tokens) in functions {
        let changes = |index: usize| {
            let word = code.text(index);
            ["out", "inout"].contains(&word)
                || word.starts_with("RW")
                || variables.contains(word) && is_assigned(code, index)
                || calls_any(code, index, &changers)
        };
        if tokens.any(changes) {
            changers.insert(name);
        }
    }
    changers
}

/// The first token of the condition before the `?` at `mark`.
fn condition_start(code: &Tokens, mark: usize) -> usize {
    let mut depth = 0;
    let bounds = |&index: &usize| {
        match code.text(index) {
            ")" | "]" => depth += 1,
            "(" | "[" => depth -= 1,
            _ => {}
        }
        let word = code.text(index);
        depth < 0
            || depth == 0
                && ([
                    "{", "}", ",", ";", "?", ":", "return", "else", "do", "if", "for", "while",
                ]
                .contains(&word)
                    || word == "=" && is_assignment(code, index))
    };
    match (0..mark).rfind(bounds) {
        Some(index) if ["if", "for", "while"].contains(&code.text(index)) => {
            code.closing(index + 1) + 1
        }
        bound => bound.map_or(0, |index| index + 1),
    }
}

/// The token after the side of a `?:` that begins at `start`.
fn end_of_side(code: &Tokens, start: usize) -> usize {
    let (mut index, mut open) = (start, 0);
    loop {
        index = code
            .next_of(index, &["?", ":", ",", ";", ")", "]", "}"])
            .min(code.len());
        match code.text(index) {
            "?" => open += 1,
            ":" if open > 0 => open -= 1,
            _ => return index,
        }
        index += 1;
    }
}
