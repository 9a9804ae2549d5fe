use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;

use super::*;
use crate::support::{data, scratch_copy, truth};

const FIRST: &str = "00000000000000000000.log";

fn resent_keys(run: &Run) -> Vec<Value> {
    run.table("duplicates")
        .iter()
        .map(|row| row["key"].clone())
        .collect()
}

/// What the producer of `payments` sent twice.
fn expected_keys() -> Vec<Value> {
    let dupes = truth(&data("resend"))["workload"]["dupes"]
        .as_array()
        .unwrap()
        .clone();
    dupes
        .iter()
        .find(|entry| entry["topic"] == "payments")
        .unwrap()["repeated"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn a_lone_renamed_segment_reads_like_the_original() {
    let (home, original) = (tempfile::tempdir().unwrap(), "00000000000000000062.log");
    let directory = data("cluster").join("broker-3/orders-0");
    fs::copy(directory.join(original), home.path().join("evidence.bin")).unwrap();
    let run = inside(home.path(), "triage evidence.bin --format json");
    assert_eq!(
        (run.code, &run.table("partitions")[0]["log_end_offset"]),
        (0, &152.into())
    );
    let offsets = |run: Run| {
        run.stdout
            .lines()
            .map(|line| line.split(',').nth(2).unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let renamed = offsets(inside(
        home.path(),
        "dump evidence.bin --records --format jsonl",
    ));
    assert_eq!(
        renamed,
        (62..152)
            .map(|offset| format!("\"offset\":{offset}"))
            .collect::<Vec<_>>()
    );
}

#[test]
fn a_read_only_directory_is_read_and_left_as_it_was() {
    let copy = scratch_copy(&data("resend"));
    let all = || {
        walkdir::WalkDir::new(copy.path())
            .sort_by_file_name()
            .into_iter()
            .map(Result::unwrap)
    };
    let set_mode = |mode| {
        all().for_each(|entry| {
            fs::set_permissions(entry.path(), Permissions::from_mode(mode)).unwrap()
        })
    };
    let state = || {
        all()
            .map(|entry| {
                (
                    entry.metadata().unwrap().modified().unwrap(),
                    entry.into_path(),
                )
            })
            .collect::<Vec<_>>()
    };
    set_mode(0o555);
    let before = state();
    let run = inside(
        copy.path(),
        "triage --topic payments --key order_id --format json",
    );
    assert_eq!(state(), before);
    set_mode(0o755);
    assert_eq!(
        run.findings("duplicate-records")[0]["count"],
        expected_keys().len()
    );
}

#[test]
fn links_are_followed_once_and_a_broken_one_is_reported() {
    let (home, log_dir) = (tempfile::tempdir().unwrap(), scratch_copy(&data("resend")));
    fs::rename(log_dir.path().join("payments-1"), home.path().join(".disk")).unwrap();
    symlink(home.path().join(".disk"), log_dir.path().join("payments-1")).unwrap();
    for (link, target) in [
        ("a", log_dir.path()),
        ("again", log_dir.path()),
        ("loop", home.path()),
    ] {
        symlink(target, home.path().join(link)).unwrap();
    }
    let run = inside(
        home.path(),
        "dupes --topic payments --key order_id --format json",
    );
    assert_eq!(resent_keys(&run), expected_keys());
    assert!(!run.stdout.contains("further replica"));

    fs::remove_dir_all(home.path().join(".disk")).unwrap();
    assert_eq!(
        inside(home.path(), "verify a --format json").alarms(),
        ["unreadable-file"]
    );
}

#[test]
fn an_unreadable_file_is_reported_and_the_rest_goes_on() {
    let copy = scratch_copy(&data("resend"));
    fs::create_dir(copy.path().join("secret-0")).unwrap();
    let path = copy.path().join("secret-0").join(FIRST);
    fs::copy(copy.path().join("payments-0").join(FIRST), &path).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o000)).unwrap();
    // Root reads that all the same, but not a link to itself.
    if fs::read(&path).is_ok() {
        fs::remove_file(&path).unwrap();
        symlink(FIRST, &path).unwrap();
    }
    let run = inside(
        copy.path(),
        "dupes --topic payments --topic secret --key order_id --format json",
    );
    assert_eq!(run.findings("unreadable-file")[0]["topic"], "secret");
    assert_eq!(resent_keys(&run), expected_keys());
}
