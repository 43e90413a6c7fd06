//! Every texture format, and samplers.

use kernbind::{
    Address, Filter, RawBuffer, Sampler, StructuredBuffer, TextureBuffer, TextureFormat,
};
use kernbind_types::Scalar;

use crate::fixture::{assert_says, cover, in_both, is_shader, program, run, shader_devices};

/// Random stored bytes for one channel, and the number that a shader should see in them.
fn random_channel(format: TextureFormat) -> (Vec<u8>, f64) {
    let (scalar, bits) = (format.scalar(), 8 * format.scalar().size().min(3) as u32);
    let peak = (1i64 << (bits - u32::from(!scalar.is_unsigned()))) - 1;
    let integer = fastrand::i64(if scalar.is_unsigned() {
        0..=peak
    } else {
        -peak..=peak
    });
    let float = half::f16::from_f64(integer as f64 / peak as f64 * 100.0);
    match scalar {
        Scalar::F16 => (float.to_le_bytes().to_vec(), float.to_f64()),
        Scalar::F32 => (float.to_f32().to_le_bytes().to_vec(), float.to_f64()),
        _ => (
            integer.to_le_bytes()[..scalar.size()].to_vec(),
            integer as f64
                / if format.is_normalized() {
                    peak as f64
                } else {
                    1.0
                },
        ),
    }
}

#[test]
fn every_format_is_read_and_written() {
    const SIZE: [usize; 3] = [13, 7, 2];
    for (kind, suffix, seen) in [
        ("float", "f", Scalar::F32),
        ("int", "i", Scalar::I32),
        ("uint", "ui", Scalar::U32),
    ] {
        let hlsl = format!(
            "Texture2DArray<{kind}4> source; RWTexture2DArray<{kind}4> copy; RWStructuredBuffer<float4> seen;
            [numthreads(13, 7, 1)] void main(uint3 id : SV_DispatchThreadID) {{
                copy[id] = source[id];
                seen[(id.z * 7 + id.y) * 13 + id.x] = source[id];
            }}"
        );
        let opencl = format!(
            "kernel void show(read_only image2d_array_t source, write_only image2d_array_t copy, global float4 *seen) {{
                int4 id = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
                write_image{suffix}(copy, id, read_image{suffix}(source, id));
                seen[(id.z * 7 + id.y) * 13 + id.x] = convert_float4(read_image{suffix}(source, id));
            }}"
        );
        for (device, source) in in_both(&hlsl, &opencl) {
            let mut program = program(&device, source);
            // In OpenCL C each format is a build of its own, and the library's tests cover them all.
            let some = [
                TextureFormat::R8Snorm,
                TextureFormat::Rg16Float,
                TextureFormat::Rgba16Unorm,
                TextureFormat::Rg8Sint,
                TextureFormat::R16Uint,
            ];
            for format in TextureFormat::all().filter(|format| {
                format.shader_scalar() == seen && (is_shader(&device) || some.contains(format))
            }) {
                let (stored, numbers): (Vec<_>, Vec<_>) = (0..13 * 7 * 2 * format.channels())
                    .map(|_| random_channel(format))
                    .unzip();
                let (source, copy) = (
                    TextureBuffer::from_slice(SIZE, format, &stored.concat()).unwrap(),
                    TextureBuffer::zeroed(SIZE, format).unwrap(),
                );
                let seen = StructuredBuffer::<[f32; 4]>::zeroed(13 * 7 * 2).unwrap();
                cover(
                    program
                        .bind(0, &source)
                        .unwrap()
                        .bind(1, &copy)
                        .unwrap()
                        .bind(2, &seen)
                        .unwrap(),
                    SIZE,
                );
                assert_eq!(
                    copy.read::<u8>().unwrap(),
                    stored.concat(),
                    "{format:?} on {device}"
                );
                for (pixel, numbers) in seen
                    .read()
                    .unwrap()
                    .iter()
                    .zip(numbers.chunks(format.channels()))
                {
                    let expected = numbers.iter().chain(&[0.0, 0.0, 0.0, 1.0][numbers.len()..]);
                    let is_close = pixel
                        .iter()
                        .zip(expected)
                        .all(|(&got, wanted)| (f64::from(got) - wanted).abs() < 1e-6);
                    assert!(
                        is_close,
                        "{format:?} on {device}: {pixel:?} for {numbers:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn mip_levels_keep_brightness_and_infinities_and_break_ties_alike() {
    for device in shader_devices() {
        let first_row = |kind: &str, source: Result<TextureBuffer, _>, level: u32| {
            let hlsl = format!(
                "Texture2D<{kind}> source; RWStructuredBuffer<float> seen;
                [numthreads(11, 1, 1)] void main(int x : SV_GroupIndex) {{ seen[x] = source.Load(int3(x, 0, {level})); }}"
            );
            let (mut program, seen) = (
                program(&device, &hlsl),
                StructuredBuffer::<f32>::zeroed(11).unwrap(),
            );
            program.bind(0, &source.unwrap()).unwrap();
            run(program.bind(1, &seen).unwrap(), [1; 3]);
            seen.read().unwrap()
        };

        let mut random = fastrand::Rng::with_seed(1);
        let noise = Vec::from_iter((0..1 << 20).map(|_| random.u8(..)));
        let source = TextureBuffer::from_slice([1024, 1024, 1], TextureFormat::R8Unorm, &noise);
        let mean = 255.0 * first_row("float", source, 10)[0];
        assert!((mean - 127.5).abs() < 2.0, "{mean} on {device}");

        let endless = f32::INFINITY;
        for (row, expected) in [
            (&[endless, endless][..], endless),
            (&[endless, 1.0, 2.0], 1.0),
            (&[3e38, -3e38], 0.0),
        ] {
            let source = TextureBuffer::from_slice([row.len(), 1, 1], TextureFormat::R32Float, row);
            assert_eq!(first_row("float", source, 1)[0], expected, "on {device}");
        }

        let columns = Vec::from_iter(0..22u32);
        let source = TextureBuffer::from_slice([22, 1, 1], TextureFormat::R32Uint, &columns);
        let odd = Vec::from_iter((1..22u8).step_by(2).map(f32::from));
        assert_eq!(first_row("uint", source, 1), odd, "on {device}");
    }
}

/// Each pixel of level 1 is made of equal ones, so that every filter must give it back.
#[test]
fn mip_levels_are_made_of_every_format_and_shape() {
    const LEVEL: [usize; 3] = [37, 9, 3];
    for (texture, seen, place, shrinks) in [
        ("Texture2DArray<float4>", Scalar::F32, "id", [2, 2, 1]),
        ("Texture2DArray<int4>", Scalar::I32, "id", [2, 2, 1]),
        ("Texture2DArray<uint4>", Scalar::U32, "id", [2, 2, 1]),
        ("Texture3D<float4>", Scalar::F32, "id", [2, 2, 2]),
        (
            "Texture1DArray<float4>",
            Scalar::F32,
            "id.x, id.z * 9 + id.y",
            [2, 1, 1],
        ),
    ] {
        let hlsl = format!(
            "{texture} source; RWStructuredBuffer<float4> seen;
            [numthreads(37, 9, 1)] void main(int3 id : SV_DispatchThreadID) {{
                seen[(id.z * 9 + id.y) * 37 + id.x] = source.Load(int{}({place}, 1));
            }}",
            if shrinks[1] == 1 { 3 } else { 4 }
        );
        let [width, height, depth] = std::array::from_fn(|axis| LEVEL[axis] * shrinks[axis]);
        let size = match shrinks[1] {
            1 => [width, height * depth, 1],
            _ => [width, height, depth],
        };
        for device in shader_devices() {
            let mut program = program(&device, &hlsl);
            for format in TextureFormat::all().filter(|format| format.shader_scalar() == seen) {
                let (count, channels) = (LEVEL.iter().product(), format.channels());
                let level = Vec::from_iter((0..count * channels).map(|_| random_channel(format)));
                let stored = (0..width * height * depth).flat_map(|index| {
                    let at = [
                        index % width,
                        index / width % height,
                        index / width / height,
                    ];
                    let [x, y, z] = std::array::from_fn(|axis| at[axis] / shrinks[axis]);
                    let pixel = &level[((z * LEVEL[1] + y) * LEVEL[0] + x) * channels..];
                    pixel[..channels].iter().flat_map(|own| own.0.clone())
                });
                let source = TextureBuffer::from_slice(size, format, &Vec::from_iter(stored));
                let seen = StructuredBuffer::<[f32; 4]>::zeroed(count).unwrap();
                program.bind(0, &source.unwrap()).unwrap();
                cover(program.bind(1, &seen).unwrap(), LEVEL);
                for (pixel, expected) in seen.read().unwrap().iter().zip(level.chunks(channels)) {
                    let is_close = |(&found, (_, wanted)): (&f32, &(_, f64))| {
                        (f64::from(found) - wanted).abs() < 2e-3
                    };
                    assert!(
                        pixel.iter().zip(expected).all(is_close),
                        "{texture} of {format:?} on {device}: {pixel:?} for {expected:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_bound_sampler_filters_and_addresses() {
    let hlsl = "Texture2D<float> ramp; SamplerState how; RWStructuredBuffer<float> seen;
        [numthreads(1, 1, 1)] void main(uint id : SV_DispatchThreadID) { seen[id] = ramp.SampleLevel(how, float2(0.375 + id, 0.5), 0); }";
    let opencl = "kernel void look(read_only image2d_t ramp, sampler_t how, global float *seen) {
        seen[get_global_id(0)] = read_imagef(ramp, how, (float2)(0.375f + get_global_id(0), 0.5f)).x; }";
    for (device, source) in in_both(hlsl, opencl) {
        let (mut program, seen) = (
            program(&device, source),
            StructuredBuffer::<f32>::zeroed(2).unwrap(),
        );
        let ramp =
            TextureBuffer::from_slice([2, 1], TextureFormat::R32Float, &[4.0f32, 8.0]).unwrap();
        run(
            program
                .bind("ramp", &ramp)
                .unwrap()
                .bind("seen", &seen)
                .unwrap(),
            [2, 1, 1],
        );
        assert_eq!(seen.read().unwrap(), [5.0, 8.0], "{device}");
        for (filter, address, expected) in [
            (Filter::Point, Address::Wrap, [4.0, 4.0]),
            (Filter::Linear, Address::Mirror, [5.0, 7.0]),
            (Filter::Point, Address::Border, [4.0, 0.0]),
        ] {
            run(
                program.bind("how", Sampler::new(filter, address)).unwrap(),
                [2, 1, 1],
            );
            assert_eq!(seen.read().unwrap(), expected, "{address:?} on {device}");
        }
    }
}

#[test]
fn writable_textures_are_read_in_whichever_format_is_bound() {
    let source = "RWTexture2D<unorm float> first, second; RWTexture2D<uint> counts;
        void add(RWTexture2D<float> to, uint2 at) { to[at] += 0.2; }
        [numthreads(4, 1, 1)] void main(uint2 id : SV_DispatchThreadID) { add(first, id); add(second, id); InterlockedAdd(counts[uint2(0, 0)], 1); }";
    for device in shader_devices() {
        let mut program = program(&device, source);
        let [bytes, floats, counts] = [
            TextureFormat::R8Unorm,
            TextureFormat::R32Float,
            TextureFormat::R32Uint,
        ]
        .map(|format| TextureBuffer::zeroed([3, 1], format).unwrap());
        run(
            program
                .bind(0, &bytes)
                .unwrap()
                .bind(1, &floats)
                .unwrap()
                .bind(2, &counts)
                .unwrap(),
            [1, 1, 1],
        );
        run(
            program.bind(1, &bytes).unwrap().bind(0, &floats).unwrap(),
            [1, 1, 1],
        );
        assert_eq!(bytes.read::<u8>().unwrap(), [102; 3], "{device}");
        assert_eq!(floats.read::<f32>().unwrap(), [0.4; 3], "{device}");
        assert_eq!(counts.read::<u32>().unwrap(), [8, 0, 0], "{device}");
    }
}

#[test]
fn the_same_bytes_serve_as_a_buffer_and_as_textures_in_any_order() {
    let as_texture = "RWTexture2D<uint> t; [numthreads(6, 6, 1)] void main(uint2 id : SV_DispatchThreadID) { t[id] = t[id] * 3 + id.y; }";
    let as_buffer = "RWByteAddressBuffer b; [numthreads(6, 1, 1)] void main(uint id : SV_DispatchThreadID) { b.Store(4 * id, b.Load(4 * id) + id); }";
    for device in shader_devices() {
        let (mut on_texture, mut on_buffer) =
            (program(&device, as_texture), program(&device, as_buffer));
        let (raw, mut model) = (RawBuffer::zeroed(24), [0u32; 6]);
        for _ in 0..200 {
            match fastrand::usize(..5) {
                0 => assert_eq!(raw.read::<u32>().unwrap(), model, "{device}"),
                1 => {
                    model[2] = fastrand::u32(..);
                    raw.write(8, &model[2..3]).unwrap();
                }
                2 => {
                    run(on_buffer.bind(0, &raw).unwrap(), [1, 1, 1]);
                    (0..6).for_each(|id| model[id] = model[id].wrapping_add(id as u32));
                }
                choice => {
                    let width = choice - 1;
                    let texture = TextureBuffer::from_raw(
                        [width, 6 / width],
                        TextureFormat::R32Uint,
                        raw.clone(),
                    )
                    .unwrap();
                    run(on_texture.bind(0, &texture).unwrap(), [1, 1, 1]);
                    (0..6).for_each(|id| {
                        model[id] = model[id].wrapping_mul(3).wrapping_add((id / width) as u32)
                    });
                }
            }
        }
    }
}

#[test]
fn impossible_textures_are_refused() {
    assert_says(
        TextureBuffer::zeroed([0, 4], TextureFormat::R8Unorm),
        &["no texture has the size [0, 4]"],
    );
    assert_says(
        TextureBuffer::zeroed([1 << 26; 3], TextureFormat::R8Unorm),
        &["no texture has the size"],
    );
    assert_says(
        TextureBuffer::from_slice([2, 2], TextureFormat::Rgba8Unorm, &[0u8; 12]),
        &["16 bytes, not 12"],
    );
    for device in shader_devices() {
        let mut program = program(
            &device,
            include_str!("../../examples/shaders/gradient.hlsl"),
        );
        program
            .bind(
                0,
                &TextureBuffer::zeroed([100_000, 1], TextureFormat::R8Unorm).unwrap(),
            )
            .unwrap();
        // SAFETY: it touches only a texture.
        assert_says(
            unsafe { program.dispatch([1, 1, 1]) },
            &["100000×1×1 is too large"],
        );
    }
}

#[test]
fn channels_may_differ_from_those_declared_but_atomics_need_one_of_32_bits() {
    let source = "RWTexture2D<float4> wide; RWTexture2D<float> narrow; RWTexture2D<uint> counts;
        [numthreads(1, 1, 1)] void main(uint2 id : SV_DispatchThreadID) { wide[id] += 0.2; narrow[id] += 0.2; InterlockedAdd(counts[id], 1); }";
    let texture = |format| TextureBuffer::zeroed([1, 1], format).unwrap();
    for device in shader_devices() {
        let mut program = program(&device, source);
        let [one, two] = [TextureFormat::R8Unorm, TextureFormat::Rg8Unorm].map(texture);
        program
            .bind("wide", &one)
            .unwrap()
            .bind("narrow", &two)
            .unwrap();
        run(
            program
                .bind("counts", &texture(TextureFormat::R32Uint))
                .unwrap(),
            [1, 1, 1],
        );
        assert_eq!(
            [one.read::<u8>().unwrap()[0], two.read().unwrap()[0]],
            [51; 2],
            "{device}"
        );
        program
            .bind("counts", &texture(TextureFormat::R8Uint))
            .unwrap();
        // SAFETY: it touches only textures.
        assert_says(unsafe { program.dispatch([1, 1, 1]) }, &["R32Uint"]);
    }
}
