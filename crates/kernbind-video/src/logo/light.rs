//! Says an sRGB colour in a video's primaries and transfer curve.

use kernbind_types::{Color, Primaries, Transfer};

/// The brightness of graphics white in HDR (ITU-R BT.2408), in nits.
const WHITE: f64 = 203.0;

/// The display that HLG is judged on: its peak in nits, and its system gamma.
const HLG_PEAK: f64 = 1000.0;
const HLG_GAMMA: f64 = 1.2;

const TO_BT2020: [[f64; 3]; 3] = [
    [0.627_404, 0.329_283, 0.043_313],
    [0.069_097, 0.919_541, 0.011_362],
    [0.016_391, 0.088_013, 0.895_596],
];
const TO_P3: [[f64; 3]; 3] = [
    [0.822_462, 0.177_538, 0.0],
    [0.033_194, 0.966_806, 0.0],
    [0.017_083, 0.072_397, 0.910_520],
];

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn decode_srgb(value: f64) -> f64 {
    if value <= 0.04045 {
        value / 12.92
    } else {
        ((value + 0.055) / 1.055).powf(2.4)
    }
}

fn encode_srgb(light: f64) -> f64 {
    if light <= 0.003_130_8 {
        light * 12.92
    } else {
        1.055 * light.powf(1.0 / 2.4) - 0.055
    }
}

fn encode_pq(nits: f64) -> f64 {
    let power = (nits / 10_000.0).powf(2610.0 / 16384.0);
    ((3424.0 + 77216.0 * power) / (4096.0 + 76544.0 * power)).powf(2523.0 / 32.0)
}

fn encode_hlg(scene: f64) -> f64 {
    if scene <= 1.0 / 12.0 {
        (3.0 * scene).sqrt()
    } else {
        0.178_832_77 * (12.0 * scene - 0.284_668_92).ln() + 0.559_910_73
    }
}

/// The non-linear red, green and blue that show `srgb` in a video of `color`.
pub fn encode(srgb: [f64; 3], color: &Color) -> [f64; 3] {
    let convert = |rows: [[f64; 3]; 3]| rows.map(|row| dot(row, srgb.map(decode_srgb)));
    let light = match color.primaries {
        Primaries::Bt709 if color.transfer == Transfer::Standard => return srgb,
        Primaries::Bt709 => srgb.map(decode_srgb),
        Primaries::Bt2020 => convert(TO_BT2020),
        Primaries::P3 => convert(TO_P3),
    };
    match color.transfer {
        Transfer::Standard => light.map(encode_srgb),
        Transfer::Pq => light.map(|channel| encode_pq(channel * WHITE)),
        Transfer::Hlg => {
            // HLG encodes the scene's light, so undo what the display will do to its luminance.
            let shown = light.map(|channel| channel * WHITE / HLG_PEAK);
            let luminance = dot([0.2627, 0.6780, 0.0593], shown).max(1e-12);
            shown.map(|channel| encode_hlg(channel * luminance.powf(1.0 / HLG_GAMMA - 1.0)))
        }
    }
}
