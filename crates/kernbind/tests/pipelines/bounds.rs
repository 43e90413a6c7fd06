//! Out of range, a read gives 0 and a write does nothing, however the access is spelled. `--check` sees each.

use kernbind::{ErrorKind, Pipeline};

use crate::{floats, numbers, on_each_device, pipeline, remarks, result};

const HEAD: &str = "#bind point &a
#bind parm far int val=0
typedef struct { float x, y; } Pair;
typedef struct { global float *numbers; int shift; } View;
constant float TABLE[3] = {7, 8, 9};
float fetch(const float *p, int i) { return p[i]; }
void put(float *p, long i, float value) { *(i + p) = value; }
global float *cell(global float *p, int i) { return &p[i]; }
";

/// Each is a number that is not 0 if `i` is 0, and is out of range otherwise.
const READS: [&str; 19] = [
    "@a.data[i]",
    "*(@a.data + i)",
    "*(i + @a.data)",
    "i[@a.data]",
    "*@a.tupleAt(i)",
    "(&@a.data[i])[1]",
    "((global Pair *)@a.data + i)->y",
    "as_float(((global int *)@a.data)[i])",
    "((global uchar *)@a.data)[4L * i + 3]",
    "vload2(i, @a.data).y",
    "fetch(@a.data, i)",
    "*cell(@a.data, i)",
    "view.numbers[view.shift]",
    "(@elemnum % 2 ? @a.data : @a.data + 1)[i]",
    "TABLE[i]",
    "own[i]",
    "fetch(own, i)",
    "grid[1][i]",
    "((float *)&vector)[i]",
];

/// Each changes what the kernel stores if `i` is 0, and is out of range otherwise.
const WRITES: [&str; 12] = [
    "@a.data[i] = 50",
    "@a.data[i] += 50",
    "(*cell(@a.data, i))++",
    "put(@a.data, i, 50)",
    "view.numbers[view.shift] = 50",
    "((global Pair *)@a.data)[i] = (Pair){50, 50}",
    "vstore2((float2)(50), i, @a.data)",
    "atomic_add_float(@a.data + i, 50)",
    "fract(50.5f, @a.data + i)",
    "own[i] = 50",
    "put(own, i, 50)",
    "grid[i][0] = 50",
];

/// Just outside, and far enough to crash.
const FAR: [i32; 6] = [4, -2, 1 << 20, -(1 << 28), i32::MAX, i32::MIN];

/// A kernel whose first element does statement number `case` of `statements`, with `i` from a parm.
fn cases(statements: impl Iterator<Item = String>) -> Pipeline {
    let cases: String = statements
        .enumerate()
        .map(|(case, code)| format!("case {case}: {code}; break;\n"))
        .collect();
    pipeline(&format!(
        "{HEAD}#bind parm case int val=0\n#bind detail &!out\n@KERNEL {{
        const int i = @far;
        float own[2] = {{1, 2}}, grid[2][2] = {{{{1, 2}}, {{3, 4}}}};
        float4 vector = 5;
        View view = {{@a.data, i}};
        if (@elemnum > 0) return;
        switch (@case) {{\n{cases}}}\n}}"
    ))
}

fn at(steps: &mut Pipeline, case: usize, far: i32) -> &mut Pipeline {
    steps.set("case", case).unwrap().set("far", far).unwrap()
}

#[test]
fn a_read_out_of_range_gives_0() {
    let mut steps = cases(READS.iter().map(|read| format!("@out = {read}")));
    on_each_device(|device| {
        for (case, read) in READS.iter().enumerate() {
            for far in [0].into_iter().chain(FAR) {
                let results = at(&mut steps, case, far)
                    .run(device, [floats(&[4], &[1., 2., 3., 4.])])
                    .unwrap();
                assert_eq!(
                    numbers(&results, "out")[0] == 0.0,
                    far != 0,
                    "{read} at {far}"
                );
            }
        }
    });
}

#[test]
fn a_write_out_of_range_does_nothing() {
    let sum = "@out = own[0] + own[1] + grid[0][0] + grid[1][0] + vector.x";
    let mut steps = cases(WRITES.iter().map(|write| format!("{write}; {sum}")));
    on_each_device(|device| {
        for (case, write) in WRITES.iter().enumerate() {
            for far in [0].into_iter().chain(FAR) {
                let results = at(&mut steps, case, far)
                    .run(device, [floats(&[4], &[1., 2., 3., 4.])])
                    .unwrap();
                let all = [numbers(&results, "a"), numbers(&results, "out")].concat();
                assert_eq!(
                    all == [1., 2., 3., 4., 12.],
                    far != 0,
                    "{write} at {far} leaves {all:?}"
                );
            }
        }
    });
}

#[test]
fn a_check_sees_every_form() {
    let statements = || {
        READS
            .iter()
            .map(|read| format!("@out = {read}"))
            .chain(WRITES.map(str::to_owned))
    };
    let mut steps = cases(statements());
    steps.settings.check = true;
    on_each_device(|device| {
        for (case, statement) in statements().enumerate() {
            let input = || [floats(&[4], &[1., 2., 3., 4.])];
            at(&mut steps, case, 0).run(device, input()).unwrap();
            let error = at(&mut steps, case, 4)
                .run(device, input())
                .expect_err(&statement);
            assert_eq!(error.kind(), ErrorKind::Check);
            assert!(
                error.to_string().contains("is out of range"),
                "{statement}: {error}"
            );
        }
    });
}

#[test]
fn an_index_that_overflows_is_still_held() {
    let mut steps = pipeline(
        "#bind point &a\n#bind parm d int val=50000\n@KERNEL {
            @a.data[min(@d * @d, 3)] = 5;
            @a.data[clamp(@d * @d, 0, 3)] = 9;
        }",
    );
    on_each_device(|device| {
        for no_optimize in [false, true] {
            steps.settings.no_optimize = no_optimize;
            let results = steps.run(device, [floats(&[4], &[1., 2., 3., 4.])]);
            assert_eq!(result(results), [9., 2., 3., 4.]);
        }
    });
}

#[test]
fn a_group_s_copy_happens_whole_or_not_at_all() {
    let mut steps = pipeline(
        "#bind point a\n#bind point &!b\n#bind parm count int\n
        __attribute__((reqd_work_group_size(4, 1, 1))) @KERNEL {
            local float shared[4];
            shared[@elemnum] = 9;
            barrier(CLK_LOCAL_MEM_FENCE);
            event_t copy = async_work_group_copy(shared + 1, @a.data + 1, @count, 0);
            wait_group_events(1, &copy);
            barrier(CLK_LOCAL_MEM_FENCE);
            @b = shared[3 - @elemnum];
        }",
    );
    on_each_device(|device| {
        for (count, expected) in [(3, [4., 3., 2., 9.]), (4, [9.; 4]), (-1, [9.; 4])] {
            steps.set("count", count).unwrap();
            let results = steps.run(device, [floats(&[4], &[1., 2., 3., 4.])]);
            assert_eq!(result(results), expected, "{count}");
        }
    });
}

#[test]
fn a_loop_from_the_element_s_position_leaves_the_proofs_whole() {
    let steps = pipeline(
        "#bind volume &v\n@KERNEL { float a[2] = {0}; for (int x = @ix; x < @xres; x++) a[1] += 1; @v = a[1]; }",
    );
    on_each_device(|device| {
        let remarks = remarks(device, &steps, &[floats(&[2, 500], &[0.; 1000])]).join("\n");
        assert!(
            !remarks.contains("range analysis") && !remarks.contains("bounds"),
            "{remarks}"
        );
    });
}

#[test]
fn a_guarded_access_has_its_effects_once() {
    let source = "#bind point &a\n#bind parm far int val=9\n@KERNEL {
        if (@elemnum > 0) return;
        int i = @far, count = 0;
        float own[2] = {0}, kept = own[i++] = ++count;
        own[i++] += count++;
        global float *p = @a.data + @far;
        *p++ = count++;
        vstore3((float3)(i, count, kept), 0, @a.data);
        vstore2((float2)(p - @a.data, 77), 0, @a.data + 3 + (@far - 9));
    }";
    on_each_device(|device| {
        assert_eq!(
            result(pipeline(source).run(device, [floats(&[4], &[0.; 4])])),
            [11., 3., 1., 10.]
        );
    });
}

#[test]
fn a_walking_pointer_and_local_memory_are_held_too() {
    let walk = "kernel void k(int a_length, global float *a, int steps) {
        float sum = 0;
        for (global float *p = a + a_length - 2; steps-- > 0; p++) sum += *p;
        if (get_global_id(0) == 0) a[0] = sum;
    }";
    let shared = "#bind point &a\n#bind parm far int val=1000000\n@KERNEL {
        local float tile[4];
        tile[@elemnum] = @a;
        tile[@elemnum + @far] = 9;
        barrier(CLK_LOCAL_MEM_FENCE);
        @a = tile[@elemnum] + tile[-@far];
    }";
    on_each_device(|device| {
        let input = || [floats(&[4], &[1., 2., 3., 4.])];
        assert_eq!(
            result(
                pipeline(walk)
                    .set("steps", 3_000_000)
                    .unwrap()
                    .run(device, input())
            ),
            [7., 2., 3., 4.]
        );
        assert_eq!(
            result(pipeline(shared).run(device, input())),
            [1., 2., 3., 4.]
        );
    });
}

#[test]
fn a_loop_whose_numbers_wrap_around_leaves_the_proofs_whole() {
    let source = "#bind volume &o\n@KERNEL {
        uint c = @elemnum % 97 + 1;
        do { c = c & 1 ? 3 * c + 1 : c / 2; @o += 1; } while (c != 1);
    }";
    on_each_device(|device| {
        let remarks = remarks(device, &pipeline(source), &[floats(&[5, 30], &[1.; 150])]);
        assert!(
            !remarks
                .iter()
                .any(|remark| remark.contains("range analysis")),
            "{remarks:#?}"
        );
    });
}

#[test]
fn only_what_is_not_proved_is_guarded() {
    let source = "#bind point &a float3\n#bind parm k int val=1\n@KERNEL {
        float w[3] = {1, 2, 3};
        for (int j = 0; j < 3; j++) @a.tuple[j] *= w[2 - j] + w[@k & 1] + w[clamp(@k, 0, 2)];
        if (@elemnum + 1 < @a.len && @k >= 0 && @k < 3) w[@k] = @a.data[3 * (@elemnum + 1) + @k];
        @a.tuple[0] += w[@k];
        @a.tuple[1] += *(global float *)(long)@k;
    }";
    on_each_device(|device| {
        let remarks = remarks(device, &pipeline(source), &[floats(&[5, 3], &[1.; 15])]);
        let guards: Vec<_> = remarks
            .iter()
            .filter(|remark| remark.contains("bounds") || remark.contains("tracing"))
            .collect();
        assert_eq!(guards.len(), 2, "{remarks:#?}");
        assert_eq!(
            guards[0],
            "kernel:7:24: bounds proof missed: this index may be outside `w`, so it is guarded"
        );
        assert!(
            guards[1].starts_with("kernel:8:25: pointer tracing missed"),
            "{remarks:#?}"
        );
    });
}

#[test]
fn a_check_finds_updates_that_elements_share() {
    let racing = [
        "@total += @a",
        "@total = fmax(@total, @a)",
        "if (@a > 0) @total.data[0]++",
        "add(@total.data, @a)",
    ];
    let sound = [
        "atomic_add_float(@total.data, @a)",
        "if (@elemnum == 3) @total += @a",
        "if (@a > 0) @total = 1",
    ];
    on_each_device(|device| {
        for statement in racing.iter().chain(&sound) {
            let mut steps = pipeline(&format!(
                "#bind point a\n#bind detail &total\nvoid add(float *p, float x) {{ *p = *p + x; }}\n@KERNEL {{ {statement}; }}"
            ));
            steps.settings.check = true;
            match steps.run(device, [floats(&[8], &[1.; 8])]) {
                Ok(_) => assert!(sound.contains(statement), "{statement}"),
                Err(error) => assert!(
                    racing.contains(statement) && error.to_string().contains("atomic_add_float"),
                    "{statement}: {error}"
                ),
            }
        }
    });
}
