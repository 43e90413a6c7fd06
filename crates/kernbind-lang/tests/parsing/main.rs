//! What is made of a kernel's text, with no device.

mod includes;
mod limits;
mod planes;
mod signatures;

use kernbind_lang::{Domain, Extensions, Kernel, Options, Placement, Target};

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

/// The code for a kernel with no bindings, on a CPU.
fn compile(text: &str) -> Result<String, String> {
    let target = Target {
        cpu: true,
        compiler: kernbind_lang::Compiler::Pocl,
        fp64: true,
        extensions: Extensions::default(),
        lanes: 1,
        compute_units: 2,
        max_group: 256,
        local_memory: 32 << 10,
        optimize: true,
        is_brief: false,
        check: false,
    };
    let placement = Placement {
        stand_ins: Vec::new(),
        tile: None,
        places: Vec::new(),
        bound: Vec::new(),
        domain: Domain::Elements(9),
        target,
    };
    let code = kernbind_lang::Schedule::Single(kernbind_lang::Stage {
        kernel: parse(text)?.into(),
        block: 0,
        placement,
    })
    .generate();
    code.map(|code| code.source().to_owned())
        .map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused<T>(result: Result<T, String>, phrase: &str) {
    let message = result.map(drop).expect_err(phrase);
    assert!(message.contains(phrase), "no `{phrase}` in:\n{message}");
}

fn names(kernel: &Kernel) -> Vec<&str> {
    let bindings = kernel.bindings.iter();
    bindings.map(|binding| binding.name.as_str()).collect()
}
