//! All commands, and the export, agree on which records of a topic were delivered.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use crate::eos;
use crate::support::Run;

/// A partition and an offset.
type Place = (i64, i64);

fn place(row: &Value) -> Place {
    (
        row["partition"].as_i64().unwrap(),
        row["offset"].as_i64().unwrap(),
    )
}

fn lines(run: &Run) -> Vec<Value> {
    run.stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn outcomes(rows: &[Value]) -> BTreeMap<Place, String> {
    rows.iter()
        .map(|row| (place(row), row["outcome"].as_str().unwrap().into()))
        .collect()
}

/// `triage` is that command's report on the same copy.
pub fn assert_agreement(root: &Path, topic: &str, triage: &Run) {
    let dump = eos![
        "dump",
        root,
        "--topic",
        topic,
        "--records",
        "--format",
        "jsonl"
    ];
    let all = outcomes(&lines(&dump));
    let mut partitions = triage.table("partitions");
    partitions.retain(|row| row["topic"] == topic);
    let bound = |partition: i64, column: &str| {
        let row = partitions
            .iter()
            .find(|row| row["partition"] == partition)
            .unwrap();
        row[column].as_i64().unwrap()
    };
    let is_delivered = |(&(partition, offset), outcome): (&Place, &String)| {
        let counts = ["plain", "committed", "unmarked"].contains(&outcome.as_str());
        (counts && offset >= bound(partition, "log_start_offset")).then_some((partition, offset))
    };
    let delivered: BTreeSet<_> = all.iter().filter_map(is_delivered).collect();
    let is_stable = |&(partition, offset): &Place| offset < bound(partition, "last_stable_offset");
    let readable: BTreeSet<_> = delivered.iter().copied().filter(is_stable).collect();

    let consumer = eos![
        "dump",
        root,
        "--topic",
        topic,
        "--isolation",
        "read_committed",
        "--format",
        "jsonl"
    ];
    assert_eq!(
        lines(&consumer).iter().map(place).collect::<BTreeSet<_>>(),
        readable,
        "a consumer"
    );
    if delivered.is_empty() {
        return;
    }

    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("export");
    eos![
        "dump", root, "--topic", topic, "--format", "parquet", "--out", out
    ];
    assert_eq!(outcomes(&crate::parquet::rows(&out)), all, "the export");

    let by_place = "@partition,@offset";
    let dupes = eos![
        "dupes", root, "--topic", topic, "--key", by_place, "--format", "json"
    ];
    let counted = dupes
        .table("topics")
        .into_iter()
        .find(|row| row["topic"] == topic)
        .unwrap();
    assert_eq!(counted["records"], delivered.len(), "dupes");
    assert_eq!(
        dupes.table("duplicates"),
        [] as [Value; 0],
        "an offset was delivered twice"
    );

    for row in triage
        .table("groups")
        .iter()
        .filter(|row| row["topic"] == topic)
    {
        if let (Some(behind), Some(committed)) = (
            row["records_behind"].as_u64(),
            row["committed_offset"].as_i64(),
        ) {
            let partition = row["partition"].as_i64().unwrap();
            let left = delivered
                .range((partition, committed)..(partition, i64::MAX))
                .count();
            assert_eq!(behind, left as u64, "groups: {row}");
        }
    }

    if !readable.is_empty() {
        let sink = scratch.path().join("sink.csv");
        let rows = readable
            .iter()
            .map(|(partition, offset)| format!("{partition},{offset}\n"));
        std::fs::write(
            &sink,
            "partition,offset\n".to_owned() + &rows.collect::<String>(),
        )
        .unwrap();
        let audit = eos![
            "audit",
            root,
            "--source-topic",
            topic,
            "--key",
            by_place,
            "--sink-file",
            sink,
            "--sink-key",
            "partition,offset",
            "--format",
            "json"
        ];
        let mut unsettled = audit.table("keys");
        unsettled.retain(|row| row["status"] != "pending" && row["status"] != "deleted");
        assert_eq!(unsettled, [] as [Value; 0], "audit");
    }
}
