//! Moves between the two views of a video frame: one RGB picture, or its planes as stored.

use kernbind_lang::{Binding, Kind, Linear, Notation, Storage};
use kernbind_types::{FrameFormat, FrameLayout, Packing};

use super::Want;
use super::datum::{Datum, DatumId};
use super::matching::Matched;
use super::planner::Planner;
use crate::error::{Error, Result};
use crate::pipeline::{Action, Call, Step};
use crate::{Kernel, KernelOptions};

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
        Action::Watermark(_) => Some(true),
        Action::Kernel(call) => {
            let kernel = &call.kernel.parsed;
            let is_plane = |binding| plane_of(binding).is_some_and(|plane| plane < 2);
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
    wants.iter().all(|want| {
        matches!(
            want,
            Want::Frame { name: None, .. } | Want::Nothing | Want::Preview
        )
    })
}

/// `layout` for a picture of this upright size. A size that was asked for is meant in square pixels.
pub(super) fn resized(layout: FrameLayout, upright: [usize; 2]) -> FrameLayout {
    let size = layout.format.orientation.swap(upright);
    match size == layout.format.size {
        true => layout,
        false => FrameLayout::aligned(
            FrameFormat {
                size,
                pixel_aspect: [1, 1],
                ..layout.format
            },
            layout.packing,
            layout.shift,
        ),
    }
}

impl Planner<'_> {
    /// The frame that a datum would become: like its own video's, or else as an output asks.
    pub(super) fn frame_layout(&self, id: DatumId) -> Option<FrameLayout> {
        let datum = &self.data[id];
        let asked = self.wants.iter().find_map(|want| match want {
            Want::Frame { format, .. } => Some(FrameLayout::aligned(*format, Packing::Planar, 0)),
            _ => None,
        });
        let is_picture = datum.class == kernbind_data::Class::Grid
            && datum.size[2] == 1
            && datum.channels() <= 4
            && !datum.open;
        let layout = datum
            .video
            .or(asked)
            .filter(|_| is_picture && datum.count() > 0)?;
        Some(resized(layout, [datum.size[0], datum.size[1]]))
    }

    /// Stores a datum as the planes of a frame.
    pub(super) fn make_frame(&mut self, id: DatumId) -> Result<FrameLayout> {
        let layout = self.frame_layout(id).ok_or_else(|| {
            let datum = &self.data[id];
            Error::binding(format!(
                "a video needs pictures, and `{}` is {}",
                datum.name,
                datum.describe()
            ))
        })?;
        self.convert_in_place(id, Storage::Rgb(layout))?;
        self.data[id].video = Some(layout);
        Ok(layout)
    }

    /// Data for each plane of a frame, in the frame's own buffers.
    pub(super) fn split(&mut self, frame: DatumId) -> Result<Vec<DatumId>> {
        let layout = self.make_frame(frame)?;
        let whole = self.data[frame].clone();
        let mut buffers = whole.buffers.iter().copied();
        let plane = |index: usize| {
            let storage = Storage::Linear(Linear::of_frame(&layout, index));
            let [width, height] = if index == 1 {
                layout.format.chroma_size()
            } else {
                layout.format.size
            };
            let mut plane = Datum::new(
                whole.template.clone().renamed(PLANES[index]),
                [width, height, 1],
                storage,
            );
            plane.buffers = buffers.by_ref().take(storage.buffers().len()).collect();
            (plane.is_plane, plane.input) = (true, whole.input);
            plane
        };
        let planes: Vec<Datum> = (0..2 + usize::from(layout.format.alpha))
            .map(plane)
            .collect();
        Ok(planes
            .into_iter()
            .map(|plane| self.add_datum(plane))
            .collect())
    }

    /// Makes the result a copy of `frame` at another upright size, plane by plane.
    pub(super) fn resize_frame(
        &mut self,
        frame: DatumId,
        [width, height]: [usize; 2],
    ) -> Result<()> {
        let layout = resized(self.make_frame(frame)?, [width, height]);
        if width.saturating_mul(height) > super::domain::MAX_ELEMENTS {
            return Err(Error::usage(format!(
                "{width}×{height} is too large for a frame; ask for a smaller size"
            )));
        }
        self.mark_used(frame);
        let mut scaled = self.data[frame].clone();
        self.held.extend(&scaled.buffers);
        (scaled.size, scaled.storage, scaled.video) =
            ([width, height, 1], Storage::Rgb(layout), Some(layout));
        scaled.buffers = self.allocate(&scaled.name, scaled.storage, scaled.size);
        let scaled = self.add_datum(scaled);

        let source = include_str!("../../kernels/internal/resize-plane.cl");
        let mut call = Call::new(Kernel::with_options(
            "resize-plane.cl",
            source,
            &KernelOptions::default(),
        )?);
        let (
            pipe,
            FrameFormat {
                color, subsampling, ..
            },
        ) = (self.pipe.clone(), layout.format);
        for (index, (from, to)) in self
            .split(frame)?
            .into_iter()
            .zip(self.split(scaled)?)
            .enumerate()
        {
            let at_edge = [color.siting.left, color.siting.top].map(|sited| sited && index == 1);
            let [x, y] = [0, 1].map(|axis| {
                if at_edge[axis] {
                    0.5 / subsampling[axis] as f64
                } else {
                    0.5
                }
            });
            call.parameters
                .insert("position".to_owned(), format!("{x},{y}"));
            self.plan_call(
                "resize to --size",
                &call,
                None,
                false,
                &[("src", from), ("dst", to)],
            )?;
        }
        (self.pipe, self.result) = (pipe, Some(scaled));
        self.data[scaled].mark_written();
        Ok(())
    }

    /// Gives bindings called `Y`, `UV` and `A` the planes of a video. `input=1` means the second video.
    pub(super) fn match_planes(&mut self, step: &mut Matched) -> Result<()> {
        let bindings = &step.kernel.bindings;
        let takes_planes = bindings
            .iter()
            .any(|binding| plane_of(binding).is_some_and(|plane| plane < 2));
        for (number, binding) in bindings
            .iter()
            .enumerate()
            .filter(|_| takes_planes && step.kernel.notation == Notation::At)
        {
            let videos = self
                .pipe
                .iter()
                .map(|piped| piped.datum)
                .chain(self.named.iter().copied());
            let frame = videos
                .filter(|&datum| {
                    self.data[datum].video.is_some() && self.data[datum].home.is_none()
                })
                .nth(binding.input);
            let (Some(plane), Some(frame), None) = (plane_of(binding), frame, step.data[number])
            else {
                continue;
            };
            if step.frames.iter().all(|(other, _)| *other != frame) {
                step.frames.push((frame, self.split(frame)?));
            }
            let planes = step
                .frames
                .iter()
                .find(|(other, _)| *other == frame)
                .map(|(_, planes)| planes);
            step.data[number] = planes.and_then(|planes| planes.get(plane).copied());
        }
        Ok(())
    }

    /// Puts the frames that a step took apart together again. Returns the one that `result` is a plane of.
    pub(super) fn rejoin_planes(
        &mut self,
        step: &Matched,
        result: Option<DatumId>,
    ) -> Result<Option<DatumId>> {
        let mut whole = None;
        for (frame, planes) in &step.frames {
            let layout = self.make_frame(*frame)?;
            for (index, &plane) in planes.iter().enumerate() {
                self.convert_in_place(plane, Storage::Linear(Linear::of_frame(&layout, index)))?;
            }
            self.data[*frame].buffers = planes
                .iter()
                .flat_map(|&plane| self.data[plane].buffers.clone())
                .collect();
            if planes.iter().any(|&plane| self.data[plane].written) {
                self.data[*frame].mark_written();
            }
            whole = whole.or(result
                .filter(|result| planes.contains(result))
                .map(|_| *frame));
        }
        Ok(whole)
    }
}
