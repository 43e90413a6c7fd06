//! Bindings, methods and globals, with values worked out by hand.

use kernbind::{Data, Device, Kernel, KernelOptions, Pipeline, Scalar, Size};

use crate::{
    Code, assert_close, file, floats, has_fp64, numbers, on_each_device, pipeline, result,
};

/// Checks what each expression gives at element `element`, all in one kernel.
#[track_caller]
fn assert_expressions(
    device: &Device,
    head: &str,
    inputs: Vec<Data>,
    element: usize,
    cases: &[(&str, f64)],
) {
    let stores: String = cases
        .iter()
        .enumerate()
        .map(|(index, (code, _))| format!("@out.setAt({index}, {code});\n"))
        .collect();
    let source = format!(
        "{head}\n#bind detail &out size={}\n@KERNEL {{ if (@elemnum != {element}) return;\n{stores}}}",
        cases.len()
    );
    let found = numbers(&pipeline(&source).run(device, inputs).unwrap(), "out");
    for (&(code, expected), found) in cases.iter().zip(found) {
        assert!(
            (found - expected).abs() < 1e-5,
            "{code} gives {found}, not {expected}"
        );
    }
}

#[test]
fn layers_have_y_up_and_four_spaces() {
    let head = "#runover layer\n#bind layer a float\n#bind layer wrap float name=a border=WRAP
        #bind layer mirror float name=a border=MIRROR\n#bind layer zero float name=a border=CONSTANT
        #bind layer gray name=a\n#bind layer rgb\n#bind layer red float name=rgb\n#bind layer none? float3 val={1, 2, 3}";
    on_each_device(|device| {
        let inputs = vec![
            floats(&[2, 4], &[10., 20., 30., 40., 1., 2., 3., 4.]).named("a"),
            floats(&[1, 1, 3], &[7., 8., 9.]).named("rgb"),
        ];
        assert_expressions(
            device,
            head,
            inputs,
            1,
            &[
                ("@a", 2.),
                ("@ix + 10 * @iy", 1.),
                ("@res.x + 10 * @yres", 24.),
                ("get_global_size(0) + get_global_id(1)", 4.),
                ("@P.x", -0.25),
                ("@P.y", -0.25),
                ("@P.texture.x", 0.375),
                ("@P.pixel.y", 0.5),
                ("@P.world.z", 0.),
                ("@dPdx.x", 0.5),
                ("@dPdy.texture.y", 0.5),
                ("@dPdxy.pixel.x", 1.),
                ("@tilesize.x", 1.),
                ("@a.bufferIndex((int2)(3, 1))", 40.),
                ("@a.bufferIndex((int2)(9, -9))", 4.),
                ("@a.bufferSample((float2)(0.5f, 0.5f))", 8.25),
                ("@a((float2)(0, 0))", 13.75),
                ("@a.textureSample((float2)(0.5f, 0.25f))", 2.5),
                ("@a.worldSample((float3)(0))", 13.75),
                ("@a.imageNearest((float2)(0.3f, 0.3f))", 30.),
                ("@a.textureNearest((float2)(0.9f, 0.1f))", 4.),
                ("@a.worldNearest((float3)(-1))", 1.),
                ("@a.dCdx", 1.),
                ("@a.dCdy", 9.),
                ("@a.dCdx(@P + @dPdy)", 10.),
                ("@a.res.x / 8", 0.5),
                ("@a.imageToBuffer(@P).x", 1.),
                ("@a.pixelToBuffer(@P.pixel).x", 1.),
                ("@a.textureToBuffer(@P.texture).x", 1.),
                ("@a.bufferToImage((float2)(3, 1)).y", 0.25),
                ("@a.bufferToPixel((float2)(1)).x", 1.5),
                ("@a.bufferToTexture((float2)(1)).y", 0.75),
                ("@a.worldToImage(@a.imageToWorld(@P)).x", -0.25),
                ("@a.data[1 + 1 * @a.xres]", 20.),
                ("@wrap.bufferIndex((int2)(-1, 2))", 4.),
                ("@mirror.bufferIndex((int2)(5, -1))", 3.),
                ("@zero.bufferIndex((int2)(4, 0))", 0.),
                ("@gray.w", 2.),
                ("@gray.channels + 10 * @gray.tuplesize", 41.),
                ("@rgb.b + @rgb.a", 10.),
                ("@red", 7.),
                ("@none.z + @none((float2)(5)).y", 5.),
                ("@none.bound + @none.xres", 1.),
            ],
        );
    });
}

#[test]
fn volumes_keep_their_stored_order() {
    let head =
        "#bind volume v\n#bind volume whole int name=v\n#bind volume none? val=5\n#runover volume";
    on_each_device(|device| {
        let voxels: Vec<f64> = (0..24).map(f64::from).collect();
        assert_expressions(
            device,
            head,
            vec![floats(&[2, 3, 4], &voxels).named("v")],
            17,
            &[
                ("@v", 17.),
                ("@ixyz.x + 10 * @iy + 100 * @iz", 111.),
                ("@v.xres + 10 * @v.yres + 100 * @zres", 234.),
                ("@v.getAt(9, -1, 1)", 15.),
                ("@v.valid(3, 2, 1) + 2 * @v.valid(4, 0, 0)", 1.),
                ("@v.sample((float3)(1, 1, 1))", 8.5),
                ("@v.sample2d((float2)(1, 0.5f))", 0.5),
                ("@v.worldSample((float3)(1.5f))", 17.),
                ("@whole.sample((float3)(1.9f))", 17.),
                ("@v.sample((float3)(NAN, 1e30f, -1e30f)) >= 0", 1.),
                (
                    "@v.data[@v.stride_offset + @v.stride_x + @v.stride_y + @v.stride_z]",
                    17.,
                ),
                ("@v.voxelsize.x + @v.voxelsize_z", 2.),
                ("@v.xformtoworld.sf", 1.),
                ("@none + @none.getAt(1, 2, 3) + @none.len", 10.),
            ],
        );
    });
}

#[test]
fn attributes_lists_groups_and_topology() {
    let head = "#runover attrib\n#bind point P float3\n#bind point other float3 name=P input=1\n#bind point prims int[] name=topo:pointprims
        #bind prim corners int[] name=topo:primpoints\n#bind vertex owner int name=topo:vertexprim\n#bind prim top int name=group:top
        #bind point none float2 optional value=(4,5)\n#bind point nolist? int[]\n#bind detail table val=3\n#bind parm tint float3 val = 0.5f\n#bind ramp r";
    on_each_device(|device| {
        let mesh = file(
            "a.obj",
            "v 0 0 0\nv 1 2 3\nv 4 5 6\nv 7 8 9\nf 1 2 3\ng top\nf 2 4 3\n",
        );
        assert_expressions(
            device,
            head,
            vec![mesh, file("b.obj", "v 11 12 13\n")],
            1,
            &[
                ("@P.y", 2.),
                ("@P.get.z", 3.),
                ("@P(2).x", 4.),
                ("@P.getAt(4).x + @P.getAt(-1).x", 0.),
                ("@P.len + 10 * @P.tuplesize", 34.),
                ("@P.tuple[2] + @P.tupleAt(3)[0] + @P.data[6]", 14.),
                ("@P[1] + @P.compAt(2, 2)", 8.),
                ("@other.x + @other(0).y", 12.),
                ("@prims.entries", 2.),
                ("@prims[1] + @prims.comp(5)", 1.),
                ("@prims.entriesAt(0) + @prims.entriesAt(9)", 1.),
                ("@corners.compAt(1, 1)", 3.),
                ("@corners.tupleAt(1)[0]", 1.),
                ("@owner(3)", 1.),
                ("@top(0) + 2 * @top(1)", 2.),
                ("@none.y + @none(7).x + @none[1] + @none.len", 14.),
                ("@nolist.entries + @nolist[0]", 0.),
                ("@table", 3.),
                ("@tint.z", 0.5),
                ("@r(0.25f) + @r.getAt(7)", 1.25),
                ("@r.data[@r.len - 1]", 1.),
                ("@TimeInc * 24 + @Time + @Frame", 1.),
            ],
        );
    });
}

#[test]
fn at_works_in_macros_conditions_and_helpers_and_the_library_gives_way() {
    let mut kernel = pipeline(
        r#"#bind point &a float2
        #bind parm gain? float val=1
        #define TWICE (2 * @a.x) // @not_a_binding
        #if 0
        #bind point missing
        @nonsense {
        #endif
        float fit01(float, float, float);
        float lerp(float kb) { return kb + 100; }
        float inner(void) { return TWICE + get_global_id(0); }
        void outer(float by) { @a.y += inner() * by; }
        @KERNEL {
        #if @gain.bound && defined(HAS_gain)
            outer(@gain);
        #endif
            @a.x = @elemnum ? lerp(sizeof("@s")) : fit01(0.5, 0, 8);
        }"#,
    );
    kernel.set("gain", 10).unwrap();
    on_each_device(|device| {
        assert_close(
            &result(kernel.run(device, [floats(&[2, 2], &[1., 2., 3., 4.])])),
            &[4., 22., 103., 74.],
        )
    });
}

#[test]
fn a_layer_is_painted_from_points() {
    let mut paint = pipeline(
        "#runover attribute\n#bind point P float2\n#bind layer &!canvas float val=-1\n@KERNEL { @canvas.setIndex(convert_int2(@P), @elemnum); }",
    );
    paint.settings.size = Some(Size::from([3, 2]));
    on_each_device(|device| {
        assert_eq!(
            result(paint.run(device, [floats(&[3, 2], &[0., 0., 2., 1., 9., 9.])])),
            [-1., -1., 1., 0., -1., -1.]
        )
    });
}

#[test]
fn groups_get_a_real_launch() {
    let reverse = pipeline(
        "#bind point &a
        __attribute__((reqd_work_group_size(4, 1, 1)))
        @KERNEL {
            local float shared[4];
            shared[get_local_id(0)] = @a((@elemnum + 4) % 8);
            barrier(CLK_LOCAL_MEM_FENCE);
            if (@elemnum == 7) return;
            @a = shared[3 - get_local_id(0)];
        }",
    );
    on_each_device(|device| {
        assert_eq!(
            result(reverse.run(device, [floats(&[8], &[0., 1., 2., 3., 4., 5., 6., 7.])])),
            [7., 6., 5., 4., 3., 2., 1., 7.]
        );
    });
}

#[test]
fn numbers_that_a_kernel_skips_keep_every_bit() {
    let first = |kind: &str| {
        pipeline(&format!(
            "#bind point &a {kind}\n@KERNEL {{ if (@elemnum == 0) @a += 1; }}"
        ))
    };
    on_each_device(|device| {
        if has_fp64(device) {
            assert_eq!(
                result(
                    first("float").run(device, [Data::from_slice(&[2], &[1.0, 0.1f64]).unwrap()])
                ),
                [2.0, 0.1]
            );
            assert_eq!(
                result(
                    first("float").run(device, [Data::from_slice(&[2], &[1, 16_777_217]).unwrap()])
                ),
                [2.0, 16_777_217.0]
            );
        }
        assert_eq!(
            result(first("int").run(device, [Data::from_slice(&[2], &[255u8, 7]).unwrap()])),
            [256.0, 7.0]
        );
        assert_eq!(
            result(first("half").run(device, [floats(&[2], &[1.0, 0.5])])),
            [2.0, 0.5]
        );
    });
}

#[test]
fn precision_64_widens_fpreal_and_exint() {
    let mut options = KernelOptions::default();
    options.precision = Some(kernbind::Precision::Double);
    let source = "#bind point &a fpreal\n#bind point &!n exint\n#bind parm by fpreal val=1e-12\n@KERNEL { @a += @by + 0.1; @n = (exint)1 << 40; }";
    let wide = Pipeline::from(Kernel::with_options("wide.cl", source, &options).unwrap());
    on_each_device(|device| {
        if !has_fp64(device) {
            return;
        }
        let results = wide.run(device, [floats(&[1], &[1.0])]).unwrap();
        assert_eq!(
            (numbers(&results, "a"), numbers(&results, "n")),
            (vec![1.0 + (1e-12 + 0.1)], vec![2f64.powi(40)])
        );
        assert_eq!(results.get("n").unwrap().scalar().unwrap(), Scalar::I64);
    });
}

#[test]
fn ramps_and_details_come_from_parameters() {
    let mut kernel = pipeline(
        "#bind point &a float3\n#bind ramp r float3\n#bind detail list int[]\n#bind detail m float9\n@KERNEL { @a = @r(@a.x) + @list[1] * @list.entries + @m[8]; }",
    );
    kernel
        .set("r", "0:0,0.3:1,2,3,1:0")
        .unwrap()
        .set("list", "5,10,0")
        .unwrap()
        .set("m", "0,0,0,0,0,0,0,0,100")
        .unwrap();
    on_each_device(|device| {
        assert_close(
            &result(kernel.run(device, [floats(&[2, 3], &[0.3, 0., 0., 0.65, 0., 0.])])),
            &[131., 132., 133., 130.5, 131., 131.5],
        );
    });
}

#[test]
fn printf_still_runs() {
    let talking =
        pipeline("#bind point &a\n@KERNEL { printf(\"element %d\\n\", @elemnum); @a += 1; }");
    on_each_device(|device| assert_eq!(result(talking.run(device, [floats(&[1], &[1.0])])), [2.0]));
}

/// Some drivers' own forms of these go wrong.
#[test]
fn vector_functions_take_extreme_values() {
    const FROM_DOUBLES: &str = "convert_float3(normalize(convert_double3(@P)))";
    let (huge, root) = (1e30, 0.5f64.sqrt());
    let (small, endless) = (1e-3f64, f64::INFINITY);
    for (call, given, expected) in [
        ("normalize(@P)", [0.0; 3], [0.0; 3]),
        ("normalize(@P)", [huge, 0.0, -huge], [root, 0.0, -root]),
        ("normalize(@P)", [0.0, 1e-30, 0.0], [0.0, 1.0, 0.0]),
        ("normalize(@P)", [2.0, -endless, 0.0], [0.0, -1.0, 0.0]),
        ("normalize(@P)", [endless, 2.0, endless], [root, 0.0, root]),
        ("normalize(@P.x)", [0.0; 3], [0.0; 3]),
        ("normalize(@P.x)", [-endless, 0.0, 0.0], [-1.0; 3]),
        ("normalize(@P.xy).xyx", [0.0; 3], [0.0; 3]),
        ("normalize(@P.xyzz).xyz", [0.0; 3], [0.0; 3]),
        ("fast_normalize(@P)", [0.0; 3], [0.0; 3]),
        (FROM_DOUBLES, [0.0; 3], [0.0; 3]),
        (FROM_DOUBLES, [2.0, -endless, 0.0], [0.0, -1.0, 0.0]),
        ("length(@P) / 1e30f", [huge, 0.0, -huge], [2.0 * root; 3]),
        ("length(@P) * 1e30f", [0.0, 1e-30, 0.0], [1.0; 3]),
        ("1 / length(@P)", [2.0, -endless, 0.0], [0.0; 3]),
        ("distance(@P, -@P) / 1e30f", [huge, 0.0, 0.0], [2.0; 3]),
        ("sin(@P).x", [small, huge, 0.0], [small.sin(); 3]),
        ("sincos(@P, &out).x", [small, huge, 0.0], [small.sin(); 3]),
        ("cos(@P.xyzz).x", [small, huge, 0.0], [small.cos(); 3]),
        ("tan(@P.xyxyxyxy).s0", [small, huge, 0.0], [small.tan(); 3]),
    ] {
        on_each_device(|device| {
            if call == FROM_DOUBLES && !has_fp64(device) {
                return;
            }
            let mut steps = pipeline(&format!(
                "#bind point &P float3\n@KERNEL {{ float3 out; @P = {call}; }}"
            ));
            for code in [Code::Optimised, Code::Plain] {
                println!("{call} of {given:?}, {code:?}");
                code.choose_for(device, &mut steps);
                assert_close(
                    &result(steps.run(device, [floats(&[1, 3], &given)])),
                    &expected,
                );
            }
        });
    }
}
