//! Moves between the two views of a video frame: one RGB picture, or its planes as stored.

use kernbind_lang::{Binding, Kind, Linear, Notation, Storage};
use kernbind_types::{FrameLayout, Packing};

use super::Binder;
use super::Want;
use super::matching::Matched;
use super::value::{Value, ValueId};
use crate::error::{Error, Result};
use crate::pipeline::{Action, Step};

/// The names that reach a frame's planes, in order.
const PLANES: [&str; 3] = ["Y", "UV", "A"];

fn plane_of(binding: &Binding) -> Option<usize> {
    PLANES
        .iter()
        .position(|name| *name == binding.data)
        .filter(|_| binding.kind == Kind::Layer)
}

/// Whether the first thing that `step` does takes a video as planes.
pub(super) fn needs_planes(step: &Step) -> bool {
    let takes_planes = |step: &Step| match &step.action {
        Action::Group(_) => None,
        Action::Kernel(call) => {
            let kernel = &call.kernel.parsed;
            let is_plane = |binding: &Binding| {
                binding.planes || plane_of(binding).is_some_and(|plane| plane < 2)
            };
            Some(kernel.notation == Notation::Images || kernel.bindings.iter().any(is_plane))
        }
    };
    step.flattened()
        .into_iter()
        .find_map(takes_planes)
        .unwrap_or(false)
}

/// Whether the last result is needed as a video frame, if it is a video's, and in no other form.
pub(super) fn ends_in_frames(wants: &[Want]) -> bool {
    // A preview shows the frames that are written, and else what the kernel computed.
    !matches!(wants, [Want::Preview])
        && wants.iter().all(|want| match want {
            // Samples of another kind are best made from what the kernel computed.
            Want::Frame { name, delivery, .. } => name.is_none() && delivery.depth.is_none(),
            _ => matches!(want, Want::Nothing | Want::Preview),
        })
}

impl Binder<'_> {
    /// The frame that a value would become: like its own video's, or else as an output asks.
    pub(super) fn frame_layout(&self, id: ValueId) -> Option<FrameLayout> {
        let value = &self.values[id];
        let asked = self.request.wants.iter().find_map(|want| match want {
            Want::Frame { format, .. } => Some(FrameLayout::aligned(*format, Packing::Planar, 0)),
            _ => None,
        });
        let is_picture = value.class == kernbind_data::Class::Grid
            && value.size[2] == 1
            && value.channels() <= 4
            && !value.open;
        let layout = value
            .video
            .or(asked)
            .filter(|_| is_picture && value.count() > 0)?;
        Some(layout.resized([value.size[0], value.size[1]]))
    }

    /// Stores a value as the planes of a frame.
    pub(super) fn make_frame(&mut self, id: ValueId) -> Result<FrameLayout> {
        let layout = self.frame_layout(id).ok_or_else(|| {
            let value = &self.values[id];
            Error::binding(format!(
                "a video needs pictures, and `{}` is {}",
                value.name,
                value.describe()
            ))
        })?;
        if self.values[id]
            .video
            .is_some_and(|own| own.format.scan != layout.format.scan)
        {
            self.note("a step changes the height of interlaced video, which mixes its fields; run `deinterlace` before it".to_owned());
        }
        self.convert_in_place(id, Storage::Rgb(layout));
        self.values[id].video = Some(layout);
        Ok(layout)
    }

    /// Data for each plane of a frame, in the frame's own buffers.
    pub(super) fn split(&mut self, frame: ValueId) -> Result<Vec<ValueId>> {
        let layout = self.make_frame(frame)?;
        let whole = self.values[frame].clone();
        let mut buffers = whole.buffers.iter().copied();
        let plane = |index: usize| {
            let storage = Storage::Linear(Linear::of_frame(&layout, index));
            let [width, height] = if index == 1 {
                layout.format.chroma_size()
            } else {
                layout.format.size
            };
            let mut plane = Value::new(
                whole.template.clone().renamed(PLANES[index]),
                [width, height, 1],
                storage,
            );
            plane.buffers = buffers.by_ref().take(storage.buffers().len()).collect();
            (plane.is_plane, plane.input) = (true, whole.input);
            plane
        };
        let planes: Vec<Value> = (0..2 + usize::from(layout.format.alpha))
            .map(plane)
            .collect();
        Ok(planes
            .into_iter()
            .map(|plane| self.add_value(plane))
            .collect())
    }

    /// Gives bindings called `Y`, `UV` and `A` the planes of a video. `input=1` means the second video.
    pub(super) fn match_planes(&mut self, step: &mut Matched) -> Result<()> {
        let bindings = &step.kernel.bindings;
        let takes_planes = bindings
            .iter()
            .any(|binding| plane_of(binding).is_some_and(|plane| plane < 2));
        if !takes_planes || step.kernel.notation != Notation::At {
            return Ok(());
        }
        for (number, binding) in bindings.iter().enumerate() {
            let piped = self.scope.pipe.iter().map(|piped| piped.value);
            let frame = (piped.chain(self.scope.named.iter().copied()))
                .filter(|&id| self.values[id].video.is_some() && self.values[id].home.is_none())
                .nth(binding.input);
            let (Some(plane), Some(frame), None) = (plane_of(binding), frame, step.data[number])
            else {
                continue;
            };
            let known = step.frames.iter().find(|(other, _)| *other == frame);
            let (_, planes) = match known {
                Some(known) => known,
                None => step.frames.push_mut((frame, self.split(frame)?)),
            };
            step.data[number] = planes.get(plane).copied();
        }
        Ok(())
    }

    /// Makes `frame` what its `planes` have become.
    pub(super) fn rejoin(&mut self, frame: ValueId, planes: &[ValueId]) -> Result<()> {
        let (layout, mut buffers) = (self.make_frame(frame)?, Vec::new());
        for (index, &plane) in planes.iter().enumerate() {
            self.convert_in_place(plane, Storage::Linear(Linear::of_frame(&layout, index)));
            buffers.extend(&self.values[plane].buffers);
            if self.values[plane].written {
                self.values[frame].mark_written();
            }
        }
        self.values[frame].buffers = buffers;
        Ok(())
    }

    /// Puts the frames that a step took apart together again. Returns the one that `result` is a plane of.
    pub(super) fn rejoin_planes(
        &mut self,
        step: &Matched,
        result: Option<ValueId>,
    ) -> Result<Option<ValueId>> {
        let mut whole = None;
        for (frame, planes) in &step.frames {
            self.rejoin(*frame, planes)?;
            whole = whole.or(result
                .filter(|result| planes.contains(result))
                .map(|_| *frame));
        }
        Ok(whole)
    }
}
