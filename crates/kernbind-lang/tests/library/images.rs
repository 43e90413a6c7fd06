//! Images on linear memory read and write as PoCL's real images do, and video planes keep their bits.
//!
//! PoCL 3.1 has no two-channel images, and its one-channel ones have the wrong border and lose writes of halves.
//! So the real image always has four channels, and ours has the first one, two or four of them.

use bytemuck::cast_slice;
use kernbind_runtime::Range;

use crate::harness::{Target, cpu_targets, targets, values};
use crate::real_images::RealImages;

const WIDTH: usize = 7;
const HEIGHT: usize = 5;
const PADDING: u8 = 0xa5;
/// The read kernel gives two queries, then reads without a filter, then reads with one.
const UNFILTERED: usize = 12;
const RESULTS: usize = 18;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Float,
    Int,
    Uint,
}

const HALF_FLOAT: u32 = 0x10dd;
const FLOAT: u32 = 0x10de;

/// Each channel type's code and size, and which functions suit it.
const TYPES: [(u32, usize, Kind); 12] = [
    (0x10d0, 1, Kind::Float),
    (0x10d1, 2, Kind::Float),
    (0x10d2, 1, Kind::Float),
    (0x10d3, 2, Kind::Float),
    (0x10d7, 1, Kind::Int),
    (0x10d8, 2, Kind::Int),
    (0x10d9, 4, Kind::Int),
    (0x10da, 1, Kind::Uint),
    (0x10db, 2, Kind::Uint),
    (0x10dc, 4, Kind::Uint),
    (HALF_FLOAT, 2, Kind::Float),
    (FLOAT, 4, Kind::Float),
];

#[derive(Clone, Copy, Debug)]
struct Format {
    code: u32,
    size: usize,
    kind: Kind,
    channels: usize,
    layers: usize,
}

impl Format {
    fn pitch(&self) -> usize {
        (WIDTH + 2) * self.channels * self.size
    }

    /// As the kernels take it.
    fn fields(&self) -> [u32; 7] {
        [
            WIDTH,
            HEIGHT,
            self.layers,
            self.pitch(),
            self.channels,
            self.code as usize,
            self.kind as usize,
        ]
        .map(|field| field as u32)
    }

    /// OpenCL's code for the channels.
    fn order(&self) -> u32 {
        match self.channels {
            1 => 0x10b0,
            2 => 0x10b2,
            _ => 0x10b5,
        }
    }

    /// The real image's contents.
    fn random_pixels(&self, random: &mut fastrand::Rng) -> Vec<u8> {
        let channel = |_| match self.code {
            FLOAT => (random.f32() * 4.0 - 2.0).to_bits(),
            // Clearing the exponent's top bit keeps a half below 2.
            HALF_FLOAT => random.u32(..) & 0xbfff,
            _ => random.u32(..),
        };
        let channels = (0..WIDTH * HEIGHT * self.layers.max(1) * 4).map(channel);
        channels
            .flat_map(|bits| bits.to_le_bytes().into_iter().take(self.size))
            .collect()
    }

    /// Our channels of a real image's contents, with padding after each row.
    fn pitched(&self, real: &[u8]) -> Vec<u8> {
        let rows = real.chunks(WIDTH * 4 * self.size).map(|row| {
            let pixels = row
                .chunks(4 * self.size)
                .flat_map(|pixel| &pixel[..self.channels * self.size]);
            pixels
                .copied()
                .chain(std::iter::repeat(PADDING))
                .take(self.pitch())
        });
        rows.flatten().collect()
    }

    /// What the read kernel's `result` would be if the real image had only our channels.
    fn narrow(&self, result: usize, mut real: [u32; 4]) -> [u32; 4] {
        let one = if self.kind == Kind::Float {
            1f32.to_bits()
        } else {
            1
        };
        match result {
            0 => {}
            1 => real[1] = self.order(),
            UNFILTERED.. if self.kind != Kind::Float => {}
            _ => real[self.channels..].copy_from_slice(&[0, 0, 0, one][self.channels..]),
        }
        real
    }
}

/// What a kernel leaves in its image and buffers: on a real image, then on each target.
struct Outcomes {
    real: Vec<Vec<u8>>,
    ours: Vec<(Target, Vec<Vec<u8>>)>,
}

/// Runs a kernel's image, item count and buffers in both ways.
type Runner<'a> = &'a dyn Fn(&str, usize, &[u8], &[&[u8]]) -> Outcomes;

fn for_each_format(test: impl Fn(Format, Runner)) {
    // PoCL finds no device for a thread that asks while another is starting it, so the runtime starts it first.
    let mut targets = targets();
    // The GPUs' wide loads and stores are checked even where there is no GPU.
    targets.extend(cpu_targets().into_iter().map(|target| Target {
        cpu: false,
        ..target
    }));
    for layers in [0, 3] {
        let source = |ours: u8| {
            format!(
                "#define OURS {ours}\n#define ARRAY {layers}\n{}",
                include_str!("images.cl")
            )
        };
        let Some(real) = RealImages::build(&source(0)) else {
            return kernbind_testing::skip(
                "opencl-loader",
                "the system's OpenCL loader does not offer PoCL",
            );
        };
        let programs: Vec<_> = targets
            .iter()
            .map(|target| (target.build(&source(1)), target))
            .collect();
        for ((code, size, kind), channels) in TYPES
            .into_iter()
            .flat_map(|each| [1, 2, 4].map(|channels| (each, channels)))
        {
            let format = Format {
                code,
                size,
                kind,
                channels,
                layers,
            };
            let fields = format.fields();
            test(format, &|name, items, packed, buffers| {
                let pitched = format.pitched(packed);
                let [for_real, for_ours] = [packed, &pitched]
                    .map(|pixels| [&[pixels, cast_slice(&fields)], buffers].concat());
                let real = real.run(name, items, code, [WIDTH, HEIGHT, layers], &for_real);
                let range = Range::new(&[items]).group(&[1]);
                let ours = programs.iter().map(|(program, target)| {
                    (
                        (*target).clone(),
                        target.run(program, name, range, &for_ours),
                    )
                });
                Outcomes {
                    real,
                    ours: ours.collect(),
                }
            });
        }
    }
}

#[test]
fn reads_match_real_images() {
    for_each_format(|format, run| {
        let mut random = fastrand::Rng::with_seed(format.code.into());
        let mut quarters = |low: i8, high: i8| f32::from(random.i8(4 * low..4 * high)) / 4.0;
        let points: Vec<_> = (0..300)
            .map(|index| {
                let reach = if index % 2 == 0 { 1 } else { 16 };
                [
                    quarters(-reach, 7 + reach),
                    quarters(-reach, 5 + reach),
                    // Revisions of OpenCL differ on the layer at exactly one half.
                    quarters(-1, 4) + 0.125,
                    0.0,
                ]
            })
            .collect();
        let room = vec![0; points.len() * RESULTS * 16];
        let outcomes = run(
            "read",
            points.len(),
            &format.random_pixels(&mut random),
            &[cast_slice(&points), &room],
        );
        let real = values::<[u32; 4]>(&outcomes.real[3]);
        for (target, after) in outcomes.ours {
            for (index, (ours, real)) in values::<[u32; 4]>(&after[3]).iter().zip(&real).enumerate()
            {
                let (point, result) = (points[index / RESULTS], index % RESULTS);
                let real = &format.narrow(result, *real);
                let floats = [ours, real].map(|bits| bits.map(f32::from_bits));
                let tolerance = if result < UNFILTERED { 2e-7 } else { 2e-5 };
                let close = format.kind == Kind::Float
                    && result >= 2
                    && (0..4).all(|c| (floats[0][c] - floats[1][c]).abs() <= tolerance);
                assert!(
                    ours == real || close,
                    "{target}: {format:x?}, result {result} at {point:?}: {ours:x?}, not {real:x?} ({floats:?})"
                );
            }
        }
    });
}

#[test]
fn writes_match_real_images_and_stay_inside() {
    for_each_format(|format, run| {
        let mut random = fastrand::Rng::with_seed(format.code.into());
        let items = (WIDTH + 2)
            * (HEIGHT + 2)
            * if format.layers > 0 {
                format.layers + 2
            } else {
                1
            };
        let color = |_| match format.kind {
            Kind::Float => (random.f32() * 2.5 - 1.25).to_bits(),
            Kind::Int => (random.i32(..) >> random.u8(..32)) as u32,
            Kind::Uint => random.u32(..) >> random.u8(..32),
        };
        let colors: Vec<u32> = (0..4 * items).map(color).collect();
        let outcomes = run(
            "write",
            items,
            &format.random_pixels(&mut random),
            &[cast_slice(&colors)],
        );
        for (target, after) in outcomes.ours {
            assert_eq!(
                after[0],
                format.pitched(&outcomes.real[0]),
                "{target}: {format:x?}"
            );
        }
    });
}

#[test]
fn video_planes_keep_their_bits() {
    let (width, height) = (101, 3);
    let source = format!(
        "#define WIDTH {width}\n#define HEIGHT {height}\n{}",
        include_str!("video_planes.cl")
    );
    let mut random = fastrand::Rng::with_seed(3);
    let [u, v] = [1, 3].map(|padding| {
        let sample = |index| {
            if index % (width + padding) < width {
                random.u16(..1024)
            } else {
                0
            }
        };
        (0..(width + padding) * height)
            .map(sample)
            .collect::<Vec<_>>()
    });
    let turned = (0..height)
        .rev()
        .flat_map(|y| (0..width).rev().map(move |x| (x, y)));
    let pairs: Vec<_> = turned
        .flat_map(|(x, y)| [u[y * (width + 1) + x], v[y * (width + 3) + x]])
        .collect();
    for target in targets() {
        let program = target.build(&source);
        let room = [2 * pairs.len(), 4 * pairs.len(), 2 * (u.len() + v.len())]
            .map(|length| vec![0; length]);
        let after = target.run(
            &program,
            "turn",
            Range::new(&[height]),
            &[cast_slice(&u), cast_slice(&v), &room[0], &room[1], &room[2]],
        );
        assert_eq!(
            values::<u16>(&after[2]),
            pairs.iter().map(|sample| sample << 6).collect::<Vec<_>>(),
            "{target}"
        );
        for (seen, &sample) in values::<f32>(&after[3]).into_iter().zip(&pairs) {
            assert!(
                (f64::from(seen) - f64::from(sample) / 1023.0).abs() < 1e-7,
                "{target}: {sample} read as {seen}"
            );
        }
        assert_eq!(values::<u16>(&after[4]), [&u[..], &v].concat(), "{target}");

        let pixels: Vec<_> = (0..width * height).map(|index| (index + 1) as u8).collect();
        let after = target.run(
            &program,
            "stray",
            Range::new(&[1]),
            &[&pixels, cast_slice(&[0.0, 0.0, f32::INFINITY, f32::NAN])],
        );
        let corners =
            [0, width * height - 1, width - 1, width - 1].map(|index| f32::from(pixels[index]));
        assert_eq!(values::<f32>(&after[1]), corners, "{target}");

        let after = target.run(&program, "peaks", Range::new(&[1]), &[&[0xff; 2], &[0; 36]]);
        assert_eq!(values::<f32>(&after[1]), [1.0; 9], "{target}");
    }
}
