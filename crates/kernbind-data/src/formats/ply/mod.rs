//! PLY meshes and point clouds: tables of typed columns, as text or binary.

mod header;
mod read;
mod table;
mod write;

pub use read::read;
pub use write::write;

use crate::number::Endian;
use crate::text;
use table::Table;

/// The attributes that PLY spells as several properties.
const TUPLES: [(&str, &[&str]); 3] = [
    ("P", &["x", "y", "z"]),
    ("N", &["nx", "ny", "nz"]),
    ("Cd", &["red", "green", "blue"]),
];
/// Starts a comment that names any other tuple and its properties.
const TUPLE_COMMENT: &str = "comment kernbind tuple";
const CORNER_NAMES: [&str; 2] = ["vertex_indices", "vertex_index"];
/// The face list in which MeshLab keeps two texture coordinates for each corner.
const CORNER_UVS: &str = "texcoord";

/// The file's layout, and the elements besides vertices and faces.
#[derive(Clone, Debug)]
pub struct Remainder {
    /// The byte order, or `None` for text.
    endian: Option<Endian>,
    comments: Vec<Vec<u8>>,
    /// Every element in order. The columns of `vertex` and `face` are empty.
    tables: Vec<Table>,
}

impl Remainder {
    pub fn contents(&self) -> Vec<String> {
        let others = self
            .tables
            .iter()
            .filter(|table| table.class().is_none() && table.rows > 0);
        others
            .map(|table| format!("the element {}", text::quote(table.name.as_bytes())))
            .collect()
    }
}
