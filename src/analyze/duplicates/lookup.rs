//! Fetches a few whole records by their places.

use hashbrown::HashMap;

use crate::analyze::keys::{Place, Places};
use crate::format::Decompressor;
use crate::log::PartitionIdx;
use crate::payload::identity::OwnedRecord;
use crate::source::{Replica, Source};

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
    let in_one_segment =
        |a: &Place, b: &Place| places.segment_around(a.address()).contains(&b.address());
    for in_segment in wanted.chunk_by(in_one_segment) {
        let batches: Vec<_> = in_segment
            .chunk_by(|a, b| a.address() == b.address())
            .collect();
        let locate = |in_batch: &&[Place]| places.locate(in_batch[0].address()).1;
        let addresses: Vec<_> = batches.iter().map(locate).collect();
        let replica = replica_of(places.locate(in_segment[0].address()).0);
        source.reread(replica, &addresses, &mut |address, batch| {
            let (Ok(index), Ok(records)) = (
                addresses.binary_search(&address),
                batch.records(&mut decompressor),
            ) else {
                return;
            };
            let mut in_batch = batches[index].iter().peekable();
            for (index, record) in records.enumerate() {
                if let Some(&place) = in_batch.next_if(|place| place.index() == index) {
                    found.insert(place, OwnedRecord::new(&record, batch.header.producer_id));
                }
            }
        });
    }
    found
}
