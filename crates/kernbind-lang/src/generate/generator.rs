//! What is known of one block on given data, and the choice between its naive schedule and a nest.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::Arc;

use super::arguments::Arguments;
use super::check::Report;
use super::flat::ElementCode;
use super::lower::Lowered;
use super::support::Preamble;
use super::template::Values;
use super::*;
use crate::analysis::{Footprint, Ranges, Usage, footprints};
use crate::diagnostic::{Diagnostic, Error};
use crate::emit::{Mapped, Support, link};
use crate::front::Facts;
use crate::ir::{Effect, Id, Op, Program};
use crate::kernel::{Block, Kernel, Kind, Translated, Translation};
use crate::nest::{self, Nest, Request};
use crate::remark::{Remark, Remarks};
use crate::ssa::{Function, Obstacle};

/// The most remarks on one launch.
const MAX_REMARKS: usize = 200;

pub(super) struct Generator<'a> {
    pub kernel: &'a Kernel,
    /// What the planner took the block to do. It does no more.
    pub block: &'a Block,
    pub number: usize,
    pub placement: &'a Placement,
    pub facts: Facts,
    pub translation: Arc<Translation>,
    pub ranges: OnceCell<Ranges>,
    pub footprints: OnceCell<Vec<Footprint>>,
    /// Set if the launch is to do many iterations.
    pub sharing: Option<persistent::Sharing>,
    /// Whether accessors are to store their indices, for [`Stage::reach`].
    pub is_traced: bool,
}

impl<'a> Generator<'a> {
    pub(super) fn new(
        kernel: &'a Kernel,
        number: usize,
        placement: &'a Placement,
    ) -> Result<Self, Error> {
        let (facts, block) = (Facts::of(kernel, placement), &kernel.blocks[number]);
        let translation = kernel.translate(&facts)?;
        let unplanned = match translation
            .blocks
            .get(number)
            .filter(|own| *own.name == block.name)
        {
            Some(Translated { effects, .. }) => {
                let mut usage = effects.usage.iter().zip(&block.usage);
                usage
                    .find_map(|(own, planned)| own.beyond(planned))
                    .or(effects.groups.filter(|_| !block.grouped))
            }
            None => Some(block.span),
        };
        let (ranges, footprints) = Default::default();
        let generator = Self {
            kernel,
            block,
            number,
            placement,
            facts,
            translation,
            ranges,
            footprints,
            sharing: None,
            is_traced: false,
        };
        match unplanned.or_else(|| generator.lacks_tree()) {
            Some(span) => Err(kernel.explain(
                &Diagnostic::at(span, "whether this is compiled depends on how the data is stored, and that depends on this")
                    .help("write `if` in place of the `#if` around it"),
            )),
            None => Ok(generator),
        }
    }

    pub(super) fn translated(&self) -> &Translated {
        &self.translation.blocks[self.number]
    }

    pub(super) fn program(&self) -> &Program {
        &self.translated().program
    }

    pub(super) fn ranges(&self) -> &Ranges {
        let Translated {
            program, pointers, ..
        } = self.translated();
        self.ranges.get_or_init(|| {
            Ranges::of(
                program,
                pointers,
                &self.kernel.bindings,
                &self.facts,
                self.has_worksets(),
            )
        })
    }

    pub(super) fn footprints(&self) -> &[Footprint] {
        // Volumes are in stored order, and a layer's y may point up.
        let runs_alike = |kind: Kind| {
            self.kernel.origin_top
                || (kind == Kind::Layer) == matches!(self.placement.domain, Domain::Layer(_))
        };
        self.footprints.get_or_init(|| {
            footprints(
                self.program(),
                self.ranges(),
                &self.kernel.bindings,
                runs_alike,
            )
        })
    }

    pub(super) fn generate(&self) -> Result<DeviceCode, Error> {
        self.assemble()
            .map_err(|problem| self.kernel.explain(&problem))
    }

    /// Refuses what the work or the device lacks.
    pub(super) fn check_needs(&self) -> Result<(), Diagnostic> {
        let program = self.program();
        let is_position =
            |&id: &Id| matches!(program[id].op, Op::Global(name) if name.contains('P'));
        if let Some(id) = program
            .reached_nodes()
            .into_iter()
            .find(is_position)
            .filter(|_| !matches!(self.placement.domain, Domain::Layer(_)))
        {
            return Err(Diagnostic::at(
                program[id].span,
                "this is a pixel's position, and the kernel does not run over a layer",
            )
            .help("for a mesh's points add `#bind point P float3`; in a volume use `@ixyz`"));
        }
        match self.translated().first_double().or(self.kernel.wide.then_some(self.block.span)) {
            Some(span) if !self.placement.target.fp64 => Err(Diagnostic::at(span, "this needs double precision, which the device lacks")
                .help("use `float` and leave out `--precision 64`, or choose another device with `--device`")),
            _ => Ok(()),
        }
    }

    pub(super) fn assemble(&self) -> Result<DeviceCode, Diagnostic> {
        self.check_needs()?;
        let arguments = self.arguments();
        let mut remarks = Remarks::default();
        let nest = self.nest(&arguments, &mut remarks)?;
        let partial_bytes = nest.as_ref().map_or(0, |(nest, _)| nest.partial_bytes);
        let (code, geometry, mut lowered) = match nest {
            Some((nest, lowered)) => {
                let (code, geometry) = self.write_nest(&nest, &arguments);
                (code, geometry, lowered)
            }
            None => {
                let entry = self.entry(&arguments);
                let (own, lowered) = self.code(&entry.code, &arguments)?;
                self.remark_on_launch(&entry.geometry, &mut remarks);
                let mut code = Mapped::from(self.preamble().before(&own.text));
                code.append(own);
                (code, entry.geometry, lowered)
            }
        };
        lowered.remarks.0.extend(remarks.0);
        Ok(DeviceCode {
            code,
            geometry,
            remarks: self.render(lowered.remarks),
            warnings: self.explain_first(&lowered.warnings),
            report: lowered.checks.map(|checks| Report {
                checks,
                bindings: self.kernel.bindings.len(),
            }),
            partial_bytes,
        })
    }

    pub(super) fn preamble(&self) -> Preamble<'_> {
        Preamble {
            target: self.placement.target,
            is_wide: self.kernel.wide,
            extensions: &self.program().extensions,
        }
    }

    /// The accessors, `entry` and the block's own code.
    pub(super) fn code(
        &self,
        entry: &str,
        arguments: &Arguments,
    ) -> Result<(Mapped, Lowered), Diagnostic> {
        // Local memory can only be declared in a kernel itself.
        let (head, launch) = match self.block.grouped {
            true => (entry.trim_end().to_owned(), ""),
            false => (self.body_head(), entry),
        };
        let mut lowered = self.lower(&head, "")?;
        let roots = format!("{launch}{}", lowered.code.text);
        let accessors = link(
            &[&self.context_and_accessors(arguments.fields.clone())?],
            &roots,
        );
        let mut code = Mapped::from(format!("{accessors}\n{launch}\n"));
        code.append(std::mem::take(&mut lowered.code));
        Ok((code, lowered))
    }

    /// What opens the function of one element, up to the block's own statements.
    pub(super) fn body_head(&self) -> String {
        BODY.to_owned() + &self.take_in_order() + &self.skip_inactive() + &self.skip_halo()
    }

    /// The function of one element, or what keeps the block from being one.
    pub(super) fn element(
        &self,
        arguments: &Arguments,
        subject: &'static str,
    ) -> Result<Result<(Function, Lowered), Remark>, Diagnostic> {
        if let Err(remark) = self.order_obstacle(subject) {
            return Ok(Err(remark));
        }
        let mut uses = self.kernel.bindings.iter().zip(&self.block.usage);
        if let Some(span) = uses.find_map(|(own, usage)| own.part_of.and(usage.raw)) {
            return Ok(Err(Remark::missed(
                subject,
                span,
                "a search has vectors of its own",
            )));
        }
        let (entry, extent) = self.element_entry(arguments);
        let (code, lowered) = self.code(&entry, arguments)?;
        let element = ElementCode {
            code,
            parameters: &arguments.parameters,
            extent,
            sizes: self.placement.parameter_sizes(),
            preamble: self.preamble(),
        };
        let missed = |obstacle: Obstacle| {
            Remark::missed(
                subject,
                obstacle.span.unwrap_or(self.block.span),
                obstacle.text,
            )
        };
        Ok(element
            .flatten()
            .map(|function| (function, lowered))
            .map_err(missed))
    }

    /// The loop nest for the block, unless a plain launch is as good or there can be none.
    pub(super) fn nest(
        &self,
        arguments: &Arguments,
        remarks: &mut Remarks,
    ) -> Result<Option<(Nest, Lowered)>, Diagnostic> {
        let target = self.placement.target;
        if !self.wants_nest() {
            return Ok(None);
        }
        let request = |remarks| Request {
            target,
            parts: self.sharing.map(|sharing| sharing.parts),
            span: Some(self.block.span),
            remarks,
        };
        Ok(match self.element(arguments, nest::subject(target))? {
            Ok((element, lowered)) => {
                nest::build(&element, request(remarks)).map(|nest| (nest, lowered))
            }
            Err(remark) => {
                remarks.0.push(remark);
                None
            }
        })
    }

    /// Whether it is worth finding out. A GPU's own compiler does well with a small launch, unless it has atomics or loops.
    pub(super) fn wants_nest(&self) -> bool {
        let (target, program) = (self.placement.target, self.program());
        let is_atomic_or_loop = |id: Id| {
            matches!(program[id].op, Op::Builtin(_, Effect::Atomic)) || program[id].op.is_loop()
        };
        target.optimizes()
            && match target.cpu {
                true => target.lanes > 1,
                false if self.placement.is_general() => false,
                false => {
                    self.placement.domain.count() >= nest::fewest_elements(target)
                        || program.reached_nodes().into_iter().any(is_atomic_or_loop)
                }
            }
    }

    pub(super) fn write_nest(&self, nest: &Nest, arguments: &Arguments) -> (Mapped, Geometry) {
        let (mut values, mut parameters) = (Values::default(), arguments.parameters.clone());
        parameters.extend(
            flat::reduction_parameters()
                .into_iter()
                .filter(|_| nest.partial_bytes > 0),
        );
        flat::describe_head(&mut values, &parameters);
        let (after, geometry) = match self.sharing {
            Some(sharing) => (
                include_str!("templates/launch_persistent.cl"),
                self.describe_persistent(&mut values, arguments, sharing, &nest.geometry),
            ),
            None => ("", nest.geometry.clone()),
        };
        (flat::write(nest, values, after, self.preamble()), geometry)
    }

    pub(super) fn explain_first(&self, warnings: &[Diagnostic]) -> Vec<String> {
        let explain = |warning| self.kernel.explain(warning).to_string();
        warnings.iter().take(1).map(explain).collect()
    }

    /// Each of `remarks` once, in the order of the text.
    pub(super) fn render(&self, Remarks(mut remarks): Remarks) -> Vec<String> {
        let mut seen = HashSet::new();
        remarks.retain(|remark| seen.insert(remark.clone()));
        remarks.sort_by_key(|remark| remark.span.map(|span| (span.file, span.start)));
        remarks
            .iter()
            .take(MAX_REMARKS)
            .map(|remark| self.kernel.render(remark))
            .collect()
    }

    /// The context with `fields`, and the accessors.
    pub(super) fn context_and_accessors(&self, fields: Vec<String>) -> Result<Support, Diagnostic> {
        let check = self.placement.target.check;
        let mut values = Values::default();
        self.describe_domain(&mut values, self.placement.whole());
        self.describe_position(&mut values);
        values
            .lines("FIELDS", fields)
            .set("SITES", 2 * self.kernel.bindings.len().max(1))
            .flag("CHECK", check || self.is_traced);
        let mut generated = values.fill(include_str!("templates/context.cl")) + "\n";
        if check {
            generated += &check::support(self.kernel.bindings.len());
        } else if self.is_traced {
            generated += &values.fill(include_str!("templates/trace.cl"));
        }
        let mut numbers = Vec::from_iter(0..self.kernel.bindings.len());
        // A binding's accessors may call those of its parts.
        numbers.sort_by_key(|&number| self.kernel.bindings[number].part_of.is_none());
        generated.extend(numbers.into_iter().map(|number| self.accessors(number)));
        Support::new(&generated)
    }

    /// `size` is that of the launch, or that of all the work.
    pub(super) fn describe_domain(&self, values: &mut Values, size: [usize; 3]) {
        let domain = self.placement.domain;
        let [width, height, depth] = size.map(|extent| extent.max(1));
        let sizes = self.placement.sizes();
        values
            .set("XRES", sizes.side(width))
            .set("YRES", sizes.side(height))
            .set("ZRES", sizes.side(depth))
            .set("LONGEST", sizes.longest([width, height]))
            .set("DIMENSIONS", domain.dimensions())
            .flag("CPU", self.placement.target.cpu)
            .flag(
                "YUP",
                matches!(domain, Domain::Layer(_)) && !self.kernel.origin_top,
            )
            .flag("WORKSETS", self.has_worksets());
    }

    pub(super) fn optimizes(&self) -> bool {
        self.placement.target.optimizes()
    }

    /// Where the kernel does what might show its being run twice for an element, or in another order.
    pub(super) fn side_effect(&self) -> Option<crate::Span> {
        let effects = &self.translated().effects;
        effects.prints.or(effects.opaque.first().copied())
    }

    pub(super) fn has_worksets(&self) -> bool {
        matches!(self.placement.domain, Domain::Worksets(_))
    }

    /// What keeps the block from being a function of one element, which a schedule may call as it likes.
    pub(super) fn obstacle(&self, subject: &'static str) -> Result<(), Remark> {
        self.order_obstacle(subject)?;
        if let Some(vdb) = self
            .kernel
            .bindings
            .iter()
            .find(|own| own.kind == Kind::Vdb)
        {
            return Err(Remark::missed(subject, vdb.span, "this is a sparse volume"));
        }
        if let Some(order) = self.order() {
            let text = "this takes its elements in the order of their places";
            return Err(Remark::missed(
                subject,
                self.block.usage[order].reads_indexed,
                text,
            ));
        }
        let text = "this writes a video's frame, whose pixels share their chroma";
        self.written_frame().map_or(Ok(()), |_| {
            Err(Remark::missed(subject, self.block.span, text))
        })
    }

    /// What keeps its elements from being done in any order.
    pub(super) fn order_obstacle(&self, subject: &'static str) -> Result<(), Remark> {
        let own = self.translated();
        let (span, text) = match (own.effects.groups, self.side_effect()) {
            _ if !self.optimizes() => (None, "`--no-optimize` and `--check` turn it off"),
            _ if self.has_worksets() => (Some(own.span), "this runs over worksets"),
            (span, _) if self.block.grouped => (span, "this needs real work-groups"),
            (_, Some(span)) => (Some(span), "this has effects that we cannot follow"),
            _ => return Ok(()),
        };
        Err(Remark::missed(subject, span, text))
    }

    /// The bindings that name the same data as binding `number`, itself among them.
    pub(super) fn aliases(&self, number: usize) -> impl Iterator<Item = usize> {
        self.placement.aliases(number)
    }

    /// The first of those, whose name the data's fields in the context carry.
    pub(super) fn owner(&self, number: usize) -> usize {
        self.aliases(number).next().unwrap_or(number)
    }

    /// What the block does with the data of binding `number`, under any name.
    pub(super) fn data_usage(&self, number: usize) -> Usage {
        self.aliases(number)
            .map(|alias| &self.block.usage[alias])
            .fold(Usage::default(), Usage::merged)
    }
}
