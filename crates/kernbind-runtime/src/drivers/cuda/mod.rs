//! The `cuda` driver: OpenCL C kernels on NVIDIA's own driver, for its graphs, its pinned transfers,
//! and the pointers of its decoders and of PyTorch.

mod api;
mod context;
#[cfg(unix)]
mod import;
mod launch;
mod program;
mod ptx;
mod staging;
mod stream;

use std::ffi::{CStr, c_int, c_void};
use std::sync::{Arc, LazyLock, OnceLock};

use self::api::{Address, Api, call, get};
use self::context::Context;
use self::staging::Staging;
pub(crate) use self::stream::CudaStream;
use super::opencl::OpenCl;
use crate::connectivity::Connectivity;
use crate::driver::{Code, Dispatch, Driver, Graph, Memory, Module, Stream, own};
use crate::{BankInfo, Device, DeviceInfo, DeviceKind, DriverKind, Result};

/// What NVIDIA's OpenCL compiler offers on every card that its current drivers support.
const EXTENSIONS: [&str; 8] = [
    "cl_khr_byte_addressable_store",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
];

pub(crate) fn devices() -> impl Iterator<Item = Device> {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let Some(api) = Api::get() else {
            return Vec::new();
        };
        // SAFETY: the driver has been started.
        let count = unsafe { get!(api, 0, cuDeviceGetCount()) }.unwrap_or(0);
        let open = |ordinal| {
            let driver = Cuda::new(api, ordinal)
                .inspect_err(|error| log::warn!("skipping cuda:{ordinal}: {error}"))
                .ok()?;
            Some(Device::new(
                format!("cuda:{ordinal}"),
                driver.info.clone(),
                Connectivity::default(),
                Arc::new(driver),
            ))
        };
        (0..count).filter_map(open).collect()
    });
    DEVICES.iter().cloned()
}

/// One card.
pub(crate) struct Cuda {
    api: &'static Api,
    pub ordinal: c_int,
    device: c_int,
    info: DeviceInfo,
    context: OnceLock<Result<Arc<Context>>>,
    staging: OnceLock<Arc<Staging>>,
    compiler: OnceLock<Option<OpenCl>>,
}

impl Cuda {
    fn new(api: &'static Api, ordinal: c_int) -> Result<Self> {
        // SAFETY: the driver has been started.
        let device = unsafe { get!(api, 0, cuDeviceGet(ordinal)) }?;
        let info = describe(api, device)?;
        Ok(Self {
            api,
            ordinal,
            device,
            info,
            context: OnceLock::new(),
            staging: OnceLock::new(),
            compiler: OnceLock::new(),
        })
    }

    fn context(&self) -> Result<&Arc<Context>> {
        self.context
            .get_or_init(|| Context::retain(self.api, self.device))
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn finish(&self) -> Result<()> {
        let _current = self.context()?.enter()?;
        // SAFETY: the context is current.
        unsafe { call!(self.api, cuCtxSynchronize()) }
    }

    pub fn raw_context(&self) -> Result<*mut c_void> {
        Ok(self.context()?.handle.0)
    }
}

fn describe(api: &Api, device: c_int) -> Result<DeviceInfo> {
    const MAX_THREADS_PER_BLOCK: c_int = 1;
    const MAX_BLOCK_DIM: [c_int; 3] = [2, 3, 4];
    const MAX_GRID_DIM: [c_int; 3] = [5, 6, 7];
    const MULTIPROCESSOR_COUNT: c_int = 16;
    const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_int = 97;

    let mut name = [0u8; 256];
    // SAFETY: the device exists, and the name has the room stated.
    let (version, memory, uuid) = unsafe {
        call!(api, cuDeviceGetName(name.as_mut_ptr(), 255, device))?;
        (
            get!(api, 0, cuDriverGetVersion())?,
            get!(api, 0, cuDeviceTotalMem_v2(device))?,
            get!(api, [0; 16], cuDeviceGetUuid(device))?,
        )
    };
    let ask = |attribute| {
        // SAFETY: the device exists.
        unsafe { get!(api, 0, cuDeviceGetAttribute(attribute, device)) }.map(|value| value as usize)
    };
    let ask_each = |[x, y, z]: [c_int; 3]| Result::Ok([ask(x)?, ask(y)?, ask(z)?]);
    Ok(DeviceInfo {
        name: CStr::from_bytes_until_nul(&name)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        vendor: "NVIDIA Corporation".to_owned(),
        driver: DriverKind::Cuda,
        version: format!("CUDA {}.{}", version / 1000, version % 1000 / 10),
        kind: DeviceKind::Gpu,
        executes_on: DeviceKind::Gpu,
        compute_units: ask(MULTIPROCESSOR_COUNT)?,
        fp64: true,
        extensions: EXTENSIONS.map(str::to_owned).into(),
        max_group_size: ask(MAX_THREADS_PER_BLOCK)?,
        max_group: ask_each(MAX_BLOCK_DIM)?,
        max_grid: ask_each(MAX_GRID_DIM)?,
        local_memory: ask(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        max_allocation: memory,
        buffer_alignment: 1,
        banks: BankInfo::whole(memory as u64),
        shares_host_memory: false,
        uuid: Some(uuid),
    })
}

impl Driver for Cuda {
    fn check_compiler(&self) -> Result<()> {
        self.check_for_compiler()
    }

    fn free_bytes(&self) -> Option<u64> {
        let context = self.context().ok()?;
        let (_current, mut total) = (context.enter().ok()?, 0);
        // SAFETY: the context is current.
        let free = unsafe { get!(self.api, 0, cuMemGetInfo_v2(&raw mut total)) };
        free.ok().map(|free: usize| free as u64)
    }

    fn allocate(&self, _bank: usize, _address: Option<u64>, length: usize) -> Result<Box<Memory>> {
        let context = self.context()?;
        let _current = context.enter()?;
        // SAFETY: the context is current.
        let address = unsafe { get!(self.api, 0, cuMemAlloc_v2(length)) }?;
        Ok(Box::new(Allocation {
            address,
            owner: Some(context.clone()),
        }))
    }

    #[cfg(unix)]
    unsafe fn import(
        &self,
        memory: crate::sharing::Exported,
    ) -> Result<Arc<dyn crate::sharing::Import>> {
        memory.check_origin(memory.is_nvidias)?;
        // SAFETY: passed on to the caller.
        unsafe { self.import_file(memory.file, memory.size) }
    }

    fn load(&self, code: &Code) -> Result<Module> {
        super::load_opencl_c(code, |source, options| self.module(source, options))
    }

    fn stream(&self, timestamps: bool) -> Result<Box<dyn Stream>> {
        let context = self.context()?;
        let staging = self
            .staging
            .get_or_init(|| Arc::new(Staging::new(context.clone())));
        Ok(Box::new(CudaStream::new(
            context.clone(),
            staging.clone(),
            timestamps,
        )?))
    }

    fn blocks_on_transfers(&self) -> bool {
        true
    }

    fn record(&self, launches: &[Dispatch<'_>]) -> Result<Option<Box<Graph>>> {
        Ok(Some(Box::new(launch::Graph::new(
            self.context()?,
            launches,
        )?)))
    }
}

/// Device memory.
pub(crate) struct Allocation {
    pub address: Address,
    /// Absent when the memory is another library's.
    owner: Option<Arc<Context>>,
}

impl Allocation {
    pub fn foreign(address: Address) -> Box<Memory> {
        Box::new(Self {
            address,
            owner: None,
        })
    }

    fn address(memory: &Memory) -> Address {
        own::<Self>(memory).address
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(context) = &self.owner {
            // SAFETY: the core drops memory only after the work that uses it has ended.
            context.clean_up(|api| unsafe { (api.cuMemFree_v2)(self.address) });
        }
    }
}
