//! The code of the driver's own shaders. Each of their threads makes one texel.

use kernbind_types::{Dimension, Scalar};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, Operand};
use rspirv::spirv::{self, Capability, Decoration, Dim, ImageFormat, StorageClass, Word};

use super::form::Form;

pub(super) const GROUP: [u32; 3] = [32, 8, 1];

/// Between an image and its bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Transfer {
    Load,
    Store,
    Clear,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Task {
    Transfer(Transfer),
    /// Fills an image from another of its size.
    Copy,
    /// Fills an image by sampling a larger one.
    Shrink,
}

/// What a shader depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub task: Task,
    pub dim: Dim,
    pub scalar: Scalar,
    pub format: ImageFormat,
}

impl Variant {
    pub fn new(task: Task, form: Form) -> Self {
        let stored = form.layout.format;
        let (scalar, format) = match (task, stored.pixel_size()) {
            (Task::Shrink, _) => (stored.shader_scalar(), ImageFormat::Unknown),
            (_, 1) => (Scalar::U32, ImageFormat::R8ui),
            (_, 2) => (Scalar::U32, ImageFormat::R16ui),
            (_, 4) => (Scalar::U32, ImageFormat::R32ui),
            (_, 8) => (Scalar::U32, ImageFormat::Rg32ui),
            _ => (Scalar::U32, ImageFormat::Rgba32ui),
        };
        let dim = match form.dimension {
            Dimension::Line => Dim::Dim1D,
            Dimension::Plane | Dimension::Cube => Dim::Dim2D,
            Dimension::Volume => Dim::Dim3D,
        };
        Self {
            task,
            dim,
            scalar,
            format,
        }
    }
}

type Made<T = Word> = Result<T, dr::Error>;

/// `if (all(at < size)) image[at] = operand[at]`, or another task.
pub(super) fn assemble(variant: Variant) -> Made<Vec<u32>> {
    let Variant { task, dim, .. } = variant;
    let mut code = Builder::new();
    code.set_version(1, 3);
    let formats = match variant.format {
        ImageFormat::Unknown => Capability::StorageImageWriteWithoutFormat,
        _ => Capability::StorageImageExtendedFormats,
    };
    for capability in [
        Capability::Shader,
        Capability::Image1D,
        Capability::ImageBuffer,
        formats,
    ] {
        code.capability(capability);
    }
    code.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let (void, boolean, uint) = (code.type_void(), code.type_bool(), code.type_int(32, 0));
    let channel = match variant.scalar {
        Scalar::F32 => code.type_float(32, None),
        scalar => code.type_int(32, (!scalar.is_unsigned()).into()),
    };
    let [bool3, uint2, uint3, texel] = [(boolean, 3), (uint, 2), (uint, 3), (channel, 4)]
        .map(|(part, count)| code.type_vector(part, count));
    let [sampled, stored] = [1, 2];
    let mut image_type = |dim, usage| {
        let is_array = matches!(dim, Dim::Dim1D | Dim::Dim2D).into();
        code.type_image(channel, dim, 0, is_array, 0, usage, variant.format, None)
    };
    let image = image_type(dim, stored);
    let operand = match task {
        Task::Transfer(_) => image_type(Dim::DimBuffer, stored),
        Task::Copy => image,
        Task::Shrink => {
            let larger = image_type(dim, sampled);
            code.type_sampled_image(larger)
        }
    };
    let block = code.type_struct([uint3]);
    code.decorate(block, Decoration::Block, []);
    code.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    let zeros = code.constant_null(texel);

    let globals = [
        (image, StorageClass::UniformConstant),
        (operand, StorageClass::UniformConstant),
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
    if variant.format == ImageFormat::Unknown {
        code.decorate(globals[0].1, Decoration::NonReadable, []);
    }
    let thread = globals[3].1;
    let built_in = spirv::BuiltIn::GlobalInvocationId;
    code.decorate(thread, Decoration::BuiltIn, [built_in.into()]);

    let signature = code.type_function(void, []);
    let main = code.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    code.entry_point(spirv::ExecutionModel::GLCompute, main, "main", [thread]);
    code.execution_mode(main, spirv::ExecutionMode::LocalSize, GROUP);
    code.begin_block(None)?;
    let [image, operand, block, at] =
        globals.map(|(kind, variable)| code.load(kind, None, variable, None, []));
    let (image, operand, at) = (image?, operand?, at?);
    let size = code.composite_extract(uint3, None, block?, [0])?;
    let below = code.u_less_than(bool3, None, at, size)?;
    let is_inside = code.all(boolean, None, below)?;
    let (inside, end) = (code.id(), code.id());
    code.selection_merge(end, spirv::SelectionControl::NONE)?;
    code.branch_conditional(is_inside, inside, end, [])?;

    code.begin_block(Some(inside))?;
    let place = match dim {
        Dim::Dim1D => code.vector_shuffle(uint2, None, at, at, [0, 1])?,
        _ => at,
    };
    let (mut from, mut to) = ((operand, place), (image, place));
    if let Task::Transfer(transfer) = task {
        from.1 = index(&mut code, at, size)?;
        if transfer == Transfer::Store {
            (from, to) = (to, from);
        }
    }
    let value = match task {
        Task::Transfer(Transfer::Clear) => zeros,
        Task::Shrink => sample(&mut code, texel, (operand, dim), at, size)?,
        _ => code.image_read(texel, None, from.0, from.1, None, [])?,
    };
    code.image_write(to.0, to.1, value, None, [])?;
    code.branch(end)?;

    code.begin_block(Some(end))?;
    code.ret()?;
    code.end_function()?;
    Ok(code.module().assemble())
}

/// `(at.z * size.y + at.y) * size.x + at.x`
fn index(code: &mut Builder, at: Word, size: Word) -> Made {
    let uint = code.type_int(32, 0);
    let mut index = code.composite_extract(uint, None, at, [2])?;
    for axis in [1, 0] {
        let side = code.composite_extract(uint, None, size, [axis])?;
        let along = code.composite_extract(uint, None, at, [axis])?;
        let start = code.i_mul(uint, None, index, side)?;
        index = code.i_add(uint, None, start, along)?;
    }
    Ok(index)
}

/// `image.SampleLevel((at + 0.5) / size, 0)`, within the layer that `at` names.
fn sample(
    code: &mut Builder,
    texel: Word,
    (image, dim): (Word, Dim),
    at: Word,
    size: Word,
) -> Made {
    let float = code.type_float(32, None);
    let float3 = code.type_vector(float, 3);
    let [zero, half] = [0.0f32, 0.5].map(|value| code.constant_bit32(float, value.to_bits()));
    let halves = code.constant_composite(float3, [half; 3]);
    let [at, size] = [at, size].map(|whole| code.convert_u_to_f(float3, None, whole));
    let (at, size) = (at?, size?);
    let centre = code.f_add(float3, None, at, halves)?;
    let scaled = code.f_div(float3, None, centre, size)?;
    let lanes = match dim {
        Dim::Dim1D => [0, 4, 5],
        Dim::Dim2D => [0, 1, 5],
        _ => [0, 1, 2],
    };
    let place = code.vector_shuffle(float3, None, scaled, at, lanes)?;
    let (operands, level) = (spirv::ImageOperands::LOD, [Operand::IdRef(zero)]);
    code.image_sample_explicit_lod(texel, None, image, place, operands, level)
}
