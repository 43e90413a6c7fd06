//! The kernels that only move numbers about.

use std::sync::{Mutex, PoisonError};

use kernbind_runtime::{Argument, Device, Kernel, Launch, Queue, Range};
use kernbind_types::Scalar;

use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mover {
    Gather,
    Transpose,
}

impl Mover {
    /// Queues `count` work items, for numbers of the type `scalar`.
    ///
    /// # Safety
    /// With these `arguments` they must stay within their buffers.
    pub unsafe fn launch(
        self,
        queue: &Queue,
        scalar: Scalar,
        count: usize,
        arguments: Vec<Argument>,
    ) -> Result<()> {
        let kernel = self.kernel(queue.device(), scalar.size())?;
        let group = kernel.max_group_size().min(256);
        let range = Range::new(&[count.next_multiple_of(group)]).group(&[group]);
        // SAFETY: passed on to the caller.
        unsafe { queue.launch(&Launch::new(&kernel, arguments, range)?) }?;
        Ok(())
    }

    fn kernel(self, device: &Device, size: usize) -> Result<Kernel> {
        static BUILT: Mutex<Vec<((Mover, usize), Kernel)>> = Mutex::new(Vec::new());
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, kernel)) = built
            .iter()
            .find(|(key, kernel)| *key == (self, size) && kernel.device() == device)
        {
            return Ok(kernel.clone());
        }
        let (name, source) = match self {
            Self::Gather => ("gather", include_str!("../../kernels/internal/gather.cl")),
            Self::Transpose => (
                "transpose",
                include_str!("../../kernels/internal/transpose.cl"),
            ),
        };
        let number = ["uchar", "ushort", "uint", "ulong"][size.ilog2() as usize];
        let kernel = device
            .build(source, &format!("-DNUMBER={number}"))?
            .kernel(name)?;
        built.push(((self, size), kernel.clone()));
        Ok(kernel)
    }
}
