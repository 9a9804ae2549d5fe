//! Damage in segments: one finding for each cause, at the right place.

use std::fs;

use eos::internals::format::{Batch, assign_offset, checkpoint};
use serde_json::json;

use super::log::{LEADER_EPOCH, Log};
use super::{Edit, assert_clean, numbered, only, verdicts, verify};
use crate::eos;
use crate::support::{data, scratch_copy};

#[test]
fn every_flipped_bit_of_a_header_is_one_finding_at_that_batch() {
    let log = Log::stopped();
    // The first and last of the log and of a segment, and one in the middle.
    for placed in [0, 3, 4, 9, 15].map(|index| &log.batches[index]) {
        for bit in (0..21 * 8).chain((21 * 8..61 * 8).step_by(7)) {
            let _flip = Edit::new(&placed.file, |bytes| {
                bytes[placed.bytes.start + bit / 8] ^= 1 << (bit % 8)
            });
            let findings = verify(log.root()).findings;
            let found: Vec<_> = findings
                .iter()
                .map(|found| (found.id, found.count, found.evidence[0].position))
                .collect();
            let id = if bit < 64 {
                "offset-regression"
            } else {
                "corrupt-batch"
            };
            assert_eq!(
                found,
                [(id, 1, Some(placed.bytes.start as u64))],
                "bit {bit} of {placed:?}: {findings:#?}"
            );
        }
    }
}

#[test]
fn a_flipped_bit_in_any_format_loses_that_batch_alone() {
    for case in ["legacy", "formats"] {
        let copy = scratch_copy(&data(case));
        let files = walkdir::WalkDir::new(copy.path())
            .into_iter()
            .map(|entry| entry.unwrap().into_path());
        for file in
            files.filter(|path| path.extension().is_some_and(|extension| extension == "log"))
        {
            let sizes: Vec<_> = Batch::all(&fs::read(&file).unwrap())
                .map(|batch| batch.bytes.len())
                .collect();
            let Some(&size) = sizes.get(sizes.len() / 2) else {
                continue;
            };
            let start: usize = sizes[..sizes.len() / 2].iter().sum();
            let _flip = Edit::new(&file, |bytes| bytes[start + size - 3] ^= 4);
            let run = eos!("verify", file.parent().unwrap(), "--format", "json");
            let [damage] = &run.table("damage")[..] else {
                panic!("{}", run.stdout)
            };
            assert_eq!((run.code, run.alarms()), (1, vec!["corrupt-batch".into()]));
            assert_eq!(
                [&damage["file"], &damage["position"], &damage["bytes"]],
                [&json!(file), &json!(start), &json!(size)]
            );
        }
    }
}

#[test]
fn a_zeroed_block_names_the_bytes_and_the_offsets_lost() {
    let log = Log::stopped();
    let (first, last) = (&log.batches[5], &log.batches[6]);
    let _zeros = Edit::new(&first.file, |bytes| {
        bytes[first.bytes.start + 70..last.bytes.start + 30].fill(0)
    });
    let finding = only(log.root(), "error[corrupt-batch]");
    assert!(finding.message.contains("offsets 15-20"), "{finding:?}");
    assert!(finding.evidence[0].text.contains(&format!(
        "bytes {}-{}",
        first.bytes.start,
        last.bytes.end - 1
    )));
    assert!(
        verify(log.root()).not_covered[0]
            .message
            .contains("offsets 15-20")
    );
}

#[test]
fn a_closed_segment_that_ends_early_or_in_zeros_is_corrupt() {
    let log = Log::live();
    let last = &log.batches[3];
    for keep in [last.bytes.start, last.bytes.start + 5, last.bytes.end - 9] {
        for length in [keep, last.bytes.end] {
            let _cut = Edit::new(&last.file, |bytes| {
                (bytes.truncate(keep), bytes.resize(length, 0)).0
            });
            let finding = only(log.root(), "error[corrupt-batch]");
            assert!(finding.message.contains("offsets 9-11"), "{finding:?}");
            assert_eq!(finding.evidence[0].file.as_deref(), last.file.to_str());
            assert_eq!(finding.evidence[0].position, Some(last.bytes.start as u64));
        }
    }
}

#[test]
fn offsets_that_were_assigned_twice_are_a_regression() {
    let log = Log::live();
    let _race = Edit::new(&log.file(36, "log"), |bytes| {
        for placed in &log.batches[14..] {
            assign_offset(
                &mut bytes[placed.bytes.clone()],
                placed.offsets.start - 2,
                LEADER_EPOCH,
            );
        }
    });
    let finding = only(log.root(), "error[offset-regression]");
    assert!(finding.message.contains("from 41 to 40"), "{finding:?}");
    assert_eq!(
        (finding.count, finding.evidence[0].position),
        (1, Some(log.batches[14].bytes.start as u64))
    );
}

#[test]
fn a_misplaced_last_batch_is_not_taken_for_a_merged_segment() {
    let log = Log::stopped();
    log.checkpoint(checkpoint::CLEANER_OFFSETS, 36);
    for offset in 10..60 {
        let _flip = Edit::new(&log.batches[3].file, |bytes| {
            bytes[log.batches[3].bytes.start + 7] = offset
        });
        assert_eq!(
            only(log.root(), "error[offset-regression]").evidence[0].offset,
            Some(9)
        );
    }
}

#[test]
fn a_missing_segment_is_as_certain_as_the_cleanup_policy() {
    let log = Log::stopped();
    log.delete_segment(12);
    assert!(
        only(log.root(), "error[missing-offsets]")
            .message
            .contains("offsets 12-23")
    );
    log.checkpoint(checkpoint::CLEANER_OFFSETS, 36);
    assert_clean(log.root());
    fs::remove_file(log.root().join(checkpoint::CLEANER_OFFSETS)).unwrap();
    only(log.root(), "warning[missing-offsets]?");
}

#[test]
fn a_missing_segment_of_a_real_log_is_found() {
    let copy = scratch_copy(&data("hanging"));
    for (offset, lost) in [(18, "offsets 18-46"), (72, "offsets 72-73")] {
        let _gone = Edit::remove(&numbered(&copy.path().join("payments-0"), offset, "log"));
        assert!(
            only(copy.path(), "error[missing-offsets]")
                .message
                .contains(lost)
        );
    }
}

#[test]
fn a_stopped_log_that_ends_below_its_checkpoints_has_lost_its_end() {
    for (log, expected) in [
        (Log::stopped(), &["warning[missing-offsets]?"][..]),
        (Log::live(), &[]),
    ] {
        log.checkpoint(checkpoint::RECOVERY_POINTS, log.end());
        log.delete_segment(36);
        assert_eq!(verdicts(&verify(log.root())), expected);
    }
}

#[test]
fn says_what_a_restart_would_truncate() {
    let log = Log::live();
    let _flip = Edit::new(&log.batches[5].file, |bytes| {
        bytes[log.batches[5].bytes.end - 5] ^= 1
    });
    let advice = |recovery_point| {
        log.checkpoint(checkpoint::RECOVERY_POINTS, recovery_point);
        only(log.root(), "error[corrupt-batch]").next_step
    };
    assert!(
        advice(23).contains("truncates the log at offset 15, and discards the 30 offsets after"),
        "{}",
        advice(23)
    );
    assert!(advice(24).contains("leaves it in place"), "{}", advice(24));
}

#[test]
fn says_whether_another_replica_has_the_offsets() {
    let (damaged, other) = (Log::live(), Log::live());
    let flip = |log: &Log, index: usize| {
        Edit::new(&log.batches[index].file, |bytes| {
            bytes[log.batches[index].bytes.end - 5] ^= 1
        })
    };
    let intact_in = || {
        let rows = eos!("verify", damaged.root(), other.root(), "--format", "json").table("damage");
        rows.iter()
            .find(|row| row["file"] == json!(damaged.batches[5].file))
            .unwrap()["intact_in"]
            .clone()
    };
    let _flips = (flip(&damaged, 5), flip(&other, 6));
    assert_eq!(intact_in(), json!([other.directory]));
    assert!(
        eos!("verify", damaged.root(), other.root())
            .stdout
            .contains("intact")
    );
    let _same_batch = flip(&other, 5);
    assert_eq!(intact_in(), json!([]));
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_read_is_a_warning() {
    for extension in ["log", "index"] {
        let log = Log::live();
        let file = log.file(12, extension);
        fs::remove_file(&file).unwrap();
        // Permissions would not stop root.
        std::os::unix::fs::symlink(&file, &file).unwrap();
        only(log.root(), "warning[unreadable-file]");
    }
}
