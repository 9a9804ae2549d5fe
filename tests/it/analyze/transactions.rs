//! Verdicts on open transactions, when directories were copied at different times.

use eos::internals::format::snapshot::{self, ProducerEntry};
use serde_json::{Value, json};

use super::disk::By::{Plain, Transactional};
use super::disk::{COORDINATOR, Disk};
use crate::eos;
use crate::oracle::project;
use crate::support::{data, scratch_copy, testdata};
use eos::internals::format::ProducerId;

const RELAY: (i64, i16) = (7, 0);
const OTHER: (i64, i16) = (8, 0);

/// The relay aborts at 1 s, and a write of it lands at 2 s.
fn with_late_write(id: &str) -> Disk {
    let mut disk = Disk::new();
    disk.transition(id, RELAY, "Ongoing", 0);
    disk.pay("orders-0", Transactional(7, 0, 0), 900, [1]);
    disk.transition(id, RELAY, "PrepareAbort", 990);
    disk.marker("orders-0", RELAY, false, 1000);
    disk.transition(id, RELAY, "CompleteAbort", 1010);
    disk.pay("orders-0", Transactional(7, 0, 1), 950, [2]);
    disk
}

fn open(disk: &Disk) -> Value {
    let [open] = disk
        .eos("txns")
        .table("open_transactions")
        .try_into()
        .unwrap();
    open
}

#[test]
fn hanging_needs_both_copies_to_reach_far_enough() {
    let mut disk = with_late_write("relay");
    assert_eq!(
        open(&disk)["verdict"],
        "unconfirmed",
        "no broker time after the data"
    );
    disk.marker("orders-0", OTHER, true, 5000);
    assert_eq!(
        open(&disk)["verdict"],
        "unconfirmed",
        "the coordinator's copy may be older"
    );
    disk.transition("other", OTHER, "Empty", 5900);
    assert_eq!(
        open(&disk)["verdict"],
        "unconfirmed",
        "clocks differ, and the marker may have waited to be appended"
    );
    disk.transition("other", OTHER, "Empty", 9000);
    assert_eq!(
        (&open(&disk)["verdict"], disk.eos("txns").code),
        (&"hanging".into(), 1)
    );

    let mut disk = with_late_write("relay");
    disk.marker("orders-0", OTHER, true, 5000);
    disk.marker("orders-0", OTHER, true, 74_000);
    assert_eq!(open(&disk)["verdict"], "unconfirmed");
    disk.marker("orders-0", OTHER, true, 76_000);
    assert_eq!(
        (&open(&disk)["verdict"], &open(&disk)["age_ms"]),
        (&"hanging".into(), &71_000.into()),
        "open past its timeout plus 60 s"
    );
}

#[test]
fn a_partition_copied_before_the_commit_is_not_hanging() {
    let mut disk = Disk::new();
    disk.transition("relay", RELAY, "Ongoing", 0);
    disk.pay("orders-0", Transactional(7, 0, 0), 10, [1]);
    disk.marker("orders-0", OTHER, true, 3000);
    for (state, verdict) in [
        ("Ongoing", "open"),
        ("PrepareCommit", "open"),
        ("CompleteCommit", "unconfirmed"),
    ] {
        disk.transition("relay", RELAY, state, 4000);
        disk.transition("other", OTHER, "Empty", 500_000);
        assert_eq!(
            (
                &open(&disk)["verdict"],
                &open(&disk)["abort_command"],
                disk.eos("txns").code
            ),
            (&verdict.into(), &Value::Null, 0),
            "{state}"
        );
    }
}

#[test]
fn a_marker_on_its_way_is_not_missing() {
    for (copied_at, verdict) in [(20_000, "unconfirmed"), (40_000, "hanging")] {
        let mut disk = Disk::new();
        disk.transition("relay", RELAY, "Ongoing", 0);
        disk.pay("orders-0", Transactional(7, 0, 0), 10, [1]);
        [20, copied_at]
            .into_iter()
            .for_each(|time| disk.marker("orders-0", OTHER, true, time));
        disk.transition("relay", RELAY, "PrepareCommit", 4000);
        disk.transition("relay", RELAY, "CompleteCommit", 30_000);
        assert_eq!(open(&disk)["verdict"], verdict);
    }
}

#[test]
fn an_open_transaction_becomes_a_warning_after_fifteen_minutes() {
    let mut disk = Disk::new();
    disk.pay("orders-0", Transactional(7, 0, 0), -86_400_000, [1]);
    assert!(open(&disk)["age_ms"].is_null(), "CreateTime is no clock");
    for (time, code) in [(0, 0), (899_000, 0), (901_000, 1)] {
        disk.marker("orders-0", OTHER, true, time);
        assert_eq!(
            (
                disk.eos("txns").findings("open-transaction").len(),
                disk.eos("txns").code
            ),
            (1, code)
        );
    }
}

#[test]
fn what_eos_cannot_read_withholds_the_verdict() {
    let hanging = || {
        let mut disk = with_late_write("relay");
        disk.marker("orders-0", OTHER, true, 5000);
        disk.transition("other", OTHER, "Empty", 9000);
        disk
    };
    let mut newer = hanging();
    newer.record(COORDINATOR, Plain, 9500, &[0, 9], Some(&[0, 0]));
    assert_eq!(open(&newer)["verdict"], "unconfirmed");
    assert!(
        newer.eos("txns").json()["not_covered"]
            .to_string()
            .contains("record type 9")
    );

    let mut holed = hanging();
    holed.skip("orders-0", 3);
    holed.marker("orders-0", OTHER, true, 6000);
    assert_eq!(open(&holed)["verdict"], "unconfirmed");
}

#[test]
fn suggested_commands_keep_an_id_one_word() {
    let mut disk = with_late_write("it's $(id)");
    disk.marker("orders-0", OTHER, true, 5000);
    disk.transition("other", OTHER, "Empty", 9000);
    let finding = disk.eos("txns").findings("hanging-transaction").remove(0);
    assert!(
        finding["commands"][1]
            .as_str()
            .unwrap()
            .ends_with(r"--transactional-id 'it'\''s $(id)'")
    );
    assert!(
        finding["commands"][2]
            .as_str()
            .unwrap()
            .ends_with("abort --topic orders --partition 0 --start-offset 2")
    );
}

#[test]
fn a_late_write_precedes_the_transaction_that_takes_it() {
    let finish = |mut disk: Disk| {
        disk.transition("relay", RELAY, "Ongoing", 8000);
        disk.pay("orders-0", Transactional(7, 0, 2), 8000, [3]);
        disk.transition("relay", RELAY, "PrepareCommit", 8020);
        disk.marker("orders-0", RELAY, true, 8030);
        disk.transition("relay", RELAY, "CompleteCommit", 8040);
        disk.eos("txns").findings("late-write")
    };
    assert_eq!(
        finish(with_late_write("relay"))[0]["certainty"],
        "suspected"
    );
    let mut stamped = with_late_write("relay");
    stamped.marker("orders-0", OTHER, true, 3000);
    assert_eq!(finish(stamped)[0]["certainty"], "proven");

    // The aborted record is sent again with its first timestamp; or the producer's clock is merely behind.
    for (created, lag) in [(900, 0), (3000, 5000)] {
        let mut disk = Disk::new();
        for (start, state, created) in [(0, "Abort", 900 - lag), (8000, "Commit", created)] {
            disk.transition("relay", RELAY, "Ongoing", start);
            disk.pay(
                "orders-0",
                Transactional(7, 0, (start / 4000) as i32),
                created,
                [1],
            );
            disk.pay(
                "orders-0",
                Transactional(7, 0, (start / 4000) as i32 + 1),
                start + 950 - lag,
                [2],
            );
            disk.transition("relay", RELAY, &format!("Prepare{state}"), start + 990);
            disk.marker("orders-0", RELAY, state == "Commit", start + 1000);
            disk.transition("relay", RELAY, &format!("Complete{state}"), start + 1010);
        }
        assert_eq!(disk.eos("txns").alarms(), [""; 0]);
    }
}

#[test]
fn a_marker_that_contradicts_the_coordinator_splits_the_transaction() {
    for (decision, is_split) in [
        ("Commit", true),
        ("Commit", false),
        ("Abort", true),
        ("Abort", false),
    ] {
        let mut disk = Disk::new();
        disk.transition("relay", RELAY, "Ongoing", 0);
        disk.transition("relay", RELAY, &format!("Prepare{decision}"), 5000);
        disk.transition("relay", RELAY, &format!("Complete{decision}"), 7000);
        for (partition, is_contrary) in [("orders-0", false), ("orders-1", is_split)] {
            disk.pay(partition, Transactional(7, 0, 0), 10, [1]);
            disk.marker(
                partition,
                RELAY,
                (decision == "Commit") != is_contrary,
                6000,
            );
        }
        let partitions: Vec<_> = disk
            .eos("txns")
            .findings("split-transaction")
            .iter()
            .map(|finding| finding["partition"].clone())
            .collect();
        assert_eq!(
            partitions,
            Vec::from_iter(is_split.then_some(1)),
            "{decision}"
        );
    }
}

#[test]
fn the_broker_believes_its_snapshot() {
    for (first_offset, stable, missing) in [(0, 0, 0), (-1, 6, 1)] {
        let mut disk = Disk::new();
        disk.pay("orders-0", Transactional(7, 0, 0), 0, 0..3);
        let entry = ProducerEntry {
            producer_epoch: 0,
            current_txn_first_offset: first_offset,
            ..ProducerEntry::new(ProducerId(7))
        };
        disk.file(
            "orders-0/00000000000000000003.snapshot",
            snapshot::encode(&[entry]),
        );
        disk.pay("orders-0", Plain, 10, 2..5);
        let outcome = ["open", "unmarked"][missing];
        let dumped = crate::eos!(
            "dump",
            disk.path(),
            "--outcome",
            outcome,
            "--records",
            "--format",
            "jsonl"
        );
        assert_eq!(dumped.stdout.lines().count(), 3, "{outcome}");
        let repeated = disk.eos("dupes --key order_id").table("duplicates");
        assert_eq!(
            Vec::from_iter(repeated.iter().map(|row| &row["copies"][0]["outcome"])),
            vec![outcome; missing]
        );
        let run = disk.eos("txns");
        assert_eq!(
            (
                &run.table("partitions")[0]["last_stable_offset"],
                run.findings("marker-missing").len()
            ),
            (&stable.into(), missing)
        );
    }
}

#[test]
fn a_marker_above_the_high_watermark_still_holds_the_lso() {
    let mut disk = Disk::new();
    disk.pay("orders-0", Plain, 0, 0..2);
    disk.pay("orders-0", Transactional(7, 0, 0), 0, 2..5);
    disk.marker("orders-0", RELAY, true, 10);
    for (watermark, least) in [(1, 1), (5, 2), (6, 6), (99, 6)] {
        disk.file(
            "replication-offset-checkpoint",
            format!("0\n1\norders 0 {watermark}\n"),
        );
        let row = disk.eos("txns").table("partitions").remove(0);
        assert_eq!(
            (&row["last_stable_offset"], &row["last_stable_offset_min"]),
            (&6.into(), &least.into())
        );
    }
}

#[test]
fn fencings_timeouts_and_timelines_are_what_the_workload_did() {
    for case in [
        data("transactions"),
        testdata("kafka/3.9.1/transactions/data"),
    ] {
        let ids = eos!["txns", case, "--format", "json"].table("transactional_ids");
        let having = |column: &str| {
            ids.iter()
                .filter(|id| id[column] == 1)
                .map(|id| id["transactional_id"].clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(having("fencings"), ["ledger-zombie", "order-processor-1"]);
        assert_eq!(having("timeouts"), ["ledger-slow"]);
        let timeline = eos![
            "txns",
            case,
            "--transactional-id",
            "order-processor-1",
            "--format",
            "json"
        ]
        .table("timeline");
        for event in [
            "Ongoing",
            "data",
            "offsets",
            "PrepareCommit",
            "COMMIT",
            "ABORT",
            "CompleteAbort",
        ] {
            assert!(
                timeline.iter().any(|step| step["event"] == event),
                "{event}"
            );
        }
        assert!(
            eos!["txns", case, "--transactional-id", "ledger-zombi"]
                .stderr
                .contains("ledger-zombie")
        );
    }
}

#[test]
fn blocked_groups_are_named() {
    for (case, group) in [
        ("hanging", "settlement"),
        ("cluster", "settlement"),
        ("pending-offsets", "invoicing"),
    ] {
        let open = eos!["txns", data(case), "--format", "json"].table("open_transactions");
        assert_eq!(
            open.iter()
                .flat_map(|row| row["blocked_groups"].as_array().unwrap())
                .collect::<Vec<_>>(),
            [group]
        );
    }
}

#[test]
fn a_producer_that_no_coordinator_knows_hangs_only_if_all_of_them_are_here() {
    let mut disk = Disk::new();
    disk.pay("orders-0", Transactional(7, 0, 0), 0, [1]);
    disk.marker("orders-0", OTHER, true, 1000);
    disk.marker("orders-0", OTHER, true, 3_600_000);
    disk.transition("other", OTHER, "Empty", 3_600_000);
    for partition in 1..50 {
        assert!(partition % 24 != 1 || open(&disk)["verdict"] == "unconfirmed");
        std::fs::create_dir(disk.path().join(format!("__transaction_state-{partition}"))).unwrap();
        disk.file(
            &format!("__transaction_state-{partition}/00000000000000000000.log"),
            "",
        );
    }
    let finding = disk.eos("txns").findings("hanging-transaction").remove(0);
    assert!(
        finding["next_step"]
            .as_str()
            .unwrap()
            .contains("aborting discards it")
    );
}

#[test]
fn the_clean_stop_of_an_only_broker_needs_no_timestamps() {
    let copy = scratch_copy(&data("hanging"));
    for base in [47, 60, 62, 64, 66, 68, 70, 72, 74] {
        std::fs::remove_file(copy.path().join(format!("payments-0/{base:020}.log"))).unwrap();
    }
    let segment = copy.path().join("payments-0/00000000000000000018.log");
    let bytes = std::fs::read(&segment).unwrap();
    std::fs::write(
        segment,
        eos::internals::format::Batch::parse(&bytes).unwrap().bytes,
    )
    .unwrap();
    std::fs::write(copy.path().join(".kafka_cleanshutdown"), "").unwrap();
    for (flushed, verdict) in [(19, "hanging"), (76, "unconfirmed")] {
        let checkpoint = format!("0\n2\npayments 0 {flushed}\n__transaction_state 1 5\n");
        std::fs::write(
            copy.path().join("recovery-point-offset-checkpoint"),
            checkpoint,
        )
        .unwrap();
        let run = eos![
            "txns",
            copy.path(),
            "--topic",
            "payments",
            "--format",
            "json"
        ];
        assert_eq!(run.table("open_transactions")[0]["verdict"], verdict);
    }
}

fn case(name: &str) -> std::path::PathBuf {
    testdata("transactions").join(name)
}

fn verdicts(run: &crate::support::Run) -> Vec<Value> {
    let open = run.table("open_transactions");
    let has_command = |row: &Value| !row["abort_command"].is_null();
    let verdict = |row: &Value| json!([row["topic"], row["verdict"], has_command(row)]);
    open.iter().map(verdict).collect()
}

/// The live coordinator had both as Ongoing, in a later epoch with a longer timeout.
#[test]
fn a_coordinator_that_lacks_the_epoch_of_the_data_is_the_older_copy() {
    let run = eos!["txns", case("stale-coordinator"), "--format", "json"];
    let expected = ["payments", "prepared"].map(|topic| json!([topic, "unconfirmed", false]));
    assert_eq!(verdicts(&run), expected);
    assert_eq!(run.code, 0);
}

#[test]
fn a_segment_that_the_coordinator_lacks_may_hold_the_transaction() {
    let mut disk = with_late_write("relay");
    disk.marker("orders-0", OTHER, true, 5000);
    disk.roll(COORDINATOR);
    disk.transition("relay", RELAY, "Ongoing", 1020);
    disk.roll(COORDINATOR);
    disk.transition("other", OTHER, "Empty", 9000);
    assert_eq!(open(&disk)["verdict"], "open");
    let segment = format!("{COORDINATOR}/00000000000000000003.log");
    std::fs::remove_file(disk.path().join(segment)).unwrap();
    assert_eq!(
        verdicts(&disk.eos("txns")),
        [json!(["orders", "unconfirmed", false])]
    );
}

/// Kafka described both as open under an id that was CompleteAbort.
#[test]
fn the_disks_of_one_stopped_broker_are_of_one_moment() {
    let run = eos!["txns", case("jbod"), "--format", "json"];
    let expected = ["left", "right"].map(|topic| json!([topic, "hanging", true]));
    assert_eq!(verdicts(&run), expected);
}

/// `interop/checks/real-abort.py` runs this command on Kafka 2.7.
#[test]
fn an_old_broker_is_told_the_producer_and_its_epochs() {
    let run = eos!["txns", case("zookeeper-2.7"), "--format", "json"];
    let commands = &run.findings("hanging-transaction")[0]["commands"];
    let abort = "kafka-transactions.sh --bootstrap-server \"$BOOTSTRAP\" abort --topic left \
        --partition 0 --producer-id 1 --producer-epoch 0 --coordinator-epoch 0";
    assert_eq!(commands, &json!([abort]));
}

#[test]
fn a_retry_with_the_timestamps_of_its_input_is_no_late_write() {
    let run = eos!["txns", case("retry-with-old-times"), "--format", "json"];
    assert_eq!(run.alarms(), [""; 0]);
}

/// Kafka's log ran from 20 to 36. The segment still holds records below that.
#[test]
fn deleted_records_are_not_held_back() {
    let run = eos![
        "txns",
        data("hanging"),
        "--topic",
        "trimmed",
        "--format",
        "json"
    ];
    let held = run.table("open_transactions")[0]["records_held"]
        .as_i64()
        .unwrap();
    assert!((1..=16).contains(&held), "{held}");
}

#[test]
fn without_its_snapshots_a_trimmed_partition_is_not_called_ok() {
    let copy = scratch_copy(&data("hanging"));
    for entry in copy.path().join("trimmed-0").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "snapshot") {
            std::fs::remove_file(path).unwrap();
        }
    }
    let said = eos!["txns", copy.path(), "--topic", "trimmed"].stdout;
    assert!(!said.contains("ok:") && said.contains("snapshot"), "{said}");
    let said = eos!["txns", copy.path(), "--topic", "merged"].stdout;
    assert!(said.contains("ok: no open transaction"), "{said}");
}

#[test]
fn a_group_is_blocked_by_the_first_transaction_that_it_meets() {
    let mut disk = Disk::new();
    disk.pay("orders-0", Plain, 0, [0]);
    disk.pay("orders-0", Transactional(7, 0, 0), 0, [1]);
    disk.pay("orders-0", Transactional(8, 0, 0), 0, [2]);
    disk.commit(Plain, 10, "has-work", Some(0));
    disk.commit(Plain, 10, "waits", Some(1));
    let open = disk.eos("txns").table("open_transactions");
    assert_eq!(
        project(&open, &["producer_id", "blocked_groups"]),
        [r#"[7,["waits"]]"#.into(), "[8,[]]".into()].into()
    );
}

/// The job had written ORD-2130 to ORD-2139 when it went down for longer than its timeout.
#[test]
fn records_that_timed_out_are_reported_unless_they_came_again() {
    for command in ["triage", "txns"] {
        let run = eos![command, case("timeout-lost"), "--format", "json"];
        let [lost] = run.findings("aborted-never-resent").try_into().unwrap();
        assert_eq!([&lost["count"], &lost["evidence"][0]["offset"]], [10, 33]);
        assert!(run.stdout.contains("ORD-2130 to ORD-2139") && run.code == 1);
        let run = eos![command, case("timeout-resent"), "--format", "json"];
        assert_eq!(run.findings("aborted-never-resent"), [json!(null); 0]);
    }
    let redacted = eos!["txns", case("timeout-lost"), "--redact"].stdout;
    assert!(redacted.contains("aborted-never-resent") && !redacted.contains("ORD-"));
}

/// Orders 40 to 49 are aborted after `open_for` ms, and the next session commits `then`.
fn after_abort(open_for: i64, then: std::ops::Range<i32>) -> Disk {
    let stamped = |orders: std::ops::Range<i32>, time: i64| {
        let sent_at = super::disk::START + time;
        orders.map(move |order| {
            let value = json!({"order_id": format!("ORD-{}", 1000 + order), "sent_at": sent_at});
            (format!("customer-{}", order % 3), value.to_string())
        })
    };
    let mut disk = Disk::new();
    disk.send("orders-0", Plain, 0, stamped(0..40, 0));
    disk.transition("relay", RELAY, "Ongoing", 100);
    disk.send(
        "orders-0",
        Transactional(7, 0, 0),
        100,
        stamped(40..50, 100),
    );
    disk.transition("relay", (7, 1), "PrepareAbort", 100 + open_for);
    disk.marker("orders-0", (7, 1), false, 110 + open_for);
    disk.transition("relay", (7, 1), "CompleteAbort", 120 + open_for);
    if !then.is_empty() {
        disk.transition("relay", (7, 2), "Ongoing", 60_000);
        disk.send(
            "orders-0",
            Transactional(7, 2, 0),
            60_000,
            stamped(then, 60_000),
        );
        disk.transition("relay", (7, 2), "PrepareCommit", 60_100);
        disk.marker("orders-0", (7, 2), true, 60_110);
        disk.transition("relay", (7, 2), "CompleteCommit", 60_120);
    }
    disk
}

#[test]
fn only_a_timeout_that_the_application_passed_over_loses_records() {
    for (what, open_for, then, lost) in [
        ("it went on with the next orders", 15_000, 50..60, 1),
        ("it sent them again with a new time", 15_000, 40..60, 0),
        ("it has not come back yet", 15_000, 0..0, 0),
        ("a successor fenced it in time", 2000, 50..60, 0),
    ] {
        let run = after_abort(open_for, then).eos("txns");
        assert_eq!(run.findings("aborted-never-resent").len(), lost, "{what}");
    }
}
