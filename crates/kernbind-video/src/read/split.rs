//! Finds the packets at which a new decoder can take over and give the very same frames.
//!
//! A container's key-frame flag is not enough: it also marks H.264 recovery points and the starts
//! of open groups, whose next frames still predict from earlier ones. So we read the headers.

use crate::ffmpeg::{CodecId, Packet, Parameters, sys};

/// What a packet means for splitting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It needs what came before.
    Inside,
    /// Nothing from here on needs what came before.
    Fresh,
    /// An HEVC clean random access picture: only its leading pictures need what came before.
    Open,
    /// Shown before the random access picture that it follows. A decoder that starts at that
    /// picture leaves out the leading pictures that are `skipped`.
    Leading { skipped: bool },
}

/// Follows one stream's packets.
#[derive(Clone)]
pub struct Splitter {
    pub codec: CodecId,
    is_intra_only: bool,
    /// The bytes in each unit's length field; 0 where start codes part the units.
    length_bytes: usize,
    headers: Vec<u8>,
    /// The parameter sets in force, once the stream has sent one that is not in `headers`.
    sets: Option<Vec<Vec<u8>>>,
    /// The container replaced the headers, which a new decoder would miss.
    headers_replaced: bool,
}

/// What a unit of H.264 or HEVC is.
enum Unit {
    Picture(Role),
    Set { of_sequence: bool },
    Other,
}

impl Splitter {
    pub fn new(parameters: &Parameters) -> Self {
        let (codec, headers) = (parameters.codec(), parameters.headers());
        let length_field = match (codec, headers.first()) {
            (CodecId::H264, Some(1)) => headers.get(4),
            (CodecId::HEVC, Some(1)) => headers.get(21),
            _ => None,
        };
        Self {
            codec,
            is_intra_only: parameters.codec().is_intra_only(),
            length_bytes: length_field.map_or(0, |byte| usize::from(byte & 3) + 1),
            headers: headers.to_vec(),
            sets: None,
            headers_replaced: false,
        }
    }

    /// Whether the stream has sent parameter sets or headers other than the container's.
    pub fn has_changed(&self) -> bool {
        self.headers_replaced || self.sets.is_some()
    }

    /// The role of the stream's next packet.
    pub fn role(&mut self, packet: &Packet) -> Role {
        self.headers_replaced |= packet.brings_new_headers();
        let (key, bytes) = (packet.has_flag(sys::AV_PKT_FLAG_KEY), packet.bytes());
        let fresh = match self.codec {
            _ if self.headers_replaced => false,
            CodecId::H264 | CodecId::HEVC => return self.role_of_units(bytes),
            CodecId::VP8 => key && bytes.first().is_some_and(|byte| byte & 1 == 0),
            CodecId::VP9 => key && bytes.first().is_some_and(|byte| is_vp9_key_frame(*byte)),
            CodecId::AV1 => key && is_av1_key_frame(bytes).unwrap_or(false),
            CodecId::MPEG1VIDEO | CodecId::MPEG2VIDEO => key && starts_closed_group(bytes),
            _ => self.is_intra_only && key,
        };
        if fresh { Role::Fresh } else { Role::Inside }
    }

    /// All that an H.264 or HEVC packet says before its picture.
    pub fn preamble<'a>(&self, packet: &'a Packet) -> Option<Vec<&'a [u8]>> {
        let (rest, length_bytes, mut found) = (packet.bytes(), self.length_bytes, Vec::new());
        let mut units = Units { rest, length_bytes };
        matches!(self.codec, CodecId::H264 | CodecId::HEVC).then_some(())?;
        loop {
            match self.classify(units.advance()?) {
                Unit::Picture(role) => return (role == Role::Fresh).then_some(found),
                _ => found.push(units.take()),
            }
        }
    }

    fn classify(&self, header: u8) -> Unit {
        match (self.codec, header & 31, header >> 1 & 63) {
            (CodecId::H264, 5, _) | (CodecId::HEVC, _, 19 | 20) => Unit::Picture(Role::Fresh),
            (CodecId::HEVC, _, 21) => Unit::Picture(Role::Open),
            (CodecId::HEVC, _, kind @ 6..=9) => Unit::Picture(Role::Leading { skipped: kind >= 8 }),
            (CodecId::H264, 1..=4, _) | (CodecId::HEVC, _, 0..=31) => Unit::Picture(Role::Inside),
            (CodecId::H264, 7, _) | (CodecId::HEVC, _, 33) => Unit::Set { of_sequence: true },
            (CodecId::H264, 8, _) | (CodecId::HEVC, _, 32 | 34) => Unit::Set { of_sequence: false },
            _ => Unit::Other,
        }
    }

    fn role_of_units(&mut self, bytes: &[u8]) -> Role {
        let (mut role, mut carried, mut renewed) = (Role::Inside, Vec::new(), false);
        let mut units = Units {
            rest: bytes,
            length_bytes: self.length_bytes,
        };
        while let Some(header) = units.advance() {
            match self.classify(header) {
                Unit::Picture(of_picture) => {
                    role = of_picture;
                    break;
                }
                Unit::Set { of_sequence } => {
                    let set = units.take();
                    renewed |= of_sequence && !self.sets.iter().flatten().any(|known| known == set);
                    carried.push(set);
                }
                Unit::Other => drop(units.take()),
            }
        }
        let in_headers = |set: &&[u8]| self.headers.windows(set.len()).any(|window| window == *set);
        if self.sets.is_none() && carried.iter().all(in_headers) {
            return role;
        }
        // From here on a decoder can only start at a packet that repeats every set in force.
        let sets = self.sets.get_or_insert_default();
        if renewed {
            sets.clear();
        }
        for set in &carried {
            if !sets.iter().any(|known| known == set) && sets.len() <= MOST_SETS {
                sets.push(set.to_vec());
            }
        }
        let complete = sets.iter().all(|set| carried.contains(&set.as_slice()));
        match role {
            Role::Fresh | Role::Open if !complete => Role::Inside,
            role => role,
        }
    }
}

/// More parameter sets than a packet would ever repeat.
const MOST_SETS: usize = 300;

/// A cursor over the units of a packet. It never scans a picture's data, which is most of the bytes.
struct Units<'a> {
    rest: &'a [u8],
    length_bytes: usize,
}

fn find_start_code(bytes: &[u8]) -> Option<usize> {
    bytes.windows(3).position(|window| window == [0, 0, 1])
}

impl<'a> Units<'a> {
    /// Moves to the next unit, and returns its first byte.
    fn advance(&mut self) -> Option<u8> {
        if self.length_bytes == 0 {
            self.rest = &self.rest[find_start_code(self.rest)? + 3..];
        }
        self.rest.get(self.length_bytes).copied()
    }

    /// The unit moved to, without the zeros that may pad it, and at least one byte long.
    fn take(&mut self) -> &'a [u8] {
        let (field, rest) = self.rest.split_at(self.length_bytes);
        let length = match self.length_bytes {
            0 => find_start_code(rest).unwrap_or(rest.len()),
            _ => field
                .iter()
                .fold(0, |length, byte| length << 8 | usize::from(*byte)),
        };
        let unit;
        (unit, self.rest) = rest.split_at(length.clamp(1, rest.len()));
        &unit[..=unit.iter().rposition(|byte| *byte != 0).unwrap_or(0)]
    }
}

/// After the marker and profile come `show_existing_frame`, `frame_type` and `show_frame`.
fn is_vp9_key_frame(first: u8) -> bool {
    let spare_bits = if first & 0x30 == 0x30 { 0 } else { 1 };
    first >> spare_bits & 0b111 == 0b001
}

/// Whether a sequence header leads to a key frame that is shown at once.
fn is_av1_key_frame(mut bytes: &[u8]) -> Option<bool> {
    let mut has_sequence_header = false;
    loop {
        let header = *bytes.first()?;
        bytes = bytes.get(1 + usize::from(header >> 2 & 1)..)?;
        let length_bytes = bytes.iter().take(4).position(|byte| byte & 0x80 == 0)? + 1;
        let (field, body) = bytes.split_at(length_bytes);
        match header >> 3 & 15 {
            _ if header & 2 == 0 => return None,
            1 => has_sequence_header = true,
            3 | 6 => return Some(has_sequence_header && body.first()? >> 4 == 0b0001),
            _ => {}
        }
        let length = field
            .iter()
            .rfold(0, |length, byte| length << 7 | usize::from(byte & 0x7f));
        bytes = body.get(length..)?;
    }
}

/// Whether an MPEG-1 or MPEG-2 packet has a sequence header and a group marked closed.
fn starts_closed_group(bytes: &[u8]) -> bool {
    let mut has_sequence_header = false;
    let mut units = Units {
        rest: bytes,
        length_bytes: 0,
    };
    loop {
        match units.advance() {
            Some(0xB3) => has_sequence_header = true,
            Some(0xB8) => {
                return has_sequence_header
                    && units.rest.get(4).is_some_and(|byte| byte & 0x40 != 0);
            }
            Some(0x00) | None => return false,
            Some(_) => {}
        }
    }
}
