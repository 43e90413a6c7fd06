//! Numbers keep their values through pointers, second names, working types and samples.

use kernbind::{Cancel, Data, Device, ErrorKind, Kernel, Pipeline, Results, Runner};

use crate::{floats, numbers, on_each_device, pipeline, result};

const BIG: i64 = (1 << 53) + 1;
/// Enough numbers for the device to search them, and not the host.
const MANY: usize = 70_001;
const INCREMENT: &str = "kernel void k(int a_length, global int *a) { int i = get_global_id(0); if (i < a_length) a[i] += 1; }";

fn longs(numbers: &[i64]) -> Data {
    let data = Data::from_slice(&[numbers.len()], numbers).unwrap();
    data.named("a")
}

fn chain(sources: &[&str]) -> Pipeline {
    let mut pipeline = Pipeline::new();
    for source in sources {
        pipeline.push(Kernel::new(source).unwrap());
    }
    pipeline
}

/// The results of a plan that knows the numbers of `input`, of one that does not, and of one that finds them on the device.
fn each_way(steps: &Pipeline, device: &Device, input: &Data) -> [kernbind::Result<Results>; 3] {
    let resident = || input.copy_to(Some(device)).unwrap().named("a");
    [
        steps.run(device, [input.clone()]),
        Runner::new().run(
            steps,
            device,
            std::slice::from_ref(input),
            &Cancel::default(),
        ),
        steps.run(device, [resident()]),
    ]
}

#[track_caller]
fn assert_refused(results: kernbind::Result<Results>, phrase: &str) {
    let error = results.map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Binding, "{error}");
    assert!(error.to_string().contains(phrase), "{error}");
}

#[test]
fn a_pointer_takes_wider_data_only_if_the_numbers_fit() {
    let steps = pipeline(INCREMENT);
    on_each_device(|device| {
        for count in [3, MANY] {
            let mut input = vec![i32::MIN.into(); count];
            input[1] = (i32::MAX - 1).into();
            let expected: Vec<f64> = input.iter().map(|&number| number as f64 + 1.0).collect();
            for results in each_way(&steps, device, &longs(&input)) {
                assert_eq!(result(results), expected);
            }
            for beyond in [1 << 31, -(1 << 31) - 1, i64::MIN] {
                input[count - 1] = beyond;
                for results in each_way(&steps, device, &longs(&input)) {
                    assert_refused(results, &format!("`a` holds {beyond},"));
                }
            }
        }
    });
}

#[test]
fn an_integer_pointer_refuses_floats_that_it_has_no_number_for() {
    let steps = pipeline(INCREMENT);
    on_each_device(|device| {
        for count in [3, MANY] {
            let mut input = vec![f64::from(i32::MIN); count];
            let data = |input: &[f64]| floats(&[count], input).named("a");
            for results in each_way(&steps, device, &data(&input)) {
                assert_eq!(result(results)[0], input[0] + 1.0);
            }
            for beyond in [2f64.powi(31), f64::NAN] {
                input[count - 1] = beyond;
                for results in each_way(&steps, device, &data(&input)) {
                    assert_refused(results, "which its pointer's type cannot");
                }
            }
        }
    });
}

#[test]
fn a_pointer_refuses_what_an_earlier_step_made_too_large() {
    let steps = chain(&["#bind point &a long\n@KERNEL { @a <<= 20; }", INCREMENT]);
    on_each_device(|device| {
        let runner = Runner::new();
        let run = |number| runner.run(&steps, device, &[longs(&[number])], &Cancel::default());
        assert_eq!(result(run(3)), [f64::from((3 << 20) + 1)]);
        assert_refused(run(1 << 20), "`a` holds 1099511627776,");
    });
}

#[test]
fn each_name_sees_the_data_in_its_own_type() {
    let steps = pipeline(
        "#bind volume &!d float\n#bind volume cell int name=a\n#bind volume a float\n\
         #bind volume same float name=a\n#bind volume byte uchar name=a\n\
         @KERNEL {
             global const int *cells = @cell.data;
             global const float *whole = @same.data;
             @d = (@a - cells[@elemnum]) + 10 * whole[@elemnum] + 100 * @byte.data[@elemnum];
         }",
    );
    on_each_device(|device| {
        for results in each_way(
            &steps,
            device,
            &floats(&[1, 3], &[0.25, 1.5, 2.75]).named("a"),
        ) {
            assert_eq!(numbers(&results.unwrap(), "d"), [2.75, 115.5, 228.25]);
        }
    });
}

#[test]
fn written_data_has_one_type_that_must_suit_every_name() {
    let names = |code: &str| {
        pipeline(&format!(
            "#bind point &!d float\n#bind point &a float\n#bind point &cell int name=a\n@KERNEL {{ {code} }}"
        ))
    };
    let fractions = || [floats(&[2], &[0.25, 1.5]).named("a")];
    on_each_device(|device| {
        let through_floats = names("@a.data[@elemnum] += 1; @d = @cell;").run(device, fractions());
        assert_eq!(numbers(&through_floats.unwrap(), "a"), [1.25, 2.5]);
        let through_integers = names("@d = @a / 2; @cell.data[@elemnum] = 7;");
        let results = through_integers.run(device, [longs(&[1, 3])]).unwrap();
        assert_eq!(numbers(&results, "d"), [0.5, 1.5]);
        assert_refused(through_integers.run(device, fractions()), "`a` cannot see");
        for code in ["@a = @cell.data[0] + 0.5f;", "@a.data[0] = @cell.data[1];"] {
            assert_refused(names(code).run(device, [longs(&[1, 3])]), "cannot see");
        }

        let two_writers = pipeline(
            "#bind point &cell int name=a\n#bind point &a float\n@KERNEL { @cell += 1; @a += 0.5f; }",
        );
        assert_eq!(
            result(two_writers.run(device, [longs(&[1, 3])])),
            [2.5, 4.5]
        );
    });
}

#[test]
fn integers_that_a_kernel_leaves_alone_keep_every_bit() {
    on_each_device(|device| {
        for (binding, count, iterations) in [("float", 4, 1), ("double", MANY, 5), ("ulong", 4, 2)]
        {
            if binding == "double" && !crate::has_fp64(device) {
                continue;
            }
            let steps = pipeline(&format!(
                "#iterations {iterations}\n#bind point &a {binding}\n@KERNEL {{ if (@elemnum == 0) @a += 1; }}"
            ));
            let mut input = vec![-3; count];
            input[..3].copy_from_slice(&[5, BIG, i64::MIN + 1]);
            let mut expected = input.clone();
            expected[0] += iterations;
            for results in each_way(&steps, device, &longs(&input)) {
                let kept: Vec<i64> = results.unwrap().get("a").unwrap().to_vec().unwrap();
                assert!(kept == expected, "{binding}: {:?}", &kept[..4]);
            }
        }
    });
}

#[test]
fn unsigned_data_takes_the_negative_numbers_that_a_kernel_writes() {
    let steps = pipeline(
        "#bind point &a int\n#bind parm n int val=-1\n@KERNEL { if (@elemnum == 0) @a = @n; }",
    );
    let mut positive = steps.clone();
    positive.set("n", 2).unwrap();
    let data = |last: u64| Data::from_slice(&[2], &[5, last]).unwrap().named("a");
    on_each_device(|device| {
        for results in each_way(&steps, device, &data(7)) {
            assert_eq!(result(results), [-1.0, 7.0]);
        }
        for results in each_way(&steps, device, &data(u64::MAX)) {
            assert_refused(results, "bind it as `ulong`");
        }
        for results in each_way(&positive, device, &data(u64::MAX)) {
            let kept: Vec<u64> = results.unwrap().get("a").unwrap().to_vec().unwrap();
            assert_eq!(kept, [2, u64::MAX]);
        }
    });
}

#[test]
fn large_integers_and_fractions_do_not_mix() {
    let first = |value| format!("#bind point &a\n@KERNEL {{ if (@elemnum == 0) @a = {value}; }}");
    let all = pipeline("#bind point &a\n@KERNEL { @a /= 0x1p54f; }");
    on_each_device(|device| {
        let input = longs(&[0, BIG]);
        for results in each_way(&all, device, &input) {
            assert_eq!(result(results), [0.0, 0.5]);
        }
        let later_step = "#bind point &a long\n@KERNEL { @a += 1; }";
        for steps in [pipeline(&first("0.5f")), chain(&[&first("1"), later_step])] {
            for results in each_way(&steps, device, &input) {
                assert_refused(results, "`a` holds 9007199254740993,");
            }
        }
    });
}

#[test]
fn a_sample_at_a_centre_takes_nothing_from_its_neighbours() {
    let (width, height) = (37, 11);
    let cell = |index: usize| match index % 4 {
        1 => f64::NAN,
        3 => f64::INFINITY,
        _ => index as f64,
    };
    let input: Vec<f64> = (0..width * height).map(cell).collect();
    let layer = |sample| {
        format!("#bind layer s float\n#bind layer &!d float\n@KERNEL {{ @d = @s.{sample}; }}")
    };
    let volume =
        |sample| format!("#bind volume s\n#bind volume &!d\n@KERNEL {{ @d = @s.{sample}; }}");
    let image = |coordinates, scale| {
        format!(
            "kernel void k(write_only image2d_t d, read_only image2d_t s) {{
                const sampler_t linear = {coordinates} | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
                const int2 p = (int2)(get_global_id(0), get_global_id(1));
                write_imagef(d, p, read_imagef(s, linear, (convert_float2(p) + 0.5f) / {scale}));
            }}"
        )
    };
    let row = [1, width * height];
    let ramp = |sample| {
        format!(
            "#size 407x1\n#bind ramp s float\n#bind layer &!d float\n@KERNEL {{ const float t = @ix / 406.0f; @d = {sample}; }}"
        )
    };
    let flat = [height, width];
    let cases: [(String, &[usize]); 10] = [
        (layer("bufferSample(convert_float2(@ixy))"), &flat),
        (layer("bufferSample(convert_float2(@ixy) - 1e-9f)"), &flat),
        (layer("imageSample(@P)"), &flat),
        (layer("textureSample(@P.texture)"), &flat),
        (volume("sample2d(convert_float2(@ixy) + 0.5f)"), &flat),
        (
            volume("sample(convert_float3(@ixyz) + 0.5f)"),
            &[height, 1, width],
        ),
        (image("CLK_NORMALIZED_COORDS_FALSE", "1"), &flat),
        (
            image(
                "CLK_NORMALIZED_COORDS_TRUE",
                "convert_float2(get_image_dim(s))",
            ),
            &flat,
        ),
        (ramp("@s(t)"), &row),
        (ramp("lerpConstant(@s.data, @s.len, t)"), &row),
    ];
    on_each_device(|device| {
        for (source, shape) in &cases {
            let sampled = result(pipeline(source).run(device, [floats(shape, &input).named("s")]));
            assert_eq!(format!("{sampled:?}"), format!("{input:?}"), "{source}");
        }
    });
}
