//! Writing a mesh as a glTF scene, with a node for each object. A `.gltf` holds its buffer too.

use std::io::Write;

use kernbind_types::Scalar;
use serde_json::{Map, Value, json};

use super::parts::{self, POINTS, Part};
use super::{buffers, container, set_name};
use crate::mesh::Mesh;
use crate::number::Endian;
use crate::writing::Writing;
use crate::{Array, Class, Document, Error, Field, Format, Result, depth, strided};

/// The types that an attribute may have, with glTF's numbers for them. The first is the last resort.
const TYPES: [(Scalar, u16); 5] = [
    (Scalar::F32, 5126),
    (Scalar::I8, 5120),
    (Scalar::U8, 5121),
    (Scalar::I16, 5122),
    (Scalar::U16, 5123),
];
const INDEX_TYPE: u16 = 5125;
const FOR_ATTRIBUTES: u16 = 34962;
const FOR_INDICES: u16 = 34963;

/// A point or vertex attribute under glTF's name.
struct Attribute {
    semantic: String,
    class: Class,
    array: Array,
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let mut mesh = Mesh::of(document)?;
    mesh.positions()?;
    mesh.adapt(false, 2, writing)?;
    mesh.join_uv()?;
    let positions = mesh.single_positions(writing)?;
    if !positions.as_slice::<f32>()?.iter().all(|at| at.is_finite()) {
        return Err(Error::mismatch(
            "`P` has values that are not finite, which glTF forbids; mend them, or use .ply",
        ));
    }
    let triangles = mesh.triangulate(positions.as_slice()?.as_chunks().0, writing);
    let attributes = attributes(&mesh, positions, writing)?;
    let of_vertices = attributes.iter().filter(|it| it.class == Class::Vertex);
    let vertex_values: Vec<&Array> = of_vertices.map(|attribute| &attribute.array).collect();
    let parts::Parts { parts, materials } = parts::cut(&mesh, &triangles, &vertex_values)?;
    let points: usize = parts.iter().map(|part| part.points.len()).sum();
    if points > mesh.topology.points() {
        writing.warn(format!(
            "{} points became {points}, because in glTF a point has one object, \
             and one value of each vertex attribute",
            mesh.topology.points()
        ));
    }

    let mut builder = Builder::default();
    let (mut meshes, mut nodes) = (Vec::new(), Vec::new());
    for part in &parts {
        let mut node = json!({"mesh": meshes.len()});
        let mut mesh = json!({"primitives": builder.add_part(part, &attributes)?});
        if let Some(name) = part.name {
            (node["name"], mesh["name"]) = (name.into(), name.into());
        }
        nodes.push(node);
        meshes.push(mesh);
    }
    let mut root = json!({"asset": {"version": "2.0", "generator": "kernbind"}});
    if !nodes.is_empty() {
        root["scene"] = 0.into();
        root["scenes"] = json!([{"nodes": Vec::from_iter(0..nodes.len())}]);
        root["nodes"] = nodes.into();
        root["meshes"] = meshes.into();
        root["accessors"] = builder.accessors.into();
        root["bufferViews"] = builder.views.into();
        root["buffers"] = json!([{"byteLength": builder.buffer.len()}]);
        if writing.format == Format::Gltf {
            root["buffers"][0]["uri"] = buffers::encode(&builder.buffer).into();
        }
    }
    if !materials.is_empty() {
        root["materials"] = materials.iter().map(|name| json!({"name": name})).collect();
    }
    match writing.format {
        Format::Glb => container::write(output, root.to_string().into(), &builder.buffer),
        _ => Ok(writeln!(output, "{root:#}")?),
    }
}

/// All that glTF can hold of the points and vertices. The rest is noted.
fn attributes(mesh: &Mesh, positions: Array, writing: &mut Writing) -> Result<Vec<Attribute>> {
    let labels = ["object", "material"].map(|name| parts::labels(mesh, name));
    let mut fields = Vec::new();
    for field in &mesh.fields {
        if matches!(field.class, Class::Point | Class::Vertex)
            && field.array().is_some()
            && (1..=4).contains(&field.tuple_size())
        {
            fields.push(field);
        } else if !labels.iter().flatten().any(|&it| std::ptr::eq(it, field)) {
            writing.leave_out(field.label());
        }
    }
    fields.retain(|field| (field.class, field.name.as_str()) != (Class::Point, "P"));
    // Of two with one name, a new one wins, and then the vertices'.
    fields.sort_by_key(|field| (field.source.is_some(), field.class == Class::Point));
    let mut attributes = vec![Attribute {
        semantic: "POSITION".to_owned(),
        class: Class::Point,
        array: positions,
    }];
    let mut add = |semantic: String, class, array| {
        attributes.push(Attribute {
            semantic,
            class,
            array,
        });
    };
    let mut taken = std::collections::HashSet::new();
    fields.retain(|field| {
        let is_first = taken.insert(&field.name);
        if !is_first {
            writing.leave_out(format!("the {} {}", field.class, field.label()));
        }
        is_first
    });
    let mut take = |name: &str, fits: &dyn Fn(&Field) -> bool| {
        let place = (fields.iter()).position(|field| field.name == name && fits(field))?;
        Some(fields.remove(place))
    };
    let floats = |field: &Field, writing: &mut Writing| {
        (depth::store(field, None, &[Scalar::F32], writing)?).tuples(field.tuple_size())
    };

    for (name, semantic, width) in [("N", "NORMAL", 3), ("tangent", "TANGENT", 4)] {
        if let Some(field) = take(name, &|field| field.tuple_size() == width) {
            add(semantic.to_owned(), field.class, floats(field, writing)?);
        }
    }
    for set in 0.. {
        let Some(field) = take(&set_name("uv", set), &|it| matches!(it.tuple_size(), 2 | 3)) else {
            break;
        };
        let (all, width) = (floats(field, writing)?, field.tuple_size());
        if width == 3 && all.as_slice::<f32>()?.chunks(3).any(|uvw| uvw[2] != 0.0) {
            writing.leave_out(format!("the third component of {}", field.label()));
        }
        let mut pairs = strided::pick(&all, width, &[0, 1])?.tuples(2)?;
        // In glTF, v points down.
        (pairs.as_mut_slice::<f32>()?.chunks_mut(2)).for_each(|uv| uv[1] = 1.0 - uv[1]);
        add(format!("TEXCOORD_{set}"), field.class, pairs);
    }
    for set in 0.. {
        let Some(color) = take(&set_name("Cd", set), &|field| field.tuple_size() >= 3) else {
            break;
        };
        let mut array = floats(color, writing)?;
        let completes =
            |it: &Field| it.class == color.class && [color.tuple_size(), it.tuple_size()] == [3, 1];
        if let Some(alpha) = take(&set_name("alpha", set), &completes) {
            let alpha = floats(alpha, writing)?;
            let pairs = (array.as_slice::<f32>()?.chunks(3)).zip(alpha.as_slice::<f32>()?);
            let joined = pairs.flat_map(|(rgb, &alpha)| [rgb[0], rgb[1], rgb[2], alpha]);
            array = Array::vector(joined.collect())?.tuples(4)?;
        }
        add(format!("COLOR_{set}"), color.class, array);
    }
    for field in fields {
        let numbers = field.numbers()?;
        let has_type = TYPES.iter().any(|&(scalar, _)| scalar == numbers.scalar());
        let array = match has_type && !field.normalized {
            true => numbers.clone().tuples(field.tuple_size())?,
            false => floats(field, writing)?,
        };
        let is_long = |[low, high]: [f64; 2]| high.max(-low) > f64::from(1 << 24);
        if numbers.needs_doubles()
            || !numbers.scalar().is_float() && numbers.range().is_some_and(is_long)
        {
            writing.leave_out(format!("the last digits of {}", field.label()));
        }
        add(format!("_{}", field.name), field.class, array);
    }
    Ok(attributes)
}

/// The one buffer, and what describes it.
#[derive(Default)]
struct Builder {
    buffer: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Builder {
    /// Returns the part's primitives.
    fn add_part(&mut self, part: &Part, attributes: &[Attribute]) -> Result<Vec<Value>> {
        let mut accessors = Map::new();
        for attribute in attributes {
            let picks = match attribute.class {
                Class::Vertex => &part.vertices,
                _ => &part.points,
            };
            let (all, semantic) = (&attribute.array, attribute.semantic.as_str());
            let width = all.row_len();
            let array = all.gather(&[picks.len(), width], width, picks.iter().copied())?;
            // An object that came without directions has zeros, which are not allowed.
            if matches!(semantic, "NORMAL" | "TANGENT") && array.range() == Some([0.0; 2]) {
                continue;
            }
            let number = self.add_accessor(array.clone(), FOR_ATTRIBUTES)?;
            if semantic == "POSITION" {
                let positions = array.as_slice::<f32>()?.as_chunks::<3>().0.iter().copied();
                for (key, pick) in [("min", f32::min as fn(_, _) -> _), ("max", f32::max)] {
                    let both = |a: [f32; 3], b: [f32; 3]| [0, 1, 2].map(|at| pick(a[at], b[at]));
                    self.accessors[number][key] = json!(positions.clone().reduce(both));
                }
            }
            accessors.insert(semantic.to_owned(), number.into());
        }
        if part.primitives.is_empty() {
            return Ok(vec![json!({"attributes": accessors, "mode": POINTS})]);
        }
        let mut primitives = Vec::new();
        for (&(material, mode), indices) in &part.primitives {
            let indices = Array::from_slice(&[indices.len()], indices)?;
            let indices = self.add_accessor(indices, FOR_INDICES)?;
            let mut primitive = json!({"attributes": accessors, "indices": indices, "mode": mode});
            if let Some(material) = material {
                primitive["material"] = material.into();
            }
            primitives.push(primitive);
        }
        Ok(primitives)
    }

    /// Returns the accessor's number.
    fn add_accessor(&mut self, mut array: Array, target: u16) -> Result<usize> {
        let (scalar, width, start) = (array.scalar(), array.row_len(), self.buffer.len());
        let length = width * scalar.size();
        // Each row must start at a multiple of 4.
        let stride = length.next_multiple_of(4);
        array.reorder(Endian::Little)?;
        for row in array.bytes().chunks(length) {
            self.buffer.extend(row);
            self.buffer.extend(&[0; 3][..stride - length]);
        }
        let mut view = json!({
            "buffer": 0,
            "byteOffset": start,
            "byteLength": self.buffer.len() - start,
            "target": target,
        });
        if stride != length {
            view["byteStride"] = stride.into();
        }
        let component = TYPES.iter().find(|&&(known, _)| known == scalar);
        let kind = ["SCALAR", "VEC2", "VEC3", "VEC4"][width - 1];
        self.accessors.push(json!({
            "bufferView": self.views.len(),
            "componentType": component.map_or(INDEX_TYPE, |&(_, number)| number),
            "count": array.rows(),
            "type": kind,
        }));
        self.views.push(view);
        Ok(self.accessors.len() - 1)
    }
}
