//! Fetches ranges of offsets on several connections at once, and yields them in order.
//!
//! Only a window ahead of the reader is fetched, so memory is bounded. The window grows whenever
//! the reader has to wait, until it hides the latency of the link.

use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use kafka_protocol::ResponseError;

use super::Cluster;
use super::schedule::{Loss, MAX_REQUESTS, OffsetRange, Piece, Reach, Request, Schedule, Slice};
use crate::client::{self, Error, FetchFrom, Fetched, OffsetSpec, lock};
use crate::format::{Batch, BatchError, Cursor};

const DAMAGED: &str = "the broker's log is damaged; run eos verify on its files";
const TRUNCATED: &str = "the log was truncated while eos was reading";

pub struct Download {
    shared: Arc<Shared>,
    workers: usize,
    max_workers: usize,
    has_yielded: bool,
}

struct Shared {
    cluster: Cluster,
    ranges: Vec<OffsetRange>,
    /// Taken away when the reader leaves.
    schedule: Mutex<Option<Schedule>>,
    has_room: Condvar,
    has_pieces: Condvar,
}

/// What became of one slice of a request.
enum Answer {
    /// The batches of the slice up to an offset.
    Read(i64, Bytes),
    /// Nothing of the range below this offset can be read.
    Lost(i64, Loss),
    LeaderDown(Loss),
}

impl Download {
    pub(super) fn new(
        cluster: Cluster,
        ranges: Vec<OffsetRange>,
        request_bytes: u64,
        reach: Reach,
    ) -> Self {
        let request_bytes = request_bytes.min(cluster.pace.largest_request());
        let schedule = Schedule::new(&ranges, request_bytes, reach);
        let offsets = ranges.iter().flat_map(|range| range.offsets.clone());
        let max_workers = offsets.take(MAX_REQUESTS).count();
        let shared = Shared {
            cluster,
            ranges,
            schedule: Mutex::new(Some(schedule)),
            has_room: Condvar::new(),
            has_pieces: Condvar::new(),
        };
        Self {
            shared: Arc::new(shared),
            workers: 0,
            max_workers,
            has_yielded: false,
        }
    }
}

impl Iterator for Download {
    type Item = Vec<Piece>;

    fn next(&mut self) -> Option<Vec<Piece>> {
        let mut guard = lock(&self.shared.schedule);
        let mut may_deepen = std::mem::replace(&mut self.has_yielded, true);
        loop {
            let schedule = guard.as_mut().expect("no download thread panics");
            if schedule.is_finished() {
                return None;
            }
            let pieces = schedule.take_ready();
            if !pieces.is_empty() {
                if schedule.depth > 1 {
                    self.shared.has_room.notify_one();
                }
                return Some(pieces);
            }
            if std::mem::take(&mut may_deepen) {
                schedule.deepen();
            }
            while self.workers < schedule.depth.min(self.max_workers) {
                let shared = Arc::clone(&self.shared);
                std::thread::spawn(move || shared.work());
                self.workers += 1;
            }
            self.shared.has_room.notify_one();
            guard = wait(&self.shared.has_pieces, guard);
        }
    }
}

/// The threads end after their current request, and nobody waits for them.
impl Drop for Download {
    fn drop(&mut self) {
        self.shared.stop();
    }
}

/// Keeps the reader from waiting for a thread that has panicked.
struct StopOnExit<'a>(&'a Shared);

impl Drop for StopOnExit<'_> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Shared {
    fn stop(&self) {
        *lock(&self.schedule) = None;
        self.has_room.notify_all();
        self.has_pieces.notify_all();
    }

    fn work(&self) {
        let _stop = StopOnExit(self);
        let mut guard = lock(&self.schedule);
        while let Some(schedule) = guard.as_mut() {
            let request = schedule.next_request(&self.ranges, &self.cluster);
            if schedule.is_ready() {
                self.has_pieces.notify_one();
            }
            let Some(request) = request else {
                guard = wait(&self.has_room, guard);
                continue;
            };
            drop(guard);
            self.has_room.notify_one();
            let answers = self.ask(&request);
            guard = lock(&self.schedule);
            let Some(schedule) = guard.as_mut() else {
                return;
            };
            schedule.note_answered(&request);
            for (slice, answer) in request.slices.iter().zip(answers) {
                match answer {
                    Answer::Read(end, batches) => schedule.complete(slice, end, batches),
                    Answer::Lost(end, loss) => schedule.lose(slice, end, loss),
                    Answer::LeaderDown(loss) => {
                        let leader = self
                            .cluster
                            .client
                            .leader(&self.ranges[slice.range].partition);
                        schedule.lose_leader(leader, loss.clone());
                        schedule.lose(slice, i64::MAX, loss);
                    }
                }
            }
        }
    }

    /// Repeats a request until some slice of it gets further. Remote storage may be slow to give
    /// any.
    fn ask(&self, request: &Request) -> Vec<Answer> {
        let Cluster { client, pace, .. } = &self.cluster;
        let wanted = request.slices.iter().map(|slice| FetchFrom {
            partition: &self.ranges[slice.range].partition,
            offset: slice.offsets.start,
            max_bytes: slice.max_bytes.min(request.max_bytes) as usize,
            needs_first_batch: slice.is_one_batch,
        });
        let wanted: Vec<_> = wanted.collect();
        let mut backoff = client.backoff();
        loop {
            pace.reserve(request.expected_bytes);
            let fetched = client.fetch(&wanted, request.max_bytes as usize);
            let received = fetched
                .iter()
                .flatten()
                .map(|fetched| fetched.records.len() as u64);
            pace.settle(request.expected_bytes, received.sum());
            let was_throttled = fetched
                .iter()
                .flatten()
                .any(|fetched| fetched.was_throttled);
            let answers = request.slices.iter().zip(fetched);
            let mut answers: Vec<_> = answers
                .map(|(slice, fetched)| self.interpret(slice, fetched))
                .collect();
            let is_stuck = |(slice, answer): (&Slice, &Answer)| match answer {
                Answer::Read(end, _) => *end == slice.offsets.start,
                _ => false,
            };
            if was_throttled || !request.slices.iter().zip(&answers).all(is_stuck) {
                return answers;
            }
            if !backoff.wait() {
                answers.fill_with(|| failed("the broker sent no records for them"));
                return answers;
            }
        }
    }

    fn interpret(&self, slice: &Slice, fetched: client::Result<Fetched>) -> Answer {
        let range = &self.ranges[slice.range];
        match fetched {
            Ok(fetched) => {
                let cut = cut(
                    &fetched.records,
                    &slice.offsets,
                    slice.offsets.end == range.offsets.end,
                );
                if let Some(bytes_per_offset) = cut.bytes_per_offset {
                    self.cluster.densities.learn(
                        &range.partition.topic,
                        bytes_per_offset,
                        cut.largest_batch,
                    );
                }
                if cut.is_malformed && cut.end == slice.offsets.start {
                    return Answer::Lost(slice.offsets.end, Loss::Failed(DAMAGED.into()));
                }
                let batches = fetched.records.slice(cut.bytes);
                if is_rewritten(range, fetched.leader_epoch, &batches) {
                    return failed(TRUNCATED);
                }
                Answer::Read(cut.end, batches)
            }
            Err(Error::Code(ResponseError::OffsetOutOfRange)) => {
                match self
                    .cluster
                    .client
                    .list_offsets(&[&range.partition], OffsetSpec::Earliest)[..]
                {
                    [Ok(Some(start))] if start > slice.offsets.start => {
                        Answer::Lost(start, Loss::Deleted)
                    }
                    _ => failed(TRUNCATED),
                }
            }
            Err(Error::Code(ResponseError::CorruptMessage)) => failed(DAMAGED),
            Err(error) if error.is_forbidden() => {
                failed(&super::rights::needs("Read", &range.partition.topic))
            }
            Err(Error::Unreachable(cause)) => Answer::LeaderDown(Loss::Failed(cause)),
            Err(error) => failed(&error.to_string()),
        }
    }
}

/// Whether a later leader wrote any of these batches. They lie below the high watermark of an
/// earlier one, so an unclean election has replaced records, of which eos may have read some.
fn is_rewritten(range: &OffsetRange, leader_epoch: i32, batches: &[u8]) -> bool {
    (0..leader_epoch).contains(&range.leader_epoch)
        && Batch::all(batches).any(|batch| batch.header.leader_epoch > range.leader_epoch)
}

fn failed(cause: &str) -> Answer {
    Answer::Lost(i64::MAX, Loss::Failed(cause.into()))
}

fn wait<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condition
        .wait(guard)
        .unwrap_or_else(PoisonError::into_inner)
}

/// The part of a response that belongs to a slice.
struct Cut {
    bytes: Range<usize>,
    /// How far the slice is read.
    end: i64,
    bytes_per_offset: Option<f64>,
    largest_batch: u64,
    is_malformed: bool,
}

/// The last slice of a range also takes a batch that reaches beyond it.
fn cut(records: &[u8], offsets: &Range<i64>, is_last: bool) -> Cut {
    let mut cut = Cut {
        bytes: 0..0,
        end: offsets.start,
        bytes_per_offset: None,
        largest_batch: 0,
        is_malformed: false,
    };
    let mut position = 0;
    let mut seen = offsets.start..offsets.start;
    while position < records.len() && cut.end < offsets.end {
        let header = match Batch::parse(&records[position..]) {
            Ok(batch) => batch.header,
            Err(error) => {
                cut.is_malformed = !matches!(error, BatchError::Incomplete(_));
                if !is_last && last_offset_of_partial(&records[position..]) >= Some(offsets.end) {
                    cut.end = offsets.end;
                }
                break;
            }
        };
        // No CRC covers a batch's offset, and nothing here tells which of the two is wrong.
        if begins_below(
            &records[position + header.size as usize..],
            header.next_offset(),
        ) {
            cut.is_malformed = true;
            break;
        }
        position += header.size as usize;
        cut.largest_batch = cut.largest_batch.max(header.size.into());
        seen = seen.start.min(header.base_offset)..header.next_offset();
        let deciding_offset = if is_last {
            header.base_offset
        } else {
            header.last_offset
        };
        if header.last_offset < offsets.start && cut.bytes.is_empty() {
            cut.bytes = position..position;
        } else if deciding_offset < offsets.end {
            cut.bytes.end = position;
        }
        cut.end = header.next_offset().clamp(cut.end, offsets.end);
    }
    if !seen.is_empty() {
        cut.bytes_per_offset = Some(position as f64 / seen.end.abs_diff(seen.start) as f64);
    }
    cut
}

/// Whether these bytes begin with a batch, whole or not, that claims an offset below this one.
fn begins_below(bytes: &[u8], offset: i64) -> bool {
    Cursor(bytes).i64().is_ok_and(|stated| stated < offset)
        && (last_offset_of_partial(bytes).is_some() || Batch::parse(bytes).is_ok())
}

/// Of a magic 2 batch of which only the start is there.
fn last_offset_of_partial(bytes: &[u8]) -> Option<i64> {
    const MAGIC_AT: usize = 16;
    const LAST_OFFSET_DELTA_AT: usize = 23;
    let delta = Cursor(bytes.get(LAST_OFFSET_DELTA_AT..)?).i32().ok()?;
    let base_offset = Cursor(bytes).i64().ok()?;
    (bytes[MAGIC_AT] == 2).then_some(base_offset.saturating_add(delta.into()))
}
