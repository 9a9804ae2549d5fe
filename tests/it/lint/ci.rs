//! What a team needs to keep `eos lint` in its CI: allowances, exclusions, and output that stays put.

use serde_json::Value;

use super::{lint, producers};

const OFF: &str = "import aiokafka\naiokafka.AIOKafkaProducer()\n";
const OFF_RULE: &str = "idempotence-off-by-default";

fn concise(files: &[(&str, &str)]) -> Vec<String> {
    let run = lint(files, "--format concise");
    run.stdout.lines().map(String::from).collect()
}

#[test]
fn concise_prints_a_line_with_the_place_of_each_finding() {
    let lines = concise(&[("a.py", OFF), ("b/p.properties", "linger.ms=1\nacks=1")]);
    assert_eq!(lines.len(), 2, "{lines:?}");
    assert!(lines[0].starts_with("b/p.properties:2: error[idempotence-silently-disabled] "));
    assert!(lines[1].starts_with("a.py:2: warning[idempotence-off-by-default] "));
}

#[test]
fn a_comment_allows_its_rule_at_its_line_only() {
    let java = "class A { A() {\nMap p = Map.of(\"acks\", \"1\");\n// eos: allow idempotence-silently-disabled: metrics\nnew KafkaProducer<>(p); } }";
    let allowed = [
        (
            "a.py",
            "import aiokafka\naiokafka.AIOKafkaProducer()  # eos: allow idempotence-off-by-default",
        ),
        (
            "p.properties",
            "# eos: allow acks-zero, idempotence-silently-disabled since, alas, we must\n# more words\nacks=0",
        ),
        ("A.java", java),
    ];
    for file in allowed {
        let run = lint(&[file], "--format json");
        assert_eq!(
            (run.code, run.table("findings").len()),
            (0, 0),
            "{}",
            run.stdout
        );
        assert_eq!(run.json()["not_covered"], serde_json::json!([]));
        assert_eq!(producers(&run).len(), 1, "the verdict stays");
    }
    for text in [
        "# eos: allow acks-zero\nacks=1",
        "# eos: allow idempotence-silently-disabled\nlinger.ms=1\nacks=1",
    ] {
        assert_eq!(lint(&[("p.properties", text)], "").code, 1, "{text}");
    }
    let lines = concise(&[("p.properties", "# eos: allow ack-zero\nacks=all")]);
    assert!(lines[0].contains("did you mean acks-zero"), "{lines:?}");
}

#[test]
fn eos_toml_excludes_paths_and_allows_rules_by_path() {
    let settings = format!("exclude = [\"examples/\"]\n[allow]\n\"tools/**\" = [\"{OFF_RULE}\"]\n");
    let files = [
        ("eos.toml", settings.as_str()),
        ("app/a.py", OFF),
        ("examples/a.py", OFF),
        ("tools/a.py", OFF),
    ];
    let run = lint(&files, "--format json");
    let places: Vec<_> = producers(&run)
        .iter()
        .map(|producer| producer["file"].clone())
        .collect();
    assert_eq!(places, ["app/a.py", "tools/a.py"]);
    assert_eq!(run.table("findings").len(), 1);
    assert_eq!(
        lint(&files, "tools").code,
        0,
        "the file is found from a folder below it"
    );
    assert_eq!(
        lint(&files, "examples/a.py").code,
        1,
        "a file that is named is read"
    );
    for (mistake, message) in [
        ("exlude = []", "exlude"),
        ("[allow]\n\"a\" = [\"ack-zero\"]", "did you mean acks-zero"),
    ] {
        let run = lint(&[("eos.toml", mistake), ("a.py", OFF)], "");
        assert!(
            run.code == 2 && run.stderr.contains(message),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn ignored_files_and_tests_hold_no_producers() {
    let java = "class A { A() { new KafkaProducer<>(Map.of(\"acks\", \"1\")); } }";
    let lines = concise(&[
        (".gitignore", "scratch/\n"),
        ("scratch/a.py", OFF),
        ("tests/a.py", OFF),
        ("test_a.py", OFF),
        ("src/integrationTest/java/A.java", java),
        ("src/main/java/adapter/out/test/A.java", java),
    ]);
    assert_eq!(lines.len(), 1, "{lines:?}");
    assert!(lines[0].starts_with("src/main/java/adapter/out/test/A.java:1"));
}

#[test]
fn a_fingerprint_survives_edits_and_differs_between_producers() {
    let fingerprints = |source: &str| -> Vec<Value> {
        let sarif = lint(&[("a.py", source), ("b.py", OFF)], "--format sarif").json();
        let results = sarif["runs"][0]["results"].as_array().unwrap();
        results
            .iter()
            .map(|result| result["partialFingerprints"]["eos/v1"].clone())
            .collect()
    };
    let before = fingerprints(&OFF.repeat(2));
    assert_eq!(
        fingerprints(&format!("\n\nimport os\n{}", OFF.repeat(2))),
        before
    );
    let distinct: std::collections::BTreeSet<_> =
        before.iter().map(|print| print.as_str().unwrap()).collect();
    assert_eq!(distinct.len(), 3);
}

#[test]
fn no_ok_is_printed_without_a_producer() {
    let broker = (
        "compose.yml",
        "services: {kafka: {environment: {KAFKA_NODE_ID: 1}}}",
    );
    let go = [
        broker,
        (
            "go.mod",
            "module till\nrequire github.com/IBM/sarama v1.45.0",
        ),
    ];
    let rust = [
        broker,
        ("main.rs", "use rdkafka::producer::FutureProducer;"),
    ];
    for (files, message) in [
        (go, "go.mod names github.com/IBM/sarama"),
        (rust, "eos does not read Rust"),
    ] {
        let run = lint(&files, "");
        assert!(
            run.code == 1 && run.stdout.contains(message),
            "{}",
            run.stdout
        );
        assert!(
            !run.stdout.lines().any(|line| line.starts_with("ok")),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn an_unknown_verdict_points_at_the_line_where_the_trail_ends() {
    let source = "from confluent_kafka import Producer\nconf = {'acks': 'all'}\nconf.update(fetch())\nProducer(conf)\n";
    let lines = concise(&[("a.py", source)]);
    assert!(
        lines[0].starts_with("a.py:3: note[unresolved-value]"),
        "{lines:?}"
    );
}

#[test]
fn an_ok_that_rests_on_something_unseen_is_only_suspected() {
    let pom = |version| {
        format!(
            "<project><properties><kafka.version>{version}</kafka.version></properties></project>"
        )
    };
    let certainty = |version, import| {
        let config = format!("spring.kafka.producer.acks: all\n{import}");
        let files = [("pom.xml", pom(version)), ("application.yml", config)];
        producers(&lint(&files, "--format json"))[0]["certainty"].clone()
    };
    assert_eq!(certainty("3.9.1", ""), "proven");
    assert_eq!(certainty("${elsewhere}", ""), "suspected");
    assert_eq!(
        certainty("3.9.1", "spring.config.import: 'configserver:'"),
        "suspected"
    );
}
