//! Random types, and the variables and constants that have them.

use std::rc::Rc;

use super::expression::{Expression, POSTFIX, UNARY};
use super::generator::Generator;
use super::places::Place;
use super::types::Scalar::{Float, Uchar, Uint, Ulong, Ushort};
use super::types::{INT, INTEGERS, Interval, Record, Shape, Type, ULONG, interval};

impl Generator {
    /// Another name for a type.
    pub fn spelling(&mut self, kind: Type) -> String {
        let long = match (kind.scalar, kind.width) {
            (Uchar, 1) => "unsigned char".to_owned(),
            (Ushort, 1) => "short unsigned int".to_owned(),
            (Uint, 1) => "unsigned".to_owned(),
            (Ulong, 1) => "unsigned long".to_owned(),
            _ => kind.to_string(),
        };
        if self.random.bool() {
            return long;
        }
        let name = self.global_name("Alias");
        self.define(format!("typedef {long} {name};"));
        name
    }

    /// Its values include 0, which is what an initialiser leaves in the parts that it omits.
    pub fn number_shape(&mut self, kind: Type) -> Shape {
        let limit = self.pick(&[3, 7, 100, 1000, 40000]);
        let values = match self.below(5) {
            0 => interval(0, limit),
            1 => interval(-limit, limit),
            _ if kind.scalar == Float => interval(-1000, 1000),
            _ => kind.scalar.values(),
        };
        Shape::Number(kind, values.clamped(kind.scalar.values()))
    }

    fn shape(&mut self, depth: usize) -> Shape {
        let kind = self.any_type();
        match self.below(if depth == 0 { 1 } else { 8 }) {
            1 => Shape::Array(
                self.number_shape(kind.scalar.times(1)).into(),
                self.pick(&[3, 4, 5, 8, 9]),
            ),
            2 => Shape::Array(self.shape(depth - 1).into(), self.pick(&[2, 3])),
            3 if depth > 1 => {
                let row = Shape::Array(
                    self.number_shape(kind.scalar.times(1)).into(),
                    self.pick(&[2, 3, 4]),
                );
                Shape::Array(row.into(), self.pick(&[2, 3]))
            }
            3 | 4 => Shape::Record(self.record(depth - 1)),
            _ => self.number_shape(kind),
        }
    }

    fn record(&mut self, depth: usize) -> Rc<Record> {
        if depth > 0 && !self.records.is_empty() && self.one_in(3) {
            return self.pick(&self.records.clone());
        }
        // Each member of a union covers all of it, and any bits are a valid value.
        let is_union = self.one_in(4);
        let member = |name: &str| {
            let scalar = self.pick(&INTEGERS);
            let count = 64 / scalar.bits();
            let shape = match is_union {
                false => self.shape(depth),
                true if self.random.bool() => scalar.times(count as usize).shape(),
                true => Shape::Array(scalar.times(1).shape().into(), count.into()),
            };
            (name.to_owned(), shape)
        };
        // Two of the names are also swizzles.
        let mut members = Vec::from(["x", "count", "lo"].map(member));
        members.truncate(2 + self.below(2));
        let body: String = members
            .iter()
            .map(|(name, shape)| shape.declare(name) + "; ")
            .collect();
        let (keyword, mut name) = (
            if is_union { "union" } else { "struct" },
            self.global_name("Record"),
        );
        if self.random.bool() {
            self.define(format!("typedef {keyword} {{ {body}}} {name};"));
        } else {
            name = format!("{keyword} {name}");
            self.define(format!("{name} {{ {body}}};"));
        }
        let record = Rc::new(Record {
            name,
            is_union,
            members,
        });
        self.records.push(record.clone());
        record
    }

    /// A value that may be stored in such a number.
    pub fn storable(&mut self, kind: Type, values: Interval, depth: usize) -> Expression {
        if kind.width > 1 || kind.scalar == Float {
            return self.bounded(kind, values, depth);
        }
        let value = self.operand(kind, depth);
        if values == kind.scalar.values() {
            value
        } else {
            self.confine(value, values)
        }
    }

    /// `is_flat` leaves out the braces, and then nothing may be omitted.
    fn initialiser(&mut self, shape: &Shape, is_constant: bool, is_flat: bool) -> String {
        let mut parts: Vec<(String, &Shape)> = match shape {
            &Shape::Number(kind, values) if is_constant || self.random.bool() => {
                let mut number =
                    || Expression::constant(self.telling_number(values), kind.scalar.times(1));
                let numbers: Vec<_> = (0..kind.width).map(|_| number().text).collect();
                return match kind.width {
                    1 => numbers.concat(),
                    _ => format!("({kind})({})", numbers.join(", ")),
                };
            }
            &Shape::Number(kind, values) => return self.storable(kind, values, 0).to_string(),
            Shape::Array(element, length) => (0..*length)
                .map(|index| (format!("[{index}] = "), &**element))
                .collect(),
            Shape::Record(record) => record
                .members
                .iter()
                .map(|(name, shape)| (format!(".{name} = "), shape))
                .collect(),
            Shape::Pointer(..) => unreachable!("no aggregate holds a pointer"),
        };
        let is_designated = !is_flat && self.one_in(3);
        if is_designated {
            self.random.shuffle(&mut parts);
        }
        let is_union = matches!(shape, Shape::Record(record) if record.is_union);
        if is_union {
            parts.truncate(1);
        } else if !is_flat && self.one_in(3) {
            parts.truncate(1 + self.below(parts.len()));
        }
        let is_inner_flat = is_flat || !is_designated && self.one_in(3);
        let parts = parts.into_iter().map(|(designator, part)| {
            let designator = if is_designated { &designator } else { "" };
            format!(
                "{designator}{}",
                self.initialiser(part, is_constant, is_inner_flat)
            )
        });
        let list = parts.collect::<Vec<_>>().join(", ");
        if is_flat {
            list
        } else {
            format!("{{ {list} }}")
        }
    }

    pub fn table(&mut self) {
        let shape = Shape::Array(self.shape(1).into(), self.pick(&[2, 3, 4, 5]));
        let name = self.global_name("table");
        let table = Place {
            space: "constant ",
            is_writable: false,
            ..Place::variable(&name, shape)
        };
        let contents = self.initialiser(&table.shape, true, false);
        self.define(format!("{} = {contents};", table.declare(&name)));
        self.tables.push(table);
    }

    pub fn declare(&mut self, name: &str, shape: Shape) -> Place {
        let text = match shape {
            Shape::Number(kind, values) => {
                let spelling = if self.one_in(4) {
                    self.spelling(kind)
                } else {
                    kind.to_string()
                };
                format!("{spelling} {name} = {};", self.storable(kind, values, 2))
            }
            _ => format!(
                "{} = {};",
                shape.declare(name),
                self.initialiser(&shape, false, false)
            ),
        };
        self.line(text);
        let place = Place::variable(name, shape);
        self.add(place.clone());
        place
    }

    /// Declares a variable, often with the name of one in an outer block.
    pub fn declaration(&mut self) {
        let depth = self.function.depth;
        let name =
            match self.variable(|place| place.text.starts_with("value") && place.depth < depth) {
                Some(outer) if self.random.bool() => outer.text,
                _ => self.local_name("value"),
            };
        // The new name is in scope, with no value, within its own initialiser.
        self.function.scope.retain(|place| place.text != name);
        let shape = self.shape(2);
        self.declare(&name, shape);
    }

    /// An enumerator, a size, or a macro that depends on a standard one.
    pub fn named_constant(&mut self) -> Expression {
        let [first, second] = [(); 2].map(|()| self.random.i128(-9..40));
        match self.below(5) {
            0 => {
                let name = self.global_name("Choice");
                self.define(format!(
                    "enum {name} {{ {name}_a, {name}_b = {first}, {name}_c, {name}_d = {name}_c * 2, }};"
                ));
                let (letter, value) = self.pick(&[
                    ('a', 0),
                    ('b', first),
                    ('c', first + 1),
                    ('d', 2 * first + 2),
                ]);
                // The integer type behind an enumeration is the implementation's choice.
                let cast = if self.one_in(3) {
                    format!("(int)(enum {name})")
                } else {
                    String::new()
                };
                Expression::new(
                    format!("{cast}{name}_{letter}"),
                    UNARY,
                    INT,
                    interval(value, value),
                )
            }
            1 | 2 => {
                let name = self.global_name("LIMIT");
                let condition = self.pick(&[
                    "if USHRT_MAX == 65535",
                    "if UINT_MAX > INT_MAX && CHAR_BIT * 4 == 32",
                    "if -1 < 0u || SHRT_MIN > 0",
                    "if (0x7fffffffffffffff >> 62) + UNDEFINED_NAME == 1 ? 1 : 1 / 0",
                    "if defined(UCHAR_MAX) && !defined UNDEFINED_NAME",
                    "if __OPENCL_VERSION__ < 110",
                    "if FLT_MANT_DIG != 24",
                    "ifdef FLT_MAX",
                    "ifdef M_PI_F",
                    "ifndef ULONG_MAX",
                    "ifndef CLK_LOCAL_MEM_FENCE",
                ]);
                self.define(format!(
                    "#{condition}\n#define {name} {first}\n#elif INT_MIN < 0"
                ));
                self.define(format!(
                    "#define {name} {second}\n#else\n#error not reached\n#endif"
                ));
                Expression::new(
                    name,
                    UNARY,
                    INT,
                    interval(first.min(second), first.max(second)),
                )
            }
            _ => {
                let kind = self.any_type();
                let operand = self.operand(kind, 1).at(POSTFIX);
                let text = match self.below(4) {
                    0 => format!("(ulong)vec_step({operand})"),
                    1 => format!("sizeof({})", self.shape(1).declare("")),
                    _ => format!("sizeof {operand}"),
                };
                Expression::new(text, UNARY, ULONG, interval(1, 4096))
            }
        }
    }
}
