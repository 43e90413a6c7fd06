//! Checked runs.

use kernbind::{Device, ErrorKind, Pipeline};

use crate::reference::{Grid, Mesh};
use crate::{assert_close, builtin, floats, on_each_device, pipeline, result};

fn checked(mut pipeline: Pipeline) -> Pipeline {
    pipeline.settings.check = true;
    pipeline
}

#[track_caller]
fn assert_reports(device: &Device, source: &str, shape: &[usize], phrases: &[&str]) {
    let ones = vec![1.0; shape.iter().product()];
    let error = checked(pipeline(source))
        .run(device, [floats(shape, &ones)])
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Check, "{error}");
    for phrase in phrases {
        assert!(
            error.to_string().contains(phrase),
            "no `{phrase}` in:\n{error}"
        );
    }
}

#[test]
fn each_binding_s_first_fault_is_reported_with_line_element_and_index() {
    let source = "#bind point &a\n#bind point &b\n#iterations 3\n@KERNEL {
        @a = @a.getAt(@elemnum + 100 * @Iteration);
        @b.setAt(-@elemnum, 1);
        @b = @a / (@elemnum - 4321.0f);\n}";
    on_each_device(|device| {
        assert_reports(
            device,
            source,
            &[5000],
            &[
                "index 5000 is out of range for `a` at element 4900\n --> kernel:5:14",
                "iteration 1",
                "index -1 is out of range for `b` at element 1\n --> kernel:6:9",
                "`b` is given NaN or infinity at element 4321\n --> kernel:7:9",
            ],
        );
        let stray = "#bind volume &v\n@KERNEL { @v.setAt(@ix, @iy + 1, @iz, 0); }";
        assert_reports(
            device,
            stray,
            &[2, 3],
            &["index (0, 2, 0) is out of range for `v` at element 3"],
        );
    });
}

#[test]
fn pointers_are_followed_into_helpers_and_macros() {
    let source = "#define NEXT(i) P[3 * (i) + 3]
        float peek(global float *from, int i) { return vload3(i - 1, from).x; }
        kernel void kernelName(int P_length, global float *P, int Q_length, global float *Q) {
            const int i = get_global_id(0);
            Q[i] = peek(P, 1) + NEXT(i) + log(2.0f - i);
        }";
    on_each_device(|device| {
        assert_reports(
            device,
            source,
            &[4, 3],
            &[
                "index 12 is out of range for `P` at element 3\n --> kernel:1:17",
                "`Q` is given NaN or infinity at element 2",
            ],
        );
        assert_reports(
            device,
            &source.replace("peek(P, 1)", "peek(P, i)"),
            &[4, 3],
            &["index -1 is out of range for `P` at element 0\n --> kernel:2:"],
        );
        assert_reports(
            device,
            "#bind point &a\n@KERNEL { @a.data[@elemnum * 2] = 0; }",
            &[5],
            &["index 6 is out of range for `a` at element 3"],
        );
    });
}

#[test]
fn a_pointer_plus_an_offset_is_checked_like_a_subscript() {
    let on_points =
        |statement| format!("#bind point &a\n@KERNEL {{ uint i = @elemnum; {statement} }}");
    on_each_device(|device| {
        for (statement, fault) in [
            (
                "*(@a.data + 2 * i - 1) = 0;",
                "index -1 is out of range for `a` at element 0",
            ),
            (
                "global float *p = @a.data + 3; if (i) *(p - i) = 0;",
                "index -4 is out of range for `a` at element 4",
            ),
            (
                "atomic_add_float(@a.data + i + 1, 1);",
                "index 5 is out of range for `a` at element 4",
            ),
        ] {
            assert_reports(device, &on_points(statement), &[5], &[fault]);
        }
        let sound = on_points(
            "global float *p = @a.data + i, *q = @a.data; *(p - i + i) = (2) * (p - q) + 3 * *(p + 0);",
        );
        let results = checked(pipeline(&sound)).run(device, [floats(&[3], &[1.0; 3])]);
        assert_eq!(result(results), [3.0, 5.0, 7.0]);
    });
}

#[test]
fn sound_kernels_pass_and_give_their_results() {
    let (grid, mesh) = (Grid::random(1, [7, 5, 1]), Mesh::random(2, [4, 3]));
    on_each_device(|device| {
        for blur in [builtin("blur"), pipeline(include_str!("kernels/blur27.cl"))] {
            assert_close(
                &result(checked(blur).run(device, [grid.data()])),
                &grid.blurred(None, 1).numbers,
            );
        }
        for smooth in [
            builtin("smooth"),
            pipeline(include_str!("kernels/smooth.cl")),
        ] {
            assert_close(
                &result(checked(smooth).run(device, [mesh.data()])),
                &mesh.smoothed(1),
            );
        }
    });
}
