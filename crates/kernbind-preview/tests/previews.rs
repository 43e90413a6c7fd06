//! Previews show what is there.

use fastrand::Rng;
use kernbind_data::{Array, Class, Document, Field, Format, Grid, ReadOptions, read_bytes};
use kernbind_preview::{contact_sheet, preview_sized};
use kernbind_types::Scalar;

fn floats(shape: &[usize], values: &[f32]) -> Array {
    Array::from_slice(shape, values).unwrap()
}

/// Integers from all over their range.
fn random_grid(rng: &mut Rng, grid: Grid) -> Field {
    let mut numbers = Array::zeroed(Scalar::I32, &grid.shape()).unwrap();
    rng.fill(numbers.bytes_mut().unwrap());
    let mut field = Field::new_grid("", grid, numbers).unwrap();
    field.gray_alpha = grid.channels == 2;
    field
}

/// The preview's colour at fractions of its width and height.
fn sampler(document: &Document) -> impl Fn(f64, f64) -> [f64; 3] + use<> {
    let picture = preview_sized(document, 64).unwrap();
    let [width, height, _] = picture.grid.unwrap().size;
    let values: Vec<f64> = picture.numbers().unwrap().to_vec().unwrap();
    move |x, y| {
        [0, 1, 2].map(|channel| {
            values
                [((y * height as f64) as usize * width + (x * width as f64) as usize) * 3 + channel]
        })
    }
}

#[test]
fn a_mesh_shows_its_colour() {
    let square = "v 0 0 0 0 1 0\nv 1 0 1 0 1 0\nv 1 1 1 0 1 0\nv 0 1 0 0 1 0\nf 1 2 3 4";
    let document = read_bytes(square.as_bytes(), Format::Obj, &ReadOptions::default()).unwrap();
    let [red, green, blue] = sampler(&document)(0.5, 0.5);
    assert!(
        green > 150.0 && red.max(blue) < 100.0,
        "{red} {green} {blue}"
    );
}

#[test]
fn a_hill_is_lit_from_the_top_left() {
    let cone: Vec<f32> = (0..33 * 33)
        .map(|cell| -((cell % 33 - 16) as f32).hypot((cell / 33 - 16) as f32))
        .collect();
    let at = sampler(&Document::new([Field::new(
        "",
        Class::Grid,
        floats(&[33, 33], &cone),
    )]));
    assert!(at(0.3, 0.3)[1] > at(0.7, 0.7)[1] + 30.0);
}

#[test]
fn slices_share_one_scale() {
    let grid = Grid {
        size: [1, 1, 2],
        channels: 1,
    };
    let at = sampler(&Document::new([Field::new_grid(
        "",
        grid,
        floats(&[2], &[0.0, 5.0]),
    )
    .unwrap()]));
    assert!(at(0.25, 0.5)[0] < 20.0 && at(0.75, 0.5)[0] > 240.0);
}

#[test]
fn a_contact_sheet_keeps_the_order_and_colours_of_its_frames() {
    let frame =
        |level: f32| Field::new_grid("", Grid::flat(1, 8, 1), floats(&[8], &[level; 8])).unwrap();
    let sheet = contact_sheet(&[frame(0.2), frame(0.8)]).unwrap();
    let [width, height, _] = sheet.grid.unwrap().size;
    let at = |x: usize| sheet.numbers().unwrap().get((height / 2 * width + x) * 3);
    assert_eq!([at(width / 4), at(width * 3 / 4)], [51.0, 204.0]);
}

#[test]
fn odd_data_still_gives_a_picture() {
    let rng = &mut Rng::with_seed(0);
    let mut fields: Vec<Field> = [
        ([1, 1, 1], 1),
        ([900, 1, 1], 2),
        ([1, 70, 3], 5),
        ([2, 2, 1], 7),
    ]
    .map(|(size, channels)| random_grid(rng, Grid { size, channels }))
    .into();
    for value in [0.0, f32::NAN, f32::INFINITY] {
        fields.extend(
            [&[6][..], &[2, 3], &[3, 2]]
                .map(|shape| Field::new("", Class::Grid, floats(shape, &[value; 6]))),
        );
    }
    for field in fields {
        assert_eq!(
            preview_sized(&Document::new([field]), 16)
                .unwrap()
                .grid
                .unwrap()
                .channels,
            3
        );
    }
    assert!(preview_sized(&Document::default(), 16).is_err());
}
