//! Files for the Effects framework, and files that include others.

use kernbind::{Program, ProgramOptions, TextureBuffer, TextureFormat};

use crate::direct3d::{assert_puts, shader};
use crate::fixture::{assert_says, compile, program, shader_devices};

const EFFECT: &str = r#"
RWStructuredBuffer<float> results;
Texture2D<float> ramp;
float Gain < string UIName = "Gain"; float UIMax = 10; > = 2.0f;
const float Third = 1.0 / 4;
cbuffer Weights { float Taps[3] = { 0.25f, -0.5f, 1e1 }; float2 Both = float2(3, 0x10); bool Flag = true; };
cbuffer Fixed { static const int Radius = 5; };
#ifdef SMOOTH
SamplerState Chosen { Filter = MIN_MAG_MIP_LINEAR; };
#else
SamplerState Chosen : register(s1) { Filter = MIN_LINEAR_MAG_POINT_MIP_LINEAR; AddressU = Wrap; AddressV = Wrap; };
#endif
sampler Framed = sampler_state { Filter = MIN_MAG_MIP_POINT; AddressU = BORDER; BorderColor = float4(1, 1, 1, 1); };
SamplerComparisonState Shadow { Filter = COMPARISON_MIN_MAG_LINEAR_MIP_POINT; AddressU = MIRROR_ONCE; ComparisonFunc = LESS; };
BlendState Additive { BlendEnable[0] = TRUE; SrcBlend = ONE; };

float4 PS(float4 position : SV_Position) : SV_Target { return ramp.Sample(Chosen, position.xy); }

[numthreads(1, 1, 1)] void Constants() {
    results[0] = Gain; results[1] = Third; results[2] = Taps[1] + Taps[2]; results[3] = Both.y; results[4] = Flag ? Radius : 0;
}
[numthreads(1, 1, 1)] void Samples() {
    results[0] = ramp.SampleLevel(Chosen, float2(1.375, 0.5), 0); results[1] = ramp.SampleLevel(Framed, float2(-1, 0.5), 0);
}

technique11 Draw { pass P0 { SetPixelShader(CompileShader(ps_5_0, PS())); SetBlendState(Additive, float4(0, 0, 0, 0), 0xffffffff); } }
#if 0
technique11 Old { pass P0 { SetComputeShader(CompileShader(cs_5_0, Samples())); } }
#endif
technique11 Compute < string Note = "}"; > { pass First { SetComputeShader(CompileShader(cs_5_0, Constants())); } };
"#;

#[test]
fn a_technique_names_the_entry_and_initializers_are_defaults() {
    for device in shader_devices() {
        let mut program = program(&device, EFFECT);
        assert_eq!(program.name(), "Constants");
        assert_puts(&mut program, &[2.0, 0.25, 9.5, 16.0, 5.0]);
        assert_puts(
            program.set("Gain", 7).unwrap().set("Flag", false).unwrap(),
            &[7.0, 0.25, 9.5, 16.0, 0.0],
        );
        assert_eq!(
            compile(&device, EFFECT, Some("First")).unwrap().name(),
            "Constants"
        );
        assert_says(
            compile(&device, EFFECT, Some("Sample")),
            &["did you mean `Samples`?"],
        );
        assert_says(
            compile(&device, &EFFECT.replace("#if 0", "#if 1"), None),
            &["--entry", "Constants, Samples"],
        );
    }
}

#[test]
fn inline_sampler_states_are_those_of_the_active_branch() {
    let ramp = TextureBuffer::from_slice([2, 1], TextureFormat::R32Float, &[4.0f32, 8.0]).unwrap();
    for device in shader_devices() {
        for (defines, expected) in [(vec![], 4.0), (vec!["SMOOTH".to_owned()], 8.0)] {
            let mut options = ProgramOptions::default();
            (options.entry, options.defines) = (Some("Samples".to_owned()), defines);
            let mut program =
                Program::with_options(&device, "effect.fx", EFFECT, &options).unwrap();
            assert_puts(program.bind("ramp", &ramp).unwrap(), &[expected, 1.0]);
        }
        assert_says(
            compile(
                &device,
                &EFFECT.replace("BORDER", "MIRROR_ONCE"),
                Some("Samples"),
            ),
            &["`AddressU` is not supported", "test.fx:13"],
        );
    }
}

#[test]
fn included_files_are_translated_watched_and_blamed() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    std::fs::create_dir(folder.path().join("Shared")).unwrap();
    let includes = "\n#include \"shared\\Count.fxh\"\n#include \"Shared/count.fxh\"\n#ifdef NEVER\n#include \"absent.fxh\"\n#endif\n";
    write(
        "main.fx",
        &shader(includes, "put(count());").replace('\n', "\r\n"),
    );
    for device in shader_devices() {
        let open = || Program::open(&device, folder.path().join("main.fx"));
        for count in [1.0, 2.0] {
            write(
                "Shared/count.fxh",
                &format!(
                    "#pragma once\n#include \"count.fxh\"\nunsigned int count() {{ return {count}; }}"
                ),
            );
            assert_puts(&mut open().unwrap(), &[count]);
        }
        write(
            "Shared/count.fxh",
            "#pragma once\n/* é */ unsigned int count() { return slip; }",
        );
        assert_says(
            open(),
            &["count.fxh:2:39", "unsigned int count()", "'slip'"],
        );
        write("Shared/count.fxh", "#pragma once\n#include \"absent.fxh\"");
        assert_says(open(), &["cannot read", "absent.fxh", "count.fxh:2"]);
    }
}
