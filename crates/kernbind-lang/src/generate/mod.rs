//! Writes plain OpenCL C for one block of a kernel, on given data and a given device.
//!
//! The result reads from the top: the library functions that the kernel uses, the context and the
//! accessors behind each `@`, the entry that distributes the elements, and last the user's own code.
//! Formats are constants, and so are sizes and strides unless the code is [general]. Parms are arguments, so changing one compiles nothing.
//!
//! | Start at | For |
//! |---|---|
//! | `placement`, `schedule` | what the caller says: where the data lies, and what one launch does |
//! | `generator` | the way from there to the code |
//! | `lower`, `accessors`, `arguments` | the code of one element |
//! | `launch`, `flat` | the entry around it: naive, or a nest |
//! | `fuse`, `pipeline`, `persistent`, `general`, `tile` | the other schedules |

mod accessors;
mod arguments;
mod check;
mod facts;
mod flat;
mod frame;
mod fuse;
mod general;
mod generator;
mod images;
mod launch;
mod lower;
mod number;
mod parameter;
mod persistent;
mod pipeline;
mod placement;
mod plain;
mod reach;
mod schedule;
mod search;
mod support;
mod template;
mod tile;
mod transfer;
mod vdb;

pub use check::{CheckRecord, Fault};
pub use fuse::Fusion;
pub use general::General;
pub(crate) use general::MOST_BYTES;
pub use launch::Geometry;
pub use parameter::Slot;
pub use persistent::Persistent;
pub use pipeline::{Link, Pipeline, PipelineShape, Wire};
pub use placement::{
    Compiler, Domain, Encoding, Extensions, Linear, Place, Placement, Residence, Storage, Target,
    Write,
};
pub use reach::{Edge, Line, Reach};
pub use schedule::{Schedule, Stage};
pub use tile::{Corner, Tile, Window};

use self::check::Report;
use self::generator::Generator;
use crate::diagnostic::Error;
use crate::emit::Mapped;
use crate::kernel::{Kernel, Kind};

/// The name of the one kernel in generated code.
pub const ENTRY: &str = "kb_main";

/// Opens the function that a launch calls for each element.
const BODY: &str = "KB_FUNCTION void kb_body(kb_context *kb) {";

/// Generated code, and how to launch it.
#[derive(Clone, Debug)]
pub struct DeviceCode {
    pub(crate) code: Mapped,
    /// The shape of the launch.
    pub geometry: Geometry,
    /// Which optimisations were applied, and what prevented the others, each in a line.
    pub remarks: Vec<String>,
    /// What will go wrong when it runs, each explained.
    pub warnings: Vec<String>,
    report: Option<Report>,
    /// The size of the buffer for [`Slot::Partials`], if it takes one.
    partial_bytes: usize,
}

impl DeviceCode {
    /// The OpenCL C.
    pub fn source(&self) -> &str {
        &self.code.text
    }
}

impl Kernel {
    /// Explains why the device's compiler refused `code`, from its `log`.
    pub fn explain_build_log(&self, code: &DeviceCode, log: &str) -> Error {
        crate::compiler_log::explain(self.sources(), code, log)
    }

    /// Whether binding number `binding`, on data of `size`, has an element at each position of `domain`.
    pub fn is_aligned(&self, binding: usize, size: [usize; 3], domain: Domain) -> bool {
        let kind = self.bindings[binding].kind;
        let same_sort = kind.is_grid() == (domain.dimensions() > 1);
        same_sort && size == domain.size() && !kind.is_detail() && kind != Kind::Ramp
    }
}
