//! The schema versions of a topic. A sender that restarts with a new release may send its last events again with more fields.

use std::collections::{BTreeMap, BTreeSet};

use super::pairs::Pair;
use super::sample::{OwnedRecord, Sample};
use crate::payload::schemas::unframe;

/// Fewer records do not show which fields a version lacks.
const FEWEST_RECORDS: usize = 16;

/// By schema id.
#[derive(Default)]
pub struct Versions(BTreeMap<u32, Version>);

#[derive(Default)]
struct Version {
    records: usize,
    last_timestamp: i64,
    fields: BTreeSet<String>,
}

fn schema_id(record: &OwnedRecord) -> Option<u32> {
    Some(unframe(record.record().value?)?.0)
}

impl Versions {
    pub fn of(sample: &Sample<'_>) -> Self {
        let mut versions = BTreeMap::<_, Version>::new();
        for record in &sample.records {
            if let Some(id) = schema_id(record) {
                let version = versions.entry(id).or_default();
                version.records += 1;
                version.last_timestamp = version.last_timestamp.max(record.timestamp);
            }
        }
        versions.retain(|_, version| version.records >= FEWEST_RECORDS);
        for field in &sample.fields {
            let ids = field
                .cells
                .iter()
                .filter_map(|cell| schema_id(sample.records[cell.row]));
            for id in BTreeSet::from_iter(ids) {
                if let Some(version) = versions.get_mut(&id) {
                    version.fields.insert(field.shape.clone());
                }
            }
        }
        Self(versions)
    }

    /// The fields that only one of a pair's two versions has, if the later has replaced the earlier.
    ///
    /// Where both are still written, they are kinds of event, such as a payment and its refund.
    pub fn added_or_dropped(&self, pair: &Pair) -> BTreeSet<String> {
        let version = |record| self.0.get(&schema_id(record)?);
        match (version(&pair.first), version(&pair.again)) {
            (Some(old), Some(new)) if old.last_timestamp < pair.again.timestamp => {
                &old.fields ^ &new.fields
            }
            _ => BTreeSet::new(),
        }
    }
}
