//! Commits that went back, out of the log, or nowhere yet.

use serde_json::{Value, json};

use super::disk::By::{Plain, Transactional};
use super::disk::{Disk, OFFSETS};
use crate::eos;
use crate::oracle::project;
use crate::support::{Run, data, scratch_copy, testdata, truth};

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

fn groups_of(case: &str) -> Run {
    eos!["groups", testdata("groups").join(case), "--format", "json"]
}

#[test]
fn the_finding_and_the_history_agree_on_what_a_rewind_is() {
    for (last, rewinds) in [(20, 0), (5, 1)] {
        let run = with_commits(&[Some(12), Some(-1), Some(last)]).eos("groups --group billing");
        let history = run.table("history");
        let rows = history.iter().filter(|row| row["event"] == "rewind");
        assert_eq!(
            [rows.count(), run.findings("group-rewound").len()],
            [rewinds; 2]
        );
    }
}

#[test]
fn a_tombstone_cancels_the_commits_that_wait_and_no_later_ones() {
    for (is_cancelled, rows) in [(true, 0), (false, 1)] {
        let mut disk = with_commits(&[Some(5)]);
        disk.commit(Transactional(7, 0, 0), 200, "billing", Some(9));
        disk.commit(Plain, 210, "billing", None);
        if !is_cancelled {
            disk.commit(Transactional(7, 0, 0), 220, "billing", Some(11));
        }
        disk.marker(OFFSETS, (7, 0), true, 300);
        assert_eq!(disk.eos("groups").table("groups").len(), rows);
    }
}

/// Kafka's log started at 40 and was local from 200. A consumer at 50 got 150 more records.
#[test]
fn a_tiered_log_starts_where_kafka_says() {
    let run = groups_of("tiered");
    let [below] = run.findings("commit-below-log-start").try_into().unwrap();
    assert!(below["message"].to_string().contains("lost-data"));
    assert!(
        run.table("groups")
            .iter()
            .all(|row| row["records_behind"].is_null())
    );
    let txns = eos!["txns", testdata("groups/tiered"), "--format", "json"];
    assert_eq!(
        txns.table("open_transactions")[0]["blocked_groups"],
        json!([])
    );
    let blocked_by = |offset| {
        let run = eos![
            "dump",
            testdata("groups/tiered"),
            "--topic",
            "tiered",
            "--at",
            offset,
            "--format",
            "jsonl"
        ];
        run.json()["blocked_by"].as_i64()
    };
    assert_eq!(["50", "200"].map(blocked_by), [None, Some(200)]);
}

#[test]
fn a_count_is_withheld_where_offsets_after_the_commit_were_not_copied() {
    let mut disk = Disk::new();
    disk.pay("orders-0", Plain, 0, 0..10);
    disk.roll("orders-0");
    disk.pay("orders-0", Plain, 0, 10..15);
    disk.file("orders-0/leader-epoch-checkpoint", "0\n1\n0 0\n");
    disk.commit(Plain, 100, "early", Some(4));
    disk.commit(Plain, 100, "late", Some(12));
    std::fs::remove_file(disk.path().join("orders-0/00000000000000000000.log")).unwrap();
    let run = disk.eos("groups");
    assert_eq!(
        project(
            &run.table("groups"),
            &["group", "records_behind", "records_behind_min"]
        ),
        [r#"["early",null,5]"#.into(), r#"["late",3,3]"#.into()].into()
    );
    assert_eq!(run.findings("commit-below-log-start").len(), 0);
}

#[test]
fn a_damaged_abort_marker_leaves_the_count_as_it_was() {
    let case = data("pending-offsets");
    let copy = scratch_copy(&case);
    let segment = copy.path().join("orders-0/00000000000000000000.log");
    let mut bytes = std::fs::read(&segment).unwrap();
    bytes[5858] ^= 1;
    std::fs::write(segment, bytes).unwrap();
    let run = eos![
        "groups",
        copy.path(),
        "--group",
        "invoicing",
        "--format",
        "json"
    ];
    assert_eq!(run.findings("corrupt-batch").len(), 1);
    let behind = &truth(&case)["workload"]["records_behind"]["invoicing"];
    assert_eq!(&run.table("groups")[0]["records_behind"], behind);
}

#[test]
fn a_share_group_is_listed_and_not_vouched_for() {
    let run = groups_of("share-group");
    let listed = json!({"group": "workers", "topics": ["in"], "members": 0});
    assert_eq!(run.table("share_groups"), [listed]);
    assert!(
        run.json()["not_covered"]
            .to_string()
            .contains("share group workers")
    );
    assert_eq!(
        eos![
            "groups",
            testdata("groups/share-group"),
            "--group",
            "workers"
        ]
        .code,
        0
    );
}

#[test]
fn a_copy_without_the_coordinators_says_so() {
    let mut disk = Disk::new();
    disk.pay("orders-0", Transactional(7, 0, 0), 0, [1]);
    disk.marker("orders-0", (7, 0), true, 10);
    let not_covered = project(&disk.eos("triage").table("not_covered"), &["topic"]);
    for topic in ["__consumer_offsets", "__transaction_state"] {
        assert!(not_covered.contains(&json!([topic]).to_string()), "{topic}");
    }
}

#[test]
fn a_group_that_has_left_a_topic_has_lost_nothing_there() {
    assert_eq!(groups_of("left-topic").table("findings").len(), 0);
    for (subscription, losses) in [("orders", 1), ("refunds", 0)] {
        let mut disk = with_commits(&[Some(8)]);
        disk.rebalance(200, "billing", 2, subscription);
        disk.file("log-start-offset-checkpoint", "0\n1\norders 0 15\n");
        assert_eq!(
            disk.eos("groups").findings("commit-below-log-start").len(),
            losses
        );
    }
}

#[test]
fn a_poison_record_is_odd_and_the_group_keeps_restarting_at_it() {
    let [poison] = groups_of("poison-record")
        .findings("poison-record")
        .try_into()
        .unwrap();
    assert_eq!(poison["evidence"][0]["offset"], 52);

    let broken = r#"{"order_id":"#;
    for (what, value, commit, restarts_at, count) in [
        ("both", broken, 20, &[1000, 2000, 3000][..], 1),
        ("it commits once a poll", broken, 10, &[1000, 2000, 3000], 1),
        ("one deployment", broken, 20, &[1000, 2000], 0),
        ("a record like the others", "{}", 20, &[1000, 2000, 3000], 0),
        ("it has got past it", broken, 21, &[1000, 2000, 3000], 0),
        (
            "it restarted before the record came",
            broken,
            20,
            &[200, 300, 400],
            0,
        ),
    ] {
        let mut disk = with_commits(&[Some(commit)]);
        disk.send("orders-0", Plain, 500, [("key".into(), value.into())]);
        disk.pay("orders-0", Plain, 600, 20..30);
        for (generation, time) in (1..).zip(restarts_at) {
            disk.rebalance(*time, "billing", generation, "orders");
        }
        assert_eq!(
            disk.eos("groups").findings("poison-record").len(),
            count,
            "{what}"
        );
    }
}

#[test]
fn one_record_behind_is_off_by_one_only_as_a_pattern() {
    let run = groups_of("off-by-one");
    assert_eq!(run.findings("commit-off-by-one")[0]["count"], 3);
    assert_eq!(run.code, 0);

    for (offset, restarts, count) in [(19, true, 1), (19, false, 0), (20, true, 0)] {
        let mut disk = with_commits(&[Some(offset)]);
        if restarts {
            disk.rebalance(1000, "billing", 2, "orders");
        }
        disk.commit(Plain, 2000, "billing", Some(offset));
        assert_eq!(
            disk.eos("groups").findings("commit-off-by-one").len(),
            count
        );
    }
}

#[test]
fn a_terminal_gets_a_few_screens_of_history_and_one_line_of_error() {
    let mut disk = with_commits(&[]);
    for offset in 0..1000 {
        disk.commit(Plain, offset, "bill\ning", Some(offset));
    }
    let history = eos!["groups", disk.path(), "--group", "bill\ning"].stdout;
    assert!(history.lines().count() < 300 && history.contains("800 more rows"));
    assert_eq!(
        eos!["groups", disk.path(), "--group", "no"]
            .stderr
            .lines()
            .count(),
        1
    );
}
