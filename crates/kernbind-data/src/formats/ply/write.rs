//! Writing PLY: in the layout of the source if that was PLY, and otherwise as binary.

use std::io::Write;

use kernbind_types::Scalar;

use super::table::{Column, List, Table};
use super::{CORNER_NAMES, CORNER_UVS, Remainder, TUPLE_COMMENT, TUPLES, header};
use crate::mesh::{Mesh, UV_NAMES};
use crate::number::{Endian, bounds};
use crate::writing::Writing;
use crate::{
    Array, Class, Document, Field, Format, Result, Values, depth, formats, limits, strided, text,
};

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let mut mesh = Mesh::of(document)?;
    let Remainder {
        endian,
        mut comments,
        mut tables,
    } = match &*document.remainder {
        formats::Remainder::Ply(file) => file.clone(),
        _ => {
            mesh.positions()?;
            Remainder {
                endian: Some(Endian::Little),
                comments: Vec::new(),
                tables: Vec::new(),
            }
        }
    };
    mesh.adapt(false, usize::MAX, writing)?;
    for (name, class, rows) in [
        ("vertex", Class::Point, mesh.topology.points()),
        ("face", Class::Prim, mesh.topology.prims()),
    ] {
        let index = tables.iter().position(|table| table.class() == Some(class));
        if class == Class::Prim && rows == 0 {
            index.into_iter().for_each(|index| tables[index].rows = 0);
            continue;
        }
        let index = index.unwrap_or_else(|| {
            tables.push(Table {
                name: name.to_owned(),
                rows,
                columns: Vec::new(),
            });
            tables.len() - 1
        });
        let old = std::mem::take(&mut tables[index].columns);
        let mut builder = Builder {
            old,
            columns: Vec::new(),
            comments: &mut comments,
            writing,
        };
        if class == Class::Prim {
            builder.add_faces(&mesh)?;
        }
        let mut fields: Vec<&Field> = mesh
            .fields
            .iter()
            .filter(|field| field.class == class)
            .collect();
        // Some readers take the first three properties as the position.
        fields.sort_by_key(|field| field.name != "P");
        fields
            .into_iter()
            .try_for_each(|field| builder.add(field))?;
        (tables[index].rows, tables[index].columns) = (rows, builder.finish());
    }
    for field in &mesh.fields {
        if !matches!(field.class, Class::Point | Class::Prim) && !is_corner_uv(field) {
            writing.leave_out(format!("{} {}", field.class, field.label()));
        }
    }
    header::write(output, endian, &comments, &tables)?;
    tables
        .iter()
        .try_for_each(|table| table.write(output, endian))
}

fn is_corner_uv(field: &Field) -> bool {
    field.class == Class::Vertex
        && field.name == "uv"
        && field.array().is_some()
        && field.tuple_size() >= 2
}

/// Gathers the columns of one element.
struct Builder<'a> {
    /// The layout that the source had.
    old: Vec<Column>,
    columns: Vec<Column>,
    comments: &'a mut Vec<Vec<u8>>,
    writing: &'a mut Writing,
}

impl Builder<'_> {
    fn add_faces(&mut self, mesh: &Mesh) -> Result<()> {
        let old = self
            .old
            .iter()
            .find(|column| CORNER_NAMES.contains(&column.name.as_str()));
        let name = old
            .map_or(CORNER_NAMES[0], |column| &column.name)
            .to_owned();
        let scalar = old
            .map(|column| column.items.scalar())
            .filter(|&scalar| bounds(scalar)[1] >= mesh.topology.points() as f64);
        if let Values::List { offsets, items } = mesh.topology.field("primpoints")?.values {
            self.push(
                &name,
                items.convert(scalar.unwrap_or(Scalar::I32))?,
                Some((&offsets, 1)),
            )?;
            if let Some(uv) = mesh.fields.iter().find(|field| is_corner_uv(field)) {
                let (stored, width) = (self.store(uv)?, uv.tuple_size());
                if width > 2 && strided::pick(&stored, width, &[2])?.range() != Some([0.0; 2]) {
                    self.writing.leave_out("the third component of `uv`");
                }
                self.push(
                    CORNER_UVS,
                    strided::pick(&stored, width, &[0, 1])?,
                    Some((&offsets, 2)),
                )?;
            }
        }
        Ok(())
    }

    fn add(&mut self, field: &Field) -> Result<()> {
        let width = field.tuple_size();
        let columns = self.columns.len() + if field.array().is_some() { width } else { 1 };
        limits::check_count(columns, limits::PROPERTIES, "properties")?;
        let name = text::one_word(&field.name);
        match &field.values {
            Values::Text { .. } => self.writing.leave_out(field.label()),
            Values::List { offsets, .. } => {
                let items = self.store(field)?;
                self.push(&name, items, Some((offsets, width)))?;
            }
            Values::Array(_) | Values::Lazy(_) => {
                let stored = self.store(field)?;
                let standard = TUPLES
                    .iter()
                    .find(|(known, parts)| *known == name && parts.len() == width);
                let parts: Vec<String> = match (standard, name.as_str(), width) {
                    (Some((_, parts)), ..) => parts.iter().map(|&part| part.to_owned()).collect(),
                    (_, "Cd", 4) => ["red", "green", "blue", "alpha"].map(String::from).into(),
                    (_, "uv", 2) if field.class == Class::Point => {
                        UV_NAMES[0].map(String::from).into()
                    }
                    (_, "uv", 3) if field.class == Class::Point => {
                        ["s", "t", "uv_2"].map(String::from).into()
                    }
                    (.., 1) => vec![name.clone()],
                    _ => (0..width).map(|index| format!("{name}_{index}")).collect(),
                };
                let mut written = Vec::new();
                for (index, part) in parts.iter().enumerate() {
                    written.push(self.push(
                        part,
                        strided::pick(&stored, width, &[index])?,
                        None,
                    )?);
                }
                if width > 1 && (standard.is_none() || written != parts) {
                    self.comments
                        .push(format!("{TUPLE_COMMENT} {name} {}", written.join(" ")).into_bytes());
                }
            }
        }
        Ok(())
    }

    fn store(&mut self, field: &Field) -> Result<Array> {
        let from_ply = field
            .source
            .as_ref()
            .is_some_and(|source| source.format == Format::Ply);
        // Viewers expect colours as bytes.
        if field.name == "Cd" && !from_ply && field.numbers()?.scalar().is_float() {
            let field = Field {
                source: None,
                ..field.clone()
            };
            return depth::store(&field, None, &[Scalar::U8], self.writing);
        }
        depth::store(
            field,
            None,
            &header::TYPES.map(|(scalar, _)| scalar),
            self.writing,
        )
    }

    /// Adds a column and returns its name. A list has its offsets and the numbers in each entry.
    fn push(&mut self, name: &str, items: Array, list: Option<(&Array, usize)>) -> Result<String> {
        let mut name = name.to_owned();
        while self.columns.iter().any(|column| column.name == name) {
            name.push('_');
        }
        let old = self
            .old
            .iter()
            .find(|column| column.name == name)
            .and_then(|column| column.list.as_ref());
        let list = list.map(|(offsets, width)| -> Result<List> {
            let offsets = offsets.map(Scalar::I32, |_, ends| {
                ends.iter_mut().for_each(|end| *end *= width as f64)
            })?;
            let longest = offsets
                .as_slice::<i32>()?
                .windows(2)
                .map(|ends| ends[1] - ends[0])
                .max()
                .unwrap_or(0);
            let count = old.map_or(Scalar::U8, |list| list.count);
            Ok(List {
                count: if f64::from(longest) <= bounds(count)[1] {
                    count
                } else {
                    Scalar::I32
                },
                offsets,
            })
        });
        self.columns.push(Column {
            name: name.clone(),
            items,
            list: list.transpose()?,
        });
        Ok(name)
    }

    /// The columns in their old order, then the new ones.
    fn finish(mut self) -> Vec<Column> {
        let place = |column: &Column| {
            self.old
                .iter()
                .position(|old| old.name == column.name)
                .unwrap_or(usize::MAX)
        };
        self.columns.sort_by_cached_key(place);
        self.columns
    }
}
