//! Makes each of an image's further mip levels from the one before it.

use ash::vk;

use super::context::Owned;
use super::form::Form;
use super::pass::{Operand, Pass};
use super::spirv::Task;
use super::submit::Batch;
use crate::Result;

pub(super) struct Mips {
    passes: Vec<Pass>,
    _levels: Vec<Owned<vk::ImageView>>,
}

impl Mips {
    /// # Safety
    /// The image must be of that form, allow storage, and outlast this.
    pub unsafe fn new(image: &Owned<vk::Image>, form: Form) -> Result<Self> {
        let context = image.context;
        let view = |level| {
            let info = form.view_of_level(**image, level);
            // SAFETY: the image has this level.
            unsafe {
                context.own(
                    context.device.create_image_view(&info, None),
                    "make a texture",
                )
            }
        };
        let levels = (0..form.levels()).map(view).collect::<Result<Vec<_>>>()?;
        let pass = |(level, [larger, own]): (u32, &[Owned<vk::ImageView>; 2])| {
            let source = Operand::Image(**larger);
            // SAFETY: the views are dropped after the passes.
            unsafe { Pass::new(context, Task::Shrink, (form, level), **own, source) }
        };
        Ok(Self {
            passes: (1..)
                .zip(levels.array_windows())
                .map(pass)
                .collect::<Result<_>>()?,
            _levels: levels,
        })
    }

    /// # Safety
    /// This must outlast the batch.
    pub unsafe fn make(&self, batch: &Batch) -> Result<()> {
        // SAFETY: passed on to the caller.
        (self.passes.iter()).try_for_each(|pass| unsafe { pass.record(batch, Task::Shrink) })
    }
}
