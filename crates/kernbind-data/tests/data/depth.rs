//! Which type results are stored in, and how values get there.

use kernbind_data::{Array, Document, Field, Format, Grid, Number, WriteOptions, write_bytes};
use kernbind_types::Scalar;

use crate::fixtures::{floats, load, numbers, save, through};

/// A row of pixels, as it reads from a file of `format`.
fn source<T: Number>(values: &[T], format: Format) -> Field {
    let array = Array::from_slice(&[1, values.len()], values).unwrap();
    let field = Field::new_grid("", Grid::flat(values.len(), 1, 1), array).unwrap();
    through(&Document::new([field]), format).fields.remove(0)
}

fn stored(
    field: Field,
    format: Format,
    depth: &str,
    range: &str,
) -> (Scalar, Vec<f64>, Vec<String>) {
    let mut options = WriteOptions::default();
    (options.depth, options.range) = (depth.parse().ok(), range.parse().ok());
    let (bytes, warnings) = write_bytes(format, &Document::new([field]), &options).unwrap();
    let field = &load(bytes, format).fields[0];
    (field.numbers().unwrap().scalar(), numbers(field), warnings)
}

#[test]
fn results_return_to_the_depth_of_their_source() {
    let picture = source(&[0_u8, 51, 255], Format::Png);
    assert_eq!(
        picture
            .numbers_as(Scalar::F32)
            .unwrap()
            .as_slice::<f32>()
            .unwrap(),
        [0.0, 0.2, 1.0]
    );
    let result = picture
        .with_values(floats(&[3], &[-0.5, 0.5, 2.0]))
        .unwrap();

    let (scalar, values, warnings) = stored(result.clone(), Format::Png, "", "");
    assert_eq!((scalar, values), (Scalar::U8, vec![0.0, 128.0, 255.0]));
    assert!(
        warnings[0].starts_with("2 values were clipped"),
        "{warnings:?}"
    );
    assert_eq!(
        stored(result.clone(), Format::Png, "16", "auto").1,
        [0.0, 26214.0, 65535.0]
    );
    assert_eq!(
        stored(result.clone(), Format::Tiff, "float", "0,2").1,
        [-0.25, 0.25, 1.0]
    );
    for format in [Format::Npy, Format::Exr] {
        assert_eq!(
            stored(result.clone(), format, "", ""),
            (Scalar::F32, vec![-0.5, 0.5, 2.0], vec![])
        );
    }
    assert_eq!(
        stored(picture, Format::Png, "16", "").1,
        [0.0, 13107.0, 65535.0]
    );
}

#[test]
fn arrays_keep_their_type_unless_that_would_ruin_them() {
    let written = |source: Field, values| {
        stored(
            source.with_values(floats(&[2], values)).unwrap(),
            Format::Npy,
            "",
            "",
        )
    };
    assert_eq!(
        written(source(&[0.0_f64; 2], Format::Npy), &[0.5, 9.0]),
        (Scalar::F64, vec![0.5, 9.0], vec![])
    );
    assert_eq!(
        written(source(&[0_i16; 2], Format::Npy), &[-2.6, 9.0]),
        (Scalar::I16, vec![-3.0, 9.0], vec![])
    );
    let (scalar, values, warnings) = written(source(&[0_i16; 2], Format::Npy), &[0.25, 1.0]);
    assert_eq!(
        (scalar, values, warnings.len()),
        (Scalar::F32, vec![0.25, 1.0], 1)
    );
}

#[test]
fn new_floats_are_16_bit_heights_or_8_bit_colours() {
    let new = |channels| {
        Field::new_grid(
            "",
            Grid::flat(3 / channels, 1, channels),
            floats(&[3], &[0.0, 1.0, 1.0]),
        )
        .unwrap()
    };
    assert_eq!(
        stored(new(1), Format::Png, "", "").1,
        [0.0, 65535.0, 65535.0]
    );
    assert_eq!(stored(new(3), Format::Png, "", "").1, [0.0, 255.0, 255.0]);
}

#[test]
fn alpha_is_outside_ranges_and_its_loss_is_named() {
    let field = Field::new_grid(
        "",
        Grid::flat(1, 1, 4),
        floats(&[4], &[10.0, 15.0, 35.0, 0.2]),
    )
    .unwrap();
    assert_eq!(
        stored(field.clone(), Format::Png, "", "auto").1,
        [0.0, 51.0, 255.0, 51.0]
    );
    assert!(
        save(&Document::new([field]), Format::Jpeg)
            .1
            .iter()
            .any(|warning| warning.ends_with("alpha"))
    );
}

#[test]
fn an_impossible_depth_is_an_error() {
    let mut options = WriteOptions::default();
    options.depth = "half".parse().ok();
    let error = write_bytes(
        Format::Png,
        &Document::new([source(&[1_u8], Format::Png)]),
        &options,
    )
    .unwrap_err();
    assert!(error.to_string().starts_with("PNG cannot hold float16"));
}
