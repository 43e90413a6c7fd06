//! CSV as spreadsheets, NumPy, pandas and R save it.

use kernbind_data::{Class, Format};

use crate::fixtures::{attribute, load, numbers, refusal};

#[test]
fn every_dialect_gives_the_same_column() {
    for text in [
        "a,b\n1.5,2\n3,4",
        "a,b\r1.5,2\r3,4\r\x1a",
        "\u{feff}sep=;\r\na;b;\r\n1,5;2;\r\n3;4;\r\n;;\r\n",
        "sep=;\na\n1,5\n3\n",
        "#note\n\"a\"\tb\n 1.5\t2\n\n# more, \"and\n3e0\t4\n",
        "a\tb\n1,5\t2\n3\t4\n",
        "a  b\n1.5 2\n  3 4\n",
        "\"x;y\",a\n0,1.5\n0,3\n",
        "x; y,a\n0,1.5\n0,3\n",
        "#,a\n1,1.5\n2,3\n",
        "colour,a\n#ff8000,1.5\n#N/A,3\n",
    ] {
        let document = load(text, Format::Csv);
        assert_eq!(
            attribute(&document, Class::Detail, "a"),
            [1.5, 3.0],
            "{text}"
        );
        assert!(document.warnings.is_empty(), "{text}");
    }
}

#[test]
fn a_table_without_a_header_is_one_array() {
    for text in [
        "1,2,3\n4,5,6\n",
        "# x y z\n1.0e+00 2 3\n4 5 6\n",
        "1,0\t2\t3\n4\t5\t6",
    ] {
        let field = &load(text, Format::Csv).fields[0];
        assert_eq!(field.array().unwrap().shape(), [2, 3], "{text}");
        assert_eq!(numbers(field), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0], "{text}");
    }
}

#[test]
fn unknown_numbers_keep_their_rows() {
    let document = load("a,title\nNA,Dune\n#N/A,1984\n,Emma\n7,Kim\n", Format::Csv);
    assert_eq!(
        format!("{:?}", attribute(&document, Class::Detail, "a")),
        "[NaN, NaN, NaN, 7.0]"
    );
    assert_eq!(document.fields[1].values.string(1), Some("1984"));
    let codes = load("code\n12 4\n", Format::Csv);
    assert_eq!(codes.fields[0].values.string(0), Some("12 4"));
}

#[test]
fn a_guess_is_reported() {
    for (bytes, warning) in [
        (&b"a,b\n1,2\n,\n3,4\n"[..], "line 3: rows of empty cells"),
        (b"a\n1\n\"\"\n3\n", "line 3: rows of empty cells"),
        (b"cat,1\ndog,2\n", "line 1: this is taken as the header"),
        (b",0,1\n0,5,6\n", "line 1: this is taken as data"),
        (b"0,1\n0.5,6\n", "line 1: this is taken as data"),
        (b"\xb3\xf4,\xc0\xcc\n1,2\n", "this is not UTF-8"),
    ] {
        let warnings = load(bytes, Format::Csv).warnings;
        assert!(
            warnings.len() == 1 && warnings[0].starts_with(warning),
            "{warnings:?}"
        );
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_its_line() {
    assert_eq!(
        refusal("# note\na\n1\n\noops\n", Format::Csv),
        "line 5: `oops` is not a number"
    );
    for text in ["a;b\n1.234;2,5\n", "a\tb\n1,234\t2\n", "a,b\n\"1,234\",2\n"] {
        let message = refusal(text, Format::Csv);
        assert!(
            message.starts_with("line 2") && message.ends_with("thousands"),
            "{message}"
        );
    }
}
