//! Files of the first release, which every later one must open. Never edit those in `version1/`.

use crate::Folder;

macro_rules! folder_with {
    ($($name:literal),*) => {{
        let folder = Folder::new();
        $(folder.write($name, include_str!(concat!("version1/", $name)));)*
        folder
    }};
}

#[test]
fn a_pipeline_runs_its_kernels_on_its_board() {
    let folder = folder_with!(
        "pipeline.toml",
        "scale.cl",
        "scale.h",
        "lift.cl",
        "board.toml",
        "link.cfg"
    );
    folder.save_array("in.npy", &[2, 2], &[1.0, 2.0, 3.0, 4.0]);
    assert_eq!(folder.run("run pipeline.toml").stderr, "");
    let expected = [1.0, 2.0, 3.0, 4.0].map(|x| -((x * 3.0 + 5.0 + 0.5) * 3.0 + 5.0 + 0.5));
    assert_eq!(folder.numbers("out.npy"), expected);
}

#[test]
fn a_later_version_is_refused_before_its_keys() {
    let folder = Folder::new();
    folder.write("new.toml", "novelty = true\nversion = 2");
    for arguments in ["new.toml", "terrain --device new.toml"] {
        let outcome = folder.try_run(&format!("show {arguments}"));
        outcome.assert_fails(1, &["new.toml:2:", "of version 2", "update kernbind"]);
    }
}
