//! Checks the two fields that the CRC does not cover, a batch's base offset and leader epoch, against its neighbours.

use super::{Chunk, Entry, Source};
use crate::format::{Decompressor, Header};
use crate::logdir::{Damage, Flaw, Item, Reader};

/// Where a replica's next batch should go.
pub(super) struct Order<'a> {
    source: Source<'a>,
    next_offset: i64,
    leader_epoch: i32,
    /// The segment and position at which the last chunk's batches ended.
    end: (usize, u64),
    has_holes: bool,
}

impl<'a> Order<'a> {
    pub(super) fn new(source: Source<'a>) -> Self {
        Self {
            source,
            next_offset: 0,
            leader_epoch: -1,
            end: (0, 0),
            has_holes: false,
        }
    }

    /// Adds damage for each batch that is out of order, and corrects its entry where the neighbours show how.
    pub(super) fn check(&mut self, chunk: &mut Chunk) {
        let segments = &self.source.replica.segments;
        self.next_offset = self.next_offset.max(segments[chunk.segment].base_offset);
        if self.end.0 != chunk.segment {
            self.end = (chunk.segment, 0);
        }
        for index in 0..chunk.entries.len() {
            let header = &chunk.entries[index].header;
            if header.base_offset != self.next_offset || header.leader_epoch != self.leader_epoch {
                self.examine(chunk, index);
            }
            self.next_offset = chunk.entries[index].header.next_offset();
        }
        self.end.1 = chunk.entries.last().map_or(self.end.1, Entry::end);
        chunk.damage.sort_by_key(|damage| damage.bytes.start);
        // Preallocation never leaves offsets out.
        if let Some(
            damage @ Damage {
                flaw: Flaw::Padding,
                ..
            },
        ) = chunk.damage.last_mut()
            && segments
                .get(chunk.segment + 1)
                .is_some_and(|next| next.base_offset > self.next_offset)
        {
            damage.flaw = Flaw::Zeros;
        }
    }

    #[cold]
    fn examine(&mut self, chunk: &mut Chunk, index: usize) {
        let entry = chunk.entries[index];
        let following = chunk
            .entries
            .get(index + 1)
            .map(|next| (chunk.segment, next.header));
        let following = following.or_else(|| self.batch_after(chunk.segment, entry.end()));
        let bound = match following {
            Some((segment, next)) if segment == chunk.segment => Some(next.base_offset),
            _ => self
                .source
                .replica
                .segments
                .get(chunk.segment + 1)
                .map(|next| next.base_offset),
        };
        let is_adjacent =
            entry.position == chunk.entries[..index].last().map_or(self.end.1, Entry::end);
        let header = &mut chunk.entries[index].header;
        let offset_flaw = self.place(header, bound, is_adjacent);
        let epoch_flaw = self.date(header, following.map(|(_, next)| next.leader_epoch));
        chunk
            .damage
            .extend(offset_flaw.or(epoch_flaw).map(|flaw| Damage {
                bytes: entry.position..entry.end(),
                flaw,
            }));
    }

    /// `bound` is the offset at which the log goes on after this batch.
    fn place(
        &mut self,
        header: &mut Header,
        bound: Option<i64>,
        is_adjacent: bool,
    ) -> Option<Flaw> {
        let (stated, span) = (
            header.base_offset,
            i64::from(header.last_offset_delta()) + 1,
        );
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
        let expected = bound
            .filter(|_| has_room && !is_adjacent)
            .map_or(self.next_offset, |bound| bound - span);
        // Without room for the batch, the offsets really were assigned twice.
        if has_room {
            (header.base_offset, header.last_offset) =
                (expected, expected.saturating_add(span - 1));
        }
        Some(Flaw::Offset {
            stated,
            expected,
            is_repeat: !has_room,
        })
    }

    /// Whether the last batch of the log, which states a later offset, belongs just before `end`.
    fn should_end_at(&self, end: i64, stated: i64) -> bool {
        let (partition, replica) = (self.source.partition, self.source.replica);
        let may_have_holes = partition.is_compacted || replica.is_partial || self.has_holes;
        !may_have_holes
            || [
                replica.checkpointed.high_watermark,
                replica.checkpointed.recovery_point,
            ]
            .contains(&Some(end))
            || !replica.is_partial && stated.saturating_sub(self.next_offset) > i32::MAX.into()
    }

    /// Leader epochs never fall. -1 means that there is none.
    fn date(&mut self, header: &mut Header, following: Option<i32>) -> Option<Flaw> {
        let (stated, current) = (header.leader_epoch, self.leader_epoch);
        let expected = match following {
            _ if stated == -1 => return None,
            Some(next) if (current.max(0)..stated).contains(&next) => next,
            _ => current.max(stated),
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
        self.source
            .replica
            .segments
            .iter()
            .enumerate()
            .skip(first)
            .find_map(|(index, segment)| {
                let start = Some(if index == first { position } else { 0 })
                    .filter(|start| *start < segment.size)?;
                let mut reader = Reader::new(segment, start..segment.size);
                loop {
                    if let Item::Batch(_, batch) = reader.read()?
                        && let Ok(records) = batch.records(&mut decompressor)
                    {
                        return Some((index, batch.header.with_records(&records)));
                    }
                }
            })
    }
}

impl Entry {
    /// The position just after the batch.
    pub fn end(&self) -> u64 {
        self.position + u64::from(self.header.size)
    }
}
