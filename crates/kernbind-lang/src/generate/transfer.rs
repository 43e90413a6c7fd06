//! The statements that move one element between a binding's type and its storage.

use kernbind_types::Scalar;

use super::general::Sizes;
use super::number::{Memory, arithmetic, literal, type_name};
use super::placement::{Encoding, Linear, Storage};
use crate::kernel::{Binding, is_vector_size};

/// One side of a binding's data: what is read, or what is written.
pub(super) struct Side<'a> {
    pub binding: &'a Binding,
    /// The name of the first binding of this data, which its fields in the context carry.
    pub owner: &'a str,
    pub storage: Storage,
    pub size: [usize; 3],
    pub sizes: Sizes<'a>,
    pub written: bool,
    /// Whether indices need 64 bits.
    pub wide: bool,
}

impl Side<'_> {
    fn pointer(&self) -> String {
        match self.storage {
            _ if !self.written => format!("kb->{}_read", self.owner),
            Storage::Rgb(_) => format!("kb->{}_pixel", self.owner),
            _ => format!("kb->{}_write", self.owner),
        }
    }

    /// How the numbers lie. A frame is written through one pixel of floats in the context.
    fn linear(&self) -> Option<Linear> {
        match self.storage {
            Storage::Linear(linear) => Some(linear),
            Storage::Rgb(_) if self.written => Some(Linear {
                strides: [0; 3],
                ..Linear::dense(Scalar::F32, self.storage.channels(), [1; 3])
            }),
            Storage::Rgb(_) | Storage::Default(_) => None,
        }
    }

    fn with_memory(&self, write: impl FnOnce(Memory) -> String) -> Option<String> {
        Some(write(Memory {
            pointer: &self.pointer(),
            first_plane: 0,
            linear: self.linear()?,
        }))
    }

    /// The statement that finds element (x, y, z), and keeps what it found in `variable`.
    fn locate(&self, variable: &str) -> Option<String> {
        if matches!(self.storage, Storage::Rgb(_)) && !self.written {
            return Some(format!(
                "const float4 {variable} = at_{}_rgb(kb, x, y);",
                self.binding.name
            ));
        }
        let index_type = if self.wide { "long" } else { "int" };
        self.with_memory(|memory| {
            let position = ["x", "y", "z"];
            let index = (self.sizes.index(memory.linear, self.size, position))
                .unwrap_or_else(|| memory.index(position, self.size, self.wide));
            format!("const {index_type} {variable} = {index};")
        })
    }

    /// One channel of the element that `variable` found.
    pub fn channel(&self, variable: &str, channel: usize, wanted: Scalar) -> String {
        self.with_memory(|memory| memory.load(variable, channel, wanted))
            .unwrap_or_else(|| match self.storage {
                Storage::Rgb(layout) if !wanted.is_float() => {
                    format!(
                        "({})({variable}.s{channel} * {} + 0.5f)",
                        wanted.opencl_name(),
                        layout.format.peak()
                    )
                }
                Storage::Rgb(_) => format!("{variable}.s{channel}"),
                _ => literal(
                    self.binding.default_components(self.storage.channels())[channel],
                    wanted,
                ),
            })
    }

    fn tuple_size(&self) -> usize {
        self.binding
            .value_type
            .tuple_size_or(self.storage.channels())
    }

    fn is_gray_alpha(&self) -> bool {
        self.linear().is_some_and(|linear| linear.gray_alpha) && self.tuple_size() > 2
    }

    /// The body of a function that returns element (x, y, z) as the binding's type.
    pub fn load(&self) -> Vec<String> {
        let (scalar, size) = (
            arithmetic(self.binding.value_type.scalar),
            self.tuple_size(),
        );
        let component = |component: usize| match self.storage.channels() {
            1 => self.channel("at", 0, scalar),
            _ if self.is_gray_alpha() => self.channel("at", component / 3, scalar),
            channels if component < channels => self.channel("at", component, scalar),
            _ => literal((component == 3).into(), scalar),
        };
        let components: Vec<String> = (0..size).take(16).map(component).collect();
        let value = match size {
            1 => components.join(""),
            _ => format!("({})({})", type_name(scalar, size), components.join(", ")),
        };
        self.locate("at")
            .into_iter()
            .chain([format!("return {value};")])
            .collect()
    }

    /// Which component of a value goes into each channel.
    fn sources(&self) -> impl Iterator<Item = Option<usize>> {
        let step = if self.is_gray_alpha() { 3 } else { 1 };
        (0..self.storage.channels())
            .map(move |channel| Some(channel * step).filter(|&from| from < self.tuple_size()))
    }

    /// Whether a store leaves some channels alone.
    pub fn is_partial(&self) -> bool {
        self.sources().any(|source| source.is_none())
    }

    /// The body of a function that stores `value` as element (x, y, z).
    pub fn store(&self) -> Vec<String> {
        if !is_vector_size(self.tuple_size()) {
            return Vec::new();
        }
        let given = arithmetic(self.binding.value_type.scalar);
        let stores = self.sources().enumerate().filter_map(|(channel, source)| {
            let value = match self.tuple_size() {
                1 => source.map(|_| "value".to_owned())?,
                _ => format!("value.s{:x}", source?),
            };
            self.with_memory(|memory| memory.store("at", channel, &value, given))
        });
        self.locate("at").into_iter().chain(stores).collect()
    }

    /// The body of a function that copies element (x, y, z) to `target`, as exactly as the two allow.
    pub fn keep(&self, target: &Self) -> Vec<String> {
        let Some(to) = target.linear() else {
            return Vec::new();
        };
        let same_scale = self
            .linear()
            .is_some_and(|from| from.encoding == to.encoding);
        let through = match to.encoding {
            Encoding::Normalized { .. } if !same_scale => Scalar::F32,
            Encoding::Normalized { .. } => Scalar::I32,
            Encoding::Plain => arithmetic(to.scalar),
        };
        let gray =
            self.storage.channels() == 1 || self.linear().is_some_and(|from| from.gray_alpha);
        let copies = (0..to.channels).filter_map(|channel| {
            let source = if gray && to.channels > 2 {
                channel / 3
            } else {
                channel
            };
            let value = match source < self.storage.channels() {
                true => self.channel("from", source, through),
                false => literal((channel == 3).into(), through),
            };
            target.with_memory(|memory| memory.store("to", channel, &value, through))
        });
        self.locate("from")
            .into_iter()
            .chain(target.locate("to"))
            .chain(copies)
            .collect()
    }
}
