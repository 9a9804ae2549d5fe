//! The requests that go to a partition's leader. Each takes many partitions, and returns a result
//! for each, in order.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{
    DescribeProducersRequest, FetchRequest, ListOffsetsRequest, TopicName,
};

use super::error::check;
use super::metadata::topic_name;
use super::requests::ReadOnly;
use super::{BrokerId, Client, Error, Result, TopicPartition, concurrently, lock};
use crate::format::snapshot::ProducerEntry;

/// eos asks only for records that exist, so a broker waits only while it reads them from remote
/// storage.
const FETCH_WAIT_MS: i32 = 500;
/// So many requests fit in any socket's buffers, so both sides never wait to write at once.
pub const MAX_PIPELINED: usize = 100;
const LONGEST_THROTTLE_MS: i32 = 60_000;

#[derive(Clone, Copy)]
pub enum OffsetSpec {
    /// The log start offset, which on a tiered topic lies in remote storage.
    Earliest,
    HighWatermark,
    LastStable,
    /// The first record with this timestamp or a later one.
    Timestamp(i64),
}

pub struct FetchFrom<'a> {
    pub partition: &'a TopicPartition,
    pub offset: i64,
    /// The first batch of a response comes whole, even if it is larger.
    pub max_bytes: usize,
}

pub struct Fetched {
    /// The segment's own bytes, from the batch that holds the offset. They may end in mid-batch,
    /// and may be empty.
    pub records: Bytes,
    /// A quota held the records back. The pause that the broker asked for is already over.
    pub was_throttled: bool,
}

/// One partition of a request.
struct Asked {
    /// In the caller's list.
    position: usize,
    index: i32,
    leader_epoch: i32,
}

/// The partitions of one request, by topic.
type Question = Vec<(TopicName, Vec<Asked>)>;
type Answers<T> = HashMap<(TopicName, i32), Result<T>>;

impl Client {
    /// The offset is `None` where no record is as late as the timestamp.
    pub fn list_offsets(
        &self,
        partitions: &[&TopicPartition],
        spec: OffsetSpec,
    ) -> Vec<Result<Option<i64>>> {
        let timestamp = match spec {
            OffsetSpec::Earliest => -2,
            OffsetSpec::HighWatermark | OffsetSpec::LastStable => -1,
            OffsetSpec::Timestamp(time) => time.max(0),
        };
        let ask = |question: &Question| {
            let partition = |asked: &Asked| {
                ListOffsetsPartition::default()
                    .with_partition_index(asked.index)
                    .with_current_leader_epoch(asked.leader_epoch)
                    .with_timestamp(timestamp)
            };
            let topics = question.iter().map(|(name, asked)| {
                ListOffsetsTopic::default()
                    .with_name(name.clone())
                    .with_partitions(asked.iter().map(partition).collect())
            });
            ListOffsetsRequest::default()
                .with_replica_id((-1).into())
                .with_isolation_level(matches!(spec, OffsetSpec::LastStable).into())
                .with_topics(topics.collect())
        };
        self.ask_leaders(partitions, ask, |_, response| {
            let mut answers = Answers::new();
            for topic in response.topics {
                for found in topic.partitions {
                    let offset = check(found.error_code)
                        .map(|()| (found.offset >= 0).then_some(found.offset));
                    answers.insert((topic.name.clone(), found.partition_index), offset);
                }
            }
            Ok(answers)
        })
    }

    /// At `read_uncommitted`, with no fetch session. `max_bytes` bounds each response.
    ///
    /// A partition may be named up to [`MAX_PIPELINED`] times.
    pub fn fetch(&self, wanted: &[FetchFrom<'_>], max_bytes: usize) -> Vec<Result<Fetched>> {
        let partitions: Vec<_> = wanted.iter().map(|from| from.partition).collect();
        let bounded = |bytes: usize| i32::try_from(bytes).unwrap_or(i32::MAX);
        let ask = |question: &Question| {
            let partition = |asked: &Asked| {
                FetchPartition::default()
                    .with_partition(asked.index)
                    .with_current_leader_epoch(asked.leader_epoch)
                    .with_fetch_offset(wanted[asked.position].offset)
                    .with_partition_max_bytes(bounded(wanted[asked.position].max_bytes))
            };
            let topics = question.iter().map(|(name, asked)| {
                FetchTopic::default()
                    .with_topic(name.clone())
                    .with_partitions(asked.iter().map(partition).collect())
            });
            FetchRequest::default()
                .with_max_wait_ms(FETCH_WAIT_MS)
                .with_min_bytes(1)
                .with_max_bytes(bounded(max_bytes))
                .with_topics(topics.collect())
        };
        let pause_ms = AtomicI32::new(0);
        let results = self.ask_leaders(&partitions, ask, |question, response| {
            check(response.error_code)?;
            let throttle_ms = response.throttle_time_ms.clamp(0, LONGEST_THROTTLE_MS);
            pause_ms.fetch_max(throttle_ms, Ordering::Relaxed);
            let fetched = |records| Fetched {
                records,
                was_throttled: throttle_ms > 0,
            };
            let mut answers = Answers::new();
            if throttle_ms > 0 {
                // A throttled response names no partition.
                for (name, asked) in question {
                    let empty =
                        |asked: &Asked| ((name.clone(), asked.index), Ok(fetched(Bytes::new())));
                    answers.extend(asked.iter().map(empty));
                }
            }
            for topic in response.responses {
                for data in topic.partitions {
                    let records = data.records.unwrap_or_default();
                    let answer = check(data.error_code).map(|()| fetched(records));
                    answers.insert((topic.topic.clone(), data.partition_index), answer);
                }
            }
            Ok(answers)
        });
        std::thread::sleep(Duration::from_millis(pause_ms.into_inner() as u64));
        results
    }

    /// Each partition's producer state, as its snapshot would hold it. The offset of a producer's
    /// last batch is not told.
    pub fn describe_producers(
        &self,
        partitions: &[&TopicPartition],
    ) -> Vec<Result<Vec<ProducerEntry>>> {
        let ask = |question: &Question| {
            let topics = question.iter().map(|(name, asked)| {
                let indexes = asked.iter().map(|asked| asked.index);
                TopicRequest::default()
                    .with_name(name.clone())
                    .with_partition_indexes(indexes.collect())
            });
            DescribeProducersRequest::default().with_topics(topics.collect())
        };
        self.ask_leaders(partitions, ask, |_, response| {
            let mut answers = Answers::new();
            for topic in response.topics {
                for partition in topic.partitions {
                    let entries = partition
                        .active_producers
                        .iter()
                        .map(|producer| ProducerEntry {
                            producer_id: producer.producer_id.into(),
                            producer_epoch: producer.producer_epoch as i16,
                            last_sequence: producer.last_sequence,
                            last_offset: -1,
                            offset_delta: 0,
                            timestamp: producer.last_timestamp,
                            coordinator_epoch: producer.coordinator_epoch,
                            current_txn_first_offset: producer.current_txn_start_offset,
                        });
                    let answer = check(partition.error_code).map(|()| entries.collect());
                    answers.insert((topic.name.clone(), partition.partition_index), answer);
                }
            }
            Ok(answers)
        })
    }

    /// Asks all leaders at once, and asks again, with fresh metadata, about what failed for a
    /// reason that may pass.
    fn ask_leaders<R: ReadOnly, T: Send>(
        &self,
        partitions: &[&TopicPartition],
        ask: impl Fn(&Question) -> R + Sync,
        read: impl Fn(&Question, R::Response) -> Result<Answers<T>> + Sync,
    ) -> Vec<Result<T>> {
        let unanswered = || Err(Error::Code(ResponseError::NotLeaderOrFollower));
        let ask_leader =
            |(broker, questions): (&BrokerId, &Vec<Question>)| -> Vec<Result<Answers<T>>> {
                match self.call_all(*broker, &Vec::from_iter(questions.iter().map(&ask))) {
                    Ok(responses) => questions
                        .iter()
                        .zip(responses)
                        .map(|(question, response)| read(question, response))
                        .collect(),
                    Err(error) => questions.iter().map(|_| Err(error.clone())).collect(),
                }
            };
        let mut results: Vec<Result<T>> = partitions.iter().map(|_| unanswered()).collect();
        let mut pending: Vec<usize> = (0..partitions.len()).collect();
        let mut backoff = self.backoff();
        loop {
            let questions = self.route(partitions, &pending, &mut results);
            let answered = concurrently(&questions, ask_leader).into_iter().flatten();
            for (question, mut answers) in questions.values().flatten().zip(answered) {
                for (name, asked) in question {
                    for asked in asked {
                        results[asked.position] = match &mut answers {
                            Ok(answers) => answers
                                .remove(&(name.clone(), asked.index))
                                .unwrap_or_else(unanswered),
                            Err(error) => Err(error.clone()),
                        };
                    }
                }
            }
            pending.retain(|position| results[*position].as_ref().is_err_and(Error::is_transient));
            if pending.is_empty() || !backoff.wait() {
                return results;
            }
            let topics: BTreeSet<&str> = pending
                .iter()
                .map(|position| &*partitions[*position].topic)
                .collect();
            // If this fails, the next round fails too, and says why.
            _ = self.metadata(Some(&Vec::from_iter(topics)));
        }
    }

    /// A request names a partition only once, so a repeat goes into a further one. A partition
    /// without a leader gets its error in `results`.
    fn route<T>(
        &self,
        partitions: &[&TopicPartition],
        pending: &[usize],
        results: &mut [Result<T>],
    ) -> BTreeMap<BrokerId, Vec<Question>> {
        let routes = lock(&self.routes);
        let mut questions: BTreeMap<BrokerId, Vec<Question>> = BTreeMap::new();
        let mut times_named: HashMap<&TopicPartition, usize> = HashMap::new();
        for &position in pending {
            let partition = partitions[position];
            let leader = match routes.leader(partition) {
                Ok(leader) => leader,
                Err(error) => {
                    results[position] = Err(error);
                    continue;
                }
            };
            let asked = Asked {
                position,
                index: partition.index,
                leader_epoch: leader.epoch,
            };
            let of_leader = questions.entry(leader.broker).or_default();
            let times = times_named.entry(partition).or_default();
            if *times == of_leader.len() {
                of_leader.push(Question::new());
            }
            let question = &mut of_leader[*times];
            *times += 1;
            match question.last_mut() {
                Some((name, others)) if name.as_str() == &*partition.topic => others.push(asked),
                _ => question.push((topic_name(&partition.topic), vec![asked])),
            }
        }
        questions
    }
}
