//! Fetches a few whole records by their places.

use hashbrown::HashMap;

use crate::analyze::keys::{Place, Places};
use crate::format::Decompressor;
use crate::log::PartitionIdx;
use crate::payload::identity::OwnedRecord;
use crate::source::{self, Replica, Source};

/// A record that a running broker has deleted meanwhile is left out. Offsets are as the batches state them.
///
/// `replica_of` gives the chosen copy of the partition at an index of the catalog.
pub fn records_at<'r>(
    source: &dyn Source,
    replica_of: impl Fn(PartitionIdx) -> &'r Replica,
    places: &Places,
    mut wanted: Vec<Place>,
) -> HashMap<Place, OwnedRecord> {
    wanted.sort_unstable();
    wanted.dedup();
    let mut found = HashMap::new();
    let mut decompressor = Decompressor::default();
    let scattered = places.by_segment(&wanted, replica_of);
    for (portion, in_segment) in source::portions(source, scattered.into_iter()) {
        portion.read(source, &mut |address, batch| {
            if let Ok(records) = batch.records(&mut decompressor) {
                in_segment.pick(address, records, |place, record| {
                    found.insert(place, OwnedRecord::new(&record, batch.header.producer_id));
                });
            }
        });
    }
    found
}
