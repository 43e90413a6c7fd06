//! Compressed streams that are made on all cores.
//!
//! Deflate is a series of blocks. Pieces that are compressed apart can be joined, if each ends on
//! a whole byte and only the very last block is marked as final.

use std::io::{self, Write};

use flate2::{Compress, Compression, Crc, FlushCompress};

use crate::parallel;

/// About this many bytes are given to a thread at a time.
pub const PIECE_BYTES: usize = 1 << 20;

const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_FINAL_BLOCK: [u8; 5] = [1, 0, 0, 0xff, 0xff];
const ADLER_MODULUS: u64 = 65_521;

/// Writes `bytes` as one gzip member, since many readers stop after the first.
pub fn gzip(output: &mut dyn Write, bytes: &[u8]) -> io::Result<()> {
    let pieces = parallel::map(bytes.chunks(PIECE_BYTES), |piece| -> io::Result<_> {
        let mut checksum = Crc::new();
        checksum.update(piece);
        Ok((pack(piece)?, checksum))
    });
    output.write_all(&GZIP_HEADER)?;
    let mut total = Crc::new();
    for piece in pieces {
        let (blocks, checksum) = piece?;
        output.write_all(&blocks)?;
        total.combine(&checksum);
    }
    output.write_all(&EMPTY_FINAL_BLOCK)?;
    output.write_all(&total.sum().to_le_bytes())?;
    output.write_all(&(bytes.len() as u32).to_le_bytes())
}

/// Blocks that end on a whole byte, none of them final.
///
/// `flate2`'s writers are no use here: they leave a flush unfinished if it fills their buffer.
fn pack(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut packer = Compress::new(Compression::fast(), false);
    let mut blocks = Vec::new();
    // A flush is complete once it leaves room to spare.
    while blocks.len() == blocks.capacity() || packer.total_in() < bytes.len() as u64 {
        blocks.reserve(bytes.len() + bytes.len() / 4 + 64);
        let rest = &bytes[packer.total_in() as usize..];
        packer.compress_vec(rest, &mut blocks, FlushCompress::Sync)?;
    }
    blocks.shrink_to_fit();
    Ok(blocks)
}

/// The parts of a zlib stream that holds what `filter` makes of each of `strips`.
///
/// This is `fdeflate`, which suits only the small differences of filtered pixels, but is several
/// times as fast on them as zlib's fastest level. It cannot leave a stream open, so [`Piece::of`]
/// reopens each.
pub fn zlib<Strip>(
    strips: impl ExactSizeIterator<Item = Strip> + Send,
    filter: impl Fn(Strip) -> Vec<u8> + Sync,
) -> Vec<Vec<u8>> {
    let pieces = parallel::map(strips, |strip| Piece::of(&filter(strip)));
    // Adler-32 is one plus the sum of the bytes, and the sum of all such sums along the way.
    let [mut low, mut high] = [1, 0];
    for Piece {
        length, checksum, ..
    } in &pieces
    {
        let so_far = low + ADLER_MODULUS - 1;
        high = (high + u64::from(checksum >> 16) + length * so_far) % ADLER_MODULUS;
        low = (so_far + u64::from(checksum & 0xffff)) % ADLER_MODULUS;
    }
    let end = [
        &EMPTY_FINAL_BLOCK[..],
        &((high << 16 | low) as u32).to_be_bytes(),
    ]
    .concat();
    let blocks = pieces.into_iter().map(|piece| piece.blocks);
    [ZLIB_HEADER.to_vec()]
        .into_iter()
        .chain(blocks)
        .chain([end])
        .collect()
}

/// Blocks that end on a whole byte, none of them final, and what they unpack to.
struct Piece {
    blocks: Vec<u8>,
    length: u64,
    checksum: u32,
}

impl Piece {
    fn of(bytes: &[u8]) -> Self {
        let stream = fdeflate::compress_to_vec(bytes);
        let (block, checksum) = stream[ZLIB_HEADER.len()..]
            .split_last_chunk()
            .expect("a zlib stream ends in its checksum");
        let mut blocks = Vec::with_capacity(block.len() + EMPTY_FINAL_BLOCK.len());
        if block.len() < bytes.len() {
            // It is a single, final block, and its last code ends in a 1; Cargo.toml pins that.
            // An empty stored block then fills the byte. Its header is three zero bits.
            blocks.extend(block);
            blocks[0] &= !1;
            let has_room = block[block.len() - 1].leading_zeros() >= 3;
            blocks.extend(&[0, 0, 0, 0xff, 0xff][has_room.into()..]);
        } else {
            for stored in bytes.chunks(u16::MAX.into()) {
                let length = stored.len() as u16;
                blocks.push(0);
                blocks.extend([length, !length].map(u16::to_le_bytes).as_flattened());
                blocks.extend(stored);
            }
        }
        Self {
            blocks,
            length: bytes.len() as u64,
            checksum: u32::from_be_bytes(*checksum),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn pieces_join_wherever_in_a_byte_they_end() {
        let rng = &mut fastrand::Rng::with_seed(0);
        let mut piece = |length, spread| (0..length).map(|_| rng.u8(..=spread)).collect::<Vec<_>>();
        let mut pieces: Vec<_> = (1000..1100).map(|length| piece(length, 3)).collect();
        pieces.extend([
            piece(0, 0),
            piece(70_000, 0),
            piece(140_000, 255),
            piece(1, 9),
        ]);
        let stream = zlib(pieces.iter(), Vec::clone).concat();
        let mut unpacked = Vec::new();
        flate2::read::ZlibDecoder::new(&stream[..])
            .read_to_end(&mut unpacked)
            .unwrap();
        assert!(unpacked == pieces.concat());
        assert!(stream.len() < 210_000);
    }

    #[test]
    fn gzip_is_one_member() {
        let rng = &mut fastrand::Rng::with_seed(0);
        for (length, spread) in [(0, 0), (2 * PIECE_BYTES + 7, 255), (3 * PIECE_BYTES, 40)] {
            let bytes: Vec<u8> = (0..length).map(|_| rng.u8(..=spread)).collect();
            let (mut stream, mut unpacked) = (Vec::new(), Vec::new());
            gzip(&mut stream, &bytes).unwrap();
            flate2::read::GzDecoder::new(&stream[..])
                .read_to_end(&mut unpacked)
                .unwrap();
            assert!(unpacked == bytes);
        }
    }
}
