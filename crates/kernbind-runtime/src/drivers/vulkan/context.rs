//! A started device, and ownership of the objects that are made on it.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use ash::{ext, khr, vk};
use kernbind_types::Sampler;
use parking_lot::Mutex;

use super::adapter::{Adapter, Robustness};
use super::failed;
use super::memory::Mapped;
use super::pipeline::Compiled;
use super::spirv::Variant;
use super::submit::Submitter;
use crate::Result;
use crate::error::fail;

pub(super) struct Context {
    pub adapter: Adapter,
    pub device: ash::Device,
    /// Counts the pieces of work that have ended.
    pub timeline: vk::Semaphore,
    pub submitter: Mutex<Submitter>,
    /// Made on the first transfer.
    pub staging: Mutex<Option<Mapped>>,
    pub samplers: Mutex<HashMap<Sampler, vk::Sampler>>,
    pub own_shaders: Mutex<HashMap<Variant, Arc<Compiled>>>,
}

impl Context {
    pub fn new(adapter: Adapter) -> Result<Self> {
        let Robustness {
            buffers,
            images,
            null_descriptors,
        } = adapter.robustness;
        if !(buffers && images) {
            log::warn!(
                "{} lacks robustBufferAccess2 or robustImageAccess2, so an access out of range may read rubbish or overwrite other elements, where Direct3D would ignore it",
                adapter.name
            );
        }
        let mut newer = vk::PhysicalDeviceVulkan12Features::default()
            .scalar_block_layout(true)
            .timeline_semaphore(true)
            .shader_float16(adapter.float16);
        let mut robust = vk::PhysicalDeviceRobustness2FeaturesEXT::default()
            .robust_buffer_access2(buffers)
            .robust_image_access2(images)
            .null_descriptor(null_descriptors);
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.queue_family)
            .queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&adapter.features)
            .push_next(&mut newer);
        let mut extensions = Vec::from_iter(adapter.for_windows.iter().map(|name| name.as_ptr()));
        if adapter.robustness != Robustness::default() {
            extensions.push(ext::robustness2::NAME.as_ptr());
            info = info.push_next(&mut robust);
        }
        let mut subset = adapter.subset;
        if let Some(subset) = &mut subset {
            extensions.push(khr::portability_subset::NAME.as_ptr());
            info = info.push_next(subset);
        }
        if adapter.exports_memory {
            extensions.push(khr::external_memory_fd::NAME.as_ptr());
        }
        let mut counting =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(adapter.queue_family);
        let failed = &failed("start the device");
        // SAFETY: only features and extensions that the adapter reported are asked for.
        unsafe {
            let info = info.enabled_extension_names(&extensions);
            let device = adapter
                .instance
                .create_device(adapter.handle, &info, None)
                .map_err(failed)?;
            let timeline = device.create_semaphore(
                &vk::SemaphoreCreateInfo::default().push_next(&mut counting),
                None,
            );
            let pool = device.create_command_pool(&pool, None).map_err(failed)?;
            Ok(Self {
                timeline: timeline.map_err(failed)?,
                submitter: Mutex::new(Submitter::new(
                    device.get_device_queue(adapter.queue_family, 0),
                    pool,
                )),
                staging: Mutex::default(),
                samplers: Mutex::default(),
                own_shaders: Mutex::default(),
                device,
                adapter,
            })
        }
    }

    /// The number of the first of `kinds` of memory that meets `needs`.
    pub fn memory_type(
        &self,
        needs: vk::MemoryRequirements,
        kinds: &[vk::MemoryPropertyFlags],
    ) -> Result<u32> {
        let types = self.adapter.memory.memory_types_as_slice();
        let find = |&kind| {
            (0..types.len()).find(|&index| {
                needs.memory_type_bits >> index & 1 == 1
                    && types[index].property_flags.contains(kind)
            })
        };
        let Some(index) = kinds.iter().find_map(find) else {
            fail!(
                Driver,
                "{} has no memory of the kind {kinds:?}",
                self.adapter.name
            );
        };
        Ok(index as u32)
    }

    pub fn allocate(
        &'static self,
        size: u64,
        kind: u32,
        exported: bool,
    ) -> Result<Owned<vk::DeviceMemory>> {
        let mut export =
            vk::ExportMemoryAllocateInfo::default().handle_types(super::memory::HANDLE_TYPE);
        let mut info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(kind);
        if exported {
            info = info.push_next(&mut export);
        }
        // SAFETY: the type exists, and the result is new.
        unsafe {
            self.own(
                self.device.allocate_memory(&info, None),
                "allocate a buffer or texture",
            )
        }
    }

    /// Takes ownership of the outcome of `task`.
    ///
    /// # Safety
    /// The object must be a new one of this device, and must not be dropped while work uses it.
    pub unsafe fn own<T: Object>(
        &'static self,
        made: ash::prelude::VkResult<T>,
        task: &'static str,
    ) -> Result<Owned<T>> {
        Ok(Owned {
            context: self,
            handle: made.map_err(failed(task))?,
        })
    }
}

/// A Vulkan object that must be destroyed.
pub(super) trait Object: Copy {
    /// # Safety
    /// The object must be `device`'s, and no longer in use.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! objects {
    ($($kind:ident: $destroy:ident,)*) => {$(
        impl Object for vk::$kind {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: passed on to the caller.
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

objects! {
    Buffer: destroy_buffer,
    BufferView: destroy_buffer_view,
    DescriptorPool: destroy_descriptor_pool,
    DescriptorSetLayout: destroy_descriptor_set_layout,
    DeviceMemory: free_memory,
    Image: destroy_image,
    ImageView: destroy_image_view,
    Pipeline: destroy_pipeline,
    PipelineLayout: destroy_pipeline_layout,
    QueryPool: destroy_query_pool,
    ShaderModule: destroy_shader_module,
}

pub(super) struct Owned<T: Object> {
    pub context: &'static Context,
    handle: T,
}

impl<T: Object> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.handle
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: as promised to `Context::own`.
        unsafe { self.handle.destroy(&self.context.device) }
    }
}
