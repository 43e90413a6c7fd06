//! Expressions.

use kernbind_types::Scalar;

use super::{Interpreter, Interval, Number, Value, either};
use crate::front::Question;
use crate::ir::{Address, Binary, Id, Op, Type, Unary, recurse};
use crate::kernel::{Method, Tuple};

impl Interpreter<'_> {
    pub(super) fn evaluate(&mut self, id: Id) -> Value {
        let ty = &self.program[id].ty;
        if self.state.is_none() || !self.spend(1) {
            return self.unknown(ty);
        }
        let value = recurse(|| self.compute(id));
        let value = match value.filter(|value| value.len() == self.leaves(ty).len()) {
            Some(value) => value,
            None if *ty == Type::Bool => vec![Interval::new(0, 1).into()],
            None => self.unknown(ty),
        };
        self.record(id, &value);
        value
    }

    /// The value of the node, or `None` for any. Every operand that may be reached is visited.
    fn compute(&mut self, id: Id) -> Option<Value> {
        let program = self.program;
        let ty = &program[id].ty;
        let is_scalar_truth = *ty == Type::INT;
        match program.parts(id) {
            (&Op::Access(binding, _), [])
                if let Some(value) =
                    self.facts.shapes.get(binding).and_then(|shape| shape.value) =>
            {
                Some(vec![Number::of(value)])
            }
            (Op::Variable(_) | Op::Deref | Op::Index | Op::Member(_) | Op::Swizzle(_), _) => {
                Some(self.locate(id).value)
            }
            (op, _) if self.variable_of(op).is_some() => Some(self.locate(id).value),
            (Op::Address, &[place]) => Some(vec![self.locate(place).address]),
            (Op::Binary(operator), _)
                if is_scalar_truth && (operator.is_comparison() || operator.is_logical()) =>
            {
                self.truth(id)
            }
            (Op::Unary(Unary::Not), _) if is_scalar_truth => self.truth(id),
            (Op::Select, &[condition, then, otherwise])
                if !program[condition].ty.is_vector() && *ty != Type::Unknown =>
            {
                let outcomes = self
                    .split(condition)
                    .into_iter()
                    .zip([then, otherwise])
                    .map(|(state, choice)| {
                        self.state = state;
                        (self.evaluate(choice), self.state.take())
                    });
                let [(one, here), (other, there)]: [_; 2] =
                    outcomes.collect::<Vec<_>>().try_into().ok()?;
                let value = match (&here, &there) {
                    (Some(here), Some(there)) => {
                        either(&one, &here.position, &other, &there.position)
                    }
                    (Some(_), None) => one,
                    (None, _) => other,
                };
                self.state = self.merge(here, there);
                Some(value)
            }
            // Of these, only the first is sure to be evaluated.
            (Op::Select | Op::Binary(Binary::And | Binary::Or), [first, rest @ ..]) => {
                self.evaluate(*first);
                for &operand in rest {
                    let before = self.state.clone();
                    self.evaluate(operand);
                    self.admit(before);
                }
                None
            }
            (&Op::Assign(operator), &[place, value]) => {
                let (mut new, target) = (self.evaluate(value), self.locate(place));
                if let Some(operator) = operator {
                    let computed = if operator.is_shift() || ty.pointee().is_some() {
                        promoted(ty)
                    } else {
                        program[value].ty.clone()
                    };
                    let result = convert(&target.value, ty, &computed)
                        .and_then(|old| self.operate(operator, &computed, &old, value, &new));
                    new = result
                        .and_then(|result| convert(&result, &computed, ty))
                        .unwrap_or_else(|| self.unknown(ty));
                }
                self.store(&target, &new);
                (operator.is_none() || !target.is_shared).then_some(new)
            }
            (&Op::Step { by, is_postfix }, &[place]) => {
                let target = self.locate(place);
                let step = Number::of(
                    if by == Binary::Add { 1 } else { -1 } * program.stride_of(ty) as i128,
                );
                let stepped = |(old, scalar): (&Number, Scalar)| {
                    if *ty == Type::Bool {
                        Interval::new(0, 1).into()
                    } else {
                        old.plus(step).stored(scalar)
                    }
                };
                let new: Value = target
                    .value
                    .iter()
                    .zip(self.leaves(ty))
                    .map(stepped)
                    .collect();
                self.store(&target, &new);
                (!target.is_shared).then_some(if is_postfix { target.value } else { new })
            }
            (Op::Statements, &[ref statements @ .., last]) => {
                statements
                    .iter()
                    .for_each(|&statement| self.execute(statement));
                if program[last].op.is_statement() {
                    self.execute(last);
                    return None;
                }
                Some(self.evaluate(last))
            }
            (op, operands) => {
                let values: Vec<Value> = operands
                    .iter()
                    .map(|&operand| self.evaluate(operand))
                    .collect();
                self.combine(id, op, operands, values)
            }
        }
    }

    /// The value of a node whose operands are all evaluated in turn, to `values`.
    fn combine(
        &mut self,
        id: Id,
        op: &Op,
        operands: &[Id],
        mut values: Vec<Value>,
    ) -> Option<Value> {
        let (program, position) = (self.program, self.position());
        let ty = &program[id].ty;
        let axis = |axis: usize| {
            Number::following([0, 1, 2].map(|other| (other == axis).into()), &position)
        };
        if let Some(answer) = Question::of(op).and_then(|question| self.facts.range(&question)) {
            return Some(vec![known(answer).stored(Scalar::I32)])
                .filter(|_| answer.is_within(Interval::of_type(Scalar::I32)));
        }
        match (op, operands) {
            (&Op::Integer(value), _) => Some(vec![Number::of(value)]),
            (Op::Convert { .. }, &[from]) => convert(&values[0], &program[from].ty, ty),
            (Op::Vector, _) => Some(values.concat()),
            (Op::Comma, _) => values.pop(),
            (Op::Aggregate(positions), _) => self.aggregate(ty, positions, values),
            (Op::Unary(operator @ (Unary::Negate | Unary::Complement)), _) => {
                let (scalar, less) = (
                    ty.scalar()?,
                    Number::of(-i128::from(*operator == Unary::Complement)),
                );
                Some(
                    values[0]
                        .iter()
                        .map(|number| number.scaled(-1).plus(less).stored(scalar))
                        .collect(),
                )
            }
            (&Op::Binary(operator), &[left, right]) if !operator.is_comparison() => {
                self.operate(operator, &program[left].ty, &values[0], right, &values[1])
            }
            (&Op::Call(callee), _) => Some(self.call(callee, values)),
            (Op::Builtin(name, _), _) => {
                for touch in program.touches_of_builtin(id) {
                    if let Address::Pointer {
                        pointer,
                        index,
                        step,
                        ..
                    } = touch.reach
                    {
                        let of = |operand: Id| {
                            &values[operands
                                .iter()
                                .position(|&other| other == operand)
                                .unwrap_or(0)]
                        };
                        let address = index.map_or(of(pointer)[0], |index| {
                            self.moved(of(pointer)[0], of(index), index, step as i128)
                        });
                        self.record_address(id, address);
                    }
                }
                self.builtin(name, ty, operands, &values)
            }
            (&Op::Access(binding, method), _) => self
                .access(binding, method, ty, values.first())
                .map(|number| vec![number]),
            (Op::Global("ix"), _) => Some(vec![axis(0)]),
            (Op::Global("iy"), _) => Some(vec![axis(1)]),
            (Op::Global("iz"), _) => Some(vec![axis(2)]),
            (Op::Global("ixy" | "ixyz"), _) => Some((0..ty.lanes()).map(axis).collect()),
            (Op::Global("elemnum"), _) => Some(vec![self.element()]),
            (Op::Global("res"), _) => (0..2).map(|axis| self.extent(axis)).collect(),
            _ => None,
        }
    }

    fn extent(&self, axis: usize) -> Option<Number> {
        self.facts.range(&Question::Extent(axis)).map(known)
    }

    /// `@elemnum`
    fn element(&self) -> Number {
        let [width, height, depth] = self.everywhere().map(|axis| axis.high + 1);
        if !self.facts.stand_ins.is_empty() && height * depth > 1 {
            return Interval::new(0, i32::MAX.into()).into();
        }
        let steps = [
            1,
            if height > 1 { width } else { 0 },
            if depth > 1 { width * height } else { 0 },
        ];
        Number::following(steps, &self.position())
    }

    fn aggregate(&mut self, ty: &Type, positions: &[usize], values: Vec<Value>) -> Option<Value> {
        let position = self.position();
        match ty {
            Type::Array(element, length) => {
                let rest = (values.len() < *length).then(|| self.zero(element));
                values
                    .into_iter()
                    .chain(rest)
                    .reduce(|one, other| either(&one, &position, &other, &position))
            }
            Type::Record(record) if !self.program[*record].is_union => {
                let members = self.program[*record].members.iter().enumerate();
                let given = |index: usize| {
                    positions
                        .binary_search(&index)
                        .ok()
                        .map(|at| values[at].clone())
                };
                Some(
                    members
                        .flat_map(|(index, member)| {
                            given(index).unwrap_or_else(|| self.zero(&member.ty.ty))
                        })
                        .collect(),
                )
            }
            _ => None,
        }
    }

    /// `left operator right`, where `left` is of type `ty`, and `right` is the value of the node `of`.
    fn operate(
        &self,
        operator: Binary,
        ty: &Type,
        left: &Value,
        of: Id,
        right: &Value,
    ) -> Option<Value> {
        if ty.pointee().is_some() {
            let step =
                self.program.stride_of(ty) as i128 * if operator == Binary::Add { 1 } else { -1 };
            return Some(vec![self.moved(*left.first()?, right, of, step)])
                .filter(|_| self.program[of].ty.is_integer());
        }
        let (scalar, other) = (ty.scalar()?, self.program[of].ty.scalar()?);
        let rights = right.iter().map(|right| {
            if operator.is_shift() {
                right.exact(other)
            } else {
                *right
            }
        });
        Some(
            left.iter()
                .zip(rights.cycle())
                .map(|(left, right)| left.apply(operator, right, scalar))
                .collect(),
        )
    }

    fn builtin(&self, name: &str, ty: &Type, operands: &[Id], values: &[Value]) -> Option<Value> {
        let (position, scalar) = (
            self.position(),
            ty.scalar().filter(|scalar| !scalar.is_float())?,
        );
        let own = operands.first().map(|&first| &self.program[first].ty);
        if name.starts_with("convert_") || name.starts_with("as_") && own?.lanes() == ty.lanes() {
            let fits = values[0].iter().all(|number| {
                own.and_then(Type::scalar).is_some_and(|from| {
                    number
                        .exact(from)
                        .range
                        .is_within(Interval::of_type(scalar))
                })
            });
            return convert(&values[0], own?, ty).filter(|_| fits || !name.contains("_sat"));
        }
        if name.starts_with("get_") {
            return self
                .work_item(
                    name,
                    values.first()?.first()?.range.single()?.try_into().ok()?,
                )
                .map(|number| vec![number]);
        }
        let lane = |lane: usize| {
            let of = |index: usize| Some(values.get(index)?.get(lane)?.exact(own?.scalar()?));
            let is_short = |number: Number| {
                number
                    .range
                    .is_within(Interval::new(-(1 << 23), (1 << 23) - 1))
            };
            let product = || {
                Some(of(0).filter(|&a| is_short(a))?.apply(
                    Binary::Multiply,
                    of(1).filter(|&b| is_short(b))?,
                    scalar,
                ))
            };
            Some(match name {
                "min" => of(0)?.least(of(1)?, &position),
                "max" => of(0)?.greatest(of(1)?, &position),
                // With its bounds the wrong way round, it may give either.
                "clamp" if of(1)?.range.high <= of(2)?.range.low => {
                    of(0)?.greatest(of(1)?, &position).least(of(2)?, &position)
                }
                "abs" => Interval::new(0, of(0)?.range.magnitude()).into(),
                "select" => of(0)?.or(&position, of(1)?, &position),
                "mul24" => product()?,
                "mad24" => product()?.apply(Binary::Add, of(2)?, scalar),
                _ => return None,
            })
        };
        (0..ty.lanes()).map(lane).collect()
    }

    fn work_item(&self, name: &str, axis: usize) -> Option<Number> {
        let extent = self.everywhere().get(axis)?.high + 1;
        let group = extent.min(self.facts.target.max_group as i128);
        Some(match name {
            "get_global_id" if !self.has_worksets => Number::following(
                [0, 1, 2].map(|other| (other == axis).into()),
                &self.position(),
            ),
            "get_global_size" if !self.has_worksets => self.extent(axis)?,
            "get_global_id" | "get_group_id" => Interval::new(0, extent - 1).into(),
            "get_global_size" | "get_num_groups" => Interval::new(1, extent).into(),
            "get_local_id" => Interval::new(0, group - 1).into(),
            "get_local_size" => Interval::new(1, group).into(),
            _ => return None,
        })
    }

    fn access(
        &self,
        binding: usize,
        method: Method,
        ty: &Type,
        index: Option<&Value>,
    ) -> Option<Number> {
        let declared = &self.bindings[binding];
        let element = match method.name {
            "data" | "offsets" => return Some(Number::of(0)),
            _ if declared.value_type.tuple == Tuple::List => return None,
            "tuple" if declared.kind.is_detail() => Number::of(0),
            "tuple" => self.element(),
            "tupleAt" => *index?.first()?,
            _ => return None,
        };
        let bytes = self.facts.shapes[binding].tuple_size * self.program.stride_of(ty);
        Some(element.scaled(bytes as i128).stored(Scalar::I64))
    }
}

/// A number that is the same for all elements.
fn known(range: Interval) -> Number {
    range.single().map_or(range.into(), Number::of)
}

/// The type that a `ty` is shifted in.
fn promoted(ty: &Type) -> Type {
    if ty.is_scalar() && ty.scalar().is_some_and(|scalar| scalar.size() < 4) {
        Type::INT
    } else {
        ty.clone()
    }
}

fn convert(value: &Value, from: &Type, to: &Type) -> Option<Value> {
    if from.pointee().is_some() && to.pointee().is_some() {
        return Some(value.clone());
    }
    // A `bool` that is cast to a vector sets all bits.
    let is_plain = from.is_integer()
        && to.is_integer()
        && *to != Type::Bool
        && !(*from == Type::Bool && to.is_vector());
    let (source, target) = from.scalar().zip(to.scalar()).filter(|_| is_plain)?;
    Some(
        value
            .iter()
            .cycle()
            .take(to.lanes())
            .map(|number| number.converted(source, target))
            .collect(),
    )
}
