//! Gets the real keys behind some ordinals.

use std::io;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::events::{EventReader, Role};
use super::ordinals::{Ordinal, OrdinalSet};
use super::result::Position;
use super::sides::Sides;
use crate::analyze::keys::{Found, Place, Places};
use crate::export::Block;

pub struct FoundKey<'k> {
    pub ordinal: Ordinal,
    pub key: &'k [u8],
    pub position: Position,
}

/// Visits the keys in the order of their ordinals.
pub fn keys(
    sides: &Sides<'_>,
    wanted: &OrdinalSet,
    mut visit: impl FnMut(FoundKey<'_>) -> io::Result<()> + Send,
) -> Result<()> {
    let lanes = &sides.keys.lanes;
    let is_in_sink_cluster = |role| role == Role::Sink && sides.sink_cluster.is_some();
    let partitions = &lanes[..lanes.partition_point(|lane| lane.partition.is_some())];
    for cluster in
        partitions.chunk_by(|a, b| is_in_sink_cluster(a.role) == is_in_sink_cluster(b.role))
    {
        let ordinals = cluster[0].ordinals.start..cluster[cluster.len() - 1].ordinals.end;
        read_records(sides, cluster[0].role, wanted, ordinals, &mut visit)?;
    }
    for lane in &lanes[partitions.len()..] {
        let Some(export) = &sides.side(lane.role).export else {
            continue;
        };
        let mut block = Block::default();
        for ordinal in wanted.iter_in(lane.ordinals.clone()) {
            let number = ordinal.0 - lane.ordinals.start.0;
            export.keys.load(number, &mut block)?;
            visit(FoundKey {
                ordinal,
                key: block.key(number),
                position: Position::Row(block.row(number)),
            })?;
        }
    }
    Ok(())
}

/// The keys of some records of one partition.
#[derive(Default)]
struct Digest<'a> {
    reader: Option<EventReader<'a>>,
    text: Vec<u8>,
    keys: Vec<RecordKey>,
}

struct RecordKey {
    place: Place,
    item: usize,
    text: Range<usize>,
}

/// Reads the wanted keys among `ordinals`, which are those of the cluster that holds `role`.
fn read_records<'a>(
    sides: &'a Sides<'a>,
    role: Role,
    wanted: &OrdinalSet,
    ordinals: Range<Ordinal>,
    visit: &mut (impl FnMut(FoundKey<'_>) -> io::Result<()> + Send),
) -> Result<()> {
    let (cluster, histories) = sides.cluster_of(role);
    let is_sink_cluster = role == Role::Sink && sides.sink_cluster.is_some();
    let places = Places::new(&cluster.catalog);

    let mut locator = sides.keys.positions.locator();
    let picked = wanted
        .iter_in(ordinals.clone())
        .map(|ordinal| Ok(locator.locate(ordinal)?.place));

    let extract = |digest: &mut Digest<'a>, found: Found<'_>| {
        let partition = found.source.partition;
        if digest.reader.is_none() {
            let topic = sides.topics.find(&partition.topic, is_sink_cluster);
            digest.reader = topic.map(|topic| EventReader::new(topic, sides.query));
        }
        let Some(reader) = &mut digest.reader else {
            return;
        };
        let mut item = 0;
        reader.read(partition.index, found.record, |event| {
            let Ok(event) = event else { return };
            let start = digest.text.len();
            digest.text.extend_from_slice(event.key);
            digest.keys.push(RecordKey {
                place: found.place,
                item,
                text: start..digest.text.len(),
            });
            item += 1;
        });
    };
    let mut locator = sides.keys.positions.locator();
    let mut awaited = wanted.iter_in(ordinals).peekable();
    let fold = |digest: Digest<'a>| {
        for key in digest.keys {
            let Some(&ordinal) = awaited.peek() else {
                break;
            };
            let located = locator.locate(ordinal)?;
            if located.place != key.place || located.item != key.item {
                continue;
            }
            awaited.next();
            let (partition, address) = places.locate(key.place.address());
            visit(FoundKey {
                ordinal,
                key: &digest.text[key.text],
                position: Position::Record {
                    partition,
                    address,
                    offset: located.offset,
                },
            })?;
        }
        Ok(())
    };
    let logs = (&cluster.catalog, histories, &cluster.settings);
    places.read_places(
        logs,
        picked,
        Digest::default,
        |(): &mut (), digest, found| extract(digest, found),
        fold,
    )?;
    ensure!(
        awaited.next().is_none(),
        "records were deleted or rewritten during the audit; run it again, or on a copy"
    );
    Ok(())
}
