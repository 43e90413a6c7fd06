//! Reading connectivity, in the words of the `[connectivity]` section of a v++ file.

use kernbind_types::text;

use super::file::repeated;
use crate::connectivity::{BankSet, Connectivity, Port};
use crate::error::{error, fail};
use crate::program::alternatives;
use crate::{BankInfo, Result};

const SECTION: &str = "connectivity";
/// The most compute units on a device, `sp=` lines for it, and bytes in a kernel's name.
const MAX_UNITS: usize = 1024;
const MAX_PORTS: usize = 16_384;
const MAX_NAME: usize = 1024;

/// Reads `text`. Lines before its first section header count as connectivity.
pub(super) fn parse(text: &str, banks: &[BankInfo]) -> Result<Connectivity> {
    let mut connectivity = Connectivity::default();
    let mut in_section = true;
    for line in text.lines() {
        let line = line.split('#').next().unwrap_or_default().trim();
        let in_line = |cause| error!(Board, "in `{line}`: {cause}");
        if let Some(header) = line.strip_prefix('[') {
            in_section = is_our_section(header).map_err(in_line)?;
        } else if in_section && !line.is_empty() && !line.starts_with(';') {
            add_line(&mut connectivity, line, banks).map_err(in_line)?;
        }
    }
    check_names(&connectivity)?;
    Ok(connectivity)
}

/// A slip here would leave every argument reaching every bank.
fn is_our_section(header: &str) -> Result<bool> {
    let name = header.split(']').next().unwrap_or_default().trim();
    if name.eq_ignore_ascii_case(SECTION) {
        return Ok(true);
    }
    if text::nearest(name, [SECTION]).is_some() {
        fail!(
            Board,
            "there is no such section; did you mean `[{SECTION}]`?"
        );
    }
    Ok(false)
}

fn add_line(connectivity: &mut Connectivity, line: &str, banks: &[BankInfo]) -> Result<()> {
    let Some((key, value)) = line.split_once('=') else {
        fail!(Board, "this is not of the form key=value");
    };
    let key = key.trim().trim_start_matches('-').to_lowercase();
    let key = key.trim_start_matches("connectivity.");
    if let Some(letter) = line
        .chars()
        .find(|letter| !letter.is_ascii() && !letter.is_alphanumeric())
        && ["nk", "sp"].contains(&key)
    {
        fail!(Board, "`{letter}` is not ASCII; type the line again");
    }
    match key {
        "nk" => {
            connectivity.units.push(units(value)?);
            let counts = connectivity.units.iter().map(|(_, names)| names.len());
            if counts.sum::<usize>() > MAX_UNITS {
                fail!(Board, "a device has at most {MAX_UNITS} compute units");
            }
        }
        "sp" if connectivity.ports.len() == MAX_PORTS => {
            fail!(Board, "a device has at most {MAX_PORTS} sp= lines")
        }
        "sp" => connectivity.ports.push(port(value, banks)?),
        _ => log::info!("ignoring `{line}`: only nk= and sp= affect a board"),
    }
    Ok(())
}

/// `kernel:count[:names]`
fn units(value: &str) -> Result<(String, Vec<String>)> {
    let mut parts = value.splitn(3, ':').map(str::trim);
    let kernel = parts.next().unwrap_or_default();
    let count = parts
        .next()
        .and_then(|count| count.parse().ok())
        .filter(|count| (1..=MAX_UNITS).contains(count));
    let Some(count) = count.filter(|_| (1..=MAX_NAME).contains(&kernel.len())) else {
        fail!(
            Board,
            "write nk=kernel:count or nk=kernel:count:names, with a count from 1 to {MAX_UNITS}"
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
    let is_tuning = |rest: &str| {
        rest.starts_with('.')
            && rest
                .chars()
                .all(|letter| letter == '.' || letter == '_' || letter.is_alphanumeric())
    };
    let tags = match tags.find(']').map(|close| tags.split_at(close + 1)) {
        Some((tags_alone, rest)) if !rest.is_empty() && find(tags).is_err() => {
            if !is_tuning(rest) {
                fail!(
                    Board,
                    "`{rest}` is not understood; give each bank or range a line of its own"
                );
            }
            tags_alone
        }
        _ => tags,
    };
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
