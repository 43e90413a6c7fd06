//! Moves texels between an image and its buffer, or another image.
//!
//! Both sides are seen as integers, so every bit arrives as it was.

use std::sync::Arc;

use ash::vk::{self, Format};

use super::context::{Context, Owned};
use super::form::Form;
use super::pass::{Operand, Pass};
use super::spirv::{Task, Transfer};
use super::submit::Batch;
use crate::Result;

/// The views through which a shader reaches one image and its bytes.
pub(super) struct Copier {
    pass: Pass,
    image: Owned<vk::ImageView>,
    _bytes: Owned<vk::BufferView>,
    form: Form,
}

/// The format of integers whose texels are as long as those of `form`.
fn integers(form: Form) -> Format {
    match form.layout.format.pixel_size() {
        1 => Format::R8_UINT,
        2 => Format::R16_UINT,
        4 => Format::R32_UINT,
        8 => Format::R32G32_UINT,
        _ => Format::R32G32B32A32_UINT,
    }
}

impl Copier {
    /// Whether a shader can copy a texture that lies at `offset`, given that it can write its format.
    pub fn can_copy(Context { adapter, .. }: &Context, form: Form, offset: usize) -> bool {
        let (limits, texels) = (&adapter.limits, form.texels(0).map(u64::from));
        // SAFETY: the adapter is the instance's.
        let properties = unsafe {
            adapter
                .instance
                .get_physical_device_format_properties(adapter.handle, integers(form))
        };
        form.layout.further_levels == 0
            && adapter
                .subset
                .is_none_or(|subset| subset.image_view_format_reinterpretation == vk::TRUE)
            && texels.iter().product::<u64>() <= limits.max_texel_buffer_elements.into()
            && (offset as u64).is_multiple_of(limits.min_texel_buffer_offset_alignment)
            && (properties.optimal_tiling_features).contains(vk::FormatFeatureFlags::STORAGE_IMAGE)
            && (properties.buffer_features).contains(vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER)
    }

    /// # Safety
    /// It must be [able to copy](Self::can_copy) the image, which allows other formats and outlasts it.
    /// The texture must fit the buffer.
    pub unsafe fn new(
        image: &Owned<vk::Image>,
        form: Form,
        buffer: vk::Buffer,
        offset: usize,
    ) -> Result<Self> {
        let (context, device, making) = (image.context, &image.context.device, "make a texture");
        let of_image = form.view_of_level(**image, 0).format(integers(form));
        let texels = form.texels(0).map(u64::from).iter().product::<u64>();
        let of_buffer = vk::BufferViewCreateInfo::default()
            .buffer(buffer)
            .format(integers(form))
            .offset(offset as u64)
            .range(texels * form.layout.format.pixel_size() as u64);
        // SAFETY: as the caller promised.
        unsafe {
            let image = context.own(device.create_image_view(&of_image, None), making)?;
            let bytes = context.own(device.create_buffer_view(&of_buffer, None), making)?;
            let task = Task::Transfer(Transfer::Load);
            Ok(Self {
                pass: Pass::new(context, task, (form, 0), *image, Operand::Texels(*bytes))?,
                image,
                _bytes: bytes,
                form,
            })
        }
    }

    /// # Safety
    /// The batch must keep the copier, and its buffer must outlast the batch.
    pub unsafe fn transfer(&self, batch: &Batch, transfer: Transfer) -> Result<()> {
        // SAFETY: every transfer takes the same views.
        unsafe { self.pass.record(batch, Task::Transfer(transfer)) }
    }

    /// # Safety
    /// The batch must keep both, and they must have one form.
    pub unsafe fn copy_from(&self, batch: &mut Batch, other: &Self) -> Result<()> {
        let source = Operand::Image(*other.image);
        // SAFETY: as the caller promised, and the batch keeps the pass.
        unsafe {
            let pass = Pass::new(
                batch.context,
                Task::Copy,
                (self.form, 0),
                *self.image,
                source,
            )?;
            let pass = Arc::new(pass);
            batch.kept.push(pass.clone());
            pass.record(batch, Task::Copy)
        }
    }
}
