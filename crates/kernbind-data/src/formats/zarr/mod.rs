//! Zarr and OME-Zarr, through the `zarrs` crate. Versions 2 and 3 are read, and 3 is written.

mod multiscales;
mod read;
mod write;

use std::ops::Range;
use std::path::Path;

use kernbind_types::Scalar;
pub use read::open;
use serde_json::{Map, Value};
pub use write::{Writer, folder};
use zarrs::array::{ArraySubset, DataType, data_type};

use crate::{Error, ErrorKind, Result};

/// What is written back.
#[derive(Clone, Debug, Default)]
pub struct Tags {
    /// The array's own, or an OME image's, but for those that tell of its layout.
    attributes: Map<String, Value>,
    dimension_names: Option<Vec<Option<String>>>,
    shape: Vec<usize>,
    is_ome: bool,
}

impl Tags {
    /// Whether GDAL or xarray has given it a coordinate system, which is not read.
    pub fn is_georeferenced(&self) -> bool {
        ["_CRS", "grid_mapping", "crs"]
            .iter()
            .any(|&key| self.attributes.contains_key(key))
    }
}

/// The attributes in which xarray and netCDF keep a scale and an offset.
const CALIBRATION: [&str; 2] = ["scale_factor", "add_offset"];

/// Those for the number that marks cells without data.
const NO_DATA: [&str; 2] = ["_FillValue", "missing_value"];

fn data_type(scalar: Scalar) -> DataType {
    match scalar {
        Scalar::I8 => data_type::int8(),
        Scalar::U8 => data_type::uint8(),
        Scalar::I16 => data_type::int16(),
        Scalar::U16 => data_type::uint16(),
        Scalar::I32 => data_type::int32(),
        Scalar::U32 => data_type::uint32(),
        Scalar::I64 => data_type::int64(),
        Scalar::U64 => data_type::uint64(),
        Scalar::F16 => data_type::float16(),
        Scalar::F32 => data_type::float32(),
        Scalar::F64 => data_type::float64(),
    }
}

/// Whether the folder at `path` is an array or a group.
fn is_zarr(path: &Path) -> bool {
    ["zarr.json", ".zarray", ".zgroup"]
        .iter()
        .any(|name| path.join(name).is_file())
}

fn subset(ranges: &[Range<usize>]) -> ArraySubset {
    ArraySubset::new_with_ranges(&Vec::from_iter(
        ranges.iter().map(|own| own.start as u64..own.end as u64),
    ))
}

/// Does `work` with so many `threads`, which end with it. The crate's own would not survive the `fork` of a Python worker.
fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| Error::new(ErrorKind::Io, error))?
        .install(work)
}
