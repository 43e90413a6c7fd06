//! Shaders mean what they mean under FXC and Direct3D 11.

use kernbind::{Device, Program, RawBuffer, StructuredBuffer, TextureBuffer, TextureFormat};

use crate::fixture::{assert_says, compile, program, run, shader_devices};

/// A shader that runs `body` once. It calls `put` with each result, and `zero` is 0 without the compiler knowing.
pub fn shader(globals: &str, body: &str) -> String {
    format!(
        "RWStructuredBuffer<float> results; static uint next = 0; void put(float x) {{ results[next++] = x; }}
        {globals}
        [numthreads(1, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {{ uint zero = id.x; {body} }}"
    )
}

#[track_caller]
pub fn assert_puts(program: &mut Program, expected: &[f32]) {
    let results = StructuredBuffer::from_slice(&vec![-99.0f32; expected.len()]).unwrap();
    run(program.bind("results", &results).unwrap(), [1, 1, 1]);
    assert_eq!(results.read().unwrap(), expected, "{}", program.device());
}

#[track_caller]
fn assert_everywhere(globals: &str, body: &str, expected: &[f32]) {
    for device in shader_devices() {
        assert_puts(&mut program(&device, &shader(globals, body)), expected);
    }
}

#[test]
fn a_loops_variable_lives_on_and_can_be_declared_again() {
    let globals = "int twice(int i) { for (int i = 0; i < 2; i++) {} return i; }";
    let body = "
        for (int i = 0; i < 3; i++) {} put(i);
        for (i = 0; i < 4; i++) {} put(i);
        [unroll] for (uint i = 7, j = 1; i < 9; i++) j *= 2; put(i); put(j);
        for (int y = 0; y < 2; y++) for (int x = 0; x < 2; x++) next += 0;
        for (int y = 0; y < 3; y++) for (int x = 0; x < 5; x++) { for (int k = 0; k < 1; k++) {} for (int k = 0; k < 1; k++) {} } put(y);
        if (zero == 0) for (int i = 0; i < 1; i++) put(10); else put(11);
        switch (zero) {
            case 1: for (int n = 0; n < 1; n++) {} for (int n = 0; n < 1; n++) {} break;
            default: for (int n = 0; n < 6; n++) {} put(n); break;
        }
        for (int last = 0; last < 1; last++) {} float last = 0.5; put(last); put(twice(9));";
    assert_everywhere(
        globals,
        body,
        &[3.0, 4.0, 9.0, 4.0, 3.0, 10.0, 6.0, 0.5, 2.0],
    );
}

#[test]
fn old_type_names_work_and_are_32_bits_wide() {
    let body = "unsigned int a = 3; unsigned b = 4; unsigned int2 c = 5; dword d = 6; half3 e = 4097.0h; min16uint f = 70000;
        put(a + b + c.y + d); put(e.z + zero); put(f + zero); put(dst(float4(0, 2, 3, 4), float4(0, 5, 6, 7)).y);";
    assert_everywhere("", body, &[18.0, 4097.0, 70000.0, 10.0]);
}

#[test]
fn a_resource_has_a_length() {
    let globals = "Texture2D flat; RWTexture2DArray<float> layered; struct Rod { float Length; };";
    let body = "Rod rod = { 9 }; put(flat.Length.y); put(layered.Length.z); put(results.Length); put(rod.Length);";
    for device in shader_devices() {
        let mut program = program(&device, &shader(globals, body));
        for (name, layers) in [("flat", 1), ("layered", 5)] {
            program
                .bind(
                    name,
                    &TextureBuffer::zeroed([2, 3, layers], TextureFormat::R8Unorm).unwrap(),
                )
                .unwrap();
        }
        assert_puts(&mut program, &[3.0, 5.0, 4.0, 9.0]);
    }
}

#[test]
fn vectors_are_truncated_implicitly() {
    let body = "float4 v = float4(1.5, 2.5, 3.5, 4.5) + zero; float4x4 big = 2;
        float3 a = v; float b = v; int2 c = id + 7; float2 d = id + 8; float3x3 small = big;
        put(a.z); put(b); put(c.y); put(d.y); put(small[2][2]); put(v);
        float3 mixed = v * int3(1, 2, 3); put(mixed.y); put(mixed.z);
        a += v; put(a.y); a *= v; put(a.z); put((id + uint2(1, 2)).y); put(dot(v, float3(0, 1, 0)));
        results[id + 12] = 6; results[v.x + 11.5] = 7;";
    assert_everywhere(
        "",
        body,
        &[
            3.5, 1.5, 7.0, 8.0, 2.0, 1.5, 5.0, 10.5, 5.0, 24.5, 2.0, 2.5, 6.0, 7.0,
        ],
    );
}

#[test]
fn arithmetic_follows_direct3d() {
    let body = "float nan = asfloat(0x7fc00000 + zero);
        put(round(2.5 + zero)); put(round(3.5 + zero)); put(saturate(nan)); put(min(nan, 2)); put(max(3, nan));
        put(1u << (33 + zero)); put((uint2(8, 16) >> (34 + zero)).y); put(mad(int(zero) + 2, 3, 4)); put((int(zero) - 7) % 3);
        put(7 / zero == 0xffffffff); put(uint2(float2(-2.5, 0) + zero).x + 1);";
    assert_everywhere(
        "",
        body,
        &[2.0, 4.0, 0.0, 2.0, 3.0, 2.0, 4.0, 10.0, -1.0, 1.0, 1.0],
    );
}

#[test]
fn integers_divide_as_in_direct3d() {
    let body = "int2 a = int2(-7, 7) + int(zero), b = int2(3, -3) + int(zero); uint2 c = uint2(0, 4) + zero;
        put((a % b).x); put((a % b).y); put((a / b).x); put(a.x % 4);
        put(int((7 / c).x)); put((7 / c).y); put(int((7 % c).x)); put((7 % c).y);
        put(float(a.x) % 4); put(fmod(7.5 + zero, -2)); put(pow(float(a.x), 2));";
    assert_everywhere(
        "",
        body,
        &[-1.0, 1.0, -2.0, -3.0, -1.0, 1.0, -1.0, 3.0, -3.0, 1.5, 49.0],
    );
}

#[test]
fn system_values_may_have_another_width() {
    let alone = "RWStructuredBuffer<uint3> o; [numthreads(2, 2, 1)]
        void main(uint3 index : SV_GroupIndex, uint id : SV_DispatchThreadID, int2 local : SV_GroupThreadID) { o[index.x] = uint3(index.y, id, local.y); }";
    let in_struct = "RWStructuredBuffer<uint3> o;
        struct In { uint3 index : SV_GroupIndex; uint id : SV_DispatchThreadID; int2 local : sv_groupthreadid; };
        [numthreads(2, 2, 1)] void main(In input) { uint at = input.index; o[at] = uint3(input.index.z, input.id, input.local.y); }";
    for device in shader_devices() {
        for source in [alone, in_struct] {
            let output = StructuredBuffer::<[u32; 3]>::zeroed(4).unwrap();
            run(
                program(&device, source).bind("o", &output).unwrap(),
                [1, 1, 1],
            );
            assert_eq!(
                output.read().unwrap(),
                [[0, 0, 0], [1, 1, 0], [2, 0, 1], [3, 1, 1]],
                "{device}"
            );
        }
    }
}

#[test]
fn accesses_out_of_range_are_harmless() {
    let globals = "ByteAddressBuffer raw; StructuredBuffer<float3> three, empty; Texture2D<float4> picture; RWTexture2D<float4> target; groupshared float cache[4];";
    let body = "float own[2] = {1, 2};
        put(raw.Load(4)); put(raw.Load(8)); put(three[1].x); put(three[zero - 1].x); put(empty[0].x);
        put(picture[uint2(1, 0)].w); put(picture.Load(int3(-1, 0, 0)).x);
        results[1000000] = 1; results[zero - 1] = 1; target[uint2(1, 0)] = 1; target[uint2(0, 1000000)] = 1;
        cache[zero + 100000000] = 1; own[zero - 100000000] = 3; cache[0] = 5; put(cache[zero] + 0 * own[zero + 1000000000]);";
    for device in shader_devices() {
        let mut program = program(&device, &shader(globals, body));
        let [picture, target] = [255u8, 0].map(|byte| {
            TextureBuffer::from_slice([1, 1], TextureFormat::Rgba8Unorm, &[byte; 4]).unwrap()
        });
        program
            .bind("raw", &RawBuffer::from_slice(&[1u32, 2]).unwrap())
            .unwrap();
        program
            .bind(
                "three",
                &StructuredBuffer::from_slice(&[[1.0f32; 3]]).unwrap(),
            )
            .unwrap();
        program
            .bind("empty", &StructuredBuffer::<[f32; 3]>::zeroed(0).unwrap())
            .unwrap();
        program
            .bind("picture", &picture)
            .unwrap()
            .bind("target", &target)
            .unwrap();
        assert_puts(&mut program, &[2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 5.0]);
        assert_eq!(target.read::<u8>().unwrap(), [0; 4], "{device}");
    }
}

#[test]
fn matrices_are_column_major_unless_told_otherwise() {
    let globals = "struct Pair { float2x3 plain; row_major float2x3 rows; };
        StructuredBuffer<Pair> pairs; StructuredBuffer<float2x2> bare;
        cbuffer Bytes { float2x3 stored; }; cbuffer Named { float2x3 byColumns; row_major float2x3 byRows; };
        #pragma pack_matrix(row_major)
        struct Late { float2x2 rows; column_major float2x2 columns; }; StructuredBuffer<Late> late;";
    let body = "put(pairs[0].plain[0][1]); put(pairs[0].rows[0][1]); put(bare[0][0][1]); put(stored[1][2]);
        put(byColumns[0][2]); put(byRows[1][0]); put(late[0].rows[0][1]); put(late[0].columns[0][1]);";
    let counting: [f32; 12] = std::array::from_fn(|index| index as f32);
    let raw = |count| RawBuffer::from_slice(&counting[..count]).unwrap();
    for device in shader_devices() {
        let mut program = program(&device, &shader(globals, body));
        program
            .bind(
                "pairs",
                &StructuredBuffer::<[f32; 12]>::from_raw(raw(12)).unwrap(),
            )
            .unwrap();
        program
            .bind(
                "bare",
                &StructuredBuffer::<[f32; 4]>::from_raw(raw(4)).unwrap(),
            )
            .unwrap();
        program
            .bind(
                "late",
                &StructuredBuffer::<[f32; 8]>::from_raw(raw(8)).unwrap(),
            )
            .unwrap();
        program.set_struct("Bytes", &counting).unwrap();
        program
            .set("byColumns", [[1, 2, 3], [4, 5, 6]])
            .unwrap()
            .set("Named.byRows", [1, 2, 3, 4, 5, 6])
            .unwrap();
        assert_puts(&mut program, &[2.0, 7.0, 2.0, 9.0, 3.0, 4.0, 1.0, 6.0]);
    }
}

#[test]
fn a_cbuffer_is_packed_in_registers_of_16_bytes() {
    let globals = "cbuffer Packed { float a; float3 b; float2 c; float3 d; float e[2]; float f; };
        cbuffer Placed { float g : packoffset(c1.y); float h : packoffset(c0); };";
    for device in shader_devices() {
        let mut program = program(
            &device,
            &shader(
                globals,
                "put(a); put(b.x); put(c.x); put(d.x); put(e[0]); put(e[1]); put(f); put(g); put(h);",
            ),
        );
        assert_says(
            program.set_struct("Packed", &[0f32; 12]),
            &["takes 80 bytes", "`d` at 32"],
        );
        program
            .set_struct(
                "Packed",
                &std::array::from_fn::<f32, 18, _>(|index| index as f32),
            )
            .unwrap();
        program
            .set_struct("Placed", &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0])
            .unwrap();
        assert_puts(
            &mut program,
            &[0.0, 1.0, 4.0, 8.0, 12.0, 16.0, 17.0, 5.0, 0.0],
        );
    }
}

#[test]
fn registers_are_fxcs() {
    let globals = "Buffer<float> idle; Buffer<float> automatic; Buffer<float> fixed : register(t0); RWBuffer<float> other : register(u0);
        cbuffer First { float x; }; float y;";
    let one = |number: f32| StructuredBuffer::from_slice(&[number]).unwrap();
    for device in shader_devices() {
        let mut program = program(
            &device,
            &shader(
                globals,
                "uint n; fixed.GetDimensions(n); put(automatic[0]); put(fixed.Load(0)); put(other[0]); put(x); put(y); put(n);",
            ),
        );
        program
            .bind("t0", &one(1.0))
            .unwrap()
            .bind("t1", &one(2.0))
            .unwrap()
            .bind("u0", &one(3.0))
            .unwrap()
            .bind("u1", &one(0.0))
            .unwrap();
        assert_puts(
            program.set("b0", 4).unwrap().set("b1", 5).unwrap(),
            &[2.0, 1.0, 3.0, 5.0, 4.0, 1.0],
        );
    }
}

#[test]
fn a_raw_store_converts_and_counters_count() {
    let source =
        "RWByteAddressBuffer idle, raw; AppendStructuredBuffer<uint> odd; RWStructuredBuffer<uint> slots;
        [numthreads(8, 1, 1)] void main(uint id : SV_DispatchThreadID) {
            raw.Store(4 * id, id + 0.5);
            if (id % 2) odd.Append(id);
            slots[slots.IncrementCounter()] = 1;
        }";
    for device in shader_devices() {
        let [raw, odd, slots, appended, incremented] =
            [8, 4, 9, 1, 1].map(|count| StructuredBuffer::<u32>::zeroed(count).unwrap());
        let mut program = program(&device, source);
        program
            .bind(1, raw.as_raw())
            .unwrap()
            .bind(2, &odd)
            .unwrap()
            .bind(3, &slots)
            .unwrap();
        run(
            program
                .bind("odd.counter", &appended)
                .unwrap()
                .bind("slots.counter", &incremented)
                .unwrap(),
            [1, 1, 1],
        );
        assert_eq!(raw.read().unwrap(), [0, 1, 2, 3, 4, 5, 6, 7], "{device}");
        assert_eq!(
            (
                odd.read().unwrap().iter().sum::<u32>(),
                slots.read().unwrap().iter().sum::<u32>()
            ),
            (16, 8),
            "{device}"
        );
        assert_eq!(
            [appended.read().unwrap(), incremented.read().unwrap()],
            [[4], [8]],
            "{device}"
        );
    }
}

#[test]
fn what_cannot_run_is_refused_by_name() {
    let refuse = |device: &Device, globals, body, phrases: &[&str]| {
        assert_says(compile(device, &shader(globals, body), None), phrases)
    };
    for device in &shader_devices() {
        refuse(
            device,
            "Texture2DMS<float> fog;",
            "put(fog.Load(id.xy, 0));",
            &["`fog` is a Texture2DMS", "Texture2DMS<float> fog;"],
        );
        refuse(
            device,
            "Texture2D t; SamplerState s;",
            "put(t.Sample(s, 0).x);",
            &["SampleLevel"],
        );
        refuse(
            device,
            "groupshared float big[100000];",
            "big[zero] = 1; put(big[zero + 1]);",
            &["400000 bytes of groupshared"],
        );
        assert_says(
            compile(device, "[numthreads(64, 64, 1)] void main() {}", None),
            &["numthreads [64, 64, 1]"],
        );
        assert_says(
            compile(
                device,
                "[numthreads(1, 1, 1)] void main(uniform float k) {}",
                None,
            ),
            &["`k` is not a system value"],
        );
        assert_puts(
            &mut program(device, &shader("TextureCube sky;", "put(1);")),
            &[1.0],
        );
    }
}
