//! A strip or tile in LERC, which may itself be packed with Deflate or Zstandard.

use std::io::Read;

use kernbind_types::Scalar;
use lerc::SampleData;

use crate::{Array, Error, Result};

pub const COMPRESSION: u16 = 34887;

/// The samples of `packed` as `[rows, columns, channels]`. They must be within the `most` columns, rows and channels.
pub fn decode(packed: &[u8], scalar: Scalar, most: [usize; 3]) -> Result<Array> {
    // A block is never much longer than its samples.
    let longest = 2 * Array::byte_size(scalar, &most)? as u64 + 4096;
    let mut block = Vec::new();
    match packed {
        [0x28, 0xb5, 0x2f, 0xfd, ..] => zstd::Decoder::new(packed)?
            .take(longest)
            .read_to_end(&mut block)?,
        [b'L' | b'C', ..] => packed.take(longest).read_to_end(&mut block)?,
        _ => flate2::read::ZlibDecoder::new(packed)
            .take(longest)
            .read_to_end(&mut block)?,
    };
    let damaged = |error| Error::damaged(format!("a LERC block is damaged: {error}"));
    let unlike = || Error::damaged("a LERC block does not hold what its TIFF says");
    let info = lerc::decode_info(&block).map_err(damaged)?;
    let [width, height, depth, bands] =
        [info.width, info.height, info.depth, info.bands].map(|own| own as usize);
    let (channels, has_alpha) = (
        most[2],
        scalar == Scalar::U8 && depth * bands + 1 == most[2],
    );
    if width > most[0] || height > most[1] || depth * bands != channels && !has_alpha {
        return Err(unlike());
    }
    let image = lerc::decode(&block).map_err(damaged)?;
    let samples = match image.data {
        SampleData::I8(own) => Array::vector(own),
        SampleData::U8(own) => Array::vector(own),
        SampleData::I16(own) => Array::vector(own),
        SampleData::U16(own) => Array::vector(own),
        SampleData::I32(own) => Array::vector(own),
        SampleData::U32(own) => Array::vector(own),
        SampleData::F32(own) => Array::vector(own),
        SampleData::F64(own) => Array::vector(own),
    }?;
    if samples.scalar() != scalar {
        return Err(unlike());
    }
    let mut cells = crate::strided::transpose(&samples, bands)?;
    if has_alpha {
        cells = crate::strided::pick(&cells, channels - 1, &Vec::from_iter(0..channels))?;
    }
    // The block's mask stands for NaN in floats, and for an alpha that is all or nothing.
    let masks = image.valid_masks;
    if has_alpha || scalar.is_float() && masks.iter().any(|mask| !mask.is_all_valid()) {
        cells = cells.map(scalar, |start, values| {
            for (index, value) in (start..).zip(values) {
                let mask = masks.get(index % channels).or(masks.first());
                let is_valid = mask.is_none_or(|mask| mask.is_valid(index / channels));
                if has_alpha && index % channels == channels - 1 {
                    *value = if is_valid { 255.0 } else { 0.0 };
                } else if !has_alpha && !is_valid {
                    *value = f64::NAN;
                }
            }
        })?;
    }
    cells.reshape(&[height, width, channels])
}
