//! The types of OpenCL C, and how they lie in memory.

use std::sync::Arc;

use kernbind_types::Scalar;

use super::{Name, Program, RecordId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Void,
    Bool,
    /// A scalar, or a vector of so many lanes.
    Number(Scalar, usize),
    Pointer(Arc<Qualified>),
    /// A length of 0 is one that the declaration leaves open.
    Array(Arc<Type>, usize),
    Record(RecordId),
    Image {
        is_array: bool,
        is_written: bool,
    },
    Sampler,
    Event,
    /// What an opaque call returns. Only the device's compiler knows.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    Private,
    Global,
    Constant,
    Local,
    /// That of a pointer that names none, while the parser infers it.
    Inferred(usize),
}

/// The type of something in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Qualified {
    pub ty: Type,
    /// A pointer's target always has one. A variable with none is private.
    pub space: Option<Space>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// What an `aligned` attribute asks for.
    pub alignment: Option<usize>,
}

/// A struct or a union.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    pub name: Option<Name>,
    pub is_union: bool,
    pub is_complete: bool,
    pub members: Vec<Member>,
    pub size: usize,
    pub alignment: usize,
    /// Whether attributes or `#pragma pack` changed its layout.
    pub is_packed: bool,
    pub holds_pointers: bool,
    pub holds_doubles: bool,
    /// How many types lie within one another here.
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// An anonymous struct or union has none.
    pub name: Option<Name>,
    pub ty: Qualified,
    pub offset: usize,
    pub alignment: usize,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        Self {
            ty,
            space: None,
            is_const: false,
            is_volatile: false,
            is_restrict: false,
            alignment: None,
        }
    }
}

impl Qualified {
    /// Another type with these qualifiers.
    pub fn with(&self, ty: Type) -> Self {
        Self { ty, ..self.clone() }
    }

    pub fn pointer(self) -> Type {
        let space = self.space.or(Some(Space::Private));
        Type::Pointer(Arc::new(Self { space, ..self }))
    }
}

impl Type {
    pub const INT: Self = Self::Number(Scalar::I32, 1);
    pub const UINT: Self = Self::Number(Scalar::U32, 1);
    pub const LONG: Self = Self::Number(Scalar::I64, 1);
    /// Also `size_t`.
    pub const ULONG: Self = Self::Number(Scalar::U64, 1);
    pub const FLOAT: Self = Self::Number(Scalar::F32, 1);

    /// The scalar or vector type called `word`, such as `uchar4`.
    pub fn number_called(word: &str) -> Option<Self> {
        let base = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let lanes = match &word[base.len()..] {
            "" => 1,
            digits @ ("2" | "3" | "4" | "8" | "16") => digits.parse().ok()?,
            _ => return None,
        };
        Some(Self::Number(Scalar::from_opencl_name(base)?, lanes))
    }

    /// A pointer to this, in `space`.
    pub fn pointer_in(self, space: Space) -> Self {
        let space = Some(space);
        Qualified {
            space,
            ..self.into()
        }
        .pointer()
    }

    /// The type of each lane. A `bool` counts as a `uchar`.
    pub fn scalar(&self) -> Option<Scalar> {
        match *self {
            Self::Number(scalar, _) => Some(scalar),
            Self::Bool => Some(Scalar::U8),
            _ => None,
        }
    }

    pub fn lanes(&self) -> usize {
        match *self {
            Self::Number(_, lanes) => lanes,
            _ => 1,
        }
    }

    pub fn is_vector(&self) -> bool {
        self.lanes() > 1
    }

    /// Whether it is a single number.
    pub fn is_scalar(&self) -> bool {
        self.scalar().is_some() && !self.is_vector()
    }

    pub fn is_integer(&self) -> bool {
        self.scalar().is_some_and(|scalar| !scalar.is_float())
    }

    pub fn is_float(&self) -> bool {
        self.scalar().is_some_and(Scalar::is_float)
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Array(..))
    }

    pub fn pointee(&self) -> Option<&Qualified> {
        match self {
            Self::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    /// The same with `change` made to the address space of every pointer, but for those in structs.
    pub fn with_spaces(&self, change: &mut impl FnMut(Space) -> Space) -> Self {
        match self {
            Self::Pointer(pointee) => Self::Pointer(Arc::new(Qualified {
                space: pointee.space.map(&mut *change),
                ..pointee.with(pointee.ty.with_spaces(change))
            })),
            Self::Array(element, length) => {
                Self::Array(Arc::new(element.with_spaces(change)), *length)
            }
            _ => self.clone(),
        }
    }
}

/// The integer type of `size` bytes.
pub(crate) fn integer_of(size: usize, is_unsigned: bool) -> Scalar {
    let fits = |scalar: &Scalar| scalar.size() == size && scalar.is_unsigned() == is_unsigned;
    Scalar::ALL.into_iter().find(fits).unwrap_or(Scalar::I64)
}

/// The least and the greatest value of an integer type.
pub(crate) fn limits(scalar: Scalar) -> [i128; 2] {
    let count = 1 << (8 * scalar.size());
    match scalar.is_unsigned() {
        true => [0, count - 1],
        false => [-count / 2, count / 2 - 1],
    }
}

impl Program {
    /// The bytes that a `ty` takes. As in GNU C, `void` has one.
    pub fn size_of(&self, ty: &Type) -> usize {
        match ty {
            Type::Void | Type::Bool | Type::Unknown => 1,
            Type::Number(scalar, lanes) => scalar.size() * lanes.next_power_of_two(),
            Type::Array(element, length) => self.size_of(element).saturating_mul(*length),
            Type::Record(record) => self[*record].size,
            Type::Sampler => 4,
            Type::Pointer(_) | Type::Image { .. } | Type::Event => 8,
        }
    }

    pub fn alignment_of(&self, ty: &Type) -> usize {
        match ty {
            Type::Array(element, _) => self.alignment_of(element),
            Type::Record(record) => self[*record].alignment.max(1),
            _ => self.size_of(ty),
        }
    }

    /// The bytes by which adding 1 moves a pointer of type `ty`.
    pub fn stride_of(&self, ty: &Type) -> usize {
        ty.pointee().map_or(1, |pointee| self.size_of(&pointee.ty))
    }

    /// Whether a value of type `ty` can lead to memory.
    pub fn holds_pointers(&self, ty: &Type) -> bool {
        match ty {
            Type::Pointer(_) | Type::Image { .. } => true,
            Type::Array(element, _) => self.holds_pointers(element),
            Type::Record(record) => self[*record].holds_pointers,
            _ => false,
        }
    }

    pub fn holds_doubles(&self, ty: &Type) -> bool {
        match ty {
            Type::Number(scalar, _) => *scalar == Scalar::F64,
            Type::Pointer(pointee) => self.holds_doubles(&pointee.ty),
            Type::Array(element, _) => self.holds_doubles(element),
            Type::Record(record) => self[*record].holds_doubles,
            _ => false,
        }
    }

    /// How many types lie within one another in `ty`. A pointer hides what is within a struct.
    pub fn depth_of(&self, ty: &Type) -> usize {
        match ty {
            Type::Pointer(pointee) if matches!(pointee.ty, Type::Record(_)) => 2,
            Type::Pointer(pointee) => 1 + self.depth_of(&pointee.ty),
            Type::Array(element, _) => 1 + self.depth_of(element),
            Type::Record(record) => 1 + self[*record].depth,
            _ => 1,
        }
    }

    /// `ty` as messages name it.
    pub fn describe(&self, ty: &Type) -> String {
        match ty {
            Type::Void => "void".to_owned(),
            Type::Bool => "bool".to_owned(),
            Type::Number(scalar, 1) => scalar.opencl_name().to_owned(),
            Type::Number(scalar, lanes) => format!("{}{lanes}", scalar.opencl_name()),
            Type::Pointer(pointee) => {
                let space = pointee.space.map_or("", Space::prefix);
                format!("{space}{} *", self.describe(&pointee.ty))
            }
            Type::Array(element, length) => format!("{}[{length}]", self.describe(element)),
            Type::Record(record) => self[*record].name.as_deref().unwrap_or("struct").to_owned(),
            Type::Image { is_array: true, .. } => "image2d_array_t".to_owned(),
            Type::Image { .. } => "image2d_t".to_owned(),
            Type::Sampler => "sampler_t".to_owned(),
            Type::Event => "event_t".to_owned(),
            Type::Unknown => "unknown".to_owned(),
        }
    }
}

impl Space {
    /// Its keyword and a space, unless it goes without saying.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Global => "global ",
            Self::Constant => "constant ",
            Self::Local => "local ",
            Self::Private | Self::Inferred(_) => "",
        }
    }
}
