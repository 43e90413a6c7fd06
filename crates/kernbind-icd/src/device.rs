//! Devices: those of the board, all of them accelerators.

use opencl_sys::*;

use crate::answer::{Answer, Listing};
use crate::error::{Error, Result, ensure, error};
use crate::handle::{Kind, Shared};
use crate::platform::{self, Platform};

/// The extensions of the device beneath that are only about the kernel language, and so hold here.
const LANGUAGE_EXTENSIONS: &[&str] = &[
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
];

pub(crate) const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub(crate) struct Device {
    pub runtime: kernbind_runtime::Device,
    /// In MHz.
    pub clock: u32,
}

impl Kind for Device {
    const NOUN: &str = "device";

    fn invalid(message: String) -> Error {
        error!(CL_INVALID_DEVICE, "{message}")
    }
}

impl Device {
    pub fn name(&self) -> &str {
        &self.runtime.info().name
    }

    pub fn built_in_names(&self) -> Result<Vec<String>> {
        let program = self.runtime.built_in()?;
        let names = program.signatures().map(|signature| signature.name.clone());
        Ok(names.collect())
    }

    fn has(&self, extension: &str) -> bool {
        let extensions = &self.runtime.info().extensions;
        extensions.iter().any(|name| name == extension)
    }
}

/// The position of `device` among the `devices` of an `owner`, such as a context.
pub(crate) fn position(
    device: &Shared<Device>,
    devices: &[Shared<Device>],
    owner: &str,
) -> Result<usize> {
    let found = devices.iter().position(|known| known == device);
    found.ok_or_else(|| {
        error!(
            CL_INVALID_DEVICE,
            "{} is not a device of the {owner}",
            device.name()
        )
    })
}

/// The devices of a `kind`: at least one.
pub(crate) fn of_kind(kind: cl_device_type) -> Result<&'static [Shared<Device>]> {
    const KNOWN: cl_device_type = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    ensure!(
        kind == CL_DEVICE_TYPE_ALL || (kind != 0 && kind & !KNOWN == 0),
        CL_INVALID_DEVICE_TYPE,
        "{kind:#x} is not a type of device"
    );
    let devices = &platform::get()?.devices;
    if kind & CL_DEVICE_TYPE_ACCELERATOR != 0 {
        Ok(devices)
    } else if kind & CL_DEVICE_TYPE_DEFAULT != 0 {
        Ok(&devices[..1])
    } else {
        Err(error!(
            CL_DEVICE_NOT_FOUND,
            "a board has only CL_DEVICE_TYPE_ACCELERATOR"
        )
        .probing())
    }
}

pub(crate) fn list(
    _: Option<Shared<Platform>>,
    kind: cl_device_type,
    listing: Listing,
) -> Result<()> {
    listing.check()?;
    let devices = of_kind(kind);
    let found = devices.as_deref().unwrap_or_default();
    listing.give(found.len(), found.iter().map(Shared::handle));
    devices.map(drop)
}

/// Retains or releases a device, which does nothing to one that was not made by partitioning.
pub(crate) fn keep(_: Shared<Device>) -> Result<()> {
    Ok(())
}

/// Where the runtime has no figure, the answer is the least that the specification allows.
pub(crate) fn info(device: Shared<Device>, question: cl_uint, answer: Answer) -> Result<()> {
    const LEAST_FLOAT: cl_device_fp_config = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    const LEAST_DOUBLE: cl_device_fp_config =
        LEAST_FLOAT | CL_FP_FMA | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_DENORM;
    let info = device.runtime.info();
    let if_it_has = |extension, value| if device.has(extension) { value } else { 0 };
    match question {
        CL_DEVICE_NAME => answer.text(&info.name),
        CL_DEVICE_VENDOR => answer.text(&info.vendor),
        CL_DEVICE_VERSION => answer.text(platform::VERSION),
        CL_DRIVER_VERSION => answer.text(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_OPENCL_C_VERSION => answer.text(&format!("OpenCL C 1.2 {}", info.version)),
        CL_DEVICE_PROFILE => answer.text("FULL_PROFILE"),
        CL_DEVICE_EXTENSIONS => {
            let language = LANGUAGE_EXTENSIONS.iter().filter(|name| device.has(name));
            let names: Vec<_> = language.chain([&platform::EXTENSIONS]).copied().collect();
            answer.text(&names.join(" "))
        }
        CL_DEVICE_BUILT_IN_KERNELS => answer.text(&device.built_in_names()?.join(";")),
        CL_DEVICE_TYPE => answer.value::<cl_device_type>(CL_DEVICE_TYPE_ACCELERATOR),
        CL_DEVICE_PLATFORM => answer.handle(platform::get()?),
        CL_DEVICE_REFERENCE_COUNT => answer.count(1),
        CL_DEVICE_AVAILABLE => answer.flag(true),
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => {
            answer.flag(device.runtime.compiles_opencl_c())
        }
        CL_DEVICE_EXECUTION_CAPABILITIES => answer.value::<cl_bitfield>(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_PROPERTIES => answer.value::<cl_bitfield>(QUEUE_PROPERTIES),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => answer.flag(true),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => answer.value::<usize>(1),
        CL_DEVICE_VENDOR_ID => answer.count(0),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => answer.value::<cl_uint>(device.clock),

        CL_DEVICE_MAX_COMPUTE_UNITS => answer.count(info.compute_units),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => answer.count(info.max_group.len()),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => answer.list::<usize>(&info.max_group),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer.value::<usize>(info.max_group_size),
        CL_DEVICE_MAX_PARAMETER_SIZE => answer.value::<usize>(1024),
        CL_DEVICE_PRINTF_BUFFER_SIZE => answer.value::<usize>(1 << 20),

        CL_DEVICE_ADDRESS_BITS => answer.count(64),
        CL_DEVICE_ENDIAN_LITTLE => answer.flag(cfg!(target_endian = "little")),
        CL_DEVICE_GLOBAL_MEM_SIZE => {
            answer.value::<cl_ulong>(info.banks.iter().map(|bank| bank.size).sum())
        }
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer.value(info.max_allocation as cl_ulong),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => answer.count(info.buffer_alignment * 8),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => answer.count(128),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => answer.value::<cl_uint>(CL_NONE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => answer.count(0),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => answer.value::<cl_ulong>(0),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => answer.value::<cl_ulong>(64 << 10),
        CL_DEVICE_MAX_CONSTANT_ARGS => answer.count(8),
        CL_DEVICE_LOCAL_MEM_TYPE => answer.value::<cl_uint>(CL_LOCAL),
        CL_DEVICE_LOCAL_MEM_SIZE => answer.value(info.local_memory as cl_ulong),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT | CL_DEVICE_HOST_UNIFIED_MEMORY => answer.flag(false),

        CL_DEVICE_SINGLE_FP_CONFIG => answer.value::<cl_bitfield>(LEAST_FLOAT),
        CL_DEVICE_DOUBLE_FP_CONFIG => {
            answer.value::<cl_bitfield>(if_it_has("cl_khr_fp64", LEAST_DOUBLE))
        }
        CL_DEVICE_HALF_FP_CONFIG => {
            answer.value::<cl_bitfield>(if_it_has("cl_khr_fp16", LEAST_FLOAT))
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => {
            answer.count(1)
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            answer.count(device.has("cl_khr_fp64").into())
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            answer.count(device.has("cl_khr_fp16").into())
        }

        CL_DEVICE_IMAGE_SUPPORT => answer.flag(false),
        CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_SAMPLERS => {
            answer.count(0)
        }
        CL_DEVICE_IMAGE2D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer.value::<usize>(0),

        CL_DEVICE_PARENT_DEVICE => answer.value::<usize>(0),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => answer.count(0),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => answer.value::<cl_bitfield>(0),
        CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => {
            answer.value::<cl_device_partition_property>(0)
        }
        _ => answer.unknown(question),
    }
}
