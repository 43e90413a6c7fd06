//! Objects and the ways to reach them: members, elements, swizzles and pointers.

use super::expression::{Expression, POSTFIX};
use super::generator::Generator;
use super::types::Scalar::{Float, Int, Uchar};
use super::types::{Shape, Type, WIDTHS, interval};

/// An object, or a pointer. The qualifiers of a pointer are those of what it points to.
#[derive(Clone)]
pub struct Place {
    /// A postfix expression.
    pub text: String,
    pub shape: Shape,
    pub space: &'static str,
    pub is_writable: bool,
    /// False within a union, where a pointer would break the rules on aliasing.
    pub is_addressable: bool,
    /// The block that declares it.
    pub depth: usize,
}

impl Place {
    pub fn variable(text: &str, shape: Shape) -> Self {
        Self {
            text: text.to_owned(),
            shape,
            space: "",
            is_writable: true,
            is_addressable: true,
            depth: 0,
        }
    }

    /// Something that random statements only read.
    pub fn value(text: &str, shape: Shape) -> Self {
        Self {
            is_writable: false,
            is_addressable: false,
            ..Self::variable(text, shape)
        }
    }

    pub fn global(text: &str, element: Shape, length: usize, is_writable: bool) -> Self {
        let shape = Shape::Pointer(element.into(), interval(0, length as i128 - 1));
        Self {
            space: "global ",
            is_writable,
            ..Self::variable(text, shape)
        }
    }

    pub fn with(&self, text: impl Into<String>, shape: Shape) -> Self {
        Self {
            text: text.into(),
            shape,
            ..*self
        }
    }

    pub fn renamed(&self, text: impl Into<String>) -> Self {
        self.with(text, self.shape.clone())
    }

    /// The declaration of another of its type.
    pub fn declare(&self, name: &str) -> String {
        let constness = if self.is_writable || self.space == "constant " {
            ""
        } else {
            "const "
        };
        format!("{constness}{}{}", self.space, self.shape.declare(name))
    }

    pub fn expression(&self) -> Expression {
        let Shape::Number(kind, values) = self.shape else {
            panic!("{} is no number", self.text);
        };
        Expression::new(&self.text, POSTFIX, kind, values)
    }
}

impl Generator {
    pub fn add(&mut self, place: Place) {
        let depth = self.function.depth;
        self.function.scope.push(Place { depth, ..place });
    }

    pub fn variable(&mut self, is_suitable: impl Fn(&Place) -> bool) -> Option<Place> {
        let all = self.tables.iter().chain(&self.function.scope);
        let suitable: Vec<_> = all.filter(|place| is_suitable(place)).collect();
        // The newest are favoured, so that a loop's counter or pointer is used in its body.
        let first = if self.random.bool() {
            0
        } else {
            suitable.len().saturating_sub(3)
        };
        self.random
            .choice(&suitable[first..])
            .map(|&place| place.clone())
    }

    /// An element or a member. Indices are constant at a depth of 0.
    fn part(&mut self, whole: &Place, depth: usize) -> Option<Place> {
        let text = &whole.text;
        if let Shape::Record(record) = &whole.shape {
            let (name, shape) = self.pick(&record.members);
            let text = match text.strip_suffix("[0]") {
                Some(pointer) if whole.is_addressable => format!("{pointer}->{name}"),
                _ => format!("{text}.{name}"),
            };
            let is_addressable = whole.is_addressable && !record.is_union;
            return Some(Place {
                is_addressable,
                ..whole.with(text, shape)
            });
        }
        let (element, indices) = whole.shape.elements()?;
        let index = match depth {
            0 => Expression::number(self.within(indices), Int),
            _ => self.index(indices, depth - 1),
        };
        let text = match self.below(if whole.is_addressable { 10 } else { 1 }) {
            1 | 2 if index.text == "0" => format!("(*{text})"),
            1 => format!("(*({text} + {}))", index.at(POSTFIX)),
            2 => format!("{}[{text}]", index.at(POSTFIX)),
            _ => format!("{text}[{index}]"),
        };
        Some(whole.with(text, element))
    }

    /// A scalar or a vector within `place`.
    pub fn number_in(&mut self, mut place: Place, depth: usize) -> Place {
        while let Some(part) = self.part(&place, depth) {
            place = part;
        }
        place
    }

    /// A whole struct or union within some variable.
    pub fn record_place(&mut self) -> Option<Place> {
        let mut place = self.variable(|place| !matches!(place.shape, Shape::Number(..)))?;
        while !matches!(place.shape, Shape::Record(_)) {
            place = self.part(&place, 1)?;
        }
        Some(place)
    }

    pub fn read(&mut self, width: usize, depth: usize) -> Expression {
        let is_narrow =
            |place: &Place| matches!(place.shape, Shape::Number(kind, _) if kind.width == 1);
        let wanted = self.variable(|place| width == 1 || !is_narrow(place));
        let variable = wanted.or_else(|| self.variable(|_| true)).unwrap();
        let depth = if self.one_in(3) { depth.max(1) } else { depth };
        let value = self.number_in(variable, depth).expression();
        self.resize(value, width)
    }

    /// Something to assign to, which may be part of a vector.
    pub fn target(&mut self) -> Option<Place> {
        let variable = self.variable(|place| place.is_writable)?;
        let place = self.number_in(variable, 2);
        let Expression { kind, values, .. } = place.expression();
        let width = self.pick(&[1, 1, 2, 2, 3, 4, 8, 16]);
        if width >= kind.width {
            return Some(place);
        }
        let text = format!("{}.{}", place.text, self.swizzle(kind.width, width, true));
        Some(place.with(text, Shape::Number(kind.scalar.times(width), values)))
    }

    fn swizzle(&mut self, from: usize, to: usize, is_target: bool) -> String {
        if from == 2 * to && self.random.bool() {
            return self.pick(&["lo", "hi", "even", "odd"]).to_owned();
        }
        let mut components: Vec<_> = (0..from).collect();
        self.random.shuffle(&mut components);
        if !is_target {
            components = (0..to).map(|_| self.below(from)).collect();
        }
        let styles = [
            ("s", "0123456789abcdef"),
            ("S", "0123456789ABCDEF"),
            ("", "xyzw"),
            ("", "xyzw"),
        ];
        let (prefix, letters) = self.pick(&styles[..if from <= 4 && to <= 4 { 4 } else { 2 }]);
        let letters = components[..to]
            .iter()
            .map(|&index| &letters[index..=index]);
        std::iter::once(prefix).chain(letters).collect()
    }

    pub fn resize(&mut self, value: Expression, width: usize) -> Expression {
        let kind = value.kind.scalar.times(width);
        match value.kind.width {
            1 => value.cast(kind),
            from if from == width && !self.one_in(4) => value,
            from => {
                let text = format!("{}.{}", value.at(POSTFIX), self.swizzle(from, width, false));
                Expression::new(text, POSTFIX, kind, value.values)
            }
        }
    }

    /// A pointer to or into some variable. Its text must be evaluated only once.
    pub fn pointer(&mut self) -> Option<Place> {
        let mut place = self.variable(|place| place.is_addressable)?;
        while self.one_in(3) || matches!(place.shape, Shape::Record(_)) && self.random.bool() {
            match self.part(&place, 1) {
                Some(part) if part.is_addressable => place = part,
                _ => break,
            }
        }
        let text = &place.text;
        let Some((element, indices)) = place.shape.elements() else {
            let shape = Shape::Pointer(place.shape.clone().into(), interval(0, 0));
            return Some(place.with(format!("(&{text})"), shape));
        };
        let near = interval(indices.low / 2, indices.high / 2);
        let offset = self.index(near, 1);
        let (text, moved) = match self.below(3) {
            0 => (text.clone(), interval(0, 0)),
            1 => (format!("(&{text}[{offset}])"), offset.values),
            _ => (format!("({text} + {})", offset.at(POSTFIX)), offset.values),
        };
        let indices = interval(indices.low - moved.low, indices.high - moved.high);
        Some(place.with(text, Shape::Pointer(element.into(), indices)))
    }

    /// The same pointer as bytes or with the other sign, as the rules on aliasing allow.
    pub fn cast_pointer(&mut self, pointer: Place) -> Place {
        let Some((Shape::Number(kind, values), indices)) = pointer.shape.elements() else {
            return pointer;
        };
        if values != kind.scalar.values() || kind.scalar == Float || kind.width > 1 {
            return pointer;
        }
        let (kind, scale) = match self.below(2) {
            0 => (Uchar.times(1), i128::from(kind.scalar.bits() / 8)),
            _ => (kind.with_sign(!kind.scalar.is_signed()), 1),
        };
        let indices = interval(indices.low * scale, (indices.high + 1) * scale - 1);
        let cast = pointer.with("", Shape::Pointer(kind.shape().into(), indices));
        cast.renamed(format!("(({}){})", cast.declare(""), pointer.text))
    }

    /// The offset and pointer for a `vload` or `vstore`, as the text of a vector's place.
    fn vector_in_memory(&mut self, width: usize, is_target: bool, depth: usize) -> Option<Place> {
        let has_room = |place: &Place| {
            matches!(place.shape.elements(), Some((Shape::Number(Type { width: 1, .. }, _), indices))
                if indices.high + 1 >= width as i128)
        };
        let array = self.variable(|place| has_room(place) && (place.is_writable || !is_target))?;
        let (element, indices) = array.shape.elements()?;
        let Expression { kind, values, .. } = array.with("", element).expression();
        let start = self.within(interval(0, indices.high + 1 - width as i128));
        let offset = self.index(
            interval(0, (indices.high + 1 - start) / width as i128 - 1),
            depth,
        );
        let text = format!("{offset}, {} + {start}", array.text);
        Some(array.with(text, Shape::Number(kind.scalar.times(width), values)))
    }

    pub fn load(&mut self, width: usize, depth: usize) -> Expression {
        let loaded = if width == 1 {
            self.pick(&WIDTHS)
        } else {
            width
        };
        let Some(place) = self.vector_in_memory(loaded, false, depth) else {
            return self.read(width, depth);
        };
        let vector = place.renamed(format!("vload{loaded}({})", place.text));
        self.resize(vector.expression(), width)
    }

    pub fn store(&mut self) -> Option<()> {
        let width = self.pick(&[2, 2, 3, 3, 4, 4, 8, 16]);
        let Expression {
            text, kind, values, ..
        } = self.vector_in_memory(width, true, 1)?.expression();
        let value = self.bounded(kind, values, 2);
        self.line(format!("vstore{width}({value}, {text});"));
        Some(())
    }
}
