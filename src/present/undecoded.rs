//! Names the coordinator records that eos skipped.

use crate::analyze::undecoded::Undecoded;
use crate::log::Catalog;
use crate::report::{NotCovered, words};

pub fn not_covered(catalog: &Catalog, undecoded: &Undecoded) -> Vec<NotCovered> {
    let mut lines = Vec::new();
    for (idx, skipped) in undecoded.iter() {
        let partition = &catalog[idx];
        let line = format!(
            "{} of {partition} that eos cannot decode, the last at offset {}: {}",
            words::count(skipped.count, "record"),
            skipped.last.offset,
            skipped.last.error
        );
        lines.push(NotCovered::new(line).at(&partition.topic, partition.index));
    }
    lines
}
