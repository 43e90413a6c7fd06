//! Macros and helper functions, each written at the moment when its first use is.

use super::expression::{ASSIGNMENT, Expression, POSTFIX};
use super::generator::{CELLS, Function, Generator, outputs};
use super::places::Place;
use super::types::{INT, Interval, Shape, Type, UINT, ULONG, interval};

/// A macro or function of numbers that has no side effects.
#[derive(Clone)]
pub struct Callable {
    parameters: Vec<(Type, Interval)>,
    /// Its name, with the type, values and precedence of a use.
    result: Expression,
    /// The precedence that arguments need, which is higher if a macro does not bracket them.
    argument_precedence: u8,
}

impl Generator {
    /// Sets the present function aside to write another, and gives that one's statements.
    fn apart<T>(
        &mut self,
        parameters: Vec<Place>,
        write: impl FnOnce(&mut Self) -> T,
    ) -> (T, String) {
        let inner = Function {
            depth: 1,
            nesting: self.function.nesting + 1,
            ..Function::default()
        };
        let outer = std::mem::replace(&mut self.function, inner);
        parameters
            .into_iter()
            .for_each(|parameter| self.add(parameter));
        let result = write(self);
        (result, std::mem::replace(&mut self.function, outer).text)
    }

    fn number_parameters(&mut self) -> Vec<Place> {
        let count = 1 + self.below(3);
        let parameter = |name: &&str| {
            let kind = self.any_type();
            Place::variable(name, self.number_shape(kind))
        };
        ["left", "right", "other"][..count]
            .iter()
            .map(parameter)
            .collect()
    }

    /// A use of a macro or a helper, old or new.
    pub fn call(&mut self, kind: Type, depth: usize) -> Expression {
        let is_new = self.function.nesting < 2 && self.callables.len() < 4 && self.random.bool();
        if is_new {
            let callable = self.new_callable(kind);
            self.callables.push(callable);
        }
        let chosen = if is_new {
            self.callables.last()
        } else {
            self.random.choice(&self.callables)
        };
        let Some(callable) = chosen.cloned() else {
            return self.read(kind.width, depth);
        };
        let arguments = callable.parameters.iter().map(|&(kind, values)| {
            let argument = self.pure(|this| this.bounded(kind, values, depth.min(1)));
            argument.at(callable.argument_precedence)
        });
        let (name, arguments) = (
            &callable.result.text,
            arguments.collect::<Vec<_>>().join(", "),
        );
        let (head, tail) = name.split_at(name.len() - 1);
        // A macro that used these could not itself go through them, since none expands within itself.
        let is_in_macro = self.function.nesting > 0 && self.function.result.is_none();
        let text = match self.below(8) {
            _ if is_in_macro => format!("{name}({arguments})"),
            0 => format!("CALL({name}, {arguments})"),
            1 => format!("JOIN({head}, FIRST({tail}, 0))({arguments})"),
            2 => format!("SECOND(NOTHING, {name})({arguments})"),
            _ => format!("{name}({arguments})"),
        };
        self.resize(
            Expression {
                text,
                ..callable.result
            },
            kind.width,
        )
    }

    fn new_callable(&mut self, kind: Type) -> Callable {
        let places = self.number_parameters();
        let parameters = places.iter().map(Place::expression);
        let parameters = parameters
            .map(|number| (number.kind, number.values))
            .collect();
        if self.budget > 0 && self.one_in(3) {
            let shape = self.number_shape(kind);
            let name = self.helper(places, &shape);
            let result = Place::value(&name, shape).expression();
            return Callable {
                parameters,
                result,
                argument_precedence: ASSIGNMENT,
            };
        }
        let names: Vec<_> = places.iter().map(|place| place.text.clone()).collect();
        let (open, close, argument_precedence) =
            self.pick(&[("(", ")", ASSIGNMENT), ("", "", POSTFIX)]);
        let value =
            |place: Place| Place::value(&format!("{open}{}{close}", place.text), place.shape);
        let (body, _) = self.apart(places.into_iter().map(value).collect(), |this| {
            this.expression(kind, 2)
        });
        let text = self.global_name("MACRO");
        self.define(format!("#define {text}({}) {body}", names.join(", ")));
        Callable {
            parameters,
            result: Expression { text, ..body },
            argument_precedence,
        }
    }

    /// Defines a function, and gives its name.
    fn helper(&mut self, parameters: Vec<Place>, result: &Shape) -> String {
        self.budget = self.budget.saturating_sub(1);
        let list: Vec<_> = parameters
            .iter()
            .map(|place| place.declare(&place.text))
            .collect();
        let ((), body) = self.apart(parameters, |this| {
            this.function.result = Some(result.clone());
            this.begin_function("7");
            let variable = this.declare("result", result.clone());
            for _ in 0..2 + this.below(2) {
                this.statement();
            }
            this.end_function();
            let number = this.number_in(variable, 0).expression();
            let state = Place::value("state", ULONG.shape()).expression();
            let state = state.apply("%", &Expression::number(number.values.high, ULONG.scalar));
            let state = state.cast(number.kind);
            this.line(format!("{number} = {state};"));
            this.line("return result;");
        });
        let name = self.global_name("helper");
        let head = result.declare(&format!("{name}({})", list.join(", ")));
        match self.below(4) {
            0 => self.define(format!("{head};\n{head} {{\n{body}}}")),
            1 => self.define(format!("static inline {head} {{\n{body}}}")),
            _ => self.define(format!("{head} {{\n{body}}}")),
        }
        name
    }

    /// Calls a new helper that takes pointers, and perhaps takes and returns a struct.
    pub fn call_with_pointers(&mut self) -> Option<()> {
        let mut arguments = vec![self.pointer()?];
        if self.random.bool() {
            arguments.extend(self.pointer());
        }
        let kind = self.any_type();
        let mut result = self.number_shape(kind);
        if let Some(record) = self.record_place() {
            result = record.shape.clone();
            arguments.push(Place::variable(&record.text, record.shape));
        }
        let parameters = arguments
            .iter()
            .map(|argument| argument.renamed(self.local_name("parameter")));
        let parameters = parameters.collect();
        let helper = self.helper(parameters, &result);
        let arguments: Vec<_> = arguments
            .into_iter()
            .map(|argument| argument.text)
            .collect();
        let name = self.local_name("value");
        self.line(format!(
            "{} = {helper}({});",
            result.declare(&name),
            arguments.join(", ")
        ));
        self.add(Place::variable(&name, result));
        Some(())
    }

    /// Passes a pointer through a new helper that returns one of its elements.
    pub fn returned_pointer(&mut self, pointer: &Place) -> Place {
        let (element, indices) = pointer.shape.elements().unwrap();
        let parameters = vec![Place::value("which", INT.shape())];
        let (index, _) = self.apart(parameters, |this| this.index(indices, 1));
        let name = self.global_name("element");
        let head = pointer.declare(&format!("{name}({}, int which)", pointer.declare("base")));
        self.define(format!("{head} {{ return &base[{index}]; }}"));
        let text = format!("{name}({}, {})", pointer.text, self.integer(1));
        pointer.with(text, Shape::Pointer(element.into(), interval(0, 0)))
    }

    /// Stores to the kernel's own parameter, in plain sight or not.
    pub fn store_cell(&mut self) -> Option<()> {
        (self.function.nesting == 0).then_some(())?;
        let [_, cells] = outputs(self.seed);
        let index = self.index(interval(0, CELLS as i128 - 1), 2).at(POSTFIX);
        let (value, name) = (self.operand(UINT, 2), self.global_name("CELL"));
        let item = self.pick(&["item", "get_global_id(0)", "(int)get_global_id(0)"]);
        let text = match self.below(3) {
            0 => format!("{cells}[{item} * {CELLS} + {index}] += {value};"),
            1 => {
                self.define(format!(
                    "#define {name}(index) {cells}[{CELLS} * {item} + index]"
                ));
                format!("ASSIGN({name}({index}), {value});")
            }
            _ => {
                self.define(format!(
                    "global uint *{name}(global uint *all, int index) {{ return &all[index]; }}"
                ));
                format!("*{name}({cells}, {item} * {CELLS} + {index}) ^= {value};")
            }
        };
        self.line(text);
        Some(())
    }
}
