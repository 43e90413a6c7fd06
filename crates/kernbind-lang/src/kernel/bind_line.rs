//! Reads one `#bind` line.

use kernbind_types::{Scalar, Transfer};

use super::Options;
use super::binding::{Binding, Border, Class, Kind, Tuple, ValueType, is_vector_size};
use super::numbers::parse_numbers;
use super::parts::Search;
use crate::diagnostic::{Diagnostic, listing};
use crate::front::{Token, TokenKind, spell};
use crate::source::Span;

const KINDS: [(&str, Kind); 11] = [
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
    ("vdb", Kind::Vdb),
];
const UNSUPPORTED_KINDS: [&str; 6] = [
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
const SWITCHES: [&str; 17] = [
    "bvh",
    "pointbvh",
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
    "planes",
    "overlay",
    "progressive",
    "apart",
];
const KEYS: [&str; 15] = [
    "voxelsize",
    "corner",
    "geo",
    "geometry",
    "val",
    "value",
    "name",
    "input",
    "port",
    "portname",
    "border",
    "size",
    "color",
    "min",
    "max",
];

/// The binding that `words`, which follow `#bind` in the line at `span`, declare.
pub(super) fn parse(
    words: &[Token],
    span: Span,
    options: &Options,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Binding, Diagnostic> {
    BindLine {
        rest: words,
        span,
        options,
        warnings,
    }
    .parse()
}

struct BindLine<'a> {
    rest: &'a [Token],
    span: Span,
    options: &'a Options,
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
        binding.border = self
            .options
            .border
            .filter(|_| kind.is_grid())
            .unwrap_or(Border::Clamp);
        binding.written = marks.contains('&');
        binding.optional = marks.contains('?');
        binding.read = !marks.contains('!');
        while let Some(word) = self.take(|_| true) {
            if self.take(|token| token.is("=")).is_some() {
                self.key(&mut binding, word)?;
            } else if let Some(value_type) = ValueType::parse(&word.text, self.options.wide) {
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
        let [least, most] = binding.limits;
        let own = binding.default.iter().flatten().chain(&least).chain(&most);
        if !binding.is_within_limits(own) {
            self.warnings.push(Diagnostic::at(
                self.span,
                "`min`, `val` and `max` are not in that order",
            ));
        }
        Ok(binding)
    }

    fn take(&mut self, wanted: impl Fn(&Token) -> bool) -> Option<&'a Token> {
        self.rest.first().filter(|token| wanted(token))?;
        self.rest.split_off_first()
    }

    fn kind(&mut self) -> Result<Kind, Diagnostic> {
        let (word, span) = self
            .take(|_| true)
            .map_or(("", self.span), |word| (&*word.text, word.span));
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
            |token: &Token| token.is_any(&["&", "?", "!"]) && (!behind || !token.is_spaced);
        std::iter::from_fn(|| self.take(is_mark))
            .map(|token| &*token.text)
            .collect()
    }

    fn switch(&mut self, binding: &mut Binding, word: &Token) -> Result<(), Diagnostic> {
        let (name, on) = word
            .text
            .strip_prefix("no")
            .map_or((&*word.text, true), |name| (name, false));
        match name {
            "write" => binding.written = on,
            "opt" | "optional" => binding.optional = on,
            "read" => binding.read = on,
            "forcealign" => binding.aligned = Some(on),
            "persist" => binding.persist = on,
            "planes" => binding.planes = on,
            "overlay" => binding.overlay = on,
            "progressive" => binding.progressive = on,
            "apart" => binding.apart = on,
            "bvh" | "pointbvh" if on && binding.search.is_some() => {
                return Err(Diagnostic::at(word.span, "a binding has only one tree")
                    .help("bind the points a second time, under another name and with `name=P`"));
            }
            "bvh" if on => binding.search = Some(Search::Faces),
            "pointbvh" if on => binding.search = Some(Search::Points),
            // Houdini passes these on request. Here they are always at hand.
            _ if SWITCHES.contains(&name) => {}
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
        match &*key.text {
            "val" | "value" => {
                let numbers =
                    parse_numbers(value).ok_or_else(|| expected("a number, or `{1, 2, 3}`"))?;
                binding.default = Some(numbers);
            }
            "min" | "max" => match (binding.kind, parse_numbers(value).as_deref()) {
                (Kind::Parm, Some(&[limit])) => {
                    binding.limits[usize::from(&*key.text == "max")] = Some(limit)
                }
                _ => self
                    .warnings
                    .push(expected("one number, on a parm, so here it is ignored")),
            },
            "name" if value.is_empty() => return Err(expected("the name of the data")),
            "name" => binding.data = value.to_owned(),
            "input" => binding.input = value.parse().map_err(|_| expected("a number from 0"))?,
            "size" if !binding.kind.is_detail() => {
                binding.shape.size = Some(value.replace(
                    'x',
                    if value.starts_with(char::is_numeric) {
                        ","
                    } else {
                        "x"
                    },
                ))
            }
            "voxelsize" => binding.shape.voxel = Some(value.to_owned()),
            "corner" => binding.shape.corner = Some(value.to_owned()),
            "size" => {
                let size = value.parse().ok().filter(|&size| size > 0);
                binding.size = Some(size.ok_or_else(|| expected("a number from 1"))?);
            }
            "border" if !binding.kind.is_grid() => self.warnings.push(expected(
                "effect only on a layer or volume, so here it is ignored",
            )),
            "border" => {
                binding.border = Border::parse(value)
                    .ok_or_else(|| expected("CONSTANT, CLAMP, MIRROR, WRAP or INPUT"))?;
            }
            "color" => {
                binding.color = Some(match value.to_lowercase().as_str() {
                    "bt709" => Transfer::Standard,
                    "hlg" => Transfer::Hlg,
                    "pq" => Transfer::Pq,
                    _ => return Err(expected("bt709, hlg or pq")),
                });
            }
            // A port is a connector on a Houdini node. For a layer, its name is the data's.
            "port" | "portname" if binding.kind == Kind::Layer => binding.data = value.to_owned(),
            "port" | "portname" | "geo" | "geometry" => {
                binding.port = Some(value.to_owned()).filter(|port| !port.is_empty())
            }
            _ => self.ignore(key, KEYS),
        }
        Ok(())
    }

    /// The tokens of a value: up to the first space that is outside brackets and not beside a comma.
    fn value(&mut self) -> &'a [Token] {
        let (mut depth, mut length) = (0, 0);
        for token in self.rest {
            let joined = length == 0 || !token.is_spaced || self.rest[length - 1].is(",");
            if depth == 0 && (!joined && !token.is(",") || token.is(";")) {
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
        (Kind::Vdb, tuple)
            if !matches!(tuple, Tuple::Of(1 | 3) | Tuple::Any) || !value_type.scalar.is_float() =>
        {
            "is `float`, `float3` or `float?`"
        }
        (Kind::Layer, Tuple::Of(5..)) => "has at most 4 channels",
        _ if binding.apart && *kind != Kind::Volume => "takes `apart` only if it is a volume",
        _ if (binding.color.is_some() || binding.progressive)
            && !(*kind == Kind::Layer && binding.written) =>
        {
            "takes `color=` and `progressive` only if it is a layer that is written"
        }
        (_, tuple)
            if binding.search.is_some()
                && (*kind != Kind::Attribute(Some(Class::Point))
                    || tuple != Tuple::Of(3)
                    || !value_type.scalar.is_float()) =>
        {
            "takes `bvh` or `pointbvh` only if it is `point` and `float3`"
        }
        _ if binding.shape.parts().next().is_some()
            && (!binding.written
                || binding.read
                || *kind == Kind::Vdb
                || value_type.tuple == Tuple::List) =>
        {
            "takes `size=`, `voxelsize=` and `corner=` only for the data that it creates: mark it `&!`"
        }
        _ if *kind != Kind::Volume
            && (binding.shape.voxel.is_some() || binding.shape.corner.is_some()) =>
        {
            "takes no `voxelsize=` or `corner=`; only a `volume` does"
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
