//! The four compression codecs, in the framings that Kafka's clients write.

use std::io::{Read, Write};

use super::{Cursor, Malformed};

/// A batch that inflates past this is reported instead of read.
pub const MAX_INFLATED_BYTES: usize = 128 << 20;

const TOO_LARGE: Malformed = Malformed("it inflates past the limit of 128 MiB");
const UNDECODABLE: Malformed = Malformed("it does not decompress");
const XERIAL_HEADER: &[u8; 16] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const LZ4_MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Codec {
    #[default]
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

impl Codec {
    /// In the order of their ids.
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    pub fn name(self) -> &'static str {
        ["none", "gzip", "snappy", "lz4", "zstd"][self as usize]
    }

    /// Appends `plain` to `out`, framed as the Java client frames it.
    pub(super) fn deflate(self, plain: &[u8], out: &mut Vec<u8>) -> std::io::Result<()> {
        match self {
            Self::None => out.extend_from_slice(plain),
            Self::Gzip => flate2::write::GzEncoder::new(out, flate2::Compression::default())
                .write_all(plain)?,
            Self::Snappy => {
                out.extend_from_slice(XERIAL_HEADER);
                for block in plain.chunks(32 << 10) {
                    let block = snap::raw::Encoder::new().compress_vec(block)?;
                    out.extend((block.len() as u32).to_be_bytes());
                    out.extend(block);
                }
            }
            Self::Lz4 => {
                let mut frame = lz4::EncoderBuilder::new()
                    .block_size(lz4::BlockSize::Max64KB)
                    .block_mode(lz4::BlockMode::Independent)
                    .block_checksum(lz4::liblz4::BlockChecksum::NoBlockChecksum)
                    .checksum(lz4::ContentChecksum::NoChecksum)
                    .build(out)?;
                frame.write_all(plain)?;
                frame.finish().1?;
            }
            Self::Zstd => zstd::stream::copy_encode(plain, out, 3)?,
        }
        Ok(())
    }
}

/// Contexts and buffers, reused from batch to batch.
#[derive(Default)]
pub struct Decompressor {
    output: Output,
    gzip: Option<libdeflater::Decompressor>,
    zstd: Option<zstd::zstd_safe::DCtx<'static>>,
    /// Where magic 0 and 1 messages are re-encoded.
    pub(super) transcoded: Vec<u8>,
}

impl Decompressor {
    #[inline]
    pub fn inflate<'a>(&'a mut self, codec: Codec, input: &'a [u8]) -> Result<&'a [u8], Malformed> {
        // The cleaner keeps the codec bits on a batch that it empties.
        if codec == Codec::None || input.is_empty() {
            return Ok(input);
        }
        self.decompress(codec, input)
    }

    fn decompress(&mut self, codec: Codec, input: &[u8]) -> Result<&[u8], Malformed> {
        self.output.filled = 0;
        match codec {
            Codec::Gzip => self.gzip(input),
            Codec::Snappy => self.snappy(input),
            Codec::Lz4 => self.lz4(input),
            _ => self.zstd(input),
        }?;
        Ok(&self.output.bytes[..self.output.filled])
    }

    fn gzip(&mut self, input: &[u8]) -> Result<(), Malformed> {
        // libdeflate is the faster, but reads one member only. The trailer is the last member's: if it fits, that was all.
        let mut trailer = Cursor(&input[input.len().saturating_sub(8)..]);
        let (crc, size) = (
            u32::from_le_bytes(trailer.array()?),
            u32::from_le_bytes(trailer.array()?) as usize,
        );
        if size > 0
            && size <= MAX_INFLATED_BYTES
            && memchr::memmem::find(input, &crc.to_le_bytes()) == Some(input.len() - 8)
        {
            let room = self.output.room(size)?;
            if self
                .gzip
                .get_or_insert_default()
                .gzip_decompress(input, room)
                == Ok(size)
                && crc32fast::hash(&room[..size]) == crc
            {
                self.output.filled = size;
                return Ok(());
            }
        }
        let mut members = flate2::bufread::MultiGzDecoder::new(input);
        loop {
            match members
                .read(self.output.room(1)?)
                .map_err(|_| UNDECODABLE)?
            {
                0 => return Ok(()),
                size => self.output.filled += size,
            }
        }
    }

    /// Java frames its blocks as xerial does; librdkafka writes one bare block.
    fn snappy(&mut self, input: &[u8]) -> Result<(), Malformed> {
        let is_framed = |bytes: &[u8]| bytes.starts_with(&XERIAL_HEADER[..8]);
        if !is_framed(input) {
            return self.snappy_block(input);
        }
        let mut cursor = Cursor(input);
        while !cursor.is_empty() {
            if is_framed(cursor.0) {
                cursor.take(XERIAL_HEADER.len())?;
            } else {
                let length = cursor.u32()?;
                self.snappy_block(cursor.take(length as usize)?)?;
            }
        }
        Ok(())
    }

    fn snappy_block(&mut self, block: &[u8]) -> Result<(), Malformed> {
        let room = self
            .output
            .room(snap::raw::decompress_len(block).map_err(|_| UNDECODABLE)?)?;
        self.output.filled += snap::raw::Decoder::new()
            .decompress(block, room)
            .map_err(|_| UNDECODABLE)?;
        Ok(())
    }

    /// Walks the frame here, skipping its checksums: the batch's CRC covers it, and magic 0 got the header's wrong.
    fn lz4(&mut self, input: &[u8]) -> Result<(), Malformed> {
        let mut cursor = Cursor(input);
        if cursor.array()? != LZ4_MAGIC {
            return Err(UNDECODABLE);
        }
        let (flags, max_block) = (cursor.u8()?, 1usize << (8 + 2 * (cursor.u8()? >> 4 & 7)));
        let size_if = |bit: u8, size: usize| if flags & 1 << bit == 0 { 0 } else { size };
        let (content_size, block_checksum) = (size_if(3, 8), size_if(4, 4));
        cursor.take(content_size + 1)?;
        loop {
            let word = u32::from_le_bytes(cursor.array()?);
            if word == 0 {
                return Ok(());
            }
            let block = cursor.take((word & i32::MAX as u32) as usize)?;
            let room = self.output.room(max_block.max(block.len()))?;
            self.output.filled += if word >> 31 == 1 {
                room[..block.len()].copy_from_slice(block);
                block.len()
            } else {
                let most = Some(room.len() as i32);
                lz4::block::decompress_to_buffer(block, most, room).map_err(|_| UNDECODABLE)?
            };
            cursor.take(block_checksum)?;
        }
    }

    /// Java's frames do not state their size, so a buffer that proves too small is doubled.
    fn zstd(&mut self, input: &[u8]) -> Result<(), Malformed> {
        use zstd::zstd_safe::{self, zstd_sys::ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall};
        let context = self.zstd.get_or_insert_with(zstd_safe::DCtx::create);
        let mut wanted = 256 << 10;
        loop {
            let room = self.output.room(wanted)?;
            match context.decompress(room, input) {
                Ok(size) => break self.output.filled = size,
                Err(code) if code.wrapping_neg() == ZSTD_error_dstSize_tooSmall as usize => {
                    wanted = room.len() + 1
                }
                Err(_) => return Err(UNDECODABLE),
            }
        }
        Ok(())
    }
}

/// A buffer that keeps its length, so that it is zeroed once and not for each batch.
#[derive(Default)]
struct Output {
    bytes: Vec<u8>,
    filled: usize,
}

impl Output {
    /// The unfilled part, at least `size` long.
    fn room(&mut self, size: usize) -> Result<&mut [u8], Malformed> {
        let needed = self.filled.saturating_add(size);
        if needed > MAX_INFLATED_BYTES {
            return Err(TOO_LARGE);
        }
        if needed > self.bytes.len() {
            self.bytes.resize(needed.next_power_of_two(), 0);
        }
        Ok(&mut self.bytes[self.filled..])
    }
}
