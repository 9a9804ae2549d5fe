//! Which offsets to ask for next, and which answers are ready to be handed on. Nothing here does
//! I/O.
//!
//! The ranges are cut into slices, kept in the order of the output. A batch belongs to the slice
//! that holds its last offset, so slices can be fetched apart and no batch comes twice. What a
//! response leaves of its slice is asked for again.
//!
//! Only a window ahead of the reader is asked for. The leaders that have slices in it share the
//! requests evenly, so one that is slow does not keep the others idle.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use bytes::Bytes;

use super::Cluster;
use super::density::Density;
use crate::client::{MAX_PIPELINED, TopicPartition};
use crate::format::NodeId;

/// Each takes a thread and a connection. With requests of 2 MB, they fill 5 Gbit/s at 50 ms.
pub const MAX_REQUESTS: usize = 16;
/// The widest window, in requests. It is wider than what is under way, so that the others go on
/// while one request is late or has to be repeated.
const MAX_DEPTH: usize = 2 * MAX_REQUESTS;
const FIRST_REQUEST_BYTES: u64 = 256 << 10;
/// A request is chosen from so many of the first wanted slots.
const MAX_CANDIDATES: usize = 500;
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
    /// The leader's epoch when the high watermark was taken, or -1.
    pub leader_epoch: i32,
}

/// How far the reader is going to read.
#[derive(Clone, Copy)]
pub enum Reach {
    End,
    /// It may stop at any record, so the first request is a small one.
    Unknown,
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
    /// Exactly the batch at the first offset is asked for, whatever its size.
    pub is_one_batch: bool,
}

pub struct Request {
    pub leader: Option<NodeId>,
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

/// A wanted slot within the window.
struct Candidate<'a> {
    key: SlotKey,
    end: i64,
    range: &'a OffsetRange,
    leader: Option<NodeId>,
    density: Density,
}

impl Candidate<'_> {
    fn is_tail(&self, end: i64) -> bool {
        self.range.is_tail && end == self.range.offsets.end
    }

    /// The bytes that are expected up to `end`. However few offsets are asked for, a whole batch
    /// comes.
    fn cost(&self, end: i64) -> u64 {
        let bytes = self.density.bytes_of(&(self.key.start..end));
        match self.is_tail(self.end) {
            true => bytes,
            false => bytes.max(self.density.largest_batch_ever),
        }
    }
}

pub struct Schedule {
    slots: BTreeMap<SlotKey, Slot>,
    request_bytes: u64,
    /// The window, in requests.
    pub depth: usize,
    /// How many requests each leader has yet to answer.
    under_way: HashMap<Option<NodeId>, usize>,
    /// Of the slots that are asked for or done.
    held_bytes: u64,
    /// By range, the offset below which nothing can be read, and why.
    lost: HashMap<usize, (i64, Loss)>,
    /// Those that outlasted the client's patience once. Waiting again for each partition would take
    /// hours.
    dead_leaders: HashMap<Option<NodeId>, Loss>,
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
    pub fn new(ranges: &[OffsetRange], request_bytes: u64, reach: Reach) -> Self {
        let mut schedule = Self {
            slots: BTreeMap::new(),
            request_bytes,
            depth: match reach {
                Reach::End => MAX_REQUESTS,
                Reach::Unknown => 1,
            },
            under_way: HashMap::new(),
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
        self.depth = (self.depth * 4).min(MAX_DEPTH);
    }

    /// The earliest wanted slices of the leader that has the least to do. What the reader waits for
    /// goes first.
    pub fn next_request(&mut self, ranges: &[OffsetRange], cluster: &Cluster) -> Option<Request> {
        let mut candidates = self.candidates(ranges, cluster);
        candidates.retain(|candidate| !self.give_up_if_lost(candidate));
        let first = *self.slots.keys().next()?;
        let load = |candidate: &&Candidate<'_>| {
            let under_way = self.under_way.get(&candidate.leader);
            (candidate.key != first, under_way.copied().unwrap_or(0))
        };
        let leader = candidates.iter().min_by_key(load)?.leader;
        candidates.retain(|candidate| candidate.leader == leader);
        let request = self.request(leader, &candidates, cluster.pace.largest_request());
        let share = request.expected_bytes / request.slices.len() as u64;
        for slice in &request.slices {
            self.set(slice.range, slice.offsets.clone(), State::Asked(share));
        }
        *self.under_way.entry(leader).or_default() += 1;
        Some(request)
    }

    pub fn note_answered(&mut self, request: &Request) {
        self.under_way
            .entry(request.leader)
            .and_modify(|count| *count -= 1);
    }

    fn candidates<'a>(&self, ranges: &'a [OffsetRange], cluster: &Cluster) -> Vec<Candidate<'a>> {
        let window = self.request_bytes * self.depth as u64;
        // An estimate that was too low leaves answers far ahead. They get half a window more.
        let is_overfull = self.held_bytes >= window + window / 2;
        let mut candidates = Vec::new();
        let mut ahead: u64 = 0;
        let mut last_asked = None;
        for (&key, slot) in &self.slots {
            let is_full = ahead >= window || is_overfull || self.depth == 1;
            if ahead > 0 && is_full || candidates.len() == MAX_CANDIDATES {
                break;
            }
            if !matches!(slot.state, State::Wanted) {
                last_asked = matches!(slot.state, State::Asked(_)).then_some(key.range);
                ahead += slot.state.held_bytes().max(LEAST_SLICE_BYTES);
                continue;
            }
            let range = &ranges[key.range];
            let candidate = Candidate {
                key,
                end: slot.end,
                range,
                leader: cluster.client.leader(&range.partition),
                density: cluster.densities.of(&range.partition.topic),
            };
            ahead = ahead.saturating_add(candidate.cost(slot.end).max(LEAST_SLICE_BYTES));
            // Slices that are cut by a guess overlap, or leave holes. The first answer ends that.
            if !(candidate.density.is_guess && last_asked == Some(key.range)) {
                candidates.push(candidate);
            }
        }
        candidates
    }

    fn give_up_if_lost(&mut self, candidate: &Candidate<'_>) -> bool {
        let key = candidate.key;
        let Some((end, loss)) = self.loss_at(key, candidate.leader) else {
            return false;
        };
        let lost = State::Done(Err(loss.clone()));
        self.set(key.range, key.start..end.min(candidate.end), lost);
        true
    }

    /// Takes the first candidate, and as many more as fit.
    fn request(
        &self,
        leader: Option<NodeId>,
        candidates: &[Candidate<'_>],
        largest_request: u64,
    ) -> Request {
        let mut request = Request {
            leader,
            slices: Vec::new(),
            expected_bytes: 0,
            max_bytes: 0,
        };
        let mut named = HashSet::new();
        let mut pipelined = 0;
        for candidate in candidates {
            let density = candidate.density;
            let size = self.request_size(density).min(largest_request);
            let start = candidate.key.start;
            let end = start.saturating_add(density.offsets_in(size));
            let end = end.min(candidate.end);
            let is_one_batch = end - start == 1 && !candidate.is_tail(end);
            if !named.insert(&candidate.range.partition) || is_one_batch {
                pipelined += 1;
            }
            let fits = candidate.cost(candidate.end) <= size.saturating_sub(request.expected_bytes);
            if !request.slices.is_empty() && !fits || pipelined > MAX_PIPELINED {
                break;
            }
            let limit = density.limit_for(&(start..end));
            request.expected_bytes += candidate.cost(end);
            request.max_bytes = request.max_bytes.max(size + size / 2);
            if end - start > 1 {
                request.max_bytes = request.max_bytes.max(limit);
            }
            request.slices.push(Slice {
                range: candidate.key.range,
                offsets: start..end,
                max_bytes: if is_one_batch {
                    1
                } else if candidate.is_tail(end) {
                    u64::MAX
                } else {
                    limit
                },
                is_one_batch,
            });
            if end < candidate.end {
                break;
            }
        }
        request
    }

    fn request_size(&self, density: Density) -> u64 {
        if self.depth == 1 {
            return self.request_bytes.min(FIRST_REQUEST_BYTES);
        }
        (BATCHES_OF_REQUEST * density.largest_batch)
            .clamp(self.request_bytes, 4 * self.request_bytes)
    }

    fn loss_at(&self, key: SlotKey, leader: Option<NodeId>) -> Option<(i64, &Loss)> {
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

    pub fn lose_leader(&mut self, leader: Option<NodeId>, loss: Loss) {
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
