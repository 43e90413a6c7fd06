//! Stores, updates and atomics.

use super::Printer;
use super::access::{listed, word_type};
use super::expression::{combined, converted, type_name};
use super::stores::offsets;
use crate::ir::Space;
use crate::ssa::{Affine, Combine, Kind, Memory, Op, Shape, Value};
use kernbind_types::Scalar;

impl Printer<'_> {
    /// Prints a store, an update or an atomic operation, for the lanes in `mask` or else for all.
    pub(super) fn effect(&mut self, effect: Value, mask: Option<String>) {
        let (function, layout) = (self.function, self.layout);
        let members = layout
            .stores
            .get(&effect)
            .map_or(std::slice::from_ref(&effect), Vec::as_slice);
        if let (&Op::Update(memory, combine), &[_, index, value]) = function.parts(effect)
            && mask.is_none()
            && self.shapes[value] == Shape::Varying
            && !function[index].is_data
        {
            return self.update(effect, memory, combine);
        }
        let (&Op::Store(memory), index) = (&function[effect].op, function[effect].operands[1])
        else {
            return self.each_lane(effect, mask.as_deref());
        };
        let places = |store: &Value| {
            offsets(function, &self.shapes, function[*store].operands[1]).unwrap_or_default()
        };
        let mut places = Vec::from_iter(members.iter().flat_map(places).zip(0..));
        places.sort_unstable();
        if places.len() < 2
            || places
                .windows(2)
                .any(|pair| pair[0].0.saturating_add(1) != pair[1].0)
        {
            return self.each_lane(effect, mask.as_deref());
        }
        let address = self.address(memory, &function.affine(index).terms, places[0].0);
        let values = Vec::from_iter(members.iter().map(|&store| function[store].operands[2]));
        let order = Vec::from_iter(places.into_iter().map(|(_, source)| source));
        if self.shapes.is_uniform(index) {
            let values = Vec::from_iter(
                order
                    .into_iter()
                    .map(|source: usize| self.scalar(values[source])),
            );
            return self.store_word(memory, &address, &values);
        }
        // Nothing else can see a private array, so the lanes that are masked may store what was there.
        if let (Some(mask), &[value]) = (&mask, &values[..])
            && function.buffers[memory.buffer].space == Space::Private
            && function.is_inside(memory, index)
            && function[value].kind.scalar() == memory.scalar
            && order.is_sorted()
        {
            let (place, new) = (
                self.stretch(memory, &address, order.len()),
                self.vector(value),
            );
            let mask = self.mask_for(mask, function[value].kind);
            return self.line(format!("{place} = {mask} ? {new} : {place};"));
        }
        let whole = self
            .store_pixels(memory, &address, &values, &order)
            .unwrap_or_else(|| {
                format!(
                    "{} = {};",
                    self.stretch(memory, &address, order.len()),
                    self.interleaved(memory, &values, order)
                )
            });
        let Some(mask) = mask else {
            return self.line(whole);
        };
        self.within(&format!("if (!kb_any(~{mask}))"), |printer| {
            printer.line(whole)
        });
        self.within("else", |printer| {
            members
                .iter()
                .for_each(|&store| printer.each_lane(store, Some(&mask)))
        });
    }

    /// An update in all lanes. That is one step where they reach one number, or a stretch of them.
    fn update(&mut self, effect: Value, memory: Memory, combine: Combine) {
        let (index, value) = (
            self.function[effect].operands[1],
            self.function[effect].operands[2],
        );
        let (form, kind, lanes) = (
            self.function.affine(index),
            self.function[value].kind,
            self.dialect.lanes,
        );
        if self.shapes.is_uniform(index) {
            let (all, address) = (
                self.across(combine, value),
                self.address(memory, &form.terms, form.constant),
            );
            let all = self.temporary("all", kind.scalar().opencl_name(), &all);
            let old = converted(&format!("*{address}"), kind.scalar(), 1);
            return self.line(format!(
                "*{address} = {};",
                combined(combine, kind, [&old, &all], 1)
            ));
        }
        let (ty, all) = (
            self.vector_type(Kind::Int),
            self.sum(&form, Kind::Int, lanes),
        );
        let each = self.temporary("each", &ty, &all);
        self.within(
            &format!(
                "if (!kb_any({each} != {each}[0] + ({ty})({})))",
                listed(0..lanes)
            ),
            |printer| {
                let place = printer.stretch(
                    memory,
                    &format!("({} + {each}[0])", printer.start(memory)),
                    lanes,
                );
                let (old, new) = (
                    converted(&place, kind.scalar(), lanes),
                    printer.vector(value),
                );
                let both = combined(combine, kind, [&old, &new], lanes);
                printer.line(format!(
                    "{place} = {};",
                    converted(&both, memory.scalar, lanes)
                ));
            },
        );
        self.within("else", |printer| printer.each_lane(effect, None));
    }

    /// Of the first lane of `index`, or of every few where they lie apart.
    pub(super) fn prefetch(&mut self, memory: Memory, index: Value) {
        let form = self.function.affine(index);
        if self.shapes[index] != Shape::Varying {
            let address = self.address(memory, &form.terms, form.constant);
            return self.line(format!("kb_prefetch({address});"));
        }
        let (kind, lanes) = (self.function[index].kind, self.dialect.lanes);
        let all = self.sum(
            &Affine {
                terms: form.terms,
                constant: 0,
            },
            kind,
            lanes,
        );
        let (each, start) = (
            self.temporary("each", &self.vector_type(kind), &all),
            self.address(memory, &[], form.constant),
        );
        self.line("#pragma unroll");
        self.line(format!(
            "for (int lane = 0; lane < {lanes}; lane += 3) kb_prefetch({start} + {each}[lane]);"
        ));
    }

    fn store_word(&mut self, memory: Memory, address: &str, values: &[String]) {
        let ((word, words), size) = (word_type(memory, values.len() as i64), memory.scalar.size());
        let packed = |parts: &[String]| {
            let narrow = crate::ir::integer_of(size, true).opencl_name();
            let shifted = parts
                .iter()
                .enumerate()
                .map(|(number, part)| format!("(uint)({narrow}){part} << {}", 8 * size * number));
            if let [only] = parts {
                only.clone()
            } else {
                Vec::from_iter(shifted).join(" | ")
            }
        };
        let (ty, parts) = (
            type_name(word, words),
            listed(values.chunks(word.size() / size).map(packed)),
        );
        self.line(format!(
            "*{} = ({ty})({parts});",
            self.pointer_to(memory, &ty, address)
        ));
    }

    /// One vector of the lanes of all `values` in `order`, as `memory` holds them.
    fn interleaved(&mut self, memory: Memory, values: &[Value], order: Vec<usize>) -> String {
        let mut length = self.dialect.lanes;
        let mut parts =
            Vec::from_iter(
                values
                    .iter()
                    .map(|&value| match (self.vector(value), memory.scalar) {
                        (own, Scalar::F16) => format!("kb_to_half({own})"),
                        (own, scalar) if scalar == Kind::of(scalar).scalar() => own,
                        (own, scalar) => converted(&own, scalar, length),
                    }),
            );
        while parts.len() > 2 {
            length *= 2;
            let joined = |pair: &[String]| {
                format!(
                    "__builtin_shufflevector({}, {}, {})",
                    pair[0],
                    pair[pair.len() - 1],
                    listed(0..length)
                )
            };
            parts = parts.chunks(2).map(joined).collect();
        }
        match &parts[..] {
            [only] if order.is_sorted() => only.clone(),
            _ => format!(
                "__builtin_shufflevector({}, {}, {})",
                parts[0],
                parts[parts.len() - 1],
                listed(order)
            ),
        }
    }

    fn each_lane(&mut self, effect: Value, mask: Option<&str>) {
        let (function, lanes) = (self.function, self.dialect.lanes);
        let (op, operands) = function.parts(effect);
        let Some((memory, _)) = op.access() else {
            return;
        };
        let (form, kind) = (function.affine(operands[1]), function[operands[1]].kind);
        let is_spread = operands[1..]
            .iter()
            .any(|&operand| !self.shapes.is_uniform(operand));
        let one = |printer: &mut Self, kind: Kind, all: String| {
            format!(
                "{}[lane]",
                printer.temporary("each", &printer.vector_type(kind), &all)
            )
        };
        let address = match self.shapes.is_uniform(operands[1]) {
            true => self.address(memory, &form.terms, form.constant),
            false => {
                let all = self.sum(&form, kind, lanes);
                format!("({} + {})", self.start(memory), one(self, kind, all))
            }
        };
        let mut values = Vec::new();
        for &value in &operands[2..] {
            let all = self.vector(value);
            values.push(if self.shapes.is_uniform(value) {
                self.scalar(value)
            } else {
                one(self, function[value].kind, all)
            });
        }
        let own = Kind::of(memory.scalar);
        let statement = match op {
            Op::Store(_) if memory.scalar == Scalar::F16 => {
                format!("vstore_half({}, 0, {address});", values[0])
            }
            &Op::Update(_, combine) => {
                let old = converted(&format!("*{address}"), own.scalar(), 1);
                format!(
                    "*{address} = {};",
                    combined(combine, own, [&old, &values[0]], 1)
                )
            }
            Op::Atomic(_, name) => {
                let arguments: String = values
                    .iter()
                    .map(|value| format!(", {}", converted(value, memory.scalar, 1)))
                    .collect();
                let result =
                    self.layout.is_used[effect.0].then(|| format!("{} = ", self.name(effect)));
                format!(
                    "{}{name}({address}{arguments});",
                    result.unwrap_or_default()
                )
            }
            _ => format!("*{address} = {};", values[0]),
        };
        if !is_spread {
            return self.line(statement);
        }
        self.line("#pragma unroll");
        let test = mask
            .map(|mask| format!("if ({mask}[lane]) "))
            .unwrap_or_default();
        self.line(format!(
            "for (int lane = 0; lane < {lanes}; lane++) {test}{statement}"
        ));
    }
}
