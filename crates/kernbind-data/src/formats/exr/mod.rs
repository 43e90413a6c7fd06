//! OpenEXR, through the `exr` crate's blocks, which go straight to and from interleaved arrays.

mod read;
mod write;

use std::sync::Arc;

use exr::meta::attribute::{SampleType, Text};
use exr::meta::header::Header;
use kernbind_types::Scalar;
pub use read::read;
pub use write::write;

use crate::Error;

const TYPES: [(Scalar, SampleType); 3] = [
    (Scalar::F32, SampleType::F32),
    (Scalar::F16, SampleType::F16),
    (Scalar::U32, SampleType::U32),
];

/// Where in its file a field lay.
#[derive(Clone, Debug)]
pub struct Tags {
    /// The header of its part, shared with the other fields of that part.
    header: Arc<Header>,
    /// The name that it was read under.
    name: String,
    /// Its channels' names.
    channels: Vec<Text>,
}

impl Tags {
    pub fn has_own_display_window(&self) -> bool {
        self.header.shared_attributes.display_window != self.header.data_window()
    }
}

fn scalar_of(sample: SampleType) -> Scalar {
    TYPES
        .iter()
        .find(|(_, known)| *known == sample)
        .map_or(Scalar::F32, |(scalar, _)| *scalar)
}

impl From<exr::error::Error> for Error {
    fn from(error: exr::error::Error) -> Self {
        match error {
            exr::error::Error::Io(error) => error.into(),
            exr::error::Error::NotSupported(what) => Self::unsupported(format!(
                "this kind of EXR is not supported ({what}); save it as flat RGB with ZIP or PIZ compression"
            )),
            error => Self::damaged(format!("this is not a valid EXR: {error}")),
        }
    }
}
