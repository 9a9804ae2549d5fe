//! Write, damage, read.

use std::collections::BTreeSet;

use eos::internals::checks;
use eos::internals::format::{BatchBuilder, Codec, assign_offset};
use eos::internals::scan::Settings;
use eos::internals::source::{Item, Reader, Segment};
use fastrand::Rng;

use super::log::{LEADER_EPOCH, Log, NOW, Placed, batch};
use super::{Edit, assert_clean, inspection, verdicts, verify};

/// With `nests`, some values hold sound batches, as a backup of another log would.
fn random_log(rng: &mut Rng, nests: bool) -> Log {
    let value = |rng: &mut Rng| -> Vec<u8> {
        if !nests || rng.bool() {
            return (0..rng.usize(..120)).map(|_| rng.u8(..)).collect();
        }
        let first = rng.i64(..200);
        let nested = |index| {
            let mut bytes = batch(NOW);
            assign_offset(&mut bytes, first + 3 * index, LEADER_EPOCH);
            bytes
        };
        (0..rng.i64(1..4)).flat_map(nested).collect()
    };
    let random_batch = |rng: &mut Rng| {
        let mut builder = BatchBuilder::default().codec(if rng.bool() {
            Codec::None
        } else {
            Codec::ALL[rng.usize(..5)]
        });
        (0..rng.usize(1..5))
            .for_each(|_| builder.push(NOW + rng.i64(..1000), None, Some(&value(rng)), &[]));
        builder.build()
    };
    Log::of((0..4).map(|_| (0..rng.usize(2..8)).map(|_| random_batch(rng)).collect()))
}

/// Flips a bit, or overwrites a block that begins in a batch. Returns the positions that changed.
fn spoil(rng: &mut Rng, placed: &Placed) -> (Edit, Vec<usize>) {
    let (start, mut changed) = (rng.usize(placed.bytes.clone()), Vec::new());
    let edit = Edit::new(&placed.file, |bytes| {
        let (original, end) = (bytes.clone(), bytes.len().min(start + rng.usize(1..400)));
        match rng.u8(..3) {
            0 => bytes[start] ^= 1 << rng.u8(..8),
            1 => bytes[start..end].fill(0),
            _ => rng.fill(&mut bytes[start..end]),
        }
        changed.extend((start..end).filter(|&at| bytes[at] != original[at]));
    });
    (edit, changed)
}

fn positions_read(placed: &Placed) -> BTreeSet<usize> {
    let segment = Segment::at(&Default::default(), &placed.file).unwrap();
    let (mut reader, mut positions) = (Reader::whole(&segment), BTreeSet::new());
    while let Some(item) = reader.read() {
        if let Item::Batch(position, _) = item {
            positions.insert(position as usize);
        }
    }
    positions
}

#[test]
fn damage_is_found_and_every_other_batch_is_read() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let log = random_log(&mut rng, false);
        assert_clean(log.root());
        let placed = rng
            .choice(
                log.batches
                    .iter()
                    .filter(|placed| placed.file == log.batches[0].file)
                    .collect::<Vec<_>>(),
            )
            .unwrap();
        let (_edit, changed) = spoil(&mut rng, placed);
        let read = positions_read(placed);
        for neighbour in log
            .batches
            .iter()
            .filter(|neighbour| neighbour.file == placed.file)
        {
            let is_touched = changed.iter().any(|at| neighbour.bytes.contains(at));
            assert!(
                is_touched || read.contains(&neighbour.bytes.start),
                "seed {seed}: {neighbour:?}"
            );
        }
        let found = verdicts(&verify(log.root()));
        assert_eq!(found.is_empty(), changed.is_empty(), "seed {seed}");
        let is_expected = |verdict: &String| {
            verdict.contains("[corrupt-batch]") || verdict == "error[offset-regression]"
        };
        assert!(found.iter().all(is_expected), "seed {seed}: {found:?}");
    }
}

#[test]
fn batches_inside_a_damaged_or_torn_batch_are_not_read() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let log = random_log(&mut rng, true);
        let placed = rng.choice(&log.batches).unwrap();
        let others = log
            .batches
            .iter()
            .filter(|other| other.file == placed.file && other.bytes != placed.bytes);
        let mut expected: BTreeSet<_> = others.map(|other| other.bytes.start).collect();
        for at in [rng.usize(8..12), rng.usize(61..placed.bytes.len())] {
            let _flip = Edit::new(&placed.file, |bytes| {
                bytes[placed.bytes.start + at] ^= 1 << rng.u8(..8)
            });
            assert_eq!(
                positions_read(placed),
                expected,
                "seed {seed}, byte {at} of {placed:?}"
            );
        }
        let _cut = Edit::new(&placed.file, |bytes| {
            bytes.truncate(rng.usize(placed.bytes.clone()))
        });
        expected.retain(|start| *start < placed.bytes.start);
        assert_eq!(
            positions_read(placed),
            expected,
            "seed {seed}, cut in {placed:?}"
        );
    }
}

#[test]
fn the_report_is_the_same_for_any_thread_count_and_chunk_size() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let log = random_log(&mut rng, true);
        let _edits: Vec<_> = (0..rng.usize(..4))
            .map(|_| {
                let placed = rng.choice(&log.batches).unwrap();
                spoil(&mut rng, placed)
            })
            .collect();
        let json = |threads, chunk_bytes| {
            let mut inspection = inspection(
                log.root(),
                Settings {
                    threads,
                    chunk_bytes,
                    ..Settings::default()
                },
            );
            let mut text = Vec::new();
            eos::internals::render::json::write(
                &checks::verify::check(&mut inspection).unwrap(),
                &mut text,
            )
            .unwrap();
            String::from_utf8(text).unwrap()
        };
        let whole = json(1, 1 << 20);
        for (threads, chunk_bytes) in [
            (1, rng.u64(30..100)),
            (2, rng.u64(100..400)),
            (5, rng.u64(400..2000)),
        ] {
            assert_eq!(
                json(threads, chunk_bytes),
                whole,
                "seed {seed}, {chunk_bytes} bytes"
            );
        }
    }
}
