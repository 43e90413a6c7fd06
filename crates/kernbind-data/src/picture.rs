//! What all picture formats share: the tags that travel with a picture, and fitting a field to one.

use std::sync::Arc;

use kernbind_types::Scalar;

use crate::depth::{self, Stored};
use crate::write::Writing;
use crate::{Array, Document, Error, Field, Format, Grid, Result, Transform};

/// What a picture's file says besides its pixels.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tags {
    /// The ICC colour profile.
    pub profile: Option<Vec<u8>>,
}

/// The unnamed field of a picture file.
pub(crate) fn field(format: Format, grid: Grid, array: Array, tags: Tags) -> Result<Field> {
    let mut field = Field::new_grid("", grid, array)?;
    field.normalized = matches!(field.numbers()?.scalar(), Scalar::U8 | Scalar::U16);
    field.gray_alpha = grid.channels == 2;
    let mut field = field.stored_in(format);
    if let Some(source) = &mut field.source {
        source.tags = Arc::new(tags);
    }
    Ok(field)
}

/// A field made ready for a picture format.
pub(crate) struct Picture {
    pub grid: Grid,
    pub stored: Stored,
    pub tags: Arc<Tags>,
}

impl Picture {
    /// Takes the document's picture to one of `types`.
    pub fn of(document: &Document, types: &[Scalar], writing: &mut Writing) -> Result<Self> {
        let mut field = writing.only_field(document)?.clone();
        let grid = grid_of(&field, true)?;
        field.grid = Some(grid);
        let stored = depth::store(&field, None, types, writing)?;
        let tags = field.source.map(|source| source.tags).unwrap_or_default();
        Ok(Self { grid, stored, tags })
    }
}

/// The field's grid. A bare array with three axes is a picture if `flat` and the last is short.
pub(crate) fn grid_of(field: &Field, flat: bool) -> Result<Grid> {
    let not_a_grid = |what: String| {
        Error::mismatch(format!(
            "{} is {what}, not a picture or volume; save it as .npy or .npz",
            field.label()
        ))
    };
    let array = field
        .array()
        .ok_or_else(|| not_a_grid("made of lists or strings".to_owned()))?;
    let (size, channels) = match (field.grid, array.shape()) {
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
    array.clone().reshape(&grid.shape())?;
    Ok(grid)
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
