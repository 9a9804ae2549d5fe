//! Was this record written twice, and why?
//!
//! 1. [`plan`] samples each topic, and learns what identifies an event there.
//! 2. The pass ([`collect`]) keeps a fingerprint of each record's key or anchors.
//! 3. [`candidates`] finds the fingerprints that repeat. A few of their records show which fields a sender renews.
//! 4. [`confirm`] reads all of those records again, and [`group`] sorts them into the copies of each event. For a replay,
//!    [`echoes`] does both without a sort.
//! 5. [`runs`] puts the surplus copies in log order, where replays show as ranges.
//! 6. [`judge`] decides which kinds of repeat are faults, and [`conclude`] gives the typed result.
//!
//! Steps 3 to 5 work on buckets in parallel, and spill what does not fit in memory. Beside them, [`tandem`] finds replays
//! in topics that have no id, and [`late`] finds records that a retry put out of order.

mod candidate;
mod candidates;
mod cause;
mod collect;
mod conclude;
mod confirm;
mod copies;
mod counts;
mod echoes;
mod event;
mod group;
mod judge;
mod late;
mod lookup;
mod output;
mod plan;
mod readers;
mod result;
mod runs;
mod sample;
mod search;
mod store;
mod tally;
mod tandem;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use cause::{Cause, Pattern};
pub use copies::RecordCopy;
pub use counts::Counts;
pub use late::{LateRecord, OutOfOrder};
pub use plan::Plan;
pub use result::{Duplicates, Method, Repeats, TopicResult, Undecided, WiderKey};
pub use runs::Run;
pub use sample::sample;
pub use search::Search;
pub use store::{Listed, Store};
pub use tally::{Example, RepeatedSnapshot, Totals};

use crate::payload::identity::Identity;
pub use crate::payload::identity::content_hash;
use crate::payload::{Schemas, Selector};

#[derive(Default)]
pub struct Query {
    /// With none, each topic's identity is learned.
    pub key: Option<Selector>,
    pub schemas: Schemas,
    /// Only this value of the key.
    pub equals: Option<Vec<u8>>,
    /// Count aborted and open copies too.
    pub reads_uncommitted: bool,
    /// As `triage` does: search the records that lack the key as if there were none, and check their order.
    pub falls_back: bool,
    /// How many events [`Store`] must be able to list, if not all of them.
    pub most_listed: Option<u64>,
    /// By topic, where the source is an excerpt that cannot speak for the whole.
    pub known: BTreeMap<String, KnownTopic>,
}

/// What was learned from a whole topic.
#[derive(Clone)]
pub struct KnownTopic {
    pub identity: Arc<Identity>,
    pub records: u64,
}

impl Query {
    /// Whether any records are searched by their topic's learned identity.
    pub fn learns(&self) -> bool {
        self.key.is_none() || self.falls_back
    }
}
