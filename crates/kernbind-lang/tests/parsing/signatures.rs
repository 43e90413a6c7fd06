//! Bindings that are worked out from a function's arguments.

use kernbind_lang::{Kernel, Kind};

use crate::{names, parse};

const STRIDES: &str =
    "int stride_x, int stride_y, int stride_z, int stride_offset, global float *height";

fn function(arguments: &str, body: &str) -> Kernel {
    parse(&format!("kernel void k({arguments}) {{ {body} }}")).unwrap()
}

#[test]
fn a_length_that_is_named_for_something_else_is_a_parm_among_volumes() {
    let arguments = format!("{STRIDES}, int step_length, global float *mask");
    let kernel = function(&arguments, "height[0] = mask[0] * step_length;");
    assert_eq!(names(&kernel), ["height", "mask", "step_length"]);
    let kinds: Vec<Kind> = kernel.bindings.iter().map(|binding| binding.kind).collect();
    assert_eq!(kinds, [Kind::Volume, Kind::Volume, Kind::Parm]);
}

#[test]
fn a_length_that_only_guards_or_is_unused_is_its_pointer_s_under_any_name() {
    for first in ["", &format!("{STRIDES},")] {
        for body in [
            "P[0] = 1;",
            "if (get_global_id(0) >= pos_length) return; P[0] = 1;",
        ] {
            let kernel = function(&format!("{first} int pos_length, global float *P"), body);
            let last = kernel.bindings.last().unwrap();
            assert_eq!((&*last.name, last.kind), ("P", Kind::Attribute(None)));
            assert_eq!(kernel.warnings, [""; 0]);
        }
    }
}

#[test]
fn a_guess_is_told_of_and_a_bind_line_settles_it() {
    let text = "kernel void k(int trail_length, global float *P) { P[0] = trail_length; }";
    let guessed = parse(text).unwrap();
    assert_eq!(names(&guessed), ["P"]);
    assert!(guessed.warnings[0].contains("add `#bind parm trail_length`"));
    for (line, expected) in [
        ("parm trail_length", &["P", "trail_length"][..]),
        ("point P", &["P"]),
    ] {
        let told = parse(&format!("#bind {line}\n{text}")).unwrap();
        assert_eq!((&names(&told)[..], told.warnings.len()), (expected, 0));
    }
}

#[test]
fn only_a_store_makes_a_pointer_written() {
    let helpers = "void put(global int *p) { p[0] = 1; }
        void peek(const global int *p) { put((global int *)0); p[0]; }
        void poke(const global int *p) { put(p); }";
    for (statement, written) in [
        ("int x = *(a + 1);", false),
        ("int x = 2 * *(a + 3 * i - 1) + abs(*(a - i));", false),
        ("*(a + 1) = 2;", true),
        ("if (i) *(a + 1) += 2;", true),
        ("(*(a + 1))++;", true),
        ("put(&*(a + 1));", true),
        ("atomic_inc(a + 1);", true),
        ("const global int *b = (a + 1);", false),
        ("global int *b = (a + 1); *b = 0;", true),
        ("peek(a);", false),
        ("poke(a);", true),
        ("peek(a); put(a);", true),
    ] {
        let kernel = parse(&format!(
            "{helpers} kernel void k(global int *a) {{ int i = get_global_id(0); {statement} }}"
        ));
        assert_eq!(kernel.unwrap().bindings[0].written, written, "{statement}");
    }
}
