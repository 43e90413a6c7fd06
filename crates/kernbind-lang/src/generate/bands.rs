//! Runs several iterations of a stencil in one pass over memory, on a CPU.
//!
//! This is temporal blocking. Each iteration keeps only a few rows, so it needs proof of how far up
//! and down the kernel reads what it writes.

use kernbind_types::Scalar;

use super::parameter::identifier;
use super::placement::{Linear, Placement, Residence, Storage, Write};
use super::template::Values;
use super::{DeviceCode, Generator, Geometry};
use crate::kernel::{Border, Kernel, Notation};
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
    scalar: Scalar,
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
    pub fn generate_banded(&self, placement: &Placement) -> Result<Result<Banded, Remark>, Error> {
        let plain = Generator::new(self, 0, placement)?;
        let bands = match plain.bands() {
            Ok(bands) => bands,
            Err(remark) => return Ok(Err(remark)),
        };
        let mut placement = placement.clone();
        for alias in plain.aliases(bands.binding) {
            if let Some(place) = &mut placement.places[alias] {
                place.storage = place.storage.residing(Residence::Ring);
                place.write = Write::Fresh(place.storage);
            }
        }
        let mut code = self.generate(0, &placement)?;
        let text = format!(
            "up to {} iterations in one pass, with a stencil radius of {}",
            bands.levels, bands.reach
        );
        code.remarks.insert(
            0,
            self.render(&Remark::applied(SUBJECT, plain.block.span, text)),
        );
        let ring_bytes =
            code.geometry.range[0] * (bands.levels - 1) * bands.ring * bands.scalar.size();
        Ok(Ok(Banded {
            code,
            levels: bands.levels,
            ring_bytes,
        }))
    }
}

impl Generator<'_> {
    /// The binding whose data goes through the rings, its layout, and how many rows away it is read.
    fn banded_stencil(&self) -> Result<(usize, Linear, usize), Remark> {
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
        let mut reach = self.stencil_reach().clamp(1, LONGEST_REACH);
        for footprint in self
            .footprints()
            .iter()
            .filter(|footprint| aliases.contains(&footprint.binding))
        {
            let too_far = || {
                missed(
                    Some(footprint.span),
                    &format!(
                        "this read is not known to stay within {LONGEST_REACH} rows of its element"
                    ),
                )
            };
            reach = reach.max(
                footprint
                    .radius(1)
                    .filter(|&rows| rows <= LONGEST_REACH)
                    .ok_or_else(too_far)?,
            );
            if self.kernel.bindings[footprint.binding].border == Border::Wrap {
                return Err(missed(
                    Some(footprint.span),
                    "this read wraps around the edge",
                ));
            }
        }
        Ok((binding, linear, reach))
    }

    fn bands(&self) -> Result<Bands, Remark> {
        let ([width, height, _], target) = (self.placement.domain.size(), self.placement.target);
        let (binding, linear, reach) = self.banded_stencil()?;
        let missed = |text: &str| Remark::missed(SUBJECT, self.block.span, text);
        if !target.cpu {
            return Err(missed("it is done only on a CPU"));
        }
        if width <= 4 * reach || linear.bytes(self.place(binding).size) < SMALLEST_BYTES {
            return Err(missed("the data is small enough to stay in cache"));
        }
        let ring_rows = (2 * reach + 1).next_power_of_two();
        let ring = ring_rows * linear.strides[1] as usize + RING_SKEW / linear.scalar.size();
        let band = height.div_ceil(target.compute_units);
        let levels = (RING_BYTES / (ring * linear.scalar.size()) + 1)
            .min(band / (BAND_TO_OVERLAP * reach))
            .min(MOST_LEVELS);
        // Where the overlap allows, more bands than cores even out their finishing times.
        let splits = (band / (4 * BAND_TO_OVERLAP * reach * levels.max(1))).clamp(1, 4);
        let bands = Bands {
            binding,
            scalar: linear.scalar,
            reach,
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
    pub(super) fn is_banded(&self, number: usize) -> bool {
        matches!(self.place(number).storage, Storage::Linear(linear) if linear.residence == Residence::Ring)
    }

    /// Sets what `band_row.cl` and `launch_bands.cl` need, if they are to be used.
    pub(super) fn describe_bands(&self, values: &mut Values) -> Option<Geometry> {
        let bands = self
            .bands()
            .ok()
            .filter(|bands| self.is_banded(bands.binding))?;
        let [width, height, _] = self.placement.domain.size();
        let owner = &self.kernel.bindings[bands.binding].name;
        self.describe_vectors(values, self.character());
        values
            .set("OWNER", owner)
            .set("PARAMETER", identifier(owner))
            .set("STORED", bands.scalar.opencl_name())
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
