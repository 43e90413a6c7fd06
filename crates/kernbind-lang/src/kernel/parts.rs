//! A `vdb`, and a binding with `bvh` or `pointbvh`, has further bindings for the parts of its index, which no text names.

use kernbind_types::Scalar;

use super::binding::{Binding, Class, Kind, Tuple, ValueType};

/// What a binding's tree holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// The faces of its mesh, as triangles.
    Faces,
    /// Its points.
    Points,
}

/// Data that comes with a binding's own. `library/bvh.h` says how the parts of a tree lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The boxes of eight children for each inner node.
    Nodes,
    /// Eight points or triangles for each leaf.
    Leaves(Search),
    /// The points and the primitive of each triangle.
    Triangles,
    /// Where each slot of a grid starts among its points. `library/neighbours.h` says how a grid lies.
    Starts,
    /// A grid's points.
    Sorted,
    /// A grid's cells in a unit of length.
    Scale,
    /// The elements of a launch that searches, with those that are near one another together.
    Order,
    /// Where each voxel of a VDB is, and whether it is active. `templates/vdb.cl` says how that lies.
    Index,
    /// The first voxel of each of its leaves. It is bound only if those are what the kernel runs over.
    Origins,
}

/// A method that searches. Its function in the library takes the tree first.
pub(crate) struct Query {
    pub name: &'static str,
    /// Each way to call it. An argument with `&` is filled.
    pub forms: &'static [&'static str],
    /// Whether it has a twin that ends in `_max`, and takes a radius after the position.
    pub has_limit: bool,
}

const fn query(name: &'static str, forms: &'static [&'static str], has_limit: bool) -> Query {
    Query {
        name,
        forms,
        has_limit,
    }
}

impl Query {
    /// Whether its function takes `part`.
    pub fn takes(&self, part: Part) -> bool {
        match part {
            Part::Starts | Part::Sorted | Part::Scale => matches!(self.name, "query" | "next"),
            _ => part != Part::Order,
        }
    }
}

const OF_FACES: &[Query] = &[
    query("minpos", &["p"], true),
    query("xyzdist", &["p", "p, &prim, &uv"], true),
    query("intersect", &["origin, ray, &hit, &uv"], false),
    query("inside", &["p"], false),
];

const OF_POINTS: &[Query] = &[
    query("minpos", &["p"], true),
    query("nearpoint", &["p", "p, &distance"], true),
    query("nearpoints", &["p, radius, points, squares, most"], false),
    query("query", &["p, radius"], false),
    query("next", &["&query"], false),
];

impl Search {
    pub(crate) const ALL: [Self; 2] = [Self::Faces, Self::Points];

    /// In the order that the library's functions take them.
    fn parts(self) -> &'static [Part] {
        use Part::{Leaves, Nodes, Order, Scale, Sorted, Starts, Triangles};
        match self {
            Self::Faces => &[Nodes, Leaves(Self::Faces), Triangles, Order],
            Self::Points => &[Nodes, Leaves(Self::Points), Starts, Sorted, Scale, Order],
        }
    }

    /// The word that `#bind` uses.
    pub fn switch(self) -> &'static str {
        match self {
            Self::Faces => "bvh",
            Self::Points => "pointbvh",
        }
    }

    pub(crate) fn queries(self) -> &'static [Query] {
        match self {
            Self::Faces => OF_FACES,
            Self::Points => OF_POINTS,
        }
    }

    /// The one that the method `word` is.
    pub(crate) fn query(self, word: &str) -> Option<&'static Query> {
        let is_named = |query: &&Query| {
            word == query.name || query.has_limit && word.strip_suffix("_max") == Some(query.name)
        };
        self.queries().iter().find(is_named)
    }

    /// The name of the library's function for `query`.
    pub(crate) fn function(self, query: &Query) -> String {
        match self {
            Self::Faces => format!("kb_faces_{}", query.name),
            Self::Points => format!("kb_points_{}", query.name),
        }
    }
}

impl Part {
    /// The type of an element.
    pub fn value_type(self) -> ValueType {
        let (scalar, size) = match self {
            Self::Nodes => (Scalar::F32, 6 * 8),
            Self::Leaves(Search::Points) => (Scalar::F32, 4 * 8),
            Self::Leaves(Search::Faces) => (Scalar::F32, 10 * 8),
            Self::Triangles => (Scalar::I32, 8),
            Self::Starts | Self::Order | Self::Index => (Scalar::I32, 1),
            Self::Sorted => (Scalar::I32, 4),
            Self::Scale => (Scalar::F32, 1),
            Self::Origins => (Scalar::I32, 3),
        };
        ValueType {
            scalar,
            tuple: Tuple::Of(size),
        }
    }

    /// What `show` calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nodes => "nodes",
            Self::Leaves(_) => "leaves",
            Self::Triangles => "triangles",
            Self::Starts => "starts",
            Self::Sorted => "sorted",
            Self::Scale => "scale",
            Self::Order => "order",
            Self::Index => "index",
            Self::Origins => "origins",
        }
    }
}

/// Adds the parts of `bindings` to them.
pub(super) fn add_parts(bindings: &mut Vec<Binding>) {
    for owner in 0..bindings.len() {
        let parts = match bindings[owner].kind {
            Kind::Vdb => &[Part::Index, Part::Origins],
            _ => bindings[owner].search.map_or(&[][..], Search::parts),
        };
        for &part in parts {
            let Binding { name, span, .. } = &bindings[owner];
            let (own, kind) = (
                format!("kb_{name}_{}", part.name()),
                Kind::Attribute(Some(Class::Prim)),
            );
            bindings.push(Binding {
                data: format!("{name}:{}", part.name()),
                optional: true,
                part_of: Some((owner, part)),
                ..Binding::new(&own, kind, part.value_type(), *span)
            });
        }
    }
}

/// The VDBs whose voxels the kernel runs over, where `is_bound` says which of `bindings` have data.
pub(crate) fn covered_vdbs(
    bindings: &[Binding],
    is_bound: impl Fn(usize) -> bool,
) -> impl Iterator<Item = usize> {
    let owner = move |(number, binding): (usize, &Binding)| match binding.part_of {
        Some((owner, Part::Origins)) if is_bound(number) => Some(owner),
        _ => None,
    };
    bindings.iter().enumerate().filter_map(owner)
}
