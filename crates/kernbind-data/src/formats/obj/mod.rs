//! Wavefront OBJ. Points keep their order and are never split; texture coordinates and normals
//! keep their own tables.

mod labels;
mod read;
mod write;

pub use read::read;
pub use write::write;

use crate::{Array, Field, Topology};

/// The statements that give faces a string, and the attribute that holds it.
const LABELS: [(&str, &str); 2] = [("o", "object"), ("usemtl", "material")];

/// The file as it was read, so that whatever has not changed is written as it came.
#[derive(Debug)]
pub struct Remainder {
    topology: Topology,
    fields: Vec<Field>,
    /// The positions with all their digits.
    positions: Array,
    /// How many numbers followed each position. Blender gives colours only to some objects.
    extra_counts: Vec<u8>,
    /// The `vt` and the `vn` lines.
    tables: [Table; 2],
    statements: Vec<Statement>,
    /// Whether the groups were too many to become fields.
    has_unread_groups: bool,
}

/// Tuples, and which of them each vertex uses.
#[derive(Clone, Debug)]
struct Table {
    tuples: Array,
    /// -1 for a vertex that has none. Empty if none has.
    indices: Vec<i32>,
}

/// Any line but a point, face or polyline, and how many of those came before it.
#[derive(Debug)]
struct Statement {
    points: usize,
    prims: usize,
    text: Vec<u8>,
}

impl Statement {
    fn is(&self, keyword: &str) -> bool {
        crate::text::words(&self.text)
            .next()
            .is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))
    }
}

impl Remainder {
    pub fn contents(&self) -> Vec<String> {
        let kinds = [
            ("mtllib", "the material library"),
            ("curv", "curves"),
            ("surf", "free-form surfaces"),
        ];
        let present = kinds.iter().filter(|(keyword, _)| {
            self.statements
                .iter()
                .any(|statement| statement.is(keyword))
        });
        let groups = self.has_unread_groups.then_some("groups");
        present
            .map(|&(_, what)| what)
            .chain(groups)
            .map(str::to_owned)
            .collect()
    }
}
