//! Copies that are damaged or cut short, and filters.

use std::fs;

use super::*;
use crate::support::scratch_copy;

/// Saves the orders that `eos dump` lists as `dumped.csv`, and returns how many they are.
fn save_dump(logs: &Path, topic: &str, filter: &str, folder: &Path) -> usize {
    let dump = eos!(
        "dump",
        logs,
        "--topic",
        topic,
        "--key=order_id",
        filter,
        "--format=jsonl"
    );
    let key = |line| {
        let row: Value = serde_json::from_str(line).unwrap();
        row["business_key"].as_str().unwrap().to_owned()
    };
    let keys: Vec<_> = dump.stdout.lines().map(key).collect();
    fs::write(
        folder.join("dumped.csv"),
        format!("order_id\n{}", keys.join("\n")),
    )
    .unwrap();
    keys.len()
}

#[test]
fn a_damaged_abort_marker_makes_no_loss_of_the_aborted_events() {
    let copy = scratch_copy(&data("pending-offsets"));
    let folder = tempfile::tempdir().unwrap();
    save_dump(
        copy.path(),
        "orders",
        "--isolation=read_committed",
        folder.path(),
    );
    let segment = copy.path().join("orders-0/00000000000000000000.log");
    let mut bytes = fs::read(&segment).unwrap();
    bytes[5858] ^= 1;
    fs::write(segment, bytes).unwrap();
    let arguments = "--source-topic orders --sink-file dumped.csv --group shipping";
    let run = audit(copy.path(), folder.path(), arguments);
    assert_eq!(run.table("keys"), [Value::Null; 0]);
    assert!(!is_ok(&run));
}

#[test]
fn effects_behind_a_hanging_transaction_are_held_back() {
    let logs = data("hanging");
    let folder = tempfile::tempdir().unwrap();
    let committed = save_dump(&logs, "payments", "--outcome=committed", folder.path());
    let arguments = "--source-file dumped.csv --sink-topic payments";
    let run = audit(&logs, folder.path(), arguments);
    assert_eq!((committed, keys(&run, "pending").len()), (63, 48));
    assert_says(&only(&run, "pending-events")["message"], "held back");
}

#[test]
fn a_log_that_ends_early_gets_no_ok_and_no_exact_count() {
    let copy = scratch_copy(&data("consumers"));
    let tables = data("consumers").with_file_name("");
    let arguments = "--source-topic orders --sink-file with-inbox.csv --group with-inbox";
    let run = audit(copy.path(), &tables, arguments);
    assert!(is_ok(&run));
    assert_eq!(run.table("counts")[3]["certainty"], "exact");

    let batches = eos!("dump", copy.path().join("orders-0"), "--format=jsonl").stdout;
    let last: Value = serde_json::from_str(batches.lines().last().unwrap()).unwrap();
    let segment = fs::File::options()
        .write(true)
        .open(last["file"].as_str().unwrap());
    segment
        .unwrap()
        .set_len(last["position"].as_u64().unwrap())
        .unwrap();
    let run = audit(copy.path(), &tables, arguments);
    assert!(!is_ok(&run));
    assert_eq!(run.table("counts")[3]["certainty"], "in what could be read");
    assert_says(&run.json()["not_covered"], "orders-0");
}

#[test]
fn a_range_without_a_record_is_an_error() {
    let arguments = "--source-topic orders --sink-file commit-first.csv --group commit-first";
    let run = corpus("consumers", &format!("{arguments} --since 2030-01-01"));
    assert_eq!(run.code, 2, "{}", run.stdout);
}

#[test]
fn a_range_that_leaves_out_no_record_leaves_out_no_row() {
    let arguments = "--source-file outbox.csv --sink-topic payments --since 2020-01-01";
    assert_eq!(
        json!(keys(&corpus("unacked", arguments), "lost")),
        truth(&data("unacked"))["workload"]["sent_but_missing"]
    );
}
