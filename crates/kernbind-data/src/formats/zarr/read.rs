//! Opening Zarr: an array, an OME image, or a group of named arrays.

use std::path::{Component, Path};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use kernbind_types::Scalar;
use zarrs::array::{ArrayBytes, ArrayMetadata, ArrayShardedExt, data_type};
use zarrs::filesystem::FilesystemStore;
use zarrs::group::Group;

use super::multiscales::Level;
use super::{CALIBRATION, NO_DATA, Tags, is_zarr, subset, with_threads};
use crate::formats::tiff::by_marker;
use crate::formats::{FormatTags, guarded};
use crate::window::lengths;
use crate::{
    Array, Axis, Class, Document, Error, ErrorKind, Field, Format, Grid, Lazy, Result, Values,
    limits, picture,
};

type Stored = zarrs::array::Array<FilesystemStore>;

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::damaged(format!("this Zarr cannot be read: {error}"))
}

fn store(path: &Path) -> Result<Arc<FilesystemStore>> {
    Ok(Arc::new(FilesystemStore::new(path).map_err(damaged)?))
}

pub fn open(path: &Path) -> Result<Document> {
    if !is_zarr(path) {
        return Err(Error::new(
            ErrorKind::Io,
            "this is a folder, and no Zarr; give a file's name",
        ));
    }
    let mut document = guarded(Format::Zarr, || match Group::open(store(path)?, "/") {
        Ok(group) => open_group(path, group.attributes()),
        Err(_) => with_holes(open_array(path, "")?),
    })?;
    document.format = Some(Format::Zarr);
    Ok(document)
}

fn open_group(
    path: &Path,
    attributes: &serde_json::Map<String, serde_json::Value>,
) -> Result<Document> {
    if let Some(level) = Level::of(attributes) {
        let mut document = Document::new([open_image(path, &level, attributes)?]);
        document
            .warnings
            .extend(path.join("labels").is_dir().then(|| {
                "its labels are not read; give each of those in the folder `labels` as an input"
                    .to_owned()
            }));
        return Ok(document);
    }
    let children =
        std::fs::read_dir(path)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names = Vec::from_iter(children.filter(|name| is_zarr(&path.join(name))));
    limits::check_count(names.len(), limits::FIELDS, "arrays")?;
    names.sort();
    let (mut document, mut groups) = (Document::default(), Vec::new());
    for name in names {
        let child = path.join(&name);
        match Group::open(store(&child)?, "/").map_err(|_| open_array(&child, &name)) {
            Ok(group) => groups.push((name, group)),
            Err(Ok(field)) => {
                let has_marker = field
                    .source
                    .as_ref()
                    .and_then(|source| source.no_data)
                    .is_some_and(|marker| !marker.is_nan());
                document.warnings.extend(has_marker.then(|| format!("kernels take the fill value of `{}` for data; give {} by itself to get its `valid`", name.escape_debug(), child.display())));
                document.fields.push(field)
            }
            Err(Err(error)) => document.warnings.push(format!(
                "kernels cannot read `{}`: {error}",
                name.escape_debug()
            )),
        }
    }
    // Bio-Formats puts each image of a file in a group of its own.
    let mut images = groups
        .iter()
        .filter_map(|(name, group)| Some((name, group, Level::of(group.attributes())?)));
    match (&document.fields[..], images.next(), images.next()) {
        ([], Some((name, group, level)), None) => {
            document
                .fields
                .push(open_image(&path.join(name), &level, group.attributes())?)
        }
        ([], ..) if let Some((name, _)) = groups.first() => {
            return Err(Error::unsupported(format!(
                "it holds only groups; give one of them, such as {}",
                path.join(name).display()
            )));
        }
        _ => document.warnings.extend(
            groups
                .iter()
                .map(|own| format!("the group `{}` is not read", own.0.escape_debug())),
        ),
    }
    Ok(document)
}

fn lazy(array: Stored) -> Result<(Lazy, bool)> {
    let is_boolean = *array.data_type() == data_type::bool();
    let known = Scalar::ALL
        .into_iter()
        .find(|&scalar| super::data_type(scalar) == *array.data_type());
    let scalar = known.or(is_boolean.then_some(Scalar::U8)).ok_or_else(|| {
        Error::unsupported("its type is not supported; convert the array to integers or floats")
    })?;
    let shape = Vec::from_iter(array.shape().iter().map(|&length| length as usize));
    let first = || array.chunk_shape(&vec![0; shape.len()]).ok();
    let chunk = array.effective_subchunk_shape().or_else(first);
    let chunk = chunk.map_or(shape.clone(), |chunk| {
        chunk.iter().map(|side| side.get() as usize).collect()
    });
    limits::check_count(
        Array::byte_size(scalar, &chunk)?,
        limits::CHUNK_BYTES,
        "bytes in a chunk",
    )?;
    let lazy = Lazy::chunked(scalar, &shape, &chunk, move |ranges| {
        let decode = || {
            let bytes: ArrayBytes = array
                .retrieve_array_subset(&subset(ranges))
                .map_err(damaged)?;
            Array::from_bytes(scalar, bytes.into_fixed().map_err(damaged)?.into_owned())
        };
        guarded(Format::Zarr, || with_threads(1, decode))
    })?;
    Ok((lazy, is_boolean))
}

fn stored(field: Field, tags: Tags) -> Field {
    field.stored_with(
        Format::Zarr,
        picture::Tags {
            own: FormatTags::Zarr(tags),
            ..Default::default()
        },
    )
}

fn open_array(path: &Path, name: &str) -> Result<Field> {
    let array = Stored::open(store(path)?, "/").map_err(damaged)?;
    let (attributes, dimension_names) =
        (array.attributes().clone(), array.dimension_names().clone());
    let [scale, offset] =
        CALIBRATION.map(|key| attributes.get(key).and_then(serde_json::Value::as_f64));
    let quantity_unit = attributes
        .get("units")
        .and_then(|unit| unit.as_str())
        .map(str::to_owned);
    let no_data = no_data(&array);
    let (lazy, is_boolean) = lazy(array)?;
    let tags = Tags {
        attributes,
        dimension_names,
        shape: lazy.shape().to_vec(),
        is_ome: false,
    };
    let mut field = stored(Field::new(name, Class::Grid, Values::Lazy(lazy)), tags);
    if let Some(source) = &mut field.source {
        (source.boolean, source.no_data, source.meaning.quantity_unit) =
            (is_boolean, no_data, quantity_unit);
        source.meaning.calibration.extend(
            scale
                .or(offset)
                .map(|_| [scale.unwrap_or(1.0), offset.unwrap_or(0.0)]),
        );
    }
    Ok(field)
}

/// The number that marks cells without data, as xarray and netCDF keep it.
fn no_data(array: &Stored) -> Option<f64> {
    let of_version_2 = match array.metadata() {
        ArrayMetadata::V2(own) if own.attributes.contains_key("_ARRAY_DIMENSIONS") => {
            serde_json::to_value(&own.fill_value).ok()
        }
        _ => None,
    };
    let marker = NO_DATA
        .iter()
        .find_map(|&key| array.attributes().get(key).cloned())
        .or(of_version_2)?;
    let decoded = |text: &str| {
        Some(f64::from_le_bytes(
            BASE64_STANDARD.decode(text).ok()?.try_into().ok()?,
        ))
    };
    marker
        .as_f64()
        .or_else(|| marker.as_str()?.parse().ok())
        .or_else(|| decoded(marker.as_str()?))
}

/// A document of `field`, with its `valid` if it is a raster or a volume that has a number for cells without data.
fn with_holes(mut field: Field) -> Result<Document> {
    let (marker, numbers) = (
        field.source.as_ref().and_then(|source| source.no_data),
        field.lazy()?,
    );
    let (Some(marker), rank @ 2..=3) = (marker, numbers.shape().len()) else {
        return Ok(Document::new([field]));
    };
    let shape = numbers.shape().to_vec();
    let [axes, chunk] =
        [&shape[..], numbers.axes().1].map(|own| [&[1][..3 - rank], own, &[1]].concat());
    let cells = Lazy::new(numbers.scalar(), &axes, &chunk, move |ranges, cache| {
        numbers.read(&ranges[3 - rank..3], cache)
    })?;
    let [numbers, valid] = by_marker(cells, marker)?.map(|own| Values::Lazy(own.reshape(&shape)));
    let grid = Some(Grid {
        size: [axes[2], axes[1], axes[0]],
        channels: 1,
    });
    (field.values, field.grid) = (numbers, grid);
    if let Some(source) = &mut field.source {
        (source.grid, source.valid) = (grid, Some(valid.clone()));
    }
    Ok(Document::new([
        field,
        Field {
            grid,
            ..Field::new("valid", Class::Grid, valid)
        },
    ]))
}

/// An image is a grid with a slice for each time, channel and z, as a TIFF's pages are.
fn open_image(
    path: &Path,
    level: &Level,
    attributes: &serde_json::Map<String, serde_json::Value>,
) -> Result<Field> {
    // Following any other path would let one file read another.
    if !Path::new(&level.path)
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
    {
        return Err(damaged("its finest level lies outside it"));
    }
    let (array, _) = lazy(Stored::open(store(&path.join(&level.path))?, "/").map_err(damaged)?)?;
    let (shape, chunk, scalar) = (
        array.shape().to_vec(),
        array.axes().1.to_vec(),
        array.scalar(),
    );
    let ((stack, transform, unit), leading) = (level.describe(&shape)?, shape.len() - 2);
    let grid = Grid {
        size: [shape[leading + 1], shape[leading], stack.pages()],
        channels: 1,
    };
    let deepest = if stack.axes[2].0 == Axis::Slice && leading > 0 {
        chunk[leading - 1]
    } else {
        1
    };
    let (axes, lengths_before) = (
        [stack.pages(), shape[leading], shape[leading + 1]],
        shape[..leading].to_vec(),
    );
    let pages = Lazy::new(
        scalar,
        &axes,
        &[deepest, chunk[leading], chunk[leading + 1]],
        move |ranges, cache| {
            let mut cells = Array::zeroed(scalar, &lengths(ranges))?;
            let (mut rest, mut page) = (cells.bytes_mut()?, ranges[0].start);
            while page < ranges[0].end {
                // The pages from here on that lie along the last of the leading axes.
                let (mut own, mut number) = (ranges[1..].to_vec(), page);
                for (place, &length) in lengths_before.iter().rev().enumerate() {
                    let count = if place == 0 {
                        (ranges[0].end - page).min(length - number % length)
                    } else {
                        1
                    };
                    own.insert(0, number % length..number % length + count);
                    number /= length;
                }
                let part = array.read(&own, cache)?;
                let (target, later) = rest.split_at_mut(part.bytes().len());
                target.copy_from_slice(part.bytes());
                (rest, page) = (
                    later,
                    page + lengths(&own[..leading]).iter().product::<usize>(),
                );
            }
            Ok(cells)
        },
    )?;
    let field = Field {
        grid: Some(grid),
        transform,
        ..Field::new("", Class::Grid, Values::Lazy(pages.reshape(&shape)))
    };
    let mut field = stored(
        field,
        Tags {
            attributes: attributes.clone(),
            dimension_names: None,
            shape,
            is_ome: true,
        },
    );
    if let Some(source) = &mut field.source {
        (source.meaning.stack, source.meaning.unit) = (Some(stack), unit);
    }
    Ok(field)
}
