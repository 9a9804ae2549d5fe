//! Compares a report in JSON with a `truth.json`. The tests of `eos scenario` use this too.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::Value;

/// Rows as JSON text.
pub type Rows = BTreeSet<String>;

pub fn rows(table: &Value) -> &[Value] {
    table.as_array().map_or(&[], Vec::as_slice)
}

pub fn agree(what: &str, found: &Rows, expected: &Rows) -> Result<()> {
    let [invented, missed] =
        [found - expected, expected - found].map(|rows| Vec::from_iter(rows).join(" "));
    ensure!(
        found == expected,
        "{what}: invented {{{invented}}}, missed {{{missed}}}"
    );
    Ok(())
}

/// Holds each table that a report has against what the running broker said, and what the clients did.
pub fn holds_cluster(report: &Value, truth: &Value) -> Result<()> {
    let holds =
        |table: &str, keeps: fn(&&Value) -> bool, columns: &[&str], expected: Rows| match &report
            [table]
        {
            Value::Null => Ok(()),
            found => agree(
                table,
                &project(rows(found).iter().filter(keeps), columns),
                &expected,
            ),
        };
    let said = |table: &str, columns: &[&str]| project(rows(&truth["cluster"][table]), columns);
    let bounds = |end| {
        [
            "topic",
            "partition",
            "log_start_offset",
            end,
            "last_stable_offset",
        ]
    };
    holds(
        "partitions",
        |_| true,
        &bounds("log_end_offset"),
        said("partitions", &bounds("high_watermark")),
    )?;
    let columns = [
        "topic",
        "partition",
        "producer_id",
        "producer_epoch",
        "last_sequence",
    ];
    holds("producers", |_| true, &columns, said("producers", &columns))?;
    let columns = ["group", "topic", "partition", "committed_offset"];
    holds(
        "groups",
        |row| !row["committed_offset"].is_null(),
        &columns,
        said("groups", &columns),
    )?;
    let columns = [
        "transactional_id",
        "state",
        "producer_id",
        "producer_epoch",
        "timeout_ms",
        "partitions",
    ];
    holds(
        "transactional_ids",
        |_| true,
        &columns,
        said("transactional_ids", &columns),
    )?;

    let columns = ["transactional_id", "commits", "fencings", "timeouts"];
    let has_ends = |row: &&Value| {
        ["commits", "fencings", "timeouts"]
            .iter()
            .any(|count| row[count] != 0)
    };
    let ended = project(
        rows(&truth["workload"]["transactions"])
            .iter()
            .filter(has_ends),
        &columns,
    );
    holds("transactional_ids", has_ends, &columns, ended)?;
    let open = rows(&truth["cluster"]["producers"])
        .iter()
        .filter(|row| !row["open_transaction_first_offset"].is_null());
    let columns = |first| ["topic", "partition", "producer_id", "producer_epoch", first];
    holds(
        "open_transactions",
        |_| true,
        &columns("first_offset"),
        project(open, &columns("open_transaction_first_offset")),
    )
}

/// Each row with only these columns.
pub fn project<'a>(rows: impl IntoIterator<Item = &'a Value>, columns: &[&str]) -> Rows {
    let cells = |row: &Value| {
        columns
            .iter()
            .map(|column| row[column].clone())
            .collect::<Value>()
    };
    rows.into_iter().map(|row| cells(row).to_string()).collect()
}
