//! Wrong calls and failing runs: the message, the exit code, and what is left on disk.

use crate::{Folder, Outcome};

fn with_input() -> Folder {
    let folder = Folder::new();
    folder.save_array("in.npy", &[2, 3], &[0.0; 6]);
    folder
}

#[test]
fn a_wrong_call_exits_with_2_and_names_the_fix() {
    let folder = with_input();
    folder.write(
        "needs.cl",
        "#bind layer &a float\n#bind parm gain float\n#bind parm tint float3\n@KERNEL {}",
    );
    folder.write(
        "loop.toml",
        "[[step]]\nkernel = 'blur'\nparameters = { radius = 2 }",
    );
    for (arguments, phrases) in [
        ("blurr -i in.npy -o o.npy", &["did you mean `blur`"][..]),
        (
            "offset -i in.npy -p amont=1 -o o.npy",
            &["did you mean `amount`"],
        ),
        ("offset -i in.npy -p amount=1,5 -o o.npy", &["one number"]),
        (
            "offset -i in.npy -n ofset=2 -o o.npy",
            &["did you mean `offset`"],
        ),
        (
            "needs.cl -i in.npy -o o.npy",
            &["-p gain=0", "-p tint=0,0,0"],
        ),
        ("blur -i in.npy -o o.xyz", &[".xyz is not known"]),
        ("blur -i in.npy", &["nothing to write"]),
        ("blur in.npy -o o.npy", &["-i in.npy"]),
        ("blur -i in.npy -o o.npy -o ./o.npy", &["two outputs"]),
        ("blur -i in.npy -o hieght=o.npy", &["did you mean `height`"]),
        (
            "invert -i in.npy -i spare=in.npy -o o.npy",
            &["nothing uses in.npy", "spare"],
        ),
        ("terrain -p seed=1.5 -o o.npy", &["whole numbers"]),
        ("loop.toml -i in.npy -o o.npy", &["loop.toml", "`radius`"]),
    ] {
        folder
            .try_run(&format!("run {arguments}"))
            .assert_fails(2, phrases);
    }
    assert_eq!(folder.names(), ["in.npy", "loop.toml", "needs.cl"]);
}

#[test]
fn any_other_failure_exits_with_1_and_leaves_what_was_there() {
    let folder = with_input();
    folder.write("o.npy", "precious");
    folder.write(
        "bad.cl",
        "#bind layer &a float\n@KERNEL {\n    @a = oops;\n}",
    );
    folder.write("new.toml", "version = 99");
    folder.write("self.toml", "[[step]]\nkernel = 'self.toml'");
    folder.write("self.cl", "#include \"self.cl\"");
    for (arguments, phrases) in [
        ("bad.cl -i in.npy", &["bad.cl:3:10", "@a = oops;"][..]),
        ("gone.cl -i in.npy", &["gone.cl"]),
        ("blur -i gone.npy", &["gone.npy"]),
        ("blur -i in.npy -o missing/o.npy", &["missing"]),
        ("blur -i in.npy --device cuda:99", &["no device `cuda:99`"]),
        (
            "smooth -i P=in.npy",
            &["topo:neighbours", "the input holds", "P:"],
        ),
        ("terrain --size 999999x999999", &["smaller size"]),
        ("new.toml", &["of version 99"]),
        ("self.toml", &["without end"]),
        ("self.cl", &["without end"]),
    ] {
        folder
            .try_run(&format!("run {arguments} -o o.npy"))
            .assert_fails(1, phrases);
    }
    assert_eq!(std::fs::read(folder.path("o.npy")).unwrap(), b"precious");
    assert_eq!(folder.names().len(), 6);
}

#[test]
fn a_stray_store_does_nothing_and_check_finds_it() {
    let folder = with_input();
    folder.write("wild.cl", "kernel void kernelName(int P_length, global float *P) {\n    P[get_global_id(0) + (1L << 42)] = 1;\n}");
    folder.run("run wild.cl -i in.npy -o null");
    folder
        .try_run("run wild.cl -i in.npy -o o.npy --check")
        .assert_fails(1, &["wild.cl:2:5", "out of range for `P`"]);
    assert_eq!(folder.names(), ["in.npy", "wild.cl"]);
}

#[test]
fn a_crash_in_code_that_has_no_guards_is_explained() {
    let folder = with_input();
    folder.write(
        "wild.cl",
        "kernel void fill(global float *P) { P[get_global_id(0) + (1L << 42)] = 1; }",
    );
    folder
        .try_run("dispatch wild.cl --groups 1 -i P=in.npy -o P=o.npy")
        .assert_fails(1, &["crashed", "kernbind dispatch"]);
    assert_eq!(folder.names(), ["in.npy", "wild.cl"]);
}

#[test]
fn with_no_device_it_says_what_to_install() {
    let folder = with_input();
    std::fs::create_dir(folder.path("vendors")).unwrap();
    let mut command = folder.command("run blur -i in.npy -o o.npy --device cpu");
    command
        .env("OCL_ICD_VENDORS", folder.path("vendors"))
        .env_remove("OCL_ICD_FILENAMES");
    Outcome::of(&mut command).assert_fails(1, &["pocl-opencl-icd", "OCL_ICD_VENDORS is"]);
}
