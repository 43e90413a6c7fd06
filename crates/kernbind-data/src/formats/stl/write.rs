//! Writing STL: as text if the source was, and else binary.

use std::io::Write;

use kernbind_types::Scalar;

use super::{HEADER, RECORD, Remainder, SPARE};
use crate::mesh::Mesh;
use crate::writing::Writing;
use crate::{Array, Class, Document, Error, Field, Result, Values, formats, text};

/// A triangle's primitive, and its normal followed by its corners.
type Facet = (usize, [[f32; 3]; 4]);

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let mut mesh = Mesh::of(document)?;
    mesh.positions()?;
    mesh.adapt(false, usize::MAX, writing)?;
    let positions = mesh.single_positions(writing)?;
    let positions: &[[f32; 3]] = positions.as_slice()?.as_chunks().0;
    let triangles = mesh.triangulate(positions, writing);
    if triangles.is_empty() && !positions.is_empty() {
        return Err(Error::mismatch(
            "STL holds only faces, and there are none; save points as .ply",
        ));
    }
    let points = mesh.topology.vertex_points();
    let mut is_used = vec![false; positions.len()];
    for &vertex in triangles.iter().flat_map(|(_, vertices)| vertices) {
        is_used[points[vertex] as usize] = true;
    }
    if is_used.contains(&false) {
        writing.leave_out("points that no face uses");
    }

    let source = match &*document.remainder {
        formats::Remainder::Stl(source) => Some(source),
        _ => None,
    };
    let kept = match source {
        Some(Remainder::Text { .. }) => (mesh.find(Class::Prim, "object"))
            .filter(|field| matches!(field.values, Values::Text { .. }) && field.tuple_size() == 1),
        _ => (mesh.find(Class::Prim, SPARE))
            .filter(|field| field.array().is_some() && field.tuple_size() == 1),
    };
    for field in &mesh.fields {
        let is_kept = kept.is_some_and(|kept| std::ptr::eq(kept, field));
        if !is_kept && (field.class, field.name.as_str()) != (Class::Point, "P") {
            writing.leave_out(field.label());
        }
    }
    let facets = triangles.iter().map(|&(prim, vertices)| {
        let [a, b, c] = vertices.map(|vertex| positions[points[vertex] as usize]);
        (prim, [normal([a, b, c]), a, b, c])
    });
    let mut header = [0; HEADER];
    match source {
        Some(Remainder::Text { name }) => return write_text(output, facets, name, kept),
        Some(Remainder::Binary { header: old }) => header = *old,
        None => header[..10].copy_from_slice(b"binary STL"),
    }
    let spare = kept.map(|field| crate::depth::store(field, None, &[Scalar::U16], writing));
    let spare = spare.transpose()?;
    write_binary(output, facets, &header, spare.as_ref())
}

fn write_binary(
    output: &mut dyn Write,
    facets: impl ExactSizeIterator<Item = Facet>,
    header: &[u8; HEADER],
    spare: Option<&Array>,
) -> Result<()> {
    output.write_all(header)?;
    // There are fewer triangles than vertices, which an `int` counts.
    output.write_all(&(facets.len() as u32).to_le_bytes())?;
    let spare = spare.map(Array::as_slice::<u16>).transpose()?;
    for (prim, vectors) in facets {
        let mut record = [0; RECORD];
        let (numbers, rest) = record.as_chunks_mut();
        for (bytes, number) in numbers.iter_mut().zip(vectors.as_flattened()) {
            *bytes = number.to_le_bytes();
        }
        rest.copy_from_slice(&spare.map_or(0, |spare| spare[prim]).to_le_bytes());
        output.write_all(&record)?;
    }
    Ok(())
}

/// Each run of faces of one object is a solid.
fn write_text(
    output: &mut dyn Write,
    facets: impl Iterator<Item = Facet>,
    name: &str,
    objects: Option<&Field>,
) -> Result<()> {
    let name_of = |prim| (objects.and_then(|field| field.values.string(prim))).unwrap_or(name);
    let one_line = |name: &str| name.replace(char::is_control, "_");
    let mut facets = facets.peekable();
    let mut solid = facets.peek().map_or(name, |&(prim, _)| name_of(prim));
    writeln!(output, "solid {}", one_line(solid))?;
    let mut lines = Vec::new();
    for (prim, vectors) in facets {
        if name_of(prim) != solid {
            writeln!(output, "endsolid {}", one_line(solid))?;
            solid = name_of(prim);
            writeln!(output, "solid {}", one_line(solid))?;
        }
        let openings = [
            "  facet normal",
            "\n    outer loop\n      vertex",
            "\n      vertex",
            "\n      vertex",
        ];
        lines.clear();
        for (opening, vector) in openings.into_iter().zip(vectors) {
            lines.extend(opening.as_bytes());
            for number in vector {
                lines.push(b' ');
                text::push_real(&mut lines, number);
            }
        }
        lines.extend(b"\n    endloop\n  endfacet\n");
        output.write_all(&lines)?;
    }
    Ok(writeln!(output, "endsolid {}", one_line(solid))?)
}

/// The unit normal, or zeros if the triangle has no area.
fn normal(corners: [[f32; 3]; 3]) -> [f32; 3] {
    let [a, b, c] = corners.map(|corner| corner.map(f64::from));
    let cross = [[1, 2], [2, 0], [0, 1]]
        .map(|[u, v]| (b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u]));
    match cross.iter().map(|part| part * part).sum::<f64>().sqrt() {
        length if length.is_normal() => cross.map(|part| (part / length) as f32),
        _ => [0.0; 3],
    }
}
