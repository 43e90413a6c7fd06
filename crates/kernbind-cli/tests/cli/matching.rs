//! Which data, and which size, each step's bindings get; and what is said when they get none.

use crate::Folder;

#[test]
fn size_replaces_one_steps_own() {
    let folder = Folder::new();
    folder.write("room.cl", "#size 4x5x6\n#bind volume &!v\n@KERNEL {}");
    folder.write(
        "view.cl",
        "#size 3x2\n#bind volume v\n#bind layer &!picture int\n@KERNEL { @picture = @v.len; }",
    );
    for (size, pixels, voxels) in [("7x1", 7, 120.0), ("2x3x7", 6, 42.0)] {
        folder.run(&format!("run room.cl view.cl --size {size} -o out.npy"));
        assert_eq!(folder.numbers("out.npy"), vec![voxels; pixels]);
    }
}

#[test]
fn a_second_output_follows_a_change_of_size() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[2, 3], &[1.0; 6]);
    folder.write(
        "k.cl",
        "#bind volume &a\n#bind volume &!b\n@KERNEL { @b = 2 * @a; }",
    );
    folder.run("run k.cl resize k.cl -i in.npy --size 5x4 -o b=b.npy");
    let is_two = |number: &f64| (number - 2.0).abs() < 1e-6;
    assert_eq!(
        folder.numbers("b.npy").into_iter().filter(is_two).count(),
        20
    );
}

#[test]
#[cfg(feature = "video")]
fn states_of_two_steps_stay_apart() {
    let folder = Folder::new();
    folder.write(
        "a.cl",
        "#size 2x1\n#bind volume &a persist\n@KERNEL { @a += 1; }",
    );
    folder.write(
        "b.cl",
        "#bind volume &b persist\n#bind volume a\n@KERNEL { @b += 10 * @a; }",
    );
    folder.run("run a.cl b.cl --frames 0:3 -o a=a%d.npy -o b=b%d.npy");
    assert_eq!(
        [folder.numbers("a2.npy"), folder.numbers("b2.npy")],
        [[3.0; 2], [60.0; 2]]
    );
}

#[test]
#[cfg(feature = "video")]
fn a_step_down_the_pipe_leaves_a_state_alone() {
    let folder = Folder::new();
    folder.write(
        "a.cl",
        "#size 2x1\n#bind volume &a persist\n@KERNEL { @a += 1; }",
    );
    folder.run("run a.cl offset -p amount=100 --frames 0:3 -o out%d.npy");
    assert_eq!(folder.numbers("out2.npy"), [103.0; 2]);
}

#[test]
fn a_macro_may_stand_for_several_arguments() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[1, 3], &[1.0, 2.0, 3.0]);
    folder.write(
        "k.cl",
        "#bind volume &v\n#define NEXT @ix + 1, 0, 0\n@KERNEL { @v = @v.getAt(NEXT); }",
    );
    folder.run("run k.cl -i in.npy -o out.npy");
    assert_eq!(folder.numbers("out.npy"), [2.0, 3.0, 3.0]);
}

#[test]
fn a_solvers_colours_are_worksets() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[4], &[0.0; 4]);
    folder.write("sets.json", r#"{"starts": [0, 3], "lengths": [2, 1]}"#);
    folder.write(
        "k.cl",
        "kernel void k(int color_offset, int color_length, int a_length, global float *a) {
             a[color_offset + get_global_id(0)] = color_length;
         }",
    );
    folder.run("run k.cl -i in.npy -i sets.json --worksets starts,lengths -o out.npy");
    assert_eq!(folder.numbers("out.npy"), [2.0, 2.0, 0.0, 1.0]);
}

#[test]
fn grey_that_is_copied_as_colour_loses_nothing() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[1, 3], &[0.0, 0.2, 1.0]);
    folder.write(
        "k.cl",
        "#bind layer src\n#bind layer &!dst\n@KERNEL { @dst = @src; }",
    );
    let outcome = folder.run("run k.cl -i in.npy --depth 8 -o out.png");
    assert!(!outcome.stderr.contains("alpha"), "{}", outcome.stderr);
    assert_eq!(folder.numbers("out.png"), [0.0, 51.0, 255.0]);
}

#[test]
fn data_that_is_out_of_reach_is_pointed_to() {
    let folder = Folder::new();
    folder.write("plain.obj", "v 0 0 0\n");
    folder.write("red.obj", "v 0 0 0 1 0 0\n");
    for (kind, advice) in [("point", "add `input=1`"), ("prim", "of another kind")] {
        folder.write(
            "k.cl",
            format!("#bind point &P float3\n#bind {kind} Cd float3\n@KERNEL {{}}"),
        );
        folder
            .try_run("show k.cl -i plain.obj -i red.obj")
            .assert_fails(1, &[advice]);
    }
}

#[test]
fn mistakes_in_a_pipeline_file_lead_to_it() {
    let folder = Folder::new();
    for line_end in ["\n", "\r\n"] {
        let text = "[[step]]\nsource = '''\n#bind volume &v\n@KERNEL { @w = 1; }\n'''\n";
        folder.write("p.toml", text.replace('\n', line_end));
        folder
            .try_run("show p.toml")
            .assert_fails(1, &["p.toml:4:11"]);
    }
    folder.write(
        "p.toml",
        "[[step]]\nkernel = 'offset'\nrunover = 'hieght'\n",
    );
    folder
        .try_run("show p.toml")
        .assert_fails(2, &["p.toml", "did you mean `height`?"]);
}

#[test]
fn an_assignment_to_a_component_has_its_value() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[1, 3], &[1.0, 2.0, 3.0]);
    folder.write(
        "k.cl",
        "#bind point &P float3\n@KERNEL { float y = @P.y += 5; @P.x = @P.z = y + 1; }",
    );
    for option in ["", "--check"] {
        folder.run(&format!("run k.cl -i in.npy -o out.npy {option}"));
        assert_eq!(folder.numbers("out.npy"), [8.0, 7.0, 8.0]);
    }
}

#[test]
fn each_step_of_a_group_keeps_its_own_detail() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[1, 1], &[0.0]);
    folder.write(
        "k.cl",
        "#bind volume &v\n#bind detail d\n@KERNEL { @v += @d; }",
    );
    folder.write(
        "p.toml",
        "iterations = 12\n[[step]]\nkernel = 'k.cl'\nname = 'a'\n[[step]]\nkernel = 'k.cl'\nname = 'b'\n",
    );
    folder.run("run p.toml -p a.d=1 -p b.d=100 -i in.npy -o out.npy");
    assert_eq!(folder.numbers("out.npy"), [1212.0]);
}

#[test]
fn one_number_for_each_item_cannot_cover_rows_of_several() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[2, 3], &[0.0; 6]);
    let kernel = "kernel void k(global float *a) { int i = get_global_id(0); a[i] += 1; }";
    folder.write("k.cl", kernel);
    folder
        .try_run("run k.cl -i in.npy -o out.npy")
        .assert_fails(1, &["one number for each element", "flatten"]);
    folder.write("k.cl", kernel.replace("a[i]", "i *= 3; a[i]"));
    folder.run("run k.cl -i in.npy -o out.npy");
    assert_eq!(folder.numbers("out.npy"), [1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
}

#[test]
fn labels_made_from_an_array_of_floats_stay_exact() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[1, 2], &[0.0; 2]);
    for input in ["", "#bind layer src float"] {
        folder.write(
            "k.cl",
            format!("{input}\n#bind layer &!label int\n@KERNEL {{ @label = 16777217; }}"),
        );
        folder.run("run k.cl -i in.npy -o out.npy");
        assert_eq!(folder.numbers("out.npy"), [16_777_217.0; 2]);
    }
}

#[test]
fn channels_that_a_pointer_leaves_out_are_reported() {
    let folder = Folder::new();
    folder.save_array("in.npy", &[1, 2, 3], &[0.5; 6]);
    folder.write(
        "k.cl",
        "#bind layer &a float\n@KERNEL { @a.data[@ix] = 1; }",
    );
    let outcome = folder.run("run k.cl -i in.npy -o out.npy");
    assert!(
        outcome.stderr.contains("first 1 of 3"),
        "{}",
        outcome.stderr
    );
}
