//! OpenCL's own functions. Most are written in OpenCL C, in `library/lanes.h` and `elementary.h`.

use std::collections::HashSet;
use std::sync::{LazyLock, OnceLock};

use kernbind_types::Scalar;

use super::expression::lane_type;
use super::layout::Leaf;
use super::memory::Place;
use super::{Flattener, Result};
use crate::analysis::Interval;
use crate::ir::{Binary, Effect, FunctionId, Id, Program, Run, Type, limits};
use crate::ssa::{Arithmetic, Call, Kind, Op, Value};

static LIBRARY: OnceLock<Program> = OnceLock::new();
const COMMON: &str = concat!(
    include_str!("../../../library/sampling.h"),
    include_str!("../../../library/lanes.h")
);
const FOR_CPU: &str = include_str!("../../../library/elementary.h");
/// The words of both, so that they are read only for a kernel that may need them.
static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
    COMMON.split(is_gap).chain(FOR_CPU.split(is_gap)).collect()
});
static IS_FOR_CPU: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    // Every function that a CPU has a form of its own for starts a line in this way.
    let heads = FOR_CPU
        .lines()
        .filter_map(|line| line.strip_prefix("KB_FUNCTION "));
    heads
        .filter_map(|head| head.split(['(', ' ']).nth(1))
        .collect()
});

pub(super) fn is_library(program: &Program) -> bool {
    LIBRARY
        .get()
        .is_some_and(|library| std::ptr::eq(library, program))
}

impl Flattener<'_> {
    /// Our definition of `name` for arguments of `types`, if there is one.
    fn definition(&self, name: &str, types: &[Type]) -> Option<(&'static Program, FunctionId)> {
        let plain = name
            .trim_start_matches("native_")
            .trim_start_matches("half_");
        let wanted = format!(
            "kb_{}",
            if self.target.cpu { plain } else { name }.trim_start_matches("kb_")
        );
        if !self.target.cpu && IS_FOR_CPU.contains(&*wanted) || !WORDS.contains(&*wanted) {
            return None;
        }
        let library =
            LIBRARY.get_or_init(|| crate::front::read_functions(&format!("{FOR_CPU}{COMMON}")));
        let is_alike = |own: &Type, given: &Type| {
            own == given || own.pointee().is_some() && given.pointee().is_some()
        };
        let number = library.functions.iter().position(|function| {
            let own = function
                .parameters
                .iter()
                .map(|&parameter| &library[parameter].ty.ty);
            *function.name == *wanted
                && own.len() == types.len()
                && own.zip(types).all(|(own, given)| is_alike(own, given))
        })?;
        Some((library, FunctionId(number)))
    }

    fn call_definition(
        &mut self,
        (library, function): (&'static Program, FunctionId),
        arguments: Vec<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let outer = std::mem::replace(&mut self.program, library);
        let result = self.call(function, arguments);
        self.program = outer;
        result
    }

    pub(super) fn builtin(
        &mut self,
        name: &str,
        effect: Effect,
        arguments: &[Id],
        ty: &Type,
    ) -> Result<Vec<Value>> {
        let program = self.program;
        let types = Vec::from_iter(
            arguments
                .iter()
                .map(|&argument| program[argument].ty.clone()),
        );
        let values = arguments
            .iter()
            .map(|&argument| self.evaluate(argument))
            .collect::<Result<Vec<_>>>()?;
        match (effect, name) {
            (Effect::Lanewise | Effect::Output, _) => {
                let (lane_types, mut result) =
                    (Vec::from_iter(types.iter().map(lane_type)), Vec::new());
                for lane in 0..ty.lanes() {
                    let mut operands =
                        Vec::from_iter(values.iter().map(|lanes| lanes[lane % lanes.len()]));
                    if let Some((pointer, Some(second))) =
                        operands.last_mut().zip(types.last().map(Type::pointee))
                    {
                        *pointer = self.moved(
                            *pointer,
                            &[],
                            lane * program.size_of(&lane_type(&second.ty)),
                        )?;
                    }
                    result.push(self.lanewise(name, &operands, &lane_types, ty)?);
                }
                Ok(result)
            }
            (Effect::Load(run), _) => {
                let place = self.run(
                    run,
                    [arguments[0], arguments[1]],
                    [values[0][0], values[1][0]],
                )?;
                self.read(&place)
            }
            (Effect::Store(run), _)
                if !(name.contains("_rt")
                    || name.contains("half") && types[0].scalar() != Some(Scalar::F32)) =>
            {
                let place = self.run(
                    run,
                    [arguments[1], arguments[2]],
                    [values[1][0], values[2][0]],
                )?;
                self.write(&place, &values[0]).map(|()| Vec::new())
            }
            (Effect::Atomic, _) => self.atomic(name, &values.concat(), ty),
            (_, "prefetch") => Ok(Vec::new()),
            (_, "any" | "all") => {
                let bits =
                    Vec::from_iter(values[0].iter().map(|&lane| self.top_bit(lane, &types[0])));
                let operator = if name == "any" {
                    Arithmetic::Or
                } else {
                    Arithmetic::And
                };
                let truth = bits
                    .into_iter()
                    .reduce(|all, next| self.function.binary(operator, all, next));
                Ok(vec![self.truth_value(truth.unwrap_or(Value::FALSE), ty)?])
            }
            (Effect::Pure, _) if let Some(definition) = self.definition(name, &types) => {
                self.call_definition(definition, values)
            }
            _ => self.obstacle("this function has no form that works lane by lane"),
        }
    }

    /// The numbers that a vector load or store moves.
    fn run(&mut self, run: Run, [offset, pointer]: [Id; 2], values: [Value; 2]) -> Result<Place> {
        let ty = self.program[pointer]
            .ty
            .pointee()
            .map_or(Type::Void, |pointee| pointee.ty.clone());
        let size = self.program.size_of(&ty);
        Ok(Place {
            pointer: self.indexed(values[1], offset, values[0], (run.step * size) as i64)?,
            leaves: (0..run.width)
                .map(|lane| Leaf {
                    offset: lane * size,
                    ty: ty.clone(),
                })
                .collect(),
        })
    }

    fn atomic(&mut self, name: &str, values: &[Value], ty: &Type) -> Result<Vec<Value>> {
        let leaf = Leaf {
            offset: 0,
            ty: ty.clone(),
        };
        let ((memory, index), predicate) = (self.in_buffer(values[0], &leaf)?, self.predicate());
        let operands = [&[predicate, index], &values[1..]].concat();
        Ok(vec![self.function.add(
            &Op::Atomic(memory, name.into()),
            &operands,
            self.kind(ty)?,
        )])
    }

    /// `kb_neighbour(channel, x, y, z)`
    pub(super) fn neighbour(&mut self, values: &[Value]) -> Value {
        let channel = self.function.constant(values[0]).unwrap_or(0) as usize;
        self.function
            .add(&Op::Neighbour(channel), &values[1..], Kind::Int)
    }

    /// One lane of a function's result, which is a `ty`.
    fn lanewise(
        &mut self,
        name: &str,
        operands: &[Value],
        types: &[Type],
        ty: &Type,
    ) -> Result<Value> {
        let (given, kind) = (&types[0], self.kind(ty)?);
        let (is_unsigned, is_float) = (
            given.scalar().is_some_and(Scalar::is_unsigned),
            given.is_float(),
        );
        let least =
            |flattener: &mut Self, [left, right]: [Value; 2], [then, otherwise]: [Value; 2]| {
                let is_less = flattener.compare(Binary::Less, [left, right], is_unsigned);
                flattener.function.select(is_less, then, otherwise)
            };
        if let Some(definition) = self.definition(name, types) {
            let value = self.call_definition(
                definition,
                operands.iter().map(|&operand| vec![operand]).collect(),
            )?[0];
            let is_truth = self.function[value].kind == Kind::Truth;
            return if is_truth {
                self.truth_value(value, ty)
            } else {
                Ok(value)
            };
        }
        let result = match (name, operands) {
            (_, &[value]) if name.starts_with("as_") => {
                return self.pun(value, given, &lane_type(ty));
            }
            (_, &[value]) if name.starts_with("convert_") => {
                return self.convert(name, value, given, ty);
            }
            ("min", &[a, b]) if !is_float || self.target.cpu => least(self, [b, a], [b, a]),
            ("max", &[a, b]) if !is_float || self.target.cpu => least(self, [a, b], [b, a]),
            ("clamp", &[value, low, high]) if !is_float => {
                let raised = least(self, [value, low], [low, value]);
                least(self, [high, raised], [high, raised])
            }
            ("abs", &[value]) if is_unsigned => value,
            ("abs", &[value]) => {
                let negated = self.function.negate(value);
                self.function.max(value, negated)
            }
            ("select", &[a, b, mask]) => {
                let is_set = if ty.is_vector() {
                    self.top_bit(mask, &types[2])
                } else {
                    self.function.convert(mask, Kind::Truth, false)
                };
                self.function.select(is_set, b, a)
            }
            _ if types.iter().all(|own| *own == lane_type(ty)) && is_float => {
                self.function.call(name, operands)
            }
            _ => {
                let takes: Option<Vec<Scalar>> = types.iter().map(Type::scalar).collect();
                match takes.zip(ty.scalar()).filter(|_| !name.starts_with("is")) {
                    Some((takes, gives)) => self.function.add(
                        &Op::Call(Call {
                            name: name.into(),
                            takes,
                            gives,
                        }),
                        operands,
                        kind,
                    ),
                    None => {
                        return self.obstacle("this function has no form that works lane by lane");
                    }
                }
            }
        };
        Ok(result)
    }

    /// A float as a narrow integer. It is clamped first, so that rounding it is cheap.
    fn saturate(&mut self, name: &str, value: Value, target: Scalar) -> Value {
        let function = &mut self.function;
        let [zero, low, high] = [0, limits(target)[0], limits(target)[1]]
            .map(|limit| function.real(Kind::Float, limit as f64));
        let is_number = if low == zero {
            Value::TRUE
        } else {
            function.equal(value, value)
        };
        let value = function.select(is_number, value, zero);
        let is_above = function.less(low, value);
        let value = function.select(is_above, value, low);
        let is_below = function.less(value, high);
        let value = function.select(is_below, value, high);
        let whole = match name.rsplit('_').next() {
            // Beside this, a float has no room for a fraction.
            Some("rte") => {
                let shifter = function.real(Kind::Float, f64::from(3 << 22));
                let sum = function.binary(Arithmetic::Add, value, shifter);
                let [sum, shifter] =
                    [sum, shifter].map(|value| function.reinterpret(value, Kind::Int));
                function.binary(Arithmetic::Subtract, sum, shifter)
            }
            Some(mode @ ("rtp" | "rtn")) => {
                let rounded = function.call(if mode == "rtp" { "ceil" } else { "floor" }, &[value]);
                function.convert(rounded, Kind::Int, false)
            }
            _ => function.convert(value, Kind::Int, false),
        };
        function.narrow(whole, Interval::of_type(target))
    }

    /// `convert_T`, with any saturation and rounding that `name` asks for.
    fn convert(&mut self, name: &str, mut value: Value, from: &Type, to: &Type) -> Result<Value> {
        let (source, target) = (
            from.scalar().unwrap_or(Scalar::I32),
            to.scalar().unwrap_or(Scalar::I32),
        );
        if source == Scalar::F32 && target.size() < 4 && !target.is_float() && name.contains("_sat")
        {
            return Ok(self.saturate(name, value, target));
        }
        let modes = [("_rte", "rint"), ("_rtp", "ceil"), ("_rtn", "floor")];
        match modes.into_iter().find(|(mode, _)| name.ends_with(mode)) {
            Some((_, rounding)) if source.is_float() && !target.is_float() => {
                value = self.function.call(rounding, &[value])
            }
            _ if target.is_float() && name.contains("_rt") && !name.ends_with("_rte") => {
                return self.obstacle("this rounds in a way that has no form for lanes");
            }
            _ => {}
        }
        if !name.contains("_sat") || target.is_float() {
            return self.cast(value, from, to);
        }
        let ([low, high], kind) = (limits(target), self.function[value].kind);
        if source.is_float() {
            let [least, beyond] =
                [low, high + 1].map(|limit| self.function.real(kind, limit as f64));
            let function = &mut self.function;
            let (is_above, is_over) = (
                function.less(least, value),
                function.less_or_equal(beyond, value),
            );
            let (is_number, is_under, zero) = (
                function.equal(value, value),
                function.not(is_over),
                function.zero(kind),
            );
            let instead = function.select(is_number, least, zero);
            let raised = function.select(is_above, value, instead);
            let inside = function.select(is_under, raised, zero);
            let (whole, function) = (self.cast(inside, from, &lane_type(to))?, &mut self.function);
            let most = function.integer(Kind::of(target), high);
            return Ok(function.select(is_over, most, whole));
        }
        let [own_low, own_high] = limits(source);
        for (limit, is_needed, operator) in [
            (low, low > own_low, Binary::Less),
            (high, high < own_high, Binary::Greater),
        ] {
            if is_needed {
                let limit = self.function.integer(kind, limit);
                let is_beyond = self.compare(operator, [value, limit], source.is_unsigned());
                value = self.function.select(is_beyond, limit, value);
            }
        }
        self.cast(value, from, to)
    }
}
