//! What a kernel learns of a video through parms called `name=BINDING:FACT`, and what it says of one that it writes.

use std::collections::BTreeMap;

use kernbind_lang::{Binding, Storage};
use kernbind_types::{FrameFormat, Matrix, Primaries, Scan, Transfer};

use super::Binder;
use super::matching::Matched;
use super::value::ValueId;
use crate::error::Result;
use crate::pipeline::Call;

/// The values for the parms of `call` that ask about videos. `format_of` gives a binding's, by its number.
pub(super) fn video_facts(
    call: &Call,
    format_of: impl Fn(usize) -> Option<FrameFormat>,
) -> BTreeMap<String, String> {
    let answer = |(parm, owner, fact): (&Binding, usize, &str)| {
        let format = format_of(owner)?;
        let number = match fact {
            "transfer" => match format.color.transfer {
                Transfer::Standard => 0,
                Transfer::Hlg => 1,
                Transfer::Pq => 2,
            },
            "primaries" => match format.color.primaries {
                Primaries::Bt709 => 0,
                Primaries::Bt2020 => 1,
                Primaries::P3 => 2,
            },
            "fields" => match format.scan {
                Scan::Progressive => 0,
                Scan::TopFieldFirst => 1,
                Scan::BottomFieldFirst => 2,
            },
            "peak" => format.peak_nits?,
            _ => return None,
        };
        Some((parm.name.clone(), number.to_string()))
    };
    call.facts().filter_map(answer).collect()
}

impl Matched<'_> {
    /// The size that a parm called `name=BINDING:size` gives binding `number`.
    pub(super) fn size_from_parm(&self, number: usize) -> Result<Option<[usize; 3]>> {
        let mut facts = self.call.facts();
        let Some((parm, ..)) = facts.find(|&(_, owner, fact)| (owner, fact) == (number, "size"))
        else {
            return Ok(None);
        };
        let numbers = self.call.numbers_of(parm).unwrap_or_default();
        let count = parm.value_type.tuple_size_or(1).min(3);
        let side = |axis: usize| {
            numbers
                .get(axis)
                .or(numbers.first())
                .map_or(0, |side| *side as usize)
        };
        let size = [0, 1, 2].map(|axis| if axis < count { side(axis) } else { 1 });
        if size.contains(&0) {
            let name = &parm.name;
            return Err(self.refuse(
                number,
                format!("`{name}` is not a size"),
                format!("give whole numbers above 0, like `-p {name}=640,360`"),
            ));
        }
        Ok(Some(size))
    }
}

impl Binder<'_> {
    /// Takes the word of `binding` for the frames that `id` becomes. If it writes their `planes`, those are what it says.
    pub(super) fn restate(&mut self, id: ValueId, binding: &Binding, planes: bool) {
        let is_stated = binding.progressive || binding.color.is_some();
        let Some(layout) = self.frame_layout(id).filter(|_| is_stated) else {
            return;
        };
        let mut format = layout.format;
        if binding.progressive {
            format.scan = Scan::Progressive;
        }
        if let Some(transfer) = binding.color {
            let primaries = match transfer {
                Transfer::Standard => Primaries::Bt709,
                _ => Primaries::Bt2020,
            };
            format.peak_nits = format
                .peak_nits
                .filter(|_| transfer == format.color.transfer);
            (format.color.transfer, format.color.primaries) = (transfer, primaries);
            if format.color.matrix != Matrix::Rgb {
                format.color.matrix = primaries.matrix();
            }
            if transfer != Transfer::Standard && !planes {
                format.depth = format.depth.max(10);
            }
        }
        let value = &mut self.values[id];
        value.video = Some(layout.holding(format));
        if planes {
            value.storage = Storage::Rgb(layout.holding(format));
        }
    }
}
