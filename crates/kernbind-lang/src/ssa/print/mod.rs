//! Prints a [`Function`] as the body of an OpenCL C kernel, with explicit vectors and masks where lanes differ.

mod access;
mod effect;
mod expression;
mod layout;
mod pixels;
mod stores;

use std::collections::{BTreeSet, HashMap, HashSet};

use self::layout::{Item, Layout, Literal};
use super::{Affine, Function, Kind, Memory, Op, Origin, Scope, Shape, Shapes, Value};
use crate::ir::{Space, recurse};

/// What code is wanted.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    /// How many there are of [`Op::Lane`]. With more than one, the compiler must be Clang.
    pub lanes: usize,
    /// Whether numbers that lie side by side are moved in aligned words, as a GPU likes.
    pub is_word_wide: bool,
}

pub(crate) struct Printed {
    /// What must stand at file scope.
    pub declarations: String,
    pub body: String,
}

struct Printer<'a> {
    function: &'a Function,
    dialect: Dialect,
    shapes: Shapes,
    layout: &'a Layout,
    names: HashMap<Value, String>,
    /// How often each name has been given.
    counts: HashMap<String, usize>,
    /// The variables that were declared ahead of their values.
    declared: BTreeSet<Value>,
    declarations: BTreeSet<String>,
    /// The indices of all loads that are known to be in range.
    loaded: HashSet<(Memory, Affine)>,
    /// The lanes that are in the innermost loop, unless all are.
    mask: Option<String>,
    /// What the branches around here have tested, of which all lanes are alike.
    known: Vec<Literal>,
    out: String,
    indent: usize,
}

pub(crate) fn print(function: &Function, dialect: Dialect) -> Printed {
    let live = function.live();
    let shapes = Shapes::of(function, &live, dialect.lanes);
    let layout = Layout::new(function, &live, &shapes, dialect);
    let loaded = |value: Value| match function.parts(value) {
        (&Op::Load(memory), &[index]) => function
            .is_inside(memory, index)
            .then(|| (memory, function.affine(index))),
        _ => None,
    };
    let mut printer = Printer {
        function,
        dialect,
        shapes,
        layout: &layout,
        names: HashMap::new(),
        counts: HashMap::new(),
        declared: BTreeSet::new(),
        declarations: BTreeSet::new(),
        loaded: live.nodes().into_iter().filter_map(loaded).collect(),
        mask: None,
        known: Vec::new(),
        out: String::new(),
        indent: 1,
    };
    let accessed = live
        .nodes()
        .into_iter()
        .filter_map(|value| Some(function[value].op.access()?.0.buffer));
    BTreeSet::from_iter(accessed)
        .into_iter()
        .for_each(|buffer| printer.buffer(buffer));
    printer.block(Scope::ROOT);
    Printed {
        declarations: printer
            .declarations
            .into_iter()
            .map(|line| line + "\n")
            .collect(),
        body: printer.out,
    }
}

impl Printer<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        self.out += &format!("{}{}\n", "    ".repeat(self.indent.min(24)), text.as_ref());
    }

    /// Prints `head`, and what `body` prints in braces.
    fn within(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{").trim_start());
        self.indent += 1;
        recurse(|| body(self));
        self.indent -= 1;
        self.line("}");
    }

    /// A name like `wanted` that nothing else has. Each ends in a number, as none of OpenCL's words does after a `_`.
    fn fresh(&mut self, wanted: &str) -> String {
        let stem = wanted
            .trim_start_matches("kb_")
            .trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_');
        let stem = if stem.is_empty() || !stem.is_ascii() {
            "t"
        } else {
            stem
        };
        let count = self.counts.entry(stem.to_owned()).or_default();
        *count += 1;
        format!("{stem}_{count}")
    }

    fn name(&mut self, value: Value) -> String {
        if !self.names.contains_key(&value) {
            let node = &self.function[value];
            let plain = match node.op {
                Op::Counter => "round",
                _ if node.kind == Kind::Truth => "is",
                _ => "t",
            };
            let name = self.fresh(node.name.as_deref().unwrap_or(plain));
            self.names.insert(value, name);
        }
        self.names[&value].clone()
    }

    /// A variable of type `ty` that holds `text`.
    fn temporary(&mut self, wanted: &str, ty: &str, text: &str) -> String {
        let name = self.fresh(wanted);
        self.line(format!("{ty} {name} = {text};"));
        name
    }

    /// None is `const`: Clang would try to evaluate it through all those before it, in exponential time.
    fn define(&mut self, value: Value, text: &str) {
        let name = self.name(value);
        match self.declared.contains(&value) {
            true => self.line(format!("{name} = {text};")),
            false => self.line(format!("{} {name} = {text};", self.type_of(value))),
        }
    }

    /// Declares `value` ahead of its definition.
    fn declare(&mut self, value: Value) {
        if self.declared.insert(value) {
            let name = self.name(value);
            self.line(format!("{} {name} = 0;", self.type_of(value)));
        }
    }

    fn buffer(&mut self, number: usize) {
        let buffer = &self.function.buffers[number];
        let (scalar, length) = (
            buffer.scalar.opencl_name(),
            buffer.bytes / buffer.scalar.size(),
        );
        let head = format!(
            "{}{scalar} {}[{length}]",
            buffer.space.prefix(),
            buffer.name
        );
        match &buffer.origin {
            Origin::Declared | Origin::Shared => self.line(format!(
                "{head} __attribute__((aligned({})));",
                if buffer.space == Space::Local { 16 } else { 64 }
            )),
            Origin::Table(entries) => {
                let entries = Vec::from_iter(
                    entries
                        .iter()
                        .map(|entry| expression::constant(entry, Kind::of(buffer.scalar))),
                );
                let rows = Vec::from_iter(entries.chunks(16).map(|row| row.join(", ")));
                self.declarations
                    .insert(format!("{head} = {{{}}};", rows.join(",\n    ")));
            }
            Origin::Parameter | Origin::Filled => {}
        }
    }

    fn block(&mut self, scope: Scope) {
        let layout = self.layout;
        layout.exits[scope.0]
            .iter()
            .for_each(|&exit| self.declare(exit));
        self.items(&layout.blocks[scope.0]);
    }

    fn items(&mut self, items: &[Item]) {
        for item in items {
            match *item {
                Item::Node(value) => self.statement(value),
                Item::Branch {
                    literal, ref items, ..
                } if self.known.contains(&literal) => recurse(|| self.items(items)),
                Item::Branch {
                    literal,
                    ref items,
                    ref escaping,
                } => {
                    for &(value, fallback) in escaping {
                        match fallback {
                            Some(arm) => {
                                let text = self.like(value, arm);
                                self.define(value, &text);
                                self.declared.insert(value);
                            }
                            None => self.declare(value),
                        }
                    }
                    let (test, outer) = (self.test(literal), self.known.len());
                    self.known
                        .extend(self.shapes.is_uniform(literal.0).then_some(literal));
                    self.within(&format!("if ({test})"), |printer| printer.items(items));
                    self.known.truncate(outer);
                }
            }
        }
    }

    /// Whether a lane that is in the loop has `truth` as `holds` says.
    fn test(&mut self, (truth, holds): Literal) -> String {
        match (self.shapes.is_uniform(truth), holds) {
            (true, true) => self.bare(truth),
            (true, false) => format!("!{}", self.scalar(truth)),
            (false, _) => {
                let lanes = format!("{}{}", if holds { "" } else { "~" }, self.vector(truth));
                format!("kb_any({})", self.masked(Some(lanes)).unwrap_or_default())
            }
        }
    }

    /// What `truth` is, if the branches around here have tested it.
    fn is_known(&self, truth: Value) -> Option<bool> {
        let is_tested = |&conjunct: &Value| {
            self.known
                .contains(&layout::literal(self.function, conjunct))
        };
        match self.known.contains(&(truth, false)) {
            true => Some(false),
            false => self
                .function
                .conjuncts(truth)
                .iter()
                .all(is_tested)
                .then_some(true),
        }
    }

    /// Those of `lanes` that are in the loop, unless that is all.
    fn masked(&self, lanes: Option<String>) -> Option<String> {
        self.mask
            .clone()
            .into_iter()
            .chain(lanes)
            .reduce(|mask, lanes| format!("{mask} & {lanes}"))
    }

    /// `truth` as a test of what all lanes share, and a mask. Either is left out if it always holds.
    fn parts(&mut self, truth: Value) -> (Option<String>, Option<String>) {
        let (mut tests, mut masks) = (Vec::new(), Vec::new());
        for conjunct in self.function.conjuncts(truth) {
            match self.shapes.is_uniform(conjunct) {
                true if self
                    .known
                    .contains(&layout::literal(self.function, conjunct)) => {}
                true => tests.push(self.scalar(conjunct)),
                false => masks.push(self.vector(conjunct)),
            }
        }
        let joined = |parts: Vec<String>, between: &str| {
            Some(parts.join(between)).filter(|all| !all.is_empty())
        };
        (joined(tests, " && "), joined(masks, " & "))
    }

    /// Has `body` print what takes place where `predicate` holds. It is given the lanes, unless that is all.
    fn predicated(&mut self, predicate: Value, body: impl FnOnce(&mut Self, Option<String>)) {
        let (test, own) = self.parts(predicate);
        let has_own = own.is_some();
        let mut mask = self.masked(own);
        if let Some(lanes) = mask.as_mut().filter(|_| has_own) {
            *lanes = self.temporary("mask", &self.vector_type(Kind::Truth), lanes);
        }
        let any = mask
            .iter()
            .filter(|_| has_own)
            .map(|mask| format!("kb_any({mask})"));
        match test
            .into_iter()
            .chain(any)
            .reduce(|one, other| format!("{one} && {other}"))
        {
            Some(test) => self.within(&format!("if ({test})"), |printer| body(printer, mask)),
            None => body(self, mask),
        }
    }

    fn statement(&mut self, value: Value) {
        match self.function.parts(value) {
            (Op::Phi | Op::Counter, _) => {}
            (Op::Pin, &[own]) => {
                let text = self.like(value, own);
                self.define(value, &text);
            }
            (Op::Barrier, _) => self.line("barrier(CLK_LOCAL_MEM_FENCE);"),
            (&Op::Loop(body), &[predicate, again]) => {
                self.predicated(predicate, |printer, mask| {
                    printer.repeat(value, body, again, mask)
                });
            }
            (&Op::Load(memory) | &Op::Read(memory), &[index]) => {
                let text = self.load(memory, index);
                self.define(value, &text);
            }
            (&Op::Prefetch(memory), &[_, index]) => self.prefetch(memory, index),
            (op, &[predicate, ..]) if op.has_effect() => {
                if self.layout.is_used[value.0] {
                    self.declare(value);
                }
                self.predicated(predicate, |printer, mask| printer.effect(value, mask));
            }
            (&Op::Across(combine), &[lanes]) => {
                let text = self.across(combine, lanes);
                self.define(value, &text);
            }
            _ => {
                let text = self.operation(value);
                self.define(value, &text);
            }
        }
    }

    fn repeat(&mut self, the_loop: Value, body: Scope, again: Value, mask: Option<String>) {
        let (function, layout) = (self.function, self.layout);
        let (phis, exits) = (
            &layout.phis[body.0],
            &layout.exits[function[the_loop].scope.0],
        );
        let exits = Vec::from_iter(
            exits
                .iter()
                .filter(|&&exit| function[exit].operands[0] == the_loop),
        );
        let is_divergent = self.shapes[again] != Shape::Uniform;
        let outer = std::mem::replace(&mut self.mask, mask);
        if is_divergent {
            let active = self.fresh("active");
            let start = self.mask.replace(active.clone());
            self.line(format!(
                "{} {active} = {};",
                self.vector_type(Kind::Truth),
                start.as_deref().unwrap_or("-1")
            ));
        }
        let mut head = "for (;;)".to_owned();
        for &phi in phis {
            let name = self.name(phi);
            match function[phi].op {
                Op::Counter => {
                    head = format!(
                        "for (int {name} = 0;; {name}{})",
                        if function[phi].range.low < 0 {
                            format!(" = {name} + 1u")
                        } else {
                            "++".to_owned()
                        }
                    )
                }
                _ => {
                    let initial = self.like(phi, function[phi].operands[0]);
                    self.line(format!("{} {name} = {initial};", self.type_of(phi)));
                }
            }
        }
        if let Some(rounds) = function
            .unrolled
            .get(&body)
            .filter(|_| again != Value::FALSE)
        {
            self.line(format!("#pragma unroll {rounds}"));
        }
        self.within(if again == Value::FALSE { "" } else { &head }, |printer| {
            printer.block(body);
            for &exit in exits {
                let (name, mut value) = (
                    printer.name(exit),
                    printer.like(exit, function[exit].operands[1]),
                );
                if let Some(active) = printer.mask.clone().filter(|_| is_divergent) {
                    value = format!(
                        "{} ? {value} : {name}",
                        printer.mask_for(&active, function[exit].kind)
                    );
                }
                printer.line(format!("{name} = {value};"));
            }
            if again != Value::FALSE {
                printer.go_round(again, phis);
            }
        });
        self.mask = outer;
    }

    /// Leaves the loop unless `again` holds, and gives the phis their next values.
    fn go_round(&mut self, again: Value, phis: &[Value]) {
        let (function, (test, lanes)) = (self.function, self.parts(again));
        if let Some(test) = test {
            self.line(format!("if (!({test})) break;"));
        }
        if let Some((active, lanes)) = self.mask.clone().zip(lanes) {
            self.line(format!("{active} &= {lanes};"));
            self.line(format!("if (!kb_any({active})) break;"));
        }
        let mut assignments = Vec::new();
        for &phi in phis
            .iter()
            .filter(|&&phi| function[phi].op == Op::Phi && function[phi].operands[1] != phi)
        {
            let (name, next) = (self.name(phi), function[phi].operands[1]);
            let mut value = self.like(phi, next);
            if function[next].op == Op::Phi {
                value = self.temporary(&name, &self.type_of(phi), &value);
            }
            assignments.push(format!("{name} = {value};"));
        }
        assignments
            .into_iter()
            .for_each(|assignment| self.line(assignment));
    }
}
