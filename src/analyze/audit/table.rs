//! The `keys` table, which may be larger than memory.

use std::io;

use super::judge::Copies;
use super::ledger::Verdict;
use super::sides::Sides;
use crate::report::Table;
use crate::row;
use crate::spill::Spool;

const COLUMNS: &[&str] = &[
    "key",
    "status",
    "in_source",
    "in_sink",
    "topic",
    "partition",
    "offset",
    "line",
];
/// In the order of [`Status`](super::ledger::Status).
const STATUSES: [&str; 4] = ["lost", "duplicated", "pending", "unexpected"];

pub struct Rows {
    /// For each row, five numbers and the key.
    spool: Spool,
    len: u64,
}

impl Rows {
    pub fn new(sides: &Sides<'_>) -> Self {
        Self {
            spool: Spool::new(sides.inspection.settings.spill.share(32)),
            len: 0,
        }
    }

    pub fn push(
        &mut self,
        sides: &Sides<'_>,
        verdict: Verdict,
        copies: &Copies,
        key: &[u8],
    ) -> io::Result<()> {
        let Some(status) = verdict.status() else {
            return Ok(());
        };
        let lane = sides.lane(copies.anchor.place) as u64;
        let numbers = [
            status as u64,
            copies.in_source,
            copies.in_sink,
            lane,
            copies.anchor.offset as u64,
        ];
        self.len += 1;
        self.spool
            .append_frame(&[numbers.map(u64::to_le_bytes).as_flattened(), key])
    }

    pub fn into_table(self, sides: &Sides<'_>) -> Table {
        let partitions = sides.inspection.catalog.partitions.iter();
        let partitions: Vec<_> = partitions
            .map(|partition| (partition.topic.clone(), partition.index))
            .collect();
        let redaction = sides.inspection.redaction.clone();
        Table::streamed("keys", COLUMNS, self.len, move |emit| {
            let mut reader = self.spool.reader(0..self.spool.end());
            while let Some((numbers, key)) = reader
                .next_frame()?
                .and_then(<[u8]>::split_first_chunk::<40>)
            {
                let [status, in_source, in_sink, lane, offset] = std::array::from_fn(|position| {
                    u64::from_le_bytes(numbers.as_chunks().0[position])
                });
                let (topic, index) = partitions
                    .get(lane as usize)
                    .map(|(topic, index)| (topic, *index))
                    .unzip();
                let (offset, line) = (topic.map(|_| offset), topic.is_none().then_some(offset));
                let key = redaction.text(String::from_utf8_lossy(key));
                emit(&row![
                    key,
                    STATUSES[status as usize],
                    in_source,
                    in_sink,
                    topic,
                    index,
                    offset,
                    line
                ])?;
            }
            Ok(())
        })
    }
}
