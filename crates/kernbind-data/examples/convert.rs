//! Reads a file, describes it, and writes it in any other formats, with the time that each took.
//!
//! `cargo run --release -p kernbind-data --example convert -- INPUT [OUTPUT]...`
//!
//! An output whose name ends in `.preview.png` gets a preview.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use kernbind_data::{Document, ReadOptions, Result, WriteOptions, describe, preview, read, write};

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let Some((input, outputs)) = paths.split_first() else {
        eprintln!("usage: convert INPUT [OUTPUT]...");
        return ExitCode::from(2);
    };
    let convert = || -> Result<()> {
        let document = timed("read", || read(input, &ReadOptions::default()))?;
        warn(&document.warnings);
        print!("{}", describe(&document));
        if let Some(topology) = &document.topology {
            timed("topo:neighbours", || topology.field("neighbours"))?;
        }
        for output in outputs {
            let name = output.to_string_lossy();
            let document = match name.ends_with(".preview.png") {
                true => Document::new([timed("preview", || preview(&document))?]),
                false => document.clone(),
            };
            warn(&timed(&name, || {
                write(output, &document, &WriteOptions::default())
            })?);
        }
        Ok(())
    };
    convert().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn timed<T>(what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let result = work()?;
    eprintln!("{what}: {:.3} s", start.elapsed().as_secs_f64());
    Ok(result)
}

fn warn(warnings: &[String]) {
    for warning in warnings {
        eprintln!("warning: {warning}");
    }
}
