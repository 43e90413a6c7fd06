//! Compressed data.

use std::ffi::c_int;

use super::{check, elements, known, owned, sys};
use crate::{Ratio, Result};

owned!(
    /// One piece of a compressed stream.
    Packet,
    sys::AVPacket,
    sys::av_packet_free
);

impl Packet {
    pub fn empty() -> Result<Self> {
        // SAFETY: a new packet is ours.
        unsafe { Self::own(sys::av_packet_alloc()) }
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let packet = Self::empty()?;
        // SAFETY: on success the packet has room for the bytes.
        unsafe {
            check(sys::av_new_packet(packet.raw(), bytes.len() as c_int))?;
            packet.data.copy_from(bytes.as_ptr(), bytes.len());
        }
        Ok(packet)
    }

    /// Another packet over the same bytes.
    pub fn share(&self) -> Result<Self> {
        // SAFETY: this packet is valid, and the clone is ours.
        unsafe { Self::own(sys::av_packet_clone(self.raw())) }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: a packet holds `size` bytes.
        unsafe { elements(self.data, self.size) }
    }

    pub fn has_flag(&self, flag: c_int) -> bool {
        self.flags & flag != 0
    }

    /// Whether its frame is to come out of the decoder. A hidden one is only predicted from.
    pub fn is_shown(&self) -> bool {
        !self.has_flag(sys::AV_PKT_FLAG_DISCARD)
    }

    pub fn hide(&mut self) {
        self.flags |= sys::AV_PKT_FLAG_DISCARD;
    }

    /// The packet again, hidden and at no time.
    pub fn hidden_copy(&self) -> Result<Self> {
        let mut copy = self.share()?;
        copy.hide();
        (copy.pts, copy.dts) = (sys::AV_NOPTS_VALUE, sys::AV_NOPTS_VALUE);
        Ok(copy)
    }

    /// Whether the codec's headers are replaced from this packet on.
    pub fn brings_new_headers(&self) -> bool {
        // SAFETY: a packet holds `side_data_elems` entries.
        unsafe { elements(self.side_data, self.side_data_elems) }
            .iter()
            .any(|entry| entry.type_ == sys::AV_PKT_DATA_NEW_EXTRADATA)
    }

    /// The tick at which it is decoded, or failing that shown.
    pub fn time(&self) -> Option<i64> {
        known(self.dts).or(known(self.pts))
    }

    /// Moves the packet later by `ticks`.
    pub fn delay(&mut self, ticks: i64) {
        let raw = &mut **self;
        for timestamp in [&mut raw.pts, &mut raw.dts] {
            if known(*timestamp).is_some() {
                *timestamp = timestamp.saturating_add(ticks);
            }
        }
    }

    pub fn rescale(&mut self, from: Ratio, to: Ratio) {
        // SAFETY: the packet is valid.
        unsafe { sys::av_packet_rescale_ts(self.raw(), from.raw(), to.raw()) }
    }
}
