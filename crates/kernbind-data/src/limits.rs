//! The sizes beyond which data is refused, all far above real use.

use crate::{Error, Result};

/// The most bytes in one array: 1 TiB.
pub const ARRAY_BYTES: u64 = 1 << 40;
/// The most points, vertices, faces or list entries, since kernels count them in an `int`.
pub const ELEMENTS: usize = i32::MAX as usize;
/// The most axes in an array.
pub const AXES: usize = 32;
/// The most attributes, groups, layers or arrays in one file.
pub const FIELDS: usize = 65_536;
/// The most bytes in a file's header.
pub const HEADER_BYTES: usize = 1 << 20;
/// The deepest nesting of brackets.
pub const NESTING: usize = 64;
/// Compressed or sparse data may always unpack to this many bytes: 256 MiB.
pub const UNPACKED_BYTES: u64 = 256 << 20;
/// Beyond [`UNPACKED_BYTES`], the most that data may grow when unpacked.
pub const EXPANSION: u64 = 32_768;

/// Houdini files store a constant volume of any size in a few bytes, so they may always unpack to
/// this many: 1 GiB.
pub const SPARSE_BYTES: u64 = 1 << 30;

/// Refuses a header that promises more than the `held` bytes could unpack to.
pub(crate) fn check_unpacked(promised: usize, held: u64) -> Result<()> {
    if promised as u64 > held.saturating_mul(EXPANSION).max(UNPACKED_BYTES) {
        return Err(Error::too_large(format!(
            "the header promises {promised} bytes of data, which a file of {held} bytes cannot hold"
        )));
    }
    Ok(())
}

/// Refuses a header that promises more than the `held` bytes that follow it.
pub(crate) fn check_stored(promised: usize, held: u64) -> Result<()> {
    if promised as u64 > held {
        return Err(Error::damaged(format!(
            "the header promises {promised} bytes of data but only {held} follow; \
             the file may have been cut short while copying"
        )));
    }
    Ok(())
}

/// Refuses more than `limit` of `what`.
pub(crate) fn check_count(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        return Err(Error::too_large(format!(
            "there are {count} {what}, and the limit is {limit}"
        )));
    }
    Ok(())
}
