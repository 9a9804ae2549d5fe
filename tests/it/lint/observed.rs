//! Configs held against what a log directory showed.

use eos::internals::lint::{Observed, Options, Seen, against_log};
use eos::internals::report::{Certainty, Evidence, Finding, Severity};

fn seen(count: u64) -> Vec<Seen> {
    let mut evidence = Evidence::default();
    evidence.text = "payments-0 offset 7".into();
    evidence.offset = Some(7);
    vec![Seen {
        topic: "payments".into(),
        count,
        evidence,
    }]
}

fn links(config: &str, observed: &Observed) -> anyhow::Result<Vec<Finding>> {
    let file = tempfile::Builder::new().suffix(".properties").tempfile()?;
    std::fs::write(&file, config)?;
    let report = against_log(&[file.path().into()], &Options::default(), observed)?;
    let links: Vec<_> = report
        .findings
        .into_iter()
        .filter(|finding| finding.id.starts_with("config-"))
        .collect();
    assert!(
        links
            .iter()
            .all(|link| link.certainty == Certainty::Suspected)
    );
    Ok(links)
}

#[test]
fn batches_without_a_producer_id_contradict_an_idempotent_config() {
    let found = links(
        "acks=all",
        &Observed {
            without_producer_id: seen(12),
            ..Observed::default()
        },
    )
    .unwrap();
    assert_eq!(
        (found.len(), found[0].id, found[0].count),
        (1, "config-contradicts-log", 12)
    );
    assert!(
        found[0]
            .message
            .contains("idempotent, yet 12 batches in payments have no producer id")
    );
    assert!(links("acks=all", &Observed::default()).unwrap().is_empty());
}

#[test]
fn a_line_would_explain_retries() {
    let observed = Observed {
        without_producer_id: seen(12),
        retried: seen(2),
        ..Observed::default()
    };
    let found = links("linger.ms=1\nacks=1", &observed).unwrap();
    assert_eq!(
        (found.len(), found[0].id, found[0].severity),
        (1, "config-explains-log", Severity::Warning)
    );
    assert!(
        found[0].message.starts_with("line 2 of ")
            && found[0].message.contains("2 duplicates in payments")
    );
    assert!(
        found[0]
            .evidence
            .iter()
            .any(|evidence| evidence.offset == Some(7))
    );
    assert!(links("acks=1", &Observed::default()).unwrap().is_empty());
}

#[test]
fn a_default_consumer_would_read_aborted_records() {
    let observed = Observed {
        transactional: vec!["ledger".into()],
        aborted: vec!["ledger".into()],
        ..Observed::default()
    };
    assert_eq!(
        links("group.id=g", &observed).unwrap()[0].id,
        "config-reads-aborted"
    );
    assert!(
        links("isolation.level=read_committed", &observed)
            .unwrap()
            .is_empty()
    );
    assert!(
        links("group.id=g", &Observed::default())
            .unwrap()
            .is_empty()
    );
}

#[test]
fn a_config_without_a_client_is_an_error() {
    assert!(links("server.port=80", &Observed::default()).is_err());
}
