//! Shaders as steps of `run`.

use kernbind_data::{Array, Field, Grid};

use crate::Folder;
use crate::dispatch::has_hlsl;

const DOUBLE: &str = "StructuredBuffer<float> In; RWStructuredBuffer<float> Out; float Gain = 2;
    [numthreads(64, 1, 1)] void main(uint id : SV_DispatchThreadID) { Out[id] = Gain * In[id]; }";

const SHIFT: &str = "Texture2D<float4> src; RWTexture2D<float4> dst;
    [numthreads(8, 8, 1)] void main(int2 at : SV_DispatchThreadID) { dst[at] = src[at - int2(1, 0)]; }";

fn folder_with(files: &[(&str, &str)]) -> Option<Folder> {
    let folder = has_hlsl().then(Folder::new)?;
    files
        .iter()
        .for_each(|(name, text)| folder.write(name, text));
    folder.save_array("row.npy", &[4], &[1.0, 2.0, 3.0, 4.0]);
    Some(folder)
}

/// The numbers that `arguments` save in o.npy, with nothing said.
#[track_caller]
fn quietly(folder: &Folder, arguments: &str) -> Vec<f64> {
    assert_eq!(folder.run(arguments).stderr, "");
    folder.numbers("o.npy")
}

fn shape(folder: &Folder, name: &str) -> Vec<usize> {
    folder.load(name).fields[0].layout().unwrap().1.to_vec()
}

fn save_picture(folder: &Folder, name: &str, grid: Grid) -> Vec<u8> {
    let bytes =
        Vec::from_iter((0..grid.cells() * grid.channels).map(|index| (index * 7 % 251) as u8));
    let mut field =
        Field::new_grid("", grid, Array::from_slice(&grid.shape(), &bytes).unwrap()).unwrap();
    (field.normalized, field.gray_alpha) = (true, grid.channels == 2);
    folder.save(name, field);
    bytes
}

#[test]
fn shaders_and_kernels_chain() {
    let Some(folder) = folder_with(&[
        ("double.hlsl", DOUBLE),
        ("add.cl", "#bind point &x\n@KERNEL { @x += 1; }"),
    ]) else {
        return;
    };
    assert_eq!(
        quietly(
            &folder,
            "run add.cl double.hlsl add.cl double.hlsl -p double.2.Gain=10 -i row.npy -o o.npy"
        ),
        [50.0, 70.0, 90.0, 110.0]
    );
    folder.write(
        "loop.toml",
        "iterations = 5\n[[step]]\nkernel = 'double.hlsl'\n[[step]]\nkernel = 'add.cl'",
    );
    assert_eq!(
        quietly(&folder, "run loop.toml -i row.npy -o o.npy"),
        [63.0, 95.0, 127.0, 159.0]
    );
    folder.write("own.toml", format!("[[step]]\niterations = 301\nrename = {{ In = 'x', Out = 'x' }}\nparameters = {{ Gain = -1 }}\nsource = '''{DOUBLE}'''"));
    assert_eq!(
        quietly(&folder, "run own.toml -i row.npy -o o.npy"),
        [-1.0, -2.0, -3.0, -4.0]
    );
}

#[test]
fn arrays_keep_their_axes_and_structs_their_members() {
    let particles = "struct P { float2 at; int age; uint id; }; RWStructuredBuffer<P> All;
        [numthreads(2, 1, 1)] void main(uint i : SV_DispatchThreadID) { All[i].at += 0.5; All[i].age -= 1; All[i].id += 1 << 24; }";
    let lengths = "StructuredBuffer<float2> In; RWStructuredBuffer<float> Out; uint xres;
        [numthreads(2, 2, 1)] void main(uint2 i : SV_DispatchThreadID) { if (i.x < xres) Out[i.y * xres + i.x] = In[i.y * xres + i.x].y; }";
    let Some(folder) = folder_with(&[
        ("p.hlsl", particles),
        ("l.hlsl", lengths),
        ("double.hlsl", DOUBLE),
    ]) else {
        return;
    };
    let numbers = Vec::from_iter((0..12u8).map(f32::from));
    folder.save_array("grid.npy", &[2, 3, 2], &numbers);
    assert_eq!(
        quietly(&folder, "run l.hlsl double.hlsl -i grid.npy -o o.npy"),
        [2.0, 6.0, 10.0, 14.0, 18.0, 22.0]
    );
    assert_eq!(shape(&folder, "o.npy"), [2, 3]);

    let all = Array::from_slice(&[2, 4], &[0.0, 1.0, 1.0, 1.0, 2.0, 3.0, 9.0, 3.0f64]).unwrap();
    folder.save("p.npy", Field::new("", kernbind_data::Class::Grid, all));
    let big = f64::from(3 << 24);
    assert_eq!(
        quietly(&folder, "run p.hlsl p.hlsl -n p=2 -i p.npy -o o.npy"),
        [1.5, 2.5, -2.0, big + 1.0, 3.5, 4.5, 6.0, big + 3.0]
    );
    folder
        .try_run("run p.hlsl -i grid.npy -o o.npy")
        .assert_fails(1, &["`All` is a RWStructuredBuffer<P>", "4 number(s)"]);
}

#[test]
fn pictures_of_any_channels_and_width_pass_through_textures() {
    let Some(folder) = folder_with(&[
        ("shift.hlsl", SHIFT),
        ("three.hlsl", &SHIFT.replace("float4", "float3")),
    ]) else {
        return;
    };
    for (width, channels) in [(64, 1), (13, 2), (64, 3), (13, 3), (64, 4), (13, 4)] {
        let bytes = save_picture(&folder, "in.png", Grid::flat(width, 5, channels));
        for steps in [
            "shift.hlsl shift.hlsl",
            "three.hlsl three.hlsl",
            "invert three.hlsl invert shift.hlsl",
        ] {
            if steps.contains("three") && channels % 2 == 0 {
                continue;
            }
            folder.run(&format!("run {steps} -i in.png -o out.png"));
            let saved = folder.numbers("out.png");
            assert_eq!(saved.len(), bytes.len(), "{steps} on {channels}");
            for index in (0..bytes.len()).filter(|index| index / channels % width >= 2) {
                assert_eq!(
                    saved[index],
                    f64::from(bytes[index - 2 * channels]),
                    "{steps} on {width} of {channels}"
                );
            }
        }
    }
}

#[test]
fn a_shader_that_reads_nothing_draws_on_its_input() {
    let dot = "RWTexture2D<float4> Picture; [numthreads(1, 1, 1)] void main() { Picture[int2(1, 0)] = 1; }";
    let Some(folder) = folder_with(&[("dot.hlsl", dot)]) else {
        return;
    };
    let mut bytes = save_picture(&folder, "in.png", Grid::flat(4, 2, 3));
    folder.run("run dot.hlsl -i in.png -o out.png");
    bytes[3..6].fill(255);
    assert_eq!(
        folder.numbers("out.png"),
        Vec::from_iter(bytes.into_iter().map(f64::from))
    );
    assert_eq!(
        quietly(&folder, "run dot.hlsl --size 2x1 -o o.npy"),
        [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0]
    );
}

#[test]
fn constants_of_every_kind_are_set() {
    let source = "struct Light { float power; int count; }; cbuffer C { float3x3 M; Light light; bool On; float List[3]; Light Two[2]; }
        float iTime; uint Iteration; RWStructuredBuffer<float> O;
        [numthreads(1, 1, 1)] void main() { O[0] = M[1][2]; O[1] = light.power * light.count; O[2] = On; O[3] = List[2];
            O[4] = Two[1].power + Two[1].count; O[5] = iTime; O[6] += Iteration; }";
    let Some(folder) = folder_with(&[
        ("k.hlsl", source),
        (
            "k.toml",
            "[[step]]\nkernel = 'k.hlsl'\niterations = 4\nrename = { iTime = 'Time' }",
        ),
    ]) else {
        return;
    };
    let parms = "-p M=1,2,3,4,5,6,7,8,9 -p light_power=1.5 -p light_count=3 -p On=true -p List=1,2,3 -p Two=1,2,3.5,4";
    assert_eq!(
        quietly(
            &folder,
            &format!("run k.toml --size 7 --time 2.5 {parms} -o o.npy")
        ),
        [6.0, 4.5, 1.0, 3.0, 7.5, 2.5, 6.0]
    );
    folder
        .try_run("run k.hlsl --size 7 -o o.npy")
        .assert_fails(2, &["-p iTime=0", "-p light_count=0"]);
}

#[test]
fn counters_totals_and_raw_bytes_are_data() {
    let source = "ByteAddressBuffer In; AppendStructuredBuffer<float> Even; RWStructuredBuffer<uint> Sum; uint xres;
        [numthreads(3, 1, 1)] void main(uint i : SV_DispatchThreadID) {
            uint own = asfloat(In.Load(4 * i));
            if (i < xres && own % 2 == 0) Even.Append(own);
            InterlockedAdd(Sum[0], own);
        }";
    let Some(folder) = folder_with(&[
        ("k.hlsl", source),
        (
            "k.toml",
            "[[step]]\nkernel = 'k.hlsl'\nbind = ['detail &!Sum uint']",
        ),
    ]) else {
        return;
    };
    let mut even = quietly(
        &folder,
        "run k.toml -i row.npy -o o.npy -o Sum=sum.npy -o Even_counter=count.npy",
    );
    even[..2].sort_by(f64::total_cmp);
    assert_eq!(
        (even, folder.numbers("sum.npy"), folder.numbers("count.npy")),
        (vec![2.0, 4.0, 0.0, 0.0], vec![10.0], vec![2.0])
    );
}

#[test]
fn groups_cover_the_output_unless_given() {
    let Some(folder) = folder_with(&[
        ("double.hlsl", DOUBLE),
        ("square.hlsl", &DOUBLE.replace("64, 1", "8, 8")),
    ]) else {
        return;
    };
    folder.save_array("long.npy", &[130], &[1.0; 130]);
    for command in ["run", "dispatch"] {
        assert_eq!(
            quietly(
                &folder,
                &format!("{command} double.hlsl -i long.npy -o o.npy")
            ),
            [2.0; 130]
        );
        let outcome = folder.run(&format!(
            "{command} double.hlsl -i long.npy --groups 2 -o o.npy"
        ));
        assert!(
            outcome.stderr.contains("`Out` has 130"),
            "{}",
            outcome.stderr
        );
        assert_eq!(folder.numbers("o.npy")[127..], [2.0, 0.0, 0.0]);
        folder
            .try_run(&format!("{command} square.hlsl -i long.npy -o o.npy"))
            .assert_fails(2, &["give `--groups"]);
    }
    folder
        .try_run("run blur -i long.npy --groups 2 -o o.npy")
        .assert_fails(2, &["is for shaders"]);
}

#[test]
fn mistakes_name_their_cause() {
    let Some(folder) = folder_with(&[
        ("double.hlsl", DOUBLE),
        ("whole.hlsl", &DOUBLE.replace("<float>", "<uint>")),
    ]) else {
        return;
    };
    folder.save_array("half.npy", &[1], &[-1.5]);
    for (arguments, code, phrase) in [
        ("double.hlsl", 1, "-i In=FILE"),
        ("double.hlsl -i row.npy -p Gian=1", 2, "`Gain`"),
        ("double.hlsl -i row.npy --memory 1MiB", 2, "is a shader"),
        ("whole.hlsl -i half.npy", 1, "-1.5"),
    ] {
        folder
            .try_run(&format!("run {arguments} -o o.npy"))
            .assert_fails(code, &[phrase]);
    }
    for (line, phrase) in [
        ("point Out float", "the shader writes this"),
        ("point Inn float", "`In`"),
        ("vdb In", "dense data"),
    ] {
        folder.write(
            "k.toml",
            format!("[[step]]\nkernel = 'double.hlsl'\nbind = ['{line}']"),
        );
        folder
            .try_run("run k.toml -i row.npy -o o.npy")
            .assert_fails(1, &[phrase]);
    }
}

#[test]
fn info_and_show_list_what_is_bound() {
    let Some(folder) = folder_with(&[("double.hlsl", DOUBLE)]) else {
        return;
    };
    let lines = [
        "#bind point In float",
        "a StructuredBuffer<float>, t0",
        "#bind point &!Out float",
        "#bind parm Gain float val=2",
    ];
    for (command, own) in [
        ("info double.hlsl", "numthreads(64, 1, 1)"),
        (
            "show double.hlsl -i row.npy",
            "dispatch double ([1, 1, 1] groups",
        ),
    ] {
        let text = folder.run(command).stdout;
        assert!(
            lines.iter().chain([&own]).all(|line| text.contains(line)),
            "{text}"
        );
    }
}

#[test]
#[cfg(feature = "video")]
fn frames_that_run_together_stay_apart() {
    let source = "StructuredBuffer<float> In, Still; RWStructuredBuffer<float> Out; uint Frame, Iteration;
        [numthreads(4, 1, 1)] void main(uint i : SV_DispatchThreadID) { Out[i] = In[i] + Still[i] + 100 * Frame + 1000 * Iteration; }";
    let Some(folder) = folder_with(&[
        ("k.hlsl", source),
        ("neg.cl", "#bind point &x\n@KERNEL { @x = -@x - @Frame; }"),
    ]) else {
        return;
    };
    for count in [8, 10] {
        (0..count).for_each(|frame| {
            folder.save_array(&format!("f{frame}.npy"), &[4], &[frame as f32 * 10.0; 4])
        });
        folder.run("run neg.cl k.hlsl neg.cl -n k=2 -i f%d.npy -i Still=row.npy -o o%d.npy");
        let expected = |frame: usize| {
            [1.0, 2.0, 3.0, 4.0].map(|still| -(still + 1000.0 + 90.0 * frame as f64))
        };
        (0..count).for_each(|frame| {
            assert_eq!(folder.numbers(&format!("o{frame}.npy")), expected(frame))
        });
    }
}

#[test]
fn filters_chain_whatever_they_call_their_data() {
    let in_place = |name: &str, change: &str| {
        format!(
            "RWTexture2D<float> {name}; [numthreads(2, 2, 1)] void main(uint2 at : SV_DispatchThreadID) {{ {name}[at] {change}; }}"
        )
    };
    let double = "Texture2D<float> Source; RWTexture2D<float> Result; [numthreads(2, 2, 1)] void main(uint2 at : SV_DispatchThreadID) { Result[at] = 2 * Source[at]; }";
    let files = [
        ("one.hlsl", &*in_place("Result", "+= 1")),
        ("more.hlsl", &in_place("Image", "+= 100")),
        ("double.hlsl", double),
        ("ten.cl", "#bind volume &x\n@KERNEL { @x *= 10; }"),
    ];
    let Some(folder) = folder_with(&files) else {
        return;
    };
    folder.save_array("in.npy", &[1, 1], &[1.0]);
    for (steps, expected) in [
        ("one.hlsl more.hlsl --size 1x1", 101.0),
        ("double.hlsl one.hlsl more.hlsl -i in.npy", 103.0),
        ("double.hlsl more.hlsl one.hlsl -i in.npy", 103.0),
        ("double.hlsl ten.cl one.hlsl -i in.npy", 21.0),
        ("double.hlsl one.hlsl double.hlsl -i in.npy", 6.0),
    ] {
        assert_eq!(
            quietly(&folder, &format!("run {steps} -o o.npy")),
            [expected],
            "{steps}"
        );
    }
}

#[test]
fn groups_follow_the_ids_that_a_shader_reads() {
    let Some(folder) = folder_with(&[]) else {
        return;
    };
    folder.save_array("in.npy", &[3, 4], &[1.0; 12]);
    for main in [
        "void main(uint3 id : SV_DispatchThreadID) { O[id.y * 4 + id.x] += 1; }",
        "void main(uint3 id : SV_DispatchThreadID) { O[first(id)] += 1; }",
        "void main(uint i : SV_GroupIndex) { InterlockedAdd(total, 1); for (; i < 12; i += 4) O[i] += 1; }",
    ] {
        folder.write("k.hlsl", format!("RWStructuredBuffer<float> O; groupshared uint total; uint first(uint3 id) {{ return id.x; }} [numthreads(4, 1, 1)] {main}"));
        for command in ["run", "dispatch"] {
            assert_eq!(
                quietly(&folder, &format!("{command} k.hlsl -i O=in.npy -o O=o.npy")),
                [2.0; 12],
                "{main}"
            );
        }
    }
}

#[test]
fn no_number_changes_unsaid() {
    let mixed = "struct S { float x; uint n; }; RWStructuredBuffer<S> M; [numthreads(1, 1, 1)] void main(uint i : SV_DispatchThreadID) { M[i].x += 0.5; }";
    let raw = "ByteAddressBuffer In; RWStructuredBuffer<float> Out; float Time = 2; [numthreads(1, 1, 1)] void main(uint i : SV_DispatchThreadID) { Out[i] = Time * asfloat(In.Load(8 * i)); }";
    let both = "StructuredBuffer<float> A; StructuredBuffer<float2> B; RWStructuredBuffer<float> Out; [numthreads(1, 1, 1)] void main(uint i : SV_DispatchThreadID) { Out[i] = A[i] + B[i].x; }";
    let files = [
        ("mixed.hlsl", mixed),
        ("raw.hlsl", raw),
        ("both.hlsl", both),
        (
            "both.toml",
            "[[step]]\nkernel = 'both.hlsl'\nrename = { B = 'A' }",
        ),
    ];
    let Some(folder) = folder_with(&files) else {
        return;
    };
    folder.save_array("in.npy", &[2, 2], &[1.0, 2.0, 3.0, -4.0]);
    assert!(
        folder
            .run("run mixed.hlsl raw.hlsl -i in.npy -o o.npy")
            .stderr
            .contains("-4 becomes 0")
    );
    assert_eq!(folder.numbers("o.npy"), [3.0, 7.0]);
    folder
        .try_run("run both.toml -i in.npy -o o.npy")
        .assert_fails(1, &["`A` is a StructuredBuffer<float>"]);
}

#[test]
fn integers_made_from_a_picture_keep_their_values() {
    let label = "Texture2D<uint> In; RWTexture2D<uint> Out; [numthreads(2, 2, 1)] void main(uint2 at : SV_DispatchThreadID) { Out[at] = In[at] + 1000; }";
    let Some(folder) = folder_with(&[
        ("k.hlsl", label),
        (
            "k.cl",
            "#bind layer in uint\n#bind layer &!out uint\n@KERNEL { @out = @in + 1000; }",
        ),
    ]) else {
        return;
    };
    save_picture(&folder, "in.png", Grid::flat(3, 1, 1));
    for step in ["k.hlsl", "k.cl"] {
        assert_eq!(
            quietly(&folder, &format!("run {step} -i in.png -o o.npy")),
            [1000.0, 1007.0, 1014.0]
        );
    }
}

#[test]
fn passes_share_their_buffers_and_constants() {
    let source = "StructuredBuffer<float> In; RWStructuredBuffer<uint> Bins; AppendStructuredBuffer<float> All; RWTexture2D<float> Dots; uint Start, Unused;
        [numthreads(2, 1, 1)] void Clear(uint i : SV_DispatchThreadID) { Bins[i] = Start; }
        [numthreads(2, 1, 1)] void Count(uint i : SV_DispatchThreadID) { InterlockedAdd(Bins[uint(In[i] > 1)], 1); }
        [numthreads(2, 1, 1)] void List(uint i : SV_DispatchThreadID) { All.Append(In[i]); }
        [numthreads(1, 1, 1)] void Draw(uint i : SV_DispatchThreadID) { Dots[uint2(i / 2, 0)] = In[i | 1]; }";
    let passes = "parameters = { Start = 10, Unused = 1 }\n[[step]]\nkernel = 'k.hlsl'\nentry = 'Clear'\nbind = ['detail &!Bins size=2']\ngroups = [1, 1]\n[[step]]\nkernel = 'k.hlsl'\nentry = 'Count'";
    let Some(folder) = folder_with(&[("k.hlsl", source), ("k.toml", passes)]) else {
        return;
    };
    assert_eq!(
        quietly(&folder, "run k.toml -i row.npy -o o.npy"),
        [11.0, 13.0]
    );
    for command in ["run", "dispatch"] {
        assert_eq!(
            quietly(
                &folder,
                &format!("{command} k.hlsl --entry Draw -i row.npy --size 2x1 -o o.npy")
            ),
            [2.0, 4.0]
        );
    }
    for (options, phrase) in [
        ("List --size 3 --groups 2,1,1", "room for 3 elements"),
        ("Draw --size 2x1 -n 2", "every iteration gives the same"),
    ] {
        let said = folder
            .run(&format!("run k.hlsl -i row.npy -o o.npy --entry {options}"))
            .stderr;
        assert!(said.contains(phrase), "{said}");
    }
}
