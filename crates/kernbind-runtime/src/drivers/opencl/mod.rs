//! The `opencl` driver: any vendor's device, and PoCL on the CPU.

pub(crate) mod api;
mod arguments;
mod buffer;
pub(crate) mod build;
mod fence;
mod framework;
#[cfg(unix)]
mod import;
mod link;
#[cfg(target_os = "linux")]
mod pocl_cache;
mod pocl_programs;
pub(crate) mod registry;
mod signatures;
mod stream;
mod turns;
pub(crate) mod vendors;

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, LazyLock, OnceLock};

use opencl_sys::*;

use self::api::{Handle, Owned, call, create, query};
use self::buffer::Buffer;
use self::vendors::VENDORS;
use crate::connectivity::Connectivity;
use crate::driver::{Code, Driver, Function, Memory, Module, Stream, own};
use crate::error::fail;
use crate::{BankInfo, Device, DeviceInfo, DeviceKind, DriverKind, Object, Qualifiers, Result};

/// The devices of each vendor in turn. A vendor is opened only when the iterator reaches it.
pub(crate) fn devices() -> impl Iterator<Item = Device> {
    (0..VENDORS.len()).flat_map(|vendor| devices_of(vendor).iter().cloned())
}

fn devices_of(vendor: usize) -> &'static [Device] {
    static DEVICES: LazyLock<Vec<OnceLock<Vec<Device>>>> =
        LazyLock::new(|| VENDORS.iter().map(|_| OnceLock::new()).collect());
    DEVICES[vendor].get_or_init(|| {
        let first: usize = (0..vendor).map(|earlier| devices_of(earlier).len()).sum();
        // One library may be listed under two names.
        let is_new = |handle: &&Handle| {
            VENDORS[..vendor]
                .iter()
                .all(|earlier| !earlier.devices().contains(handle))
        };
        let described = VENDORS[vendor]
            .devices()
            .iter()
            .filter(is_new)
            .filter_map(|&handle| {
                let info = describe(handle)
                    .inspect_err(|error| log::warn!("skipping an OpenCL device: {error}"));
                Some((handle, info.ok()?))
            });
        let make = |(number, (handle, info))| {
            Device::new(
                format!("opencl:{number}"),
                info,
                Connectivity::default(),
                Arc::new(OpenCl::new(handle)),
            )
        };
        (first..).zip(described).map(make).collect()
    })
}

/// A device in a context that another library made.
///
/// # Safety
/// Both must be live objects, and the device must belong to the context.
pub(crate) unsafe fn adopt(context: *mut c_void, device: *mut c_void) -> Result<Device> {
    let (context, device) = (Handle(context), Handle(device));
    // SAFETY: the context is alive, and the new reference is the one that will be released.
    let owned = unsafe {
        call!(context, clRetainContext())?;
        Owned::new(context.0, (*context.table()).clReleaseContext)
    };
    let driver = OpenCl {
        context: OnceLock::from(Ok(owned)),
        ..OpenCl::new(device)
    };
    Ok(Device::new(
        "opencl:adopted".to_owned(),
        describe(device)?,
        Connectivity::default(),
        Arc::new(driver),
    ))
}

pub(crate) fn uuid(device: Handle) -> Option<[u8; 16]> {
    query!(device, clGetDeviceInfo(CL_DEVICE_UUID_KHR))
        .value()
        .ok()
}

fn describe(device: Handle) -> Result<DeviceInfo> {
    let ask = |name| query!(device, clGetDeviceInfo(name));
    let size = |name| {
        ask(name)
            .value::<u64>()
            .map(|size| usize::try_from(size).unwrap_or(usize::MAX))
    };
    let kind = match ask(CL_DEVICE_TYPE).value::<cl_device_type>()? {
        bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Accelerator,
    };
    let extensions: Vec<_> = ask(CL_DEVICE_EXTENSIONS)
        .text()?
        .split_whitespace()
        .map(str::to_owned)
        .collect();
    let sides = ask(CL_DEVICE_MAX_WORK_ITEM_SIZES).list::<usize>()?;
    let platform = Handle(ptr::with_exposed_provenance_mut(
        ask(CL_DEVICE_PLATFORM).value()?,
    ));
    Ok(DeviceInfo {
        name: ask(CL_DEVICE_NAME).text()?,
        vendor: ask(CL_DEVICE_VENDOR).text()?,
        driver: DriverKind::OpenCl,
        version: format!(
            "{} {}",
            query!(platform, clGetPlatformInfo(CL_PLATFORM_NAME)).text()?,
            ask(CL_DRIVER_VERSION).text()?
        ),
        kind,
        executes_on: kind,
        compute_units: ask(CL_DEVICE_MAX_COMPUTE_UNITS).value::<cl_uint>()? as usize,
        fp64: extensions.iter().any(|name| name == "cl_khr_fp64"),
        extensions,
        max_group_size: ask(CL_DEVICE_MAX_WORK_GROUP_SIZE).value()?,
        max_group: std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(1)),
        max_grid: [usize::MAX; 3],
        local_memory: size(CL_DEVICE_LOCAL_MEM_SIZE)?,
        max_allocation: size(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
        buffer_alignment: (ask(CL_DEVICE_MEM_BASE_ADDR_ALIGN).value::<cl_uint>()? as usize / 8)
            .max(1),
        banks: BankInfo::whole(ask(CL_DEVICE_GLOBAL_MEM_SIZE).value()?),
        shares_host_memory: kind == DeviceKind::Cpu,
        uuid: uuid(device),
    })
}

/// One device, and a context for it that is made on first use.
pub(crate) struct OpenCl {
    device: Handle,
    context: OnceLock<Result<Owned>>,
    #[cfg(unix)]
    gate: OnceLock<Result<Arc<import::Gate>>>,
    turns: turns::TurnsByName,
}

impl OpenCl {
    pub fn new(device: Handle) -> Self {
        Self {
            device,
            context: OnceLock::new(),
            #[cfg(unix)]
            gate: OnceLock::new(),
            turns: Default::default(),
        }
    }

    fn is_pocl(&self) -> bool {
        let device = self.device;
        query!(device, clGetDeviceInfo(CL_DEVICE_VERSION))
            .text()
            .is_ok_and(|version| version.to_lowercase().contains("pocl"))
    }

    fn context(&self) -> Result<Handle> {
        let device = self.device;
        // SAFETY: a platform's own devices live as long as its library, which is never closed.
        let made = self.context.get_or_init(|| unsafe {
            create!(
                device,
                clCreateContext(ptr::null(), 1, &device.0, None, ptr::null_mut()),
                clReleaseContext
            )
        });
        made.as_ref()
            .map(|context| context.handle)
            .map_err(Clone::clone)
    }

    /// # Safety
    /// `host` must be null, or valid for `length` bytes for as long as the result lives.
    unsafe fn buffer(
        &self,
        flags: cl_mem_flags,
        length: usize,
        host: *mut u8,
    ) -> Result<Box<Memory>> {
        let context = self.context()?;
        // SAFETY: the context is alive, and the caller answers for the pointer.
        let whole = unsafe {
            create!(
                context,
                clCreateBuffer(context.0, flags, length, host.cast()),
                clReleaseMemObject
            )
        }?;
        Ok(Box::new(Buffer::new(whole)))
    }
}

impl Driver for OpenCl {
    fn check_compiler(&self) -> Result<()> {
        let device = self.device;
        let ask = |name| query!(device, clGetDeviceInfo(name));
        if ask(CL_DEVICE_COMPILER_AVAILABLE).value::<cl_bool>()? == CL_FALSE {
            fail!(Unsupported, "its driver has no compiler");
        }
        let language = ask(CL_DEVICE_OPENCL_C_VERSION).text()?;
        if ["OpenCL C 1.0", "OpenCL C 1.1"]
            .iter()
            .any(|old| language.starts_with(old))
        {
            fail!(
                Unsupported,
                "it has {language}, and kernels need 1.2; with Mesa, set RUSTICL_ENABLE to use Rusticl"
            );
        }
        Ok(())
    }

    fn allocate(&self, _bank: usize, _address: Option<u64>, length: usize) -> Result<Box<Memory>> {
        // SAFETY: there is no host pointer.
        unsafe { self.buffer(CL_MEM_READ_WRITE, length, ptr::null_mut()) }
    }

    unsafe fn share(&self, bytes: *mut u8, length: usize) -> Result<Box<Memory>> {
        // SAFETY: passed on to the caller.
        unsafe { self.buffer(CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, length, bytes) }
    }

    #[cfg(unix)]
    unsafe fn import(
        &self,
        memory: crate::sharing::Exported,
    ) -> Result<Arc<dyn crate::sharing::Import>> {
        let device = self.device;
        let ask = |name| query!(device, clGetDeviceInfo(name));
        let is_nvidias = memory.is_nvidias && ask(CL_DEVICE_VENDOR).text()?.contains("NVIDIA");
        memory.check_origin(
            is_nvidias || ask(CL_DRIVER_UUID_KHR).value().ok() == Some(memory.driver_uuid),
        )?;
        // SAFETY: passed on to the caller.
        unsafe { self.import_file(memory.file, memory.size) }
    }

    fn load(&self, code: &Code) -> Result<Module> {
        match code {
            Code::Linked(objects, options) => self.linked_module(objects, options),
            _ => super::load_opencl_c(code, |source, options| self.module(source, options)),
        }
    }

    fn compile(&self, object: &Object) -> Result<String> {
        Ok(self.compile_object(object)?.log)
    }

    fn qualifiers(&self, function: &Function, index: usize) -> Qualifiers {
        signatures::qualifiers(
            own::<build::Kernel>(function).loaded.lock().object.handle,
            index as cl_uint,
        )
    }

    fn attributes(&self, function: &Function) -> String {
        signatures::attributes(own::<build::Kernel>(function).loaded.lock().object.handle)
    }

    fn stream(&self, timestamps: bool) -> Result<Box<dyn Stream>> {
        let context = self.context()?;
        let properties = if timestamps {
            CL_QUEUE_PROFILING_ENABLE
        } else {
            0
        };
        // SAFETY: the context and its device are alive.
        let queue = unsafe {
            create!(
                context,
                clCreateCommandQueue(context.0, self.device.0, properties),
                clReleaseCommandQueue
            )
        }?;
        Ok(Box::new(stream::CommandQueue::new(queue, timestamps)))
    }

    fn picks_group_size(&self) -> bool {
        true
    }
}
