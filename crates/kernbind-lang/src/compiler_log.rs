//! Takes a device compiler's messages back to the user's own lines, and adds hints for the usual slips.
//!
//! NVIDIA's compiler ignores `#line`, so positions go through our own source map.

use kernbind_types::text::nearest;

use crate::diagnostic::{Diagnostic, Error};
use crate::generate::DeviceCode;
use crate::kernel::{Kernel, Reference, Subject};
use crate::library;
use crate::source::Span;

/// Later errors mostly follow from the first.
const MAX_ERRORS: usize = 5;

/// Words of VEX, GLSL and HLSL, and what OpenCL C has for them.
const FOREIGN_WORDS: [(&str, &str); 22] = [
    ("vec2", "float2"),
    ("vec3", "float3"),
    ("vec4", "float4"),
    ("ivec2", "int2"),
    ("ivec3", "int3"),
    ("ivec4", "int4"),
    ("vector", "float3"),
    ("vector2", "float2"),
    ("vector4", "float4"),
    ("matrix", "mat4"),
    ("matrix3", "mat3"),
    ("frac", "x - floor(x)"),
    ("mod", "x - y * floor(x / y)"),
    ("saturate", "clamp(x, 0.0f, 1.0f)"),
    ("inversesqrt", "rsqrt"),
    ("set", "(float3)(x, y, z)"),
    ("rand", "random_uniform"),
    ("noise", "gradient_noise"),
    ("PI", "M_PI_F"),
    ("sinf", "sin"),
    ("cosf", "cos"),
    ("sqrtf", "sqrt"),
];

/// One message of the compiler's.
struct Message<'a> {
    is_error: bool,
    line: usize,
    column: usize,
    text: &'a str,
}

/// Reads PoCL's `error: FILE:LINE:COLUMN: text` or Clang's `FILE:LINE:COLUMN: error: text`.
fn parse(line: &str) -> Option<Message<'_>> {
    let position = line.match_indices(':').find_map(|(colon, _)| {
        let (row, rest) = line[colon + 1..].split_once(':')?;
        let digits = rest.find(|c: char| !c.is_ascii_digit())?;
        Some((
            row.parse().ok()?,
            rest[..digits].parse().ok()?,
            &rest[digits..],
        ))
    });
    let (row, column, rest) = position?;
    let text = rest.split_once(": ")?.1;
    let (level, text) = match text.split_once(": ") {
        Some((level @ ("error" | "fatal error" | "warning" | "note"), text)) => (level, text),
        _ => (line.split(':').next()?, text),
    };
    Some(Message {
        is_error: level.ends_with("error"),
        line: row,
        column,
        text,
    })
}

impl Kernel {
    /// Explains why the device's compiler refused `code`, from its `log`.
    pub fn explain_build_log(&self, code: &DeviceCode, log: &str) -> Error {
        let mut shown: Vec<(Option<Span>, String)> = Vec::new();
        for message in log
            .lines()
            .filter_map(parse)
            .filter(|message| message.is_error)
        {
            let mut lines = code.source.split_inclusive('\n');
            let start: usize = lines
                .by_ref()
                .take(message.line.saturating_sub(1))
                .map(str::len)
                .sum();
            let span = code
                .map
                .origin(start + message.column.saturating_sub(1))
                .map(|span| self.whole_reference(span));
            let same_line = |earlier: &Option<Span>| {
                earlier
                    .zip(span)
                    .is_some_and(|(a, b)| self.on_one_line(a, b))
            };
            if shown.len() == MAX_ERRORS || shown.iter().any(|(earlier, _)| same_line(earlier)) {
                continue;
            }
            let diagnostic = match span {
                Some(span) => self.diagnose(span, message.text),
                None => Diagnostic::new(format!(
                    "{}, in generated line {}",
                    message.text, message.line
                ))
                .help(format!(
                    "`kernbind show` prints the code; the line is: {}",
                    lines.next().unwrap_or_default().trim()
                )),
            };
            shown.push((span, diagnostic.render(&self.sources)));
        }
        let rendered: Vec<String> = shown.into_iter().map(|(_, text)| text).collect();
        Error(match rendered.is_empty() {
            true => self.explain_link_log(log),
            false => rendered.join("\n\nerror: "),
        })
    }

    /// A function that is declared, or taken for granted, and never defined has no position in the log.
    fn explain_link_log(&self, log: &str) -> String {
        let tokens = &self.code.tokens;
        let words = || log.split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_missing = |&index: &usize| {
            let name = &tokens[index].text;
            tokens.is_call(index)
                && words().any(|word| word == name)
                && self
                    .code
                    .items
                    .iter()
                    .all(|item| !item.is_named(name) || item.is_prototype())
        };
        let diagnostic = match (0..tokens.len()).rfind(is_missing) {
            Some(index) => self.diagnose(
                tokens[index].span,
                &format!("undeclared function '{}'", tokens[index].text),
            ),
            None => Diagnostic::at(
                self.blocks[0].span,
                "the device's compiler refused this kernel",
            )
            .help(log.trim()),
        };
        diagnostic.render(&self.sources)
    }

    fn whole_reference(&self, span: Span) -> Span {
        let reference = self
            .references
            .iter()
            .find(|r| (r.span.file, r.span.start) == (span.file, span.start));
        reference.map_or(span, |reference| reference.span)
    }

    fn on_one_line(&self, first: Span, second: Span) -> bool {
        let between = first.start.min(second.start)..first.start.max(second.start);
        first.file == second.file && !self.sources.file(first).text[between].contains('\n')
    }

    fn diagnose(&self, span: Span, text: &str) -> Diagnostic {
        let written = &self.sources.file(span).text[span.range()];
        let quoted = text.split('\'').nth(1).unwrap_or_default();
        let is_unknown = ["undeclared", "unknown type", "implicit declaration"]
            .iter()
            .any(|words| text.contains(words));
        let is_call = text.contains("no matching function") || text.contains("is ambiguous");
        let is_mismatch = is_call || text.contains("to parameter of incompatible type");
        let is_argument = |reference: &&Reference| {
            let end = reference
                .brackets
                .or(reference.assignment)
                .map_or(0, |[_, end]| end);
            let within = self
                .code
                .tokens
                .get(reference.tokens.end..end)
                .unwrap_or_default();
            !is_call && within.iter().any(|token| token.span == span)
        };
        let reference = self
            .references
            .iter()
            .rfind(|reference| (is_call && reference.span == span) || is_argument(reference));
        if let Some((Subject::Binding(number), span)) = reference
            .filter(|_| is_mismatch)
            .map(|r| (r.subject, r.span))
        {
            let written = &self.sources.file(span).text[span.range()];
            let binding = &self.bindings[number];
            let size = binding.value_type.tuple_size_or(1);
            let value_type = format!(
                "{}{}",
                binding.value_type.scalar.opencl_name(),
                if size > 1 {
                    size.to_string()
                } else {
                    String::new()
                }
            );
            return Diagnostic::at(span, format!("`{written}` is given a value of the wrong type or tuple size")).help(format!(
                "`{}` is bound as `{value_type}`; layers are indexed by an `int2` and sampled at a `float2`, volumes at a `float3`",
                binding.name
            ));
        }
        let help = match quoted {
            "kb" if is_unknown => Some("`@` and `get_global_id` work in functions, but not in ones that a macro defines".to_owned()),
            _ if is_unknown => self.suggest_name(quoted),
            "abs" | "_cl_abs" if is_call => Some("`abs` is for integers; use `fabs` on floats".to_owned()),
            "fract" | "_cl_fract" if is_call => {
                Some("`fract` also returns the floor, through a pointer; write `x - floor(x)`".to_owned())
            }
            _ if text.contains("is ambiguous") => Some("give every argument the same type: write `1.0f` for `1`".to_owned()),
            _ if ["float2", "float3", "float4"].contains(&written) || text.contains("functional") => {
                Some("a vector is written `(float3)(x, y, z)`".to_owned())
            }
            _ if text.contains("vector") => {
                Some("the tuple sizes or types differ; take components as in `.xyz`, add some as in `(float4)(v, 1)`, or change the type as in `convert_int2(v)`".to_owned())
            }
            _ => None,
        };
        let diagnostic = Diagnostic::at(span, without_noise(text));
        match help {
            Some(help) => diagnostic.help(help),
            None => diagnostic,
        }
    }

    fn suggest_name(&self, name: &str) -> Option<String> {
        if let Some((_, ours)) = FOREIGN_WORDS.iter().find(|(foreign, _)| *foreign == name) {
            return Some(format!("OpenCL C has no `{name}`; write `{ours}`"));
        }
        if self.notation == crate::Notation::At
            && self.bindings.iter().any(|binding| binding.name == name)
        {
            return Some(format!("write `@{name}` for the binding"));
        }
        let own = self
            .code
            .tokens
            .iter()
            .filter(|token| token.is_identifier())
            .map(|token| token.text.as_str());
        let known = own
            .chain(library::public_names().map(|name| name as &str))
            .filter(|other| *other != name && other.len() > 2);
        nearest(name, known).map(|other| format!("did you mean `{other}`?"))
    }
}

/// Drops what Clang says of how vector types are built, and PoCL's prefix on built-in functions.
fn without_noise(text: &str) -> String {
    let mut text = text.replace("_cl_", "").replace("__private ", "");
    while let Some(start) = text.find(" (vector of ") {
        let end = text[start..]
            .find(')')
            .map_or(text.len(), |close| start + close + 1);
        text.replace_range(start..end, "");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn both_styles_of_message_are_read() {
        for line in [
            "error: /cache/temp_1.cl:12:5: expected ';': here",
            "error: /cache/temp_1.cl:12:5 <Spelling=/include/_kernel.h:3:9>: expected ';': here",
            "<kernel>:12:5: error: expected ';': here",
        ] {
            let message = parse(line).unwrap();
            assert_eq!(
                (message.is_error, message.line, message.column),
                (true, 12, 5)
            );
            assert_eq!(message.text, "expected ';': here");
        }
        assert!(!parse("<kernel>:1:2: warning: unused").unwrap().is_error);
    }
}
