//! Reading: Fetch, without sessions, and the two ways to look up an offset.

use std::cmp::Ordering;

use anyhow::bail;
use kafka_protocol::messages::fetch_request::FetchPartition;
use kafka_protocol::messages::fetch_response::{
    AbortedTransaction, FetchableTopicResponse, PartitionData,
};
use kafka_protocol::messages::list_offsets_response::{
    ListOffsetsPartitionResponse, ListOffsetsTopicResponse,
};
use kafka_protocol::messages::offset_for_leader_epoch_response::{
    EpochEndOffset, OffsetForLeaderTopicResult,
};

use super::*;
use crate::broker::TopicPartition;
use crate::broker::store::Log;
use crate::format::index::TimeEntry;

/// The most bytes of records in one response, unless its first batch is larger.
const MAX_FETCH_BYTES: i32 = 8 << 20;
const MAX_WAIT_MS: i32 = 60_000;
const READ_COMMITTED: i8 = 1;

/// A partition's log, if the client's idea of its leader epoch is current.
fn log_as_leader<'a>(
    broker: &'a Broker,
    topic: &str,
    partition: i32,
    leader_epoch: i32,
) -> Result<&'a Log> {
    let log = broker.store.log(&TopicPartition::new(topic, partition))?;
    match leader_epoch.cmp(&log.leader_epoch()) {
        Ordering::Less if leader_epoch >= 0 => bail!(ResponseError::FencedLeaderEpoch),
        Ordering::Greater => bail!(ResponseError::UnknownLeaderEpoch),
        _ => Ok(log),
    }
}

fn visible_end(log: &Log, isolation_level: i8) -> i64 {
    if isolation_level == READ_COMMITTED {
        log.last_stable_offset()
    } else {
        log.end_offset
    }
}

impl Serve for FetchRequest {
    const SERVED: RangeInclusive<i16> = 4..=12;
    const SUBJECT: Option<fn(&Self, &Broker) -> Subject> =
        Some(|request, _| Subject::of(request.topics.iter().map(|topic| &topic.topic)));

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<FetchResponse> {
        broker.activity.last_fetch_ms = broker.now;
        let deadline = broker.now + i64::from(self.max_wait_ms.min(MAX_WAIT_MS));
        if let Some(response) = fetch(&self, broker, call, deadline) {
            return Reply::Respond(response);
        }
        let mut call = Call {
            client_id: StrBytes::new(),
            failure: OnceCell::new(),
            ..*call
        };
        Reply::later(move |broker| {
            let response = fetch(&self, broker, &call, deadline);
            call.failure.take().map_or(Ok(response), Err)
        })
    }
}

/// The response, unless the request would rather wait for more.
fn fetch(
    request: &FetchRequest,
    broker: &mut Broker,
    call: &Call,
    deadline: i64,
) -> Option<FetchResponse> {
    let max_bytes = if broker.is_backlogged {
        0
    } else {
        request.max_bytes.min(MAX_FETCH_BYTES)
    };
    let mut filled = 0;
    let mut has_failed = false;
    let responses = each(&request.topics, |topic| {
        let partitions = each(&topic.partitions, |wanted| {
            let data = call.attempt(|| {
                let log = log_as_leader(
                    broker,
                    &topic.topic,
                    wanted.partition,
                    wanted.current_leader_epoch,
                )?;
                read(log, wanted, request.isolation_level, max_bytes, &mut filled)
            });
            has_failed |= data.is_err();
            let refused = |code| {
                PartitionData::default()
                    .with_error_code(code)
                    .with_high_watermark(-1)
            };
            data.unwrap_or_else(refused)
                .with_partition_index(wanted.partition)
        });
        FetchableTopicResponse::default()
            .with_topic(topic.topic.clone())
            .with_partitions(partitions)
    });
    let is_ready = has_failed || filled >= request.min_bytes.into() || broker.now >= deadline;
    if !is_ready {
        return None;
    }
    for topic in &responses {
        let mut records = topic
            .partitions
            .iter()
            .flat_map(|partition| &partition.records);
        if records.any(|records| !records.is_empty()) {
            broker.note_read(&topic.topic);
        }
    }
    Some(FetchResponse::default().with_responses(responses))
}

/// `filled` counts the bytes in the response so far.
fn read(
    log: &Log,
    wanted: &FetchPartition,
    isolation_level: i8,
    max_bytes: i32,
    filled: &mut i64,
) -> Result<PartitionData> {
    let from = wanted.fetch_offset;
    let end = visible_end(log, isolation_level);
    ensure!(
        (log.start_offset..=log.end_offset).contains(&from),
        ResponseError::OffsetOutOfRange
    );
    let limit = (*filled + i64::from(wanted.partition_max_bytes)).min(max_bytes.into());
    let mut records = Vec::new();
    let mut to = from;
    if from < end {
        log.scan(from, |batch| {
            // The first batch is sent whatever its size, so that no consumer is stuck.
            let fits = batch.header.base_offset < end
                && (*filled == 0 || *filled + i64::from(batch.header.size) <= limit);
            if fits {
                records.extend_from_slice(batch.bytes);
                *filled += i64::from(batch.header.size);
                to = batch.header.next_offset();
            }
            Ok(fits)
        })?;
    }
    let aborted = (isolation_level == READ_COMMITTED).then(|| {
        each(log.aborted(from, to), |aborted| {
            AbortedTransaction::default()
                .with_producer_id(aborted.producer_id.into())
                .with_first_offset(aborted.first_offset)
        })
    });
    Ok(PartitionData::default()
        .with_high_watermark(log.end_offset)
        .with_last_stable_offset(log.last_stable_offset())
        .with_log_start_offset(log.start_offset)
        .with_aborted_transactions(aborted)
        .with_records(Some(records.into())))
}

impl Serve for ListOffsetsRequest {
    const SERVED: RangeInclusive<i16> = 1..=9;
    const SUBJECT: Option<fn(&Self, &Broker) -> Subject> =
        Some(|request, _| Subject::of(request.topics.iter().map(|topic| &topic.name)));

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<ListOffsetsResponse> {
        let topics = each(self.topics, |topic| {
            let partitions = each(topic.partitions, |wanted| {
                let response = ListOffsetsPartitionResponse::default()
                    .with_partition_index(wanted.partition_index);
                let found = call.attempt(|| {
                    let log = log_as_leader(
                        broker,
                        &topic.name,
                        wanted.partition_index,
                        wanted.current_leader_epoch,
                    )?;
                    let found = look_up(
                        log,
                        wanted.timestamp,
                        visible_end(log, self.isolation_level),
                    )?;
                    Ok(found.map(|found| (found, log.epoch_at(found.offset))))
                });
                match found {
                    Ok(Some((TimeEntry { offset, timestamp }, epoch))) => response
                        .with_offset(offset)
                        .with_timestamp(timestamp)
                        .with_leader_epoch(if call.version >= 4 { epoch } else { -1 }),
                    Ok(None) => response,
                    Err(code) => response.with_error_code(code),
                }
            });
            ListOffsetsTopicResponse::default()
                .with_name(topic.name)
                .with_partitions(partitions)
        });
        Reply::Respond(ListOffsetsResponse::default().with_topics(topics))
    }
}

fn look_up(log: &Log, timestamp: i64, end: i64) -> Result<Option<TimeEntry>> {
    const LATEST: i64 = -1;
    const EARLIEST: i64 = -2;
    const LARGEST_TIMESTAMP: i64 = -3;
    const EARLIEST_LOCAL: i64 = -4;
    const LATEST_TIERED: i64 = -5;
    let untimed = |offset| {
        Some(TimeEntry {
            offset,
            timestamp: -1,
        })
    };
    let timestamp = match timestamp {
        LATEST => return Ok(untimed(end)),
        EARLIEST | EARLIEST_LOCAL => return Ok(untimed(log.start_offset)),
        LATEST_TIERED => return Ok(None),
        LARGEST_TIMESTAMP => log.largest_timestamp(),
        ..0 => bail!(ResponseError::UnsupportedVersion),
        _ => timestamp,
    };
    Ok(log.find_time(timestamp)?.filter(|found| found.offset < end))
}

impl Serve for OffsetForLeaderEpochRequest {
    const SERVED: RangeInclusive<i16> = 2..=4;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<OffsetForLeaderEpochResponse> {
        let topics = each(self.topics, |topic| {
            let partitions = each(topic.partitions, |wanted| {
                let response = EpochEndOffset::default().with_partition(wanted.partition);
                match call.attempt(|| {
                    log_as_leader(
                        broker,
                        &topic.topic,
                        wanted.partition,
                        wanted.current_leader_epoch,
                    )
                }) {
                    Ok(log) if (0..=log.leader_epoch()).contains(&wanted.leader_epoch) => {
                        let (leader_epoch, end_offset) = log.end_of_epoch(wanted.leader_epoch);
                        response
                            .with_leader_epoch(leader_epoch)
                            .with_end_offset(end_offset)
                    }
                    Ok(_) => response,
                    Err(code) => response.with_error_code(code),
                }
            });
            OffsetForLeaderTopicResult::default()
                .with_topic(topic.topic)
                .with_partitions(partitions)
        });
        Reply::Respond(OffsetForLeaderEpochResponse::default().with_topics(topics))
    }
}
