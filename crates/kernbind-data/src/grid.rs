//! The size of a picture or volume, and where it lies in the world.

use crate::{Error, Result};

/// The extent of a picture or volume, stored `[z][y][x][channel]` with a picture's top row first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    /// Cells along x, y and z. A picture has one slice.
    pub size: [usize; 3],
    /// Numbers in each cell.
    pub channels: usize,
}

impl Grid {
    /// The grid of a picture.
    pub fn flat(width: usize, height: usize, channels: usize) -> Self {
        Self {
            size: [width, height, 1],
            channels,
        }
    }

    /// The grid of an `[H, W]` or `[H, W, C]` array that is a picture.
    pub fn of_picture(shape: &[usize]) -> Result<Self> {
        match *shape {
            [height, width] => Ok(Self::flat(width, height, 1)),
            [height, width, channels @ 1..=4] => Ok(Self::flat(width, height, channels)),
            _ => Err(Error::mismatch(format!(
                "a picture has the shape [H, W], or [H, W, C] with 1 to 4 channels, not {shape:?}"
            ))),
        }
    }

    /// The grid of a `[Z, Y, X]` or `[Z, Y, X, C]` array that is a volume.
    pub fn of_volume(shape: &[usize]) -> Result<Self> {
        let (size, channels) = match *shape {
            [depth, height, width] => ([width, height, depth], 1),
            [depth, height, width, channels @ (1..)] => ([width, height, depth], channels),
            _ => {
                return Err(Error::mismatch(format!(
                    "a volume has the shape [Z, Y, X] or [Z, Y, X, C], not {shape:?}"
                )));
            }
        };
        Ok(Self { size, channels })
    }

    /// A grid that holds any array of `shape`, for cutting it into parts.
    pub fn of_any(shape: &[usize]) -> Self {
        let rows = |(&rows, rest): (&usize, &[usize])| Self {
            size: [rows, 1, 1],
            channels: rest.iter().product(),
        };
        let grid = Self::of_picture(shape)
            .or_else(|_| Self::of_volume(shape))
            .ok();
        grid.unwrap_or(shape.split_first().map_or(Self::flat(1, 1, 1), rows))
    }

    /// How many pixels or voxels there are.
    pub fn cells(&self) -> usize {
        self.size.iter().product()
    }

    /// The shape as NumPy users expect it: `[z, y, x, channels]` without a `z` or `channels` of 1.
    pub fn shape(&self) -> Vec<usize> {
        let [x, y, z] = self.size;
        let unless_one = |length: usize| (length != 1).then_some(length);
        [unless_one(z), Some(y), Some(x), unless_one(self.channels)]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// From a grid's index space, where cell centres lie at +0.5, to world space.
///
/// Row-major, for row vectors: the translation is in elements 12 to 14.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform(pub [f64; 16]);

impl Transform {
    /// World space is index space.
    pub const IDENTITY: Self = Self::new([[1., 0., 0.], [0., 1., 0.], [0., 0., 1.]], [0.; 3]);

    /// From one cell's three edges and the outer corner of the first cell.
    pub const fn new([x, y, z]: [[f64; 3]; 3], corner: [f64; 3]) -> Self {
        let w = corner;
        Self([
            x[0], x[1], x[2], 0., y[0], y[1], y[2], 0., z[0], z[1], z[2], 0., w[0], w[1], w[2], 1.,
        ])
    }

    /// From the sides of a voxel that lies along the axes, and the outer corner of the first.
    pub fn of_voxels(sides: [f64; 3], corner: [f64; 3]) -> Result<Self> {
        if !sides.iter().all(|side| side.is_normal()) || !corner.iter().all(|at| at.is_finite()) {
            return Err(Error::usage(
                "a voxel's sides and a volume's corner must be finite, and no side 0",
            ));
        }
        let [x, y, z] = sides;
        Ok(Self::new([[x, 0., 0.], [0., y, 0.], [0., 0., z]], corner))
    }

    /// One cell's three edges.
    pub fn axes(&self) -> [[f64; 3]; 3] {
        [0, 4, 8].map(|row| [0, 1, 2].map(|column| self.0[row + column]))
    }

    /// The lengths of one cell's edges.
    pub fn voxel_size(&self) -> [f64; 3] {
        self.axes().map(|[x, y, z]| x.hypot(y).hypot(z))
    }

    /// Whether each of a cell's edges points the way of the world's axis.
    pub(crate) fn is_upright(&self) -> bool {
        let [x, y, z] = self.voxel_size();
        self.axes() == [[x, 0., 0.], [0., y, 0.], [0., 0., z]]
    }

    /// Transforms a position.
    pub fn apply(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        [0, 1, 2]
            .map(|at| x * self.0[at] + y * self.0[4 + at] + z * self.0[8 + at] + self.0[12 + at])
    }

    /// The way back, unless the cells are flat.
    pub fn inverse(&self) -> Option<Self> {
        let at = |row: usize, column: usize| self.0[row % 3 * 4 + column % 3];
        let cofactor = |row: usize, column: usize| {
            at(row + 1, column + 1) * at(row + 2, column + 2)
                - at(row + 1, column + 2) * at(row + 2, column + 1)
        };
        let determinant: f64 = (0..3)
            .map(|column| at(0, column) * cofactor(0, column))
            .sum();
        let axes = [0, 1, 2].map(|row| [0, 1, 2].map(|column| cofactor(column, row) / determinant));
        let corner = Self::new(axes, [0.0; 3]).apply([12, 13, 14].map(|at| -self.0[at]));
        determinant.is_normal().then(|| Self::new(axes, corner))
    }

    /// The transform that spreads `new` cells over the space that `old` cells took.
    pub fn resized(&self, old: [usize; 3], new: [usize; 3]) -> Self {
        let axes = [0, 1, 2].map(|axis| {
            self.axes()[axis]
                .map(|length| length * (old[axis].max(1) as f64 / new[axis].max(1) as f64))
        });
        Self::new(axes, self.apply([0.0; 3]))
    }
}
