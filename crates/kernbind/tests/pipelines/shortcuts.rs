//! Joined steps, and several iterations in one pass, give what the plain launches give.

use fastrand::Rng;
use kernbind::{DeviceKind, Kernel, Pipeline};

use crate::reference::Grid;
use crate::{assert_close, floats, launches, on_each_device, pipeline, random, result};

fn chain<'a>(sources: impl IntoIterator<Item = &'a str>) -> Pipeline {
    let mut steps = Pipeline::new();
    for source in sources {
        steps.push(Kernel::new(source).unwrap());
    }
    steps
}

/// Each has a helper, a macro and a table called the same as the others'.
const ELEMENTWISE: [&str; 5] = [
    "#bind layer src float3\n#bind layer &!dst float3\n#define K 2\nfloat3 f(float3 v) { return v * K; }\n@KERNEL { @dst = f(@src); }",
    "#bind layer &a float3\n#define K 3\nconstant float t[] = {1, 2};\nfloat f(float v) { return v + t[1] / K; }\n@KERNEL { if (@ix % 2) @a.y = f(@a.x); }",
    "#bind layer src float3\n#bind layer &!dst float3 val=9\n#bind parm k val=0.25\nconstant float t[] = {5};\n@KERNEL { if (@iy != 1) @dst = lerp(@src, (float3)(t[0]), @k); }",
    "#bind layer &a float\n#bind layer &!seen float\n#define M_PI_F 1\nfloat lerp(float v) { return -v; }\n@KERNEL { @seen = @a; @a = lerp(@a) * M_PI_F + @Iteration; }",
    "#bind volume &v float3\n#bind volume mask?\n@KERNEL {\n#ifndef HAS_mask\n@v += sin(M_PI_F * @v.zxy / 9) + @iy;\n#endif\n}",
];
const STENCILS: [&str; 2] = [
    "#bind layer &a float3\n@KERNEL { @a = @a.bufferIndex(@ixy + 1) - @a / 2; }",
    "#bind layer a float3\n#bind layer &!b float3\n@KERNEL { @b = @a.bufferIndex(@ixy - 1); }",
];

#[test]
fn steps_on_their_own_element_become_one_launch() {
    let picture = floats(&[5, 37, 3], &random(1, 5 * 37 * 3));
    on_each_device(|device| {
        assert_eq!(
            launches(device, &chain(ELEMENTWISE), std::slice::from_ref(&picture)),
            1
        );
        let mut repeated = Pipeline::new();
        repeated
            .push_group("round", chain([ELEMENTWISE[2], ELEMENTWISE[3]]))
            .set_iterations(20);
        assert_eq!(
            launches(device, &repeated, std::slice::from_ref(&picture)),
            20
        );
    });
}

#[test]
fn random_chains_with_stencils_among_them() {
    let picture = floats(&[6, 11, 3], &random(2, 6 * 11 * 3));
    let all = [&ELEMENTWISE[..], &STENCILS].concat();
    on_each_device(|device| {
        for seed in 0..8 {
            let mut rng = Rng::with_seed(seed);
            let steps = chain((0..4).map(|_| all[rng.usize(..all.len())]));
            assert!(launches(device, &steps, std::slice::from_ref(&picture)) <= 4);
        }
    });
}

#[test]
fn a_mistake_in_a_joined_step_is_shown_at_its_own_line() {
    let steps = chain([ELEMENTWISE[0], "#bind layer &a\n@KERNEL { @a = K; }"]);
    on_each_device(|device| {
        let error = steps
            .run(device, [floats(&[1, 1, 3], &[0.0; 3])])
            .unwrap_err()
            .to_string();
        assert!(error.contains("kernel:2:16"), "{error}");
    });
}

#[test]
fn a_large_stencil_on_the_cpu_takes_several_iterations_at_once() {
    let (height, mask) = (
        Grid::random(3, [1031, 1021, 1]),
        Grid::random(4, [1031, 1021, 1]),
    );
    let inputs = [height.data(), mask.data()];
    let stencil = |taps: &str| {
        let mut steps = pipeline(&format!(
            "#bind layer &a float border=MIRROR\n#bind layer mask float\n#bind parm far int val=1
            #define AT(x, y) @a.bufferIndex(@ixy + (int2)(x, y))
            @KERNEL {{ if (@mask < 0.1f) return; @a = ({taps}) / 3 + @Iteration / 64.0f; }}"
        ));
        steps.set_iterations(23);
        steps
    };
    on_each_device(|device| {
        if device.kind() != DeviceKind::Cpu {
            return println!("skipped: not a CPU");
        }
        assert!(launches(device, &stencil("AT(-1, 1) + AT(0, -1) + @a"), &inputs) < 12);
        assert!(
            launches(
                device,
                &stencil("AT(2, -2) + AT(-1, 2) + AT(0, 1)"),
                &inputs
            ) < 12
        );

        // How far this one reads is not known when compiling.
        let mut unknown = stencil("AT(0, @far) + AT(0, -@far) + @a");
        assert_eq!(
            launches(device, unknown.set("far", 40).unwrap(), &inputs),
            23
        );

        let mut blur = crate::builtin("blur");
        assert!(launches(device, blur.set_iterations(4), &inputs[..1]) < 4);
        assert_close(
            &result(blur.run(device, [height.data()])),
            &height.blurred(None, 4).numbers,
        );
    });
}

#[test]
fn small_data_on_the_cpu_takes_many_iterations_in_one_launch() {
    const KERNELS: [&str; 3] = [
        "#bind layer &a float\n#bind layer &b float
        @KERNEL {
            @a = (@b.bufferIndex(@ixy + (int2)(5, -9)) + @a.bufferIndex(@ixy - 1)) / 2;
            if (@ix % 3) @b = @a / 2 + @Iteration % 7 / 16.0f;
        }",
        "#bind layer &a float\n#bind layer b float\n@KERNEL { @a = @a / 2 + sin(@b * @Iteration); }",
        "#bind layer &a float border=WRAP\n#bind layer b float
        @KERNEL { @a = @a.bufferIndex(@ixy + (int2)(@Iteration, 1)) * 0.99f + @b / 100; }",
    ];
    on_each_device(|device| {
        let version = &kernbind::internal::runtime(device).info().version;
        if device.kind() != DeviceKind::Cpu || !version.starts_with("Portable Computing Language") {
            return println!("skipped: not a CPU through PoCL");
        }
        for (source, size) in KERNELS
            .into_iter()
            .zip([[173, 211], [30_011, 1], [331, 307]])
        {
            let inputs = [5, 6].map(|seed| Grid::random(seed, [size[0], size[1], 1]).data());
            for (iterations, expected) in [(4, 1), (261, 2)] {
                let mut steps = pipeline(source);
                steps.set_iterations(iterations);
                assert_eq!(launches(device, &steps, &inputs), expected);
            }
        }
    });
}
