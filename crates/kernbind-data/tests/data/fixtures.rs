//! Random documents, and short ways to read and write them.

use fastrand::Rng;
use kernbind_data::{
    Array, Class, Document, Field, Format, Grid, ReadOptions, Topology, Values, WriteOptions,
    read_bytes, write_bytes,
};
use kernbind_types::Scalar;

pub fn load(bytes: impl AsRef<[u8]>, format: Format) -> Document {
    read_bytes(bytes.as_ref(), format, &ReadOptions::default())
        .unwrap_or_else(|error| panic!("{format}: {error}"))
}

pub fn refusal(bytes: impl AsRef<[u8]>, format: Format) -> String {
    read_bytes(bytes.as_ref(), format, &ReadOptions::default())
        .unwrap_err()
        .to_string()
}

pub fn save(document: &Document, format: Format) -> (Vec<u8>, Vec<String>) {
    write_bytes(format, document, &WriteOptions::default())
        .unwrap_or_else(|error| panic!("{format}: {error}"))
}

pub fn through(document: &Document, format: Format) -> Document {
    load(save(document, format).0, format)
}

/// A field's stored numbers.
pub fn numbers(field: &Field) -> Vec<f64> {
    field.numbers().unwrap().to_vec().unwrap()
}

pub fn attribute(document: &Document, class: Class, name: &str) -> Vec<f64> {
    numbers(
        document
            .field(class, name)
            .unwrap_or_else(|| panic!("there is no {class} `{name}`")),
    )
}

pub fn floats(shape: &[usize], values: &[f32]) -> Array {
    Array::from_slice(shape, values).unwrap()
}

/// Numbers from all over the type's range.
pub fn random_array(rng: &mut Rng, scalar: Scalar, shape: &[usize]) -> Array {
    let mut array = Array::zeroed(scalar, shape).unwrap();
    if scalar.is_float() {
        let values = (0..array.len())
            .map(|_| (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-6..5)))
            .collect();
        return Array::from_vec(shape, values)
            .unwrap()
            .convert(scalar)
            .unwrap();
    }
    rng.fill(array.bytes_mut().unwrap());
    array
}

pub fn random_grid(rng: &mut Rng, scalar: Scalar, grid: Grid) -> Field {
    let mut field = Field::new_grid("", grid, random_array(rng, scalar, &grid.shape())).unwrap();
    field.gray_alpha = grid.channels == 2;
    field
}

pub fn random_topology(rng: &mut Rng, points: usize, faces: usize) -> Topology {
    let (mut offsets, mut corners) = (vec![0], Vec::new());
    for _ in 0..faces {
        for _ in 0..rng.usize(3..7) {
            corners.push(rng.i32(0..points as i32));
        }
        offsets.push(corners.len() as i32);
    }
    Topology::new(points, offsets, corners).unwrap()
}

/// A mesh with every kind of attribute that `format` can hold.
pub fn random_mesh(rng: &mut Rng, format: Format) -> Document {
    let (points, faces) = (rng.usize(1..40), rng.usize(1..30));
    let mut topology = random_topology(rng, points, faces);
    let is_houdini = matches!(format, Format::Geo | Format::Bgeo);
    topology.clockwise = is_houdini;
    let members = (0..faces)
        .map(|face| u8::from(face == 0 || rng.bool()))
        .collect();
    let mut fields = vec![
        Field::new(
            "P",
            Class::Point,
            random_array(rng, Scalar::F32, &[points, 3]),
        ),
        Field::new(
            "uv",
            Class::Vertex,
            random_array(rng, Scalar::F32, &[topology.vertices(), 2]),
        ),
        Field::new(
            "group:top",
            Class::Prim,
            Array::from_vec(&[faces], members).unwrap(),
        ),
    ];
    if format != Format::Obj {
        let lists = topology.field("neighbours").unwrap();
        fields.extend([
            Field::new(
                "v",
                Class::Point,
                random_array(rng, Scalar::F64, &[points, 5]),
            ),
            Field::new("id", Class::Prim, random_array(rng, Scalar::I16, &[faces])),
            lists.renamed("near"),
        ]);
    }
    if format != Format::Ply {
        let indices =
            Array::from_vec(&[faces], (0..faces as i32).map(|face| face % 2).collect()).unwrap();
        let strings = ["brushed \"steel\"", "café"].map(String::from)[..faces.min(2)].into();
        fields.push(Field::new(
            "material",
            Class::Prim,
            Values::Text { strings, indices },
        ));
    }
    if is_houdini {
        fields.push(Field::new(
            "big",
            Class::Detail,
            random_array(rng, Scalar::I64, &[1, 2]),
        ));
    }
    let mut document = Document::new(fields);
    document.topology = Some(topology);
    document
}
