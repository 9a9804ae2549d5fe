//! Indexes, snapshots and checkpoints.

use std::fs;
use std::path::{Path, PathBuf};

use eos::internals::format::checkpoint;
use eos::internals::format::index::{Entry, OffsetEntry};

use super::log::Log;
use super::{Edit, assert_clean, numbered, only, verdicts, verify};
use crate::support::{data, scratch_copy};

fn files(root: &Path, suffix: &str) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let files: Vec<_> = all
        .filter(|path| path.to_str().unwrap().ends_with(suffix))
        .collect();
    assert!(!files.is_empty(), "no {suffix}");
    files
}

#[test]
fn every_flipped_byte_of_a_real_index_is_found() {
    let copy = scratch_copy(&data("formats"));
    let directory = copy.path().join("java-none-0");
    for file in ["index", "timeindex"].map(|extension| numbered(&directory, 0, extension)) {
        for at in 0..fs::metadata(&file).unwrap().len() as usize {
            let _flip = Edit::new(&file, |bytes| bytes[at] ^= 0x40);
            assert_eq!(
                only(&directory, "warning[corrupt-index]").evidence[0]
                    .file
                    .as_deref(),
                file.to_str()
            );
        }
        let _cut = Edit::new(&file, |bytes| bytes.truncate(bytes.len() - 1));
        only(&directory, "warning[corrupt-index]");
    }
}

#[test]
fn an_index_may_name_the_last_offset_of_an_append_or_the_first() {
    let log = Log::stopped();
    let position = log.batches[1].bytes.start as i32;
    for (offset, is_sound) in [
        (2, false),
        (3, true),
        (4, false),
        (5, true),
        (7, false),
        (8, true),
        (11, true),
        (12, false),
    ] {
        let _index = Edit::new(&log.file(0, "index"), |bytes| {
            *bytes = OffsetEntry { offset, position }.encode(0)
        });
        assert_eq!(
            verdicts(&verify(log.root())).is_empty(),
            is_sound,
            "offset {offset}"
        );
    }
}

#[test]
fn a_transaction_index_must_list_the_aborts_and_nothing_else() {
    let copy = scratch_copy(&data("hanging"));
    let directory = copy.path().join("payments-0");
    let file = numbered(&directory, 17, "txnindex");
    // Its version, and the last bytes of its producer id, first offset and marker offset.
    for at in [1, 9, 17, 25] {
        let _flip = Edit::new(&file, |bytes| bytes[at] ^= 2);
        only(&directory, "error[corrupt-index]");
    }
    for keep in [0, 20] {
        let _cut = Edit::new(&file, |bytes| bytes.truncate(keep));
        only(&directory, "error[corrupt-index]");
    }
    let _absent = Edit::remove(&file);
    only(&directory, "note[corrupt-index]?");
}

#[test]
fn every_damaged_side_file_is_named_in_one_run() {
    let copy = scratch_copy(&data("resend"));
    let suffixes = [
        ".snapshot",
        "-checkpoint",
        ".checkpoint",
        "partition.metadata",
    ];
    let mut damaged: Vec<_> = suffixes
        .iter()
        .flat_map(|suffix| files(copy.path(), suffix))
        .collect();
    let _edits: Vec<_> = damaged
        .iter()
        .map(|file| Edit::new(file, |bytes| bytes.insert(bytes.len().min(12), 0)))
        .collect();
    let mut named = Vec::new();
    for finding in verify(copy.path()).findings {
        for file in finding
            .evidence
            .into_iter()
            .map(|evidence| evidence.file.unwrap())
        {
            assert_eq!(
                finding.id,
                if file.ends_with(".snapshot") {
                    "corrupt-snapshot"
                } else {
                    "corrupt-checkpoint"
                }
            );
            named.push(PathBuf::from(file));
        }
    }
    named.sort();
    damaged.sort();
    assert_eq!(named, damaged);
}

#[test]
fn a_kraft_checkpoint_ends_in_a_footer() {
    let copy = scratch_copy(&data("resend"));
    let file = &files(copy.path(), ".checkpoint")[0];
    let _cut = Edit::new(file, |bytes| {
        bytes.truncate(
            eos::internals::format::Batch::parse(bytes)
                .unwrap()
                .bytes
                .len(),
        )
    });
    assert!(
        only(copy.path(), "error[corrupt-checkpoint]").evidence[0]
            .text
            .contains("footer")
    );
}

#[test]
fn a_bad_checkpoint_is_reported_with_its_line() {
    let log = Log::live();
    for (text, line) in [
        ("\0\0\0\0", 1),
        ("0\n2\n4 0\n", 2),
        ("0\n2\n4 0\n5\n", 4),
        ("0\n2\n4 0\n3 9\n", 4),
    ] {
        let _edit = Edit::replace(&log.directory.join(checkpoint::LEADER_EPOCHS), text);
        assert_eq!(
            only(log.root(), "error[corrupt-checkpoint]").evidence[0].line,
            Some(line)
        );
    }
}

#[test]
fn leader_epochs_must_fit_the_log_unless_it_is_live() {
    let (live, stopped) = (Log::live(), Log::stopped());
    let write =
        |log: &Log, text| fs::write(log.directory.join(checkpoint::LEADER_EPOCHS), text).unwrap();
    // From before the last election, and from after a truncation.
    for text in ["0\n1\n3 0\n", "0\n2\n4 0\n5 42\n"] {
        [&live, &stopped]
            .into_iter()
            .for_each(|log| write(log, text));
        assert_clean(live.root());
        only(stopped.root(), "warning[corrupt-checkpoint]?");
    }
    write(&stopped, "0\n2\n4 0\n7 48\n");
    assert_clean(stopped.root());
    write(&live, "0\n2\n3 0\n4 12\n");
    only(live.root(), "warning[corrupt-checkpoint]?");
}
