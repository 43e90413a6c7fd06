//! Runs several iterations of a stencil in one pass over memory, on a CPU.
//!
//! That needs to know how far the kernel reads. We guess from its text, and the generated code
//! checks every read against the guess, at no cost where the compiler can see through it. If a read
//! goes further, the launch says so and has changed nothing but the spare buffer.

use super::parameter::identifier;
use super::placement::{Placement, Residence, Storage, Write};
use super::template::Values;
use super::{DeviceCode, Generator, Geometry};
use crate::kernel::{Border, Kernel, Notation};

/// Smaller data stays in cache from one iteration to the next anyway.
const SMALLEST_BYTES: usize = 4 << 20;
/// What one core's rings may take, so that they stay in its own cache.
const RING_BYTES: usize = 640 << 10;
/// Bytes between rings. Were they whole pages apart, each load would seem to clash with the store before it.
const RING_SKEW: usize = 31 * 64;
const MOST_LEVELS: usize = 10;
const LONGEST_REACH: usize = 3;
/// A band is at least this many times as tall as the rows that it computes a second time.
const BAND_TO_OVERLAP: usize = 8;

/// Code that runs several iterations at once.
#[derive(Clone, Debug)]
pub struct Banded {
    /// The code, which takes [`Slot::Levels`](super::Slot::Levels) iterations at a time.
    pub code: DeviceCode,
    /// The most that it can take.
    pub levels: usize,
    /// The size of the buffer for [`Slot::Rings`](super::Slot::Rings).
    pub ring_bytes: usize,
}

/// How the rows are divided.
struct Bands {
    binding: usize,
    reach: usize,
    levels: usize,
    /// Rows in one band.
    height: usize,
    ring_rows: usize,
    /// Numbers in one ring.
    ring: usize,
}

impl Kernel {
    /// Code for several iterations of `placement` at once, if the kernel is a stencil on one large picture.
    pub fn generate_banded(&self, placement: &Placement) -> Option<Banded> {
        let plain = Generator::new(self, 0, placement);
        let bands = plain.bands()?;
        let mut placement = placement.clone();
        for alias in plain.aliases(bands.binding) {
            let place = placement.places[alias].as_mut()?;
            place.storage = place
                .storage
                .residing(Residence::Ring { reach: bands.reach });
            place.write = Write::Fresh(place.storage);
        }
        let code = self.generate(0, &placement).ok()?;
        let scalar = *plain.place(bands.binding).storage.buffers().first()?;
        let ring_bytes = code.geometry.range[0] * (bands.levels - 1) * bands.ring * scalar.size();
        Some(Banded {
            code,
            levels: bands.levels,
            ring_bytes,
        })
    }
}

impl Generator<'_> {
    fn bands(&self) -> Option<Bands> {
        let ([width, height, depth], target) =
            (self.placement.domain.size(), self.placement.target);
        let is_simple = self.kernel.notation == Notation::At
            && self.kernel.blocks.len() == 1
            && !self.block.grouped;
        let numbers = 0..self.kernel.bindings.len();
        let mut written = numbers
            .filter(|&number| self.owner(number) == number && self.data_usage(number).writes());
        let (Some(binding), None) = (written.next(), written.next()) else {
            return None;
        };
        let place = self.place(binding);
        let Storage::Linear(linear) = place.storage else {
            return None;
        };
        let reach = self.stencil_reach();
        let wraps = self
            .aliases(binding)
            .any(|alias| self.kernel.bindings[alias].border == Border::Wrap);
        let is_stencil = place.write == Write::Fresh(place.storage)
            && (1..=LONGEST_REACH).contains(&reach)
            && !wraps;
        let is_large =
            depth == 1 && width > 4 * reach && linear.bytes(place.size) >= SMALLEST_BYTES;
        let is_plain = !linear.planar && linear.offset == 0 && !self.has_side_effects();
        if !(target.cpu && self.optimizes() && is_simple && is_stencil && is_large && is_plain) {
            return None;
        }
        let ring_rows = (2 * reach + 1).next_power_of_two();
        let ring = ring_rows * linear.strides[1] as usize + RING_SKEW / linear.scalar.size();
        let band = height.div_ceil(target.compute_units);
        let levels = (RING_BYTES / (ring * linear.scalar.size()) + 1)
            .min(band / (BAND_TO_OVERLAP * reach))
            .min(MOST_LEVELS);
        // Where the overlap allows, more bands than cores even out their finishing times.
        let splits = (band / (4 * BAND_TO_OVERLAP * reach * levels.max(1))).clamp(1, 4);
        (levels > 1).then_some(Bands {
            binding,
            reach,
            levels,
            height: band.div_ceil(splits),
            ring_rows,
            ring,
        })
    }

    /// Whether the data of binding `number` goes through rings.
    pub(super) fn is_banded(&self, number: usize) -> bool {
        matches!(self.place(number).storage, Storage::Linear(linear) if matches!(linear.residence, Residence::Ring { .. }))
    }

    /// Sets what `band_row.cl` and `launch_bands.cl` need, if they are to be used.
    pub(super) fn describe_bands(&self, values: &mut Values) -> Option<Geometry> {
        let bands = self.bands().filter(|bands| self.is_banded(bands.binding))?;
        let [width, height, _] = self.placement.domain.size();
        let owner = &self.kernel.bindings[bands.binding].name;
        self.describe_vectors(values, self.character());
        values
            .set("OWNER", owner)
            .set("PARAMETER", identifier(owner))
            .set(
                "STORED",
                self.place(bands.binding)
                    .storage
                    .buffers()
                    .first()?
                    .opencl_name(),
            )
            .set("REACH", bands.reach)
            .set("BAND", bands.height)
            .set("RINGROWS", bands.ring_rows)
            .set("RINGS", format!("{}L", bands.levels - 1))
            .set("RING", bands.ring);
        Some(Geometry::line(
            height.div_ceil(bands.height),
            1,
            bands.height * width,
        ))
    }
}
