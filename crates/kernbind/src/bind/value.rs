//! A value with its history: where it came from, and what it means.

use std::ops::{Deref, DerefMut};

use kernbind_data::{Array, Class, Field};
use kernbind_lang::{Binding, Kind, Linear, Storage, Stored};
use kernbind_plan::{BufferId, Index, Operand};
use kernbind_types::{FrameLayout, Scalar};

use super::packing::Packing;
use crate::Result;

/// An index into the binder's values.
pub type ValueId = usize;

#[derive(Clone)]
pub struct Value {
    /// All that the passes see of it.
    pub planned: kernbind_plan::Value,
    /// The shape of an array, which it keeps however bindings see it.
    pub shape: Option<Vec<usize>>,
    /// Whether it is an array that no binding has given a meaning yet.
    pub open: bool,
    /// How it was stored and where it lies, without its numbers.
    pub template: Field,
    /// Its numbers, while the host has them as they are: an input's own field, until a step changes it.
    pub original: Option<Field>,
    /// Whether a step made or changed it.
    pub written: bool,
    /// How often one has.
    pub writes: usize,
    /// What has been built from its points as they are now.
    pub indexes: Indexes,
    /// The input that it came from.
    pub input: Option<usize>,
    /// The mesh, `.geo` file or archive that it is a part of.
    pub container: Option<usize>,
    /// The geometry that it is working space for, and no part of.
    pub scratch_of: Option<usize>,
    /// The layout of the video that it came from.
    pub video: Option<FrameLayout>,
    /// Whether it is a plane of a frame, which keeps its storage.
    pub is_plane: bool,
    /// For a picture that a step made, how many channels its source had.
    pub source_channels: Option<usize>,
    /// How its buffer really lies, while shaders hand it to one another in a form that no storage describes.
    pub packing: Option<Packing>,
    /// Where it must be when a frame ends, if it lasts to the next.
    pub home: Option<(Storage, Vec<BufferId>)>,
}

/// What serves a value's searches, and shaders, until it changes.
#[derive(Clone, Default)]
pub struct Indexes {
    /// By [`Search`](kernbind_lang::Search).
    pub trees: [Option<Index>; 2],
    /// For the launches whose searches start from it.
    pub order: Option<Index>,
    /// A copy for shaders that read it in another form.
    pub view: Option<(Packing, BufferId)>,
}

impl Indexes {
    /// A buffer of each, which tells it from any other.
    pub fn identities(&self) -> [Option<BufferId>; 4] {
        let all = [&self.trees[0], &self.trees[1], &self.order];
        let [faces, points, order] = all.map(|index| Some(index.as_ref()?.parts()[0].1.buffers[0]));
        [faces, points, order, self.view.as_ref().map(|view| view.1)]
    }
}

impl Deref for Value {
    type Target = kernbind_plan::Value;

    fn deref(&self) -> &Self::Target {
        &self.planned
    }
}

impl DerefMut for Value {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.planned
    }
}

impl Value {
    /// Data that belongs to nothing, and has no buffers yet.
    pub fn new(template: Field, size: [usize; 3], storage: Storage) -> Self {
        Self {
            planned: kernbind_plan::Value::new(&template.name, template.class, size, storage),
            shape: None,
            open: false,
            template,
            original: None,
            written: false,
            writes: 0,
            indexes: Indexes::default(),
            input: None,
            container: None,
            scratch_of: None,
            video: None,
            is_plane: false,
            source_channels: None,
            packing: None,
            home: None,
        }
    }

    /// The same, as a bare array.
    pub fn unnamed(size: [usize; 3], storage: Storage) -> Result<Self> {
        let template = Field::new("", Class::Grid, Array::zeroed(Scalar::U8, &[0])?);
        Ok(Self::new(template, size, storage))
    }

    /// As an operand that is written in place.
    pub fn operand(&self, identity: usize) -> Operand {
        Operand {
            to_world: self.template.transform,
            ..Operand::in_place(identity, self.planned.clone())
        }
    }

    /// The same numbers in C order, or floats for a frame.
    pub fn dense(&self) -> Linear {
        let dense = |scalar| Linear::dense(scalar, self.channels(), self.extent());
        match self.linear() {
            Some(Linear {
                scalar,
                encoding,
                gray_alpha,
                ..
            }) => Linear {
                encoding,
                gray_alpha,
                ..dense(scalar)
            },
            None => dense(Scalar::F32),
        }
    }

    /// What the rules of storage need to know of it. `fp64` says whether the device has `double`.
    pub fn stored(&self, fp64: bool) -> Stored<'_> {
        Stored {
            storage: self.storage,
            extent: self.extent(),
            fill: &self.fill,
            gray_alpha: self.template.gray_alpha,
            is_plane: self.is_plane,
            fp64,
        }
    }

    pub fn is_dense_grid(&self) -> bool {
        self.class == Class::Grid && !self.open && self.template.sparse.is_none()
    }

    pub fn mark_written(&mut self) {
        self.written = true;
        self.writes += 1;
        (self.original, self.indexes) = Default::default();
    }

    /// Makes it a part of `geometry`, or working space for that.
    pub fn belong_to(&mut self, geometry: Option<usize>, is_scratch: bool) {
        (self.container, self.scratch_of) = if is_scratch {
            (None, geometry)
        } else {
            (geometry, None)
        };
    }

    pub fn is_scratch_of(&self, geometry: Option<usize>) -> bool {
        self.name.starts_with("__") && self.container.is_none() && self.scratch_of == geometry
    }

    /// Whether `binding` is of a kind that can reach it.
    pub fn suits(&self, binding: &Binding) -> bool {
        let is_array = self.shape.is_some()
            && self.template.class == Class::Grid
            && self.template.grid.is_none();
        match binding.kind {
            Kind::Vdb => self.template.sparse.is_some(),
            kind if self.template.sparse.is_some() => kind == Kind::Volume,
            Kind::Attribute(class) => {
                is_array
                    || class.map_or(self.class != Class::Grid, |class| {
                        data_class(class) == self.class
                    })
            }
            Kind::Volume | Kind::Layer => is_array || self.class == Class::Grid,
            Kind::Parm | Kind::Ramp => false,
        }
    }

    /// Gives an array the meaning that `binding` asks for. Its storage must be dense.
    pub fn reinterpret(&mut self, binding: &Binding, class: Class) -> Result<(), String> {
        let (size, channels) = binding.view_of(self.shape.as_deref().unwrap_or_default())?;
        let Linear {
            scalar, encoding, ..
        } = self.dense();
        self.storage = Storage::Linear(Linear {
            encoding,
            ..Linear::dense(scalar, channels, size)
        });
        (self.size, self.class, self.open) = (size, class, false);
        Ok(())
    }

    /// Such as `point float3 ×507` or `array [4, 5]`.
    pub fn describe(&self) -> String {
        match &self.shape {
            Some(shape) if self.open => format!("array {shape:?}"),
            _ if self.template.sparse.is_some() => format!(
                "vdb of {} leaves, {} channel(s)",
                self.count() / 512,
                self.channels()
            ),
            _ => self.planned.describe(),
        }
    }
}

pub fn data_class(class: kernbind_lang::Class) -> Class {
    match class {
        kernbind_lang::Class::Point => Class::Point,
        kernbind_lang::Class::Vertex => Class::Vertex,
        kernbind_lang::Class::Prim => Class::Prim,
        kernbind_lang::Class::Detail => Class::Detail,
    }
}
