//! Tests a plug-in against the rules of its header. It calls the plug-in directly, so that a fault shows as itself.

mod memory;
mod programs;

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use parking_lot::Mutex;

use super::Board;
use super::abi::Place;
use super::card::Card;
use super::file::BoardFile;
use crate::error::{error, fail};
use crate::{BankInfo, Result};

/// How long one test may take, unless the device has a `timeout`.
const PATIENCE: Duration = Duration::from_secs(120);

const LEAST_PATIENCE: Duration = Duration::from_secs(5);

/// What is being tested, for the message after a crash.
static UNDER_WAY: Mutex<Option<String>> = Mutex::new(None);

/// How one test of one device went.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The device's name.
    pub device: String,
    /// What was tested.
    pub test: &'static str,
    /// What was measured or left out, or else the fault.
    pub outcome: Result<String>,
}

#[derive(Clone)]
struct Subject {
    name: String,
    card: Arc<Card>,
    banks: Vec<BankInfo>,
    patience: Duration,
}

impl Subject {
    fn place(&self, bank: usize, offset: u64) -> Place {
        Place {
            address: self.banks[bank].base.unwrap_or(0) + offset,
            bank: bank as u32,
        }
    }

    fn describe(&self, place: Place) -> String {
        format!(
            "{:#x} in {}",
            place.address, self.banks[place.bank as usize].tag
        )
    }
}

/// It is given the device, and all those of the board.
type Test = fn(&Subject, &[Subject]) -> Result<String>;

const TESTS: [(&str, Test); 9] = [
    ("edges", memory::edges),
    ("addresses", memory::addresses),
    ("odd sizes", memory::odd_sizes),
    ("copies", memory::copies),
    ("fills", memory::fills),
    ("threads", memory::threads),
    ("rates", memory::rates),
    ("kernels", programs::kernels),
    ("errors", programs::errors),
];

pub fn blame() -> Option<String> {
    Some(format!(
        "the plug-in crashed in {}",
        UNDER_WAY.try_lock()?.as_ref()?
    ))
}

impl Board {
    /// Tests each device of the board at `path` that has a plug-in, and overwrites its memory. A hang ends the tests.
    pub fn check(path: &Path, mut report: impl FnMut(Finding)) -> Result<()> {
        let (label, folder) = (
            path.display().to_string(),
            path.parent().unwrap_or(Path::new("")),
        );
        let file = BoardFile::parse(&label, &super::read(path)?)?;
        let plugged = Vec::from_iter(
            file.devices
                .iter()
                .enumerate()
                .filter_map(|(index, entry)| Some((index, entry, entry.plugin.as_ref()?))),
        );
        if plugged.is_empty() {
            fail!(
                Board,
                "{label} has no device with a `plugin`, so there is nothing to test"
            );
        }
        *UNDER_WAY.lock() = Some("opening, listing its kernels or closing".to_owned());
        let wiring = Vec::from_iter(Self::open(path)?.devices.iter().map(programs::wiring));
        let mut subjects = Vec::new();
        for &(index, entry, library) in &plugged {
            let again = |cause| {
                error!(
                    Board,
                    "{} does not open again after `close`: {cause}", entry.name
                )
            };
            let card = Card::open(library, entry, index, folder)
                .map_err(again)?
                .into();
            subjects.push(Subject {
                name: entry.name.clone(),
                card,
                banks: entry.banks()?,
                patience: entry.timeout()?.map_or(PATIENCE, |launch| {
                    launch.saturating_mul(10).saturating_add(LEAST_PATIENCE)
                }),
            });
        }
        for (subject, &(index, ..)) in subjects.iter().zip(&plugged) {
            let mut tell = |test, outcome| {
                report(Finding {
                    device: subject.name.clone(),
                    test,
                    outcome,
                })
            };
            for (name, test) in TESTS {
                *UNDER_WAY.lock() = Some(format!("the test of {name} on {}", subject.name));
                let ((sender, outcome), own, all) =
                    (mpsc::channel(), subject.clone(), subjects.clone());
                std::thread::spawn(move || sender.send(test(&own, &all)));
                match outcome.recv_timeout(subject.patience) {
                    Ok(outcome) => tell(name, outcome),
                    Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {
                        fail!(
                            Driver,
                            "the plug-in hangs in the test of {name} on {}: it took over {:?}, which `timeout` can change",
                            subject.name,
                            subject.patience
                        )
                    }
                }
            }
            tell("wiring", wiring[index].clone());
        }
        *UNDER_WAY.lock() = Some("`close`".to_owned());
        drop(subjects);
        *UNDER_WAY.lock() = None;
        Ok(())
    }
}
