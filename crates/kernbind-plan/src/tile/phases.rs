//! Chooses where one sweep ends and the next begins.

use std::collections::BTreeSet;

use kernbind_lang::Target;
use kernbind_types::Scalar;
use kernbind_types::text::bytes;

use super::cut::Choice;
use super::draft::Draft;
use super::step::Step;
use super::survey::Survey;
use super::{Delivery, Phase, Room};
use crate::error::{Error, Result};
use crate::graph::BufferId;
use crate::{Operation, Task};

type Live = BTreeSet<BufferId>;

pub(super) struct Planner<'a> {
    pub survey: &'a Survey<'a>,
    pub room: Room,
    pub targets: &'a [Target],
    pub deliveries: &'a mut [Delivery],
    pub notes: Vec<String>,
}

/// A [`Phase`] that has no code yet.
pub(super) enum Sketch {
    Sweep(Box<Chosen>),
    Repeat(u32, Vec<Sketch>),
    Break(BufferId, Scalar),
}

/// A draft with its cut, and what is needed after it.
pub(super) struct Chosen {
    pub draft: Draft,
    pub choice: Choice,
    pub live: Live,
}

fn total(sketches: &[Sketch], measure: fn(&Choice) -> f64) -> f64 {
    let each = sketches.iter().map(|sketch| match sketch {
        Sketch::Sweep(chosen) => measure(&chosen.choice),
        Sketch::Repeat(count, body) => f64::from(*count) * total(body, measure),
        Sketch::Break(..) => 0.0,
    });
    each.sum()
}

/// The time of the kernels of `sketches`.
pub(super) fn computing(sketches: &[Sketch]) -> f64 {
    total(sketches, |choice| choice.computing)
}

fn seconds(sketches: &[Sketch]) -> f64 {
    total(sketches, |choice| choice.seconds)
}

impl Planner<'_> {
    /// The phases that do `steps`, if the buffers in `live` are needed after them.
    pub fn phases(&self, steps: &[Step], live: &Live) -> Result<Vec<Sketch>> {
        let (steps, mut done) = (with_tables_first(steps), Vec::new());
        let mut lives = vec![live.clone()];
        for step in steps.iter().skip(1).rev() {
            let mut before = lives[lives.len() - 1].clone();
            step.trace(&mut before);
            lives.push(before);
        }
        // A conversion for a pointer fails before the kernel that has the line to blame.
        let mut failure = None;
        for (step, live) in steps.iter().zip(lives.iter().rev()) {
            let joined = match done.last() {
                Some(Sketch::Sweep(last)) => last
                    .draft
                    .with(step)
                    .and_then(|draft| self.choose(draft, live).ok()),
                _ => None,
            };
            match (joined, self.alone(step, live)) {
                (Some(joined), alone)
                    if alone.as_ref().ok().is_none_or(|alone| {
                        step.touches().next().is_none()
                            || joined.choice.seconds
                                <= seconds(&done[done.len() - 1..]) + seconds(alone)
                    }) =>
                {
                    done.pop();
                    done.push(Sketch::Sweep(joined.into()));
                }
                (_, Ok(alone)) => done.extend(alone),
                (_, Err(error))
                    if step.leaves().iter().any(|leaf| {
                        matches!(leaf.operation, Some(Operation::Work(Task::Call(_))))
                    }) =>
                {
                    return Err(error);
                }
                (_, Err(error)) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(done), Err)
    }

    /// The fastest phases for `step` by itself.
    fn alone(&self, step: &Step, live: &Live) -> Result<Vec<Sketch>> {
        let sweep = |step: &Step, live: &Live| {
            Some(
                self.choose(Draft::of(step)?, live)
                    .map(|chosen| Sketch::Sweep(chosen.into())),
            )
        };
        let (count, body) = match step {
            Step::Repeat(count, body) => (*count, body),
            Step::Leaf(leaf) => {
                return match (&leaf.operation, sweep(step, live)) {
                    (_, Some(sweep)) => Ok(vec![sweep?]),
                    (&Some(Operation::Break(flag, scalar)), _) => {
                        Ok(vec![Sketch::Break(flag, scalar)])
                    }
                    _ => Err(Error::NoRoom(
                        "an operation takes one buffer for two kinds of data".to_owned(),
                    )),
                };
            }
        };
        let between = Step::live_after_a_round(body, live);
        let mut best = self
            .phases(body, &between)
            .map(|round| vec![Sketch::Repeat(count, round)]);
        let may_stop = step.may_stop();
        // So many rounds in each sweep. The last is left open for what follows.
        let powers = std::iter::successors(Some(1_u32), |rounds| rounds.checked_mul(2))
            .take_while(|&rounds| rounds < count && !may_stop);
        for rounds in powers.chain([count]) {
            let (full, last) = ((count - 1) / rounds, (count - 1) % rounds + 1);
            let some =
                |rounds: u32, live: &Live| sweep(&Step::Repeat(rounds, body.clone()), live)?.ok();
            let earlier =
                (full > 0).then(|| Some(Sketch::Repeat(full, vec![some(rounds, &between)?])));
            let Some(own) = earlier
                .into_iter()
                .chain([some(last, live)])
                .collect::<Option<Vec<_>>>()
            else {
                break;
            };
            if best
                .as_ref()
                .ok()
                .is_none_or(|best| seconds(&own) <= seconds(best))
            {
                best = Ok(own);
            }
        }
        best
    }

    fn choose(&self, draft: Draft, live: &Live) -> Result<Chosen> {
        let least = match draft.choose(self.survey, self.room, self.targets.len(), live) {
            Ok(choice) => {
                return Ok(Chosen {
                    draft,
                    choice,
                    live: live.clone(),
                });
            }
            Err(least) => bytes(least as u64),
        };
        let burdens = draft.leaves().filter_map(|leaf| leaf.burden.as_ref());
        Err(Error::NoRoom(
            match draft.obstacles.iter().flatten().chain(burdens).next() {
                Some(obstacle) => {
                    format!("it cannot be cut into tiles of less than {least}, since {obstacle}")
                }
                None if draft.size.is_none() => {
                    format!("one of its steps cannot be cut into tiles, and takes {least}")
                }
                None => format!(
                    "its smallest tiles take {least}, with their halos and the files' chunks"
                ),
            },
        ))
    }

    /// Plans each sweep.
    pub fn finish(&mut self, sketches: Vec<Sketch>) -> Result<Vec<Phase>> {
        let phase = |sketch| {
            Ok(match sketch {
                Sketch::Sweep(chosen) => Phase::Sweep(self.sweep(*chosen)?.into()),
                Sketch::Repeat(count, body) => Phase::Repeat(count, self.finish(body)?),
                Sketch::Break(flag, scalar) => Phase::Break(flag, scalar),
            })
        };
        sketches.into_iter().map(phase).collect()
    }
}

/// `steps`, with each that only fills a small table moved before the large ones that have nothing to do with it.
fn with_tables_first(steps: &[Step]) -> Vec<Step> {
    let mut done: Vec<Step> = Vec::new();
    for step in steps {
        let is_fill = |operation: &Operation<Task>| {
            matches!(
                operation,
                Operation::Work(Task::Convert(_)) | Operation::Fill { .. }
            )
        };
        let is_table = matches!(step, Step::Leaf(leaf) if leaf.size.is_none() && leaf.operation.as_ref().is_some_and(is_fill));
        let must_follow = |earlier: &Step| {
            let mut theirs = earlier.touches();
            earlier.may_stop()
                || theirs.any(|theirs| step.touches().any(|own| own.buffer == theirs.buffer))
        };
        let place = if is_table {
            done.iter()
                .rposition(must_follow)
                .map_or(0, |last| last + 1)
        } else {
            done.len()
        };
        done.insert(place, step.clone());
    }
    done
}
