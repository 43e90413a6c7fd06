//! The sizes beyond which data is refused, all far above real use.

use kernbind_types::Scalar;

use crate::{Array, Error, Result};

/// The most bytes in one array: 1 TiB.
pub const ARRAY_BYTES: u64 = 1 << 40;
/// The most points, vertices, faces or list entries, since kernels count them in an `int`.
pub const ELEMENTS: usize = i32::MAX as usize;
/// The most axes in an array.
pub const AXES: usize = 32;
/// The most attributes, groups, layers or arrays in one file.
pub const FIELDS: usize = 65_536;
/// The most bytes in a chunk of a Zarr.
pub const CHUNK_BYTES: usize = u32::MAX as usize;
/// The most pages in a TIFF.
pub const PAGES: usize = 1 << 20;
/// The most bytes in a file's header.
pub const HEADER_BYTES: usize = 1 << 20;
/// The deepest nesting of brackets.
pub const NESTING: usize = 64;
/// The most properties of one PLY element.
pub const PROPERTIES: usize = 4096;
/// The most bytes that the groups of an OBJ file may take, at one for each group and face.
pub const GROUP_BYTES: usize = 1 << 30;

/// How much more than its own size a file may unpack to.
#[derive(Clone, Copy)]
pub struct Growth {
    /// This many bytes are always allowed.
    floor: u64,
    /// Beyond that, this many for each byte of the file.
    ratio: u64,
}

impl Growth {
    /// Data that is not compressed, but has empty cells or repeats a string.
    pub const PLAIN: Self = Self::new(256 << 20, 64);
    /// Deflate can do no better.
    pub const DEFLATE: Self = Self::new(256 << 20, 1032);
    /// Nor can LZ4.
    pub const LZ4: Self = Self::new(256 << 20, 255);
    /// Houdini stores a constant volume of any size in a few bytes.
    pub const CONSTANTS: Self = Self::new(1 << 30, 4096);
    /// A blank page of one bit for each pixel becomes four bytes for each.
    pub const PICTURE: Self = Self::new(256 << 20, 32_768);

    const fn new(floor: u64, ratio: u64) -> Self {
        Self { floor, ratio }
    }

    /// Refuses a file of `held` bytes that would unpack to the `promised` number.
    pub fn check(self, promised: usize, held: u64) -> Result<()> {
        if promised as u64 > held.saturating_mul(self.ratio).max(self.floor) {
            return Err(Error::too_large(format!(
                "the file promises {promised} bytes of data, which its {held} bytes cannot hold; \
                 it is probably damaged"
            )));
        }
        Ok(())
    }

    /// Refuses an array that a file of `held` bytes cannot stand for. Empty axes count as 1, since
    /// writers still walk along the others.
    pub fn check_array(self, scalar: Scalar, shape: &[usize], held: u64) -> Result<()> {
        let filled: Vec<usize> = shape.iter().map(|&axis| axis.max(1)).collect();
        self.check(Array::byte_size(scalar, &filled)?, held)
    }
}

/// Refuses a header that promises more than the `held` bytes that follow it.
pub fn check_stored(promised: usize, held: u64) -> Result<()> {
    if promised as u64 > held {
        return Err(Error::damaged(format!(
            "the header promises {promised} bytes of data but only {held} follow; \
             the file may have been cut short while copying"
        )));
    }
    Ok(())
}

/// Refuses more than `limit` of `what`.
pub fn check_count(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        return Err(Error::too_large(format!(
            "there are {count} {what}, and the limit is {limit}"
        )));
    }
    Ok(())
}
