use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{read, root};
use crate::eos;
use crate::support::{self, Run, all_cases, data, scratch_copy};

/// The published schema admits new columns. Here, each must be in it.
fn close(schema: &mut Value) {
    if schema.get("required").is_some() {
        schema["additionalProperties"] = false.into();
    }
    match schema {
        Value::Object(members) => members.values_mut().for_each(close),
        Value::Array(items) => items.iter_mut().for_each(close),
        _ => {}
    }
}

fn commands() -> Vec<String> {
    let mut commands = Vec::new();
    for case in all_cases() {
        let case = case.strip_prefix(root()).unwrap().display();
        let names = [
            "triage",
            "dupes",
            "dupes --key order_id",
            "txns",
            "producers",
            "groups",
            "verify",
            "diff",
        ];
        commands.extend(names.map(|name| format!("{name} {case}")));
    }
    let others = [
        "txns K/hanging/data --transactional-id checkout-1",
        "groups K/consumers/data --group commit-first",
        "groups testdata/groups/share-group",
        "audit K/consumers/data --key order_id --source-topic orders --sink-file K/consumers/commit-last.csv --group commit-last",
        "audit K/unacked/data --key order_id --source-file K/unacked/outbox.csv --sink-topic payments",
        "files K/hanging/data --topic payments",
        "triage testdata/partitioners --allow key-in-two-partitions",
        "lint testdata/lint/cases",
        "explain",
        "scenario list",
    ];
    commands.extend(others.map(|command| command.replace("K/", "testdata/kafka/4.3.1/")));
    commands
}

fn outputs() -> Vec<(String, Run)> {
    let run = |command: String| {
        let run = Run::from(
            support::command()
                .args(command.split(' '))
                .args(["--format", "json"])
                .output()
                .unwrap(),
        );
        (command, run)
    };
    let mut outputs: Vec<_> = eos::internals::parallel::map(commands(), 2, run)
        .into_iter()
        .filter(|(_, run)| run.code < 2)
        .collect();
    let (copy, out) = (scratch_copy(&data("resend")), tempfile::tempdir().unwrap());
    let segment = copy.path().join("payments-0/00000000000000000000.log");
    std::fs::write(&segment, &std::fs::read(&segment).unwrap()[1..]).unwrap();
    outputs.push((
        "damage".into(),
        eos!("verify", copy.path(), "--format", "json"),
    ));
    outputs.push((
        "scenario".into(),
        eos!(
            "scenario",
            "run",
            "crash-matrix",
            "--out",
            out.path(),
            "--format",
            "json"
        ),
    ));
    let gate = "broker --fault crash-each --key id --source-topic a --sink-topic b --format json";
    let mut idle_service = support::command();
    idle_service
        .args(gate.split(' '))
        .args(["--", env!("CARGO_BIN_EXE_eos"), "--version"]);
    outputs.push((gate.into(), idle_service.output().unwrap().into()));
    outputs
}

#[test]
fn every_command_keeps_to_the_schema_and_every_table_is_met() {
    let mut schema: Value =
        serde_json::from_str(&read(&root().join("docs/output.schema.json"))).unwrap();
    close(&mut schema);
    let mut unmet: BTreeSet<_> = schema["properties"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect();
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:eos:output", schema).unwrap();
    let index = compiler.compile("urn:eos:output", &mut schemas).unwrap();
    assert!(
        schemas
            .validate(
                &json!({"version": 1, "findings": [{}], "not_covered": [], "summary": []}),
                index
            )
            .is_err()
    );

    let mut faults = BTreeSet::new();
    for (command, run) in outputs() {
        let output = run.json();
        unmet.retain(|table| output.get(table).is_none_or(|rows| *rows == json!([])));
        let fault = schemas
            .validate(&output, index)
            .err()
            .map(|error| format!("{command}: {error:#}"));
        faults.extend(fault.map(|fault| fault.lines().take(4).collect::<Vec<_>>().join("\n")));
    }
    assert!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
    assert!(unmet.is_empty(), "no command gave a row of {unmet:?}");
}
