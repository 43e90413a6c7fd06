//! Compute units, and the banks that each of their arguments reaches.

use kernbind_types::Signature;

use crate::Result;
use crate::error::fail;
use crate::program::alternatives;

/// Some of a device's banks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BankSet(u64);

impl BankSet {
    /// The most banks that a device can have.
    pub const CAPACITY: usize = 64;

    pub fn of(banks: impl IntoIterator<Item = usize>) -> Self {
        let known = banks.into_iter().filter(|&bank| bank < Self::CAPACITY);
        Self(known.fold(0, |bits, bank| bits | 1 << bank))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn contains(self, bank: usize) -> bool {
        self.0 >> bank & 1 == 1
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    /// The banks, lowest first.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = usize> {
        (0..(u64::BITS - self.0.leading_zeros()) as usize).filter(move |&bank| self.contains(bank))
    }
}

/// How a device is wired. By default each kernel has one compute unit, which reaches everything.
#[derive(Clone, Debug, Default)]
pub(crate) struct Connectivity {
    /// Kernels, with the names of their compute units.
    pub units: Vec<(String, Vec<String>)>,
    pub ports: Vec<Port>,
    /// Whether a launch's buffers prefer different banks.
    pub spread: bool,
}

/// Banks that one argument of one compute unit reaches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Port {
    pub unit: String,
    pub argument: String,
    pub banks: BankSet,
}

/// One copy of a kernel in the hardware.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub name: String,
    /// Its position among its kernel's units.
    pub index: usize,
    /// The banks that each parameter reaches.
    pub reach: Vec<BankSet>,
}

impl Connectivity {
    /// The compute units of a kernel, on a device with `banks` banks.
    pub fn units_of(&self, signature: &Signature, banks: usize) -> Result<Vec<Unit>> {
        let kernel = &signature.name;
        let names = match self.units.iter().find(|(name, _)| name == kernel) {
            Some((_, names)) => names.clone(),
            None => vec![format!("{kernel}_1")],
        };
        let parameters = || {
            signature
                .parameters
                .iter()
                .map(|parameter| parameter.name.as_str())
        };
        let mut units = Vec::new();
        for (index, name) in names.into_iter().enumerate() {
            let mut reach = vec![None; signature.parameters.len()];
            for Port {
                argument, banks, ..
            } in self.ports.iter().filter(|port| port.unit == name)
            {
                if let Some(position) = parameters().position(|parameter| parameter == argument) {
                    reach[position] =
                        Some(reach[position].map_or(*banks, |earlier| banks.or(earlier)));
                } else if argument.to_lowercase().starts_with("m_axi") {
                    log::warn!(
                        "`sp={name}.{argument}` names an interface, so it is ignored; name the kernel's arguments instead"
                    );
                } else {
                    let hint = alternatives(argument, &parameters().collect::<Vec<_>>());
                    fail!(
                        Board,
                        "the board connects `{name}.{argument}`, but kernel `{kernel}` has no such argument; {hint}"
                    );
                }
            }
            let reach = reach
                .into_iter()
                .map(|set| set.unwrap_or(BankSet::of(0..banks)))
                .collect();
            units.push(Unit { name, index, reach });
        }
        Ok(units)
    }
}
