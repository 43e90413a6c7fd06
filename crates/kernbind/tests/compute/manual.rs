//! The Rust in docs/direct3d.md, word for word.

use kernbind::{Language, Program, Result, StructuredBuffer, TextureBuffer, TextureFormat};

use crate::fixture::shader_devices;

#[test]
#[rustfmt::skip]
#[expect(clippy::undocumented_unsafe_blocks, reason = "HLSL's accesses are all guarded")]
fn the_first_example_scales_its_vectors() -> Result<()> {
    let page = include_str!("../../../../docs/direct3d.md");
    let shader = page.split("```").find_map(|block| block.strip_prefix("hlsl"));
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    std::fs::write(folder.join("scale.fx"), shader.unwrap()).unwrap();
    for device in shader_devices() {
        let mut program = Program::open(&device, folder.join("scale.fx"))?;
        let input = StructuredBuffer::from_slice(&[[1.0f32, 2.0, 3.0]; 1000])?;
        let output = StructuredBuffer::<[f32; 3]>::zeroed(1000)?;
        program.bind("Input", &input)?.bind("Output", &output)?.set("Gain", 2)?;
        unsafe { program.dispatch([16, 1, 1])? };
        assert_eq!(output.read()?, [[2.0, 4.0, 6.0]; 1000]);
    }
    Ok(())
}

#[test]
#[rustfmt::skip]
fn the_shared_picture_gets_its_box() -> Result<()> {
    for device in shader_devices() {
        let hlsl = |source| Program::new(&device, Language::Hlsl, source);
        let mut gradient = hlsl(include_str!("../../examples/shaders/gradient.hlsl"))?;
        let mut negative = hlsl(include_str!("../../examples/shaders/negative.hlsl"))?;
        let source = include_str!("../../examples/shaders/box.cl");
        let mut draw_box = Program::new(&device, Language::OpenCl, source)?;
        let texture = || TextureBuffer::zeroed([256, 256], TextureFormat::Rgba8Unorm);
        let (picture, result) = (texture()?, texture()?);
        draw_box.set("corners", [1, 0, 9, 9])?;
        negative.bind("Output", &result)?;
        // SAFETY: the programs touch only textures, which are guarded.
        unsafe {
            gradient.bind("Output", &picture)?.dispatch([16, 16, 1])?;       // HLSL
            {
                let shared = picture.share(draw_box.device())?;              // acquire
                draw_box.bind("picture", &shared)?.dispatch([256, 256, 1])?; // OpenCL C
            }                                                                // release
            negative.bind("Input", &picture)?.dispatch([16, 16, 1])?;        // HLSL
        }
        assert_eq!(result.read::<[u8; 4]>()?[..2], [[255, 255, 204, 255], [0, 0, 0, 255]]);
    }
    Ok(())
}
