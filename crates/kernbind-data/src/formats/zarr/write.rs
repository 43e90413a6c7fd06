//! Writing Zarr a window at a time: an OME image if there are axes or a voxel size to keep, and else a plain array.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Map;
use zarrs::array::codec::ZstdCodec;
use zarrs::array::{ArrayBuilder, ArrayBytes, FillValue, data_type};
use zarrs::filesystem::FilesystemStore;
use zarrs::group::GroupBuilder;

use super::{CALIBRATION, NO_DATA, Tags, is_zarr, multiscales, subset, with_threads};
use crate::formats::windows::chunk_side;
use crate::formats::{FormatTags, Layout};
use crate::pending::PendingFolder;
use crate::window::{axis_of, everything};
use crate::writing::Writing;
use crate::{Array, Axis, Error, ErrorKind, Grid, Result, Stack, Transform, Window, strided};

/// About how many numbers a chunk has.
const CHUNK: usize = 1 << 21;

pub struct Writer {
    folder: PendingFolder,
    array: zarrs::array::Array<FilesystemStore>,
    grid: Grid,
    /// An image's pages, and its axes before y and x.
    image: Option<(Stack, Vec<Axis>)>,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("the Zarr cannot be written: {error}"),
    )
}

/// A folder for the output `path`, which may replace only a Zarr or an empty folder.
pub fn folder(path: &Path) -> Result<PendingFolder> {
    let is_empty = || {
        path.read_dir()
            .is_ok_and(|mut entries| entries.next().is_none())
    };
    if path.exists() && !is_zarr(path) && !is_empty() {
        let message = "this is there already, and is no Zarr; remove it, or choose another name";
        return Err(Error::new(ErrorKind::Io, message).in_file(path));
    }
    // Labels, tables and a plate's wells are never read, so no output can stand in for them.
    let is_array = |path: &Path| {
        FilesystemStore::new(path)
            .is_ok_and(|store| zarrs::array::Array::open(Arc::new(store), "/").is_ok())
    };
    let group = FilesystemStore::new(path)
        .ok()
        .and_then(|store| zarrs::group::Group::open(Arc::new(store), "/").ok());
    let levels = group
        .map(|group| multiscales::levels(group.attributes()))
        .unwrap_or_default();
    let is_level =
        |child: &Path| levels.is_empty() || levels.iter().any(|level| child.ends_with(level));
    let mut children = path
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    if !is_array(path)
        && let Some(lost) = children.find(|own| own.is_dir() && !(is_array(own) && is_level(own)))
    {
        let message = format!(
            "replacing it would lose {}; remove it first, or choose another name",
            lost.display()
        );
        return Err(Error::new(ErrorKind::Io, message).in_file(path));
    }
    PendingFolder::create(path)
}

impl Writer {
    pub fn create(path: &Path, layout: Layout, writing: &mut Writing) -> Result<Self> {
        let Layout {
            field,
            grid,
            conversion,
            ..
        } = layout;
        let own = field.source.as_ref().map(|source| &source.tags.own);
        let tags = if let Some(FormatTags::Zarr(tags)) = own {
            tags
        } else {
            &Tags::default()
        };
        let is_map = matches!(own, Some(FormatTags::Tiff(tags)) if tags.is_georeferenced());
        let transform = field.transform.filter(|_| !is_map);
        if transform.is_some_and(|own| !own.is_upright()) {
            writing.leave_out("the directions of the voxels");
        }
        let is_image = (tags.is_ome || transform.is_some() || field.stack().is_some())
            && field.grid.is_some()
            || writing.file_name.to_lowercase().ends_with(".ome.zarr");
        let image = is_image.then(|| image(layout, tags)).transpose()?;

        let folder = folder(path)?;
        let _held = folder.hold();
        let store = Arc::new(FilesystemStore::new(folder.working_path()).map_err(failed)?);
        let sides = grid.size.iter().filter(|&&side| side > 1).count().max(1) as f64;
        let most = ((CHUNK / grid.channels.max(1)).max(1) as f64)
            .log2()
            .div_euclid(sides)
            .exp2() as usize;
        let block = [0, 1, 2].map(|axis| chunk_side(layout, axis, 1, most));
        let (shape, chunk, names, attributes) = match &image {
            Some((stack, leading)) => {
                let attributes = multiscales::write(
                    field,
                    stack,
                    leading,
                    transform.unwrap_or(Transform::IDENTITY),
                    &tags.attributes,
                );
                let group = GroupBuilder::new()
                    .attributes(attributes)
                    .build(store.clone(), "/")
                    .map_err(failed)?;
                group.store_metadata().map_err(failed)?;
                // A hyperstack comes a page at a time.
                let is_deep = |axis: &Axis| *axis == Axis::Slice && field.stack().is_none();
                let chunk = leading
                    .iter()
                    .map(|axis| if is_deep(axis) { block[2] } else { 1 });
                let flat = if field.stack().is_some() {
                    [0, 1].map(|axis| chunk_side(layout, axis, 1, 1024))
                } else {
                    [block[0], block[1]]
                };
                let names = leading
                    .iter()
                    .map(|axis| axis.letter().to_ascii_lowercase())
                    .chain(['y', 'x']);
                (
                    Vec::from_iter(
                        leading
                            .iter()
                            .map(|&axis| stack.count(axis))
                            .chain([grid.size[1], grid.size[0]]),
                    ),
                    Vec::from_iter(chunk.chain([flat[1], flat[0]])),
                    Some(Vec::from_iter(names.map(|name| Some(name.to_string())))),
                    Map::new(),
                )
            }
            None => {
                let shape = field.layout()?.1.to_vec();
                let mut chunk = Vec::from_iter(shape.iter().map(|&length| length.max(1)));
                for (axis, length) in block.into_iter().enumerate() {
                    if let Some(own) = axis_of(&shape, grid, axis) {
                        chunk[own] = length;
                    }
                }
                let (names, attributes) = (
                    tags.dimension_names
                        .clone()
                        .filter(|_| tags.shape.len() == shape.len()),
                    plain_attributes(layout, tags, writing),
                );
                (shape, chunk, names, attributes)
            }
        };
        let wide =
            |lengths: Vec<usize>| Vec::from_iter(lengths.into_iter().map(|length| length as u64));
        let kind = if conversion.is_boolean {
            data_type::bool()
        } else {
            super::data_type(conversion.scalar)
        };
        let array = ArrayBuilder::new(
            wide(shape),
            wide(chunk),
            kind,
            FillValue::new(vec![0; conversion.scalar.size()]),
        )
        .bytes_to_bytes_codecs(vec![Arc::new(ZstdCodec::new(1, false))])
        .dimension_names(names)
        .attributes(attributes)
        .build(store, if is_image { "/0" } else { "/" })
        .map_err(failed)?;
        array.store_metadata().map_err(failed)?;
        Ok(Self {
            folder,
            array,
            grid,
            image,
        })
    }

    /// Writes the cells of `window`, on all cores.
    pub fn put(&self, window: Window, cells: &Array) -> Result<()> {
        let _held = self.folder.hold();
        let (grid, [slices, rows, columns]) = (window.grid(self.grid), window.ranges());
        let Some((stack, leading)) = &self.image else {
            let shape = Vec::from_iter(self.array.shape().iter().map(|&length| length as usize));
            let mut ranges = everything(&shape);
            for (axis, range) in [columns, rows, slices].into_iter().enumerate() {
                axis_of(&shape, self.grid, axis)
                    .into_iter()
                    .for_each(|own| ranges[own] = range.clone());
            }
            return self.store(&ranges, cells);
        };
        let ranges = |time: usize, channels: Range<usize>, slices: Range<usize>| {
            let own = leading.iter().map(|&axis| {
                [time..time + 1, channels.clone(), slices.clone()][axis as usize].clone()
            });
            Vec::from_iter(own.chain([rows.clone(), columns.clone()]))
        };
        if stack.pages() == self.grid.size[2] * grid.channels
            && stack.count(Axis::Slice) == self.grid.size[2]
        {
            return self.store(
                &ranges(0, 0..grid.channels, slices),
                &strided::transpose(cells, grid.cells())?,
            );
        }
        for (z, page) in slices.enumerate() {
            let [time, channel, slice] = stack.position(page);
            let cells = Window {
                origin: [0, 0, z],
                size: [columns.len(), rows.len(), 1],
            }
            .crop(cells, grid)?;
            self.store(
                &ranges(time, channel..channel + 1, slice..slice + 1),
                &cells,
            )?;
        }
        Ok(())
    }

    fn store(&self, ranges: &[Range<usize>], cells: &Array) -> Result<()> {
        let bytes = ArrayBytes::new_flen(&cells.bytes()[..]);
        with_threads(0, || {
            self.array
                .store_array_subset(&subset(ranges), bytes)
                .map_err(failed)
        })
    }

    pub fn finish(self) -> PendingFolder {
        self.folder
    }
}

/// What the pages and channels of an image are, and which of those axes it has.
fn image(layout: Layout, tags: &Tags) -> Result<(Stack, Vec<Axis>)> {
    let Layout { field, grid, .. } = layout;
    let own = field
        .meaning()
        .and_then(|own| own.stack.as_ref())
        .filter(|own| own.pages() == grid.size[2] && grid.channels == 1);
    let plain = Stack::new([(Axis::Channel, grid.channels), (Axis::Slice, grid.size[2])])
        .filter(|_| field.stack().is_none());
    let stack = own.cloned().or(plain).ok_or_else(|| {
        Error::mismatch(format!("{} has channels both in its cells and in its pages, which OME-Zarr cannot; save it as .tif", field.label()))
    })?;
    // An image of five axes keeps those that have one page.
    let is_kept = |axis: &Axis| stack.count(*axis) > 1 || tags.is_ome && tags.shape.len() == 5;
    let leading = Axis::ALL.into_iter().filter(is_kept).collect();
    Ok((stack, leading))
}

/// The source's attributes, as far as they are true of a plain array.
fn plain_attributes(
    layout: Layout,
    tags: &Tags,
    writing: &mut Writing,
) -> Map<String, serde_json::Value> {
    let meaning = layout.conversion.meaning(layout.field);
    let mut attributes = if meaning.is_derived || tags.is_ome {
        Map::new()
    } else {
        tags.attributes.clone()
    };
    attributes.retain(|key, _| !CALIBRATION.iter().chain(&NO_DATA).any(|own| own == key));
    let marker =
        layout
            .conversion
            .no_data
            .map(|marker| match layout.conversion.scalar.is_float() {
                true => BASE64_STANDARD.encode(marker.to_le_bytes()).into(),
                false => (marker as i64).into(),
            });
    attributes.extend(marker.map(|marker| (NO_DATA[0].to_owned(), marker)));
    match &meaning.calibration[..] {
        [] => {}
        [first, rest @ ..] if rest.iter().all(|own| own == first) => attributes.extend(
            CALIBRATION
                .map(str::to_owned)
                .into_iter()
                .zip(first.map(Into::into)),
        ),
        _ => writing.leave_out("the scale and offset"),
    }
    attributes
}
