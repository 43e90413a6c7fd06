//! The one thing that EXIF data changes about a picture: which way up it is.

use kernbind_types::Orientation;

use crate::{Array, Grid, Result};

const ORIENTATION_TAG: u16 = 274;

/// Takes the orientation out of `exif`, leaving it to describe the upright picture.
pub(crate) fn take_orientation(exif: &mut [u8]) -> Option<u16> {
    let (value, link) = find_short(exif, ORIENTATION_TAG)?;
    let orientation = unsigned(exif, value, 2)? as u16;
    let upright = if exif[0] == b'M' { [0, 1] } else { [1, 0] };
    exif[value..value + 2].copy_from_slice(&upright);
    // The next directory is a thumbnail of the picture as it was.
    if let Some(link) = exif.get_mut(link..link + 4) {
        link.fill(0);
    }
    Some(orientation)
}

/// In TIFF-shaped data, where the first directory keeps the value of the 16-bit `tag`, and its
/// link to the next directory.
pub(crate) fn find_short(tiff: &[u8], tag: u16) -> Option<(usize, usize)> {
    let big = unsigned(tiff, 2, 2)? == 43;
    let (count_size, offset_size) = if big { (8, 8) } else { (2, 4) };
    let directory = unsigned(tiff, offset_size, offset_size)?;
    let count = unsigned(tiff, directory, count_size)?.min(u16::MAX.into());
    let entry = |index: usize| directory + count_size + index * (4 + 2 * offset_size);
    let found = (0..count)
        .map(entry)
        .find(|&entry| unsigned(tiff, entry, 2) == Some(tag.into()))?;
    let value = found + 4 + offset_size;
    (unsigned(tiff, found + 2, 2)? == 3 && value + 2 <= tiff.len()).then_some((value, entry(count)))
}

fn unsigned(tiff: &[u8], at: usize, size: usize) -> Option<usize> {
    let bytes = tiff.get(at..)?.get(..size)?.iter();
    let push = |sum: u64, &byte: &u8| sum << 8 | u64::from(byte);
    let value = if tiff[0] == b'M' {
        bytes.fold(0, push)
    } else {
        bytes.rev().fold(0, push)
    };
    value.try_into().ok()
}

/// Turns pixels that were stored with this EXIF or TIFF `orientation` the right way up.
pub(crate) fn upright(grid: Grid, array: Array, orientation: u16) -> Result<(Grid, Array)> {
    if !(2..=8).contains(&orientation) {
        return Ok((grid, array));
    }
    let turn = Orientation {
        transpose: orientation >= 5,
        mirror_x: matches!(orientation, 2 | 3 | 7 | 8),
        mirror_y: matches!(orientation, 3 | 4 | 6 | 7),
    };
    let [stored_width, stored_height, depth] = grid.size;
    let [width, height] = turn.swap([stored_width, stored_height]);
    let grid = Grid {
        size: [width, height, depth],
        ..grid
    };
    let picks = (0..depth * height).flat_map(|row| {
        (0..width).map(move |x| {
            let [x, y] = turn.stored_position([x, row % height], [stored_width, stored_height]);
            (row / height * stored_height + y) * stored_width + x
        })
    });
    Ok((grid, array.gather(&grid.shape(), grid.channels, picks)?))
}
