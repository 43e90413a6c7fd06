//! Kernels and their arguments.

use std::ffi::c_void;
use std::{ptr, slice};

use kernbind_runtime::{self as runtime, Argument, ErrorKind};
use kernbind_types::{Parameter, ParameterKind};
use opencl_sys::*;
use parking_lot::Mutex;

use crate::answer::{Answer, Listing};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result, ensure, error, fail};
use crate::handle::{Kind, Shared, Unowned};
use crate::memory::Memory;
use crate::program::{Attachment, Program};

pub(crate) struct Kernel {
    program: Shared<Program>,
    /// The kernel on each device that has it: at least one, and all with the same parameters.
    functions: Vec<runtime::Kernel>,
    arguments: Mutex<Vec<Option<Value>>>,
    _attachment: Attachment,
}

enum Value {
    Plain(Argument),
    /// The specification forbids a kernel to keep its buffers alive, and their banks need the room.
    Buffer(Unowned<Memory>),
}

/// A buffer that a launch uses.
pub(crate) struct Binding {
    pub memory: Shared<Memory>,
    pub writes: bool,
}

impl Kind for Kernel {
    const NOUN: &str = "kernel";

    fn invalid(message: String) -> Error {
        error!(CL_INVALID_KERNEL, "{message}")
    }

    fn context(&self) -> Option<&Context> {
        Some(&self.program.context)
    }
}

impl Kernel {
    pub fn first(&self) -> &runtime::Kernel {
        &self.functions[0]
    }

    pub fn on(&self, device: &Device) -> Option<&runtime::Kernel> {
        self.functions
            .iter()
            .find(|function| *function.device() == device.runtime)
    }

    fn parameters(&self) -> &[Parameter] {
        &self.first().signature().parameters
    }

    fn parameter(&self, index: usize) -> Result<&Parameter> {
        let (name, count) = (self.first().name(), self.parameters().len());
        self.parameters().get(index).ok_or_else(|| {
            error!(
                CL_INVALID_ARG_INDEX,
                "kernel `{name}` has {count} arguments, so none with index {index}"
            )
        })
    }

    /// Names an argument that exists, for a message.
    fn subject(&self, index: usize) -> String {
        let (argument, kernel) = (&self.parameters()[index].name, self.first().name());
        format!("argument {index} (`{argument}`) of kernel `{kernel}`")
    }

    /// The arguments as they are now, and the buffers among them.
    pub fn arguments(&self) -> Result<(Vec<Argument>, Vec<Binding>)> {
        // Declared before the lock, so that a buffer's last reference never goes while it is held.
        let mut bindings = Vec::new();
        let values = self.arguments.lock();
        let mut arguments = Vec::with_capacity(values.len());
        for (index, (value, parameter)) in values.iter().zip(self.parameters()).enumerate() {
            arguments.push(match value {
                None => fail!(CL_INVALID_KERNEL_ARGS, "{} is not set", self.subject(index)),
                Some(Value::Plain(argument)) => argument.clone(),
                Some(Value::Buffer(memory)) => {
                    let Some(memory) = memory.upgrade() else {
                        fail!(
                            CL_INVALID_KERNEL_ARGS,
                            "the buffer for {} was released; keep it until the launch is enqueued",
                            self.subject(index)
                        );
                    };
                    let argument = Argument::Global(memory.buffer.clone());
                    let writes = parameter.kind == ParameterKind::Global { writable: true }
                        && memory.flags & CL_MEM_READ_ONLY == 0;
                    bindings.push(Binding { memory, writes });
                    argument
                }
            });
        }
        Ok((arguments, bindings))
    }
}

/// The kernel exists on those devices that have it, with the compute units that `name` may choose.
pub(crate) fn create(program: Shared<Program>, name: Option<String>) -> Result<Shared<Kernel>> {
    let (executables, attachment) = program.attach()?;
    let name = name.ok_or_else(|| error!(CL_INVALID_VALUE, "the kernel's name is null"))?;
    program.check_offers(name.split(':').next().unwrap_or_default())?;
    let (mut functions, mut missing) = (Vec::<runtime::Kernel>::new(), Vec::new());
    for executable in executables {
        executable.note_missing_kernels();
        match executable.kernel(&name) {
            Ok(function) => functions.push(function),
            Err(cause) if cause.kind() == ErrorKind::NoKernel => missing.push(cause),
            Err(cause) => return Err(cause.into()),
        }
    }
    let Some(first) = functions.first() else {
        return Err(missing.swap_remove(0).into());
    };
    let kinds = |function: &runtime::Kernel| -> Vec<_> {
        let parameters = function.signature().parameters.iter();
        parameters.map(|parameter| parameter.kind.clone()).collect()
    };
    ensure!(
        functions
            .iter()
            .all(|function| kinds(function) == kinds(first)),
        CL_INVALID_KERNEL_DEFINITION,
        "kernel `{name}` does not take the same arguments on every device"
    );
    let unset = first.signature().parameters.iter().map(|_| None).collect();
    Ok(Shared::new(Kernel {
        program,
        functions,
        arguments: Mutex::new(unset),
        _attachment: attachment,
    }))
}

pub(crate) fn create_all(program: Shared<Program>, listing: Listing) -> Result<()> {
    let names = program.kernel_names()?;
    let mut kernels = Vec::new();
    if let Some(room) = listing.room() {
        ensure!(
            room >= names.len(),
            CL_INVALID_VALUE,
            "the program has {} kernels, and there is room for {room}",
            names.len()
        );
        for name in &names {
            kernels.push(create(program.clone(), Some(name.clone()))?);
        }
    }
    listing.give(names.len(), kernels.iter().map(Shared::hand_out));
    Ok(())
}

pub(crate) unsafe fn set_argument(
    kernel: Shared<Kernel>,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    let index = index as usize;
    let (parameter, subject) = (kernel.parameter(index)?, || kernel.subject(index));
    let check_size = |wanted: usize| {
        ensure!(
            size == wanted,
            CL_INVALID_ARG_SIZE,
            "{} takes {wanted} bytes, not {size}",
            subject()
        );
        Ok(())
    };
    let value = match parameter.kind {
        ParameterKind::Scalar { size: wanted } => {
            ensure!(
                !value.is_null(),
                CL_INVALID_ARG_VALUE,
                "{} takes a value, not null",
                subject()
            );
            // Before reading, since a wrong size may be more than the host program has there.
            check_size(wanted.unwrap_or(size))?;
            // SAFETY: the value has `size` bytes.
            let bytes = unsafe { slice::from_raw_parts(value.cast(), size) };
            Value::Plain(Argument::Scalar(bytes.to_vec()))
        }
        ParameterKind::Local => {
            ensure!(
                value.is_null(),
                CL_INVALID_ARG_VALUE,
                "{} is local memory, so it takes a size and a null value",
                subject()
            );
            Value::Plain(Argument::Local(size))
        }
        ParameterKind::Global { .. } | ParameterKind::Constant => {
            check_size(size_of::<cl_mem>())?;
            // SAFETY: the value is null or has that size.
            let handle =
                (!value.is_null()).then(|| unsafe { ptr::read_unaligned(value.cast::<cl_mem>()) });
            match handle.filter(|handle| !handle.is_null()) {
                None => Value::Plain(Argument::Null),
                Some(handle) => {
                    let memory = Shared::<Memory>::find(handle)?;
                    (kernel.program.context.check_owns(&memory))
                        .map_err(|cause| Memory::invalid(cause.message))?;
                    Value::Buffer(memory.downgrade())
                }
            }
        }
        ParameterKind::Opaque => {
            check_size(size_of::<cl_mem>())?;
            fail!(
                CL_INVALID_ARG_VALUE,
                "{} takes an image or a sampler, and boards have none",
                subject()
            )
        }
    };
    if let Value::Plain(argument) = &value {
        // It is enough that one device takes it: a launch on another checks again.
        let each = kernel
            .functions
            .iter()
            .map(|function| function.check_argument(index, argument));
        each.reduce(runtime::Result::or).transpose()?;
    }
    kernel.arguments.lock()[index] = Some(value);
    Ok(())
}

pub(crate) fn info(kernel: Shared<Kernel>, question: cl_uint, answer: Answer) -> Result<()> {
    match question {
        CL_KERNEL_FUNCTION_NAME => answer.text(kernel.first().name()),
        CL_KERNEL_NUM_ARGS => answer.count(kernel.parameters().len()),
        CL_KERNEL_REFERENCE_COUNT => answer.value::<cl_uint>(kernel.reference_count()),
        CL_KERNEL_CONTEXT => answer.handle(&kernel.program.context),
        CL_KERNEL_PROGRAM => answer.handle(&kernel.program),
        CL_KERNEL_ATTRIBUTES => answer.text(&kernel.first().attributes()),
        _ => answer.unknown(question),
    }
}

pub(crate) fn argument_info(
    kernel: Shared<Kernel>,
    index: cl_uint,
    question: cl_uint,
    answer: Answer,
) -> Result<()> {
    let Parameter {
        name,
        type_name,
        kind,
    } = kernel.parameter(index as usize)?;
    if !kernel.program.describes_arguments() {
        return Err(error!(
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
            "build the program with -cl-kernel-arg-info"
        )
        .probing());
    }
    match question {
        CL_KERNEL_ARG_NAME => answer.text(name),
        CL_KERNEL_ARG_TYPE_NAME => answer.text(type_name),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => answer.value::<cl_uint>(match kind {
            ParameterKind::Global { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ParameterKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ParameterKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ParameterKind::Scalar { .. } | ParameterKind::Opaque => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => answer.value::<cl_uint>(CL_KERNEL_ARG_ACCESS_NONE),
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let is_const = matches!(
                kind,
                ParameterKind::Global { writable: false } | ParameterKind::Constant
            );
            let others = kernel.first().qualifiers(index as usize);
            let bit = |is_set, bit| if is_set { cl_bitfield::from(bit) } else { 0 };
            answer.value::<cl_bitfield>(
                bit(is_const || others.is_const, CL_KERNEL_ARG_TYPE_CONST)
                    | bit(others.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT)
                    | bit(others.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
            )
        }
        _ => answer.unknown(question),
    }
}

pub(crate) fn group_info(
    kernel: Shared<Kernel>,
    device: Option<Shared<Device>>,
    question: cl_uint,
    answer: Answer,
) -> Result<()> {
    let function = match (&device, kernel.functions.as_slice()) {
        (Some(device), _) => kernel.on(device),
        (None, [only]) => Some(only),
        (None, _) => None,
    };
    let function = function.ok_or_else(|| {
        error!(
            CL_INVALID_DEVICE,
            "name one of the devices that have the kernel"
        )
    })?;
    match question {
        CL_KERNEL_WORK_GROUP_SIZE => answer.value::<usize>(function.max_group_size()),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            answer.list::<usize>(&function.signature().required_group.unwrap_or_default())
        }
        CL_KERNEL_LOCAL_MEM_SIZE => {
            let values = kernel.arguments.lock();
            let sizes = values.iter().map(|value| match value {
                Some(Value::Plain(Argument::Local(size))) => *size,
                _ => 0,
            });
            answer.value((function.local_memory() + sizes.sum::<usize>()) as cl_ulong)
        }
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            let on_gpu = function.device().info().executes_on == runtime::DeviceKind::Gpu;
            answer.value::<usize>(function.max_group_size().min(if on_gpu { 32 } else { 8 }))
        }
        CL_KERNEL_PRIVATE_MEM_SIZE => answer.value::<cl_ulong>(0),
        CL_KERNEL_GLOBAL_WORK_SIZE if kernel.program.is_built_in() => {
            let info = function.device().info();
            answer.list::<usize>(
                &[0, 1, 2].map(|axis| info.max_grid[axis].saturating_mul(info.max_group[axis])),
            )
        }
        _ => answer.unknown(question),
    }
}
