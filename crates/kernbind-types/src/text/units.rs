//! Amounts, for people.

/// A count of bytes in the largest unit that it fills.
pub fn bytes(count: u64) -> String {
    bytesize::ByteSize(count).display().iec().to_string()
}
