//! Copies that lack a part of the log, or of the files that explain it.

use std::fs;

use super::{Edit, assert_clean, assert_no_alarm, numbered, only};
use crate::eos;
use crate::support::{data, scratch_copy, testdata};

#[test]
fn a_topic_that_was_once_compacted_has_holes_only_at_its_head() {
    let copy = scratch_copy(&testdata("damaged/was-compacted"));
    let directory = copy.path().join("was-compacted-0");
    assert_clean(copy.path());
    assert_no_alarm(scratch_copy(&directory).path());
    for extension in ["log", "index", "timeindex", "snapshot"] {
        fs::remove_file(numbered(&directory, 33, extension)).unwrap();
    }
    assert!(
        only(copy.path(), "error[missing-offsets]")
            .message
            .contains("offsets 33-42")
    );
}

#[test]
fn every_command_reports_a_stopped_log_that_lacks_its_end_or_its_only_segment() {
    let copy = scratch_copy(&data("retry"));
    let file = numbered(&copy.path().join("plain-0"), 0, "log");
    let first_size = eos::internals::format::Batch::parse(&fs::read(&file).unwrap())
        .unwrap()
        .bytes
        .len();
    let assert_reported = |certainty: &str| {
        for command in ["verify", "triage", "dupes", "txns", "producers"] {
            let run = eos!(command, copy.path(), "--topic", "plain", "--format", "json");
            assert_eq!(
                run.findings("missing-offsets")[0]["certainty"],
                certainty,
                "{command}"
            );
        }
    };
    let _cut = Edit::new(&file, |bytes| bytes.truncate(first_size));
    assert_reported("suspected");
    let _absent = Edit::remove(&file);
    assert_reported("proven");
}

#[test]
fn an_ok_names_only_the_files_that_the_copy_has() {
    let copy = tempfile::tempdir().unwrap();
    let segment = |root: &std::path::Path| numbered(&root.join("plain-0"), 0, "log");
    crate::support::copy_tree(&segment(&data("retry")), &segment(copy.path()));
    assert!(
        eos!("verify", copy.path())
            .stdout
            .starts_with("ok: no damage in the segments.\n")
    );
}
