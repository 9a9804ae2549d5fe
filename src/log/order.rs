//! Checks the two fields that the CRC does not cover, a batch's base offset and leader epoch,
//! against its neighbours.

use super::{BatchMeta, Chunk, ReplicaRef};
use crate::format::{Decompressor, Header};
use crate::source::{BatchAddress, Damage, Flaw, Item, Reader};

/// A batch whose base offset is damaged, and where its neighbours put it.
#[derive(Clone, Copy, Debug)]
pub struct Correction {
    pub address: BatchAddress,
    pub stated: i64,
    pub base_offset: i64,
}

impl Correction {
    /// Finds a batch among corrections that are in log order.
    #[inline]
    pub fn of(corrections: &[Self], address: BatchAddress) -> Option<&Self> {
        let found = corrections.binary_search_by_key(&address, |correction| correction.address);
        found.ok().map(|index| &corrections[index])
    }

    pub fn apply(&self, header: &mut Header) {
        let shift = self.base_offset.wrapping_sub(self.stated);
        header.base_offset = header.base_offset.wrapping_add(shift);
        header.last_offset = header.last_offset.wrapping_add(shift);
    }
}

/// Where a replica's next batch should go.
pub(super) struct Order<'a> {
    replica: ReplicaRef<'a>,
    next_offset: i64,
    leader_epoch: i32,
    /// Where the last chunk's batches ended.
    end: BatchAddress,
    /// Whether the first batch to come lies in the middle of the log, and is taken as it is.
    trusts_next: bool,
    has_holes: bool,
}

impl<'a> Order<'a> {
    pub fn new(replica: ReplicaRef<'a>, is_from_start: bool) -> Self {
        let start = replica
            .files
            .segments
            .first()
            .map_or(0, |first| first.start);
        Self {
            replica,
            next_offset: 0,
            leader_epoch: -1,
            end: BatchAddress {
                segment: 0,
                position: start,
            },
            trusts_next: !is_from_start,
            has_holes: false,
        }
    }

    /// Adds damage for each batch that is out of order, and mends it where the neighbours show how.
    pub fn check(&mut self, chunk: &mut Chunk, corrections: &mut Vec<Correction>) {
        let segments = &self.replica.replica.files.segments;
        let segment = &segments[chunk.segment];
        self.next_offset = self.next_offset.max(segment.base_offset);
        if self.end.segment != chunk.segment {
            self.end = BatchAddress {
                segment: chunk.segment,
                position: segment.start,
            };
        }
        if let Some(first) = chunk.batches.first()
            && std::mem::take(&mut self.trusts_next)
            && first.position > segment.start
        {
            self.next_offset = first.header.base_offset;
        }
        for index in 0..chunk.batches.len() {
            let header = &chunk.batches[index].header;
            if header.base_offset != self.next_offset || header.leader_epoch != self.leader_epoch {
                corrections.extend(self.examine(chunk, index));
            }
            self.next_offset = chunk.batches[index].header.next_offset();
        }
        if let Some(last) = chunk.batches.last() {
            self.end.position = last.end();
        }
        chunk.damage.sort_by_key(|damage| damage.bytes.start);
        // Preallocation never leaves offsets out.
        if let Some(
            damage @ Damage {
                flaw: Flaw::Padding,
                ..
            },
        ) = chunk.damage.last_mut()
            && let Some(next) = segments.get(chunk.segment + 1)
            && next.base_offset > self.next_offset
        {
            damage.flaw = Flaw::Zeros;
        }
    }

    #[cold]
    fn examine(&mut self, chunk: &mut Chunk, index: usize) -> Option<Correction> {
        let batch = chunk.batches[index];
        let following = match chunk.batches.get(index + 1) {
            Some(next) => Some((chunk.segment, next.header)),
            None => self.batch_after(chunk.segment, batch.end()),
        };
        let next_segment = self.replica.files.segments.get(chunk.segment + 1);
        let bound = match following {
            Some((segment, next)) if segment == chunk.segment => Some(next.base_offset),
            _ => next_segment.map(|next| next.base_offset),
        };
        let previous_end = chunk.batches[..index]
            .last()
            .map_or(self.end.position, BatchMeta::end);
        let address = chunk.address(&batch);

        let header = &mut chunk.batches[index].header;
        let offset_flaw = self.place(header, bound, batch.position == previous_end);
        let epoch_flaw = self.date(header, following.map(|(_, next)| next.leader_epoch));
        if let Some(flaw) = offset_flaw.or(epoch_flaw) {
            chunk.damage.push(Damage {
                bytes: batch.position..batch.end(),
                flaw,
            });
        }
        let stated = batch.header.base_offset;
        let base_offset = header.base_offset;
        (stated != base_offset).then_some(Correction {
            address,
            stated,
            base_offset,
        })
    }

    /// `bound` is the offset at which the log goes on after this batch.
    fn place(
        &mut self,
        header: &mut Header,
        bound: Option<i64>,
        is_adjacent: bool,
    ) -> Option<Flaw> {
        let stated = header.base_offset;
        let span = i64::from(header.last_offset_delta()) + 1;
        let fitting_end = self.next_offset.saturating_add(span);
        let has_room = bound.is_none_or(|bound| bound >= fitting_end);
        let overshoots = match bound {
            Some(bound) => has_room && bound < stated.saturating_add(span),
            None => is_adjacent && self.should_end_at(fitting_end, stated),
        };
        if stated == self.next_offset || stated > self.next_offset && !overshoots {
            self.has_holes |= is_adjacent && stated > self.next_offset;
            return None;
        }
        let expected = match bound {
            Some(bound) if has_room && !is_adjacent => bound - span,
            _ => self.next_offset,
        };
        // Without room for the batch, the offsets really were assigned twice.
        if has_room {
            header.base_offset = expected;
            header.last_offset = expected.saturating_add(span - 1);
        }
        Some(Flaw::Offset {
            stated,
            expected,
            is_repeat: !has_room,
        })
    }

    /// Whether the last batch of the log, which states a later offset, belongs just before `end`.
    fn should_end_at(&self, end: i64, stated: i64) -> bool {
        let replica = self.replica;
        let may_have_holes = replica.partition.is_compacted || replica.is_partial || self.has_holes;
        let checkpoints = [
            replica.checkpointed.high_watermark,
            replica.checkpointed.recovery_point,
        ];
        // An index stores offsets as 32 bits, so a broker rolls before such a jump.
        let is_impossible = stated.saturating_sub(self.next_offset) > i32::MAX.into();
        !may_have_holes || checkpoints.contains(&Some(end)) || !replica.is_partial && is_impossible
    }

    /// Leader epochs never fall. -1 means that there is none.
    fn date(&mut self, header: &mut Header, following: Option<i32>) -> Option<Flaw> {
        let stated = header.leader_epoch;
        if stated == -1 {
            return None;
        }
        let expected = match following {
            Some(next) if (self.leader_epoch.max(0)..stated).contains(&next) => next,
            _ => self.leader_epoch.max(stated),
        };
        self.leader_epoch = if following == Some(stated) {
            stated
        } else {
            expected
        };
        header.leader_epoch = self.leader_epoch;
        (stated != expected).then_some(Flaw::LeaderEpoch { stated, expected })
    }

    /// The next sound batch, and its segment.
    fn batch_after(&self, first: usize, position: u64) -> Option<(usize, Header)> {
        let mut decompressor = Decompressor::default();
        for (index, segment) in self.replica.files.segments.iter().enumerate().skip(first) {
            let start = if index == first {
                position
            } else {
                segment.start
            };
            if start >= segment.size {
                continue;
            }
            let mut reader = Reader::new(segment, start..segment.size);
            while let Some(item) = reader.read() {
                if let Item::Batch(_, batch) = item
                    && let Ok(records) = batch.records(&mut decompressor)
                {
                    return Some((index, batch.header.with_records(&records)));
                }
            }
        }
        None
    }
}
