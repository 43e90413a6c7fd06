//! Which cells of a raster have data: by its no-data value, or by a mask of GDAL's.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use kernbind_types::Scalar;

use crate::window::{crop, lengths};
use crate::{Array, Lazy, Result, number};

/// A window's flags are wanted by a kernel and then by an output, while later windows are being read.
const REMEMBERED: usize = 4;

/// The flags of the windows that were read last, so that their samples are read only once.
#[derive(Default)]
struct Recent(Mutex<VecDeque<(Vec<Range<usize>>, Array)>>);

impl Recent {
    fn add(&self, ranges: &[Range<usize>], flags: Array) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.truncate(REMEMBERED - 1);
        all.push_front((ranges.to_vec(), flags));
    }

    fn find(&self, wanted: &[Range<usize>]) -> Option<Result<Array>> {
        let holds = |held: &[Range<usize>]| {
            let mut pairs = held.iter().zip(wanted);
            pairs.all(|(held, wanted)| held.start <= wanted.start && wanted.end <= held.end)
        };
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (held, flags) = all.iter().find(|own| holds(&own.0))?;
        let within = held
            .iter()
            .zip(wanted)
            .map(|(held, own)| own.start - held.start..own.end - held.start);
        Some(crop(flags, &lengths(held), &Vec::from_iter(within)))
    }
}

/// `samples`, and for each of their cells whether some band is neither `marker` nor NaN.
pub fn by_marker(samples: Lazy, marker: f64) -> Result<[Lazy; 2]> {
    let (recent, scalar, channels) = (
        Arc::new(Recent::default()),
        samples.scalar(),
        samples.axes().0[3],
    );
    let noted = recent.clone();
    let watched = samples
        .clone()
        .map_cells(scalar, channels, move |cells, ranges| {
            noted.add(ranges, find_valid(&cells, channels, marker)?);
            Ok(cells)
        })?;
    let found = samples.map_cells(Scalar::U8, 1, move |cells, _| {
        find_valid(&cells, channels, marker)
    })?;
    let (axes, chunk) = (found.axes().0.to_vec(), found.axes().1.to_vec());
    let valid = Lazy::new(Scalar::U8, &axes, &chunk, move |ranges, cache| {
        recent
            .find(&ranges[..3])
            .unwrap_or_else(|| found.read(ranges, cache))
    })?;
    Ok([watched, valid])
}

/// 1 where the samples of a mask are not 0, and `others` says so too.
pub fn by_mask(mask: Lazy, others: Option<Lazy>) -> Result<Lazy> {
    let (axes, chunk) = (mask.axes().0.to_vec(), mask.axes().1.to_vec());
    Lazy::new(Scalar::U8, &axes, &chunk, move |ranges, cache| {
        let mut flags = mask.read(ranges, cache)?;
        flags
            .bytes_mut()?
            .iter_mut()
            .for_each(|flag| *flag = u8::from(*flag != 0));
        if let Some(others) = &others {
            let others = others.read(ranges, cache)?;
            let pairs = flags.bytes_mut()?.iter_mut().zip(others.bytes().iter());
            pairs.for_each(|(flag, other)| *flag &= other);
        }
        Ok(flags)
    })
}

/// Marks the cells of so many `channels` in which some is neither `marker` nor NaN.
pub fn find_valid(array: &Array, channels: usize, mut marker: f64) -> Result<Array> {
    let scalar = array.scalar();
    if scalar.is_float() {
        // The tag is decimal text, often with fewer or more digits than the samples have.
        let (mut rounded, mut bytes) = ([marker], [0; 8]);
        number::store(scalar, &rounded, &mut bytes);
        number::load(scalar, &bytes, &mut rounded);
        marker = rounded[0];
    }
    let is_least = scalar == Scalar::F32 && marker < -3.4028e38;
    let lowest = if is_least {
        -3.4028e38
    } else {
        f64::NEG_INFINITY
    };
    let has_data = |value: f64| u8::from((value != marker) & (value >= lowest));
    let mut valid = Array::zeroed(Scalar::U8, &[array.len() / channels])?;
    let flags = valid.bytes_mut()?;
    array.scan(|start, values| match channels {
        1 => (flags[start..].iter_mut().zip(&*values))
            .for_each(|(flag, &value)| *flag = has_data(value)),
        _ => (start..)
            .zip(&*values)
            .for_each(|(index, &value)| flags[index / channels] |= has_data(value)),
    });
    Ok(valid)
}
