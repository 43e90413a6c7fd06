//! Order statistics, such as a median, by selection networks.
//!
//! An unrolled insertion sort is a mass of selects. Each is proved to be the value of some rank among those inserted so
//! far, by trying every place that the newest may have. A network of minima and maxima then gives the same. It would
//! not for a NaN or for zeros of both signs, so with those the kernel's own code runs.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::ir::recurse;
use crate::ssa::{Arithmetic, Copier, Function, Kind, Op, Site, Value};

/// Fewer values are sorted as quickly in any way.
const FEWEST_VALUES: usize = 5;

/// The value that would be at `place` if the values of the list `among` were sorted.
#[derive(Clone, Copy, PartialEq)]
struct Rank {
    among: usize,
    place: usize,
}

#[derive(Default)]
struct Ranks {
    lists: Vec<Vec<Value>>,
    numbers: HashMap<Vec<Value>, usize>,
    known: HashMap<Value, Rank>,
}

/// One place that a new value may have among sorted ones.
struct Insertion<'a> {
    function: &'a Function,
    ranks: &'a Ranks,
    new: Value,
    among: usize,
    place: usize,
    /// Whether it goes behind its equals. All comparisons must agree in that.
    is_behind: &'a mut Option<bool>,
    truths: HashMap<Value, Option<bool>>,
}

/// A value that has a quicker way, and what it is chosen from.
struct Selection {
    values: Vec<Value>,
    /// Its place among them. Without one, it is the kernel's own network of `fmin` and `fmax`.
    place: Option<usize>,
}

impl Insertion<'_> {
    /// Where `value` is once the new one is in its place.
    fn place_of(&mut self, value: Value) -> Option<usize> {
        match self.ranks.rank(value, self.among) {
            _ if value == self.new => Some(self.place),
            Some(place) => Some(place + usize::from(place >= self.place)),
            None => recurse(|| self.chosen(value)),
        }
    }

    fn chosen(&mut self, value: Value) -> Option<usize> {
        match self.function.parts(value) {
            (Op::Select, &[condition, then, otherwise]) => {
                let arm = if self.holds(condition)? {
                    then
                } else {
                    otherwise
                };
                self.place_of(arm)
            }
            (Op::Binary(Arithmetic::Min), &[a, b]) => {
                Some(self.place_of(a)?.min(self.place_of(b)?))
            }
            (Op::Binary(Arithmetic::Max), &[a, b]) => {
                Some(self.place_of(a)?.max(self.place_of(b)?))
            }
            _ => None,
        }
    }

    fn holds(&mut self, truth: Value) -> Option<bool> {
        if let Some(&known) = self.truths.get(&truth) {
            return known;
        }
        let holds = recurse(|| self.decide(truth));
        self.truths.insert(truth, holds);
        holds
    }

    fn decide(&mut self, truth: Value) -> Option<bool> {
        match self.function.parts(truth) {
            (Op::Not, &[opposite]) => Some(!self.holds(opposite)?),
            (Op::Binary(Arithmetic::And), &[a, b]) => Some(self.holds(a)? && self.holds(b)?),
            (op @ (Op::Less | Op::LessOrEqual), &[left, right])
                if (left == self.new) != (right == self.new) =>
            {
                let is_behind = (left == self.new) == (*op == Op::Less);
                let is_before = self.place_of(left)? < self.place_of(right)?;
                let old = if left == self.new { right } else { left };
                self.ranks.rank(old, self.among)?;
                (*self.is_behind.get_or_insert(is_behind) == is_behind).then_some(is_before)
            }
            _ => None,
        }
    }
}

impl Ranks {
    fn number(&mut self, list: Vec<Value>) -> usize {
        *self.numbers.entry(list).or_insert_with_key(|list| {
            self.lists.push(list.clone());
            self.lists.len() - 1
        })
    }

    /// The place of `value` in the list `among`, if it has one.
    fn rank(&self, value: Value, among: usize) -> Option<usize> {
        let known = self.known.get(&value).filter(|rank| rank.among == among);
        (known.map(|rank| rank.place)).or((self.lists[among] == [value]).then_some(0))
    }

    /// Finds out whether `value` has a rank among some values that are sorted, and one more.
    fn learn(&mut self, function: &Function, value: Value) -> Option<()> {
        let mut test = match function.parts(value) {
            (Op::Select, &[condition, ..]) => condition,
            (Op::Binary(Arithmetic::Min | Arithmetic::Max), _) if function[value].is_data => value,
            _ => return None,
        };
        while function[test].kind == Kind::Truth
            && matches!(function[test].op, Op::Not | Op::Binary(Arithmetic::And))
        {
            test = function[test].operands[0];
        }
        let &[left, right] = &function[test].operands[..] else {
            return None;
        };
        let (new, old) = match [left, right].map(|side| self.known.contains_key(&side)) {
            [true, true] => return None,
            [true, false] => (right, left),
            [false, _] => (left, right),
        };
        let among =
            (self.known.get(&old).map(|rank| rank.among)).unwrap_or_else(|| self.number(vec![old]));
        let (mut is_behind, mut found) = (None, None);
        for place in 0..=self.lists[among].len() {
            let mut insertion = Insertion {
                function,
                ranks: self,
                new,
                among,
                place,
                is_behind: &mut is_behind,
                truths: HashMap::new(),
            };
            let own = insertion.chosen(value)?;
            (*found.get_or_insert(own) == own).then_some(())?;
        }
        let mut list = [&self.lists[among][..], &[new]].concat();
        list.sort_unstable();
        let among = self.number(list);
        self.known.insert(
            value,
            Rank {
                among,
                place: found?,
            },
        );
        Some(())
    }
}

/// Whether `value` is the lesser of two floats, the greater, or neither.
fn is_lesser(function: &Function, value: Value) -> Option<bool> {
    match &function[value].op {
        Op::Call(call) if ["fmin", "fmax"].contains(&&*call.name) => Some(&*call.name == "fmin"),
        _ => None,
    }
}

/// `element` with a comparison for each `fmin` and `fmax` of which one side is never a NaN. A CPU does that in one step.
pub(super) fn compare_numbers(element: &Function) -> Function {
    let mut numbers = HashSet::new();
    for value in element.live().nodes() {
        let is_number = |value: &Value| numbers.contains(value);
        let is_own = match element.parts(value) {
            (&Op::Real(bits), _) => !f64::from_bits(bits).is_nan(),
            (Op::Convert { .. }, &[from]) => !element[from].kind.is_float(),
            (Op::Binary(Arithmetic::Multiply), [scaled, scale]) => {
                is_number(scaled)
                    && element
                        .reals([*scale])
                        .is_some_and(|[scale]| scale.is_normal())
            }
            (Op::Select, [test, then, otherwise]) => {
                let is_tested = element.parts(*test) == (&Op::Equal, &[*then; 2][..]);
                (is_tested || is_number(then)) && is_number(otherwise)
            }
            (Op::Binary(Arithmetic::Min | Arithmetic::Max), [_, right]) => is_number(right),
            (_, sides) => is_lesser(element, value).is_some() && sides.iter().any(is_number),
        };
        numbers.extend(is_own.then_some(value));
    }
    let mut compare = |to: &mut Function, site: Site| {
        let is_lesser = is_lesser(element, site.old)?;
        let side = element[site.old]
            .operands
            .iter()
            .rposition(|side| numbers.contains(side))?;
        let (number, other) = (site.operands[side], site.operands[1 - side]);
        let wins = if is_lesser {
            to.less(other, number)
        } else {
            to.less(number, other)
        };
        Some(to.select(wins, other, number))
    };
    Copier::new(element)
        .rewritten(|_| Vec::new(), &mut compare)
        .0
}

/// The nodes between `root` and what `is_inner` refuses, and those.
fn region(
    function: &Function,
    root: Value,
    is_inner: impl Fn(Value) -> bool,
) -> [BTreeSet<Value>; 2] {
    let ([mut inner, mut outer], mut waiting) = ([BTreeSet::new(), BTreeSet::new()], vec![root]);
    while let Some(value) = waiting.pop() {
        if !is_inner(value) {
            outer.insert(value);
        } else if inner.insert(value) {
            waiting.extend(&function[value].operands);
        }
    }
    [inner, outer]
}

/// The selections that are worth a network, each with the nodes that it stands for.
fn selections(
    element: &Function,
    is_for_cpu: bool,
) -> HashMap<Value, (Selection, BTreeSet<Value>)> {
    let (nodes, mut ranks) = (element.live().nodes(), Ranks::default());
    for &value in &nodes {
        ranks.learn(element, value);
    }
    let (mut found, mut covered) = (HashMap::new(), HashSet::<Value>::new());
    for &root in nodes.iter().rev() {
        let (selection, inner) = match ranks.known.get(&root) {
            _ if covered.contains(&root) => continue,
            Some(&Rank { among, place }) => {
                let values = ranks.lists[among].clone();
                if values.len() < FEWEST_VALUES || place == 0 || place + 1 == values.len() {
                    continue;
                }
                let [inner, _] = region(element, root, |value| !values.contains(&value));
                (
                    Selection {
                        values,
                        place: Some(place),
                    },
                    inner,
                )
            }
            // On a CPU, `fmin` is three instructions for the sake of NaNs.
            None if is_for_cpu => {
                let [inner, values] =
                    region(element, root, |value| is_lesser(element, value).is_some());

                if values.len() < FEWEST_VALUES || inner.len() < 2 * values.len() {
                    continue;
                }
                (
                    Selection {
                        values: values.into_iter().collect(),
                        place: None,
                    },
                    inner,
                )
            }
            None => continue,
        };
        let is_pure = |&value: &Value| {
            !element[value].op.is_ordered()
                && !matches!(
                    element[value].op,
                    Op::Phi | Op::Counter | Op::Pin | Op::Position(_)
                )
        };
        if inner.iter().all(is_pure) {
            covered.extend(&inner);
            found.insert(root, (selection, inner));
        }
    }
    found
}

/// `element` with a network for each selection, if it has any.
pub(super) fn select_by_networks(element: &Function, is_for_cpu: bool) -> Option<Function> {
    let found = Some(selections(element, is_for_cpu)).filter(|found| !found.is_empty())?;
    // What only a selection needs is copied after the test for it, so that it can go into a branch.
    let mut deferred =
        HashSet::<Value>::from_iter(found.values().flat_map(|(_, inner)| inner).copied());
    deferred.retain(|value| !found.contains_key(value));
    let nodes = element.live().nodes();
    // The sweep below comes to a phi only after what it carries, and passes over the selections.
    let phis = nodes.iter().filter(|&&value| element[value].op == Op::Phi);
    let inputs = found.values().flat_map(|(selection, _)| &selection.values);
    for needed in phis.flat_map(|&phi| &element[phi].operands).chain(inputs) {
        deferred.remove(needed);
    }
    for user in nodes.into_iter().rev() {
        if !deferred.contains(&user) && !found.contains_key(&user) {
            element[user]
                .operands
                .iter()
                .for_each(|operand| _ = deferred.remove(operand));
        }
    }
    let mut copies = HashMap::new();
    let (result, _) = Copier::new(element).rewritten(|_| Vec::new(), &mut |to, site| {
        let operands = element[site.old].operands.iter().copied();
        copies.extend(
            operands
                .zip(site.operands.iter().copied())
                .filter(|(old, _)| !deferred.contains(old)),
        );
        let Some((selection, inner)) = found.get(&site.old) else {
            return deferred.contains(&site.old).then_some(Value::FALSE);
        };
        let values = Vec::from_iter(selection.values.iter().map(|value| copies[value]));
        let replay = |to: &mut Function, is_quick: bool| {
            let mut copies = copies.clone();
            for &old in inner {
                let operands =
                    Vec::from_iter(element[old].operands.iter().map(|operand| copies[operand]));
                let new = match is_lesser(element, old).filter(|_| is_quick) {
                    Some(is_lesser) => {
                        exchange(to, [operands[0], operands[1]], true)[usize::from(!is_lesser)]
                    }
                    None => to.add(&element[old].op, &operands, element[old].kind),
                };
                copies.insert(old, new);
            }
            copies[&site.old]
        };
        let quick = match selection.place {
            Some(place) => sorted(to, values.clone(), is_for_cpu)[place],
            None => replay(to, true),
        };
        let is_right = is_ordinary(to, &values, selection.place.map(|_| quick));
        let own = replay(to, false);
        Some(to.select(is_right, quick, own))
    });
    Some(result)
}

/// Whether none of `values` is a NaN, and the `chosen` one could not be a zero of the other sign.
fn is_ordinary(to: &mut Function, values: &[Value], chosen: Option<Value>) -> Value {
    let kind = to[values[0]].kind;
    if !kind.is_float() {
        return Value::TRUE;
    }
    let sum = values[1..].iter().fold(values[0], |sum, &value| {
        to.binary(Arithmetic::Add, sum, value)
    });
    let (are_numbers, Some(chosen)) = (to.equal(sum, sum), chosen) else {
        return to.equal(sum, sum);
    };
    let whole = if kind == Kind::Float {
        Kind::Int
    } else {
        Kind::Long
    };
    let [none, zero] = [whole, kind].map(|kind| to.zero(kind));
    let signs = values.iter().fold(none, |signs, &value| {
        let bits = to.reinterpret(value, whole);
        to.binary(Arithmetic::Or, signs, bits)
    });
    let (has_sign, is_zero) = (to.less(signs, none), to.equal(chosen, zero));
    let is_open = to.and(has_sign, is_zero);
    let is_settled = to.not(is_open);
    to.and(are_numbers, is_settled)
}

/// The lesser and the greater of two numbers, in the form that is one instruction each.
fn exchange(to: &mut Function, [a, b]: [Value; 2], is_for_cpu: bool) -> [Value; 2] {
    if to[a].kind.is_float() && !is_for_cpu {
        return ["fmin", "fmax"].map(|name| to.call(name, &[a, b]));
    }
    let is_less = to.less(a, b);
    [to.select(is_less, a, b), to.select(is_less, b, a)]
}

/// `values` in order, by Batcher's merge exchange. What nothing needs of it is never printed.
fn sorted(to: &mut Function, mut values: Vec<Value>, is_for_cpu: bool) -> Vec<Value> {
    let halves =
        |top: usize| std::iter::successors(Some(top), |&step| (step > 1).then_some(step / 2));
    let top = values.len().next_power_of_two() / 2;
    for step in halves(top) {
        let merges = halves(top)
            .take_while(|&span| span > step)
            .map(|span| (span - step, step));
        for (gap, side) in [(step, 0)].into_iter().chain(merges) {
            for low in (0..values.len() - gap).filter(|low| low & step == side) {
                [values[low], values[low + gap]] =
                    exchange(to, [values[low], values[low + gap]], is_for_cpu);
            }
        }
    }
    values
}
