//! Runaway texts are refused, and large ones are not.

use crate::{assert_refused, compile, parse, parse_with};

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn nested(depth: usize, open: &str, close: &str) -> String {
    format!(
        "@KERNEL {{\n{}1\n{}}}",
        open.repeat(depth),
        close.repeat(depth)
    )
}

#[test]
fn each_count_and_depth_has_a_limit() {
    type Text = fn(usize) -> String;
    let cases: [(&str, usize, Text); 7] = [
        ("256 brackets", 255, |count| nested(count, "(", ")")),
        ("256 conditions", 256, |count| {
            nested(count, "#if 1\n", "#endif\n")
        }),
        ("256 macros", 256, |count| {
            numbered(count, |n| format!("#define M{n} M{}\n", n + 1)) + "@KERNEL { M0; }"
        }),
        ("512 bindings", 512, |count| {
            numbered(count, |n| format!("#bind parm p{n}\n")) + "@KERNEL {}"
        }),
        ("512 arguments", 511, |count| {
            format!(
                "kernel void k({}int last) {{}}",
                numbered(count, |n| format!("int p{n}, "))
            )
        }),
        ("8192 functions", 8191, |count| {
            numbered(count, |n| format!("void f{n}() {{}}\n")) + "@KERNEL {}"
        }),
        ("16384 uses of `@`", 16_383, |count| {
            format!("@KERNEL {{\n{}}}", "@ix;\n".repeat(count))
        }),
    ];
    for (limit, most, text) in cases {
        parse(&text(most)).unwrap();
        assert_refused(parse(&text(most + 1)), &format!("limit of {limit}"));
    }
    assert_refused(
        parse(&";;;;;;;;;;\n".repeat(100_001)),
        "limit of 1000000 tokens",
    );
}

#[test]
fn macros_may_double_but_not_without_bound() {
    let doubled = |times| format!("#define D(x) x + x\n{}", nested(times, "D(", ")"));
    parse(&doubled(15)).unwrap();
    assert_refused(parse(&doubled(40)), "tokens from macros");
    // Only the argument that is repeated counts, and a macro does not expand within itself.
    let chain = nested(40, "F(2, ", ")");
    parse(&format!("#define F(a, b) F(a * a * a + b)\n{chain}")).unwrap();
}

#[test]
fn includes_are_limited_in_depth_count_and_size() {
    let tree = |depth: usize, copies: usize, padding: &str| {
        let file = |level: usize| {
            let line = format!("#include \"{}.h\"\n", level + 1);
            let text = if level < depth {
                line.repeat(copies)
            } else {
                padding.to_owned()
            };
            (format!("{level}.h"), text)
        };
        let files: Vec<_> = (1..=depth).map(file).collect();
        let files: Vec<_> = files
            .iter()
            .map(|(name, text)| (&**name, &**text))
            .collect();
        parse_with("#include \"1.h\"\n@KERNEL {}", &files)
    };
    tree(64, 1, "").unwrap();
    assert_refused(tree(65, 1, ""), "limit of 64 files within one another");
    assert_refused(tree(5, 20, ""), "limit of 16384 included files");
    assert_refused(tree(2, 1, &" ".repeat(16 << 20)), "limit of 16777216 bytes");
}

#[test]
fn helpers_and_types_that_fan_out_are_not_followed_down_every_path() {
    let helper = |n| {
        format!(
            "void f{n}(global int *p) {{ {} }}\n",
            format!("f{}(p);", n + 1).repeat(30)
        )
    };
    let helpers = numbered(7, helper) + "void f7(global int *p) { p[0]; }";
    let kernel = parse(&(helpers + "kernel void k(global int *a) { f0(a); }")).unwrap();
    assert!(!kernel.bindings[0].written);

    let wrapper = |n| {
        format!(
            "typedef struct {{ T{n} a[0]; T{n} b[0]; int c; }} T{};\n",
            n + 1
        )
    };
    let types = format!(
        "typedef int T0;\n{}@KERNEL {{ T30 t; t.c = 1; }}",
        numbered(30, wrapper)
    );
    parse(&types).unwrap();
}

/// Brackets are limited, but these nest with none.
#[test]
fn long_chains_do_not_overflow_the_stack() {
    let chains = [
        ("x + ", "x"),
        ("- ", "x"),
        ("(int)", "x"),
        ("x = ", "1"),
        ("x ? 1 : ", "0"),
        ("x && ", "x"),
        ("sizeof ", "x"),
        ("if (x) x++; else ", ""),
        ("while (x) ", ""),
    ];
    for (link, end) in chains {
        let chain = |length: usize| {
            compile(&format!(
                "@KERNEL {{ int x = @ix; {}{end}; }}",
                link.repeat(length)
            ))
        };
        chain(2000).unwrap();
        if let Err(message) = chain(20_000) {
            assert!(message.contains("limit of"), "{link}: {message:.300}");
        }
    }
    let calls = numbered(8000, |n| {
        format!("int f{n}(int *p) {{ return f{}(p); }}\n", n + 1)
    });
    compile(&(calls + "int f8000(int *p) { return *p; }\n@KERNEL { int x = 1; f0(&x); }")).unwrap();
    assert_refused(
        compile(&format!("@KERNEL {{ int {}x; }}", "*".repeat(50_000))),
        "limit of 256 types",
    );
}
