//! Batches whose CRC holds, and that are wrong all the same.

use std::fs;

use eos::internals::format::{Batch, BatchBuilder, Codec, HEADER_SIZE, MAX_INFLATED_BYTES, legacy};

use super::log::{Log, NOW, batch, reseal};
use super::{Edit, assert_clean, only};
use crate::support::{data, scratch_copy};

/// The header of a three-record batch, around other bytes.
fn wrapping(codec: Codec, payload: &[u8]) -> Vec<u8> {
    let mut bytes = [&batch(NOW)[..HEADER_SIZE], payload].concat();
    let length = bytes.len() as i32 - 12;
    bytes[8..12].copy_from_slice(&length.to_be_bytes());
    bytes[22] = codec as u8;
    reseal(&mut bytes);
    bytes
}

fn between_sound_batches(middle: Vec<u8>) -> Log {
    Log::of([vec![batch(NOW), middle, batch(NOW)]])
}

#[test]
fn a_batch_that_inflates_past_the_limit_is_a_finding() {
    let frame = zstd::bulk::compress(&vec![0; 1 << 20], 1).unwrap();
    let log = between_sound_batches(wrapping(
        Codec::Zstd,
        &frame.repeat(MAX_INFLATED_BYTES / (1 << 20) + 1),
    ));
    assert!(
        only(log.root(), "error[corrupt-batch]").evidence[0]
            .text
            .contains("128 MiB")
    );
}

#[test]
fn a_batch_that_claims_two_billion_records_is_a_finding() {
    let mut claiming = batch(NOW);
    claiming[57..61].copy_from_slice(&2_000_000_000i32.to_be_bytes());
    reseal(&mut claiming);
    let log = between_sound_batches(claiming);
    let finding = only(log.root(), "error[corrupt-batch]");
    assert!(
        finding.message.contains("offsets 3-5")
            && finding.evidence[0].text.contains("fewer records"),
        "{finding:?}"
    );
}

#[test]
fn several_members_frames_or_headers_in_a_row_are_one_stream() {
    let records = &batch(NOW)[HEADER_SIZE..];
    for codec in [Codec::Gzip, Codec::Snappy, Codec::Zstd] {
        let pack = |bytes: &[u8]| match codec {
            Codec::Gzip => {
                let mut encoder =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                std::io::Write::write_all(&mut encoder, bytes)
                    .and_then(|()| encoder.finish())
                    .unwrap()
            }
            Codec::Snappy => {
                let header = &BatchBuilder::default().codec(codec).build()[HEADER_SIZE..];
                let block = snap::raw::Encoder::new().compress_vec(bytes).unwrap();
                [header, &(block.len() as u32).to_be_bytes(), &block].concat()
            }
            _ => zstd::bulk::compress(bytes, 1).unwrap(),
        };
        assert_clean(
            between_sound_batches(wrapping(
                codec,
                &records.chunks(45).flat_map(pack).collect::<Vec<_>>(),
            ))
            .root(),
        );
        only(
            between_sound_batches(wrapping(codec, &pack(&records[..45]))).root(),
            "error[corrupt-batch]",
        );
    }
}

#[test]
fn the_crcs_inside_an_old_wrapper_are_checked() {
    let copy = scratch_copy(&data("legacy"));
    let files = walkdir::WalkDir::new(copy.path())
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let mut wrappers = 0;
    for file in files.filter(|path| path.extension().is_some_and(|extension| extension == "log")) {
        let (bytes, mut position) = (fs::read(&file).unwrap(), 0);
        for wrapper in Batch::all(&bytes) {
            let place = position..position + wrapper.bytes.len();
            position = place.end;
            if wrapper.header.magic < 2 && wrapper.header.codec() == Ok(Codec::Snappy) {
                // Snappy has no checksum, and mostly keeps the first inner CRC as a literal.
                let crc = legacy::message_set(&wrapper, &mut Default::default()).unwrap()[12..16]
                    .to_vec();
                let Some(at) = memchr::memmem::find(wrapper.bytes, &crc).map(|at| place.start + at)
                else {
                    continue;
                };
                let _edit = Edit::new(&file, |bytes| {
                    bytes[at] ^= 1;
                    let crc = Batch::parse(&bytes[place.clone()]).unwrap().computed_crc();
                    bytes[place.start + 12..][..4].copy_from_slice(&crc.to_be_bytes());
                });
                assert!(
                    only(copy.path(), "error[corrupt-batch]").evidence[0]
                        .text
                        .contains("its own CRC")
                );
                wrappers += 1;
            }
        }
    }
    assert!(wrappers > 0);
}
