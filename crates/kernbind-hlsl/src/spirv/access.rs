//! Finds what the code does with a resource. Slang copies a function for each resource that it is passed, so
//! following the resource's own variables finds every use.

use std::collections::HashSet;

use kernbind_types::{Access, Resource, ResourceKind};

use super::{Module, op};

/// The image operand that gives a mip level, and that which gives gradients.
const LOD: u32 = 2;
const GRAD: u32 = 4;

impl Module {
    /// What happens to `resource`, which these `variables` stand for.
    pub(super) fn access(&self, variables: &[u32], resource: &Resource) -> Access {
        let is_texture = matches!(resource.kind, ResourceKind::Texture { .. });
        let mut handles: HashSet<u32> = variables.iter().copied().collect();
        let mut access = Access::default();
        for instruction in &self.code {
            if !instruction.ids().any(|id| handles.contains(&id)) {
                continue;
            }
            match instruction.parts() {
                (op::LOAD, &[_, id, ..]) if is_texture => _ = handles.insert(id),
                (
                    op::ACCESS_CHAIN
                    | op::BOUNDED_ACCESS_CHAIN
                    | op::COPY_OBJECT
                    | op::TEXEL_POINTER
                    | op::SAMPLED_IMAGE
                    | op::IMAGE,
                    &[_, id, ..],
                ) => _ = handles.insert(id),
                (op::ARRAY_LENGTH | op::SIZE, _) => {}
                (op::SIZE_OF_LEVEL, &[.., level]) => access.mips |= self.constant(level) != Some(0),
                (op::STORE | op::IMAGE_WRITE, [target, ..]) if handles.contains(target) => {
                    access.writes = true
                }
                (op::SAMPLE_LEVEL | op::FETCH, &[_, _, _, _, given, first, ..]) => {
                    access.reads = true;
                    access.mips |=
                        given & GRAD != 0 || given & LOD != 0 && self.constant(first) != Some(0);
                }
                (op::LOAD | op::FETCH | op::GATHER | op::IMAGE_READ, _) => access.reads = true,
                (code, _) => {
                    (access.reads, access.writes) = (true, resource.writable);
                    access.mips |= is_texture && !op::ATOMICS.contains(&code);
                }
            }
        }
        access.mips &= !resource.writable;
        access
    }
}
