//! The layouts of OpenCL C's types, as far as the text plainly gives them.

use std::ops::Range;

use kernbind_types::{Constant, Number, Scalar};

use super::Code;
use crate::syntax::{ItemKind, Macro};

/// Types are given up on beyond this depth of structs and typedefs, or this size.
const MAX_DEPTH: usize = 32;
const MAX_SIZE: usize = 1 << 16;

/// Words in a declaration that say nothing of its type's layout.
const QUALIFIERS: [&str; 14] = [
    "const",
    "volatile",
    "restrict",
    "global",
    "constant",
    "local",
    "private",
    "read_only",
    "write_only",
    "read_write",
    "signed",
    "typedef",
    "*",
    "restrict__",
];

#[derive(Clone)]
pub(super) struct Layout {
    pub size: usize,
    alignment: usize,
    /// A struct's members by name, or else the whole value without one.
    members: Vec<Constant>,
}

/// The words among `tokens` that name a type.
pub(super) fn type_words(code: &Code, tokens: Range<usize>) -> Vec<&str> {
    let words = code.tokens[tokens]
        .iter()
        .filter(|token| !token.in_directive)
        .map(|token| token.text.as_str());
    words
        .filter(|word| !QUALIFIERS.contains(&word.trim_start_matches("__")))
        .collect()
}

impl Layout {
    /// The layout of the type that `words` name. Unions, bit fields and attributes are left to the compiler.
    pub fn of(code: &Code, words: &[&str]) -> Option<Self> {
        Self::named(code, words, 0)
    }

    pub fn numbers(&self) -> Vec<Number> {
        self.members
            .iter()
            .flat_map(|member| member.numbers.clone())
            .collect()
    }

    /// The members of a variable of this type that is called `name`.
    pub fn members_of(&self, name: &str, offset: usize) -> impl Iterator<Item = Constant> {
        self.members.iter().map(move |member| Constant {
            name: [name, &member.name].join(if member.name.is_empty() { "" } else { "." }),
            numbers: member
                .numbers
                .iter()
                .map(|&(own, scalar)| (offset + own, scalar))
                .collect(),
            ..member.clone()
        })
    }

    fn whole(type_name: String, size: usize, alignment: usize, numbers: Vec<Number>) -> Self {
        let members = vec![Constant {
            name: String::new(),
            type_name,
            numbers,
            default: None,
            used: true,
        }];
        Self {
            size,
            alignment,
            members,
        }
    }

    fn named(code: &Code, words: &[&str], depth: usize) -> Option<Self> {
        let tokens = &code.tokens;
        if depth > MAX_DEPTH {
            return None;
        }
        let name = match *words {
            ["unsigned"] => return Self::built_in("uint"),
            ["unsigned", name] | ["unsigned", name, "int"] => {
                return Self::built_in(&format!("u{name}"));
            }
            ["struct", name] => {
                let is_definition = |&index: &usize| {
                    tokens[index].is("{")
                        && tokens.before(index).is(name)
                        && tokens.before(index - 1).is("struct")
                };
                return Self::of_struct(code, (1..tokens.len()).find(is_definition)?, depth);
            }
            [name] | [name, "int"] => name,
            _ => return None,
        };
        if let Some(Macro::Defined(replacement)) = code.macros.0.get(name) {
            let words: Vec<&str> = replacement
                .iter()
                .map(|token| token.text.as_str())
                .collect();
            return Self::named(code, &words, depth + 1);
        }
        let mut typedefs = code
            .items
            .iter()
            .filter(|item| matches!(item.kind, ItemKind::Declaration) && item.is_named(name));
        let (Some(item), None) = (typedefs.next(), typedefs.next()) else {
            return Self::built_in(name);
        };
        let Range { start, end } = item.tokens;
        match (start..end).find(|&index| tokens[index].is("{")) {
            Some(open) if tokens.at(start + 1).is("struct") && tokens.closing(open)? + 3 == end => {
                Self::of_struct(code, open, depth)
            }
            Some(_) => None,
            None => Some(Self::declared(code, start..end - 1, depth)?.pop()?.1),
        }
    }

    fn built_in(name: &str) -> Option<Self> {
        let number = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let scalar = Scalar::from_opencl_name(number)?;
        let lanes: usize = if number == name {
            1
        } else {
            name[number.len()..]
                .parse()
                .ok()
                .filter(|lanes| (1..=16).contains(lanes))?
        };
        let size = lanes.next_power_of_two() * scalar.size();
        Some(Self::whole(
            name.to_owned(),
            size,
            size,
            (0..lanes)
                .map(|lane| (lane * scalar.size(), scalar))
                .collect(),
        ))
    }

    /// The struct whose members start after token `open`.
    fn of_struct(code: &Code, open: usize, depth: usize) -> Option<Self> {
        let (tokens, close) = (&code.tokens, code.tokens.closing(open)?);
        let is_packed =
            |index: usize| tokens[index].is("pack") && tokens.before(index).is("pragma");
        let is_plain = [open - 1, open.saturating_sub(2)]
            .iter()
            .any(|&index| tokens[index].is("struct"))
            && !tokens.at(close + 1).text.starts_with("__attribute")
            && !(0..open).any(is_packed);
        if !is_plain {
            return None;
        }
        let (mut whole, mut start) = (
            Self {
                size: 0,
                alignment: 1,
                members: Vec::new(),
            },
            open + 1,
        );
        for end in (open..close).filter(|&index| tokens[index].is(";")) {
            for (name, member) in Self::declared(code, start..end, depth)? {
                let offset = whole.size.next_multiple_of(member.alignment);
                whole.members.extend(member.members_of(name, offset));
                (whole.size, whole.alignment) =
                    (offset + member.size, whole.alignment.max(member.alignment));
                if whole.size > MAX_SIZE {
                    return None;
                }
            }
            start = end + 1;
        }
        whole.size = whole.size.next_multiple_of(whole.alignment);
        (1..=MAX_SIZE).contains(&whole.size).then_some(whole)
    }

    /// The names and layouts in a declaration such as `float a, b[3]`.
    fn declared(code: &Code, range: Range<usize>, depth: usize) -> Option<Vec<(&str, Self)>> {
        let tokens = &code.tokens;
        if tokens
            .top_level(range.clone())
            .any(|index| tokens[index].is_any(&["#", "*", ":", "{", "("]))
        {
            return None;
        }
        let mut index = range
            .clone()
            .find(|&index| tokens.at(index + 1).is_any(&["[", ",", ";"]))?;
        let element = Self::named(code, &type_words(code, range.start..index), depth + 1)?;
        let mut declared = Vec::new();
        while index < range.end {
            let (name, mut layout) = (tokens[index].text.as_str(), element.clone());
            while tokens.at(index + 1).is("[") {
                let close = tokens.closing(index + 1)?;
                layout = layout.repeated(
                    usize::try_from(code.macros.constant(&tokens[index + 2..close])?).ok()?,
                )?;
                index = close;
            }
            declared.push((name, layout));
            index += 2;
        }
        Some(declared)
    }

    fn repeated(&self, count: usize) -> Option<Self> {
        let size = self
            .size
            .checked_mul(count)
            .filter(|size| (1..=MAX_SIZE).contains(size))?;
        let numbers = (0..count).flat_map(|index| {
            self.members_of("", index * self.size)
                .flat_map(|member| member.numbers)
        });
        Some(Self::whole(
            "array".to_owned(),
            size,
            self.alignment,
            numbers.collect(),
        ))
    }
}
