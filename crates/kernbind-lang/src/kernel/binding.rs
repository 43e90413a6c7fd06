//! What a kernel asks for by name.

use std::fmt;

use kernbind_types::{Scalar, Transfer};

use super::parts::{Part, Search};
use crate::source::Span;

/// One named thing that a kernel reads or writes.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    /// The name in the kernel.
    pub name: String,
    /// The name of the data: `name`, unless the binding says otherwise.
    pub data: String,
    /// What sort of thing it is.
    pub kind: Kind,
    /// The type that the kernel sees.
    pub value_type: ValueType,
    /// Whether the kernel may write it.
    pub written: bool,
    /// Whether the kernel cares for what it held before.
    pub read: bool,
    /// Whether the kernel runs without it.
    pub optional: bool,
    /// The `val`: one number for every component, or one for each.
    pub default: Option<Vec<f64>>,
    /// The least and the greatest value that a parm may be given.
    pub limits: [Option<f64>; 2],
    /// Which geometry file it comes from.
    pub input: usize,
    /// The name of the geometry that it comes from.
    pub port: Option<String>,
    /// What a layer or volume holds beyond its edge.
    pub border: Border,
    /// Whether a volume must have the size of the one that work runs over, if the kernel says.
    pub aligned: Option<bool>,
    /// The length of a detail table.
    pub size: Option<usize>,
    /// What its keys say of the data that it creates.
    pub shape: Shape,
    /// Whether it keeps its contents from frame to frame.
    pub persist: bool,
    /// Whether the step is done once for each plane of the video that it has.
    pub planes: bool,
    /// Whether it is a picture or a looping clip that lies on the [`planes`](Self::planes) binding.
    pub overlay: bool,
    /// How the video that it writes encodes light, if the kernel changes that.
    pub color: Option<Transfer>,
    /// Whether the video that it writes has no fields, whatever it had.
    pub progressive: bool,
    /// Whether it takes the volumes of a hyperstack one at a time.
    pub apart: bool,
    /// What its methods search, if it has a tree.
    pub search: Option<Search>,
    /// For one that comes with another, that one's number and which part it is.
    pub part_of: Option<(usize, Part)>,
    /// For an explicit argument inside `#ifdef HAS_name`, that name.
    pub guard: Option<String>,
    /// Where it is declared.
    pub span: Span,
    /// Whether the kernel takes its data in the constant address space.
    pub(crate) constant: bool,
}

/// The size and place of created data. Each part is numbers, or the name of a parm or detail.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// The count of an attribute's elements, or a grid's along each axis.
    pub size: Option<String>,
    /// The sides of a voxel.
    pub voxel: Option<String>,
    /// The outer corner of the first voxel.
    pub corner: Option<String>,
}

impl Shape {
    /// The parts that are given.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        [&self.size, &self.voxel, &self.corner]
            .into_iter()
            .flatten()
            .map(String::as_str)
    }
}

impl Binding {
    /// The size that `numbers`, which its `size=` stands for, make; or else what they should be.
    pub fn size_from(&self, numbers: &[f64]) -> Result<[usize; 3], String> {
        let (axes, least) = match self.kind {
            Kind::Layer => (2, 1.0),
            kind if kind.is_grid() => (3, 1.0),
            _ => (1, 0.0),
        };
        let is_side = |&side: &f64| side >= least && side.fract() == 0.0;
        match (1..=axes).contains(&numbers.len()) && numbers.iter().all(is_side) {
            true => Ok([0, 1, 2].map(|axis| numbers.get(axis).map_or(1, |&side| side as usize))),
            false => Err(format!(
                "give at most {axes} whole number(s), of {least} or more"
            )),
        }
    }

    /// The name of the point attribute whose points are removed where it is not 0.
    pub const REMOVED: &str = "topo:removed";
    /// The name of the data that gives a new geometry its faces.
    pub const FACES: &str = "topo:primpoints";

    pub(crate) fn new(name: &str, kind: Kind, value_type: ValueType, span: Span) -> Self {
        Self {
            name: name.to_owned(),
            data: name.to_owned(),
            kind,
            value_type,
            written: false,
            read: true,
            optional: false,
            default: None,
            limits: [None; 2],
            input: 0,
            port: None,
            border: Border::Clamp,
            aligned: None,
            size: None,
            shape: Shape::default(),
            persist: false,
            planes: false,
            overlay: false,
            color: None,
            progressive: false,
            apart: false,
            search: None,
            part_of: None,
            guard: None,
            span,
            constant: kind == Kind::Ramp,
        }
    }

    /// Whether it asks for data of the same name as `other`, in the same place.
    pub fn names_the_same_as(&self, other: &Self) -> bool {
        (&self.data, self.input, &self.port) == (&other.data, other.input, &other.port)
    }

    /// Whether the data is working space that is never saved.
    pub fn is_scratch(&self) -> bool {
        self.data.starts_with("__")
    }

    /// The tuple size of its data, if that is one of Houdini's standard attributes.
    pub fn standard_size(&self) -> Option<usize> {
        match &*self.data {
            "pscale" | "Alpha" => Some(1),
            "P" | "Cd" | "N" | "v" | "up" => Some(3),
            "orient" => Some(4),
            _ => None,
        }
    }

    /// The default as `count` components. Without a `val` they are 0, or 1 for a colour attribute.
    pub fn default_components(&self, count: usize) -> Vec<f64> {
        match self.default.as_deref() {
            None if self.data == "Cd" && self.written => vec![1.0; count],
            Some(&[all]) => vec![all; count],
            given => {
                let component = |index: usize| given?.get(index).copied();
                let opaque =
                    |index: usize| given.is_some() && self.kind == Kind::Layer && index == 3;
                (0..count)
                    .map(|index| component(index).unwrap_or(opaque(index).into()))
                    .collect()
            }
        }
    }
}

/// The sorts of binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A value from the command line.
    Parm,
    /// A curve over 0..1.
    Ramp,
    /// A value for each element of a class. An explicit signature leaves the class to the data.
    Attribute(Option<Class>),
    /// A 3D grid in stored order.
    Volume,
    /// A picture.
    Layer,
    /// A sparse volume.
    Vdb,
}

impl Kind {
    /// Whether this is a volume or a layer.
    pub fn is_grid(self) -> bool {
        matches!(self, Self::Volume | Self::Layer)
    }

    /// Whether this is an attribute of the geometry as a whole.
    pub fn is_detail(self) -> bool {
        self == Self::Attribute(Some(Class::Detail))
    }
}

/// Shows the word that `#bind` uses.
impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Parm => "parm",
            Self::Ramp => "ramp",
            Self::Attribute(None) => "attribute",
            Self::Attribute(Some(Class::Point)) => "point",
            Self::Attribute(Some(Class::Vertex)) => "vertex",
            Self::Attribute(Some(Class::Prim)) => "prim",
            Self::Attribute(Some(Class::Detail)) => "detail",
            Self::Volume => "volume",
            Self::Layer => "layer",
            Self::Vdb => "vdb",
        })
    }
}

/// What an attribute has a value for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Each point.
    Point,
    /// Each corner of each face.
    Vertex,
    /// Each face.
    Prim,
    /// The whole.
    Detail,
}

/// The type that a kernel sees for one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueType {
    /// The type of each number.
    pub scalar: Scalar,
    /// How many numbers there are.
    pub tuple: Tuple,
}

/// How many numbers one element has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tuple {
    /// This many.
    Of(usize),
    /// As many as the data has.
    Any,
    /// A list, whose length differs from element to element.
    List,
}

impl ValueType {
    /// The tuple size, or `otherwise` where the data decides.
    pub fn tuple_size_or(self, otherwise: usize) -> usize {
        match self.tuple {
            Tuple::Of(size) => size,
            Tuple::Any | Tuple::List => otherwise,
        }
    }

    /// Reads a type such as `float3`. `fpreal` and `exint` are 64 bits wide if `wide`.
    pub(crate) fn parse(word: &str, wide: bool) -> Option<Self> {
        let base = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let scalar = match base {
            "fpreal" if wide => Scalar::F64,
            "fpreal" => Scalar::F32,
            "exint" if wide => Scalar::I64,
            "exint" => Scalar::I32,
            _ => Scalar::from_opencl_name(base)?,
        };
        let size = match &word[base.len()..] {
            "" => 1,
            digits => digits
                .parse()
                .ok()
                .filter(|size| (1..=MAX_TUPLE).contains(size))?,
        };
        Some(Self {
            scalar,
            tuple: Tuple::Of(size),
        })
    }
}

/// The most `#bind` lines in a kernel, and the most arguments of a kernel function.
pub(super) const MAX_BINDINGS: usize = 512;

/// The most numbers that one element may have.
pub const MAX_TUPLE: usize = 4096;

/// Whether OpenCL C has a type for `size` numbers.
pub(crate) fn is_vector_size(size: usize) -> bool {
    matches!(size, 1..=4 | 8 | 16)
}

/// What a layer or volume holds beyond its edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    /// Zero.
    Constant,
    /// The nearest pixel.
    Clamp,
    /// The picture, reflected.
    Mirror,
    /// The picture, repeated.
    Wrap,
}

impl Border {
    /// Reads its name, in any letter case.
    pub fn parse(word: &str) -> Option<Self> {
        match word.to_uppercase().as_str() {
            "CONSTANT" => Some(Self::Constant),
            "CLAMP" | "INPUT" => Some(Self::Clamp),
            "MIRROR" => Some(Self::Mirror),
            "WRAP" => Some(Self::Wrap),
            _ => None,
        }
    }
}

/// The type that a kernel computes in for numbers stored as `scalar`. Few devices compute in `half`.
pub(crate) fn arithmetic(scalar: Scalar) -> Scalar {
    if scalar == Scalar::F16 {
        Scalar::F32
    } else {
        scalar
    }
}
