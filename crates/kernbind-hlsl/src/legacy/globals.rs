//! Walks the top level of a file, and lifts out what FXC keeps in its reflection and Slang does not:
//! registers, initial values, sampler states and techniques.

use std::ops::Range;

use kernbind_types::TextureFormat;

use super::{Translation, effects, loops};
use crate::lexer::Tokens;

const TECHNIQUES: [&str; 4] = ["technique", "technique10", "technique11", "fxgroup"];

/// The types of the Effects framework's objects that mean nothing to a compute shader.
const EFFECT_OBJECTS: [&str; 11] = [
    "BlendState",
    "DepthStencilState",
    "RasterizerState",
    "VertexShader",
    "HullShader",
    "DomainShader",
    "GeometryShader",
    "PixelShader",
    "ComputeShader",
    "string",
    "texture",
];

/// The statement that the walk is in.
#[derive(Default)]
struct Statement<'a> {
    start: usize,
    /// The latest name, outside brackets and semantics.
    name: &'a str,
    has_threads: bool,
}

impl<'a> Translation<'a> {
    pub(super) fn read_globals(&mut self, code: &Tokens<'a>, formats: &[(&str, TextureFormat)]) {
        let (mut index, mut statement, mut in_cbuffer) = (0, Statement::default(), false);
        while index < code.len() {
            let (token, first) = (code[index], code.text(statement.start));
            let (mut last, mut ends) = (code.closing(index), false);
            let declares = code.at(index + 1).is_word();
            match token.text {
                ";" => ends = true,
                "}" => (ends, in_cbuffer) = (true, false),
                "[" => {
                    statement.has_threads |= code.text(index + 1).eq_ignore_ascii_case("numthreads")
                }
                "(" if code.before(index, 1) == "register" => {
                    self.declarations.of(statement.name).register = Some(code.before(last, 1));
                }
                "(" if std::mem::take(&mut statement.has_threads) => {
                    self.entries.functions.push(statement.name)
                }
                "<" if code.text(index + 1) == ">" || code.text(index + 3) == "=" => {
                    // An annotation: declarations that end in `;`, between angle brackets.
                    let closes = |&other: &usize| {
                        code.text(other) == ">" && ["<", ";"].contains(&code.before(other, 1))
                    };
                    if let Some(close) = (index..code.len()).find(closes) {
                        last = close;
                        self.blank(code, index..last + 1);
                    }
                }
                "{" | "="
                    if ["SamplerState", "SamplerComparisonState", "sampler"].contains(&first)
                        && !is_function(code, index) =>
                {
                    let open = code.next_of(index, &["{", ";"]);
                    if code.text(open) == "{" {
                        last = code.closing(open);
                        self.declarations.of(statement.name).sampler =
                            Some(effects::sampler_state(code, open));
                        self.blank(code, index..last + 1);
                    }
                }
                "{" if ["cbuffer", "tbuffer", "namespace"].contains(&first) => {
                    (last, ends, in_cbuffer) = (index, true, first != "namespace");
                }
                "{" => {
                    loops::scope(code, index, &mut self.edits);
                    ends = true;
                }
                "=" => {
                    last = code.next_of(index, &[",", ";"]) - 1;
                    self.lift_initializer(code, &statement, index..last + 1, in_cbuffer);
                }
                word if TECHNIQUES.contains(&word) && (declares || code.text(index + 1) == "{") => {
                    last = code.closing(code.next_of(index, &["{"]));
                    last += usize::from(code.text(last + 1) == ";");
                    self.entries.read_technique(code, index..last);
                    self.blank(code, index..last + 1);
                    ends = true;
                }
                word if EFFECT_OBJECTS.contains(&word) && declares && index == statement.start => {
                    last = code.next_of(index, &[";"]);
                    self.entries.read_technique(code, index + 2..last);
                    self.blank(code, index..last + 1);
                    ends = true;
                }
                name if token.is_word() && code.before(index, 1) != ":" => {
                    statement.name = name;
                    self.declarations.of(name).span.get_or_insert(token.span());
                    if let Some(&(_, format)) = formats.iter().find(|(texture, _)| *texture == name)
                    {
                        self.give_format(code, statement.start, index, format);
                    }
                }
                _ => {}
            }
            index = last + 1;
            if ends {
                statement = Statement {
                    start: index,
                    ..Statement::default()
                };
            }
        }
    }

    /// Removes tokens one by one, which leaves line ends and any `#` lines among them.
    pub(super) fn blank(&mut self, code: &Tokens, tokens: Range<usize>) {
        for token in &code[tokens.start..tokens.end.min(code.len())] {
            self.edits.replace(token.span(), "");
        }
    }

    /// A global that is not `static` is a constant from outside, and its initialiser only a default.
    fn lift_initializer(
        &mut self,
        code: &Tokens,
        statement: &Statement<'a>,
        tokens: Range<usize>,
        in_cbuffer: bool,
    ) {
        let before = &code[statement.start..tokens.start];
        let has = |word: &str| before.iter().any(|token| token.text == word);
        if has("static") || has("groupshared") {
            return;
        }
        let default = literals(code, tokens.start + 1..tokens.end);
        let stands_alone = !has(",") && !has("uniform") && code.text(tokens.end) == ";";
        if default.is_none() && stands_alone && !in_cbuffer {
            // Only the compiler can work its value out, and so it cannot be set.
            return self.edits.insert(code[statement.start].start, "static ");
        }
        self.declarations.of(statement.name).default = default;
        self.blank(code, tokens);
    }

    /// Tells Slang the format of the texture that is declared at token `name`.
    fn give_format(&mut self, code: &Tokens, start: usize, name: usize, format: TextureFormat) {
        let kind = match format.scalar() {
            scalar if scalar.is_float() => "f",
            scalar if format.is_normalized() => ["_snorm", ""][usize::from(scalar.is_unsigned())],
            scalar => ["i", "ui"][usize::from(scalar.is_unsigned())],
        };
        let (channels, bits) = (&"rgba"[..format.channels()], 8 * format.scalar().size());
        let attribute = format!("[format(\"{channels}{bits}{kind}\")] ");
        let type_end = (start..name).rfind(|&index| code.text(index) == ">");
        match type_end.filter(|_| code.before(name, 1) == ",") {
            // In `RWTexture2D<float> a, b;` each needs a declaration of its own.
            Some(end) => {
                let words: Vec<String> = code[start..=end]
                    .iter()
                    .map(|token| super::words::modern(token.text))
                    .collect();
                self.edits.replace(
                    code[name - 1].span(),
                    format!("; {attribute}{} ", words.join(" ")),
                );
            }
            None => self.edits.insert(code[start].start, attribute),
        }
    }
}

/// Whether the `{` at `open` follows a list of parameters.
fn is_function(code: &Tokens, open: usize) -> bool {
    code.before(open, 1) == ")" && code.before(open, 4) != "register"
}

/// The numbers in an initialiser that is made of nothing else, such as `float2(1, -0.5f)`.
pub(super) fn literals(code: &Tokens, tokens: Range<usize>) -> Option<Vec<f64>> {
    let (mut numbers, mut sign) = (Vec::new(), 1.0);
    for index in tokens {
        let text = code.text(index).to_lowercase();
        let is_constructor = code.text(index + 1) == "(" && super::words::is_numeric_type(&text);
        match text.as_str() {
            "-" if ["=", "(", "{", ","].contains(&code.before(index, 1))
                && code.at(index + 1).is_number() =>
            {
                sign = -1.0
            }
            "(" | ")" | "{" | "}" | "," => {}
            "true" | "false" => numbers.push(f64::from(text == "true")),
            _ if is_constructor => {}
            _ if code.at(index).is_number() => {
                let integer = text.trim_end_matches(['u', 'l']);
                let is_octal =
                    integer.starts_with('0') && integer.bytes().all(|digit| digit.is_ascii_digit());
                let size = match integer.strip_prefix("0x") {
                    Some(digits) => f64::from(u32::from_str_radix(digits, 16).ok()?),
                    None if is_octal => f64::from(u32::from_str_radix(integer, 8).ok()?),
                    None => integer.trim_end_matches(['f', 'h']).parse().ok()?,
                };
                numbers.push(std::mem::replace(&mut sign, 1.0) * size);
            }
            _ => return None,
        }
    }
    Some(numbers)
}
