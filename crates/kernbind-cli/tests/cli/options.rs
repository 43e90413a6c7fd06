//! Options, as flags and as the keys of pipeline files.

use kernbind::internal::Options;
use kernbind::{Job, KernelOptions, Settings};

use crate::Folder;

/// Checks that each option of `T` prints the word that it was given, as pickles rely on.
fn assert_prints_what_it_parses<T: Options>(words: &str) {
    let mut options = T::default();
    let table = options.table();
    for (key, word) in words.split(' ').filter_map(|pair| pair.split_once('=')) {
        assert!(table.iter().any(|row| row.key == key), "no `{key}`");
        let mut options = T::default();
        options.set(key, word).unwrap();
        let rows = options.table();
        let printed: Vec<_> = rows.iter().flat_map(|row| row.value.words()).collect();
        assert_eq!(printed, [word], "{key}");
    }
}

#[test]
fn each_type_of_option_prints_what_it_parses() {
    assert_prints_what_it_parses::<Settings>(
        "size=3x2x1 time=-0.1 channels=2 runover=P worksets=a,b no-optimize=true",
    );
    assert_prints_what_it_parses::<KernelOptions>(
        "defines=A=1 include=a/b precision=32 precision=64",
    );
    assert_prints_what_it_parses::<Job>(
        "inputs=a=b.png outputs=b.png parameters=a=1,2 iterations=3 iterations=a=3 \
         depth=8 depth=16 depth=half depth=float range=auto range=-1,0.5",
    );
    #[cfg(feature = "video")]
    assert_prints_what_it_parses::<kernbind::video::VideoOptions>(
        "frames=1:2 frames=3: decoder=software crf=0.1",
    );
}

#[test]
fn a_wrong_key_or_value_in_a_file_is_shown_where_it_is() {
    let folder = Folder::new();
    for (text, phrases) in [
        ("no_optimize = true", ["p.toml:1:1", "mean `no-optimize`?"]),
        ("entry = 'main'", ["p.toml:1:1", "unknown key `entry`"]),
        ("[[step]]\nfps = 2", ["p.toml:2:1", "unknown key `fps`"]),
        ("check = 'yes'", ["p.toml:1:9", "a boolean"]),
        ("defines = 'A'", ["p.toml:1:11", "a sequence"]),
        ("size = [1.5, 2]", ["p.toml:1:8", "not a size"]),
        ("[[step]]\nprecision = 16", ["p.toml:2:13", "32 or 64"]),
    ] {
        folder.write("p.toml", text);
        folder.try_run("show p.toml").assert_fails(1, &phrases);
    }
}

#[test]
fn flags_outrank_keys_whose_paths_are_beside_their_file() {
    let folder = Folder::new();
    folder.write("job/headers/gain.h", "#define GAIN 2");
    folder.write(
        "job/p.toml",
        "size = [2, 1]\ntime = 3\ninclude = ['headers']\noutputs = ['out.npy']\npreview = 'p.png'
         [[step]]\nsource = '''\n#include \"gain.h\"
         #bind layer &!v float\n@KERNEL { @v.set(GAIN * @Time); }'''",
    );
    folder.run("run job/p.toml");
    assert_eq!(folder.numbers("job/out.npy"), [6.0; 2]);
    assert!(folder.path("job/p.png").exists());
    folder.run("run job/p.toml --time -1 --size 3x1 -o out.npy");
    assert_eq!(folder.numbers("out.npy"), [-2.0; 3]);
}

#[test]
fn a_flag_that_repeats_takes_one_word_each_time() {
    for command in ["show", "dispatch --groups 1 -o null"] {
        Folder::new()
            .try_run(&format!("{command} -D A absent.cl"))
            .assert_fails(1, &["absent.cl"]);
    }
}

#[test]
fn fused_stencils_keep_within_the_constant_arguments_that_opencl_promises() {
    let folder = Folder::new();
    let ramps = "#bind ramp a\n#bind ramp b\n#bind ramp c\n#bind ramp d";
    let body = "float left = @v.bufferIndex(@ixy - (int2)(1, 0)); @v = @a(left) + @b(@v) + @c(left) + @d(@v);";
    folder.write(
        "k.cl",
        format!("#bind layer &v float\n{ramps}\n@KERNEL {{ {body} }}"),
    );
    folder.save_array("in.npy", &[3000, 3000], &vec![0.5; 9_000_000]);
    let shown = folder
        .run("show k.cl k.cl k.cl -i in.npy --device cpu")
        .stdout;
    let entries = shown.split("void kb_main(").skip(1);
    let constants = entries.map(|entry| {
        entry
            .split('{')
            .next()
            .unwrap()
            .matches("constant ")
            .count()
    });
    assert_eq!(constants.max(), Some(8), "{shown}");
}
