//! The kernbind kernel language: kernel text to device text, with a source map.
//!
//! [`Kernel::parse`] reads OpenCL C in any of three notations (`#bind` and `@`, explicit Houdini
//! signatures, or `image2d_t` planes) and says what the kernel needs and how it uses it. Once the
//! caller has decided where that data lies, [`Schedule::generate`] writes plain OpenCL C for it.
//! This crate knows no devices and no file formats.
//!
//! | Module | From | To |
//! |---|---|---|
//! | `front` | text | `ir`, a typed tree |
//! | `analysis` | IR | facts: pointers, effects, ranges, dependence, footprints, channels |
//! | `transform` | IR and facts | IR |
//! | `emit` | IR | OpenCL C |
//! | `kernel` | text | its bindings, and a translation for given data |
//! | `generate` | a translation and a placement | the code of one element, and the whole program |
//! | `ssa` | the code of one element | a flat function, and explicit vectors from that |
//! | `nest` | a flat function | the loops of a launch, to suit the device |

#![forbid(unsafe_code)]

mod analysis;
mod compiler_log;
mod diagnostic;
mod emit;
mod front;
mod generate;
mod ir;
mod kernel;
mod nest;
mod remark;
mod source;
mod ssa;
mod transform;

pub use analysis::{Additions, Channels, Radius, Searches, USUAL_TRIP_COUNT, Usage};
pub use diagnostic::{Diagnostic, Error, listing};
pub use generate::{
    CheckRecord, Compiler, Corner, DeviceCode, Domain, ENTRY, Edge, Encoding, Extensions, Fault,
    Fusion, General, Geometry, Line, Linear, Link, Persistent, Pipeline, PipelineShape, Place,
    Placement, Reach, Residence, Schedule, Slot, Stage, Storage, Target, Tile, Window, Wire, Write,
};
pub use kernel::{
    Binding, Block, Border, Class, FILE_FACTS, Kernel, Kind, MAX_ELEMENTS, Notation, Options, Part,
    PlainKernel, RunOver, Search, Shape, Stored, Tuple, ValueType, describe_size, parse_numbers,
    parse_size, ramp_keys,
};
pub use remark::Remark;
pub use source::Span;
