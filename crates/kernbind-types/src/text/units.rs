//! Amounts, for people.

/// A count of bytes in the largest unit that it fills.
pub fn bytes(count: u64) -> String {
    bytesize::ByteSize(count).display().iec().to_string()
}

/// A count of bytes such as `4096`, `16KiB`, `2 G` or `64MB`. A letter alone is a power of 1024.
pub fn parse_bytes(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = &text[number.len()..];
    let scale = match (1..)
        .zip(['k', 'm', 'g', 't'])
        .find_map(|(power, prefix)| Some((power, unit.strip_prefix(prefix)?)))
    {
        Some((power, "" | "ib")) => 1024u64.pow(power),
        Some((power, "b")) => 1000u64.pow(power),
        None if matches!(unit, "" | "b") => 1,
        _ => return None,
    };
    let bytes = number.trim().parse::<f64>().ok()? * scale as f64;
    (0.0..=i64::MAX as f64)
        .contains(&bytes)
        .then_some(bytes as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let good = [
            ("4096", 4096),
            ("16KiB", 16 << 10),
            ("2 G", 2 << 30),
            ("1.5MiB", 3 << 19),
            ("64MB", 64_000_000),
        ];
        for (text, bytes) in good {
            assert_eq!(parse_bytes(text), Some(bytes), "{text}");
        }
        for text in ["", "MiB", "-1", "3 apples", "1e30", "nan", "4KiBs"] {
            assert_eq!(parse_bytes(text), None, "{text}");
        }
    }
}
