//! Reads `#bind`, `#runover`, `#iterations`, `#origin` and `#size` lines.

use kernbind_types::Scalar;

use super::binding::{Binding, Border, Class, Kind, Tuple, ValueType, is_vector_size};
use crate::diagnostic::{Diagnostic, listing};
use crate::source::Span;
use crate::syntax::{Token, TokenKind, spell};

const KINDS: [(&str, Kind); 10] = [
    ("parm", Kind::Parm),
    ("ramp", Kind::Ramp),
    ("point", Kind::Attribute(Some(Class::Point))),
    ("vertex", Kind::Attribute(Some(Class::Vertex))),
    ("prim", Kind::Attribute(Some(Class::Prim))),
    ("primitive", Kind::Attribute(Some(Class::Prim))),
    ("detail", Kind::Attribute(Some(Class::Detail))),
    ("global", Kind::Attribute(Some(Class::Detail))),
    ("volume", Kind::Volume),
    ("layer", Kind::Layer),
];
const UNSUPPORTED_KINDS: [&str; 7] = [
    "vdb",
    "option",
    "field",
    "scalarfield",
    "vectorfield",
    "matrixfield",
    "fieldoffset",
];
const TYPES: [&str; 8] = [
    "half", "float", "double", "fpreal", "short", "int", "long", "exint",
];
const SWITCHES: [&str; 11] = [
    "write",
    "opt",
    "optional",
    "read",
    "def",
    "forcealign",
    "resolution",
    "voxelsize",
    "xformtoworld",
    "xformtovoxel",
    "persist",
];
const KEYS: [&str; 8] = [
    "val", "value", "name", "input", "port", "portname", "border", "size",
];

/// What `#runover` can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunOver {
    /// The elements of an attribute.
    Attribute,
    /// The voxels of a volume.
    Volume,
    /// The pixels of a layer.
    Layer,
    /// One stretch of elements after another.
    Worksets,
}

impl RunOver {
    /// Reads the word after `#runover`.
    pub fn parse(word: &str) -> Option<Self> {
        match word.to_lowercase().as_str() {
            "attribute" | "attrib" | "attributes" => Some(Self::Attribute),
            "volume" | "volumes" => Some(Self::Volume),
            "layer" | "layers" => Some(Self::Layer),
            "worksets" | "workset" => Some(Self::Worksets),
            _ => None,
        }
    }
}

/// All that a kernel's directives say.
#[derive(Default)]
pub(super) struct Directives {
    pub bindings: Vec<Binding>,
    pub run_over: Option<RunOver>,
    pub iterations: Option<u32>,
    pub origin_top: bool,
    pub size: Option<Vec<usize>>,
    pub warnings: Vec<Diagnostic>,
}

impl Directives {
    /// Reads `lines`, of which the last `overrides` may replace an earlier binding.
    pub fn parse(lines: &[Vec<Token>], overrides: usize, wide: bool) -> Result<Self, Diagnostic> {
        let mut directives = Self::default();
        for (number, line) in lines.iter().enumerate() {
            let span = line[0].span.to(line[line.len() - 1].span);
            let value = spell(&line[1..]);
            let expected =
                |what: &str| Diagnostic::at(span, format!("`#{}` takes {what}", line[0].text));
            match line[0].text.as_str() {
                "runover" => {
                    let kind = RunOver::parse(&value)
                        .ok_or_else(|| expected("`attribute`, `volume`, `layer` or `worksets`"))?;
                    directives.run_over = Some(kind);
                }
                "iterations" => {
                    directives.iterations =
                        Some(value.parse().map_err(|_| expected("a whole number"))?);
                }
                "size" => {
                    directives.size =
                        Some(parse_size(&value).ok_or_else(|| expected("`WxH` or `WxHxD`"))?)
                }
                "origin" if value == "top" || value == "bottom" => {
                    directives.origin_top = value == "top"
                }
                "origin" => return Err(expected("`top` or `bottom`")),
                _ => {
                    let line = BindLine {
                        rest: &line[1..],
                        span,
                        wide,
                        warnings: &mut directives.warnings,
                    };
                    let binding = line.parse()?;
                    directives.add(binding, number + overrides >= lines.len())?;
                }
            }
        }
        Ok(directives)
    }

    fn add(&mut self, binding: Binding, overrides: bool) -> Result<(), Diagnostic> {
        match self
            .bindings
            .iter_mut()
            .find(|earlier| earlier.name == binding.name)
        {
            None => self.bindings.push(binding),
            Some(earlier) if overrides => *earlier = binding,
            Some(_) => {
                return Err(Diagnostic::at(
                    binding.span,
                    format!("`{}` is bound twice", binding.name),
                )
                .help(format!(
                    "give one another name, and add `name={}`",
                    binding.data
                )));
            }
        }
        Ok(())
    }
}

struct BindLine<'a> {
    rest: &'a [Token],
    span: Span,
    wide: bool,
    warnings: &'a mut Vec<Diagnostic>,
}

impl<'a> BindLine<'a> {
    fn parse(mut self) -> Result<Binding, Diagnostic> {
        let kind = self.kind()?;
        let mut marks = self.marks(false);
        let name = self.take(Token::is_identifier).ok_or_else(|| {
            Diagnostic::at(self.span, "this binding has no name")
                .help("write it like `#bind point &P float3`")
        })?;
        marks += &self.marks(true);

        let size = if kind == Kind::Layer { 4 } else { 1 };
        let value_type = ValueType {
            scalar: Scalar::F32,
            tuple: Tuple::Of(size),
        };
        let mut binding = Binding::new(&name.text, kind, value_type, name.span);
        binding.written = marks.contains('&');
        binding.optional = marks.contains('?');
        binding.read = !marks.contains('!');
        while let Some(word) = self.take(|_| true) {
            if self.take(|token| token.is("=")).is_some() {
                self.key(&mut binding, word)?;
            } else if let Some(value_type) = ValueType::parse(&word.text, self.wide) {
                binding.value_type = value_type;
            } else if word.is("?") {
                binding.value_type.tuple = Tuple::Any;
            } else if word.is("[") && self.take(|token| token.is("]")).is_some() {
                binding.value_type.tuple = Tuple::List;
            } else {
                self.switch(&mut binding, word)?;
            }
        }
        validate(&binding).map_err(|message| Diagnostic::at(self.span, message))?;
        Ok(binding)
    }

    fn take(&mut self, wanted: impl Fn(&Token) -> bool) -> Option<&'a Token> {
        self.rest.first().filter(|token| wanted(token))?;
        self.rest.split_off_first()
    }

    fn kind(&mut self) -> Result<Kind, Diagnostic> {
        let (word, span) = self
            .take(|_| true)
            .map_or(("", self.span), |word| (&word.text, word.span));
        if UNSUPPORTED_KINDS.contains(&word) {
            return Err(
                Diagnostic::at(span, format!("`{word}` bindings are not supported"))
                    .help("bind dense data as a `volume`, and values as a `parm` or `detail`"),
            );
        }
        let names = || KINDS.iter().map(|(name, _)| *name);
        KINDS
            .iter()
            .find(|(name, _)| *name == word)
            .map(|&(_, kind)| kind)
            .ok_or_else(|| {
                Diagnostic::at(span, format!("`{word}` is not a kind of binding")).suggest(
                    word,
                    names(),
                    format!("the kinds are {}", listing(names())),
                )
            })
    }

    /// The `&`, `?` and `!` around a name. Those behind it must touch it.
    fn marks(&mut self, behind: bool) -> String {
        let is_mark =
            |token: &Token| token.is_any(&["&", "?", "!"]) && (!behind || token.lead.is_empty());
        std::iter::from_fn(|| self.take(is_mark))
            .map(|token| token.text.as_str())
            .collect()
    }

    fn switch(&mut self, binding: &mut Binding, word: &Token) -> Result<(), Diagnostic> {
        let (name, on) = word
            .text
            .strip_prefix("no")
            .map_or((word.text.as_str(), true), |name| (name, false));
        match name {
            "write" => binding.written = on,
            "opt" | "optional" => binding.optional = on,
            "read" => binding.read = on,
            "forcealign" => binding.aligned = Some(on),
            "persist" => binding.persist = on,
            "bvh" | "pointbvh" if on => {
                return Err(
                    Diagnostic::at(word.span, format!("`{name}` is not supported"))
                        .help("loop over the points, or bind a list of neighbours"),
                );
            }
            // Houdini passes these on request. Here they are always at hand.
            _ if SWITCHES.contains(&name) || name.ends_with("bvh") => {}
            _ if is_type_of_another_language(name) => {
                return Err(Diagnostic::at(
                    word.span,
                    format!("`{}` is not a binding type", word.text),
                )
                .help("write a number type and a tuple size, such as `float3` or `float16`"));
            }
            _ => self.ignore(word, TYPES.into_iter().chain(SWITCHES)),
        }
        Ok(())
    }

    fn key(&mut self, binding: &mut Binding, key: &Token) -> Result<(), Diagnostic> {
        let tokens = self.value();
        let span = tokens
            .first()
            .unwrap_or(key)
            .span
            .to(tokens.last().unwrap_or(key).span);
        let spelled = spell(tokens);
        let value = spelled.trim_matches(['"', '\'']);
        let expected = |what: &str| Diagnostic::at(span, format!("`{}=` takes {what}", key.text));
        match key.text.as_str() {
            "val" | "value" => {
                let numbers =
                    parse_numbers(value).ok_or_else(|| expected("a number, or `{1, 2, 3}`"))?;
                binding.default = Some(numbers);
            }
            "name" if value.is_empty() => return Err(expected("the name of the data")),
            "name" => binding.data = value.to_owned(),
            "input" => binding.input = value.parse().map_err(|_| expected("a number from 0"))?,
            "size" => {
                let size = value.parse().ok().filter(|&size| size > 0);
                binding.size = Some(size.ok_or_else(|| expected("a number from 1"))?);
            }
            "border" => {
                binding.border = match value.to_uppercase().as_str() {
                    "CONSTANT" => Border::Constant,
                    "CLAMP" | "INPUT" => Border::Clamp,
                    "MIRROR" => Border::Mirror,
                    "WRAP" => Border::Wrap,
                    _ => return Err(expected("CONSTANT, CLAMP, MIRROR, WRAP or INPUT")),
                };
            }
            // A port is a connector on a Houdini node. For a layer, its name is the data's.
            "port" | "portname" if binding.kind == Kind::Layer => binding.data = value.to_owned(),
            "port" | "portname" => {}
            _ => self.ignore(key, KEYS),
        }
        Ok(())
    }

    /// The tokens of a value: up to the first space that is outside brackets and not beside a comma.
    fn value(&mut self) -> &'a [Token] {
        let (mut depth, mut length) = (0, 0);
        for token in self.rest {
            let joined = length == 0 || token.lead.is_empty() || self.rest[length - 1].is(",");
            if depth == 0 && !joined && !token.is(",") {
                break;
            }
            depth += i32::from(token.is_any(&["{", "("])) - i32::from(token.is_any(&["}", ")"]));
            length += 1;
        }
        let (value, rest) = self.rest.split_at(length);
        self.rest = rest;
        value
    }

    fn ignore(&mut self, word: &Token, known: impl IntoIterator<Item = &'static str>) {
        if word.kind == TokenKind::Punctuation && word.is_any(&[";", ","]) {
            return;
        }
        let warning = Diagnostic::at(
            word.span,
            format!("`{}` means nothing in a binding, and is ignored", word.text),
        );
        self.warnings
            .push(warning.suggest(&word.text, known, "remove it"));
    }
}

fn is_type_of_another_language(word: &str) -> bool {
    let base = word.trim_end_matches(|c: char| c.is_ascii_digit());
    ["vec", "ivec", "vector", "mat", "matrix", "string", "bool"].contains(&base)
        || TYPES.contains(&base)
}

fn validate(binding: &Binding) -> Result<(), String> {
    let Binding {
        name,
        kind,
        value_type,
        ..
    } = binding;
    let values = binding.default.as_ref().map_or(1, Vec::len);
    let fault = match (kind, value_type.tuple) {
        (Kind::Parm | Kind::Ramp, _) if binding.written => "cannot be written; bind a `detail`",
        (Kind::Parm, Tuple::Of(size)) if !is_vector_size(size) => {
            "has 1, 2, 3, 4, 8 or 16 components; bind a `detail` for other sizes"
        }
        (Kind::Parm, Tuple::Any | Tuple::List) => "has a fixed size; bind a `detail` for a list",
        (Kind::Ramp, tuple)
            if !matches!(tuple, Tuple::Of(1 | 3 | 4)) || !value_type.scalar.is_float() =>
        {
            "is `float`, `float3` or `float4`"
        }
        (Kind::Volume | Kind::Layer, Tuple::List) => "cannot hold lists",
        (Kind::Layer, Tuple::Of(5..)) => "has at most 4 channels",
        _ if binding.size.is_some() && !kind.is_detail() => {
            "takes no `size=`; only a `detail` does"
        }
        (_, Tuple::Of(size))
            if values != 1 && values != size && (*kind, values, size) != (Kind::Layer, 3, 4) =>
        {
            return Err(format!(
                "`{name}` has {size} component(s), but its `val` has {values}"
            ));
        }
        _ => return Ok(()),
    };
    Err(format!("a {kind} binding {fault}"))
}

/// Reads one number, or several with commas between them and perhaps brackets around them.
pub fn parse_numbers(text: &str) -> Option<Vec<f64>> {
    let inner = text
        .trim()
        .trim_start_matches(['{', '(', '['])
        .trim_end_matches(['}', ')', ']']);
    let number = |word: &str| match word {
        "true" => Some(1.0),
        "false" => Some(0.0),
        _ => word
            .parse()
            .or_else(|_| word.trim_end_matches(['f', 'F']).parse())
            .ok(),
    };
    let words = inner
        .split(|c: char| c == ',' || c.is_whitespace())
        .filter(|word| !word.is_empty());
    words
        .map(number)
        .collect::<Option<Vec<f64>>>()
        .filter(|numbers| !numbers.is_empty())
}

/// Reads one to three extents, as in `1920x1080`.
pub fn parse_size(text: &str) -> Option<Vec<usize>> {
    let extent = |word: &str| {
        word.trim()
            .parse()
            .ok()
            .filter(|&extent: &usize| extent > 0)
    };
    let extents: Vec<usize> = text
        .split(['x', 'X', '×'])
        .map(extent)
        .collect::<Option<_>>()?;
    (extents.len() <= 3).then_some(extents)
}
