//! File names with `%04d` in them, which number frames or slices.

use std::fs;
use std::path::{Path, PathBuf};

use crate::pending::folder_of;
use crate::{Error, ErrorKind, Result};

/// A pattern for numbered files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sequence {
    pub(crate) pattern: PathBuf,
    before: String,
    digits: usize,
    after: String,
}

impl Sequence {
    /// The pattern in `path`, if its file name has a `%d` or `%0Nd`.
    pub fn parse(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        name.match_indices('%').find_map(|(at, _)| {
            let (width, after) = name[at + 1..].split_once('d')?;
            // `my%20dog.png` and `50%discount.png` are names, not patterns.
            let digits = match width.as_bytes() {
                [] if !after.starts_with(char::is_alphabetic) => 0,
                [b'0', digit @ b'1'..=b'9'] => usize::from(digit - b'0'),
                _ => return None,
            };
            Some(Self {
                pattern: path.to_owned(),
                before: name[..at].to_owned(),
                digits,
                after: after.to_owned(),
            })
        })
    }

    /// The pattern in the name of an input. A file that exists under that very name is no pattern.
    pub fn of_input(path: &Path) -> Option<Self> {
        Self::parse(path).filter(|_| !path.exists())
    }

    /// The files that the input `path` stands for: itself, or those that its pattern matches.
    pub fn expand(path: &Path) -> Result<Vec<PathBuf>> {
        match Self::of_input(path) {
            Some(names) => Ok(names.find()?.into_iter().map(|(_, path)| path).collect()),
            None => Ok(vec![path.to_owned()]),
        }
    }

    /// The name of the file with this number.
    pub fn path(&self, number: usize) -> PathBuf {
        let Self {
            before,
            digits,
            after,
            ..
        } = self;
        self.pattern
            .with_file_name(format!("{before}{number:0digits$}{after}"))
    }

    /// The files that exist, with their numbers, in order. It is an error if there is none.
    pub fn find(&self) -> Result<Vec<(usize, PathBuf)>> {
        let failed = |error| Error::from(error).in_file(&self.pattern);
        let mut files = Vec::new();
        for entry in fs::read_dir(folder_of(&self.pattern)).map_err(failed)? {
            let name = entry.map_err(failed)?.file_name();
            let number = name
                .to_str()
                .and_then(|name| {
                    name.strip_prefix(&self.before)?
                        .strip_suffix(&self.after)?
                        .parse()
                        .ok()
                })
                .filter(|&number| self.path(number).file_name() == Some(&name));
            files.extend(number.map(|number| (number, self.path(number))));
        }
        if files.is_empty() {
            let message = format!(
                "no file has such a name, for example {}",
                self.path(1).display()
            );
            return Err(Error::new(ErrorKind::Io, message).in_file(&self.pattern));
        }
        files.sort();
        Ok(files)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percent_sign_in_a_name_is_not_always_a_pattern() {
        let seventh = |name: &str| Sequence::parse(name.as_ref()).map(|names| names.path(7));
        assert_eq!(
            seventh("50%discount%d.png"),
            Some("50%discount7.png".into())
        );
        assert_eq!(seventh("%03dx.png"), Some("007x.png".into()));
        assert_eq!(seventh("my%20dog.png"), None);
    }
}
