//! Decodes a video with no kernel, which shows the most that a device's decoders can deliver.
//!
//!     decode FILE [DEVICE] [auto|hardware|software] [SESSIONS] [--checksum]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use kernbind_runtime::Device;
use kernbind_video::{ReadOptions, Reader, Source};

/// Prints the reader's notes, and FFmpeg's own if `VERBOSE` is set.
struct Notes;

impl log::Log for Notes {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        eprintln!("{}", record.args());
    }

    fn flush(&self) {}
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    log::set_logger(&Notes)?;
    log::set_max_level(
        std::env::var_os("VERBOSE").map_or(log::LevelFilter::Info, |_| log::LevelFilter::Debug),
    );
    let mut arguments: Vec<String> = std::env::args().skip(1).collect();
    let mut checksum = arguments
        .pop_if(|last| last == "--checksum")
        .map(|_| DefaultHasher::new());
    let argument = |index: usize| arguments.get(index).map(String::as_str);
    let source = Source::File(argument(0).ok_or("name a video")?.into());
    let mut options = ReadOptions::default();
    options.decoder = argument(2).unwrap_or("auto").parse()?;
    options.sessions = argument(3).map(str::parse).transpose()?;

    let started = Instant::now();
    let mut reader = Reader::open(
        &source,
        &Device::select(argument(1).unwrap_or("auto"))?,
        &options,
    )?;
    let (opening, queue, mut count) = (started.elapsed(), reader.device().queue()?, 0);
    while let Some(frame) = reader.read()? {
        count += 1;
        if count % 3000 == 0 {
            log::debug!("{count} frames after {:.3?}", started.elapsed());
        }
        if let Some(checksum) = &mut checksum {
            let host = frame.download(&queue)?;
            (0..3).for_each(|component| host.samples(component).hash(checksum));
        }
    }
    let rate = f64::from(count) / (started.elapsed() - opening).as_secs_f64();
    let (decoder, parts, uploaded) = (
        reader.info().decoder,
        reader.parts(),
        reader.device().counters().uploaded_bytes,
    );
    println!(
        "{decoder}: {count} frames in {parts} parts, {rate:.0} a second after {opening:.2?} to open, {uploaded} bytes uploaded"
    );
    checksum.inspect(|checksum| println!("checksum {:016x}", checksum.finish()));
    Ok(())
}
