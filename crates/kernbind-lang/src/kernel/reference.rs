//! Works out what each `@name.method` in the text means, and catches the usual slips.

use std::ops::Range;

use super::Code;
use super::binding::{Binding, Kind, Tuple, is_vector_size};
use super::methods::{
    self, Access, CONSTANT_GLOBALS, Form, Method, POSITION_GLOBALS, SPACES, VALUE_GLOBALS,
};
use crate::diagnostic::{Diagnostic, listing};
use crate::source::Span;
use crate::syntax::{ItemKind, TokenKind, Tokens};

pub(super) const ASSIGNMENTS: [&str; 11] = [
    "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=",
];

/// One use of `@`.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    /// The tokens of `@name` or `@name.method`.
    pub tokens: Range<usize>,
    pub span: Span,
    pub subject: Subject,
    /// The method, or for a global its name and any space, as in `P_texture`.
    pub method: String,
    pub form: Form,
    pub access: Access,
    /// The brackets around the arguments, if there are any.
    pub brackets: Option<[usize; 2]>,
    /// The token that names the components taken, as in `@P.xy`.
    pub swizzle: Option<usize>,
    /// For `@a += value`: the operator, and the end of the value.
    pub assignment: Option<[usize; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Binding(usize),
    Global,
    /// A global that exists only over layers.
    Position,
}

pub(super) fn find(code: &Code, bindings: &[Binding]) -> Result<Vec<Reference>, Diagnostic> {
    let tokens = &code.tokens;
    let in_code = |index: &usize| {
        tokens[*index].in_directive
            || code.items.iter().any(|item| match item.kind {
                ItemKind::Block(body) => (body..item.tokens.end).contains(index),
                _ => item.tokens.contains(index),
            })
    };
    (0..tokens.len())
        .filter(|&index| tokens[index].kind == TokenKind::At)
        .filter(in_code)
        .map(|index| {
            match bindings
                .iter()
                .position(|binding| binding.name == tokens[index].text[1..])
            {
                Some(number) => of_binding(code, index, number, &bindings[number]),
                None => of_global(tokens, index, bindings),
            }
        })
        .collect()
}

/// The word after the token at `index` and a dot.
fn suffix(tokens: &Tokens, index: usize) -> Option<&str> {
    let word = tokens.at(index + 2);
    (tokens.followed_by(index, ".") && word.is_identifier()).then_some(&word.text)
}

fn is_swizzle(word: &str) -> bool {
    let made_of = |letters: &str| word.len() <= 4 && word.chars().all(|c| letters.contains(c));
    let numbered = word
        .strip_prefix(['s', 'S'])
        .filter(|digits| !digits.is_empty());
    made_of("xyzw")
        || made_of("rgba")
        || ["lo", "hi", "even", "odd"].contains(&word)
        || numbered.is_some_and(|digits| digits.chars().all(|c| c.is_ascii_hexdigit()))
}

fn of_global(tokens: &Tokens, index: usize, bindings: &[Binding]) -> Result<Reference, Diagnostic> {
    let name = &tokens[index].text[1..];
    let (mut method, mut end) = (name.to_owned(), index + 1);
    let (subject, form) = if CONSTANT_GLOBALS.contains(&name) {
        (Subject::Global, Form::Constant)
    } else if VALUE_GLOBALS.contains(&name) {
        (Subject::Global, Form::Value)
    } else if POSITION_GLOBALS.contains(&name) {
        let space = suffix(tokens, index).filter(|word| !is_swizzle(word));
        end += 2 * usize::from(space.is_some());
        let space = space.unwrap_or("image");
        if !SPACES.contains(&space) {
            return Err(Diagnostic::at(
                tokens.span(index..end),
                format!("`@{name}` has no `.{space}`"),
            )
            .suggest(
                space,
                SPACES,
                format!("to use a mesh's points, add `#bind point {name} float3`"),
            ));
        }
        method = format!("{name}_{space}");
        (Subject::Position, Form::Value)
    } else {
        let bound = || bindings.iter().map(|binding| binding.name.as_str());
        let known = bound()
            .chain(CONSTANT_GLOBALS)
            .chain(VALUE_GLOBALS)
            .chain(["KERNEL", "WRITEBACK"]);
        let help = format!(
            "add a line such as `#bind parm {name} float`; the kernel binds {}",
            listing(bound())
        );
        let diagnostic = Diagnostic::at(tokens[index].span, format!("`@{name}` is not bound"));
        return Err(match kernbind_types::text::nearest(name, known) {
            Some(nearest) => diagnostic.help(format!("did you mean `@{nearest}`?")),
            None => diagnostic.help(help),
        });
    };
    Ok(Reference {
        tokens: index..end,
        span: tokens.span(index..end),
        subject,
        method,
        form,
        access: Access::None,
        brackets: None,
        swizzle: None,
        assignment: None,
    })
}

fn of_binding(
    code: &Code,
    index: usize,
    number: usize,
    binding: &Binding,
) -> Result<Reference, Diagnostic> {
    let tokens = &code.tokens;
    let word = suffix(tokens, index).filter(|word| !is_swizzle(word));
    let end = index + if word.is_some() { 3 } else { 1 };
    let span = tokens.span(index..end);
    let open = ["(", "["]
        .into_iter()
        .find(|bracket| tokens.followed_by(end - 1, bracket));
    let arguments = open
        .and_then(|_| tokens.arguments(end))
        .map(|arguments| arguments.len());
    let name = match (word, open) {
        (Some("dCdx"), Some("(")) if arguments == Some(1) => "dCdxAt",
        (Some("dCdy"), Some("(")) if arguments == Some(1) => "dCdyAt",
        (Some(word), _) => word,
        (None, Some("(")) if binding.kind == Kind::Layer => "imageSample",
        (None, Some("(")) => "getAt",
        (None, Some(_)) if matches!(binding.kind, Kind::Attribute(_)) => "comp",
        (None, _) => "get",
    };
    let method = look_up(binding, name, word.is_some(), span)?;

    let bracketed = match method.form {
        Form::Call(wanted) => {
            let takes_brackets = open == Some("(") || word.is_none();
            // One macro, or one of a macro's own parameters, may stand for several arguments.
            let may_expand = || {
                let mut inside = end..tokens.closing(end).unwrap_or(end);
                tokens[index].in_directive
                    || inside.any(|inner| code.macros.0.contains_key(&tokens[inner].text))
            };
            if !takes_brackets || arguments.is_some_and(|given| given != wanted) && !may_expand() {
                return Err(wrong_arguments(binding, method, wanted, span));
            }
            true
        }
        _ => open == Some("(") && arguments == Some(0),
    };
    let brackets = match bracketed.then(|| tokens.closing(end)) {
        Some(None) => {
            return Err(Diagnostic::at(
                tokens[end].span,
                "this bracket is never closed",
            ));
        }
        closing => closing.flatten().map(|close| [end, close]),
    };
    let last = brackets.map_or(end - 1, |[_, close]| close);
    let swizzle = suffix(tokens, last)
        .filter(|word| is_swizzle(word))
        .map(|_| last + 2);
    let mut reference = Reference {
        tokens: index..end,
        span,
        subject: Subject::Binding(number),
        method: method.name.to_owned(),
        form: method.form,
        access: method.access,
        brackets,
        swizzle,
        assignment: None,
    };
    note_assignment(tokens, swizzle.unwrap_or(last), binding, &mut reference)?;
    if matches!(reference.access, Access::WriteOwn | Access::WriteIndexed) && !binding.written {
        let Binding { name, kind, .. } = binding;
        return Err(Diagnostic::at(
            span,
            format!("`@{name}` is written, but its binding is read-only"),
        )
        .help(format!("put `&` before its name: `#bind {kind} &{name}`")));
    }
    Ok(reference)
}

fn look_up(binding: &Binding, name: &str, spelled: bool, span: Span) -> Result<Method, Diagnostic> {
    let (subject, kind) = (&binding.name, binding.kind);
    let names = || methods::of(binding).map(|method| method.name);
    let Some(method) = methods::of(binding).find(|method| method.name == name) else {
        let has = format!("it has {}", listing(names()));
        return Err(match binding.value_type.tuple {
            _ if spelled => Diagnostic::at(
                span,
                format!("the {kind} `@{subject}` has no `.{name}`"),
            )
            .suggest(name, names(), has),
            Tuple::List => Diagnostic::at(
                span,
                format!("`@{subject}` is a list, with no single value"),
            )
            .help(format!(
                "read `@{subject}[j]` for each j below `@{subject}.entries`"
            )),
            _ => Diagnostic::at(
                span,
                format!("the {kind} `@{subject}` cannot be used this way"),
            )
            .help(has),
        });
    };
    if let Tuple::Of(size) = binding.value_type.tuple {
        check_whole_value(subject, name, size, span)?;
    }
    Ok(method)
}

impl Reference {
    /// Refuses to take a whole value of `binding`, now that its data is known to have `size` components.
    pub fn check_tuple_size(&self, binding: &Binding, size: usize) -> Result<(), Diagnostic> {
        check_whole_value(
            &binding.name,
            &self.method,
            binding.value_type.tuple_size_or(size),
            self.span,
        )
    }
}

fn check_whole_value(
    subject: &str,
    method: &str,
    size: usize,
    span: Span,
) -> Result<(), Diagnostic> {
    let whole = [
        "get",
        "set",
        "getAt",
        "setAt",
        "sample",
        "sample2d",
        "worldSample",
        "type",
    ];
    if is_vector_size(size) || !whole.contains(&method) {
        return Ok(());
    }
    Err(Diagnostic::at(
        span,
        format!("`@{subject}` has {size} components, and OpenCL has no such type"),
    )
    .help(format!(
        "reach them through `@{subject}.data`, or an attribute's `.tuple` and `[j]`"
    )))
}

fn wrong_arguments(binding: &Binding, method: Method, wanted: usize, span: Span) -> Diagnostic {
    let diagnostic = Diagnostic::at(
        span,
        format!("`.{}` takes {wanted} argument(s)", method.name),
    );
    match (binding.kind, method.name) {
        (Kind::Volume, "getAt" | "valid") => {
            diagnostic.help("give x, y and z; a heightfield's z is 0")
        }
        (Kind::Volume, "setAt") => diagnostic.help("give x, y, z and the value"),
        (Kind::Layer, _) | (_, "set" | "sample") => {
            diagnostic.help("pass a vector as one value, such as `(float2)(x, y)`")
        }
        _ => diagnostic,
    }
}

/// Turns a read into a write if an assignment follows the token at `last`.
fn note_assignment(
    tokens: &Tokens,
    last: usize,
    binding: &Binding,
    reference: &mut Reference,
) -> Result<(), Diagnostic> {
    let assigned = ASSIGNMENTS
        .iter()
        .any(|operator| tokens.followed_by(last, operator));
    let stepped = ["++", "--"].iter().any(|operator| {
        tokens.followed_by(last, operator) || tokens.before(reference.tokens.start).is(operator)
    });
    let name = &binding.name;
    let refuse =
        |help: String| Err(Diagnostic::at(reference.span, "this cannot be assigned to").help(help));
    match reference.method.as_str() {
        _ if reference.access == Access::Raw || !(assigned || stepped) => Ok(()),
        _ if binding.kind == Kind::Parm => refuse("copy the parm into a variable first".to_owned()),
        "get" if stepped => refuse(format!("write `@{name} += 1` or `@{name} -= 1`")),
        "get" => {
            reference.access = Access::WriteOwn;
            reference.assignment = Some([last + 1, tokens.expression_end(last + 2)]);
            Ok(())
        }
        "comp" | "compAt" => refuse(format!("write through `@{name}.tuple[j]`")),
        _ if binding.kind == Kind::Layer => {
            refuse(format!("write with `@{name}.setIndex(position, value)`"))
        }
        _ => refuse(format!("write with `@{name}.setAt(…, value)`")),
    }
}
