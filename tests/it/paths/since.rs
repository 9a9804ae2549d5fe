//! `triage --since` on a log that is too large to be read whole for it.

use std::path::Path;

use eos::internals::format::{BatchBuilder, Marker, ProducerId, assign_offset, marker_batch};

use crate::eos;

const START_MS: i64 = 1_800_000_000_000;
/// Together they pass the size below which eos reads everything.
const TRANSACTIONS: i64 = 700;
const VALUE_BYTES: usize = 100_000;
const COMMIT: Marker = Marker {
    committed: true,
    coordinator_epoch: 0,
};

/// One transaction of one record each minute. The last repeats the order before it.
fn write_log(root: &Path, never_ended: Option<i64>) {
    let mut batches = Vec::new();
    for number in 0..TRANSACTIONS {
        let time = START_MS + number * 60_000;
        let key = format!("ORD-{}", number.min(TRANSACTIONS - 2));
        let mut builder = BatchBuilder::default()
            .producer(ProducerId(number), 0, 0)
            .transactional(true);
        builder.push(time, Some(key.as_bytes()), Some(&[b'v'; VALUE_BYTES]), &[]);
        batches.push(builder.build());
        if never_ended != Some(number) {
            batches.push(marker_batch(ProducerId(number), 0, COMMIT, time));
        }
    }
    for (offset, batch) in (0..).zip(&mut batches) {
        assign_offset(batch, offset, 0);
    }
    let directory = root.join("orders-0");
    std::fs::create_dir(&directory).unwrap();
    std::fs::write(directory.join("00000000000000000000.log"), batches.concat()).unwrap();
}

fn triage_last_ten_minutes(never_ended: Option<i64>) -> serde_json::Value {
    let logs = tempfile::tempdir().unwrap();
    write_log(logs.path(), never_ended);
    eos!(
        "triage",
        logs.path(),
        "--key",
        "@key",
        "--since",
        "10m",
        "--format",
        "json"
    )
    .json()
}

#[test]
fn only_the_range_and_its_margin_are_read_and_the_rest_is_named() {
    let report = triage_last_ten_minutes(None);
    let records = report["partitions"][0]["records"].as_i64().unwrap();
    assert!((11..=20).contains(&records), "{records}");
    assert_eq!(report["duplicates"].as_array().unwrap().len(), 1);
    assert_eq!(report["open_transactions"], serde_json::json!([]));
    assert!(
        report["not_covered"]
            .to_string()
            .contains("older than --since")
    );
}

#[test]
fn an_older_open_transaction_is_still_found() {
    let report = triage_last_ten_minutes(Some(300));
    assert_eq!(report["open_transactions"][0]["first_offset"], 600);
    assert_eq!(report["partitions"][0]["last_stable_offset"], 600);
    assert_eq!(report["partitions"][0]["records"], TRANSACTIONS - 300);
}
