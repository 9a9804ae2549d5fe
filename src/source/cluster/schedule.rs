//! Which offsets to ask for next, and which answers are ready to be handed on. Nothing here does
//! I/O.
//!
//! The ranges are cut into slices, kept in the order of the output. A batch belongs to the slice
//! that holds its last offset, so slices can be fetched apart and no batch comes twice. What a
//! response leaves of its slice is asked for again.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use bytes::Bytes;

use super::Cluster;
use super::density::Density;
use crate::client::{BrokerId, MAX_PIPELINED, TopicPartition};

/// Each takes a thread and a connection. With requests of 2 MB, they fill 5 Gbit/s at 50 ms.
const MAX_REQUESTS: usize = 16;
const FIRST_REQUEST_BYTES: u64 = 256 << 10;
const MAX_PARTITIONS_OF_REQUEST: usize = 500;
/// What a slice counts for at least, so that a window holds a bounded number of them.
const LEAST_SLICE_BYTES: u64 = 2 << 10;
/// Each request reads about one batch twice, so it should hold at least this many.
const BATCHES_OF_REQUEST: u64 = 8;

#[derive(Clone)]
pub struct OffsetRange {
    pub partition: TopicPartition,
    pub offsets: Range<i64>,
    /// It ends at the high watermark, so a request cannot read far past it.
    pub is_tail: bool,
}

/// Consecutive offsets of one range.
pub struct Piece {
    /// An index into the ranges that were asked for.
    pub range: usize,
    pub offsets: Range<i64>,
    pub batches: Result<Bytes, Loss>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    /// Retention overtook the reader.
    Deleted,
    /// With the cause.
    Failed(String),
}

/// One partition of a request.
pub struct Slice {
    pub range: usize,
    pub offsets: Range<i64>,
    pub max_bytes: u64,
}

pub struct Request {
    pub leader: Option<BrokerId>,
    pub slices: Vec<Slice>,
    pub expected_bytes: u64,
    pub max_bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SlotKey {
    range: usize,
    start: i64,
}

struct Slot {
    end: i64,
    state: State,
}

enum State {
    Wanted,
    /// With the bytes that are expected.
    Asked(u64),
    Done(Result<Bytes, Loss>),
}

pub struct Schedule {
    slots: BTreeMap<SlotKey, Slot>,
    request_bytes: u64,
    /// How many requests may be under way. At first it is one small one, since a lookup needs no
    /// more.
    pub depth: usize,
    /// Of the slots that are asked for or done.
    held_bytes: u64,
    /// By range, the offset below which nothing can be read, and why.
    lost: HashMap<usize, (i64, Loss)>,
    /// Those that outlasted the client's patience once. Waiting again for each partition would take
    /// hours.
    dead_leaders: HashMap<Option<BrokerId>, Loss>,
}

impl State {
    fn held_bytes(&self) -> u64 {
        match self {
            Self::Wanted | Self::Done(Err(_)) => 0,
            Self::Asked(bytes) => *bytes,
            Self::Done(Ok(batches)) => batches.len() as u64,
        }
    }
}

impl Schedule {
    pub fn new(ranges: &[OffsetRange], request_bytes: u64) -> Self {
        let mut schedule = Self {
            slots: BTreeMap::new(),
            request_bytes,
            depth: 1,
            held_bytes: 0,
            lost: HashMap::new(),
            dead_leaders: HashMap::new(),
        };
        for (index, range) in ranges.iter().enumerate() {
            schedule.set(index, range.offsets.clone(), State::Wanted);
        }
        schedule
    }

    pub fn is_finished(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn is_ready(&self) -> bool {
        self.slots
            .values()
            .next()
            .is_some_and(|slot| matches!(slot.state, State::Done(_)))
    }

    pub fn deepen(&mut self) {
        self.depth = (self.depth * 4).min(MAX_REQUESTS);
    }

    /// The earliest wanted slices of one leader, unless they lie too far ahead of the reader.
    pub fn next_request(&mut self, ranges: &[OffsetRange], cluster: &Cluster) -> Option<Request> {
        let window = self.request_bytes * self.depth as u64;
        let mut request = Request {
            leader: None,
            slices: Vec::new(),
            expected_bytes: 0,
            max_bytes: 0,
        };
        let mut times_named = HashMap::new();
        let mut losses = Vec::new();
        let mut ahead = 0;
        for (key, slot) in &self.slots {
            // An estimate that was too low leaves answers far ahead. They get a second window, and
            // no more.
            let is_full = ahead > 0 && (ahead >= window || self.held_bytes >= 2 * window);
            if is_full || request.slices.len() == MAX_PARTITIONS_OF_REQUEST {
                break;
            }
            if !matches!(slot.state, State::Wanted) {
                if self.depth == 1 {
                    break;
                }
                ahead += slot.state.held_bytes().max(LEAST_SLICE_BYTES);
                continue;
            }
            let range = &ranges[key.range];
            let leader = cluster.client.leader(&range.partition);
            if let Some((end, loss)) = self.loss_at(*key, leader) {
                losses.push((key.range, key.start..end.min(slot.end), loss.clone()));
                ahead += LEAST_SLICE_BYTES;
                continue;
            }
            let density = cluster.densities.of(&range.partition.topic);
            let rest = key.start..slot.end;
            let reaches_tail = range.is_tail && rest.end == range.offsets.end;
            // However few offsets are asked for, a whole batch comes.
            let cost_of = |offsets: &Range<i64>| match reaches_tail {
                true => density.bytes_of(offsets),
                false => density.bytes_of(offsets).max(density.largest_batch_ever),
            };
            ahead = ahead.saturating_add(cost_of(&rest).max(LEAST_SLICE_BYTES));
            let is_first = request.slices.is_empty();
            if !is_first && leader != request.leader {
                continue;
            }
            let size = self
                .request_size(density)
                .min(cluster.pace.largest_request());
            let times = times_named.entry(&range.partition).or_insert(0);
            *times += 1;
            let fits = request.expected_bytes.saturating_add(cost_of(&rest)) <= size;
            if !is_first && !fits || *times > MAX_PIPELINED {
                break;
            }
            let offsets = rest.start
                ..rest
                    .end
                    .min(rest.start.saturating_add(density.offsets_in(size)));
            let limit = density.limit_for(&offsets);
            let is_tail = reaches_tail && offsets.end == rest.end;
            request.leader = leader;
            request.expected_bytes += cost_of(&offsets);
            request.max_bytes = request.max_bytes.max(limit).max(size + size / 2);
            let is_cut = offsets.end < slot.end;
            request.slices.push(Slice {
                range: key.range,
                offsets,
                max_bytes: if is_tail { u64::MAX } else { limit },
            });
            if is_cut {
                break;
            }
        }
        for (range, offsets, loss) in losses {
            self.set(range, offsets, State::Done(Err(loss)));
        }
        let share = request
            .expected_bytes
            .checked_div(request.slices.len() as u64)?;
        for slice in &request.slices {
            self.set(slice.range, slice.offsets.clone(), State::Asked(share));
        }
        Some(request)
    }

    fn request_size(&self, density: Density) -> u64 {
        if self.depth == 1 {
            return self.request_bytes.min(FIRST_REQUEST_BYTES);
        }
        (BATCHES_OF_REQUEST * density.largest_batch)
            .clamp(self.request_bytes, 4 * self.request_bytes)
    }

    fn loss_at(&self, key: SlotKey, leader: Option<BrokerId>) -> Option<(i64, &Loss)> {
        let of_range = self
            .lost
            .get(&key.range)
            .filter(|(end, _)| key.start < *end);
        let of_leader = || Some((i64::MAX, self.dead_leaders.get(&leader)?));
        of_range.map(|(end, loss)| (*end, loss)).or_else(of_leader)
    }

    /// Takes the batches of a slice up to `end`. The rest of it is wanted again.
    pub fn complete(&mut self, slice: &Slice, end: i64, batches: Bytes) {
        self.set(slice.range, slice.offsets.clone(), State::Wanted);
        self.set(
            slice.range,
            slice.offsets.start..end,
            State::Done(Ok(batches)),
        );
    }

    /// Gives up the offsets of a slice's range that lie below `end` and are not read yet.
    pub fn lose(&mut self, slice: &Slice, end: i64, loss: Loss) {
        self.set(slice.range, slice.offsets.clone(), State::Wanted);
        self.lost.insert(slice.range, (end, loss));
    }

    pub fn lose_leader(&mut self, leader: Option<BrokerId>, loss: Loss) {
        self.dead_leaders.insert(leader, loss);
    }

    /// The first pieces, as far as they are done. Small ones come together.
    pub fn take_ready(&mut self) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut bytes = 0;
        while bytes < self.request_bytes / 4
            && let Some(first) = self.slots.first_entry()
            && let State::Done(batches) = &first.get().state
        {
            let batches = batches.clone();
            let (key, slot) = first.remove_entry();
            self.held_bytes -= slot.state.held_bytes();
            bytes += slot.state.held_bytes().max(LEAST_SLICE_BYTES);
            pieces.push(Piece {
                range: key.range,
                offsets: key.start..slot.end,
                batches,
            });
        }
        pieces
    }

    /// Replaces the start of the slot that begins at these offsets. What is left of it is wanted.
    fn set(&mut self, range: usize, offsets: Range<i64>, state: State) {
        if offsets.is_empty() {
            return;
        }
        self.held_bytes += state.held_bytes();
        let slot = Slot {
            end: offsets.end,
            state,
        };
        if let Some(old) = self.slots.insert(
            SlotKey {
                range,
                start: offsets.start,
            },
            slot,
        ) {
            self.held_bytes -= old.state.held_bytes();
            self.set(range, offsets.end..old.end, State::Wanted);
        }
    }
}
