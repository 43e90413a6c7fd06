//! What a kernel's text is told of a placement, or of data that there is none of yet.

use kernbind_types::Scalar;

use super::placement::{Extensions, Linear, Placement, Storage, Target};
use crate::Compiler;
use crate::front::{Facts, Shape};
use crate::kernel::{Binding, Kernel, Kind};

impl Facts {
    pub fn of(kernel: &Kernel, placement: &Placement) -> Self {
        let shape = |(number, binding): (usize, &Binding)| {
            let Some(place) = &placement.places[number] else {
                return Shape {
                    is_bound: placement.bound[number],
                    ..absent(binding)
                };
            };
            let (linear, bytes) = match place.storage {
                Storage::Linear(linear) => (linear, linear.bytes(place.extent())),
                storage => (
                    Linear::dense(Scalar::F32, storage.channels(), place.size),
                    0,
                ),
            };
            let linear = match place.window {
                Some(window) => Linear::dense(linear.scalar, linear.channels, window.whole),
                None => linear,
            };
            Shape {
                is_bound: placement.bound[number],
                bytes,
                varies: placement.sizes().vary(&place.size)
                    || placement.sizes().vary(&place.extent()),
                ..present(binding, place.whole(), linear)
            }
        };
        let shapes: Vec<Shape> = kernel.bindings.iter().enumerate().map(shape).collect();
        Self {
            present: Some(guards(&kernel.bindings, &shapes)),
            shapes,
            extent: placement.whole(),
            stand_ins: placement.stand_ins.clone(),
            target: placement.target,
        }
    }

    /// For data of about so many `elements`, on a CPU. Every optional binding is there.
    pub fn provisional(bindings: &[Binding], elements: usize) -> Self {
        let side = elements.isqrt().max(1);
        let size = |binding: &Binding| match binding.kind {
            Kind::Layer | Kind::Volume => [side, side, 1],
            kind if kind.is_detail() => [binding.size.unwrap_or(1), 1, 1],
            _ => [elements, 1, 1],
        };
        let shape = |binding: &Binding| {
            present(
                binding,
                size(binding),
                Linear::dense(
                    Scalar::F32,
                    binding.value_type.tuple_size_or(3),
                    size(binding),
                ),
            )
        };
        let shapes: Vec<Shape> = bindings.iter().map(shape).collect();
        let is_work = |binding: &&Binding| {
            !matches!(binding.kind, Kind::Parm | Kind::Ramp) && !binding.kind.is_detail()
        };
        let over = bindings
            .iter()
            .filter(is_work)
            .min_by_key(|binding| !binding.written);
        let target = Target {
            cpu: true,
            compiler: Compiler::Other,
            fp64: true,
            extensions: Extensions::default(),
            lanes: 1,
            compute_units: 1,
            max_group: 256,
            local_memory: 32 << 10,
            optimize: true,
            is_brief: false,
            check: false,
        };
        Self {
            present: Some(guards(bindings, &shapes)),
            shapes,
            extent: over.map_or([elements, 1, 1], size),
            stand_ins: Vec::new(),
            target,
        }
    }

    /// The same with no optional binding there.
    pub fn without_optional(&self, bindings: &[Binding]) -> Self {
        let shapes = bindings.iter().zip(&self.shapes).map(|(binding, &shape)| {
            if binding.optional {
                absent(binding)
            } else {
                shape
            }
        });
        Self {
            shapes: shapes.collect(),
            present: Some(Vec::new()),
            ..self.clone()
        }
    }
}

fn present(binding: &Binding, size: [usize; 3], linear: Linear) -> Shape {
    Shape {
        is_bound: true,
        len: size.iter().product(),
        size,
        tuple_size: binding.value_type.tuple_size_or(linear.channels),
        channels: linear.channels,
        border: binding.border as usize,
        strides: linear.strides,
        offset: linear.offset,
        bytes: 0,
        varies: false,
        value: None,
    }
}

/// A binding with no data is a single element of its `val`.
fn absent(binding: &Binding) -> Shape {
    let linear = Linear::dense(Scalar::F32, binding.value_type.tuple_size_or(1), [1; 3]);
    Shape {
        is_bound: false,
        len: 0,
        ..present(binding, [1; 3], linear)
    }
}

/// The names that get a `HAS_` macro.
fn guards(bindings: &[Binding], shapes: &[Shape]) -> Vec<String> {
    // A guard that names another binding follows that one.
    let is_free = |guard: &&String| bindings.iter().all(|other| other.name != **guard);
    let given = bindings
        .iter()
        .zip(shapes)
        .filter(|(binding, shape)| binding.optional && shape.is_bound);
    given
        .map(|(binding, _)| {
            binding
                .guard
                .as_ref()
                .filter(is_free)
                .unwrap_or(&binding.name)
                .clone()
        })
        .collect()
}
