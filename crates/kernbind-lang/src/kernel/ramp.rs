//! A ramp's keys, and the even table that kernels look them up in.

use super::{Binding, parse_numbers};
use crate::diagnostic::Error;

/// The most steps that a ramp's table has. It must fit constant memory beside other ramps.
const RAMP_STEPS: usize = 1024;

impl Binding {
    /// The table for this ramp: from the shape and numbers of a `picture`, or from the keys in `text`, or from 0 to 1.
    pub fn ramp_table(
        &self,
        picture: Option<(&[usize], Vec<f64>)>,
        text: Option<&str>,
    ) -> Result<Vec<f64>, Error> {
        let channels = self.value_type.tuple_size_or(1);
        let keys = match (picture, text) {
            (Some((shape, numbers)), _) => Some(picture_keys(shape, &numbers, channels)),
            (None, Some(text)) => ramp_keys(text),
            (None, None) => Some(vec![(0.0, vec![0.0]), (1.0, vec![1.0])]),
        };
        let fits = |keys: &Vec<(f64, Vec<f64>)>| {
            !keys.is_empty() && keys.iter().all(|key| [1, channels].contains(&key.1.len()))
        };
        let wanted = match channels {
            1 => "keys like 0:0,0.3:1,1:0, or a picture",
            _ => {
                "keys like 0:1,0,0,1:0,0,1 (a position, a colon, and a value's components), or a picture"
            }
        };
        let table = keys.filter(fits).map(|keys| ramp_table(&keys, channels));
        table.ok_or_else(|| self.refuse(text.unwrap_or_default(), wanted))
    }
}

/// Reads keys such as `0:0,0.3:1,1:0`. A colour's further components follow its first: `0:1,0,0,1:0,0,1`.
pub fn ramp_keys(text: &str) -> Option<Vec<(f64, Vec<f64>)>> {
    let mut keys: Vec<(f64, Vec<f64>)> = Vec::new();
    for part in text.split([',', ';']) {
        match part.split_once(':') {
            Some((position, value)) => {
                keys.push((position.trim().parse().ok()?, parse_numbers(value)?))
            }
            None => keys.last_mut()?.1.extend(parse_numbers(part)?),
        }
    }
    keys.sort_by(|a, b| a.0.total_cmp(&b.0));
    keys.iter().all(|key| key.0.is_finite()).then_some(keys)
}

/// Samples the line through `keys` evenly, at the fewest steps that hit every key if there are such.
fn ramp_table(keys: &[(f64, Vec<f64>)], channels: usize) -> Vec<f64> {
    let hits = |&steps: &usize| {
        keys.iter()
            .all(|key| (key.0 * steps as f64 - (key.0 * steps as f64).round()).abs() < 1e-9)
    };
    let has_jump = keys.windows(2).any(|pair| pair[0].0 == pair[1].0);
    let steps = (1..RAMP_STEPS)
        .find(hits)
        .filter(|_| !has_jump)
        .unwrap_or(RAMP_STEPS);
    let sample = |step: usize, channel: usize| {
        let t = step as f64 / steps as f64;
        let next = keys.partition_point(|key| key.0 <= t);
        let ((start, low), (end, high)) = (
            &keys[next.saturating_sub(1)],
            &keys[next.min(keys.len() - 1)],
        );
        let [low, high] = [low, high].map(|value| value[channel % value.len()]);
        // On a key, the next one must have no part, since it may be NaN or infinite.
        if end > start && t != *start {
            low + (high - low) * (t - start) / (end - start)
        } else {
            low
        }
    };
    (0..(steps + 1) * channels)
        .map(|index| sample(index / channels, index % channels))
        .collect()
}

/// The first row of a picture, as keys.
fn picture_keys(shape: &[usize], numbers: &[f64], channels: usize) -> Vec<(f64, Vec<f64>)> {
    let (width, stored) = match *shape {
        [_, width, stored] => (width, stored),
        [width, stored] if stored == channels && channels > 1 => (width, stored),
        [_, width] | [width] => (width, 1),
        _ => (0, 1),
    };
    let key = |(x, pixel): (usize, &[f64])| {
        let channel = |channel: usize| {
            if stored < 3 && channel < 3 {
                pixel[0]
            } else {
                pixel.get(channel).copied().unwrap_or(1.0)
            }
        };
        (
            x as f64 / (width - 1).max(1) as f64,
            (0..channels).map(channel).collect(),
        )
    };
    numbers
        .chunks_exact(stored.max(1))
        .take(width)
        .enumerate()
        .map(key)
        .collect()
}
