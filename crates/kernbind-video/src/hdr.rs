//! The static metadata of HDR video, which FFmpeg gives as side data.

use sys::*;

use crate::ffmpeg::sys;

/// The display that a video was graded on.
pub struct MasteringDisplay {
    /// The x and y of red, green, blue and white.
    pub chromaticities: [[f64; 2]; 4],
    /// The least and greatest luminance.
    pub nits: [f64; 2],
}

impl MasteringDisplay {
    /// Reads an `AVMasteringDisplayMetadata`, if it is complete: ten fractions, and then two flags.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let fields: [[i32; 2]; 11] = bytemuck::try_pod_read_unaligned(bytes.get(..88)?).ok()?;
        let value = |index: usize| f64::from(fields[index][0]) / f64::from(fields[index][1]);
        (!fields[10].contains(&0)).then(|| Self {
            chromaticities: [0, 2, 4, 6].map(|index| [value(index), value(index + 1)]),
            nits: [value(8), value(9)],
        })
    }
}

/// Reads an `AVContentLightMetadata`: the nits of the brightest pixel, and of the brightest frame on average.
pub fn light_levels(bytes: &[u8]) -> Option<[u32; 2]> {
    bytemuck::try_pod_read_unaligned(bytes.get(..8)?).ok()
}

/// Whether side data of this `kind` is false of anything but HDR.
pub fn is_metadata(kind: AVPacketSideDataType) -> bool {
    matches!(
        kind,
        AV_PKT_DATA_MASTERING_DISPLAY_METADATA | AV_PKT_DATA_CONTENT_LIGHT_LEVEL
    )
}

/// The brightest pixel's light, or else the mastering display's, where that is credible.
pub fn peak_nits(side_data: &[(AVPacketSideDataType, Vec<u8>)]) -> Option<u32> {
    let find = |wanted| Some(&side_data.iter().find(|(kind, _)| *kind == wanted)?.1[..]);
    let content = find(AV_PKT_DATA_CONTENT_LIGHT_LEVEL).and_then(light_levels);
    let display = find(AV_PKT_DATA_MASTERING_DISPLAY_METADATA).and_then(MasteringDisplay::read);
    let stated = [
        content.map(|[brightest, _]| brightest),
        display.map(|display| display.nits[1] as u32),
    ];
    stated
        .into_iter()
        .flatten()
        .find(|nits| (100..=10_000).contains(nits))
}
