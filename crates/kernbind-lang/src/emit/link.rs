//! Picks the items of our own OpenCL C that generated code reaches by name.

use std::collections::{BTreeSet, HashMap};

use crate::diagnostic::Diagnostic;
use crate::front::{Token, lex, outline};
use crate::ir::Name;

/// A header or a filled template, split into items.
#[derive(Default)]
pub(crate) struct Support {
    items: Vec<Item>,
    by_name: HashMap<Name, Vec<usize>>,
}

struct Item {
    /// As it was written, with the comment that touches it.
    text: String,
    mentions: Vec<Name>,
}

/// Our own text has no position that would mean anything to the user.
fn lex_generated(text: &str) -> Result<Vec<Token>, Diagnostic> {
    lex(text, 0).map_err(|_| {
        Diagnostic::new("the generated code is malformed")
            .help("please report this kernel as a bug")
    })
}

fn mentions(tokens: &[Token]) -> Vec<Name> {
    tokens
        .iter()
        .filter(|token| token.is_identifier())
        .map(|token| token.text.clone())
        .collect()
}

impl Support {
    pub fn new(text: &str) -> Result<Self, Diagnostic> {
        let (tokens, mut support) = (lex_generated(text)?, Self::default());
        for item in outline(&tokens) {
            let (own, before) = (
                &tokens[item.tokens.clone()],
                item.tokens.start.checked_sub(1),
            );
            let (start, end) = (own[0].span.start, own[own.len() - 1].span.end);
            let gap = &text[before.map_or(0, |before| tokens[before].span.end)..start];
            let comment = gap.rsplit("\n\n").next().unwrap_or_default().trim_start();
            support
                .by_name
                .entry(item.name)
                .or_default()
                .push(support.items.len());
            support.items.push(Item {
                text: format!("{comment}{}", &text[start..end]),
                mentions: mentions(own),
            });
        }
        Ok(support)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }
}

/// The items of `supports` that the code `roots` reaches, in the order given.
pub(crate) fn link(supports: &[&Support], roots: &str) -> String {
    let code = roots
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let mut waiting: Vec<&str> = code
        .flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
        .collect();
    let mut reached = BTreeSet::new();
    while let Some(name) = waiting.pop() {
        for (number, support) in supports.iter().enumerate() {
            for &item in support.by_name.get(name).into_iter().flatten() {
                if reached.insert((number, item)) {
                    waiting.extend(support.items[item].mentions.iter().map(|name| &**name));
                }
            }
        }
    }
    let (mut output, mut was_short) = (String::new(), false);
    for (number, item) in reached {
        let text = &supports[number].items[item].text;
        let is_short = !text.contains('\n');
        output += &format!("{}{text}\n", if is_short && was_short { "" } else { "\n" });
        was_short = is_short;
    }
    output
}
