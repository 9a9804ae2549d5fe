//! Why a record was written twice.

use super::group::Written;

/// Where a key's copies have several causes, the later in this list names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    #[default]
    Retry,
    SameSession,
    EpochBump,
    NewProducerId,
    NoProducerId,
}

impl Cause {
    pub(super) const ALL: [Self; 5] = [
        Self::Retry,
        Self::SameSession,
        Self::EpochBump,
        Self::NewProducerId,
        Self::NoProducerId,
    ];

    pub fn name(self) -> &'static str {
        [
            "retry",
            "same-session",
            "epoch-bump",
            "new-producer-id",
            "no-producer-id",
        ][self as usize]
    }

    pub(super) fn between(first: &Written, again: &Written) -> Self {
        if first.producer_id < 0 || again.producer_id < 0 {
            // A client retries a batch to the partition that it was meant for.
            let is_resent =
                first.partition_id == again.partition_id && first.address != again.address;
            let is_equal = first.content == again.content
                && first.timestamp == again.timestamp
                && first.timestamp >= 0;
            if is_resent && is_equal && first.producer_id.max(again.producer_id) < 0 {
                Self::Retry
            } else {
                Self::NoProducerId
            }
        } else if first.producer_id != again.producer_id {
            Self::NewProducerId
        } else if first.producer_epoch != again.producer_epoch {
            Self::EpochBump
        } else {
            Self::SameSession
        }
    }
}
