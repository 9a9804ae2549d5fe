//! Commits that went back, out of the log, or nowhere yet.

use serde_json::{Value, json};

use super::disk::By::{Plain, Transactional};
use super::disk::{Disk, OFFSETS};
use crate::eos;
use crate::oracle::project;
use crate::support::{data, truth};

fn with_commits(offsets: &[Option<i64>]) -> Disk {
    let mut disk = Disk::new();
    disk.pay("orders-0", Plain, 0, 0..20);
    offsets
        .iter()
        .zip(100..)
        .for_each(|(&offset, time)| disk.commit(Plain, time, "billing", offset));
    disk
}

fn position(disk: &Disk) -> Value {
    let row = disk.eos("groups").table("groups").remove(0);
    json!([row["committed_offset"], row["pending_offset"]])
}

#[test]
fn a_rewind_names_the_range_that_was_read_again() {
    assert_eq!(
        with_commits(&[Some(5), Some(5), Some(12)])
            .eos("groups")
            .code,
        0
    );
    let finding = with_commits(&[Some(12), Some(5), Some(9)])
        .eos("groups")
        .findings("group-rewound")
        .remove(0);
    assert!(
        finding["evidence"][0]["text"]
            .as_str()
            .unwrap()
            .ends_with("offsets 5 to 8 were read again"),
        "{finding}"
    );
    assert_eq!(
        with_commits(&[Some(12), None, Some(5)])
            .eos("groups")
            .findings("group-rewound")[0]["certainty"],
        "suspected"
    );

    let rewound = &truth(&data("consumers"))["workload"]["rewound"];
    let history = eos![
        "groups",
        data("consumers"),
        "--group",
        "rewound",
        "--format",
        "json"
    ]
    .table("history");
    let rewinds = history.iter().filter(|event| event["event"] == "rewind");
    assert_eq!(
        project(rewinds, &["offset", "detail"]),
        [json!([rewound["to"], format!("back from {}", rewound["from"])]).to_string()].into()
    );
}

#[test]
fn both_group_protocols_show_their_rebalances() {
    for group in ["commit-last", "with-inbox"] {
        let history = eos![
            "groups",
            data("consumers"),
            "--group",
            group,
            "--format",
            "json"
        ]
        .table("history");
        let joins = history.iter().filter(|event| {
            event["detail"]
                .as_str()
                .is_some_and(|detail| detail.ends_with(" 1 member"))
        });
        assert!(joins.count() >= 2, "{group} had two lives");
    }
    assert!(
        eos!["groups", data("consumers"), "--group", "commit-lats"]
            .stderr
            .contains("commit-last")
    );
}

#[test]
fn a_transactional_commit_counts_from_its_marker() {
    for (committed, offset) in [(true, 9), (false, 5)] {
        let mut disk = with_commits(&[Some(5)]);
        disk.commit(Transactional(7, 0, 0), 200, "billing", Some(9));
        assert_eq!(
            (
                position(&disk),
                disk.eos("groups").findings("pending-offset-commit").len()
            ),
            (json!([5, 9]), 1)
        );
        disk.marker(OFFSETS, (7, 0), committed, 300);
        assert_eq!(
            (position(&disk), disk.eos("groups").table("findings").len()),
            (json!([offset, null]), 0)
        );
    }
    let mut disk = with_commits(&[]);
    disk.commit(Transactional(7, 0, 0), 200, "billing", Some(9));
    disk.commit(Plain, 250, "billing", Some(3));
    disk.marker(OFFSETS, (7, 0), true, 300);
    assert_eq!(position(&disk), json!([3, null]), "the later record wins");
}

#[test]
fn a_commit_past_the_end_is_an_error_only_if_the_partition_is_the_newer_copy() {
    let severities = |disk: &Disk| {
        project(
            &disk.eos("groups").findings("commit-beyond-log-end"),
            &["severity"],
        )
    };
    assert!(severities(&with_commits(&[Some(20)])).is_empty());
    let mut disk = with_commits(&[Some(30)]);
    assert_eq!(severities(&disk), [r#"["note"]"#.into()].into());
    disk.marker("orders-0", (7, 0), true, 60_000);
    assert_eq!(severities(&disk), [r#"["error"]"#.into()].into());
}

#[test]
fn a_commit_below_the_start_has_missed_records() {
    for (start, count) in [(8, 0), (9, 1)] {
        let disk = with_commits(&[Some(8)]);
        disk.file(
            "log-start-offset-checkpoint",
            format!("0\n1\norders 0 {start}\n"),
        );
        let run = disk.eos("groups");
        assert_eq!(
            (
                run.findings("commit-below-log-start").len(),
                &run.table("groups")[0]["records_behind"]
            ),
            (count, &(20 - start).into())
        );
    }
}

#[test]
fn thousands_of_commits_are_a_flood_unless_they_are_slow_and_make_progress() {
    for (step, count) in [(0, 1), (1, 0)] {
        let mut disk = Disk::new();
        (0..5000).for_each(|index| disk.commit(Plain, index * 5000, "billing", Some(index * step)));
        assert_eq!(disk.eos("groups").findings("commit-flood").len(), count);
    }
}

#[test]
fn true_lag_leaves_out_markers_and_aborted_records() {
    let (case, groups) = (
        data("pending-offsets"),
        eos!["groups", data("pending-offsets"), "--format", "json"].table("groups"),
    );
    for row in &groups {
        let (workload, group) = (&truth(&case)["workload"], row["group"].as_str().unwrap());
        assert_eq!(
            (&row["records_behind"], &row["pending_offset"]),
            (
                &workload["records_behind"][group],
                &workload["pending_offset"][group]
            )
        );
    }
    assert_eq!(groups.len(), 2);
}
