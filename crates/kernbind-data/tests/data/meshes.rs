//! OBJ and PLY as people have them.

use kernbind_data::{Class, Document, Field, Format, describe};

use crate::fixtures::{attribute, floats, load, refusal, save, through};

pub const OBJ: &str = "mtllib a b.mtl\no thing\nv 0.123456789 0.0 0.0\nv 1.0 0.0 0.0\nv 0.0 1e-7 0.0\nv 1.0 1.0 0.0\ng left both\n\
usemtl red\ns 1\nvt 0.5 0.25\nvt 1.0 1.0\nvn 0.0 0.0 1.0\nvn 0.0 1.0 0.0\nf 1/1/1 2/2/1 3/1/1\ng both\nf 2//2 4//2 3//2\nl 1 4\n";

pub const PLY: &str = "ply\nformat ascii 1.0\ncomment scan\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n\
property short quality\nproperty uchar red\nproperty uchar green\nproperty uchar blue\nelement face 1\n\
property list uchar uint vertex_index\nelement edge 1\nproperty list int int ends\nend_header\n\
0.0 0.0 0.0 -1 255 0 51\n1.0 0.0 0.0 2 0 0 0\n0.0 1e-7 0.0 3 0 0 0\n3 0 1 2\n2 0 1\n";

fn text(document: &Document, format: Format) -> String {
    String::from_utf8_lossy(&save(document, format).0).into_owned()
}

#[test]
fn every_way_of_saving_text_gives_the_same_file_back() {
    for (format, clean) in [(Format::Obj, OBJ), (Format::Ply, PLY)] {
        let utf16: Vec<u8> = format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let variants = [
            clean.to_owned(),
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\n', " \n\n  "),
            clean.replace(".0 ", ".0\t ").replace("1e-7", "+1.0E-07"),
            clean
                .replace("1e-7 0.0", "1e-7 0")
                .replace("\n3 0 1 2", "\n3 0 1 2 # lid"),
            format!("\u{feff}{}", clean.trim_end()),
        ];
        for variant in variants.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(text(&load(variant, format), format), clean);
        }
    }
}

#[test]
fn obj_attributes() {
    let document = load(
        OBJ.replace("f 2//2 4//2", "f -3//-1 \\\n -1//2"),
        Format::Obj,
    );
    assert_eq!(
        document.topology.as_ref().unwrap().vertex_points(),
        [0, 1, 2, 1, 3, 2, 0, 3]
    );
    assert_eq!(
        attribute(&document, Class::Vertex, "uv")[..4],
        [0.5, 0.25, 1.0, 1.0]
    );
    assert_eq!(
        attribute(&document, Class::Vertex, "N")[6..12],
        [0.0, 0.0, 1.0, 0.0, 1.0, 0.0]
    );
    assert_eq!(
        attribute(&document, Class::Prim, "group:left"),
        [1.0, 0.0, 0.0]
    );
    assert_eq!(
        document
            .field(Class::Prim, "material")
            .unwrap()
            .values
            .string(1),
        Some("red")
    );
}

#[test]
fn obj_takes_what_a_kernel_wrote() {
    let mut document = load(OBJ, Format::Obj);
    document.set(Field::new("N", Class::Point, floats(&[4, 3], &[0.5; 12])));
    document.set(Field::new("Cd", Class::Point, floats(&[4, 3], &[0.25; 12])));
    document.set(Field::new(
        "group:new one",
        Class::Prim,
        floats(&[3], &[0.0, 1.0, 0.0]),
    ));
    let read = through(&document, Format::Obj);
    assert_eq!(attribute(&read, Class::Point, "N"), [0.5; 12]);
    assert_eq!(attribute(&read, Class::Point, "Cd"), [0.25; 12]);
    assert_eq!(
        attribute(&read, Class::Prim, "group:new_one"),
        [0.0, 1.0, 0.0]
    );
    assert_eq!(attribute(&read, Class::Prim, "group:both"), [1.0; 3]);
}

#[test]
fn legacy_names_and_comments_survive() {
    let source = b"# \x95\x5c\nv 0.0 0.0 0.0\nusemtl \xb2\xc4\nf 1 1 1\n";
    assert_eq!(save(&load(source, Format::Obj), Format::Obj).0, source);
    assert_eq!(
        text(&load("\n#\0\nv 0 0 0", Format::Obj), Format::Obj),
        "#\nv 0.0 0.0 0.0\n"
    );
}

#[test]
fn points_without_a_colour_gain_none() {
    let source = "v 0.0 0.0 0.0 1.0 0.0 0.0\nv 1.0 0.0 0.0\nv 2.0 0.0 0.0 0.0 1.0 0.0 0.5\n";
    assert_eq!(text(&load(source, Format::Obj), Format::Obj), source);
}

#[test]
fn a_survey_keeps_its_centimetres() {
    let document = load("v 6301612.21 0 0\nv 6301613.22 1 0\n", Format::Obj);
    assert_eq!(
        attribute(&through(&document, Format::Ply), Class::Point, "P")[3],
        6_301_613.22
    );
    assert!(describe(&document).contains("#bind point P double3"));
}

#[test]
fn groups_too_many_for_memory_are_still_written_back() {
    let parts: String = (0..33_000)
        .map(|part| format!("g part{part}\nf 1 1 1\n"))
        .collect();
    let source = format!("v 0.0 0.0 0.0\n{parts}");
    let document = load(&source, Format::Obj);
    assert!(document.fields.len() == 1 && document.warnings[0].contains("too many"));
    assert!(text(&document, Format::Obj) == source);
    assert!(save(&document, Format::Ply).1[0].ends_with("groups"));
}

#[test]
fn names_that_houdini_forbids_stay_distinct() {
    let document = load(
        "v 0 0 0\ng wall.1\nf 1 1 1\ng wall_1\nf 1 1 1\n",
        Format::Obj,
    );
    let read = through(&document, Format::Bgeo);
    assert_eq!(attribute(&read, Class::Prim, "group:wall_1"), [0.0, 1.0]);
    assert_eq!(attribute(&read, Class::Prim, "group:wall_1_1"), [1.0, 0.0]);
}

#[test]
fn ply_colours_are_0_to_1_and_return_to_bytes() {
    let mut document = load(PLY, Format::Ply);
    let color = document.field(Class::Point, "Cd").unwrap();
    assert_eq!(
        color
            .numbers_as(kernbind_types::Scalar::F32)
            .unwrap()
            .get(0),
        1.0
    );
    document.set(color.with_values(floats(&[9], &[0.2; 9])).unwrap());
    assert!(text(&document, Format::Ply).contains("\n0.0 0.0 0.0 -1 51 51 51\n"));
}

#[test]
fn big_endian_ply() {
    let header = "ply\r\nformat binary_big_endian 1.0\r\nelement vertex 1\r\nproperty int16 a\r\n\
                  element face 1\r\nproperty list ushort int vertex_indices\r\nproperty ushort scan angle\r\nend_header\r\n";
    let first = load(
        [header.as_bytes(), b"\x0a\x01\x00\x01\0\0\0\0\x01\x00"].concat(),
        Format::Ply,
    );
    for document in [through(&first, Format::Ply), first] {
        assert_eq!(attribute(&document, Class::Point, "a"), [2561.0]);
        assert_eq!(attribute(&document, Class::Prim, "scan_angle"), [256.0]);
    }
}

#[test]
fn a_bare_array_becomes_a_point_cloud() {
    let document = Document::new([Field::new(
        "",
        Class::Grid,
        floats(&[1, 3], &[1.0, 2.0, 3.0]),
    )]);
    assert_eq!(text(&document, Format::Obj), "v 1.0 2.0 3.0\n");
}

#[test]
fn mistakes_name_their_line() {
    assert!(
        refusal("v 0 0 0\nv 0,5 1 2\n", Format::Obj)
            .starts_with("line 2: `0,5` is not a number; write decimals with a point")
    );
    assert!(refusal("v 0 0 0\nf 0 1 1\n", Format::Obj).ends_with("OBJ counts from 1"));
    assert!(refusal("v 0 0 0\nf 1 1 9\n", Format::Obj).contains("only 1 points"));
    assert!(refusal("v 0 0 0\nv\u{a0}1 1 1\n", Format::Obj).contains("plain spaces"));
    assert!(refusal("v 0 0 0\n\0v 1 1 1\n", Format::Obj).contains("plain spaces"));
    assert!(refusal("solid cube", Format::Obj).starts_with("this is not a Wavefront OBJ"));
    assert!(
        refusal(PLY.replace("vertex 3", "vertex 4"), Format::Ply)
            .starts_with("line 20: there are too few numbers")
    );
    assert!(refusal(PLY.replace("255", "256"), Format::Ply).contains("does not fit"));
}

#[test]
fn descriptions_give_the_bind_lines() {
    let text = kernbind_data::describe(&load(OBJ, Format::Obj));
    assert!(
        text.starts_with("OBJ, 4 points, 8 vertices, 3 primitives\n"),
        "{text}"
    );
    for line in [
        "#bind point P float3\n",
        "#bind vertex uv float2\n",
        "#bind prim left int name=group:left\n",
    ] {
        assert!(text.contains(line), "{text}");
    }
}
