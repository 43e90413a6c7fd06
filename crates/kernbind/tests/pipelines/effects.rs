//! What a kernel reads and writes is found through any macro, helper or pointer.

use kernbind::{Data, Job, NamedPath, StepSource};

use crate::{floats, numbers, on_each_device, pipeline, result};

/// Each has the kernel double `b`, reading `a` in some way that might pass for a write.
const STORES: [(&str, &str); 7] = [
    (
        "#define B(i) b[i]\n#define SET(i, v) B(i) = (v)",
        "SET(i, b[i] * a[i]);",
    ),
    (
        "#define PUT(name, v) name##_array[i] = v\n#define b_array b",
        "PUT(b, b[i] * *(a + i));",
    ),
    (
        "global float *cell(global float *p, int i) { return &p[i]; }",
        "*cell(b, i) *= *cell(a, i);",
    ),
    (
        "#define ADD(x, v) atomic_add_float(&(x), v)",
        "const global float *row = a + i; ADD(b[i], b[i] * (*row - 1));",
    ),
    (
        "typedef struct { global float *from, *to; } Job;\nvoid work(Job *job, int i) { job->to[i] *= job->from[i]; }",
        "Job job = {a, b}; work(&job, i);",
    ),
    (
        "void point(global float **p, global float *at) { *p = at; }",
        "global float *p, *q; point(&p, a); point(&q, b); q[i] *= p[i];",
    ),
    (
        "",
        "global float *p = a; modf(b[i] * vload(i, p) + 0.5f, b + i);",
    ),
];

#[test]
fn the_result_is_what_the_kernel_stores_to() {
    on_each_device(|device| {
        for (helpers, body) in STORES {
            let source = format!(
                "{helpers}\nkernel void k(int a_length, global float *a, int b_length, global float *b) {{ int i = get_global_id(0); {body} }}"
            );
            let inputs = [
                floats(&[3], &[2.; 3]).named("a"),
                floats(&[3], &[1., 2., 3.]).named("b"),
            ];
            let results = pipeline(&source).run(device, inputs.clone()).unwrap();
            assert!(results.names().eq(["b"]), "{source}");
            assert_eq!(numbers(&results, "b"), [2., 4., 6.], "{source}");
            assert_eq!(inputs[1].to_vec::<f64>().unwrap(), [1., 2., 3.], "{source}");
        }
    });
}

#[test]
fn a_histogram_is_taken_over_its_data() {
    let steps = pipeline(
        "#define COUNT(x) atomic_inc(&(x))
        kernel void k(int bins_length, global int *bins, int a_length, global int *a) { COUNT(bins[a[get_global_id(0)]]); }",
    );
    on_each_device(|device| {
        let bins = Data::from_slice(&[2], &[0i64; 2]).unwrap().named("bins");
        let values = Data::from_slice(&[5], &[0, 1, 1, 7, 1]).unwrap().named("a");
        assert_eq!(result(steps.run(device, [bins, values])), [1., 3.]);
    });
}

#[test]
fn a_store_through_a_read_only_binding_leaves_the_input_alone() {
    let steps = pipeline(
        "#bind point &v\n#bind point w\n@KERNEL { @w.data[@elemnum] = 5; @v += @w.data[@elemnum]; }",
    );
    on_each_device(|device| {
        // A result stays on the device, where nothing stands between the kernel and the caller's numbers.
        let made = pipeline("#bind point &w\n@KERNEL { @w += 1; }")
            .run(device, [floats(&[64], &[0.; 64])])
            .unwrap();
        for w in [floats(&[64], &[1.; 64]), made.result().unwrap()] {
            assert_eq!(
                result(steps.run(
                    device,
                    [floats(&[64], &[1.; 64]).named("v"), w.clone().named("w")]
                )),
                [6.; 64]
            );
            assert_eq!(w.to_vec::<f64>().unwrap(), [1.; 64]);
        }
    });
}

#[test]
fn a_grey_picture_gains_channels_if_they_can_come_to_differ() {
    let cases = [
        (
            "const float4 warm = {1.0f, 0.5f, 0.0f, 1.0f}; @src *= warm;",
            3,
        ),
        ("@src.rb *= 0.5f;", 3),
        ("@src.s2 = 1;", 3),
        ("float4 c = @src; ((float *)&c)[1] = 0; @src = c;", 3),
        ("@src = tinted(@src);", 3),
        (
            "union { float f[4]; float4 v; } u = {{1, 0, 0, 1}}; @src = u.v;",
            3,
        ),
        (
            "float f[4] __attribute__((aligned(16))) = {1, 0, 0, 1}; @src = *(float4 *)f;",
            3,
        ),
        ("@src = 1 - @src * @src;", 1),
    ];
    let folder = tempfile::tempdir().unwrap();
    let [gray, out] = ["gray.png", "out.png"].map(|name| folder.path().join(name));
    Data::from_slice(&[2, 2], &[128u8; 4])
        .unwrap()
        .write(&gray)
        .unwrap();
    on_each_device(|device| {
        for (body, channels) in cases {
            let mut job = Job::new();
            job.steps.push(StepSource::Text(format!(
                "#bind layer &src\nfloat4 tinted(float4 c) {{ c.even.x = 0; return c; }}\n@KERNEL {{ {body} }}"
            )));
            job.inputs.push(NamedPath::parse(gray.to_str().unwrap()));
            job.outputs.push(NamedPath::parse(out.to_str().unwrap()));
            job.device = Some(device.id().to_owned());
            job.run().unwrap();
            assert_eq!(
                Data::read(&out).unwrap().to_vec::<f64>().unwrap().len(),
                4 * channels,
                "{body}"
            );
        }
    });
}

#[test]
fn a_picture_gains_an_alpha_that_it_takes_from_another() {
    let folder = tempfile::tempdir().unwrap();
    let [color, matte, out] = ["a.png", "b.png", "out.png"].map(|name| folder.path().join(name));
    Data::from_slice(&[1, 1, 3], &[250u8, 100, 50])
        .unwrap()
        .write(&color)
        .unwrap();
    Data::from_slice(&[1, 1, 4], &[0u8, 0, 0, 51])
        .unwrap()
        .write(&matte)
        .unwrap();
    on_each_device(|device| {
        let mut job = Job::new();
        let source = "#bind layer &src\n#bind layer matte\n@KERNEL { @src.a = @matte.a; @src.rgb *= @src.a; }";
        job.steps.push(StepSource::Text(source.to_owned()));
        job.inputs.extend([&color, &matte].map(NamedPath::parse));
        job.outputs.push(NamedPath::parse(&out));
        job.device = Some(device.id().to_owned());
        job.run().unwrap();
        let saved = Data::read(&out).unwrap().to_vec::<u8>().unwrap();
        assert_eq!(saved, [50, 20, 10]);
    });
}

#[test]
fn a_loop_that_follows_the_data_sees_only_whole_iterations() {
    let source = "#bind volume &to int\n#iterations 4
        @KERNEL { int p = @to, q; while ((q = @to.getAt(p % @xres, p / @xres, 0)) != p) p = q; @to = p; }";
    let receivers: Vec<i32> = (0..1 << 20)
        .map(|cell| {
            if cell / 1024 % 16 == 15 {
                cell
            } else {
                cell + 1024
            }
        })
        .collect();
    let outlets: Vec<f64> = (0..1 << 20)
        .map(|cell: i32| (cell | (15 * 1024)).into())
        .collect();
    on_each_device(|device| {
        assert!(
            result(pipeline(source).run(
                device,
                [Data::from_slice(&[1024, 1024], &receivers).unwrap()]
            )) == outlets
        );
    });
}
