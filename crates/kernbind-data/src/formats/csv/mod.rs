//! CSV: named columns, or one bare array if there is no header.

mod dialect;
mod read;
mod write;

pub use read::read;
pub use write::write;

use crate::Error;

impl From<csv::Error> for Error {
    fn from(error: csv::Error) -> Self {
        let message = error.to_string();
        match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            _ => Self::damaged(message),
        }
    }
}
