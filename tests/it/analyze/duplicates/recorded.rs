//! With no flags, eos finds the surplus copies in what real senders wrote, and tells their story.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::eos;
use crate::support::{Run, testdata, truth};

fn data(case: &str) -> PathBuf {
    testdata("duplicates").join(case).join("data")
}

fn triage(case: &str) -> Run {
    eos!["triage", data(case), "--format", "json"]
}

/// Each copy but the first, as `topic-partition` and offset.
fn surplus(run: &Run) -> BTreeSet<(String, i64)> {
    let mut places = BTreeSet::new();
    for row in run.table("duplicates") {
        for copy in &row["copies"].as_array().unwrap()[1..] {
            let partition = format!("{}-{}", row["topic"].as_str().unwrap(), copy["partition"]);
            places.insert((partition, copy["offset"].as_i64().unwrap()));
        }
    }
    places
}

fn assert_surplus(case: &str) -> Run {
    let run = triage(case);
    let mut expected = BTreeSet::new();
    for (partition, offsets) in truth(&data(case))["surplus"].as_object().unwrap() {
        let offsets = offsets.as_array().unwrap().iter();
        expected.extend(offsets.map(|offset| (partition.clone(), offset.as_i64().unwrap())));
    }
    assert_eq!(surplus(&run), expected, "{case}");
    run
}

fn column(run: &Run, name: &str) -> BTreeSet<String> {
    let rows = run.table("duplicates").into_iter();
    rows.map(|row| row[name].as_str().unwrap_or("null").to_owned())
        .collect()
}

fn only(text: &str) -> BTreeSet<String> {
    [text.to_owned()].into()
}

fn has(value: &Value, text: &str) -> bool {
    value.to_string().contains(text)
}

#[test]
fn restamped_copies_are_found_and_the_suggested_key_finds_the_same() {
    for (case, pattern) in [
        ("attempt-counter", "single"),
        ("cloudevents", "replay"),
        ("gateway-retry", "single"),
        ("relay-loop", "loop"),
        ("two-schedulers", "concurrent"),
        ("wrapped-text", "replay"),
    ] {
        let run = assert_surplus(case);
        assert_eq!(run.alarms(), ["duplicate-records"], "{case}");
        assert_eq!(column(&run, "pattern"), only(pattern), "{case}");
        let key = run.table("topics")[0]["key"].as_str().unwrap().to_owned();
        let keyed = eos!["dupes", data(case), "--key", key, "--format", "json"];
        assert_eq!(surplus(&keyed), surplus(&run), "{case}");
    }
}

#[test]
fn look_alikes_are_healthy() {
    for case in [
        "catalogue-snapshots",
        "chat",
        "clicks",
        "lifecycle",
        "recipients",
        "retry-topic",
        "debezium-eos-crash",
        "debezium-flat-healthy",
        "mirrormaker-healthy",
    ] {
        assert_eq!(assert_surplus(case).code, 0, "{case}");
    }
    for case in [
        "healthy-bulk-poll",
        "healthy-skewed-clocks",
        "retry-topic-healthy",
    ] {
        assert_eq!(triage(&format!("reported/{case}")).code, 0, "{case}");
    }
}

#[test]
fn a_topic_without_an_id_gets_a_note_and_no_ok() {
    let clicks = eos!["dupes", data("clicks")].stdout;
    assert!(
        clicks.contains("note[duplicates-undecided]") && !clicks.contains("ok: "),
        "{clicks}"
    );
    let chat = eos!["dupes", data("chat")].stdout;
    assert!(
        !chat.contains("undecided") && chat.starts_with("ok: "),
        "{chat}"
    );
}

#[test]
fn a_replay_names_its_sender_and_the_setting_that_prevents_it() {
    for (case, sender) in [
        ("debezium-crash", "debezium"),
        ("debezium-flat-crash", "debezium"),
        ("mirrormaker-crash", "mirrormaker"),
    ] {
        let run = assert_surplus(case);
        assert_eq!(column(&run, "sender"), only(sender), "{case}");
        assert_eq!(column(&run, "pattern"), only("replay"), "{case}");
        assert_eq!(column(&run, "cause"), only("no-producer-id"), "{case}");
        let finding = run.findings("duplicate-records").remove(0);
        assert!(
            has(&finding["next_step"], "exactly.once.source.support"),
            "{finding}"
        );
        assert!(!has(&finding["next_step"], "idempotence"), "{finding}");
        if case == "debezium-crash" {
            assert_eq!(finding["certainty"], "proven");
            assert!(
                has(
                    &finding["evidence"],
                    "798-1055 came again as offsets 1056-1313"
                ),
                "{finding}"
            );
        }
        let topics = run.table("topics");
        assert!(
            topics
                .iter()
                .all(|row| has(&row["topic"], "shop.public") || has(&row["topic"], "\"east."))
        );
    }
}

#[test]
fn a_second_snapshot_is_counted_in_rows() {
    let run = assert_surplus("debezium-resnapshot");
    let counts = run.findings("repeated-snapshot").into_iter();
    let counts = counts.map(|finding| {
        (
            finding["topic"].as_str().unwrap().to_owned(),
            finding["count"].clone(),
        )
    });
    assert_eq!(
        Value::Object(counts.collect()),
        truth(&data("debezium-resnapshot"))["rows_read_again"]
    );
}

#[test]
fn records_that_a_retry_put_behind_later_ones_are_out_of_order() {
    let finding = triage("reorder").findings("out-of-order").remove(0);
    let evidence = finding["evidence"].as_array().unwrap().iter();
    let offsets: Value = evidence
        .map(|evidence| evidence["offset"].clone())
        .collect();
    assert_eq!(offsets, truth(&data("reorder"))["late"]);

    let run = triage("reported/reordered-by-retry");
    assert_eq!(run.alarms(), ["out-of-order"]);
    assert_eq!(run.findings("out-of-order")[0]["count"], 5);
}

#[test]
fn a_poll_that_reads_its_last_row_again_is_a_loop_and_no_retry() {
    let run = triage("reported/jdbc-last-row-forever");
    let row = run.table("duplicates").remove(0);
    assert_eq!([&row["key"], &row["pattern"]], ["ORD-2159", "loop"]);
    assert_eq!(row["copies"].as_array().unwrap().len(), 37);
    assert!(has(
        &run.findings("duplicate-records")[0]["cause"],
        "not a client's retry"
    ));
}

#[test]
fn two_relays_with_fresh_ids_are_concurrent() {
    let run = triage("reported/outbox-fresh-ids");
    let expected: BTreeSet<_> = (2148..=2173)
        .map(|number| format!("ORD-{number}"))
        .collect();
    assert_eq!(column(&run, "key"), expected);
    assert_eq!(column(&run, "pattern"), only("concurrent"));
    assert_eq!(run.table("topics")[0]["key"], "data.order_id");
}

#[test]
fn a_key_that_joins_different_events_is_suspected_and_a_wider_one_is_offered() {
    for (case, key, wider) in [
        (
            "reported/cdc-healthy-row-id",
            "after.id",
            "after.id,source.lsn",
        ),
        (
            "reported/retry-topic-healthy",
            "order_id",
            "order_id,header:retry_topic-attempts",
        ),
        ("lifecycle", "order_id", "order_id,status"),
    ] {
        let run = eos!["dupes", data(case), "--key", key, "--format", "json"];
        let finding = run.findings("duplicate-records").remove(0);
        assert_eq!(
            json!([finding["severity"], finding["certainty"]]),
            json!(["warning", "suspected"])
        );
        assert!(!has(&finding, "Deduplicate"), "{finding}");
        assert!(
            finding["commands"][0].as_str().unwrap().ends_with(wider),
            "{finding}"
        );
        let tried = eos!["dupes", data(case), "--key", wider, "--format", "json"];
        assert_eq!(tried.code, 0, "{case}");
    }
}

#[test]
fn records_that_come_back_from_a_dead_letter_topic_say_so() {
    let case = data("reported/republished-with-count");
    let run = eos!["triage", case, "--key", "order_id", "--format", "json"];
    let expected = ["ORD-2100", "ORD-2107", "ORD-2115", "ORD-2117", "ORD-2148"];
    assert_eq!(column(&run, "key"), expected.map(String::from).into());
    assert!(has(
        &run.findings("duplicate-records")[0]["cause"],
        "dead-letter"
    ));
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let run = |threads| {
        eos![
            "dupes",
            data("cloudevents"),
            "--threads",
            threads,
            "--format",
            "json"
        ]
        .json()
    };
    assert_eq!(run("1"), run("5"));
}

#[test]
fn a_resend_under_a_new_schema_version_is_the_same_event() {
    const TOPIC: &str = "avro-two-versions";
    let data = crate::support::data("payloads");
    let truth = truth(&data);
    let mut cases = truth["workload"]["dupes"].as_array().unwrap().iter();
    let copies = cases.find(|case| case["topic"] == TOPIC).unwrap()["offsets"]
        .as_object()
        .unwrap();
    let again = |copies: &Value| {
        (
            format!("{TOPIC}-{}", copies[1][0]),
            copies[1][1].as_i64().unwrap(),
        )
    };
    let run = eos!["dupes", &data, "--topic", TOPIC, "--format", "json"];
    assert_eq!(surplus(&run), copies.values().map(again).collect());
}
