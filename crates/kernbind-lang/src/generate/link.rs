//! Picks the items of the library and the templates that a kernel reaches by name.

use std::collections::{HashMap, HashSet};

use crate::syntax::{Item, ItemKind, Tokens};

/// One item that may be linked in.
pub(super) struct Candidate<'a> {
    pub tokens: &'a Tokens,
    pub item: &'a Item,
    /// Whether the device's compiler may have a macro of the same name.
    pub may_clash: bool,
}

/// The text of the `candidates` that `roots` reach, in the order given.
pub(super) fn link(candidates: &[Candidate], roots: &Tokens) -> String {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (number, candidate) in candidates.iter().enumerate() {
        for name in &candidate.item.names {
            by_name.entry(name).or_default().push(number);
        }
    }
    let mut reached = HashSet::new();
    let mut waiting = vec![(roots, 0..roots.len())];
    while let Some((tokens, range)) = waiting.pop() {
        for index in range {
            for &number in by_name
                .get(tokens[index].text.as_str())
                .into_iter()
                .flatten()
            {
                let Candidate {
                    tokens: own, item, ..
                } = candidates[number];
                // A name that a macro is given may be called there.
                let is_meant =
                    item.function().is_none() || tokens.at(index + 1).is_any(&["(", ",", ")"]);
                if is_meant && reached.insert(number) {
                    waiting.push((own, item.tokens.clone()));
                }
            }
        }
    }
    let kept = candidates
        .iter()
        .enumerate()
        .filter(|(number, _)| reached.contains(number));
    let mut output = String::new();
    let mut previous_was_short = false;
    for (_, candidate) in kept {
        let text = spell(candidate);
        let is_short = !text.contains('\n');
        output.push_str(if is_short && previous_was_short {
            ""
        } else {
            "\n"
        });
        output.push_str(&text);
        output.push('\n');
        previous_was_short = is_short;
    }
    output
}

/// An item as it was written, with the comment that touches it.
fn spell(
    &Candidate {
        tokens,
        item,
        may_clash,
    }: &Candidate,
) -> String {
    let first = &tokens[item.tokens.start];
    let mut text = first
        .lead
        .rsplit("\n\n")
        .next()
        .unwrap_or_default()
        .trim_start()
        .to_owned();
    if may_clash
        && matches!(item.kind, ItemKind::Macro)
        && !item.names[0].to_lowercase().starts_with("kb_")
    {
        text += &format!("#undef {}\n", item.names[0]);
    }
    text.push_str(&first.text);
    for token in &tokens[item.tokens.start + 1..item.tokens.end] {
        text.push_str(&token.lead);
        text.push_str(&token.text);
    }
    text
}
