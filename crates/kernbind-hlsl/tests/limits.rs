//! Runaway shaders are refused before Slang sees them.

use kernbind_hlsl::{Options, Source};

#[test]
fn nesting_and_expansion_are_limited() {
    let nested = |depth: usize, open: &str| format!("{}1{}", open.repeat(depth), ")".repeat(depth));
    for (text, phrase) in [
        (nested(257, "("), "limit of 256 brackets"),
        (
            format!("#define D(x) x + x\n{}", nested(40, "D(")),
            "tokens from macros",
        ),
    ] {
        let error = Source::new("k.fx", &text, &Options::default()).unwrap_err();
        let message = error.to_string();
        assert!(
            message.contains(phrase) && message.contains("k.fx:"),
            "{message}"
        );
    }
}
