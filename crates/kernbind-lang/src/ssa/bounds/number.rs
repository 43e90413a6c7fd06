//! What is known of one number: an interval, and how it follows the element's position.

/// Both ends are in it, and either may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub low: f64,
    pub high: f64,
}

/// A number that is within `range`, and is `slopes · position` plus something within `offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Number {
    pub range: Bounds,
    pub slopes: [f64; 3],
    pub offset: Bounds,
    /// If it has one, that sum holds only up to multiples of this.
    pub period: Option<f64>,
    pub may_be_nan: bool,
}

/// Where the element may be along x, y and z.
pub(crate) type Position = [Bounds; 3];

impl Bounds {
    pub const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);

    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub fn of(value: f64) -> Self {
        Self::new(value, value)
    }

    pub fn single(self) -> Option<f64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub fn is_within(self, other: Self) -> bool {
        self.low >= other.low && self.high <= other.high
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// What is in both, or this if nothing is.
    pub fn meet(self, other: Self) -> Self {
        let both = Self::new(self.low.max(other.low), self.high.min(other.high));
        if both.low <= both.high { both } else { self }
    }

    pub fn widened(self, by: f64) -> Self {
        self.plus(Self::new(-by, by))
    }

    pub fn plus(self, other: Self) -> Self {
        self.at_corners(other, |a, b| a + b)
    }

    pub fn times(self, other: Self) -> Self {
        self.at_corners(other, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
    }

    /// The range of a function that is monotonic.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        self.at_corners(self, |own, _| function(own))
    }

    /// The range of a function that is monotonic in each argument.
    pub fn at_corners(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let at = |a: f64, b: f64| match function(a, b) {
            value if value.is_nan() => Self::ALL,
            value => Self::of(value),
        };
        let along = |own: f64| at(own, other.low).hull(at(own, other.high));
        along(self.low).hull(along(self.high))
    }
}

/// The range of `slopes · position`.
fn along(slopes: [f64; 3], position: &Position) -> Bounds {
    let terms = (0..3).map(|axis| position[axis].times(Bounds::of(slopes[axis])));
    terms.fold(Bounds::of(0.0), Bounds::plus)
}

impl From<Bounds> for Number {
    fn from(range: Bounds) -> Self {
        Self {
            range,
            slopes: [0.0; 3],
            offset: range,
            period: None,
            may_be_nan: false,
        }
    }
}

impl Number {
    pub fn of(value: f64) -> Self {
        match value.is_nan() {
            true => Self::any_float(),
            false => Bounds::of(value).into(),
        }
    }

    pub fn any_float() -> Self {
        Self::from(Bounds::ALL).or_nan(true)
    }

    /// The element's position along `axis`.
    pub fn coordinate(axis: usize, position: &Position) -> Self {
        Self {
            slopes: [0, 1, 2].map(|other| f64::from(other == axis)),
            offset: Bounds::of(0.0),
            ..position[axis].into()
        }
    }

    pub fn or_nan(self, may_be_nan: bool) -> Self {
        Self {
            may_be_nan: self.may_be_nan || may_be_nan,
            ..self
        }
    }

    /// Whether arithmetic on it may give NaN.
    pub fn is_wild(self) -> bool {
        self.may_be_nan || self.range.magnitude().is_infinite()
    }

    /// The same with no period.
    pub fn exact(self) -> Self {
        self.period.map_or(self, |_| self.range.into())
    }

    /// What it would be added to `slopes · position` to give this.
    pub fn offset_from(self, slopes: [f64; 3], position: &Position) -> Bounds {
        let own = self.exact();
        let rest = [0, 1, 2].map(|axis| own.slopes[axis] - slopes[axis]);
        let by_range = own.range.plus(along(slopes.map(|slope| -slope), position));
        own.offset.plus(along(rest, position)).meet(by_range)
    }

    pub fn plus(self, other: Self) -> Self {
        let (own, other) = match self.period.zip(other.period) {
            Some((own, theirs)) if own != theirs => (self, other.exact()),
            _ => (self, other),
        };
        let sum = Self {
            range: own.range.plus(other.range),
            slopes: [0, 1, 2].map(|axis| own.slopes[axis] + other.slopes[axis]),
            offset: own.offset.plus(other.offset),
            period: own.period.or(other.period),
            may_be_nan: own.may_be_nan || other.may_be_nan,
        };
        match sum.slopes == [0.0; 3] && sum.period.is_none() {
            true => Self::from(sum.range.meet(sum.offset)).or_nan(sum.may_be_nan),
            false => sum,
        }
    }

    pub fn times(self, other: Self) -> Self {
        let scaled = |number: Self, factor: f64| Self {
            range: number.range.times(Bounds::of(factor)),
            slopes: number.slopes.map(|slope| slope * factor),
            offset: number.offset.times(Bounds::of(factor)),
            period: (number.period.filter(|_| factor != 0.0)).map(|period| period * factor.abs()),
            may_be_nan: false,
        };
        let factor = |number: Self| number.range.single().filter(|factor| factor.is_finite());
        match (factor(self), factor(other)) {
            (_, Some(factor)) => scaled(self, factor),
            (Some(factor), _) => scaled(other, factor),
            _ => self.range.times(other.range).into(),
        }
        .or_nan(self.may_be_nan || other.may_be_nan)
    }

    /// Combines two numbers by `combine`, which must commute with adding the same to both.
    pub fn combined(
        self,
        other: Self,
        position: &Position,
        combine: impl Fn(Bounds, Bounds) -> Bounds,
    ) -> Self {
        let slopes = match self.exact().slopes {
            [0.0, 0.0, 0.0] => other.exact().slopes,
            own => own,
        };
        let [own, theirs] = [self, other].map(|number| number.offset_from(slopes, position));
        Self {
            range: combine(self.range, other.range),
            slopes,
            offset: combine(own, theirs),
            period: None,
            may_be_nan: self.may_be_nan || other.may_be_nan,
        }
    }

    /// Either this or `other`.
    pub fn or(self, other: Self, position: &Position) -> Self {
        match (self.period, self.slopes) == (other.period, other.slopes) {
            true => Self {
                range: self.range.hull(other.range),
                offset: self.offset.hull(other.offset),
                ..self.or_nan(other.may_be_nan)
            },
            false => self.combined(other, position, Bounds::hull),
        }
    }

    /// With an error of up to this `part` of its size.
    pub fn inexact(self, part: f64) -> Self {
        let error = self.range.magnitude() * part;
        let moved = |end: f64, side: f64| end * (1.0 + side * end.signum() * part);
        let range = Bounds::new(moved(self.range.low, -1.0), moved(self.range.high, 1.0));
        match self.exact().slopes {
            [0.0, 0.0, 0.0] => Self::from(range).or_nan(self.may_be_nan),
            _ => Self {
                range,
                offset: self.offset.widened(error),
                ..self
            },
        }
    }

    /// As a `float` holds it.
    pub fn rounded_to_float(self) -> Self {
        let below = |value: f64| match value as f32 {
            near if f64::from(near) > value => f64::from(near.next_down()),
            near => near.into(),
        };
        let range = Bounds::new(below(self.range.low), -below(-self.range.high));
        match self.exact().slopes {
            [0.0, 0.0, 0.0] => Self::from(range).or_nan(self.may_be_nan),
            _ => Self {
                range,
                ..self.inexact(f32::EPSILON.into())
            },
        }
    }

    /// Made whole by some way of rounding that lies between `down` and `up`.
    pub fn made_whole(self, down: fn(f64) -> f64, up: fn(f64) -> f64) -> Self {
        let own = self.exact();
        let round = |bounds: Bounds| Bounds::new(down(bounds.low), up(bounds.high));
        let offset = match own.slopes.iter().all(|slope| slope.fract() == 0.0) {
            true => round(own.offset),
            false => own
                .offset
                .plus(round(Bounds::of(0.5)).plus(Bounds::new(-1.0, 0.0))),
        };
        Self {
            range: round(own.range),
            offset,
            ..own
        }
    }
}
