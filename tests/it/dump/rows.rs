use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use eos::internals::format::message::{Family, encode_value};
use eos::internals::format::{BatchBuilder, ProducerId};
use serde_json::{Value, json};

use super::{SEGMENT, dump, offsets, partition, rows};
use crate::support::{self, data, truth};

fn expected_offsets(partition: &Value) -> Vec<i64> {
    serde_json::from_value(partition["read_committed_offsets"].clone()).unwrap()
}

#[test]
fn read_committed_is_what_a_real_consumer_got() {
    let mut compared = 0;
    // There the consumer read the cleaned replica, and the other one leads.
    for case in support::all_cases()
        .iter()
        .filter(|case| !case.ends_with("compacted-replicas/data"))
    {
        let (rows, truth) = (rows(case, "--isolation read_committed"), truth(case));
        for partition in truth["cluster"]["partitions"]
            .as_array()
            .into_iter()
            .flatten()
        {
            let is_here = |row: &&Value| {
                ["topic", "partition"]
                    .iter()
                    .all(|column| row[column] == partition[column])
            };
            let actual: Vec<_> = rows
                .iter()
                .filter(is_here)
                .map(|row| row["offset"].as_i64().unwrap())
                .collect();
            assert_eq!(
                actual,
                expected_offsets(partition),
                "{} {}",
                case.display(),
                partition["topic"]
            );
            compared += actual.len();
        }
    }
    assert!(compared > 1000);
}

#[test]
fn at_names_the_record_that_a_real_consumer_got_next() {
    for (case, topic) in [
        ("transactions", "ledger"),
        ("hanging", "payments"),
        ("formats", "balances"),
    ] {
        let truth = truth(&data(case));
        let partitions = truth["cluster"]["partitions"].as_array().unwrap();
        let partition = partitions
            .iter()
            .find(|found| found["topic"] == topic && found["partition"] == 0)
            .unwrap();
        let delivered = expected_offsets(partition);
        for offset in (0..=partition["high_watermark"].as_i64().unwrap()).step_by(5) {
            let answer = &rows(
                &data(case).join(format!("{topic}-0")),
                &format!("--at {offset}"),
            )[0];
            assert_eq!(
                answer["next_offset"],
                json!(delivered.iter().find(|&&next| next >= offset)),
                "{answer}"
            );
            assert!(
                !delivered.contains(&offset) || answer["status"] == "data",
                "{answer}"
            );
        }
    }
}

#[test]
fn at_says_what_is_there() {
    for (case, partition, offset, status) in [
        ("transactions", "ledger-0", 2, "aborted"),
        ("transactions", "ledger-0", 10, "marker"),
        ("transactions", "ledger-0", 79, "unwritten"),
        ("hanging", "payments-0", 18, "open"),
        ("hanging", "trimmed-0", 0, "deleted"),
        ("formats", "balances-0", 1, "compacted"),
        ("legacy", "legacy-0", 2, "data"),
    ] {
        assert_eq!(
            rows(&data(case).join(partition), &format!("--at {offset}"))[0]["status"],
            status
        );
    }
}

#[test]
fn a_marker_in_a_file_that_was_not_named_still_decides() {
    let rows = rows(
        &data("hanging").join("payments-0").join(SEGMENT),
        "--records",
    );
    assert_eq!(
        rows.iter().map(|row| &row["outcome"]).collect::<Vec<_>>(),
        ["committed"]
    );
}

#[test]
fn a_key_is_followed_through_every_topic() {
    let all = rows(&data("transactions"), "--records");
    let order = &all
        .iter()
        .find(|row| row["topic"] == "orders-processed")
        .unwrap()["key"];
    let order = order.as_str().unwrap();
    let holds = |row: &&Value| {
        row["value"]
            .as_str()
            .is_some_and(|value| value.contains(&format!("\"{order}\"")))
    };
    let place = |row: &Value| json!([row["topic"], row["partition"], row["offset"]]);
    let found = rows(
        &data("transactions"),
        &format!("--key order_id --equals {order}"),
    );
    assert_eq!(
        found.iter().map(place).collect::<Vec<_>>(),
        all.iter().filter(holds).map(place).collect::<Vec<_>>()
    );
    assert!(
        found.iter().any(|row| row["topic"] != found[0]["topic"])
            && found[0]["business_key"] == order
    );
    assert_eq!(
        dump(&data("transactions"), "--key order_id --equals ORD-0").code,
        2
    );
}

#[test]
fn bytes_headers_and_nulls_survive() {
    let mut batch = BatchBuilder::default();
    batch.push(
        7,
        None,
        Some(b"\xff\0"),
        &[("a", Some(b"x\n")), ("a", None), ("b", Some(b"\xc3"))],
    );
    batch.push(8, Some("키".as_bytes()), None, &[]);
    let (_root, directory) = partition("raw", &batch.build());
    let rows = rows(&directory, "--records");
    let headers = json!([{"key": "a", "value": "x\n"}, {"key": "a", "value": null}, {"key": "b", "value": {"base64": "ww=="}}]);
    let expected = json!({"topic": "raw", "partition": 0, "offset": 0, "timestamp": 7, "producer_id": null,
        "producer_epoch": null, "sequence": null, "outcome": "plain", "key": null, "value": {"base64": "/wA="},
        "headers": headers});
    assert_eq!(rows[0], expected);
    assert_eq!(
        [&rows[1]["key"], &rows[1]["value"]],
        [&json!("키"), &Value::Null]
    );
}

#[test]
fn internal_topics_avro_and_protobuf_are_decoded_without_a_flag() {
    let states = rows(&data("hanging"), "--topic __transaction_state --records");
    assert!(
        states
            .iter()
            .any(|row| row["key"]["decoded"]["transactionalId"] == "nightly-export")
    );
    for row in rows(
        &data("payloads"),
        "--topic avro-two-versions --topic protobuf-framed --records --head 2",
    ) {
        let bytes = BASE64_STANDARD
            .decode(row["value"]["base64"].as_str().unwrap())
            .unwrap();
        let order = row["value"]["decoded"].to_string();
        let order = &order[order.find("ORD-").unwrap()..][..10];
        assert!(bytes[0] == 0 && String::from_utf8_lossy(&bytes).contains(order));
    }
}

#[test]
fn a_secret_in_the_metadata_log_is_hidden() {
    let mut batch = BatchBuilder::default();
    for (name, value) in [
        ("listener.name.a.ssl.key.password", "hunter2"),
        ("retention.ms", "86400000"),
    ] {
        let config = encode_value(
            Family::ClusterMetadata,
            "ConfigRecord",
            0,
            &[("name", name.into()), ("value", value.into())],
        );
        batch.push(1, None, Some(&config), &[]);
    }
    let (_root, directory) = partition("__cluster_metadata", &batch.build());
    for flags in [
        "--records",
        "--records --format jsonl",
        "--cluster-metadata-decoder",
    ] {
        let text = dump(&directory, flags).stdout;
        assert!(
            text.contains("86400000") && text.contains("[hidden]") && !text.contains("hunter2"),
            "{text}"
        );
    }
    assert_eq!(
        rows(&directory, "--records")[0]["value"].get("base64"),
        None
    );
}

#[test]
fn redaction_leaves_no_key_or_payload_in_any_format() {
    for format in ["table", "jsonl", "kafka"] {
        let flags = format!(
            "--topic avro-two-versions --topic cloudevents --key order_id --format {format}"
        );
        let [clear, redacted] = ["", "--redact"]
            .map(|redact| dump(&data("payloads"), &format!("{flags} {redact}")).stdout);
        assert!(clear.contains("ORD-") && redacted.contains("redacted-"));
        assert!(
            !["ORD-", "customer", "/billing", "base64"]
                .iter()
                .any(|word| redacted.contains(word)),
            "{format}"
        );
    }
}

#[test]
fn the_table_escapes_control_characters() {
    let text = dump(&data("formats"), "--topic awkward* --records").stdout;
    assert!(
        text.contains(r"\u{1b}[31mred") && text.contains(r"two\nlines") && !text.contains('\x1b')
    );
}

#[test]
fn hex_labels_each_field() {
    let mut batch = BatchBuilder::default().producer(ProducerId(258), 3, -1);
    batch.push(1, None, None, &[]);
    let text = dump(&partition("raw", &batch.build()).1, "--hex").stdout;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for field in [
        "+16 02 magic 2 +",
        "+43 00 00 00 00 00 00 01 02 producerId 258 +",
        "+53 ff ff ff ff baseSequence -1 +",
    ] {
        assert!(text.contains(field), "{text}");
    }
}

#[test]
fn offsets_inside_a_legacy_wrapper_are_found() {
    assert_eq!(
        offsets(&data("legacy"), "--from-offset 3 --to-offset 12"),
        (3..=12).collect::<Vec<_>>()
    );
}

#[test]
fn a_closed_pipe_is_quiet() {
    for flag in ["--records", "--print-data-log"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = support::command();
        let output = command
            .args(["dump", flag])
            .arg(data("resend"))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(0), &[][..])
        );
    }
}
