//! The file formats, and how names and first bytes tell them apart.

use std::fmt;
use std::path::Path;

use crate::{Error, Result};

/// A file format that can be read and written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// One NumPy array.
    Npy,
    /// Named NumPy arrays.
    Npz,
    /// PNG.
    Png,
    /// JPEG.
    Jpeg,
    /// WebP.
    WebP,
    /// TIFF and GeoTIFF.
    Tiff,
    /// OpenEXR.
    Exr,
    /// A DirectDraw surface: a texture, with its layers and mip levels.
    Dds,
    /// Bare little-endian `uint16` heights.
    R16,
    /// Bare little-endian `float32` heights.
    R32,
    /// Bare `uint16` or `uint8` heights.
    Raw,
    /// A tile of SRTM's elevations.
    Hgt,
    /// An NRRD volume.
    Nrrd,
    /// A Zarr array or OME-Zarr image, which is a folder.
    Zarr,
    /// Named sparse volumes, in OpenVDB's format.
    Vdb,
    /// A PLY mesh or point cloud.
    Ply,
    /// A Wavefront OBJ mesh.
    Obj,
    /// An STL mesh.
    Stl,
    /// The geometry of a glTF scene, as JSON.
    Gltf,
    /// The same in one binary file.
    Glb,
    /// Houdini geometry as JSON.
    Geo,
    /// Houdini geometry as binary JSON.
    Bgeo,
    /// Named values and tables.
    Json,
    /// A table.
    Csv,
    /// A colour lookup table.
    Cube,
}

const EXTENSIONS: [(&str, Format); 32] = [
    ("npy", Format::Npy),
    ("npz", Format::Npz),
    ("png", Format::Png),
    ("jpg", Format::Jpeg),
    ("jpeg", Format::Jpeg),
    ("jfif", Format::Jpeg),
    ("webp", Format::WebP),
    ("tif", Format::Tiff),
    ("tiff", Format::Tiff),
    ("btf", Format::Tiff),
    ("tf8", Format::Tiff),
    ("exr", Format::Exr),
    ("dds", Format::Dds),
    ("r16", Format::R16),
    ("r32", Format::R32),
    ("raw", Format::Raw),
    ("hgt", Format::Hgt),
    ("nrrd", Format::Nrrd),
    ("zarr", Format::Zarr),
    ("vdb", Format::Vdb),
    ("ply", Format::Ply),
    ("obj", Format::Obj),
    ("stl", Format::Stl),
    ("gltf", Format::Gltf),
    ("glb", Format::Glb),
    ("geo", Format::Geo),
    ("bgeo", Format::Bgeo),
    ("geo.sc", Format::Geo),
    ("bgeo.sc", Format::Bgeo),
    ("json", Format::Json),
    ("csv", Format::Csv),
    ("cube", Format::Cube),
];

impl Format {
    /// The format that `path`'s extension names, in any letter case.
    pub fn from_path(path: &Path) -> Result<Self> {
        let extension_of = |path: &Path| {
            let extension = path.extension().unwrap_or_default();
            extension.to_string_lossy().to_lowercase()
        };
        let mut extension = extension_of(path);
        if extension == "sc" {
            extension.insert_str(0, &(extension_of(&path.with_extension("")) + "."));
        }
        // Pipelines that allow a name only one dot leave the second out.
        if let "bgeosc" | "geosc" = extension.as_str() {
            extension.insert(extension.len() - 2, '.');
        }
        if let Some(&(_, format)) = EXTENSIONS.iter().find(|(known, _)| *known == extension) {
            return Ok(format);
        }
        let known = EXTENSIONS.map(|(extension, _)| extension).join(", .");
        let message = match extension.as_str() {
            _ if extension.ends_with(".sc") => "only Houdini geometry may be compressed as .sc; use .bgeo.sc or .geo.sc".to_owned(),
            "nvdb" => "NanoVDB is not supported; make it a .vdb with `nanovdb_convert`".to_owned(),
            "nhdr" => "NRRD with a detached header is not supported; make one file with `unu save -f nrrd`".to_owned(),
            "gz" | "bz2" | "xz" | "lzma" | "zst" | "zip" => "compressed files are not supported; use the unpacked file".to_owned(),
            "" => format!("the name has no extension to tell its format; use one of .{known}"),
            _ => format!("the format .{extension} is not known; use one of .{known}"),
        };
        Err(Error::unsupported(message).in_file(path))
    }

    /// The usual extension, without its dot.
    pub fn extension(self) -> &'static str {
        EXTENSIONS
            .iter()
            .find(|(_, format)| *format == self)
            .map_or("", |(extension, _)| extension)
    }

    /// Whether it holds points and faces with their attributes.
    pub fn is_geometry(self) -> bool {
        matches!(
            self,
            Self::Ply | Self::Obj | Self::Stl | Self::Gltf | Self::Glb | Self::Geo | Self::Bgeo
        )
    }

    /// Whether it holds pictures or heightfields.
    pub fn is_picture(self) -> bool {
        matches!(
            self,
            Self::Png | Self::Jpeg | Self::WebP | Self::Tiff | Self::Exr | Self::Dds | Self::Hgt
        ) || self.is_raw()
    }

    /// Whether it holds bare heights, whose size the reader may need to be told.
    pub fn is_raw(self) -> bool {
        matches!(self, Self::R16 | Self::R32 | Self::Raw)
    }

    /// Whether it holds values and tables as text.
    pub fn is_table(self) -> bool {
        matches!(self, Self::Json | Self::Csv)
    }

    /// The format that a file's first bytes prove, since downloads often have the wrong extension.
    pub(crate) fn from_signature(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [b'P', b'K', 3, 4, ..] => Self::Npz,
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [b'R', b'I', b'F', b'F', ..] if start.get(8..12) == Some(b"WEBP") => Self::WebP,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            [0x76, 0x2f, 0x31, 0x01, ..] => Self::Exr,
            [b'D', b'D', b'S', b' ', 124, 0, ..] => Self::Dds,
            _ if start.starts_with(crate::formats::VDB_MAGIC) => Self::Vdb,
            _ if start.starts_with(crate::formats::GLB_MAGIC) => Self::Glb,
            _ => return None,
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Jpeg => formatter.pad("JPEG"),
            Self::WebP => formatter.pad("WebP"),
            Self::Gltf => formatter.pad("glTF"),
            Self::Tiff => formatter.pad("TIFF"),
            Self::Zarr => formatter.pad("Zarr"),
            Self::Npy
            | Self::Npz
            | Self::R16
            | Self::R32
            | Self::Raw
            | Self::Hgt
            | Self::Geo
            | Self::Bgeo
            | Self::Cube => {
                write!(formatter, ".{}", self.extension())
            }
            _ => formatter.pad(&self.extension().to_uppercase()),
        }
    }
}
