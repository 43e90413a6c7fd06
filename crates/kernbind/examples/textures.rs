//! A texture array: inverted by one dispatch, and made grey by the next, with no copy between them.
//!
//!     cargo run -p kernbind --example textures [DEVICE]

use kernbind::{Device, Program, ProgramOptions, TextureBuffer, TextureFormat};

fn main() -> kernbind::Result<()> {
    let device = Device::select(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    let (size, format) = ([101, 67, 3], TextureFormat::Rgba8Unorm);
    let orange = vec![[255u8, 120, 0, 255]; size.iter().product()];
    for (file, source) in [
        ("textures.fx", include_str!("shaders/textures.fx")),
        ("textures.cl", include_str!("shaders/textures.cl")),
    ] {
        let mut texture = TextureBuffer::from_slice(size, format, &orange)?;
        for entry in ["invert", "grey"] {
            let mut options = ProgramOptions::default();
            options.entry = Some(entry.to_owned());
            let mut program = Program::with_options(&device, file, source, &options)?;
            let output = TextureBuffer::zeroed(size, format)?;
            program.bind("Input", &texture)?.bind("Output", &output)?;
            let groups = [0, 1, 2].map(|axis| size[axis].div_ceil(program.group_size()[axis]));
            // SAFETY: the programs touch only textures, which are guarded.
            unsafe { program.dispatch(groups)? };
            texture = output;
        }
        println!(
            "{file}: {:?} became {:?}",
            orange[0],
            texture.read::<[u8; 4]>()?[0]
        );
    }
    Ok(())
}
