//! Debezium's change events: in their envelope, unwrapped with `add.fields` or `add.headers`, and from the outbox router.

use super::{Known, Sender};
use crate::format::Record;
use crate::payload::Schemas;
use crate::payload::identity::column::{Columns, Role};
use crate::payload::identity::probe::{Probe, ProbeReader};
use crate::payload::identity::sample::Sample;
use crate::payload::identity::{Anchor, AnchorReader, Basis};

/// The fields of `source` that give a change's place in each database's log. The first list that a topic has counts.
const POSITIONS: [&[&str]; 5] = [
    // PostgreSQL. The rows of one COPY share an LSN, and the key tells them apart.
    &["lsn"],
    // MySQL and MariaDB.
    &["pos", "file", "row"],
    // SQL Server and Db2. The change's own LSN is null during a snapshot.
    &["commit_lsn", "change_lsn", "event_serial_no"],
    // Oracle.
    &["scn", "rs_id", "ssn"],
    // MongoDB counts the operations within each second.
    &["ord", "ts_ms"],
];
/// What comes before the names of `source`'s fields, and of `op`.
const SPELLINGS: [(&str, &str); 10] = [
    ("source.", "op"),
    ("payload.source.", "payload.op"),
    ("__", "__op"),
    ("__source_", "__op"),
    ("payload.__", "payload.__op"),
    ("payload.__source_", "payload.__op"),
    ("header:__", "header:__op"),
    ("header:__source_", "header:__op"),
    // As CloudEvents.
    ("iodebezium", "iodebeziumop"),
    ("payload.iodebezium", "payload.iodebeziumop"),
];
/// Releases from 3.2 on add these headers to every record, also to an unwrapped one.
const CONTEXT_HEADERS: &str = "header:__debezium.context.";

/// How to tell a snapshot's reads from changes, and which row each is about.
pub struct ChangeLog {
    operation: Probe,
    snapshot: Option<Probe>,
    /// None for a table without a primary key.
    row: Option<Anchor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ChangeKind {
    Change,
    Read,
    /// A read that somebody asked for with a signal.
    IncrementalRead,
}

pub struct ChangeLogReader<'a> {
    operation: ProbeReader<'a>,
    snapshot: Option<ProbeReader<'a>>,
    pub row: Option<AnchorReader<'a>>,
}

impl ChangeLog {
    pub fn reader<'a>(&'a self, schemas: &'a Schemas) -> ChangeLogReader<'a> {
        ChangeLogReader {
            operation: self.operation.reader(schemas),
            snapshot: self.snapshot.as_ref().map(|probe| probe.reader(schemas)),
            row: self.row.as_ref().map(|anchor| anchor.reader(schemas)),
        }
    }
}

impl ChangeLogReader<'_> {
    pub fn kind(&mut self, record: &Record<'_>) -> ChangeKind {
        let mut kind = ChangeKind::Change;
        self.operation.read(record, |operation| {
            if operation == b"r" {
                kind = ChangeKind::Read;
            }
        });
        if let (ChangeKind::Read, Some(snapshot)) = (kind, &mut self.snapshot) {
            snapshot.read(record, |snapshot| {
                if snapshot == b"incremental" {
                    kind = ChangeKind::IncrementalRead;
                }
            });
        }
        kind
    }
}

pub fn recognize(sample: &Sample<'_>, columns: &mut Columns) -> Option<Known> {
    let mut spellings = SPELLINGS.iter();
    let found = spellings.find_map(|&(source, operation)| {
        // An application's own `source.pos` is no position in a database's log.
        let is_debezium =
            !source.ends_with("source.") || sample.is_mostly(&format!("{source}connector"));
        let has = |name: &&str| sample.field(&format!("{source}{name}")).is_some();
        let position = POSITIONS.into_iter().find(|names| has(&names[0]))?;
        is_debezium.then_some((source, operation, position))
    });
    let Some((source, operation, position)) = found else {
        return without_position(sample, columns);
    };
    let position: Vec<_> = position
        .iter()
        .map(|name| format!("{source}{name}"))
        .collect();
    let envelope = source.strip_suffix("source.");
    for column in columns.iter_mut() {
        let shape = &column.shape;
        let name = shape
            .strip_prefix(envelope.unwrap_or_default())
            .unwrap_or(shape);
        let is_of_send = ["ts_ms", "ts_us", "ts_ns"]
            .iter()
            .any(|time| match envelope {
                Some(_) => name == *time,
                None => shape.ends_with(&format!("__{time}")),
            });
        // After a restart the connector may know another `sequence`, `version` or transaction count for the same change.
        let is_bookkeeping =
            envelope.is_some() && (name.starts_with("source.") || name.starts_with("transaction."));
        column.role = match column.role {
            _ if position.contains(shape) || shape == operation => Role::Fixed,
            _ if is_of_send || is_bookkeeping || column.is_header() => Role::Stamp,
            Role::Clock => Role::Clock,
            _ => Role::Fixed,
        };
    }

    let key = sample.fields.iter().map(|field| field.shape.as_str());
    let key: Vec<_> = key
        .filter(|shape| shape.starts_with("@key") && !shape.starts_with("@key.schema."))
        .collect();
    // Without a key, equal rows of one COPY cannot be told from a change that came twice.
    let basis = if key.is_empty() {
        Basis::Content
    } else {
        Basis::Position
    };
    let fields = key
        .iter()
        .copied()
        .chain(position.iter().map(String::as_str));
    let change_log = Probe::new(operation, sample).map(|operation| ChangeLog {
        operation,
        snapshot: Probe::new(&format!("{source}snapshot"), sample),
        row: (!key.is_empty()).then(|| Anchor::new(Basis::Id, key.iter().copied(), sample)),
    });
    Some(Known {
        sender: Some(Sender::Debezium),
        anchor: Some(Anchor::new(basis, fields, sample)),
        change_log,
    })
}

/// An unwrapped row, or an outbox event. The router puts the id of the outbox's row into the header `id`.
fn without_position(sample: &Sample<'_>, columns: &mut Columns) -> Option<Known> {
    let mut is_debezium = sample.is_mostly("__deleted") || sample.is_mostly("payload.__deleted");
    for column in columns.iter_mut() {
        if column.shape.starts_with(CONTEXT_HEADERS) {
            column.role = Role::Stamp;
            is_debezium = true;
        }
    }
    if !is_debezium {
        return None;
    }
    let is_outbox = sample.is_mostly("header:id");
    if is_outbox {
        columns.set_role("header:id", Role::Fixed);
    }
    Some(Known {
        sender: Some(Sender::Debezium),
        anchor: is_outbox.then(|| Anchor::new(Basis::Position, ["header:id"], sample)),
        change_log: None,
    })
}
