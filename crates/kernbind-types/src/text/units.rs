//! Amounts, for people.

/// A count of bytes in the largest unit that it fills.
pub fn bytes(count: u64) -> String {
    match count.checked_ilog2().unwrap_or(0) / 10 {
        0 => format!("{count} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            format!("{:.1} {unit}", count as f64 / (1u64 << (10 * power)) as f64)
        }
    }
}
