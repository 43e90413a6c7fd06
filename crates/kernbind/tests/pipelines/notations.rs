//! The classic Houdini kernels, each with an explicit signature and with `#bind` lines.

use std::f64::consts::TAU;

use kernbind::{ErrorKind, Kernel, KernelOptions, Pipeline};

use crate::reference::{Grid, Mesh};
use crate::{
    assert_close, builtin, file, floats, numbers, on_each_device, pipeline, random, result,
};

#[test]
fn a_sine_wave() {
    // Enough points for a GPU to give each work-item several.
    for count in [1, 1_100_003] {
        let points = random(1, 3 * count);
        let lift = |point: &[f64]| {
            [
                point[0],
                point[1] + 0.25 * (TAU * point[0] / 0.5 + 1.0).sin(),
                point[2],
            ]
        };
        let expected: Vec<f64> = points.chunks(3).flat_map(lift).collect();
        let input = floats(&[count, 3], &points);
        for mut wave in [pipeline(include_str!("kernels/wave.cl")), builtin("wave")] {
            wave.set("amplitude", 0.25)
                .unwrap()
                .set("period", 0.5)
                .unwrap()
                .set("phase", 1)
                .unwrap();
            on_each_device(|device| {
                assert_close(&result(wave.run(device, [input.clone()])), &expected)
            });
        }
    }
}

#[test]
fn neighbour_smoothing() {
    let mesh = Mesh::random(2, [23, 17]);
    for mut smooth in [
        pipeline(include_str!("kernels/smooth.cl")),
        pipeline(include_str!("kernels/smooth_at.cl")),
        builtin("smooth"),
    ] {
        for iterations in [5, 37] {
            smooth.set_iterations(iterations);
            on_each_device(|device| {
                let results = smooth.run(device, [mesh.data()]).unwrap();
                assert_close(&numbers(&results, "P"), &mesh.smoothed(iterations));
                assert!(results.names().eq(["P"]));
            });
        }
    }
}

#[test]
fn a_heightfield_offset() {
    let (height, mask) = (Grid::random(3, [37, 21, 1]), Grid::random(4, [37, 21, 1]));
    let expected = height.map(|at| height.at(at) + 2.5 * mask.at(at));
    for mut offset in [
        pipeline(include_str!("kernels/offset.cl")),
        builtin("offset"),
    ] {
        offset.set("amount", 2.5).unwrap();
        on_each_device(|device| {
            assert_close(
                &result(offset.run(device, [height.data(), mask.data().named("mask")])),
                &expected.numbers,
            )
        });
    }
}

#[test]
fn a_27_tap_blur() {
    for (size, masked) in [([37, 21, 1], false), ([13, 7, 5], true), ([1, 9, 2], true)] {
        let (height, mask) = (Grid::random(5, size), masked.then(|| Grid::random(6, size)));
        let expected = height.blurred(mask.as_ref(), 9);
        for mut blur in [
            include_str!("kernels/blur27.cl"),
            include_str!("kernels/blur27_at.cl"),
        ]
        .map(pipeline)
        {
            blur.set_iterations(9);
            on_each_device(|device| {
                let inputs = [
                    Some(height.data().named("height")),
                    mask.as_ref().map(|mask| mask.data().named("mask")),
                ];
                assert_close(
                    &result(blur.run(device, inputs.into_iter().flatten())),
                    &expected.numbers,
                );
            });
        }
    }
}

#[test]
fn points_coloured_by_a_volume() {
    let (mesh, density) = (Mesh::random(7, [9, 7]), Grid::random(8, [5, 4, 3]));
    // The volume's x runs along the world's y, and its y along the world's x.
    let header = "NRRD0004\ntype: float\ndimension: 3\nsizes: 5 4 3\nendian: little\nencoding: raw\nspace dimension: 3\n\
        space directions: (0,0.2,0) (0.25,0,0) (0,0,0.5)\nspace origin: (0.1,0.2,0.3)\n\n";
    let voxels = density
        .numbers
        .iter()
        .flat_map(|&number| (number as f32).to_le_bytes());
    let volume = file(
        "density.nrrd",
        header.bytes().chain(voxels).collect::<Vec<_>>(),
    );
    let color = |p: &[f64]| {
        [density.sample([
            (p[1] - 0.2) / 0.2 + 0.5,
            (p[0] - 0.1) / 0.25 + 0.5,
            (p[2] - 0.3) / 0.5 + 0.5,
        ]); 3]
    };
    let expected: Vec<f64> = mesh.points.chunks(3).flat_map(color).collect();
    for paint in [
        include_str!("kernels/color.cl"),
        include_str!("kernels/color_at.cl"),
    ]
    .map(pipeline)
    {
        on_each_device(|device| {
            let results = paint.run(device, [mesh.data(), volume.clone()]).unwrap();
            assert_close(
                &results.mesh().unwrap().get("Cd").unwrap().to_vec().unwrap(),
                &expected,
            );
        });
    }
}

#[test]
fn a_signature_is_given_ramps_tuple_sizes_times_and_worksets() {
    let mut steps = pipeline(
        "kernel void kernelName(int begin, int length, int a_length, int a_tuplesize, global float *a,
            int r_size, constant float *r_vals, int iteration, float time, float2 by, global const void *theXNoise) {
            const int i = begin + get_global_id(0);
            a[i * a_tuplesize + 1] += (i ? a[i * a_tuplesize - 1] : 0) + lerpConstant(r_vals, r_size, 0.5f) * by.y + iteration + time;
        }",
    );
    steps
        .set("r", "0:0,1:4")
        .unwrap()
        .set("by", "0,5")
        .unwrap()
        .set_iterations(2);
    steps.settings.time = Some(0.5);
    steps.settings.worksets = Some(["starts", "lengths"].map(String::from));
    on_each_device(|device| {
        let lists = [("starts", [0., 1.]), ("lengths", [1., 1.])]
            .map(|(name, list)| floats(&[2], &list).named(name));
        let results = steps.run(
            device,
            lists.into_iter().chain([floats(&[3, 2], &[0.0; 6])]),
        );
        assert_close(&result(results), &[0., 22., 0., 54.5, 0., 0.]);
    });
}

#[test]
fn a_signature_that_contradicts_its_data_is_refused_until_told_more() {
    let flat = "kernel void flat(int a_length, global float *a) { a[get_global_id(1) * 3 + get_global_id(0)] = 1; }";
    let wide = "kernel void wide(int a_length, global float *a) { vstore4((float4)(1), get_global_id(0), a); }";
    on_each_device(|device| {
        for (source, phrase) in [(flat, "--runover"), (wide, "4 component(s)")] {
            let error = pipeline(source)
                .run(device, [floats(&[2, 3], &[0.0; 6])])
                .unwrap_err();
            assert!(
                error.kind() == ErrorKind::Binding && error.to_string().contains(phrase),
                "{error}"
            );
        }
        let mut options = KernelOptions::default();
        options.bind.push("layer &a float".to_owned());
        let told = Pipeline::from(Kernel::with_options("flat.cl", flat, &options).unwrap());
        assert_eq!(
            result(told.run(device, [floats(&[2, 3], &[0.0; 6])])),
            [1.0; 6]
        );
    });
}

#[test]
fn a_helper_may_take_a_flat_array_as_vectors() {
    let source = |load: &str| {
        format!(
            "float4 quad(global const float *a, int i) {{ return vload4(i, a); }}
            kernel void k(int a_length, global float *a) {{
                if (get_global_id(0) == 0) a[0] = dot({load}, (float4)(1));
            }}"
        )
    };
    on_each_device(|device| {
        let run = |load| {
            let numbers = [0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 4.0];
            pipeline(&source(load)).run(device, [floats(&[8], &numbers)])
        };
        for load in ["quad(a, 1)", "vload4(1, a + 0)"] {
            assert_eq!(result(run(load))[0], 10.0, "{load}");
        }
        let error = run("vload4(1, a)").unwrap_err().to_string();
        assert!(error.contains("4 component(s)"), "{error}");
    });
}

#[test]
fn abs_diff_spans_the_whole_range() {
    let source = "kernel void k(int a_length, global int *a) {
        const int i = get_global_id(0);
        a[i] = abs(clamp((int)abs_diff(i, INT_MIN), -INT_MAX, INT_MAX)) % 8
            + 10 * (abs_diff((long2)(i, 0), (long2)(LONG_MIN)).x == (1ul << 63) + i);
    }";
    on_each_device(|device| {
        for no_optimize in [false, true] {
            let mut steps = pipeline(source);
            steps.settings.no_optimize = no_optimize;
            let zeros = kernbind::Data::from_slice(&[4], &[0i32; 4]).unwrap();
            assert_eq!(result(steps.run(device, [zeros])), [17.0, 17.0, 16.0, 15.0]);
        }
    });
}

#[test]
fn an_int_pointer_takes_wide_integers_only_if_they_fit() {
    let first = pipeline(
        "kernel void k(int a_length, global int *a) { if (get_global_id(0) == 0) a[0] = 7; }",
    );
    let wide = |last: i64| [kernbind::Data::from_slice(&[2], &[0, last]).unwrap()];
    on_each_device(|device| {
        assert_eq!(result(first.run(device, wide(-5))), [7.0, -5.0]);
        let error = first.run(device, wide(1 << 40)).unwrap_err().to_string();
        assert!(error.contains("holds 1099511627776"), "{error}");
    });
}
