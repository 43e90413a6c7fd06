//! Programs as bytes, which users keep in files.
//!
//! A binary is a tag, a version, and JSON that holds the source. So it suits any device and any
//! driver, and a part of one is never taken for the whole. Every later release reads version 1.

use serde::{Deserialize, Serialize};

use crate::driver::Code;
use crate::error::{error, fail};
use crate::{Device, Object, Program, Result};

const TAG: &[u8] = b"\x7fkernbind program ";
/// The newest version that we read, and the one that we write.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Contents {
    BuiltIn,
    Source {
        text: String,
        options: String,
    },
    Linked {
        objects: Vec<Object>,
        options: String,
    },
    Unlinked(Unlinked),
}

/// A compiled object, or a library of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unlinked {
    /// The parts.
    pub objects: Vec<Object>,
    /// Whether they were linked as a library.
    pub is_library: bool,
}

impl Contents {
    /// What `binary` holds, if it is one of ours.
    fn decode(binary: &[u8]) -> Result<Option<Self>> {
        let Some(rest) = binary.strip_prefix(TAG) else {
            return Ok(None);
        };
        let damaged = || {
            error!(
                Binary,
                "the program binary is damaged; build it again from its source"
            )
        };
        let (digits, json) =
            rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        match String::from_utf8_lossy(digits).parse::<u32>() {
            Ok(1..=VERSION) => {}
            Ok(0) | Err(_) => return Err(damaged()),
            Ok(version) => fail!(
                Binary,
                "the program binary is of version {version}, and this kernbind reads up to version {VERSION}; \
                 update kernbind, or build the program again from its source"
            ),
        }
        // Hosts often pad a binary with zeros.
        let end = json
            .iter()
            .rposition(|&byte| byte != 0)
            .map_or(0, |last| last + 1);
        serde_json::from_slice(&json[..end])
            .map(Some)
            .map_err(|_| damaged())
    }

    fn encode(&self) -> Vec<u8> {
        let json = serde_json::to_string(self).expect("a program holds only text");
        [TAG, format!("{VERSION} {json}").as_bytes()].concat()
    }
}

impl Device {
    /// Loads what [`Program::binary`] gave, OpenCL C text, or bytes in a plug-in's own format.
    pub fn load(&self, binary: &[u8]) -> Result<Program> {
        match Contents::decode(binary)? {
            None => self.load_code(Code::Native(binary.to_vec())),
            Some(Contents::BuiltIn) => self.built_in(),
            Some(Contents::Source { text, options }) => self.build(&text, &options),
            Some(Contents::Linked { objects, options }) => self.link(&objects, &options),
            Some(Contents::Unlinked(_)) => {
                fail!(Binary, "the binary holds parts that are not linked yet")
            }
        }
    }
}

impl Program {
    /// Bytes that [`Device::load`] turns back into this program.
    ///
    /// They hold the source, but not the files that it includes. The disk cache is what makes
    /// loading them fast.
    pub fn binary(&self) -> Vec<u8> {
        match self.code().clone() {
            Code::Source { text, options } => Contents::Source { text, options }.encode(),
            Code::Linked(objects, options) => Contents::Linked { objects, options }.encode(),
            Code::BuiltIn => Contents::BuiltIn.encode(),
            Code::Native(bytes) => bytes,
            Code::Shader(shader) => bytemuck::cast_slice(&shader.words).to_vec(),
        }
    }
}

impl Unlinked {
    /// The parts in `binary`, or `None` if it is something for [`Device::load`].
    pub fn load(binary: &[u8]) -> Result<Option<Self>> {
        Ok(match Contents::decode(binary)? {
            Some(Contents::Unlinked(parts)) => Some(parts),
            _ => None,
        })
    }

    /// Bytes that [`load`](Self::load) turns back into these parts.
    pub fn binary(&self) -> Vec<u8> {
        Contents::Unlinked(self.clone()).encode()
    }
}
