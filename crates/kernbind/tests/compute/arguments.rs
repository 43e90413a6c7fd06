//! Binding and setting arguments, the mistakes in that, and buffers into and out of pipelines.

use std::sync::atomic::{AtomicU32, Ordering};

use kernbind::{
    Data, Device, Kernel, Pipeline, RawBuffer, StructuredBuffer, TextureBuffer, TextureFormat,
};

use crate::fixture::{assert_says, compile, in_both, is_shader, program, random_bytes, run};

const HLSL: &str = "
struct Vertex { float3 position; float2 uv; uint id; float weight; };
StructuredBuffer<Vertex> vertices;
RWStructuredBuffer<float> sums;
Texture2D<uint> unused;
struct Shift { int whole; float2 part; };
cbuffer Settings { float gain; float padding; Shift shift; };
[numthreads(1, 1, 1)] void main(uint id : SV_DispatchThreadID) {
    Vertex v = vertices[id];
    sums[id] = (v.position.z + v.uv.y + v.id + v.weight) * gain + shift.whole + shift.part.y;
}";

const OPENCL: &str = "
#define SIDES 3
typedef struct { float position[SIDES], uv[2]; unsigned int id; float weight; } Vertex;
struct Shift { int whole; float2 part; };
kernel void sum(global const Vertex *vertices, global float *sums, read_only image2d_t unused, float gain, struct Shift shift) {
    int id = get_global_id(0);
    Vertex v = vertices[id];
    sums[id] = (v.position[2] + v.uv[1] + v.id + v.weight) * gain + shift.whole + shift.part.y + read_imageui(unused, (int2)(0)).x;
}";

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Vertex {
    position: [f32; 3],
    uv: [f32; 2],
    id: u32,
    weight: f32,
}

#[test]
fn a_struct_of_28_bytes_is_read_exactly_and_mistakes_are_named() {
    let vertex = |id: u32| Vertex {
        position: [0.0, 0.0, id as f32],
        uv: [0.0, 100.0],
        id,
        weight: 0.5,
    };
    let vertices = StructuredBuffer::from_slice(&(0..9).map(vertex).collect::<Vec<_>>()).unwrap();
    let texture = |size, format| TextureBuffer::zeroed::<3>(size, format).unwrap();
    for (device, source) in in_both(HLSL, OPENCL) {
        let (mut program, sums) = (
            program(&device, source),
            StructuredBuffer::<f32>::zeroed(9).unwrap(),
        );
        let padded = StructuredBuffer::<[f32; 8]>::zeroed(9).unwrap();
        assert_says(
            program.bind("vertices", &padded),
            &["`vertices`", "Vertex", "28", "[f32; 8]", "32"],
        );
        assert_says(
            program.bind("vertices", &texture([1, 1, 1], TextureFormat::R8Uint)),
            &["`vertices`", "given a TextureBuffer"],
        );
        assert_says(
            program.bind("unused", &sums),
            &["`unused` is a texture", "given a StructuredBuffer"],
        );
        assert_says(
            program.bind("unused", &texture([1, 1, 1], TextureFormat::R8Unorm)),
            &["unsigned integers", "R8Unorm"],
        );
        assert_says(
            program.bind("unused", &texture([1, 1, 2], TextureFormat::R8Uint)),
            &["2 layers"],
        );
        assert_says(
            program.bind("vertexes", &vertices),
            &["did you mean `vertices`?"],
        );
        assert_says(program.bind(9, &vertices), &["none at position 9"]);
        assert_says(program.set("gian", 1), &["did you mean `gain`?"]);
        assert_says(program.set("sums", 1), &["`sums`", "not a constant"]);
        assert_says(program.set("shift.whole", 1.5), &["int32", "1.5"]);
        assert_says(
            program.set("shift.part", [1, 2, 3]),
            &["has 2 numbers", "given 3"],
        );
        assert_says(
            program.set_struct(3, &[0u8; 3]),
            &["[u8; 3]", "`gain` at 0"],
        );
        // SAFETY: it cannot run.
        assert_says(
            unsafe { program.dispatch([9, 1, 1]) },
            &[
                "`vertices`, `sums`",
                "`gain`, `shift.whole` and `shift.part`",
            ],
        );
        if is_shader(&device) {
            assert_says(
                program.bind("sums", sums.as_raw()),
                &["RWStructuredBuffer<float>", "given a RawBuffer"],
            );
        } else {
            program
                .bind("unused", &texture([1, 1, 1], TextureFormat::R8Uint))
                .unwrap();
        }

        program
            .bind(0, &vertices)
            .unwrap()
            .bind("sums", &sums)
            .unwrap();
        run(
            program
                .set("gain", 2)
                .unwrap()
                .set("shift", [-3.0, 0.0, 0.25])
                .unwrap(),
            [9, 1, 1],
        );
        let expected: Vec<f32> = (0..9)
            .map(|id| (2.0 * id as f32 + 100.5) * 2.0 - 2.75)
            .collect();
        assert_eq!(sums.read().unwrap(), expected, "{device}");
    }
}

#[test]
fn strides_follow_packing_and_padding() {
    let source = "
        typedef struct __attribute__((packed)) { uchar tag; int value; } Packed;
        kernel void other(read_only image2d_t picture) { local int unrelated[4]; unrelated[0] = 1; }
        __attribute__((reqd_work_group_size(2, 1, 1)))
        kernel void swap(global Packed *items, Packed extra, local int *scratch, global float3 *points) {
            int id = get_local_id(0);
            scratch[id] = items[id].value;
            barrier(CLK_LOCAL_MEM_FENCE);
            items[id].value = scratch[1 - id] + extra.value;
        }";
    for device in Device::all() {
        assert_says(
            compile(&device, source, None),
            &["several kernels", "`other` and `swap`"],
        );
        assert_says(
            compile(&device, source, Some("other")),
            &["reqd_work_group_size"],
        );
        let mut program = compile(&device, source, Some("swap")).unwrap();
        assert_says(
            program.bind("items", &StructuredBuffer::<u64>::zeroed(2).unwrap()),
            &["stride of 5 bytes"],
        );
        assert_says(
            program.bind("points", &StructuredBuffer::<[f32; 3]>::zeroed(2).unwrap()),
            &["stride of 16 bytes", "pads three"],
        );
        let items = StructuredBuffer::from_slice(&[[7u8, 1, 0, 0, 0], [8, 2, 0, 0, 0]]).unwrap();
        program
            .bind("items", &items)
            .unwrap()
            .bind("points", &RawBuffer::zeroed(0))
            .unwrap();
        run(
            program
                .set_struct("extra", &[0u8, 10, 0, 0, 0])
                .unwrap()
                .set("scratch", 8)
                .unwrap(),
            [1, 1, 1],
        );
        assert_eq!(
            items.read().unwrap(),
            [[7, 12, 0, 0, 0], [8, 11, 0, 0, 0]],
            "{device}"
        );
    }
}

#[test]
fn a_compile_error_shows_the_users_line() {
    let hlsl = "RWTexture2D<unorm float4> picture;\n[numthreads(1, 1, 1)] void main() {\n    unsigned int a = 1; picture[uint2(a, a)] = colour;\n}";
    let opencl = "kernel void fill(write_only image2d_t picture)\n{\n    write_imagef(picture, (int2)(0, 0),        colour);\n}";
    for (device, source) in in_both(hlsl, opencl) {
        assert_says(
            compile(&device, source, None),
            &["colour", ":3:48", source.lines().nth(2).unwrap()],
        );
    }
}

const INCREMENT: [&str; 2] = [
    "RWStructuredBuffer<float> x; [numthreads(1, 1, 1)] void main(uint id : SV_DispatchThreadID) { x[id] += 1; }",
    "kernel void increment(global float *x) { x[get_global_id(0)] += 1; }",
];

#[test]
fn writes_and_reads_keep_their_order_wherever_the_buffer_is() {
    for (device, source) in in_both(INCREMENT[0], INCREMENT[1]) {
        let (mut program, numbers) = (
            program(&device, source),
            StructuredBuffer::<f32>::zeroed(3).unwrap(),
        );
        numbers.write(1, &[5.0]).unwrap();
        assert_eq!(
            (numbers.read().unwrap(), numbers.as_raw().device()),
            (vec![0.0, 5.0, 0.0], None)
        );
        (0..600).for_each(|_| run(program.bind("x", &numbers).unwrap(), [3, 1, 1]));
        numbers.write(2, &[-1.0]).unwrap();
        run(&mut program, [3, 1, 1]);
        run(&mut program, [0, 1, 1]);
        assert_eq!(numbers.read().unwrap(), [601.0, 606.0, 0.0], "{device}");
        assert_says(numbers.write(2, &[0.0; 2]), &["do not fit"]);
        assert_says(numbers.as_raw().read::<u64>(), &["12 bytes", "`u64`"]);
    }
}

#[test]
fn buffers_go_into_pipelines_and_come_out() {
    let triple =
        Pipeline::from(Kernel::new("#bind point &x float2\n@KERNEL { @x.set(@x * 3); }").unwrap());
    for (device, source) in in_both(INCREMENT[0], INCREMENT[1]) {
        let host = if is_shader(&device) {
            Device::select("auto").unwrap()
        } else {
            device.clone()
        };
        let (mut program, pairs) = (
            program(&device, source),
            StructuredBuffer::from_slice(&[[1.0f32, 2.0], [3.0, 4.0]]).unwrap(),
        );
        run(
            program
                .bind(
                    "x",
                    &StructuredBuffer::<f32>::from_raw(pairs.as_raw().clone()).unwrap(),
                )
                .unwrap(),
            [4, 1, 1],
        );
        let results = triple
            .run(&host, [pairs.to_data::<f32>().unwrap().named("x")])
            .unwrap();
        if host == device {
            assert_eq!(
                results.stats().uploaded_bytes + results.stats().downloaded_bytes,
                0
            );
        }
        let numbers =
            StructuredBuffer::<f32>::from_data::<f32>(&results.get("x").unwrap()).unwrap();
        assert_eq!(numbers.as_raw().device(), Some(host));
        run(program.bind("x", &numbers).unwrap(), [4, 1, 1]);
        assert_eq!(numbers.read().unwrap(), [7.0, 10.0, 13.0, 16.0], "{device}");
        assert_eq!(pairs.read().unwrap(), [[2.0, 3.0], [4.0, 5.0]], "{device}");
    }
    let doubles = Data::from_slice(&[2], &[1.5f64, 2.5]).unwrap();
    assert_eq!(
        StructuredBuffer::<f32>::from_data::<f32>(&doubles)
            .unwrap()
            .read()
            .unwrap(),
        [1.5, 2.5]
    );
}

#[test]
fn textures_go_into_pipelines_and_come_out() {
    let invert = Pipeline::from(
        Kernel::new(
            "#bind layer src float4\n#bind layer !&dst float4\n@KERNEL { @dst.set(1 - @src); }",
        )
        .unwrap(),
    );
    let bytes = random_bytes(7 * 5 * 4);
    for device in Device::all() {
        let texture = TextureBuffer::from_slice([7, 5], TextureFormat::Rgba8Unorm, &bytes).unwrap();
        let results = invert
            .run(
                &device,
                [texture.share(&device).unwrap().to_data().unwrap()],
            )
            .unwrap();
        let inverted =
            TextureBuffer::from_data(&results.result().unwrap(), TextureFormat::Rgba8Unorm)
                .unwrap();
        assert_eq!(inverted.size(), [7, 5, 1]);
        assert!(
            inverted
                .read::<u8>()
                .unwrap()
                .into_iter()
                .eq(bytes.iter().map(|byte| !byte)),
            "{device}"
        );
    }
    let grey = TextureBuffer::from_data(
        &Data::from_slice(&[1, 2], &[0.0f32, 0.5]).unwrap(),
        TextureFormat::Rgba16Unorm,
    )
    .unwrap();
    assert_eq!(
        grey.read::<[u16; 4]>().unwrap(),
        [[0, 0, 0, 65535], [32768, 32768, 32768, 65535]]
    );
}

/// A process that ends while a CPU's driver is still at work crashes.
#[test]
fn dropping_a_program_waits_for_a_cpu() {
    let source = "kernel void late(ulong address) {
        volatile global uint *count = (volatile global uint *)address;
        for (int turn = 0; turn < 5000000; turn++) *count += 1;
    }";
    let Ok(device) = Device::select("cpu") else {
        return kernbind_testing::skip("cpu", "there is no CPU device");
    };
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let mut late = program(&device, source);
    let address = (COUNT.as_ptr() as u64).to_ne_bytes();
    run(late.set_struct("address", &address).unwrap(), [1, 1, 1]);
    drop(late);
    assert_eq!(COUNT.load(Ordering::SeqCst), 5_000_000);
}
