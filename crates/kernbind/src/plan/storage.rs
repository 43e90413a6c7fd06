//! Chooses how data should lie for a binding, and plans the conversions that get it there.

use std::sync::Arc;

use kernbind_lang::{
    Binding, Domain, Encoding, Kernel, Kind, Linear, Notation, Options, Storage, Write,
};
use kernbind_types::Scalar;

use super::Operation;
use super::datum::{Datum, DatumId};
use super::launch::{Bound, Request};
use super::parameters::encode;
use super::planner::Planner;
use super::range::holds;
use crate::error::Result;

/// The narrowest type that holds both what is `stored` and what a kernel writes as `written`.
/// Elements that the kernel leaves alone then keep their values, and iterations do not round.
/// For 64-bit integers there may be none, and a [range check](super::range) makes up for that.
fn holding(stored: Linear, written: Scalar, fp64: bool) -> Scalar {
    let width = |scalar: Scalar| scalar.size() * 8 + usize::from(scalar.is_unsigned());
    let (float, integer) = match (stored.scalar.is_float(), written.is_float()) {
        _ if stored.scalar == written => return written,
        (true, true) => {
            return if written.size() > stored.scalar.size() {
                written
            } else {
                stored.scalar
            };
        }
        (false, false) if written == Scalar::U64 || stored.scalar == Scalar::U64 => {
            return Scalar::U64;
        }
        (false, false) => {
            return if width(stored.scalar).max(width(written)) > 32 {
                Scalar::I64
            } else {
                Scalar::I32
            };
        }
        (true, false) => (stored.scalar, written),
        (false, true) => (written, stored.scalar),
    };
    if float == Scalar::F64 || (integer.size() > 2 && fp64) {
        Scalar::F64
    } else {
        Scalar::F32
    }
}

impl Planner<'_> {
    /// How `datum` should lie while `binding` writes it.
    pub(super) fn working_storage(&self, binding: &Binding, datum: &Datum) -> Storage {
        if datum.is_plane {
            return datum.storage;
        }
        let asked = self
            .settings
            .channels
            .filter(|_| binding.kind == Kind::Layer)
            .unwrap_or(0);
        let widened = if asked > datum.channels() {
            binding.value_type.tuple_size_or(0)
        } else {
            0
        };
        let channels = match widened {
            // Grey that becomes colour keeps its alpha.
            3 if datum.template.gray_alpha && datum.channels() == 2 => 4,
            _ => datum.channels().max(widened),
        };
        self.storage_with(binding, datum, channels)
    }

    /// How `datum` should lie while `binding` writes it, with `channels` channels.
    pub(super) fn storage_with(
        &self,
        binding: &Binding,
        datum: &Datum,
        channels: usize,
    ) -> Storage {
        let written = binding.value_type.scalar;
        let scalar = datum
            .linear()
            .map_or(written, |stored| holding(stored, written, self.target.fp64));
        Storage::Linear(alike(
            datum,
            Linear::dense(scalar, channels, datum.extent()),
        ))
    }

    /// `storage` for `datum`, in a type that also holds what another binding writes as `written`.
    pub(super) fn also_holding(&self, datum: &Datum, storage: Storage, written: Scalar) -> Storage {
        match storage {
            Storage::Linear(linear) if !datum.is_plane && !holds(linear.scalar, written) => {
                let scalar = holding(linear, written, self.target.fp64);
                Storage::Linear(alike(
                    datum,
                    Linear {
                        scalar,
                        encoding: Encoding::Plain,
                        ..linear
                    },
                ))
            }
            _ => storage,
        }
    }

    /// How `datum` must lie for the kernel's own pointers.
    pub(super) fn pointer_storage(
        &self,
        kernel: &Kernel,
        binding: &Binding,
        datum: &Datum,
    ) -> Storage {
        let lay_out = match binding.kind {
            Kind::Volume if kernel.notation == Notation::Explicit => Linear::bordered,
            Kind::Layer if !kernel.origin_top => Linear::bottom_up,
            _ => Linear::dense,
        };
        let channels = binding.value_type.tuple_size_or(datum.channels());
        Storage::Linear(alike(
            datum,
            lay_out(binding.value_type.scalar, channels, datum.extent()),
        ))
    }

    /// Brings a datum into `storage`, if it is not there.
    pub(super) fn convert_in_place(&mut self, datum: DatumId, storage: Storage) -> Result<()> {
        if self.data[datum].storage != storage {
            self.replace_with_copy(datum, storage)?;
        }
        Ok(())
    }

    /// Brings a datum into `storage`, in buffers that may be overwritten.
    pub(super) fn make_writable(&mut self, datum: DatumId, storage: Storage) -> Result<()> {
        if self.data[datum].storage != storage || !self.is_owned(datum) {
            self.replace_with_copy(datum, storage)?;
        }
        Ok(())
    }

    pub(super) fn replace_with_copy(&mut self, datum: DatumId, storage: Storage) -> Result<()> {
        self.data[datum] = self.copy_as(datum, storage)?;
        Ok(())
    }

    /// Plans a copy of a datum in `storage`.
    pub(super) fn copy_as(&mut self, id: DatumId, storage: Storage) -> Result<Datum> {
        let source = self.data[id].clone();
        let size = source.extent();
        self.held.extend(&source.buffers);
        let buffers = self.allocate(&source.name, storage, size);
        let copy = Datum {
            storage,
            buffers: buffers.clone(),
            ..source.clone()
        };
        let pattern = match (source.storage, storage) {
            (Storage::Default(_), Storage::Linear(linear))
                if linear.encoding == Encoding::Plain =>
            {
                let is_uniform = source
                    .fill
                    .iter()
                    .all(|number| number.to_bits() == source.fill[0].to_bits());
                let pattern = encode(
                    if is_uniform {
                        &source.fill[..1]
                    } else {
                        &source.fill
                    },
                    linear.scalar,
                );
                Some(pattern).filter(|pattern| {
                    pattern.len().is_power_of_two()
                        && pattern.len() <= 128
                        && (is_uniform || linear.channels == source.fill.len())
                })
            }
            _ => None,
        };
        if size.contains(&0) {
            return Ok(copy);
        } else if let Some(pattern) = pattern {
            self.push(Operation::Fill {
                buffer: buffers[0],
                pattern,
            });
        } else if storage == source.storage {
            self.copy_buffers(&source.buffers, &buffers);
        } else {
            let fill: Vec<String> = source.fill.iter().map(f64::to_string).collect();
            let default = matches!(source.storage, Storage::Default(_))
                .then(|| format!("volume &data float? val={{{}}}", fill.join(",")));
            let kernel = internal(
                "convert",
                include_str!("../../kernels/internal/convert.cl"),
                default,
            )?;
            let flat = Datum {
                size,
                list: None,
                ..source
            };
            let bound = Bound {
                identity: id,
                datum: flat,
                write: Write::Fresh(storage),
                written: buffers,
            };
            self.launch(&Request::internal(
                format!("convert {}", copy.label()),
                &kernel,
                bound,
                Domain::Volume(size),
            ))?;
            self.refresh_border(&copy)?;
        }
        Ok(copy)
    }

    pub(super) fn copy_buffers(&mut self, from: &[super::BufferId], to: &[super::BufferId]) {
        for (&from, &to) in from.iter().zip(to) {
            self.push(Operation::Copy { from, to });
        }
    }

    /// Repeats the edge of a datum in its border, if it has one.
    pub(super) fn refresh_border(&mut self, datum: &Datum) -> Result<()> {
        let Some(linear) = datum.linear().filter(|linear| {
            *linear == Linear::bordered(linear.scalar, linear.channels, datum.size)
                && linear.offset > 0
        }) else {
            return Ok(());
        };
        let binding = format!("volume &data {}?", linear.scalar.opencl_name());
        let kernel = internal(
            "border",
            include_str!("../../kernels/internal/border.cl"),
            Some(binding),
        )?;
        let outer = datum
            .size
            .map(|extent| if extent > 1 { extent + 2 } else { 1 });
        let faces = (0..3)
            .filter(|&axis| datum.size[axis] > 1)
            .map(|axis| [outer[(axis + 1) % 3], outer[(axis + 2) % 3]]);
        let cells = faces.map(|[first, second]| 2 * first * second).sum();
        let bound = Bound {
            identity: 0,
            datum: datum.clone(),
            write: Write::InPlace,
            written: datum.buffers.clone(),
        };
        self.launch(&Request::internal(
            format!("border of {}", datum.label()),
            &kernel,
            bound,
            Domain::Elements(cells),
        ))
    }
}

/// `linear`, with what `datum`'s numbers mean where it can still mean that.
fn alike(datum: &Datum, mut linear: Linear) -> Linear {
    if let Some(Linear {
        encoding: Encoding::Normalized { peak, .. },
        ..
    }) = datum.linear().filter(|_| !linear.scalar.is_float())
    {
        linear.encoding = Encoding::Normalized { peak, shift: 0 };
    }
    linear.gray_alpha = datum.template.gray_alpha && linear.channels == 2;
    linear
}

/// One of the planner's own kernels, with `binding` in place of its own.
fn internal(name: &str, source: &str, binding: Option<String>) -> Result<Arc<Kernel>> {
    let options = Options {
        bindings: binding.into_iter().collect(),
        ..Options::default()
    };
    Ok(Arc::new(Kernel::parse(name, source, &options)?))
}
