//! The report that `KERNBIND_BOARD_STATS` asks for, printed when the host program exits.

use std::fmt::Write;
use std::sync::OnceLock;
use std::{env, panic, process};

use kernbind_runtime::Device;
use kernbind_types::text::bytes;

use crate::{handle, logger, platform};

/// The process that used the board. A child made by `fork` inherits exit handlers, but is not it.
static OWNER: OnceLock<u32> = OnceLock::new();

/// Arranges for the report, if it is wanted. Only the first call counts.
pub(crate) fn report_at_exit() {
    OWNER.get_or_init(|| {
        if env::var_os("KERNBIND_BOARD_STATS")
            .is_some_and(|value| !value.is_empty() && value != "0")
        {
            // SAFETY: the handler does not unwind, and the C library runs it before unloading us.
            unsafe { libc::atexit(print) };
        }
        process::id()
    });
}

extern "C" fn print() {
    if OWNER.get() == Some(&process::id()) {
        let _ = panic::catch_unwind(|| logger::print(&report()));
    }
}

fn report() -> String {
    let devices = platform::get()
        .into_iter()
        .flat_map(|platform| &platform.devices);
    let mut text: String = devices.map(|device| describe(&device.runtime)).collect();
    let left: Vec<_> = (handle::census().iter())
        .map(|(noun, &count)| counted(count as u64, noun))
        .collect();
    if !left.is_empty() {
        let _ = writeln!(text, "not released: {}", left.join(", "));
    }
    text
}

fn describe(device: &Device) -> String {
    let (info, counters) = (device.info(), device.counters());
    let mut text = format!(
        "{}: {}, {} ({})\n",
        info.name,
        counted(counters.launches, "launch"),
        counted(counters.moves, "move"),
        bytes(counters.moved_bytes)
    );
    let tags = info.banks.iter().map(|bank| bank.tag.chars().count());
    let width = tags.fold("bank".len(), usize::max);
    let mut row = |tag: &str, cells: [String; 5]| {
        let cells = cells.map(|cell| format!("{cell:>12}")).concat();
        let _ = writeln!(text, "  {tag:width$}{cells}");
    };
    let headings = ["size", "peak use", "from host", "to host", "moves in"];
    row("bank", headings.map(str::to_owned));
    for (bank, used) in info.banks.iter().zip(device.bank_use()) {
        let cells = [
            bytes(bank.size),
            bytes(used.peak_bytes),
            bytes(used.uploaded_bytes),
            bytes(used.downloaded_bytes),
            used.moves.to_string(),
        ];
        row(&bank.tag, cells);
    }
    text
}

fn counted(count: u64, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}
