//! Finds which resources and constants the code really uses, and numbers the bindings in our order.

use kernbind_types::{Resource, ResourceKind, Shader};

use super::decoration::{BINDING, DESCRIPTOR_SET, OFFSET};
use super::{Module, op};
use crate::slang::Declared;

impl Module {
    /// The resources that can be bound. Fails with the name and type of a used one that cannot.
    pub fn bind<'a>(
        &mut self,
        globals: &'a [Declared],
    ) -> Result<Vec<Resource>, (&'a str, &'a str)> {
        // Slang leaves out the variables that nothing reaches.
        let variables: Vec<(u32, u32, u32)> = (self.globals.iter())
            .filter_map(|instruction| match instruction.parts() {
                (op::DECORATE, &[id, BINDING, binding]) => {
                    Some((id, self.descriptor_set(id), binding))
                }
                _ => None,
            })
            .collect();
        let mut resources = Vec::new();
        for global in globals {
            let (own_set, first) = global.binding;
            let ids = variables.iter().filter(|&&(_, set, binding)| {
                set == own_set && (first..first.saturating_add(global.count)).contains(&binding)
            });
            // A raw buffer has a variable for each type that is loaded from it.
            let ids: Vec<u32> = ids.map(|&(id, ..)| id).collect();
            let Some(mut resource) = global.resource() else {
                match &global.kind {
                    Err(kind) if !ids.is_empty() => return Err((&global.name, kind)),
                    _ => continue,
                }
            };
            resource.used = !ids.is_empty();
            resource.access = self.access(&ids, &resource);
            if let (ResourceKind::Constants { members, .. }, Some(&id)) =
                (&mut resource.kind, ids.first())
            {
                let starts = self.member_starts(id);
                for member in members {
                    let offset = member.numbers.first().map_or(0, |&(offset, _)| offset);
                    let holder = starts.iter().filter(|&&(start, _)| start <= offset).max();
                    member.used = holder.is_none_or(|&(_, used)| used);
                }
            }
            for instruction in self
                .globals
                .iter_mut()
                .filter(|instruction| instruction.code == op::DECORATE)
            {
                match &mut instruction.operands[..] {
                    [id, BINDING, binding] if ids.contains(id) => {
                        *binding = Shader::FIRST_RESOURCE + resources.len() as u32
                    }
                    [id, DESCRIPTOR_SET, set] if ids.contains(id) => *set = 0,
                    _ => {}
                }
            }
            resources.push(resource);
        }
        Ok(resources)
    }

    fn descriptor_set(&self, variable: u32) -> u32 {
        let set = self
            .globals
            .iter()
            .find_map(|instruction| match instruction.parts() {
                (op::DECORATE, &[id, DESCRIPTOR_SET, set]) if id == variable => Some(set),
                _ => None,
            });
        set.unwrap_or(0)
    }

    /// The offset of each member of a block of constants, and whether the code reads it.
    fn member_starts(&self, variable: u32) -> Vec<(usize, bool)> {
        let block = self
            .globals
            .iter()
            .find_map(|instruction| match instruction.parts() {
                (op::VARIABLE, &[pointer, id, ..]) if id == variable => {
                    self.type_parts(pointer)?.1.last().copied()
                }
                _ => None,
            });
        let reads = |member: u32| {
            self.code
                .iter()
                .any(|instruction| match instruction.parts() {
                    (op::ACCESS_CHAIN | op::BOUNDED_ACCESS_CHAIN, &[_, _, base, index, ..]) => {
                        base == variable && self.constant(index) == Some(member)
                    }
                    (op::LOAD | op::COPY_OBJECT, &[_, _, source, ..])
                    | (op::COPY_MEMORY, &[_, source, ..]) => source == variable,
                    (op::CALL, operands) => operands.contains(&variable),
                    _ => false,
                })
        };
        let starts = self
            .globals
            .iter()
            .filter_map(|instruction| match instruction.parts() {
                (op::MEMBER_DECORATE, &[id, member, OFFSET, offset]) if Some(id) == block => {
                    Some((offset as usize, reads(member)))
                }
                _ => None,
            });
        starts.collect()
    }
}
