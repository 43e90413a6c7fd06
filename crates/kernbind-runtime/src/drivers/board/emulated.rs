//! A board's device, played by a real one. The core enforces reach and capacity, so little is left.

use std::sync::Arc;

use super::hints;
use crate::bank::PAGE;
use crate::driver::{Code, Dispatch, Driver, Function, Graph, Memory, Module, Stream};
use crate::drivers::load_opencl_c;
use crate::{Object, Qualifiers, Result};

/// Holds the driver of the device beneath.
pub(super) struct Emulated(pub Arc<dyn Driver>);

impl Driver for Emulated {
    fn allocate(&self, _bank: usize, _address: Option<u64>, length: usize) -> Result<Box<Memory>> {
        // FPGA kernels often run a little past a buffer's end. That must not reach the host's heap.
        self.0
            .allocate(0, None, length.next_multiple_of(PAGE) + PAGE)
    }

    fn load(&self, code: &Code) -> Result<Module> {
        if let Code::Linked(objects, options) = code {
            let objects = objects.iter().map(|object| object.rewritten(hints::blank));
            return self
                .0
                .load(&Code::Linked(objects.collect(), options.clone()));
        }
        load_opencl_c(code, |source, options| {
            self.0.load(&Code::Source {
                text: hints::blank(source),
                options: options.to_owned(),
            })
        })
    }

    fn compile(&self, object: &Object) -> Result<String> {
        self.0.compile(&object.rewritten(hints::blank))
    }

    fn qualifiers(&self, function: &Function, index: usize) -> Qualifiers {
        self.0.qualifiers(function, index)
    }

    fn attributes(&self, function: &Function) -> String {
        self.0.attributes(function)
    }

    fn stream(&self, timestamps: bool) -> Result<Box<dyn Stream>> {
        self.0.stream(timestamps)
    }

    fn picks_group_size(&self) -> bool {
        self.0.picks_group_size()
    }

    fn blocks_on_transfers(&self) -> bool {
        self.0.blocks_on_transfers()
    }

    fn record(&self, launches: &[Dispatch<'_>]) -> Result<Option<Box<Graph>>> {
        self.0.record(launches)
    }
}
