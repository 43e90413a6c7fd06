//! Picks which of a file's kernel functions to run.

use super::binding::{Binding, Kind, Tuple};
use super::signature::{Parameter, Reader};
use super::{Code, Notation, Options};
use crate::diagnostic::Diagnostic;

/// A function's item, and its parameters.
type Entry = (usize, Vec<Parameter>);

/// Picks the functions to run, and puts their bindings before any that `#bind` lines declare.
pub(super) fn entries(
    code: &Code,
    file: &str,
    options: &Options,
    bindings: &mut Vec<Binding>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(Notation, Vec<Entry>), Diagnostic> {
    let named = |name: &str| code.kernels().find(|kernel| kernel.name == name);
    let asked = |name: &Option<String>| {
        let found = name.as_deref().map(|name| code.kernel_called(name, file));
        found.transpose()
    };
    let entry = asked(&options.entry)?
        .or(named("kernelName"))
        .or_else(|| code.kernels().find(|kernel| kernel.name != "writeBack"))
        .ok_or_else(|| {
            Diagnostic::new(format!("{file} has no kernel"))
                .help("add an `@KERNEL { }` block, or a `kernel void` function")
        })?;

    let head = entry.function.name..entry.function.body.unwrap_or(entry.function.name);
    let on_images = code.tokens[head].iter().any(|token| token.is("image2d_t"));
    let stem = entry
        .name
        .strip_suffix("_Y")
        .or(entry.name.strip_suffix("_UV"));
    let pair = stem.and_then(|stem| named(&format!("{stem}_Y")).zip(named(&format!("{stem}_UV"))));
    let chosen = match pair {
        Some((luma, chroma)) if on_images => vec![luma, chroma],
        _ if on_images => vec![entry],
        _ => {
            let writeback = asked(&options.writeback)?.or(named("writeBack"));
            std::iter::once(entry)
                .chain(writeback.filter(|other| other.item != entry.item))
                .collect()
        }
    };

    let mut reader = Reader {
        tokens: &code.tokens,
        wide: options.wide,
        on_images,
        declared: bindings,
        bindings: Vec::new(),
        warnings,
    };
    let entries = chosen
        .into_iter()
        .map(|kernel| Ok((kernel.item, reader.parameters(kernel.function)?)));
    let entries = entries.collect::<Result<_, Diagnostic>>()?;
    let inferred = reader.bindings;
    for declared in std::mem::replace(bindings, inferred) {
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
