//! What all picture formats share: the tags that travel with a picture, and fitting a field to one.

use std::sync::Arc;

use kernbind_types::Scalar;

use crate::formats::FormatTags;
use crate::limits::Growth;
use crate::number::full_scale;
use crate::writing::Writing;
use crate::{
    Array, Document, Error, Field, Format, Grid, Result, Transform, Values, depth, exif, range,
    strided,
};

/// What the file of a picture or volume says besides its numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tags {
    /// The ICC colour profile.
    pub profile: Option<Vec<u8>>,
    pub exif: Option<Vec<u8>>,
    /// What only the same format can write back.
    pub own: FormatTags,
}

/// Room for the pixels that a file of `length` bytes promises.
pub(crate) fn allocate(scalar: Scalar, grid: Grid, length: u64) -> Result<Array> {
    Growth::PICTURE.check_array(scalar, &grid.shape(), length)?;
    Array::zeroed(scalar, &grid.shape())
}

/// The unnamed field of a picture file, upright.
pub(crate) fn field(format: Format, grid: Grid, array: Array, mut tags: Tags) -> Result<Field> {
    let orientation = tags.exif.as_deref_mut().and_then(exif::take_orientation);
    let (grid, array) = exif::upright(grid, array, orientation.unwrap_or(1))?;
    let mut field = Field::new_grid("", grid, array)?;
    field.normalized = matches!(field.numbers()?.scalar(), Scalar::U8 | Scalar::U16);
    field.gray_alpha = grid.channels == 2;
    Ok(field.stored_with(format, tags))
}

/// Whether `field` is from a TIFF whose colours are multiplied by its alpha.
pub fn is_premultiplied(field: &Field) -> bool {
    let own = field.source.as_ref().map(|source| &source.tags.own);
    matches!(own, Some(FormatTags::Tiff(tags)) if tags.is_premultiplied())
}

/// What a picture format can hold.
pub(crate) struct Room {
    /// The types of sample. The first is the last resort.
    pub types: &'static [Scalar],
    /// The most channels: 1 is grey, 3 is grey or colour, and 4 allows alpha too.
    pub channels: usize,
    /// The greatest width or height.
    pub side: usize,
}

/// A field made ready for a picture format.
pub(crate) struct Picture {
    pub width: usize,
    pub height: usize,
    /// Grey, grey and alpha, colour, or colour and alpha.
    pub channels: usize,
    pub array: Array,
    pub tags: Tags,
}

impl Picture {
    /// Fits the document's picture into `room`.
    pub fn of(document: &Document, room: &Room, writing: &mut Writing) -> Result<Self> {
        let format = writing.format;
        let mut field = writing.only_field(document)?.clone();
        let grid = flat_grid(&field, room.side, format)?;
        field.grid = Some(grid);
        let ([width, height, _], channels) = (grid.size, grid.channels);
        let alpha = range::alpha_channel(&field);
        let chosen: &[usize] = match (channels, room.channels) {
            (5.., _) => {
                return Err(Error::mismatch(format!(
                    "{} has {channels} channels, too many for {format}; use .exr, .tif or .npy",
                    field.label()
                )));
            }
            (1, _) | (_, 1) => &[0],
            (2, 3) if field.gray_alpha => &[0],
            (2, _) if field.gray_alpha => &[0, 1],
            (4, 4) if alpha.is_some() => &[0, 1, 2, 3],
            _ => &[0, 1, 2],
        };
        let mut array = depth::store(&field, None, room.types, writing)?;
        if chosen.len() != channels {
            for dropped in chosen.len()..channels {
                let values = strided::pick(&array, channels, &[dropped])?;
                if alpha == Some(dropped) {
                    if values.range() != Some([full_scale(array.scalar()); 2]) {
                        writing.leave_out("alpha");
                    }
                } else if values != strided::pick(&array, channels, &[0])? {
                    writing.leave_out(match chosen.len() {
                        1 => "every channel but the first",
                        _ => "the fourth band, which is not alpha",
                    });
                }
            }
            array = strided::pick(&array, channels, chosen)?;
        }
        let tags = tags_for(&field, chosen.len(), writing);
        Ok(Self {
            width,
            height,
            channels: chosen.len(),
            array,
            tags,
        })
    }
}

/// The field's tags, without a colour profile that is meant for other channels.
pub(crate) fn tags_for(field: &Field, channels: usize, writing: &mut Writing) -> Tags {
    let mut tags = field
        .source
        .as_ref()
        .map(|source| Arc::unwrap_or_clone(source.tags.clone()))
        .unwrap_or_default();
    let space: &[u8] = if channels < 3 { b"GRAY" } else { b"RGB " };
    if tags
        .profile
        .take_if(|profile| profile.get(16..20) != Some(space))
        .is_some()
    {
        writing.leave_out("the colour profile, which is for other channels");
    }
    tags
}

/// The field's grid, which must be one slice of 1 to `side` pixels each way.
pub(crate) fn flat_grid(field: &Field, side: usize, format: Format) -> Result<Grid> {
    let grid = grid_of(field, true)?;
    let ([width, height, depth], label) = (grid.size, field.label());
    if grid.cells() * grid.channels == 0 {
        return Err(Error::mismatch(format!(
            "{label} is empty, which {format} cannot be; use .npy"
        )));
    }
    if depth != 1 {
        return Err(Error::mismatch(format!(
            "{label} is a volume of {depth} slices; put %04d in the name for a file each, or use .nrrd, .tif or .npy"
        )));
    }
    if width.max(height) > side {
        return Err(Error::too_large(format!(
            "{label} is {width}×{height}, and {format} allows at most {side} each way; use .tif"
        )));
    }
    Ok(grid)
}

/// The field's grid. A bare array with three axes is a picture if `flat` and the last is short.
pub fn grid_of(field: &Field, flat: bool) -> Result<Grid> {
    let not_a_grid = |what: String| {
        Error::mismatch(format!(
            "{} is {what}, not a picture or volume; save it as .npy or .npz",
            field.label()
        ))
    };
    let shape = match &field.values {
        Values::Array(_) | Values::Lazy(_) => field.layout()?.1,
        _ => return Err(not_a_grid("made of lists or strings".to_owned())),
    };
    let (size, channels) = match (field.grid, shape) {
        (Some(Grid { size, channels }), _) => (size, channels),
        _ if field.class != crate::Class::Grid => {
            return Err(not_a_grid(format!("a {} attribute", field.class)));
        }
        (_, &[x]) => ([x, 1, 1], 1),
        (_, &[y, x]) => ([x, y, 1], 1),
        (_, &[y, x, channels @ 1..=4]) if flat => ([x, y, 1], channels),
        (_, &[z, y, x]) => ([x, y, z], 1),
        (_, &[z, y, x, channels]) => ([x, y, z], channels),
        (_, shape) => return Err(not_a_grid(format!("an array of shape {shape:?}"))),
    };
    let grid = Grid { size, channels };
    match grid.cells() * channels == shape.iter().product::<usize>() {
        true => Ok(grid),
        false => Err(not_a_grid(format!("an array of shape {shape:?}"))),
    }
}

/// Each z slice of a volume, as a picture.
pub(crate) fn slices(volume: &Field) -> Result<impl Iterator<Item = Result<Field>>> {
    let Grid {
        size: [width, height, depth],
        channels,
    } = grid_of(volume, false)?;
    let grid = Grid::flat(width, height, channels);
    let array = volume.numbers()?;
    Ok((0..depth).map(move |z| {
        let mut slice = volume.clone();
        slice.values = array
            .gather(&grid.shape(), grid.cells() * channels, [z])?
            .into();
        slice.grid = Some(grid);
        slice.transform = volume
            .transform
            .map(|old| Transform::new(old.axes(), old.apply([0.0, 0.0, z as f64])));
        Ok(slice)
    }))
}
