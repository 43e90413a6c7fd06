//! The storage that a value needs for a binding, and the conversions that get it there.

use kernbind_lang::{Binding, Encoding, Kernel, Kind, Linear, Notation, Storage};
use kernbind_types::Scalar;

use super::Binder;
use crate::plan::Operation;
use crate::plan::expand::Task;
use crate::plan::range::holds;
use crate::plan::value::{Value, ValueId};

/// The narrowest type that holds both what is `stored` and what a kernel writes as `written`.
/// Elements that the kernel leaves alone then keep their values, and iterations do not round.
/// For 64-bit integers there may be none, and a [range check](super::narrowing) makes up for that.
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

impl Binder<'_> {
    /// How `value` should lie while `binding` writes it.
    pub(super) fn working_storage(&self, binding: &Binding, value: &Value) -> Storage {
        if value.is_plane {
            return value.storage;
        }
        let asked = self
            .request
            .settings
            .channels
            .filter(|_| binding.kind == Kind::Layer)
            .unwrap_or(0);
        let widened = if asked > value.channels() {
            binding.value_type.tuple_size_or(0)
        } else {
            0
        };
        let channels = match widened {
            // Grey that becomes colour keeps its alpha.
            3 if value.template.gray_alpha && value.channels() == 2 => 4,
            _ => value.channels().max(widened),
        };
        self.storage_with(binding, value, channels)
    }

    /// How `value` should lie while `binding` writes it, with `channels` channels.
    pub(super) fn storage_with(
        &self,
        binding: &Binding,
        value: &Value,
        channels: usize,
    ) -> Storage {
        let written = binding.value_type.scalar;
        let scalar = value.linear().map_or(written, |stored| {
            holding(stored, written, self.request.target.fp64)
        });
        Storage::Linear(alike(
            value,
            Linear::dense(scalar, channels, value.extent()),
        ))
    }

    /// `storage` for `value`, in a type that also holds what another binding writes as `written`.
    pub(super) fn also_holding(&self, value: &Value, storage: Storage, written: Scalar) -> Storage {
        match storage {
            Storage::Linear(linear) if !value.is_plane && !holds(linear.scalar, written) => {
                let scalar = holding(linear, written, self.request.target.fp64);
                Storage::Linear(alike(
                    value,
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

    /// How `value` must lie for the kernel's own pointers.
    pub(super) fn pointer_storage(
        &self,
        kernel: &Kernel,
        binding: &Binding,
        value: &Value,
    ) -> Storage {
        let lay_out = match binding.kind {
            Kind::Volume if kernel.notation == Notation::Explicit => Linear::bordered,
            Kind::Layer if !kernel.origin_top => Linear::bottom_up,
            _ => Linear::dense,
        };
        let channels = binding.value_type.tuple_size_or(value.channels());
        Storage::Linear(alike(
            value,
            lay_out(binding.value_type.scalar, channels, value.extent()),
        ))
    }

    /// Brings a value into `storage`, if it is not there.
    pub(super) fn convert_in_place(&mut self, id: ValueId, storage: Storage) {
        if self.values[id].storage != storage {
            self.replace_with_copy(id, storage);
        }
    }

    pub(super) fn replace_with_copy(&mut self, id: ValueId, storage: Storage) {
        self.values[id] = self.copy_as(id, storage);
    }

    /// A copy of a value, in `storage` and in buffers of its own.
    pub(super) fn copy_as(&mut self, id: ValueId, storage: Storage) -> Value {
        let source = self.values[id].clone();
        let copy = Value {
            storage,
            buffers: self
                .graph
                .add_storage(&source.name, storage, source.extent()),
            ..source.clone()
        };
        self.push(Operation::Work(Task::Convert(Box::new([
            source,
            copy.clone(),
        ]))));
        copy
    }

    /// A copy of a value that lasts from frame to frame, for a step that must not change it.
    pub(super) fn detach(&mut self, id: ValueId) -> ValueId {
        let copy = self.copy_as(id, self.values[id].storage);
        self.add_value(Value { home: None, ..copy })
    }
}

/// `linear`, with what `value`'s numbers mean where it can still mean that.
fn alike(value: &Value, mut linear: Linear) -> Linear {
    if let Some(Linear {
        encoding: Encoding::Normalized { peak, .. },
        ..
    }) = value.linear().filter(|_| !linear.scalar.is_float())
    {
        linear.encoding = Encoding::Normalized { peak, shift: 0 };
    }
    linear.gray_alpha = value.template.gray_alpha && linear.channels == 2;
    linear
}
