//! Whether data fits what a kernel's code does with it.

use super::{Binding, Kernel, Kind, MAX_TUPLE, Notation, Tuple};
use crate::diagnostic::{Diagnostic, Error};
use crate::generate::{Domain, Place, Placement};

/// The most elements in one launch: kernels number them with an `int`, and launches are padded.
pub const MAX_ELEMENTS: usize = (1 << 31) - (1 << 20);

/// Such as `640×480`.
pub fn describe_size([width, height, depth]: [usize; 3]) -> String {
    match depth {
        1 => format!("{width}×{height}"),
        _ => format!("{width}×{height}×{depth}"),
    }
}

impl Binding {
    /// The size and the channels that it sees in an array of `shape`, or why it sees none.
    pub fn view_of(&self, shape: &[usize]) -> Result<([usize; 3], usize), String> {
        let tuple = self.value_type.tuple;
        let (size, channels) = match (self.kind, shape) {
            (Kind::Attribute(_), _)
                if self.kind.is_detail() && tuple == Tuple::Of(shape.iter().product()) =>
            {
                ([1; 3], shape.iter().product())
            }
            (_, []) => ([1; 3], 1),
            (Kind::Attribute(_), [rows, rest @ ..]) => ([*rows, 1, 1], rest.iter().product()),
            (_, &[width]) => ([width, 1, 1], 1),
            (_, &[height, width]) => ([width, height, 1], 1),
            (Kind::Layer, &[height, width, channels @ 1..=4]) => ([width, height, 1], channels),
            (Kind::Volume, &[height, width, channels @ (2..)]) if tuple == Tuple::Of(channels) => {
                ([width, height, 1], channels)
            }
            (_, &[depth, height, width]) => ([width, height, depth], 1),
            (_, &[depth, height, width, channels]) => ([width, height, depth], channels),
            _ => {
                return Err(format!(
                    "an array of {} dimensions is no {}",
                    shape.len(),
                    self.kind
                ));
            }
        };
        if !(1..=MAX_TUPLE).contains(&channels) {
            return Err(format!(
                "an element has from 1 to {} numbers, not {channels}",
                MAX_TUPLE
            ));
        }
        Ok((size, channels))
    }
}

impl Kernel {
    /// Refuses data that the code cannot mean, when work runs over binding `over`. `describe` says what a binding's is.
    pub fn check_fit(
        &self,
        placement: &Placement,
        over: usize,
        describe: impl Fn(usize) -> String,
    ) -> Result<(), Error> {
        let (domain, leader) = (placement.domain, &self.bindings[over].name);
        for (number, place) in placement.places.iter().enumerate() {
            if let Some(place) = place {
                let check = || {
                    self.check_filled(number, place, domain)?;
                    self.check_width(number, place, domain, || describe(number))?;
                    self.check_voxels(number, placement, leader)?;
                    self.check_alignment(number, place.size, domain, leader)
                };
                check().map_err(|problem| self.explain(&problem))?;
            }
        }
        self.check_dimensions(domain, leader)
            .map_err(|problem| self.explain(&problem))
    }

    /// Refuses data with more elements than one launch can number.
    pub fn check_counts(&self, placement: &Placement) -> Result<(), Error> {
        let is_long = |place: &Place| place.extent().iter().product::<usize>() > MAX_ELEMENTS;
        let mut places = placement.places.iter();
        match places.position(|place| place.as_ref().is_some_and(is_long)) {
            Some(number) => {
                let name = &self.bindings[number].name;
                let message = format!("`{name}` has more than {MAX_ELEMENTS} elements");
                Err(self.refuse(number, message, "split the data into parts"))
            }
            None => Ok(()),
        }
    }

    fn check_filled(&self, number: usize, place: &Place, domain: Domain) -> Result<(), Diagnostic> {
        let Binding {
            name, kind, span, ..
        } = &self.bindings[number];
        if kind.is_grid() && place.size.contains(&0) && domain.count() > 0 {
            Err(Diagnostic::at(*span, format!("`{name}` is empty"))
                .help("give it at least one element"))
        } else {
            Ok(())
        }
    }

    /// An explicit pointer takes any tuple size, so its accesses must agree with the data's.
    fn check_width(
        &self,
        number: usize,
        place: &Place,
        domain: Domain,
        describe: impl Fn() -> String,
    ) -> Result<(), Diagnostic> {
        let (binding, usage, channels) = (
            &self.bindings[number],
            self.usage(number),
            place.storage.channels(),
        );
        let name = &binding.name;
        if binding.value_type.tuple != Tuple::Any {
            return Ok(());
        }
        // One number at a time may be a flat index, and a matrix may be read by rows.
        let contradicts = |&&(width, _): &&(usize, _)| {
            matches!(binding.kind, Kind::Attribute(_))
                && width > 1
                && !channels.is_multiple_of(width)
        };
        // A helper, or a pointer with an offset, may well take a flat array as vectors.
        let widths = match channels {
            1 => &usage.stated_widths,
            _ => &usage.widths,
        };
        if let Some(&(width, span)) = widths.iter().find(contradicts) {
            let message = format!(
                "this takes `{name}` to have {width} component(s), but it is {}",
                describe()
            );
            return Err(Diagnostic::at(span, message).help(format!(
                "give it other data with `--bind 'point {name} float{width} name=DATA'`, or mend the kernel"
            )));
        }
        match usage.by_item {
            Some(span)
                if channels > 1 && place.size.iter().product::<usize>() == domain.count() =>
            {
                let message = format!(
                    "this takes `{name}` to have one number for each element, but it is {}",
                    describe()
                );
                let help = "flatten the array to reach all its numbers, or use `vload` and `vstore` for whole elements";
                Err(Diagnostic::at(span, message).help(help))
            }
            _ => Ok(()),
        }
    }

    /// A VDB that is written at its own voxel must have those that the kernel runs over.
    fn check_voxels(
        &self,
        number: usize,
        placement: &Placement,
        leader: &str,
    ) -> Result<(), Diagnostic> {
        let binding = &self.bindings[number];
        let is_covered = super::covered_vdbs(&self.bindings, |part| placement.bound[part])
            .any(|own| own == number);
        match (
            self.usage(number).writes_own,
            self.blocks.iter().find(|block| block.grouped),
        ) {
            (_, Some(block)) if is_covered => Err(Diagnostic::at(
                block.span,
                "work-groups cannot cover a VDB, whose inactive voxels are left out",
            )
            .help("add up with atomics")),
            (Some(span), _) if binding.kind == Kind::Vdb && !is_covered => Err(Diagnostic::at(
                span,
                format!(
                    "`{}` has other voxels than `{leader}`, which the kernel runs over",
                    binding.name
                ),
            )
            .help("write it with `.setAt`, or in a step of its own")),
            _ => Ok(()),
        }
    }

    /// A grid that is used at its own element must have one wherever the work does.
    fn check_alignment(
        &self,
        number: usize,
        size: [usize; 3],
        domain: Domain,
        leader: &str,
    ) -> Result<(), Diagnostic> {
        let (binding, usage) = (&self.bindings[number], self.usage(number));
        let (name, own) = (&binding.name, usage.reads_own.or(usage.writes_own));
        if !binding.kind.is_grid() || self.is_aligned(number, size, domain) {
            return Ok(());
        }
        let is_coarser = (0..2).all(|axis| {
            let (fine, coarse) = (domain.size()[axis], size[axis].max(1));
            fine.div_ceil(fine.div_ceil(coarse).max(1)) == coarse
        });
        let differs = |help: &str| {
            let [size, work] = [size, domain.size()].map(describe_size);
            let message =
                format!("`{name}` is {size}, but the kernel runs over `{leader}`, which is {work}");
            Err(Diagnostic::at(binding.span, message).help(help))
        };
        match (binding.kind, own, domain.dimensions()) {
            (kind, Some(span), 1) => {
                let method = match kind {
                    Kind::Layer => "imageSample(xy)",
                    _ => "worldSample(@P)",
                };
                let message = format!(
                    "the kernel runs over `{leader}`, so `{name}` has no element of its own here"
                );
                let help = format!("say where, as in `@{name}.{method}`; or change `#runover`");
                Err(Diagnostic::at(span, message).help(help))
            }
            (Kind::Volume, _, 2..) if binding.aligned.unwrap_or(own.is_some()) => differs(
                "resize one of them, or sample this one by position and mark it `noforcealign`",
            ),
            (Kind::Layer, ..)
                if usage.writes_own.is_some() && !(is_coarser && domain.size()[2] == 1) =>
            {
                differs("resize one of them, or write this one with `.setIndex`")
            }
            _ => Ok(()),
        }
    }

    /// A kernel function must ask `get_global_id` about the axes that the work has.
    fn check_dimensions(&self, domain: Domain, leader: &str) -> Result<(), Diagnostic> {
        let last = domain.size().iter().rposition(|&extent| extent > 1);
        let spanned = last.map_or(1, |axis| axis + 1);
        let blocks = self
            .blocks
            .iter()
            .filter(|_| self.notation == Notation::Explicit);
        for (block, asked) in blocks.filter_map(|block| Some((block, block.dimensions?))) {
            if asked < spanned || (asked > 1 && domain.dimensions() == 1) {
                let (name, has) = (&block.name, spanned.max(domain.dimensions().min(2)));
                let message = format!(
                    "`{name}` asks `get_global_id` about {asked} dimension(s), but the kernel runs over `{leader}`, which has {has}"
                );
                let help = "name the binding to run over with `--runover NAME`, or say what one is with `--bind 'volume NAME'`";
                return Err(Diagnostic::at(block.span, message).help(help));
            }
        }
        Ok(())
    }
}
