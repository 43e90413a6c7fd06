//! Changing tags in place, in the directories that TIFF files and EXIF data are made of.

const SHORT: usize = 3;

/// Where one directory lies among the bytes of a file.
#[derive(Clone, Copy)]
pub(crate) struct Directory {
    first_entry: usize,
    entries: usize,
    /// The bytes in an offset: 4, or 8 in a BigTIFF.
    offset_size: usize,
}

impl Directory {
    pub fn first(file: &[u8]) -> Option<Self> {
        let size = offset_size(file)?;
        Self::at(
            file,
            unsigned(file, size, size).filter(|&start| start != 0)?,
        )
    }

    /// The one at `start`.
    pub fn at(file: &[u8], start: usize) -> Option<Self> {
        let offset_size = offset_size(file)?;
        let count_size = if offset_size == 8 { 8 } else { 2 };
        Some(Self {
            entries: unsigned(file, start, count_size)?.min(u16::MAX.into()),
            first_entry: start + count_size,
            offset_size,
        })
    }

    /// Makes this the last directory.
    pub fn unlink(self, file: &mut [u8]) {
        let link = self.entry(self.entries);
        if let Some(link) = file.get_mut(link..link + self.offset_size) {
            link.fill(0);
        }
    }

    /// Where the value of a 16-bit tag lies, if it is there.
    pub fn find_short(self, file: &[u8], tag: u16) -> Option<usize> {
        let entry = (0..self.entries)
            .map(|index| self.entry(index))
            .find(|&entry| unsigned(file, entry, 2) == Some(tag.into()))
            .filter(|&entry| unsigned(file, entry + 2, 2) == Some(SHORT))?;
        Some(entry + 4 + self.offset_size)
    }

    /// Sets such a tag, and returns its old value.
    pub fn replace_short(self, file: &mut [u8], tag: u16, value: u16) -> Option<u16> {
        let at = self.find_short(file, tag)?;
        let old = unsigned(file, at, 2)?;
        let bytes = if is_big_endian(file) {
            value.to_be_bytes()
        } else {
            value.to_le_bytes()
        };
        file[at..at + 2].copy_from_slice(&bytes);
        Some(old as u16)
    }

    fn entry(self, index: usize) -> usize {
        self.first_entry + index * (4 + 2 * self.offset_size)
    }
}

fn offset_size(file: &[u8]) -> Option<usize> {
    Some(if unsigned(file, 2, 2)? == 43 { 8 } else { 4 })
}

fn is_big_endian(file: &[u8]) -> bool {
    file.starts_with(b"M")
}

fn unsigned(file: &[u8], at: usize, size: usize) -> Option<usize> {
    let bytes = file.get(at..)?.get(..size)?.iter();
    let push = |sum: u64, &byte: &u8| sum << 8 | u64::from(byte);
    let value = if is_big_endian(file) {
        bytes.fold(0, push)
    } else {
        bytes.rev().fold(0, push)
    };
    value.try_into().ok()
}
