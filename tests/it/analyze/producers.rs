//! Sequences, and producers that come and go.

use super::disk::By::{self, Idempotent, Plain};
use super::disk::Disk;
use crate::oracle::project;

/// The findings for a batch of five at `first`, and then one of another.
fn findings(first: By, skipped: i64, then: By) -> Vec<String> {
    let mut disk = Disk::new();
    disk.pay("orders-0", first, 0, 0..5);
    disk.skip("orders-0", skipped);
    disk.pay("orders-0", then, 10, 5..10);
    disk.file("cleaner-offset-checkpoint", "0\n1\norders 0 100\n");
    disk.eos("producers")
        .table("findings")
        .iter()
        .map(|finding| finding["id"].as_str().unwrap().into())
        .collect()
}

#[test]
fn only_unexplained_sequences_are_reported() {
    assert_eq!(
        findings(Idempotent(1, 0, 0), 0, Idempotent(1, 0, 8)),
        ["sequence-gap"]
    );
    assert_eq!(
        findings(Idempotent(1, 0, 0), 0, Idempotent(1, 0, 0)),
        ["sequence-repeat"]
    );
    assert_eq!(
        findings(Idempotent(1, 0, 0), 0, Plain),
        ["non-idempotent-producer"]
    );
    for (why, first, skipped, then) in [
        ("in order", Idempotent(1, 0, 40), 0, Idempotent(1, 0, 45)),
        ("compacted", Idempotent(1, 0, 0), 3, Idempotent(1, 0, 8)),
        (
            "wrapped",
            Idempotent(1, 0, i32::MAX - 2),
            0,
            Idempotent(1, 0, 2),
        ),
        ("bumped", Idempotent(1, 0, 0), 0, Idempotent(1, 1, 0)),
        (
            "another producer",
            Idempotent(1, 0, 0),
            0,
            Idempotent(2, 0, 0),
        ),
    ] {
        assert_eq!(findings(first, skipped, then), [""; 0], "{why}");
    }
}

#[test]
fn a_producer_for_each_send_is_churn_and_many_lasting_ones_are_not() {
    for (partitions, count) in [(1, 1), (2, 0)] {
        let mut disk = Disk::new();
        for (id, partition) in
            (0..300).flat_map(|id| (0..partitions).map(move |partition| (id, partition)))
        {
            disk.pay(
                &format!("orders-{partition}"),
                Idempotent(id.into(), 0, 0),
                i64::from(id) * 1000,
                [id * 2 + partition],
            );
        }
        assert_eq!(
            disk.eos("triage").findings("producer-id-churn").len(),
            count
        );
    }
}

#[test]
fn a_timeline_joins_batches_until_something_changes() {
    let mut disk = Disk::new();
    for (index, by) in [
        Idempotent(1, 0, 0),
        Idempotent(2, 0, 0),
        Idempotent(1, 0, 5),
        Idempotent(1, 1, 0),
    ]
    .into_iter()
    .enumerate()
    {
        disk.pay("orders-0", by, index as i64 * 10, 0..5);
    }
    let timeline = disk.eos("producers --producer-id 1").table("timeline");
    let steps = project(
        &timeline,
        &[
            "producer_epoch",
            "first_sequence",
            "last_sequence",
            "offset",
            "last_offset",
        ],
    );
    assert_eq!(
        steps,
        ["[0,0,9,0,14]".into(), "[1,0,4,15,19]".into()].into()
    );
    assert_eq!(disk.eos("producers --producer-id 3").code, 2);
}

#[test]
fn writers_without_idempotence_are_one_note_that_leaves_out_frameworks() {
    let mut disk = Disk::new();
    for topic in ["orders", "refunds", "_schemas", "app-counts-changelog"] {
        disk.pay(&format!("{topic}-0"), Plain, 0, 0..5);
    }
    let status = (
        "status-connector-shop".into(),
        r#"{"state":"RUNNING"}"#.into(),
    );
    disk.send("workers-0", Plain, 0, [status]);
    disk.file("cleaner-offset-checkpoint", "0\n1\nworkers 0 0\n");
    let [note] = disk
        .eos("triage")
        .findings("non-idempotent-producer")
        .try_into()
        .unwrap();
    let message = "10 records in orders and refunds were written without idempotence";
    assert_eq!(note["message"], message);
}
