//! What a kernel with a `planes` binding, and perhaps an `overlay`, must be like, and what a parm may ask of a layer.

use kernbind_types::Scalar;

use super::{Binding, Kind, Tuple};
use crate::diagnostic::Diagnostic;

type Outcome = Result<(), Diagnostic>;

/// What a parm called `GRID:FACT` can ask of a file.
pub const FILE_FACTS: [&str; 3] = ["scale", "offset", "degrees"];
/// What a parm called `LAYER:FACT` can ask of a video.
const FACTS: [&str; 4] = ["transfer", "primaries", "peak", "fields"];

fn refuse(binding: &Binding, message: impl Into<String>, help: impl Into<String>) -> Outcome {
    Err(Diagnostic::at(binding.span, message).help(help))
}

pub(super) fn check(bindings: &[Binding], origin_top: bool) -> Outcome {
    let mut planes = bindings.iter().filter(|binding| binding.planes);
    let mut overlays = bindings.iter().filter(|binding| binding.overlay);
    let (plane, overlay) = match (planes.next(), overlays.next()) {
        (Some(plane), overlay) => (plane, overlay),
        (None, None) => {
            return bindings
                .iter()
                .try_for_each(|binding| check_fact(binding, bindings));
        }
        (None, Some(overlay)) => {
            let help = "add `#bind layer &plane float? planes`";
            return refuse(overlay, "this overlay has nothing to lie on", help);
        }
    };
    if let Some(second) = planes.next().or(overlays.next()) {
        let message = "a kernel has one binding with `planes`, and one `overlay`";
        return refuse(second, message, "give this one a step of its own");
    }
    if !takes_any_plane(plane) || !plane.written {
        let message = "a `planes` binding is a layer that is read and written, with a `?` type since U and V come together";
        let help = "write it like `#bind layer &plane float? planes`; `name=` picks another video";
        return refuse(plane, message, help);
    }
    if let Some(overlay) = overlay {
        check_overlay(overlay, origin_top)?;
    }
    for binding in bindings {
        let is_memory = binding.persist && binding.is_scratch() && binding.kind == Kind::Layer;
        if !is_memory && (binding.persist || binding.written && binding.data != plane.data) {
            let message =
                "a kernel with `planes` runs once for each, so it can write or keep nothing else";
            return refuse(
                binding,
                message,
                "bind the planes as `Y` and `UV` instead, or keep a scratch layer for each, like `#bind layer &__before float? persist`",
            );
        }
        check_companion(binding, plane, overlay)?;
    }
    Ok(())
}

/// Refuses a parm that asks of a layer what none can tell.
fn check_fact(binding: &Binding, all: &[Binding]) -> Outcome {
    let is_layer = |name: &str| {
        all.iter()
            .any(|own| own.kind == Kind::Layer && own.name == name)
    };
    let known = || {
        FACTS
            .into_iter()
            .chain(["size", "corner"])
            .chain(FILE_FACTS)
    };
    match binding.data.split_once(':') {
        Some((owner, fact))
            if binding.kind == Kind::Parm && is_layer(owner) && !known().any(|own| own == fact) =>
        {
            refuse(
                binding,
                format!("a layer has no `{fact}`"),
                format!("it has {}", crate::listing(known())),
            )
        }
        _ => Ok(()),
    }
}

fn takes_any_plane(binding: &Binding) -> bool {
    binding.kind == Kind::Layer
        && binding.value_type.tuple == Tuple::Any
        && binding.read
        && !binding.optional
        && binding.input == 0
}

fn check_overlay(overlay: &Binding, origin_top: bool) -> Outcome {
    if !takes_any_plane(overlay) || overlay.written {
        let message = "an `overlay` is a required layer that is only read, with a `?` type";
        let help = "write it like `#bind layer logo float? overlay`";
        return refuse(overlay, message, help);
    }
    match origin_top {
        true => Ok(()),
        false => refuse(
            overlay,
            "an overlay is placed from the top left, and this kernel counts rows from the bottom",
            "add the line `#origin top`",
        ),
    }
}

/// A misspelt `NAME:alpha` or `NAME:corner` would take its default in silence.
fn check_companion(binding: &Binding, plane: &Binding, overlay: Option<&Binding>) -> Outcome {
    let of_plane = FACTS.into_iter().chain(["alpha"]).map(|part| (plane, part));
    let of_overlay = overlay
        .into_iter()
        .flat_map(|overlay| ["alpha", "corner", "during", "fade"].map(|part| (overlay, part)));
    let known: Vec<_> = (of_plane.chain(of_overlay))
        .map(|(owner, part)| format!("{}:{part}", owner.name))
        .collect();
    let Some((_, part)) = binding
        .data
        .split_once(':')
        .filter(|(owner, _)| *owner != "topo")
    else {
        return Ok(());
    };
    if !known.contains(&binding.data) {
        let message = format!("this kernel has no `{}`", binding.data);
        let help = format!(
            "it has {}",
            crate::listing(known.iter().map(String::as_str))
        );
        return refuse(binding, message, help);
    }
    let Binding {
        kind, value_type, ..
    } = binding;
    let is_parm = |scalar, size| {
        (*kind, value_type.scalar, value_type.tuple) == (Kind::Parm, scalar, Tuple::Of(size))
    };
    let (fits, form) = match part {
        "alpha" => (*kind == Kind::Layer, "layer alpha float".to_owned()),
        "corner" => (is_parm(Scalar::I32, 2), "parm corner int2".to_owned()),
        "during" => (is_parm(Scalar::F32, 2), "parm during float2".to_owned()),
        "peak" | "fade" => (is_parm(Scalar::F32, 1), format!("parm {part} float")),
        _ => (is_parm(Scalar::I32, 1), format!("parm {part} int")),
    };
    match fits {
        true => Ok(()),
        false => refuse(
            binding,
            format!("`{}` is not of this kind", binding.data),
            format!("write it like `#bind {form} name={}`", binding.data),
        ),
    }
}
