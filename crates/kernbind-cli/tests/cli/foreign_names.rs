//! Names inside data files stay names. They never become code, paths or control characters.

use kernbind_data::{Array, Class, Document, Field, Grid, WriteOptions};

use crate::{Folder, Outcome};

const NAMES: [&str; 6] = [
    "a */ intruder(); /*",
    "b\n#error intruder",
    "$(touch intruder); `touch intruder`",
    "../intruder",
    "\x1b[2Jintruder\\",
    "View Layer.intruder",
];

/// Saves a file with a picture under each of the names, whose value is the name's number.
fn save_layers(folder: &Folder, file: &str) {
    let layer = |(number, name): (usize, &str)| {
        let values = Array::from_slice(&[6], &[number as f32; 6]).unwrap();
        Field::new_grid(name, Grid::flat(3, 2, 1), values).unwrap()
    };
    let document = Document::new(NAMES.into_iter().enumerate().map(layer));
    std::fs::create_dir_all(folder.path("in")).unwrap();
    kernbind_data::write(&folder.path(file), &document, &WriteOptions::default()).unwrap();
}

#[test]
fn the_lines_that_info_suggests_reach_odd_names_and_put_none_in_the_code() {
    for extension in ["npz", "exr", "geo"] {
        let folder = Folder::new();
        let input = format!("in/odd.{extension}");
        save_layers(&folder, &input);
        let listing = folder.run(&format!("info {input}")).stdout;
        assert!(
            !listing.contains('\x1b') && !listing.contains("\n#error"),
            "{listing}"
        );

        let suggested = listing.lines().filter(|line| line.contains("intruder"));
        let binds: Vec<String> = (suggested.filter_map(|line| line.split_once("#bind ")))
            .zip('a'..)
            .map(|((_, line), alias)| {
                let (_, name) = line.split_once(" name=").unwrap();
                format!("#bind volume &{alias} float name={name}\n")
            })
            .collect();
        assert_eq!(binds.len(), 4, "{listing}");
        let body = "@KERNEL { @a += 10; @b += 10; @c += 10; @d += 10; }";
        folder.write("add.cl", binds.concat() + body);

        let arguments = format!("add.cl -i {input} -o in/out.{extension}");
        let shown = folder.run(&format!("show {arguments}")).stdout;
        let (plan, code) = shown.split_once("// ---- Program").unwrap();
        for line in code.lines().filter(|line| line.contains("intruder")) {
            assert!(
                line.starts_with("/*") && line.find("*/") == Some(line.len() - 2),
                "{line}"
            );
        }
        assert!(
            plan.lines()
                .all(|line| line.is_empty() || line.starts_with("//")),
            "{plan}"
        );
        assert!(!plan.contains('\x1b'));

        folder.run(&format!("run {arguments}"));
        let fields = folder.load(&format!("in/out.{extension}")).fields;
        let grids = fields.iter().filter(|field| field.class == Class::Grid);
        let mut values: Vec<f64> = grids.map(|field| field.numbers().unwrap().get(0)).collect();
        values.sort_by(f64::total_cmp);
        assert_eq!(values, [1.0, 4.0, 10.0, 12.0, 13.0, 15.0]);
        assert_eq!(folder.names(), ["add.cl", "in"]);
    }
}

#[test]
fn messages_that_list_names_show_their_control_characters_harmlessly() {
    let folder = Folder::new();
    save_layers(&folder, "in/odd.exr");
    folder.write(
        "need.cl",
        "#bind point &absent float\n#bind layer b\n@KERNEL { @absent = @b.x; }",
    );
    for arguments in [
        "run need.cl -i in/odd.exr -o out.npy",
        "run -i absent=in/odd.exr -o out.npy",
        "run -i in/odd.exr -o absent=out.npy",
    ] {
        let Outcome { code, stderr, .. } = folder.try_run(arguments);
        assert_ne!(code, Some(0), "{arguments}");
        assert!(
            !stderr.contains('\x1b') && !stderr.contains("\n#error"),
            "{stderr}"
        );
    }
}

#[test]
fn an_nrrd_header_cannot_name_another_file_to_read() {
    let folder = Folder::new();
    folder.write("private", "1234");
    let header =
        "NRRD0004\ntype: uchar\ndimension: 1\nsizes: 4\nencoding: raw\ndata file: ../private\n";
    folder.write("in/scan.nrrd", header);
    let outcome = folder.try_run("run -i in/scan.nrrd -o out.npy");
    outcome.assert_fails(1, &["detached"]);
    assert_eq!(folder.names(), ["in", "private"]);
}
