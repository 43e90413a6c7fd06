//! How data must lie for the bindings that have it.

use kernbind_types::Scalar;

use super::{Binding, Kernel, Kind, Notation};
use crate::generate::{Encoding, Linear, Storage};

/// Data as a step finds it.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    /// How it lies.
    pub storage: Storage,
    /// The elements in its buffers, which for a list are the entries.
    pub extent: [usize; 3],
    /// What [`Storage::Default`] stands for.
    pub fill: &'a [f64],
    /// Whether two channels of it are grey and alpha.
    pub gray_alpha: bool,
    /// Whether it is a plane of a frame, which keeps its storage.
    pub is_plane: bool,
    /// Whether the device has `double`.
    pub fp64: bool,
}

impl Stored<'_> {
    /// How it should lie while `binding` writes it. A picture widens if more channels were `asked` for.
    pub fn for_writing(self, binding: &Binding, asked: Option<usize>) -> Storage {
        let own = self.storage.channels();
        let widens = binding.kind == Kind::Layer && asked.is_some_and(|asked| asked > own);
        let channels = match binding.value_type.tuple_size_or(0) {
            _ if self.is_plane => return self.storage,
            _ if !widens => own,
            // Grey that becomes colour keeps its alpha.
            3 if self.gray_alpha && own == 2 => 4,
            seen => own.max(seen),
        };
        self.with_channels(binding, channels)
    }

    /// How it should lie while `binding` writes it, with `channels` channels.
    ///
    /// Its type holds both what is stored and what is written, so skipped elements keep their values and iterations
    /// do not round. For 64-bit integers there may be no such type, and the caller must check their range.
    pub fn with_channels(self, binding: &Binding, channels: usize) -> Storage {
        let scalar = match (self.storage, binding.value_type.scalar) {
            (Storage::Linear(stored), written) => stored.scalar.join(written, self.fp64),
            (_, written) => written,
        };
        self.alike(Linear::dense(scalar, channels, self.extent))
    }

    /// `storage`, in a type that also holds what another binding writes as `written`.
    pub fn also_holding(self, storage: Storage, written: Scalar) -> Storage {
        match storage {
            Storage::Linear(linear) if !self.is_plane && !linear.scalar.holds(written) => self
                .alike(Linear {
                    scalar: linear.scalar.join(written, self.fp64),
                    encoding: Encoding::Plain,
                    ..linear
                }),
            _ => storage,
        }
    }

    /// How it must lie for the pointer of `kernel`'s `binding`.
    pub fn for_pointer(self, kernel: &Kernel, binding: &Binding) -> Storage {
        let lay_out = match binding.kind {
            Kind::Volume if kernel.notation == Notation::Explicit => Linear::bordered,
            Kind::Layer if !kernel.origin_top => Linear::bottom_up,
            _ => Linear::dense,
        };
        let channels = binding.value_type.tuple_size_or(self.storage.channels());
        self.alike(lay_out(binding.value_type.scalar, channels, self.extent))
    }

    /// `linear`, with what the numbers mean where they can still mean that.
    fn alike(self, mut linear: Linear) -> Storage {
        if let Storage::Linear(stored) = self.storage
            && let Encoding::Normalized { peak, .. } = stored.encoding
            && !linear.scalar.is_float()
        {
            linear.encoding = Encoding::Normalized { peak, shift: 0 };
        }
        linear.gray_alpha = self.gray_alpha && linear.channels == 2;
        Storage::Linear(linear)
    }
}
