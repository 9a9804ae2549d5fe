//! What the search found.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::tally::{Examples, Times};
use super::{Cause, Counts, Example, OutOfOrder, Pattern, RepeatedSnapshot, Run, Store, Totals};
use crate::payload::Unreadable;
use crate::payload::identity::{Basis, Identity, Sender};

pub struct Duplicates {
    /// By name.
    pub topics: Vec<TopicResult>,
    /// Every copy of every event that a finding counts.
    pub store: Rc<Store>,
    /// The candidates that a running broker deleted before they were read again.
    pub gone: u64,
}

pub struct TopicResult {
    pub name: String,
    pub identity: Arc<Identity>,
    pub sender: Option<Sender>,
    pub counts: Counts,
    /// Why records lack the `--key`.
    pub reasons: BTreeMap<Unreadable, u64>,
    pub has_keys: bool,
    /// Whether a marker may be lost, so that a copy that counts as committed may have been aborted.
    pub has_doubtful_outcomes: bool,
    /// One for each cause, first those of `--key`.
    pub repeats: Vec<Repeats>,
    /// Set where the records that share a `--key` are different events.
    pub wider_key: Option<WiderKey>,
    /// Set where records were searched by learned identity.
    pub method: Option<Method>,
    pub undecided: Option<Undecided>,
    /// The events that only read_uncommitted gets again.
    pub hidden: Examples,
    /// Whether one of those lies in a transaction that may yet commit.
    pub has_open_copy: bool,
    pub snapshot: RepeatedSnapshot,
    pub out_of_order: Option<OutOfOrder>,
    /// The key of `--equals`, where it is no duplicate.
    pub single: Option<Example>,
}

/// The events of one topic that came more than once for one cause.
pub struct Repeats {
    pub cause: Cause,
    /// Of most of them.
    pub pattern: Pattern,
    /// Why they are the same event. None where the user's `--key` says so.
    pub basis: Option<Basis>,
    pub totals: Totals,
    /// Of the surplus copies.
    pub times: Times,
    /// The first in log order, and how many there are.
    pub runs: Vec<Run>,
    pub run_count: u64,
    /// The fields in which the copies of the first runs differ.
    pub differs_in: Vec<String>,
}

/// How the records of a topic were compared without a `--key`.
pub struct Method {
    /// The fields that name an event. With none, whole records were compared.
    pub compared: Vec<String>,
    pub ignored: Vec<String>,
    /// Whether a replay was found by the order of the records alone.
    pub is_by_order: bool,
    /// The `--key` that has been tried, and lists the same copies.
    pub key: Option<String>,
}

/// Why a topic is neither faulty nor sound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Undecided {
    /// Equal events recur, but nothing marks them as re-sends.
    Repeats { events: u64 },
    /// An id comes again with other content.
    IdRepeats { id: String },
    /// The values cannot be read, so a re-send with a new stamp in it would not show.
    Opaque,
    /// Nothing in the records names an event.
    NoId,
}

pub struct WiderKey {
    /// What tells the records under one key apart.
    pub telling: Vec<String>,
    /// The key with those fields, if every repeat has them.
    pub key: Option<String>,
    /// How many of its values still repeat.
    pub repeated: u64,
}
