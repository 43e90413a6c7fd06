//! Kernels, shaders, pipelines and boards as Windows, editors and web pages leave them.

use crate::dispatch::has_hlsl;
use crate::{Folder, Outcome};

/// `§` stands for a comment, and the line after each matters to the result.
const KERNEL: &str = "#include \"Sub Földer\\Twice.h\" §
#bind volume &v §
#bind parm gain val=1 /* a comment that
    runs on */
@KERNEL { §
    @v = TWICE(@v) + @gain;
}
";
const HEADER: &str = "#define TWICE(x) \\\n    (2 * (x))\n§\n";
const PIPELINE: &str = "inputs = ['data\\in.npy'] §
outputs = ['data\\öut put.npy']
device = 'data\\Board.TOML'
[[step]] §
    kernel = 'data\\my kernel.cl'
    parameters = { gain = 3 }
";
const BOARD: &str = "[[device]] §
    name = 'card'
    banks = [{ tag = 'DDR[0]', size = '1MiB' }]
    connectivity = 'Sub Földer\\link.cfg'
";
const SHADER: &str = "#include \"Sub Földer\\Twice.h\" §
RWStructuredBuffer<float> v;
[numthreads(2, 1, 1)] void main(uint i : SV_DispatchThreadID) { §
    v[i] = TWICE(v[i]) + 3;
}
";

/// Turns a text into a file's bytes, given what starts a comment in it.
type Saving = fn(&str, &str) -> Vec<u8>;

fn commented(text: &str, mark: &str, words: &[u8]) -> Vec<u8> {
    let parts: Vec<&[u8]> = text.split('§').map(str::as_bytes).collect();
    parts.join(&[mark.as_bytes(), words].concat()[..])
}

fn plain(text: &str, mark: &str) -> String {
    text.replace('§', &format!("{mark} 주석"))
}

const SAVINGS: [(&str, Saving); 9] = [
    ("CRLF and a mark", |text, mark| {
        format!("\u{feff}{}", plain(text, mark))
            .replace('\n', "\r\n")
            .into()
    }),
    ("CR and Ctrl-Z", |text, mark| {
        (plain(text, mark).replace('\n', "\r") + "\x1a").into()
    }),
    ("UTF-16", |text, mark| {
        let text = format!("\u{feff}{}", plain(text, mark)).replace('\n', "\r\n");
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }),
    ("tabs, and no last newline", |text, mark| {
        plain(text, mark).replace("    ", "\t").trim_end().into()
    }),
    ("pasted", |text, mark| {
        let text = plain(text, mark).replace("    ", "\u{a0}\u{3000}\u{200b}");
        text.replace('\n', "\u{a0} \n").into()
    }),
    ("EUC-KR", |text, mark| {
        commented(text, mark, b"\xc1\xd6\xbc\xae")
    }),
    ("Shift-JIS", |text, mark| {
        commented(text, mark, b"\x82\xcc\x95\\")
    }),
    ("Big5", |text, mark| {
        commented(text, mark, b"\xa6\xa8\xa5\\")
    }),
    ("GBK", |text, mark| commented(text, mark, b"\xd5\\")),
];

fn with_numbers() -> Folder {
    let folder = Folder::new();
    folder.write("data/Sub Földer/.keep", "");
    folder.save_array("data/in.npy", &[1, 2], &[10.0, 20.0]);
    folder
}

#[test]
fn however_the_files_were_saved_the_result_is_the_same() {
    let has_hlsl = has_hlsl();
    for (name, save) in SAVINGS {
        println!("{name}");
        let folder = with_numbers();
        for (file, text, mark) in [
            ("data/my kernel.cl", KERNEL, "//"),
            ("data/Sub Földer/twice.h", HEADER, "//"),
            ("data/shader.hlsl", SHADER, "//"),
            ("all.toml", PIPELINE, "#"),
            ("data/Board.TOML", BOARD, "#"),
            (
                "data/Sub Földer/link.cfg",
                "[connectivity] §\n    nk=k:2\n",
                "#",
            ),
        ] {
            folder.write(file, save(text, mark));
        }
        assert_eq!(folder.run("run all.toml").stderr, "");
        assert_eq!(folder.numbers("data/öut put.npy"), [23.0, 43.0]);
        if has_hlsl {
            let outcome =
                folder.run("dispatch data/shader.hlsl --groups 1 -i v=data/in.npy -o v=v.npy");
            assert_eq!(
                (&*outcome.stderr, folder.numbers("v.npy")),
                ("", vec![23.0, 43.0])
            );
        }
    }
}

#[test]
fn what_cannot_be_read_as_it_looks_is_refused_with_its_cause() {
    let folder = with_numbers();
    let cases: [(&str, &[u8], &[&str]); 11] = [
        (
            "k.cl",
            "#bind volume &v? name=“height”\n@KERNEL {}".as_bytes(),
            &["k.cl:1:23", "U+201C"],
        ),
        (
            "k.cl",
            "@KERNEL { int a = 2 − 1； }".as_bytes(),
            &["only looks like `-`"],
        ),
        (
            "k.cl",
            b"#bind volume &v name=h\xf6he\n@KERNEL {}",
            &["save the file as UTF-8"],
        ),
        ("k.cl", b"@KERNEL {}\n/\0/\0", &["line 2", "UTF-16"]),
        (
            "p.toml",
            b"outputs = [\"data\\new.npy\"]",
            &["p.toml:1:12", "single quotes"],
        ),
        ("p.toml", b"inputs = [\"data\\in.npy\"]", &["single quotes"]),
        (
            "p.toml",
            b"inputs = [\"C:\\Users\\in.npy\"]",
            &["single quotes"],
        ),
        (
            "p.toml",
            b"outputs = ['\xf6ut.npy']",
            &["save the file as UTF-8"],
        ),
        (
            "p.toml",
            "inputs = [“in.npy”]".as_bytes(),
            &["only looks like `\"`"],
        ),
        (
            "p.toml",
            b"[[step]]\nkernal = 'blur'",
            &["p.toml:2:1", "did you mean `kernel`?"],
        ),
        ("p.toml", b"version = '1'", &["write `version = 1`"]),
    ];
    for (file, bytes, phrases) in cases {
        folder.write(file, bytes);
        folder
            .try_run(&format!("show {file}"))
            .assert_fails(1, phrases);
    }
}

#[test]
fn a_shader_s_slips_are_named_only_where_they_are_switched_on() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    folder.write("a.fxh", "#include \"b.fxh\"");
    folder.write("b.fxh", "#include \"a.fxh\"");
    for (line, phrase) in [
        ("#include \"a.fxh\"", "included without end"),
        ("#include “a.fxh”", "U+201C"),
        ("static int a = −1;", "only looks like `-`"),
    ] {
        folder.write(
            "k.fx",
            format!("#if ON\n{line}\n#endif\n[numthreads(1, 1, 1)] void main() {{}}"),
        );
        folder.run("dispatch k.fx --groups 1 -o null -D ON=0");
        folder
            .try_run("dispatch k.fx --groups 1 -o null -D ON=1")
            .assert_fails(1, &[phrase]);
    }
}

#[test]
fn a_comment_that_swallows_a_line_gets_a_warning() {
    let folder = with_numbers();
    folder.write(
        "k.cl",
        "#bind volume &v\n@KERNEL { // see C:\\notes\\\n@v = 1;\n}",
    );
    let Outcome { stderr, .. } = folder.run("show k.cl -i data/in.npy");
    assert!(
        stderr.contains("part of the comment") && stderr.contains("k.cl:2:26"),
        "{stderr}"
    );
}

#[cfg(unix)]
#[test]
fn names_and_options_never_become_code() {
    let folder = with_numbers();
    let (kernel, header) = ("a*/\n#error name\n.cl", "a*/b*/ oops.h");
    folder.write(header, "#bind volume &größe name=\"*/ oops\"");
    folder.write(
        kernel,
        "#include \"b*/ oops.h\"\n@KERNEL { @größe += @more; }".replace("b*/", "../a*/b*/"),
    );
    let mut command = folder.command("run -i data/in.npy -o out.npy");
    command.args([
        kernel,
        "-D",
        "A=1\n#error define",
        "-D",
        "B=C:\\",
        "--bind",
        "parm more\nval=1",
    ]);
    let outcome = Outcome::of(&mut command);
    assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
    assert_eq!(folder.numbers("out.npy"), [11.0, 21.0]);

    let shown = Outcome::of(
        folder
            .command("show -i data/in.npy --bind")
            .args(["parm more val=1", kernel]),
    );
    assert!(shown.stdout.contains("\n// #error name") && !shown.stdout.contains("\n#error"));
}

#[test]
fn pipelines_that_multiply_are_refused() {
    let folder = Folder::new();
    for leaf in ["watermark", "invert"] {
        folder.write(
            "0.toml",
            format!("[[step]]\nkernel = '{leaf}'\n").repeat(100),
        );
        for level in 1..10 {
            let step = format!("[[step]]\nkernel = '{}.toml'\n", level - 1);
            folder.write(&format!("{level}.toml"), step.repeat(10));
        }
        folder
            .try_run("show 9.toml")
            .assert_fails(2, &["at most 4096 steps"]);
    }
}
