//! A raw buffer: every thread of `Dispatch(5, 3, 2)` stores its four system values.
//!
//!     cargo run -p kernbind --example thread_ids [DEVICE]

use kernbind::{Device, Language, Program, RawBuffer};

fn main() -> kernbind::Result<()> {
    let device = Device::select(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    for (language, source) in [
        (Language::Hlsl, include_str!("shaders/thread_ids.fx")),
        (Language::OpenCl, include_str!("shaders/thread_ids.cl")),
    ] {
        let mut program = Program::new(&device, language, source)?;
        let output = RawBuffer::zeroed(5 * 3 * 2 * 10 * 8 * 3 * size_of::<[u32; 10]>());
        program.bind("Output", &output)?;
        // SAFETY: the buffer has a record for each thread.
        unsafe { program.dispatch([5, 3, 2])? };

        println!("{language:?} on {}", program.device());
        for record in output.read::<[u32; 10]>()?.iter().step_by(2399) {
            let (group, in_group, in_dispatch) = (&record[0..3], &record[3..6], &record[6..9]);
            println!(
                "  group {group:?}, thread {in_group:?}, overall {in_dispatch:?}, index {}",
                record[9]
            );
        }
    }
    Ok(())
}
