//! Random statements. Every loop is short, and each block ends by hashing what it declared.

use super::expression::{COUNTERS, Expression, POSTFIX};
use super::generator::Generator;
use super::places::Place;
use super::types::Scalar::{Float, Int, Long, Uchar, Uint};
use super::types::{INT, INTEGERS, Interval, Shape, Type, interval};

impl Generator {
    pub fn statement(&mut self) {
        loop {
            self.function.counters = COUNTERS.into();
            let is_compound = self.budget > 0 && self.function.depth < 5 && self.one_in(3);
            let written = if is_compound {
                self.compound_statement()
            } else {
                self.simple_statement()
            };
            if written.is_some() {
                return;
            }
        }
    }

    /// Like all that give an `Option<()>`, it writes nothing if the scope lacks what it needs.
    fn simple_statement(&mut self) -> Option<()> {
        match self.below(20) {
            0 | 1 => self.declaration(),
            2..=4 => self.assignment()?,
            5..=8 => self.compound_assignment()?,
            9 | 10 => self.pointer_declaration()?,
            11 => self.store()?,
            12 => self.store_cell()?,
            13 => self.copy_record()?,
            14..=16 => self.jump()?,
            17 if self.one_in(3) => self.narrowed_item(),
            _ => {
                let kind = self.any_type();
                let value = self.operand(kind, 3);
                self.fold(&value);
            }
        }
        Some(())
    }

    fn compound_statement(&mut self) -> Option<()> {
        self.budget -= 1;
        match self.below(12) {
            0 | 1 => {
                let condition = self.condition(2);
                self.block(&format!("if ({condition}) "), "", None, None);
                if self.random.bool() {
                    self.block("else ", "", None, None);
                }
            }
            2 => self.guarded_block(),
            3..=5 => self.counted_loop(),
            6 => self.pointer_loop()?,
            7 => self.switch(),
            8 => {
                let (label, condition) = (self.global_name("label"), self.condition(1));
                self.line(format!("if ({condition}) goto {label};"));
                self.block(
                    "",
                    &format!(" {label}:;"),
                    None,
                    Some(&format!("goto {label}")),
                );
            }
            _ => self.call_with_pointers()?,
        }
        Some(())
    }

    /// A block in which `known` hides anything of its name, and `jump` is allowed too.
    fn block(&mut self, head: &str, tail: &str, known: Option<Place>, jump: Option<&str>) {
        let (scope, jumps) = (self.function.scope.clone(), self.function.jumps.clone());
        self.line(format!("{head}{{"));
        self.function.depth += 1;
        if let Some(known) = known {
            self.function.scope.retain(|place| place.text != known.text);
            self.add(known);
        }
        if jump == Some("continue") {
            self.function.jumps.push("break".to_owned());
        }
        self.function.jumps.extend(jump.map(str::to_owned));
        for _ in 0..1 + self.below(3) {
            self.statement();
        }
        self.fold_block();
        self.function.depth -= 1;
        self.line(format!("}}{tail}"));
        (self.function.scope, self.function.jumps) = (scope, jumps);
    }

    fn fold(&mut self, value: &Expression) {
        let Type { scalar, width } = value.kind;
        let integers = match scalar {
            Float => format!("convert_{}({value})", Long.times(width)),
            _ => value.to_string(),
        };
        self.line(match width {
            1 => format!("FOLD({integers});"),
            _ => format!("state = fold{width}(state, convert_ulong{width}({integers}));"),
        });
    }

    fn fold_place(&mut self, place: Place) {
        let text = &place.text;
        match &place.shape {
            Shape::Number(..) => self.fold(&place.expression()),
            Shape::Record(record) => {
                for (name, shape) in &record.members {
                    self.fold_place(place.with(format!("{text}.{name}"), shape.clone()));
                }
            }
            Shape::Array(element, length) => {
                let index = self.local_name("index");
                self.line(format!(
                    "for (int {index} = 0; {index} < {length}; {index}++) {{"
                ));
                self.function.depth += 1;
                self.fold_place(place.with(format!("{text}[{index}]"), *element.clone()));
                self.function.depth -= 1;
                self.line("}");
            }
            // Its owner hashes the whole. One number shows where it points.
            Shape::Pointer(..) => {
                let number = self.number_in(place, 0);
                self.fold(&number.expression());
            }
        }
    }

    pub fn fold_block(&mut self) {
        for place in self.function.scope.clone() {
            if place.depth == self.function.depth && place.text != "state" {
                self.fold_place(place);
            }
        }
    }

    fn assignment(&mut self) -> Option<()> {
        let target = self.target()?.expression();
        let value = self.storable(target.kind, target.values, 3);
        let text = if self.one_in(6) {
            format!("ASSIGN({target}, {value});")
        } else {
            format!("{target} = {value};")
        };
        self.line(text);
        Some(())
    }

    fn compound_assignment(&mut self) -> Option<()> {
        let target = self.target()?.expression();
        let (kind, Interval { low, high }) = (target.kind, target.values);
        let (text, result) = if kind.scalar != Float && self.one_in(4) {
            let sign = self.pick(&["+", "-"]);
            let text = self.pick(&[
                format!("{target}{sign}{sign}"),
                format!("{sign}{sign}{target}"),
            ]);
            (text, target.checked(sign, &Expression::number(1, Int))?)
        } else {
            let operator = self.operator(kind);
            let right = self.right_operand(kind, operator, 2);
            (
                format!("{target} {operator}= {right}"),
                target.checked(operator, &right)?,
            )
        };
        if target.values.holds(result.values.wrapped(kind.scalar)) {
            self.line(format!("{text};"));
            return Some(());
        }
        // The target has to be brought back into its range, so its text must still mean the same.
        (!target.text.contains(['[', '*'])).then_some(())?;
        if kind.width == 1 && self.random.bool() {
            let [low, high] = [low, high].map(|end| Expression::number(end, kind.scalar));
            self.line(format!(
                "{text}; if ({target} < {low} || {target} > {high}) {target} = {high};"
            ));
        } else {
            let stray = target.clone().known(result.values.wrapped(kind.scalar));
            let confined = self.confine(stray, target.values);
            self.line(format!("{text}, {target} = {confined};"));
        }
        Some(())
    }

    fn copy_record(&mut self) -> Option<()> {
        let (original, name) = (self.record_place()?, self.local_name("value"));
        if original.is_writable && self.random.bool() {
            self.declare(&name, original.shape);
            self.line(format!("{} = {name};", original.text));
        } else {
            self.line(format!(
                "{} = {};",
                original.shape.declare(&name),
                original.text
            ));
            self.add(Place::variable(&name, original.shape));
        }
        Some(())
    }

    fn pointer_declaration(&mut self) -> Option<()> {
        let mut pointer = self.pointer()?;
        match self.below(5) {
            0 | 1 => pointer = self.cast_pointer(pointer),
            2 => pointer = self.returned_pointer(&pointer),
            // Which of two objects it points into is known only when running.
            3 if pointer.space.is_empty() => {
                let (element, name) = (pointer.shape.elements()?.0, self.local_name("value"));
                self.declare(&name, element.clone());
                let text = format!(
                    "{} ? {} : &{name}",
                    self.condition(1).at(POSTFIX),
                    pointer.text
                );
                pointer.is_writable &= !matches!(element, Shape::Array(..));
                pointer = pointer.with(text, Shape::Pointer(element.into(), interval(0, 0)));
            }
            _ => {}
        }
        let name = self.local_name("pointer");
        self.line(format!("{} = {};", pointer.declare(&name), pointer.text));
        self.add(pointer.renamed(name));
        Some(())
    }

    /// The usual start of a hash: arithmetic in `size_t` of which an `int` keeps the low bits.
    fn narrowed_item(&mut self) {
        let (name, factor) = (self.local_name("value"), self.random.u32(..1 << 31));
        let offset = self.below(1000);
        self.line(format!(
            "int {name} = get_global_id(0) * {factor} + {offset};"
        ));
        self.line(format!("FOLD(({name} ^ {name} >> 13) & 0x7fffffff);"));
        self.add(Place::variable(&name, INT.shape()));
    }

    fn jump(&mut self) -> Option<()> {
        let jump = match (
            self.random.choice(&self.function.jumps).cloned(),
            self.function.result.clone(),
        ) {
            (Some(jump), _) if !self.one_in(4) => jump,
            _ if self.random.bool() => return None,
            (_, Some(Shape::Number(kind, values))) => {
                format!("return {}", self.storable(kind, values, 2))
            }
            (_, Some(_)) => "return result".to_owned(),
            (_, None) => {
                let condition = self.condition(1);
                self.return_from_kernel(&condition);
                return Some(());
            }
        };
        let condition = self.condition(2);
        self.line(format!("if ({condition}) {jump};"));
        Some(())
    }

    /// A block within which only its condition makes a variable small enough to be an index.
    fn guarded_block(&mut self) {
        let (name, kind) = (self.local_name("guarded"), self.pick(&INTEGERS).times(1));
        let (value, last) = (
            self.bounded(kind, interval(-4, 11), 2),
            self.random.i128(1..5),
        );
        self.line(format!("{kind} {name} = {value};"));
        let head = self.pick(&[
            format!("if ({name} >= 0 && {name} <= {last}) "),
            format!("if (!({name} < 0 || {last} < {name})) "),
            format!("if ((ulong){name} < {last} + 1) "),
            format!("if ({name} + 0u > {last}) state++; else "),
        ]);
        self.add(Place::value(&name, Shape::Number(kind, value.values)));
        let known = Place::value(&name, Shape::Number(kind, interval(0, last)));
        self.block(&head, "", Some(known), None);
    }

    fn counted_loop(&mut self) {
        let (name, most) = (self.local_name("count"), self.random.i128(2..6));
        let bound = self.index(interval(0, most), 1).at(POSTFIX);
        let any = self.pick(&INTEGERS);
        let mut tail = String::new();
        let (head, scalar, low, high) = match self.below(9) {
            0 | 1 => (
                format!("for ({name} = 0; {name} < {bound}; {name}++) "),
                any,
                0,
                most - 1,
            ),
            2 => (
                format!("for ({name} = 1; {name} <= {bound}; {name} += 2) "),
                any,
                1,
                most,
            ),
            3 => (
                format!("for ({name} = {bound}; {name} >= -1; --{name}) "),
                Int,
                -1,
                most,
            ),
            4 => (
                format!("for ({name} = {bound}; {name} < 9; {name}--) "),
                Uint,
                0,
                most,
            ),
            5 => (
                format!("for ({name} = 254; {name} != {most}; {name}++) "),
                Uchar,
                0,
                255,
            ),
            6 => (
                format!("{name} = {bound}; while ({name}-- > 0) "),
                any,
                0,
                most - 1,
            ),
            7 => (
                format!("for ({name} = 0;;) if (++{name} > {bound}) break; else "),
                any,
                1,
                most,
            ),
            _ => {
                tail = format!(" while (++{name} < {bound});");
                (format!("{name} = 0; do "), any, 0, most - 1)
            }
        };
        let kind = scalar.times(1);
        let head = match head.strip_prefix("for (") {
            Some(rest) if self.random.bool() => format!("for ({kind} {rest}"),
            _ => {
                self.line(format!("{kind} {name};"));
                self.add(Place::value(&name, kind.shape()));
                head
            }
        };
        let counter = Place::value(&name, Shape::Number(kind, interval(low, high)));
        self.block(&head, &tail, Some(counter), Some("continue"));
    }

    fn pointer_loop(&mut self) -> Option<()> {
        let pointer = self.pointer()?;
        let (element, indices) = pointer.shape.elements()?;
        let (low, end) = (indices.low.max(-2), indices.high.min(3) + 1);
        let (base, name) = (self.local_name("base"), self.local_name("walker"));
        self.line(format!("{} = {};", pointer.declare(&base), pointer.text));
        self.line(format!("{} = {base} + {low};", pointer.declare(&name)));
        let head = self.pick(&[
            format!("for (; {name} != {base} + {end}; {name}++) "),
            format!("for (; {name} - {base} < {end}; {name} += 1) "),
            format!("for ({name} = &{base}[{end}]; {name} > {base} + {low} && (--{name}, 1);) "),
        ]);
        let walker = pointer.with(&name, Shape::Pointer(element.into(), interval(0, 0)));
        self.block(&head, "", Some(walker), Some("continue"));
        self.line(format!("FOLD({name} - {base});"));
        Some(())
    }

    fn switch(&mut self) {
        let selector = self.index(interval(-1, 4), 2);
        self.line(format!("switch ({selector}) {{"));
        let mut labels = [
            "case 0: ",
            "case 1: case 2 * 2: ",
            "case 'c' - 'a': ",
            "default: ",
        ];
        self.random.shuffle(&mut labels);
        for label in &labels[..2 + self.below(2)] {
            let tail = self.pick(&["", " break;"]);
            self.block(label, tail, None, Some("break"));
        }
        self.line("}");
    }
}
