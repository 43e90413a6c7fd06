//! The code of the driver's own shaders. Each of their threads makes one texel.

use kernbind_types::{Dimension, Scalar};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, Operand};
use rspirv::spirv::{self, Capability, Decoration, Dim, ImageFormat, StorageClass, Word};

use super::form::Form;

pub(super) const GROUP: [u32; 3] = [32, 8, 1];

/// What a shader is pushed: the texels of its image, and of its operand.
pub(super) type Sizes = [[u32; 3]; 2];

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
    /// Fills a mip level from the one before.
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
            (Task::Shrink, _) if stored.scalar() == Scalar::F16 => {
                (Scalar::F16, ImageFormat::Unknown)
            }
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
        Scalar::F16 | Scalar::F32 => code.type_float(32, None),
        scalar => code.type_int(32, (!scalar.is_unsigned()).into()),
    };
    let [bool3, uint3, texel] =
        [(boolean, 3), (uint, 3), (channel, 4)].map(|(part, count)| code.type_vector(part, count));
    let [sampled, stored] = [1, 2];
    let mut image_type = |dim, usage| {
        let is_array = matches!(dim, Dim::Dim1D | Dim::Dim2D).into();
        code.type_image(channel, dim, 0, is_array, 0, usage, variant.format, None)
    };
    let image = image_type(dim, stored);
    let operand = match task {
        Task::Transfer(_) => image_type(Dim::DimBuffer, stored),
        Task::Copy => image,
        Task::Shrink => image_type(dim, sampled),
    };
    let block = code.type_struct([uint3; 2]);
    code.decorate(block, Decoration::Block, []);
    for (member, offset) in [(0, 0), (1, size_of::<[u32; 3]>() as u32)] {
        code.member_decorate(
            block,
            member,
            Decoration::Offset,
            [Operand::LiteralBit32(offset)],
        );
    }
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
    let (image, operand, block, at) = (image?, operand?, block?, at?);
    let size = code.composite_extract(uint3, None, block, [0])?;
    let operand_size = code.composite_extract(uint3, None, block, [1])?;
    let below = code.u_less_than(bool3, None, at, size)?;
    let is_inside = code.all(boolean, None, below)?;
    let (inside, end) = (code.id(), code.id());
    code.selection_merge(end, spirv::SelectionControl::NONE)?;
    code.branch_conditional(is_inside, inside, end, [])?;

    code.begin_block(Some(inside))?;
    let place = place(&mut code, dim, at)?;
    let (mut from, mut to) = ((operand, place), (image, place));
    if let Task::Transfer(transfer) = task {
        from.1 = index(&mut code, at, size)?;
        if transfer == Transfer::Store {
            (from, to) = (to, from);
        }
    }
    let value = match task {
        Task::Transfer(Transfer::Clear) => zeros,
        Task::Shrink => shrink(
            &mut code,
            variant,
            (operand, texel),
            [at, size, operand_size],
        )?,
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

/// The coordinates that an image of `dim` takes, out of three.
fn place(code: &mut Builder, dim: Dim, at: Word) -> Made {
    let uint = code.type_int(32, 0);
    let uint2 = code.type_vector(uint, 2);
    match dim {
        Dim::Dim1D => code.vector_shuffle(uint2, None, at, at, [0, 1]),
        _ => Ok(at),
    }
}

/// What the `larger` image has at the centre of the texel `at`: filtered linearly, or for integers the nearest.
///
/// A device's own filter may round 8-bit values upwards at every level, make NaN of infinities, and break ties either way.
fn shrink(
    code: &mut Builder,
    Variant { dim, scalar, .. }: Variant,
    (larger, texel): (Word, Word),
    [at, size, larger_size]: [Word; 3],
) -> Made {
    let (boolean, uint, float) = (
        code.type_bool(),
        code.type_int(32, 0),
        code.type_float(32, None),
    );
    let [bool3, uint3, float3] = [boolean, uint, float].map(|part| code.type_vector(part, 3));
    let [zero, one] = [0, 1].map(|value| code.constant_bit32(uint, value));
    let [zeros, ones] = [zero, one].map(|value| code.constant_composite(uint3, [value; 3]));
    let fetch = |code: &mut Builder, at| {
        let (at, level) = (place(code, dim, at)?, Some(spirv::ImageOperands::LOD));
        code.image_fetch(texel, None, larger, at, level, [Operand::IdRef(zero)])
    };

    // Places are whole numbers of steps, of which a texel of the larger image has `2 * size`.
    let steps = code.i_add(uint3, None, size, size)?;
    let halves = code.i_add(uint3, None, at, at)?;
    let halves = code.i_add(uint3, None, halves, ones)?;
    let centre = code.i_mul(uint3, None, halves, larger_size)?;
    if !scalar.is_float() {
        let nearest = code.u_div(uint3, None, centre, steps)?;
        return fetch(code, nearest);
    }
    let start = code.i_sub(uint3, None, centre, size)?;
    let low = code.u_div(uint3, None, start, steps)?;
    let next = code.i_add(uint3, None, low, ones)?;
    let beyond = code.u_mod(uint3, None, start, steps)?;
    // A texel that is hit exactly gives two halves, since no weight may be 0 beside an infinity.
    let is_exact = code.i_equal(bool3, None, beyond, zeros)?;
    let high = code.select(uint3, None, is_exact, low, next)?;
    let beyond = code.select(uint3, None, is_exact, size, beyond)?;
    let before = code.i_sub(uint3, None, steps, beyond)?;
    let steps = code.convert_u_to_f(float3, None, steps)?;
    let [of_low, of_high] = [before, beyond].map(|part| {
        let part = code.convert_u_to_f(float3, None, part)?;
        code.f_div(float3, None, part, steps)
    });
    let (of_low, of_high) = (of_low?, of_high?);

    let axes = match dim {
        Dim::Dim1D => 1,
        Dim::Dim2D => 2,
        _ => 3,
    };
    let mut sum = code.constant_null(texel);
    for corner in 0..1 << axes {
        let lanes = [0, 1, 2].map(|axis| axis + 3 * (corner >> axis & 1));
        let at = code.vector_shuffle(uint3, None, low, high, lanes)?;
        let weights = code.vector_shuffle(float3, None, of_low, of_high, lanes)?;
        let mut part = fetch(code, at)?;
        for axis in 0..axes {
            let weight = code.composite_extract(float, None, weights, [axis])?;
            part = code.vector_times_scalar(texel, None, part, weight)?;
        }
        sum = code.f_add(texel, None, sum, part)?;
    }
    match scalar {
        Scalar::F16 => nearest_half(code, texel, sum),
        _ => Ok(sum),
    }
}

/// Rounds floats to the digits of a `half`. A store may cut the others off, which would darken each level.
fn nearest_half(code: &mut Builder, float4: Word, value: Word) -> Made {
    const DROPPED: u32 = 1 << 13;
    let (boolean, uint) = (code.type_bool(), code.type_int(32, 0));
    let [bool4, uint4] = [boolean, uint].map(|part| code.type_vector(part, 4));
    let [half, kept] = [DROPPED / 2, !(DROPPED - 1)].map(|bits| {
        let bits = code.constant_bit32(uint, bits);
        code.constant_composite(uint4, [bits; 4])
    });
    let bits = code.bitcast(uint4, None, value)?;
    let bits = code.i_add(uint4, None, bits, half)?;
    let bits = code.bitwise_and(uint4, None, bits, kept)?;
    let rounded = code.bitcast(float4, None, bits)?;
    let is_nan = code.is_nan(bool4, None, value)?;
    code.select(float4, None, is_nan, value, rounded)
}
