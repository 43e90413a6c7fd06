//! Textures and arrays of them, from and to pictures.

use kernbind_data::resource::{Layers, Model, declared_texture, texture_format};
use kernbind_data::{Format, Prepared, Sequence, WriteOptions};

use kernbind_types::Dimension;

use super::role::Role;
use crate::compute::TextureBuffer;
use crate::error::{Error, Result};
use crate::run::files::{is_bytes, read_field};

/// A texture, and the file that its outputs take after.
pub(super) struct Picture {
    pub texture: TextureBuffer,
    model: Option<Model>,
}

fn refuse_bytes(role: &Role) -> Result<()> {
    match role
        .inputs
        .iter()
        .chain(&role.outputs)
        .find(|path| is_bytes(path))
    {
        Some(path) => Err(Error::usage(format!(
            "`{}` is a texture, and {} has no size or format; use a picture or .npy",
            role.resource.name,
            path.display()
        ))),
        None => Ok(()),
    }
}

impl Picture {
    pub fn read(role: &Role) -> Result<Self> {
        refuse_bytes(role)?;
        let mut files = Vec::new();
        for input in &role.inputs {
            for path in Sequence::expand(input)? {
                let field = read_field(&path)?;
                files.push((path, field));
            }
        }
        let layers = Layers::join(&role.resource, &files)?;
        let picture = Self {
            texture: TextureBuffer::from_layers(&layers),
            model: layers.model,
        };
        picture.checked(role)
    }

    /// Zeros of `size`, or else of the size of `input`. They are 32 bits wide, and rounded only when saved.
    pub fn blank(role: &Role, size: Option<&[usize]>, input: Option<&Self>) -> Result<Self> {
        let (name, (dimension, is_array, ..)) =
            (&role.resource.name, declared_texture(&role.resource));
        refuse_bytes(role)?;
        let like = input.map(|input| input.texture.size());
        let layers = match role.outputs.len() {
            _ if !is_array => 1,
            0 | 1 => like.map_or(1, |[.., layers]| layers),
            files => files,
        };
        let size = match (size, like) {
            (Some(&[width, height, layers]), _) => [width, height, layers],
            (Some(&[width]), _) if dimension == Dimension::Line => [width, 1, 1],
            (Some(&[width, height]), _) | (None, Some([width, height, _])) => {
                [width, height, layers]
            }
            _ => {
                return Err(Error::usage(format!(
                    "`{name}` is a texture with no picture to take its size from; give --size WIDTHxHEIGHT"
                )));
            }
        };
        let texture = TextureBuffer::zeroed(size, texture_format(&role.resource, None)?)?;
        Self {
            texture,
            model: input.and_then(|input| input.model.clone()),
        }
        .checked(role)
    }

    /// Makes sure, before any work, that the role's outputs can hold all the layers.
    fn checked(self, role: &Role) -> Result<Self> {
        let [.., layers] = self.texture.size();
        let fits = match role.outputs[..] {
            [] => true,
            [only] => {
                layers == 1
                    || Sequence::parse(only).is_some()
                    || matches!(Format::from_path(only)?, format if format == Format::Dds || !format.is_picture())
            }
            ref several => layers == 1 || several.len() == layers,
        };
        if fits {
            return Ok(self);
        }
        let name = &role.resource.name;
        Err(Error::usage(format!(
            "`{name}` has {layers} layers; give `-o {name}=FILE` for each, or a name such as layer_%02d.png, or one .npy file"
        )))
    }

    pub fn save(&self, role: &Role, options: &WriteOptions) -> Result<Prepared> {
        let layers = Layers {
            layout: self.texture.layout,
            bytes: self.texture.as_raw().download()?,
            model: self.model.clone(),
        };
        Ok(layers.prepare(&role.resource, &role.outputs, options)?)
    }
}
