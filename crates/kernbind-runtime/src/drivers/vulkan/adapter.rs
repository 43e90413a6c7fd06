//! The physical devices, and what each can do.

use std::ffi::CStr;
use std::sync::LazyLock;

use ash::{ext, khr, vk};

use super::graphics;
use crate::{BankInfo, DeviceInfo, DeviceKind, DriverKind};

/// A physical device with Vulkan 1.2 and scalar block layout, which Direct3D's packing needs.
#[derive(Clone)]
pub(super) struct Adapter {
    pub instance: &'static ash::Instance,
    pub handle: vk::PhysicalDevice,
    pub name: String,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub features: vk::PhysicalDeviceFeatures,
    pub float16: bool,
    pub robustness: Robustness,
    /// Whether other drivers can import its buffers' memory.
    pub exports_memory: bool,
    pub queue_family: u32,
    pub has_timestamps: bool,
    /// Whether that family draws.
    pub draws: bool,
    /// The extensions that a window needs, if there is to be one.
    pub for_windows: Vec<&'static CStr>,
    /// What it has, if it lacks parts of Vulkan, as MoltenVK does.
    pub subset: Option<vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'static>>,
    kind: vk::PhysicalDeviceType,
    version: u32,
}

/// The features of `VK_EXT_robustness2`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Robustness {
    pub buffers: bool,
    pub images: bool,
    pub null_descriptors: bool,
}

pub(super) fn instance() -> Option<(&'static ash::Entry, &'static ash::Instance)> {
    static INSTANCE: LazyLock<Option<(ash::Entry, ash::Instance)>> = LazyLock::new(|| {
        let application = vk::ApplicationInfo::default()
            .engine_name(c"kernbind")
            .api_version(vk::API_VERSION_1_2);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the library is the system's Vulkan loader, and the entry that holds it is never dropped.
        unsafe {
            let entry = loader()?;
            let offered = entry
                .enumerate_instance_extension_properties(None)
                .unwrap_or_default();
            let mut extensions = Vec::from_iter(graphics::extensions(&offered).map(CStr::as_ptr));
            // Otherwise the loader hides drivers that lie over another interface, as MoltenVK does over Metal.
            if offers(&offered, khr::portability_enumeration::NAME) {
                extensions.push(khr::portability_enumeration::NAME.as_ptr());
                info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
            }
            let instance = entry
                .create_instance(&info.enabled_extension_names(&extensions), None)
                .inspect_err(report)
                .ok()?;
            Some((entry, instance))
        }
    });
    INSTANCE.as_ref().map(|(entry, instance)| (entry, instance))
}

/// # Safety
/// It must never be dropped while Vulkan is in use.
unsafe fn loader() -> Option<ash::Entry> {
    // Homebrew's folder is not searched, and MoltenVK also works with no loader.
    let names: &[&str] = cfg_select! {
        windows => &["vulkan-1.dll"],
        target_os = "macos" => &["libvulkan.1.dylib", "libMoltenVK.dylib"],
        _ => &["libvulkan.so.1"],
    };
    let folders = kernbind_types::library::usual_folders();
    let mut paths = names
        .iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    paths.find_map(|path| {
        // SAFETY: the file has the name of Vulkan's library.
        let entry = unsafe { ash::Entry::load_from(path) };
        entry
            .inspect_err(|error| log::debug!("no Vulkan loader: {error}"))
            .ok()
    })
}

pub(super) fn offers(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions
        .iter()
        .any(|own| own.extension_name_as_c_str() == Ok(name))
}

/// One broken driver can make the loader fail for all of them.
fn report(error: &vk::Result) {
    match *error {
        // The second is what a driver says when the machine has none of its hardware.
        vk::Result::ERROR_INCOMPATIBLE_DRIVER | vk::Result::ERROR_INITIALIZATION_FAILED => {
            log::debug!("no Vulkan driver: {error}")
        }
        _ => {
            log::warn!("a Vulkan driver failed ({error}); name the ones to use in VK_ICD_FILENAMES")
        }
    }
}

fn text(name: Result<&CStr, impl Sized>) -> String {
    name.ok().unwrap_or_default().to_string_lossy().into_owned()
}

impl Adapter {
    /// Those that can be used, fastest kind first.
    pub fn all() -> Vec<Self> {
        let Some((_, instance)) = instance() else {
            return Vec::new();
        };
        // SAFETY: the instance lives for ever, and the handles are its own.
        let mut adapters: Vec<Self> = unsafe {
            let handles = instance.enumerate_physical_devices();
            (handles.inspect_err(report).unwrap_or_default())
                .into_iter()
                .filter_map(|handle| Self::new(instance, handle))
                .collect()
        };
        adapters.sort_by_key(|adapter| {
            (
                adapter.kind != vk::PhysicalDeviceType::DISCRETE_GPU,
                adapter.kind == vk::PhysicalDeviceType::CPU,
            )
        });
        adapters
    }

    /// # Safety
    /// `handle` must be one of the instance's.
    unsafe fn new(instance: &'static ash::Instance, handle: vk::PhysicalDevice) -> Option<Self> {
        // SAFETY: as the caller promised, and each struct in a chain is one that the device knows.
        unsafe {
            let properties = instance.get_physical_device_properties(handle);
            let name = text(properties.device_name_as_c_str());
            let extensions = instance
                .enumerate_device_extension_properties(handle)
                .ok()?;
            let has = |wanted| offers(&extensions, wanted);

            let mut newer = vk::PhysicalDeviceVulkan12Features::default();
            let mut robust = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
            let mut subset = vk::PhysicalDevicePortabilitySubsetFeaturesKHR::default();
            let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut newer);
            if has(ext::robustness2::NAME) {
                features = features.push_next(&mut robust);
            }
            if has(khr::portability_subset::NAME) {
                features = features.push_next(&mut subset);
            }
            if properties.api_version >= vk::API_VERSION_1_2 {
                instance.get_physical_device_features2(handle, &mut features);
            }
            let features = features.features;
            if newer.scalar_block_layout == vk::FALSE {
                log::warn!("skipping {name}: shaders need Vulkan 1.2 with scalar block layout");
                return None;
            }

            let families = instance.get_physical_device_queue_family_properties(handle);
            let can = |family: usize, work| families[family].queue_flags.contains(work);
            // Where a queue can draw, a driver may copy through the graphics pipeline, which `pass` avoids with reason.
            let family = (0..families.len())
                .filter(|&family| can(family, vk::QueueFlags::COMPUTE))
                .min_by_key(|&family| {
                    can(family, vk::QueueFlags::GRAPHICS) != graphics::is_expected()
                })?;
            let mut external = vk::ExternalBufferProperties::default();
            if cfg!(unix)
                && has(khr::external_memory_fd::NAME)
                && properties.device_type != vk::PhysicalDeviceType::CPU
            {
                let buffer = vk::PhysicalDeviceExternalBufferInfo::default()
                    .usage(super::memory::USAGE)
                    .handle_type(super::memory::HANDLE_TYPE);
                instance.get_physical_device_external_buffer_properties(
                    handle,
                    &buffer,
                    &mut external,
                );
            }
            let sharing = external.external_memory_properties.external_memory_features;
            Some(Self {
                instance,
                handle,
                name,
                limits: properties.limits,
                memory: instance.get_physical_device_memory_properties(handle),
                features,
                float16: newer.shader_float16 == vk::TRUE,
                robustness: Robustness {
                    buffers: robust.robust_buffer_access2 == vk::TRUE,
                    images: robust.robust_image_access2 == vk::TRUE,
                    null_descriptors: robust.null_descriptor == vk::TRUE,
                },
                exports_memory: sharing.contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE)
                    && !sharing.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY),
                queue_family: family as u32,
                has_timestamps: families[family].timestamp_valid_bits > 0,
                for_windows: graphics::extensions(&extensions).collect(),
                subset: has(khr::portability_subset::NAME).then_some(
                    vk::PhysicalDevicePortabilitySubsetFeaturesKHR {
                        p_next: std::ptr::null_mut(),
                        ..subset
                    },
                ),
                draws: can(family, vk::QueueFlags::GRAPHICS),
                kind: properties.device_type,
                version: properties.api_version,
            })
        }
    }

    pub fn is_cpu(&self) -> bool {
        self.kind == vk::PhysicalDeviceType::CPU
    }

    pub fn identity(
        &self,
    ) -> (
        vk::PhysicalDeviceVulkan11Properties<'static>,
        vk::PhysicalDeviceVulkan12Properties<'static>,
    ) {
        let mut identity = vk::PhysicalDeviceVulkan11Properties::default();
        let mut driver = vk::PhysicalDeviceVulkan12Properties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut identity)
            .push_next(&mut driver);
        // SAFETY: the device has Vulkan 1.2, and so knows these structs.
        unsafe {
            self.instance
                .get_physical_device_properties2(self.handle, &mut properties)
        };
        (identity, driver)
    }

    pub fn describe(&self) -> DeviceInfo {
        let ((identity, driver), version) = (self.identity(), self.version);
        let heaps = self.memory.memory_heaps_as_slice().iter();
        let local = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let memory = local.map(|heap| heap.size).max().unwrap_or(0);
        let kind = if self.is_cpu() {
            DeviceKind::Cpu
        } else {
            DeviceKind::Gpu
        };
        let limits = &self.limits;
        DeviceInfo {
            name: self.name.clone(),
            vendor: text(driver.driver_name_as_c_str()),
            driver: DriverKind::Vulkan,
            version: format!(
                "Vulkan {}.{}, {}",
                vk::api_version_major(version),
                vk::api_version_minor(version),
                text(driver.driver_info_as_c_str())
            ),
            kind,
            executes_on: kind,
            // Vulkan does not tell.
            compute_units: 0,
            fp64: self.features.shader_float64 == vk::TRUE,
            extensions: Vec::new(),
            max_group_size: limits.max_compute_work_group_invocations as usize,
            max_group: limits.max_compute_work_group_size.map(|side| side as usize),
            max_grid: limits
                .max_compute_work_group_count
                .map(|side| side as usize),
            local_memory: limits.max_compute_shared_memory_size as usize,
            max_allocation: usize::try_from(memory.min(identity.max_memory_allocation_size))
                .unwrap_or(usize::MAX),
            // A texture's copy must start on a whole pixel.
            buffer_alignment: (limits.min_storage_buffer_offset_alignment as usize).max(16),
            banks: BankInfo::whole(memory),
            shares_host_memory: false,
            uuid: Some(identity.device_uuid),
        }
    }
}
