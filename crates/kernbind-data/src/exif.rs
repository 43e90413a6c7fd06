//! The one thing that EXIF data changes about a picture: which way up it is.

use kernbind_types::Orientation;

use crate::directory::Directory;
use crate::{Array, Grid, Result};

const ORIENTATION_TAG: u16 = 274;

/// Takes the orientation out of `exif`, leaving it to describe the upright picture.
pub(crate) fn take_orientation(exif: &mut [u8]) -> Option<u16> {
    let directory = Directory::first(exif)?;
    let orientation = directory.replace_short(exif, ORIENTATION_TAG, 1)?;
    // The next directory is a thumbnail of the picture as it was.
    directory.unlink(exif);
    Some(orientation)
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
