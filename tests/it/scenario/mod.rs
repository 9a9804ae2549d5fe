//! `eos scenario`, and the analyzers against what scenarios did.

mod cases;
mod matrix;
mod random;
mod usage;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::oracle::project;
use crate::support::{self, Run};

/// Rows as JSON text.
type Rows = BTreeSet<String>;

fn rows(table: &Value) -> &[Value] {
    table.as_array().map_or(&[], Vec::as_slice)
}

fn agree(what: &str, found: &Rows, expected: &Rows) -> Result<()> {
    let [invented, missed] =
        [found - expected, expected - found].map(|rows| Vec::from_iter(rows).join(" "));
    ensure!(
        found == expected,
        "{what}: invented {{{invented}}}, missed {{{missed}}}"
    );
    Ok(())
}

/// Holds each table that a report has against what the running broker said, and what the clients did.
fn holds_cluster(report: &Value, truth: &Value) -> Result<()> {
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

/// A scenario that has run.
struct Played {
    out: tempfile::TempDir,
    run: Run,
}

/// A scenario's name, and any flags.
fn play(arguments: &str) -> Played {
    let out = tempfile::tempdir().unwrap();
    let words = ["scenario", "run", "--format", "json"]
        .into_iter()
        .chain(arguments.split(' '))
        .chain(["--out"]);
    let run = support::run(
        &words
            .map(OsStr::new)
            .chain([out.path().as_os_str()])
            .collect::<Vec<_>>(),
    );
    assert_eq!((run.code, run.stderr.as_str()), (0, ""), "{arguments}");
    Played { out, run }
}

impl Played {
    fn data(&self) -> PathBuf {
        self.out.path().join("data")
    }

    fn truth(&self) -> Value {
        support::truth(&self.data())
    }

    fn workload(&self) -> Value {
        self.truth()["workload"].take()
    }

    /// Runs the commands that the story names, each with these arguments too.
    fn looks(&self, more: &[&str]) -> Vec<Run> {
        let run = |command: &Value| {
            let words = rows(&command["arguments"])
                .iter()
                .map(|word| word.as_str().unwrap())
                .chain(more.iter().copied());
            support::run(&words.map(OsStr::new).collect::<Vec<_>>())
        };
        self.run.table("commands").iter().map(run).collect()
    }

    fn reports<const N: usize>(&self) -> [Run; N] {
        self.looks(&["--format", "json"])
            .try_into()
            .ok()
            .expect("the story names that many commands")
    }
}

/// Checks an audit against the truth's lists of orders.
fn assert_audit(audit: &Run, lost: &Value, duplicated: &Value) {
    let keys = |orders, status| {
        rows(orders)
            .iter()
            .map(move |order| json!([order, status]).to_string())
    };
    let expected: Rows = keys(lost, "lost")
        .chain(keys(duplicated, "duplicated"))
        .collect();
    assert_eq!(
        audit.code,
        i32::from(!expected.is_empty()),
        "{}{}",
        audit.stdout,
        audit.stderr
    );
    assert_eq!(project(&audit.table("keys"), &["key", "status"]), expected);
}
