//! Writing OBJ.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;

use kernbind_types::Scalar;

use super::{LABELS, Remainder, Table};
use crate::mesh::Mesh;
use crate::writing::Writing;
use crate::{Array, Class, Document, Field, Result, Topology, Values, formats, text};

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let mut mesh = Mesh::of(document)?;
    mesh.positions()?;
    let source = match &*document.remainder {
        formats::Remainder::Obj(source) if source.topology == mesh.topology => Some(source),
        _ => None,
    };
    if source.is_none() {
        mesh.adapt(false, 2, writing)?;
    }
    mesh.join_uv()?;
    let mut writer = Writer::new(output, mesh, source, writing)?;
    for statement in source.iter().flat_map(|source| &source.statements) {
        let rewritten = writer
            .labels
            .iter()
            .any(|(keyword, _)| statement.is(keyword))
            || writer.groups.is_some() && statement.is("g");
        if !rewritten {
            writer.write_up_to(statement.points, statement.prims)?;
            writer.line.extend(&statement.text);
            writer.end_line()?;
        }
    }
    writer.write_up_to(writer.topology.points(), writer.topology.prims())?;
    writer.write_tables()
}

struct Writer<'a> {
    output: &'a mut dyn Write,
    line: Vec<u8>,
    topology: Topology,
    positions: Array,
    /// The source's positions, for those that have not moved.
    exact: Option<&'a [f64]>,
    /// What follows the position on each `v` line.
    extras: Vec<Array>,
    /// How many of those numbers each point had in the source, if none has changed.
    extra_counts: Option<&'a [u8]>,
    tables: [Option<Table>; 2],
    /// The `o`, `usemtl` and `g` statements that cannot be copied from the source.
    labels: Vec<(&'static str, Values)>,
    groups: Option<Vec<(String, Array)>>,
    points_written: usize,
    prims_written: usize,
    tables_written: bool,
}

impl<'a> Writer<'a> {
    fn new(
        output: &'a mut dyn Write,
        mesh: Mesh,
        source: Option<&'a Remainder>,
        writing: &mut Writing,
    ) -> Result<Self> {
        let positions = floats(mesh.positions()?)?;
        let Mesh {
            topology,
            mut fields,
        } = mesh;
        let old_values: HashMap<(Class, &String), &Values> = source
            .iter()
            .flat_map(|source| &source.fields)
            .map(|old| ((old.class, &old.name), &old.values))
            .collect();
        let is_same =
            |field: &Field| old_values.get(&(field.class, &field.name)) == Some(&&field.values);
        // What has changed comes first, so that a new point `N` wins over the old vertex one.
        fields.sort_by_cached_key(is_same);
        let mut take = |classes: &[Class], name: &str, widths: Range<usize>| {
            let fits = |field: &Field| {
                classes.contains(&field.class)
                    && field.name == name
                    && widths.contains(&field.tuple_size())
            };
            let index = fields.iter().position(|field| {
                fits(field) && (field.array().is_some() != (classes == [Class::Prim]))
            })?;
            Some(fields.remove(index))
        };

        take(&[Class::Point], "P", 3..4);
        let extras = match take(&[Class::Point], "Cd", 3..5) {
            Some(color) if color.tuple_size() == 3 => {
                [Some(color), take(&[Class::Point], "alpha", 1..2)]
            }
            Some(color) => [Some(color), None],
            None => [take(&[Class::Point], "Pw", 1..2), None],
        };
        let extra_counts = source
            .filter(|_| extras.iter().flatten().all(is_same))
            .map(|source| &source.extra_counts[..]);
        let extras = extras.iter().flatten().map(floats).collect::<Result<_>>()?;

        let mut tables = [None, None];
        for (slot, (name, widths)) in [("uv", 2..4), ("N", 3..4)].into_iter().enumerate() {
            let old = source.map(|source| &source.tables[slot]);
            tables[slot] = match take(&[Class::Point, Class::Vertex], name, widths) {
                Some(field) if is_same(&field) => old.cloned(),
                Some(field) => {
                    let indices = match field.class {
                        Class::Point => topology.vertex_points().to_vec(),
                        _ => (0..topology.vertices() as i32).collect(),
                    };
                    Some(Table {
                        tuples: floats(&field)?,
                        indices,
                    })
                }
                None => old.filter(|old| old.indices.is_empty()).cloned(),
            };
        }
        let labels = LABELS
            .iter()
            .filter_map(|&(keyword, name)| Some((keyword, take(&[Class::Prim], name, 1..2)?)));
        let labels = labels
            .filter(|(_, field)| !is_same(field))
            .map(|(keyword, field)| (keyword, field.values))
            .collect();

        let is_group = |field: &Field| {
            field.class == Class::Prim
                && field.group().is_some()
                && field.array().is_some()
                && field.tuple_size() == 1
        };
        let (groups, others): (Vec<Field>, Vec<Field>) = fields.into_iter().partition(is_group);
        others
            .iter()
            .for_each(|field| writing.leave_out(format!("{} {}", field.class, field.label())));
        let old_groups = source.map_or(0, |source| {
            source.fields.iter().filter(|field| is_group(field)).count()
        });
        let changed = groups.len() != old_groups || !groups.iter().all(is_same);
        if changed && source.is_some_and(|source| source.has_unread_groups) {
            writing.warn("the new groups replace the many old ones".to_owned());
        }
        let members = |field: &Field| {
            Ok((
                text::one_word(field.group().unwrap_or_default()),
                field.numbers()?.clone(),
            ))
        };
        let groups = changed
            .then(|| groups.iter().map(members).collect::<Result<_>>())
            .transpose()?;

        Ok(Self {
            output,
            line: Vec::new(),
            topology,
            positions,
            exact: source
                .map(|source| source.positions.as_slice())
                .transpose()?,
            extras,
            extra_counts,
            tables,
            labels,
            groups,
            points_written: 0,
            prims_written: 0,
            tables_written: false,
        })
    }

    fn write_up_to(&mut self, points: usize, prims: usize) -> Result<()> {
        for point in self.points_written..points {
            self.write_point(point)?;
        }
        for prim in self.prims_written..prims {
            self.write_tables()?;
            self.write_labels(prim)?;
            self.write_prim(prim)?;
        }
        (self.points_written, self.prims_written) = (points, prims);
        Ok(())
    }

    fn write_point(&mut self, point: usize) -> Result<()> {
        self.line.push(b'v');
        for index in 3 * point..3 * point + 3 {
            self.line.push(b' ');
            match self.exact.map(|exact| exact[index]) {
                Some(exact) if f64::from(exact as f32) == self.positions.get(index) => {
                    text::push_real(&mut self.line, exact)
                }
                _ => text::push_number(&mut self.line, &self.positions, index),
            }
        }
        let mut count = 0;
        for extra in &self.extras {
            count += extra.row_len();
            if self
                .extra_counts
                .is_none_or(|counts| count <= counts[point].into())
            {
                push_row(&mut self.line, extra, point);
            }
        }
        self.end_line()
    }

    fn write_tables(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.tables_written, true) {
            return Ok(());
        }
        for (slot, keyword) in [b"vt", b"vn"].into_iter().enumerate() {
            let Some(tuples) = self.tables[slot].as_ref().map(|table| table.tuples.clone()) else {
                continue;
            };
            for row in 0..tuples.rows() {
                self.line.extend(keyword);
                push_row(&mut self.line, &tuples, row);
                self.end_line()?;
            }
        }
        Ok(())
    }

    fn write_labels(&mut self, prim: usize) -> Result<()> {
        for (keyword, values) in &self.labels {
            let label = values.string(prim);
            if label
                != prim
                    .checked_sub(1)
                    .and_then(|previous| values.string(previous))
            {
                let label = label
                    .unwrap_or("default")
                    .replace(|letter: char| letter.is_control(), "_");
                writeln!(self.output, "{keyword} {}", label.trim_end_matches('\\'))?;
            }
        }
        let Some(groups) = &self.groups else {
            return Ok(());
        };
        let is_in = |members: &Array, prim: usize| members.get(prim) != 0.0;
        if groups
            .iter()
            .any(|(_, members)| is_in(members, prim) != (prim > 0 && is_in(members, prim - 1)))
        {
            let names = groups.iter().filter(|(_, members)| is_in(members, prim));
            writeln!(
                self.output,
                "g{}",
                names.flat_map(|(name, _)| [" ", name]).collect::<String>()
            )?;
        }
        Ok(())
    }

    fn write_prim(&mut self, prim: usize) -> Result<()> {
        let open = self.topology.is_open(prim);
        self.line.push(if open { b'l' } else { b'f' });
        let offsets = self.topology.offsets();
        for vertex in offsets[prim] as usize..offsets[prim + 1] as usize {
            self.line.push(b' ');
            text::push_integer(&mut self.line, self.topology.vertex_points()[vertex] + 1);
            let index = |slot: usize| {
                self.tables[slot]
                    .as_ref()?
                    .indices
                    .get(vertex)
                    .filter(|&&index| index >= 0)
            };
            let indices = [index(0), index(1).filter(|_| !open)];
            for index in &indices[..indices
                .iter()
                .rposition(Option::is_some)
                .map_or(0, |last| last + 1)]
            {
                self.line.push(b'/');
                index
                    .iter()
                    .for_each(|&index| text::push_integer(&mut self.line, index + 1));
            }
        }
        self.end_line()
    }

    fn end_line(&mut self) -> Result<()> {
        self.line.push(b'\n');
        self.output.write_all(&self.line)?;
        self.line.clear();
        Ok(())
    }
}

/// The field's numbers as floats, or as doubles if they are.
fn floats(field: &Field) -> Result<Array> {
    field.numbers_as(if field.numbers()?.scalar() == Scalar::F64 {
        Scalar::F64
    } else {
        Scalar::F32
    })
}

fn push_row(line: &mut Vec<u8>, array: &Array, row: usize) {
    let width = array.row_len();
    for index in row * width..(row + 1) * width {
        line.push(b' ');
        text::push_number(line, array, index);
    }
}
