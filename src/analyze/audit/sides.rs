//! The source and the sink, with one space of addresses for their records and rows.

use std::ops::Range;

use anyhow::Result;

use super::collect::Seen;
use super::timeline::Timeline;
use super::{Input, Query};
use crate::analyze::Inspection;
use crate::analyze::duplicates::absent_key;
use crate::analyze::keys::{Place, Places};
use crate::export::Export;
use crate::log::{Histories, History, Outcome, ReplicaRef};
use crate::payload::Unreadable;
use crate::report::Evidence;
use crate::source::BatchAddress;

pub const SOURCE: usize = 0;
pub const SINK: usize = 1;
/// Each file has so many addresses, one for each line.
const LINES: u64 = 1 << 40;

pub struct Sides<'a> {
    pub inspection: &'a Inspection,
    pub query: &'a Query,
    pub exports: [Option<Export>; 2],
    pub seen: Seen,
    pub timeline: Option<Timeline>,
    pub places: Places,
    pub histories: &'a Histories,
    source_partitions: Range<usize>,
}

/// A record or a row that holds a key.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub place: Place,
    /// In a file, the line.
    pub offset: i64,
}

impl<'a> Sides<'a> {
    pub fn new(
        inspection: &'a Inspection,
        histories: &'a Histories,
        query: &'a Query,
        exports: [Option<Export>; 2],
        seen: Seen,
        timeline: Option<Timeline>,
    ) -> Result<Self> {
        let catalog = &inspection.catalog;
        for (side, input) in query.inputs.iter().enumerate() {
            let has_values = seen.reasons[side]
                .keys()
                .any(|reason| *reason != Unreadable::Tombstone);
            if let Input::Topic { name, key } = input
                && has_values
                && !seen.has_keys[side]
            {
                let (topic, reasons) = (
                    catalog.topic(name).take(1),
                    seen.reasons[side].keys().copied().collect(),
                );
                return Err(absent_key(catalog, &query.schemas, key, topic, reasons)
                    .context(format!("in {name}")));
            }
        }
        let source_partitions = query
            .topic(SOURCE)
            .map_or(0..0, |topic| catalog.topic(topic));
        Ok(Self {
            inspection,
            query,
            exports,
            seen,
            timeline,
            places: Places::new(catalog),
            histories,
            source_partitions,
        })
    }

    pub fn name(&self, side: usize) -> String {
        match &self.query.inputs[side] {
            Input::Topic { name, .. } => name.clone(),
            Input::File { path, .. } => path
                .file_name()
                .unwrap_or(path.as_os_str())
                .display()
                .to_string(),
        }
    }

    pub fn place_of_line(&self, side: usize, line: u64) -> Place {
        Place::new(self.places.end + side as u64 * LINES + line, 0)
    }

    /// How many partitions and files there are.
    pub fn lanes(&self) -> usize {
        self.inspection.catalog.partitions.len() + 2
    }

    /// A partition's id, or a number after those for a file. Records have an order only within their lane.
    #[inline]
    pub fn lane(&self, place: Place) -> usize {
        match place.address().checked_sub(self.places.end) {
            Some(line) => self.lanes() - 2 + (line / LINES) as usize,
            None => self.places.locate(place.address()).0,
        }
    }

    /// The first address after the segment or the export that holds a place.
    pub fn end_of_file(&self, place: Place) -> u64 {
        if let Some(line) = place.address().checked_sub(self.places.end) {
            return self.places.end + (line + 1).next_multiple_of(LINES);
        }
        let (id, BatchAddress { segment, position }) = self.places.locate(place.address());
        place.address() - position + self.inspection.catalog.chosen(id).address_spaces()[segment]
    }

    #[inline]
    pub fn side(&self, lane: usize) -> usize {
        if self.source_partitions.contains(&lane) || lane == self.lanes() - 2 {
            SOURCE
        } else {
            SINK
        }
    }

    pub fn partition(&self, lane: usize) -> Option<ReplicaRef<'a>> {
        (lane < self.lanes() - 2).then(|| self.inspection.catalog.chosen(lane))
    }

    pub fn history(&self, lane: usize) -> Option<&'a History> {
        self.histories.get(self.partition(lane)?)
    }

    #[inline]
    pub fn outcome(&self, place: Place) -> Outcome {
        self.seen
            .undelivered
            .get(&place.address())
            .copied()
            .unwrap_or(Outcome::Plain)
    }

    /// Whether the group has committed past a record of the source; without a group, whether one could have.
    pub fn is_consumed(&self, lane: usize, offset: i64) -> bool {
        match &self.timeline {
            Some(timeline) => timeline
                .committed(lane)
                .is_some_and(|committed| offset < committed),
            None => self
                .history(lane)
                .is_none_or(|history| offset < history.last_stable_offset),
        }
    }

    /// What the copy lacks of a side's topic.
    pub fn gaps(&self, side: usize) -> Vec<String> {
        let Some(topic) = self.query.topic(side) else {
            return Vec::new();
        };
        let catalog = &self.inspection.catalog;
        let uncovered =
            crate::present::coverage::report(&crate::log::Coverage::new(catalog, self.histories))
                .not_covered
                .into_iter();
        let damaged = catalog
            .topic(topic)
            .filter(|id| self.history(*id).is_some_and(History::has_losses));
        let damaged =
            damaged.map(|id| format!("a damaged or missing part of {}", catalog.partitions[id]));
        uncovered
            .filter(|gap| gap.topic.as_deref() == Some(topic))
            .map(|gap| gap.message)
            .chain(damaged)
            .collect()
    }

    /// The log start of each partition of the source.
    pub fn log_starts(&self) -> impl Iterator<Item = i64> {
        self.source_partitions
            .clone()
            .filter_map(|id| Some(self.history(id)?.log_start))
    }

    /// `orders-0 offset 7`, or `paid.csv line 8`.
    pub fn describe(&self, sighting: Sighting) -> String {
        let lane = self.lane(sighting.place);
        match self.partition(lane) {
            Some(source) => format!("{} offset {}", source.partition, sighting.offset),
            None => format!("{} line {}", self.name(self.side(lane)), sighting.offset),
        }
    }

    pub fn evidence(&self, sighting: Sighting, text: String) -> Evidence {
        let lane = self.lane(sighting.place);
        match &self.exports[self.side(lane)] {
            Some(export) => Evidence::new(text)
                .file(&export.path)
                .line(sighting.offset as usize),
            None => {
                let position = self.places.locate(sighting.place.address()).1;
                self.inspection
                    .catalog
                    .chosen(lane)
                    .evidence(position, sighting.offset, text)
            }
        }
    }
}

impl Query {
    pub(super) fn topic(&self, side: usize) -> Option<&str> {
        if let Input::Topic { name, .. } = &self.inputs[side] {
            Some(name)
        } else {
            None
        }
    }
}

impl Sighting {
    pub const SIZE: usize = 24;

    /// Sorts in log order.
    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        bytes[..16].copy_from_slice(&self.place.to_key());
        bytes[16..].copy_from_slice(&self.offset.to_be_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let offset = bytes[16..Self::SIZE]
            .try_into()
            .expect("an offset has 8 bytes");
        Self {
            place: Place::from_key(&bytes[..16]),
            offset: i64::from_be_bytes(offset),
        }
    }
}
