//! Change streams, dead letters, mirrors and object stores, from `testdata/audit`.

use super::*;
use crate::support::{copy_tree, testdata};

/// Runs an audit in the folder of a case.
fn case(name: &str, arguments: &str) -> Run {
    run_in(&testdata("audit").join(name), arguments)
}

fn right(name: &str) -> Value {
    truth(&testdata("audit").join(name).join("data"))
}

/// Each item as a key: a list of numbers has commas between them.
fn as_keys(items: &Value) -> Vec<String> {
    let key = |item: &Value| item.to_string().replace(['[', ']', '"'], "");
    let mut keys: Vec<_> = items.as_array().unwrap().iter().map(key).collect();
    keys.sort();
    keys
}

#[test]
fn a_table_of_partitions_and_offsets_has_no_gap_at_a_marker() {
    let run = case(
        "by-offset",
        "data --key @partition,@offset --sink-key partition,offset --source-topic clicks \
         --sink-file table.csv --group warehouse",
    );
    let right = &right("by-offset")["right"];
    assert_eq!(keys(&run, "lost"), as_keys(&right["lost"]));
    assert_eq!(keys(&run, "duplicated"), as_keys(&right["duplicated"]));
    assert_eq!(only(&run, "lost-events")["certainty"], "proven");
    assert_eq!(run.alarms(), ["duplicate-effects", "lost-events"]);
}

#[test]
fn dead_letters_are_parked_and_not_lost() {
    const AUDIT: &str =
        "--key order_id --source-topic orders --sink-file table.csv --group billing";
    let right = &right("dead-letters")["right"];
    let check = |run: Run| {
        assert_eq!(keys(&run, "lost"), as_keys(&right["lost"]));
        assert_eq!(
            keys(&run, "dead-lettered"),
            as_keys(&right["dead_lettered"])
        );
        assert_eq!(only(&run, "dead-lettered-events")["severity"], "note");
        assert_eq!(only(&run, "lost-events")["certainty"], "proven");
    };
    check(case("dead-letters", &format!("data {AUDIT}")));

    let copy = tempfile::tempdir().unwrap();
    copy_tree(&testdata("audit/dead-letters"), copy.path());
    let mut archive = tar::Builder::new(std::fs::File::create(copy.path().join("d.tar")).unwrap());
    archive
        .append_dir_all("d", copy.path().join("data"))
        .unwrap();
    archive.finish().unwrap();
    check(run_in(copy.path(), &format!("d.tar {AUDIT}")));
}

#[test]
fn a_folder_of_gzipped_files_is_one_export() {
    let run = case(
        "gzip-folder",
        "data --key order_id --source-topic orders --group connect-s3 --sink-file bucket",
    );
    assert_eq!(
        keys(&run, "lost"),
        as_keys(&right("gzip-folder")["right"]["lost"])
    );
    assert_eq!(run.alarms(), ["lost-events"]);
}

#[test]
fn deleted_rows_are_not_lost_and_updates_are_not_repeats() {
    let deleted = as_keys(&right("change-stream")["right"]["deleted_by_tombstone"]);
    for key in ["@key.id", "after.id"] {
        let run = case(
            "change-stream",
            &format!(
                "data --key {key} --source-topic shop.public.orders --sink-file table.csv \
                 --sink-key id --group connect-sink"
            ),
        );
        assert_eq!(run.table("findings"), [Value::Null; 0], "{key}");
        assert_eq!(keys(&run, "deleted"), deleted);
        assert_eq!(counts(&run), [0; 4]);
        assert_says(&run.stdout, "eos compares no values");
    }
}

#[test]
fn a_gap_in_a_mirror_is_a_proven_loss() {
    const AUDIT: &str = "data/source --key order_id --source-topic orders --sink-topic orders";
    let run = case("mirror-gap", &format!("{AUDIT} --sink-path data/mirror"));
    assert_eq!(
        keys(&run, "lost"),
        as_keys(&right("mirror-gap")["right"]["lost"])
    );
    assert_eq!(only(&run, "lost-events")["certainty"], "proven");

    let run = case("mirror-gap", &format!("data/mirror {AUDIT}"));
    assert_eq!(run.code, 2);
    assert_says(&run.stderr, "--sink-path");
}

#[test]
fn mirrormaker_agrees_with_consumers_of_both_clusters() {
    for (name, topic) in [
        ("mirrormaker-crash", "payments"),
        ("mirrormaker-crash", "transfers"),
        ("mirrormaker-healthy", "transfers"),
    ] {
        let run = case(
            name,
            &format!(
                "data/east --key id --source-topic {topic} --sink-topic east.{topic} \
                 --sink-path data/west"
            ),
        );
        let truth = &right(name)["topics"][topic];
        let twice: Vec<_> = truth["mirrored_twice"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect();
        let aborted = as_keys(&truth["aborted_but_mirrored"]);
        assert_eq!(keys(&run, "duplicated"), twice);
        assert_eq!(keys(&run, "unexpected"), aborted);
        assert_eq!(keys(&run, "lost"), as_keys(&truth["missing"]));
        let findings = run.table("findings");
        assert_eq!(findings.len(), usize::from(twice.len() + aborted.len() > 0));
        assert!(findings.iter().all(|it| it["certainty"] == "proven"));
        assert_eq!(is_ok(&run), findings.is_empty());
    }
}
