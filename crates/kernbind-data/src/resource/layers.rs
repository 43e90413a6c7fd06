//! A texture's layers, from and to picture files.

use std::path::{Path, PathBuf};

use kernbind_types::{HostBytes, Resource, ResourceKind, Scalar, TextureFormat};

use super::{pixels_of, texture_grid};
use crate::{Array, Error, Field, Format, Grid, Prepared, Result, Sequence, WriteOptions, strided};

/// A texture's pixels on the host.
pub struct Layers {
    /// The width, the height, and how many layers there are.
    pub size: [usize; 3],
    /// What each pixel holds.
    pub format: TextureFormat,
    /// Layers of rows of pixels, with no padding.
    pub bytes: HostBytes,
    /// What its picture files take after.
    pub model: Option<Model>,
}

/// An input picture without its numbers. Outputs inherit its depth, tags and channels.
#[derive(Clone)]
pub struct Model {
    field: Box<Field>,
    channels: usize,
}

/// Whether `resource` is an array, and the type and channels in which the program sees its pixels.
pub fn declared_texture(resource: &Resource) -> (bool, Scalar, usize) {
    match resource.kind {
        ResourceKind::Texture {
            array,
            pixel: Some((scalar, channels)),
        } => (array, scalar, channels),
        _ => (false, Scalar::F32, 4),
    }
}

/// The format that holds `source` without loss, or without one whatever the program writes.
pub fn texture_format(resource: &Resource, source: Option<&Field>) -> Result<TextureFormat> {
    let (_, seen, channels) = declared_texture(resource);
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

impl Layers {
    /// Stacks the pictures of `files` as the layers of `resource`.
    pub fn join(resource: &Resource, files: &[(PathBuf, Field)]) -> Result<Self> {
        let (mut grids, mut formats) = (Vec::new(), Vec::new());
        for (path, field) in files {
            let grid = texture_grid(field, field.numbers()?.shape());
            grids.push(grid.map_err(|error| error.in_file(path))?);
            formats.push(texture_format(resource, Some(field))?);
        }
        let (first_path, first) = files
            .first()
            .ok_or_else(|| Error::mismatch("no file matches"))?;
        formats.dedup();
        let format = match formats[..] {
            [common] => common,
            _ => texture_format(resource, None)?,
        };
        let [width, height, _] = grids[0].size;
        let (mut bytes, mut layers) = (Vec::new(), 0);
        for ((path, field), &grid) in files.iter().zip(&grids) {
            let [own_width, own_height, depth] = grid.size;
            if (own_width, own_height) != (width, height) {
                return Err(Error::mismatch(format!(
                    "the layers of `{}` must have one size, but {} is {width}×{height} and {} is {own_width}×{own_height}",
                    resource.name,
                    first_path.display(),
                    path.display()
                )));
            }
            bytes.extend_from_slice(&pixels_of(field, grid, format)?);
            layers += depth;
        }
        let mut model = Model {
            field: Box::new(first.clone()),
            channels: grids.iter().map(|grid| grid.channels).max().unwrap_or(4),
        };
        model.field.values = Array::zeroed(Scalar::U8, &[0])?.into();
        Ok(Self {
            size: [width, height, layers],
            format,
            bytes: HostBytes::borrowed(bytes),
            model: Some(model),
        })
    }

    /// Writes the layers of `resource`, under no name yet. Each of `outputs` gets one layer, or else all.
    pub fn prepare(
        &self,
        resource: &Resource,
        outputs: &[&Path],
        options: &WriteOptions,
    ) -> Result<Prepared> {
        let ([width, height, layers], format) = (self.size, self.format);
        let (.., declared) = declared_texture(resource);
        let paths: Vec<PathBuf> = match outputs {
            [only] if let Some(sequence) = Sequence::parse(only) => {
                (0..layers).map(|layer| sequence.path(layer)).collect()
            }
            all => all.iter().map(|&path| path.to_owned()).collect(),
        };
        let depth = if paths.len() == layers { 1 } else { layers };
        let parts = self.bytes.chunks_exact(self.bytes.len() / layers * depth);
        let mut prepared = Prepared::default();
        for (path, bytes) in paths.iter().zip(parts.cycle()) {
            let shape = [width * height * depth, format.channels()];
            let all = Array::new(format.scalar(), &shape, HostBytes::copy_of(bytes)?)?;
            let kind = Format::from_path(path)?;
            let channels = match kind.is_picture() {
                true => self.channels_worth_keeping(&all, declared)?,
                false => (0..declared).collect(),
            };
            if kind.is_picture()
                && kind != Format::Jpeg
                && channels.contains(&3)
                && (0..all.rows()).all(|pixel| all.get(4 * pixel + 3) <= 0.0)
            {
                prepared.warnings.push(format!(
                    "{} is wholly transparent: `{}` has alpha 0 in every pixel. To see it, write 1 there",
                    path.display(),
                    resource.name
                ));
            }
            let grid = Grid {
                size: [width, height, depth],
                channels: channels.len(),
            };
            let numbers = match channels.len() == format.channels() {
                true => all,
                false => strided::pick(&all, format.channels(), &channels)?,
            };
            let mut field = match &self.model {
                Some(model) if kind.is_picture() => model.field.with_grid(grid, numbers)?,
                _ => Field::new_grid("", grid, numbers)?,
            };
            (field.normalized, field.gray_alpha) = (format.is_normalized(), channels == [0, 3]);
            prepared.add_field(path, field, options)?;
        }
        Ok(prepared)
    }

    /// The declared channels, less any colour or alpha that neither the model nor the pixels have.
    fn channels_worth_keeping(&self, pixels: &Array, declared: usize) -> Result<Vec<usize>> {
        let format = self.format;
        let Some(Model {
            field: model,
            channels: had,
        }) = self.model.as_ref().filter(|_| declared == 4)
        else {
            return Ok((0..declared).collect());
        };
        let opaque = if format.is_normalized() {
            ((1u32 << (8 * format.scalar().size())) - 1) as f32
        } else {
            1.0
        };
        let values = pixels.convert(Scalar::F32)?;
        let (values, _) = values.as_slice::<f32>()?.as_chunks::<4>();
        let has_color = *had > 2
            || (*had == 2 && !model.gray_alpha)
            || values
                .iter()
                .any(|[red, green, blue, _]| red != green || red != blue);
        // Filtering an opaque picture leaves its alpha a rounding error away from 1.
        let has_alpha = *had == 4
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
