//! Fills what the chosen copy of a partition lacks from its other copies.

use std::ops::Range;
use std::sync::Arc;

use crate::format::checkpoint::EpochStart;
use crate::log::{History, Partition};
use crate::source::directory::{clip, header_with};
use crate::source::{BatchAddress, Replica, Segment};

/// The chosen copy with the others' batches in its gaps, unless they have nothing to add.
pub(super) fn composite(partition: &Partition, history: &History) -> Option<Replica> {
    let (chosen, others) = partition.replicas.split_first()?;
    if others.is_empty()
        || chosen.is_composite
        || chosen.is_partial
        || chosen.skips_older
        || !chosen.has_files()
    {
        return None;
    }
    let donors = Donors {
        chosen,
        history,
        others,
    };
    let mut segments = Vec::new();
    let mut first_offset = chosen.first_offset;
    while let Some((start, head)) = donors.head(partition.log_start..first_offset) {
        segments.splice(..0, head);
        first_offset = start;
    }
    let mut has_grown = !segments.is_empty();

    let own = &chosen.files.segments;
    let mut resume = Resume {
        address: BatchAddress::default(),
        offset: chosen.first_offset,
    };
    for gap in history.losses().filter(|gap| gap.loses_records()) {
        // Several pieces of damage in a row have one range of offsets.
        if gap.offsets.start >= resume.offset {
            let Some(filling) = donors.all_of(&gap.offsets) else {
                continue;
            };
            segments.extend(resume.up_to(own, gap.address()));
            segments.extend(filling);
            has_grown = true;
        }
        resume.address = BatchAddress {
            segment: gap.segment,
            position: gap.bytes.end,
        };
        resume.offset = gap.offsets.end;
    }
    segments.extend(resume.up_to(
        own,
        BatchAddress {
            segment: own.len(),
            position: 0,
        },
    ));
    has_grown.then(|| {
        let mut composite = Replica {
            is_composite: true,
            first_offset,
            ..Replica::clone(chosen)
        };
        composite.files.segments = segments;
        composite
    })
}

/// Where the chosen copy's own batches go on.
struct Resume {
    address: BatchAddress,
    offset: i64,
}

impl Resume {
    fn up_to(&self, segments: &[Segment], end: BatchAddress) -> Vec<Segment> {
        let mut pieces = Vec::new();
        let numbered = segments.iter().enumerate().take(end.segment + 1);
        for (number, segment) in numbered.skip(self.address.segment) {
            let mut piece = segment.clone();
            piece.base_offset = piece.base_offset.max(self.offset);
            if number == self.address.segment {
                piece.start = self.address.position;
            }
            if number == end.segment {
                piece.size = end.position;
            }
            // An empty active segment still says where the log ends.
            if piece.start < piece.size || segment.size == 0 && number + 1 == segments.len() {
                pieces.push(piece);
            }
        }
        pieces
    }
}

struct Donors<'a> {
    chosen: &'a Replica,
    history: &'a History,
    others: &'a [Arc<Replica>],
}

impl Donors<'_> {
    /// As much of the end of `offsets` as one copy has, and where that begins.
    fn head(&self, offsets: Range<i64>) -> Option<(i64, Vec<Segment>)> {
        self.others.iter().find_map(|donor| {
            let held = donor.first_offset.max(offsets.start)..offsets.end;
            Some((held.start, self.take(donor, &held)?))
        })
    }

    fn all_of(&self, offsets: &Range<i64>) -> Option<Vec<Segment>> {
        self.others
            .iter()
            .find_map(|donor| self.take(donor, offsets))
    }

    fn take(&self, donor: &Replica, offsets: &Range<i64>) -> Option<Vec<Segment>> {
        let holds = donor.first_offset <= offsets.start && offsets.end <= donor.end_offset();
        if offsets.is_empty() || !holds || !self.is_same_log(donor, offsets.end) {
            return None;
        }
        clip(&donor.files.segments, offsets)
    }

    /// Two replicas that have one leader epoch at an offset agree on all before it. Without topic
    /// ids they may be of different topics, so then they must share a batch.
    fn is_same_log(&self, donor: &Replica, end: i64) -> bool {
        let [ours, theirs] = [self.chosen, donor].map(|it| header_with(&it.files.segments, end));
        if let (Some(ours), Some(theirs)) = (ours, theirs)
            && ours.base_offset == theirs.base_offset
            && ours.crc == theirs.crc
        {
            return ours.leader_epoch == theirs.leader_epoch;
        }
        let expected = epoch_at(&self.chosen.leader_epochs, end - 1)
            .or_else(|| epoch_at(&self.history.leader_epochs, end));
        let last = header_with(&donor.files.segments, end - 1);
        donor.topic_id.is_some()
            && donor.topic_id == self.chosen.topic_id
            && last.is_some_and(|last| Some(last.leader_epoch) == expected)
    }
}

fn epoch_at(epochs: &[EpochStart], offset: i64) -> Option<i32> {
    epochs
        .iter()
        .rfind(|epoch| epoch.start_offset <= offset)
        .map(|epoch| epoch.leader_epoch)
}
