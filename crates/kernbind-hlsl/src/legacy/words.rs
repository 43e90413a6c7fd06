//! Single words that FXC spells, or means, differently.

use std::collections::HashSet;

use super::Translation;
use super::declarations::COUNTER_PREFIX;
use crate::lexer::Tokens;

/// In `cs_5_0` these are all 32 bits wide, in buffers too. Slang lacks them, or makes them narrower.
const OLD_NUMBERS: [(&str, &str); 8] = [
    ("half", "float"),
    ("min16float", "float"),
    ("min10float", "float"),
    ("min16int", "int"),
    ("min12int", "int"),
    ("min16uint", "uint"),
    ("dword", "uint"),
    ("DWORD", "uint"),
];

/// Splits a name such as `float4x4` into its number type and its shape.
fn split_type(word: &str) -> (&str, &str) {
    let is_side = |letter: &u8| (b'1'..=b'4').contains(letter);
    word.split_at(match word.as_bytes() {
        [.., rows, b'x', columns] if is_side(rows) && is_side(columns) => word.len() - 3,
        [.., size] if is_side(size) => word.len() - 1,
        _ => word.len(),
    })
}

pub(super) fn is_numeric_type(word: &str) -> bool {
    ["float", "int", "uint", "bool", "double"].contains(&split_type(&modern(word)).0)
}

/// Slang's name for one of FXC's number types. Any other word stays as it is.
pub(super) fn modern(word: &str) -> String {
    let (number, shape) = split_type(word);
    match OLD_NUMBERS.iter().find(|(old, _)| *old == number) {
        Some((_, new)) => format!("{new}{shape}"),
        // The format that is bound decides this.
        None if ["unorm", "snorm"].contains(&word) => String::new(),
        None => word.to_owned(),
    }
}

impl Translation<'_> {
    /// Changes words wherever they are, macros included.
    pub(super) fn respell(&mut self, tokens: &Tokens) {
        let named = |kind: &'static str| {
            (0..tokens.len())
                .filter(move |&index| tokens.before(index, 1) == kind)
                .map(|index| tokens.text(index))
        };
        let has_own_store = named("void").any(|name| name == "Store");
        let raw_buffers: Vec<&str> = named("RWByteAddressBuffer").collect();
        let resources: Vec<&str> = [">", "Texture2D", "Texture2DArray", "Texture3D"]
            .into_iter()
            .flat_map(named)
            .filter(|name| self.declarations.span_of(name).is_some())
            .collect();
        let macros: HashSet<&str> = named("define").collect();
        let is_defined = |name: &str| {
            macros.contains(&name)
                || (1..tokens.len()).any(|index| {
                    tokens.text(index) == name && is_numeric_type(tokens.before(index, 1))
                })
        };
        for (index, token) in tokens.iter().enumerate() {
            let (next, owner) = (tokens.text(index + 1), tokens.before(index, 2));
            let is_member = index > 1 && tokens.before(index, 1) == ".";
            let (mut span, word) = (token.span(), token.text);
            let replacement = match word {
                _ if macros.contains(&word) => continue,
                "unsigned" if split_type(next).0 == "int" => {
                    span.end = tokens[index + 1].start;
                    "u".to_owned()
                }
                "unsigned" => "uint".to_owned(),
                "sampler" if tokens.at(index + 1).is_word() => "SamplerState".to_owned(),
                // A pixel shader in the same file must not stop the compute shader.
                "linear" if ["centroid", "sample"].contains(&next) => String::new(),
                "RootSignature" if tokens.before(index, 1) == "[" && next == "(" => {
                    span = tokens.span(index - 1, tokens.closing(index - 1));
                    String::new()
                }
                "tbuffer" => "cbuffer".to_owned(),
                "Buffer" | "RWBuffer" if next == "<" => word.replace("Buffer", "StructuredBuffer"),
                // Slang would store a float's bits, where FXC converts it to an integer.
                "Store"
                    if is_member
                        && next == "("
                        && (!has_own_store || raw_buffers.contains(&owner)) =>
                {
                    "Store<uint>".to_owned()
                }
                "IncrementCounter" | "DecrementCounter" if is_member && next == "(" => {
                    self.add(&format!(
                        "RWStructuredBuffer<uint> {COUNTER_PREFIX}{owner};\n"
                    ));
                    span = tokens.span(index - 2, index + 1);
                    let step = if word.starts_with('I') { 1 } else { -1 };
                    format!("kb_count({COUNTER_PREFIX}{owner}, {step}")
                }
                "Length" if is_member && next != "(" && resources.contains(&owner) => {
                    self.add(include_str!("length.hlsl"));
                    span = tokens.span(index - 2, index);
                    format!("kb_length({owner})")
                }
                // Slang's own `dst` crashes it.
                "dst" if next == "(" && !is_member && !is_defined(word) => "kb_dst".to_owned(),
                _ if token.is_number() && word.ends_with(['h', 'H']) => {
                    format!("{}f", &word[..word.len() - 1])
                }
                _ if token.is_word() && !is_member => modern(word),
                _ => continue,
            };
            if replacement != word {
                self.edits.replace(span, replacement);
            }
        }
    }

    pub(super) fn add(&mut self, declarations: &str) {
        if !self.additions.contains(declarations) {
            self.additions += declarations;
        }
    }

    /// Carries out `#pragma pack_matrix`, which Slang ignores, on the members and globals after it.
    pub(super) fn order_matrices(&mut self, all: &Tokens, code: &Tokens) {
        let pragmas = all
            .directives()
            .filter(|line| line.len() > 4 && line[2].text == "pack_matrix");
        let pragmas: Vec<_> = pragmas.map(|line| line[4]).collect();
        for (index, token) in code.iter().enumerate() {
            let is_matrix = token.text == "matrix"
                || (is_numeric_type(token.text) && split_type(token.text).1.len() == 3);
            let declares = code.at(index + 1).is_word() && code.text(index + 2) != "(";
            let order = pragmas.iter().rfind(|pragma| pragma.start < token.start);
            let is_ordered = (1..=2).any(|steps| code.before(index, steps).ends_with("_major"));
            if is_matrix
                && declares
                && !is_ordered
                && order.is_some_and(|order| order.text == "row_major")
            {
                self.edits.insert(token.start, "row_major ");
            }
        }
    }

    /// Makes a vector that is declared as `SV_GroupIndex` a number, which every component then reads.
    pub(super) fn narrow_group_index(&mut self, code: &Tokens) {
        for semantic in
            (3..code.len()).filter(|&index| code.text(index).eq_ignore_ascii_case("SV_GroupIndex"))
        {
            let (kind, name) = (code[semantic - 3], code.text(semantic - 2));
            let (number, shape) = split_type(kind.text);
            if shape.is_empty() || !is_numeric_type(kind.text) {
                continue;
            }
            self.edits.replace(kind.span(), number);
            let is_member = code.text(semantic + 1) == ";";
            let end = if is_member {
                code.len()
            } else {
                code.closing(code.next_of(semantic, &["{"]))
            };
            let declarations = (1..code.len()).filter(|&index| {
                code.text(index) == name
                    && is_numeric_type(code.before(index, 1))
                    && (is_member || (semantic..end).contains(&index))
            });
            // With another variable of this name about, `.y` is left for Slang to refuse.
            if declarations.count() > usize::from(is_member) {
                continue;
            }
            for index in semantic..end {
                let swizzle = code.at(index + 2);
                if code.text(index) == name
                    && code.text(index + 1) == "."
                    && (code.before(index, 1) == ".") == is_member
                {
                    self.edits
                        .replace(swizzle.span(), "x".repeat(swizzle.text.len()));
                }
            }
        }
    }
}
