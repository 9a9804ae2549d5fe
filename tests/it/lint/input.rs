//! Files as people save them, damaged and hostile input, and secrets.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use eos::internals::lint::{Options, lint_bytes};

use super::{case_files, json, lint, producers};
use crate::support::{command, testdata};

fn verdicts(name: &Path, bytes: &[u8]) -> Vec<String> {
    let report = json(&lint_bytes(name, bytes, &Options::default()));
    report["clients"]
        .as_array()
        .unwrap()
        .iter()
        .map(|client| format!("{} {}", client["verdict"], client["cause"]))
        .collect()
}

#[test]
fn line_ends_and_file_names_change_no_verdict() {
    for path in case_files().filter(|path| !path.to_string_lossy().contains("rdkafka")) {
        let text = std::fs::read_to_string(&path)
            .unwrap()
            .replace("\r\n", "\n");
        let expected = verdicts(&path, text.as_bytes());
        assert_eq!(
            verdicts(&path, text.replace('\n', "\r\n").as_bytes()),
            expected,
            "{path:?}"
        );
        assert_eq!(
            verdicts(&path, text.trim_end().as_bytes()),
            expected,
            "{path:?}"
        );
        if !path.ends_with("application-prod.yml") {
            assert_eq!(
                verdicts(Path::new("stdin"), text.as_bytes()),
                expected,
                "{path:?}"
            );
        }
    }
}

#[test]
fn what_cannot_be_judged_is_never_clean() {
    let bomb = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)
    });
    let long_bomb = format!(
        "a: &a {}\nb: [{}]",
        "x".repeat(1 << 20),
        "*a,".repeat(10_000)
    );
    let utf16: Vec<_> = "acks=1".bytes().flat_map(|byte| [byte, 0]).collect();
    let inputs: [(&str, &[u8], &str); 7] = [
        ("a.yml", b"spring:\n  kafka: [\n", "a.yml, line 3"),
        ("a.yml", bomb.as_bytes(), "aliases"),
        ("a.yml", long_bomb.as_bytes(), "aliases"),
        ("a.properties", b"acks=1\npath=C:\\users", "line 2"),
        ("a.properties", &utf16, "UTF-16"),
        ("a.properties", b"", "no Kafka client in a.properties"),
        (
            "a.log",
            b"INFO [Producer clientId=a] Cluster ID: x",
            "no client starts in it",
        ),
    ];
    for (name, bytes, message) in inputs {
        let run = lint(&[(name, bytes)], name);
        assert!(
            run.code == 2 && run.stderr.contains(message),
            "{message}: {}",
            run.stderr
        );
    }
    assert_eq!(lint(&[("a.txt", "")], ".").code, 2);
    assert_eq!(lint(&[("a.txt", "")], "missing.properties").code, 2);
    assert_eq!(
        lint(&[("a.txt", "")], "a.txt --allow no-kafka-client").code,
        0
    );
}

#[test]
fn a_byte_order_mark_is_named() {
    let run = lint(
        &[("p.properties", "\u{feff}bootstrap.servers=b:9092\n")],
        "p.properties",
    );
    assert!(
        run.code == 1
            && run
                .stdout
                .contains("byte order mark hides bootstrap.servers"),
        "{}",
        run.stdout
    );
}

#[test]
fn secrets_reach_no_output() {
    let files = [
        (
            "a.properties",
            "sasl.jaas.config=x password=\"hunter2\";\nacks=1\nssl.key.password=hunter2",
        ),
        ("a.properties", "acks=all\\\nssl.key.password=hunter2"),
        ("a.properties", "acks=all\\\ndb.pw hunter2"),
        (
            "a.py",
            "import kafka\nkafka.KafkaProducer(acks=0, sasl_plain_password='hunter2') # hunter2",
        ),
        (
            "A.java",
            "class A { A() { new KafkaProducer<>(Map.of(\"acks\", \"1\", \"sasl.jaas.config\", \"hunter2\")); } }",
        ),
        ("a.properties", "acks=1 # hunter2"),
        ("a.properties", "acks=${env:ACKS} pw:hunter2"),
        (
            "a.properties",
            "sasl.username=a\nsasl.password=x\nhunter2\nbootstrap.servers=b",
        ),
        (
            "a.properties",
            "application.id=a\\\nssl.key.password=hunter2\nbootstrap.servers=b",
        ),
        (
            "a.yml",
            "spring.kafka: {producer: {acks: 1}, properties: {ssl.key.password: hunter2}} # hunter2",
        ),
        (
            "a.yml",
            "db.password: hunter2\nspring.kafka.producer.transaction-id-prefix: ${db.password}",
        ),
        ("a.yml", "spring.kafka:\n  password: \"hunter2\n"),
        (
            "a.json",
            r#"{"connector.class": "Source", "database.password": "hunter2", "producer.acks": "1"}"#,
        ),
        (
            "a.sql",
            "CREATE TABLE t WITH ('connector'='kafka', 'properties.acks'='1', 'properties.sasl.jaas.config'='hunter2')",
        ),
        (
            "a.log",
            "token=hunter2 ProducerConfig values: \\n\\tacks = 0\\n\\tenable.idempotence = false\",\"token\":\"hunter2\"",
        ),
    ];
    for (name, content) in files {
        for format in ["table", "concise", "json", "sarif", "github"] {
            let run = lint(
                &[(name, content)],
                &format!("{name} --pedantic --format {format}"),
            );
            assert!(
                !(run.stdout.clone() + &run.stderr).contains("hunter2"),
                "{content}\n{}",
                run.stdout
            );
            assert!(
                !run.stdout.is_empty() || format == "github" || format == "concise",
                "{content}"
            );
        }
    }
}

#[test]
fn a_block_is_found_wherever_it_lies_in_a_long_stream() {
    let start = std::fs::read_to_string(testdata("lint/cases/log-logback-3.9/orders.log")).unwrap();
    let noise = "04:30:05.980 [main] INFO  demo.OrderService - Took order 1234567\n";
    // The log is read 512 KiB at a time, so this start straddles two pieces.
    let lines = (9 * (512 << 10) - 1500) / noise.len();
    let mut child = command()
        .args(["lint", "-", "--format", "json"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all((noise.repeat(lines) + &start.repeat(3)).as_bytes())
        .unwrap();
    let report: serde_json::Value =
        serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(
        report["clients"].as_array().unwrap().len(),
        1,
        "restarts are one client"
    );
    assert_eq!(report["clients"][0]["verdict"], "silently-off");
    assert_eq!(report["findings"][0]["evidence"][0]["line"], lines + 2);
}

#[test]
fn damaged_files_never_panic() {
    let mut random = fastrand::Rng::with_seed(5);
    let examples = ["lint/examples.txt", "lint/idioms.txt"]
        .map(|file| std::fs::read_to_string(testdata(file)).unwrap())
        .concat();
    let examples = examples
        .split("\n--- ")
        .filter_map(|file| file.split("\n=== ").next()?.split_once('\n'));
    let mut files: Vec<_> = case_files()
        .map(|path| (path.clone(), std::fs::read(path).unwrap()))
        .collect();
    files.extend(examples.map(|(name, content)| (name.into(), content.into())));
    let pieces = [
        "\\",
        "${",
        "}",
        "\n",
        ": ",
        "'",
        "\"",
        "&a ",
        "*a",
        "<<: ",
        "- ",
        "é",
        ".",
        "\u{feff}",
        "-",
        "99999999999999999999",
        "[",
        "/*",
    ];
    let rounds = std::env::var("LINT_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    for (path, original) in files
        .iter()
        .cycle()
        .take(files.len() * rounds)
        .filter(|(_, bytes)| !bytes.is_empty())
    {
        let mut bytes = original.clone();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..bytes.len());
            bytes.splice(
                start..bytes.len().min(start + random.usize(..6)),
                random.choice(pieces).unwrap().bytes(),
            );
        }
        let mut report = lint_bytes(
            path,
            &bytes,
            &Options {
                is_pedantic: true,
                ..Options::default()
            },
        );
        assert!(
            !report.findings.is_empty() || report.tables[0].len > 0 || !report.summary.is_empty()
        );
        eos::internals::render::diagnostic::write(&mut report, 80, &mut Vec::new()).unwrap();
    }
}

#[test]
fn source_that_cannot_be_read_is_listed_and_gets_no_ok() {
    let producer = "const p = new (require('kafkajs').Kafka)({}).producer({idempotent: true});";
    let deep = format!(
        "import kafka\nkafka.KafkaProducer(**{}x{})",
        "f(\n".repeat(5000),
        ")".repeat(5000)
    );
    let files = [
        (
            "huge.js",
            format!("{producer}\n").repeat(20_000),
            "larger than 1 MiB",
        ),
        ("minified.js", producer.repeat(200), "it is minified"),
        (
            "A.java",
            "class A { A() {\nMap p = Map.of();\n) ] p ???;\nnew KafkaProducer<>(p); } }".into(),
            "A.java:3",
        ),
        (
            "package.json",
            r#"{"dependencies": {"kafkajs": "2",}}"#.into(),
            "does not parse",
        ),
        ("deep.py", deep, "deep.py:"),
    ];
    for (name, content, gap) in files {
        let run = lint(&[(name, content)], "--format json");
        assert!(
            run.json()["not_covered"].to_string().contains(gap),
            "{name}: {}",
            run.stdout
        );
        assert!(
            producers(&run)
                .iter()
                .all(|producer| producer["verdict"] == "unknown"),
            "{name}: {}",
            run.stdout
        );
    }
}

#[test]
fn code_that_multiplies_its_work_is_given_up() {
    let calls = |level: usize| {
        format!(
            "def f{level}(c):\n{}",
            format!("    f{}(c)\n", level + 1).repeat(10)
        )
    };
    let source = (0..9).map(calls).collect::<String>()
        + "import kafka\nc = {}\nf0(c)\nkafka.KafkaProducer(**c)\n";
    let run = lint(&[("a.py", source)], "--format json");
    assert!(
        run.stdout.contains("eos gave up following this code"),
        "{}",
        run.stdout
    );
    assert!(producers(&run).is_empty());
}

#[test]
fn source_and_manifests_are_read_as_windows_saves_them() {
    let files = [
        ("requirements.txt", "kafka-python==2.0.2\n"),
        (
            "a.py",
            "from kafka import KafkaProducer\nKafkaProducer(acks='all')\n",
        ),
    ];
    let with_bom = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf8 = files.map(|(name, text)| (name, with_bom(text).into_bytes()));
    let utf16 = files.map(|(name, text)| {
        (
            name,
            with_bom(text)
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
        )
    });
    for files in [utf8, utf16] {
        let producer = &producers(&lint(&files, "--format json"))[0];
        assert_eq!(
            [&producer["verdict"], &producer["version"]],
            ["off", "2.0.2"]
        );
        assert_eq!(producer["line"], 2);
    }
}
