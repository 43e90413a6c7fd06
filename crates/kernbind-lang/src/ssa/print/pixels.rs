//! Pixels of three or four bytes, moved as one word in each lane. A compiler would shuffle each channel by itself,
//! and is good only at shuffles of words, and of bytes within their sixteen.

use kernbind_types::Scalar;

use super::Printer;
use super::access::{listed, stored};
use super::expression::{converted, type_name};
use crate::ssa::{Memory, Value};

/// So many pixels of three bytes are three whole words.
const GROUP: usize = 4;

impl Printer<'_> {
    /// The type of so many words that start at any byte.
    pub(super) fn words_type(&mut self, count: usize) -> String {
        let ty = format!("kb_words{count}");
        let vector = if count > 1 {
            format!("ext_vector_type({count}), ")
        } else {
            String::new()
        };
        (self.declarations).insert(format!(
            "typedef uint {ty} __attribute__(({vector}aligned(1), may_alias));"
        ));
        ty
    }

    /// The number of `memory` that is `part` numbers into each of `words`.
    pub(super) fn part_of(&self, memory: Memory, words: &str, part: usize) -> String {
        let shift = 8 * part * memory.scalar.size();
        converted(
            &format!("{words} >> {shift}"),
            stored(memory),
            self.dialect.lanes,
        )
    }

    /// `words`, a vector of `count`, with the bytes of each sixteen in the order that `picks` gives.
    fn with_bytes(
        &mut self,
        memory: Memory,
        words: &str,
        count: usize,
        picks: [usize; 16],
    ) -> String {
        let (bytes, ty) = (self.loose_type(memory, 4 * count), self.words_type(count));
        let picks = (0..count / 4).flat_map(|group| picks.map(|pick| 16 * group + pick));
        format!(
            "__builtin_astype(kb_pick(__builtin_astype({words}, {bytes}), {}), {ty})",
            listed(picks)
        )
    }

    /// The bytes at `picks` among so many `pixels` of `channels` at `address`, if they are of one channel.
    pub(super) fn load_channel(
        &mut self,
        memory: Memory,
        address: &str,
        [pixels, channels]: [usize; 2],
        picks: &[usize],
    ) -> Option<String> {
        let channel = picks[0] % channels;
        let suits = memory.scalar.size() == 1
            && (3..=4).contains(&channels)
            && pixels >= 2 * GROUP
            && pixels.is_power_of_two();
        if !suits || picks.iter().any(|pick| pick % channels != channel) {
            return None;
        }
        let ty = self.words_type(pixels * channels / 4);
        let mut words = format!("*{}", self.pointer_to(memory, &ty, address));
        if channels == 3 {
            let spread = (0..pixels).map(|pixel| pixel / GROUP * 3 + (pixel % GROUP).min(2));
            let spread = format!("kb_pick({words}, {})", listed(spread));
            words = self.with_bytes(
                memory,
                &spread,
                pixels,
                std::array::from_fn(|byte| byte / 4 * 3 + byte % 4),
            );
        }
        let picked = format!(
            "kb_pick({words}, {})",
            listed(picks.iter().map(|pick| pick / channels))
        );
        Some(self.part_of(memory, &picked, channel))
    }

    /// The statement that stores the lanes of all `values` at `address` in `order`, if each lane is a pixel.
    pub(super) fn store_pixels(
        &mut self,
        memory: Memory,
        address: &str,
        values: &[Value],
        order: &[usize],
    ) -> Option<String> {
        let (lanes, channels) = (self.dialect.lanes, values.len());
        let is_pixel = |pixel: &[usize]| {
            (0..channels)
                .all(|channel| pixel[channel] == order[channel] / lanes * lanes + pixel[0] % lanes)
        };
        let suits = memory.scalar.size() == 1 && (3..=4).contains(&channels) && lanes >= 2 * GROUP;
        if !suits || !order.chunks(channels).all(is_pixel) {
            return None;
        }
        let shifted = |channel: usize| {
            format!(
                "({} & 255) << {}",
                self.vector(values[order[channel] / lanes]),
                8 * channel
            )
        };
        let words = Vec::from_iter((0..channels).map(shifted)).join(" | ");
        let sequence = order.chunks(channels).map(|pixel| pixel[0] % lanes);
        let mut words = format!(
            "kb_pick(as_{}({words}), {})",
            type_name(Scalar::U32, lanes),
            listed(sequence)
        );
        if channels == 3 {
            let closed = self.with_bytes(
                memory,
                &words,
                lanes,
                std::array::from_fn(|byte| (byte / 3 * 4 + byte % 3).min(15)),
            );
            words = format!(
                "kb_pick({closed}, {})",
                listed((0..lanes).filter(|word| word % GROUP < 3))
            );
        }
        let ty = self.words_type(lanes * channels / 4);
        Some(format!(
            "*{} = {words};",
            self.pointer_to(memory, &ty, address)
        ))
    }
}
