//! Was this record written twice, and why?
//!
//! The pass hashes each record ([`collect`]). Records whose hashes repeat are read again and sorted into groups
//! ([`confirm`]). Each topic's groups are then judged, by business key ([`keyed`]) or as whole records ([`keyless`]).

mod business_key;
mod cause;
mod collect;
mod confirm;
mod group;
mod identity;
mod keyed;
mod keyless;
mod repeats;
mod report;
mod store;

use std::rc::Rc;

use anyhow::Result;
pub use cause::Cause;
pub use collect::{Collected, Collector};
pub use identity::content_hash;
pub use report::{Verdict, absent_key, report};

use super::Inspection;
use crate::payload::{Schemas, Selector};
use crate::report::{Kind, Report, Severity};
use crate::scan::pass;

pub static KINDS: &[&Kind] = &[
    &DUPLICATE_RECORDS,
    &ABORTED_COPY_VISIBLE,
    &UNREADABLE_RECORDS,
];

static DUPLICATE_RECORDS: Kind = Kind {
    id: "duplicate-records",
    severity: Severity::Error,
    title: "A read_committed consumer gets a record more than once",
    explanation: "With --key, every repeat of that key in a topic is reported, across partitions, and each is confirmed against \
        the records themselves. Aborted attempts, other replicas and a deleted topic's leftovers do not count. The cause comes \
        from the copies' producer ids:\n\n\
        - retry: no producer id, and equal bytes and timestamps. The client re-sent after a lost answer. An application that \
        sets its own timestamps and sends twice looks the same.\n\
        - no-producer-id: no producer id otherwise, so a retry and an application's re-send look alike.\n\
        - new-producer-id: two producer ids. The application re-sent after a restart, or two instances did.\n\
        - epoch-bump: one id and two epochs. A re-send after a timeout, or a second committed transaction.\n\
        - same-session: one id and epoch. The application called send() twice.\n\n\
        Without --key, eos compares whole records, and healthy logs are full of equal ones. It warns only of a repeated batch, \
        or of repeats in a topic whose records are otherwise distinct, and marks what it only suspects.",
    remedy: "turn idempotence on against retries. No producer setting stops a re-send, so deduplicate by key in the consumer.",
};

static ABORTED_COPY_VISIBLE: Kind = Kind {
    id: "aborted-copy-visible",
    severity: Severity::Note,
    title: "A read_uncommitted consumer gets an aborted attempt and its retry",
    explanation: "The log is right: a read_committed consumer gets each of these records once. But Java consumers default to \
        isolation.level=read_uncommitted, and those get the aborted attempt too.",
    remedy: "set isolation.level=read_committed in every consumer of this topic.",
};

static UNREADABLE_RECORDS: Kind = Kind {
    id: "unreadable-records",
    severity: Severity::Warning,
    title: "Records were not searched, because their schema is missing",
    explanation: "The records name a schema id that the copy's _schemas topic does not hold, so eos cannot find the key in them. \
        They may hide duplicates.",
    remedy: "add the _schemas-0 directory to the copy, or give --schemas, --avro-schema or --proto.",
};

#[derive(Default)]
pub struct Query {
    /// With none, whole records are compared.
    pub key: Option<Selector>,
    pub schemas: Schemas,
    /// Only this value of the key.
    pub equals: Option<Vec<u8>>,
    /// Count aborted and open copies too.
    pub reads_uncommitted: bool,
    /// Compare whole records where they lack the key.
    pub falls_back: bool,
}

/// `eos dupes`.
pub fn check(inspection: &mut Inspection, mut query: Query) -> Result<Report> {
    super::keys::learn_schemas(&inspection.catalog, &mut query.schemas);
    let (collected, histories) = inspection.survey(|catalog, settings| {
        let collector = Collector::start(catalog, settings, &query);
        let histories = pass(catalog, settings, &[&collector], |_| false)?;
        Ok((collector.finish(), histories))
    })?;
    let verdict = report(inspection, &histories, Rc::new(query), collected)?;
    Ok(inspection.conclude(
        &histories,
        Report {
            tables: verdict.tables,
            ..verdict.report
        },
    ))
}
