//! FXC's scope for the variable of a `for` loop.
//!
//! The variable lives on after its loop, in Slang too. But FXC lets a later declaration in the same
//! block take its name over, and Slang calls that a conflict. So such a declaration starts a new
//! block, which lasts to the end of the old one.

use super::edits::Edits;
use crate::lexer::Tokens;

/// Mends the block that opens at token `open`, and all those inside it.
pub(super) fn scope(code: &Tokens, open: usize, edits: &mut Edits) {
    let blocks = (open..code.closing(open)).filter(|&index| code.text(index) == "{");
    blocks.for_each(|block| scope_one(code, block, edits));
}

fn scope_one(code: &Tokens, open: usize, edits: &mut Edits) {
    let close = code.closing(open);
    // The names that the block has declared so far, each with whether a loop did.
    let mut declared: Vec<(&str, bool)> = Vec::new();
    if code.before(open, 1) == ")" {
        let parameters = (0..open)
            .rev()
            .take_while(|&index| !["(", ";", "}"].contains(&code.text(index)));
        declared.extend(parameters.map(|index| (code.text(index), false)));
    }
    let (mut index, mut start, mut opened) = (open + 1, open + 1, 0);
    while index < close {
        let mut last = code.closing(index);
        let is_loop = code.text(index) == "(" && code.before(index, 1) == "for";
        if ["case", "default"].contains(&code.text(index)) {
            edits.insert(code[index].start, "}".repeat(std::mem::take(&mut opened)));
            last = code.next_of(index, &[":"]);
        } else if is_loop || index == start {
            let names = names_declared_at(code, index + usize::from(is_loop));
            let clashes =
                |&(name, by_loop): &(&str, bool)| (is_loop || by_loop) && names.contains(&name);
            if declared.iter().any(clashes) {
                edits.insert(code[start].start, "{");
                opened += 1;
                declared.clear();
            }
            declared.extend(names.into_iter().map(|name| (name, is_loop)));
        }
        let is_label = last != code.closing(index);
        index = last + 1;
        let goes_on =
            code.text(index) == "else" || (code.text(index) == "while" && code.text(start) == "do");
        if is_label || ([";", "}"].contains(&code.text(last)) && !goes_on) {
            start = index;
        }
    }
    edits.insert(code[close].start, "}".repeat(opened));
}

/// The names in the declaration that starts at token `index`, if one does.
fn names_declared_at<'a>(code: &Tokens<'a>, index: usize) -> Vec<&'a str> {
    let words = (index..)
        .take_while(|&other| code.at(other).is_word())
        .count();
    if words < 2 || ["return", "else", "do"].contains(&code.text(index)) {
        return Vec::new();
    }
    let next = |&name: &usize| {
        let mark = code.next_of(name, &[",", ";", ")"]);
        (code.text(mark) == ",").then_some(mark + 1)
    };
    std::iter::successors(Some(index + words - 1), next)
        .map(|name| code.text(name))
        .collect()
}
