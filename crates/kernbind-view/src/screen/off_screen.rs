//! The window's whole path for a frame, onto an image that no display shows. It tests a GPU that has none.

use ash::vk;
use kernbind::Job;
use kernbind::internal::live::Live;
use kernbind::internal::runtime;
use kernbind_runtime::{Counters, Graphics};

use super::{Drawing, FORMAT, Painter, USAGE, layers};
use crate::error::Result;
use crate::paint::{Sight, Subject};

/// Draws so many `frames` of `job` on an image of `size`, like a swapchain's.
/// Gives what the devices did for that, and the pixels of the last, each as `0xAARRGGBB`.
pub fn off_screen(job: &Job, size: [usize; 2], frames: usize) -> Result<(Counters, Vec<u32>)> {
    Graphics::expect_window();
    let (mut painter, mut live) = (
        Painter::new(Graphics::first(|_, _| true)?)?,
        Live::open(job, &Default::default(), &mut Vec::new())?,
    );
    let (devices, (_, device, _)) = (
        [
            runtime(&live.device()).clone(),
            painter.graphics.device().clone(),
        ],
        painter.graphics.handles(),
    );
    let extent = vk::Extent2D {
        width: size[0] as u32,
        height: size[1] as u32,
    };
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(FORMAT)
        .extent(extent.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(USAGE | vk::ImageUsageFlags::TRANSFER_SRC);
    // SAFETY: the memory is of a type and size that the image can have. Neither is ever freed.
    let target = unsafe {
        let image = device.create_image(&info, None)?;
        let needs = device.get_image_memory_requirements(image);
        let memory = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        device.bind_image_memory(image, device.allocate_memory(&memory, None)?, 0)?;
        painter.target(image, extent)?
    };

    let distinct = &devices[usize::from(devices[0] == devices[1])..];
    let counters = || {
        distinct
            .iter()
            .fold(Counters::default(), |all, own| all + own.counters())
    };
    let (before, mut subject, layout) = (counters(), None, vk::ImageLayout::TRANSFER_SRC_OPTIMAL);
    for frame in 0..frames {
        if frame > 0 && !live.advance()? {
            break;
        }
        let shown = Subject::new(&live.result()?, &[], &live.device(), subject.take())?;
        let picture = subject.insert(shown).paint(&Sight {
            size,
            ..Sight::default()
        })?;
        painter.draw(
            &target,
            &Drawing {
                pictures: vec![(picture, [0; 2], size)],
                ..Drawing::default()
            },
            layout,
        )?;
    }
    let counted = counters() - before;

    let (queue, pixels) = (
        devices[1].queue()?,
        devices[1].allocate(4 * size[0] * size[1])?,
    );
    painter
        .graphics
        .draw(std::slice::from_ref(&pixels), |commands, places| {
            let copy = vk::BufferImageCopy::default()
                .buffer_offset(places[0].1)
                .image_subresource(layers())
                .image_extent(extent.into());
            // SAFETY: the buffer has room for the image, and is new, so it has no copy elsewhere that this would outdate.
            unsafe {
                device.cmd_copy_image_to_buffer(
                    commands,
                    target.image,
                    layout,
                    places[0].0,
                    &[copy],
                )
            }
        })?;
    Ok((
        counted,
        bytemuck::pod_collect_to_vec(&queue.download(&pixels)?),
    ))
}
