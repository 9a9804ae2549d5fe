//! Long replays, whose copies are read beside their originals.

use std::collections::BTreeMap;

use eos::internals::format::{BatchBuilder, Codec, ProducerId};
use eos::internals::scan::Settings;
use eos::internals::spill::Budget;
use fastrand::Rng;
use serde_json::{Value, json};

use super::search;
use crate::analyze::disk::By::Idempotent;
use crate::analyze::disk::{Disk, START, order};
use crate::eos;

#[test]
fn a_replay_is_one_range_whichever_partition_it_goes_to() {
    for partition in 0..3 {
        let mut disk = Disk::new();
        for number in 0..3 {
            disk.pay(
                &format!("orders-{number}"),
                Idempotent(9, 0, 0),
                0,
                [9000 + number],
            );
        }
        for first in (0..600).step_by(50) {
            disk.pay(
                "orders-1",
                Idempotent(1, 0, first),
                first.into(),
                first..first + 50,
            );
        }
        // The second sender cuts its batches elsewhere.
        for first in (180..600).step_by(35) {
            let by = Idempotent(2, 0, first - 180);
            disk.pay(
                &format!("orders-{partition}"),
                by,
                60_000 + i64::from(first),
                first..first + 35,
            );
        }
        let run = disk.eos("dupes --key order_id");
        let [finding] = &run.findings("duplicate-records")[..] else {
            panic!("{}", run.stdout);
        };
        let first = if partition == 1 { 601 } else { 1 };
        let range = format!("offsets {first}-{}", first + 419);
        let evidence = finding["evidence"].as_array().unwrap();
        assert_eq!((&finding["count"], evidence.len()), (&json!(420), 1));
        let text = evidence[0]["text"].as_str().unwrap();
        assert!(
            text.starts_with("ORD-180 and 419 more") && text.contains(&range),
            "{text}"
        );
    }
}

#[test]
fn the_table_begins_with_the_first_keys_in_whatever_order_they_came() {
    let mut disk = Disk::new();
    for producer in 0..2 {
        disk.pay(
            "orders-0",
            Idempotent(producer, 0, 0),
            producer * 9000,
            (1000..2000).rev(),
        );
    }
    let table = eos!["dupes", disk.path(), "--key", "order_id"].stdout;
    let rows = table.lines().filter(|line| line.starts_with("orders "));
    let keys: Vec<_> = rows
        .filter_map(|row| row.split_whitespace().nth(1))
        .collect();
    let expected: Vec<_> = (1000..1040).map(|number| order(number).0).collect();
    assert_eq!(keys, expected);
}

/// Writes stretches of orders in batches of any size and codec, and remembers what consumers get.
struct Sender {
    random: Rng,
    disk: Disk,
    now: i64,
    producer: i64,
    ends: [i64; 3],
    delivered: BTreeMap<String, Vec<(usize, i64)>>,
}

impl Sender {
    fn send(&mut self, orders: std::ops::Range<i32>, partition: usize) {
        let random = &mut self.random;
        let name = format!("orders-{partition}");
        let largest_batch = [1, 12, 400][random.usize(..3)];
        let codec = Codec::ALL[random.usize(..5)];
        let is_transactional = random.u8(..3) == 0;
        let has_new_trace = random.bool();
        let mut sequence = 0;
        let mut orders = orders.peekable();
        self.producer += 1;
        while orders.peek().is_some() {
            let is_committed = !is_transactional || random.u8(..8) > 0;
            let mut batch = BatchBuilder::default()
                .codec(codec)
                .producer(ProducerId(self.producer), 0, sequence)
                .transactional(is_transactional);
            for number in orders.by_ref().take(random.usize(1..=largest_batch)) {
                let key = format!("ORD-{number}");
                let trace = if has_new_trace { self.producer } else { 0 };
                let whole = format!(
                    r#"{{"order_id":"{key}","trace":"t{trace}","n":{}}}"#,
                    number % 7
                );
                let value = match random.u8(..60) {
                    0 => None,
                    1 => Some(&whole[..whole.len() - 1]),
                    _ => Some(&whole[..]),
                };
                self.now += random.i64(0..3);
                batch.push(
                    START + self.now,
                    Some(key.as_bytes()),
                    value.map(str::as_bytes),
                    &[],
                );
                if is_committed && value == Some(&whole) {
                    self.delivered
                        .entry(key)
                        .or_default()
                        .push((partition, self.ends[partition]));
                }
                self.ends[partition] += 1;
                sequence += 1;
            }
            self.disk.append(&name, batch.build());
            if is_transactional {
                self.disk
                    .marker(&name, (self.producer, 0), is_committed, self.now);
                self.ends[partition] += 1;
            }
            if random.u8(..40) == 0 {
                self.disk.roll(&name);
            }
        }
        self.now += 5000;
    }
}

/// Some orders come twice and some more often, with tombstones, cut-off values and aborts among them.
fn overlapping_replays(seed: u64) -> Sender {
    let mut sender = Sender {
        random: Rng::with_seed(seed),
        disk: Disk::new(),
        now: 0,
        producer: 0,
        ends: [0; 3],
        delivered: BTreeMap::new(),
    };
    for partition in 0..3 {
        let first = partition as i32 * 500;
        sender.send(first..first + 500, partition);
    }
    for _ in 0..4 {
        let first = sender.random.i32(0..1300);
        let count = sender.random.i32(5..500);
        let partition = sender.random.usize(..3);
        sender.send(first..first + count, partition);
    }
    sender.delivered.retain(|_, copies| copies.len() > 1);
    sender
}

#[test]
fn every_copy_in_overlapping_replays_is_found() {
    for seed in 0..12 {
        let Sender {
            disk, delivered, ..
        } = overlapping_replays(seed);
        let report = search(&disk, Settings::default()).unwrap();
        let place = |copy: &Value| {
            (
                copy["partition"].as_u64().unwrap() as usize,
                copy["offset"].as_i64().unwrap(),
            )
        };
        let found = report["duplicates"].as_array().unwrap().iter().map(|row| {
            let copies = row["copies"].as_array().unwrap().iter().map(place);
            (row["key"].as_str().unwrap().to_owned(), copies.collect())
        });
        assert_eq!(found.collect::<BTreeMap<_, Vec<_>>>(), delivered, "{seed}");
        let cramped = Settings {
            threads: 3,
            chunk_bytes: 700,
            spill: Budget {
                directory: std::env::temp_dir(),
                bytes: 8 << 10,
            },
            ..Settings::default()
        };
        assert_eq!(search(&disk, cramped).unwrap(), report, "{seed}");
    }
}

/// Text has no files, so all its candidates are sorted by key.
#[test]
fn reading_side_by_side_gives_the_runs_that_sorting_does() {
    for seed in 0..12 {
        let disk = overlapping_replays(seed).disk;
        let folder = tempfile::tempdir().unwrap();
        let text = folder.path().join("dump.txt");
        std::fs::write(
            &text,
            eos!["dump", disk.path(), "--records", "--format", "kafka"].stdout,
        )
        .unwrap();
        for command in ["dupes --key order_id", "dupes"] {
            let story = |path: &std::path::Path| {
                let words = command
                    .split(' ')
                    .chain(["--format", "json"])
                    .map(AsRef::as_ref);
                let run = crate::support::run(&words.chain([path.as_os_str()]).collect::<Vec<_>>());
                let findings = run
                    .findings("duplicate-records")
                    .into_iter()
                    .map(|finding| {
                        let evidence = finding["evidence"].as_array().unwrap().iter();
                        json!([
                            finding["message"],
                            Value::from_iter(evidence.map(|it| it["text"].clone()))
                        ])
                    });
                (
                    findings.collect::<Vec<_>>(),
                    run.json()["duplicates"].clone(),
                )
            };
            assert_eq!(story(disk.path()), story(&text), "{command}, {seed}");
        }
    }
}
