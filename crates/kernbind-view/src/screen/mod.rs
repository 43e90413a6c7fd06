//! Draws on a Vulkan image: the panes' pictures straight from their buffers, and the widgets over them.

mod off_screen;
mod swapchain;

use ash::vk::{self, ImageLayout};
use egui::{ClippedPrimitive, TexturesDelta};
use egui_ash_renderer::allocator::DefaultAllocator;
use egui_ash_renderer::{Options, RenderMode, Renderer};
use kernbind_runtime::Graphics;

pub use self::off_screen::off_screen;
pub use self::swapchain::Swapchain;
use crate::error::Result;
use crate::paint::Picture;

/// That of `0xAARRGGBB` in memory. Every desktop's swapchain has it.
const FORMAT: vk::Format = vk::Format::B8G8R8A8_UNORM;
const USAGE: vk::ImageUsageFlags = vk::ImageUsageFlags::from_raw(
    vk::ImageUsageFlags::COLOR_ATTACHMENT.as_raw() | vk::ImageUsageFlags::TRANSFER_DST.as_raw(),
);
const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// All that one image is to show.
#[derive(Default)]
pub struct Drawing {
    /// What lies under everything, as `0xRRGGBB`.
    pub ground: u32,
    /// Each picture, with the corner and the size of its pane.
    pub pictures: Vec<(Picture, [usize; 2], [usize; 2])>,
    pub widgets: Vec<ClippedPrimitive>,
    pub textures: TexturesDelta,
    pub pixels_per_point: f32,
}

/// An image that can be drawn on. Its maker owns the image itself.
struct Target {
    device: &'static ash::Device,
    image: vk::Image,
    extent: vk::Extent2D,
    view: vk::ImageView,
    framebuffer: vk::Framebuffer,
}

impl Drop for Target {
    fn drop(&mut self) {
        // SAFETY: every drawing is waited for, so nothing uses these.
        unsafe {
            self.device.destroy_framebuffer(self.framebuffer, None);
            self.device.destroy_image_view(self.view, None);
        }
    }
}

/// A process has one, so its pass and pool last as long as the device.
struct Painter {
    graphics: Graphics,
    pass: vk::RenderPass,
    pool: vk::CommandPool,
    widgets: Renderer<DefaultAllocator>,
}

fn layers() -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .layer_count(1)
}

/// Makes later commands wait for earlier ones, with `image` in the second of `layouts`.
///
/// # Safety
/// `commands` must be being recorded, and the image be in the first.
unsafe fn barrier(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    image: vk::Image,
    [old, new]: [ImageLayout; 2],
) {
    let (all, access) = (
        vk::PipelineStageFlags::ALL_COMMANDS,
        vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE,
    );
    let change = vk::ImageMemoryBarrier::default()
        .image(image)
        .old_layout(old)
        .new_layout(new)
        .src_access_mask(access)
        .dst_access_mask(access)
        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .subresource_range(WHOLE);
    // SAFETY: as the caller promised.
    unsafe {
        device.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &[change])
    }
}

impl Painter {
    fn new(graphics: Graphics) -> Result<Self> {
        let ((adapter, device, family), layout) =
            (graphics.handles(), ImageLayout::COLOR_ATTACHMENT_OPTIMAL);
        let attachments = [vk::AttachmentDescription::default()
            .format(FORMAT)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::LOAD)
            .store_op(vk::AttachmentStoreOp::STORE)
            .initial_layout(layout)
            .final_layout(layout)];
        let colors = [vk::AttachmentReference {
            attachment: 0,
            layout,
        }];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        // SAFETY: the device is started, and these describe nothing that it could lack.
        let (pass, pool) = unsafe {
            (
                device.create_render_pass(
                    &vk::RenderPassCreateInfo::default()
                        .attachments(&attachments)
                        .subpasses(&subpasses),
                    None,
                )?,
                device.create_command_pool(
                    &vk::CommandPoolCreateInfo::default().queue_family_index(family),
                    None,
                )?,
            )
        };
        let widgets = Renderer::with_default_allocator(
            Graphics::instance()?.1,
            adapter,
            device.clone(),
            RenderMode::RenderPass(pass),
            Options::default(),
        )?;
        Ok(Self {
            graphics,
            pass,
            pool,
            widgets,
        })
    }

    /// # Safety
    /// `image` must have [`FORMAT`], [`USAGE`] and that extent, and outlast the target.
    unsafe fn target(&self, image: vk::Image, extent: vk::Extent2D) -> Result<Target> {
        let (_, device, _) = self.graphics.handles();
        let mut target = Target {
            device,
            image,
            extent,
            view: vk::ImageView::null(),
            framebuffer: vk::Framebuffer::null(),
        };
        let view = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(FORMAT)
            .subresource_range(WHOLE);
        // SAFETY: as the caller promised.
        unsafe {
            target.view = device.create_image_view(&view, None)?;
            let views = [target.view];
            let framebuffer = vk::FramebufferCreateInfo::default()
                .render_pass(self.pass)
                .attachments(&views)
                .width(extent.width)
                .height(extent.height)
                .layers(1);
            target.framebuffer = device.create_framebuffer(&framebuffer, None)?;
        }
        Ok(target)
    }

    /// Takes the changes to the widgets' textures, which must happen whether or not anything is then drawn.
    fn update(&mut self, textures: &mut TexturesDelta) -> Result<()> {
        for (id, changes) in std::mem::take(&mut textures.set) {
            changes.iter().try_for_each(|change| {
                self.graphics
                    .with_queue(|queue| self.widgets.set_texture(queue, self.pool, id, change))
            })?;
        }
        Ok(std::mem::take(&mut textures.free)
            .into_iter()
            .try_for_each(|id| self.widgets.free_texture(id))?)
    }

    /// Draws on `target`, leaves it in `layout`, and waits for that.
    fn draw(
        &mut self,
        &Target {
            device,
            image,
            extent,
            framebuffer,
            ..
        }: &Target,
        drawing: &Drawing,
        layout: ImageLayout,
    ) -> Result<()> {
        let sources = Vec::from_iter(
            drawing
                .pictures
                .iter()
                .map(|(picture, ..)| picture.buffer.clone()),
        );
        let [_, red, green, blue] = drawing
            .ground
            .to_be_bytes()
            .map(|byte| f32::from(byte) / 255.0);
        let (copying, mut outcome) = (ImageLayout::TRANSFER_DST_OPTIMAL, Ok(()));
        // SAFETY: each copy lies within its picture and the image, and all that the commands use outlasts the wait.
        self.graphics.draw(&sources, |commands, places| unsafe {
            barrier(device, commands, image, [ImageLayout::UNDEFINED, copying]);
            device.cmd_clear_color_image(
                commands,
                image,
                copying,
                &vk::ClearColorValue {
                    float32: [red, green, blue, 1.0],
                },
                &[WHOLE],
            );
            barrier(device, commands, image, [copying; 2]);
            for (&(buffer, offset), (picture, corner, room)) in places.iter().zip(&drawing.pictures)
            {
                let ends = [extent.width, extent.height];
                let [width, height] = [0, 1].map(|axis| {
                    picture.size[axis]
                        .min(room[axis])
                        .min((ends[axis] as usize).saturating_sub(corner[axis]))
                        as u32
                });
                let copy = vk::BufferImageCopy::default()
                    .buffer_offset(offset)
                    .buffer_row_length(picture.size[0] as u32)
                    .image_subresource(layers())
                    .image_offset(vk::Offset3D {
                        x: corner[0] as i32,
                        y: corner[1] as i32,
                        z: 0,
                    })
                    .image_extent(vk::Extent3D {
                        width,
                        height,
                        depth: 1,
                    });
                if width * height > 0 {
                    device.cmd_copy_buffer_to_image(commands, buffer, image, copying, &[copy]);
                }
            }
            barrier(
                device,
                commands,
                image,
                [copying, ImageLayout::COLOR_ATTACHMENT_OPTIMAL],
            );
            let pass = vk::RenderPassBeginInfo::default()
                .render_pass(self.pass)
                .framebuffer(framebuffer)
                .render_area(extent.into());
            device.cmd_begin_render_pass(commands, &pass, vk::SubpassContents::INLINE);
            outcome =
                self.widgets
                    .cmd_draw(commands, extent, drawing.pixels_per_point, &drawing.widgets);
            device.cmd_end_render_pass(commands);
            barrier(
                device,
                commands,
                image,
                [ImageLayout::COLOR_ATTACHMENT_OPTIMAL, layout],
            );
        })?;
        Ok(outcome?)
    }
}
