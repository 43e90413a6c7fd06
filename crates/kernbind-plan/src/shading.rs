//! The work of a shader's step. It is done by the same hardware, through the `vulkan` driver.

use std::sync::Arc;

use kernbind_types::{Number, Sampler, Scalar, Shader, TextureLayout};

use crate::graph::BufferId;
use crate::operation::Parm;

/// Its fills and copies are its own, so that a buffer does not change drivers for them.
#[derive(Clone)]
pub enum Shading {
    Dispatch(Box<Dispatch>),
    Fill { buffer: BufferId, pattern: Vec<u8> },
    Copy { from: BufferId, to: BufferId },
}

#[derive(Clone)]
pub struct Dispatch {
    pub label: String,
    pub shader: Arc<Shader>,
    pub groups: [usize; 3],
    /// One for each resource that the shader uses.
    pub arguments: Vec<Bound>,
}

#[derive(Clone)]
pub enum Bound {
    /// With its layout, if it is a texture.
    Buffer(BufferId, Option<TextureLayout>),
    Sampler(Sampler),
    /// A `cbuffer` of so many bytes, and where each of its values goes.
    Constants(usize, Vec<(Vec<Number>, Constant)>),
}

#[derive(Clone)]
pub enum Constant {
    /// With the type of its numbers.
    Parm(Parm, Scalar),
    Fixed(Vec<f64>),
    Time,
    TimeStep,
    Frame,
    Iteration(usize),
}

impl Shading {
    pub(crate) fn buffers_mut(&mut self) -> Vec<&mut BufferId> {
        match self {
            Self::Fill { buffer, .. } => vec![buffer],
            Self::Copy { from, to } => vec![from, to],
            Self::Dispatch(dispatch) => {
                Vec::from_iter(dispatch.arguments.iter_mut().filter_map(|own| match own {
                    Bound::Buffer(buffer, _) => Some(buffer),
                    _ => None,
                }))
            }
        }
    }
}

impl Dispatch {
    pub fn parms_mut(&mut self) -> impl Iterator<Item = &mut Parm> {
        let blocks = self.arguments.iter_mut().filter_map(|own| match own {
            Bound::Constants(_, members) => Some(members),
            _ => None,
        });
        blocks.flatten().filter_map(|(_, constant)| match constant {
            Constant::Parm(parm, _) => Some(parm),
            _ => None,
        })
    }
}
