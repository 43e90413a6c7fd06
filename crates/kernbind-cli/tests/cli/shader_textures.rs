//! Textures of every shape, their mip levels, and DDS files.

use crate::Folder;
use crate::dispatch::has_hlsl;

/// What the expression `value` is, by `dispatch` and by `run` alike, where `T` is a `texture` of the file `input`.
#[track_caller]
fn value_of(folder: &Folder, texture: &str, input: &str, value: &str, options: &str) -> Vec<f64> {
    let main = format!(
        "[numthreads(1, 1, 1)] void main() {{ float4 v = {value}; for (int i = 0; i < 4; i++) O[i] = v[i]; }}"
    );
    let levels = if value.contains("levels") {
        "uint levels() { uint w, h, n; T.GetDimensions(0, w, h, n); return n; }"
    } else {
        ""
    };
    folder.write(
        "k.hlsl",
        format!("{texture} T; SamplerState s; RWStructuredBuffer<float> O;\n{levels}{main}"),
    );
    let [first, second] = ["dispatch k.hlsl --size O=4", "run k.hlsl --size 4"].map(|command| {
        assert_eq!(
            folder
                .run(&format!("{command} -i T={input} -o O=o.npy {options}"))
                .stderr,
            ""
        );
        folder.numbers("o.npy")
    });
    assert_eq!(first, second, "{value}");
    first
}

#[track_caller]
fn assert_near(values: &[f64], expected: &[f64]) {
    assert!(
        values
            .iter()
            .zip(expected)
            .all(|(value, expected)| (value - expected).abs() < 0.01),
        "{values:?} is not {expected:?}"
    );
}

fn ramp(count: u8) -> Vec<f32> {
    (0..count).map(f32::from).collect()
}

/// A DDS with a header of Direct3D 10. `kind` is the dimension, the flags and the layers.
fn dds(size: [u32; 3], levels: u32, format: u32, kind: [u32; 3], pixels: &[u8]) -> Vec<u8> {
    let mut words = [0; 37];
    let flags = 0x2_1007 | if kind[0] == 4 { 0x80_0000 } else { 0 };
    words[..8].copy_from_slice(&[
        u32::from_le_bytes(*b"DDS "),
        124,
        flags,
        size[1],
        size[0],
        0,
        size[2],
        levels,
    ]);
    words[19..22].copy_from_slice(&[32, 4, u32::from_le_bytes(*b"DX10")]);
    words[27] = 0x1000;
    words[32..36].copy_from_slice(&[format, kind[0], kind[1], kind[2]]);
    words
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .chain(pixels.iter().copied())
        .collect()
}

fn floats(runs: &[(f32, usize)]) -> Vec<u8> {
    runs.iter()
        .flat_map(|&(value, count)| value.to_le_bytes().repeat(count))
        .collect()
}

#[test]
fn lines_volumes_and_cubes_are_sampled() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    folder.save_array("line.npy", &[8], &ramp(8));
    folder.save_array("volume.npy", &[4, 3, 2], &ramp(24));
    folder.save_array(
        "cube.npy",
        &[6, 2, 2],
        &Vec::from_iter(ramp(24).iter().map(|index| (index / 4.0).floor())),
    );
    assert_near(
        &value_of(
            &folder,
            "Texture1D<float>",
            "line.npy",
            "float4(T[3], T.SampleLevel(s, 0.5, 0), T[8], 0)",
            "",
        ),
        &[3.0, 3.5, 0.0],
    );
    let value = "float4(T[int3(1, 2, 3)], T.SampleLevel(s, float3(0.25, 0.5, 0.5), 0), T.SampleLevel(s, float3(0.25, 0.5, 1.125), 0), T[int3(0, 0, 4)])";
    assert_near(
        &value_of(
            &folder,
            "Texture3D<float>",
            "volume.npy",
            value,
            "-p s=linear,wrap",
        ),
        &[23.0, 11.0, 2.0, 0.0],
    );
    let face = |direction| format!("T.SampleLevel(s, float3({direction}), 0)");
    let value = format!(
        "float4({})",
        ["1, 0, 0", "-1, 0, 0", "0, -1, 0", "0, 0, 1"]
            .map(face)
            .join(", ")
    );
    assert_near(
        &value_of(&folder, "TextureCube<float>", "cube.npy", &value, ""),
        &[0.0, 1.0, 3.0, 4.0],
    );
    for command in ["dispatch k.hlsl --size O=4", "run k.hlsl --size 4"] {
        folder
            .try_run(&format!("{command} -i T=volume.npy -o null"))
            .assert_fails(1, &["a cube texture", "six square faces"]);
    }
}

#[test]
fn volumes_are_written() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    folder.write("k.hlsl", "RWTexture3D<uint> V; [numthreads(2, 2, 2)] void main(uint3 at : SV_DispatchThreadID) { InterlockedAdd(V[at], at.x + 3 * (at.y + 2 * at.z)); }");
    for command in ["dispatch", "run"] {
        for file in ["v.npy", "v.dds"] {
            folder.run(&format!("{command} k.hlsl --size 3x2x5 -o {file}"));
            assert_eq!(folder.numbers(file), Vec::from_iter((0..30).map(f64::from)));
        }
    }
}

#[test]
fn mip_levels_are_made_when_a_shader_reads_them() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    folder.save_array("flat.npy", &[4, 4], &ramp(16));
    folder.save_array("volume.npy", &[2, 2, 2], &ramp(8));
    let value = "float4(T.Load(int3(1, 0, 1)), T.SampleLevel(s, 0.125, 2), T.SampleLevel(s, 0.125, 0.5), levels())";
    assert_near(
        &value_of(&folder, "Texture2D<float>", "flat.npy", value, ""),
        &[4.5, 7.5, 1.25, 3.0],
    );
    assert_near(
        &value_of(
            &folder,
            "Texture2D<float>",
            "flat.npy",
            "T.SampleLevel(s, 0.125, 0.75)",
            "-p s=point",
        ),
        &[2.5],
    );
    assert_near(
        &value_of(
            &folder,
            "Texture3D<float>",
            "volume.npy",
            "T.SampleLevel(s, 0.1, 1)",
            "",
        ),
        &[3.5],
    );

    // They follow a texture that changes.
    folder.write("k.hlsl", "Texture2D<float> a; RWTexture2D<float> b; [numthreads(4, 4, 1)] void main(uint2 at : SV_DispatchThreadID) { b[at] = a[at] + a.Load(int3(0, 0, 2)); }");
    folder.write(
        "k.toml",
        "[[step]]\nkernel = 'k.hlsl'\niterations = 4\nrename = { b = 'a' }",
    );
    folder.run("run k.toml -i flat.npy -o o.npy");
    assert_near(&folder.numbers("o.npy"), &[112.5, 113.5]);
}

#[test]
fn a_dds_brings_its_own_levels_layers_and_formats() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    folder.write(
        "array.dds",
        dds(
            [2, 2, 1],
            2,
            41,
            [3, 0, 2],
            &floats(&[(1.0, 4), (2.0, 1), (3.0, 4), (4.0, 1)]),
        ),
    );
    let value = "float4(T[int3(1, 1, 0)], T.Load(int4(0, 0, 0, 1)), T[int3(1, 1, 1)], T.Load(int4(0, 0, 1, 1)))";
    assert_eq!(
        value_of(&folder, "Texture2DArray<float>", "array.dds", value, ""),
        [1.0, 2.0, 3.0, 4.0]
    );
    folder.write(
        "volume.dds",
        dds(
            [2, 2, 2],
            2,
            41,
            [4, 0, 1],
            &floats(&[(1.0, 4), (2.0, 4), (9.0, 1)]),
        ),
    );
    assert_eq!(
        value_of(
            &folder,
            "Texture3D<float>",
            "volume.dds",
            "float4(T[int3(0, 0, 1)], T.Load(int4(0, 0, 0, 1)), 0, 0)",
            ""
        )[..2],
        [2.0, 9.0]
    );
    // One block of BC1, all red.
    folder.write(
        "block.dds",
        dds([4, 4, 1], 1, 71, [3, 0, 1], &[0, 0xf8, 0, 0, 0, 0, 0, 0]),
    );
    folder.write(
        "srgb.dds",
        dds([1, 1, 1], 1, 29, [3, 0, 1], &[0, 188, 255, 128]),
    );
    folder.write(
        "signed.dds",
        dds([1, 1, 1], 1, 51, [3, 0, 1], &[0x81, 0x40]),
    );
    for (file, expected) in [
        ("block.dds", [1.0, 0.0, 0.0, 1.0]),
        ("srgb.dds", [0.0, 0.503, 1.0, 0.502]),
        ("signed.dds", [-1.0, 0.504, 0.0, 1.0]),
    ] {
        assert_near(
            &value_of(&folder, "Texture2D<float4>", file, "T[int2(0, 0)]", ""),
            &expected,
        );
    }
}

#[test]
fn a_dds_is_data_like_any_other() {
    let folder = Folder::new();
    let faces = floats(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(|face| (face, 5)));
    folder.write("cube.dds", dds([2, 2, 1], 2, 41, [3, 4, 1], &faces));
    assert!(
        folder
            .run("run -i cube.dds -o copy.dds")
            .stderr
            .contains("mip levels")
    );
    assert_eq!(
        folder.numbers("copy.dds"),
        Vec::from_iter((0..24).map(|index| f64::from(index / 4)))
    );
    let copy = std::fs::read(folder.path("copy.dds")).unwrap();
    assert_eq!(
        copy[128..144],
        dds([2, 2, 1], 1, 41, [3, 4, 1], &[])[128..144]
    );

    folder.write("short.dds", dds([64, 64, 1], 1, 41, [3, 0, 1], &faces));
    folder
        .try_run("info short.dds")
        .assert_fails(1, &["short.dds"]);
    folder.write(
        "huge.dds",
        dds([1 << 20, 1 << 20, 1], 1, 41, [3, 0, 1], &faces),
    );
    folder
        .try_run("info huge.dds")
        .assert_fails(1, &["huge.dds"]);
}
