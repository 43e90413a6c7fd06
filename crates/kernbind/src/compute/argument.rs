//! What can be bound to a program, how its place is named, and whether it fits there.

use std::any::type_name;

use bytemuck::Pod;
use kernbind_runtime::Buffer;
use kernbind_types::{Element, Resource, ResourceKind, Sampler, Scalar, TextureLayout};

use super::{RawBuffer, StructuredBuffer, TextureBuffer};
use crate::error::{Error, Result, suggestion};

/// One of a program's arguments. Make it from a `&str` or a `usize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Slot<'a> {
    /// Its name in the source, or its register, such as `t0` or `u1`.
    Name(&'a str),
    /// Its position from 0: among an OpenCL C kernel's arguments, or a shader's resources as declared.
    Position(usize),
}

impl<'a> From<&'a str> for Slot<'a> {
    fn from(name: &'a str) -> Self {
        Self::Name(name)
    }
}

impl From<usize> for Slot<'_> {
    fn from(position: usize) -> Self {
        Self::Position(position)
    }
}

impl Slot<'_> {
    /// The index of the resource that it means.
    pub(super) fn find(self, resources: &[Resource], program: &str) -> Result<usize> {
        let all = || resources.iter().enumerate();
        // Hidden counters and `$Globals` are not declared, and so have no position.
        let declared = || all().filter(|(_, resource)| !resource.name.contains(['.', '$']));
        match self {
            Self::Position(position) => declared()
                .nth(position)
                .map(|(index, _)| index)
                .ok_or_else(|| {
                    Error::usage(format!(
                        "`{program}` has {} arguments, so none at position {position}",
                        declared().count()
                    ))
                }),
            Self::Name(name) => {
                // Entry points that share a file may also share a register.
                let in_register =
                    all().filter(|(_, resource)| resource.register.as_deref() == Some(name));
                let found = all()
                    .find(|(_, resource)| resource.name == name)
                    .or(in_register.max_by_key(|(_, resource)| resource.used));
                found.map(|(index, _)| index).ok_or_else(|| {
                    let names = resources.iter().map(|resource| resource.name.as_str());
                    Error::usage(format!(
                        "`{program}` has no argument `{name}`; {}",
                        suggestion(name, names)
                    ))
                })
            }
        }
    }
}

/// Something to bind. Make it from a reference to a buffer or texture, or from a [`Sampler`].
#[derive(Clone, Debug)]
pub struct Argument(pub(super) Bound);

#[derive(Clone, Debug)]
pub(super) enum Bound {
    Raw(Buffer),
    /// With the name and the size of its elements' type.
    Structured(Buffer, &'static str, usize),
    Texture(Buffer, TextureLayout),
    Sampler(Sampler),
}

impl From<&RawBuffer> for Argument {
    fn from(buffer: &RawBuffer) -> Self {
        Self(Bound::Raw(buffer.0.clone()))
    }
}

impl<T: Pod> From<&StructuredBuffer<T>> for Argument {
    fn from(buffer: &StructuredBuffer<T>) -> Self {
        Self(Bound::Structured(
            buffer.as_raw().0.clone(),
            type_name::<T>(),
            size_of::<T>(),
        ))
    }
}

impl From<&TextureBuffer> for Argument {
    fn from(texture: &TextureBuffer) -> Self {
        Self(Bound::Texture(texture.as_raw().0.clone(), texture.layout))
    }
}

impl From<Sampler> for Argument {
    fn from(sampler: Sampler) -> Self {
        Self(Bound::Sampler(sampler))
    }
}

impl Bound {
    /// Checks that it is what `resource` takes.
    pub fn check(&self, resource: &Resource) -> Result<()> {
        let refuse = |reason: String| {
            Err(Error::binding(format!(
                "`{}` is {}, {reason}",
                resource.name,
                resource.describe()
            )))
        };
        match (&resource.kind, self) {
            (ResourceKind::Raw | ResourceKind::Pointer(_), Self::Raw(_))
            | (ResourceKind::Sampler(_), Self::Sampler(_)) => Ok(()),
            (ResourceKind::Pointer(element), &Self::Structured(_, _, size))
                if spans_numbers(element, size) =>
            {
                Ok(())
            }
            (
                ResourceKind::Structured(element) | ResourceKind::Pointer(element),
                &Self::Structured(_, name, size),
            ) => {
                let rule = match resource.kind {
                    _ if size == element.stride => return Ok(()),
                    ResourceKind::Pointer(_) => {
                        "OpenCL C aligns each vector to its size, and pads three components to four"
                    }
                    _ => "HLSL packs members tightly, and gives a bool 4 bytes",
                };
                refuse(format!(
                    "with a stride of {} bytes, but Rust's `{name}` has {size}. {rule}",
                    element.stride
                ))
            }
            (
                &ResourceKind::Texture {
                    dimension,
                    array,
                    pixel,
                },
                Self::Texture(_, TextureLayout { size, format, .. }),
            ) => {
                let sort = |scalar| match scalar {
                    Scalar::I32 => "signed integers, as a Sint format has",
                    Scalar::U32 => "unsigned integers, as a Uint format has",
                    _ => "floats, as a Unorm, Snorm or Float format has",
                };
                match pixel.map(|(scalar, _)| sort(scalar)) {
                    _ if let Some(wanted) =
                        dimension.misfit(array, size.map(|side| side as usize)) =>
                    {
                        refuse(format!(
                            "of {wanted}, but was given {}×{} pixels in an array of {} layers",
                            size[0], size[1], size[2]
                        ))
                    }
                    Some(wanted) if wanted != sort(format.shader_scalar()) => {
                        refuse(format!("of {wanted}, but was given {format:?}"))
                    }
                    _ => Ok(()),
                }
            }
            (kind, _) => {
                let given = match self {
                    Self::Raw(_) => "RawBuffer",
                    Self::Structured(..) => "StructuredBuffer",
                    Self::Texture(..) => "TextureBuffer",
                    Self::Sampler(_) => "Sampler",
                };
                let fix = match kind {
                    ResourceKind::Raw => "bind a RawBuffer (`as_raw` makes one)",
                    ResourceKind::Structured(_) => "bind a StructuredBuffer (`from_raw` makes one)",
                    ResourceKind::Pointer(_) => "bind a StructuredBuffer or a RawBuffer",
                    ResourceKind::Texture { .. } => "bind a TextureBuffer",
                    ResourceKind::Sampler(_) => "bind a Sampler",
                    ResourceKind::Constants { .. } => "give it a value with `set` or `set_struct`",
                    ResourceKind::Local => "give it a size in bytes with `set`",
                };
                refuse(format!("but was given a {given}; {fix}"))
            }
        }
    }
}

/// Whether a pointer to `void` or to single numbers walks evenly through elements of `size` bytes.
fn spans_numbers(pointee: &Element, size: usize) -> bool {
    pointee.stride == 0
        || (Scalar::from_opencl_name(&pointee.type_name).is_some()
            && size.is_multiple_of(pointee.stride))
}
