//! The `vulkan` driver: compute shaders in SPIR-V, on any GPU, and on the CPU through lavapipe.
//!
//! All streams of a device feed its one queue, and each piece of work waits for all before it, as on
//! a Direct3D 11 context. So there is no ordering to work out here.

mod adapter;
mod buffer;
mod context;
mod copier;
mod form;
mod graphics;
mod image;
mod launch;
mod memory;
mod mips;
mod pass;
mod pipeline;
mod sampler;
mod spirv;
mod staging;
mod stream;
mod submit;

use std::sync::{Arc, LazyLock, OnceLock};

use ash::vk;
use kernbind_types::Shader;

use self::adapter::Adapter;
pub(crate) use self::buffer::Buffer;
use self::context::Context;
pub use self::graphics::Graphics;
use crate::connectivity::Connectivity;
use crate::driver::{Code, Driver, Memory, Module, Stream};
use crate::error::{error, fail};
use crate::{Device, DeviceKind, DriverKind, Error, Program, Result};

const WHAT_TO_INSTALL: &str = "For the CPU, install lavapipe (`apt install mesa-vulkan-drivers` on Debian and \
    Ubuntu). For a GPU, install its maker's driver and the Vulkan loader (`apt install libvulkan1`).";

/// The GPUs, and then the CPU.
pub(crate) fn devices() -> impl Iterator<Item = Device> {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let open = |(number, adapter): (usize, Adapter)| {
            let info = adapter.describe();
            let driver = Vulkan {
                adapter,
                context: OnceLock::new(),
            };
            Device::new(
                format!("vulkan:{number}"),
                info,
                Connectivity::default(),
                Arc::new(driver),
            )
        };
        Adapter::all().into_iter().enumerate().map(open).collect()
    });
    DEVICES.iter().cloned()
}

impl Device {
    /// The devices of the `vulkan` driver. They run shaders, and not OpenCL C.
    pub fn all_vulkan() -> Vec<Self> {
        devices().collect()
    }

    /// As [`select`](Self::select), but gives a device that runs shaders.
    pub fn select_vulkan(name: &str) -> Result<Self> {
        let (found, sort) = match name.trim().to_lowercase().as_str() {
            "auto" => (devices().next(), "device"),
            "cpu" => (
                devices().find(|device| device.info().kind == DeviceKind::Cpu),
                "CPU device",
            ),
            "gpu" => (
                devices().find(|device| device.info().kind == DeviceKind::Gpu),
                "GPU",
            ),
            _ => return Self::select(name)?.vulkan_twin(),
        };
        found.ok_or_else(|| {
            error!(
                NoDevice,
                "HLSL runs on Vulkan, and there is no Vulkan {sort}. {WHAT_TO_INSTALL}"
            )
        })
    }

    /// The same card, or the same CPU, through the `vulkan` driver.
    pub fn vulkan_twin(&self) -> Result<Self> {
        let info = self.info();
        match (info.driver, info.kind) {
            (DriverKind::Vulkan, _) => Ok(self.clone()),
            (DriverKind::Board, _) => {
                fail!(Unsupported, "{self} is a board, which runs only OpenCL C")
            }
            (_, DeviceKind::Cpu) => Self::select_vulkan("cpu"),
            _ => devices()
                .find(|device| match info.uuid {
                    Some(_) => device.info().uuid == info.uuid,
                    // Apple's OpenCL, for one, does not tell.
                    None => device.info().name == info.name,
                })
                .ok_or_else(|| {
                    error!(
                        NoDevice,
                        "HLSL runs on Vulkan, which does not reach {self}. {WHAT_TO_INSTALL}"
                    )
                }),
        }
    }

    /// Loads a shader on a `vulkan` device, as a program with one kernel.
    ///
    /// # Safety
    /// The SPIR-V must be valid and agree with the rest of `shader`, since Vulkan checks neither.
    pub unsafe fn load_shader(&self, shader: &Shader) -> Result<Program> {
        if self.info().driver != DriverKind::Vulkan {
            fail!(
                WrongDevice,
                "{self} does not run shaders; use its Vulkan twin"
            );
        }
        self.load_code(Code::Shader(Arc::new(shader.clone())))
    }
}

/// One device, which is started on first use.
struct Vulkan {
    adapter: Adapter,
    context: OnceLock<Result<&'static Context>>,
}

impl Vulkan {
    /// Devices are listed for the life of the process, so a context is never destroyed.
    fn context(&self) -> Result<&'static Context> {
        self.context
            .get_or_init(|| Ok(Box::leak(Box::new(Context::new(self.adapter.clone())?))))
            .clone()
    }
}

impl Driver for Vulkan {
    fn allocate(&self, _bank: usize, _address: Option<u64>, length: usize) -> Result<Box<Memory>> {
        Ok(Box::new(Buffer::new(self.context()?, length)?))
    }

    fn load(&self, code: &Code) -> Result<Module> {
        let entries = match code {
            Code::Shader(shader) => vec![pipeline::load(self.context()?, shader)?],
            Code::BuiltIn => Vec::new(),
            _ => fail!(
                Unsupported,
                "a vulkan device runs only HLSL; for OpenCL C choose auto, cpu, gpu, or an opencl or cuda device"
            ),
        };
        Ok(Module {
            entries,
            log: String::new(),
        })
    }

    fn compiles_opencl_c(&self) -> bool {
        false
    }

    fn stream(&self, timestamps: bool) -> Result<Box<dyn Stream>> {
        Ok(Box::new(stream::VulkanStream::new(
            self.context()?,
            timestamps,
        )?))
    }

    fn blocks_on_transfers(&self) -> bool {
        true
    }
}

/// Turns a status from Vulkan, while doing `task`, into an error.
fn failed(task: &'static str) -> impl Fn(vk::Result) -> Error {
    move |status| match status {
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
        | vk::Result::ERROR_OUT_OF_HOST_MEMORY
        | vk::Result::ERROR_TOO_MANY_OBJECTS => {
            error!(
                OutOfMemory,
                "there is not enough memory to {task} ({status:?}); free some, or use smaller data"
            )
        }
        vk::Result::ERROR_DEVICE_LOST => error!(
            Fault,
            "the device was lost; the usual cause is a shader that never ends. Vulkan cannot be used again in this process"
        ),
        _ => error!(Driver, "Vulkan failed to {task} ({status:?})"),
    }
}
