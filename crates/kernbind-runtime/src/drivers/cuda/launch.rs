//! Launching kernels, one at a time or as a graph.

use std::ffi::{c_uint, c_void};
use std::ptr;
use std::sync::Arc;

use super::Allocation;
use super::api::{Handle, KernelNode, call, get};
use super::context::Context;
use super::program::Kernel;
use super::ptx::LOCAL_ALIGNMENT;
use crate::Result;
use crate::driver::{Dispatch, Value, own};

/// Calls `act` with the launch in CUDA's terms. Its pointers are valid during the call.
fn describe<T>(dispatch: &Dispatch<'_>, act: impl FnOnce(&KernelNode) -> Result<T>) -> Result<T> {
    let range = &dispatch.range;
    let (function, general) = own::<Kernel>(dispatch.function).function(range.offset != [0; 3])?;
    let mut shared_bytes = 0usize;
    let word = |value: &Value<'_>| match value {
        Value::Memory(span) => Allocation::address(span.memory) + span.offset as u64,
        Value::Local(size) => {
            let start = shared_bytes.next_multiple_of(LOCAL_ALIGNMENT);
            shared_bytes = start + size;
            start as u64
        }
        Value::Bytes(_) | Value::Null => 0,
    };
    let words: Vec<u64> = dispatch.values.iter().map(word).collect();
    let hidden = [
        range.offset[0],
        range.offset[1],
        range.offset[2],
        range.dimensions,
    ]
    .map(|value| value as u64);
    let pointers = dispatch
        .values
        .iter()
        .zip(&words)
        .map(|(value, word)| match value {
            Value::Bytes(bytes) => bytes.as_ptr().cast::<c_void>(),
            _ => ptr::from_ref(word).cast(),
        });
    let mut pointers: Vec<_> = pointers
        .chain(general.then_some(hidden.as_ptr().cast()))
        .map(<*const _>::cast_mut)
        .collect();
    let group = range.group.unwrap_or([1; 3]);
    act(&KernelNode {
        function,
        grid: std::array::from_fn(|axis| (range.size[axis] / group[axis]) as c_uint),
        block: group.map(|side| side as c_uint),
        shared_bytes: shared_bytes as c_uint,
        parameters: if pointers.is_empty() {
            ptr::null_mut()
        } else {
            pointers.as_mut_ptr()
        },
        extra: ptr::null_mut(),
    })
}

/// # Safety
/// The context must be current, and the kernel must stay inside its memory.
pub(super) unsafe fn launch(
    context: &Context,
    dispatch: &Dispatch<'_>,
    stream: Handle,
) -> Result<()> {
    describe(dispatch, |node| {
        let KernelNode {
            function,
            grid: [x, y, z],
            block: [width, height, depth],
            shared_bytes,
            parameters,
            extra,
        } = *node;
        // SAFETY: as the caller promised; each argument has its parameter's size.
        unsafe {
            call!(
                context.api,
                cuLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    shared_bytes,
                    stream,
                    parameters,
                    extra
                )
            )
        }
    })
}

/// A chain of launches that the device runs without the host.
pub(super) struct Graph {
    context: Arc<Context>,
    pub executable: Handle,
}

impl Graph {
    pub fn new(context: &Arc<Context>, launches: &[Dispatch<'_>]) -> Result<Self> {
        let (api, _current) = (context.api, context.enter()?);
        // SAFETY: the context is current, and each node's arguments are copied as it is added.
        let executable = unsafe {
            let graph = get!(api, Handle::NULL, cuGraphCreate(0))?;
            let chained = launches
                .iter()
                .try_fold(None, |previous: Option<Handle>, dispatch| {
                    let after = previous.as_ref().map_or(ptr::null(), ptr::from_ref);
                    describe(dispatch, |node| {
                        get!(
                            api,
                            Handle::NULL,
                            cuGraphAddKernelNode(graph, after, previous.iter().len(), node)
                        )
                    })
                    .map(Some)
                });
            let executable = chained
                .and_then(|_| get!(api, Handle::NULL, cuGraphInstantiateWithFlags(graph, 0)));
            (api.cuGraphDestroy)(graph);
            executable?
        };
        Ok(Self {
            context: context.clone(),
            executable,
        })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: CUDA keeps a graph that is still running until it ends.
        self.context
            .clean_up(|api| unsafe { (api.cuGraphExecDestroy)(self.executable) });
    }
}
