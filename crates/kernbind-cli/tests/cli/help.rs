//! What the command says of itself: `--help`, the manual page and completions.
#![cfg(all(unix, feature = "view"))]

use std::collections::BTreeSet;

use crate::Folder;
use crate::stage::{make_inputs, perform, transcript};

const VIDEO: &str = "--frames --codec --crf --encoder-option --decoder --ignore-damage \
    --trim --preset --ladder --pixel-format --audio --strip-metadata";
const REPORTS: &str = "--stats --stats-json";
const FILES: &str = "-i --input -o --output -p --parameter --size --depth --device";
const SOURCE: &str = "-D --define -I --include --entry";
const STEPS: &str = "-e --source -n --iterations --each --watch --range --channels --preview --bind \
    --border --until --writeback --runover --worksets --grid --groups --precision --time --fps --memory --check --no-optimize";
const WATERMARK: &str = "--logo --mask --at --margin --scale --opacity -o --output --preview --fps --device \
    --text --font --color --tile --during --fade --size --depth";

/// Every subcommand, with its flags. These are promised for good, so lines are only ever added to.
const COMMANDS: [(&str, &[&str]); 14] = [
    ("", &["-V --version"]),
    ("run", &[STEPS, FILES, SOURCE, VIDEO, REPORTS]),
    ("watermark", &[WATERMARK, VIDEO, REPORTS]),
    (
        "dispatch",
        &["--groups --bytes --group-size", FILES, SOURCE, REPORTS],
    ),
    ("show", &[STEPS, FILES, SOURCE, VIDEO, REPORTS]),
    ("view", &[STEPS, FILES, SOURCE, VIDEO, REPORTS]),
    ("info", &[]),
    ("kernels", &[]),
    ("devices", &["--json"]),
    ("board", &[]),
    ("board check", &[]),
    ("board run", &["--stats"]),
    ("completions", &[]),
    ("man", &[]),
];

/// The programs that the examples name.
const SOURCES: [(&str, &str); 5] = [
    (
        "sharpen.cl",
        "#bind layer &src\n#bind parm amount float\n\
         @KERNEL { @src += @amount * (@src - @src.bufferIndex(@ixy + 1)); }",
    ),
    ("ids.fx", include_str!("../../../kernbind/examples/shaders/thread_ids.fx")),
    (
        "scale.hlsl",
        "StructuredBuffer<float3> Input; RWStructuredBuffer<float3> Output; float gain;
         [numthreads(64, 1, 1)] void main(uint i : SV_DispatchThreadID) { Output[i] = Input[i] * gain; }",
    ),
    (
        "grey.cl",
        "kernel void grey(read_only image2d_array_t src, write_only image2d_array_t dst) {
            int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
            write_imagef(dst, at, read_imagef(src, at).yyyw);
        }",
    ),
    ("board.toml", include_str!("../../../../examples/board-host/board.toml")),
];

fn help(command: &str) -> String {
    Folder::new().run(&format!("{command} --help")).stdout
}

/// The lines of the paragraph of `help` that has `title`.
fn paragraph<'a>(help: &'a str, title: &str) -> impl Iterator<Item = &'a str> {
    let from_title = help.lines().skip_while(move |line| *line != title);
    from_title.skip(1).take_while(|line| !line.is_empty())
}

fn flags(lists: &[&'static str]) -> impl Iterator<Item = &'static str> {
    lists.iter().flat_map(|list| list.split(' '))
}

#[test]
fn the_subcommands_and_flags_are_the_promised_ones() {
    let mut commands = BTreeSet::from([String::new()]);
    for (command, promised) in COMMANDS {
        let help = help(command);
        let is_flag = |word: &&str| word.starts_with('-');
        let found: BTreeSet<_> = help
            .lines()
            .flat_map(|line| line.split_whitespace().take_while(is_flag))
            .map(|flag| flag.trim_end_matches(','))
            .collect();
        let promised = flags(promised).chain(["-h", "--help"]).collect();
        assert_eq!(found, promised, "kernbind {command}");
        let names = paragraph(&help, "Commands:").filter_map(|line| line.split_whitespace().next());
        let names = names.filter(|name| *name != "help");
        commands.extend(names.map(|name| format!("{command} {name}").trim().to_owned()));
    }
    assert_eq!(commands, COMMANDS.map(|(name, _)| name.to_owned()).into());
}

#[test]
fn the_keys_in_json_are_there() {
    let folder = Folder::new();
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let devices = json(&folder.run("devices --json").stdout);
    folder.save_array("in.npy", &[1], &[0.0]);
    folder.run("run -i in.npy -o out.npy --stats-json stats.json");
    let stats = json(&std::fs::read_to_string(folder.path("stats.json")).unwrap());
    let counts = "device device_name device_reason peak_host_bytes launches frames \
        uploaded_bytes downloaded_bytes shared_bytes copied_bytes moved_bytes";
    let seconds = "start read compile upload compute download write total";
    for (object, keys) in [
        (&devices[0], "id name kind driver"),
        (&stats, counts),
        (&stats["seconds"], seconds),
    ] {
        for key in keys.split(' ') {
            assert!(object.get(key).is_some(), "no `{key}` in {object}");
        }
    }
}

#[test]
fn every_subcommand_has_examples_that_run() {
    let mut examples = BTreeSet::new();
    for (command, _) in COMMANDS {
        let help = help(command);
        let lines: Vec<_> = paragraph(&help, "Examples:").collect();
        assert!(!lines.is_empty(), "kernbind {command} has no example");
        let text = lines.join("\n").replace("  kernbind ", "$ kernbind ");
        examples.extend(transcript(&text).into_iter().map(|(example, _)| example));
    }
    let folder = Folder::new();
    make_inputs(&folder, &examples.iter().cloned().collect::<String>());
    for (name, text) in SOURCES {
        folder.write(name, text);
    }
    perform(
        &folder,
        "cd examples/board-plugin && cc -shared -fPIC -I ../../include card.c -o libcard.so",
        &[],
    );
    for example in &examples {
        // A window would stay open, and takes the same arguments.
        perform(
            &folder,
            &example.replace("kernbind view", "kernbind show"),
            &[],
        );
    }
}

#[test]
fn the_manual_page_has_every_flag_and_draws_without_warnings() {
    let folder = Folder::new();
    let script = "kernbind man | groff -k -man -ww -Tutf8 -P-cbou 2>warnings >page";
    perform(&folder, script, &[]);
    let read = |name| std::fs::read_to_string(folder.path(name)).unwrap();
    assert_eq!(read("warnings"), "");
    let page = read("page");
    for (command, promised) in COMMANDS {
        let title = match command {
            "" => "\nOPTIONS".to_owned(),
            _ => format!("\nKERNBIND {}", command.to_uppercase()),
        };
        let (_, section) = page.split_once(&title).expect(&title);
        let section = section.split("\nKERNBIND ").next().unwrap();
        for flag in flags(promised) {
            assert!(section.contains(flag), "no {flag} under `{command}`");
        }
    }
}

#[test]
fn bash_completes_subcommands_and_flags() {
    let script = r#"source <(kernbind completions bash)
        offer() {
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _kernbind kernbind "${@: -1}" "${@: -2:1}"
            echo "${COMPREPLY[*]}"
        }
        offer kernbind wat
        offer kernbind run blur --stat"#;
    perform(
        &Folder::new(),
        script,
        &["watermark", "--stats --stats-json"],
    );
}
