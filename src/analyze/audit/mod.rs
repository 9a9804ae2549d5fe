//! Did every event of a source take effect exactly once in a sink?
//!
//! 1. The pass hashes the key of each event ([`events`], [`collect`]) and numbers the keys in log
//!    order ([`ordinals`]). The rows of an export follow. Where each key lies goes to a spool
//!    ([`positions`]).
//! 2. Equal hashes meet, and their [`copies`] give a verdict ([`matching`]). Where two keys with
//!    one hash could raise a false alarm, the real keys are read again ([`reread`]).
//! 3. The keys that did not arrive exactly once are summed up in log order ([`tally`]). Runs of
//!    them are held against the group's [`commits`], which shows the [`crash`].
//! 4. What was not read decides which verdicts are only suspected ([`doubts`]).

mod changes;
mod collect;
mod commits;
mod copies;
mod crash;
pub mod dead_letters;
mod doubts;
mod events;
mod matching;
mod ordinals;
mod positions;
mod reread;
mod result;
mod sides;
mod spelling;
mod tally;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

pub use self::commits::CrashPoint;
pub use self::copies::{Status, Verdict};
pub use self::crash::Pattern;
pub use self::doubts::Doubt;
pub use self::result::{Audit, Discrepancy, Example, KeyRows, LostRange, Position, Side, Totals};
pub use self::spelling::Mismatch;

use self::events::Topics;
use self::sides::Sides;
use super::Inspection;
use crate::export::{self, Export};
use crate::parallel;
use crate::payload::{Schemas, Selector};
use crate::report::Redaction;
use crate::spill::Budget;

pub struct Query {
    pub source: Input,
    pub sink: Input,
    /// The consumer group that reads the source topic.
    pub group: Option<String>,
    /// Dead-letter topics beside those that are found by their names or headers.
    pub dead_letter_topics: Vec<String>,
    /// Whether the sink was read after the consumer had stopped, so that it cannot be too old.
    pub is_sink_final: bool,
    /// Whether [`Audit::rows`] is wanted. It costs a second read of each key that it lists.
    pub lists_keys: bool,
    pub schemas: Schemas,
}

impl Query {
    pub fn new(source: Input, sink: Input, group: Option<String>) -> Self {
        Self {
            source,
            sink,
            group,
            dead_letter_topics: Vec::new(),
            is_sink_final: false,
            lists_keys: true,
            schemas: Schemas::default(),
        }
    }
}

#[derive(Clone)]
pub enum Input {
    Topic { name: String, key: Selector },
    File { path: PathBuf, key: String },
}

impl Input {
    pub fn topic(&self) -> Option<&str> {
        match self {
            Self::Topic { name, .. } => Some(name),
            Self::File { .. } => None,
        }
    }

    fn export(
        &self,
        budget: &Budget,
        redaction: &Redaction,
        may_be_empty: bool,
    ) -> Result<Option<Export>> {
        let Self::File { path, key } = self else {
            return Ok(None);
        };
        let options = export::Options {
            key,
            budget,
            redaction,
            may_be_empty,
        };
        Export::read(path, options).map(Some)
    }
}

/// Audits the query. `sink_cluster` holds the sink topic, if `inspection` does not.
pub fn run(
    inspection: &mut Inspection,
    mut sink_cluster: Option<&mut Inspection>,
    query: &mut Query,
) -> Result<Audit> {
    // A mirror copies schema ids as they are, so the source's schemas come last and prevail.
    if let Some(sink_cluster) = &sink_cluster {
        super::keys::learn_schemas(&sink_cluster.catalog, &mut query.schemas);
    }
    super::keys::learn_schemas(&inspection.catalog, &mut query.schemas);
    let query = &*query;
    let topics = Topics::new(&inspection.catalog, query, sink_cluster.is_some());

    let budget = inspection.settings.spill.clone();
    let redaction = inspection.redaction.clone();
    let has_export_failed = AtomicBool::new(false);
    let read_exports = || {
        let source = query.source.export(&budget, &redaction, false)?;
        let sink = query
            .sink
            .export(&budget, &redaction, query.is_sink_final)?;
        anyhow::Ok([source, sink])
    };
    let (surveyed, exports) = parallel::both(
        || {
            collect::survey(
                inspection,
                sink_cluster.as_deref_mut(),
                query,
                &topics,
                &has_export_failed,
            )
        },
        || read_exports().inspect_err(|_| has_export_failed.store(true, Relaxed)),
    );
    let exports = exports?;
    let (mut collected, surveyed) = surveyed?;
    collected.add_exports(&exports)?;

    let sides = Sides::new(
        inspection,
        sink_cluster.as_deref(),
        query,
        &topics,
        surveyed,
        exports,
        collected.keys,
    )?;
    let matched = matching::match_keys(&sides, collected.fingerprints)?;
    tally::sum_up(sides, matched)
}
