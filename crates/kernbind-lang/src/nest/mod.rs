//! Builds a whole launch around the [function of one element](crate::ssa): the loop nest that suits the device.
//!
//! `rows` and `groups` are the nests for one launch, on a CPU and on a GPU, and `lines` and `stream` those for a pipeline of
//! launches. Each other file is a transform of that function, or a choice that a nest makes.

mod blocks;
mod chain;
mod channels;
mod commoning;
mod confine;
mod division;
mod groups;
mod inner;
mod interior;
mod linear;
mod lines;
mod order;
mod pace;
mod prefetch;
mod private;
mod promote;
mod reduce;
mod rows;
mod staging;
mod stream;
mod survey;
mod tables;
mod walk;

pub(crate) use self::chain::{Chain, Field, Link, ROUND};
pub(crate) use self::lines::{RINGS, ROUNDS};
pub(crate) use self::promote::promote;
pub(crate) use self::reduce::{PARTIALS, PHASE};
use crate::generate::{Geometry, Target};
use crate::remark::Remarks;
use crate::source::Span;
use crate::ssa::{Dialect, Function, Op};

/// A function of so many nodes takes a few tenths of a second more to compile in a nest.
const LONG_CODE: usize = 500;

/// What a CPU's work-item is called in code.
pub(crate) const ITEM: &str = "item";

/// A side of a grid whose length is known only at the launch has so many elements at least.
pub(crate) const SHORTEST_SIDE: usize = 16;

/// A launch, as the function of one work-item.
pub(crate) struct Nest {
    pub function: Function,
    pub dialect: Dialect,
    pub geometry: Geometry,
    /// The size of [`PARTIALS`]. Unless it is 0, the launch is made twice, as [`PHASE`] says.
    pub partial_bytes: usize,
}

/// What a nest is wanted for.
pub(crate) struct Request<'a> {
    pub target: Target,
    /// How many work-items a CPU should have at least.
    pub parts: Option<usize>,
    /// Where the block starts.
    pub span: Option<Span>,
    pub remarks: &'a mut Remarks,
}

/// The nest around `element`, unless the device's compiler does as well with the plain text.
pub(crate) fn build(element: &Function, mut request: Request) -> Option<Nest> {
    let confined = request
        .target
        .cpu
        .then(|| confine::confine(element))
        .flatten();
    let element = promote(confined.as_ref().unwrap_or(element), request.target.cpu);
    let element = if request.target.cpu {
        order::compare_numbers(&element)
    } else {
        element
    };
    let networked = order::select_by_networks(&element, request.target.cpu);
    let is_improved = confined.is_some() || networked.is_some();
    if networked.is_some() {
        request.applied(
            "selection network",
            "a value of some rank is found by minima and maxima alone",
        );
    }
    let element = networked.unwrap_or(element);
    if request.target.is_brief && !is_improved && is_slow_to_compile(&element) {
        request.missed(
            subject(request.target),
            "the job is too short to repay compiling so long a kernel that way",
        );
        return None;
    }
    let element = linear::linearize(&element).unwrap_or(element);
    match request.target.cpu {
        true => rows::build(&element, is_improved, request),
        false => groups::build(&element, is_improved, request),
    }
}

/// Whether a nest for `element` takes much longer to compile than the plain entry, and is not needed for exact sums.
fn is_slow_to_compile(element: &Function) -> bool {
    let nodes = element.live().nodes();
    nodes.len() > LONG_CODE
        && !nodes
            .iter()
            .any(|&value| matches!(element[value].op, Op::Atomic(..)))
}

/// What `show` calls the having of a nest.
pub(crate) fn subject(target: Target) -> &'static str {
    if target.cpu {
        "vectorisation"
    } else {
        "thread coarsening"
    }
}

/// With fewer elements, a GPU needs a work-item for each to keep busy.
pub(crate) fn fewest_elements(target: Target) -> usize {
    2048 * target.compute_units
}

/// How a chain is run on a device.
pub(crate) struct Blocking<'a>(Way<'a>);

enum Way<'a> {
    Lines(lines::Lines<'a>),
    Streams(stream::Streams<'a>),
}

impl<'a> Blocking<'a> {
    /// That for so many `iterations` of `chain`, or why none would pay.
    pub fn new(chain: &'a Chain, target: Target, iterations: usize) -> Result<Self, &'static str> {
        Ok(Self(match target.cpu {
            true if target.lanes == 1 => {
                return Err("this CPU's compiler is not known to take explicit vectors");
            }
            true => Way::Lines(lines::Lines::new(chain, target, iterations)?),
            false => Way::Streams(stream::Streams::new(chain, target, iterations)?),
        }))
    }

    /// The iterations in one launch.
    pub fn iterations(&self) -> usize {
        match &self.0 {
            Way::Lines(lines) => lines.rounds,
            Way::Streams(streams) => streams.rounds,
        }
    }

    /// The size of [`RINGS`], on a CPU.
    pub fn scratch_bytes(&self) -> Option<usize> {
        match &self.0 {
            Way::Lines(lines) => Some(lines.scratch_bytes()),
            Way::Streams(_) => None,
        }
    }

    pub fn build(&self) -> Nest {
        match &self.0 {
            Way::Lines(lines) => lines.build(),
            Way::Streams(streams) => streams.build(),
        }
    }
}

impl Request<'_> {
    fn applied(&mut self, subject: &'static str, text: impl Into<String>) {
        self.remarks.applied(subject, self.span, text);
    }

    fn remark_on(
        &mut self,
        interior: &interior::Interior,
        tables: &tables::Tables,
        reductions: &reduce::Reductions,
    ) {
        if interior.is_split() {
            self.applied(
                "stencil",
                "away from the edges, no border or guard of a position is tested",
            );
        }
        if tables.count() > 0 {
            self.applied(
                "hoisting",
                format!(
                    "{} value(s) that are the same for all elements come from tables",
                    tables.count()
                ),
            );
        }
        if !reductions.is_empty() {
            self.applied("reduction", reductions.describe());
        }
        if reductions.has_others {
            self.missed("reduction", "an atomic's result is used, or its buffer is large or is reached in other ways too");
        }
    }

    fn missed(&mut self, subject: &'static str, text: impl Into<String>) {
        self.remarks.missed(subject, self.span, text);
    }
}
