//! Text in place of files: what `kafka-dump-log.sh` or a consumer printed.

use std::path::Path;

use serde_json::Value;

use crate::eos;
use crate::support::{Run, data, testdata};

/// What the producer of `testdata/text` sent again after its restart.
const REPEATED: [&str; 5] = ["ORD-2133", "ORD-2134", "ORD-2135", "ORD-2136", "ORD-2137"];

fn dupes(path: &Path) -> Run {
    eos!["dupes", path, "--key", "order_id", "--format", "json"]
}

fn column(run: &Run, name: &str) -> Vec<Value> {
    let mut cells: Vec<_> = run
        .table("duplicates")
        .iter()
        .map(|row| row[name].clone())
        .collect();
    cells.sort_by_key(ToString::to_string);
    cells
}

fn saved(bytes: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::Builder::new().suffix(".txt").tempfile().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    file
}

/// The drop-in's text for a partition, which other tests hold against Kafka's own.
fn dumped(case: &str, partition: &str, flags: &[&str]) -> String {
    let directory = data(case).join(partition);
    let words = ["dump", directory.to_str().unwrap(), "--format", "kafka"];
    crate::support::run(
        &words
            .iter()
            .chain(flags)
            .map(AsRef::as_ref)
            .collect::<Vec<_>>(),
    )
    .stdout
}

#[test]
fn a_batch_that_the_tool_calls_invalid_is_a_finding() {
    let sound = std::fs::read_to_string(testdata("text/dump-log.txt")).unwrap();
    let (head, tail) = sound.split_at(sound.rfind("isvalid: true").unwrap());
    let damaged = head.to_owned() + &tail.replacen("true", "false", 1);
    for (text, count) in [(sound.clone(), 0), (damaged, 1)] {
        let run = dupes(saved(text).path());
        assert_eq!(run.findings("corrupt-batch").len(), count, "{}", run.stdout);
    }
}

#[test]
fn every_kind_of_text_shows_the_duplicates_and_only_dump_log_their_cause() {
    for (file, cause) in [
        ("dump-log.txt", "new-producer-id"),
        ("kcat.jsonl", "unknown"),
        ("console.txt", "unknown"),
        ("values.jsonl", "unknown"),
    ] {
        let run = dupes(&testdata("text").join(file));
        assert_eq!(column(&run, "key"), REPEATED, "{file}");
        assert_eq!(column(&run, "cause"), [cause; 5], "{file}");
        assert_eq!(run.code, 1);
        let triage = eos!["triage", testdata("text").join(file), "--format", "json"];
        assert_eq!(
            triage.findings("non-idempotent-producer"),
            [] as [Value; 0],
            "{file}"
        );
    }
}

#[test]
fn a_paste_may_be_quoted_and_saved_on_windows() {
    let text = std::fs::read_to_string(testdata("text/dump-log.txt")).unwrap();
    let quoted: String = text.lines().map(|line| format!("> {line}\r\n")).collect();
    let pasted = format!("\u{feff}See below:\r\n\r\n$ kafka-dump-log.sh --files x\r\n{quoted}");
    let utf16: Vec<u8> = pasted.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(column(&dupes(saved(utf16).path()), "key"), REPEATED);
}

#[test]
fn a_markdown_fence_is_no_lost_record() {
    let text = std::fs::read_to_string(testdata("text/kcat.jsonl")).unwrap();
    let run = dupes(saved(format!("```json\n{text}```\n")).path());
    assert_eq!(column(&run, "key"), REPEATED);
    assert!(!run.stdout.contains("cut off"), "{}", run.stdout);
}

#[test]
fn no_break_spaces_are_spaces_unless_a_value_really_holds_them() {
    let clean = std::fs::read_to_string(testdata("text/dump-log.txt")).unwrap();
    let records = |text: &str| {
        let text = format!("Dumping orders-0/00000000000000000000.log\n{text}");
        eos!["dump", saved(text).path(), "--records", "--format", "jsonl"].stdout
    };
    // Each replacement keeps the size of the value.
    let spaced = clean.replace("ORD-", "O D-");
    let expected = records(&spaced);
    assert!(expected.contains("O D-2133"));
    for spaces in [" ", ": ", "| ", "O D"] {
        let pasted = spaced.replace(spaces, &spaces.replace(' ', "\u{a0}"));
        assert_eq!(records(&pasted), expected, "{spaces:?}");
    }
    assert!(records(&clean.replace("ORD-", "O\u{a0}-")).contains("O\u{a0}-2133"));
}

#[test]
fn dump_log_text_gives_the_outcomes_of_its_log() {
    let text = saved(dumped("transactions", "ledger-0", &["--print-data-log"]));
    let rows = |path: &Path| -> Vec<_> {
        let run = eos!["dump", path, "--records", "--format", "jsonl"];
        let row = |line| serde_json::from_str::<Value>(line).unwrap();
        let fields = [
            "topic",
            "offset",
            "timestamp",
            "producer_id",
            "sequence",
            "outcome",
            "key",
            "value",
        ];
        run.stdout
            .lines()
            .map(row)
            .map(|row| fields.map(|field| row[field].clone()))
            .collect()
    };
    assert_eq!(
        rows(text.path()),
        rows(&data("transactions").join("ledger-0"))
    );
}

#[test]
fn an_abort_marker_that_is_cut_off_proves_no_duplicate() {
    let whole = dumped("transactions", "ledger-0", &["--print-data-log"]);
    for rest in ["", "endTxnMarker: ABO"] {
        let text = saved(whole.replace("endTxnMarker: ABORT", rest));
        let run = eos!["dupes", text.path(), "--key", "@value", "--format", "json"];
        let findings = run.findings("duplicate-records");
        assert!(
            findings.iter().all(|it| it["certainty"] != "proven"),
            "{}",
            run.stdout
        );
        assert!(run.stdout.contains("damaged or cut off"), "{}", run.stdout);
    }
}

#[test]
fn a_marker_does_not_pass_for_the_batch_before_it() {
    let whole = dumped("hanging", "payments-0", &["--print-data-log"]);
    let is_kept =
        |line: &&str| !line.starts_with("| offset: 74 ") && !line.starts_with("baseOffset: 75 ");
    let text = saved(String::from_iter(
        whole.split_inclusive('\n').filter(is_kept),
    ));
    let run = eos!["dupes", text.path(), "--key", "@value"];
    assert!(
        run.code == 0 && !run.stdout.contains("ok:"),
        "{}",
        run.stdout
    );
}

#[test]
fn text_without_values_still_shows_an_open_transaction_and_earns_no_ok() {
    let text = saved(dumped("hanging", "payments-0", &[]));
    let open = eos!["txns", text.path(), "--format", "json"].table("open_transactions");
    assert_eq!(
        (&open[0]["first_offset"], &open[0]["verdict"]),
        (&18.into(), &"unconfirmed".into())
    );
    let triage = eos!["triage", text.path()];
    assert!(!triage.stdout.contains("ok:") && triage.stdout.contains("--print-data-log"));
}

#[test]
fn other_text_and_two_logs_in_one_text_are_refused() {
    let letter = eos!["triage", saved("Dear support,\nit is stuck.\n").path()];
    assert!(
        letter.code == 2 && letter.stderr.contains("kafka-dump-log.sh"),
        "{}",
        letter.stderr
    );
    let replicas = [1, 2].map(|n| {
        dumped(
            "diverged",
            &format!("broker-{n}/payments-0"),
            &["--records"],
        )
    });
    let both = eos!["triage", saved(replicas.concat()).path()];
    assert!(
        both.code == 2 && both.stderr.contains("two different records"),
        "{}",
        both.stderr
    );
}
