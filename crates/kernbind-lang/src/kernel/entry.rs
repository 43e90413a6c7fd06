//! Picks which of a file's kernel functions to run.

use std::collections::HashMap;

use super::binding::{Binding, Kind, Tuple};
use super::signature::{Reader, Role};
use super::translation::Translation;
use super::{Notation, Options};
use crate::diagnostic::{Diagnostic, listing};
use crate::front::Entry;

/// What each argument receives, by the names of its function and itself.
pub(super) type Roles = HashMap<(String, String), Role>;

/// The launches of one iteration, among the `entries` of the text that is called `file`.
pub(super) fn choose(
    entries: &[Entry],
    file: &str,
    options: &Options,
) -> Result<(Notation, Vec<Entry>), Diagnostic> {
    let named = |name: &str| entries.iter().find(|entry| *entry.name == *name).cloned();
    match (named("@KERNEL"), named("@WRITEBACK")) {
        (Some(kernel), writeback) => {
            return Ok((
                Notation::At,
                [kernel].into_iter().chain(writeback).collect(),
            ));
        }
        (None, Some(writeback)) => {
            return Err(Diagnostic::at(
                writeback.span,
                "`@WRITEBACK` needs an `@KERNEL` block to follow",
            ));
        }
        (None, None) => {}
    }
    let asked = |name: &Option<String>| {
        name.as_deref()
            .map(|name| called(entries, name, file))
            .transpose()
    };
    let entry = asked(&options.entry)?
        .or(named("kernelName"))
        .or_else(|| {
            entries
                .iter()
                .find(|entry| *entry.name != *"writeBack")
                .cloned()
        })
        .ok_or_else(|| {
            Diagnostic::new(format!("{file} has no kernel"))
                .help("add an `@KERNEL { }` block, or a `kernel void` function")
        })?;
    if entry.takes_images {
        let stem = entry
            .name
            .strip_suffix("_Y")
            .or(entry.name.strip_suffix("_UV"));
        let pair = stem.and_then(|stem| {
            Some(vec![
                named(&format!("{stem}_Y"))?,
                named(&format!("{stem}_UV"))?,
            ])
        });
        return Ok((Notation::Images, pair.unwrap_or(vec![entry])));
    }
    let writeback = asked(&options.writeback)?
        .or(named("writeBack"))
        .filter(|other| other.name != entry.name);
    Ok((
        Notation::Explicit,
        [entry].into_iter().chain(writeback).collect(),
    ))
}

/// The kernel that the user asked for by `name`.
pub(super) fn called(entries: &[Entry], name: &str, file: &str) -> Result<Entry, Diagnostic> {
    let names = entries.iter().map(|entry| &*entry.name);
    entries
        .iter()
        .find(|entry| *entry.name == *name)
        .cloned()
        .ok_or_else(|| {
            Diagnostic::new(format!("{file} has no kernel called `{name}`")).suggest(
                name,
                names.clone(),
                format!("it has {}", listing(names)),
            )
        })
}

/// Reads the signatures in `readings`, and puts their bindings before any that `#bind` lines declare.
pub(super) fn infer_bindings(
    readings: &[&Translation],
    bindings: &mut Vec<Binding>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Roles, Diagnostic> {
    let on_images = readings
        .iter()
        .any(|reading| reading.notation == Notation::Images);
    let mut reader = Reader {
        on_images,
        declared: bindings,
        bindings: Vec::new(),
        warnings,
    };
    let mut roles = Roles::new();
    for function in readings.iter().flat_map(|reading| &reading.blocks) {
        let (program, key) = (&function.program, |name: &str| {
            (function.name.to_string(), name.to_owned())
        });
        // With optional arguments left out, the others keep their meanings.
        if program[program.entry]
            .parameters
            .iter()
            .any(|&parameter| !roles.contains_key(&key(&program[parameter].name)))
        {
            for (name, role) in reader.roles(function)? {
                roles.entry(key(&name)).or_insert(role);
            }
        }
    }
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
    Ok(roles)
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
