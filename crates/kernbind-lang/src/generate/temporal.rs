//! Temporal blocking: several iterations of a stencil in one pass over memory, on a CPU.
//!
//! Each work-item takes a band of rows. Each iteration keeps only a few rows, in a ring, so this needs
//! proof of how far up and down the kernel reads what it writes.

use kernbind_types::Scalar;

use super::parameter::identifier;
use super::placement::{Linear, Residence, Storage, Write};
use super::template::Values;
use super::{Generator, Geometry, MultiIteration, Schedule, Stage};
use crate::kernel::{Border, Notation};
use crate::remark::Remark;
use crate::{Error, Span};

const SUBJECT: &str = "temporal blocking";

/// Smaller data stays in cache from one iteration to the next anyway.
const SMALLEST_BYTES: usize = 4 << 20;
/// What one core's rings may take, so that they stay in its own cache.
const RING_BYTES: usize = 640 << 10;
/// Bytes between rings. Were they whole pages apart, each load would seem to clash with the store before it.
const RING_SKEW: usize = 31 * 64;
const MOST_LEVELS: usize = 10;
const LARGEST_RADIUS: usize = 3;
/// A band is at least this many times as tall as the rows that it computes a second time.
const BAND_TO_OVERLAP: usize = 8;

/// How the rows are divided.
struct Bands {
    binding: usize,
    scalar: Scalar,
    radius: usize,
    levels: usize,
    /// Rows in one band.
    height: usize,
    ring_rows: usize,
    /// Numbers in one ring.
    ring: usize,
}

impl Stage {
    /// This with temporal blocking, if it is a stencil on one large picture.
    pub fn temporal_blocking(&self) -> Result<Result<MultiIteration, Remark>, Error> {
        let plain = self.generator()?;
        Ok(plain.bands().map(|bands| {
            let mut stage = self.clone();
            for alias in plain.aliases(bands.binding) {
                if let Some(place) = &mut stage.placement.places[alias] {
                    place.storage = place.storage.residing(Residence::Ring);
                    place.write = Write::Fresh(place.storage);
                }
            }
            let text = format!(
                "up to {} iterations in one pass, with a stencil radius of {}",
                bands.levels, bands.radius
            );
            let work_items = self.placement.domain.size()[1].div_ceil(bands.height);
            MultiIteration {
                schedule: Schedule::TemporalBlocking(stage),
                remark: Remark::applied(SUBJECT, self.span(), text),
                most: bands.levels as u32,
                scratch_bytes: work_items * (bands.levels - 1) * bands.ring * bands.scalar.size(),
            }
        }))
    }
}

impl Generator<'_> {
    /// The binding whose data goes through the rings, its layout, and how many rows away it is read.
    fn blocked_stencil(&self) -> Result<(usize, Linear, usize), Remark> {
        let missed = |span: Option<Span>, text: &str| {
            Remark::missed(SUBJECT, span.or(Some(self.block.span)), text)
        };
        self.obstacle(SUBJECT)?;
        if self.kernel.notation != Notation::At {
            return Err(missed(
                None,
                "a kernel function's pointers have no protection from races",
            ));
        }
        let mut written = (0..self.kernel.bindings.len())
            .filter(|&number| self.owner(number) == number && self.data_usage(number).writes());
        let store = |binding: usize| {
            Some(self.data_usage(binding)).and_then(|usage| {
                usage
                    .writes_indexed
                    .or(usage.writes_raw)
                    .or(usage.writes_own)
            })
        };
        let binding = written
            .next()
            .ok_or_else(|| missed(None, "nothing is written"))?;
        if let Some(second) = written.next() {
            return Err(missed(store(second), "this writes a second binding"));
        }
        let (place, usage) = (self.place(binding), self.data_usage(binding));
        if let Some(span) = usage.writes_indexed.or(usage.raw) {
            return Err(missed(
                Some(span),
                "this reaches the data by index or by pointer",
            ));
        }
        let linear = match place.storage {
            Storage::Linear(linear)
                if place.write == Write::Fresh(place.storage)
                    && place.size[2] == 1
                    && !linear.planar
                    && linear.offset == 0 =>
            {
                linear
            }
            _ => return Err(missed(None, "this is no stencil on one flat grid")),
        };
        let aliases: Vec<usize> = self.aliases(binding).collect();
        if aliases
            .iter()
            .any(|&alias| !self.kernel.bindings[alias].kind.is_grid())
        {
            return Err(missed(None, "this is no stencil on one flat grid"));
        }
        let mut radius = self.stencil_radius().clamp(1, LARGEST_RADIUS);
        for footprint in self
            .footprints()
            .iter()
            .filter(|footprint| aliases.contains(&footprint.binding))
        {
            let too_far = || {
                missed(
                    Some(footprint.span),
                    &format!(
                        "this read is not known to stay within {LARGEST_RADIUS} rows of its element"
                    ),
                )
            };
            radius = radius.max(
                footprint
                    .radius(1)
                    .filter(|&rows| rows <= LARGEST_RADIUS)
                    .ok_or_else(too_far)?,
            );
            if self.kernel.bindings[footprint.binding].border == Border::Wrap {
                return Err(missed(
                    Some(footprint.span),
                    "this read wraps around the edge",
                ));
            }
        }
        Ok((binding, linear, radius))
    }

    fn bands(&self) -> Result<Bands, Remark> {
        let ([width, height, _], target) = (self.placement.domain.size(), self.placement.target);
        let (binding, linear, radius) = self.blocked_stencil()?;
        let missed = |text: &str| Remark::missed(SUBJECT, self.block.span, text);
        if !target.cpu {
            return Err(missed("it is done only on a CPU"));
        }
        if width <= 4 * radius || linear.bytes(self.place(binding).size) < SMALLEST_BYTES {
            return Err(missed("the data is small enough to stay in cache"));
        }
        let ring_rows = (2 * radius + 1).next_power_of_two();
        let ring = ring_rows * linear.strides[1] as usize + RING_SKEW / linear.scalar.size();
        let band = height.div_ceil(target.compute_units);
        let levels = (RING_BYTES / (ring * linear.scalar.size()) + 1)
            .min(band / (BAND_TO_OVERLAP * radius))
            .min(MOST_LEVELS);
        // Where the overlap allows, more bands than cores even out their finishing times.
        let splits = (band / (4 * BAND_TO_OVERLAP * radius * levels.max(1))).clamp(1, 4);
        let bands = Bands {
            binding,
            scalar: linear.scalar,
            radius,
            levels,
            height: band.div_ceil(splits),
            ring_rows,
            ring,
        };
        (levels > 1)
            .then_some(bands)
            .ok_or_else(|| missed("the rows are too long, or too few"))
    }

    /// Whether the data of binding `number` goes through rings.
    pub(super) fn is_in_rings(&self, number: usize) -> bool {
        matches!(self.place(number).storage, Storage::Linear(linear) if linear.residence == Residence::Ring)
    }

    /// Sets what `band_row.cl` and `launch_temporal.cl` need, if they are to be used.
    pub(super) fn describe_bands(&self, values: &mut Values) -> Option<Geometry> {
        let bands = self
            .bands()
            .ok()
            .filter(|bands| self.is_in_rings(bands.binding))?;
        let [width, height, _] = self.placement.domain.size();
        let owner = &self.kernel.bindings[bands.binding].name;
        self.describe_vectors(values, self.traits());
        values
            .set("OWNER", owner)
            .set("PARAMETER", identifier(owner))
            .set("STORED", bands.scalar.opencl_name())
            .set("RADIUS", bands.radius)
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
