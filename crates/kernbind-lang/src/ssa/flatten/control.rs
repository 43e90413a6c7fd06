//! Statements. A jump puts its state by, until the place that it leads to takes it in.

use super::loops::Parts;
use super::{Flattener, Result, State};
use crate::ir::{Id, Name, Op, recurse};
use crate::ssa::Value;

#[derive(Clone, PartialEq)]
pub(super) enum Target {
    Break,
    Continue,
    Return,
    Label(Name),
}

#[derive(Clone)]
pub(super) struct Jump {
    pub target: Target,
    pub state: State,
    /// Holds for all who come later and not for those who jump, if that is known. It makes fewer selects.
    pub others: Option<Value>,
}

impl Flattener<'_> {
    /// Runs `body` for the elements for which `condition` holds. The state is then theirs.
    pub(super) fn branch<T>(
        &mut self,
        condition: Value,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let taken = self.function.and(self.reach(), condition);
        let outer = (self.entered, self.outer_jumps);
        (self.entered, self.outer_jumps) =
            (self.function.and(self.entered, taken), self.jumps.len());
        self.state
            .iter_mut()
            .for_each(|state| state.reach = Value::TRUE);
        let result = recurse(|| body(self))?;
        let jumped = self.jumps[self.outer_jumps..]
            .iter_mut()
            .map(|jump| &mut jump.state);
        for state in jumped.chain(&mut self.state) {
            state.reach = self.function.and(taken, state.reach);
        }
        (self.entered, self.outer_jumps) = outer;
        Ok(result)
    }

    /// Runs `arm` once for where `condition` is true and once for where it is not, and merges what it gives.
    pub(super) fn fork(
        &mut self,
        condition: Value,
        mut arm: impl FnMut(&mut Self, bool) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        if let Some(known) = self.function.constant(condition) {
            return self.branch(Value::TRUE, |flattener| arm(flattener, known == 1));
        }
        let (before, reach, jumps) = (self.state.clone(), self.reach(), self.jumps.len());
        let one = self.branch(condition, |flattener| arm(flattener, true))?;
        let then = std::mem::replace(&mut self.state, before);
        let opposite = self.function.not(condition);
        let other = self.branch(opposite, |flattener| arm(flattener, false))?;
        let otherwise = self.state.take();
        self.state = self.merge(condition, then, otherwise);
        if let Some(state) = self.state.as_mut().filter(|_| self.jumps.len() == jumps) {
            state.reach = reach;
        }
        Ok(one
            .into_iter()
            .zip(other)
            .map(|(one, other)| self.choose(condition, one, other))
            .collect())
    }

    /// The state of those who came either way, where `condition` tells the first from the second.
    pub(super) fn merge(
        &mut self,
        condition: Value,
        one: Option<State>,
        other: Option<State>,
    ) -> Option<State> {
        let (Some(one), Some(other)) = (&one, &other) else {
            return one.or(other);
        };
        let pairs = one.slots.iter().zip(&other.slots);
        Some(State {
            slots: pairs
                .map(|(&one, &other)| self.choose(condition, one, other))
                .collect(),
            reach: self.function.or(one.reach, other.reach),
        })
    }

    /// Takes in the jumps to `target` that were made within the innermost branch.
    pub(super) fn land(&mut self, target: &Target) {
        let landing = self
            .jumps
            .extract_if(self.outer_jumps.., |jump| jump.target == *target);
        for jump in Vec::from_iter(landing).into_iter().rev() {
            let own = self.state.take();
            self.state = match jump.others {
                Some(others) => self.merge(others, own, Some(jump.state)),
                None => self.merge(jump.state.reach, Some(jump.state), own),
            };
        }
    }

    pub(super) fn jump(&mut self, target: Target) {
        self.jumps.extend(self.state.take().map(|state| Jump {
            target,
            state,
            others: None,
        }));
    }

    /// Runs `body`, after which its jumps to `target` land.
    pub(super) fn catching(
        &mut self,
        target: &Target,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.branch(Value::TRUE, |flattener| {
            body(flattener)?;
            flattener.land(target);
            if let Some(state) = flattener
                .state
                .as_mut()
                .filter(|_| flattener.jumps.len() == flattener.outer_jumps)
            {
                state.reach = Value::TRUE;
            }
            Ok(())
        })
    }

    pub(super) fn execute(&mut self, id: Id) -> Result<()> {
        let program = self.program;
        self.visit(id)?;
        match program.parts(id) {
            (Op::Block, statements) => {
                for &statement in statements {
                    recurse(|| self.execute(statement))?;
                }
            }
            (Op::Label(name), _) => self.land(&Target::Label(name.clone())),
            (Op::Pragma(text), _) if text.contains("FP_CONTRACT") => {
                self.frame.is_strict = text.ends_with("OFF")
            }
            _ if self.state.is_none() => {}
            (&Op::Declare(variable), &[value]) => {
                let value = self.evaluate(value)?;
                self.initialize(variable, &value)?;
            }
            (Op::Declare(_) | Op::Pragma(_), _) => {}
            (Op::If, &[condition, then, otherwise]) => {
                let condition = self.condition(condition)?;
                self.fork(condition, |flattener, holds| {
                    flattener.execute(if holds { then } else { otherwise })?;
                    Ok(Vec::new())
                })?;
            }
            (Op::For(_), &[start, condition, step, body]) => {
                self.execute(start)?;
                self.repeat(Parts {
                    body,
                    step: Some(step),
                    condition,
                })?;
            }
            (Op::DoWhile(_), &[body, condition]) => self.repeat(Parts {
                body,
                step: None,
                condition,
            })?,
            (Op::Switch, &[value, body]) => {
                let value = self.scalar(value)?;
                self.catching(&Target::Break, |flattener| flattener.switch(value, body))?;
            }
            (Op::Goto(name), _) => self.jump(Target::Label(name.clone())),
            (Op::Break, _) => self.jump(Target::Break),
            (Op::Continue, _) => self.jump(Target::Continue),
            (Op::Return, value) => {
                for &value in value {
                    let (values, start) = (self.evaluate(value)?, self.frame.result);
                    self.slots()[start..start + values.len()].copy_from_slice(&values);
                }
                self.jump(Target::Return);
            }
            _ => drop(self.evaluate(id)?),
        }
        Ok(())
    }

    /// Whether `id` holds a `case` of a `switch` around it.
    fn has_bare_case(&self, id: Id) -> bool {
        match self.program.parts(id) {
            (Op::Case, _) => true,
            (Op::Switch, _) => false,
            (op, operands) => {
                op.is_statement()
                    && operands
                        .iter()
                        .any(|&inner| recurse(|| self.has_bare_case(inner)))
            }
        }
    }

    fn switch(&mut self, value: Value, body: Id) -> Result<()> {
        let (program, Some(before)) = (self.program, self.state.clone()) else {
            return Ok(());
        };
        let statements = &program[body].operands;
        let (mut matches, mut is_other) = (Vec::new(), Value::TRUE);
        for &statement in statements {
            matches.push(match program.parts(statement) {
                (Op::Case, &[case]) => {
                    let case = self.scalar(case)?;
                    let case = self
                        .function
                        .convert(case, self.function[value].kind, false);
                    let is_equal = self.function.equal(value, case);
                    let differs = self.function.not(is_equal);
                    is_other = self.function.and(is_other, differs);
                    Some(is_equal)
                }
                _ => None,
            });
        }
        let entering = |reach: Value| {
            (reach != Value::FALSE).then(|| State {
                reach,
                ..before.clone()
            })
        };
        let has_default = statements
            .iter()
            .any(|&id| matches!(program.parts(id), (Op::Case, [])));
        self.state = entering(is_other).filter(|_| !has_default);
        self.jump(Target::Break);
        for (&statement, matches) in statements.iter().zip(matches) {
            if program[statement].op == Op::Case {
                let (reach, own) = (matches.unwrap_or(is_other), self.state.take());
                self.state = self.merge(reach, entering(reach), own);
            } else if self.has_bare_case(statement) {
                return self.obstacle("this has a `case` within another statement");
            } else {
                self.execute(statement)?;
            }
        }
        Ok(())
    }
}
