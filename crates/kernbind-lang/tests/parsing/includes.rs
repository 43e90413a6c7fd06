//! Files that include one another.

use crate::{assert_refused, names, parse_with};

#[test]
fn a_loop_is_named_unless_a_guard_ends_it() {
    let kernel = "#include \"a.h\"\n#include \"b.h\"\n@KERNEL {}";
    let [a, b] = [
        "#include \"b.h\"\n#bind parm a",
        "#include \"a.h\"\n#bind parm b",
    ];
    assert_refused(
        parse_with(kernel, &[("a.h", a), ("b.h", b)]),
        "`a.h` is included without end",
    );
    for guard in ["X_H", "_X_H_", "__X_H__", "CL_X_INCLUDED", "once"] {
        let [a, b] = [("A", a), ("B", b)].map(|(name, text)| match guard.replace('X', name) {
            guard if guard == "once" => format!("#pragma once\n{text}"),
            guard => format!("#ifndef {guard}\n#define {guard}\n{text}\n#endif"),
        });
        let kernel = parse_with(kernel, &[("a.h", &a), ("b.h", &b)]).unwrap();
        assert_eq!(names(&kernel), ["b", "a"]);
    }
}

#[test]
fn an_import_of_the_kernel_itself_adds_nothing() {
    let kernel = "#import \"a.h\"\n#bind parm k\n@KERNEL {}";
    let files = [("k.cl", kernel), ("a.h", "#import \"k.cl\"\n#bind parm a")];
    assert_eq!(names(&parse_with(kernel, &files).unwrap()), ["a", "k"]);
}

#[test]
fn texts_that_stand_in_for_files_are_found_as_the_files_were() {
    let kernel = "#include \"Lib\\A.H\"\n@KERNEL {}";
    let kernel = parse_with(kernel, &[("lib/a.h", "#bind parm a")]).unwrap();
    assert_eq!(names(&kernel), ["a"]);
}
