//! OpenCL C's types, and the intervals by which the generator knows that an operation is defined.

use std::fmt;
use std::rc::Rc;

/// All the values that something may have, both ends included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

pub fn interval(low: i128, high: i128) -> Interval {
    assert!(low <= high, "{low}..={high} is empty");
    Interval { low, high }
}

impl Interval {
    pub fn count(self) -> i128 {
        self.high - self.low + 1
    }

    pub fn magnitude(self) -> i128 {
        self.high.max(-self.low)
    }

    pub fn holds(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn union(self, other: Self) -> Self {
        interval(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn clamped(self, limits: Self) -> Self {
        let [low, high] = [self.low, self.high].map(|end| end.clamp(limits.low, limits.high));
        interval(low, high)
    }

    /// The values after a conversion to `scalar` that keeps the low bits.
    pub fn wrapped(self, scalar: Scalar) -> Self {
        let all = scalar.values();
        let low = (self.low - all.low).rem_euclid(all.count()) + all.low;
        let moved = interval(low, low + self.count() - 1);
        if all.holds(moved) { moved } else { all }
    }
}

/// In order of rank, so that the usual arithmetic conversions choose the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    /// Holds only whole numbers that it can hold exactly, so that nothing is ever rounded.
    Float,
}

use Scalar::{Char, Float, Int, Long, Short, Uchar, Uint, Ulong, Ushort};

pub const INTEGERS: [Scalar; 8] = [Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong];
pub const WIDTHS: [usize; 5] = [2, 3, 4, 8, 16];

impl Scalar {
    pub fn integer(bits: u32, is_signed: bool) -> Self {
        INTEGERS[2 * (bits / 8).ilog2() as usize + usize::from(!is_signed)]
    }

    pub fn bits(self) -> u32 {
        match self {
            Char | Uchar => 8,
            Short | Ushort => 16,
            Int | Uint | Float => 32,
            Long | Ulong => 64,
        }
    }

    pub fn is_signed(self) -> bool {
        !matches!(self, Uchar | Ushort | Uint | Ulong)
    }

    pub fn values(self) -> Interval {
        let count = 1 << self.bits();
        match self {
            Float => interval(-(1 << 24), 1 << 24),
            _ if self.is_signed() => interval(-count / 2, count / 2 - 1),
            _ => interval(0, count - 1),
        }
    }

    pub const fn times(self, width: usize) -> Type {
        Type {
            scalar: self,
            width,
        }
    }
}

/// A scalar, which has a width of 1, or a vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub scalar: Scalar,
    pub width: usize,
}

pub const INT: Type = Int.times(1);
pub const UINT: Type = Uint.times(1);
pub const ULONG: Type = Ulong.times(1);

impl Type {
    pub fn promoted(self) -> Self {
        match self.width {
            1 => self.scalar.max(Int).times(1),
            _ => self,
        }
    }

    /// The integer type with the same size and width.
    pub fn with_sign(self, is_signed: bool) -> Self {
        Scalar::integer(self.scalar.bits(), is_signed).times(self.width)
    }

    /// The type in which an operator computes.
    pub fn common(self, other: Self) -> Self {
        match (self.width, other.width) {
            (1, 1) => self.scalar.max(other.scalar).times(1).promoted(),
            (1, _) => other,
            _ => self,
        }
    }

    pub fn shape(self) -> Shape {
        Shape::Number(self, self.scalar.values())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!("{:?}", self.scalar).to_lowercase();
        match self.width {
            1 => write!(formatter, "{name}"),
            width => write!(formatter, "{name}{width}"),
        }
    }
}

/// The type of an object, with what every store to it must keep true.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Number(Type, Interval),
    Array(Box<Shape>, i128),
    Record(Rc<Record>),
    /// With the indices that are valid, which include 0.
    Pointer(Box<Shape>, Interval),
}

#[derive(Debug, PartialEq)]
pub struct Record {
    pub name: String,
    pub is_union: bool,
    pub members: Vec<(String, Shape)>,
}

impl Shape {
    /// The declaration of `name`, with no qualifiers.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Number(kind, _) => format!("{kind} {name}"),
            Self::Record(record) => format!("{} {name}", record.name),
            Self::Array(element, length) if name.starts_with('*') => {
                element.declare(&format!("({name})[{length}]"))
            }
            Self::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Self::Pointer(element, _) => element.declare(&format!("*{name}")),
        }
    }

    /// What indexing gives, and the valid indices.
    pub fn elements(&self) -> Option<(Self, Interval)> {
        match self {
            Self::Array(element, length) => Some((*element.clone(), interval(0, length - 1))),
            Self::Pointer(element, indices) => Some((*element.clone(), *indices)),
            _ => None,
        }
    }
}
