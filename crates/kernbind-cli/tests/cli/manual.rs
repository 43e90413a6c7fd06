//! Runs the examples in README.md and docs/. A comment on the line above a fenced block opts it in:
//!
//! - `<!-- test: NAME -->` saves the block as the file NAME.
//! - `<!-- test -->` above an `sh` block runs it, and it must succeed.
//! - `<!-- test -->` above a `console` block runs each `$ ` command. The lines below a command must be
//!   among those that it prints, in order, and it must fail if the first starts with `error`.
//!
//! A page has one folder, which holds those of [`INPUTS`] that the page names.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use kernbind_data::{Array, Class, Field};

use crate::{Folder, Outcome, binary, root};

const CUBE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1\n\
                    f 4 3 2 1\nf 5 6 7 8\nf 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n";

/// The files that examples may read, and the arguments that make each.
const INPUTS: [(&str, &str); 9] = [
    ("scan.ply", "-i cube.obj"),
    ("photo.png", "-i color.npy"),
    ("photo.jpg", "-i color.npy"),
    ("logo.png", "-i logo.npy"),
    ("mask.png", "-i gray.npy --depth 8"),
    ("dem.tif", "-i metres.npy"),
    ("cloud.nrrd", "-i volume.npy"),
    ("in.mp4", "invert -i color.npy --frames 0:3"),
    ("clip.mp4", "invert -i color.npy --frames 0:3"),
];

fn make_inputs(folder: &Folder, page: &str) {
    folder.write("cube.obj", CUBE);
    let arrays: [(&str, &[usize], f32); 5] = [
        ("color.npy", &[96, 128, 3], 1.0),
        ("logo.npy", &[9, 13, 4], 1.0),
        ("gray.npy", &[96, 128], 1.0),
        ("metres.npy", &[96, 128], 900.0),
        ("volume.npy", &[5, 7, 9], 1.0),
    ];
    for (name, shape, peak) in arrays {
        let wave = |index: usize| peak * (index as f32 * 0.05).sin().abs();
        let numbers: Vec<f32> = (0..shape.iter().product()).map(wave).collect();
        let array = Array::from_slice(shape, &numbers).unwrap();
        folder.save(name, Field::new("", Class::Grid, array));
    }
    for (name, arguments) in INPUTS.iter().filter(|(name, _)| page.contains(name)) {
        folder.run(&format!("run {arguments} -o {name}"));
    }
}

/// The blocks that opt in: what follows `test` in the comment, the fence's language, and the text.
fn examples(page: &str) -> Vec<(&str, &str, &str)> {
    fn example(rest: &str) -> Option<(&str, &str, &str)> {
        let (file, rest) = rest.split_once("-->\n```")?;
        let (language, rest) = rest.split_once('\n')?;
        let (text, _) = rest.split_once("```")?;
        Some((file.trim_matches([':', ' ']), language, text))
    }
    page.split("<!-- test")
        .skip(1)
        .map(|rest| example(rest).expect("a fenced block follows the comment"))
        .collect()
}

/// Splits a console block into commands, each with the lines that it is shown to print.
fn transcript(text: &str) -> Vec<(String, Vec<&str>)> {
    let mut commands: Vec<(String, Vec<&str>)> = Vec::new();
    for line in text.lines() {
        match (line.strip_prefix("$ "), commands.last_mut()) {
            (Some(command), _) => commands.push((command.to_owned(), Vec::new())),
            (None, Some((command, _)))
                if command.ends_with('\\') || command.matches('\'').count() % 2 == 1 =>
            {
                *command += &format!("\n{line}");
            }
            (None, Some((_, shown))) => shown.push(line),
            (None, None) => panic!("`{line}` follows no command"),
        }
    }
    commands
}

fn run(folder: &Folder, script: &str, shown: &[&str]) {
    let outcome = Outcome::of(
        Command::new("sh")
            .arg("-ec")
            .arg(format!(
                "kernbind() {{ \"$0\" \"$@\"; }}; exec 2>&1\n{script}"
            ))
            .arg(std::path::absolute(binary()).unwrap())
            .current_dir(folder.path("")),
    );
    let printed = &outcome.stdout;
    let fails = shown.first().is_some_and(|line| line.starts_with("error"));
    assert_eq!(outcome.code != Some(0), fails, "{script}\n{printed}");
    let mut lines = printed.lines();
    for line in shown {
        let is_printed = lines.any(|other| other.trim_end() == line.trim_end());
        assert!(
            is_printed,
            "{script}\ndid not print `{line}`, but:\n{printed}"
        );
    }
}

/// Runs a page's examples, and returns how many there are.
fn run_page(path: &Path) -> usize {
    let page = std::fs::read_to_string(path).unwrap();
    let (folder, examples) = (Folder::new(), examples(&page));
    let texts: String = examples.iter().map(|&(_, _, text)| text).collect();
    make_inputs(&folder, &texts);
    for &(file, language, text) in &examples {
        match (file, language) {
            ("", "sh") => run(&folder, text, &[]),
            ("", "console") => {
                for (command, shown) in transcript(text) {
                    run(&folder, &command, &shown);
                }
            }
            ("", _) => panic!("{}: a `{language}` block needs a file name", path.display()),
            _ => folder.write(file, text),
        }
    }
    examples.len()
}

fn page(name: &str) -> String {
    std::fs::read_to_string(root().join("docs").join(name)).unwrap()
}

#[test]
fn examples_run_and_print_what_their_pages_show() {
    let docs = std::fs::read_dir(root().join("docs")).unwrap();
    let pages: Vec<_> = docs
        .map(|entry| entry.unwrap().path())
        .chain([root().join("README.md")])
        .filter(|path| path.is_file() && path.extension().is_some_and(|end| end == "md"))
        .collect();
    let count: usize = std::thread::scope(|scope| {
        let runs: Vec<_> = pages
            .iter()
            .map(|path| scope.spawn(|| run_page(path)))
            .collect();
        runs.into_iter().map(|run| run.join().unwrap()).sum()
    });
    assert!(count > 0);
}

#[test]
fn every_example_in_the_references_opts_in() {
    for page in ["language.md", "pipelines.md"].map(page) {
        assert_eq!(page.matches("```").count(), 2 * examples(&page).len());
    }
}

/// The names in backticks after `lead` in `message`.
fn listed<'a>(message: &'a str, lead: &str) -> Vec<&'a str> {
    let (_, list) = message.split_once(lead).expect(message);
    let names: Vec<_> = list.split('`').skip(1).step_by(2).collect();
    assert!(!names.is_empty(), "{message}");
    names
}

#[test]
fn every_key_of_a_pipeline_file_is_documented() {
    let (folder, page) = (Folder::new(), page("pipelines.md"));
    let (file_keys, step_keys) = page.split_once("### Keys of a step").unwrap();
    for (text, section) in [("what = 1", file_keys), ("[[step]]\nwhat = 1", step_keys)] {
        folder.write("keys.toml", text);
        let message = folder.try_run("show keys.toml").stderr;
        for key in listed(&message, "expected one of") {
            assert!(section.contains(&format!("`{key}`")), "`{key}` is missing");
        }
    }
}

#[test]
fn every_method_is_documented_under_its_kind() {
    let (folder, page) = (Folder::new(), page("language.md"));
    let section = |title: &str| {
        page.split("# ")
            .find(|part| part.starts_with(title))
            .unwrap()
    };
    for (binding, title) in [
        ("parm a", "Parms and ramps\n"),
        ("ramp a", "Parms and ramps\n"),
        ("point a", "Attributes\n"),
        ("point a int[]", "Attributes\n"),
        ("volume a", "Volumes\n"),
        ("layer a", "Layers\n"),
    ] {
        folder.write(
            "k.cl",
            format!("#bind {binding}\n@KERNEL {{ @a.qqqqqqqqqqqq; }}"),
        );
        let text = [section("Methods\n"), section(title)].concat();
        for method in listed(&folder.try_run("show k.cl").stderr, "it has") {
            // `.dCdx(p)` is how one writes `.dCdxAt(p)`.
            let method = method.replace("xAt", "x").replace("yAt", "y");
            let is_there = ["`", "("]
                .iter()
                .any(|end| text.contains(&format!(".{method}{end}")));
            assert!(is_there, "`.{method}` is missing under {title}");
        }
    }
}

#[test]
fn the_gallerys_kernels_pass_the_check() {
    let folder = Folder::new();
    make_inputs(&folder, "photo.png");
    for name in [
        "knot.cl",
        "react.cl",
        "coral.cl",
        "marble.cl",
        "stained-glass.cl",
    ] {
        folder.write(
            name,
            std::fs::read(root().join("examples/kernels").join(name)).unwrap(),
        );
    }
    folder.run("run knot.cl react.cl coral.cl -i cube.obj -p around=4 -n 3 --check -o null");
    folder.run("run marble.cl --size 5x4x3 --check -o null");
    folder.run("run stained-glass.cl -i photo.png --check -o null");
}
