//! DDS textures. The crate `dds` reads their headers, and decodes the formats that are not plain numbers.

use std::io::Write;
use std::sync::Arc;

use dds::header::{Dx10Header, DxgiFormat, Header, ParseOptions};
use dds::{ColorFormat, DecodingError, ImageViewMut, Precision, Size};
use kernbind_types::{Dimension, Scalar, TextureFormat, TextureLayout};

use super::FormatTags;
use crate::read::Input;
use crate::resource::pixels_of;
use crate::writing::Writing;
use crate::{Array, Document, Error, Field, Format, Grid, Result, depth, picture, strided};

/// DXGI's numbers for the formats of 1, 2 and 4 plain numbers of each type, and whether those stand for 0..1.
const PLAIN: [(Scalar, bool, [u32; 3]); 10] = [
    (Scalar::U8, true, [61, 49, 28]),
    (Scalar::U8, false, [62, 50, 30]),
    (Scalar::I8, false, [64, 52, 32]),
    (Scalar::U16, true, [56, 35, 11]),
    (Scalar::U16, false, [57, 36, 12]),
    (Scalar::I16, false, [59, 38, 14]),
    (Scalar::F16, false, [54, 34, 10]),
    (Scalar::U32, false, [42, 17, 3]),
    (Scalar::I32, false, [43, 18, 4]),
    (Scalar::F32, false, [41, 16, 2]),
];

#[derive(Clone, Debug)]
pub(crate) struct Tags {
    /// `Plane` for an array of pictures.
    pub dimension: Dimension,
    /// Whether a shader is to see its colours decoded from sRGB.
    pub is_srgb: bool,
    /// Each mip level as it was read. The first is the field's own numbers.
    pub levels: Vec<(Grid, Array)>,
}

pub(crate) fn tags(field: &Field) -> Option<&Tags> {
    match &field.source.as_ref()?.tags.own {
        FormatTags::Dds(tags) => Some(tags),
        _ => None,
    }
}

/// The same, if its numbers are still those of the file.
pub(crate) fn as_stored(field: &Field) -> Option<&Tags> {
    let tags = tags(field)?;
    std::ptr::eq::<[u8]>(&**tags.levels.first()?.1.bytes(), &**field.array()?.bytes())
        .then_some(tags)
}

/// Makes `field` be saved as an array, a volume or a cube, and as neither sRGB nor with mip levels.
pub(crate) fn save_as(field: &mut Field, dimension: Dimension) {
    if field.source.is_none() {
        *field = field.clone().stored_in(Format::Dds);
    }
    if let Some(source) = &mut field.source {
        Arc::make_mut(&mut source.tags).own = FormatTags::Dds(Tags {
            dimension,
            is_srgb: false,
            levels: Vec::new(),
        });
    }
}

/// How the pixels of a file are read.
struct Pixels {
    scalar: Scalar,
    channels: usize,
    normalized: bool,
    /// What decodes them, unless they are plain numbers.
    coded: Option<dds::Format>,
}

impl Pixels {
    fn of(header: &Header) -> Result<Self> {
        let number = header
            .to_dx10()
            .map(|own| u32::from(own.dxgi_format.to_linear()));
        for (scalar, normalized, numbers) in PLAIN {
            // An older header's grey or padded formats have near equals in DXGI, which only the decoder tells apart.
            if let Some(place) = numbers.iter().position(|&own| Some(own) == number)
                && (header.dx10().is_some() || !normalized)
            {
                return Ok(Self {
                    scalar,
                    channels: 1 << place,
                    normalized,
                    coded: None,
                });
            }
        }
        let format = dds::Format::from_header(header).map_err(|error| {
            Error::unsupported(format!(
                "the pixels of this DDS cannot be read ({error}); convert it with texconv"
            ))
        })?;
        let scalar = match format.precision() {
            _ if is_signed(format) => Scalar::F32,
            Precision::U8 => Scalar::U8,
            Precision::U16 => Scalar::U16,
            Precision::F32 => Scalar::F32,
        };
        let channels = format.channels().count().into();
        Ok(Self {
            scalar,
            channels,
            normalized: !scalar.is_float(),
            coded: Some(format),
        })
    }

    /// Reads one layer of one level.
    fn read(
        &self,
        input: &mut dyn Input,
        [width, height, _]: [usize; 3],
        bytes: &mut [u8],
    ) -> Result<()> {
        let Some(format) = self.coded else {
            return Ok(input.read_exact(bytes)?);
        };
        let precision = if self.scalar.is_float() {
            Precision::F32
        } else {
            format.precision()
        };
        let (size, color) = (
            Size::new(width as u32, height as u32),
            ColorFormat::new(format.channels(), precision),
        );
        let image =
            ImageViewMut::new(bytes, size, color).ok_or(DecodingError::UnexpectedSurfaceSize)?;
        Ok(dds::decode(input, image, format, &Default::default())?)
    }

    /// What a shader would find in the level that was read into `array`.
    fn finish(&self, mut grid: Grid, mut array: Array) -> Result<(Grid, Array)> {
        use dds::Format::{
            BC5_SNORM, BC5_UNORM, R8G8_SNORM, R8G8_UNORM, R16G16_SNORM, R16G16_UNORM,
        };

        // The decoder moves signed numbers into 0..1, and gives two channels a third.
        if self.coded.is_some_and(is_signed) {
            array
                .as_mut_slice::<f32>()?
                .iter_mut()
                .for_each(|value| *value = 2.0 * *value - 1.0);
        }
        if let Some(BC5_SNORM | BC5_UNORM | R8G8_SNORM | R8G8_UNORM | R16G16_SNORM | R16G16_UNORM) =
            self.coded
        {
            grid.channels = 2;
            array = strided::pick(&array, 3, &[0, 1])?.reshape(&grid.shape())?;
        }
        Ok((grid, array))
    }
}

fn is_signed(format: dds::Format) -> bool {
    use dds::Format::*;

    matches!(
        format,
        R8_SNORM
            | R8G8_SNORM
            | R8G8B8A8_SNORM
            | R16_SNORM
            | R16G16_SNORM
            | R16G16B16A16_SNORM
            | BC4_SNORM
            | BC5_SNORM
    )
}

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let length = input.remaining()?;
    let header = Header::read(
        &mut &mut *input,
        &ParseOptions::new_permissive(Some(length)),
    )
    .map_err(DecodingError::from)?;
    let (pixels, old_faces) = (
        Pixels::of(&header)?,
        header.dx9().and_then(|own| own.cube_map_faces()),
    );
    let (dimension, layers) = match header.depth() {
        _ if header.is_cube_map() => (
            Dimension::Cube,
            header
                .array_size()
                .saturating_mul(old_faces.map_or(6, |own| own.count())),
        ),
        Some(depth) if header.is_volume() => (Dimension::Volume, depth),
        _ => (Dimension::Plane, header.array_size()),
    };
    let layout = TextureLayout {
        further_levels: (header.mipmap_count().get() - 1).min(31) as u8,
        halves_layers: dimension == Dimension::Volume,
        ..TextureLayout::new(
            [header.width(), header.height(), layers],
            TextureFormat::R8Unorm,
        )
    };
    if layout.size.contains(&0) {
        return Err(Error::damaged("this DDS has no pixels"));
    }
    let longest = layout.size[..2 + usize::from(layout.halves_layers)]
        .iter()
        .fold(1, |most, &side| side.max(most));
    if u32::from(layout.further_levels) > longest.ilog2() {
        return Err(Error::damaged(
            "this DDS has more mip levels than its size allows",
        ));
    }
    let allocate = |size: [u32; 3]| {
        let grid = Grid {
            size: size.map(|side| side as usize),
            channels: pixels.channels,
        };
        Ok((grid, picture::allocate(pixels.scalar, grid, length)?))
    };
    let mut levels = layout.levels().map(allocate).collect::<Result<Vec<_>>>()?;

    // A volume has all the slices of one level together, and an array all the levels of one layer.
    let count = |level: usize| levels[level].0.size[2];
    let mut order = Vec::from_iter(
        (0..levels.len()).flat_map(|level| (0..count(level)).map(move |layer| (level, layer))),
    );
    order.sort_by_key(|&(_, layer)| (!layout.halves_layers).then_some(layer));
    for (level, layer) in order {
        let (grid, array) = &mut levels[level];
        let bytes = array.bytes_mut()?;
        let each = bytes.len() / grid.size[2];
        pixels.read(input, grid.size, &mut bytes[layer * each..][..each])?;
    }
    let levels = levels
        .into_iter()
        .map(|(grid, array)| pixels.finish(grid, array))
        .collect::<Result<Vec<_>>>()?;
    let mut field = Field::new_grid("", levels[0].0, levels[0].1.clone())?;
    field.normalized = pixels.normalized;
    let own = FormatTags::Dds(Tags {
        dimension,
        is_srgb: header.is_srgb(),
        levels,
    });
    Ok(Document::new([field.stored_with(
        Format::Dds,
        picture::Tags {
            own,
            ..Default::default()
        },
    )]))
}

/// Writes one mip level, uncompressed.
pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let field = writing.only_field(document)?;
    let grid = picture::grid_of(field, true)?;
    if !(1..=4).contains(&grid.channels) || grid.cells() == 0 {
        return Err(Error::mismatch(format!(
            "{} is no texture, which has pixels of 1 to 4 channels; use .npy",
            field.label()
        )));
    }
    let mut types = PLAIN.map(|own| own.0).to_vec();
    types.dedup();
    let numbers = depth::store(field, None, &types, writing)?;
    let (scalar, channels) = (
        numbers.scalar(),
        if field.gray_alpha {
            4
        } else {
            grid.channels.next_power_of_two()
        },
    );
    let is_fraction = field.normalized || field.layout()?.0.is_float();
    let rows = PLAIN.into_iter().filter(|own| own.0 == scalar);
    let (_, normalized, dxgi) = rows
        .min_by_key(|own| own.1 != is_fraction)
        .unwrap_or(PLAIN[0]);
    let (format, dxgi) = TextureFormat::new(scalar, channels, normalized)
        .zip(DxgiFormat::try_from(dxgi[channels / 2]).ok())
        .ok_or_else(|| {
            Error::mismatch(format!(
                "DDS has no format for {channels} channels of {scalar}"
            ))
        })?;

    let dxgi = if as_stored(field).is_some_and(|tags| tags.is_srgb) {
        dxgi.to_srgb()
    } else {
        dxgi
    };
    let [width, height, depth] = grid.size.map(|side| side as u32);
    let header = match tags(field).map(|tags| tags.dimension) {
        Some(Dimension::Cube) if Dimension::Cube.misfit(true, grid.size).is_none() => {
            Dx10Header::new_cube_map(width, height, dxgi).with_array_size(depth / 6)
        }
        Some(Dimension::Volume) | None if depth > 1 => {
            Dx10Header::new_volume(width, height, depth, dxgi)
        }
        _ => Dx10Header::new_image(width, height, dxgi).with_array_size(depth),
    };
    Header::from(header).write(&mut &mut *output)?;
    let stored = Field {
        normalized,
        ..field.filled(numbers)
    };
    Ok(output.write_all(&pixels_of(&stored, grid, format)?)?)
}

impl From<DecodingError> for Error {
    fn from(error: DecodingError) -> Self {
        match error {
            DecodingError::Io(error) => error.into(),
            error => Self::damaged(format!("this is not a valid DDS: {error}")),
        }
    }
}
