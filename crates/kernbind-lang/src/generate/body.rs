//! Gives the block its new head. The arguments of a kernel function become local variables.

use super::Generator;
use super::edits::Edits;
use super::images;
use crate::kernel::{Kind, Parameter, Role};
use crate::syntax::ItemKind;

impl Generator<'_> {
    /// The index of the block's `{`.
    pub(super) fn body(&self) -> usize {
        let item = &self.kernel.code.items[self.block.item];
        match item.kind {
            ItemKind::Block(body) => body,
            _ => item
                .function()
                .and_then(|function| function.body)
                .unwrap_or(item.tokens.start),
        }
    }

    pub(super) fn open_body(&self, entry: &str, edits: &mut Edits) {
        // Local memory can only be declared in a kernel itself.
        let mut head = match self.block.grouped {
            true => entry.trim_end().to_owned(),
            false => "KB_FUNCTION void kb_body(kb_context *kb) {".to_owned(),
        };
        let guards = self.guards();
        for parameter in &self.block.parameters {
            if parameter
                .guard
                .as_deref()
                .is_none_or(|guard| guards.contains(&guard))
            {
                head += &format!("\n    {};", self.declare(parameter, edits));
            }
        }
        edits.overwrite(
            self.kernel.code.items[self.block.item].tokens.start..self.body() + 1,
            head,
        );
    }

    fn declare(&self, parameter: &Parameter, edits: &Edits) -> String {
        let bindings = &self.kernel.bindings;
        let owner = |number: usize| &bindings[self.owner(number)].name;
        let value = match parameter.role {
            Role::Image(number) => {
                let image = images::describe(&self.place(number), owner(number));
                return format!(
                    "const kb_image {} = {image}",
                    edits.spell(parameter.name..parameter.name + 1)
                );
            }
            Role::Method(number, method) => match bindings[number].kind {
                Kind::Parm | Kind::Ramp => format!("at_{}_{method}(kb)", bindings[number].name),
                // The argument's own type decides, whatever the precision.
                _ if method.starts_with("xform") => {
                    let is_float = edits
                        .spell(parameter.declaration.clone())
                        .contains("float16");
                    format!(
                        "{}(at_{}_{method})",
                        if is_float { "convert_float16" } else { "" },
                        bindings[number].name
                    )
                }
                _ => format!("at_{}_{method}", bindings[number].name),
            },
            Role::Data(number) | Role::Offsets(number)
                if self.placement.places[number].is_none() =>
            {
                "0".to_owned()
            }
            Role::Data(number) if bindings[number].constant => {
                format!("(constant void *)kb->{}_read", owner(number))
            }
            Role::Data(number) => format!("(global void *)kb->{}_read", owner(number)),
            Role::Offsets(number) => format!("(global void *)kb->{}_offsets", owner(number)),
            Role::Global(name) => format!("at_{name}(kb)"),
            Role::WorksetBegin => "kb->begin".to_owned(),
            Role::WorksetLength => "kb->length".to_owned(),
            Role::Null => "0".to_owned(),
        };
        format!("{} = {value}", edits.spell(parameter.declaration.clone()))
    }

    /// The names that get a `HAS_` macro.
    pub(super) fn guards(&self) -> Vec<&str> {
        let mut names = Vec::new();
        let bindings = self.kernel.bindings.iter().zip(&self.placement.bound);
        for (binding, _) in bindings.filter(|&(binding, &bound)| bound && binding.optional) {
            // A guard that names another binding follows that one.
            let is_free = |guard: &&str| {
                self.kernel
                    .bindings
                    .iter()
                    .all(|other| other.name != *guard)
            };
            names.push(
                binding
                    .guard
                    .as_deref()
                    .filter(is_free)
                    .unwrap_or(&binding.name),
            );
        }
        names.dedup();
        names
    }
}
