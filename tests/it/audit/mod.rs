//! `eos audit`, on consumers that really crashed and on logs made to measure.

mod exports;
mod partial;
mod pipelines;
mod verdicts;

use std::path::Path;

use serde_json::{Value, json};

use crate::eos;
use crate::support::{Run, command, data, run, truth};

/// Runs an audit by `order_id` with JSON output. Files in `arguments` lie in `folder`.
fn audit(logs: &Path, folder: &Path, arguments: &str) -> Run {
    let words = ["audit", "--key", "order_id", "--format", "json"]
        .into_iter()
        .chain(arguments.split(' '));
    let words = words.map(|word| {
        if folder.join(word).is_file() {
            folder.join(word)
        } else {
            word.into()
        }
    });
    let words: Vec<_> = words.chain([logs.into()]).collect();
    run(&words
        .iter()
        .map(|word| word.as_os_str())
        .collect::<Vec<_>>())
}

/// Runs an audit with JSON output in a folder.
fn run_in(folder: &Path, arguments: &str) -> Run {
    let mut command = command();
    command.current_dir(folder).args(["audit", "--format=json"]);
    command.args(arguments.split_whitespace());
    command.output().unwrap().into()
}

fn is_ok(run: &Run) -> bool {
    let first = run.table("summary")[0].to_string();
    first.contains("none was lost or repeated") && !first.contains("cannot confirm")
}

fn corpus(case: &str, arguments: &str) -> Run {
    audit(&data(case), data(case).parent().unwrap(), arguments)
}

fn keys(run: &Run, status: &str) -> Vec<String> {
    let rows = run
        .table("keys")
        .into_iter()
        .filter(|row| row["status"] == status);
    let mut keys: Vec<_> = rows
        .map(|row| row["key"].as_str().unwrap().to_owned())
        .collect();
    keys.sort();
    keys
}

/// Duplicate deliveries, duplicates absorbed, duplicate effects and lost events.
fn counts(run: &Run) -> Vec<u64> {
    run.table("counts")
        .iter()
        .map(|row| row["count"].as_u64().unwrap())
        .collect()
}

#[track_caller]
fn only(run: &Run, id: &str) -> Value {
    let [finding] = run
        .findings(id)
        .try_into()
        .unwrap_or_else(|_| panic!("not one {id}: {}", run.stdout));
    finding
}

#[track_caller]
fn assert_says(text: &impl ToString, words: &str) {
    assert!(
        text.to_string().contains(words),
        "{words:?} is not in {}",
        text.to_string()
    );
}

#[test]
fn each_real_consumer_matches_its_truth_in_its_table_and_in_its_topic() {
    for (group, expected) in truth(&data("consumers"))["workload"]["audit"]
        .as_object()
        .unwrap()
    {
        for sink in [
            format!("--sink-file {group}.csv"),
            format!("--sink-topic {group}-out"),
        ] {
            let run = corpus(
                "consumers",
                &format!("--source-topic orders --group {group} {sink}"),
            );
            let [duplicated, lost, pending] =
                ["duplicated", "lost", "pending"].map(|status| keys(&run, status));
            assert_eq!(
                &json!({"duplicated": duplicated, "lost": lost, "pending": pending.len()}),
                expected,
                "{sink}"
            );
            assert_eq!(keys(&run, "unexpected"), [""; 0]);
            assert_eq!(
                run.code,
                i32::from(duplicated.len() + lost.len() > 0),
                "{sink}"
            );
        }
    }
}

#[test]
fn names_the_crash_point_with_its_commit_and_its_rebalance() {
    for (group, id, cause, commit) in [
        (
            "commit-first",
            "lost-events",
            "committed before processing",
            "committed offset 70 of orders-0",
        ),
        (
            "commit-last",
            "duplicate-effects",
            "crashed before committing",
            "committed offset 60 of orders-0",
        ),
    ] {
        let finding = only(
            &corpus(
                "consumers",
                &format!("--source-topic orders --group {group} --sink-file {group}.csv"),
            ),
            id,
        );
        assert_eq!(
            (&finding["severity"], &finding["certainty"]),
            (&json!("error"), &json!("proven"))
        );
        assert_says(&finding["cause"], cause);
        assert_says(&finding["evidence"][1], commit);
        assert_says(&finding["evidence"][2], "rebalanced");
    }
}

#[test]
fn without_a_group_a_loss_is_only_suspected() {
    let finding = only(
        &corpus(
            "consumers",
            "--source-topic orders --sink-file commit-first.csv",
        ),
        "lost-events",
    );
    assert_eq!(
        (&finding["certainty"], &finding["count"]),
        (&json!("suspected"), &json!(6))
    );
}

#[test]
fn an_outbox_shows_what_acks_0_lost() {
    let run = corpus("unacked", "--source-file outbox.csv --sink-topic payments");
    assert_eq!(
        json!(keys(&run, "lost")),
        truth(&data("unacked"))["workload"]["sent_but_missing"]
    );
    assert_says(&only(&run, "lost-events")["cause"], "acks=0");
}

#[test]
fn two_files_need_no_log() {
    let run = audit(
        Path::new("."),
        data("consumers").parent().unwrap(),
        "--source-file rewound.csv --sink-file commit-last.csv",
    );
    assert_eq!(keys(&run, "duplicated").len(), 4);
}

#[test]
fn a_wrong_name_is_an_error_that_offers_the_right_one() {
    for (arguments, advice) in [
        ("--source-topic order --sink-file behind.csv", "orders"),
        (
            "--source-topic orders --sink-file behind.csv --group behnid",
            "did you mean behind?",
        ),
        (
            "--source-topic behind-out --sink-file behind.csv --group behind",
            "only on orders",
        ),
        (
            "--source-topic orders --sink-file behind.csv --sink-key ref",
            "id, order_id and amount",
        ),
        (
            "--source-topic orders --sink-topic behind-out --sink-key orderid",
            "order_id",
        ),
        (
            "--source-topic orders --sink-file absent.csv",
            "cannot open absent.csv",
        ),
    ] {
        let run = corpus("consumers", arguments);
        assert_eq!(run.code, 2, "{arguments}");
        assert_says(&run.stderr, advice);
    }
}

#[test]
fn redaction_leaves_no_key() {
    let logs = data("consumers");
    let table = data("consumers").with_file_name("commit-last.csv");
    for (column, format) in [
        ("order_id", "table"),
        ("order_id", "json"),
        ("amount", "json"),
    ] {
        let run = eos!(
            "audit",
            logs,
            "--key=order_id",
            "--source-topic=orders",
            "--sink-file",
            table,
            "--sink-key",
            column,
            "--redact",
            "--format",
            format
        );
        assert!(
            run.stdout.contains("redacted-") && !run.stdout.contains("ORD-"),
            "{}",
            run.stdout
        );
    }
}
