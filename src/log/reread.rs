//! Reading records outside the pass: again by address, or from an offset on.

use std::ops::ControlFlow;

use super::{Correction, History, ReplicaRef};
use crate::format::{Batch, Decompressor, Header, Record, Records};
use crate::source::{BatchAddress, Item, Portion, Reader, Wanted};

/// A lookup mostly wants few records, so it asks the source for little at a time.
const LOOKUP_BYTES: u64 = 1 << 20;

impl ReplicaRef<'_> {
    /// Reads batches of the pass again, with the offsets that the pass gave them.
    ///
    /// The addresses ascend. A batch that a running broker has deleted meanwhile is left out.
    pub fn reread(
        self,
        history: &History,
        addresses: &[BatchAddress],
        decompressor: &mut Decompressor,
        mut visit: impl FnMut(BatchAddress, &Header, Records<'_>),
    ) {
        for in_segment in addresses.chunk_by(|a, b| a.segment == b.segment) {
            let mut decode = decoding(history, decompressor, &mut visit);
            self.source.reread(self.replica, in_segment, &mut decode);
        }
    }

    /// As [`Self::reread`], for a portion of this replica.
    pub fn read_portion(
        self,
        history: &History,
        portion: &Portion<'_>,
        decompressor: &mut Decompressor,
        visit: impl FnMut(BatchAddress, &Header, Records<'_>),
    ) {
        portion.read(self.source, &mut decoding(history, decompressor, visit));
    }

    /// The timestamp of the record at an offset, if that can be read.
    pub fn time_at(self, offset: i64) -> Option<i64> {
        let mut time = None;
        self.read_from(offset, None, |_, record| {
            time = (record.offset == offset).then_some(record.timestamp);
            ControlFlow::Break(())
        });
        time
    }

    /// Visits the records from an offset on, on one thread, until `visit` breaks.
    ///
    /// Damage is skipped, since the pass reports it. Before the pass there is no `history`, and a
    /// damaged offset is given as it stands.
    pub fn read_from(
        self,
        offset: i64,
        history: Option<&History>,
        mut visit: impl FnMut(&Header, &Record<'_>) -> ControlFlow<()>,
    ) {
        let mut decompressor = Decompressor::default();
        let wanted = [Wanted::offsets(self.replica, offset..=i64::MAX)];
        let tasks = self.source.stream(&wanted, LOOKUP_BYTES).tasks;
        let mut position = 0;
        for part in tasks.map_while(Result::ok).flatten() {
            if part.starts_at_batch {
                position = part.bytes.start;
            }
            let mut reader = Reader::new(&part.segment, position..part.bytes.end);
            while let Some(item) = reader.read() {
                let Item::Batch(position, mut batch) = item else {
                    continue;
                };
                let segment = part.segment_number;
                correct(&mut batch, history, BatchAddress { segment, position });
                if batch.header.last_offset < offset {
                    continue;
                }
                let Ok(records) = batch.records(&mut decompressor) else {
                    continue;
                };
                let header = batch.header.with_records(&records);
                for record in records.filter(|record| record.offset >= offset) {
                    if visit(&header, &record).is_break() {
                        return;
                    }
                }
            }
            position = reader.position();
        }
    }
}

fn decoding(
    history: &History,
    decompressor: &mut Decompressor,
    mut visit: impl FnMut(BatchAddress, &Header, Records<'_>),
) -> impl FnMut(BatchAddress, Batch<'_>) {
    move |address, mut batch| {
        correct(&mut batch, Some(history), address);
        if let Ok(records) = batch.records(decompressor) {
            visit(address, &batch.header.with_records(&records), records);
        }
    }
}

#[inline]
fn correct(batch: &mut Batch<'_>, history: Option<&History>, address: BatchAddress) {
    if let Some(history) = history
        && let Some(correction) = Correction::of(&history.corrections, address)
    {
        correction.apply(&mut batch.header);
    }
}
