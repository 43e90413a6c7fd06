//! Defines and expands macros.

use std::sync::Arc;

use kernbind_types::text::limits::{self, MAX_EXPANSION, MAX_NESTING};

use super::{Mode, Preprocessor};
use crate::diagnostic::Diagnostic;
use crate::front::{Question, Token, TokenKind, lex, spell};
use crate::ir::{Name, recurse};
use crate::kernel::{arithmetic, methods_of};
use crate::source::Span;

#[derive(Debug, Default)]
pub(super) struct Macro {
    parameters: Option<Vec<Name>>,
    /// Whether the last parameter takes all the arguments that are left.
    is_variadic: bool,
    body: Vec<Token>,
    /// Whether a scan saw it defined or removed under a condition that the data decides.
    pub is_uncertain: bool,
}

/// Tokens that are read before the rest of the file.
pub(super) struct Context {
    tokens: std::vec::IntoIter<Token>,
    /// The macro that they came from, which does not expand within them.
    name: Option<Name>,
    /// Whether reading ends with them.
    is_isolated: bool,
}

impl Context {
    /// The tokens of `text`, which was made at `origin`.
    pub fn relex(text: &str, origin: &Token) -> Result<Vec<Token>, Diagnostic> {
        let tokens = lex(text, 0)
            .map_err(|_| Diagnostic::at(origin.span, "this makes a comment that never ends"))?;
        Ok(tokens
            .into_iter()
            .map(|token| Token {
                span: origin.span,
                ..token
            })
            .collect())
    }
}

impl Macro {
    pub fn uncertain() -> Arc<Self> {
        Arc::new(Self {
            is_uncertain: true,
            ..Self::default()
        })
    }

    /// Reads what follows `#define`.
    pub fn define(line: &[Token]) -> Result<(Name, Arc<Self>), Diagnostic> {
        let [name, rest @ ..] = line else {
            return Err(Diagnostic::new("a macro needs a name"));
        };
        let mut definition = Self {
            body: rest.to_vec(),
            ..Self::default()
        };
        if rest
            .first()
            .is_some_and(|open| open.is("(") && !open.is_spaced)
        {
            let malformed = || {
                Diagnostic::at(
                    name.span,
                    "this macro's parameters must be names, with commas between them and `)` after them",
                )
            };
            let close = rest
                .iter()
                .position(|token| token.is(")"))
                .ok_or_else(malformed)?;
            if close > 2 * MAX_NESTING {
                return Err(limits::exceeded(
                    name.span,
                    MAX_NESTING,
                    "parameters of a macro",
                ));
            }
            let mut parameters = Vec::new();
            for written in rest[1..close]
                .split(|token| token.is(","))
                .filter(|_| close > 1)
            {
                parameters.push(match written {
                    _ if definition.is_variadic => return Err(malformed()),
                    [dots] if dots.is("...") => "__VA_ARGS__".into(),
                    [word] if word.is_identifier() => word.text.clone(),
                    [word, dots] if word.is_identifier() && dots.is("...") => word.text.clone(),
                    _ => return Err(malformed()),
                });
                definition.is_variadic = written.iter().any(|token| token.is("..."));
            }
            (definition.parameters, definition.body) =
                (Some(parameters), rest[close + 1..].to_vec());
        }
        Ok((name.text.clone(), Arc::new(definition)))
    }

    /// Which parameter `token` names.
    fn parameter(&self, token: &Token) -> Option<usize> {
        let parameters = self
            .parameters
            .as_ref()
            .filter(|_| token.is_identifier() && !token.is_final)?;
        parameters.iter().position(|name| *name == token.text)
    }
}

impl Preprocessor<'_> {
    /// The next token as it is written.
    pub(super) fn next_raw(&mut self) -> Result<Option<Token>, Diagnostic> {
        while let Some(context) = self.contexts.last_mut() {
            match context.tokens.next() {
                Some(mut token) => {
                    let is_own = |context: &Context| context.name.as_ref() == Some(&token.text);
                    token.is_final |= token.is_identifier() && self.contexts.iter().any(is_own);
                    return Ok(Some(token));
                }
                None if context.is_isolated => return Ok(None),
                None => drop(self.contexts.pop()),
            }
        }
        self.next_in_files()
    }

    /// The next token that is no macro.
    pub(super) fn next_expanded(&mut self) -> Result<Option<Token>, Diagnostic> {
        while let Some(token) = self.next_raw()? {
            if !token.is_identifier() || token.is_final {
                return Ok(Some(token));
            }
            if self.in_condition && token.is("defined") {
                return self.defined_operator(token).map(Some);
            }
            if token.is("_Pragma") {
                // Within an argument it waits until the argument is in its place.
                if self.contexts.iter().any(|context| context.is_isolated) {
                    return Ok(Some(token));
                }
                self.pragma_operator(&token)?;
                continue;
            }
            let Some(definition) = self.macros.get(&token.text).cloned() else {
                return Ok(Some(self.built_in_macro(&token).unwrap_or(token)));
            };
            let mut arguments = Vec::new();
            if definition.is_uncertain {
                return Ok(Some(token));
            } else if definition.parameters.is_some() {
                let next = self.next_raw()?;
                if !next.as_ref().is_some_and(|next| next.is("(")) {
                    self.push(Vec::from_iter(next), None, false, &token)?;
                    return Ok(Some(token));
                }
                arguments = self.arguments(&definition, &token)?;
            }
            let mut tokens = self.substitute(&definition, arguments, &token)?;
            tokens
                .iter_mut()
                .take(1)
                .for_each(|first| first.is_spaced = token.is_spaced);
            self.push(tokens, Some(token.text.clone()), false, &token)?;
        }
        Ok(None)
    }

    /// `tokens` with their macros expanded, as if nothing followed them.
    pub(super) fn expand_all(
        &mut self,
        tokens: Vec<Token>,
        origin: &Token,
    ) -> Result<Vec<Token>, Diagnostic> {
        self.push(tokens, None, true, origin)?;
        let mut expanded = Vec::new();
        while let Some(token) = recurse(|| self.next_expanded())? {
            expanded.push(token);
        }
        self.contexts.pop();
        Ok(expanded)
    }

    fn push(
        &mut self,
        tokens: Vec<Token>,
        name: Option<Name>,
        is_isolated: bool,
        origin: &Token,
    ) -> Result<(), Diagnostic> {
        self.count_expansion(if is_isolated { tokens.len() } else { 1 }, origin)?;
        if self.contexts.len() >= MAX_NESTING + usize::from(name.is_none()) {
            return Err(runaway(origin, MAX_NESTING, "macros within one another"));
        }
        self.contexts.push(Context {
            tokens: tokens.into_iter(),
            name,
            is_isolated,
        });
        Ok(())
    }

    fn count_expansion(&mut self, tokens: usize, origin: &Token) -> Result<(), Diagnostic> {
        self.counts.expanded += tokens;
        match self.counts.expanded > MAX_EXPANSION {
            true => Err(runaway(origin, MAX_EXPANSION, "tokens from macros")),
            false => Ok(()),
        }
    }

    /// Reads the arguments of the macro that `name` calls, from after their `(`.
    fn arguments(
        &mut self,
        definition: &Macro,
        name: &Token,
    ) -> Result<Vec<Vec<Token>>, Diagnostic> {
        let wanted = definition.parameters.as_ref().map_or(0, Vec::len);
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self.next_raw()?.ok_or_else(|| {
                Diagnostic::at(
                    name.span,
                    format!("the `(` after `{}` is never closed", name.text),
                )
            })?;
            let takes_rest = definition.is_variadic && arguments.len() + 1 == wanted;
            match &*token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !takes_rest => arguments.push(std::mem::take(&mut current)),
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    current.push(token);
                }
            }
        }
        if wanted > 0 || !current.is_empty() || !arguments.is_empty() {
            arguments.push(current);
        }
        if definition.is_variadic && arguments.len() + 1 == wanted {
            arguments.push(Vec::new());
        }
        match arguments.len() {
            given if given == wanted => Ok(arguments),
            given => Err(Diagnostic::at(
                name.span,
                format!(
                    "`{}` takes {wanted} argument(s), and is given {given}",
                    name.text
                ),
            )
            .help("a comma within an argument needs round brackets about it")),
        }
    }

    /// The body of a macro with `arguments` in place, and `#` and `##` applied.
    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: Vec<Vec<Token>>,
        name: &Token,
    ) -> Result<Vec<Token>, Diagnostic> {
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let (mut result, mut body) = (Vec::new(), &definition.body[..]);
        // Whether `##` comes before the piece at hand, and whether the piece before that had tokens.
        let (mut is_pasted, mut has_left) = (false, false);
        while let Some(token) = body.split_off_first() {
            if token.is("##") {
                is_pasted = true;
                continue;
            }
            let quoted = body
                .first()
                .filter(|_| token.is("#"))
                .and_then(|next| definition.parameter(next));
            let mut piece = match (quoted, definition.parameter(token)) {
                (Some(index), _) => {
                    body = &body[1..];
                    let text = spell(&self.with_constants(&arguments[index]));
                    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
                    vec![token.replaced(TokenKind::Quoted, format!("\"{escaped}\""))]
                }
                (_, Some(index)) if is_pasted || body.first().is_some_and(|next| next.is("##")) => {
                    // In GNU C's `, ## __VA_ARGS__`, the comma goes if there are no arguments.
                    let is_rest = definition.is_variadic && index + 1 == arguments.len();
                    if is_pasted
                        && is_rest
                        && result.last().is_some_and(|last: &Token| last.is(","))
                    {
                        is_pasted = false;
                        result.truncate(result.len() - usize::from(arguments[index].is_empty()));
                    }
                    self.with_constants(&arguments[index])
                }
                (_, Some(index)) => match &mut expanded[index] {
                    Some(known) => known.clone(),
                    unknown => unknown
                        .insert(self.expand_all(arguments[index].clone(), name)?)
                        .clone(),
                },
                _ if token.span.file == Span::OURS => vec![Token {
                    span: name.span,
                    ..token.clone()
                }],
                _ => vec![token.clone()],
            };
            // Text that `#` and `##` make can double without making more tokens.
            let bytes: usize = piece.iter().map(|token| token.text.len() / 16).sum();
            self.count_expansion(piece.len() + bytes, name)?;
            piece
                .iter_mut()
                .take(1)
                .for_each(|first| first.is_spaced = token.is_spaced);
            let had_left = std::mem::replace(&mut has_left, !piece.is_empty());
            if std::mem::take(&mut is_pasted) && had_left {
                has_left = true;
                if let Some(right) = piece.first_mut()
                    && let Some(left) = result.pop()
                {
                    *right = paste(&left, right)?;
                }
            }
            result.extend(piece);
        }
        Ok(result)
    }

    /// The value of a macro that no `#define` gives.
    fn built_in_macro(&mut self, token: &Token) -> Option<Token> {
        let sources = &self.unit().sources;
        let value = match &*token.text {
            "__FILE__" => {
                return Some(token.replaced(
                    TokenKind::Quoted,
                    format!("{:?}", sources.file(token.span)?.name),
                ));
            }
            "__LINE__" => {
                let (file, position) = self.open.last()?;
                sources.line(file.tokens[position.saturating_sub(1)].span) as i64
            }
            "__COUNTER__" => {
                self.counts.counter += 1;
                self.counts.counter as i64 - 1
            }
            _ => self.outside_macro(token)?,
        };
        Some(token.replaced(TokenKind::Number, value.to_string()))
    }

    /// The value that the data or the device gives to the macro that `token` names.
    pub(super) fn outside_macro(&self, token: &Token) -> Option<i64> {
        match self.mode {
            Mode::Expand(_, _, inquiry) if Question::may_define(&token.text) => {
                inquiry.ask(Question::Macro(token.text.clone()))
            }
            _ => None,
        }
    }

    /// `tokens`, with values in place of `@xres`, `@name.type` and the others that work like macros.
    pub(super) fn with_constants(&self, mut tokens: &[Token]) -> Vec<Token> {
        let mut result = Vec::new();
        while let Some(first) = tokens.first() {
            let (token, length) = self.constant(tokens).unwrap_or_else(|| (first.clone(), 1));
            result.push(token);
            tokens = &tokens[length..];
        }
        result
    }

    /// The value of the constant that `tokens` start with, and how many of them spell it.
    fn constant(&self, tokens: &[Token]) -> Option<(Token, usize)> {
        let (Mode::Expand(_, bindings, inquiry), [first, rest @ ..]) = (&self.mode, tokens) else {
            return None;
        };
        let name = first.text.strip_prefix('@')?;
        let number =
            |question| Some(first.replaced(TokenKind::Number, inquiry.ask(question)?.to_string()));
        let Some(binding) = bindings.iter().position(|binding| binding.name == name) else {
            return Some((number(Question::of_global(name)?)?, 1));
        };
        let word = rest.get(1).filter(|_| rest[0].is("."))?;
        let method = methods_of(&bindings[binding]).find(|method| word.is(method.name))?;
        if method.name != "type" {
            return Some((
                number(Question::of(&crate::ir::Op::Access(binding, method))?)?,
                3,
            ));
        }
        let scalar = arithmetic(bindings[binding].value_type.scalar).opencl_name();
        let size = inquiry
            .ask(Question::Method(binding, "tuplesize"))
            .filter(|&size| size > 1);
        let size = size.map(|size| size.to_string()).unwrap_or_default();
        Some((
            first.replaced(TokenKind::Identifier, format!("{scalar}{size}")),
            3,
        ))
    }
}

fn runaway(origin: &Token, limit: usize, what: &str) -> Diagnostic {
    limits::exceeded(origin.span, limit, what)
        .help("write a loop or a function in place of the macros")
}

fn paste(left: &Token, right: &Token) -> Result<Token, Diagnostic> {
    let text = format!("{}{}", left.text, right.text);
    match &Context::relex(&text, left)?[..] {
        [token, _end] => Ok(left.replaced(token.kind, text)),
        _ => Err(Diagnostic::at(
            left.span,
            format!("`##` makes `{text}`, which is not one word"),
        )
        .help("leave out the `##`")),
    }
}
