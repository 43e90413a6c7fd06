//! How many elements a CPU works on at once.

use super::SHORTEST_SIDE;
use super::reduce::Reductions;
use super::survey::{Survey, rounds};
use crate::ir::Space;
use crate::ssa::{Arithmetic, Copier, Function, Kind, Op, Origin, Shape, Shapes};

/// The longest vector of OpenCL C. Its functions take no longer ones.
const LONGEST_VECTOR: usize = 16;
/// With less work in a launch, more code takes longer to compile than it saves.
const LONG_LAUNCH: f64 = 2e7;
/// A number that is fetched for one lane alone must also be taken out of a vector, and put into one.
const SERIAL_PENALTY: f64 = 3.0;
const MOST_PRIVATE_BYTES: usize = 2 << 10;
/// So many sums side by side keep a core busy, where each waits for the one before.
const SUMS_IN_FLIGHT: usize = 8;

/// So many vectors of so many lanes, in each of so many rows.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub lanes: usize,
    pub vectors: usize,
    pub rows: usize,
    /// The rounds of a loop that are done at a time.
    pub unrolling: usize,
}

impl Pace {
    pub const SCALAR: Self = Self {
        lanes: 1,
        vectors: 1,
        rows: 1,
        unrolling: 1,
    };

    pub fn elements(self) -> usize {
        self.lanes * self.vectors * self.rows
    }

    /// That for `interior` on a processor whose vectors hold so many floats, or why vectors would not pay.
    pub fn choose(
        interior: &Function,
        survey: &Survey,
        reductions: &Reductions,
        native: usize,
    ) -> Result<Self, &'static str> {
        let [width, height, depth] = interior.extent;
        let is_long = survey.work * (width * height * depth) as f64 > LONG_LAUNCH;
        // What is left of a row goes one by one, unless the last vectors may overlap those before.
        let widest = if survey.is_idempotent || height * depth == 1 {
            width / 2
        } else {
            width / 6
        };
        let may_share_rows =
            is_long && survey.is_idempotent && height >= 64 && !survey.is_divergent;
        let lanes = match survey.size {
            // A loop that waits for its own results has time for more lanes.
            ..48 if survey.is_divergent
                && is_long
                && !survey.has_calls
                && native == LONGEST_VECTOR =>
            {
                4 * native
            }
            ..300 if survey.is_divergent && is_long && !survey.has_calls => 2 * native,
            ..400
                if survey.narrowest == Some(1)
                    || survey.is_divergent
                    || survey.is_turned
                    || survey.gathers =>
            {
                LONGEST_VECTOR.min(2 * native)
            }
            _ => native,
        };
        let lanes = std::iter::successors(Some(lanes), |lanes| Some(lanes / 2))
            .find(|&lanes| lanes <= widest)
            .unwrap_or(0);
        if reductions.has_results {
            return Err("the result of an atomic is used");
        } else if private_bytes(interior) > MOST_PRIVATE_BYTES {
            return Err("each lane would need its own copy of large private arrays");
        } else if lanes < 4 {
            return Err("the rows are too short");
        } else if !survey.is_turned && speedup(interior, lanes, native) < 1.25 {
            return Err("most of the work is gathering numbers that lie apart");
        }
        let sums = survey
            .carried
            .map(|carried| (SUMS_IN_FLIGHT * native / lanes / carried.max(1)).max(1));
        let [vectors, rows, unrolling] = match sums {
            _ if !is_long || survey.is_divergent || survey.size > 300 => [1; 3],
            Some(sums @ 4..) if survey.slides_down && may_share_rows => [sums / 4, 4, 4],
            Some(sums) => [sums, 1, 1],
            None if survey.is_turned && may_share_rows && survey.size < 40 => [1, SHORTEST_SIDE, 1],
            None if !reductions.is_empty() && !reductions.has_tallies() && survey.size < 40 => {
                [4, 1, 1]
            }
            None => [1; 3],
        };
        Ok(Self {
            lanes,
            vectors: 1 << vectors.min(widest / lanes).ilog2(),
            rows,
            unrolling,
        })
    }
}

fn private_bytes(element: &Function) -> usize {
    let own = element
        .buffers
        .iter()
        .filter(|buffer| (buffer.space, &buffer.origin) == (Space::Private, &Origin::Declared));
    own.map(|buffer| buffer.bytes).sum()
}

/// About how much faster `interior` is in vectors of so many `lanes`.
fn speedup(interior: &Function, lanes: usize, native: usize) -> f64 {
    let mut trial = interior.blank();
    let (mut position, lane) = (trial.position(), trial.index(Op::Lane, lanes));
    let pair = trial.index(Op::Input("pair".into()), interior.extent[0] / 2);
    position[0] = trial.sum(Kind::Int, &[(pair, 2), (lane, 1)], 0);
    Copier::new(interior).copy(&mut trial, &[position.into()], &mut [], &mut |to, site| {
        interior.reads_own_array(site.old).then(|| {
            let number = to.add(site.op, site.operands, interior[site.old].kind);
            to.add(&Op::Spread, &[number], interior[site.old].kind)
        })
    });
    let live = trial.live();
    let (shapes, rounds, (mut apart, mut together)) = (
        Shapes::of(&trial, &live, lanes),
        rounds(&trial, &live),
        (1.0, 1.0),
    );
    for value in live.nodes() {
        let (node, (op, operands)) = (&trial[value], trial.parts(value));
        let is_divergent = trial
            .enclosing(node.scope)
            .filter_map(|scope| live.loops[scope.0])
            .any(|the_loop| !shapes.is_uniform(the_loop));
        let is_serial = match (op, op.access()) {
            (Op::Atomic(..), _) => false,
            (_, Some((memory, index))) => {
                shapes[operands[index]] == Shape::Varying
                    && trial.buffers[memory.buffer].space != Space::Constant
            }
            (Op::Binary(Arithmetic::Divide | Arithmetic::Remainder), _) => {
                !node.kind.is_float() && trial.constant(operands[1]).is_none()
            }
            _ => false,
        };
        let cost = op.cost(node.kind) as f64 * rounds[node.scope.0];
        apart += cost * lanes as f64;
        together += cost
            * if is_divergent { 1.5 } else { 1.0 }
            * match shapes[value] {
                _ if is_serial => SERIAL_PENALTY * lanes as f64,
                Shape::Varying => lanes.div_ceil(native) as f64,
                _ => 1.0,
            };
    }
    apart / together
}
