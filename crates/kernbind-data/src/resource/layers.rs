//! A texture's layers, from and to picture files.

use std::path::{Path, PathBuf};

use kernbind_types::{
    Dimension, HostBytes, Resource, ResourceKind, Scalar, TextureFormat, TextureLayout,
};

use super::{pixels_of, texture_grid};
use crate::formats::dds;
use crate::{Array, Error, Field, Format, Grid, Prepared, Result, Sequence, WriteOptions, strided};

/// A texture's pixels on the host.
pub struct Layers {
    /// Its size, format and mip levels.
    pub layout: TextureLayout,
    /// The pixels.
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

/// The shape of `resource`, whether it has layers or slices, and the type and channels in which the program sees its pixels.
pub fn declared_texture(resource: &Resource) -> (Dimension, bool, Scalar, usize) {
    match resource.kind {
        ResourceKind::Texture {
            dimension,
            array,
            pixel: Some((scalar, channels)),
        } => (
            dimension,
            array || matches!(dimension, Dimension::Volume | Dimension::Cube),
            scalar,
            channels,
        ),
        _ => (Dimension::Plane, false, Scalar::F32, 4),
    }
}

/// Whether `field` has more to give a shader than its numbers: mip levels, or colours that are to be decoded.
pub fn is_texture_file(field: &Field) -> bool {
    dds::as_stored(field).is_some() && was_texture_file(field)
}

/// Whether it came from a file that had, whatever has become of its numbers.
pub fn was_texture_file(field: &Field) -> bool {
    dds::tags(field).is_some_and(|tags| tags.is_srgb || tags.levels.len() > 1)
}

/// `field` with its colours as Direct3D hands those of an sRGB format to a shader.
fn linear_light(field: &Field) -> Result<Field> {
    let (mut numbers, channels) = (field.numbers_as(Scalar::F32)?, field.tuple_size());
    for (index, value) in numbers.as_mut_slice::<f32>()?.iter_mut().enumerate() {
        *value = match *value {
            alpha if index % channels == 3 => alpha,
            dark @ ..=0.04045 => dark / 12.92,
            light => ((light + 0.055) / 1.055).powf(2.4),
        };
    }
    Ok(Field {
        normalized: false,
        ..field.filled(numbers)
    })
}

/// The mip levels of `field` that `resource` is to have.
fn levels(resource: &Resource, field: &Field, is_alone: bool) -> Result<Vec<(Grid, Field)>> {
    let (dimension, ..) = declared_texture(resource);
    let Some(tags) = dds::as_stored(field) else {
        let shape = field.numbers()?.shape();
        let grid = match (dimension, shape) {
            (Dimension::Line, &[width]) => Grid::flat(width, 1, 1),
            (Dimension::Line, &[width, channels @ 1..=4]) if field.grid.is_none() => {
                Grid::flat(width, 1, channels)
            }
            (Dimension::Volume | Dimension::Cube, &[depth, height, width])
                if field.grid.is_none() && is_alone =>
            {
                Grid {
                    size: [width, height, depth],
                    channels: 1,
                }
            }
            _ => texture_grid(field, shape)?,
        };
        return Ok(vec![(grid, field.clone())]);
    };
    let is_alike = (dimension == Dimension::Volume) == (tags.dimension == Dimension::Volume)
        && (dimension != Dimension::Line || tags.levels[0].0.size[1] == 1);
    let count = if is_alone && is_alike && resource.access.mips {
        usize::MAX
    } else {
        1
    };
    let level = |(grid, numbers): &(Grid, Array)| {
        let level = Field {
            grid: Some(*grid),
            ..field.filled(numbers.clone())
        };
        Ok((
            *grid,
            if tags.is_srgb {
                linear_light(&level)?
            } else {
                level
            },
        ))
    };
    tags.levels.iter().take(count).map(level).collect()
}

/// The format that holds `source` without loss, or without one whatever the program writes.
pub fn texture_format(resource: &Resource, source: Option<&Field>) -> Result<TextureFormat> {
    let (.., seen, channels) = declared_texture(resource);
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
        let (mut chains, mut formats) = (Vec::new(), Vec::new());
        for (path, field) in files {
            let chain =
                levels(resource, field, files.len() == 1).map_err(|error| error.in_file(path))?;
            formats.push(texture_format(resource, Some(&chain[0].1))?);
            chains.push(chain);
        }
        let grids = Vec::from_iter(chains.iter().map(|chain| chain[0].0));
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
        for ((path, _), chain) in files.iter().zip(&chains) {
            let [own_width, own_height, depth] = chain[0].0.size;
            if (own_width, own_height) != (width, height) {
                return Err(Error::mismatch(format!(
                    "the layers of `{}` must have one size, but {} is {width}×{height} and {} is {own_width}×{own_height}",
                    resource.name,
                    first_path.display(),
                    path.display()
                )));
            }
            for (grid, field) in chain {
                bytes.extend_from_slice(&pixels_of(field, *grid, format)?);
            }
            layers += depth;
        }
        let mut model = Model {
            field: Box::new(first.clone()),
            channels: grids.iter().map(|grid| grid.channels).max().unwrap_or(4),
        };
        model.field.values = Array::zeroed(Scalar::U8, &[0])?.into();
        Ok(Self {
            layout: TextureLayout {
                further_levels: (chains[0].len() - 1) as u8,
                halves_layers: declared_texture(resource).0 == Dimension::Volume
                    && chains[0].len() > 1,
                ..TextureLayout::new(
                    [width, height, layers].map(|side| side.min(u32::MAX as usize) as u32),
                    format,
                )
            },
            bytes: HostBytes::given(bytes),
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
        let ([width, height, layers], format) = (
            self.layout.size.map(|side| side as usize),
            self.layout.format,
        );
        let (dimension, .., declared) = declared_texture(resource);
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
            if kind == Format::Dds {
                dds::save_as(&mut field, dimension);
            }
            prepared.add_field(path, field, options)?;
        }
        Ok(prepared)
    }

    /// The declared channels, less any colour or alpha that neither the model nor the pixels have.
    fn channels_worth_keeping(&self, pixels: &Array, declared: usize) -> Result<Vec<usize>> {
        let format = self.layout.format;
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
