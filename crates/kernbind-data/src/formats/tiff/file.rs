//! An open TIFF, as the `tiff` crate is to see it.
//!
//! The crate refuses palettes and masks, drops the bands beyond RGB, and inverts even floats. It leaves the same
//! samples alone when they are called grey, so those pages are called that as they are read.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek, SeekFrom};

use positioned_io::ReadAt;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::Tag;

use super::{GRAY, INVERTED, MASK, PALETTE, RGB};
use crate::Result;
use crate::directory::Directory;
use crate::medium::{Cursor, Medium};

const PHOTOMETRIC: u16 = 262;
/// More than a directory with every tag that there is.
const DIRECTORY_BYTES: usize = 1 << 12;

pub type Reader = Decoder<Relabelled>;

#[derive(Clone)]
pub struct File {
    pub medium: Medium,
    pub length: u64,
    /// Its first bytes, which say how numbers are stored.
    header: [u8; 4],
    /// Where the photometric interpretations lie that are to read as grey.
    grays: BTreeSet<u64>,
}

pub struct Relabelled {
    file: File,
    cursor: Cursor,
    position: u64,
}

impl File {
    pub fn new(medium: &Medium) -> Result<Self> {
        let mut header = [0; 4];
        medium.read_exact_at(0, &mut header)?;
        Ok(Self {
            medium: medium.clone(),
            length: medium.length()?,
            header,
            grays: BTreeSet::new(),
        })
    }

    pub fn is_big_endian(&self) -> bool {
        self.header[0] == b'M'
    }

    /// A reader on its first page.
    pub fn reader(&self) -> Result<Reader> {
        let mut limits = Limits::default();
        limits.intermediate_buffer_size = self.length as usize;
        limits.ifd_value_size = self.length as usize;
        limits.decoding_buffer_size = limits.decoding_buffer_size.max(self.length as usize);
        let cursor = self.medium.cursor();
        Ok(Decoder::new(Relabelled {
            file: self.clone(),
            cursor,
            position: 0,
        })?
        .with_limits(limits))
    }

    /// Makes the samples of page number `index`, which `reader` is on, come as they are. Returns what they stand for.
    pub fn relabel(&mut self, reader: &mut Reader, index: usize) -> Result<u16> {
        let photometric = reader.get_tag_unsigned(Tag::PhotometricInterpretation)?;
        let samples = reader.find_tag_unsigned(Tag::SamplesPerPixel)?.unwrap_or(1);
        let is_plain = match photometric {
            PALETTE | INVERTED | MASK => false,
            RGB => reader
                .colortype()
                .is_ok_and(|color| color.num_samples() == samples),
            _ => true,
        };
        if let (false, Some(start)) = (is_plain, reader.ifd_pointer()) {
            let mut bytes = vec![0; self.header.len() + DIRECTORY_BYTES];
            bytes[..self.header.len()].copy_from_slice(&self.header);
            self.medium
                .read_at(start.0, &mut bytes[self.header.len()..])?;
            let found = Directory::at(&bytes, self.header.len())
                .and_then(|own| own.find_short(&bytes, PHOTOMETRIC));
            let place = found.map(|at| start.0 + (at - self.header.len()) as u64);
            self.grays.extend(place);
            reader.inner().file.grays.extend(place);
            reader.seek_to_image(index)?;
        }
        Ok(photometric)
    }
}

impl Read for Relabelled {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (start, count) = (self.position, self.cursor.read(bytes)?);
        self.position += count as u64;
        let gray = if self.file.is_big_endian() {
            GRAY.to_be_bytes()
        } else {
            GRAY.to_le_bytes()
        };
        for &place in self
            .file
            .grays
            .range(start.saturating_sub(1)..self.position)
        {
            for (at, byte) in (place..)
                .zip(gray)
                .filter(|(at, _)| (start..self.position).contains(at))
            {
                bytes[(at - start) as usize] = byte;
            }
        }
        Ok(count)
    }
}

impl Seek for Relabelled {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.cursor.seek(to)?;
        Ok(self.position)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        Ok(self.position)
    }
}
