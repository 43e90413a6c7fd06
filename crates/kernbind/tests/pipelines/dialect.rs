//! The C that kernels are written in: what Houdini's users write, the preprocessor, and literals.

use kernbind::{Data, Device};

use crate::{assert_close, floats, has_fp64, on_each_device, pipeline, result};

/// Checks what `code` makes of the row 0 2 4 8, which it binds as `v`.
#[track_caller]
fn assert_row(device: &Device, code: &str, expected: [f64; 4]) {
    println!("{code}");
    let steps = pipeline(&format!("#bind volume &v\n{code}"));
    assert_close(
        &result(steps.run(device, [floats(&[1, 4], &[0., 2., 4., 8.])])),
        &expected,
    );
}

#[test]
fn what_houdini_s_compilers_take_runs_on_every_device() {
    let cases = [
        (
            "const float GAIN = 2, TWICE = 2 * GAIN, ROOT = sqrt(TWICE);\nstatic const int STEPS[] = {1, 2};
            float scaled(float x) { return x * ROOT + STEPS[1]; }\n@KERNEL { @v = scaled(@v); }",
            [2., 6., 10., 18.],
        ),
        (
            "#bind volume w name=v\nfloat first(const float *p) { return *p; }
            @KERNEL { float own = 1; float *p = @w.data + @ix; *p = first(p) + first(&own); }",
            [1., 3., 5., 9.],
        ),
        ("@KERNEL { @v = @v ? 1 : @v - 1; }", [-1., 1., 1., 1.]),
        (
            "#bind parm gain val=2;\nvoid raise(void) { @gain += @ix; }\n@KERNEL { @gain = fmax(@gain, 3); raise(); @v *= @gain; }",
            [0., 8., 20., 48.],
        ),
        (
            "@KERNEL {\n#ifdef LOOPED\nfor (int i = 0; i < 3; i++) {\n#else\n{\n#endif\n@v += 1;\n}\n}",
            [1., 3., 5., 9.],
        ),
        ("@KERNEL { @v = (sin(@ix) > 0.5f) + max(@v, 1) + pow(2, @ix); }", [2., 5., 9., 16.]),
    ];
    on_each_device(|device| {
        cases
            .iter()
            .for_each(|(code, expected)| assert_row(device, code, *expected))
    });
}

#[test]
fn the_corners_of_c_mean_what_it_says() {
    let cases = [
        (
            "",
            "int a[4]; float x = 3; @v = (a[@k] = x) / 2 + ((a[@k] = 0u - @k) < 0);",
            2.,
        ),
        (
            "#pragma OPENCL FP_CONTRACT OFF",
            "float2 w = 1; @k++; @v = w.x * @k + 1;",
            3.,
        ),
        (
            "",
            "switch (@k) { case 0: ; float t[4]; break; case 1: t[1] = 7; float *p = t + @k; @v = *p; }",
            7.,
        ),
        (
            "constant char *constant S[2] = {\"abc\", \"dd\"};",
            "@v = S[@k][@ix & 1];",
            100.,
        ),
        (
            "typedef struct { float *p; } A; typedef struct { float *p; } B;",
            "union { A a; B b; } u; float x = 7; u.a.p = &x; @v = *u.b.p;",
            7.,
        ),
        (
            "int size(void) { struct { char c; int i; } s; return sizeof(s); }\n#pragma pack(1)",
            "@v = size();",
            8.,
        ),
        (
            "",
            "union { int a, b; } u = {.b = 1, .a = 2}; bool b = @k; @v = u.a + sizeof(b << 1L);",
            6.,
        ),
        (
            "#if defined(CLK_ADDRESS_CLAMP) && !__has_builtin(none)\n#define K 5\n#endif",
            "int a<:1:> = <%K%>; @v = a[0];",
            5.,
        ),
        (
            "struct A { char c; };",
            "struct A; struct B { struct A *a; } b; struct A { int i; }; @v = sizeof(*b.a);",
            4.,
        ),
        (
            "",
            "int n = INT_MAX - 1 + @k, old = n++, m = n; m *= 3; @v = (old > 0) + (n < 0) + (-m < 0);",
            3.,
        ),
    ];
    on_each_device(|device| {
        let version = &kernbind::internal::runtime(device).info().version;
        for (head, body, expected) in cases {
            if kernbind_testing::is_faulty_rusticl(version) && head.contains("*constant") {
                println!("skipped: {device} aborts on a constant table of pointers");
                continue;
            }
            let code = format!("#bind parm k int val=1\n{head}\n@KERNEL {{ {body} }}");
            assert_row(device, &code, [expected; 4]);
        }
    });
}

#[test]
fn a_helper_with_a_built_in_s_name_takes_only_the_calls_that_fit_it_best() {
    let code = "int pow(int base, int n) { return -1; }\nfloat abs(float x) { return 100; }
        @KERNEL { @v = pow(@v, 2.0f) + pow(2, 3) + abs(@ix - 3) / 2 + abs(@v) + clamp((int2)(9), 0.f, 7.f).x; }";
    on_each_device(|device| assert_row(device, code, [107., 111., 122., 170.]));
}

#[test]
fn what_c_leaves_undefined_is_0() {
    let code = "float some(float x) { if (x > 3) return 1; }\n@KERNEL { float sum; sum += @v; @v = sum + some(@v); }";
    on_each_device(|device| assert_row(device, code, [0., 2., 5., 9.]));
}

#[test]
fn work_groups_reduce_scan_and_broadcast() {
    let code = "float total(float x) { return work_group_reduce_add(x); }
        __attribute__((reqd_work_group_size(4, 1, 1))) @KERNEL {
            @v = total(@v) + 100 * work_group_reduce_max((int)@v) + 1000 * work_group_scan_exclusive_add(@ix)
                + work_group_broadcast(@v, 1) / 4 + work_group_any(@v > 7) - work_group_all(@v > 7);
        }";
    on_each_device(|device| assert_row(device, code, [815.5, 815.5, 1815.5, 3815.5]));
}

#[test]
fn macros_mean_what_c_says() {
    let cases = [
        (
            "#if USHRT_MAX == 65535 && defined(FLT_EPSILON)\n#define K 2\n#else\n#define K 3\n#endif\n@KERNEL { @v *= K; }",
            [0., 4., 8., 16.],
        ),
        (
            "#define DAMP @v *= 0.5f\n@KERNEL { DAMP + 1; }",
            [0., 3., 6., 12.],
        ),
        (
            "#bind volume mask?\n#ifdef HAS_mask\n#iterations 5\n#endif\n@KERNEL { @v = @v + 1\n#ifdef HAS_mask\n* @mask\n#endif\n; }",
            [1., 3., 5., 9.],
        ),
        (
            "#define GETTER(name, at) float get_##name(void) { return @v.getAt(at, 0, 0); }\nGETTER(left, @ix - 1)\n@KERNEL { @v = get_left(); }",
            [0., 0., 2., 4.],
        ),
        (
            "#define ID get_global_id\n#define SUM(first, ...) (first + fmax(__VA_ARGS__))\n@KERNEL { @v = SUM(ID(0), @v, 3.0f); }",
            [3., 4., 6., 11.],
        ),
    ];
    on_each_device(|device| {
        cases
            .iter()
            .for_each(|(code, expected)| assert_row(device, code, *expected))
    });
}

#[test]
fn a_store_to_a_component_follows_its_value() {
    let source = "#bind point &P float3\nfloat grow(void) { @P *= 2; return 5; }\n@KERNEL { @P.y = grow(); @P.z++; }";
    on_each_device(|device| {
        assert_eq!(
            result(pipeline(source).run(device, [floats(&[1, 3], &[1.; 3])])),
            [2., 5., 3.]
        );
    });
}

#[test]
fn a_literal_is_a_double_only_where_the_reached_code_has_one() {
    let size = "@v = sizeof(0.1);";
    on_each_device(|device| {
        assert_row(
            device,
            &format!("double unused(double x) {{ return x; }}\n// double\n@KERNEL {{ {size} }}"),
            [4.; 4],
        );
        assert_row(
            device,
            &format!("@KERNEL {{ if (0) {{ double d; }} {size} }}"),
            [4.; 4],
        );
        if has_fp64(device) {
            assert_row(
                device,
                &format!(
                    "#define REAL dou ## ble\nfloat f(REAL x) {{ return x; }}\n@KERNEL {{ f(1); {size} }}"
                ),
                [8.; 4],
            );
            let power =
                pipeline("#bind volume &v double\n@KERNEL { @v = rint(pow(3, (int)@v)) + 0.1; }");
            assert_eq!(
                result(power.run(device, [Data::from_slice(&[1, 1], &[17f64]).unwrap()])),
                [129_140_163.1]
            );
        }
    });
}

#[test]
fn an_index_that_wraps_around_is_not_narrowed() {
    let source = "#bind volume &v int\n@KERNEL { int n = get_global_id(0) * 374761393 + get_global_id(1) * 668265263; @v = (n ^ n >> 13) & 0x7fffffff; }";
    let hash = |element: i32| {
        let n = (element % 40)
            .wrapping_mul(374_761_393)
            .wrapping_add((element / 40).wrapping_mul(668_265_263));
        f64::from((n ^ n >> 13) & i32::MAX)
    };
    on_each_device(|device| {
        let found = result(
            pipeline(source).run(device, [Data::from_slice(&[6, 40], &[0i32; 240]).unwrap()]),
        );
        assert_eq!(found, (0..240).map(hash).collect::<Vec<_>>());
    });
}

#[test]
fn a_quotient_of_vectors_can_go_into_a_longer_one() {
    let cases = [
        (
            "int4 w = @ix; w.wzy = (int3)(@v * 9, 50, 70) % 7; @v = w.w + 10 * w.z;",
            [10., 14., 11., 12.],
        ),
        (
            "long8 w = (int)@v; w.s63 = w.s01 * 100 / (long2)(7, 3); @v = w.s6 + w.s3;",
            [0., 94., 190., 380.],
        ),
        (
            "char4 w[2] = {(char)@v, 9}; int at = 0; w[at++].zx /= (char2)(2, -4); @v = w[0].z + 10 * w[0].x + at;",
            [1., 2., -7., -15.],
        ),
    ];
    on_each_device(|device| {
        for (code, expected) in cases {
            assert_row(device, &format!("@KERNEL {{ {code} }}"), expected);
        }
    });
}

#[test]
fn a_table_can_hold_vectors_of_three() {
    let colours = "{(float3)(1, 2, 3), FOUR, {7, 8, 9}, (float3)(10)}";
    let stops = "{{(short3)(1, 2, 3), 0}, {(short3)(4), 0}, {(short3)(7, 8, 9), 100}, [3].at = 10}";
    let head = "constant float3 FOUR = 4;\ntypedef struct { short3 place; char at; } Stop;";
    let cases = [
        format!("constant float3 TABLE[] = {colours};\n@KERNEL {{ @v = TABLE[@ix].z; }}"),
        format!("@KERNEL {{ const float3 table[] = {colours}; @v = table[@ix].z; }}"),
        format!("@KERNEL {{ @v = (float3[]){colours}[@ix].z; }}"),
        format!(
            "constant float3 TABLE[] = {colours};\nconstant float3 *constant LAST = &TABLE[3];
            @KERNEL {{ @v = LAST[@ix - 3].z; }}"
        ),
        format!(
            "constant Stop STOPS[] = {stops};\n@KERNEL {{ @v = STOPS[@ix].place.z + STOPS[@ix].at % 100; }}"
        ),
        format!(
            "@KERNEL {{ Stop stops[] = {stops}; @v = stops[@ix].place.z + stops[@ix].at % 100; }}"
        ),
    ];
    on_each_device(|device| {
        for code in &cases {
            assert_row(device, &format!("{head}\n{code}"), [3., 4., 9., 10.]);
        }
    });
}
