//! The copies of one key on all sides, and the verdict that they give.

use serde::{Deserialize, Serialize};

use super::collect::Lane;
use super::events::Role;
use super::ordinals::Ordinal;
use super::sides::Sides;

/// A key's `status` in the table `keys`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Lost,
    Duplicated,
    Pending,
    Unexpected,
    Deleted,
    DeadLettered,
}

/// What became of a key that did not simply arrive once, in the order of the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Lost,
    /// Lost, but nothing later of its partition is in the sink either.
    LostAfterLastMatch,
    /// The sink lacks it, and a retry topic holds it.
    LostInRetries,
    /// A mirror holds the key less often than its source.
    FewerCopies,
    /// The sink has more copies than the source.
    RepeatedByConsumer,
    RepeatedByProducer,
    /// The sink has as many copies as the source has with its aborted and open ones.
    RepeatedUncommitted,
    /// A table has several rows for a key that the source has updated.
    RowForEachChange,
    /// The source holds it only in a transaction that did not commit.
    UnexpectedUncommitted,
    UnexpectedAfterLastMatch,
    Unexpected,
    /// The source has deleted it, and the sink holds it still.
    NotDeleted,
    DeadLettered,
    /// An open transaction in the sink topic keeps its effect from read_committed consumers.
    HeldBack,
    Pending,
    /// The source has several copies, and the sink one.
    Absorbed,
    Deleted,
    /// A spreadsheet may have mangled the other side's copy.
    Mangled,
}

impl Verdict {
    pub fn status(self) -> Option<Status> {
        Some(match self {
            Self::Lost | Self::LostAfterLastMatch | Self::LostInRetries | Self::FewerCopies => {
                Status::Lost
            }
            Self::RepeatedByConsumer
            | Self::RepeatedByProducer
            | Self::RepeatedUncommitted
            | Self::RowForEachChange => Status::Duplicated,
            Self::UnexpectedUncommitted
            | Self::UnexpectedAfterLastMatch
            | Self::Unexpected
            | Self::NotDeleted => Status::Unexpected,
            Self::DeadLettered => Status::DeadLettered,
            Self::HeldBack | Self::Pending => Status::Pending,
            Self::Deleted => Status::Deleted,
            Self::Absorbed | Self::Mangled => return None,
        })
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Copies {
    /// The first in the source that was consumed, or else the first there.
    event: Ordinal,
    /// The first two in the sink, as far as there are any.
    pub effects: [Ordinal; 2],
    /// Of every sort, on all sides.
    pub total: u32,
    pub in_source: u32,
    pub consumed: u32,
    /// In the source, in transactions that are aborted or open.
    uncommitted: u32,
    pub in_sink: u32,
    is_held_back: bool,
    is_dead_lettered: bool,
    is_retried: bool,
    is_last_a_delete: bool,
    is_last_consumed_a_delete: bool,
    /// Whether the user's filters admit any of them.
    pub is_in_scope: bool,
    pub may_be_mangled: bool,
}

fn increase(count: &mut u32) {
    *count = count.saturating_add(1);
}

impl Copies {
    /// The copy that stands for the key: its event, or else its effect.
    #[inline]
    pub fn anchor(&self) -> Ordinal {
        if self.in_source > 0 {
            self.event
        } else {
            self.effects[0]
        }
    }

    /// Copies must be added in the order of their ordinals.
    #[inline]
    pub fn add(&mut self, sides: &Sides<'_>, lane: &Lane, ordinal: Ordinal) {
        increase(&mut self.total);
        let is_delivered = !sides.keys.undelivered.contains(ordinal);
        match lane.role {
            Role::Source if is_delivered => self.add_event(sides, lane, ordinal),
            Role::Source => increase(&mut self.uncommitted),
            Role::Sink if is_delivered && ordinal < lane.held_back_from => {
                if let Some(effect) = self.effects.get_mut(self.in_sink as usize) {
                    *effect = ordinal;
                }
                increase(&mut self.in_sink);
            }
            Role::Sink => self.is_held_back |= is_delivered || sides.keys.open.contains(ordinal),
            Role::DeadLetters => self.is_dead_lettered |= is_delivered,
            Role::Retries => self.is_retried |= is_delivered,
        }
        self.is_in_scope = self.is_in_scope || sides.is_in_scope(lane, ordinal);
    }

    #[inline]
    fn add_event(&mut self, sides: &Sides<'_>, lane: &Lane, ordinal: Ordinal) {
        let is_consumed = ordinal < lane.consumed_below;
        if self.in_source == 0 || (is_consumed && self.consumed == 0) {
            self.event = ordinal;
        }
        increase(&mut self.in_source);
        self.is_last_a_delete = sides.keys.deletes.contains(ordinal);
        if is_consumed {
            increase(&mut self.consumed);
            self.is_last_consumed_a_delete = self.is_last_a_delete;
        }
    }

    /// There is none for a key that arrived as it should. What lies after the last match is told
    /// apart later, once all matches are known.
    #[inline]
    pub fn verdict(&self, sides: &Sides<'_>) -> Option<Verdict> {
        match (self.in_source, self.in_sink) {
            (0, 0) => None,
            (_, 0) | (0, 1) if self.may_be_mangled => Some(Verdict::Mangled),
            (_, 0) => Some(self.verdict_on_absence()),
            (0, 1) if self.uncommitted > 0 => Some(Verdict::UnexpectedUncommitted),
            (0, 1) => Some(Verdict::Unexpected),
            (0, _) if sides.is_change_stream => Some(Verdict::Unexpected),
            (source, sink) if sink > source.saturating_add(self.uncommitted) => {
                Some(Verdict::RepeatedByConsumer)
            }
            (source, sink) if sink > source => Some(Verdict::RepeatedUncommitted),
            _ => self.verdict_on_presence(sides),
        }
    }

    #[inline]
    fn verdict_on_absence(&self) -> Verdict {
        if self.is_held_back {
            Verdict::HeldBack
        } else if self.is_last_a_delete {
            Verdict::Deleted
        } else if self.is_dead_lettered {
            Verdict::DeadLettered
        } else if self.consumed == 0 || self.is_last_consumed_a_delete {
            Verdict::Pending
        } else if self.is_retried {
            Verdict::LostInRetries
        } else {
            Verdict::Lost
        }
    }

    /// The sink holds the key, and no more often than the source does.
    #[inline]
    fn verdict_on_presence(&self, sides: &Sides<'_>) -> Option<Verdict> {
        if sides.topics.is_mirror {
            let lacks_copies = self.in_sink < self.consumed && !self.is_held_back;
            (lacks_copies && !sides.is_sink_compacted).then_some(Verdict::FewerCopies)
        } else if !sides.is_change_stream {
            match self.in_sink {
                1 => (self.consumed > 1).then_some(Verdict::Absorbed),
                _ => Some(Verdict::RepeatedByProducer),
            }
        } else if sides.sink.export.is_none() {
            // A topic rightly has a record for each change.
            None
        } else if self.in_sink > 1 {
            Some(Verdict::RowForEachChange)
        } else {
            let is_deleted = self.is_last_a_delete && self.consumed == self.in_source;
            is_deleted.then_some(Verdict::NotDeleted)
        }
    }
}
