//! The report: findings, a verdict for each client, and the values behind it.

use std::collections::BTreeSet;

use hashbrown::HashSet;

use super::client::{Client, Role};
use super::key::*;
use super::setting::{Origin, Setting};
use super::setup::{Judged, Setup};
use super::verdict::Verdict;
use super::{Options, secret};
use crate::report::{Finding, NotCovered, Report, Table, Value, words};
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
/// The table has the rest.
const MOST_OK_LINES: usize = 10;
/// With more clients than this, their settings would fill the screen, and are left to JSON.
const MOST_CLIENTS_IN_DETAIL: usize = 4;

pub fn report(setup: &Setup, findings: Vec<Finding>, options: &Options) -> Report {
    let rows = distinct(setup);
    let sound = rows
        .iter()
        .filter(|judged| judged.judgement.verdict.is_on() && !judged.client.is_guess);
    let mut report = Report {
        all_clear: sound
            .take(MOST_OK_LINES)
            .map(|judged| ok_line(judged))
            .collect(),
        findings,
        tables: vec![clients(&rows), settings(&rows)],
        summary: closing_sentences(setup, &rows, options),
        not_covered: setup.gaps.iter().map(NotCovered::new).collect(),
        ..Report::default()
    };
    report.rank();
    report
}

/// One row for each verdict of a client, however many profiles, deployments or callers lead to it.
fn distinct(setup: &Setup) -> Vec<&Judged> {
    let mut seen = HashSet::new();
    let is_new = |judged: &&Judged| {
        let client = &judged.client;
        let place = if client.is_deployed && !client.is_in_code {
            client.home.display().to_string()
        } else {
            format!("{}:{}", client.anchor.file.display(), client.anchor.line)
        };
        seen.insert((
            client.role,
            client.dialect,
            client.name.clone(),
            place,
            judged.judgement.verdict,
        ))
    };
    setup.clients.iter().filter(is_new).collect()
}

fn ok_line(judged: &Judged) -> String {
    let verb = if judged.client.doubt.is_some() {
        "seems"
    } else {
        "is"
    };
    format!(
        "{} {verb} {}",
        judged.client.label(),
        judged.judgement.verdict.name().unwrap_or_default()
    )
}

fn closing_sentences(setup: &Setup, rows: &[&Judged], options: &Options) -> Vec<String> {
    let mut assumptions = BTreeSet::new();
    for Judged { client, .. } in rows {
        let library = format!("{} {}", client.library.name, client.version());
        assumptions.insert(match &client.release.source {
            Some(source) => format!("Judged for {library}, from {source}."),
            None => format!("Assumed {library}; --client-version gives another."),
        });
        if let Some(doubt) = client.doubt {
            assumptions.insert(format!("Some verdicts are only suspected: {doubt}."));
        }
        if options.library.is_none()
            && client.dialect == "properties"
            && client.role == Role::Producer
            && client.project.is_none()
        {
            assumptions.insert(
                "If librdkafka reads the file, add --client librdkafka: its default is off.".into(),
            );
        }
    }
    let mut sentences = Vec::from_iter(assumptions);
    let has = |verdict| {
        rows.iter()
            .any(|judged| judged.judgement.verdict == verdict)
    };
    if has(Verdict::Transactional) {
        let limit =
            "Transactions cover Kafka's records and offsets, not databases or other effects.";
        sentences.push(limit.into());
    } else if has(Verdict::Idempotent) {
        sentences.push(
            "Idempotence covers the client's own retries, not an application that sends again."
                .into(),
        );
    }
    if setup.with_role(Role::Producer).next().is_none() {
        let consumers = words::count(rows.len() as u64, "consumer config");
        let servers = words::count(setup.servers.len() as u64, "broker or topic config");
        sentences.push(format!(
            "No producer was judged. eos checked {consumers} and {servers}."
        ));
    }
    sentences
}

fn clients(rows: &[&Judged]) -> Table {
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
        rows.iter().map(|judged| client_cells(judged)).collect(),
    );
    if rows.iter().any(|judged| judged.client.profile.is_some()) {
        table.showing(&[
            "role", "name", "profile", "verdict", "cause", "file", "line",
        ])
    } else {
        table.showing(&["role", "name", "verdict", "cause", "file", "line"])
    }
}

fn client_cells(judged: &Judged) -> [Value<'static>; 13] {
    let client = &judged.client;
    let ignored = client
        .ignored
        .iter()
        .map(|ignored| ignored.entry.key.to_string());
    let certainty = if client.doubt.is_some() {
        "suspected"
    } else {
        "proven"
    };
    row![
        client.role.name(),
        client.name.clone(),
        client.dialect,
        client.library.name,
        client.version().to_string(),
        judged.judgement.verdict.name(),
        Value::from_iter(judged.judgement.cause.clone()),
        Value::from_iter(ignored),
        client.profile.clone(),
        client.release.source.clone().unwrap_or("assumed".into()),
        certainty,
        client.anchor.file.display().to_string(),
        client.anchor.line,
    ]
}

fn settings(rows: &[&Judged]) -> Table {
    let cells = rows.iter().flat_map(|judged| {
        let client = &judged.client;
        effective(judged).map(|setting| {
            let value = secret::first_word(&setting.value).into_owned();
            row![client.label(), setting.key, value, origin(client, &setting)]
        })
    });
    let table = owned(
        "settings",
        &["client", "key", "value", "origin"],
        cells.collect(),
    );
    table.showing(match rows.len() {
        1 => &["key", "value", "origin"],
        2..=MOST_CLIENTS_IN_DETAIL => &["client", "key", "value", "origin"],
        _ => &[],
    })
}

/// The values that the client runs with.
fn effective(judged: &Judged) -> impl Iterator<Item = Setting> {
    let client = &judged.client;
    let verdict = judged.judgement.verdict;
    // A log lists every key, and code that eos lost may have replaced any default.
    let knows_defaults = client.dialect != "log"
        && !(client.is_in_code && verdict == Verdict::Unknown && client.ruling.is_some());
    let is_shown = move |key: &&&str| {
        client.settings.contains_key(**key) || (knows_defaults && ALWAYS_SHOWN.contains(key))
    };
    let settings = client
        .role
        .keys()
        .iter()
        .filter(is_shown)
        .filter_map(|key| client.get(key));
    settings.map(move |setting| match verdict {
        _ if setting.key != IDEMPOTENCE => setting,
        Verdict::SilentlyOff => Setting::preset(IDEMPOTENCE, "false", "a conflict"),
        Verdict::Transactional if !setting.is("true") => {
            Setting::preset(IDEMPOTENCE, "true", "the transactional id")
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
