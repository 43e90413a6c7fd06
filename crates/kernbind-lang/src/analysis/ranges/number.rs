//! What is known of one integer: an interval, and how it follows the element's position.

use kernbind_types::Scalar;

use crate::ir::{Binary, apply, limits, wrap};

/// Beyond any type's values, and small enough for sums of products never to overflow unseen.
const HUGE: i128 = 1 << 66;

/// Both ends are in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

/// Where the element may be along x, y and z.
pub(super) type Position = [Interval; 3];

/// A value that is within `range`, and is `steps · position` plus something within `offset`.
///
/// Arithmetic on `uint` and `ulong` wraps around, and comes back: `size_t` plus a negative `int` is the usual
/// case. So for those types the value is only *congruent* to such a number, until [`exact`](Self::exact) is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Number {
    pub range: Interval,
    pub steps: [i128; 3],
    pub offset: Interval,
}

impl Interval {
    pub fn of(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn of_type(scalar: Scalar) -> Self {
        let [low, high] = limits(scalar);
        Self { low, high }
    }

    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn is_within(self, other: Self) -> bool {
        self.low >= other.low && self.high <= other.high
    }

    pub fn magnitude(self) -> i128 {
        self.low.saturating_abs().max(self.high.saturating_abs())
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(
            self.low.saturating_add(other.low),
            self.high.saturating_add(other.high),
        )
    }

    pub fn times(self, other: Self) -> Self {
        self.at_corners(other, i128::saturating_mul)
    }

    /// The range of a function that is monotonic in each argument.
    pub fn at_corners(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let along = |own: i128| {
            Self::of(function(own, other.low)).hull(Self::of(function(own, other.high)))
        };
        along(self.low).hull(along(self.high))
    }

    /// This, with each end that `next` goes beyond moved out to that of `bound`.
    fn widened(self, next: Self, bound: Self) -> Self {
        let low = if next.low < self.low {
            bound.low.min(next.low)
        } else {
            self.low
        };
        Self::new(
            low,
            if next.high > self.high {
                bound.high.max(next.high)
            } else {
                self.high
            },
        )
    }
}

/// The range of `steps · position`.
fn along(steps: [i128; 3], position: &Position) -> Interval {
    (0..3).fold(Interval::of(0), |sum, axis| {
        sum.plus(position[axis].times(Interval::of(steps[axis])))
    })
}

impl From<Interval> for Number {
    fn from(range: Interval) -> Self {
        Self {
            range,
            steps: [0; 3],
            offset: range,
        }
    }
}

impl Number {
    pub fn of(value: i128) -> Self {
        Interval::of(value).into()
    }

    pub fn unknown(scalar: Scalar) -> Self {
        Interval::of_type(scalar).into()
    }

    /// `steps · position`
    pub(super) fn following(steps: [i128; 3], position: &Position) -> Self {
        Self {
            range: along(steps, position),
            steps,
            offset: Interval::of(0),
        }
    }

    /// How far it is from the element's own position along `axis`, if it follows just that.
    pub fn offset_along(self, axis: usize) -> Option<Interval> {
        (self.steps == [0, 1, 2].map(|other| (other == axis).into())).then_some(self.offset)
    }

    /// The value itself, for a `scalar`.
    pub fn exact(self, scalar: Scalar) -> Self {
        let own = if scalar.is_unsigned() {
            self.wrapped(scalar)
        } else {
            self
        };
        if own.range.is_within(Interval::of_type(scalar)) {
            own
        } else {
            Self::unknown(scalar)
        }
    }

    /// Moved by whole turns of a `scalar`, so that it starts among that type's values.
    fn wrapped(self, scalar: Scalar) -> Self {
        let shift = wrap(self.range.low, scalar).saturating_sub(self.range.low);
        if shift == 0 {
            self
        } else {
            self.plus(Self::of(shift))
        }
    }

    /// What a `scalar` holds, when this is the result without overflow.
    pub(super) fn stored(self, scalar: Scalar) -> Self {
        let is_tame = |interval: Interval| interval.magnitude() <= HUGE;
        match self {
            _ if !is_tame(self.range) => Self::unknown(scalar),
            _ if !is_tame(self.offset)
                || self.steps.iter().any(|step| step.unsigned_abs() > 1 << 64) =>
            {
                Self::from(self.range).stored(scalar)
            }
            _ if scalar.is_unsigned() && scalar.size() >= 4 => self,
            _ => self.exact(scalar),
        }
    }

    /// A conversion wraps around, where signed arithmetic would be undefined.
    pub(super) fn converted(self, from: Scalar, to: Scalar) -> Self {
        let value = if to.size() > from.size() {
            self.exact(from)
        } else {
            self
        };
        if to.is_unsigned() {
            value
        } else {
            value.wrapped(to)
        }
        .stored(to)
    }

    /// What it would be added to `steps · position` to give this.
    pub(super) fn offset_from(self, steps: [i128; 3], position: &Position) -> Interval {
        let by_steps = self.offset.plus(along(
            [0, 1, 2].map(|axis| self.steps[axis] - steps[axis]),
            position,
        ));
        by_steps.meet(self.range.plus(along(steps.map(|step| -step), position)))
    }

    /// The same, now that the element is known to be within `position`.
    pub(super) fn within(self, position: &Position) -> Self {
        let range = self
            .range
            .meet(self.offset.plus(along(self.steps, position)));
        match range {
            _ if range.is_empty() => self,
            _ if self.steps == [0; 3] => range.into(),
            _ => Self { range, ..self },
        }
    }

    /// Combines two numbers by `combine`, which must commute with adding the same to both.
    fn combined(
        [(one, here), (other, there)]: [(Self, &Position); 2],
        combine: impl Fn(Interval, Interval) -> Interval,
    ) -> Self {
        let steps = if one.steps == [0; 3] {
            other.steps
        } else {
            one.steps
        };
        let offset = |number: Self, position: &Position| {
            if number.steps == steps {
                number.offset
            } else {
                number.offset_from(steps, position)
            }
        };
        Self {
            range: combine(one.range, other.range),
            steps,
            offset: combine(offset(one, here), offset(other, there)),
        }
    }

    /// Either this, for an element `here`, or `other`, for one `there`.
    pub(super) fn or(self, here: &Position, other: Self, there: &Position) -> Self {
        Self::combined([(self, here), (other, there)], Interval::hull)
    }

    /// Something that holds `next`, which holds this, and is so large that a loop soon settles.
    pub(super) fn widened(self, next: Self, scalar: Scalar) -> Self {
        let range = self.range.widened(next.range, Interval::of_type(scalar));
        match next.steps {
            _ if range != self.range && !range.is_within(Interval::of_type(scalar)) => {
                Self::unknown(scalar)
            }
            [0, 0, 0] => range.into(),
            // It was widened before, and still grows, so it no longer follows the element.
            _ if next.offset.magnitude() > HUGE / 2 => range.into(),
            steps if steps != self.steps => Self { range, ..next },
            steps => Self {
                range,
                steps,
                offset: self
                    .offset
                    .widened(next.offset, Interval::new(-HUGE / 2, HUGE / 2)),
            },
        }
    }

    pub(super) fn least(self, other: Self, position: &Position) -> Self {
        Self::combined([(self, position), (other, position)], |a, b| {
            a.at_corners(b, i128::min)
        })
    }

    pub(super) fn greatest(self, other: Self, position: &Position) -> Self {
        Self::combined([(self, position), (other, position)], |a, b| {
            a.at_corners(b, i128::max)
        })
    }

    pub(super) fn plus(self, other: Self) -> Self {
        let steps = [0, 1, 2].map(|axis| self.steps[axis].saturating_add(other.steps[axis]));
        let (range, offset) = (self.range.plus(other.range), self.offset.plus(other.offset));
        if steps == [0; 3] {
            range.meet(offset).into()
        } else {
            Self {
                range,
                steps,
                offset,
            }
        }
    }

    pub(super) fn scaled(self, factor: i128) -> Self {
        let (steps, factor) = (
            self.steps.map(|step| step.saturating_mul(factor)),
            Interval::of(factor),
        );
        Self {
            range: self.range.times(factor),
            steps,
            offset: self.offset.times(factor),
        }
    }

    /// `self operator other`, in the type `scalar`. A shift's count must be exact.
    pub(super) fn apply(self, operator: Binary, other: Self, scalar: Scalar) -> Self {
        let (left, right) = (self.exact(scalar), other.exact(scalar));
        let (a, b) = (left.range, right.range);
        let count = other
            .range
            .single()
            .map(|count| count & (8 * scalar.size() as i128 - 1));
        let all_bits = |high: i128| (high as u128 + 1).next_power_of_two() as i128 - 1;
        let result = match (operator, count) {
            (Binary::Add, _) => self.plus(other),
            (Binary::Subtract, _) => self.plus(other.scaled(-1)),
            (Binary::Multiply, _) => match (self.range.single(), other.range.single()) {
                (_, Some(factor)) => self.scaled(factor),
                (Some(factor), _) => other.scaled(factor),
                _ => self.range.times(other.range).into(),
            },
            (Binary::ShiftLeft, Some(count)) => self.scaled(1 << count),
            (Binary::ShiftRight, Some(count)) => {
                Interval::new(a.low >> count, a.high >> count).into()
            }
            (Binary::ShiftRight, None) => a.hull(Interval::of(0)).into(),
            (Binary::Divide, _) if b.single() == Some(1) => left,
            (Binary::Divide, _) if b.low > 0 => a.at_corners(b, |a, b| a / b).into(),
            (Binary::Remainder, _) if a.low >= 0 && a.high < b.low => left,
            _ if let Some(value) = a
                .single()
                .zip(b.single())
                .and_then(|(a, b)| apply(operator, a, b, scalar)) =>
            {
                Self::of(value)
            }
            (Binary::Remainder, _) if b.low > 0 => a
                .hull(Interval::of(0))
                .meet(Interval::new(1 - b.high, b.high - 1))
                .into(),
            (Binary::BitAnd, _) if a.low >= 0 || b.low >= 0 => {
                let highs = [a, b]
                    .into_iter()
                    .filter(|side| side.low >= 0)
                    .map(|side| side.high);
                Interval::new(0, highs.min().unwrap_or(0)).into()
            }
            (Binary::BitOr | Binary::BitXor, _) if a.low >= 0 && b.low >= 0 => {
                Interval::new(0, all_bits(a.high.max(b.high))).into()
            }
            _ => Self::unknown(scalar),
        };
        result.stored(scalar)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every operator, on intervals around the values where types overflow, holds each result that C gives.
    #[test]
    fn arithmetic_is_sound() {
        let mut random = fastrand::Rng::with_seed(1);
        let operators = ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"]
            .map(|text| Binary::spelled(text).unwrap());
        for _ in 0..200_000 {
            let scalar = random
                .choice(Vec::from_iter(
                    Scalar::ALL.into_iter().filter(|scalar| !scalar.is_float()),
                ))
                .unwrap();
            let [(one, a), (other, b)] = [(); 2].map(|()| {
                let [least, greatest] = limits(scalar);
                let low =
                    random.choice([0, least, greatest, greatest / 2]).unwrap() + random.i128(-9..9);
                let (width, inner) = (random.i128(0..6), random.i128(0..6));
                (
                    Number::from(Interval::new(low, low + width)).stored(scalar),
                    wrap(low + inner.min(width), scalar),
                )
            });
            let operator = random.choice(operators).unwrap();
            let other = if operator.is_shift() {
                other.exact(scalar)
            } else {
                other
            };
            if let Some(value) = apply(operator, a, b, scalar) {
                let range = one.apply(operator, other, scalar).exact(scalar).range;
                assert!(
                    Interval::of(value).is_within(range),
                    "{a} {operator:?} {b} as {scalar:?} is {value}, not in {range:?}"
                );
            }
        }
    }
}
