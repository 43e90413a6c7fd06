//! The list of primitives: runs of polygons, and records of every other kind.

use std::collections::BTreeMap;

use super::{check_length, halves, string};
use crate::formats::tree::{Node, list};
use crate::limits::Growth;
use crate::{Array, Error, Result, Topology};

/// A primitive that is not a polygon.
#[derive(Clone, Debug)]
pub struct Record {
    pub kind: String,
    pub body: Node,
}

/// The primitives of a file, in order.
#[derive(Default)]
pub struct Primitives {
    pub offsets: Vec<i32>,
    /// The file's numbers for the vertices of each primitive, joined.
    pub vertices: Vec<usize>,
    pub open: Vec<bool>,
    pub records: BTreeMap<usize, Record>,
    /// The most primitives and vertices that there can be.
    most: [usize; 2],
}

impl Primitives {
    pub fn read(entries: &[Node], prims: usize, vertices: usize, file_bytes: u64) -> Result<Self> {
        let mut repeated = 0_usize;
        let mut list = Self {
            offsets: vec![0],
            most: [prims, vertices],
            ..Self::default()
        };
        for entry in entries {
            let (header, body) = halves(entry)?;
            match string(header, "type")? {
                "Polygon_run" | "p_r" => list.read_polygons(body, false)?,
                "PolygonCurve_run" | "c_r" => list.read_polygons(body, true)?,
                "run" => {
                    let (kind, varying) = (
                        string(header, "runtype")?,
                        header.require("varyingfields")?.items(),
                    );
                    let uniform = header.get("uniformfields").map_or(&[][..], Node::items);
                    // Each primitive gets its own copy of what the run says once.
                    let each = kind.len()
                        + varying
                            .iter()
                            .chain(uniform)
                            .map(Node::weight)
                            .sum::<usize>();
                    repeated = repeated.saturating_add(each.saturating_mul(body.items().len()));
                    Growth::PLAIN.check(repeated, file_bytes)?;
                    for values in body.items() {
                        let own = varying
                            .iter()
                            .zip(expand(values))
                            .flat_map(|(key, value)| [key.clone(), value]);
                        list.read_one(kind, own.chain(uniform.iter().cloned()).collect())?;
                    }
                }
                kind => list.read_one(kind, body.clone())?,
            }
        }
        check_length(list.open.len(), prims)?;
        check_length(list.vertices.len(), vertices)?;
        Ok(list)
    }

    fn read_polygons(&mut self, body: &Node, open: bool) -> Result<()> {
        let either = |long, short| {
            if body.get(long).is_some() {
                long
            } else {
                short
            }
        };
        let mut next = body.count(either("startvertex", "s_v"))?;
        let runs: Vec<[i32; 2]> = match body.get(either("nvertices_rle", "r_v")) {
            Some(runs) => runs.integers()?.as_chunks().0.to_vec(),
            None => body
                .require(either("nvertices", "n_v"))?
                .integers()?
                .into_iter()
                .map(|size| [size, 1])
                .collect(),
        };
        for [size, repeat] in runs {
            let size = size.max(0) as usize;
            for _ in 0..repeat {
                self.push(next..next + size, open)?;
                next += size;
            }
        }
        Ok(())
    }

    fn read_one(&mut self, kind: &str, body: Node) -> Result<()> {
        let vertices = body.get("vertex").map_or(Ok(Vec::new()), Node::integers)?;
        let closed = kind == "Poly" && body.get("closed").and_then(Node::as_f64) != Some(0.0);
        if kind != "Poly" {
            self.records.insert(
                self.open.len(),
                Record {
                    kind: kind.to_owned(),
                    body,
                },
            );
        }
        self.push(vertices.into_iter().map(|vertex| vertex as usize), !closed)
    }

    fn push(&mut self, vertices: impl ExactSizeIterator<Item = usize>, open: bool) -> Result<()> {
        if self.open.len() >= self.most[0] || self.vertices.len() + vertices.len() > self.most[1] {
            return Err(Error::damaged(
                "there are more primitives or vertices than the file's counts say",
            ));
        }
        self.vertices.extend(vertices);
        self.offsets.push(self.vertices.len() as i32);
        self.open.push(open);
        Ok(())
    }
}

/// The items of a list, whether it is packed or not.
fn expand(node: &Node) -> Vec<Node> {
    match node {
        Node::Packed(array) if array.scalar().is_float() => (0..array.len())
            .map(|index| array.get(index).into())
            .collect(),
        Node::Packed(array) => (0..array.len())
            .map(|index| Node::Integer(array.get(index) as i64))
            .collect(),
        _ => node.items().to_vec(),
    }
}

pub fn write(topology: &Topology, records: &BTreeMap<usize, Record>) -> Result<Node> {
    let (offsets, mut entries, mut prim) = (topology.offsets(), Vec::new(), 0);
    while prim < topology.prims() {
        let mut first_vertex = offsets[prim] as usize;
        if let Some(Record { kind, body }) = records.get(&prim) {
            let vertices = body
                .get("vertex")
                .map(|old| renumber(old, &mut first_vertex));
            entries.push(list![
                list!["type", kind.as_str()],
                body.with("vertex", vertices)
            ]);
            prim += 1;
            continue;
        }
        let (first, open) = (prim, topology.is_open(prim));
        let mut runs: Vec<[i32; 2]> = Vec::new();
        while prim < topology.prims()
            && topology.is_open(prim) == open
            && !records.contains_key(&prim)
        {
            let size = offsets[prim + 1] - offsets[prim];
            match runs.last_mut() {
                Some([same, repeat]) if *same == size => *repeat += 1,
                _ => runs.push([size, 1]),
            }
            prim += 1;
        }
        let body = list![
            "startvertex",
            first_vertex,
            "nprimitives",
            prim - first,
            "nvertices_rle",
            Array::vector(runs.into_flattened())?
        ];
        entries.push(list![
            list![
                "type",
                if open {
                    "PolygonCurve_run"
                } else {
                    "Polygon_run"
                }
            ],
            body
        ]);
    }
    Ok(entries.into())
}

/// The same nesting of vertices, numbered from `next`.
fn renumber(vertices: &Node, next: &mut usize) -> Node {
    match vertices {
        Node::List(_) | Node::Packed(_) => expand(vertices)
            .iter()
            .map(|item| renumber(item, next))
            .collect(),
        _ => std::mem::replace(next, *next + 1).into(),
    }
}
