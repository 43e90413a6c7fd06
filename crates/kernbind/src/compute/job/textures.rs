//! Textures and arrays of them, from and to pictures.

use std::path::{Path, PathBuf};

use kernbind_data::{Array, Field, Format, Grid, Sequence};
use kernbind_types::{HostBytes, Resource, ResourceKind, Scalar, TextureFormat};

use super::files::{Saving, is_bytes, read_field};
use super::role::Role;
use crate::compute::pixels::{grid_of, pixels_of};
use crate::compute::{RawBuffer, TextureBuffer};
use crate::data::hollow;
use crate::error::{Error, Result};

/// A texture, and the file that its outputs take after.
pub(super) struct Picture {
    pub texture: TextureBuffer,
    /// That file's field without its numbers, and its channels.
    model: Option<(Box<Field>, usize)>,
}

/// Whether `resource` is an array, and the type and channels in which the program sees its pixels.
fn declared(resource: &Resource) -> (bool, Scalar, usize) {
    match resource.kind {
        ResourceKind::Texture {
            array,
            pixel: Some((scalar, channels)),
        } => (array, scalar, channels),
        _ => (false, Scalar::F32, 4),
    }
}

/// The format that holds `source` without loss, or without one whatever the program writes.
fn format_for(resource: &Resource, source: Option<&Field>) -> Result<TextureFormat> {
    let (_, seen, channels) = declared(resource);
    let stored = source
        .map(|field| Ok::<_, Error>((field.numbers()?.scalar(), field.normalized)))
        .transpose()?;
    let (scalar, normalized) = match (seen, stored) {
        (Scalar::I32 | Scalar::U32, _) => (seen, false),
        (_, Some(own @ ((Scalar::U8 | Scalar::U16, true) | (Scalar::F16, false)))) => own,
        _ => (Scalar::F32, false),
    };
    Ok(
        TextureFormat::new(scalar, channels.next_power_of_two(), normalized)
            .unwrap_or(TextureFormat::Rgba32Float),
    )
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

/// The files that `path` stands for: itself, or those that its `%04d` matches.
fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    match Sequence::parse(path).filter(|_| !path.exists()) {
        Some(sequence) => Ok(sequence.find()?.into_iter().map(|(_, path)| path).collect()),
        None => Ok(vec![path.to_owned()]),
    }
}

impl Picture {
    pub fn read(role: &Role) -> Result<Self> {
        let (name, mut layers) = (&role.resource.name, Vec::new());
        refuse_bytes(role)?;
        for path in role
            .inputs
            .iter()
            .map(|path| expand(path))
            .collect::<Result<Vec<_>>>()?
            .concat()
        {
            let field = read_field(&path)?;
            let grid = grid_of(&field, field.numbers()?.shape())
                .map_err(|error| Error::file(&path, error))?;
            layers.push((format_for(&role.resource, Some(&field))?, field, grid, path));
        }
        let Some((
            first_format,
            first,
            Grid {
                size: [width, height, _],
                ..
            },
            first_path,
        )) = layers.first()
        else {
            return Err(Error::file(role.inputs[0], "no file matches"));
        };
        let is_uniform = layers.iter().all(|(format, ..)| format == first_format);
        let format = if is_uniform {
            *first_format
        } else {
            format_for(&role.resource, None)?
        };
        let (mut bytes, mut count) = (Vec::new(), 0);
        for (_, field, grid, path) in &layers {
            let [own_width, own_height, depth] = grid.size;
            if (own_width, own_height) != (*width, *height) {
                return Err(Error::binding(format!(
                    "the layers of `{name}` must have one size, but {} is {width}×{height} and {} is {own_width}×{own_height}",
                    first_path.display(),
                    path.display()
                )));
            }
            bytes.extend_from_slice(&pixels_of(field, *grid, format)?);
            count += depth;
        }
        let channels = layers
            .iter()
            .map(|(_, _, grid, _)| grid.channels)
            .max()
            .unwrap_or(4);
        let texture = TextureBuffer::from_raw(
            [*width, *height, count],
            format,
            RawBuffer::from_bytes(HostBytes::lent(bytes)),
        )?;
        Self {
            texture,
            model: Some((Box::new(hollow(first)?), channels)),
        }
        .checked(role)
    }

    /// Zeros of `size`, or else of the size of `input`. They are 32 bits wide, and rounded only when saved.
    pub fn blank(role: &Role, size: Option<&[usize]>, input: Option<&Self>) -> Result<Self> {
        let (name, (is_array, ..)) = (&role.resource.name, declared(&role.resource));
        refuse_bytes(role)?;
        let like = input.map(|input| input.texture.size());
        let layers = match role.outputs.len() {
            _ if !is_array => 1,
            0 | 1 => like.map_or(1, |[.., layers]| layers),
            files => files,
        };
        let size = match (size, like) {
            (Some(&[width, height, layers]), _) => [width, height, layers],
            (Some(&[width, height]), _) | (None, Some([width, height, _])) => {
                [width, height, layers]
            }
            _ => {
                return Err(Error::usage(format!(
                    "`{name}` is a texture with no picture to take its size from; give --size WIDTHxHEIGHT"
                )));
            }
        };
        let texture = TextureBuffer::zeroed(size, format_for(&role.resource, None)?)?;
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
                    || !Format::from_path(only)?.is_picture()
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

    pub fn save(&self, role: &Role, saving: &mut Saving) -> Result<()> {
        let ([width, height, layers], format) = (self.texture.size(), self.texture.format());
        let bytes = self.texture.as_raw().download()?;
        let paths: Vec<PathBuf> = match role.outputs[..] {
            [only] if let Some(sequence) = Sequence::parse(only) => {
                (0..layers).map(|layer| sequence.path(layer as _)).collect()
            }
            ref all => all.iter().map(|&path| path.to_owned()).collect(),
        };
        // Each file has one layer, or else all.
        let depth = if paths.len() == layers { 1 } else { layers };
        for (path, bytes) in paths
            .iter()
            .zip(bytes.chunks_exact(bytes.len() / layers * depth).cycle())
        {
            let all = Array::new(
                format.scalar(),
                &[width * height * depth, format.channels()],
                HostBytes::copy_of(bytes)?,
            )?;
            let kind = Format::from_path(path)?;
            let channels = if kind.is_picture() {
                self.channels_worth_keeping(&all, role)?
            } else {
                (0..declared(&role.resource).2).collect()
            };
            if kind.is_picture()
                && kind != Format::Jpeg
                && channels.contains(&3)
                && (0..all.rows()).all(|pixel| all.get(4 * pixel + 3) <= 0.0)
            {
                log::warn!(
                    "{} is wholly transparent: `{}` has alpha 0 in every pixel. To see it, write 1 there",
                    path.display(),
                    role.resource.name
                );
            }
            let (grid, numbers) = (
                Grid {
                    size: [width, height, depth],
                    channels: channels.len(),
                },
                pick(&all, &channels)?,
            );
            let mut field = match &self.model {
                Some((model, _)) if kind.is_picture() => model.with_grid(grid, numbers)?,
                _ => Field::new_grid("", grid, numbers)?,
            };
            (field.normalized, field.gray_alpha) = (format.is_normalized(), channels == [0, 3]);
            saving.field(path, field)?;
        }
        Ok(())
    }

    /// The declared channels, less any colour or alpha that neither the model nor the pixels have.
    fn channels_worth_keeping(&self, pixels: &Array, role: &Role) -> Result<Vec<usize>> {
        let (format, (.., declared)) = (self.texture.format(), declared(&role.resource));
        let Some(&(ref model, had)) = self.model.as_ref().filter(|_| declared == 4) else {
            return Ok((0..declared).collect());
        };
        let opaque = if format.is_normalized() {
            ((1u32 << (8 * format.scalar().size())) - 1) as f32
        } else {
            1.0
        };
        let values = pixels.convert(Scalar::F32)?;
        let (values, _) = values.as_slice::<f32>()?.as_chunks::<4>();
        let has_color = had > 2
            || (had == 2 && !model.gray_alpha)
            || values
                .iter()
                .any(|[red, green, blue, _]| red != green || red != blue);
        // Filtering an opaque picture leaves its alpha a rounding error away from 1.
        let has_alpha = had == 4
            || model.gray_alpha
            || values
                .iter()
                .any(|[.., alpha]| (alpha / opaque - 1.0).abs() > 1e-5);
        Ok([true, has_color, has_color, has_alpha]
            .into_iter()
            .enumerate()
            .filter_map(|(channel, kept)| kept.then_some(channel))
            .collect())
    }
}

/// Some of the columns of `pixels`.
fn pick(pixels: &Array, channels: &[usize]) -> Result<Array> {
    if channels.len() == pixels.row_len() {
        return Ok(pixels.clone());
    }
    let (mut picked, size) = (
        Array::zeroed(pixels.scalar(), &[pixels.rows(), channels.len()])?,
        pixels.scalar().size(),
    );
    let rows = picked.bytes_mut()?.chunks_exact_mut(channels.len() * size);
    for (to, from) in rows.zip(pixels.bytes().chunks_exact(pixels.row_len() * size)) {
        for (number, &channel) in to.chunks_exact_mut(size).zip(channels) {
            number.copy_from_slice(&from[channel * size..][..size]);
        }
    }
    Ok(picked)
}
