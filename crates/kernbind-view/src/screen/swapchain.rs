//! The images of a window.

use std::ffi::CStr;

use ash::{khr, vk};
use kernbind_runtime::{Device, Graphics};
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

use super::{Drawing, FORMAT, Painter, Target, USAGE};
use crate::error::Result;

pub struct Swapchain {
    painter: Painter,
    surfaces: khr::surface::Instance,
    swapchains: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    handle: vk::SwapchainKHR,
    /// None while it no longer fits the window.
    targets: Vec<Target>,
    /// The window's size when those were made.
    size: [u32; 2],
    acquired: vk::Fence,
}

fn has(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions
        .iter()
        .any(|own| own.extension_name_as_c_str() == Ok(name))
}

impl Swapchain {
    /// # Safety
    /// `window` must outlast it.
    pub unsafe fn new(window: &Window) -> Result<Self> {
        let (entry, instance) = Graphics::instance()?;
        let surfaces = khr::surface::Instance::new(entry, instance);
        // SAFETY: the instance and the device have each extension for windows that is offered, and the caller answers for this one.
        unsafe {
            let (display, offered) = (
                window.display_handle()?.as_raw(),
                entry.enumerate_instance_extension_properties(None)?,
            );
            if !ash_window::enumerate_required_extensions(display)?
                .iter()
                .all(|&name| has(&offered, CStr::from_ptr(name)))
            {
                return Err(Graphics::none_can_draw().into());
            }
            let surface = ash_window::create_surface(
                entry,
                instance,
                display,
                window.window_handle()?.as_raw(),
                None,
            )?;
            let graphics = Graphics::first(|adapter, family| {
                surfaces.get_physical_device_surface_support(adapter, family, surface) == Ok(true)
                    && instance
                        .enumerate_device_extension_properties(adapter)
                        .is_ok_and(|all| has(&all, khr::swapchain::NAME))
                    && surfaces
                        .get_physical_device_surface_capabilities(adapter, surface)
                        .is_ok_and(|own| own.supported_usage_flags.contains(USAGE))
                    && (surfaces.get_physical_device_surface_formats(adapter, surface))
                        .is_ok_and(|all| all.iter().any(|own| own.format == FORMAT))
            })?;
            let (_, device, _) = graphics.handles();
            Ok(Self {
                painter: Painter::new(graphics)?,
                swapchains: khr::swapchain::Device::new(instance, device),
                acquired: device.create_fence(&Default::default(), None)?,
                surfaces,
                surface,
                handle: vk::SwapchainKHR::null(),
                targets: Vec::new(),
                size: [0; 2],
            })
        }
    }

    pub fn device(&self) -> &Device {
        self.painter.graphics.device()
    }

    fn wait(&self) -> Result<()> {
        let (_, device, _) = self.painter.graphics.handles();
        // SAFETY: the queue is lent.
        Ok(self
            .painter
            .graphics
            .with_queue(|queue| unsafe { device.queue_wait_idle(queue) })?)
    }

    /// Makes images for a window of `size`, unless that has no pixels.
    fn renew(&mut self, size: [u32; 2]) -> Result<()> {
        self.wait()?;
        (self.targets, self.size) = (Vec::new(), size);
        // SAFETY: nothing uses the old images, and the new ones are within what the surface can have.
        unsafe {
            let limits = self.surfaces.get_physical_device_surface_capabilities(
                self.painter.graphics.handles().0,
                self.surface,
            )?;
            let (least, most) = (limits.min_image_extent, limits.max_image_extent);
            let extent = vk::Extent2D {
                width: size[0].max(least.width).min(most.width),
                height: size[1].max(least.height).min(most.height),
            };
            if extent.width == 0 || extent.height == 0 {
                return Ok(());
            }
            let info = vk::SwapchainCreateInfoKHR::default()
                .surface(self.surface)
                .min_image_count(limits.min_image_count)
                .image_format(FORMAT)
                .image_extent(extent)
                .image_array_layers(1)
                .image_usage(USAGE)
                .pre_transform(limits.current_transform)
                // Any way will do, since every pixel is opaque.
                .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(
                    1 << limits.supported_composite_alpha.as_raw().trailing_zeros(),
                ))
                .present_mode(vk::PresentModeKHR::FIFO)
                .clipped(true)
                .old_swapchain(self.handle);
            let old = std::mem::replace(
                &mut self.handle,
                self.swapchains.create_swapchain(&info, None)?,
            );
            self.swapchains.destroy_swapchain(old, None);
            let images = self
                .swapchains
                .get_swapchain_images(self.handle)?
                .into_iter();
            self.targets = images
                .map(|image| self.painter.target(image, extent))
                .collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// Shows `drawing` in a window of `size`. Says whether it must be drawn again, since the window has changed meanwhile.
    pub fn show(&mut self, mut drawing: Drawing, size: [u32; 2]) -> Result<bool> {
        self.painter.update(&mut drawing.textures)?;
        if self.targets.is_empty() || size != self.size {
            self.renew(size)?;
        }
        if self.targets.is_empty() {
            return Ok(false);
        }
        let (_, device, _) = self.painter.graphics.handles();
        // SAFETY: the host waits for the image, and for the drawing on it, so no semaphores are needed. The queue is lent.
        let outcome = unsafe {
            match self.swapchains.acquire_next_image(
                self.handle,
                u64::MAX,
                vk::Semaphore::null(),
                self.acquired,
            ) {
                Err(error) => Err(error),
                Ok((number, _)) => {
                    device.wait_for_fences(&[self.acquired], true, u64::MAX)?;
                    device.reset_fences(&[self.acquired])?;
                    self.painter.draw(
                        &self.targets[number as usize],
                        &drawing,
                        vk::ImageLayout::PRESENT_SRC_KHR,
                    )?;
                    let (handles, numbers) = ([self.handle], [number]);
                    let info = vk::PresentInfoKHR::default()
                        .swapchains(&handles)
                        .image_indices(&numbers);
                    self.painter
                        .graphics
                        .with_queue(|queue| self.swapchains.queue_present(queue, &info))
                }
            }
        };
        match outcome {
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => self.targets.clear(),
            outcome => _ = outcome?,
        }
        Ok(self.targets.is_empty())
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        _ = self.wait();
        self.targets.clear();
        // SAFETY: nothing uses them now, and the window is still there.
        unsafe {
            self.painter
                .graphics
                .handles()
                .1
                .destroy_fence(self.acquired, None);
            self.swapchains.destroy_swapchain(self.handle, None);
            self.surfaces.destroy_surface(self.surface, None);
        }
    }
}
