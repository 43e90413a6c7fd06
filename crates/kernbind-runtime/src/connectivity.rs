//! Compute units, and the banks that each of their arguments reaches.

use kernbind_types::{ParameterKind, Signature, text};

use crate::Result;
use crate::driver::Code;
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
    /// The kernels that it names, each with the start of the first line that does.
    pub fn kernels(&self) -> impl Iterator<Item = (&str, String)> {
        let counted = self
            .units
            .iter()
            .map(|(kernel, _)| (kernel.as_str(), format!("nk={kernel}")));
        let is_named = |port: &&Port| {
            self.units
                .iter()
                .any(|(_, names)| names.contains(&port.unit))
        };
        let ports = self.ports.iter().filter(move |port| !is_named(port));
        let single = ports.filter_map(|port| {
            Some((
                port.unit.strip_suffix("_1")?,
                format!("sp={}.{}", port.unit, port.argument),
            ))
        });
        let mut seen = std::collections::HashSet::new();
        counted.chain(single).filter(move |own| seen.insert(own.0))
    }

    /// The compute units of a kernel of `code`, on a device with `banks` banks.
    pub fn units_of(&self, signature: &Signature, code: &Code, banks: usize) -> Result<Vec<Unit>> {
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
            // With how closely the lines that gave it name the argument.
            let mut reach = vec![None::<(u8, BankSet)>; signature.parameters.len()];
            for Port {
                argument, banks, ..
            } in self.ports.iter().filter(|port| port.unit == name)
            {
                let lower = argument.to_lowercase();
                let (named, bundle) = (
                    parameters().position(|parameter| parameter == argument),
                    lower.strip_prefix("m_axi_"),
                );
                let positions = named.map_or_else(
                    || bundle.map_or(Vec::new(), |bundle| members(bundle, signature, code)),
                    |own| vec![own],
                );
                let rank = u8::from(named.is_some()) + u8::from(bundle != Some("gmem"));
                for &position in &positions {
                    reach[position] = match reach[position] {
                        Some((known, earlier)) if known == rank => Some((rank, banks.or(earlier))),
                        Some((known, _)) if known > rank => reach[position],
                        _ => Some((rank, *banks)),
                    };
                }
                if named.is_none() && !positions.is_empty() {
                    let names = Vec::from_iter(
                        positions
                            .iter()
                            .map(|&own| signature.parameters[own].name.as_str()),
                    );
                    log::info!(
                        "`sp={name}.{argument}` is taken to be the port of {}, unless a line names them more closely",
                        names.join(", ")
                    );
                }
                if positions.is_empty() && lower.starts_with("m_axi") {
                    log::warn!(
                        "`sp={name}.{argument}` is ignored, since no argument of `{kernel}` is known to use that port; name the arguments instead"
                    );
                } else if positions.is_empty() {
                    let hint = alternatives(argument, &parameters().collect::<Vec<_>>());
                    fail!(
                        Board,
                        "the board connects `{name}.{argument}`, but kernel `{kernel}` has no such argument; {hint}"
                    );
                }
            }
            let reach = reach
                .into_iter()
                .map(|set| set.map_or(BankSet::of(0..banks), |own| own.1))
                .collect();
            units.push(Unit { name, index, reach });
        }
        Ok(units)
    }
}

/// The positions of the arguments that use the port `m_axi_BUNDLE`: by the source's HLS pragmas, or else by Vitis's usual names.
fn members(bundle: &str, signature: &Signature, code: &Code) -> Vec<usize> {
    let source = match code {
        Code::Source { text, .. } => text.clone(),
        Code::Native(bytes) => text::decode(bytes),
        _ => String::new(),
    };
    let words = |line: &str| {
        Vec::from_iter(
            line.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .filter(|word| !word.is_empty())
                .map(str::to_lowercase),
        )
    };
    let follows = |words: &[String], key: &str| {
        words
            .windows(2)
            .find(|pair| pair[0] == key)
            .map(|pair| pair[1].clone())
    };
    let lines = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .map(words);
    let body = lines
        .skip_while(|line| follows(line, "void") != Some(signature.name.to_lowercase()))
        .skip(1);
    let body = body.take_while(|line| {
        !line
            .iter()
            .any(|word| word.trim_start_matches('_') == "kernel")
    });
    let pragmas = body.filter(|line| {
        line.first().is_some_and(|first| first == "pragma")
            && line.iter().any(|word| word == "m_axi")
    });
    let declared = Vec::from_iter(
        pragmas.filter_map(|line| Some((follows(&line, "port")?, follows(&line, "bundle")?))),
    );

    let pointers = signature.parameters.iter().enumerate().filter(|own| {
        matches!(
            own.1.kind,
            ParameterKind::Global { .. } | ParameterKind::Constant
        )
    });
    let is_member =
        |(count, (position, parameter)): (usize, (usize, &kernbind_types::Parameter))| {
            let name = parameter.name.to_lowercase();
            let usual = || {
                bundle == "gmem"
                    || bundle == name
                    || declared.is_empty() && bundle == format!("gmem{count}")
            };
            declared
                .iter()
                .find(|own| own.0 == name)
                .map_or_else(usual, |own| own.1 == bundle)
                .then_some(position)
        };
    pointers.enumerate().filter_map(is_member).collect()
}
