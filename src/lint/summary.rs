//! The report: findings, a verdict for each client, and the values behind it.

use std::collections::BTreeSet;

use super::client::{Client, Role};
use super::key::*;
use super::setting::{Origin, Setting};
use super::setup::{Judged, Setup};
use super::verdict::Verdict;
use super::{Options, secret};
use crate::report::{Finding, Report, Severity, Table, Value, words};
use crate::row;

/// Shown even when they are defaults.
const ALWAYS_SHOWN: [&str; 6] = [
    IDEMPOTENCE,
    ACKS,
    RETRIES,
    IN_FLIGHT,
    AUTO_COMMIT,
    ISOLATION,
];
const VERDICTS_SHOWN: usize = 10;

pub fn report(setup: &Setup, mut findings: Vec<Finding>, options: &Options) -> Report {
    findings.retain(|finding| !options.allowed.iter().any(|id| id == finding.id));
    let sound = setup
        .with_role(Role::Producer)
        .filter(|judged| judged.judgement.verdict.is_on());
    let mut all_clear: Vec<_> = sound.take(VERDICTS_SHOWN).map(sentence).collect();
    let (consumers, servers) = (
        setup.with_role(Role::Consumer).count() as u64,
        setup.servers.len() as u64,
    );
    if all_clear.is_empty()
        && findings
            .iter()
            .all(|finding| finding.severity == Severity::Note)
    {
        let counts = [(consumers, "consumer"), (servers, "broker or topic config")]
            .into_iter()
            .filter(|(count, _)| *count > 0);
        all_clear.extend(
            counts.map(|(count, noun)| format!("no warning for {}", words::count(count, noun))),
        );
    }
    let (tables, not_covered) = (
        vec![clients(setup), settings(setup)],
        setup.not_covered.clone(),
    );
    let mut report = Report {
        all_clear,
        findings,
        tables,
        summary: assumptions(setup, options),
        not_covered,
        ..Report::default()
    };
    report.rank();
    report
}

fn sentence(judged: &Judged) -> String {
    let verdict = judged.judgement.verdict.name().unwrap_or_default();
    format!(
        "{} {} {verdict}",
        judged.client.label(),
        if judged.client.doubt.is_some() {
            "seems"
        } else {
            "is"
        }
    )
}

fn assumptions(setup: &Setup, options: &Options) -> Vec<String> {
    let mut sentences = BTreeSet::new();
    for Judged { client, .. } in &setup.clients {
        let (library, version) = (client.library.name, client.version());
        sentences.insert(match &client.release.source {
            Some(source) => format!("Judged for {library} {version}, from {source}."),
            None => format!("Assumed {library} {version}; --client-version gives another."),
        });
        sentences.extend(
            client
                .doubt
                .map(|doubt| format!("Only suspected for {}: {doubt}.", client.dialect)),
        );
        if options.library.is_none()
            && client.dialect == "properties"
            && client.role == Role::Producer
        {
            sentences.insert(
                "If librdkafka reads the file, add --client librdkafka: its default is off.".into(),
            );
        }
    }
    let mut sentences = Vec::from_iter(sentences);
    if setup.transactional(None).is_some() {
        sentences
            .push("Transactions cover writes to Kafka and consumed offsets, not databases or other effects.".into());
    } else if setup
        .clients
        .iter()
        .any(|judged| judged.judgement.verdict == Verdict::Idempotent)
    {
        sentences.push(
            "Idempotence covers the client's own retries, not an application that sends again."
                .into(),
        );
    }
    sentences
}

fn clients(setup: &Setup) -> Table {
    let cells = |Judged {
                     client, judgement, ..
                 }: &Judged|
     -> [Value<'static>; 13] {
        let ignored = client
            .ignored
            .iter()
            .map(|ignored| ignored.entry.key.to_string());
        row![
            client.role.name(),
            client.name.clone(),
            client.dialect,
            client.library.name,
            client.version().to_string(),
            judgement.verdict.name(),
            Value::from_iter(judgement.cause.clone()),
            Value::from_iter(ignored),
            client.profile.clone(),
            client.release.source.clone().unwrap_or("assumed".into()),
            if client.doubt.is_some() {
                "suspected"
            } else {
                "proven"
            },
            client.anchor.file.display().to_string(),
            client.anchor.line,
        ]
    };
    const COLUMNS: &[&str; 13] = &[
        "role",
        "name",
        "dialect",
        "client",
        "version",
        "verdict",
        "cause",
        "ignored_keys",
        "profile",
        "version_source",
        "certainty",
        "file",
        "line",
    ];
    let table = owned(
        "clients",
        COLUMNS,
        setup.clients.iter().map(cells).collect(),
    );
    table.showing(
        if setup
            .clients
            .iter()
            .any(|judged| judged.client.profile.is_some())
        {
            &["role", "name", "profile", "dialect", "verdict", "cause"]
        } else {
            &["role", "name", "dialect", "verdict", "cause"]
        },
    )
}

fn settings(setup: &Setup) -> Table {
    let rows = setup.clients.iter().flat_map(|judged| {
        let client = &judged.client;
        effective(judged).map(|setting| {
            let (value, origin) = (
                secret::first_word(&setting.value).into_owned(),
                origin(client, &setting),
            );
            row![client.label(), setting.key, value, origin]
        })
    });
    let table = owned(
        "settings",
        &["client", "key", "value", "origin"],
        rows.collect(),
    );
    table.showing(match setup.clients.len() {
        1 => &["key", "value", "origin"],
        2..=4 => &["client", "key", "value", "origin"],
        _ => &[],
    })
}

/// The values that the client runs with.
fn effective(
    Judged {
        client, judgement, ..
    }: &Judged,
) -> impl Iterator<Item = Setting> {
    let is_shown = |key: &&&str| {
        client.settings.contains_key(**key)
            || (ALWAYS_SHOWN.contains(key) && client.dialect != "log")
    };
    client
        .role
        .keys()
        .iter()
        .filter(is_shown)
        .filter_map(|key| client.get(key))
        .map(|setting| match judgement.verdict {
            Verdict::SilentlyOff if setting.key == IDEMPOTENCE => Setting {
                value: "false".into(),
                origin: Origin::Framework("a conflict"),
                ..setting
            },
            Verdict::Transactional if setting.key == IDEMPOTENCE && !setting.is("true") => {
                Setting {
                    value: "true".into(),
                    origin: Origin::Framework("the transactional id"),
                    ..setting
                }
            }
            _ => setting,
        })
}

fn origin(client: &Client, setting: &Setting) -> String {
    match &setting.origin {
        Origin::Written(entry) => format!("{}:{}", entry.file.display(), entry.line),
        Origin::Framework(name) => format!("set by {name}"),
        Origin::Default => format!("default of {}", client.library.name),
    }
}

/// A table of rows that are already made.
fn owned<const N: usize>(
    name: &'static str,
    columns: &'static [&'static str; N],
    rows: Vec<[Value<'static>; N]>,
) -> Table {
    Table::streamed(name, columns, rows.len() as u64, move |emit| {
        rows.iter().try_for_each(|row| emit(row))
    })
}
