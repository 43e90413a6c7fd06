//! `kernbind dispatch`, in HLSL and in OpenCL C.

use kernbind_data::{Array, Class, Field, Grid};
use kernbind_types::Scalar;

use crate::{Folder, Outcome};

/// Whether shaders can run here. If not, this says why.
pub fn has_hlsl() -> bool {
    let folder = Folder::new();
    folder.write("a.hlsl", "[numthreads(1, 1, 1)] void main() {}");
    let Outcome { code, stderr, .. } = folder.try_run("dispatch a.hlsl --groups 1 -o null");
    if lacks_hlsl(&stderr) {
        return false;
    }
    assert_eq!((code, stderr.as_str()), (Some(0), ""));
    true
}

/// Whether `message` tells that shaders cannot run here. If so, this passes it on.
pub fn lacks_hlsl(message: &str) -> bool {
    let causes = [
        ("Slang compiler", "slang"),
        ("no Vulkan", "vulkan"),
        ("without HLSL", "slang"),
    ];
    let found = causes.iter().find(|(cause, _)| message.contains(cause));
    if let Some((_, need)) = found {
        kernbind_testing::skip(need, message);
    }
    found.is_some()
}

/// For each language that can run: a folder that holds its source, and the start of the command.
fn in_both(hlsl: &str, opencl: &str) -> Vec<(Folder, String)> {
    let sources = [("k.cl", opencl)]
        .into_iter()
        .chain(has_hlsl().then_some(("k.fx", hlsl)));
    let prepare = |(name, source)| {
        let folder = Folder::new();
        folder.write(name, source);
        (folder, format!("dispatch {name}"))
    };
    sources.map(prepare).collect()
}

macro_rules! example {
    ($name:literal) => {
        in_both(
            include_str!(concat!("../../../kernbind/examples/shaders/", $name, ".fx")),
            include_str!(concat!("../../../kernbind/examples/shaders/", $name, ".cl")),
        )
    };
}

impl Folder {
    fn save_picture(&self, name: &str, width: usize, channels: usize, samples: &[u8]) {
        let grid = Grid::flat(width, samples.len() / width / channels, channels);
        let mut field = Field::new_grid(
            "",
            grid,
            Array::from_slice(&[samples.len()], samples).unwrap(),
        )
        .unwrap();
        field.normalized = true;
        self.save(name, field);
    }

    fn layout(&self, name: &str) -> (Scalar, Vec<usize>) {
        let numbers = self.load(name).fields[0].numbers().unwrap().clone();
        (numbers.scalar(), numbers.shape().to_vec())
    }
}

#[test]
fn a_raw_output_is_as_long_as_bytes_says() {
    for (folder, start) in example!("thread_ids") {
        folder
            .try_run(&format!("{start} --groups 5,3,2 -o Output=ids.bin"))
            .assert_fails(2, &["--bytes Output=N"]);
        let outcome = folder.run(&format!(
            "{start} --groups 5,3,2 --bytes Output=288004 -o Output=ids.bin -o Output=ids.npy"
        ));
        assert_eq!(outcome.stderr, "");
        let words: Vec<f64> = std::fs::read(folder.path("ids.bin"))
            .unwrap()
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word).into())
            .collect();
        assert_eq!(
            words[71_990..],
            [4, 2, 1, 9, 7, 2, 49, 23, 5, 239, 0].map(f64::from)
        );
        assert_eq!(folder.numbers("ids.npy"), words);
    }
}

#[test]
fn an_array_is_converted_and_its_output_takes_its_shape() {
    let numbers: Vec<f64> = (0..8000).map(f64::from).collect();
    for (folder, start) in example!("matrices") {
        folder.save(
            "in.npy",
            Field::new(
                "",
                Class::Grid,
                Array::from_slice(&[500, 4, 4], &numbers).unwrap(),
            ),
        );
        folder.run(&format!("{start} --groups 1 -i in.npy -o out.npy"));
        assert_eq!(folder.layout("out.npy"), (Scalar::F32, vec![500, 4, 4]));
        assert!(
            folder
                .numbers("out.npy")
                .into_iter()
                .eq(numbers.iter().map(|number| 2.0 * number))
        );

        folder.save_array("rows.npy", &[16, 3], &[0.0; 48]);
        folder.write("short.bin", [0; 65]);
        let attempt = |arguments: &str| folder.try_run(&format!("{start} --groups 1 {arguments}"));
        attempt("-i Input=rows.npy -o Output=out.npy")
            .assert_fails(1, &["`Input`", "16 numbers", "[16, 3]"]);
        attempt("-i Input=short.bin -o Output=out.npy")
            .assert_fails(1, &["stride of 64", "short.bin has 65"]);
        attempt("-i Inptu=in.npy -o Output=out.npy").assert_fails(2, &["did you mean `Input`?"]);
        attempt("-i Output=in.npy -o Input=out.npy").assert_fails(2, &["`Input`", "only read"]);
        attempt("--bytes Output=64 -o Output=out.npy").assert_fails(2, &["nothing for `Input`"]);
        attempt("-i Input=in.npy").assert_fails(2, &["nothing to write"]);
        assert_eq!(folder.layout("out.npy").1, [500, 4, 4]);
    }
}

#[test]
fn members_of_mixed_types_are_converted_one_by_one() {
    let hlsl = "struct Item { uint id; float3 at; }; RWStructuredBuffer<Item> items; int2 step;
        [numthreads(1, 1, 1)] void main(uint i : SV_DispatchThreadID) { items[i].id += step.x; items[i].at.z += step.y; }";
    let opencl = "typedef struct { uint id; float3 at; } Item;
        kernel void move(global Item *items, int2 step) { int i = get_global_id(0); items[i].id += step.x; items[i].at.z += step.y; }";
    for (folder, start) in in_both(hlsl, opencl) {
        let rows = [4e9, 0.5, 1.5, 2.5, 7.25, 3.0, 4.0, 5.0];
        folder.save(
            "items.npy",
            Field::new("", Class::Grid, Array::from_slice(&[2, 4], &rows).unwrap()),
        );
        let outcome = folder.run(&format!(
            "{start} --groups 2 -i items=items.npy -o items=items.npy -p step=1,-1"
        ));
        assert!(
            outcome.stderr.contains("7.25 becomes 7"),
            "{}",
            outcome.stderr
        );
        assert_eq!(
            folder.numbers("items.npy"),
            [4e9 + 1.0, 0.5, 1.5, 1.5, 8.0, 3.0, 4.0, 4.0]
        );
    }
}

#[test]
fn constants_are_given_by_name() {
    for (folder, start) in example!("reduction") {
        folder.save_array("ones.npy", &[300], &[1.0; 300]);
        let command = format!("{start} --groups 2 -i Input=ones.npy -o Sums=sums.npy --size 2");
        folder.run(&format!("{command} -p Count=290 -p Scale=0.5"));
        assert_eq!(folder.numbers("sums.npy"), [128.0, 17.0]);
        folder
            .try_run(&command)
            .assert_fails(2, &["nothing for `Count`"]);
        folder
            .try_run(&format!("{command} -p Cuont=1"))
            .assert_fails(2, &["did you mean `Count`?"]);
        folder
            .try_run(&format!("{command} -p Count=-1"))
            .assert_fails(2, &["uint32", "-1"]);
    }
}

#[test]
fn several_pictures_make_an_array() {
    let layers = [0u8, 1].map(|layer| {
        (0..35 * 33 * 3)
            .map(|index| (index * 7 % 251) as u8 + layer)
            .collect::<Vec<u8>>()
    });
    for (folder, start) in example!("textures") {
        folder.save_picture("a.png", 35, 3, &layers[0]);
        folder.save_picture("b.png", 35, 3, &layers[1]);
        folder.save_picture("small.png", 1, 3, &[0; 3]);
        let command = format!("{start} --entry invert --groups 2,5,2 -i Input=a.png");
        assert_eq!(
            folder
                .run(&format!(
                    "{command} -i Input=b.png -o Output=out_0.png -o Output=out_1.png"
                ))
                .stderr,
            ""
        );
        for (name, layer) in ["out_0.png", "out_1.png"].iter().zip(&layers) {
            assert!(
                folder
                    .numbers(name)
                    .into_iter()
                    .eq(layer.iter().map(|sample| f64::from(!sample))),
                "{start}"
            );
        }
        folder.run(&format!(
            "{start} --entry invert --groups 2,5,2 -i Input=out_%d.png -o Output=back_%02d.png"
        ));
        assert_eq!(folder.numbers("back_01.png"), folder.numbers("b.png"));
        folder.run(&format!("{command} -i Input=b.png -o Output=all.npy"));
        assert_eq!(folder.layout("all.npy"), (Scalar::F32, vec![2, 33, 35, 4]));
        folder
            .try_run(&format!("{command} -i Input=b.png -o Output=one.png"))
            .assert_fails(2, &["2 layers"]);
        folder
            .try_run(&format!("{command} -i Input=small.png -o null"))
            .assert_fails(1, &["35×33", "small.png is 1×1"]);
    }
}

#[test]
fn a_wholly_transparent_picture_gets_a_warning() {
    let hlsl = "Texture2D<float4> src; RWTexture2D<float4> dst; [numthreads(1, 1, 1)] void main(uint3 p : SV_DispatchThreadID) { dst[p.xy] = 1 - src[p.xy]; }";
    let opencl = "kernel void invert(read_only image2d_t src, write_only image2d_t dst) {
        int2 p = (int2)(get_global_id(0), get_global_id(1)); write_imagef(dst, p, 1 - read_imagef(src, p)); }";
    for (folder, start) in in_both(hlsl, opencl) {
        folder.save_picture("grey.png", 2, 1, &[0, 55]);
        let outcome = folder.run(&format!(
            "{start} --groups 2 -i src=grey.png -o dst=out.png"
        ));
        assert!(
            outcome.stderr.contains("out.png is wholly transparent"),
            "{}",
            outcome.stderr
        );
        assert_eq!(folder.numbers("out.png"), [255.0, 0.0, 200.0, 0.0]);
        let outcome = folder.run(&format!(
            "{start} --groups 2 -i src=out.png -o dst=back.png --size 3x1"
        ));
        assert!(
            !outcome.stderr.contains("transparent"),
            "{}",
            outcome.stderr
        );
        assert_eq!(
            folder.numbers("back.png"),
            [0.0, 255.0, 55.0, 255.0, 0.0, 0.0]
        );
    }
}

#[test]
fn an_append_buffer_is_saved_up_to_its_count_and_a_warm_cache_needs_no_slang() {
    if !has_hlsl() {
        return;
    }
    let folder = Folder::new();
    folder.write("k.hlsl", "ConsumeStructuredBuffer<float> all; AppendStructuredBuffer<float> large;
        [numthreads(4, 1, 1)] void main() { float x = all.Consume(); if (x > LEAST) large.Append(x); }");
    folder.save_array("all.npy", &[4], &[1.0, 9.0, 2.0, 9.0]);
    let attempt = |least: u32, has_slang: bool| {
        let mut command = folder.command(&format!(
            "dispatch k.hlsl --groups 1 -D LEAST={least} -i all=all.npy -o large=large.npy"
        ));
        command
            .env("KERNBIND_CACHE", folder.path("cache"))
            .envs((!has_slang).then_some(("KERNBIND_SLANG", "absent.so")));
        Outcome::of(&mut command)
    };
    for has_slang in [true, false] {
        assert_eq!(attempt(5, has_slang).stderr, "");
        assert_eq!(folder.numbers("large.npy"), [9.0, 9.0]);
    }
    attempt(6, false).assert_fails(1, &["absent.so", "scripts/fetch-slang"]);
}
