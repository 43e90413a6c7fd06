//! Random kernels mean the same however they are generated, and what the language says they mean.

use fastrand::Rng;
use kernbind::{Device, DeviceKind};

use crate::reference::Grid;
use crate::{Code, assert_close, on_each_device, pipeline, result};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Volume,
    Layer,
    Points,
    /// Through scratch, with a write-back block.
    Scratch,
    /// The same with an explicit signature, which may read one voxel past the edge.
    Explicit,
}

/// A weighted sum of taps, skipped at some elements, and perhaps added to afterwards.
#[derive(Debug)]
struct Case {
    style: Style,
    size: [usize; 3],
    taps: Vec<([i64; 3], f64)>,
    /// Elements whose `x + 2y + 3z + iteration` this divides return early.
    skip: i64,
    /// Whether it reads its own element back after writing it.
    rereads: bool,
    iterations: u32,
}

impl Case {
    fn new(seed: u64, large: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let style = [
            Style::Volume,
            Style::Layer,
            Style::Points,
            Style::Scratch,
            Style::Explicit,
        ][seed as usize % 5];
        let mut extent = || *rng.choice(&[1, 1, 2, 3, 7, 18, 41]).unwrap();
        let size = match (style, large) {
            (Style::Points, _) => [
                if large {
                    1_050_001
                } else {
                    extent() * extent()
                },
                1,
                1,
            ],
            (Style::Layer, true) => [1031, 1021, 1],
            (_, true) => [131, 93, 89],
            (Style::Layer, _) => [extent(), extent(), 1],
            _ => [extent(), extent(), extent().min(7)],
        };
        let reach = if style == Style::Explicit {
            1
        } else {
            rng.i64(1..=3)
        };
        let axes = [
            true,
            style != Style::Points,
            ![Style::Points, Style::Layer].contains(&style),
        ];
        let taps = (0..rng.usize(1..=5)).map(|_| {
            (
                axes.map(|used| i64::from(used) * rng.i64(-reach..=reach)),
                f64::from(rng.u8(1..=4)) / 16.0,
            )
        });
        Self {
            style,
            size,
            taps: taps.collect(),
            skip: *rng.choice(&[2, 3, 5, 1 << 30]).unwrap(),
            rereads: rng.bool(),
            iterations: if large {
                2
            } else {
                *rng.choice(&[1, 2, 3, 11, 70]).unwrap()
            },
        }
    }

    fn source(&self) -> String {
        let tap = |&([x, y, z], weight): &([i64; 3], f64)| match self.style {
            Style::Layer => format!("{weight:?}f * @a.bufferIndex(@ixy + (int2)({x}, {}))", -y),
            Style::Points => format!("{weight:?}f * @alias(@elemnum + {x})"),
            Style::Explicit => {
                format!("{weight:?}f * a[at + {x} * stride_x + {y} * stride_y + {z} * stride_z]")
            }
            _ => format!("{weight:?}f * @a.getAt(@ix + {x}, @iy + {y}, @iz + {z})"),
        };
        let sum = self.taps.iter().map(tap).collect::<Vec<_>>().join(" + ");
        let row = if self.style == Style::Layer {
            "(@yres - 1 - @iy)"
        } else {
            "@iy"
        };
        let skip = format!(
            "if ((@ix + 2 * {row} + 3 * @iz + @Iteration + 1) % {} == 0) return;",
            self.skip
        );
        let body = |target: &str| {
            let again = if self.rereads {
                format!("{target} = {target} * 0.5f + {sum} / 8;")
            } else {
                String::new()
            };
            format!("{skip} {target} = {sum}; {again}")
        };
        match self.style {
            Style::Volume => format!("#bind volume &a\n@KERNEL {{ {} }}", body("@a")),
            Style::Layer => format!("#bind layer &a float\n@KERNEL {{ {} }}", body("@a")),
            Style::Points => format!(
                "#bind point &a\n#bind point alias name=a\n@KERNEL {{ {} }}",
                body("@a")
            ),
            Style::Scratch => format!(
                "#bind volume &a\n#bind volume &__s\n@KERNEL {{ {} }}\n@WRITEBACK {{ @a = @__s; }}",
                body("@__s")
            ),
            Style::Explicit => {
                let head = "(int stride_x, int stride_y, int stride_z, int stride_offset, global float *a, global float *__s, int iteration) {
                    const int ix = get_global_id(0), iy = get_global_id(1), iz = get_global_id(2);
                    const int at = stride_offset + ix * stride_x + iy * stride_y + iz * stride_z;";
                let body = body("__s[at]")
                    .replace("@Iteration", "iteration")
                    .replace('@', "");
                format!(
                    "kernel void kernelName{head} {body} }}\nkernel void writeBack{head} a[at] = __s[at]; }}"
                )
            }
        }
    }

    fn expected(&self, input: &Grid) -> Grid {
        let has_scratch = matches!(self.style, Style::Scratch | Style::Explicit);
        let (has_no_border, width) = (self.style == Style::Points, self.size[0] as i64);
        let mut grid = input.clone();
        // What a skipped element ends up with: its own value, or scratch's, which starts at 0.
        let mut kept = if has_scratch {
            input.map(|_| 0.0)
        } else {
            input.clone()
        };
        for iteration in 0..i64::from(self.iterations) {
            grid = grid.map(|[x, y, z]| {
                let (mut sum, mut last) = (0.0, 0.0);
                for &([dx, dy, dz], weight) in &self.taps {
                    let is_outside = has_no_border && (x + dx < 0 || x + dx >= width);
                    last = if is_outside {
                        0.0
                    } else {
                        weight * grid.at([x + dx, y + dy, z + dz])
                    };
                    sum += last;
                }
                match (x + 2 * y + 3 * z + iteration + 1) % self.skip {
                    0 => kept.at([x, y, z]),
                    _ if self.rereads => sum * 0.5 + sum - last + last / 8.0,
                    _ => sum,
                }
            });
            kept = grid.clone();
        }
        grid
    }

    fn check(&self, device: &Device) {
        let input = Grid::random(9, self.size);
        let data = if self.style == Style::Points {
            crate::floats(&self.size[..1], &input.numbers)
        } else {
            input.data()
        };
        let expected = self.expected(&input);
        let mut kernel = pipeline(&self.source());
        kernel.set_iterations(self.iterations);
        for code in Code::ALL {
            println!("{self:?}, {code:?}");
            code.choose_for(device, &mut kernel);
            assert_close(
                &result(kernel.run(device, [data.clone().named("a")])),
                &expected.numbers,
            );
        }
    }
}

#[test]
fn small_grids() {
    on_each_device(|device| (0..20).for_each(|seed| Case::new(seed, false).check(device)));
}

/// A GPU gives each work-item several elements only when there are many.
#[test]
fn large_grids() {
    on_each_device(|device| match device.kind() {
        DeviceKind::Gpu => (100..105).for_each(|seed| Case::new(seed, true).check(device)),
        _ => println!("skipped: not a GPU"),
    });
}
