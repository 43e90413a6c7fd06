//! Finds the crop that an MP4 or MOV file asks players to make, which FFmpeg before 7.1 does not tell.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

/// The fields of a picture's sample description, which come before its boxes.
const DESCRIPTION_BYTES: u64 = 78;

/// The boxes within `bytes` of the file, each with its name and contents.
fn boxes(mut file: &File, mut bytes: Range<u64>) -> impl Iterator<Item = ([u8; 4], Range<u64>)> {
    std::iter::from_fn(move || {
        let mut header = [[0; 4]; 4];
        file.seek(SeekFrom::Start(bytes.start)).ok()?;
        file.read_exact(header.as_flattened_mut()).ok()?;
        let word = |index: usize| u64::from(u32::from_be_bytes(header[index]));
        let (skipped, length) = match word(0) {
            1 => (16, word(2) << 32 | word(3)),
            length => (8, length),
        };
        let contents = bytes.start + skipped..bytes.start.checked_add(length)?;
        bytes.start = contents.end;
        (length >= skipped && contents.end <= bytes.end).then_some((header[1], contents))
    })
}

/// The corner and size of the first clean aperture in the file at `path`, unless that is all of a picture of `size`.
pub fn crop(path: &Path, size: [usize; 2]) -> Option<[[i64; 2]; 2]> {
    let mut file = &File::open(path).ok()?;
    let mut found = vec![0..u64::MAX; 1];
    // A name of `None` is any format's.
    let names = [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd"].map(|name| (Some(name), 0));
    for (name, skipped) in names
        .into_iter()
        .chain([(None, 8), (Some(b"clap"), DESCRIPTION_BYTES)])
    {
        let inner = found
            .iter()
            .flat_map(|outer| boxes(file, outer.start + skipped..outer.end));
        found = inner
            .filter(|(own, _)| name.is_none_or(|name| name == own))
            .map(|(_, bytes)| bytes)
            .collect();
    }
    // Fractions for the width and height, and for how far the centre is from the picture's.
    let mut fractions = [[[0; 4]; 2]; 4];
    file.seek(SeekFrom::Start(found.first()?.start)).ok()?;
    file.read_exact(fractions.as_flattened_mut().as_flattened_mut())
        .ok()?;
    let numbers = fractions
        .map(|pair| pair.map(|bytes| f64::from(i32::from_be_bytes(bytes))))
        .map(|[above, below]| above / below);
    let corner = [0, 1]
        .map(|axis| ((size[axis] as f64 - numbers[axis]) / 2.0 + numbers[2 + axis]).round() as i64);
    let kept = [0, 1].map(|axis| numbers[axis].round() as i64);
    (numbers.iter().all(|number| number.is_finite()) && kept != size.map(|side| side as i64))
        .then_some([corner, kept])
}
