//! Privatises reductions. An atomic whose result is not used goes to a work-item's own totals, or to its own or its
//! group's table, and these are combined at the end.
//!
//! Floats are added with compensation, and the work-items' sums in a fixed order by a second launch. So a sum is as
//! exact as a pairwise one, and repeats bit for bit.

mod partials;
mod queue;

use std::collections::BTreeMap;

use kernbind_types::Scalar;

pub(super) use self::partials::Partials;
pub(crate) use self::partials::{PARTIALS, PHASE};
pub(super) use self::queue::Queue;
use crate::ir::{Name, Space};
use crate::ssa::{Arithmetic, Buffer, Combine, Function, Kind, Memory, Op, Origin, Site, Value};

/// With more places, each is one of a table.
const MOST_TOTALS: usize = 32;

/// What is combined into a buffer.
#[derive(Clone, PartialEq)]
struct Reduction {
    memory: Memory,
    combine: Combine,
    /// The atomic function that does it.
    function: Name,
}

#[derive(Default)]
pub(super) struct Reductions {
    /// Those at a constant index.
    totals: Vec<(Reduction, i128)>,
    /// The others, each with its table and how many copies of each bin that has.
    tallies: Vec<(Reduction, Memory, usize)>,
    /// Whether any atomic stays as it is, and whether any has its result used.
    pub has_others: bool,
    pub has_results: bool,
}

/// An update of one bin of a table.
struct Tally {
    update: Op,
    bin: Value,
    value: Value,
}

/// The tables that there is room for.
pub(super) struct TableBudget {
    pub space: Space,
    pub bytes: usize,
    /// A table of more bins would take longer to clear and to combine than it saves.
    pub bins: usize,
}

impl Reduction {
    fn of(element: &Function, atomic: Value) -> Option<Self> {
        let Op::Atomic(memory, name) = &element[atomic].op else {
            return None;
        };
        let (prefix, rest) = name.split_once('_')?;
        let (combine, operation) = match (rest.split('_').next()?, memory.scalar.is_unsigned()) {
            ("inc" | "dec" | "sub", _) => (Combine::Add, "add"),
            ("add", _) => (Combine::Add, rest),
            ("min", false) => (Combine::Min, rest),
            ("max", false) => (Combine::Max, rest),
            ("min", true) => (Combine::MinUnsigned, rest),
            ("max", true) => (Combine::MaxUnsigned, rest),
            ("and", _) => (Combine::And, rest),
            ("or", _) => (Combine::Or, rest),
            ("xor", _) => (Combine::Xor, rest),
            _ => return None,
        };
        let prefix = if memory.scalar.size() == 4 {
            "atomic"
        } else {
            prefix
        };
        Some(Self {
            memory: *memory,
            combine,
            function: format!("{prefix}_{operation}").into(),
        })
    }

    fn kind(&self) -> Kind {
        Kind::of(self.memory.scalar)
    }

    fn is_float_sum(&self) -> bool {
        self.combine == Combine::Add && self.kind().is_float()
    }

    /// Combines `value` into the number at `index` of `memory`, unless that changes nothing.
    fn commit(
        &self,
        to: &mut Function,
        predicate: Value,
        memory: Memory,
        [index, value]: [Value; 2],
    ) {
        let identity = to.identity(self.combine, self.kind());
        let is_idle = to.equal(value, identity);
        let matters = to.not(is_idle);
        let predicate = to.and(predicate, matters);
        to.add(
            &Op::Atomic(memory, self.function.clone()),
            &[predicate, index, value],
            self.kind(),
        );
    }
}

/// What the atomic function `name` at `site` combines into its number.
fn amount(to: &mut Function, name: &str, site: &Site, kind: Kind) -> Value {
    let one = to.integer(Kind::Int, 1);
    let value = (site.operands.get(2).copied()).unwrap_or(to.convert(one, kind, false));
    match name.ends_with("dec") || name.ends_with("sub") {
        true => to.negate(value),
        false => value,
    }
}

/// `value` such that each `lane` makes its own update, even of the same number.
fn spread(to: &mut Function, value: Value, lane: Option<Value>) -> Value {
    lane.map_or(value, |_| to.add(&Op::Spread, &[value], to[value].kind))
}

/// Adds `value` to a sum and to the error that it has gathered: Knuth's TwoSum.
pub(super) fn add_exactly(to: &mut Function, total: &mut [Value], value: Value) {
    let sum = to.binary(Arithmetic::Add, total[0], value);
    let taken = to.binary(Arithmetic::Subtract, sum, total[0]);
    let kept = to.binary(Arithmetic::Subtract, sum, taken);
    let [one, other] = [(total[0], kept), (value, taken)]
        .map(|(whole, part)| to.binary(Arithmetic::Subtract, whole, part));
    let lost = to.binary(Arithmetic::Add, one, other);
    total.copy_from_slice(&[sum, to.binary(Arithmetic::Add, total[1], lost)]);
}

/// The sum with its error put back. One that is not finite has none.
fn rounded(to: &mut Function, total: &[Value]) -> Value {
    let (is_number, whole) = (
        to.equal(total[1], total[1]),
        to.binary(Arithmetic::Add, total[0], total[1]),
    );
    to.select(is_number, whole, total[0])
}

impl Reductions {
    /// Finds those of `element`, and adds their tables to `to`.
    pub fn of(element: &Function, to: &mut Function, mut room: TableBudget) -> Self {
        let (live, mut found) = (element.live(), Self::default());
        let mut accesses = BTreeMap::<usize, Vec<Value>>::new();
        for value in live.nodes() {
            element[value]
                .op
                .access()
                .inspect(|(memory, _)| accesses.entry(memory.buffer).or_default().push(value));
        }
        for accesses in accesses.into_values() {
            let (atomics, others): (Vec<Value>, Vec<Value>) = accesses
                .iter()
                .partition(|&&value| matches!(element[value].op, Op::Atomic(..)));
            let has_results = atomics.iter().any(|atomic| live.uses[atomic.0] > 0);
            let reductions: Option<Vec<_>> = atomics
                .iter()
                .map(|&atomic| Reduction::of(element, atomic))
                .collect();
            let is_by_position = |&atomic: &Value| {
                let (op, operands) = element.parts(atomic);
                !element[operands[1]].is_data
                    && op
                        .access()
                        .is_some_and(|(memory, _)| element.is_inside(memory, operands[1]))
            };
            let is_private = reductions
                .filter(|all| !has_results && !all.is_empty())
                .is_some_and(|all| {
                    found.add_totals(element, &all, &atomics, &others)
                        || others.is_empty()
                            && found.add_tally(
                                to,
                                &all,
                                &mut room,
                                atomics.iter().all(is_by_position),
                            )
                });
            found.has_others |= !is_private && !atomics.is_empty();
            found.has_results |= has_results;
        }
        found
    }

    fn add_totals(
        &mut self,
        element: &Function,
        reductions: &[Reduction],
        atomics: &[Value],
        others: &[Value],
    ) -> bool {
        let (memory, mut totals) = (reductions[0].memory, Vec::<(Reduction, i128)>::new());
        for (reduction, &atomic) in reductions.iter().zip(atomics) {
            let index =
                Some(element[atomic].operands[1]).filter(|&index| element.is_inside(memory, index));
            match index
                .and_then(|index| element.constant(index))
                .filter(|_| reduction.memory == memory)
            {
                Some(index) if totals.contains(&(reduction.clone(), index)) => {}
                Some(index) if totals.iter().all(|total| total.1 != index) => {
                    totals.push((reduction.clone(), index))
                }
                _ => return false,
            }
        }
        let is_fixed_read = |&other: &Value| {
            element[other].op == Op::Read(memory)
                && element.constant(element[other].operands[0]).is_some()
        };
        let suits =
            others.iter().all(is_fixed_read) && self.totals.len() + totals.len() <= MOST_TOTALS;
        self.totals.extend(totals.into_iter().filter(|_| suits));
        suits
    }

    /// With bins that follow from the position, and are in range, neighbours take the same one or the next.
    fn add_tally(
        &mut self,
        to: &mut Function,
        reductions: &[Reduction],
        room: &mut TableBudget,
        is_by_position: bool,
    ) -> bool {
        let (first, is_own) = (&reductions[0], room.space == Space::Private);
        let bins = to.length(first.memory) as usize;
        let scalar = if is_own && first.is_float_sum() {
            Scalar::F64
        } else {
            first.memory.scalar
        };
        // A CPU waits for a bin that it has only just stored. The last bin takes what is left out.
        let copies = if is_own && bins <= 1024 && !is_by_position {
            4
        } else {
            1
        };
        let table = Buffer::declared(
            format!("kb_tally_{}", self.tallies.len()),
            room.space,
            scalar,
            (bins + 1) * copies,
        );
        let suits = reductions.iter().all(|other| other == first)
            && table.bytes <= room.bytes
            && bins <= room.bins
            && to.buffers[first.memory.buffer].count.is_none()
            && (is_own || scalar.size() == 4);
        if suits {
            room.bytes -= table.bytes;
            self.tallies.push((
                first.clone(),
                to.add_buffer(Buffer {
                    origin: Origin::Shared,
                    ..table
                }),
                copies,
            ));
        }
        suits
    }

    pub fn is_empty(&self) -> bool {
        self.totals.is_empty() && self.tallies.is_empty()
    }

    pub fn has_tallies(&self) -> bool {
        !self.tallies.is_empty()
    }

    /// What `show` says of them.
    pub fn describe(&self) -> String {
        format!(
            "{} total(s) and {} table(s) are private, and are combined at the end",
            self.totals.len(),
            self.tallies.len()
        )
    }

    /// One value for each total, for a few elements to add to.
    pub fn identities(&self, to: &mut Function) -> Vec<Value> {
        self.totals
            .iter()
            .map(|(total, _)| to.identity(total.combine, total.kind()))
            .collect()
    }

    /// Two for each, for a work-item: the total, and its error.
    pub fn start(&self, to: &mut Function) -> Vec<Value> {
        self.identities(to)
            .into_iter()
            .flat_map(|identity| [identity; 2])
            .collect()
    }

    /// Takes `parts`, which began as the identities, into `totals`.
    pub fn fold(&self, to: &mut Function, totals: &mut [Value], parts: &[Value]) {
        for (((own, _), total), &part) in self.totals.iter().zip(totals.chunks_mut(2)).zip(parts) {
            match own.is_float_sum() {
                true => add_exactly(to, total, part),
                false => total[0] = to.combine(own.combine, total[0], part),
            }
        }
    }

    /// One value for each of `totals`, with the way to combine it.
    pub fn finish(&self, to: &mut Function, totals: &[Value]) -> Vec<(Combine, Value)> {
        let each = |((own, _), total): (&(Reduction, i128), &[Value])| {
            (
                own.combine,
                if own.is_float_sum() {
                    rounded(to, total)
                } else {
                    total[0]
                },
            )
        };
        self.totals.iter().zip(totals.chunks(2)).map(each).collect()
    }

    /// What stands for the node `op` at `site`, whose state began as the identities. `lane` is that of a vector.
    pub fn rewrite(
        &self,
        to: &mut Function,
        op: &Op,
        site: &mut Site,
        lane: Option<Value>,
    ) -> Option<Value> {
        let (memory, index) = op.access()?;
        let (index, kind) = (site.operands[index], Kind::of(memory.scalar));
        let total = self
            .totals
            .iter()
            .position(|(own, at)| own.memory == memory && to.constant(index) == Some(*at));
        let Op::Atomic(_, name) = op else {
            // It is as if no other element had got there yet.
            let (number, before) = (total?, to.load(memory, index));
            return Some(to.combine(self.totals[number].0.combine, before, site.state[number]));
        };
        let (predicate, value) = (site.operands[0], amount(to, name, site, kind));
        if let Some(number) = total {
            let (combine, old) = (self.totals[number].0.combine, site.state[number]);
            let new = to.combine(combine, old, value);
            site.state[number] = to.select(predicate, new, old);
            return Some(value);
        }
        let Some((own, table, _)) = self.tallies.iter().find(|tally| tally.0.memory == memory)
        else {
            let spread = spread(to, index, lane);
            return Some(to.add(
                op,
                &[&[predicate, spread], &site.operands[2..]].concat(),
                kind,
            ));
        };
        if to.buffers[table.buffer].space == Space::Local {
            return Some(to.add(
                &Op::Atomic(*table, own.function.clone()),
                &[predicate, index, value],
                kind,
            ));
        }
        let Tally { update, bin, value } = self.tally(to, site, lane)?;
        Some(to.add(&update, &[Value::TRUE, bin, value], Kind::Truth))
    }

    /// What the node at `site` comes to, if it is an atomic that goes to a work-item's own table.
    fn tally(&self, to: &mut Function, site: &Site, lane: Option<Value>) -> Option<Tally> {
        let (&Op::Atomic(memory, ref name), &[predicate, index, ..]) = (site.op, site.operands)
        else {
            return None;
        };
        let (own, table, copies) = self.tallies.iter().find(|tally| tally.0.memory == memory)?;
        let (update, value) = (
            Op::Update(*table, own.combine),
            amount(to, name, site, own.kind()),
        );
        if *copies == 1 && !to[index].is_data && to.is_inside(memory, index) {
            let identity = to.identity(own.combine, own.kind());
            let value = to.select(predicate, value, identity);
            let value = to.convert(value, Kind::of(table.scalar), false);
            let value = spread(to, value, lane);
            return Some(Tally {
                update,
                bin: index,
                value,
            });
        }
        let (spare, copy) = (
            to.int(to.length(memory)),
            lane.map(|lane| (to.apply(Arithmetic::And, lane, copies - 1), 1)),
        );
        let bin = to.select(predicate, index, spare);
        let terms = Vec::from_iter(
            copy.into_iter()
                .chain([(spread(to, bin, lane), *copies as i64)]),
        );
        Some(Tally {
            update,
            bin: to.sum(Kind::Int, &terms, 0),
            value: to.convert(value, Kind::of(table.scalar), false),
        })
    }

    /// Clears the tables, as number `rank` of so many work-items that `share` them.
    pub fn clear(&self, to: &mut Function, rank: Value, share: usize) {
        for (own, table, _) in &self.tallies {
            let identity = to.identity(own.combine, Kind::of(table.scalar));
            to.each(
                rank,
                share,
                to.length(*table) as usize,
                &mut [],
                |to, index, _| to.store(Value::TRUE, *table, index, identity),
            );
        }
    }

    /// Combines them into their buffers, likewise.
    pub fn flush(&self, to: &mut Function, rank: Value, share: usize) {
        for (own, table, copies) in &self.tallies {
            to.each(
                rank,
                share,
                to.length(own.memory) as usize,
                &mut [],
                |to, bin, _| {
                    let mut total = to.identity(own.combine, Kind::of(table.scalar));
                    for copy in 0..*copies as i64 {
                        let index = to.sum(Kind::Int, &[(bin, *copies as i64)], copy);
                        let part = to.read(*table, index);
                        total = to.combine(own.combine, total, part);
                    }
                    let total = to.convert(total, own.kind(), false);
                    own.commit(to, Value::TRUE, own.memory, [bin, total]);
                },
            );
        }
    }
}
