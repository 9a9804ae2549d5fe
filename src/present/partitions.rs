//! The `partitions` table.

use crate::log::{Catalog, Histories};
use crate::report::Table;
use crate::row;

const COLUMNS: [&str; 9] = [
    "topic",
    "partition",
    "log_start_offset",
    "log_end_offset",
    "high_watermark",
    "last_stable_offset",
    "last_stable_offset_min",
    "records",
    "aborted_share",
];

pub fn table(catalog: &Catalog, histories: &Histories) -> Table {
    let mut selected: Vec<_> = histories.selected(catalog).collect();
    // A terminal shows the first rows: those that are held back, then users' topics.
    selected
        .sort_by_key(|(source, history)| (history.open.is_empty(), source.partition.is_internal()));
    let rows = selected.into_iter().map(|(source, history)| {
        let partition = source.partition;
        let share = history.aborted_records as f64 / history.records.max(1) as f64;
        row![
            partition.topic.clone(),
            partition.index,
            history.log_start,
            history.log_end,
            history.high_watermark,
            history.last_stable_offset,
            history.last_stable_offset_min,
            history.records,
            share,
        ]
    });
    Table::listed("partitions", &COLUMNS, rows)
}
