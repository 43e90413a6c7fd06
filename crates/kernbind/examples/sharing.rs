//! A shader fills a texture, an OpenCL C kernel draws a box on it, and a second shader reads it.
//! On a GPU the texture never leaves the card.
//!
//!     cargo run -p kernbind --example sharing [DEVICE [PICTURE]]

use kernbind::{Device, Language, Program, TextureBuffer, TextureFormat};

fn main() -> kernbind::Result<()> {
    let device = Device::select(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    let mut gradient = Program::new(
        &device,
        Language::Hlsl,
        include_str!("shaders/gradient.hlsl"),
    )?;
    let mut draw_box = Program::new(&device, Language::OpenCl, include_str!("shaders/box.cl"))?;
    let mut negative = Program::new(
        &device,
        Language::Hlsl,
        include_str!("shaders/negative.hlsl"),
    )?;
    let picture = TextureBuffer::zeroed([256, 256], TextureFormat::Rgba8Unorm)?;
    let result = TextureBuffer::zeroed([256, 256], TextureFormat::Rgba8Unorm)?;

    // SAFETY: the programs touch only textures, which are guarded.
    unsafe {
        gradient.bind("Output", &picture)?.dispatch([16, 16, 1])?;
        {
            let shared = picture.share(draw_box.device())?;
            draw_box
                .bind("picture", &shared)?
                .set("corners", [40, 60, 200, 180])?;
            draw_box.dispatch([256, 256, 1])?;
        }
        negative
            .bind("Input", &picture)?
            .bind("Output", &result)?
            .dispatch([16, 16, 1])?;
    }

    let counters = gradient.device().counters() + draw_box.device().counters();
    println!(
        "From {} to {} and back, {} bytes left the device.",
        gradient.device(),
        draw_box.device(),
        counters.downloaded_bytes
    );
    std::env::args()
        .nth(2)
        .map_or(Ok(()), |path| result.to_data()?.write(path))
}
