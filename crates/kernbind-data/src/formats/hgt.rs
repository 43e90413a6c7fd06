//! SRTM's `.hgt`: one square degree of big-endian `int16` heights, which the file's name places.

use std::io::Write;
use std::path::Path;

use kernbind_types::Scalar;

use super::{FormatTags, tiff};
use crate::number::Endian;
use crate::picture::{self, Tags};
use crate::read::Input;
use crate::writing::Writing;
use crate::{Array, Class, Document, Error, Field, Format, Grid, Result, Transform, depth, range};

/// The height of a cell without data.
const VOID: i16 = i16::MIN;

/// The longitude and latitude of the centre of a tile's south-western cell.
#[derive(Clone, Copy, PartialEq)]
struct Place([i32; 2]);

impl Place {
    /// From a name that begins like `N37W122`.
    fn named(name: &str) -> Option<Self> {
        let degrees = |text: &str, [up, down]: [char; 2], most: i32| {
            let digits = text.strip_prefix([up, down])?;
            let sign = if text.starts_with(up) { 1 } else { -1 };
            let value = sign * i32::from(digits.parse::<u8>().ok()?);
            (-most..most).contains(&value).then_some(value)
        };
        let name = name.to_ascii_uppercase();
        Some(Self([
            degrees(name.get(3..7)?, ['E', 'W'], 180)?,
            degrees(name.get(..3)?, ['N', 'S'], 90)?,
        ]))
    }

    /// The tile of that `side` whose cells lie within a hundredth of one of those of `transform`.
    fn of(transform: &Transform, side: usize) -> Option<Self> {
        let last = side as f64 - 0.5;
        let [x, y, _] = transform.apply([0.5, last, 0.5]);
        let place = Self([x, y].map(|degrees| degrees.round().clamp(-180.0, 180.0) as i32));
        let agrees = |cell: [f64; 3]| {
            let [ours, theirs] = [place.transform(side), *transform].map(|map| map.apply(cell));
            (ours[0] - theirs[0]).hypot(ours[1] - theirs[1]) < 0.01 / side as f64
        };
        let corners = [[0.5, 0.5, 0.5], [last, 0.5, 0.5], [0.5, last, 0.5]];
        corners.into_iter().all(agrees).then_some(place)
    }

    /// The outer cells' centres lie on whole degrees, and the first row is the northern one.
    fn transform(self, side: usize) -> Transform {
        let step = 1.0 / (side.max(2) - 1) as f64;
        let [west, south] = self.0.map(f64::from);
        Transform::new(
            [[step, 0., 0.], [0., -step, 0.], [0., 0., step]],
            [west - step / 2.0, south + 1.0 + step / 2.0, -step / 2.0],
        )
    }

    fn file_name(self) -> String {
        let [x, y] = self.0;
        let [across, up] = [if x < 0 { 'W' } else { 'E' }, if y < 0 { 'S' } else { 'N' }];
        format!("{up}{:02}{across}{:03}.hgt", y.abs(), x.abs())
    }
}

pub fn read(input: &mut dyn Input, path: Option<&Path>) -> Result<Document> {
    let length = input.remaining()?;
    let side = (length / 2).isqrt();
    if 2 * side * side != length || side == 0 {
        return Err(Error::damaged(format!(
            "its {length} bytes are not a square of int16 heights, such as 1201×1201 or 3601×3601; \
             it may be zipped, or have been cut short while copying"
        )));
    }
    let grid = Grid::flat(side as usize, side as usize, 1);
    let heights = Array::read_from(input, Scalar::I16, &grid.shape(), Endian::Big)?;
    let flags = heights.as_slice::<i16>()?.iter();
    let valid = Array::from_vec(
        &grid.shape(),
        flags.map(|&height| u8::from(height != VOID)).collect(),
    )?;

    let mut document = Document::default();
    let name = path.and_then(Path::file_name).unwrap_or_default();
    let transform =
        Place::named(&name.to_string_lossy()).map(|place| place.transform(grid.size[0]));
    if transform.is_none() && path.is_some() {
        (document.warnings)
            .push("its name does not begin like N37W122, so it has no place on the map".into());
    }
    // With these, the tile becomes a GeoTIFF that knows where it is.
    let tags = Tags {
        own: FormatTags::Tiff(tiff::Tags::of_elevations(transform, VOID)),
        ..Tags::default()
    };
    let mut field = Field::new_grid("", grid, heights)?.stored_with(Format::Hgt, tags);
    if let Some(source) = &mut field.source {
        (source.no_data, source.valid) = (Some(VOID.into()), Some(valid.clone().into()));
        if let FormatTags::Tiff(tags) = &source.tags.own {
            source.meaning = tags.meaning(1);
        }
    }
    let fields = [field, Field::new_grid("valid", grid, valid)?];
    document.fields = fields.map(|field| Field { transform, ..field }).into();
    Ok(document)
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let mut field = writing.only_field(document)?.clone();
    let grid = picture::flat_grid(&field, usize::MAX, Format::Hgt)?;
    let [width, height, _] = grid.size;
    if width != height || grid.channels != 1 {
        return Err(Error::mismatch(format!(
            "{} is {width}×{height}×{}, and .hgt is one square channel; use .tif",
            field.label(),
            grid.channels
        )));
    }
    let named = Place::named(&writing.file_name);
    match field.transform.map(|it| (it, Place::of(&it, width))) {
        None | Some((Transform::IDENTITY, _)) => {}
        Some((_, Some(place))) if named == Some(place) => {}
        Some((_, Some(place))) => writing.leave_out(format!(
            "the place on the map (name the file {})",
            place.file_name()
        )),
        Some((_, None)) => writing.leave_out("the place on the map, which is not one of its tiles"),
    }

    // A kernel that fills holes says so by writing `valid`.
    let mask = range::source_mask(&field).cloned();
    let valid = (document.field(Class::Grid, "valid"))
        .filter(|valid| mask.is_some() && valid.grid == Some(grid))
        .map(|valid| valid.numbers_as(Scalar::U8));
    let valid = valid.transpose()?.or(mask);
    // Heights are metres, so whatever their source, they are stored as if it had been a tile.
    field.normalized = false;
    field = field.stored_in(Format::Hgt);
    if let Some(source) = &mut field.source {
        (source.scalar, source.no_data) = (Scalar::I16, Some(VOID.into()));
    }
    let mut heights = depth::store(&field, valid.as_ref(), &[Scalar::I16], writing)?;
    heights.reorder(Endian::Big)?;
    Ok(output.write_all(heights.bytes())?)
}
