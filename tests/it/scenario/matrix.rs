//! The crash matrix, against what reasoning about each design gives, and against `eos audit`.

use super::*;
use crate::eos;

#[test]
fn each_design_fails_where_it_must() {
    let (once, outside) = ("exactly once", "duplicated outside");
    let matrix = json!([
        ["A", "delayed", "delayed", "delayed", "delayed", "delayed"],
        ["B", "lost", "delayed", "delayed", "delayed", "delayed"],
        ["C", null, "duplicated", once, once, "delayed"],
        ["D", "lost", null, null, null, "delayed"],
        ["E", once, "duplicated", outside, once, outside],
        ["twice", "duplicated", "duplicated", once, once, once],
    ]);
    // A message comes again after each crash that precedes the offset commit, and when it was sent twice.
    let counts = json!([
        ["commit-first", 2, 0, 0, 1, 1],
        ["commit-last", 5, 0, 2, 3, 1],
        ["inbox", 5, 3, 2, 1, 1],
        ["inbox-key", 5, 3, 2, 0, 1],
        ["outbox", 4, 2, 1, 1, 1],
    ]);
    for seed in 1..=3 {
        let played = play(&format!("crash-matrix --seed {seed}"));
        let cells = |table| {
            Value::from_iter(
                played
                    .run
                    .table(table)
                    .iter()
                    .map(|row| Value::from_iter(row.as_object().unwrap().values().cloned())),
            )
        };
        assert_eq!(
            (cells("matrix"), cells("counts")),
            (matrix.clone(), counts.clone())
        );
    }
}

#[test]
fn audits_of_the_exported_tables_give_the_matrix() {
    let played = play("crash-matrix --seed 4");
    let workload = played.workload();
    for row in played.run.table("matrix") {
        let mishap = row["mishap"].as_str().unwrap().to_lowercase();
        let topic = if mishap == "twice" {
            "orders-resent"
        } else {
            "orders"
        };
        for (design, outcome) in row.as_object().unwrap().iter().skip(1) {
            let group = format!("{}-{mishap}", design.replace('_', "-"));
            let [table, charges] =
                [("tables", "audit"), ("charges", "audit_outside")].map(|(folder, truth)| {
                    let (file, truth) = (
                        played.out.path().join(format!("{folder}/{group}.csv")),
                        &workload[truth][&group],
                    );
                    let audit = eos![
                        "audit",
                        played.data(),
                        "--key=order_id",
                        "--format=json",
                        "--source-topic",
                        topic,
                        "--sink-file",
                        file,
                        "--group",
                        group
                    ];
                    assert_audit(&audit, &truth["lost"], &truth["duplicated"]);
                    audit
                        .table("keys")
                        .first()
                        .map(|key| key["status"].as_str().unwrap().to_owned())
                });
            let audited = table.or(charges.map(|status| status + " outside"));
            let claimed = outcome
                .as_str()
                .filter(|outcome| !["delayed", "exactly once"].contains(outcome));
            assert_eq!(audited.as_deref(), claimed, "{group}");
        }
    }
    let alarms = played.reports().map(|audit| audit.alarms().concat());
    assert_eq!(
        alarms,
        ["lost-events", "duplicate-effects", "duplicate-effects", ""]
    );
}
