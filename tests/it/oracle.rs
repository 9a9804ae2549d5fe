//! Every table against what real Kafka said while it ran.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::eos;
use crate::support::{all_cases, data, truth};

/// The named columns of each row, as a set that is easy to compare.
pub fn project<'a>(
    rows: impl IntoIterator<Item = &'a Value>,
    columns: &[&str],
) -> BTreeSet<String> {
    rows.into_iter()
        .map(|row| Value::from_iter(columns.iter().map(|column| row[column].clone())).to_string())
        .collect()
}

fn rows(table: &Value) -> &[Value] {
    table.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn offsets_and_transactions_are_the_brokers() {
    // No broker ran for `legacy`.
    for case in all_cases()
        .into_iter()
        .filter(|case| *case != data("legacy"))
    {
        let (cluster, run) = (
            &truth(&case)["cluster"],
            eos!["txns", case, "--format", "json"],
        );
        let bounds = rows(&cluster["partitions"]).iter().map(|row| {
            let stable = row["last_stable_offset"]
                .as_i64()
                .max(row["log_start_offset"].as_i64());
            json!([
                row["topic"],
                row["partition"],
                row["log_start_offset"],
                row["high_watermark"],
                stable
            ])
            .to_string()
        });
        let columns = [
            "topic",
            "partition",
            "log_start_offset",
            "log_end_offset",
            "last_stable_offset",
        ];
        assert_eq!(
            project(&run.table("partitions"), &columns),
            bounds.collect(),
            "{case:?}"
        );

        let (open, held) = (
            run.table("open_transactions"),
            rows(&cluster["producers"]).iter(),
        );
        let held = held.filter(|row| !row["open_transaction_first_offset"].is_null());
        assert_eq!(
            project(
                &open,
                &[
                    "topic",
                    "partition",
                    "producer_id",
                    "producer_epoch",
                    "first_offset"
                ]
            ),
            project(
                held,
                &[
                    "topic",
                    "partition",
                    "producer_id",
                    "producer_epoch",
                    "open_transaction_first_offset"
                ]
            ),
            "{case:?}"
        );
        let hanging = open.iter().filter(|row| row["verdict"] == "hanging");
        let hanging: BTreeSet<_> = hanging
            .map(|row| {
                json!([
                    row["topic"],
                    row["partition"].to_string(),
                    row["first_offset"].to_string()
                ])
                .to_string()
            })
            .collect();
        assert_eq!(
            hanging,
            rows(&cluster["find_hanging"])
                .iter()
                .map(|row| json!([row[0], row[1], row[5]]).to_string())
                .collect(),
            "{case:?}"
        );
        assert!(open.iter().all(|row| row["verdict"] != "unconfirmed"
            && row["abort_command"].is_null() == (row["verdict"] == "open")));

        let columns = [
            "transactional_id",
            "state",
            "producer_id",
            "producer_epoch",
            "timeout_ms",
            "partitions",
        ];
        assert_eq!(
            project(&run.table("transactional_ids"), &columns),
            project(rows(&cluster["transactional_ids"]), &columns),
            "{case:?}"
        );
    }
}

#[test]
fn producers_are_those_of_describe_producers() {
    let columns = [
        "topic",
        "partition",
        "producer_id",
        "producer_epoch",
        "last_sequence",
    ];
    for case in all_cases() {
        let run = eos!["producers", case, "--format", "json"];
        assert_eq!(
            project(&run.table("producers"), &columns),
            project(rows(&truth(&case)["cluster"]["producers"]), &columns),
            "{case:?}"
        );
        assert_eq!(run.code, 0, "{case:?}: {}", run.stdout);
    }
}

#[test]
fn groups_are_the_coordinators_and_lag_is_what_a_consumer_got() {
    let columns = ["group", "topic", "partition", "committed_offset"];
    for case in all_cases() {
        let (cluster, groups) = (
            &truth(&case)["cluster"],
            eos!["triage", case, "--format", "json"].table("groups"),
        );
        let committed: Vec<_> = groups
            .iter()
            .filter(|row| !row["committed_offset"].is_null())
            .collect();
        assert_eq!(
            project(committed.iter().copied(), &columns),
            project(rows(&cluster["groups"]), &columns),
            "{case:?}"
        );
        for row in committed {
            let log = rows(&cluster["partitions"])
                .iter()
                .find(|log| log["topic"] == row["topic"] && log["partition"] == row["partition"])
                .unwrap();
            let offset = row["committed_offset"].as_i64();
            assert_eq!(
                row["lag"],
                log["high_watermark"].as_i64().unwrap() - offset.unwrap()
            );
            if log["last_stable_offset"] == log["high_watermark"] {
                let behind = rows(&log["read_committed_offsets"])
                    .iter()
                    .filter(|delivered| delivered.as_i64() >= offset)
                    .count();
                assert_eq!(row["records_behind"], behind, "{case:?}: {row}");
            }
        }
    }
}

/// Checks `eos dupes` against one entry of a truth's `dupes`.
pub fn assert_duplicates(case: &Path, expected: &Value) {
    let (topic, key) = (
        expected["topic"].as_str().unwrap(),
        expected["key"].as_str().unwrap(),
    );
    let mut arguments = vec!["dupes".into(), case.as_os_str().to_owned()];
    arguments.extend(["--topic", topic, "--key", key, "--format", "json"].map(Into::into));
    if let Some((proto, message)) = expected["args"]["proto"]
        .as_str()
        .zip(expected["args"]["message"].as_str())
    {
        arguments.extend([
            "--proto".into(),
            case.with_file_name(proto).into(),
            "--message".into(),
            message.into(),
        ]);
    }
    let run = crate::support::run(&arguments.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    // kafkajs gives a retry new timestamps.
    let cause = if topic == "kafkajs-retry" {
        &json!("no-producer-id")
    } else {
        &expected["cause"]
    };
    let found = run.table("duplicates");
    let repeated = rows(&expected["repeated"]);
    assert_eq!(
        project(&found, &["key", "cause"]),
        repeated
            .iter()
            .map(|key| json!([key, cause]).to_string())
            .collect(),
        "{topic}"
    );
    assert_eq!(
        (found.len(), run.code),
        (repeated.len(), i32::from(!repeated.is_empty())),
        "{topic}"
    );
    for row in found.iter().filter(|_| !expected["offsets"].is_null()) {
        let offsets = rows(&expected["offsets"][row["key"].as_str().unwrap()])
            .iter()
            .map(Value::to_string);
        assert_eq!(
            project(rows(&row["copies"]), &["partition", "offset"]),
            offsets.collect(),
            "{topic}"
        );
    }
    let columns = ["records", "tombstones", "unreadable"];
    assert!(
        expected["records"].is_null()
            || project(&run.table("topics"), &columns) == project([expected], &columns),
        "{topic}: {}",
        run.stdout
    );
}

#[test]
fn duplicates_are_those_that_the_workload_wrote() {
    for case in all_cases() {
        rows(&truth(&case)["workload"]["dupes"])
            .iter()
            .for_each(|expected| assert_duplicates(&case, expected));
    }
}

#[test]
fn without_a_key_triage_warns_of_equal_repeats_and_of_no_healthy_topic() {
    for case in all_cases() {
        let warned = eos!["triage", case, "--format", "json"].findings("duplicate-records");
        for expected in rows(&truth(&case)["workload"]["dupes"]) {
            let is_warned = warned
                .iter()
                .any(|finding| finding["topic"] == expected["topic"]);
            if rows(&expected["repeated"]).is_empty() {
                assert!(!is_warned, "{expected}");
            } else if expected["same_value"] != false && expected["topic"] != "payments-keyless" {
                assert!(is_warned, "{expected}");
            }
        }
        assert!(
            !warned
                .iter()
                .any(|finding| finding["topic"] == "heartbeats")
        );
    }
}

#[test]
fn triage_raises_what_happened_and_nothing_else() {
    for case in all_cases() {
        let expected: &[&str] = match case
            .parent()
            .unwrap()
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
        {
            "retry" | "resend" | "clients" | "epoch-bump" | "payloads" => &["duplicate-records"],
            "hanging" => &["hanging-transaction", "late-write"],
            "consumers" => &["duplicate-records", "group-rewound"],
            "cluster" => &["duplicate-records", "hanging-transaction"],
            "diverged" => &["commit-beyond-log-end", "replica-divergence"],
            _ => &[],
        };
        let run = eos!["triage", case, "--format", "json"];
        assert_eq!(
            (run.alarms(), run.code),
            (
                expected.iter().map(ToString::to_string).collect(),
                i32::from(!expected.is_empty())
            ),
            "{case:?}"
        );
    }
}

#[test]
fn one_broker_alone_never_proves_what_another_knows() {
    let open_on = |broker: &str, topic: &str| {
        let run = eos![
            "txns",
            data("cluster").join(broker),
            "--topic",
            topic,
            "--format",
            "json"
        ];
        (
            run.table("open_transactions")[0].clone(),
            run.findings("open-transaction")[0].clone(),
        )
    };
    let (open, finding) = open_on("broker-1", "settlements");
    assert_eq!(
        (&open["verdict"], &open["abort_command"]),
        (&json!("unconfirmed"), &Value::Null)
    );
    assert!(
        finding["next_step"]
            .as_str()
            .unwrap()
            .contains("__transaction_state-2"),
        "{finding}"
    );
    assert_ne!(open_on("broker-3", "ledger").0["verdict"], "hanging");
}

#[test]
fn diff_finds_the_records_that_an_unclean_election_lost() {
    let (run, expected) = (
        eos!["diff", data("diverged"), "--format", "json"],
        &truth(&data("diverged"))["workload"]["diverged"],
    );
    let lost = rows(&expected["lost_order_ids"]).len();
    assert_eq!(
        project(
            &run.table("divergences"),
            &[
                "topic",
                "partition",
                "first_differing_offset",
                "lost_records",
                "groups"
            ]
        ),
        [json!([
            expected["topic"],
            expected["partition"],
            expected["first_differing_offset"],
            lost,
            ["billing", "settlement"]
        ])
        .to_string()]
        .into()
    );
    for healthy in ["cluster", "compacted-replicas", "reassigned"] {
        let run = eos!["diff", data(healthy), "--format", "json"];
        assert_eq!(
            (run.table("divergences").len(), run.code),
            (0, 0),
            "{healthy}"
        );
    }
    assert_eq!(eos!["diff", data("retry")].code, 2);
}
