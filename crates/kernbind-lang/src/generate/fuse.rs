//! Joins several launches over the same elements into one.
//!
//! Each step keeps its own context and accessors, under names that end in its number, and becomes
//! a function of one element. The user's own names are kept apart by macros around the step's text.

use std::collections::{HashMap, HashSet};

use super::arguments::Arguments;
use super::edits::SourceMap;
use super::launch::Character;
use super::parameter::{Parameter, Pointer};
use super::placement::{Placement, Residence, Storage};
use super::{DeviceCode, Generator, Slot};
use crate::diagnostic::Diagnostic;
use crate::kernel::{Access, Kernel, Notation, Subject};
use crate::syntax::{ItemKind, lex, outline};

/// One of the launches to join.
pub struct Stage<'a> {
    /// Its kernel.
    pub kernel: &'a Kernel,
    /// Which block of it.
    pub block: usize,
    /// Its placement. Data that only passes between stages has [`Residence::Private`].
    pub placement: Placement,
    /// For each slot of its own code that is a buffer, a number that is equal for equal buffers.
    pub buffers: Vec<Option<usize>>,
}

/// Code for several launches at once.
pub struct Fused {
    /// The code. A compiler's messages about it cannot be traced to the user's lines.
    pub code: DeviceCode,
    /// For each of its arguments: a stage, and which of that stage's own arguments to pass.
    pub arguments: Vec<(usize, usize)>,
}

impl Kernel {
    /// Whether block number `block` can be a [`Stage`] on `placement`.
    pub fn can_fuse(&self, block: usize, placement: &Placement) -> bool {
        let generator = Generator::new(self, block, placement);
        // Our outline does not know the names that these declare.
        let has_hidden_names = self
            .code
            .tokens
            .iter()
            .any(|token| token.is_any(&["struct", "union", "enum"]));
        let is_simple =
            self.notation == Notation::At && !generator.block.grouped && !generator.has_worksets();
        generator.optimizes()
            && is_simple
            && !has_hidden_names
            && generator.written_frame().is_none()
            && !generator.has_side_effects()
    }

    /// Whether `block` touches the data of `binding` only as the whole value of its own element.
    pub fn is_elementwise(&self, block: usize, placement: &Placement, binding: usize) -> bool {
        let generator = Generator::new(self, block, placement);
        generator.aliases(binding).all(|alias| {
            let mut references = generator
                .reached_references()
                .filter(|reference| reference.subject == Subject::Binding(alias));
            references.all(|reference| {
                reference.access == Access::None
                    || ["get", "set"].contains(&reference.method.as_str())
            }) && self.is_aligned(alias, generator.place(alias).size, placement.domain)
        })
    }
}

/// Code that does for each element what `stages` do in turn, if they can be compiled together.
pub fn fuse(stages: &[Stage]) -> Option<Fused> {
    let generators: Vec<Generator> = stages
        .iter()
        .map(|stage| Generator::new(stage.kernel, stage.block, &stage.placement))
        .collect();
    let first = generators.first()?;
    if generators
        .iter()
        .any(|other| other.options() != first.options() || other.kernel.wide != first.kernel.wide)
    {
        return None;
    }
    let arguments: Vec<Arguments> = generators.iter().map(Generator::arguments).collect();
    let mut wiring = Wiring {
        writers: first_writes(stages, &arguments),
        ..Wiring::default()
    };
    let mut steps = String::new();
    for (number, (generator, stage)) in generators.iter().zip(stages).enumerate() {
        steps += &generator.as_step(&arguments[number], number + 1).ok()?;
        wiring.connect(number, generator, &arguments[number], &stage.buffers);
    }

    let mut values = first.entry_values(&wiring.arguments);
    let character = generators
        .iter()
        .map(Generator::character)
        .reduce(Character::then)?;
    let (launch, geometry) = first.deal(&mut values, character);
    values
        .lines("FIELDS", wiring.arguments.fields)
        .lines("BETWEEN", wiring.between)
        .lines("CALLS", wiring.calls);
    let entry = [
        include_str!("templates/fused.cl"),
        "\n",
        include_str!("templates/entry.cl"),
        launch,
    ]
    .map(|template| values.fill(template));
    let code = steps + "\n" + &entry.concat();
    let scalarize = generators.iter().all(Generator::scalarizes);
    let source = first.preamble(scalarize, true) + &first.library(&code, |_| false).ok()? + &code;
    let code = DeviceCode {
        source,
        options: first.options(),
        slots: wiring
            .arguments
            .parameters
            .iter()
            .map(|parameter| parameter.slot)
            .collect(),
        geometry,
        map: SourceMap::default(),
    };
    Some(Fused {
        code,
        arguments: wiring.origins,
    })
}

/// The joined kernel's parameters, and how they reach each step.
#[derive(Default)]
struct Wiring {
    arguments: Arguments,
    origins: Vec<(usize, usize)>,
    writers: HashMap<usize, (usize, usize)>,
    /// The buffers that have a parameter or a private variable already.
    known: HashSet<usize>,
    between: Vec<String>,
    calls: Vec<String>,
}

impl Wiring {
    fn connect(
        &mut self,
        stage: usize,
        generator: &Generator,
        own: &Arguments,
        buffers: &[Option<usize>],
    ) {
        let mut passed = String::new();
        for (
            index,
            &Parameter {
                slot,
                ref name,
                ref form,
            },
        ) in own.parameters.iter().enumerate()
        {
            let storage = match slot {
                Slot::Read { binding, .. } => Some(generator.place(binding).storage),
                Slot::Write { binding, .. } => Some(generator.place(binding).written_storage()),
                _ => None,
            };
            let field = buffers[index].map_or(format!("{name}_{}", stage + 1), |buffer| {
                format!("buffer_{buffer}")
            });
            let is_new = buffers[index].is_none_or(|buffer| self.known.insert(buffer));
            if let Some(Storage::Linear(linear)) =
                storage.filter(|storage| storage.residence() == Residence::Private)
            {
                self.between.extend(is_new.then(|| {
                    format!(
                        "{} {field}[{}];",
                        linear.scalar.opencl_name(),
                        linear.channels
                    )
                }));
                passed += &format!(", {field}");
                continue;
            }
            if is_new {
                // A buffer that any stage writes is passed as that stage passes it.
                let writer = buffers[index].and_then(|buffer| self.writers.get(&buffer).copied());
                let form = form.with(|pointer| Pointer {
                    writable: pointer.writable || writer.is_some(),
                    ..pointer
                });
                self.arguments.add_field(form.clone(), &field);
                self.arguments.pass(slot, form, &field);
                self.origins.push(writer.unwrap_or((stage, index)));
            }
            passed += &format!(", kb->{field}");
        }
        self.calls
            .push(format!("kb_step_{}(x, y, z, kb->room{passed});", stage + 1));
    }
}

/// For each buffer that is written: the first stage to do so, and which of its arguments that is.
fn first_writes(stages: &[Stage], arguments: &[Arguments]) -> HashMap<usize, (usize, usize)> {
    let mut writes = HashMap::new();
    for (number, (stage, own)) in stages.iter().zip(arguments).enumerate() {
        for (index, (parameter, buffer)) in own.parameters.iter().zip(&stage.buffers).enumerate() {
            if let (Slot::Write { .. }, Some(buffer)) = (parameter.slot, buffer) {
                writes.entry(*buffer).or_insert((number, index));
            }
        }
    }
    writes
}

impl Generator<'_> {
    /// The block as the function `kb_step_NUMBER`, with all that it needs but the library.
    fn as_step(&self, arguments: &Arguments, number: usize) -> Result<String, Diagnostic> {
        let mut values = self.entry_values(arguments);
        let parameters = arguments
            .parameters
            .iter()
            .map(|own| format!(",\n{}", own.form.unrestricted().declare(&own.identifier())));
        values.set("PARAMETERS", parameters.collect::<String>());
        let entry = [
            include_str!("templates/element.cl"),
            "\n",
            include_str!("templates/step.cl"),
        ]
        .map(|template| values.fill(template))
        .concat();
        let mut own = String::new();
        self.translate("").write(&mut own);
        let generated = self
            .context_and_accessors(&format!("{entry}{own}"), arguments.fields.clone())?
            + "\n"
            + &entry;

        let names: HashSet<String> = outline(&lex(&generated, 0)?)?
            .into_iter()
            .flat_map(|item| item.names)
            .collect();
        let numbered = |text: &str| {
            let token = |token: &crate::syntax::Token| match names.contains(&token.text) {
                true => format!("{}{}_{number}", token.lead, token.text),
                false => format!("{}{}", token.lead, token.text),
            };
            Ok::<_, Diagnostic>(lex(text, 0)?.iter().map(token).collect::<String>())
        };
        let mut macros: Vec<(String, Option<String>)> = self
            .guards()
            .into_iter()
            .map(|name| (format!("HAS_{name}"), Some("1".to_owned())))
            .collect();
        for item in self
            .kernel
            .code
            .items
            .iter()
            .filter(|item| !item.is_prototype() && !matches!(item.kind, ItemKind::Block(_)))
        {
            let renamed = |name: &String| {
                (!matches!(item.kind, ItemKind::Macro)).then(|| format!("{name}_of_step_{number}"))
            };
            macros.extend(item.names.iter().map(|name| (name.clone(), renamed(name))));
        }
        let mut seen = HashSet::new();
        macros.retain(|(name, _)| seen.insert(name.clone()));
        let open = |(name, value): &(String, Option<String>)| {
            let define = value
                .as_ref()
                .map(|value| format!("#undef {name}\n#define {name} {value}\n"));
            format!(
                "#pragma push_macro(\"{name}\")\n{}",
                define.unwrap_or_default()
            )
        };
        let opening: String = macros.iter().map(open).collect();
        let closing: String = macros
            .iter()
            .map(|(name, _)| format!("#pragma pop_macro(\"{name}\")\n"))
            .collect();
        Ok(format!(
            "\n// ---- Step {number} ----\n{}\n{opening}{}{closing}",
            numbered(&generated)?,
            numbered(&own)?
        ))
    }
}
