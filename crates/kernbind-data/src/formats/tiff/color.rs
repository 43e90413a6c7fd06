//! Samples that stand for colours by way of something else: palettes, YCbCr, and white at zero.

use kernbind_types::Scalar;
use tiff::decoder::ifd::Value;
use tiff::tags::Tag;

use super::file::Reader;
use crate::number::Number;
use crate::{Array, Error, Result};

const LUMA_WEIGHTS: u16 = 529;
const BLACK_AND_WHITE: u16 = 532;

/// The colours of palette indices, each followed by the rest of its `channels`.
/// The palette lists all reds, then all greens, then all blues.
pub fn look_up(samples: &Array, channels: usize, palette: &[u16]) -> Result<Array> {
    let length = palette.len() / 3;
    if length == 0 || !palette.len().is_multiple_of(3) {
        return Err(Error::damaged("the TIFF's palette is missing"));
    }
    if channels > 1 && samples.scalar() != Scalar::U8 {
        return Err(Error::unsupported(
            "a palette with alpha must have 8 bits; save the picture as RGB",
        ));
    }
    let mut colors = Array::zeroed(Scalar::U8, &[samples.len() / channels, channels + 2])?;
    for (pixel, color) in colors.bytes_mut()?.chunks_mut(channels + 2).enumerate() {
        let index = (samples.get(pixel * channels) as usize).min(length - 1);
        color[..3]
            .copy_from_slice(&[0, 1, 2].map(|part| (palette[part * length + index] >> 8) as u8));
        color[3..].copy_from_slice(&samples.bytes()[pixel * channels..][1..channels]);
    }
    Ok(colors)
}

/// A palette for indices of fewer bits, lengthened for indices of 8.
pub fn widen(palette: &[u16]) -> Vec<u16> {
    let parts = palette.chunks((palette.len() / 3).max(1)).take(3);
    parts
        .flat_map(|part| (0..256).map(|index| part.get(index).copied().unwrap_or(0)))
        .collect()
}

/// 8-bit YCbCr, which is JPEG's unless a page's tags say otherwise.
#[derive(Clone, Copy)]
pub struct Ycbcr {
    weights: [f64; 3],
    ends: [f64; 6],
}

impl Ycbcr {
    pub fn of(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            weights: fractions(reader, LUMA_WEIGHTS)?.unwrap_or([0.299, 0.587, 0.114]),
            ends: fractions(reader, BLACK_AND_WHITE)?
                .unwrap_or([0.0, 255.0, 128.0, 255.0, 128.0, 255.0]),
        })
    }

    /// `cells` as RGB.
    pub fn convert(self, mut cells: Array) -> Result<Array> {
        let ([of_red, of_green, of_blue], ends) = (self.weights, self.ends);
        let spans = [
            255.0,
            127.0 * (2.0 - 2.0 * of_blue),
            127.0 * (2.0 - 2.0 * of_red),
        ];
        let gains = [0, 1, 2].map(|part| spans[part] / (ends[2 * part + 1] - ends[2 * part]));
        for pixel in cells.bytes_mut()?.as_chunks_mut::<3>().0 {
            let [luma, blue, red] =
                [0, 1, 2].map(|part| (f64::from(pixel[part]) - ends[2 * part]) * gains[part]);
            let green = -(of_blue * blue + of_red * red) / of_green;
            *pixel = [red, green, blue].map(|chroma| u8::from_f64(luma + chroma));
        }
        Ok(cells)
    }
}

fn fractions<const N: usize>(reader: &mut Reader, tag: u16) -> Result<Option<[f64; N]>> {
    let Some(Value::List(values)) = reader.find_tag(Tag::from_u16_exhaustive(tag))? else {
        return Ok(None);
    };
    let fractions = values.iter().filter_map(|value| match *value {
        Value::Rational(over, under @ 1..) => Some(f64::from(over) / f64::from(under)),
        _ => None,
    });
    Ok(fractions.collect::<Vec<_>>().try_into().ok())
}

/// Swaps black and white in the first of `channels` of unsigned samples.
pub fn invert(mut array: Array, channels: usize) -> Result<Array> {
    let size = array.scalar().size();
    for pixel in array.bytes_mut()?.chunks_mut(size * channels) {
        pixel[..size].iter_mut().for_each(|byte| *byte = !*byte);
    }
    Ok(array)
}
