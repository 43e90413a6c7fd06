//! The crate's folders import one another in one direction only.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// A folder may import those in earlier rows. The files beside the folders may import none.
const LAYERS: [&[&str]; 6] = [
    &["options"],
    &["data"],
    &["pipeline"],
    &["bind"],
    &["run"],
    &["api", "compute", "interop"],
];

/// The modules that only gather what the others define, and so may import anything.
const FACADES: [&str; 3] = ["lib", "video", "internal"];

#[test]
fn imports_follow_the_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    if std::env::var_os("KERNBIND_ROOT").is_some() {
        return println!("skipped: packed tests have no sources to read");
    }
    let homes = homes_of_exports(&root);
    assert_eq!(homes["Job"], "api");
    let mut faults = Vec::new();
    for file in sources(&root) {
        let module = module_of(file.strip_prefix(&root).unwrap());
        let importer = module[0].as_str();
        if FACADES.contains(&importer) {
            continue;
        }
        assert!(
            layer_of(importer).is_some() || !root.join(importer).is_dir(),
            "the folder {importer} needs a place in LAYERS"
        );
        for path in imports(&fs::read_to_string(&file).unwrap(), &module) {
            let name = match path.as_slice() {
                [facade, name, ..] if facade == "video" => name,
                _ => &path[0],
            };
            let home = homes.get(name).unwrap_or(&path[0]);
            if !may_import(importer, home) {
                faults.push(format!("{} imports {}", file.display(), path.join("::")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_way_to_write_an_import_is_seen() {
    let text = "use crate::{Job, run::{self, sink::Sink as Taker}}; // crate::not_this
                use super::super::api::*;
                use super::Plan;
                fn device() -> crate::Device { todo!() }";
    let module = ["plan", "fuse"].map(String::from);
    let found: Vec<_> = imports(text, &module)
        .iter()
        .map(|path| path.join("::"))
        .collect();
    assert_eq!(
        found,
        [
            "Job",
            "run::self",
            "run::sink::Sink",
            "api::*",
            "plan::Plan",
            "Device"
        ]
    );
    assert!(may_import("run", "bind") && may_import("bind", "error"));
    assert!(
        !may_import("bind", "run") && !may_import("error", "data") && !may_import("api", "compute")
    );
}

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

fn may_import(importer: &str, imported: &str) -> bool {
    match layer_of(imported) {
        None => !FACADES.contains(&imported),
        layer => importer == imported || layer < layer_of(importer),
    }
}

/// For each name that users can import, the module at the top that defines it.
fn homes_of_exports(root: &Path) -> HashMap<String, String> {
    let mut homes = HashMap::new();
    for facade in ["lib.rs", "video.rs"] {
        let words = tokens(&fs::read_to_string(root.join(facade)).unwrap());
        for start in (1..words.len()).filter(|&at| words[at - 1] == "use") {
            for mut path in paths(&mut &words[start..]) {
                path.retain(|part| part != "crate" && part != "self");
                homes.insert(path[path.len() - 1].clone(), path[0].clone());
            }
        }
    }
    homes
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        match entry.unwrap().path() {
            path if path.is_dir() => files.extend(sources(&path)),
            path if path.extension().is_some_and(|extension| extension == "rs") => files.push(path),
            _ => {}
        }
    }
    files
}

fn module_of(file: &Path) -> Vec<String> {
    let file = file.with_extension("");
    let parts = file.iter().map(|part| part.to_string_lossy().into_owned());
    parts.filter(|part| part != "mod").collect()
}

/// Each path in `text` that starts with `crate` or `super`, from the crate's root.
fn imports(text: &str, module: &[String]) -> Vec<Vec<String>> {
    // Within a file's own tests, `super` is that file.
    let (code, tests) = text.split_once("mod tests {").unwrap_or((text, ""));
    let mut found = Vec::new();
    for (text, module) in [
        (code, module),
        (tests, &[module, &["tests".to_owned()]].concat()),
    ] {
        let words = tokens(text);
        let mut rest = words.as_slice();
        while let [first, second, ..] = rest {
            if !matches!([first.as_str(), second.as_str()], ["crate" | "super", ":"]) {
                rest = &rest[1..];
                continue;
            }
            for path in paths(&mut rest) {
                found.push(
                    match path.iter().take_while(|part| *part == "super").count() {
                        0 => path[1..].to_vec(),
                        ups => [&module[..module.len() - ups], &path[ups..]].concat(),
                    },
                );
            }
        }
    }
    found
}

/// Takes a path such as `a::{b, c::d}` from the start of `words`, and returns each path within it.
fn paths(words: &mut &[String]) -> Vec<Vec<String>> {
    let first = words.split_off_first().unwrap();
    if first == "{" {
        let mut all = Vec::new();
        while words[0] != "}" {
            match words[0].as_str() {
                "," => *words = &words[1..],
                "as" => *words = &words[2..],
                _ => all.extend(paths(words)),
            }
        }
        *words = &words[1..];
        return all;
    }
    if !words.starts_with(&[":".to_owned(), ":".to_owned()]) {
        return vec![vec![first.clone()]];
    }
    *words = &words[2..];
    let tails = paths(words).into_iter();
    tails
        .map(|tail| [vec![first.clone()], tail].concat())
        .collect()
}

/// The names and single marks in `text`, without its comments.
fn tokens(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for line in text.lines() {
        for character in line.split("//").next().unwrap().chars().chain([' ']) {
            match character.is_alphanumeric() || character == '_' {
                true => spaced.push(character),
                false => spaced.extend([' ', character, ' ']),
            }
        }
    }
    spaced.split_whitespace().map(String::from).collect()
}
