//! Turns the user's text into plain OpenCL C that reaches its data through the context.

use std::collections::HashSet;

use super::Generator;
use super::edits::Edits;
use crate::kernel::{Access, Form, Reference, Subject, WORK_ITEM_FUNCTIONS};
use crate::library;
use crate::syntax::{Item, ItemKind};

impl<'a> Generator<'a> {
    /// The user's code. `entry` is the start of the kernel, for a body that must be inside it.
    pub(super) fn translate(&self, entry: &str) -> Edits<'a> {
        let tokens = &self.kernel.code.tokens;
        let mut edits = Edits::new(tokens);
        for index in (0..tokens.len()).filter(|&index| tokens[index].is("kb")) {
            edits.replace(index, "kb_");
        }
        super::images::rename(&self.kernel.code, &mut edits);
        for reference in &self.kernel.references {
            self.translate_reference(reference, &mut edits);
        }
        if self.optimizes() {
            self.split_offsets(&mut edits);
        }
        if self.optimizes() && self.placement.target.cpu {
            self.narrow_ids(&mut edits);
        }
        self.pass_context(&mut edits);
        if self.placement.target.check {
            self.check_pointers(&mut edits);
        } else if self.optimizes() && self.placement.target.cpu {
            self.unroll(&mut edits);
        }
        self.open_body(entry, &mut edits);
        self.remove_others(&mut edits);
        edits
    }

    /// The name of the function or macro behind one of `reference`'s subject's methods.
    pub(super) fn accessor(&self, reference: &Reference, method: &str) -> String {
        match reference.subject {
            Subject::Binding(number) => {
                format!("at_{}_{method}", self.kernel.bindings[number].name)
            }
            Subject::Global | Subject::Position => format!("at_{method}"),
        }
    }

    fn translate_reference(&self, reference: &Reference, edits: &mut Edits) {
        let tokens = &self.kernel.code.tokens;
        let first = reference.tokens.start;
        let written = reference
            .brackets
            .map_or(reference.tokens.end - 1, |[_, close]| close);
        let last = reference.assignment.map_or(written, |[_, end]| end - 1);
        if let Subject::Binding(number) = reference.subject
            && self.placement.target.check
            && !matches!(reference.access, Access::None | Access::Raw)
        {
            let writes = matches!(reference.access, Access::WriteOwn | Access::WriteIndexed);
            edits.before(
                first,
                &format!(
                    "(kb_mark(kb, {}, {first}), ",
                    2 * number + usize::from(writes)
                ),
            );
            edits.after(last, ")");
        }
        let swizzle = reference
            .swizzle
            .map(|index| (index, standard_swizzle(&tokens[index].text)));
        let name = self.accessor(reference, &reference.method);
        if let (Some([operator, _]), Subject::Binding(number)) =
            (reference.assignment, reference.subject)
        {
            let (set, sign) = (self.accessor(reference, "set"), &tokens[operator].text);
            let edit = format!("kb->{}_edit", self.kernel.bindings[number].name);
            let (open, close) = match (swizzle, sign.trim_end_matches('=')) {
                (Some((_, part)), _) => (
                    format!("({edit} = {name}(kb), {edit}.{part} {sign}"),
                    // As in `@P.x = @P.z = 0`, the assignment's value is the part assigned.
                    match tokens.before(first).is_any(&[";", "{", "}", ")", "else"]) {
                        true => format!(", {set}(kb, {edit}))"),
                        false => format!(", {set}(kb, {edit}).{part})"),
                    },
                ),
                (None, "") => (format!("{set}(kb,"), ")".to_owned()),
                (None, sign) => (format!("{set}(kb, {name}(kb) {sign} ("), "))".to_owned()),
            };
            edits.remove(first + 1..operator + 1);
            edits.replace(first, open);
            edits.after(last, &close);
            return;
        }
        match (reference.form, reference.brackets) {
            (Form::Call(_), Some([open, close])) => {
                edits.remove(first + 1..open);
                edits.replace(first, name);
                edits.replace(open, "(kb, ");
                edits.replace(close, ")");
            }
            (form, _) => {
                edits.remove(first + 1..written + 1);
                edits.replace(
                    first,
                    if form == Form::Constant {
                        name
                    } else {
                        format!("{name}(kb)")
                    },
                );
            }
        }
        if let Some((index, part)) = swizzle {
            edits.replace(index, part);
        }
    }

    /// Gives `kb` to every function that needs it, directly or through what it calls.
    fn pass_context(&self, edits: &mut Edits) {
        let code = &self.kernel.code;
        let tokens = &code.tokens;
        let logical = if self.block.grouped {
            &[][..]
        } else {
            &WORK_ITEM_FUNCTIONS
        };
        let uses_directly = |item: &Item| {
            let mut references = self
                .kernel
                .references
                .iter()
                .filter(|r| r.form != Form::Constant);
            references.any(|reference| item.tokens.contains(&reference.tokens.start))
                || (self.placement.target.check && self.has_pointers(item))
        };
        let mut needy: HashSet<&str> = logical.iter().copied().collect();
        let mut waiting: Vec<&Item> = code
            .items
            .iter()
            .filter(|item| !matches!(item.kind, ItemKind::Declaration))
            .collect();
        loop {
            let names_needy = |item: &Item| {
                tokens[item.tokens.clone()]
                    .iter()
                    .any(|t| needy.contains(t.text.as_str()))
            };
            let found: Vec<&Item> = waiting
                .extract_if(.., |item| uses_directly(item) || names_needy(item))
                .collect();
            if found.is_empty() {
                break;
            }
            needy.extend(
                found
                    .into_iter()
                    .flat_map(|item| &item.names)
                    .map(String::as_str),
            );
        }

        let functions: Vec<_> = code.items.iter().filter_map(Item::function).collect();
        let is_function = |name: &str| {
            logical.contains(&name) || functions.iter().any(|f| tokens[f.name].is(name))
        };
        for index in (0..tokens.len()).filter(|&index| tokens.is_call(index)) {
            let name = tokens[index].text.as_str();
            if !needy.contains(name) || !is_function(name) {
                continue;
            }
            let declares = functions.iter().any(|function| function.name == index);
            let is_void = tokens.at(index + 2).is("void") && tokens.at(index + 3).is(")");
            let separator = if is_void || tokens.at(index + 2).is(")") {
                ""
            } else {
                ", "
            };
            edits.replace(
                index + 1,
                format!(
                    "({}kb{separator}",
                    if declares { "kb_context *" } else { "" }
                ),
            );
            if is_void {
                edits.remove(index + 2..index + 3);
            }
            if declares {
                edits.before(index, "__attribute__((always_inline)) ");
            } else if logical.contains(&name) {
                edits.before(index, "kb_");
            }
        }
    }

    /// Removes the file's other blocks and kernels, and its prototypes of our library's functions.
    fn remove_others(&self, edits: &mut Edits) {
        let items = &self.kernel.code.items;
        for (number, item) in items
            .iter()
            .enumerate()
            .filter(|&(number, _)| number != self.block.item)
        {
            let is_ours = |name: &String| library::defines(name) && !self.defines(name);
            match (
                &item.kind,
                item.function().and_then(|function| function.kernel),
            ) {
                (_, Some(keyword))
                    if self.block.reached[number] && item.names != items[self.block.item].names =>
                {
                    edits.replace(keyword, "");
                }
                (ItemKind::Block(_), _) | (_, Some(_)) => edits.remove_code(item.tokens.clone()),
                _ if item.is_prototype() && item.names.iter().any(is_ours) => {
                    edits.remove_code(item.tokens.clone())
                }
                _ => {}
            }
        }
    }
}

/// `rgba` is a later addition to OpenCL C, which not every compiler has.
fn standard_swizzle(word: &str) -> String {
    let standard = word
        .chars()
        .map(|letter| Some(b"xyzw"["rgba".find(letter)?] as char));
    standard
        .collect::<Option<String>>()
        .unwrap_or_else(|| word.to_owned())
}
