use std::collections::BTreeSet;

use super::{read, root};
use crate::eos;

#[test]
fn every_kind_in_the_source_is_explained_once() {
    let mut defined = Vec::new();
    for file in walkdir::WalkDir::new(root().join("src")) {
        let source = read(file.unwrap().path());
        let kinds = source
            .split("Kind {")
            .skip(1)
            .filter_map(|rest| rest.trim_start().strip_prefix("id: \""));
        defined.extend(kinds.map(|rest| rest.split('"').next().unwrap().to_owned()));
    }
    defined.sort();
    let kinds = eos!("explain", "--format", "json").table("kinds");
    assert_eq!(
        kinds
            .iter()
            .map(|kind| kind["id"].as_str().unwrap())
            .collect::<Vec<_>>(),
        defined
    );
    assert_eq!(
        BTreeSet::from_iter(&defined).len(),
        defined.len(),
        "two kinds share an id"
    );
}

#[test]
fn an_id_is_taken_as_pasted_and_a_wrong_one_gets_a_hint() {
    let page = eos!("explain", "hanging-transaction").stdout;
    assert!(
        page.starts_with("error[hanging-transaction]") && page.contains("What to do"),
        "{page}"
    );
    for typed in [
        "error[hanging-transaction]:",
        "HANGING_TRANSACTION",
        "hanging transaction",
    ] {
        assert_eq!(eos!("explain", typed).stdout, page);
    }
    let wrong = eos!("explain", "hanging");
    assert!(
        wrong.code == 2 && wrong.stderr.contains("did you mean hanging-transaction"),
        "{}",
        wrong.stderr
    );
}

#[test]
fn an_exception_is_taken_as_any_client_logs_it() {
    let page = eos!("explain", "OutOfOrderSequenceException").stdout;
    assert!(
        page.contains("--producer-id") && page.contains("sequence-gap"),
        "{page}"
    );
    for typed in [
        "OUT_OF_ORDER_SEQUENCE_NUMBER",
        "outofordersequence",
        "Broker: Broker received an out of order sequence number",
        "TimeoutException: gave up\nCaused by: org.apache.kafka.common.errors.OutOfOrderSequenceException: ...",
    ] {
        assert_eq!(eos!("explain", typed).stdout, page, "{typed}");
    }
    assert_eq!(eos!("explain", "NullPointerException").code, 2);
}

#[test]
fn every_exception_names_findings_that_exist() {
    let source = read(&root().join("src/present/kafka_errors.rs"));
    let exceptions: Vec<_> = source.split("exception: \"").skip(1).collect();
    assert!(exceptions.len() > 10);
    for rest in exceptions {
        let exception = rest.split('"').next().unwrap();
        let run = eos!("explain", exception);
        assert!(
            run.stdout.starts_with(exception),
            "{exception}: {}",
            run.stderr
        );
    }
}
