//! Types and declarations.

use super::Printer;
use super::expression::ASSIGNMENT;
use super::names::plain;
use crate::ir::{Id, Op, Qualified, RecordId, Space, Type, VariableId};

impl Printer<'_> {
    /// `ty` as a cast spells it.
    pub(super) fn type_name(&mut self, ty: &Type) -> String {
        self.declarator(&ty.clone().into(), "")
            .trim_end()
            .to_owned()
    }

    /// A declaration of `inner` as a `qualified`.
    pub(super) fn declarator(&mut self, qualified: &Qualified, inner: &str) -> String {
        let space = qualified.space.map_or("", Space::prefix);
        let words = [
            (qualified.is_const && space != "constant ", "const "),
            (qualified.is_volatile, "volatile "),
        ];
        let qualifiers: String = words
            .into_iter()
            .filter_map(|(has, word)| has.then_some(word))
            .collect();
        let name = match &qualified.ty {
            Type::Array(element, length) => {
                let inner = if inner.starts_with('*') {
                    format!("({inner})")
                } else {
                    inner.to_owned()
                };
                return self.declarator(
                    &qualified.with((**element).clone()),
                    &format!("{inner}[{length}]"),
                );
            }
            Type::Pointer(pointee) => {
                let restrict = if qualified.is_restrict {
                    "restrict "
                } else {
                    ""
                };
                return self.declarator(pointee, &format!("*{space}{qualifiers}{restrict}{inner}"));
            }
            &Type::Record(record) => self.record_name(record),
            // Images lie in linear memory, and the library's functions read them.
            Type::Image { .. } => "kb_image".to_owned(),
            Type::Sampler => "kb_sampler".to_owned(),
            ty => self.program.describe(ty),
        };
        let name = match qualified
            .alignment
            .filter(|&alignment| alignment < self.program.alignment_of(&qualified.ty))
        {
            Some(alignment) => self.loosely_aligned(&name, alignment),
            None => name,
        };
        format!("{space}{qualifiers}{name} {inner}")
    }

    /// Only a typedef can lower an alignment.
    fn loosely_aligned(&mut self, ty: &str, alignment: usize) -> String {
        let name = format!(
            "kb_{}_aligned_{alignment}{}",
            ty.replace(' ', "_"),
            self.style.suffix
        );
        let definition = format!("typedef {ty} __attribute__((aligned({alignment}))) {name};\n");
        if !self.typedefs.contains(&definition) {
            self.typedefs.push(definition);
        }
        name
    }

    fn record_name(&mut self, record: RecordId) -> String {
        if let Some((_, name)) = self.records.iter().find(|(known, _)| *known == record) {
            return name.clone();
        }
        let own = &self.program[record];
        let wanted = format!(
            "{} {}",
            if own.is_union { "union" } else { "struct" },
            own.name.as_deref().map_or("unnamed".to_owned(), |name| name
                .trim_start_matches("kb_")
                .to_owned())
        );
        let (keyword, tag) = wanted.split_once(' ').unwrap_or_default();
        let mut name = format!("{keyword} {}{}", plain(tag), self.style.suffix);
        if self.records.iter().any(|(_, other)| {
            other.split_once(' ').map(|(_, tag)| tag) == name.split_once(' ').map(|(_, tag)| tag)
        }) {
            name = format!("{keyword} {}_{}{}", plain(tag), record.0, self.style.suffix);
        }
        self.records.push((record, name.clone()));
        name
    }

    pub(super) fn member_name(&self, ty: &Type, index: usize) -> String {
        let &Type::Record(record) = ty else {
            return String::new();
        };
        self.program[record].members[index]
            .name
            .as_deref()
            .map_or_else(|| format!("kb_{index}"), plain)
    }

    /// The structs that have been mentioned, and those that they mention, each after those that it holds.
    pub(super) fn type_definitions(&mut self) -> String {
        let (program, mut definitions) = (self.program, Vec::new());
        while let Some((id, name)) = self.records.get(definitions.len()).cloned() {
            let (record, mut text) = (&program[id], format!("{name} {{\n"));
            for (index, member) in record.members.iter().enumerate() {
                // The parser has seen to `const`, and a temporary must be assignable.
                let ty = Qualified {
                    is_const: false,
                    alignment: None,
                    space: None,
                    ..member.ty.clone()
                };
                let alignment = if record.is_packed {
                    format!(" __attribute__((aligned({})))", member.alignment)
                } else {
                    String::new()
                };
                text += &format!(
                    "    {}{alignment};\n",
                    self.declarator(&ty, &self.member_name(&Type::Record(id), index))
                );
            }
            let packing = if record.is_packed {
                format!(" __attribute__((packed, aligned({})))", record.alignment)
            } else {
                String::new()
            };
            definitions.push((
                record.depth,
                if record.is_complete {
                    format!("{text}}}{packing};\n\n")
                } else {
                    format!("{name};\n\n")
                },
            ));
        }
        definitions.sort_by_key(|&(depth, _)| depth);
        definitions
            .into_iter()
            .map(|(_, text)| text)
            .chain(self.typedefs.clone())
            .collect()
    }

    /// Brings `variable` into scope, and gives its declaration.
    pub(super) fn declare(&mut self, variable: VariableId) -> String {
        let own = &self.program[variable];
        if own.lifetime != crate::ir::Lifetime::Program {
            self.variables
                .insert(variable, self.names.in_block(&own.name));
        }
        let raised = own
            .ty
            .alignment
            .filter(|&alignment| alignment > self.program.alignment_of(&own.ty.ty));
        let attribute = raised
            .map(|alignment| format!(" __attribute__((aligned({alignment})))"))
            .unwrap_or_default();
        self.declarator(&own.ty, &self.variables[&variable].clone()) + &attribute
    }

    pub(super) fn declaration(&mut self, variable: VariableId, initial: Option<Id>) {
        let declared = self.declare(variable);
        self.out.push(&declared);
        if let Some(initial) = initial {
            self.out.push(" = ");
            self.initializer(initial);
        }
    }

    pub(super) fn initializer(&mut self, id: Id) {
        let (Op::Aggregate(positions), values) = self.program.parts(id) else {
            return self.converted(id, ASSIGNMENT);
        };
        let ty = &self.program[id].ty;
        self.out.push(if values.is_empty() { "{0" } else { "{" });
        for (count, (&position, &value)) in positions.iter().zip(values).enumerate() {
            match count {
                0 => {}
                _ if count % 16 == 0 => self.out.push(",\n    "),
                _ => self.out.push(", "),
            }
            match ty {
                Type::Record(_) => self
                    .out
                    .push(&format!(".{} = ", self.member_name(ty, position))),
                _ if position != count => self.out.push(&format!("[{position}] = ")),
                _ => {}
            }
            crate::ir::recurse(|| self.initializer(value));
        }
        self.out.push("}");
    }
}
