//! Filters narrow a report and never change a verdict; finding nothing is never "all clear".

use super::disk::By::{Idempotent, Transactional};
use super::disk::{Disk, START};
use crate::eos;
use crate::support::{data, testdata};

#[test]
fn a_duplicate_is_reported_if_any_copy_is_in_scope() {
    let mut disk = Disk::new();
    disk.pay("orders-0", Idempotent(1, 0, 0), 0, [1]);
    disk.pay("orders-1", Transactional(2, 0, 0), 10_000, [1]);
    disk.marker("orders-1", (2, 0), true, 90_000);
    disk.pay("orders-2", Idempotent(1, 0, 0), 0, [2]);
    disk.pay("orders-2", Idempotent(1, 0, 1), 20_000, [3]);
    let at = |time| START + time;
    for (filter, count) in [
        ("--partition 0".into(), 1),
        ("--partition 2".into(), 0),
        (format!("--since {} --until {}", at(5000), at(15_000)), 1),
        (format!("--since {}", at(15_000)), 0),
        ("--topic ord*".into(), 1),
    ] {
        assert_eq!(
            disk.eos(&format!("dupes --key order_id {filter}"))
                .table("duplicates")
                .len(),
            count,
            "{filter}"
        );
    }
}

#[test]
fn a_topic_filter_still_reads_the_coordinators() {
    let run = eos![
        "triage",
        data("hanging"),
        "--topic",
        "payments",
        "--format",
        "json"
    ];
    assert_eq!(
        (run.alarms(), run.table("open_transactions").len()),
        (vec!["hanging-transaction".into()], 1)
    );
    assert_eq!(
        run.table("open_transactions")[0]["blocked_groups"][0],
        "settlement"
    );
}

#[test]
fn a_key_that_no_record_has_stops_no_other_check_and_is_never_clean() {
    let stuck = eos![
        "triage",
        data("hanging"),
        "--key",
        "orderId",
        "--format",
        "json"
    ];
    assert!(stuck.code == 1 && stuck.alarms().contains(&"hanging-transaction".into()));
    let sound = eos!["triage", data("transactions"), "--key", "orderId"];
    assert_eq!(sound.code, 2);
    assert!(
        sound.stderr.contains("did you mean order_id"),
        "{}",
        sound.stderr
    );
}

#[test]
fn what_is_not_there_fails_with_the_near_misses() {
    let empty = Disk::new();
    for (run, hint) in [
        (empty.eos("triage"), "no Kafka log"),
        (
            eos!["triage", data("resend"), "--topic", "Payment"],
            "did you mean payments",
        ),
        (
            eos!["triage", data("resend"), "--partition", "9"],
            "no partition 9",
        ),
        (
            eos!["dupes", data("resend"), "--key", "orderId"],
            "did you mean order_id",
        ),
        (
            eos!["triage", data("resend"), data("cluster")],
            "different clusters",
        ),
        (eos!["triage", testdata("absent")], "absent"),
    ] {
        assert!(
            run.code == 2 && run.stdout.is_empty() && run.stderr.contains(hint),
            "{hint}: {}",
            run.stderr
        );
    }
}

#[test]
fn the_threshold_decides_the_exit_code() {
    let code = |case, threshold| eos!["triage", data(case), "--fail-on", threshold].code;
    assert_eq!(
        [
            code("transactions", "note"),
            code("transactions", "warning"),
            code("resend", "error"),
            code("hanging", "error")
        ],
        [1, 0, 0, 1]
    );
}

#[test]
fn absent_partitions_and_deleted_ranges_are_not_covered() {
    let gaps = |path| eos!["triage", path, "--format", "json"].json()["not_covered"].to_string();
    assert!(gaps(data("cluster").join("broker-1")).contains("payments-0 (on other brokers"));
    assert!(!gaps(data("cluster")).contains("on other brokers"));
    assert!(gaps(data("reassigned")).contains("orders-0 below offset 43"));
}

#[test]
fn a_config_is_held_against_the_log() {
    let directory = tempfile::tempdir().unwrap();
    let config = directory.path().join("producer.properties");
    for (acks, id) in [
        ("1", "config-explains-log"),
        ("all", "config-contradicts-log"),
    ] {
        std::fs::write(
            &config,
            format!("bootstrap.servers=localhost:9092\nacks={acks}\n"),
        )
        .unwrap();
        assert_eq!(
            eos![
                "triage",
                data("retry"),
                "--config",
                config,
                "--format",
                "json"
            ]
            .findings(id)[0]["certainty"],
            "suspected"
        );
    }
}
