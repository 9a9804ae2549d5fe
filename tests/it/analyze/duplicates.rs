//! Duplicates by key, and the repeats that healthy logs are full of.

mod faulty;
mod filters;
mod healthy;
mod recorded;
mod replays;
mod stream;
mod streams;

use std::collections::BTreeMap;

use eos::internals::analyze::Inspection;
use eos::internals::analyze::duplicates::Query;
use eos::internals::log::Catalog;
use eos::internals::scan::Settings;
use eos::internals::spill::Budget;
use serde_json::{Value, json};

use super::disk::By::{Idempotent, Plain, Transactional};
use super::disk::{Disk, order};
use crate::eos;
use crate::oracle::project;
use crate::support::data;

fn is_warned(disk: &Disk) -> bool {
    !disk.eos("triage").findings("duplicate-records").is_empty()
}

fn record(key: impl ToString, value: impl ToString) -> (String, String) {
    (key.to_string(), value.to_string())
}

/// `eos dupes --key order_id --format json`, with settings that the command line does not offer.
fn search(disk: &Disk, settings: Settings) -> anyhow::Result<Value> {
    let paths = vec![disk.path().to_owned()];
    let catalog = Catalog::open(&paths, Default::default(), 1)?;
    let mut inspection = Inspection {
        catalog,
        settings,
        paths,
        ..Default::default()
    };
    let (query, mut json) = (
        Query {
            key: Some("order_id".parse().unwrap()),
            ..Query::default()
        },
        Vec::new(),
    );
    eos::internals::render::json::write(
        &eos::internals::checks::dupes::check(&mut inspection, query)?,
        &mut json,
    )?;
    Ok(serde_json::from_slice(&json)?)
}

#[test]
fn every_repeat_is_found_however_the_work_is_split_and_spilled() {
    for seed in 0..4 {
        let (mut random, mut disk) = (fastrand::Rng::with_seed(seed), Disk::new());
        let (mut written, mut ends) = (BTreeMap::<_, Vec<_>>::new(), [0; 3]);
        for id in 0..150 {
            // One key has more copies than a group keeps in memory.
            let orders: Vec<_> = (0..random.usize(1..20))
                .map(|_| random.i32(-700..1500).max(0))
                .collect();
            let (partition, committed) = (random.usize(..3), random.u8(..5) > 0);
            disk.pay(
                &format!("orders-{partition}"),
                Transactional(id, 0, 0),
                id * 100,
                orders.clone(),
            );
            disk.marker(
                &format!("orders-{partition}"),
                (id, 0),
                committed,
                id * 100 + 50,
            );
            for (&number, offset) in orders.iter().zip(ends[partition]..).filter(|_| committed) {
                written
                    .entry(order(number).0)
                    .or_default()
                    .push(json!([partition, offset]).to_string());
            }
            ends[partition] += orders.len() + 1;
        }
        written.retain(|_, copies| copies.len() > 1);
        let report = search(&disk, Settings::default()).unwrap();
        let found = report["duplicates"].as_array().unwrap().iter();
        let found = found.map(|row| {
            (
                row["key"].as_str().unwrap().to_owned(),
                project(row["copies"].as_array().unwrap(), &["partition", "offset"]),
            )
        });
        assert_eq!(
            found.collect::<Vec<_>>(),
            written
                .into_iter()
                .map(|(key, copies)| (key, copies.into_iter().collect()))
                .collect::<Vec<_>>()
        );
        let spill = Budget {
            directory: std::env::temp_dir(),
            bytes: 8 << 10,
        };
        assert_eq!(
            search(
                &disk,
                Settings {
                    threads: 3,
                    chunk_bytes: 700,
                    spill,
                    ..Settings::default()
                }
            )
            .unwrap(),
            report
        );
    }
}

#[test]
fn a_spill_that_fails_is_an_error_that_names_the_remedy() {
    let mut disk = Disk::new();
    disk.pay("orders-0", Plain, 0, 0..2000);
    let spill = Budget {
        directory: disk.path().join("absent"),
        bytes: 4096,
    };
    assert!(
        format!(
            "{:#}",
            search(
                &disk,
                Settings {
                    spill,
                    ..Settings::default()
                }
            )
            .unwrap_err()
        )
        .contains("--temp-dir")
    );
}

#[test]
fn a_flag_that_flips_back_is_healthy_and_a_resent_run_is_not() {
    let flags = |users: std::ops::Range<i32>, state| {
        users.map(move |user| record(user, json!({"user_id": user, "enabled": state})))
    };
    let mut disk = Disk::new();
    disk.send("flags-0", Idempotent(1, 0, 0), 0, flags(0..300, true));
    disk.send(
        "flags-0",
        Idempotent(1, 0, 300),
        1000,
        flags(250..260, false),
    );
    disk.send("flags-0", Idempotent(2, 0, 0), 2000, flags(250..260, true));
    assert!(!is_warned(&disk));

    let mut disk = Disk::new();
    disk.send("flags-0", Idempotent(1, 0, 0), 0, flags(0..300, true));
    disk.send("flags-0", Idempotent(2, 0, 0), 2000, flags(290..300, true));
    assert!(is_warned(&disk));
}

#[test]
fn recurring_readings_are_healthy_until_a_batch_comes_twice() {
    for values in [3, 40, 20_000] {
        let (mut random, mut disk) = (fastrand::Rng::with_seed(7), Disk::new());
        let mut readings = || {
            (0..20)
                .map(|_| record("boiler", json!({"celsius": random.u32(..values)})))
                .collect::<Vec<_>>()
        };
        (0..50).for_each(|batch| disk.send("readings-0", Plain, batch * 100, readings()));
        assert!(!is_warned(&disk), "{values}");
        let retried = readings();
        (0..2).for_each(|_| disk.send("readings-0", Plain, 9000, retried.clone()));
        assert!(is_warned(&disk), "{values}");
    }
}

#[test]
fn fan_out_bursts_and_a_republished_list_are_healthy() {
    let mut disk = Disk::new();
    for partition in 0..3 {
        disk.pay(
            &format!("orders-{partition}"),
            Idempotent(1, 0, 0),
            0,
            partition * 100..partition * 100 + 50,
        );
        disk.pay(
            &format!("orders-{partition}"),
            Idempotent(1, 0, 50),
            100,
            900..905,
        );
    }
    (0..2).for_each(|round| {
        disk.pay(
            "catalogue-0",
            Idempotent(2, 0, round * 50),
            i64::from(round) * 3_600_000,
            0..50,
        )
    });
    (0..200).for_each(|click| disk.send("clicks-0", Plain, click / 10, [record("page", "click")]));
    assert!(!is_warned(&disk));

    disk.pay("replayed-0", Idempotent(3, 0, 0), 0, 0..50);
    disk.pay("replayed-0", Idempotent(4, 0, 0), 3_600_000, 0..50);
    assert_eq!(
        project(
            &disk.eos("triage").findings("duplicate-records"),
            &["topic", "count"]
        ),
        [r#"["replayed",50]"#.into()].into()
    );
}

#[test]
fn a_field_that_tells_copies_apart_is_suggested_and_a_clock_is_not() {
    let finding = |topic| {
        eos![
            "dupes",
            data("resend"),
            "--topic",
            topic,
            "--key",
            "order_id",
            "--format",
            "json"
        ]
    };
    let events = finding("order-events")
        .findings("duplicate-records")
        .remove(0);
    assert!(
        events["commands"][0]
            .as_str()
            .unwrap()
            .ends_with("--key order_id,status")
            && events["certainty"] == "suspected"
    );
    let resent = finding("payments-keyless");
    assert_eq!(
        project(&resent.table("findings"), &["severity", "commands"]),
        [r#"["error",[]]"#.into()].into()
    );
    assert_eq!(
        project(&resent.table("duplicates"), &["identical", "differs_in"]),
        [r#"[false,["sent_at"]]"#.into()].into()
    );
}

#[test]
fn an_aborted_attempt_is_a_note_unless_the_reader_gets_it() {
    let run = |topic, isolation| {
        eos![
            "dupes",
            data("resend"),
            "--topic",
            topic,
            "--key",
            "order_id",
            "--isolation",
            isolation,
            "--format",
            "json"
        ]
    };
    let committed = run("aborted-then-retried", "read_committed");
    assert_eq!(
        (
            committed.findings("aborted-copy-visible")[0]["count"].as_u64(),
            committed.code
        ),
        (Some(10), 0)
    );
    assert_eq!(
        run("aborted-then-retried", "read_uncommitted")
            .table("duplicates")
            .len(),
        10
    );
    assert!(
        run("recommitted", "read_committed")
            .findings("aborted-copy-visible")
            .is_empty()
    );
}

#[test]
fn a_missing_schema_is_never_clean() {
    let mut disk = Disk::new();
    disk.pay("orders-0", Plain, 0, 0..5);
    assert_eq!(disk.eos("dupes --key order_id").code, 0);
    disk.record("orders-0", Plain, 9, b"k", Some(b"\0\0\0\0\x07\x02a"));
    let run = disk.eos("dupes --key order_id");
    assert!(
        run.findings("unreadable-records")[0]["message"]
            .as_str()
            .unwrap()
            .contains("schema id 7")
            && run.code == 1
    );
}

#[test]
fn equals_answers_for_one_key() {
    let run = |value| {
        eos![
            "dupes",
            data("resend"),
            "--topic",
            "payments",
            "--key",
            "order_id",
            "--equals",
            value
        ]
    };
    assert_eq!(
        [
            run("ORD-100190").code,
            run("ORD-100001").code,
            run("ORD-1").code
        ],
        [1, 0, 2]
    );
    assert!(run("ORD-100001").stdout.contains("once"));
}
