//! What is made of a kernel's text, with no device.

mod includes;
mod limits;
mod signatures;

use kernbind_lang::{Kernel, Options};

/// Parses `text`, beside `files` that are each a name and a text.
fn parse_with(text: &str, files: &[(&str, &str)]) -> Result<Kernel, String> {
    let files = files.iter().map(|&(name, text)| (name.into(), text.into()));
    let options = Options {
        path: Some("k.cl".into()),
        files: files.collect(),
        ..Options::default()
    };
    Kernel::parse("k.cl", text, &options).map_err(|error| error.to_string())
}

fn parse(text: &str) -> Result<Kernel, String> {
    parse_with(text, &[])
}

#[track_caller]
fn assert_refused(result: Result<Kernel, String>, phrase: &str) {
    let message = result.map(drop).expect_err(phrase);
    assert!(message.contains(phrase), "no `{phrase}` in:\n{message}");
}

fn names(kernel: &Kernel) -> Vec<&str> {
    let bindings = kernel.bindings.iter();
    bindings.map(|binding| binding.name.as_str()).collect()
}
