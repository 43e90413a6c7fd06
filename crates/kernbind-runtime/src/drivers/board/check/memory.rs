//! The tests of transfers. Each keeps within the rules, and compares the card with a model on the host.

use std::time::Instant;

use kernbind_types::text;

use super::Subject;
use crate::Result;
use crate::drivers::board::abi::Place;
use crate::error::{error, fail};

/// The bytes of host memory on each side of a transfer, which it must leave alone.
const FENCE: usize = 4096 + 1;
const SIZES: [usize; 14] = [1, 2, 3, 4, 5, 7, 31, 63, 64, 65, 255, 257, 1021, 4097];
const OFFSETS: [usize; 8] = [0, 1, 2, 3, 4, 63, 64, 4093];
/// All those fit in so many bytes.
const AREA: usize = 12 << 10;
const LARGE: u64 = 64 << 20;

/// Bytes that depend on `seed` and on their place.
fn noise(seed: impl std::fmt::Debug, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new()
        .update(format!("{seed:?}").as_bytes())
        .finalize_xof()
        .fill(&mut bytes);
    bytes
}

impl Subject {
    fn write(&self, to: Place, bytes: &[u8]) -> Result<()> {
        let mut fenced = [&[0xa5; FENCE], bytes, &[0xa5; FENCE]].concat();
        // SAFETY: the vector holds the bytes.
        unsafe {
            self.card
                .write(to, fenced[FENCE..].as_mut_ptr(), bytes.len())
        }?;
        if fenced[FENCE..][..bytes.len()] != *bytes {
            fail!(
                Fault,
                "writing {} bytes to {} changed them on the host",
                bytes.len(),
                self.describe(to)
            );
        }
        // A transfer that is still under way will take these.
        std::hint::black_box(&mut fenced).fill(0x5a);
        Ok(())
    }

    /// Fails unless the bytes at `from` are `expected`, as they should be `after` something.
    fn expect(&self, from: Place, expected: &[u8], after: &str) -> Result<()> {
        let (length, place) = (expected.len(), self.describe(from));
        let mut fenced = vec![0xa5; length + 2 * FENCE];
        fenced[FENCE..]
            .iter_mut()
            .zip(expected)
            .for_each(|(own, right)| *own = !right);
        // SAFETY: the vector has room for the bytes.
        unsafe { self.card.read(from, fenced[FENCE..].as_mut_ptr(), length) }?;
        if fenced[..FENCE]
            .iter()
            .chain(&fenced[FENCE + length..])
            .any(|&byte| byte != 0xa5)
        {
            fail!(
                Fault,
                "reading {length} bytes from {place} changed host memory beyond them"
            );
        }
        match fenced[FENCE..]
            .iter()
            .zip(expected)
            .position(|(own, right)| own != right)
        {
            Some(index) => fail!(
                Fault,
                "after {after}, byte {index} of the {length} read from {place} is {:#04x}, not {:#04x}",
                fenced[FENCE + index],
                expected[index]
            ),
            None => Ok(()),
        }
    }

    /// Fills the start of `bank` with noise, and gives its model.
    fn area(&self, bank: usize) -> Result<(Place, Vec<u8>)> {
        let (start, model) = (
            self.place(bank, 0),
            noise(
                (bank, Instant::now()),
                AREA.min(self.banks[bank].size as usize),
            ),
        );
        self.write(start, &model)?;
        self.expect(start, &model, "writing them")?;
        Ok((start, model))
    }
}

/// The offsets and sizes to try within `length` bytes.
fn stretches(length: usize) -> impl Iterator<Item = (usize, usize)> {
    let all = OFFSETS
        .into_iter()
        .flat_map(|offset| SIZES.map(|size| (offset, size)));
    all.filter(move |(offset, size)| offset + size <= length)
}

pub(super) fn edges(own: &Subject, _: &[Subject]) -> Result<String> {
    for (bank, info) in own.banks.iter().enumerate() {
        for size in [4096, 64, 1] {
            for offset in [0, info.size - size] {
                let (place, bytes) = (
                    own.place(bank, offset),
                    noise((bank, offset, size), size as usize),
                );
                own.write(place, &bytes)?;
                own.expect(place, &bytes, "writing them")?;
            }
        }
    }
    Ok(format!(
        "the first and last bytes of {} bank(s)",
        own.banks.len()
    ))
}

/// No two places may be one: as where an address loses bits, or its bank or its card is ignored.
pub(super) fn addresses(own: &Subject, all: &[Subject]) -> Result<String> {
    let stamps = |subject: &Subject| {
        let of_bank = |(bank, info): (usize, &crate::BankInfo)| {
            let powers = (6..63)
                .map(|power| 1 << power)
                .take_while(|offset| offset + 128 <= info.size);
            Vec::from_iter(powers.chain([0, info.size - 64]).map(|offset| {
                (
                    subject.place(bank, offset),
                    noise((&subject.name, bank, offset), 64),
                )
            }))
        };
        Vec::from_iter(subject.banks.iter().enumerate().flat_map(of_bank))
    };
    let others = all.iter().filter(|other| other.name != own.name);
    for subject in [own].into_iter().chain(others) {
        stamps(subject)
            .iter()
            .try_for_each(|(place, bytes)| subject.write(*place, bytes))?;
        let after = format!("writing to other addresses and banks of {}", subject.name);
        stamps(own)
            .iter()
            .try_for_each(|(place, bytes)| own.expect(*place, bytes, &after))?;
    }
    Ok("no two overlap".to_owned())
}

pub(super) fn odd_sizes(own: &Subject, _: &[Subject]) -> Result<String> {
    for bank in 0..own.banks.len() {
        let (start, mut model) = own.area(bank)?;
        for (offset, size) in stretches(model.len()) {
            let (place, bytes) = (start.plus(offset), noise((offset, size), size));
            own.write(place, &bytes)?;
            model[offset..][..size].copy_from_slice(&bytes);
            own.expect(
                start,
                &model,
                &format!("writing {size} bytes to {}", own.describe(place)),
            )?;
            own.expect(place, &bytes, "writing them")?;
        }
    }
    Ok("at any alignment, and their neighbours stay".to_owned())
}

pub(super) fn copies(own: &Subject, _: &[Subject]) -> Result<String> {
    for bank in 0..own.banks.len() {
        // Within the bank, from just before the target; and then from the next bank.
        let (start, mut model) = own.area(bank)?;
        let next = (own.banks.len() > 1)
            .then(|| own.area((bank + 1) % own.banks.len()))
            .transpose()?;
        for (offset, size) in stretches(model.len() / 2) {
            let sources = [(start, model.clone())].into_iter().chain(next.clone());
            for (from, source) in sources.filter(|source| offset + size <= source.1.len()) {
                let (from, to) = (from.plus(offset), start.plus(offset + size));
                own.card.copy(to, from, size)?;
                model[offset + size..][..size].copy_from_slice(&source[offset..][..size]);
                own.expect(
                    start,
                    &model,
                    &format!(
                        "copying {size} bytes from {} to {}",
                        own.describe(from),
                        own.describe(to)
                    ),
                )?;
            }
        }
    }
    Ok("within banks and between them".to_owned())
}

pub(super) fn fills(own: &Subject, _: &[Subject]) -> Result<String> {
    for bank in 0..own.banks.len() {
        let (start, mut model) = own.area(bank)?;
        for (length, count) in (0..8).flat_map(|power| [1, 3, 17].map(|count| (1 << power, count)))
        {
            let (pattern, offset) = (noise((length, count), length), 3 * length);
            own.card
                .fill(start.plus(offset), length * count, &pattern)?;
            model[offset..][..length * count].copy_from_slice(&pattern.repeat(count));
            own.expect(
                start,
                &model,
                &format!(
                    "filling {} with {count} times {length} bytes",
                    own.describe(start.plus(offset))
                ),
            )?;
        }
    }
    Ok("with patterns of 1 to 128 bytes".to_owned())
}

pub(super) fn threads(own: &Subject, _: &[Subject]) -> Result<String> {
    const THREADS: usize = 8;
    let work = |thread: usize| {
        let bank = thread % own.banks.len();
        let share = (own.banks[bank].size as usize / THREADS).min(256 << 10);
        let (place, bytes, start) = (
            own.place(bank, (thread * share) as u64),
            noise(thread, 2 * share),
            Instant::now(),
        );
        (0..)
            .take_while(|&round| round < 8 || start.elapsed().as_millis() < 500)
            .try_for_each(|round: usize| {
                let bytes = &bytes[round % share..][..share];
                own.write(place, bytes)?;
                own.expect(
                    place,
                    bytes,
                    "writing them, while other threads wrote elsewhere",
                )
            })
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|thread| scope.spawn(move || work(thread))));
        threads.into_iter().try_for_each(|thread| {
            thread
                .join()
                .map_err(|_| error!(Fault, "a thread panicked"))?
        })
    })?;
    Ok(format!(
        "{THREADS} of them, {}",
        if own.card.limits.concurrent == 0 {
            "in turn"
        } else {
            "at once"
        }
    ))
}

/// Large transfers, which an engine may have to split, and the time of a small one.
pub(super) fn rates(own: &Subject, _: &[Subject]) -> Result<String> {
    let seconds = |rounds: u32, work: &mut dyn FnMut() -> Result<()>| {
        let start = Instant::now();
        (0..rounds).try_for_each(|_| work())?;
        Ok::<_, crate::Error>(start.elapsed().as_secs_f64() / f64::from(rounds))
    };
    let bank = (0..own.banks.len())
        .max_by_key(|&bank| own.banks[bank].size)
        .unwrap_or(0);
    let (size, start) = (own.banks[bank].size.min(LARGE) as usize, own.place(bank, 0));
    let (mut bytes, half) = (noise("large", size), size / 2);
    own.write(start.plus(1), &bytes[2..])?;
    own.expect(start.plus(1), &bytes[2..], "writing them")?;
    // SAFETY: in each call, the vector has so many bytes.
    let [write, read, small] = unsafe {
        [
            seconds(3, &mut || own.card.write(start, bytes.as_ptr(), size))?,
            seconds(3, &mut || own.card.read(start, bytes.as_mut_ptr(), size))?,
            seconds(100, &mut || own.card.read(start, bytes.as_mut_ptr(), 4))?,
        ]
    };
    let copy = seconds(3, &mut || own.card.copy(start.plus(half), start, half))?;
    own.expect(start.plus(half), &bytes[..half], "copying them")?;
    let fill = seconds(1, &mut || own.card.fill(start, half / 4 * 4, b"fill"))?;
    own.expect(start, &b"fill".repeat(half / 4), "filling them")?;
    let [write, read, copy, fill] =
        [write, read, 2.0 * copy, 2.0 * fill].map(|time| size as f64 / time / 1e9);
    Ok(format!(
        "in GB/s on {}: write {write:.2}, read {read:.2}, copy {copy:.2}, fill {fill:.2}; a read of 4 bytes takes {:.1} µs",
        text::bytes(size as u64),
        small * 1e6
    ))
}
