//! Why a record was written twice, and in what pattern.

use serde::{Deserialize, Serialize};

use super::RecordCopy;
use super::plan::PlannedTopic;
use crate::payload::identity::Sender;

/// What the batch headers say. Where an event's copies have several causes, the later in this list names it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    #[default]
    Retry,
    SameSession,
    EpochBump,
    NewProducerId,
    NoProducerId,
    /// The source is what a consumer printed, which has no batch headers.
    Unknown,
}

impl Cause {
    /// A mirror keeps each record's timestamp, so there only a whole batch that comes again looks like a retry.
    pub(super) fn between(first: &RecordCopy, again: &RecordCopy, topic: &PlannedTopic) -> Self {
        let is_mirrored = topic.sender == Some(Sender::MirrorMaker);
        match (first.producer(), again.producer()) {
            _ if topic.lacks_batch_headers => Self::Unknown,
            (Some(first), Some(again)) if first.id != again.id => Self::NewProducerId,
            (Some(first), Some(again)) if first.epoch != again.epoch => Self::EpochBump,
            (Some(_), Some(_)) => Self::SameSession,
            // A client retries a batch to the partition that it was meant for.
            (None, None)
                if first.partition() == again.partition()
                    && !first.shares_batch_with(again)
                    && first.is_equal_with_time(again)
                    && (!is_mirrored || first.is_in_batch_equal_to(again)) =>
            {
                Self::Retry
            }
            _ => Self::NoProducerId,
        }
    }
}

/// How the surplus copies lie in the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Pattern {
    #[default]
    Single,
    /// A run came again, in order.
    Replay,
    /// Two senders wrote the same events at the same time.
    Concurrent,
    /// One event came over and over.
    Loop,
}
