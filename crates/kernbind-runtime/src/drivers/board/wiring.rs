//! Reading connectivity, in the words of the `[connectivity]` section of a v++ file.

use super::file::repeated;
use crate::connectivity::{BankSet, Connectivity, Port};
use crate::error::{error, fail};
use crate::program::alternatives;
use crate::{BankInfo, Result};

const MOST_UNITS: usize = 1024;

/// Reads `text`. Lines before its first section header count as connectivity.
pub(super) fn parse(text: &str, banks: &[BankInfo]) -> Result<Connectivity> {
    let mut connectivity = Connectivity::default();
    let mut section = None;
    for line in text.lines() {
        let line = line.split('#').next().unwrap_or_default().trim();
        if let Some(header) = line.strip_prefix('[') {
            section = Some(header.trim_end_matches(']').trim());
            continue;
        }
        if line.is_empty() || section.is_some_and(|name| name != "connectivity") {
            continue;
        }
        let (key, value) = line
            .split_once('=')
            .ok_or_else(|| error!(Board, "`{line}` is not of the form key=value"))?;
        let in_line = |cause| error!(Board, "in `{line}`: {cause}");
        match key.trim().trim_start_matches("connectivity.") {
            "nk" => connectivity.units.push(units(value).map_err(in_line)?),
            "sp" => connectivity
                .ports
                .push(port(value, banks).map_err(in_line)?),
            _ => log::info!("ignoring `{line}`: only nk= and sp= affect a board"),
        }
    }
    check_names(&connectivity)?;
    Ok(connectivity)
}

/// `kernel:count[:names]`
fn units(value: &str) -> Result<(String, Vec<String>)> {
    let mut parts = value.splitn(3, ':').map(str::trim);
    let kernel = parts.next().unwrap_or_default();
    let count = parts
        .next()
        .and_then(|count| count.parse().ok())
        .filter(|count| (1..=MOST_UNITS).contains(count));
    let Some(count) = count.filter(|_| !kernel.is_empty()) else {
        fail!(
            Board,
            "write nk=kernel:count or nk=kernel:count:names, with a count from 1 to {MOST_UNITS}"
        );
    };
    let names: Vec<_> = match parts.next() {
        Some(names) => names
            .split(['.', ','])
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect(),
        None => (1..=count)
            .map(|number| format!("{kernel}_{number}"))
            .collect(),
    };
    if names.len() != count {
        fail!(
            Board,
            "there are {} names for {count} compute units",
            names.len()
        );
    }
    Ok((kernel.to_owned(), names))
}

/// `unit.argument:TAG` or `unit.argument:TAG[first:last]`
fn port(value: &str, banks: &[BankInfo]) -> Result<Port> {
    let parts = value
        .split_once(':')
        .and_then(|(port, tags)| Some((port.split_once('.')?, tags.trim())));
    let Some(((unit, argument), tags)) = parts else {
        fail!(Board, "write sp=unit.argument:TAG");
    };
    let find = |tag: &str| {
        banks
            .iter()
            .position(|bank| bank.tag == tag)
            .ok_or_else(|| {
                let known: Vec<_> = banks.iter().map(|bank| bank.tag.as_str()).collect();
                error!(
                    Board,
                    "the device has no bank {tag}; it has {}",
                    known.join(", ")
                )
            })
    };
    // What follows the bracket, as in `HBM[0:3].7.RAMA`, only tunes the hardware's switch.
    let tags = tags
        .split_inclusive(']')
        .next()
        .filter(|_| find(tags).is_err())
        .unwrap_or(tags);
    let range = tags.strip_suffix(']').and_then(|tags| {
        let (family, range) = tags.split_once('[')?;
        let (first, last) = range.split_once(':')?;
        Some((
            family,
            first.trim().parse::<usize>().ok()?,
            last.trim().parse::<usize>().ok()?,
        ))
    });
    let reached = match range {
        Some((_, first, last)) if first > last => fail!(Board, "the range of banks runs backwards"),
        Some((family, first, last)) => (first..=last)
            .map(|index| find(&format!("{family}[{index}]")))
            .collect::<Result<_>>()?,
        None => vec![find(tags)?],
    };
    Ok(Port {
        unit: unit.trim().to_owned(),
        argument: argument.trim().to_owned(),
        banks: BankSet::of(reached),
    })
}

fn check_names(Connectivity { units, ports, .. }: &Connectivity) -> Result<()> {
    let kernels = || units.iter().map(|(kernel, _)| kernel.as_str());
    let names: Vec<_> = units
        .iter()
        .flat_map(|(_, names)| names)
        .map(String::as_str)
        .collect();
    if let Some(kernel) = repeated(kernels()) {
        fail!(Board, "kernel `{kernel}` has two nk= lines");
    }
    if let Some(name) = repeated(names.iter().copied()) {
        fail!(Board, "two compute units are called `{name}`");
    }
    for Port { unit, argument, .. } in ports {
        let is_default = unit
            .strip_suffix("_1")
            .is_some_and(|kernel| kernels().all(|known| known != kernel));
        if !is_default && !names.contains(&unit.as_str()) {
            fail!(
                Board,
                "`sp={unit}.{argument}` names a compute unit that the device lacks; {} (a kernel with no nk= line has one unit, KERNEL_1)",
                alternatives(unit, &names)
            );
        }
    }
    Ok(())
}
