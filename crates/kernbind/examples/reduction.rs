//! Group-shared memory and constants: a million numbers, added up in three dispatches.
//!
//!     cargo run -p kernbind --example reduction [DEVICE]

use kernbind::{Device, Language, Program, StructuredBuffer};

fn main() -> kernbind::Result<()> {
    let device = Device::select(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    for (language, source) in [
        (Language::Hlsl, include_str!("shaders/reduction.fx")),
        (Language::OpenCl, include_str!("shaders/reduction.cl")),
    ] {
        let mut program = Program::new(&device, language, source)?;
        let mut numbers = StructuredBuffer::from_slice(&vec![0.5f32; 1_000_000])?;
        while numbers.len() > 1 {
            let sums = StructuredBuffer::zeroed(numbers.len().div_ceil(256))?;
            program.bind("Input", &numbers)?.bind("Sums", &sums)?;
            program.set("Count", numbers.len())?.set("Scale", 1)?;
            // SAFETY: the programs read `Count` numbers, and write one sum for each group.
            unsafe { program.dispatch([sums.len(), 1, 1])? };
            numbers = sums;
        }
        println!(
            "{language:?} on {}: a million halves make {}",
            program.device(),
            numbers.read()?[0]
        );
    }
    Ok(())
}
