//! The tests of programs and of failures. No kernel is run: only its maker knows what arguments are safe.

use super::Subject;
use crate::driver::Code;
use crate::drivers::board::card::NO_REASON;
use crate::drivers::board::file::repeated;
use crate::error::fail;
use crate::{Device, Result};

fn source(text: &str) -> Code {
    Code::Source {
        text: text.to_owned(),
        options: String::new(),
    }
}

pub(super) fn kernels(own: &Subject, _: &[Subject]) -> Result<String> {
    let program = match own.card.load(&Code::BuiltIn) {
        Ok(program) => program,
        Err(cause) => return Ok(format!("none are built in: {cause}")),
    };
    let signatures = program.signatures()?;
    let names = Vec::from_iter(signatures.iter().map(|own| own.name.as_str()));
    if let Some(name) = repeated(names.iter().copied()) {
        fail!(Board, "two kernels are called `{name}`");
    } else if signatures != program.signatures()? {
        fail!(
            Board,
            "the kernels' descriptions change from one call to the next"
        );
    }
    for signature in &signatures {
        let (kernel, group) = (&signature.name, signature.required_group.unwrap_or([1; 3]));
        if let Some(name) = repeated(signature.parameters.iter().map(|own| own.name.as_str())) {
            fail!(Board, "`{kernel}` has two parameters called `{name}`");
        } else if group.iter().map(|&side| side as u128).product::<u128>()
            > own.card.limits.max_group_size.into()
        {
            fail!(
                Board,
                "`{kernel}` requires groups of {group:?}, which is above `max_group_size`"
            );
        }
    }
    Ok(if names.is_empty() {
        "none are built in".to_owned()
    } else {
        format!("{}; none was run", names.join(", "))
    })
}

/// A failure has a reason, and leaves the card in working order.
pub(super) fn errors(own: &Subject, all: &[Subject]) -> Result<String> {
    let refusal = own.card.load(&source("this is no OpenCL C")).err();
    if refusal.is_none() && own.card.limits.compiles != 0 {
        fail!(
            Board,
            "`load` accepts source that is no OpenCL C; it must fail, and say why"
        );
    }
    let was_refused = refusal.is_some();
    let of_built_ins = own.card.load(&Code::BuiltIn).err();
    if let Some(mute) = refusal
        .into_iter()
        .chain(of_built_ins)
        .find(|own| own.to_string().contains(NO_REASON))
    {
        fail!(Board, "{mute}; write the reason in `error->message`");
    }
    if own.card.limits.compiles != 0 {
        let found = own
            .card
            .load(&source("kernel void probe(global int *out) { *out = 1; }"))?
            .signatures()?;
        if !found
            .iter()
            .any(|own| own.name == "probe" && own.parameters.len() == 1)
        {
            fail!(
                Board,
                "it sets `compiles`, but does not describe the kernel of a source that it loaded"
            );
        }
    }
    super::memory::edges(own, all)?;
    Ok(match was_refused {
        true => "a refused program has a reason, and transfers work after it".to_owned(),
        false => "not tested, since `load` takes even source that it cannot compile".to_owned(),
    })
}

/// The board file's lines fit the built-in kernels.
pub(super) fn wiring(device: &Device) -> Result<String> {
    let Ok(program) = device.built_in() else {
        return Ok("not tested, since no kernel is built in".to_owned());
    };
    program.note_missing_kernels();
    program
        .signatures()
        .try_for_each(|signature| program.kernel(&signature.name).map(drop))?;
    Ok("each `sp=` line of a built-in kernel names one of its arguments".to_owned())
}
