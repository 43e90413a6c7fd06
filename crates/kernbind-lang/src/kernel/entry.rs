//! Picks which of a file's kernel functions to run.

use super::binding::{Binding, Kind, Tuple};
use super::signature::{Parameter, Reader};
use super::{Code, Notation, Options};
use crate::diagnostic::{Diagnostic, listing};
use crate::syntax::{Function, Token};

/// A function's item, and its parameters.
type Entry = (usize, Vec<Parameter>);

/// Picks the functions to run, and puts their bindings before any that `#bind` lines declare.
pub(super) fn entries(
    code: &Code,
    file: &str,
    options: &Options,
    bindings: &mut Vec<Binding>,
) -> Result<(Notation, Vec<Entry>), Diagnostic> {
    let kernels: Vec<(&str, usize, Function)> = (code.items.iter().enumerate())
        .filter_map(|(number, item)| Some((item.names.first()?.as_str(), number, item.function()?)))
        .filter(|(_, _, function)| function.kernel.and(function.body).is_some())
        .collect();
    let names = || kernels.iter().map(|kernel| kernel.0);
    let named = |name: &str| kernels.iter().find(|kernel| kernel.0 == name);
    let asked = |name: &Option<String>| {
        let found = name.as_deref().map(|name| {
            named(name).ok_or_else(|| {
                Diagnostic::new(format!("{file} has no kernel called `{name}`")).suggest(
                    name,
                    names(),
                    format!("it has {}", listing(names())),
                )
            })
        });
        found.transpose()
    };
    let first = || kernels.iter().find(|kernel| kernel.0 != "writeBack");
    let entry = asked(&options.entry)?
        .or(named("kernelName"))
        .or_else(first)
        .ok_or_else(|| {
            Diagnostic::new(format!("{file} has no kernel"))
                .help("add an `@KERNEL { }` block, or a `kernel void` function")
        })?;

    let is_image = |token: &Token| token.is("image2d_t");
    let on_images = code.tokens[entry.2.name..entry.2.body.unwrap_or(entry.2.name)]
        .iter()
        .any(is_image);
    let stem = entry.0.strip_suffix("_Y").or(entry.0.strip_suffix("_UV"));
    let pair = stem.and_then(|stem| named(&format!("{stem}_Y")).zip(named(&format!("{stem}_UV"))));
    let chosen = match pair {
        Some((luma, chroma)) if on_images => vec![luma, chroma],
        _ if on_images => vec![entry],
        _ => {
            let writeback = asked(&options.writeback)?.or(named("writeBack"));
            std::iter::once(entry)
                .chain(writeback.filter(|other| other.1 != entry.1))
                .collect()
        }
    };

    let mut reader = Reader {
        tokens: &code.tokens,
        wide: options.wide,
        bindings: Vec::new(),
        on_images,
    };
    let entries = chosen
        .into_iter()
        .map(|kernel| Ok((kernel.1, reader.parameters(kernel.2)?)));
    let entries = entries.collect::<Result<_, Diagnostic>>()?;
    for declared in std::mem::replace(bindings, reader.bindings) {
        match bindings
            .iter_mut()
            .find(|inferred| inferred.name == declared.name)
        {
            Some(inferred) => override_binding(inferred, declared),
            None => bindings.push(declared),
        }
    }
    Ok((
        if on_images {
            Notation::Images
        } else {
            Notation::Explicit
        },
        entries,
    ))
}

/// The `#bind` line decides, except for what the function's own text fixes.
fn override_binding(inferred: &mut Binding, mut declared: Binding) {
    declared.value_type.scalar = inferred.value_type.scalar;
    if inferred.kind == Kind::Parm || inferred.value_type.tuple == Tuple::List {
        declared.value_type.tuple = inferred.value_type.tuple;
    }
    declared.optional |= inferred.optional;
    declared.written |= inferred.written;
    declared.constant = inferred.constant;
    declared.guard = inferred.guard.take();
    *inferred = declared;
}
