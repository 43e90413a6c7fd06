//! Whatever is written reads back the same.

use fastrand::Rng;
use kernbind_data::{Class, Document, Field, Format, Grid, Transform};
use kernbind_types::Scalar::{self, F16, F32, F64, I32, U8, U16, U32};

use crate::fixtures::{load, numbers, random_array, random_grid, random_mesh, save, through};

const SEEDS: u64 = 24;

fn assert_holds(written: &Document, read: &Document, context: &str) {
    for field in &written.fields {
        let back = read
            .field(field.class, &field.name)
            .unwrap_or_else(|| panic!("{context}: `{}` is lost", field.name));
        assert_eq!(back.values, field.values, "{context}: `{}`", field.name);
    }
}

#[test]
fn grids() {
    let without_half: Vec<Scalar> = Scalar::ALL
        .into_iter()
        .filter(|&scalar| scalar != F16)
        .collect();
    // The types, channels and most slices of each format.
    let formats: [(Format, &[Scalar], _, usize); 9] = [
        (Format::Npy, &Scalar::ALL, 1..=6, 4),
        (Format::Png, &[U8, U16], 1..=4, 1),
        (Format::WebP, &[U8], 3..=4, 1),
        (Format::Tiff, &Scalar::ALL, 1..=6, 4),
        (Format::Exr, &[F16, F32, U32], 1..=6, 1),
        (Format::R16, &[U16], 1..=1, 1),
        (Format::R32, &[F32], 1..=1, 1),
        (Format::Nrrd, &without_half, 1..=6, 4),
        (Format::Json, &[F64, I32], 1..=3, 3),
    ];
    for (format, types, channels, slices) in formats {
        for seed in 0..SEEDS {
            let rng = &mut Rng::with_seed(seed);
            let width = rng.usize(1..40);
            let height = if matches!(format, Format::R16 | Format::R32) {
                width
            } else {
                rng.usize(1..40)
            };
            let grid = Grid {
                size: [width, height, rng.usize(1..=slices)],
                channels: rng.usize(channels.clone()),
            };
            let document =
                Document::new([random_grid(rng, types[seed as usize % types.len()], grid)]);
            let (bytes, warnings) = save(&document, format);
            assert_eq!(warnings, [""; 0], "{format} {seed}");
            assert_holds(&document, &load(bytes, format), &format!("{format} {seed}"));
        }
    }
}

#[test]
fn meshes() {
    for format in [Format::Ply, Format::Obj, Format::Geo, Format::Bgeo] {
        for seed in 0..SEEDS {
            let document = random_mesh(&mut Rng::with_seed(seed), format);
            let (bytes, warnings) = save(&document, format);
            assert_eq!(warnings, [""; 0], "{format} {seed}");
            let first = load(bytes, format);
            // The second pass goes by what the reader kept of the file.
            for read in [&first, &through(&first, format)] {
                assert_holds(&document, read, &format!("{format} {seed}"));
                assert_eq!(read.topology, document.topology, "{format} {seed}");
            }
        }
    }
}

#[test]
fn named_grids() {
    for (format, most_slices) in [
        (Format::Npz, 20),
        (Format::Geo, 20),
        (Format::Bgeo, 20),
        (Format::Exr, 1),
    ] {
        for seed in 0..4 {
            let rng = &mut Rng::with_seed(seed);
            let document = Document::new(["density", "heat"].map(|name| {
                let grid = Grid {
                    size: [
                        rng.usize(1..36),
                        rng.usize(1..20),
                        rng.usize(1..=most_slices),
                    ],
                    channels: 1,
                };
                random_grid(rng, F32, grid).renamed(name)
            }));
            let first = through(&document, format);
            assert_holds(&document, &first, &format!("{format} {seed}"));
            assert_holds(
                &document,
                &through(&first, format),
                &format!("{format} {seed} again"),
            );
        }
    }
}

#[test]
fn transforms() {
    for format in [Format::Nrrd, Format::Geo, Format::Bgeo] {
        let rng = &mut Rng::with_seed(1);
        let mut field = random_grid(
            rng,
            F32,
            Grid {
                size: [3, 5, 7],
                channels: 1,
            },
        );
        let transform = Transform::new(
            [[0.0, 2.0, 0.5], [-1.0, 0.0, 0.0], [0.0, 0.25, 3.0]],
            [10.0, -20.0, 5.0],
        );
        field.transform = Some(transform);
        let read = through(&Document::new([field]), format).fields[0]
            .transform
            .unwrap();
        let back = read
            .inverse()
            .unwrap()
            .apply(transform.apply([1.5, 2.5, 6.5]));
        assert!(
            back.iter()
                .zip([1.5, 2.5, 6.5])
                .all(|(a, b)| (a - b).abs() < 1e-5),
            "{format}: {back:?}"
        );
    }
}

#[test]
fn tables() {
    for format in [Format::Json, Format::Csv] {
        for seed in 0..SEEDS {
            let rng = &mut Rng::with_seed(seed);
            let document =
                Document::new([("bins", I32), ("a, \"b\"", F64)].map(|(name, scalar)| {
                    let rows = rng.usize(1..9);
                    Field::new(name, Class::Detail, random_array(rng, scalar, &[rows]))
                }));
            assert_holds(
                &document,
                &through(&document, format),
                &format!("{format} {seed}"),
            );
        }
    }
}

#[test]
fn jpeg_is_close() {
    for channels in [1, 3] {
        let grid = Grid::flat(37, 21, channels);
        let ramp: Vec<u8> = (0..grid.cells() * channels)
            .map(|index| (index / channels % 37 * 4 + index % channels * 40) as u8)
            .collect();
        let field = Field::new_grid(
            "",
            grid,
            kernbind_data::Array::from_vec(&grid.shape(), ramp).unwrap(),
        )
        .unwrap();
        let read = through(&Document::new([field.clone()]), Format::Jpeg);
        assert_eq!(read.fields[0].grid, Some(grid));
        assert!(
            numbers(&read.fields[0])
                .iter()
                .zip(numbers(&field))
                .all(|(a, b)| (a - b).abs() <= 3.0)
        );
    }
}

#[test]
fn empty_inputs_pass_through() {
    let document = Document::new([Field::new(
        "P",
        Class::Point,
        kernbind_data::Array::zeroed(F32, &[0, 3]).unwrap(),
    )]);
    for format in [
        Format::Npy,
        Format::Npz,
        Format::Ply,
        Format::Obj,
        Format::Geo,
        Format::Bgeo,
    ] {
        let read = through(&through(&document, format), format);
        assert_eq!(read.fields[0].array().unwrap().shape(), [0, 3], "{format}");
    }
}
