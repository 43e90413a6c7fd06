//! Choosing a compute unit for a launch, and a bank for each of its buffers.
//!
//! Choosing only reserves memory. If any buffer has nowhere to go, the reservations are dropped and
//! nothing has changed.

use crate::bank::{Allocation, Backing};
use crate::buffer::{Home, State};
use crate::claim::{Claim, Held};
use crate::connectivity::{BankSet, Unit};
use crate::error::error;
use crate::{Device, Error, ErrorKind, Kernel, Result};

/// Host memory is used in place if it is aligned like this, as `malloc`'s and decoders' is.
const LEAST_SHARED_ALIGNMENT: usize = 16;

/// Where a command will run.
pub(crate) struct Plan {
    /// The compute unit's position among those of its kernel.
    pub unit: usize,
    /// The buffers that need a new home, by their position among the claims.
    pub arrivals: Vec<(usize, Arrival)>,
}

/// A buffer's new home.
pub(crate) enum Arrival {
    /// The host memory that holds it, or will once it has left its old device.
    InPlace,
    Reserved(Allocation),
}

/// Who wants the buffers: a compute unit of a kernel, or a transfer, which reaches every bank.
#[derive(Clone, Copy)]
struct User<'a> {
    device: &'a Device,
    unit: Option<(&'a Kernel, &'a Unit)>,
}

/// Plans a launch of `kernel`, or without one a transfer.
pub(crate) fn plan(device: &Device, kernel: Option<&Kernel>, held: &Held<'_>) -> Result<Plan> {
    let Some(kernel) = kernel else {
        return User { device, unit: None }.plan(held);
    };
    let user = |unit| User {
        device,
        unit: Some((kernel, unit)),
    };
    if let [only] = kernel.units() {
        return user(only).plan(held);
    }
    // The unit that needs the fewest bytes moved wins, and equals take turns.
    let mut users: Vec<_> = kernel.units().iter().map(user).collect();
    let turn = kernel.next_turn() % users.len();
    users.rotate_left(turn);
    users.sort_by_cached_key(|user| user.bytes_to_move(held));
    first_success(users.into_iter().map(|user| user.plan(held)))
}

/// Plans to bring buffers to `device`, apart from those that await a launch.
pub(crate) fn plan_migration(device: &Device, held: &Held<'_>) -> Result<Plan> {
    User { device, unit: None }.plan_some(held, |state| !awaits_launch(device, state))
}

/// Whether the buffer is better left unplaced, until a launch shows which bank it is needed in.
pub(crate) fn awaits_launch(device: &Device, state: &State) -> bool {
    device.info().banks.len() > 1 && state.named_bank.is_none() && state.allocation().is_none()
}

/// Checks that some compute unit could take the launch, if there were room.
pub(crate) fn check_reach(kernel: &Kernel, held: &Held<'_>) -> Result<()> {
    first_success(kernel.units().iter().map(|unit| {
        let user = User {
            device: kernel.device(),
            unit: Some((kernel, unit)),
        };
        held.iter()
            .try_for_each(|(claim, state)| user.allowed(claim, state).map(drop))
    }))
}

/// The first attempt that works, or one error that says why each did not.
fn first_success<T>(attempts: impl Iterator<Item = Result<T>>) -> Result<T> {
    let (mut kind, mut reasons) = (ErrorKind::Unreachable, Vec::new());
    for attempt in attempts {
        match attempt {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::Unreachable | ErrorKind::OutOfMemory
                ) =>
            {
                if error.kind() == ErrorKind::OutOfMemory {
                    kind = ErrorKind::OutOfMemory;
                }
                reasons.push(error.to_string());
            }
            settled => return settled,
        }
    }
    reasons.sort();
    Err(Error::new(kind, reasons.join("\n")))
}

impl User<'_> {
    fn plan(self, held: &Held<'_>) -> Result<Plan> {
        self.plan_some(held, |_| true)
    }

    fn plan_some(self, held: &Held<'_>, wanted: impl Fn(&State) -> bool) -> Result<Plan> {
        let mut taken = BankSet::of([]);
        let mut homeless = Vec::new();
        for (position, (claim, state)) in held
            .iter()
            .enumerate()
            .filter(|(_, (_, state))| wanted(state))
        {
            let allowed = self.allowed(claim, state)?;
            match state.allocation_on(self.device) {
                Some(home) if allowed.contains(home.bank) && suits(home, claim) => {
                    taken = taken.or(BankSet::of([home.bank]))
                }
                _ => homeless.push((position, claim, state, allowed)),
            }
        }
        // Those with the least choice go first, lest others take their room.
        homeless.sort_by_key(|(_, claim, _, allowed)| {
            (allowed.len(), claim.parameters.first().copied())
        });
        let mut arrivals = Vec::new();
        for (position, claim, state, allowed) in homeless {
            let arrival = if self.can_share(claim, state) {
                Arrival::InPlace
            } else {
                let allocation = self.reserve(claim, allowed, taken)?;
                taken = taken.or(BankSet::of([allocation.bank]));
                Arrival::Reserved(allocation)
            };
            arrivals.push((position, arrival));
        }
        Ok(Plan {
            unit: self.unit.map_or(0, |(_, unit)| unit.index),
            arrivals,
        })
    }

    fn can_share(self, claim: &Claim, state: &State) -> bool {
        self.device.info().shares_host_memory
            && !claim.overwrites
            && match &state.home {
                Home::Host(bytes) => {
                    let alignment = claim.alignment.max(LEAST_SHARED_ALIGNMENT);
                    bytes.as_ptr().addr().is_multiple_of(alignment)
                        && (!claim.writes || bytes.is_exclusive())
                }
                Home::Device(home) => home.device != *self.device,
                // Fresh pages are zero already, and cost nothing until they are touched.
                Home::Nowhere { zeroed } => {
                    *zeroed && claim.root.length <= self.device.info().max_allocation
                }
            }
    }

    fn reserve(self, claim: &Claim, allowed: BankSet, taken: BankSet) -> Result<Allocation> {
        let mut banks: Vec<_> = allowed.iter().rev().collect();
        if self.device.connectivity().spread {
            banks.sort_by_key(|&bank| taken.contains(bank));
        }
        let length = claim.root.length;
        let has_addresses = self.device.info().banks[0].base.is_some();
        for bank in banks {
            match self.device.reserve(bank, length) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && has_addresses => {}
                settled => return settled,
            }
        }
        Err(error!(
            OutOfMemory,
            "{}: no room for its {length} bytes in {}",
            self.subject(claim),
            self.list(allowed)
        ))
    }

    /// The banks where the buffer may be: at least one.
    fn allowed(self, claim: &Claim, state: &State) -> Result<BankSet> {
        let banks = &self.device.info().banks;
        let mut reached = BankSet::of(0..banks.len());
        if let Some((_, unit)) = self.unit {
            reached = claim
                .parameters
                .iter()
                .fold(reached, |set, &index| set.and(unit.reach[index]));
            if reached.len() == 0 {
                let each: Vec<_> = claim
                    .parameters
                    .iter()
                    .map(|&index| self.list(unit.reach[index]))
                    .collect();
                return Err(error!(
                    Unreachable,
                    "{}: one buffer is bound to them all, but no bank is common to {}",
                    self.subject(claim),
                    each.join(" and ")
                ));
            }
        }
        match state.named_bank {
            None => Ok(reached),
            Some(bank) if bank < banks.len() && reached.contains(bank) => Ok(BankSet::of([bank])),
            Some(bank) => {
                let named = banks.get(bank).map_or_else(
                    || format!("bank {bank}, which does not exist"),
                    |bank| bank.tag.clone(),
                );
                Err(error!(
                    Unreachable,
                    "{}: the buffer is tied to {named}; within reach is only {}",
                    self.subject(claim),
                    self.list(reached)
                ))
            }
        }
    }

    fn bytes_to_move(self, held: &Held<'_>) -> usize {
        let must_move = |(claim, state): &(&Claim, &State)| {
            let stays = |home: &Allocation| {
                self.allowed(claim, state)
                    .is_ok_and(|set| set.contains(home.bank))
            };
            state
                .allocation_on(self.device)
                .is_some_and(|home| !stays(home))
        };
        held.iter()
            .filter(must_move)
            .map(|(claim, _)| claim.root.length)
            .sum()
    }

    fn subject(self, claim: &Claim) -> String {
        let device = &self.device.info().name;
        let Some((kernel, unit)) = self.unit else {
            return format!("a buffer on {device}");
        };
        let name = |&index: &usize| format!("`{}`", kernel.signature().parameters[index].name);
        let names: Vec<_> = claim.parameters.iter().map(name).collect();
        let noun = if names.len() == 1 {
            "argument"
        } else {
            "arguments"
        };
        format!(
            "{noun} {} of kernel `{}` (compute unit {} on {device})",
            names.join(" and "),
            kernel.name(),
            unit.name
        )
    }

    fn list(self, set: BankSet) -> String {
        let (banks, uses) = (&self.device.info().banks, self.device.bank_use());
        let describe = |bank: usize| {
            format!(
                "{} ({} bytes free)",
                banks[bank].tag,
                banks[bank].size.saturating_sub(uses[bank].used_bytes)
            )
        };
        set.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}

/// Whether memory in the right bank will also do: borrowed memory may be read-only, or badly aligned.
fn suits(home: &Allocation, claim: &Claim) -> bool {
    let aligned = match &home.backing {
        Backing::Host(bytes) => bytes.as_ptr().addr().is_multiple_of(claim.alignment),
        Backing::Foreign { address, .. } => address.is_multiple_of(claim.alignment as u64),
        Backing::Driver => true,
        #[cfg(unix)]
        Backing::Imported(_) => true,
    };
    aligned && (!claim.writes || home.is_writable())
}
