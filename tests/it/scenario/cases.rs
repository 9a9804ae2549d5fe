//! Each scenario does what it says, and the commands that it names show it.

use super::*;
use crate::eos;
use crate::oracle::assert_duplicates;

const NONE: &Value = &Value::Null;

fn under_both_protocols(name: &str) -> [Played; 2] {
    [1, 2].map(|version| {
        play(&format!(
            "{name} --transaction-version {version} --seed {version}"
        ))
    })
}

/// The number of copies of each order that the named `eos dupes` lists with this cause.
fn copies(dupes: &Run, cause: &str) -> Vec<usize> {
    let found = dupes.table("duplicates");
    assert!(
        found.iter().all(|row| row["cause"] == cause),
        "{}",
        dupes.stdout
    );
    found.iter().map(|row| rows(&row["copies"]).len()).collect()
}

#[test]
fn every_scenario_is_read_as_its_truth_says() {
    for name in &names() {
        let played = play(&format!("{name} --seed 7"));
        let (data, truth) = (played.data(), played.truth());
        let [triage, txns, producers] =
            ["triage", "txns", "producers"].map(|command| eos![command, data, "--format", "json"]);
        for run in [&triage, &txns, &producers] {
            holds_cluster(&run.json(), &truth).expect(name);
        }
        rows(&truth["workload"]["dupes"])
            .iter()
            .for_each(|expected| assert_duplicates(&data, expected));
        let alarms: &[&str] = match name.as_str() {
            "retry-duplicates" | "restart-resend" | "epoch-bump" => &["duplicate-records"],
            // Its topic orders-resent holds one order twice.
            "crash-matrix" => &["duplicate-records"],
            "acks-one-loss" => &["replica-divergence"],
            "hanging-transaction" => &["hanging-transaction"],
            _ => &[],
        };
        assert_eq!(triage.alarms(), alarms, "{name}");
        let uses_transactions = !rows(&truth["cluster"]["transactional_ids"]).is_empty();
        let out = tempfile::tempdir().unwrap();
        let tuned = eos![
            "scenario",
            "run",
            name,
            "--transaction-version=1",
            "--out",
            out.path()
        ];
        assert_eq!(tuned.code == 0, uses_transactions, "{name}");
    }
}

#[test]
fn slow_answers_leave_what_they_leave_on_real_kafka() {
    let real = &support::truth(&support::data("retry"))["workload"]["producer_saw"];
    let [plain, idempotent] = ["retry-duplicates", "retry-idempotent"].map(play);
    assert_eq!(copies(&plain.reports::<1>()[0], "retry"), [3]);
    assert_eq!(plain.workload()["producer_saw"]["payments"], real["plain"]);
    assert_eq!(idempotent.reports::<1>()[0].code, 0);
    assert_eq!(
        idempotent.workload()["producer_saw"]["payments"],
        real["idempotent"]
    );
    assert_eq!(idempotent.workload()["deduplicated"], 2);
}

#[test]
fn the_copies_come_out_of_the_timeouts() {
    for (flags, expected, has_failed) in [
        ("--retries 5", &[6][..], true),
        ("--retries 0", &[], true),
        ("--request-timeout-ms 601", &[], false),
        ("--delay-ms 299", &[], false),
        // Attempts begin at 0, 400, 800 and 1200 ms.
        (
            "--retries 2147483647 --delivery-timeout-ms 1300",
            &[4],
            true,
        ),
    ] {
        let played = play(&format!("retry-duplicates {flags}"));
        assert_eq!(
            copies(&played.reports::<1>()[0], "retry"),
            expected,
            "{flags}"
        );
        assert_eq!(
            played.workload()["producer_saw"]["payments"].is_string(),
            has_failed,
            "{flags}"
        );
    }
}

#[test]
fn an_application_that_sends_again_defeats_idempotence() {
    let [dupes, producers] = play("restart-resend").reports();
    assert_eq!(
        (
            copies(&dupes, "new-producer-id")[0],
            producers.table("producers").len()
        ),
        (2, 2)
    );
    assert_eq!(
        copies(&play("epoch-bump").reports::<1>()[0], "epoch-bump")[0],
        2
    );
    assert_eq!(
        play("epoch-bump --request-timeout-ms 1000").reports::<1>()[0].code,
        0
    );
}

#[test]
fn losses_show_against_the_outbox_and_the_other_replica() {
    let unacked = play("acks-zero-loss");
    let lost = &unacked.workload()["sent_but_missing"];
    assert!(!rows(lost).is_empty());
    assert_audit(&unacked.reports::<1>()[0], lost, NONE);

    let failover = play("acks-one-loss");
    let ([diff, audit], diverged) = (failover.reports(), &failover.workload()["diverged"]);
    let expected = json!([
        "payments",
        diverged["first_differing_offset"],
        rows(&diverged["lost_order_ids"]).len()
    ]);
    let found = project(
        &diff.table("divergences"),
        &["topic", "first_differing_offset", "lost_records"],
    );
    assert_eq!(found, [expected.to_string()].into());
    assert_audit(&audit, &diverged["lost_order_ids"], NONE);
}

#[test]
fn only_a_transaction_keeps_a_transfer_whole() {
    for played in under_both_protocols("partial-write") {
        let [plain, atomic] = played.reports();
        assert_eq!(
            played.workload()["half_written"],
            json!({"debits": ["ORD-100001"], "txn-debits": []})
        );
        assert_audit(&plain, &json!(["ORD-100001"]), NONE);
        assert_audit(&atomic, NONE, NONE);
    }
}

#[test]
fn only_read_uncommitted_gets_an_aborted_attempt() {
    for played in under_both_protocols("aborted-read") {
        let saw = &played.workload()["consumer_saw"];
        let orders = rows(&saw["read_committed"]);
        assert_eq!(rows(&saw["read_uncommitted"]), [orders, orders].concat());
        let [dump, dupes] = &played.looks(&[])[..] else {
            panic!("the story names two commands")
        };
        for order in orders.iter().filter_map(Value::as_str) {
            let lines = dump.stdout.lines().filter(|line| line.contains(order));
            assert_eq!(
                Vec::from_iter(lines.filter_map(|line| line.split_whitespace().nth(3))),
                ["aborted", "committed"]
            );
            assert!(dupes.stdout.contains(order), "{}", dupes.stdout);
        }
    }
}

#[test]
fn a_zombie_is_fenced_and_a_slow_transaction_times_out() {
    let counts = |txns: &Run| {
        project(
            &txns.table("transactional_ids"),
            &["commits", "fencings", "timeouts"],
        )
    };
    let real = &support::truth(&support::data("transactions"))["workload"]["zombie_saw"];
    for played in under_both_protocols("zombie-fenced") {
        let [txns, dupes] = played.reports();
        assert_eq!((counts(&txns), dupes.code), (["[1,1,0]".into()].into(), 0));
        assert_eq!(played.workload()["zombie_saw"], *real);
    }
    for played in under_both_protocols("transaction-timeout") {
        assert_eq!(counts(&played.reports::<1>()[0]), ["[0,0,1]".into()].into());
        assert!(played.workload()["producer_saw"]["payments"].is_string());
    }
}

#[test]
fn a_transactional_loop_survives_every_crash() {
    for (name, fencings) in [("crash-after-commit", 0), ("exactly-once-loop", 2)] {
        for played in under_both_protocols(name) {
            let [txns, audit] = played.reports();
            assert_eq!(
                project(&txns.table("transactional_ids"), &["commits", "fencings"]),
                [format!("[2,{fencings}]")].into()
            );
            assert_eq!(
                played.workload()["audit"]["processor"],
                json!({"lost": [], "duplicated": [], "pending": 0})
            );
            assert_audit(&audit, NONE, NONE);
        }
    }
}

#[test]
fn a_late_write_hangs_under_the_older_protocol_alone() {
    let [older, newer] = under_both_protocols("hanging-transaction");
    let ([txns], truth) = (older.reports(), older.truth());
    let open = txns.table("open_transactions");
    let expected = json!([
        "hanging",
        truth["workload"]["hanging"]["payments"],
        ["settlement"]
    ]);
    assert_eq!(
        project(&open, &["verdict", "transactional_id", "blocked_groups"]),
        [expected.to_string()].into()
    );
    assert_eq!(
        truth["cluster"]["find_hanging"][0][5],
        open[0]["first_offset"].to_string()
    );

    assert_eq!(newer.truth()["cluster"]["find_hanging"], json!([]));
    assert!(
        newer.reports::<1>()[0]
            .table("open_transactions")
            .is_empty()
    );
}
