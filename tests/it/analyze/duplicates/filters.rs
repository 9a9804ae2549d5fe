//! Filters, absent keys and redaction narrow what is said, and change no verdict.

use serde_json::json;

use crate::analyze::disk::By::{Idempotent, Plain};
use crate::analyze::disk::{Disk, START};
use crate::eos;
use crate::support::data;

#[test]
fn naming_the_only_partition_does_not_silence_a_retried_batch() {
    let mut disk = Disk::new();
    let beats = || (0..5).map(|_| ("api".to_owned(), "alive".to_owned()));
    for time in [0, 100, 200, 200] {
        disk.send("beats-0", Plain, time, beats());
    }
    for line in ["dupes", "dupes --partition 0"] {
        assert_eq!(
            disk.eos(line).findings("duplicate-records")[0]["count"],
            5,
            "{line}"
        );
    }
}

#[test]
fn an_ok_counts_only_what_the_filters_select() {
    let mut disk = Disk::new();
    disk.pay("orders-0", Plain, 0, 0..30);
    disk.pay("orders-1", Plain, 0, 30..50);
    for (filter, count) in [
        ("--partition 1".to_owned(), "20 records"),
        (format!("--until {}", START + 4), "10 records"),
    ] {
        for key in ["", " --key order_id"] {
            let report = disk.eos(&format!("dupes {filter}{key}")).json();
            let claim = report["summary"][0].as_str().unwrap();
            assert!(
                claim.contains("is repeated among") && claim.contains(count),
                "{claim}"
            );
        }
    }
}

#[test]
fn triage_goes_on_where_no_record_has_the_key() {
    let run = eos![
        "triage",
        data("hanging"),
        "--key",
        "order_idd",
        "--format",
        "json"
    ];
    assert!(!run.findings("hanging-transaction").is_empty());
    assert!(
        run.json()["not_covered"]
            .to_string()
            .contains("did you mean order_id")
    );
}

#[test]
fn redaction_hides_the_keys_of_maps() {
    let mut disk = Disk::new();
    for (producer, name) in [(1, "alice"), (2, "bob")] {
        let order = |number| json!({"order_id": format!("ORD-{number}")});
        let others = (0..30).map(|number| order(producer * 100 + number));
        let repeated = json!({"order_id": "ORD-1", "by_user": {name: 1}});
        let records = others
            .chain([repeated])
            .map(|value| (String::new(), value.to_string()));
        disk.send(
            "orders-0",
            Idempotent(producer, 0, 0),
            producer * 1000,
            records,
        );
    }
    assert!(
        disk.eos("dupes --key order_id")
            .stdout
            .contains("by_user.alice")
    );
    let redacted = disk.eos("dupes --key order_id --redact").stdout;
    assert!(
        redacted.contains("duplicate-records") && !redacted.contains("alice"),
        "{redacted}"
    );
}

#[test]
fn every_copy_of_a_long_loop_is_listed() {
    let mut disk = Disk::new();
    for batch in 0..30 {
        disk.pay(
            "orders-0",
            Idempotent(1, 0, batch * 50),
            i64::from(batch) * 100,
            [7; 50],
        );
    }
    let copies = disk.eos("dupes --key order_id").table("duplicates")[0]["copies"].clone();
    let found = copies.as_array().unwrap().iter();
    let found = found.map(|copy| json!([copy["offset"], copy["sequence"], copy["timestamp"]]));
    let written =
        (0..1500).map(|offset| json!([offset, offset, START + offset / 50 * 100 + offset % 50]));
    assert!(found.eq(written));
}

#[test]
fn an_id_that_one_batch_holds_twice_is_a_duplicate() {
    let mut disk = Disk::new();
    let mut batch = ::eos::internals::format::BatchBuilder::default();
    for number in (0..60).chain([59]) {
        let (key, value) = crate::analyze::disk::order(number);
        batch.push(START, Some(key.as_bytes()), Some(value.as_bytes()), &[]);
    }
    disk.append("orders-0", batch.build());
    assert_eq!(disk.eos("dupes").table("duplicates")[0]["key"], "ORD-59");
    assert_eq!(disk.eos("dupes --key order_id,@offset").code, 0);
}

#[test]
fn redaction_hides_the_names_that_a_mistyped_key_brings_up() {
    let mut disk = Disk::new();
    let value = json!({"order_id": "ORD-1", "by_email": {"first@example.com": 1}});
    disk.send("orders-0", Plain, 0, [(String::new(), value.to_string())]);

    let redacted = disk.eos("dupes --key zzz --redact").stderr;
    assert!(
        redacted.contains("order_id") && !redacted.contains("first@"),
        "{redacted}"
    );
}

#[test]
fn the_terminal_shows_the_first_keys_of_a_large_replay_and_counts_the_rest() {
    const ORDERS: i32 = 6000;
    let mut disk = Disk::new();
    for time in [0, 60_000] {
        for first in (0..ORDERS).step_by(100) {
            disk.pay(
                "orders-0",
                Plain,
                time + i64::from(first),
                first..first + 100,
            );
        }
    }
    let mut keys: Vec<_> = (0..ORDERS).map(|order| format!("ORD-{order}")).collect();
    keys.sort();
    let words = ["dupes", "--key", "order_id"].map(AsRef::as_ref);
    let text = crate::support::run(&[&words[..], &[disk.path().as_os_str()]].concat()).stdout;
    let rows = text
        .lines()
        .filter_map(|line| line.strip_prefix("orders ")?.split(' ').next());
    assert_eq!(Vec::from_iter(rows), keys[..40], "{text}");
    assert!(text.contains("... 5,960 more rows"), "{text}");
}
