//! Jobs on files that do not fit, and on several devices.

use crate::Folder;

fn folder_with(shape: &[usize], names: &[&str]) -> Folder {
    let (folder, count) = (Folder::new(), shape.iter().product::<usize>());
    let heights = Vec::from_iter((0..count).map(|cell| (cell * 7919 % 1009) as f32));
    names
        .iter()
        .for_each(|name| folder.save_array(name, shape, &heights));
    folder
}

fn stats(folder: &Folder, arguments: &str) -> serde_json::Value {
    folder.run(&format!("{arguments} --stats-json stats.json"));
    serde_json::from_slice(&std::fs::read(folder.path("stats.json")).unwrap()).unwrap()
}

#[test]
fn each_format_is_read_and_written_in_tiles() {
    let inputs = ["in.npy", "in.tif", "in.nrrd", "in.zarr"];
    for shape in [&[300, 410][..], &[33, 70, 90]] {
        let folder = folder_with(shape, &inputs);
        folder.run("run gaussian -i in.npy -o whole.npy");
        for (input, output) in inputs
            .iter()
            .zip(["out.tif", "out.nrrd", "out.zarr", "out.npy"])
        {
            // A Zarr's chunks are decoded whole.
            let memory = if input.ends_with("zarr") {
                "1400KiB"
            } else {
                "400KiB"
            };
            let stats = stats(
                &folder,
                &format!("run gaussian -i {input} -o {output} --memory {memory}"),
            );
            assert!(
                stats["tiles"].as_u64().unwrap() > 1 || input.ends_with("zarr"),
                "{input}"
            );
            assert!(
                folder.numbers(output) == folder.numbers("whole.npy"),
                "{input} of {shape:?}"
            );
        }
    }
}

#[test]
fn a_range_that_depends_on_all_values_is_that_of_the_whole() {
    let folder = folder_with(&[300, 410], &["in.npy"]);
    for (number, options) in ["--range auto --depth 16", "--depth 8", "--depth half"]
        .iter()
        .enumerate()
    {
        let run = format!("run gaussian -i in.npy {options} -o");
        let whole = folder.run(&format!("{run} whole{number}.tif"));
        let tiled = folder.run(&format!("{run} tiled{number}.tif --memory 200KiB"));
        assert!(
            folder.numbers(&format!("tiled{number}.tif"))
                == folder.numbers(&format!("whole{number}.tif")),
            "{options}"
        );
        assert_eq!(tiled.stderr.replace("tiled", "whole"), whole.stderr);
    }
}

#[test]
fn two_devices_of_a_board_share_the_tiles() {
    let folder = folder_with(&[700, 900], &["in.npy"]);
    let card = |name: &str| {
        format!(
            "[[device]]\nname = \"{name}\"\nruns_on = \"cpu\"\nbanks = [{{ tag = \"DDR[0]\", size = \"1MiB\" }}]\n"
        )
    };
    folder.write("two.toml", card("a") + &card("b"));
    folder.run("run gaussian normalize -i in.npy -o whole.npy --device cpu");
    for devices in ["two.toml:a", "two.toml:a,two.toml:b"] {
        let stats = stats(
            &folder,
            &format!("run gaussian normalize -i in.npy -o tiled.npy --device {devices}"),
        );
        assert!(stats["tiles"].as_u64().unwrap() > 4);
        assert_eq!(
            stats["device"].as_str().unwrap().split(',').count(),
            devices.split(',').count()
        );
        assert!(
            folder.numbers("tiled.npy") == folder.numbers("whole.npy"),
            "{devices}"
        );
    }
}

#[test]
fn info_reads_only_the_header() {
    let folder = Folder::new();
    let header = format!(
        "{:<117}\n",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (51200, 51200), }"
    );
    folder.write(
        "large.npy",
        [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes()].concat(),
    );
    let file = std::fs::File::options()
        .write(true)
        .open(folder.path("large.npy"))
        .unwrap();
    file.set_len(128 + 4 * 51_200 * 51_200).unwrap();
    assert!(folder.run("info large.npy").stdout.contains("51200"));
}

#[test]
fn a_stray_access_is_found_in_tiles() {
    let folder = folder_with(&[300, 410], &["in.npy"]);
    folder.write(
        "nan.cl",
        "#bind volume &v\n@KERNEL { if (@ix == 400 && @iy == 290) @v = NAN; }",
    );
    let [whole, tiled] = ["", "--memory 200KiB"]
        .map(|memory| folder.try_run(&format!("run nan.cl -i in.npy -o out.npy --check {memory}")));
    assert_ne!(whole.code, Some(0));
    assert_eq!((tiled.code, tiled.stderr), (whole.code, whole.stderr));
    assert_eq!(folder.names(), ["in.npy", "nan.cl"]);
}
