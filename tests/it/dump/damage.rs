use std::fs;

use eos::internals::format::Batch;
use fastrand::Rng;

use super::{SEGMENT, dump, offsets, partition, rows};
use crate::support::{data, scratch_copy};

fn ledger() -> Vec<u8> {
    fs::read(data("transactions").join("ledger-0").join(SEGMENT)).unwrap()
}

#[test]
fn every_batch_that_the_damage_spared_is_exported() {
    let (sound, mut rng) = (ledger(), Rng::with_seed(3));
    for round in 0..24 {
        let (mut bytes, start) = (sound.clone(), rng.usize(..sound.len() - 1000));
        match round % 3 {
            0 => bytes[start..start + 300].fill(0),
            1 => rng.fill(&mut bytes[start..start + 300]),
            _ => bytes[start..start + 24]
                .iter_mut()
                .for_each(|byte| *byte = !*byte),
        }
        let (mut expected, mut position) = (Vec::new(), 0);
        for batch in Batch::all(&sound) {
            if bytes[position..].starts_with(batch.bytes) {
                expected.extend(batch.header.base_offset..=batch.header.last_offset);
            }
            position += batch.bytes.len();
        }
        let (_root, directory) = partition("ledger", &bytes);
        assert_eq!(offsets(&directory, ""), expected, "round {round}");
        for flags in ["--hex", "--print-data-log"] {
            let run = dump(&directory, flags);
            assert!(
                run.code == 1 && run.stderr.contains("corrupt-batch"),
                "round {round}: {}",
                run.stderr
            );
        }
    }
}

#[test]
fn the_drop_in_goes_on_where_kafkas_tool_crashes() {
    let mut bytes = ledger();
    bytes[289..616].fill(0);
    let run = dump(&partition("ledger", &bytes).1, "--format kafka");
    assert!(run.stdout.contains("baseOffset: 7 ") && run.stdout.contains("baseOffset: 78 "));
    assert!(
        run.code == 1 && run.stderr.contains("position 289, 327 bytes"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_lost_abort_marker_does_not_commit_its_data() {
    let copy = scratch_copy(&data("transactions"));
    let (directory, mut bytes) = (copy.path().join("ledger-0"), ledger());
    bytes[1015 + 70] ^= 1;
    fs::write(directory.join(SEGMENT), bytes).unwrap();
    assert_eq!(
        rows(&directory, "--records --offset 2")[0]["outcome"],
        "aborted"
    );
    assert_eq!(rows(&directory, "--at 10")[0]["status"], "damaged");
    assert_eq!(rows(&directory, "--at 11")[0]["status"], "marker");
}

#[test]
fn an_offset_that_goes_back_is_reported() {
    let mut bytes = ledger();
    bytes[616 + 7] = 3;
    let run = dump(&partition("ledger", &bytes).1, "");
    assert!(
        run.code == 1
            && run.stderr.contains("offset-regression")
            && run.stderr.contains("position 616")
    );
}

#[test]
fn a_torn_or_zeroed_end_is_damage_only_in_a_closed_segment() {
    let sound = ledger();
    for bytes in [sound[..1150].to_vec(), [&sound[..1171], &[0; 500]].concat()] {
        let (_root, directory) = partition("ledger", &bytes);
        assert_eq!(dump(&directory, "").code, 0);
        fs::write(directory.join("00000000000000000079.log"), []).unwrap();
        assert_eq!(dump(&directory, "").code, 1);
    }
}
