//! The forms in which shaders take data, and the conversions to them and back.
//!
//! Most are storages like any other. The rest, such as a texture of three channels or a struct of mixed types, last
//! only from one shader's step to the next.

use std::fmt::Write as _;
use std::sync::Arc;

use kernbind_lang::{Domain, Encoding, Kernel, Linear, Storage, Write};
use kernbind_plan::{BlockCall, BufferId, Operand, Operation, Task};
use kernbind_types::{Scalar, TextureFormat};

use super::Binder;
use super::value::{Value, ValueId};

#[derive(Clone, PartialEq)]
pub enum Packing {
    /// So many numbers of one type for each element.
    Numbers(Scalar, usize),
    /// Pixels of this format.
    Pixels(TextureFormat),
    /// Structs whose members have 32 bits, and these types.
    Words(Vec<Scalar>),
}

impl Packing {
    /// The storage that has its bytes.
    pub fn storage(&self, size: [usize; 3]) -> Storage {
        Storage::Linear(match *self {
            Self::Numbers(scalar, channels) => Linear::dense(scalar, channels, size),
            Self::Words(ref members) => Linear::dense(Scalar::U32, members.len(), size),
            Self::Pixels(format) => {
                let peak = *format.scalar().integers().end() as u32;
                let encoding = if format.is_normalized() {
                    Encoding::Normalized { peak, shift: 0 }
                } else {
                    Encoding::Plain
                };
                Linear {
                    encoding,
                    ..Linear::dense(format.scalar(), format.channels(), size)
                }
            }
        })
    }

    /// Whether `value` has these bytes now.
    pub fn holds(&self, value: &Value) -> bool {
        // What integers stand for does not change their bytes.
        let plain = |storage| match storage {
            Storage::Linear(
                own @ Linear {
                    encoding: Encoding::Normalized { shift: 0, .. },
                    ..
                },
            ) if !self.is_normalized() => Storage::Linear(Linear {
                encoding: Encoding::Plain,
                ..own
            }),
            other => other,
        };
        match &value.packing {
            Some(own) => own == self,
            None => {
                !matches!(self, Self::Words(_)) && plain(value.storage) == self.storage(value.size)
            }
        }
    }

    fn is_normalized(&self) -> bool {
        matches!(self, Self::Pixels(format) if format.is_normalized())
    }
}

fn tuple(scalar: Scalar, count: usize) -> String {
    format!("{}{count}", scalar.opencl_name())
}

/// The kernel that gives `to` the channels of `from`. Grey fills the colours, and a missing alpha is opaque.
fn channels_kernel(from: &Value, scalar: Scalar, channels: usize) -> String {
    let had = from.channels();
    let is_gray_alpha = had == 2 && from.template.gray_alpha;
    let opaque = match from.linear().map(|own| own.encoding) {
        Some(Encoding::Normalized { peak, .. }) if !scalar.is_float() => peak,
        _ => 1,
    };
    let part = |index: usize| match index {
        3 if is_gray_alpha => "own.y".to_owned(),
        3 if had < 4 => opaque.to_string(),
        _ if had == 1 => "own".to_owned(),
        _ if is_gray_alpha => "own.x".to_owned(),
        _ if index < had => format!("own.s{index}"),
        _ => "0".to_owned(),
    };
    let (parts, [own, new]) = (
        Vec::from_iter((0..channels).map(part)).join(", "),
        [had, channels].map(|count| tuple(scalar, count)),
    );
    format!(
        "#bind volume from {own}\n#bind volume &!to {new}\n@KERNEL {{ @from.type own = @from; @to = (@to.type)({parts}); }}"
    )
}

/// The kernel that turns numbers into `members`, or with `back` the reverse.
fn words_kernel(members: &[Scalar], back: bool) -> String {
    let [numbers, words] = [Scalar::F64, Scalar::U32].map(|scalar| tuple(scalar, members.len()));
    let (from, to) = if back {
        (words, numbers)
    } else {
        (numbers, words)
    };
    let mut text = format!("#bind point from {from}\n#bind point &!to {to}\n@KERNEL {{\n");
    for (index, member) in members.iter().enumerate() {
        let (name, rounding) = (
            member.opencl_name(),
            if member.is_float() { "" } else { "_sat_rte" },
        );
        _ = match back {
            true => writeln!(text, "@to.tuple[{index}] = as_{name}(@from[{index}]);"),
            false => writeln!(
                text,
                "@to.tuple[{index}] = as_uint(convert_{name}{rounding}(@from[{index}]));"
            ),
        };
    }
    text + "}"
}

impl Binder<'_> {
    /// A new buffer with the numbers of value `id` in `packing`.
    pub(super) fn pack(&mut self, id: ValueId, packing: &Packing) -> BufferId {
        self.unpack(id);
        let (value, storage) = (
            self.values[id].clone(),
            packing.storage(self.values[id].size),
        );
        match packing {
            Packing::Words(members) => self.repack(&value, &words_kernel(members, false), storage),
            _ if value.channels() == storage.channels() && !value.template.gray_alpha => {
                self.copy_as(id, storage).buffers[0]
            }
            _ => {
                let seen = if packing.is_normalized() {
                    Scalar::F32
                } else {
                    storage.buffers()[0]
                };
                self.repack(
                    &value,
                    &channels_kernel(&value, seen, storage.channels()),
                    storage,
                )
            }
        }
    }

    /// Gives value `id` the storage that it claims to have.
    pub(super) fn unpack(&mut self, id: ValueId) {
        let Some(packing) = self.values[id].packing.take() else {
            return;
        };
        let (mut packed, storage) = (self.values[id].clone(), self.values[id].storage);
        packed.storage = packing.storage(packed.size);
        let text = match &packing {
            Packing::Words(members) => words_kernel(members, true),
            _ => channels_kernel(&packed, storage.buffers()[0], storage.channels()),
        };
        self.values[id].buffers = vec![self.repack(&packed, &text, storage)];
    }

    pub(super) fn unpack_all(&mut self) {
        Vec::from_iter(self.scope.live())
            .into_iter()
            .for_each(|id| self.unpack(id));
    }

    /// The buffer, in `storage`, that the kernel `text` makes from `from`.
    fn repack(&mut self, from: &Value, text: &str, storage: Storage) -> BufferId {
        let kernel = Kernel::parse("repack", text, &Default::default()).expect("the text is ours");
        let buffers = self.graph.add_storage(&from.name, storage, from.size);
        let mut to = from.clone();
        let (to, domain) = match kernel.bindings[0].kind.is_grid() {
            true => {
                (to.storage, to.buffers) = (Storage::Default(storage.channels()), Vec::new());
                (
                    Operand {
                        write: Write::Fresh(storage),
                        written: buffers.clone(),
                        ..to.operand(1)
                    },
                    Domain::Volume(from.size),
                )
            }
            false => {
                (to.storage, to.buffers) = (storage, buffers.clone());
                (to.operand(1), Domain::Elements(from.count()))
            }
        };
        self.push(Operation::Work(Task::Call(Box::new(BlockCall {
            label: format!("convert {}", from.label()),
            kernel: Arc::new(kernel),
            block: 0,
            operands: vec![Some(from.operand(0)), Some(to)],
            domain,
            site: None,
            parms: Vec::new(),
            tile: None,
        }))));
        buffers[0]
    }
}
