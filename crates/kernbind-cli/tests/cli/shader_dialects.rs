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

#[test]
fn both_sides_of_a_conditional_are_evaluated() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    let head =
        "static uint seed; float next() { return ++seed; } float twice() { return 2 * next(); }
        bool bump(inout float x) { x += 1; return true; } struct S { float a; int b; };
        #define PICK(c) ((c) ? n++ : n++)\n#define OPEN(v) v > 2 ? n++ : 5\n";
    for (body, expected) in [
        ("bool r = no ? bump(a) : bump(a); O[0] = a;", [2.0, 0.0]),
        ("O[0] = no ? twice() : 0.5; O[1] = seed;", [0.5, 1.0]),
        (
            "if (!no) O[0] = a >= 1 || no ? n++ : n <= 1 ? 2.5 : n++; O[1] = n;",
            [2.5, 2.0],
        ),
        ("O[0] = 2 * OPEN(1); O[1] = 2 * OPEN(2);", [5.0, 0.0]),
        ("O[0] = max(0, PICK(no)); O[1] = n;", [1.0, 2.0]),
        (
            "S x = { 1, 2 }, y = { 3, 4 }; S z = bump(a) == no ? x : (n += 3) > 0 ? y : x; O[0] = z.a; O[1] = n;",
            [3.0, 3.0],
        ),
        (
            "float2 v = float2(0, 1) > 0 ? next() : float2(7, 8); O[0] = v.x; O[1] = v.y;",
            [7.0, 1.0],
        ),
        (
            "switch (n) { case 0: O[0] = no ? n++ : 4; break; } O[1] = n;",
            [4.0, 1.0],
        ),
    ] {
        folder.write(
            "k.hlsl",
            format!(
                "{head}{START} void main() {{ bool no = O[0] > 0; float a = 0; int n = 0; {body} }}"
            ),
        );
        assert_eq!(output(&folder, "k.hlsl", ""), expected, "{body}");
    }
}

#[test]
fn a_long_loop_is_right_or_an_error() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    for body in [
        "for (uint i = 0; i < N; i++) c += 1 + O[1]; O[0] = c;",
        "for (uint i = 0; i < N / 100; i++) for (uint j = 0; j < 100 + O[1]; j++) c += 1 + O[1]; O[0] = c; if (c > 0) return; O[1] = 1;",
    ] {
        folder.write(
            "k.hlsl",
            format!("uint N; {START} void main() {{ float c = 0; {body} }}"),
        );
        assert_eq!(output(&folder, "k.hlsl", "-p N=60000"), [60000.0, 0.0]);
        for command in [
            "dispatch k.hlsl --groups 1 --size O=2",
            "run k.hlsl --size 2",
        ] {
            let outcome = folder.try_run(&format!("{command} -p N=100000 -o O=long.npy"));
            match outcome.code {
                Some(0) => assert_eq!(folder.numbers("long.npy"), [100000.0, 0.0]),
                _ => outcome.assert_fails(1, &["more than 65,535 iterations", "on a GPU"]),
            }
        }
    }
}

#[test]
fn large_constant_tables_are_read_at_any_index() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    let list = |count: usize, item: &dyn Fn(usize) -> String| {
        Vec::from_iter((0..count).map(item)).join(", ")
    };
    let rows = list(256, &|row| {
        format!(
            "{{ {} }}",
            list(16, &|column| format!("{}", row as i32 * 16 - column as i32))
        )
    });
    let points = list(24, &|index| format!("float3({index}, -{index}.5, 1)"));
    let head = format!(
        "static const int T[256][16] = {{ {rows} }}; static const float3 P[] = {{ {points} }}; int I, J;"
    );
    for (body, expected) in [
        (
            "O[0] = T[I][J]; O[1] = P[J].y + P[J][J - 1];",
            [3197.0, -2.5],
        ),
        (
            "int row[16] = T[I]; if (J > 2) row = T[J]; O[0] = row[J]; O[1] = T[1][2] + T[I + 99][0];",
            [45.0, 4094.0],
        ),
        (
            "static const int own[70] = { ONES }; O[0] = own[J]; O[1] = dot(P[J], 2);",
            [1.0, 1.0],
        ),
    ] {
        let body = body.replace("ONES", &list(70, &|_| "1".to_owned()));
        folder.write(
            "k.hlsl",
            format!("{head}\n{START} void main() {{ {body} }}"),
        );
        assert_eq!(
            output(&folder, "k.hlsl", "-p I=200 -p J=3"),
            expected,
            "{body}"
        );
    }
    // A copy that is written keeps its meaning.
    let body = "float3 own[24] = P; own[J].x = 9; O[0] = own[I / 66].x + P[J].x; O[1] = 0;";
    folder.write(
        "k.hlsl",
        format!("{head}\n{START} void main() {{ {body} }}"),
    );
    assert_eq!(output(&folder, "k.hlsl", "-p I=200 -p J=3"), [12.0, 0.0]);
}
