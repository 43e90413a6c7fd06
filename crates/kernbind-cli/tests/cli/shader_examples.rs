//! The pipelines of `examples/shaders`, each against a plain reference.

use crate::dispatch::has_hlsl;
use crate::{Folder, root};

/// A folder with the example `name`, whose shader is the file `shader`.
fn example(name: &str, shader: &str) -> Folder {
    let folder = Folder::new();
    for file in [&format!("{name}.toml"), shader] {
        let text = std::fs::read_to_string(root().join("examples/shaders").join(file)).unwrap();
        folder.write(file, text.replace("48x64x48", "14x20x9"));
    }
    folder
}

#[test]
fn the_bitonic_sort_sorts() {
    if !has_hlsl() {
        return;
    }
    let (folder, mut random) = (example("sort", "sort.hlsl"), fastrand::Rng::with_seed(1));
    for count in [2, 512, 1 << 15] {
        let mut numbers = Vec::from_iter((0..count).map(|_| random.f32() - 0.5));
        folder.save_array("in.npy", &[count], &numbers);
        assert_eq!(folder.run("run sort.toml -i in.npy -o out.npy").stderr, "");
        numbers.sort_by(f32::total_cmp);
        assert_eq!(
            folder.numbers("out.npy"),
            Vec::from_iter(numbers.into_iter().map(f64::from))
        );
    }
}

#[test]
fn the_prefix_sum_adds_up() {
    if !has_hlsl() {
        return;
    }
    let (folder, mut random) = (example("scan", "scan.hlsl"), fastrand::Rng::with_seed(2));
    for count in [1, 1024, 70_001] {
        let numbers = Vec::from_iter((0..count).map(|_| f32::from(random.u8(..100))));
        folder.save_array("in.npy", &[count], &numbers);
        assert_eq!(folder.run("run scan.toml -i in.npy -o out.npy").stderr, "");
        let totals = numbers.iter().scan(0.0, |sum, &number| {
            *sum += f64::from(number);
            Some(*sum)
        });
        assert_eq!(folder.numbers("out.npy"), Vec::from_iter(totals));
    }
}

const SIZE: [i32; 3] = [14, 20, 9];

struct Grid(Vec<f64>);

impl Grid {
    fn of(value: impl Fn([i32; 3]) -> f64) -> Self {
        let [width, height, depth] = SIZE;
        Self(Vec::from_iter((0..width * height * depth).map(|index| {
            value([
                index % width,
                index / width % height,
                index / width / height,
            ])
        })))
    }

    fn at(&self, cell: [i32; 3]) -> f64 {
        let [x, y, z] = [0, 1, 2].map(|axis| cell[axis].clamp(0, SIZE[axis] - 1));
        self.0[(x + SIZE[0] * (y + SIZE[1] * z)) as usize]
    }

    fn sample(&self, place: [f64; 3]) -> f64 {
        let corner = |bits: usize| {
            let cell = [0, 1, 2].map(|axis| place[axis].floor() as i32 + (bits >> axis & 1) as i32);
            self.at(cell)
                * (0..3)
                    .map(|axis| 1.0 - (place[axis] - f64::from(cell[axis])).abs())
                    .product::<f64>()
        };
        (0..8).map(corner).sum()
    }
}

fn beside(mut cell: [i32; 3], axis: usize, step: i32) -> [i32; 3] {
    cell[axis] += step;
    cell
}

/// The density after so many `frames`.
fn smoke(frames: usize) -> Grid {
    let zero = || Grid::of(|_| 0.0);
    let (mut density, mut pressure, mut velocity) = (zero(), zero(), [zero(), zero(), zero()]);
    for _ in 0..frames {
        density = Grid::of(|cell| {
            let offset = |axis: usize| {
                (f64::from(cell[axis]) + 0.5) / f64::from(SIZE[axis]) - [0.5, 0.85, 0.5][axis]
            };
            density.at(cell).max(
                (2.0 - 200.0 * (0..3).map(|axis| offset(axis).powi(2)).sum::<f64>())
                    .clamp(0.0, 1.0),
            )
        });
        velocity[1] = Grid::of(|cell| velocity[1].at(cell) - 0.2 * density.at(cell));
        let advect = |grid: &Grid| {
            Grid::of(|cell| {
                grid.sample([0, 1, 2].map(|axis| f64::from(cell[axis]) - velocity[axis].at(cell)))
            })
        };
        (density, velocity) = (advect(&density), velocity.each_ref().map(advect));
        let flow = |cell: [i32; 3], axis: usize| {
            if (0..SIZE[axis]).contains(&cell[axis]) {
                velocity[axis].at(cell)
            } else {
                0.0
            }
        };
        let divergence = Grid::of(|cell| {
            (0..3)
                .map(|axis| {
                    0.5 * (flow(beside(cell, axis, 1), axis) - flow(beside(cell, axis, -1), axis))
                })
                .sum()
        });
        for _ in 0..20 {
            let around = |cell| {
                (0..3)
                    .map(|axis| {
                        pressure.at(beside(cell, axis, 1)) + pressure.at(beside(cell, axis, -1))
                    })
                    .sum::<f64>()
            };
            pressure = Grid::of(|cell| (around(cell) - divergence.at(cell)) / 6.0);
        }
        velocity = [0, 1, 2].map(|axis| {
            Grid::of(|cell| {
                velocity[axis].at(cell)
                    - 0.5
                        * (pressure.at(beside(cell, axis, 1)) - pressure.at(beside(cell, axis, -1)))
            })
        });
    }
    density
}

#[test]
#[cfg(feature = "video")]
fn the_fluid_flows_as_a_reference_does() {
    if !has_hlsl() {
        return;
    }
    let folder = example("fluid", "fluid.compute");
    assert_eq!(
        folder
            .run("run fluid.toml --frames 0:12 -o Density=d%02d.npy")
            .stderr,
        ""
    );
    let (ours, expected) = (folder.numbers("d11.npy"), smoke(12).0);
    let distance = |other: &[f64]| {
        ours.iter()
            .zip(other)
            .map(|(ours, other)| (ours - other).abs())
            .fold(0.0, f64::max)
    };
    assert_eq!(ours.len(), expected.len());
    // A GPU filters with weights of 8 bits.
    assert!(distance(&expected) < 0.01, "{}", distance(&expected));
    assert!(distance(&smoke(11).0) > 0.05);
}
