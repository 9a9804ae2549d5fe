//! Dedicated MirrorMaker 2: one file that stands for a Connect worker and a connector for each flow.

use super::{Reading, connect};
use crate::lint::Options;
use crate::lint::client::{Client, Missing};
use crate::lint::document::{Document, Entry, sections, under};
use crate::lint::key::{self, ISOLATION, SOURCE_SUPPORT};
use crate::lint::verdict::Verdict;

const DIALECT: &str = "mirror-maker";
const INTERNAL_REST: &str = "dedicated.mode.enable.internal.rest";
/// Each flow is read against the whole file, so the work grows with the square of their number.
const MOST_FLOWS: usize = 256;

pub fn read(reading: &mut Reading<'_>) {
    let recognises = |document: &Document| {
        document.has_any(&["clusters"])
            && document
                .entries
                .iter()
                .any(|entry| entry.path.contains("->"))
    };
    for document in reading.take(DIALECT, recognises) {
        let flows = sections(&document.entries, |path| {
            path.split_once('.').filter(|(flow, _)| flow.contains("->"))
        });
        let is_enabled = |own: &[Entry]| {
            own.iter()
                .rfind(|entry| entry.path == "enabled")
                .is_some_and(|enabled| enabled.is("true"))
        };
        let mut enabled = flows.into_iter().filter(|(_, own)| is_enabled(own));
        let judged = enabled.by_ref().take(MOST_FLOWS);
        reading.clients.extend(
            judged.filter_map(|(flow, own)| producer(&document, &flow, own, reading.options)),
        );
        reading.gaps.extend(enabled.next().map(|_| {
            format!(
                "{}: only the first {MOST_FLOWS} flows were judged",
                document.file.display()
            )
        }));
    }
}

fn producer(document: &Document, flow: &str, own: Vec<Entry>, options: &Options) -> Option<Client> {
    let (source, target) = flow.split_once("->")?;
    let class = own[0]
        .at("connector.class")
        .with_value("MirrorSourceConnector");
    let reading = under(&document.entries, &format!("{source}."))
        .into_iter()
        .filter(|entry| entry.path.starts_with("consumer."));
    let worker = document.part(
        target,
        [
            vec![class.at("clusters")],
            under(&document.entries, &format!("{target}.")),
        ]
        .concat(),
    )?;
    let connector = document.part(
        flow,
        [class].into_iter().chain(reading).chain(own).collect(),
    )?;
    let mut client = connect::task(Some(&worker), Some(&connector), options);
    client.dialect = DIALECT;
    client.prefix = format!("{target}.producer.");
    for entry in document
        .entries
        .iter()
        .filter(|entry| !entry.path.starts_with(source) && !entry.path.starts_with(target))
    {
        if entry.path == SOURCE_SUPPORT {
            client.ignore(
                entry,
                SOURCE_SUPPORT,
                "MirrorMaker takes it only from a cluster",
                Some("Put the target's alias and a dot before it."),
            );
        } else if key::meant(&entry.path, &[key::REQUEST_TIMEOUT]).is_none() {
            client.stray(entry, "MirrorMaker drops client keys that name no cluster");
        }
    }
    let is_transactional = client
        .ruling
        .as_ref()
        .is_some_and(|ruling| ruling.verdict == Verdict::Transactional);
    if is_transactional
        && !document
            .get(INTERNAL_REST)
            .is_some_and(|rest| rest.is("true"))
    {
        let what = "the REST server through which its nodes fence each other".into();
        let fix = format!("Set {INTERNAL_REST}=true.");
        client.missing = Some(Missing {
            request: worker.get(SOURCE_SUPPORT)?.clone(),
            what,
            fix,
        });
    }
    Some(client)
}

/// A mirror that reads aborted records commits them on the target.
pub fn reads_aborted(worker: &Document, connector: &Document) -> Option<Missing> {
    let level = connector
        .entries
        .iter()
        .rfind(|entry| entry.path.ends_with(&format!("consumer.{ISOLATION}")));
    if level.is_some_and(|level| level.is("read_committed")) {
        return None;
    }
    let request = worker.get(SOURCE_SUPPORT)?.clone();
    let fix = format!("Set consumer.{ISOLATION}=read_committed for the source cluster.");
    Some(Missing {
        request,
        what: "a source consumer that skips aborted records".into(),
        fix,
    })
}
