//! Carries out range checks, and restores the integers that a step's working type could not hold.

use std::collections::HashMap;

use kernbind_data::Array;
use kernbind_lang::Linear;
use kernbind_plan::range::{Complaint, Integers, MOST_HOST_BYTES, RangeCheck, Response, Restore};
use kernbind_plan::{BufferId, Plan};
use kernbind_types::Scalar;

use super::State;
use crate::error::Result;

/// What the checks have found so far.
#[derive(Default)]
pub(super) struct Ranges {
    /// For each check that only warns and has been made, whether it warned.
    warned: HashMap<(BufferId, Integers), bool>,
    /// The results that have another type than was planned.
    retyped: HashMap<BufferId, Scalar>,
}

impl Ranges {
    /// Has each check that has not warned made once more, on other numbers.
    pub fn look_again(&mut self) {
        self.warned.retain(|_, warned| *warned);
    }

    /// The type of the numbers in `buffer`, which was planned to be `planned`.
    pub fn scalar(&self, buffer: BufferId, planned: Scalar) -> Scalar {
        self.retyped.get(&buffer).copied().unwrap_or(planned)
    }
}

impl State {
    pub(super) fn check_range(&mut self, plan: &Plan, check: &RangeCheck) -> Result<()> {
        let key = (check.buffer, check.range.clone());
        match &check.response {
            Response::Refuse => {}
            Response::Restore(restore) => drop(self.ranges.retyped.remove(&restore.after.0)),
            Response::Warn => {
                let buffer = self.buffer(plan, check.buffer)?;
                let is_free = buffer.len() <= MOST_HOST_BYTES && buffer.location().is_none();
                let earlier = self.ranges.warned.get(&key);
                if earlier.is_some_and(|&warned| warned || !is_free) {
                    return Ok(());
                }
            }
        }
        if let Some(flag) = check.flag {
            let (flag, mut found) = (self.buffer(plan, flag)?, [0; size_of::<i32>()]);
            crate::wait(&self.queue.marker()?, &self.cancel)?;
            self.queue.read(&flag, 0, &mut found)?;
            if found == [0; size_of::<i32>()] {
                return Ok(());
            }
        }
        let numbers = self.numbers(plan, check.buffer, check.scalar)?;
        let found = numbers.first_outside(&check.range)?;
        if matches!(check.response, Response::Warn) {
            self.ranges.warned.insert(key, found.is_some());
        }
        match (found, &check.response) {
            (None, _) => {}
            (Some(number), Response::Refuse) => return Err(check.complaint.error(&number).into()),
            (Some(number), Response::Warn) => log::warn!("{}", check.complaint.warning(&number)),
            (Some(_), Response::Restore(restore)) => {
                self.restore(plan, restore, &check.complaint)?
            }
        }
        Ok(())
    }

    fn numbers(&mut self, plan: &Plan, id: BufferId, scalar: Scalar) -> Result<Array> {
        let buffer = self.buffer(plan, id)?;
        let bytes = match buffer.host_bytes()? {
            Some(bytes) => bytes,
            None => {
                crate::wait(&self.queue.marker()?, &self.cancel)?;
                self.queue.download(&buffer)?
            }
        };
        Ok(Array::new(scalar, &[bytes.len() / scalar.size()], bytes)?)
    }

    /// Gives a step's result an integer type that holds both what was written and what was left alone.
    fn restore(&mut self, plan: &Plan, restore: &Restore, complaint: &Complaint) -> Result<()> {
        let ((old_buffer, old), (buffer, new)) = (restore.before, restore.after);
        let before = self.numbers(plan, old_buffer, old.scalar)?.to_integers()?;
        let mut after = self.numbers(plan, buffer, new.scalar)?.to_integers()?;
        let mut lost = None;
        for (from, to) in counterparts(old, new, restore.extent) {
            let (was, is) = (from.and_then(|from| before[from]), after[to]);
            after[to] = match was {
                Some(was) if is == Some(converted(was, new.scalar)) => Some(was),
                _ if restore.writes_signed => is.map(|is| (is as i64).into()),
                _ => is,
            };
            lost = lost.or(after[to].filter(|_| after[to] != is));
        }
        let Some(lost) = lost.map(|number| number.to_string()) else {
            return Ok(());
        };
        let holds_all = |&scalar: &Scalar| {
            let range = scalar.integers();
            after
                .iter()
                .all(|number| number.is_some_and(|number| range.contains(&number)))
        };
        let choices = match old.scalar.is_unsigned() {
            true => [Scalar::U64, Scalar::I64],
            false => [Scalar::I64, Scalar::U64],
        };
        match choices.into_iter().find(holds_all) {
            Some(scalar) if restore.is_final => {
                let bits = Vec::from_iter(after.iter().flatten().map(|&number| number as u64));
                let bytes = Array::from_vec(&[bits.len()], bits)?.into_bytes();
                self.buffers[buffer] = Some(self.queue.upload(bytes)?);
                self.ranges.retyped.insert(buffer, scalar);
            }
            _ if restore.may_rewrite => log::warn!("{}", complaint.warning(&lost)),
            _ => return Err(complaint.error(&lost).into()),
        }
        Ok(())
    }
}

/// What a kernel's cast to `scalar` makes of `number`.
fn converted(number: i128, scalar: Scalar) -> i128 {
    match scalar {
        Scalar::F32 => number as f32 as i128,
        Scalar::F64 => number as f64 as i128,
        Scalar::U64 => (number as u64).into(),
        _ => number,
    }
}

/// Where each number lies in `old`, unless its channel is new, and in `new`.
fn counterparts(
    old: Linear,
    new: Linear,
    extent: [usize; 3],
) -> impl Iterator<Item = (Option<usize>, usize)> {
    let starts = old.starts(extent).zip(new.starts(extent));
    starts.flat_map(move |(from, to)| {
        let before = move |channel| (channel < old.channels).then_some(from + channel);
        (0..new.channels).map(move |channel| (before(channel), to + channel))
    })
}
