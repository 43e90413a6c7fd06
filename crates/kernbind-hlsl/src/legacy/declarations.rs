//! What the source says of each global, and how that completes the resources that Slang finds.

use std::collections::HashMap;
use std::ops::Range;

use kernbind_types::{Resource, ResourceKind, Sampler};

use crate::error::Problem;

/// Starts the name of the buffer that holds another's hidden counter.
pub(super) const COUNTER_PREFIX: &str = "kb_counter_";

/// What the source says of each global name.
#[derive(Default)]
pub(crate) struct Declarations<'a>(HashMap<&'a str, Declaration<'a>>);

#[derive(Default)]
pub(super) struct Declaration<'a> {
    pub span: Option<Range<usize>>,
    pub register: Option<&'a str>,
    pub default: Option<Vec<f64>>,
    /// A state that cannot be had is an error only if the sampler is used.
    pub sampler: Option<Result<Sampler, Problem>>,
}

impl<'a> Declarations<'a> {
    pub(super) fn of(&mut self, name: &'a str) -> &mut Declaration<'a> {
        self.0.entry(name).or_default()
    }

    /// Where the global `name` first appears.
    pub fn span_of(&self, name: &str) -> Option<Range<usize>> {
        self.0.get(name)?.span.clone()
    }

    /// Adds what was lifted out to the resources that Slang found.
    pub fn complete(
        &self,
        mut resources: Vec<Resource>,
        is_unity: bool,
    ) -> Result<Vec<Resource>, Problem> {
        for resource in &mut resources {
            let declaration = self.0.get(resource.name.as_str());
            resource.register = declaration
                .and_then(|declared| declared.register)
                .map(str::to_lowercase);
            let refuse = |part| {
                Problem::at(
                    self.span_of(&resource.name),
                    format!("a sampler with `{part}` is not supported"),
                )
                .help("use Clamp, Repeat or Mirror")
            };
            let by_name = || {
                Some(
                    crate::unity::sampler(&resource.name)
                        .filter(|_| is_unity)?
                        .map_err(refuse),
                )
            };
            let state = declaration
                .and_then(|declared| declared.sampler.clone())
                .or_else(by_name);
            match (&mut resource.kind, state) {
                (ResourceKind::Sampler(sampler), Some(state)) if resource.used => *sampler = state?,
                (ResourceKind::Constants { members, .. }, _) => {
                    for member in members {
                        let default = self
                            .0
                            .get(member.name.as_str())
                            .and_then(|declared| declared.default.as_deref());
                        member.default = match default {
                            Some(&[only]) => Some(vec![only; member.numbers.len()]),
                            Some(all) if all.len() == member.numbers.len() => Some(all.to_vec()),
                            _ => None,
                        };
                    }
                }
                _ => {}
            }
            if let Some(owner) = resource.name.strip_prefix(COUNTER_PREFIX) {
                resource.name = format!("{owner}.counter");
            }
        }
        assign_registers(&mut resources);
        Ok(resources)
    }
}

/// Does as FXC does: each resource that is used, and has no register, takes the lowest that is free.
fn assign_registers(resources: &mut [Resource]) {
    let is_plain = |register: &String| {
        register
            .get(1..)
            .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    if !resources
        .iter()
        .flat_map(|resource| &resource.register)
        .all(is_plain)
    {
        // A macro names a register, so there is no knowing which are free.
        return resources
            .iter_mut()
            .for_each(|resource| drop(resource.register.take_if(|name| !is_plain(name))));
    }
    let mut order: Vec<usize> = (0..resources.len()).collect();
    order.sort_by_key(|&index| !resources[index].name.starts_with('$'));
    for index in order {
        let resource = &resources[index];
        let letter = match resource.kind {
            _ if !resource.used || resource.register.is_some() || resource.name.contains('.') => {
                continue;
            }
            ResourceKind::Sampler(_) => 's',
            ResourceKind::Constants { .. } => 'b',
            _ if resource.writable => 'u',
            _ => 't',
        };
        let is_free = |name: &String| {
            resources
                .iter()
                .all(|other| other.register.as_ref() != Some(name))
        };
        resources[index].register = (0..)
            .map(|number| format!("{letter}{number}"))
            .find(is_free);
    }
}
