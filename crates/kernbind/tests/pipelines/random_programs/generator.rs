//! The generator's state, and how programs are put together into one kernel.

use std::ops::Range;
use std::rc::Rc;

use fastrand::Rng;

use super::definitions::Callable;
use super::expression::{COUNTERS, Expression};
use super::places::Place;
use super::types::{INT, Interval, Record, Scalar, Shape, UINT, ULONG, interval};

/// The work-items, and the length of `in` and of each program's `out`.
pub const ITEMS: usize = 67;
/// The elements of a program's `cells` that each work-item has to itself.
pub const CELLS: usize = 8;

/// The names of the two buffers that a program writes: `long` hashes, and `uint` cells.
pub fn outputs(seed: u64) -> [String; 2] {
    ["out", "cells"].map(|name| format!("p{seed}_{name}"))
}

/// One kernel that runs these programs in turn. A program's text depends only on its seed.
pub fn source(seeds: Range<u64>) -> String {
    let mut text = include_str!("prelude.cl").to_owned();
    let mut parameters = "int in_length, global int *in".to_owned();
    let mut bodies = String::new();
    for seed in seeds {
        let mut generator = Generator::new(seed);
        generator.program();
        text += &format!("\n// Seed {seed}\n{}", generator.definitions);
        bodies += &generator.function.text;
        let [out, cells] = outputs(seed);
        parameters += &format!(",\n        int {out}_length, global long *{out}");
        parameters += &format!(", int {cells}_length, global uint *{cells}");
    }
    format!("{text}\nkernel void kernelName({parameters}) {{\n{bodies}}}\n")
}

/// The function or macro that is being written.
#[derive(Default)]
pub struct Function {
    pub text: String,
    /// How many blocks are open.
    pub depth: usize,
    /// How many definitions were interrupted to write this one.
    pub nesting: usize,
    pub scope: Vec<Place>,
    /// The counters that this statement has not yet used.
    pub counters: Vec<&'static str>,
    /// The `break`, `continue` and `goto` statements that are allowed here.
    pub jumps: Vec<String>,
    /// What a helper returns. The kernel has none.
    pub result: Option<Shape>,
}

pub struct Generator {
    pub seed: u64,
    pub random: Rng,
    names: usize,
    /// All that comes before the kernel.
    pub definitions: String,
    pub function: Function,
    pub tables: Vec<Place>,
    pub records: Vec<Rc<Record>>,
    pub callables: Vec<Callable>,
    /// How many more statements may hold others. It bounds the time to compile.
    pub budget: usize,
}

impl Generator {
    fn new(seed: u64) -> Self {
        Self {
            seed,
            random: Rng::with_seed(seed),
            names: 0,
            definitions: String::new(),
            function: Function::default(),
            tables: Vec::new(),
            records: Vec::new(),
            callables: Vec::new(),
            budget: 7,
        }
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.random.usize(..count)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn within(&mut self, values: Interval) -> i128 {
        self.random.i128(values.low..=values.high)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn local_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// A name that no other program in the source has.
    pub fn global_name(&mut self, stem: &str) -> String {
        let name = self.local_name(stem);
        format!("p{}_{name}", self.seed)
    }

    pub fn define(&mut self, text: impl AsRef<str>) {
        self.definitions += text.as_ref();
        self.definitions.push('\n');
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        let indent = "    ".repeat(self.function.depth);
        self.function.text += &format!("{indent}{}\n", text.as_ref());
    }

    /// Generates something that can be evaluated any number of times.
    pub fn pure<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let counters = std::mem::take(&mut self.function.counters);
        let result = generate(self);
        self.function.counters = counters;
        result
    }

    /// Declares what the statements of any function rely on.
    pub fn begin_function(&mut self, state: &str) {
        self.line(format!("ulong state = {state};"));
        self.line(format!("uint {} = 1, {} = 0;", COUNTERS[0], COUNTERS[1]));
        self.add(Place::value("state", ULONG.shape()));
    }

    pub fn end_function(&mut self) {
        self.fold_block();
        self.line(format!("FOLD({} * 65599 + {});", COUNTERS[0], COUNTERS[1]));
    }

    /// A return from the kernel also ends the programs that follow, so few work-items take one.
    pub fn return_from_kernel(&mut self, condition: &Expression) {
        let ([out, _], chosen) = (outputs(self.seed), self.seed % 8);
        let condition = condition.at(5);
        self.line(format!(
            "if (item % 8 == {chosen} && {condition}) {{ {out}[item] = state; return; }}"
        ));
    }

    fn program(&mut self) {
        for _ in 0..self.below(3) {
            self.table();
        }
        self.function.depth = 1;
        self.line(format!("{{ // Seed {}", self.seed));
        self.function.depth = 2;
        let last = ITEMS as i128 - 1;
        let (name, scalar) = self.pick(&[
            ("int", Scalar::Int),
            ("uint", Scalar::Uint),
            ("size_t", Scalar::Ulong),
        ]);
        self.line(format!("const {name} item = get_global_id(0);"));
        self.begin_function("in[item]");
        self.add(Place::value(
            "item",
            Shape::Number(scalar.times(1), interval(0, last)),
        ));
        self.add(Place::value(
            "in_length",
            Shape::Number(INT, interval(last + 1, last + 1)),
        ));
        self.add(Place::global("in", INT.shape(), ITEMS, false));
        self.offer_cells();
        for _ in 0..3 {
            self.declaration();
        }
        for _ in 0..10 {
            self.statement();
        }
        self.function.counters = COUNTERS.into();
        // kernbind hands back only what a kernel writes.
        self.store_cell();
        self.end_function();
        self.line(format!("{}[item] = state;", outputs(self.seed)[0]));
        self.function.depth = 1;
        self.line("}");
    }

    /// Gives the work-item's cells a name, or none, so that only `store_cell` reaches them.
    fn offer_cells(&mut self) {
        let own = format!("({} + item * {CELLS})", outputs(self.seed)[1]);
        match self.below(4) {
            0 => self.add(Place::global(&own, UINT.shape(), CELLS, true)),
            1 | 2 => {
                self.line(format!("global uint *cells = {own};"));
                self.add(Place::global("cells", UINT.shape(), CELLS, true));
                self.line("global Pair *pairs = (global Pair *)cells;");
                let pair = Shape::Record(Rc::new(Record {
                    name: "Pair".to_owned(),
                    is_union: false,
                    members: ["first", "second"]
                        .map(|name| (name.to_owned(), UINT.shape()))
                        .into(),
                }));
                self.add(Place::global("pairs", pair, CELLS / 2, true));
            }
            _ => {}
        }
    }
}
