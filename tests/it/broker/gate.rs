//! `eos broker` as a CI gate, on services whose faults are known.

use serde_json::{Value, json};

use super::service::{self, BATCH, ORDERS};
use crate::support::{self, Run};

const AUDIT: &str = "--key id --source-topic orders --sink-topic invoices";

fn command(setup: &str, flags: &str) -> std::process::Command {
    let mut command = support::command();
    command.args(["broker", "--setup", setup]);
    command.args(["--set", "offsets.topic.num.partitions=1"]);
    command.args(["--set", "transaction.state.log.num.partitions=1"]);
    command.args(flags.split_whitespace());
    command
}

/// Runs a service's shell command, with the logs in a directory that goes when the test ends.
fn finish(mut command: std::process::Command, service: &str) -> Run {
    let directory = tempfile::tempdir().unwrap();
    command
        .arg("--dir")
        .arg(directory.path())
        .args(["--", "sh", "-c", service]);
    command.output().unwrap().into()
}

fn gate(seed: &str, flags: &str, behaviour: &str) -> Run {
    finish(
        command(&service::command(seed), flags),
        &service::command(behaviour),
    )
}

/// The flags of each run that did not pass, with what it lost and duplicated.
fn failures(run: &Run) -> Value {
    let runs = run.table("runs").into_iter();
    runs.filter(|row| row["result"] != "passed")
        .map(|row| json!([row["flags"], row["lost"], row["duplicated"]]))
        .collect()
}

fn at_three_commits(action: &str, lost: usize, duplicated: usize) -> Value {
    (1..=3)
        .map(|nth| json!([format!("--fault {action},nth={nth}"), lost, duplicated]))
        .collect()
}

#[test]
fn crash_each_shows_which_moment_loses_or_doubles() {
    for (behaviour, code, expected, runs) in [
        ("first", 1, at_three_commits("kill-after", BATCH, 0), 10),
        ("last", 1, at_three_commits("kill-before", 0, BATCH), 10),
        ("txn", 0, json!([]), 13),
    ] {
        let run = gate(
            "seed",
            &format!("{AUDIT} --fault crash-each --format json"),
            behaviour,
        );
        assert_eq!(failures(&run), expected, "{behaviour}: {}", run.stderr);
        assert_eq!(
            (run.code, run.table("runs").len()),
            (code, runs),
            "{behaviour}"
        );
    }
}

#[test]
fn a_command_reads_the_sink_and_junit_has_a_case_for_each_run() {
    let table = tempfile::NamedTempFile::new().unwrap();
    let setup = format!(": > $TABLE; {}", service::command("seed"));
    let flags = "--key id --source-topic orders --fault crash-each --format junit";
    let mut command = command(&setup, flags);
    command
        .env("TABLE", table.path())
        .args(["--sink-command", "cat $TABLE"]);
    let run = finish(command, &service::command("last"));
    assert_eq!(run.code, 1, "{}", run.stderr);

    let xml = roxmltree::Document::parse(&run.stdout).unwrap();
    let all = |name: &'static str| {
        xml.descendants()
            .filter(move |node| node.has_tag_name(name))
    };
    let suite = all("testsuite").next().unwrap();
    assert_eq!(
        ["tests", "failures", "errors"].map(|name| suite.attribute(name).unwrap()),
        ["9", "3", "0"]
    );
    assert_eq!(all("testcase").count(), 9);
    let failure = all("failure").next().unwrap();
    assert!(
        failure
            .parent()
            .unwrap()
            .attribute("name")
            .unwrap()
            .contains("kill-before,nth=1")
    );
    assert!(failure.text().unwrap().contains("ORD-0"));
}

#[test]
fn a_service_that_loses_every_event_fails() {
    let flags = format!("{AUDIT} --fault kill-after,count=all --format json");
    let run = gate("seed", &flags, "first");
    assert_eq!(
        (run.code, run.alarms()),
        (1, vec!["lost-events".into()]),
        "{}",
        run.stderr
    );
    assert_eq!(run.findings("lost-events")[0]["count"], ORDERS);
}

#[test]
fn a_reordering_counts_unless_the_events_have_different_keys() {
    for (seed, behaviour, severity) in [
        ("seed-one-customer", "swaps", Some("error")),
        ("seed", "swaps", Some("warning")),
        ("seed-many-customers", "swaps", None),
        ("seed-one-customer", "last", None),
    ] {
        let run = gate(seed, &format!("{AUDIT} --format json"), behaviour);
        let found = run.findings("reordered-effects");
        let found = Vec::from_iter(
            found
                .iter()
                .map(|each| json!([each["severity"], each["count"]])),
        );
        let expected = Vec::from_iter(severity.map(|severity| json!([severity, ORDERS / BATCH])));
        assert_eq!(
            (run.code, found),
            (severity.is_some().into(), expected),
            "{seed}"
        );
    }
}

#[test]
fn repeats_in_the_input_are_not_the_service_s_fault() {
    let seed = service::command("seed");
    let table = tempfile::NamedTempFile::new().unwrap();
    let mut command = command(
        &format!("{seed}; {seed}"),
        "--key id --source-topic orders --format json",
    );
    command
        .env("TABLE", table.path())
        .args(["--sink-command", "sort -u $TABLE"]);
    let run = finish(command, &service::command("last"));
    assert_eq!((run.code, run.alarms()), (0, vec![]), "{}", run.stderr);
}

#[test]
fn a_service_is_restarted_after_a_fault_and_stopped_when_idle() {
    let fragile = gate(
        "seed",
        &format!("{AUDIT} --fault lose-answer,request=OffsetCommit"),
        "fragile",
    );
    assert!(
        fragile.code == 0 && fragile.stderr.contains("starting it again"),
        "{}",
        fragile.stderr
    );
    let forever = gate(
        "seed",
        &format!("{AUDIT} --stop-when-idle 100ms"),
        "forever",
    );
    assert_eq!(forever.code, 0, "{}", forever.stderr);
}

#[test]
fn a_run_that_proves_nothing_exits_with_2_and_says_why() {
    let [seed, last, wrong_topic, acls, quits] =
        ["seed", "last", "wrong-topic", "acls", "quits"].map(service::command);
    let failing_sink = "--key id --source-topic orders --sink-command false";
    let seeds_itself = format!("{seed}; {wrong_topic}");
    for (setup, flags, service, reason) in [
        ("true", AUDIT, "true", "orders holds no record"),
        ("exit 3", AUDIT, &last, "--setup ended with exit status: 3"),
        (&seed, AUDIT, &wrong_topic, "consumed nothing from orders"),
        (&seed, "", "true", "wrote and consumed nothing"),
        ("true", "", &seeds_itself, "consumed nothing"),
        (&seed, AUDIT, &acls, "needs the request DescribeAcls"),
        (&seed, AUDIT, &quits, "6 events in orders still to do"),
        (&seed, AUDIT, "exit 4", "sh ended with exit status: 4"),
        (&seed, failing_sink, &last, "--sink-command ended with"),
        (
            "sleep 1000",
            "--timeout 200ms",
            "true",
            "--setup timed out after 0.2 s",
        ),
        ("true", "--timeout 1", "sleep 1000", "timed out after 1.0 s"),
        (&seed, "--fault crash-each", &last, "only an audit shows"),
    ] {
        let run = finish(command(setup, flags), service);
        assert!(
            run.code == 2 && run.stderr.contains(reason),
            "{reason}: {}",
            run.stderr
        );
        assert!(!run.stdout.contains("ok:"), "{}", run.stdout);
    }
    let run = gate(
        "seed",
        &format!("{AUDIT} --fault crash-each --format junit"),
        "wrong-topic",
    );
    assert!(
        run.code == 2
            && run
                .stdout
                .contains("<error message=\"the service consumed nothing")
    );
}
