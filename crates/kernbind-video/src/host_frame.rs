//! A frame in host memory, shared with FFmpeg or with a CPU device without a copy.

use std::ptr::NonNull;
use std::sync::Arc;

use kernbind_runtime::{Buffer, Queue};
use kernbind_types::{FrameFormat, FrameLayout, HostBytes, Orientation, Packing};

use crate::ffmpeg::{Picture, Scaler};
use crate::tags::Tags;
use crate::{Error, Frame, Result, Timing, pixel_format};

/// A frame's planes in host memory.
#[derive(Clone, Debug)]
pub struct HostFrame {
    /// How the samples lie.
    pub layout: FrameLayout,
    /// The bytes of each of the layout's planes.
    pub planes: Vec<HostBytes>,
}

/// One plane of a picture, which it keeps alive.
struct PlaneOf {
    _picture: Arc<Picture>,
    bytes: NonNull<[u8]>,
}

// SAFETY: the bytes belong to the picture, which any thread may hold.
unsafe impl Send for PlaneOf {}
// SAFETY: a shared plane is only read.
unsafe impl Sync for PlaneOf {}

impl AsRef<[u8]> for PlaneOf {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the picture holds these bytes, and a decoder never changes a frame it gave out.
        unsafe { self.bytes.as_ref() }
    }
}

impl AsMut<[u8]> for PlaneOf {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: only planes of an exclusive picture are given for writing, and they do not overlap.
        unsafe { self.bytes.as_mut() }
    }
}

/// Where the samples of one component are.
struct Component {
    plane: usize,
    /// The first sample, and the distances to the next in x and y, in samples.
    first: usize,
    step: usize,
    pitch: usize,
    size: [usize; 2],
}

/// Y, U, V and any alpha.
fn components(layout: &FrameLayout) -> Vec<Component> {
    let mut components = Vec::new();
    for (index, plane) in layout.planes().iter().enumerate() {
        components.extend((0..plane.channels).map(|channel| Component {
            plane: index,
            first: channel,
            step: plane.channels,
            pitch: plane.pitch / plane.scalar.size(),
            size: plane.size,
        }));
    }
    components
}

impl HostFrame {
    /// A frame of zeros.
    pub fn zeroed(layout: FrameLayout) -> Result<Self> {
        let planes = layout
            .planes()
            .into_iter()
            .map(|plane| HostBytes::zeroed(plane.bytes()));
        let planes = planes.collect::<std::result::Result<_, _>>()?;
        Ok(Self { layout, planes })
    }

    /// Shares `picture`, which is in host memory as `layout` says. A decoder may still predict
    /// from its frame, so the planes can be written in place only if it has let go of them.
    pub(crate) fn sharing(picture: Picture, layout: FrameLayout) -> Self {
        let (given_up, picture) = (picture.is_exclusive(), Arc::new(picture));
        let share = |(index, plane): (usize, &kernbind_types::PlaneLayout)| {
            let start = NonNull::new(picture.data()[index]).expect("the layout is the picture's");
            let plane = PlaneOf {
                _picture: picture.clone(),
                bytes: NonNull::slice_from_raw_parts(start, plane.bytes()),
            };
            if given_up {
                HostBytes::given(plane)
            } else {
                HostBytes::borrowed(plane)
            }
        };
        let planes = layout.planes().iter().enumerate().map(share).collect();
        Self { layout, planes }
    }

    /// Converts `picture`, which is in host memory and tagged, to the size and samples of `format`.
    pub(crate) fn converting(
        picture: &Picture,
        format: FrameFormat,
        scaler: &mut Scaler,
    ) -> Result<Self> {
        let mut converted = Picture::allocate(pixel_format::planar(&format)?, format.size)?;
        Tags::saying(format.color).apply(&mut converted);
        scaler.convert(picture, &mut converted)?;
        let layout = pixel_format::layout_in_place(&converted, format)
            .expect("the picture was made for the format");
        Ok(Self::sharing(converted, layout))
    }

    /// The frame as FFmpeg wants it, copied only if FFmpeg has no name for its layout.
    pub(crate) fn into_picture(self) -> Result<Picture> {
        let format = self.layout.format;
        let (pixels, frame) = match pixel_format::of_layout(&self.layout) {
            Some(pixels) => (pixels, self),
            None => (pixel_format::planar(&format)?, self.planar()?),
        };
        let mut picture = Picture::shaped(pixels, format.size)?;
        for (index, bytes) in frame.planes.into_iter().enumerate() {
            picture.attach(index, bytes, frame.layout.pitches[index])?;
        }
        Tags::saying(format.color).apply(&mut picture);
        Ok(picture)
    }

    /// Puts the frame on `queue`'s device. A CPU device uses it where it lies.
    pub fn upload(self, queue: &Queue, timing: Timing) -> Result<Frame> {
        Ok(Frame::new(self.layout, self.upload_planes(queue)?, timing))
    }

    pub(crate) fn upload_planes(self, queue: &Queue) -> Result<Vec<Buffer>> {
        self.planes
            .into_iter()
            .map(|bytes| Ok(queue.upload(bytes)?))
            .collect()
    }

    /// The samples of component `index` (Y, U, V, alpha), row by row, whatever the layout.
    pub fn samples(&self, index: usize) -> Vec<u16> {
        let Component {
            plane,
            first,
            step,
            pitch,
            size: [width, height],
        } = components(&self.layout)[index];
        let (bytes, deep) = (&self.planes[plane], self.layout.format.depth > 8);
        let positions =
            (0..height).flat_map(|y| (0..width).map(move |x| first + y * pitch + x * step));
        let sample = |at: usize| match deep {
            true => u16::from_ne_bytes([bytes[2 * at], bytes[2 * at + 1]]) >> self.layout.shift,
            false => bytes[at].into(),
        };
        positions.map(sample).collect()
    }

    /// A copy with a plane for each component and no spare low bits.
    pub(crate) fn planar(&self) -> Result<Self> {
        self.repacked(FrameLayout::aligned(self.layout.format, Packing::Planar, 0))
    }

    /// A copy in `layout`, which has the same samples, and either the same orientation or none.
    pub(crate) fn repacked(&self, layout: FrameLayout) -> Result<Self> {
        let turn = match layout.format.orientation == self.layout.format.orientation {
            true => Orientation::default(),
            false => self.layout.format.orientation,
        };
        let mut copy = Self::zeroed(layout)?;
        for (from, to) in components(&self.layout).iter().zip(&components(&layout)) {
            let (source, target) = (
                &self.planes[from.plane][..],
                copy.planes[to.plane].make_mut()?,
            );
            if layout.format.depth > 8 {
                let words = bytemuck::try_cast_slice(source)
                    .map_err(|_| Error::failed("a frame is misaligned"))?;
                let (down, up) = (self.layout.shift, layout.shift);
                copy_component(
                    (words, from),
                    (bytemuck::cast_slice_mut(target), to),
                    turn,
                    |word: u16| word >> down << up,
                );
            } else {
                copy_component((source, from), (target, to), turn, |byte| byte);
            }
        }
        Ok(copy)
    }
}

fn copy_component<T: Copy>(
    (source, from): (&[T], &Component),
    (target, to): (&mut [T], &Component),
    turn: Orientation,
    convert: impl Fn(T) -> T,
) {
    let [width, height] = to.size;
    for y in 0..height {
        let row = &mut target[to.first + y * to.pitch..];
        if turn == Orientation::default() {
            let samples = source[from.first + y * from.pitch..]
                .iter()
                .step_by(from.step);
            for (slot, sample) in row.iter_mut().step_by(to.step).zip(samples).take(width) {
                *slot = convert(*sample);
            }
            continue;
        }
        for x in 0..width {
            let [stored_x, stored_y] = turn.stored_position([x, y], from.size);
            row[x * to.step] =
                convert(source[from.first + stored_y * from.pitch + stored_x * from.step]);
        }
    }
}
