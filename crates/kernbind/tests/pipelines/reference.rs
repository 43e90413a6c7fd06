//! Test data, and what kernels should make of it.

use std::collections::BTreeSet;
use std::fmt::Write;

use kernbind::Data;

use crate::{file, floats, random};

/// Numbers stored `[z][y][x]`.
///
/// Tests are not optimised and some grids have a million cells, so the work for a cell is plain arithmetic:
/// iterators and `array::map` would take ten times as long.
#[derive(Clone)]
pub struct Grid {
    pub size: [usize; 3],
    pub numbers: Vec<f64>,
}

impl Grid {
    pub fn random(seed: u64, size: [usize; 3]) -> Self {
        Self {
            size,
            numbers: random(seed, size.iter().product()),
        }
    }

    pub fn data(&self) -> Data {
        let [width, height, depth] = self.size;
        floats(
            &[depth, height, width][usize::from(depth == 1)..],
            &self.numbers,
        )
    }

    /// The nearest cell.
    pub fn at(&self, [x, y, z]: [i64; 3]) -> f64 {
        let [width, height, depth] = self.size;
        self.numbers[(nearest(z, depth) * height + nearest(y, height)) * width + nearest(x, width)]
    }

    pub fn map(&self, cell: impl Fn([i64; 3]) -> f64) -> Self {
        let [width, height, depth] = self.size.map(|extent| extent as i64);
        let mut numbers = Vec::with_capacity(self.numbers.len());
        for z in 0..depth {
            for y in 0..height {
                for x in 0..width {
                    numbers.push(cell([x, y, z]));
                }
            }
        }
        Self {
            size: self.size,
            numbers,
        }
    }

    /// The mean of each 3×3×3 block, where any `mask` is 0.5 or more.
    pub fn blurred(&self, mask: Option<&Self>, iterations: u32) -> Self {
        (0..iterations).fold(self.clone(), |grid, _| {
            let sums = grid
                .summed_along([1, 0, 0])
                .summed_along([0, 1, 0])
                .summed_along([0, 0, 1]);
            grid.map(|cell| match mask {
                Some(mask) if mask.at(cell) < 0.5 => grid.at(cell),
                _ => sums.at(cell) / 27.0,
            })
        })
    }

    /// Each cell plus its two neighbours on an axis.
    fn summed_along(&self, [dx, dy, dz]: [i64; 3]) -> Self {
        self.map(|[x, y, z]| {
            self.at([x - dx, y - dy, z - dz])
                + self.at([x, y, z])
                + self.at([x + dx, y + dy, z + dz])
        })
    }

    /// Linear interpolation, with cell centres at +0.5.
    pub fn sample(&self, position: [f64; 3]) -> f64 {
        let corner = |corner: i64| {
            let cell =
                [0, 1, 2].map(|axis| (position[axis] - 0.5).floor() as i64 + (corner >> axis & 1));
            let weight = |axis: usize| 1.0 - (position[axis] - 0.5 - cell[axis] as f64).abs();
            self.at(cell) * weight(0) * weight(1) * weight(2)
        };
        (0..8).map(corner).sum()
    }
}

fn nearest(index: i64, extent: usize) -> usize {
    match index {
        ..0 => 0,
        _ if index as usize >= extent => extent - 1,
        _ => index as usize,
    }
}

pub struct Mesh {
    pub points: Vec<f64>,
    pub faces: Vec<Vec<usize>>,
}

impl Mesh {
    /// A sheet of quads and triangles at random positions, and one point that no face uses.
    pub fn random(seed: u64, [columns, rows]: [usize; 2]) -> Self {
        let mut faces = Vec::new();
        for corner in (0..columns * (rows - 1)).filter(|corner| corner % columns < columns - 1) {
            let [a, b, c, d] = [corner, corner + 1, corner + columns + 1, corner + columns];
            faces.extend(if corner % 3 == 0 {
                vec![vec![a, b, c], vec![a, c, d]]
            } else {
                vec![vec![a, b, c, d]]
            });
        }
        Self {
            points: random(seed, 3 * (columns * rows + 1)),
            faces,
        }
    }

    pub fn data(&self) -> Data {
        let mut text = String::new();
        for point in self.points.chunks(3) {
            writeln!(
                text,
                "v {} {} {}",
                point[0] as f32, point[1] as f32, point[2] as f32
            )
            .unwrap();
        }
        for face in &self.faces {
            writeln!(
                text,
                "f {}",
                face.iter()
                    .map(|point| (point + 1).to_string())
                    .collect::<Vec<_>>()
                    .join(" ")
            )
            .unwrap();
        }
        file("mesh.obj", text)
    }

    pub fn smoothed(&self, iterations: u32) -> Vec<f64> {
        let mut rings: Vec<BTreeSet<usize>> = (0..self.points.len() / 3)
            .map(|point| [point].into())
            .collect();
        for face in &self.faces {
            for (&from, &to) in face.iter().zip(face.iter().cycle().skip(1)) {
                rings[from].insert(to);
                rings[to].insert(from);
            }
        }
        (0..iterations).fold(self.points.clone(), |points, _| {
            let mean = |index: usize| {
                let ring = &rings[index / 3];
                ring.iter()
                    .map(|other| points[3 * other + index % 3])
                    .sum::<f64>()
                    / ring.len() as f64
            };
            (0..points.len()).map(mean).collect()
        })
    }
}
