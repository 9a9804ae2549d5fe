//! The formats, and the flags that shape them.

use super::lint;

const LEADER_ACK: [(&str, &str); 1] = [("a,b%.properties", "linger.ms=5\nacks = 1\n")];

#[test]
fn the_diagnostic_shows_the_line_the_fix_and_the_assumption() {
    let run = lint(&LEADER_ACK, ".");
    for expected in [
        "error[idempotence-silently-disabled]",
        "--> a,b%.properties:2",
        "2 | acks = 1",
        "Set acks to all",
        "Assumed java 4.x",
    ] {
        assert!(run.stdout.contains(expected), "{expected}\n{}", run.stdout);
    }
    assert_eq!(run.code, 1);
}

#[test]
fn sarif_names_the_rule_and_the_place() {
    let sarif = lint(&LEADER_ACK, ". --format sarif").json();
    let result = &sarif["runs"][0]["results"][0];
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        [
            &sarif["version"],
            &result["level"],
            &place["artifactLocation"]["uri"]
        ],
        ["2.1.0", "error", "a%2Cb%25.properties"]
    );
    assert_eq!(place["region"]["startLine"], 2);
    assert!(
        sarif["runs"][0]["tool"]["driver"]["rules"]
            .as_array()
            .unwrap()
            .iter()
            .any(|rule| rule["id"] == result["ruleId"])
    );
}

#[test]
fn github_gets_one_escaped_line_for_each_finding() {
    let run = lint(&LEADER_ACK, ". --format github");
    assert!(run.stdout.starts_with(
        "::error file=a%2Cb%25.properties,line=2,title=idempotence-silently-disabled::"
    ));
    assert_eq!(run.stdout.lines().count(), 1);
}

#[test]
fn names_cannot_act_on_a_terminal() {
    let run = lint(
        &[("a\x1b[2J\n::error.properties", "acks=1\x1b[2J")],
        ". --format github",
    );
    assert!(
        !run.stdout.contains('\x1b') && run.stdout.lines().count() == 1,
        "{}",
        run.stdout
    );
}

#[test]
fn allow_drops_a_finding_and_keeps_the_verdict() {
    let run = lint(
        &LEADER_ACK,
        ". --allow idempotence-silently-disabled --format json",
    );
    assert_eq!((run.code, run.table("findings").len()), (0, 0));
    assert_eq!(run.table("clients")[0]["verdict"], "silently-off");
    let run = lint(&LEADER_ACK, ". --allow ack-zero");
    assert!(
        run.code == 2 && run.stderr.contains("did you mean acks-zero"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_profile_that_no_file_defines_is_named() {
    let run = lint(
        &[
            ("application-prod.yml", "spring.kafka.producer.acks: 1"),
            ("application.yml", "spring.kafka.producer.acks: all"),
        ],
        ". --profile prd",
    );
    assert!(
        run.stdout
            .contains("Profile prd is in none of these files; they define prod"),
        "{}",
        run.stdout
    );
}
