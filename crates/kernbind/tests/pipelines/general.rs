//! From its second size on, a kernel has one program for all sizes, which gives what the plain code gives.

use kernbind::{Cancel, Data, Device, Pipeline, Runner};

use crate::{
    assert_close, floats, numbers, on_each_device, pipeline, random, remarks, result, shown,
};

const LINES: [&[usize]; 5] = [&[2], &[31], &[64], &[1001], &[70_003]];
const GRIDS: [&[usize]; 5] = [&[16, 16], &[17, 131], &[300, 19], &[64, 64], &[257, 301]];
const VOLUMES: [&[usize]; 3] = [&[16, 16, 16], &[17, 19, 67], &[33, 16, 40]];

fn data(shape: &[usize], channels: usize) -> Data {
    let shape = [shape, &[channels][..usize::from(channels > 1)]].concat();
    floats(&shape, &random(7, shape.iter().product()))
}

/// Checks `source` on each of `shapes`, and that they share their code.
fn check(source: &str, shapes: &[&[usize]], channels: usize) {
    on_each_device(|device| {
        let (steps, mut plain) = (pipeline(source), pipeline(source));
        plain.settings.no_optimize = true;
        drop(steps.run(device, []));
        let mut programs = Vec::new();
        for shape in shapes {
            println!("{shape:?}:\n{source}");
            let input = data(shape, channels);
            let [ours, theirs] =
                [&steps, &plain].map(|steps| steps.run(device, [input.clone()]).unwrap());
            for name in theirs.names() {
                assert_close(&numbers(&ours, name), &numbers(&theirs, name));
            }
            let text = shown(device, &steps, &[(None, input)]);
            programs.push(text[text.find("// ---- Program").unwrap()..].to_owned());
        }
        assert!(programs.iter().all(|program| *program == programs[0]));
    });
}

#[test]
fn points_of_any_count() {
    for body in [
        "@P += (float3)(@elemnum, @P.len, 1) / @P.len;",
        "if (@P.x > 0.5f) @P.y = @P(@P.len - 1 - @elemnum).z + @P(@elemnum + 1).x;",
        "for (int other = 0; other < min(@P.len, 90); other++) @P.x += @P.compAt(other + 3, 1) / 64;",
    ] {
        check(
            &format!("#bind point &P float3\n@KERNEL {{ {body} }}"),
            &LINES,
            3,
        );
    }
}

#[test]
fn pointers_are_held_to_the_size_of_the_launch() {
    let source = "#bind point a float2\n#bind point &!b float
        kernel void k(int a_length, global float *a, int b_length, global float *b) {
            const int i = get_global_id(0);
            b[i + 1] = a[2 * i + 5] + a[2 * i - 3] + a[i * i] + get_global_size(0) - a_length;
        }";
    check(source, &LINES, 2);
}

#[test]
fn pictures_with_each_border() {
    for (border, channels) in [("CLAMP", 3), ("WRAP", 1), ("MIRROR", 4), ("CONSTANT", 1)] {
        let source = format!(
            "#bind layer &v float? border={border}\n#bind parm r int val=2
            int half_way(void) {{ return @xres / 2; }}
            @KERNEL {{
                for (int d = -@r; d <= @r; d++) @v += @v.bufferIndex(@ixy + (int2)(d, -d));
                if (@ix == @xres - 1 || @ix < 9) @v *= 2;
                @v += @v.bufferIndex((int2)((@ix + @xres - 1) % @xres, @iy)) + @v.bufferIndex((int2)(half_way(), 20));
            }}"
        );
        check(&source, &GRIDS, channels);
    }
}

#[test]
fn positions_and_samples() {
    let source = "#bind layer src float\n#bind layer &!dst float
        @KERNEL { @dst = @src.imageNearest(@P.yx * 0.77f) + @P.texture.x + @src.res.y / @res.x + @elemnum % 7; }";
    check(source, &GRIDS, 1);
}

#[test]
fn volumes_and_their_strides() {
    check(
        "#bind volume &v float\n@KERNEL { @v = @v.getAt(@ix + 1, @iy - 2, @iz + 1) + @zres; }",
        &VOLUMES,
        1,
    );
    let source = "#bind volume v float\n#bind volume &!w float
        @KERNEL {
            const int at = @v.stride_offset + @ix * @v.stride_x + @iy * @v.stride_y + @iz * @v.stride_z;
            @w = @v.data[at - @v.stride_z] + @v.data[at + @v.stride_y + 1];
        }";
    check(source, &VOLUMES, 1);
}

#[test]
fn a_kernel_that_needs_its_size_is_told_where() {
    let bind = "#bind point &a float\n";
    for (source, place) in [
        (
            "const int last = @a.len - 1;\n@KERNEL { @a = last; }",
            ":2:",
        ),
        ("@KERNEL {\n#if @a.len > 4\n@a = 8;\n#endif\n}", ":2:"),
    ] {
        on_each_device(|device| {
            let steps = pipeline(&format!("{bind}{source}"));
            drop(steps.run(device, [data(&[3], 1)]));
            assert_eq!(result(steps.run(device, [data(&[9], 1)])), [8.0; 9]);
            let remarks = remarks(device, &steps, &[data(&[9], 1)]);
            let is_told =
                |line: &String| line.contains("general code missed") && line.contains(place);
            assert!(remarks.iter().any(is_told), "{remarks:#?}");
        });
    }
}

#[test]
fn a_long_job_is_compiled_for_its_size() {
    let is_general = |device: &Device, steps: &Pipeline| {
        let remarks = remarks(device, steps, &[data(&[300, 400], 1)]);
        remarks
            .iter()
            .any(|line| line.contains("general code applied"))
    };
    on_each_device(|device| {
        let mut steps = pipeline("#bind volume &v float\n@KERNEL { @v += 1; }");
        assert!(!is_general(device, &steps));
        steps.run(device, [data(&[20, 30], 1)]).unwrap();
        assert!(is_general(device, &steps));
        assert!(!is_general(device, steps.set_iterations(10_000_000)));
    });
}

#[test]
fn a_sum_has_the_same_bits_whatever_came_before() {
    let source = "#bind point a float\n#bind detail &!sum float\n@KERNEL { atomic_add_float(@sum.data, @a - 0.5f); }";
    on_each_device(|device| {
        let (steps, runner) = (pipeline(source), Runner::new());
        let sum = |steps: &Pipeline, count: usize| {
            let results = runner.run(steps, device, &[data(&[count], 1)], &Cancel::default());
            numbers(&results.unwrap(), "sum")
        };
        sum(&steps, 1000);
        let afresh = pipeline(source).run(device, [data(&[300_007], 1)]).unwrap();
        assert_eq!(sum(&steps, 300_007), numbers(&afresh, "sum"));
    });
}

#[test]
fn a_brief_job_gives_a_long_kernel_the_plain_entry() {
    let terms = (1..40).map(|number| format!("sin(sum * {number})"));
    let source = format!(
        "#bind volume &v float\n#bind parm steps int
        @KERNEL {{ float sum = @v; for (int i = 0; i < @steps; i++) sum = {}; @v = sum; }}",
        Vec::from_iter(terms).join(" + ")
    );
    let Ok(cpu) = Device::select("cpu") else {
        return println!("skipped: there is no CPU device");
    };
    for (steps, is_brief) in [(3, true), (5000, false)] {
        let mut pipeline = pipeline(&source);
        pipeline.set("steps", steps).unwrap();
        let remarks = remarks(&cpu, &pipeline, &[floats(&[32, 64], &random(1, 32 * 64))]);
        let says = |text: &str| remarks.iter().any(|line| line.contains(text));
        assert_eq!(
            [says("too short"), says("vectorisation applied")],
            [is_brief, !is_brief]
        );
    }
}
