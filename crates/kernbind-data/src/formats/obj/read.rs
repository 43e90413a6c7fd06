//! Reading OBJ.

use std::borrow::Cow;

use kernbind_types::Scalar;

use super::labels::{groups, labels};
use super::{Remainder, Statement, Table};
use crate::read::Input;
use crate::text::{self, Lines};
use crate::{
    Array, Class, Document, Error, Field, Format, Result, Topology, formats, limits, strided,
};

/// The other statements of the format, which are kept without being understood.
const KNOWN: &str = "o g s p vp mg mtllib usemtl maplib usemap cstype deg bmat step curv curv2 surf parm trim hole scrv \
                     sp end con bevel c_interp d_interp lod shadow_obj trace_obj ctech stech";

#[derive(Default)]
struct Parser {
    positions: Vec<f64>,
    /// Red, green, blue and alpha for each point up to the last that has any.
    colors: Vec<[f32; 4]>,
    has_alpha: bool,
    weights: Vec<f32>,
    extra_counts: Vec<u8>,
    /// Three numbers for each `vt`, and for each `vn`.
    tables: [Vec<f64>; 2],
    uv_width: usize,
    /// Each vertex's point, `vt` and `vn`.
    indices: [Vec<i32>; 3],
    offsets: Vec<i32>,
    open: Vec<bool>,
    statements: Vec<Statement>,
    unknown: Option<String>,
}

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let bytes = text::read(input)?;
    let mut parser = Parser {
        offsets: vec![0],
        uv_width: 2,
        ..Parser::default()
    };
    let mut lines = Lines::new(&bytes);
    while let Some(line) = lines.next() {
        let mut line = Cow::Borrowed(line);
        let mut continued = is_continued(&line);
        while continued {
            let more = lines.next().unwrap_or_default();
            let joined = line.to_mut();
            joined.pop();
            joined.push(b' ');
            joined.extend(more);
            continued = more.ends_with(b"\\") && !more.contains(&b'#');
        }
        parser
            .read_line(&line, lines.number)
            .map_err(|error| lines.blame(error))?;
    }
    drop(bytes);
    parser.finish()
}

/// Whether a line goes on in the next. A comment or name may end in a backslash of its own, as
/// part of a Windows path or of a character in a legacy encoding.
fn is_continued(line: &[u8]) -> bool {
    matches!(
        line,
        [b'v' | b'f' | b'l', .., b'\\'] | [b'a'..=b'z', .., b' ', b'\\']
    ) && !line.contains(&b'#')
}

impl Parser {
    fn read_line(&mut self, line: &[u8], number: usize) -> Result<()> {
        let mut words = text::data_words(line);
        match words.next().unwrap_or_default() {
            b"v" | b"V" => self.read_point(words)?,
            b"vt" | b"VT" => {
                let (numbers, count) =
                    numbers(words, &[1, 2, 3], "a texture coordinate is `vt u v`")?;
                self.tables[0].extend(&numbers[..3]);
                self.uv_width = self.uv_width.max(count);
            }
            b"vn" | b"VN" => {
                self.tables[1].extend(&numbers(words, &[3], "a normal is `vn x y z`")?.0[..3])
            }
            b"f" | b"F" | b"fo" => self.read_prim(words, false)?,
            b"l" | b"L" => self.read_prim(words, true)?,
            _ if line.is_empty() => {}
            keyword if hides_geometry(keyword) => {
                return Err(Error::damaged(format!(
                    "{} is not an OBJ statement; put plain spaces between its words",
                    text::quote(keyword)
                )));
            }
            keyword => {
                if !keyword.is_empty()
                    && !KNOWN
                        .split(' ')
                        .any(|known| keyword.eq_ignore_ascii_case(known.as_bytes()))
                {
                    self.unknown.get_or_insert_with(|| {
                        format!(
                            "line {number}: {} is not an OBJ statement",
                            text::quote(keyword)
                        )
                    });
                }
                self.statements.push(Statement {
                    points: self.positions.len() / 3,
                    prims: self.open.len(),
                    // Written near the start of a file, a NUL would make it look like UTF-16.
                    text: line.iter().copied().filter(|&byte| byte != 0).collect(),
                });
            }
        }
        Ok(())
    }

    fn read_point<'a>(&mut self, words: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        let (numbers, count) = numbers(
            words,
            &[3, 4, 6, 7],
            "a point is `v x y z`, perhaps with `r g b`",
        )?;
        let point = self.positions.len() / 3;
        self.positions.extend(&numbers[..3]);
        self.extra_counts.push(count as u8 - 3);
        let [.., a, b, c, d] = numbers.map(|number| number as f32);
        if count == 4 {
            self.weights.resize(point, 1.0);
            self.weights.push(a);
        } else if count > 4 {
            self.colors.resize(point, [1.0; 4]);
            self.colors
                .push([a, b, c, if count == 7 { d } else { 1.0 }]);
            self.has_alpha |= count == 7;
        }
        Ok(())
    }

    fn read_prim<'a>(&mut self, words: impl Iterator<Item = &'a [u8]>, open: bool) -> Result<()> {
        let defined = [&self.positions, &self.tables[0], &self.tables[1]]
            .map(|numbers| (numbers.len() / 3) as i64);
        for word in words {
            let vertex = self.indices[0].len();
            for (slot, part) in word.splitn(3, |&byte| byte == b'/').enumerate() {
                if slot > 0 && part.is_empty() {
                    continue;
                }
                let index = match text::integer(part)? {
                    index @ 1.. => index - 1,
                    index if index < 0 && index >= -defined[slot] => defined[slot] + index,
                    _ => {
                        return Err(Error::damaged(format!(
                            "{} refers to nothing; OBJ counts from 1",
                            text::quote(word)
                        )));
                    }
                };
                self.indices[slot].resize(vertex, -1);
                self.indices[slot].push(index.min(i32::MAX.into()) as i32);
            }
        }
        limits::check_count(self.indices[0].len(), limits::ELEMENTS, "vertices")?;
        self.offsets.push(self.indices[0].len() as i32);
        self.open.push(open);
        Ok(())
    }

    fn finish(mut self) -> Result<Document> {
        let mut document = Document::default();
        let (points, prims) = (self.positions.len() / 3, self.open.len());
        match self.unknown {
            Some(unknown) if points == 0 => {
                return Err(Error::damaged(format!(
                    "this is not a Wavefront OBJ file: {unknown}"
                )));
            }
            Some(unknown) => document
                .warnings
                .push(format!("{unknown}; such lines are kept but not understood")),
            None if points == 0 => document.warnings.push("the file has no points".to_owned()),
            None => {}
        }
        let [vertex_points, uv_indices, normal_indices] = self.indices;
        let topology = Topology::new(points, self.offsets, vertex_points)?.with_open(self.open);
        let positions = Array::from_vec(&[points, 3], self.positions)?;
        let mut fields = vec![Field::new(
            "P",
            Class::Point,
            positions.convert(if positions.needs_doubles() {
                Scalar::F64
            } else {
                Scalar::F32
            })?,
        )];
        if !self.colors.is_empty() {
            self.colors.resize(points, [1.0; 4]);
            let colors = Array::vector(self.colors.into_flattened())?;
            fields.push(Field::new(
                "Cd",
                Class::Point,
                strided::pick(&colors, 4, &[0, 1, 2])?,
            ));
            if self.has_alpha {
                fields.push(Field::new(
                    "alpha",
                    Class::Point,
                    strided::pick(&colors, 4, &[3])?.tuples(1)?,
                ));
            }
        }
        if !self.weights.is_empty() {
            self.weights.resize(points, 1.0);
            fields.push(Field::new("Pw", Class::Point, Array::vector(self.weights)?));
        }

        let [uvs, normals] = self.tables;
        let uvs = strided::pick(&Array::vector(uvs)?, 3, &[0, 1, 2][..self.uv_width])?;
        let normals = Array::vector(normals)?.tuples(3)?;
        let uvs = Table::new(uvs, uv_indices, &topology, "vt", &mut document.warnings)?;
        let normals = Table::new(
            normals,
            normal_indices,
            &topology,
            "vn",
            &mut document.warnings,
        )?;
        if let Some(picks) = normals.point_picks(&topology) {
            fields.push(Field::new("N", Class::Point, normals.select(&picks)?));
        } else if !normals.indices.is_empty() {
            fields.push(Field::new(
                "N",
                Class::Vertex,
                normals.select(&normals.indices)?,
            ));
        }
        if !uvs.indices.is_empty() {
            fields.push(Field::new("uv", Class::Vertex, uvs.select(&uvs.indices)?));
        }
        fields.extend(labels(&self.statements, prims)?);
        let groups = groups(&self.statements, prims)?;
        let has_unread_groups = groups.is_none();
        if has_unread_groups {
            document
                .warnings
                .push("its groups are kept, but are too many for kernels to read".to_owned());
        }
        fields.extend(groups.into_iter().flatten());

        document.fields = fields
            .into_iter()
            .map(|field| field.stored_in(Format::Obj))
            .collect();
        document.topology = Some(topology.clone());
        let fields = document.fields.clone();
        let remainder = Remainder {
            topology,
            fields,
            positions,
            extra_counts: self.extra_counts,
            tables: [uvs, normals],
            statements: self.statements,
            has_unread_groups,
        };
        document.remainder = formats::Remainder::Obj(remainder).into();
        Ok(document)
    }
}

/// Whether an unknown word is a point or face with something stuck to it, such as a no-break
/// space. Passing over it would shift every later index.
fn hides_geometry(word: &[u8]) -> bool {
    let letters = word
        .iter()
        .skip_while(|byte| !byte.is_ascii_graphic())
        .take_while(|byte| byte.is_ascii_alphabetic());
    matches!(
        &letters.copied().collect::<Vec<_>>()[..],
        b"v" | b"vt" | b"vn" | b"f" | b"l"
    )
}

/// The rest of a line, which must be one of the `allowed` counts of numbers.
fn numbers<'a>(
    words: impl Iterator<Item = &'a [u8]>,
    allowed: &[usize],
    form: &str,
) -> Result<([f64; 7], usize)> {
    let (mut numbers, mut count) = ([0.0; 7], 0);
    for word in words {
        numbers[count.min(6)] = text::real(word)?;
        count += 1;
    }
    if !allowed.contains(&count) {
        return Err(Error::damaged(format!(
            "{form}, but this line has {count} numbers"
        )));
    }
    Ok((numbers, count))
}

impl Table {
    fn new(
        tuples: Array,
        mut indices: Vec<i32>,
        topology: &Topology,
        keyword: &str,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        match indices.iter().max() {
            None => {}
            Some(_) if tuples.is_empty() => {
                warnings.push(format!(
                    "faces refer to `{keyword}` lines, but there are none"
                ));
                indices.clear();
            }
            Some(&last) if last as usize >= tuples.rows() => {
                let (wanted, present) = (i64::from(last) + 1, tuples.rows());
                return Err(Error::damaged(format!(
                    "a face uses `{keyword}` {wanted}, but there are only {present}"
                )));
            }
            Some(_) => indices.resize(topology.vertices(), -1),
        }
        Ok(Self { tuples, indices })
    }

    /// Each point's tuple, if no point has two.
    fn point_picks(&self, topology: &Topology) -> Option<Vec<i32>> {
        if self.indices.is_empty() {
            let one_each = self.tuples.rows() == topology.points() && topology.points() > 0;
            return one_each.then(|| (0..topology.points() as i32).collect());
        }
        let mut picks = vec![-1; topology.points()];
        let tuples = self.tuples.as_slice::<f64>().ok()?.as_chunks::<3>().0;
        for (&point, &index) in topology
            .vertex_points()
            .iter()
            .zip(&self.indices)
            .filter(|(_, index)| **index >= 0)
        {
            let old = std::mem::replace(&mut picks[point as usize], index);
            if old >= 0 && old != index && tuples[old as usize] != tuples[index as usize] {
                return None;
            }
        }
        Some(picks)
    }

    fn select(&self, picks: &[i32]) -> Result<Array> {
        let width = self.tuples.row_len();
        self.tuples.convert(Scalar::F32)?.gather(
            &[picks.len(), width],
            width,
            picks.iter().map(|&pick| pick as usize),
        )
    }
}
