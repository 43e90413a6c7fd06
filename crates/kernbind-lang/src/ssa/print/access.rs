//! Addresses and loads. Lanes that lie near one another move as one vector, and others one by one.

use kernbind_types::Scalar;

use super::Printer;
use super::expression::{converted, recast, tight, type_name};
use super::stores::{offsets, word_length};
use crate::analysis::Interval;
use crate::ssa::{Affine, Kind, Memory, Shape, Value};

/// Lanes that are spread over more vectors than this are gathered.
const WIDEST_STRIDE: i64 = 8;

impl Printer<'_> {
    /// The start of `memory`, as a pointer to `ty`.
    pub(super) fn pointer_to(&self, memory: Memory, ty: &str, start: &str) -> String {
        format!(
            "(({}{ty} *){start})",
            self.function.buffers[memory.buffer].space.prefix()
        )
    }

    pub(super) fn start(&self, memory: Memory) -> String {
        let buffer = &self.function.buffers[memory.buffer];
        match buffer.scalar == memory.scalar {
            true => buffer.name.clone(),
            false => self.pointer_to(memory, memory.scalar.opencl_name(), &buffer.name),
        }
    }

    /// The address that the first lane of `terms` leads to, moved by `offset`. That is added last, so that
    /// neighbours share the rest.
    pub(super) fn address(
        &mut self,
        memory: Memory,
        terms: &[(Value, i64)],
        offset: i64,
    ) -> String {
        let apart = if offset.unsigned_abs() < 1 << 30 {
            offset
        } else {
            0
        };
        // A CPU keeps a pointer for what its loop does not change, and adds the rest in 64 bits.
        let (function, kind) = (self.function, self.function.index_kind(memory));
        let innermost = terms.iter().map(|term| function[term.0].scope).max();
        let (mut inner, mut outer): (Vec<_>, Vec<_>) = terms
            .iter()
            .partition(|term| Some(function[term.0].scope) == innermost);
        if self.dialect.is_word_wide || function.bounds(&inner, apart).magnitude() >= 1 << 30 {
            outer.append(&mut inner);
        }
        let parts = [(outer, offset - apart, kind), (inner, 0, Kind::Long)]
            .map(|(terms, constant, kind)| self.sum(&Affine { terms, constant }, kind, 1));
        let rest: String = parts
            .iter()
            .filter(|part| *part != "0")
            .map(|part| format!(" + {}", tight(part.clone())))
            .collect();
        match apart {
            0 => format!("({}{rest})", self.start(memory)),
            _ => format!(
                "({}{rest} {} {})",
                self.start(memory),
                if apart < 0 { '-' } else { '+' },
                apart.abs()
            ),
        }
    }

    /// The index of the last number in `memory`.
    fn last(&self, memory: Memory) -> String {
        let length = self.function.length(memory);
        let buffer = &self.function.buffers[memory.buffer];
        match (&buffer.count, memory.scalar.size()) {
            (Some(count), size) if buffer.bytes.is_multiple_of(size) => {
                format!("({} * {length}u - 1)", count.expression)
            }
            (Some(count), size) => {
                format!(
                    "(max((uint)({} * {}L / {size}), 1u) - 1)",
                    count.expression, buffer.bytes
                )
            }
            _ => format!(
                "{}{}",
                length - 1,
                if self.function.index_kind(memory) == Kind::Int {
                    "u"
                } else {
                    "ul"
                }
            ),
        }
    }

    /// `index` in so many `lanes`, as an unsigned number.
    fn unsigned_index(&mut self, index: Value, lanes: usize) -> (String, Scalar) {
        let kind = self.function[index].kind;
        let scalar = if kind == Kind::Int {
            Scalar::U32
        } else {
            Scalar::U64
        };
        (
            recast(
                &self.sum(&self.function.affine(index), kind, lanes),
                scalar,
                lanes,
            ),
            scalar,
        )
    }

    /// The type of a vector of `length` numbers of `memory`, which need not be aligned.
    pub(super) fn loose_type(&mut self, memory: Memory, length: usize) -> String {
        let scalar = stored(memory);
        let (name, size) = (scalar.opencl_name(), scalar.size());
        let ty = format!("kb_{name}{length}");
        if length > 1 {
            (self.declarations).insert(format!(
                "typedef {name} {ty} __attribute__((ext_vector_type({length}), aligned({size})));"
            ));
        }
        if length > 1 { ty } else { name.to_owned() }
    }

    /// That vector at `address`.
    pub(super) fn stretch(&mut self, memory: Memory, address: &str, length: usize) -> String {
        let ty = self.loose_type(memory, length);
        format!("*{}", self.pointer_to(memory, &ty, address))
    }

    /// What was loaded from `memory`, as its kind.
    fn widened(memory: Memory, text: String, lanes: usize) -> String {
        match (memory.scalar, Kind::of(memory.scalar).scalar()) {
            (Scalar::F16, _) => format!("kb_from_half({text})"),
            (stored, own) if stored == own => text,
            (_, own) => converted(&text, own, lanes),
        }
    }

    pub(super) fn load(&mut self, memory: Memory, index: Value) -> String {
        let (form, is_inside) = (
            self.function.affine(index),
            self.function.is_inside(memory, index),
        );
        if self.shapes.is_uniform(index) {
            let address = match is_inside {
                true if let Some(part) = self.load_from_word(memory, index) => return part,
                true => self.address(memory, &form.terms, form.constant),
                false => format!(
                    "({} + min({}, {}))",
                    self.start(memory),
                    self.unsigned_index(index, 1).0,
                    self.last(memory)
                ),
            };
            return if memory.scalar == Scalar::F16 {
                format!("vload_half(0, {address})")
            } else {
                format!("*{address}")
            };
        }
        let offsets = offsets(self.function, &self.shapes, index).unwrap_or_default();
        let span = offsets
            .iter()
            .map(|&offset| Interval::of(offset.into()))
            .reduce(Interval::hull);
        let lanes = self.dialect.lanes as i128;
        let is_near = |span: &Interval| {
            span.high - span.low < lanes * i128::from(WIDEST_STRIDE) && span.high - span.low >= 3
        };
        let is_counted = self.function.buffers[memory.buffer].count.is_some();
        let loaded = match span.filter(is_near) {
            Some(span) if is_inside => self.load_stretch(memory, index, &offsets, span),
            Some(span) if is_counted || self.function.length(memory) > span.high - span.low => {
                let (first, last) = (self.unsigned_index(index, 1).0, self.last(memory));
                let (before, width) = (i128::from(form.constant) - span.low, span.high - span.low);
                let (near, apart) = (
                    self.load_stretch(memory, index, &offsets, span),
                    self.gather(memory, index),
                );
                let is_long = if is_counted {
                    format!("{last} >= {width} && ")
                } else {
                    String::new()
                };
                format!("{is_long}{first} - {before} <= {last} - {width} ? {near} : {apart}")
            }
            _ => self.gather(memory, index),
        };
        Self::widened(memory, loaded, self.dialect.lanes)
    }

    /// The number at `index` as a part of its aligned word, which its neighbours then share.
    fn load_from_word(&mut self, memory: Memory, index: Value) -> Option<String> {
        let (function, size) = (self.function, memory.scalar.size());
        let (form, length) = (function.affine(index), word_length(function, memory, index));
        let part = form.constant.rem_euclid(length);
        let is_whole =
            function[index].range.high + i128::from(length - part) <= function.length(memory);
        if !self.dialect.is_word_wide || length == 1 || form.terms.is_empty() || !is_whole {
            return None;
        }
        let (address, (word, words)) = (
            self.address(memory, &form.terms, form.constant - part),
            word_type(memory, length),
        );
        let (part, each) = (part as usize, word.size() / size);
        let whole = format!(
            "(*{})",
            self.pointer_to(memory, &type_name(word, words), &address)
        );
        let own = if words > 1 {
            format!("{whole}.s{}", part / each)
        } else {
            whole
        };
        Some(if each > 1 {
            converted(
                &format!("{own} >> {}", 8 * size * (part % each)),
                memory.scalar,
                1,
            )
        } else {
            own
        })
    }

    /// The lanes at `offsets`, out of one vector that covers their `span`.
    fn load_stretch(
        &mut self,
        memory: Memory,
        index: Value,
        offsets: &[i64],
        mut span: Interval,
    ) -> String {
        // The channels of a pixel then share their load.
        let steps = offsets
            .windows(2)
            .map(|pair| i128::from(pair[1] - pair[0]).abs());
        let stride = steps.filter(|&step| step > 0).min().unwrap_or(1);
        let channel = i128::from(offsets[0]).rem_euclid(stride);
        let more = Interval::new(-channel, stride - 1 - channel);
        let (function, buffer) = (self.function, &self.function.buffers[memory.buffer]);
        let is_pixel = buffer.count.as_ref().is_some_and(|count| count.is_clamped)
            && function.length(memory) == stride
            && function
                .affine(index)
                .terms
                .iter()
                .all(|term| i128::from(term.1) % stride == 0);
        let is_roomy = function[index]
            .range
            .plus(more)
            .is_within(Interval::new(0, function.length(memory) - 1));
        if is_pixel || is_roomy {
            span = span.plus(more);
        }
        let address = self.address(memory, &self.function.affine(index).terms, span.low as i64);
        let whole = self.stretch(memory, &address, (span.high - span.low + 1) as usize);
        let picks = Vec::from_iter(
            offsets
                .iter()
                .map(|offset| (offset - span.low as i64) as usize),
        );
        let (stride, length) = (stride as usize, (span.high - span.low + 1) as usize);
        if length % stride == 0
            && let Some(channel) =
                self.load_channel(memory, &address, [length / stride, stride], &picks)
        {
            return channel;
        }
        match picks
            .iter()
            .copied()
            .eq(0..=(span.high - span.low) as usize)
        {
            true => whole,
            false => format!("kb_pick({whole}, {})", listed(picks)),
        }
    }

    /// The numbers that are loaded side by side with the one at `index`: how many of them come before it, and how many there are.
    fn word_around(&self, memory: Memory, index: Value) -> [i64; 2] {
        let form = self.function.affine(index);
        let is_loaded = |offset: i64| {
            self.loaded.contains(&(
                memory,
                Affine {
                    constant: form.constant + offset,
                    ..form.clone()
                },
            ))
        };
        let before = (1..).take_while(|&offset| is_loaded(-offset)).count() as i64 % 4;
        let count = (1..4 - before)
            .take_while(|&offset| is_loaded(offset))
            .count() as i64
            + before
            + 1;
        match (before, count) {
            (2, 3) => [0, 1],
            (_, 3) => [before, 2],
            _ => [before, count],
        }
    }

    /// Loads each lane by itself, or as a part of a word that its neighbours share. The compiler then transposes those.
    fn gather(&mut self, memory: Memory, index: Value) -> String {
        let (function, lanes) = (self.function, self.dialect.lanes);
        let (form, kind) = (function.affine(index), function[index].kind);
        let is_inside = function.is_inside(memory, index);
        let [before, count] = if is_inside {
            self.word_around(memory, index)
        } else {
            [0, 1]
        };
        let (start, indices) = match &self.shapes[index] {
            _ if !is_inside => {
                let ((all, scalar), last) = (self.unsigned_index(index, lanes), self.last(memory));
                (
                    self.start(memory),
                    format!("kb_least({all}, ({})({last}))", type_name(scalar, lanes)),
                )
            }
            Shape::Pattern(offsets, _) => {
                let steps = format!("({})({})", self.vector_type(kind), listed(offsets.iter()));
                (
                    self.address(memory, &form.terms, form.constant - before),
                    steps,
                )
            }
            _ => {
                // Without the constant, neighbours share their indices.
                let constant = if form.constant.unsigned_abs() < 1 << 29 {
                    form.constant
                } else {
                    before
                };
                let rest = Affine {
                    constant: form.constant - constant,
                    ..form
                };
                (
                    self.address(memory, &[], constant - before),
                    self.sum(&rest, kind, lanes),
                )
            }
        };
        // In this order, no number has to leave its 16 bytes of a vector.
        let is_packed = memory.scalar.size() < 4 && count as usize * memory.scalar.size() == 4;
        let (count, mut order) = (
            if is_packed { 1 } else { count as usize },
            Vec::from_iter(0..lanes),
        );
        order.sort_by_key(|lane| {
            if memory.scalar.size() == 4 {
                lane % 4 * count / 4
            } else {
                0
            }
        });
        let words = order
            .iter()
            .map(|lane| format!("*(word *)((start) + at[{lane}])"));
        let name = format!(
            "kb_gather_{count}x{}",
            if is_packed { 4 } else { memory.scalar.size() }
        );
        self.declarations.insert(format!(
            "#define {name}(type, word, start, indices, ...) ({{ \\\n    const __typeof__(indices) at = (indices); \\\n    const type words = (type)({}); \\\n    kb_pick(words, __VA_ARGS__); }})",
            listed(words)
        ));
        let space = function.buffers[memory.buffer].space.prefix();
        if is_packed {
            let (ty, word) = (self.words_type(lanes), self.words_type(1));
            let words = format!(
                "{name}({ty}, {space}{word}, {start}, {indices}, {})",
                listed(order)
            );
            return self.part_of(memory, &words, before as usize);
        }
        let (ty, word) = (
            self.loose_type(memory, lanes * count),
            self.loose_type(memory, count),
        );
        let picks = (0..lanes).filter_map(|lane| {
            Some(order.iter().position(|&own| own == lane)? * count + before as usize)
        });
        format!(
            "{name}({ty}, {space}{word}, {start}, {indices}, {})",
            listed(picks)
        )
    }
}

/// The type and the count of the parts of a word of `length` numbers. Narrow ones are packed.
pub(super) fn word_type(memory: Memory, length: i64) -> (Scalar, usize) {
    let bytes = length as usize * memory.scalar.size();
    let part = if memory.scalar.size() < 4 {
        crate::ir::integer_of(bytes.min(4), true)
    } else {
        memory.scalar
    };
    (part, bytes / part.size())
}

pub(super) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// The type in which the numbers of `memory` are moved. Halves are moved as their bits.
pub(super) fn stored(memory: Memory) -> Scalar {
    match memory.scalar {
        Scalar::F16 => Scalar::U16,
        scalar => scalar,
    }
}
