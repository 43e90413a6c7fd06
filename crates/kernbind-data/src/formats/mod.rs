//! One module for each file format.

mod blosc;
mod csv;
mod cube;
pub(crate) mod dds;
mod deflate;
mod exr;
mod gltf;
mod hgt;
mod houdini;
mod jpeg;
mod json;
mod npy;
mod npz;
mod nrrd;
mod obj;
mod ply;
mod png;
mod raw;
mod stl;
mod tiff;
mod tree;
mod vdb;
mod webp;
mod windows;
pub(crate) mod zarr;

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

pub(crate) use gltf::MAGIC as GLB_MAGIC;
pub(crate) use tiff::holes;
pub(crate) use vdb::MAGIC as VDB_MAGIC;
pub(crate) use windows::{Layout, Windows, begin, takes_windows, window_types};

use crate::medium::Medium;
use crate::write::Output;
use crate::writing::Writing;
use crate::{Document, Error, Field, Format, ReadOptions, Result, Topology, Transform, densify};

/// What a file holds besides its fields and topology, which only its own format can write back.
#[derive(Debug, Default)]
pub(crate) enum Remainder {
    #[default]
    None,
    Npz(npz::Remainder),
    Ply(ply::Remainder),
    Obj(obj::Remainder),
    Stl(stl::Remainder),
    Gltf(gltf::Remainder),
    Houdini(houdini::Remainder),
    Vdb(vdb::Remainder),
}

/// The same for one picture or volume. These go with the field into other documents.
#[derive(Clone, Debug, Default)]
pub(crate) enum FormatTags {
    #[default]
    None,
    Png(Box<::png::Info<'static>>),
    Jpeg(jpeg_encoder::PixelDensity),
    Tiff(tiff::Tags),
    Exr(exr::Tags),
    Dds(dds::Tags),
    Nrrd(nrrd::Tags),
    Zarr(zarr::Tags),
}

/// `path` is where the file lies, unless it is in memory.
pub(crate) fn read(
    medium: &Medium,
    format: Format,
    path: Option<&Path>,
    options: &ReadOptions,
) -> Result<Document> {
    let input = &mut medium.cursor();
    match format {
        Format::Png => guarded(format, || png::read(input)),
        Format::Jpeg => guarded(format, || jpeg::read(input)),
        Format::WebP => guarded(format, || webp::read(input)),
        Format::Tiff => guarded(format, || tiff::open(medium, path)),
        Format::Exr => guarded(format, || exr::read(input)),
        Format::Dds => guarded(format, || dds::read(input)),
        Format::Npy => npy::open(medium),
        Format::Zarr => Err(Error::damaged(
            "a Zarr is a folder, and this is a file; if it is zipped, unpack it",
        )),
        Format::Npz => npz::read(input),
        Format::R16 | Format::R32 | Format::Raw => raw::read(input, format, options.size),
        Format::Hgt => hgt::read(input, path),
        Format::Nrrd => nrrd::open(medium),
        Format::Vdb => vdb::read(input),
        Format::Ply => ply::read(input),
        Format::Obj => obj::read(input),
        Format::Stl => stl::read(input),
        Format::Gltf | Format::Glb => gltf::read(input, format, path),
        Format::Geo | Format::Bgeo => houdini::read(input, format),
        Format::Json => json::read(input),
        Format::Csv => csv::read(input),
        Format::Cube => cube::read(input),
    }
}

/// Calls another crate's decoder, which may panic on a damaged file.
fn guarded<T>(format: Format, decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| {
        Err(Error::damaged(format!(
            "the {format} decoder failed on this file, which is probably damaged"
        )))
    })
}

/// `document` in a form that the format can take, with a note of what that has no place for.
pub(crate) fn fit<'a>(document: &'a Document, writing: &mut Writing) -> Result<Cow<'a, Document>> {
    let format = writing.format;
    let document = densify::for_writing(document, writing)?;
    for field in &document.fields {
        field
            .values
            .check()
            .map_err(|error| error.at(field.label()))?;
        note_lost_tags(field, writing);
    }
    if !format.is_geometry() && document.topology.as_ref().is_some_and(Topology::has_faces) {
        writing.leave_out("faces");
    }
    let lost = match (&*document.remainder, format) {
        (Remainder::Npz(_), Format::Npz)
        | (Remainder::Vdb(_), Format::Vdb)
        | (Remainder::Ply(_), Format::Ply) => Vec::new(),
        (Remainder::Obj(_), Format::Obj) | (Remainder::Houdini(_), Format::Geo | Format::Bgeo) => {
            Vec::new()
        }
        (Remainder::Gltf(remainder), Format::Gltf | Format::Glb) => {
            if let lost @ [_, ..] = &remainder.contents()[..] {
                writing.warn(format!(
                    "left out, because only the geometry of a glTF file is kept: {}",
                    lost.join(", ")
                ));
            }
            Vec::new()
        }
        (remainder, _) => remainder.contents(),
    };
    lost.into_iter().for_each(|what| writing.leave_out(what));
    Ok(document)
}

pub(crate) fn write(
    output: &mut dyn Output,
    document: &Document,
    writing: &mut Writing,
) -> Result<()> {
    let document = &*fit(document, writing)?;
    match writing.format {
        Format::Zarr => Err(Error::usage("a Zarr is a folder, so it needs a path")),
        Format::Png => png::write(output, document, writing),
        Format::Jpeg => jpeg::write(output, document, writing),
        Format::WebP => webp::write(output, document, writing),
        Format::Tiff => tiff::write(output, document, writing),
        Format::Exr => exr::write(output, document, writing),
        Format::Dds => dds::write(output, document, writing),
        Format::Npy => npy::write(output, document, writing),
        Format::Npz => npz::write(output, document, writing),
        Format::R16 | Format::R32 | Format::Raw => raw::write(output, document, writing),
        Format::Hgt => hgt::write(output, document, writing),
        Format::Nrrd => nrrd::write(output, document, writing),
        Format::Vdb => vdb::write(output, document, writing),
        Format::Ply => ply::write(output, document, writing),
        Format::Obj => obj::write(output, document, writing),
        Format::Stl => stl::write(output, document, writing),
        Format::Gltf | Format::Glb => gltf::write(output, document, writing),
        Format::Geo | Format::Bgeo => houdini::write(output, document, writing),
        Format::Json => json::write(output, document, writing),
        Format::Csv => csv::write(output, document, writing),
        Format::Cube => cube::write(output, document, writing),
    }
}

pub(crate) fn note_lost_tags(field: &Field, writing: &mut Writing) {
    let format = writing.format;
    let tags = field.source.as_ref().map(|source| &*source.tags);
    match tags.map(|tags| &tags.own) {
        // Its writer knows whether the file's name keeps the place.
        _ if format == Format::Hgt => {}
        Some(FormatTags::Tiff(tiff)) if tiff.is_georeferenced() && format == Format::Tiff => {}
        Some(FormatTags::Tiff(tiff)) if tiff.is_georeferenced() => {
            writing.leave_out("georeferencing")
        }
        Some(FormatTags::Zarr(zarr)) if format != Format::Zarr && zarr.is_georeferenced() => {
            writing.leave_out("georeferencing")
        }
        Some(FormatTags::Exr(exr)) if format != Format::Exr && exr.has_own_display_window() => {
            writing.leave_out("the display window");
        }
        _ if matches!(
            format,
            Format::Nrrd | Format::Vdb | Format::Geo | Format::Bgeo | Format::Cube
        ) => {}
        // Their writers know how much of it they keep.
        _ if matches!(format, Format::Tiff | Format::Zarr) => {}
        // A GeoTIFF's mask only borrows the transform of its raster.
        None if field.name == "valid" => {}
        _ if field
            .transform
            .is_some_and(|transform| transform != Transform::IDENTITY) =>
        {
            writing.leave_out("the voxel transform");
        }
        _ => {}
    }
    if dds::as_stored(field).is_some_and(|tags| tags.levels.len() > 1) {
        writing.leave_out("the mip levels after the first");
    }
    if let Some(source) = &field.source {
        if field.stack().is_some()
            && !matches!(format, Format::Tiff | Format::Zarr)
            && field.layout().is_ok_and(|own| own.1.len() < 4)
        {
            writing.leave_out("which slices are channels and times");
        }
        if !source.meaning.calibration.is_empty() && !matches!(format, Format::Tiff | Format::Zarr)
        {
            writing.leave_out("the scale and offset");
        }
        if source.valid.is_some()
            && source.no_data.is_none()
            && !matches!(format, Format::Tiff | Format::Hgt)
        {
            writing.leave_out("the mask");
        }
    }
    if let Some(tags) = tags {
        if tags.profile.is_some()
            && (matches!(format, Format::Exr | Format::Hgt) || format.is_raw())
        {
            writing.leave_out("the colour profile");
        }
        if tags.exif.is_some() && matches!(format, Format::Tiff | Format::Exr)
            || format.is_picture() && matches!(&tags.own, FormatTags::Tiff(tiff) if tiff.had_exif())
        {
            writing.leave_out("EXIF data");
        }
    }
}

impl Remainder {
    /// What it holds, in words.
    pub(crate) fn contents(&self) -> Vec<String> {
        match self {
            Self::None | Self::Stl(_) => Vec::new(),
            Self::Gltf(remainder) => remainder.contents(),
            Self::Npz(remainder) => remainder.contents(),
            Self::Ply(remainder) => remainder.contents(),
            Self::Vdb(remainder) => remainder.contents(),
            Self::Obj(remainder) => remainder.contents(),
            Self::Houdini(remainder) => remainder.contents(),
        }
    }

    /// Whether some primitives, such as volumes, only hang on their points.
    pub(crate) fn has_special_primitives(&self) -> bool {
        matches!(self, Self::Houdini(remainder) if remainder.has_special_primitives())
    }
}
