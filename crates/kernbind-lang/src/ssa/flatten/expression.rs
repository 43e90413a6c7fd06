//! Expressions. A value is the list of its leaves.

use kernbind_types::Scalar;

use super::{Flattener, Result};
use crate::Compiler;
use crate::ir::{Binary, Id, Op, Type, Unary, recurse};
use crate::ssa::{Arithmetic, Kind, Value};

/// The values that Clang gives to OpenCL's named constants: each list counts up from its number, by its step.
const NAMED: [(i128, i128, &str); 5] = [
    (0, 1, "NORMALIZED_COORDS_FALSE NORMALIZED_COORDS_TRUE"),
    (
        0,
        2,
        "ADDRESS_NONE ADDRESS_CLAMP_TO_EDGE ADDRESS_CLAMP ADDRESS_REPEAT ADDRESS_MIRRORED_REPEAT",
    ),
    (0x10, 0x10, "FILTER_NEAREST FILTER_LINEAR"),
    (
        0x10b0,
        1,
        "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx",
    ),
    (
        0x10d0,
        1,
        "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 SIGNED_INT8 \
         SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT",
    ),
];

/// The type of one of `ty`'s lanes.
pub(super) fn lane_type(ty: &Type) -> Type {
    match *ty {
        Type::Number(scalar, _) => Type::Number(scalar, 1),
        _ => ty.clone(),
    }
}

fn is_unsigned(ty: &Type) -> bool {
    ty.scalar().is_none_or(Scalar::is_unsigned)
}

impl Flattener<'_> {
    pub(super) fn scalar(&mut self, id: Id) -> Result<Value> {
        Ok(self.evaluate(id)?[0])
    }

    /// Whether the value of `id` is not 0. A part that is left out is true.
    pub(super) fn condition(&mut self, id: Id) -> Result<Value> {
        if self.program.is_nothing(id) {
            return Ok(Value::TRUE);
        }
        let value = self.scalar(id)?;
        self.cast(value, &self.program[id].ty, &Type::Bool)
    }

    pub(super) fn evaluate(&mut self, id: Id) -> Result<Vec<Value>> {
        self.visit(id)?;
        recurse(|| self.compute(id))
    }

    fn compute(&mut self, id: Id) -> Result<Vec<Value>> {
        let program = self.program;
        let ty = &program[id].ty;
        Ok(match program.parts(id) {
            (&Op::Integer(value), _) => vec![self.function.integer(self.kind(ty)?, value)],
            (&Op::Float(value), _) => vec![self.function.real(self.kind(ty)?, value)],
            (Op::Named(name), _) => vec![self.named_constant(name, ty)?],
            (Op::Variable(_) | Op::Deref | Op::Index | Op::Member(_) | Op::Swizzle(_), _) => {
                let place = self.place(id)?;
                ty.scalar().map(|_| self.kind(ty)).transpose()?;
                self.read(&place)?
            }
            (Op::Address, &[place]) => vec![self.start(place)?],
            (Op::Convert { .. }, &[value]) => {
                let values = self.evaluate(value)?;
                self.converted(values, &program[value].ty, ty)?
            }
            (Op::Vector, parts) => parts
                .iter()
                .map(|&part| self.evaluate(part))
                .collect::<Result<Vec<_>>>()?
                .concat(),
            (Op::Aggregate(positions), values) => self.aggregate(ty, positions, values)?,
            (&Op::Unary(operator), &[value]) => {
                let (values, given) = (self.evaluate(value)?, &program[value].ty);
                values
                    .into_iter()
                    .map(|value| self.unary(operator, value, given, ty))
                    .collect::<Result<_>>()?
            }
            (&Op::Binary(operator), &[left, right]) if operator.is_logical() && !ty.is_vector() => {
                let first = self.condition(left)?;
                let truth = self.fork(first, |flattener, holds| {
                    match holds == (operator == Binary::And) {
                        true => Ok(vec![flattener.condition(right)?]),
                        false => Ok(vec![if holds { Value::TRUE } else { Value::FALSE }]),
                    }
                })?;
                vec![self.truth_value(truth[0], ty)?]
            }
            (&Op::Binary(operator), &[left, right]) => {
                let left = (self.factors(operator, left)?, &program[left].ty);
                let right = (self.factors(operator, right)?, right);
                self.combine(operator, left, right, ty)?
            }
            (Op::Select, &[condition, then, otherwise]) if program[condition].ty.is_vector() => {
                let values = [
                    self.evaluate(condition)?,
                    self.evaluate(then)?,
                    self.evaluate(otherwise)?,
                ];
                let choose = |lane: usize| {
                    let is_set = self.top_bit(values[0][lane], &program[condition].ty);
                    self.function
                        .select(is_set, values[1][lane], values[2][lane])
                };
                (0..ty.lanes()).map(choose).collect()
            }
            (Op::Select, &[condition, then, otherwise]) => {
                let condition = self.condition(condition)?;
                self.fork(condition, |flattener, holds| {
                    flattener.evaluate(if holds { then } else { otherwise })
                })?
            }
            (Op::Comma, parts) => parts
                .iter()
                .try_fold(Vec::new(), |_, &part| self.evaluate(part))?,
            (Op::Assign(None), &[place, value]) => {
                let (values, place) = (self.evaluate(value)?, self.place(place)?);
                self.write(&place, &values)?;
                values
            }
            (&Op::Assign(Some(operator)), &[place, value]) => {
                self.update(operator, place, value)?
            }
            (&Op::Step { by, is_postfix }, &[place]) => self.step(by, is_postfix, place)?,
            (&Op::Call(callee), arguments) => {
                let values = arguments
                    .iter()
                    .map(|&argument| self.evaluate(argument))
                    .collect::<Result<Vec<_>>>()?;
                match &*program[callee].name {
                    "kb_neighbour" => vec![self.neighbour(&values.concat())],
                    "kb_usually" => {
                        self.usual.push(values[0][0]);
                        values.concat()
                    }
                    "kb_sqrt_of_normal" if self.target.compiler == Compiler::Nvidia => {
                        vec![self.function.call("kb_sqrt_of_normal", &values[0])]
                    }
                    _ => self.call(callee, values)?,
                }
            }
            (Op::Builtin(name, effect), arguments) => self.builtin(name, *effect, arguments, ty)?,
            (Op::Statements, statements) => {
                let (jumps, (statements, value)) = (
                    self.jumps.len(),
                    statements.split_at(statements.len() - usize::from(*ty != Type::Void)),
                );
                statements
                    .iter()
                    .try_for_each(|&statement| self.execute(statement))?;
                if self.jumps.len() != jumps || self.state.is_none() {
                    return self.obstacle("this jumps out of an expression");
                }
                value
                    .first()
                    .map_or(Ok(Vec::new()), |&value| self.evaluate(value))?
            }
            _ => return self.obstacle("this is left to the device's compiler"),
        })
    }

    fn named_constant(&mut self, name: &str, ty: &Type) -> Result<Value> {
        let find = |&(first, step, names): &(i128, i128, &str)| {
            let position = names
                .split(' ')
                .position(|known| name.strip_prefix("CLK_") == Some(known))?;
            Some(first + step * position as i128)
        };
        match NAMED.iter().find_map(find).filter(|_| self.target.cpu) {
            Some(value) => Ok(self.function.integer(self.kind(ty)?, value)),
            None if name == "NAN" => Ok(self.function.real(self.kind(ty)?, f64::NAN)),
            None => self.obstacle("only the device's compiler knows this constant"),
        }
    }

    fn aggregate(&mut self, ty: &Type, positions: &[usize], values: &[Id]) -> Result<Vec<Value>> {
        let (program, leaves, mut result) = (self.program, self.leaves(ty)?, self.zeros(ty)?);
        for (&position, &value) in positions.iter().zip(values) {
            let start = match *ty {
                Type::Record(record) => program[record].members[position].offset,
                _ => position * program.size_of(&program[value].ty),
            };
            for (leaf, value) in self
                .leaves(&program[value].ty)?
                .into_iter()
                .zip(self.evaluate(value)?)
            {
                let Ok(index) =
                    leaves.binary_search_by_key(&(start + leaf.offset), |own| own.offset)
                else {
                    return self.obstacle("this union has members of different sizes");
                };
                result[index] = self.pun(value, &leaf.ty, &leaves[index].ty)?;
            }
        }
        Ok(result)
    }

    fn converted(&mut self, values: Vec<Value>, from: &Type, to: &Type) -> Result<Vec<Value>> {
        match (from, to) {
            (_, Type::Void) => Ok(Vec::new()),
            (Type::Record(_), _) => Ok(values),
            (Type::Bool, Type::Number(_, 2..)) if to.is_integer() => {
                Ok(vec![self.truth_value(values[0], to)?; to.lanes()])
            }
            _ => (values.into_iter().cycle().take(to.lanes()))
                .map(|value| self.cast(value, from, to))
                .collect(),
        }
    }

    /// One lane of a `from`, as one of a `to`.
    pub(super) fn cast(&mut self, value: Value, from: &Type, to: &Type) -> Result<Value> {
        let value = match (from.pointee(), to.pointee()) {
            (Some(_), Some(_)) => return Ok(value),
            (Some(_), None) => self.as_integer(value)?,
            (None, Some(_)) if self.function.constant(value) != Some(0) => {
                return self.obstacle("this makes a pointer of an integer");
            }
            _ => value,
        };
        let is_narrow = to.scalar().is_some_and(|scalar| scalar.size() < 4);
        let is_unsigned = if from.is_float() {
            is_unsigned(to) && !is_narrow
        } else {
            is_unsigned(from)
        };
        let value = self.function.convert(value, self.kind(to)?, is_unsigned);
        Ok(match *to {
            Type::Number(scalar, _) => self.function.wrapped(value, scalar),
            _ => value,
        })
    }

    /// What a comparison gives: 1, or in a vector all bits.
    pub(super) fn truth_value(&mut self, truth: Value, ty: &Type) -> Result<Value> {
        let kind = self.kind(ty)?;
        let [yes, no] = [if ty.is_vector() { -1 } else { 1 }, 0]
            .map(|value| self.function.integer(kind, value));
        Ok(self.function.select(truth, yes, no))
    }

    /// Whether the highest bit of a lane of the integer type `ty` is set.
    pub(super) fn top_bit(&mut self, value: Value, ty: &Type) -> Value {
        let function = &mut self.function;
        if let (crate::ssa::Op::Select, &[truth, yes, no]) = function.parts(value)
            && [yes, no].map(|arm| function.constant(arm)) == [Some(-1), Some(0)]
        {
            return truth;
        }
        let signed = crate::ir::integer_of(ty.scalar().map_or(4, Scalar::size), false);
        let (value, zero) = (
            function.wrapped(value, signed),
            function.zero(function[value].kind),
        );
        function.less(value, zero)
    }

    fn unary(&mut self, operator: Unary, value: Value, given: &Type, ty: &Type) -> Result<Value> {
        let result = match operator {
            Unary::Negate => self.function.negate(value),
            Unary::Complement => self
                .function
                .sum(self.function[value].kind, &[(value, -1)], -1),
            Unary::Not => {
                let holds = self.cast(value, given, &Type::Bool)?;
                let fails = self.function.not(holds);
                return self.truth_value(fails, ty);
            }
        };
        Ok(ty
            .scalar()
            .map_or(result, |scalar| self.function.wrapped(result, scalar)))
    }

    /// The value of `id`, an operand of `operator`. A product of floats that may be fused with a sum stays two factors.
    fn factors(&mut self, operator: Binary, id: Id) -> Result<Vec<Vec<Value>>> {
        let is_sum =
            matches!(operator, Binary::Add | Binary::Subtract) && self.program[id].ty.is_float();
        match self.program.parts(id) {
            (Op::Binary(Binary::Multiply), factors) if is_sum && !self.frame.is_strict => factors
                .iter()
                .map(|&factor| self.evaluate(factor))
                .collect(),
            _ => Ok(vec![self.evaluate(id)?]),
        }
    }

    /// `left operator right` as a `ty`, of the factors of each. The left is of the type `given`, and the right is the node `of`.
    fn combine(
        &mut self,
        operator: Binary,
        (left, given): (Vec<Vec<Value>>, &Type),
        (right, of): (Vec<Vec<Value>>, Id),
        ty: &Type,
    ) -> Result<Vec<Value>> {
        let other = &self.program[of].ty;
        if given.pointee().is_some() {
            let stride = self.program.stride_of(given) as i64;
            if other.pointee().is_none() {
                let step = if operator == Binary::Add {
                    stride
                } else {
                    -stride
                };
                return Ok(vec![self.indexed(left[0][0], of, right[0][0], step)?]);
            }
            let addresses = [self.as_integer(left[0][0])?, self.as_integer(right[0][0])?];
            let result = self.lane(operator, addresses, &Type::LONG, ty)?;
            let is_distance = operator == Binary::Subtract;
            return Ok(vec![if is_distance {
                self.function.apply(Arithmetic::Divide, result, stride)
            } else {
                result
            }]);
        }
        let mut result = Vec::new();
        for lane in 0..ty.lanes() {
            let [left, right] = [&left, &right].map(|factors| {
                Vec::from_iter(factors.iter().map(|lanes| lanes[lane % lanes.len()]))
            });
            let function = &mut self.function;
            let mut signed = |value: Value| {
                if operator == Binary::Subtract {
                    function.negate(value)
                } else {
                    value
                }
            };
            result.push(match (&left[..], &right[..]) {
                (&[a, b], &[c]) => {
                    let c = signed(c);
                    function.multiply_add(a, b, c)
                }
                (&[a, b], &[c, d]) => {
                    let c = signed(c);
                    let product = function.binary(Arithmetic::Multiply, c, d);
                    function.multiply_add(a, b, product)
                }
                (&[c], &[a, b]) => {
                    let a = signed(a);
                    function.multiply_add(a, b, c)
                }
                _ => self.lane(operator, [left[0], right[0]], given, ty)?,
            });
        }
        Ok(result)
    }

    /// An operation on one lane of operands of the type `given`.
    pub(super) fn lane(
        &mut self,
        operator: Binary,
        [left, mut right]: [Value; 2],
        given: &Type,
        ty: &Type,
    ) -> Result<Value> {
        let (function, is_unsigned) = (&mut self.function, is_unsigned(given));
        let signed =
            |signed: Arithmetic, unsigned: Arithmetic| if is_unsigned { unsigned } else { signed };
        let arithmetic = match operator {
            Binary::Add => Arithmetic::Add,
            Binary::Subtract => Arithmetic::Subtract,
            Binary::Multiply => Arithmetic::Multiply,
            Binary::Divide => signed(Arithmetic::Divide, Arithmetic::DivideUnsigned),
            Binary::Remainder => signed(Arithmetic::Remainder, Arithmetic::RemainderUnsigned),
            Binary::ShiftLeft => Arithmetic::ShiftLeft,
            Binary::ShiftRight => signed(Arithmetic::ShiftRight, Arithmetic::ShiftRightUnsigned),
            Binary::BitAnd => Arithmetic::And,
            Binary::BitOr => Arithmetic::Or,
            Binary::BitXor => Arithmetic::Xor,
            _ => {
                let truth = self.compare(operator, [left, right], is_unsigned);
                return self.truth_value(truth, ty);
            }
        };
        let scalar = given.scalar().unwrap_or(Scalar::U32);
        if operator.is_shift() {
            right = function.convert(right, function[left].kind, false);
            if scalar.size() < 4 {
                right = function.apply(Arithmetic::And, right, 8 * scalar.size() - 1);
            }
        }
        let result = match operator {
            Binary::Divide | Binary::Remainder if !scalar.is_float() => {
                self.divide(arithmetic, left, right)
            }
            _ => function.binary(arithmetic, left, right),
        };
        Ok(self.function.wrapped(result, scalar))
    }

    /// A division of integers that does not trap, whatever a lane that has no need of it holds.
    fn divide(&mut self, operator: Arithmetic, left: Value, right: Value) -> Value {
        let (function, is_signed) = (
            &mut self.function,
            matches!(operator, Arithmetic::Divide | Arithmetic::Remainder),
        );
        let kind = function[right].kind;
        let [zero, one, minus_one] = [0, 1, -1].map(|value| function.integer(kind, value));
        let is_minus_one = if is_signed {
            function.equal(right, minus_one)
        } else {
            Value::FALSE
        };
        let is_zero = function.equal(right, zero);
        let may_trap = function.or(is_zero, is_minus_one);
        let divisor = function.select(may_trap, one, right);
        let (result, negated) = (
            function.binary(operator, left, divisor),
            function.negate(left),
        );
        if operator == Arithmetic::Divide {
            function.select(is_minus_one, negated, result)
        } else {
            result
        }
    }

    pub(super) fn compare(
        &mut self,
        operator: Binary,
        [left, right]: [Value; 2],
        is_unsigned: bool,
    ) -> Value {
        let function = &mut self.function;
        let (truth, is_negated) = match operator {
            Binary::Greater => return self.compare(Binary::Less, [right, left], is_unsigned),
            Binary::GreaterOrEqual => {
                return self.compare(Binary::LessOrEqual, [right, left], is_unsigned);
            }
            Binary::Less if is_unsigned => (function.below(left, right), false),
            Binary::LessOrEqual if is_unsigned => (function.below(right, left), true),
            Binary::Less => (function.less(left, right), false),
            Binary::LessOrEqual => (function.less_or_equal(left, right), false),
            Binary::And | Binary::Or => {
                let [left, right] =
                    [left, right].map(|side| function.convert(side, Kind::Truth, false));
                return if operator == Binary::And {
                    function.and(left, right)
                } else {
                    function.or(left, right)
                };
            }
            _ => (function.equal(left, right), operator == Binary::NotEqual),
        };
        if is_negated {
            function.not(truth)
        } else {
            truth
        }
    }

    /// `place += value`, and its like.
    fn update(&mut self, operator: Binary, place: Id, value: Id) -> Result<Vec<Value>> {
        let (ty, right) = (&self.program[place].ty, self.factors(operator, value)?);
        let computed = match ty {
            _ if !operator.is_shift() && ty.pointee().is_none() => &self.program[value].ty,
            _ if ty.is_scalar() && self.program.size_of(ty) < 4 => &Type::INT,
            _ => ty,
        };
        let place = self.place(place)?;
        let old = self.read(&place)?;
        let old = self.converted(old, ty, computed)?;
        let new = self.combine(operator, (vec![old], computed), (right, value), computed)?;
        let new = self.converted(new, computed, ty)?;
        self.write(&place, &new)?;
        Ok(new)
    }

    fn step(&mut self, by: Binary, is_postfix: bool, place: Id) -> Result<Vec<Value>> {
        let (ty, place, one) = (
            &self.program[place].ty,
            self.place(place)?,
            self.function.int(1),
        );
        let (old, mut new) = (self.read(&place)?, Vec::new());
        let computed = if *ty == Type::Bool {
            Type::INT
        } else {
            lane_type(ty)
        };
        for &value in &old {
            new.push(if ty.pointee().is_some() {
                let stride = self.program.stride_of(ty) as i64;
                self.moved(
                    value,
                    &[(one, if by == Binary::Add { stride } else { -stride })],
                    0,
                )?
            } else {
                let operands = [
                    self.cast(value, ty, &computed)?,
                    self.cast(one, &Type::INT, &computed)?,
                ];
                let stepped = self.lane(by, operands, &computed, &computed)?;
                self.cast(stepped, &computed, ty)?
            });
        }
        self.write(&place, &new)?;
        Ok(if is_postfix { old } else { new })
    }
}
