//! A kernel with its arguments and range, checked once and then launched any number of times.

use std::fmt;
use std::sync::Arc;

use kernbind_types::{HostBytes, Parameter, ParameterKind, Scalar};

use crate::claim::{Claims, Held};
use crate::driver::{Dispatch, Value};
use crate::error::{error, fail};
use crate::{Buffer, Kernel, Range, Result};

/// One argument of a launch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Argument {
    /// The bytes of a number, vector or struct.
    Scalar(Vec<u8>),
    /// A buffer. It counts as written unless the parameter is `const` or `constant`.
    Global(Buffer),
    /// A buffer that the kernel is known not to write, whatever the parameter says.
    ReadOnly(Buffer),
    /// A null pointer, for a global or constant parameter.
    Null,
    /// This many bytes of local memory.
    Local(usize),
}

impl Argument {
    /// A scalar argument with the bytes of `value`. A three-component vector takes four components.
    pub fn scalar<T: bytemuck::NoUninit>(value: T) -> Self {
        Self::Scalar(bytemuck::bytes_of(&value).to_vec())
    }

    fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Global(buffer) | Self::ReadOnly(buffer) if !buffer.is_empty() => Some(buffer),
            _ => None,
        }
    }
}

/// The size, which is also the alignment, of one of OpenCL C's number or vector types.
pub(crate) fn built_in_size(type_name: &str) -> Option<usize> {
    let scalar = type_name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let lanes = match &type_name[scalar.len()..] {
        "" => 1,
        "2" => 2,
        "3" | "4" => 4,
        "8" => 8,
        "16" => 16,
        _ => return None,
    };
    Some(Scalar::from_opencl_name(scalar)?.size() * lanes)
}

fn pointee_alignment(parameter: &Parameter) -> Option<usize> {
    match parameter.type_name.trim_end_matches(['*', ' ']) {
        "void" => Some(1),
        pointee => built_in_size(pointee),
    }
}

impl Kernel {
    /// Checks one argument against the parameter at `index`, as [`Launch::new`] does for all.
    pub fn check_argument(&self, index: usize, argument: &Argument) -> Result<()> {
        let (kernel, info) = (self.name(), self.device().info());
        let parameters = &self.signature().parameters;
        let parameter = parameters.get(index).ok_or_else(|| {
            error!(
                ArgumentCount,
                "kernel `{kernel}` has {} parameters, so none with index {index}",
                parameters.len()
            )
        })?;
        let Parameter {
            name,
            type_name,
            kind,
        } = parameter;
        let subject = || format!("parameter `{type_name} {name}` of kernel `{kernel}`");
        match (kind, argument) {
            (ParameterKind::Scalar { size }, Argument::Scalar(bytes)) => match *size {
                Some(size) if size != bytes.len() => fail!(
                    ArgumentSize,
                    "{} takes {size} bytes, not {}",
                    subject(),
                    bytes.len()
                ),
                None if bytes.is_empty() => fail!(ArgumentSize, "{} was given no bytes", subject()),
                _ => {}
            },
            (ParameterKind::Local, &Argument::Local(size)) => {
                if size == 0 || size > info.local_memory {
                    fail!(
                        ArgumentSize,
                        "{} takes 1 to {} bytes of local memory, not {size}{}",
                        subject(),
                        info.local_memory,
                        more_local_memory(info)
                    );
                }
            }
            (
                ParameterKind::Global { .. } | ParameterKind::Constant,
                Argument::Global(_) | Argument::ReadOnly(_) | Argument::Null,
            ) => {
                let Some(&Buffer {
                    offset: offset @ 1..,
                    ..
                }) = argument.buffer()
                else {
                    return Ok(());
                };
                let alignment = info
                    .buffer_alignment
                    .max(pointee_alignment(parameter).unwrap_or(1));
                if !offset.is_multiple_of(alignment) {
                    fail!(
                        Misaligned,
                        "{} needs a sub-buffer that starts at a multiple of {alignment} bytes, not at {offset}",
                        subject()
                    );
                }
            }
            (ParameterKind::Scalar { .. }, _) => fail!(ArgumentKind, "{} takes a value", subject()),
            (ParameterKind::Local, _) => {
                fail!(ArgumentKind, "{} takes a size of local memory", subject())
            }
            (ParameterKind::Opaque, _) => fail!(
                Unsupported,
                "{} takes an image or sampler object; only buffers can be passed",
                subject()
            ),
            _ => fail!(ArgumentKind, "{} takes a buffer", subject()),
        }
        Ok(())
    }
}

/// A kernel, its arguments and its range. It keeps its buffers alive.
#[derive(Clone)]
pub struct Launch {
    checked: Arc<Checked>,
    is_watched: bool,
}

struct Checked {
    kernel: Kernel,
    arguments: Vec<Argument>,
    range: Range,
    claims: Claims,
}

impl Launch {
    /// Checks `arguments` and `range` against the kernel and its device.
    pub fn new(kernel: &Kernel, arguments: Vec<Argument>, range: Range) -> Result<Self> {
        let (name, parameters) = (kernel.name(), &kernel.signature().parameters);
        if arguments.len() != parameters.len() {
            let names: Vec<_> = parameters
                .iter()
                .map(|parameter| parameter.name.as_str())
                .collect();
            fail!(
                ArgumentCount,
                "kernel `{name}` takes {} arguments ({}), not {}",
                names.len(),
                names.join(", "),
                arguments.len()
            );
        }
        let mut claims = Claims::default();
        let mut local = kernel.local_memory();
        for (index, (parameter, argument)) in parameters.iter().zip(&arguments).enumerate() {
            kernel.check_argument(index, argument)?;
            if let Some(buffer) = argument.buffer() {
                let writes = matches!(
                    (&parameter.kind, argument),
                    (
                        ParameterKind::Global { writable: true },
                        Argument::Global(_)
                    )
                );
                let claim = claims.add(buffer, writes);
                claim.alignment = claim
                    .alignment
                    .max(pointee_alignment(parameter).unwrap_or(HostBytes::ALIGNMENT));
                claim.parameters.push(index);
            } else if let Argument::Local(size) = argument {
                local += size;
            }
        }
        let device = kernel.device();
        if local > device.info().local_memory {
            fail!(
                Resources,
                "kernel `{name}` needs {local} bytes of local memory, and {device} has {}{}",
                device.info().local_memory,
                more_local_memory(device.info())
            );
        }
        let range = range.fitted(kernel)?;
        let checked = Arc::new(Checked {
            kernel: kernel.clone(),
            arguments,
            range,
            claims,
        });
        Ok(Self {
            checked,
            is_watched: true,
        })
    }

    /// The same launch, for a caller that will not wait for it alone. That halves its cost on some
    /// devices. It need not start before the queue's next command of another sort or
    /// [`flush`](crate::Queue::flush), and its event may end only with that command's.
    #[must_use]
    pub fn unwatched(self) -> Self {
        Self {
            is_watched: false,
            ..self
        }
    }

    /// The kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.checked.kernel
    }

    /// The arguments.
    pub fn arguments(&self) -> &[Argument] {
        &self.checked.arguments
    }

    /// The range.
    pub fn range(&self) -> Range {
        self.checked.range
    }

    pub(crate) fn claims(&self) -> &Claims {
        &self.checked.claims
    }

    /// The launch as a driver takes it, now that its buffers are placed.
    pub(crate) fn dispatch<'a>(&'a self, held: &'a Held<'_>, unit: usize) -> Dispatch<'a> {
        let values = self.arguments().iter().map(|argument| match argument {
            Argument::Scalar(bytes) => Value::Bytes(bytes),
            Argument::Local(size) => Value::Local(*size),
            _ => argument
                .buffer()
                .map_or(Value::Null, |buffer| Value::Memory(held.span(buffer))),
        });
        Dispatch {
            function: &*self.kernel().entry().function,
            unit,
            values: values.collect(),
            range: self.range(),
            is_watched: self.is_watched,
        }
    }
}

impl fmt::Debug for Launch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Launch({} over {:?})",
            self.kernel().name(),
            self.range().size
        )
    }
}

/// How to get more, for the end of a message.
fn more_local_memory(info: &crate::DeviceInfo) -> &'static str {
    match info.driver {
        crate::DriverKind::Board => "; raise `local_memory` in the board file",
        _ => "",
    }
}
