//! NumPy, NRRD and table files as other programs write them.

use kernbind_data::{Array, Class, Document, Field, Format, Grid};
use kernbind_types::Scalar;

use crate::fixtures::{floats, load, numbers, refusal, save};

pub fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        data,
    ]
    .concat()
}

#[test]
fn big_endian_fortran_order() {
    let data: Vec<u8> = [1_i16, 4, 2, 5, 3, 600]
        .iter()
        .flat_map(|value| value.to_be_bytes())
        .collect();
    let document = load(
        npy(
            "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }",
            &data,
        ),
        Format::Npy,
    );
    assert_eq!(
        numbers(&document.fields[0]),
        [1.0, 2.0, 3.0, 4.0, 5.0, 600.0]
    );
}

#[test]
fn pickles_are_refused_with_the_fix() {
    assert!(
        refusal(
            npy(
                "{'descr': '|O', 'fortran_order': False, 'shape': (1,), }",
                &[]
            ),
            Format::Npy
        )
        .contains("astype")
    );
}

#[test]
fn conversion_rounds_and_clamps() {
    let array = floats(&[6], &[-1.0, 0.499_999_97, 0.5, 254.6, 1e9, f32::NAN]);
    assert_eq!(array.to_vec::<u8>().unwrap(), [0, 0, 1, 255, 255, 0]);
    assert_eq!(
        Array::from_slice(&[2], &[-5, i64::MAX - 1])
            .unwrap()
            .to_vec::<u64>()
            .unwrap(),
        [0, i64::MAX as u64 - 1]
    );
    assert!(array.as_slice::<i32>().is_err());
    assert_eq!(
        array.convert(Scalar::F32).unwrap().bytes().as_ptr(),
        array.bytes().as_ptr()
    );
}

#[test]
fn an_nrrd_origin_is_the_first_voxels_centre() {
    let text = "NRRD0004\r\n# scan\r\ntype: short\r\ndimension: 3\r\nspace: RAS\r\nsizes: 2 1 2\r\n\
                space directions: (2, 0, 0) (0,3,0) (0,0,4)\r\nspace origin: (10,20,30)\r\npatient:=A\r\nencoding: ascii\r\n\r\n1 2\r\n3 4";
    let mut document = load(text, Format::Nrrd);
    assert_eq!(
        document.fields[0].transform.unwrap().apply([1.5, 0.5, 0.5]),
        [12.0, 20.0, 30.0]
    );

    let resized = document.fields[0].with_grid(
        Grid {
            size: [1; 3],
            channels: 1,
        },
        floats(&[1], &[7.0]),
    );
    document.set(resized.unwrap());
    let header = String::from_utf8(save(&document, Format::Nrrd).0).unwrap();
    for line in [
        "type: int16",
        "space: RAS",
        "patient:=A",
        "space origin: (11.0,20.0,32.0)",
    ] {
        assert!(header.contains(line), "{header}");
    }
}

#[test]
fn an_nrrd_header_as_editors_save_it() {
    let text =
        "NRRD0004\ntype:\tshort\ndimension: 1\nsizes: 2\nDICOM:0010:=A\nencoding: text\n\n1\t2";
    let utf16: Vec<u8> = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(numbers(&load(utf16, Format::Nrrd).fields[0]), [1.0, 2.0]);

    let kept = b"\n# \xb3\xf4\xc0\xcc\nDICOM:0010:=A\n";
    let (start, end) = text.split_once("\nDICOM:0010:=A\n").unwrap();
    let mut document = load(
        [start.as_bytes(), kept, end.as_bytes()].concat(),
        Format::Nrrd,
    );
    document.set(
        document.fields[0]
            .with_grid(Grid::flat(1, 1, 1), floats(&[1], &[7.0]))
            .unwrap(),
    );
    assert!(
        save(&document, Format::Nrrd)
            .0
            .windows(kept.len())
            .any(|bytes| bytes == kept)
    );

    assert!(refusal(text.replace('\n', "\r"), Format::Nrrd).contains("LF or CRLF"));
    let too_long = load(text.replace("text", "raw") + "1234", Format::Nrrd);
    assert!(too_long.warnings[0].starts_with("more data follows"));
}

#[test]
fn details_are_plain_json() {
    let document = Document::new([
        Field::new("mean", Class::Detail, floats(&[1], &[0.1])),
        Field::new("centre", Class::Detail, floats(&[1, 2], &[1.0, f32::NAN])),
    ]);
    let (bytes, warnings) = save(&document, Format::Json);
    assert_eq!(
        String::from_utf8(bytes).unwrap(),
        "{\n  \"mean\": 0.1,\n  \"centre\": [1.0,null]\n}\n"
    );
    assert_eq!(warnings.len(), 1);
}

#[test]
fn names_never_become_formulas_or_paths() {
    let document = Document::new(
        ["=cmd()", "../../up"].map(|name| Field::new(name, Class::Detail, floats(&[1], &[1.0]))),
    );
    assert!(save(&document, Format::Csv).0.starts_with(b"'=cmd()"));
    assert_eq!(
        load(save(&document, Format::Npz).0, Format::Npz).fields[1].name,
        "__/__/up"
    );
}

#[test]
fn an_array_large_enough_for_several_threads_converts_in_order() {
    let numbers: Vec<i32> = (0..2_500_003).collect();
    let array = kernbind_data::Array::from_slice(&[numbers.len()], &numbers).unwrap();
    let floats = array.to_vec::<f32>().unwrap();
    assert!(floats.into_iter().map(|number| number as i32).eq(numbers));
}
