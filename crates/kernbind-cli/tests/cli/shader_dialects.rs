//! Shaders that rest on Unity's rules, or on FXC's older ones.

use crate::Folder;
use crate::dispatch::has_hlsl;

const START: &str = "RWStructuredBuffer<float> O;\n[numthreads(1, 1, 1)]";

/// The two numbers that the shader `name` writes, with no warning.
#[track_caller]
fn output(folder: &Folder, name: &str, options: &str) -> Vec<f64> {
    let outcome = folder.run(&format!(
        "dispatch {name} --groups 1 --size O=2 -o O=o.npy {options}"
    ));
    assert_eq!(outcome.stderr, "");
    folder.numbers("o.npy")
}

#[test]
fn unitys_pragmas_define_macros_and_its_includes_start_anywhere() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    folder.write("Assets/Common/a.cginc", "#define A 10");
    folder.write("Assets/Mine/Parts/b.cginc", "#define B 20");
    let head = "#pragma kernel Low NAME=Low GAIN=2 // Dim.\n#pragma kernel High NAME=High GAIN=3\n#pragma multi_compile ONE TWO\n#pragma multi_compile _ OFF\n\
        #include \"Assets/Common/a.cginc\"\n#include \"/Parts/b.cginc\"\n";
    let body = "void NAME() { O[0] = GAIN;\n#if defined(ONE) && !defined(OFF) && SHADER_API_D3D11\nO[1] = A + B;\n#endif\n}";
    folder.write("Assets/Mine/k.compute", format!("{head}{START} {body}"));
    for (options, expected) in [
        ("--entry Low", [2.0, 30.0]),
        ("--entry High -D TWO", [3.0, 0.0]),
        ("--entry High -D GAIN=7", [7.0, 30.0]),
    ] {
        assert_eq!(
            output(&folder, "Assets/Mine/k.compute", options),
            expected,
            "{options}"
        );
    }
}

#[test]
fn unitys_samplers_go_by_their_names() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    folder.save_array("t.npy", &[2, 2], &[10.0, 20.0, 30.0, 40.0]);
    for (file, name, expected) in [
        ("k.compute", "sampler_point_repeat", 10.0),
        ("k.compute", "PointMirror", 40.0),
        ("k.compute", "s_Point_RepeatU_ClampV", 30.0),
        ("k.compute", "samplerT", 40.0),
        ("k.hlsl", "sampler_point_repeat", 40.0),
    ] {
        let body = format!("void CS() {{ O[0] = T.SampleLevel({name}, float2(1.4, 1.4), 0); }}");
        folder.write(
            file,
            format!("#pragma kernel CS\nTexture2D<float> T; SamplerState {name};\n{START} {body}"),
        );
        assert_eq!(
            output(&folder, file, "-i T=t.npy")[0],
            expected,
            "{name} in {file}"
        );
    }
}

#[test]
fn fxcs_overloads_attributes_and_logic_hold() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    let source = "float twice(float x) { return 2.0f * x; } half twice(half x) { return 2.0h * x; }
        bool bump(inout float x) { x += 1; return true; }
        RWStructuredBuffer<float> O;
        [RootSignature(\"UAV(u0)\")] [numthreads(1, 1, 1)]
        void main() { float a = 0; bool no = O[0] > 0; no = no && bump(a); no = !no || bump(a); O[0] = twice(1.5); O[1] = a; }";
    folder.write("k.hlsl", source);
    assert_eq!(output(&folder, "k.hlsl", ""), [3.0, 2.0]);
}
