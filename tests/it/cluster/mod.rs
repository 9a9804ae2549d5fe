//! A running cluster as the source. `interop/run` repeats the main cases on real Kafka.

mod audit;
mod damage;
mod fetch;
pub mod front;
mod leaders;
mod reading;
mod registry;
mod rights;
mod security;
mod watch;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::front::Front;
use crate::broker::lab::Lab;
use crate::broker::messages::{Kind, PLAIN, Producer, commit_offset};
use crate::support::Run;

pub const COORDINATORS: &[&str] = &["__consumer_offsets", "__transaction_state"];

pub fn order(number: usize) -> String {
    format!(
        r#"{{"order_id":"ORD-{number}","note":"{}"}}"#,
        "x".repeat(number * 7 % 90)
    )
}

/// A broker whose clock is an hour behind, and that lets a late write in.
pub fn empty_lab() -> Lab {
    let mut lab = Lab::new(&[("transaction.partition.verification.enable", "false")]);
    lab.wait(jiff::Timestamp::now().as_millisecond() - 3_600_000 - lab.now);
    lab
}

/// Writes these orders in batches of five.
pub fn send_orders(lab: &mut Lab, numbers: impl IntoIterator<Item = usize>) {
    let orders: Vec<_> = numbers.into_iter().map(order).collect();
    for batch in orders.chunks(5) {
        lab.send(
            PLAIN,
            -1,
            &batch.iter().map(String::as_str).collect::<Vec<_>>(),
        )
        .unwrap();
    }
}

/// Orders 0 to 199, of which 17 and 120 come twice. The group `billing` has read 150 records.
fn lab_with_duplicates() -> Lab {
    let mut lab = empty_lab();
    send_orders(&mut lab, (0..200).chain([17, 120]));
    lab.ask(&commit_offset(150), 8);
    lab
}

/// Leaves a transaction of order 1000 open, with its coordinator's knowledge.
pub fn begin_transaction(lab: &mut Lab) -> Producer {
    let producer = lab.producer(Kind::Classic);
    lab.begin(producer, 0, &[&order(1000)]).unwrap();
    producer
}

/// A write that comes after its transaction's abort. No broker timestamp follows it.
pub fn leave_hanging(lab: &mut Lab) {
    let producer = begin_transaction(lab);
    lab.end(producer, false).unwrap();
    lab.wait(2000);
    lab.send(producer, 1, &[&order(1001)]).unwrap();
}

fn column(run: &Run, table: &str, name: &str) -> Vec<Value> {
    run.table(table)
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

fn not_covered(run: &Run) -> String {
    column(run, "not_covered", "message")
        .iter()
        .map(|line| format!("{}\n", line.as_str().unwrap()))
        .collect()
}

fn says_ok(text: &Run) -> bool {
    assert!(text.code < 2, "{}", text.stderr);
    text.stdout.lines().any(|line| line.starts_with("ok:"))
}

/// What does not depend on where the batches came from.
fn verdicts(run: &Run) -> Value {
    let finding = |it: &Value| json!([it["id"], it["severity"], it["topic"], it["count"]]);
    json!({
        "code": run.code,
        "findings": run.table("findings").iter().map(finding).collect::<Vec<_>>(),
        "open": column(run, "open_transactions", "verdict"),
    })
}

/// The keys in the table of `eos dupes`, sorted.
fn repeated_keys(run: &Run) -> Vec<String> {
    let keys = column(run, "duplicates", "key")
        .into_iter()
        .map(|key| key.as_str().unwrap().to_owned());
    keys.collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn write_config(directory: &Path, text: &str) -> PathBuf {
    let path = directory.join("client.properties");
    std::fs::write(&path, text).unwrap();
    path
}

impl Front {
    /// Runs `dupes` with this `client.properties`.
    fn dupes_with(&self, config: &str, arguments: &[&str]) -> Run {
        let directory = tempfile::tempdir().unwrap();
        let path = write_config(directory.path(), config);
        let dupes = [
            "dupes",
            "--key",
            "order_id",
            "--command-config",
            path.to_str().unwrap(),
        ];
        self.json(&[&dupes, arguments].concat())
    }
}

#[track_caller]
fn assert_finds_duplicates(run: &Run) {
    assert_eq!(repeated_keys(run), ["ORD-120", "ORD-17"]);
}

/// Every secret in these tests has that word in it.
#[track_caller]
fn assert_refused(run: &Run, cause: &str) {
    assert_eq!(run.code, 2, "{}{}", run.stdout, run.stderr);
    assert!(run.stderr.contains(cause), "{}", run.stderr);
    assert!(!run.stderr.contains("-secret"), "{}", run.stderr);
}
