//! The kernbind kernel language: kernel text to device text, with a source map.
//!
//! [`Kernel::parse`] reads OpenCL C in any of three notations (`#bind` and `@`, explicit Houdini
//! signatures, or `image2d_t` planes) and says what the kernel needs and how it uses it. Once the
//! caller has decided where that data lies, [`Kernel::generate`] writes plain OpenCL C for it.
//! This crate knows no devices and no file formats.

#![forbid(unsafe_code)]

mod compiler_log;
mod diagnostic;
mod generate;
mod kernel;
mod library;
mod source;
mod syntax;

pub use diagnostic::{Diagnostic, Error, listing};
pub use generate::{
    Banded, CheckRecord, DeviceCode, Domain, ENTRY, Encoding, Fused, Geometry, Linear, Place,
    Placement, Residence, Rounds, Slot, Stage, Storage, Target, Write, fuse,
};
pub use kernel::{
    Binding, Block, Border, Class, Kernel, Kind, MAX_TUPLE, Notation, Options, PlainKernel,
    RunOver, Tuple, Usage, ValueType, parse_numbers, parse_size,
};
pub use source::Span;
