//! The Effects framework's part of a file: techniques, which name entry points, and sampler states.

use std::ops::Range;

use kernbind_types::{Address, Filter, Sampler, text};

use super::globals::literals;
use crate::error::{Error, Problem};
use crate::lexer::Tokens;

/// The functions that could be run.
#[derive(Default)]
pub(crate) struct Entries<'a> {
    /// Those that have `numthreads`.
    pub functions: Vec<&'a str>,
    passes: Vec<Pass<'a>>,
}

struct Pass<'a> {
    /// The names of its technique and of itself.
    names: [&'a str; 2],
    function: &'a str,
}

impl<'a> Entries<'a> {
    /// Notes the compute shaders that a technique, or a group of them, mentions. Going by mention
    /// also finds those of passes that a macro writes.
    pub(super) fn read_technique(&mut self, code: &Tokens<'a>, tokens: Range<usize>) {
        let mut names = [""; 2];
        for index in tokens {
            match code.text(index) {
                "technique" | "technique10" | "technique11" => names = [code.text(index + 1), ""],
                "pass" => names[1] = code.text(index + 1),
                function if self.functions.contains(&function) => {
                    let is_own_name = code.before(index, 1) == "pass"
                        || code.before(index, 1).starts_with("technique");
                    if !is_own_name {
                        self.passes.push(Pass { names, function });
                    }
                }
                _ => {}
            }
        }
    }

    /// The function that `wanted` means, or without that the only one that can be meant.
    pub fn choose(&self, wanted: Option<&str>) -> Result<String, Error> {
        let in_passes = self
            .passes
            .iter()
            .filter(|pass| wanted.is_none_or(|name| pass.names.contains(&name)));
        let mut candidates: Vec<&str> = in_passes.map(|pass| pass.function).collect();
        match wanted {
            Some(name) if self.functions.contains(&name) => return Ok(name.to_owned()),
            None if candidates.is_empty() && self.functions.contains(&"main") => {
                candidates.push("main")
            }
            None if candidates.is_empty() => candidates.clone_from(&self.functions),
            _ => {}
        }
        candidates.sort_unstable();
        candidates.dedup();
        let message = match (&candidates[..], wanted) {
            ([only], _) => return Ok((*only).to_owned()),
            // A macro may write the function or its attribute, and then only Slang can tell.
            ([], Some(name)) if self.functions.is_empty() => return Ok(name.to_owned()),
            ([], Some(name)) => match text::nearest(name, self.functions.iter().copied()) {
                Some(nearest) => format!("there is no compute shader `{name}`; did you mean `{nearest}`?"),
                None => format!("there is no compute shader `{name}`; there are: {}", self.functions.join(", ")),
            },
            ([], None) => "there is no compute shader: no function has `[numthreads(x, y, z)]`. If a macro writes it, name it with --entry".to_owned(),
            (several, _) => format!("there are several compute shaders; choose one with --entry: {}", several.join(", ")),
        };
        Err(Error::Entry(message))
    }
}

/// Reads the block of sampler state that opens at token `open`.
pub(super) fn sampler_state(code: &Tokens, open: usize) -> Result<Sampler, Problem> {
    let ((mut filters, mut addresses), mut border) = (Sampler::default().parts(), Address::Border);
    for equals in (open..code.closing(open)).filter(|&index| code.text(index) == "=") {
        let end = code.next_of(equals, &[";", "}"]);
        let value = code.text(equals + 1).to_uppercase();
        let refuse = |choices: &str| {
            let message = format!("this `{}` is not supported", code.before(equals, 1));
            Problem::at(code.span(equals - 1, end - 1), message).help(format!("use {choices}"))
        };
        match code.before(equals, 1).to_lowercase().as_str() {
            key @ ("filter" | "magfilter" | "minfilter" | "mipfilter") => {
                for (stage, filter) in ["MAG", "MIN", "MIP"].into_iter().zip(&mut filters) {
                    let from_stage = value
                        .split_once(stage)
                        .map_or(value.as_str(), |(_, rest)| rest);
                    let named = from_stage.split('_').find_map(|word| match word {
                        "POINT" | "NONE" => Some(Filter::Point),
                        "LINEAR" | "ANISOTROPIC" => Some(Filter::Linear),
                        _ => None,
                    });
                    if key == "filter" || key.to_uppercase().starts_with(stage) {
                        *filter = named.ok_or_else(|| {
                            refuse("a name such as MIN_MAG_MIP_POINT or MIN_MAG_MIP_LINEAR")
                        })?;
                    }
                }
            }
            axis @ ("addressu" | "addressv" | "addressw") => {
                addresses[usize::from(axis.as_bytes()[7] - b'u')] = match value.rsplit('_').next() {
                    Some("CLAMP") => Address::Clamp,
                    Some("WRAP") => Address::Wrap,
                    Some("MIRROR") => Address::Mirror,
                    Some("BORDER") => Address::Border,
                    _ => return Err(refuse("CLAMP, WRAP, MIRROR or BORDER")),
                };
            }
            "bordercolor" => {
                border = match literals(code, equals + 1..end).as_deref() {
                    Some([0.0] | [0.0, 0.0, 0.0, 0.0]) => Address::Border,
                    Some([0.0, 0.0, 0.0, 1.0]) => Address::BlackBorder,
                    Some([1.0] | [1.0, 1.0, 1.0, 1.0]) => Address::WhiteBorder,
                    _ => {
                        return Err(refuse(
                            "float4(0, 0, 0, 0), float4(0, 0, 0, 1) or float4(1, 1, 1, 1)",
                        ));
                    }
                };
            }
            _ => {}
        }
    }
    let addresses = addresses.map(|mode| {
        if mode == Address::Border {
            border
        } else {
            mode
        }
    });
    Ok(Sampler::from_parts(filters, addresses))
}
