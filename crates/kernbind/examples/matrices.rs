//! A structured buffer: 500 matrices, doubled.
//!
//!     cargo run -p kernbind --example matrices [DEVICE]

use kernbind::{Device, Language, Program, StructuredBuffer};

type Matrix = [[f32; 4]; 4];

fn main() -> kernbind::Result<()> {
    let device = Device::select(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    let matrices: Vec<Matrix> = (0..500)
        .map(|number| [[number as f32, 1.0, 2.0, 3.0]; 4])
        .collect();
    for (language, source) in [
        (Language::Hlsl, include_str!("shaders/matrices.fx")),
        (Language::OpenCl, include_str!("shaders/matrices.cl")),
    ] {
        let mut program = Program::new(&device, language, source)?;
        let input = StructuredBuffer::from_slice(&matrices)?;
        let output = StructuredBuffer::<Matrix>::zeroed(500)?;
        program.bind("Input", &input)?.bind("Output", &output)?;
        // SAFETY: each buffer has a matrix for each of the group's 500 threads.
        unsafe { program.dispatch([1, 1, 1])? };
        println!(
            "{language:?} on {}: {:?} became {:?}",
            program.device(),
            matrices[499][0],
            output.read()?[499][0]
        );
    }
    Ok(())
}
