//! The parts of the public API that only Rust programs use, called as they would be.

use kernbind::{
    Cancel, Class, Data, Depth, Device, ErrorKind, Kernel, KernelOptions, Pipeline, Precision,
    Range, Result, Runner, Scalar, WriteOptions, internal,
};

const SCALE: &str = "#bind point &x float\n#bind parm gain float\n@KERNEL { @x *= @gain; }";

#[test]
fn what_users_hold_can_go_to_other_threads() {
    fn shareable<T: Send + Sync + std::fmt::Debug>() {}
    shareable::<(
        Data,
        Device,
        Kernel,
        Pipeline,
        Runner,
        kernbind::Results,
        kernbind::Error,
    )>();
    shareable::<(kernbind::Job, kernbind::DispatchJob, kernbind::Program)>();
    shareable::<(kernbind::StructuredBuffer<f32>, kernbind::TextureBuffer)>();
}

#[test]
fn a_runner_plans_once_for_meshes_that_are_made_in_memory() -> Result<()> {
    let (runner, mut pipeline) = (Runner::new(), Pipeline::from(Kernel::new(SCALE)?));
    let mut mesh = Data::from_slice(&[3, 3], &[0f32; 9])?.into_mesh(vec![0, 3], vec![0, 1, 2])?;
    mesh.insert(
        "x",
        Class::Point,
        Data::from_slice(&[3], &[1f32, 2.0, 3.0])?,
    )?;
    for device in Device::all() {
        let inputs = [mesh.copy_to(Some(&device))?];
        for gain in [2.0, 5.0] {
            let results = runner.run(
                pipeline.set("gain", gain)?,
                &device,
                &inputs,
                &Cancel::default(),
            )?;
            let x = results.mesh().unwrap().get("x")?;
            assert_eq!(x.to_vec::<f32>()?, [gain, 2.0 * gain, 3.0 * gain]);
            assert_eq!(
                (x.device().as_ref(), x.scalar()?),
                (Some(&device), Scalar::F32)
            );
            assert_eq!(results.stats().seconds.compile == 0.0, gain == 5.0);
        }
    }
    Ok(())
}

#[test]
fn write_options_set_a_pictures_depth_and_range() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("heights.png");
    let mut options = WriteOptions::default();
    (options.depth, options.range) = (Some(Depth::Sixteen), Some("10,15".parse()?));
    assert_eq!(options.range, Some(Range::Between(10.0, 15.0)));
    let heights = Data::from_slice(&[1, 3], &[10f32, 11.0, 15.0])?.into_image()?;
    heights.write_with(&path, &options)?;
    assert_eq!(Data::read(path)?.to_vec::<u16>()?, [0, 65535 / 5, 65535]);
    assert_eq!("9".parse::<Depth>().unwrap_err().kind(), ErrorKind::Usage);
    Ok(())
}

#[test]
fn a_pickle_keeps_everything_and_is_for_its_own_version() -> Result<()> {
    let mut options = KernelOptions::default();
    options.precision = Some(Precision::Double);
    options.bind.push("#bind parm gain float val=3".to_owned());
    let mut pipeline = Pipeline::from(Kernel::with_options("scale.cl", SCALE, &options)?);
    pipeline.settings.size = Some([7, 5].into());
    let pickle = internal::pickle(&pipeline)?;
    assert_eq!(internal::unpickle(&pickle)?, pipeline);
    let error = internal::unpickle(&format!("9{pickle}")).unwrap_err();
    assert!(
        error.to_string().contains("pickled by kernbind 9"),
        "{error}"
    );
    Ok(())
}
