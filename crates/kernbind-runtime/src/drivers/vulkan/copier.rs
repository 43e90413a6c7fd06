//! Moves texels between an image and its buffer with a compute shader.
//!
//! A card that is built for computing has little of the hardware behind Vulkan's own copies, and they
//! take many times as long there. Both sides are seen as integers, so every bit arrives as it was.

use std::sync::Arc;

use ash::vk::{self, DescriptorType, Format};
use kernbind_types::Dimension;
use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, Operand};
use rspirv::spirv::{self, Capability, Decoration, Dim, ImageFormat, StorageClass};

use super::context::{Context, Owned};
use super::failed;
use super::form::Form;
use super::pipeline::Compiled;
use super::submit::Batch;
use crate::Result;

const GROUP: [u32; 3] = [32, 8, 1];
const BINDINGS: [DescriptorType; 2] = [
    DescriptorType::STORAGE_IMAGE,
    DescriptorType::STORAGE_TEXEL_BUFFER,
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Transfer {
    Load,
    Store,
    Clear,
}

/// What a copier's shader depends on.
pub(super) type Variant = (Transfer, Dim, ImageFormat);

/// The views through which the shader reaches one image and its bytes.
pub(super) struct Copier {
    set: vk::DescriptorSet,
    _pool: Owned<vk::DescriptorPool>,
    _views: (Owned<vk::ImageView>, Owned<vk::BufferView>),
    dim: Dim,
    format: ImageFormat,
    size: [u32; 3],
}

/// The format of integers whose texels are as long as those of `form`.
fn integers(form: Form) -> (Format, ImageFormat) {
    match form.layout.format.pixel_size() {
        1 => (Format::R8_UINT, ImageFormat::R8ui),
        2 => (Format::R16_UINT, ImageFormat::R16ui),
        4 => (Format::R32_UINT, ImageFormat::R32ui),
        8 => (Format::R32G32_UINT, ImageFormat::Rg32ui),
        _ => (Format::R32G32B32A32_UINT, ImageFormat::Rgba32ui),
    }
}

/// The texels along each axis, with the layers as the last.
fn size(form: Form) -> [u32; 3] {
    let ([width, height, depth], layers) = form.extent(0);
    match form.dimension {
        Dimension::Line => [width, layers, 1],
        _ => [width, height, depth * layers],
    }
}

impl Copier {
    /// Whether a shader can copy a texture that lies at `offset`, given that it can write its format.
    pub fn can_copy(Context { adapter, .. }: &Context, form: Form, offset: usize) -> bool {
        let (limits, texels) = (&adapter.limits, size(form).map(u64::from));
        // SAFETY: the adapter is the instance's.
        let properties = unsafe {
            adapter
                .instance
                .get_physical_device_format_properties(adapter.handle, integers(form).0)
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
        let (context, device, task) = (image.context, &image.context.device, "make a texture");
        let ((format, declared), size) = (integers(form), size(form));
        let (kind, dim) = match form.dimension {
            Dimension::Line => (vk::ImageViewType::TYPE_1D_ARRAY, Dim::Dim1D),
            Dimension::Plane | Dimension::Cube => (vk::ImageViewType::TYPE_2D_ARRAY, Dim::Dim2D),
            Dimension::Volume => (vk::ImageViewType::TYPE_3D, Dim::Dim3D),
        };
        let of_image = vk::ImageViewCreateInfo::default()
            .image(**image)
            .view_type(kind)
            .format(format)
            .subresource_range(form.subresources(1));
        let texels = size.map(u64::from).iter().product::<u64>();
        let of_buffer = vk::BufferViewCreateInfo::default()
            .buffer(buffer)
            .format(format)
            .offset(offset as u64)
            .range(texels * form.layout.format.pixel_size() as u64);
        let sizes = BINDINGS.map(|ty| vk::DescriptorPoolSize {
            ty,
            descriptor_count: 1,
        });
        let pool = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        let layouts = [*shader(context, (Transfer::Load, dim, declared))?.set_layout];
        // SAFETY: as the caller promised. Every transfer's shader has the same bindings.
        unsafe {
            let views = (
                context.own(device.create_image_view(&of_image, None), task)?,
                context.own(device.create_buffer_view(&of_buffer, None), task)?,
            );
            let pool = context.own(device.create_descriptor_pool(&pool, None), task)?;
            let set = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(*pool)
                .set_layouts(&layouts);
            let set = device
                .allocate_descriptor_sets(&set)
                .map_err(failed(task))?[0];
            let [to_image, to_buffer] = [0, 1].map(|binding| {
                vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(binding)
                    .descriptor_type(BINDINGS[binding as usize])
            });
            let seen = vk::DescriptorImageInfo::default()
                .image_view(*views.0)
                .image_layout(vk::ImageLayout::GENERAL);
            device.update_descriptor_sets(
                &[
                    to_image.image_info(&[seen]),
                    to_buffer.texel_buffer_view(&[*views.1]),
                ],
                &[],
            );
            Ok(Self {
                set,
                _pool: pool,
                _views: views,
                dim,
                format: declared,
                size,
            })
        }
    }

    /// # Safety
    /// The batch must keep the copier, and its buffer must outlast the batch.
    pub unsafe fn record(&self, batch: &Batch, transfer: Transfer) -> Result<()> {
        let shader = shader(batch.context, (transfer, self.dim, self.format))?;
        let groups = std::array::from_fn(|axis| self.size[axis].div_ceil(GROUP[axis]));
        // SAFETY: the shader takes the size and this set, and lasts as long as the context.
        unsafe {
            batch.context.device.cmd_push_constants(
                batch.commands,
                *shader.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                bytemuck::bytes_of(&self.size),
            );
            shader.dispatch(batch, self.set, groups);
        }
        Ok(())
    }
}

fn shader(context: &'static Context, variant: Variant) -> Result<Arc<Compiled>> {
    let mut shaders = context.copiers.lock();
    if let Some(shader) = shaders.get(&variant) {
        return Ok(shader.clone());
    }
    let words = assemble(variant).expect("every instruction is inside a block");
    let bindings = Vec::from_iter((0..).zip(BINDINGS));
    // SAFETY: the code is valid, and has these bindings and constants.
    let made = unsafe { Compiled::new(context, &words, &bindings, size_of::<[u32; 3]>()) }?;
    Ok(shaders.entry(variant).or_insert(Arc::new(made)).clone())
}

/// `if (all(at < size)) image[at] = buffer[(at.z * size.y + at.y) * size.x + at.x]`, or another transfer.
fn assemble((transfer, dim, format): Variant) -> std::result::Result<Vec<u32>, dr::Error> {
    let mut code = Builder::new();
    code.set_version(1, 3);
    for capability in [
        Capability::Shader,
        Capability::Image1D,
        Capability::ImageBuffer,
        Capability::StorageImageExtendedFormats,
    ] {
        code.capability(capability);
    }
    code.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let (void, boolean, uint) = (code.type_void(), code.type_bool(), code.type_int(32, 0));
    let [bool3, uint2, uint3, uint4] = [(boolean, 3), (uint, 2), (uint, 3), (uint, 4)]
        .map(|(part, count)| code.type_vector(part, count));
    let [image, buffer] = [(dim, dim != Dim::Dim3D), (Dim::DimBuffer, false)]
        .map(|(dim, array)| code.type_image(uint, dim, 0, array.into(), 0, 2, format, None));
    let block = code.type_struct([uint3]);
    code.decorate(block, Decoration::Block, []);
    code.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    let zeros = code.constant_null(uint4);

    let globals = [
        (image, StorageClass::UniformConstant),
        (buffer, StorageClass::UniformConstant),
        (block, StorageClass::PushConstant),
        (uint3, StorageClass::Input),
    ]
    .map(|(kind, class)| {
        let pointer = code.type_pointer(None, class, kind);
        (kind, code.variable(pointer, None, class, None))
    });
    for (binding, (_, variable)) in (0..).zip(&globals[..2]) {
        code.decorate(*variable, Decoration::DescriptorSet, [0u32.into()]);
        code.decorate(
            *variable,
            Decoration::Binding,
            [Operand::LiteralBit32(binding)],
        );
    }
    let thread = globals[3].1;
    let built_in = spirv::BuiltIn::GlobalInvocationId;
    code.decorate(thread, Decoration::BuiltIn, [built_in.into()]);

    let signature = code.type_function(void, []);
    let main = code.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    code.entry_point(spirv::ExecutionModel::GLCompute, main, "main", [thread]);
    code.execution_mode(main, spirv::ExecutionMode::LocalSize, GROUP);
    code.begin_block(None)?;
    let [image, buffer, block, at] =
        globals.map(|(kind, variable)| code.load(kind, None, variable, None, []));
    let (image, buffer, at) = (image?, buffer?, at?);
    let size = code.composite_extract(uint3, None, block?, [0])?;
    let below = code.u_less_than(bool3, None, at, size)?;
    let is_inside = code.all(boolean, None, below)?;
    let (inside, end) = (code.id(), code.id());
    code.selection_merge(end, spirv::SelectionControl::NONE)?;
    code.branch_conditional(is_inside, inside, end, [])?;

    code.begin_block(Some(inside))?;
    let mut index = code.composite_extract(uint, None, at, [2])?;
    for axis in [1, 0] {
        let side = code.composite_extract(uint, None, size, [axis])?;
        let along = code.composite_extract(uint, None, at, [axis])?;
        let start = code.i_mul(uint, None, index, side)?;
        index = code.i_add(uint, None, start, along)?;
    }
    let place = match dim {
        Dim::Dim1D => code.vector_shuffle(uint2, None, at, at, [0, 1])?,
        _ => at,
    };
    let (in_image, in_buffer) = ((image, place), (buffer, index));
    let (from, to) = match transfer {
        Transfer::Load => (Some(in_buffer), in_image),
        Transfer::Store => (Some(in_image), in_buffer),
        Transfer::Clear => (None, in_image),
    };
    let texel = match from {
        Some((source, at)) => code.image_read(uint4, None, source, at, None, [])?,
        None => zeros,
    };
    code.image_write(to.0, to.1, texel, None, [])?;
    code.branch(end)?;

    code.begin_block(Some(end))?;
    code.ret()?;
    code.end_function()?;
    Ok(code.module().assemble())
}
