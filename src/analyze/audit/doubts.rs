//! What keeps a verdict from being proven.

use super::events::Role;
use super::sides::Sides;
use super::{Mismatch, Status, Verdict};
use crate::log::Coverage;
use crate::payload::Unreadable;

#[derive(Clone)]
pub enum Doubt {
    Mismatch(Mismatch),
    /// The keys may lie in a part of that side which eos could not read.
    SourceIncomplete,
    SinkIncomplete,
    DeadLettersIncomplete,
    /// A marker may be lost, so an aborted record may have been counted.
    UnsureOutcomes,
    /// One side may simply have been saved later than the other.
    AfterLastMatch,
    /// The rows may have been deleted by events that eos did not get, or could not tie to a key.
    MayBeDeleted,
    /// Nothing shows how far the consumer has come.
    NoGroup,
    /// A sound design can give the same picture.
    MayBeIntended,
}

/// What the doubts rest on, beside the sides.
pub struct Circumstances {
    pub mismatch: Option<Mismatch>,
    /// How many keys only the sink holds.
    pub unexpected: u64,
    /// Whether some of those come before the sink's first match.
    pub has_early_unexpected: bool,
}

impl Circumstances {
    pub fn doubt(&self, sides: &Sides<'_>, verdict: Verdict) -> Option<Doubt> {
        let has_sure_outcomes = sides.source.has_sure_outcomes && sides.sink.has_sure_outcomes;
        match (verdict, verdict.status()?) {
            (Verdict::RowForEachChange | Verdict::NotDeleted, _) => Some(Doubt::MayBeIntended),
            (Verdict::UnexpectedUncommitted, _) => {
                // A committed copy may lie in what was not read.
                let is_whole = sides.source.offsets_only_deleted.is_some();
                (!is_whole).then_some(Doubt::SourceIncomplete)
            }
            (_, Status::Lost) => self.doubt_of_loss(sides, verdict),
            // A sink that keeps every change also keeps those that compaction has removed.
            (_, Status::Duplicated) if sides.is_change_stream && !sides.source.has_all_records => {
                Some(Doubt::SourceIncomplete)
            }
            (_, Status::Duplicated) => (!has_sure_outcomes).then_some(Doubt::UnsureOutcomes),
            (_, Status::Unexpected) => self.doubt_of_surplus(sides, verdict),
            (_, Status::Pending | Status::Deleted | Status::DeadLettered) => None,
        }
    }

    fn doubt_of_loss(&self, sides: &Sides<'_>, verdict: Verdict) -> Option<Doubt> {
        let coverage = Coverage::new(&sides.inspection.catalog, &sides.histories);
        let mut dead_letters = sides.topics.with_role(Role::DeadLetters);
        Some(if let Some(mismatch) = &self.mismatch {
            Doubt::Mismatch(mismatch.clone())
        } else if !sides.sink.is_complete() {
            Doubt::SinkIncomplete
        } else if matches!(verdict, Verdict::LostInRetries | Verdict::FewerCopies) {
            Doubt::MayBeIntended
        } else if verdict == Verdict::LostAfterLastMatch {
            Doubt::AfterLastMatch
        } else if !sides.source.has_sure_outcomes {
            Doubt::UnsureOutcomes
        } else if dead_letters.any(|topic| !coverage.has_all_of(&topic.name)) {
            Doubt::DeadLettersIncomplete
        } else if may_be_deleted(sides) {
            Doubt::MayBeDeleted
        } else if sides.commits.is_none() && !sides.topics.is_mirror && !sides.query.is_sink_final {
            Doubt::NoGroup
        } else {
            return None;
        })
    }

    fn doubt_of_surplus(&self, sides: &Sides<'_>, verdict: Verdict) -> Option<Doubt> {
        // Retention alone cannot explain more keys than the offsets that it deleted.
        let deleted = sides.source.offsets_only_deleted;
        let fits_unread = sides.source.has_unreadable_keys()
            || (!sides.source.has_all_records && deleted.is_none_or(|it| self.unexpected <= it));
        let is_late = verdict == Verdict::UnexpectedAfterLastMatch;
        if let Some(mismatch) = &self.mismatch {
            Some(Doubt::Mismatch(mismatch.clone()))
        } else if fits_unread && !(is_late && self.has_early_unexpected) {
            Some(Doubt::SourceIncomplete)
        } else if is_late {
            Some(Doubt::AfterLastMatch)
        } else {
            (!sides.sink.has_sure_outcomes).then_some(Doubt::UnsureOutcomes)
        }
    }
}

/// A table forgets a deleted row, and the delete may have come after the logs were copied.
fn may_be_deleted(sides: &Sides<'_>) -> bool {
    let has_unmatched = sides.source.keyless.contains_key(&Unreadable::Tombstone);
    let may_lack_deletes =
        !sides.source.is_whole || (!sides.keys.deletes.is_empty() && !sides.query.is_sink_final);
    sides.sink.export.is_some() && (has_unmatched || (sides.is_change_stream && may_lack_deletes))
}
